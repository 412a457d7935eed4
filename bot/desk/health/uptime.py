"""What the owner is told when the desk starts and stops, and the stopping itself."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from bot.desk.config import Config
from bot.desk.entries.gates import Gates
from bot.desk.entries.review import Review
from market.clock import Clock
from market.data.feed import Feed
from market.errors import Unavailable
from market.pairs import Pair
from market.text import counted, duration, money
from storage.store import Store
from trading.execution.executor import Executor
from trading.model.notices import Button, Notice, Urgency
from trading.model.position import Position, Stage
from trading.model.proposal import OWNER, ProposalState

_LISTING_SECONDS = 3
_PROTECTING_SECONDS = 9  # of the host's 20; a request that is out may take 10 more


@dataclass(frozen=True)
class Absence:
    """How the last run left things. `since` is None until the owner has been greeted once."""

    since: datetime | None
    crashed: bool
    positions: Sequence[int]
    cards: Sequence[int]


@dataclass
class Uptime:
    _store: Store
    _clock: Clock
    _feed: Feed
    _executor: Executor
    _config: Config
    _gates: Gates
    _review: Review

    async def begin_run(self) -> Absence:
        """Call it before any job has had the chance to change what was left."""
        state = self._store.state.now
        active = await self._store.ledger.active()
        pending = await self._store.proposals.in_state(ProposalState.PENDING)
        await self._store.state.update(replace(self._store.state.now, running=True))
        since, crashed = state.alive_at if state.greeted else None, state.running
        return Absence(since, crashed, [position.id for position in active], [card.id for card in pending])

    async def greet(self, absence: Absence) -> None:
        """Call it once the positions have been checked, so that it can say what became of them."""
        now, active = self._clock.now(), await self._store.ledger.active()
        lines = [f"▶️ Desk {'restarted' if absence.since else 'started'} · {self._config.settings.label}"]
        if absence.since and absence.crashed:
            lines.append(f"It was cut off; last seen {self._config.local(absence.since)}.")
        elif absence.since:
            lines.append(f"It was stopped for {duration(now - absence.since)}.")
        else:
            lines.append("A card arrives when a signal fires. /help lists the commands.")

        for number in absence.positions:
            position = await self._store.ledger.position(number)
            if position and position.stage is Stage.CLOSED:
                pnl = money(position.pnl, position.pair.quote, signed=True)
                lines.append(f"#{position.id} {position.pair} closed meanwhile: {pnl}")
        cards = [await self._store.proposals.get(number) for number in absence.cards]
        waiting = sum(bool(card and card.pending and now < card.expires_at) for card in cards)
        answered = sum(bool(card and card.decided_by == OWNER) for card in cards)  # since this start
        if expired := len(cards) - waiting - answered:
            lines.append(f"{counted(expired, 'card')} ended meanwhile")
        if waiting:
            lines.append(f"{counted(waiting, 'card')} still waiting for you")
        if armed := self._armed():
            lines.append(f"{counted(armed, 'plan')} still armed: /orders")
        if absence.since:
            lines.append(counted(len(active), "open position") if active else "No open positions")
            lines += _unprotected(active)
        if why := self._store.state.now.paused:
            lines.append(f"⏸ Entries are paused {why}")
        lines += self._gates.drills.advice() + await self._unlisted_pairs()
        urgency = Urgency.NORMAL if absence.crashed and absence.positions else Urgency.SILENT
        notice = Notice("started", "\n".join(lines), None, urgency, (Button("Status", "status"),))
        async with self._store.transaction():
            await self._store.state.update(replace(self._store.state.now, greeted=True))
            await self._store.outbox.post(notice)

    async def note_alive(self) -> None:
        await self._store.state.update(replace(self._store.state.now, alive_at=self._clock.now()))

    async def secure(self) -> None:
        """Bars entries for good, gives each position time to get its stop, and lets work in hand finish."""

        async def protect() -> None:
            await self._gates.entering.acquire()
            while not all(p.protected or p.hands_off for p in await self._store.ledger.active()):
                await asyncio.gather(self._executor.guard(), asyncio.sleep(0.2), return_exceptions=True)

        # Waited for and not cut short: one position that cannot be protected must not cut off another's move.
        protecting = asyncio.create_task(protect())
        try:
            await asyncio.wait([protecting], timeout=_PROTECTING_SECONDS)
            await self._executor.halt()
        finally:
            protecting.cancel()

    async def farewell(self) -> Notice:
        """Not for the outbox: by the next start it would no longer be true."""
        active, live = await self._store.ledger.active(), self._config.settings.mode == "live"
        lines = [f"⏹ Desk stopped · {self._config.settings.label}"]
        if active:
            lines.append(counted(len(active), "open position"))
            if live:
                lines += [*_unprotected(active), "Confirmed stops rest on the exchange."]
            else:
                lines.append("Paper stops are settled from the missed candles at the next start.")
            lines.append("Targets, trailing and deadlines wait for a restart.")
        if armed := self._armed():
            lines.append(f"{counted(armed, 'armed plan')} cannot fire until a restart.")
        if self._review.under_way:
            lines.append(f"Analysis cut short: {', '.join(map(str, sorted(self._review.under_way)))}")
        urgency = Urgency.ALERT if active and live else Urgency.SILENT
        return Notice("stopped", "\n".join(lines), urgency=urgency)

    async def end_run(self, why: str) -> None:
        async with self._store.transaction():
            await self.note_alive()
            await self._store.state.update(replace(self._store.state.now, running=False))
            await self._store.outbox.record("stopped", why)

    def _armed(self) -> int:
        return sum(card.armed for card in self._store.proposals.open.values())

    async def _unlisted_pairs(self) -> list[str]:
        """A misspelt or delisted pair would otherwise just never give a card."""
        causes: dict[str, None] = {}

        async def check(pair: Pair) -> None:
            try:
                await self._feed.instrument(pair)
            except Unavailable as error:
                causes[f"⚠️ No cards: {error}"] = None

        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*map(check, self._config.settings.pairs)), _LISTING_SECONDS)
        return list(causes)


def _unprotected(active: Sequence[Position]) -> Iterator[str]:
    return (f"🚨 #{p.id} {p.pair} has no confirmed stop" for p in active if not p.protected)
