"""Shows each close to an open position's strategy. It needs no tap or model, and no pause holds it."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from bot.desk.strategies.roster import Strategies
from market.clock import Clock, Timeframe
from market.errors import Unavailable
from storage.state import SentNotice
from storage.store import Store
from trading.execution.executor import Executor
from trading.model.notices import Button, Notice, Urgency
from trading.model.position import Position, Stage

RETRY = timedelta(seconds=5)
_ORPHANED = "no strategy"


@dataclass
class StrategyExits:
    _store: Store
    _clock: Clock
    _executor: Executor
    _strategies: Strategies
    _turns: defaultdict[int, asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))
    _failed_at: dict[int, datetime] = field(default_factory=dict)

    async def run(self, *, waiting: bool = False) -> None:
        """Closes that were missed while the bot was down count too. With `waiting`, so do turns under way."""
        due = [position.id for position in await self._store.ledger.active() if self.is_due(position)]
        for key in [key for key, turn in self._turns.items() if key not in due and not turn.locked()]:
            del self._turns[key]
            self._failed_at.pop(key, None)
        await asyncio.gather(*(self._turn(key) for key in due if waiting or not self._turns[key].locked()))

    def is_due(self, position: Position) -> bool:
        if (rule := position.exits.rule) is None or rule.latest.exit or position.stage is not Stage.OPEN:
            return False
        close = Timeframe.parse(rule.timeframe).floor(self._clock.now())
        return close > max(position.opened_at, rule.latest.at)

    async def _turn(self, key: int) -> None:
        async with self._turns[key]:
            position, failed_at = await self._store.ledger.position(key), self._failed_at.get(key)
            if not (position and self.is_due(position)) or (
                failed_at and abs(self._clock.now() - failed_at) < RETRY
            ):
                return
            try:
                rulings = await self._strategies.rulings(position)
            except Unavailable:  # the monitor tells of candles that stay away
                rulings = []
            if not rulings:
                self._failed_at[key] = self._clock.now()
                return
            await self._executor.change(key, lambda held: replace(held, exits=held.exits.after(rulings[-1])))
            await self._tell_if_orphaned(position)

    async def _tell_if_orphaned(self, position: Position) -> None:
        """Once, if its strategy's file has left the settings. A fault has had its own notice."""
        rule, sent = position.exits.rule, SentNotice(_ORPHANED, str(position.id))
        known = [each.name for each in self._strategies.listed() if each.strategy]
        if (
            rule
            and rule.asks
            and rule.strategy not in known
            and not self._store.sent.get(sent.kind, sent.subject)
        ):
            lines = (
                f"⚠️ No strategy for #{position.id} {position.pair}",
                f"{rule.strategy} is not loaded, so it no longer moves the stop or sells.",
                "The stop, and any target or exit line, stay as they are.",
            )
            manage = (Button("Manage", f"position {position.id}"),)
            async with self._store.transaction():
                await self._store.sent.put(sent)
                await self._store.outbox.post(
                    Notice(_ORPHANED, "\n".join(lines), position.id, Urgency.ALERT, manage)
                )
