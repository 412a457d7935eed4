"""Finds an exchange's most traded pairs without reading the candles of all its markets.

One request gives every pair's turnover in the past 24 hours. Daily candles are then read from the busiest
pair down, until the pairs are far too quiet to be among the best.
"""

import asyncio
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from market.analysis.turnover import HISTORY_DAYS, TurnoverRanking, least_turnover, most_traded
from market.clock import DAY
from market.coins import is_own_coin
from market.data.feed import Feed
from market.errors import Unavailable
from market.pairs import Pair

QUIETEST = 0.1  # a pair is read if its past day reaches this share of the median that it has to beat
_AT_A_TIME = 4  # so that other requests never queue behind many of these
_MOST_FAILURES = 8  # in a row, after which the fault is the exchange's and not a pair's


async def trading_pairs(feed: Feed, quote: str, *, perpetual: bool) -> dict[Pair, float | None]:
    """A market's pairs, each with its past day's turnover. An exchange without spot gives its perpetuals."""
    perpetual = perpetual or all(pair.perpetual for pair in await feed.load_pairs(perpetual=False))
    if trading := await feed.day_turnovers(quote, perpetual=perpetual):
        return trading
    raise Unavailable(f"the exchange trades no {'perpetual' if perpetual else 'pair'} in {quote}")


@dataclass
class Survey:
    """The ranking of one market at one month's end. Running it again reads only what is still `unread`."""

    quote: str
    perpetual: bool
    month_end: datetime
    unread: set[Pair] = field(default_factory=set)
    _medians: dict[Pair, float] = field(default_factory=dict)  # of those that qualify
    _read: set[Pair] = field(default_factory=set)

    async def run(self, feed: Feed, count: int, members: Sequence[Pair] = ()) -> tuple[Pair, ...]:
        """The best `count`. Of the last ranking's `members`, one that cannot be read keeps its place."""
        trading = await trading_pairs(feed, self.quote, perpetual=self.perpetual)
        listed = {pair for pair in feed.listed_pairs() if pair.quote == self.quote}
        names = {pair.base for pair in listed}
        # An unknown turnover rules nothing out, and no member is dropped for one quiet day.
        busy = {pair: math.inf if day is None else day for pair, day in trading.items()}
        busy |= dict.fromkeys(listed.intersection(members), math.inf)
        queue = [
            p for p in most_traded(busy, len(busy)) if p not in self._read and is_own_coin(p.base, names)
        ]
        doubtful, self.unread, failures = set(self.unread), set(), 0
        while batch := [pair for pair in queue[:_AT_A_TIME] if busy[pair] >= QUIETEST * self._bar(count)]:
            del queue[:_AT_A_TIME]
            faults = await asyncio.gather(*(self._measure(feed, pair, trading, members) for pair in batch))
            failures = failures + len(set(batch) - doubtful) if all(faults) else 0
            if failures >= _MOST_FAILURES:
                self.unread |= doubtful
                raise Unavailable(faults[0])
        kept = [pair for pair in members[:count] if pair in self.unread]
        best = list(most_traded(self._medians, count - len(kept)))
        for pair in kept:
            best.insert(members.index(pair), pair)
        return tuple(best)

    def _bar(self, count: int) -> float:
        """The median that a pair must beat to get in, going by those read so far."""
        best = sorted(self._medians.values(), reverse=True)
        return best[count - 1] if len(best) >= count else least_turnover(self.quote)

    async def _measure(
        self, feed: Feed, pair: Pair, trading: Collection[Pair], members: Collection[Pair]
    ) -> str:
        """Gives the fault, if there was one. The candles of a halted pair are expected to be missing."""
        try:
            candles = await feed.candles(pair, DAY)
            if not len(candles) or candles.end < self.month_end:
                raise Unavailable("the month's last daily candle is missing")
            if pair in members and self.month_end - candles.start < HISTORY_DAYS * DAY.span:
                raise Unavailable("older daily candles are missing")  # it has had them before
        except Unavailable as error:
            if pair in trading:
                self.unread.add(pair)
                return str(error)
        else:
            self._medians |= TurnoverRanking({pair: candles}).turnovers(self.month_end)
        self._read.add(pair)
        return ""
