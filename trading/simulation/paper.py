"""A broker that fills against the real market's prices and sends nothing.

It keeps no books of its own: a stop that it meets again after a restart is settled from the
candles that it missed. Targets are the executor's to watch, so none is met while the bot is down.
"""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal

from market.clock import MINUTE, Clock
from market.data.feed import Feed
from market.errors import Unavailable
from market.pairs import Instrument, Pair
from trading.account import AccountTrade, Holdings, Listing
from trading.broker import OrderRules, OutcomeUnknown, StopMove
from trading.model.order import ExecutionReport, OpenOrder, Order, OrderStatus, Role
from trading.model.pnl import Funding
from trading.model.position import Position
from trading.simulation.fills import filled, stopped_at

_UNWATCHED = timedelta(minutes=2)
_REMEMBERED = 1000  # finished orders; the books have each within a cycle
_RULES = OrderRules(StopMove.REPLACE, timedelta(), timedelta(), shared=False)


class PaperBroker:
    def __init__(self, feed: Feed, clock: Clock, fee: Decimal | None = None) -> None:
        """Without a `fee`, it charges what the exchange asks of a new account."""
        self._feed, self._clock, self._fee = feed, clock, fee
        self._done: dict[str, ExecutionReport] = {}
        self._watched_until: dict[str, datetime] = {}

    def rules(self, pair: Pair) -> OrderRules:
        return _RULES

    async def listing(self, pair: Pair) -> Instrument:
        return await self.instrument(pair)

    async def instrument(self, pair: Pair) -> Instrument:
        listed = await self._feed.instrument(pair)
        return listed if self._fee is None else replace(listed, fee=self._fee)

    async def vet(self, pair: Pair) -> None:
        """Whatever has a price can be traded on paper."""

    async def place(self, order: Order) -> ExecutionReport:
        if order.role is Role.STOP:
            return ExecutionReport(OrderStatus.OPEN, order.client_id)
        try:
            quote, instrument = await self._feed.quote(order.pair), await self.instrument(order.pair)
        except Unavailable as error:
            return ExecutionReport(OrderStatus.REJECTED, note=str(error), deferred=True)
        level = quote.exit(order.side) if order.role is Role.EXIT else quote.entry(order.side)
        report = filled(order, instrument, level, self._clock.now())
        if order.role is Role.EXIT:
            within_limit = order.limit is None or order.side.has_reached(level, order.limit)
        else:
            within_limit = order.side.has_reached(order.price, report.fills[0].price)
        if not within_limit:
            report = ExecutionReport(OrderStatus.EXPIRED, order.client_id)
        return self._finish(order, report)

    async def replace(self, stop: Order, order: Order) -> tuple[ExecutionReport | None, ExecutionReport]:
        try:
            ended = await self.cancel(stop)
        except OutcomeUnknown as error:
            return None, ExecutionReport(OrderStatus.REJECTED, note=str(error), deferred=True)
        if ended and ended.by_request:
            return ended, await self.place(order)
        return ended, ExecutionReport(OrderStatus.REJECTED, note="the stop had been hit", deferred=True)

    async def amend(self, stop: Order, amendment: Order) -> ExecutionReport:
        return ExecutionReport(OrderStatus.REJECTED, note="a paper stop is replaced, not amended")

    async def look_up(self, order: Order) -> ExecutionReport | None:
        return await self._settle(order, MINUTE.span)

    async def cancel(self, order: Order) -> ExecutionReport | None:
        report = await self._settle(order, _UNWATCHED)
        if report and report.status is OrderStatus.OPEN:
            cancelled = ExecutionReport(OrderStatus.CANCELED, order.client_id, by_request=True)
            return self._finish(order, cancelled)
        return report

    async def open_stops(self, pairs: Collection[Pair]) -> Listing:
        return {}  # only a look-up reads the candles

    async def holdings(self, pairs: Collection[Pair]) -> Holdings:
        """Nothing can differ from the books. It still fails while the exchange gives no prices."""
        cause = "no prices are coming"
        for pair in sorted(pairs, key=lambda pair: self._feed.last_quote(pair) is None)[:3]:
            try:
                await self._feed.quote(pair)
                return Holdings({}, {})
            except Unavailable as error:
                cause = str(error)
        raise OutcomeUnknown(cause)

    async def open_orders(self, pair: Pair) -> list[OpenOrder]:
        return []

    async def client_id_of(self, pair: Pair, order_id: str) -> str | None:
        return order_id

    async def trades(self, pair: Pair, since: datetime) -> list[AccountTrade]:
        return []

    async def funding(self, position: Position) -> list[Funding]:
        """At the real rates. Where the exchange gives no mark price with them, on the entry's value."""
        try:
            rates = await self._feed.funding_rates(position.pair, position.funded_until)
        except Unavailable as error:
            raise OutcomeUnknown(str(error)) from error
        return [position.funding_due(paid.at, paid.rate, paid.price or position.entry) for paid in rates]

    async def _settle(self, order: Order, unwatched: timedelta) -> ExecutionReport | None:
        if order.client_id in self._done or order.role is not Role.STOP:
            return self._done.get(order.client_id)
        try:
            if hit := await self._hit(order, unwatched):
                return self._finish(order, filled(order, await self.instrument(order.pair), *hit))
        except Unavailable as error:
            raise OutcomeUnknown(str(error)) from error
        return ExecutionReport(OrderStatus.OPEN, order.client_id)

    async def _hit(self, stop: Order, unwatched: timedelta) -> tuple[Decimal, datetime] | None:
        """Candles come first: they hold the downtime, and the wicks between two streamed prices."""
        now, since = self._clock.now(), self._watched_until.get(stop.client_id, stop.created_at)
        if MINUTE.floor(now) - since >= unwatched:
            missed = await self._feed.history(stop.pair, since)
            for bar in missed.bars():
                if (level := stopped_at(stop.side, stop.price, bar)) is not None:
                    return level, bar.opened_at + missed.timeframe.span
            self._watched_until[stop.client_id] = missed.end if len(missed) else since
        quote = await self._feed.quote(stop.pair)
        return (quote.exit(stop.side), now) if stop.side.is_stopped(quote.mark, stop.price) else None

    def _finish(self, order: Order, report: ExecutionReport) -> ExecutionReport:
        self._watched_until.pop(order.client_id, None)
        if len(self._done) >= _REMEMBERED:
            del self._done[next(iter(self._done))]
        return self._done.setdefault(order.client_id, report)  # of a cancel and a fill, the first stands
