"""Drives a desk through history as fast as it will go."""

from collections.abc import AsyncIterator, Iterable, Iterator
from datetime import datetime
from heapq import merge
from itertools import groupby
from operator import itemgetter

from bot.desk.desk import Desk
from bot.schedule import DUTIES
from market.candles import Bar
from market.clock import ManualClock
from market.pairs import Pair
from market.replay import ReplayFeed
from trading.exits import prices_within
from trading.positions import Position


async def replay(
    desk: Desk, feed: ReplayFeed, clock: ManualClock, pairs: Iterable[Pair]
) -> AsyncIterator[datetime]:
    """Runs from the clock's time, and yields at each candle's open, which is when the owner may act."""

    def moments(pair: Pair, since: datetime) -> Iterator[tuple[datetime, Pair, Bar]]:
        candles = feed.finest(pair).since(since)
        for bar in candles.bars():
            yield bar.opened_at, pair, bar
            yield bar.opened_at + candles.timeframe.span / 2, pair, bar

    timeline = merge(*(moments(pair, clock.time) for pair in pairs), key=itemgetter(0))
    for now, group in groupby(timeline, key=itemgetter(0)):
        clock.time, opened = now, False
        for _, pair, bar in group:
            if now == bar.opened_at:
                opened = True
                await desk.executor.on_price(pair, feed.show(pair, bar.open))
            else:
                await _play(desk, feed, pair, bar)
        if opened:
            for duty in DUTIES:
                await duty.run(desk)
            yield now


async def _play(desk: Desk, feed: ReplayFeed, pair: Pair, bar: Bar) -> None:
    async def held() -> list[Position]:
        return [position for position in await desk.store.ledger.active() if position.pair == pair]

    if positions := await held():
        for price in prices_within(bar, positions[0].side, lambda: positions[0].exits):
            await desk.executor.on_price(pair, feed.show(pair, price))
            positions[:] = await held()
            if not positions:
                break
    feed.show(pair, bar.close)
