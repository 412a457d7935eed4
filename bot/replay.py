"""Drives a desk through history as fast as it will go."""

from collections.abc import AsyncIterator, Iterator
from datetime import datetime
from heapq import merge
from itertools import groupby
from operator import itemgetter

from bot.desk.desk import Desk
from bot.desk.entries.approvals import NotNow
from bot.desk.positions.manage import Positions
from bot.jobs import core_jobs
from bot.service import Service
from market.candles import Bar
from market.clock import ManualClock
from market.data.replay import ReplayFeed
from market.pairs import Pair
from trading.execution.executor import Executor
from trading.model.exits import CloseReason
from trading.model.plan import Denial
from trading.model.position import Position
from trading.model.proposal import OWNER, ProposalState
from trading.risk.gates import BLACKOUT
from trading.simulation.fills import prices_within
from trading.simulation.stand_in import StandIn
from trading.simulation.waiting_trade import from_entry


async def replay(service: Service, feed: ReplayFeed, clock: ManualClock) -> AsyncIterator[datetime]:
    """Runs from the clock's time, and yields at each candle's open, which is when the owner may act."""

    def moments(pair: Pair, since: datetime) -> Iterator[tuple[datetime, Pair, Bar, bool]]:
        candles = feed.archive.finest(pair).since(since)
        for count, bar in enumerate(candles.bars(), 1):
            yield bar.opened_at, pair, bar, False
            yield bar.opened_at + candles.timeframe.span / 2, pair, bar, count == len(candles)

    jobs = core_jobs(service)
    feed.halted.update(feed.archive.pairs)
    timeline = merge(*(moments(pair, clock.time) for pair in feed.archive.pairs), key=itemgetter(0))
    for now, group in groupby(timeline, key=itemgetter(0)):
        clock.time, opened = now, False
        for _, pair, bar, last in group:
            if now == bar.opened_at:
                opened = True
                feed.halted.discard(pair)
                await service.executor.on_price(pair, feed.show(pair, bar.open))
            else:
                rest = await _fire_armed(service, feed, pair, bar)
                await _play(service.executor, service.desk.positions, feed, pair, rest, last=last)
                feed.halted.add(pair)  # until its next candle opens
        if opened:
            for job in jobs:
                await job.run()
            yield now


async def stand_in(desk: Desk, owner: StandIn) -> None:
    """Does in the desk what the backtest's owner does."""
    state = await desk.breakers.current()
    if lock := owner.lock_to_lift(state, desk.clock.now()):
        await desk.breakers.lift(lock)
    for card in await desk.cards.pending():
        try:
            if card.signal_at:
                raise NotNow(card, Denial(BLACKOUT, "A backtest skips a signal that meets a blackout"))
            await desk.approvals.approve(card.id, card.token)
        except NotNow as refusal:
            await desk.cards.decide(card, ProposalState.REFUSED, OWNER, refusal.denial)


async def _fire_armed(service: Service, feed: ReplayFeed, pair: Pair, bar: Bar) -> Bar:
    """Gives what is left of the candle after an entry. Whatever still waits sees it at the next open."""
    plans = (card.plan for card in service.desk.cards.armed() if card.pair == pair and card.plan)
    entries = filter(None, (from_entry(plan, bar) for plan in plans))
    for rest in sorted(entries, key=lambda rest: abs(rest.open - bar.open)):
        before = await service.desk.positions.active()
        await service.price_watch.on_price(pair, feed.show(pair, rest.open))
        if len(await service.desk.positions.active()) > len(before):
            return rest
    return bar


async def _play(
    executor: Executor, positions: Positions, feed: ReplayFeed, pair: Pair, bar: Bar, *, last: bool
) -> None:
    async def active() -> list[Position]:
        return [position for position in await positions.active() if position.pair == pair]

    if here := await active():
        for price in prices_within(bar, here[0].side, lambda: here[0].exits):
            await executor.on_price(pair, feed.show(pair, price))
            here[:] = await active()
            if not here:
                break
    feed.show(pair, bar.close)
    if last and here:
        await executor.change(here[0].id, lambda position: position.selling(CloseReason.END_OF_DATA))
