"""Reads the candles of each closed trade: just after its close, and again once what came next is known."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from bot.desk.config import Config
from market.candles import Candles
from market.charts.renderer import Renderer, TradeChart
from market.clock import MINUTE, Clock, Timeframe
from market.data.feed import Feed
from market.errors import Unavailable, UserError
from storage.store import Store
from trading.analytics.post_mortem import PostMortem, followed_for, post_mortem, stop_path
from trading.model.order import Role, total_value
from trading.model.position import Position, Stage

log = logging.getLogger(__name__)

RETRY, MOST_FAILURES = timedelta(hours=1), 24  # a delisted pair must not hold its review back for ever
ANSWER_SECONDS = 3  # for somebody who is waiting; the reading goes on after that
_TRADES_A_TURN = 4
_MEASURED, _DRAWN = 280, 130  # candles: one page at every exchange, and what a phone can show
_LEAST_AROUND = timedelta(minutes=15)
_SETTLED = timedelta(seconds=5)  # the last candle of the span has closed


@dataclass(frozen=True)
class ClosedPath:
    """`span` is for how long after the close price is followed. `found` is None without candles."""

    position: Position
    span: timedelta
    found: PostMortem | None

    @property
    def end(self) -> datetime:
        return self.position.ended_at + self.span


@dataclass
class PostMortems:
    _store: Store
    _clock: Clock
    _feed: Feed
    _renderer: Renderer
    _config: Config
    _reading: dict[int, asyncio.Task[bool]] = field(default_factory=dict)

    async def update(self) -> None:
        """What is due is stored, and the candles keep, so downtime loses nothing."""
        table = self._store.post_mortems
        for key, failures in (await table.due(_TRADES_A_TURN)).items():
            path, now = await self.stored(key), self._clock.now()
            if failures < MOST_FAILURES:
                # Counted beforehand, so that no kind of fault can block the queue.
                await table.postpone(key, now + RETRY, failures + 1)
                if not await self._study_if_possible(path, now):
                    continue
            await (table.finish(key) if now >= path.end else table.postpone(key, path.end + _SETTLED))

    async def stored(self, key: int) -> ClosedPath:
        position, card = await self._store.ledger.position(key), await self._store.proposals.get(key)
        if position is None or position.stage is not Stage.CLOSED:
            raise UserError(f"#{key} is not a closed trade. /trades lists them.")
        timeframe = Timeframe.parse(card.timeframe) if card else self._config.settings.timeframe
        return ClosedPath(position, followed_for(timeframe), await self._store.post_mortems.get(key))

    async def latest(self, key: int) -> ClosedPath:
        """Brought up to date, if the exchange answers soon. An old trade gets its record this way."""
        path = await self.stored(key)
        if path.found and path.found.complete:
            return path
        if key not in self._reading:
            self._reading[key] = asyncio.create_task(self._study_if_possible(path, self._clock.now()))
            self._reading[key].add_done_callback(lambda _: self._reading.pop(key))
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.shield(self._reading[key]), ANSWER_SECONDS)
        return await self.stored(key)

    async def chart(self, path: ClosedPath, *, whole_span: bool) -> bytes | None:
        """Without `whole_span`, what came next gets no more room than the trade."""
        position = path.position
        opened, closed = position.opened_at, position.ended_at
        around = max(closed - opened, _LEAST_AROUND)
        until = min(self._clock.now(), path.end if whole_span else min(path.end, closed + around))
        since = opened - max((until - opened) / 8, _LEAST_AROUND)
        if not (candles := await self._feed.candles_between(position.pair, since, until, _DRAWN)):
            raise Unavailable(f"the exchange no longer has the candles of #{position.id}")
        return await self._renderer.trade(_drawn(path, candles), self._config.settings.timezone)

    async def close(self) -> None:
        for task in self._reading.values():
            task.cancel()
        await asyncio.gather(*self._reading.values(), return_exceptions=True)

    async def _study_if_possible(self, path: ClosedPath, now: datetime) -> bool:
        try:
            await self._study(path, now)
        except Unavailable as error:
            log.debug("The candles of #%s could not be read: %s", path.position.id, error)
            return False
        return True

    async def _study(self, path: ClosedPath, now: datetime) -> None:
        position = path.position
        pair, opened, closed = position.pair, position.opened_at, position.ended_at
        during = await self._feed.candles_between(pair, opened, closed, _MEASURED)
        after = await self._feed.candles_between(pair, closed, min(now, path.end), _MEASURED)
        runs = [during, after]
        for moment, timeframe in (
            (opened, during.timeframe),
            (closed, max(during.timeframe, after.timeframe)),
        ):
            runs += await self._closer_look(position, moment, timeframe)
        # Read again, since a reading on demand and the job's may overlap.
        earlier = await self._store.post_mortems.get(position.id)
        if found := post_mortem(position, runs, path.span, now, earlier):
            await self._store.post_mortems.save(position.id, closed, found)

    async def _closer_look(self, position: Position, moment: datetime, timeframe: Timeframe) -> list[Candles]:
        """Ever finer candles of the one that holds this moment, which lies partly outside the trade."""
        if timeframe == MINUTE:
            return []
        start = timeframe.floor(moment)
        last = start + timeframe.span - MINUTE.span
        # A paper stop is dated at the end of the candle that hit it.
        first = start - timeframe.span if start == position.ended_at == moment else start
        finer = await self._feed.candles_between(position.pair, first, last, _MEASURED)
        if not finer or finer.timeframe >= timeframe:
            return []
        return [finer, *await self._closer_look(position, moment, finer.timeframe)]


def _drawn(path: ClosedPath, candles: Candles) -> TradeChart:
    position, found = path.position, path.found
    adopted = {order.client_id: entry.plan.entry for entry, order in position.entry_orders if entry.adopted}
    fills = {
        order: (order.fills[-1].at, adopted.get(order.client_id) or total_value(order.fills) / order.filled)
        for order in position.orders
        if order.fills
    }
    planned = (target.price for target in position.plan.exits.targets)
    return TradeChart(
        title=f"#{position.id} {position.side.upper()} {position.pair}",
        result=f"{'about ' * position.estimated}{position.r_multiple:+.2f}R",
        side=position.side,
        candles=candles,
        closed_at=position.ended_at,
        entry=position.instrument.price(position.price_at_entry),
        entries=[point for order, point in fills.items() if order.role is Role.ENTRY],
        exits=[point for order, point in fills.items() if order.role is not Role.ENTRY],
        stops=stop_path(position),
        targets=list(dict.fromkeys((*planned, *position.exits.reached))),
        best=(found.best_at, found.best, found.best_r) if found else None,
        worst=(found.worst_at, found.worst, found.worst_r) if found else None,
    )
