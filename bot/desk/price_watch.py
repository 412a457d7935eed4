"""Shows prices to whatever waits for one, and the candles of any time when no prices came."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from operator import attrgetter
from typing import Protocol

from market.candles import Bar
from market.clock import EPOCH, Clock
from market.data.feed import Feed
from market.data.pacing import Priority, hurry
from market.errors import Unavailable
from market.pairs import Pair, Quote
from storage.state import WatchedPair
from storage.store import Store
from trading.execution.executor import together

log = logging.getLogger(__name__)

GAP = timedelta(seconds=10)  # between two quotes: any longer, and a level may have been crossed unseen
_CANDLES_EVERY = timedelta(minutes=1)  # for a pair whose quotes keep coming with gaps
_FIRST_WAIT = timedelta(seconds=5)  # where an entry would wait for the candles; it doubles while gaps recur
_ROUTINE_READS = 3  # at a time, so that the scan's candles never queue behind every alert's
_RETRY = timedelta(seconds=10)
_SAVED_EVERY = timedelta(minutes=10)  # a restart reads the candles since then once more, which does no harm


class Watcher(Protocol):
    urgent: bool  # an entry depends on it, so the candles of its pairs are read first

    def waiting(self) -> Mapping[Pair, datetime]:
        """The pairs in which it waits for a price, each with the time since when."""

    async def on_price(self, pair: Pair, quote: Quote) -> None:
        """Never a quote that has jumped and is unconfirmed."""

    async def on_missed(self, pair: Pair, bars: Sequence[Bar]) -> None:
        """Oldest first. Some may have opened before it began to wait, or have been shown before."""


@dataclass
class _Coverage:
    """Prices have been seen up to `seen_at`, but for gaps between `gap_since` and `gap_until`."""

    seen_at: datetime
    gap_since: datetime | None
    next_read: datetime
    gap_until: datetime = EPOCH
    wait: timedelta = timedelta()  # after the latest read

    @property
    def complete_until(self) -> datetime:
        return self.gap_since or self.seen_at


@dataclass
class PriceWatch:
    _store: Store
    _clock: Clock
    _feed: Feed
    watchers: list[Watcher] = field(default_factory=list)
    _coverage: dict[Pair, _Coverage] = field(default_factory=dict)
    _reading: defaultdict[Pair, asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))
    _routine: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_ROUTINE_READS))
    _checking: set[Pair] = field(default_factory=set)
    _queued: dict[Pair, list[Quote]] = field(default_factory=dict)
    _tasks: set[asyncio.Task[None]] = field(default_factory=set)

    def pairs(self) -> set[Pair]:
        return {pair for watcher in self.watchers for pair in watcher.waiting()}

    def offer(self, pair: Pair, quote: Quote) -> None:
        """Never waits, so that an entry or a request for candles cannot hold up an exit on the same pair."""
        if (queued := self._queued.get(pair)) is not None:
            sound = [each for each in queued if not each.sudden]
            extremes = [pick(sound, key=attrgetter("mark")) for pick in (min, max) if sound]
            jump = [each for each in queued if each.sudden][-1:]  # it opens a gap
            queued[:] = [*(each for each in dict.fromkeys(queued) if each in extremes + jump), quote]
        elif self._covered(pair):
            self._queued[pair] = [quote]
            self._tasks.add(task := asyncio.create_task(self._drain(pair)))
            task.add_done_callback(self._tasks.discard)

    async def on_price(self, pair: Pair, quote: Quote) -> None:
        if (coverage := self._covered(pair)) is None:
            return
        # Only the candles can tell whether a jump that no second quote confirms was traded.
        if quote.sudden or quote.at - coverage.seen_at > GAP:
            coverage.gap_since = coverage.complete_until
            coverage.gap_until = max(coverage.gap_until, quote.at)
        coverage.seen_at = max(coverage.seen_at, quote.at)
        for watcher in () if quote.sudden else self.watchers:
            await watcher.on_price(pair, quote)

    async def catch_up(self, pair: Pair) -> None:
        """Shows the candles of any gap. It makes no request without one, and may raise `Unavailable`."""
        if not self._has_gap(pair):
            return
        urgent = any(watcher.urgent and pair in watcher.waiting() for watcher in self.watchers)
        with hurry(Priority.WATCHFUL if urgent else Priority.ROUTINE):
            async with nullcontext() if urgent else self._routine, self._reading[pair]:
                if self._has_gap(pair):
                    await self._read_gap(pair, self._coverage[pair], urgent=urgent)

    async def check(self) -> None:
        """Acts on the prices at hand too, as what held a plan back can end while price stands still."""
        pairs = self.pairs()
        for pair in self._coverage.keys() - pairs:
            del self._coverage[pair]
        for unwatched in [saved for saved in self._store.watched.all() if saved.pair not in pairs]:
            await self._store.watched.remove(unwatched)
        idle = pairs - self._checking
        self._checking |= idle
        await together(*map(self._check, idle))

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _check(self, pair: Pair) -> None:
        try:
            if (coverage := self._covered(pair)) is None or self._reading[pair].locked():
                return
            if self._clock.now() >= coverage.next_read:
                with suppress(Unavailable):  # the gap stays, and is tried again
                    await self.catch_up(pair)
            if pair not in self._queued and (quote := self._feed.last_quote(pair)):
                await self.on_price(pair, quote)
            saved = self._store.watched.get(pair)
            if saved is None or coverage.complete_until - saved.until >= _SAVED_EVERY:
                await self._store.watched.put(WatchedPair(pair, coverage.complete_until))
        finally:
            self._checking.remove(pair)

    async def _read_gap(self, pair: Pair, coverage: _Coverage, *, urgent: bool) -> None:
        """The candles vouch only for the time before they were asked for."""
        since, now = coverage.complete_until, self._clock.now()
        coverage.gap_since, coverage.seen_at = since, max(coverage.seen_at, now)
        doubled = 2 * coverage.wait if now - coverage.next_read < _CANDLES_EVERY else timedelta()
        coverage.wait = min(max(doubled, _FIRST_WAIT), _CANDLES_EVERY) if urgent else _CANDLES_EVERY
        coverage.next_read = now + _RETRY
        bars = await self._feed.bars_since(pair, since)
        for watcher in self.watchers:
            await watcher.on_missed(pair, bars)
        coverage.gap_since = now if coverage.gap_until > now else None
        coverage.next_read = now + coverage.wait

    async def _drain(self, pair: Pair) -> None:
        try:
            while self._queued[pair]:
                await self.on_price(pair, self._queued[pair].pop(0))
        except Exception:  # `check` meets the same fault within a second, and the owner is told of that
            log.debug("%s: acting on a price failed", pair, exc_info=True)
        finally:
            del self._queued[pair]

    def _has_gap(self, pair: Pair) -> bool:
        if (coverage := self._covered(pair)) is None:
            return False
        return coverage.gap_since is not None or self._clock.now() - coverage.seen_at > GAP

    def _covered(self, pair: Pair) -> _Coverage | None:
        """None if nothing waits in this pair."""
        if pair not in self._coverage:
            if not (times := [since for watcher in self.watchers if (since := watcher.waiting().get(pair))]):
                return None
            saved = self._store.watched.get(pair)
            since = max(min(times), saved.until) if saved else min(times)
            # What was saved is from before a restart, and however short that was, it left a gap.
            self._coverage[pair] = _Coverage(since, since if saved else None, since)
        return self._coverage[pair]
