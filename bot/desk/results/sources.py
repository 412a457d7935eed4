"""Which sources pay: how all their calls would have done, and what the owner's picks made."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from bot.desk.config import Config
from market.clock import EPOCH
from market.errors import Unavailable
from market.runtime.worker import in_background
from storage.store import Store
from trading.analytics.evidence import Estimate
from trading.analytics.performance import ClosedTrade, Performance, grouped
from trading.model.caller import ADOPTIONS, BUILT_IN, Caller, name_of

_NO_CALL_ENDED = Estimate(0, 0, None)


@dataclass(frozen=True)
class SourceRecord:
    """`ended` is the R of its calls as they were written, taken or not. `picks` are the closed trades."""

    key: str
    name: str
    calls: int
    ended: Estimate
    picks: Performance | None


@dataclass
class Sources:
    _store: Store
    _config: Config

    async def remember(self, sender: Caller) -> None:
        """A channel goes by its latest name."""
        if (known := self._store.callers.get(sender.key)) is None or known.name != sender.name:
            await self._store.callers.put(sender)

    async def records(self) -> list[SourceRecord]:
        """The busiest first."""
        currency, ended = self._config.currency, await self._ended()
        calls, caller_of = (
            await self._store.reports.calls(currency),
            await self._store.reports.callers(currency),
        )
        trades = [trade for trade in await self._store.reports.trades(currency) if not trade.estimated]
        picks = await in_background(grouped, trades, lambda trade: caller_of.get(trade.id))
        return [
            SourceRecord(key, self._name(key), count, ended.get(key, _NO_CALL_ENDED), picks.get(key))
            for key, count in calls.most_common()
            if key != ADOPTIONS.key
        ]

    async def record_of(self, caller: Caller) -> Estimate | None:
        """None if no call of theirs has ended, or the book cannot be read."""
        with suppress(Unavailable):
            return (await self._ended()).get(caller.key)
        return None

    async def naming(self, since: datetime = EPOCH) -> Callable[[ClosedTrade], str]:
        """Gives the name of the source of each trade that closed since then."""
        caller_of = await self._store.reports.callers(self._config.currency, since)
        names = {key: self._name(key) for key in set(caller_of.values())}
        return lambda trade: names.get(caller_of.get(trade.id, ""), "Unknown")

    async def _ended(self) -> dict[str, Estimate]:
        scores = await self._store.shadows.scores(self._config.currency, self._config.settings.max_positions)
        return scores.callers

    def _name(self, key: str) -> str:
        """Anybody can take any name, so a sender that shares one is told apart by its key."""
        everybody = {caller.key: caller.name for caller in (*self._store.callers.all(), *BUILT_IN)}
        name = everybody.get(key) or name_of(key)
        shared = self._store.callers.get(key) and list(everybody.values()).count(name) > 1
        return f"{name} (…{key[-4:]})" if shared else name
