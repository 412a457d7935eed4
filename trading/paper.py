"""A broker that fills against the real market's prices and sends nothing.

It keeps no books of its own: a stop that it meets again after a restart is settled from the
candles that it missed. Targets are the executor's to watch, so none is met while the bot is down.
"""

from collections.abc import Collection
from datetime import datetime, timedelta
from decimal import Decimal

from market.clock import MINUTE, Clock
from market.errors import Unavailable
from market.feed import Feed
from market.pairs import Pair
from trading.account import Funding, Holdings, Resting, Trade
from trading.broker import Unanswered
from trading.fills import entry_price, exit_price, is_past, stopped_at
from trading.orders import Fill, Order, Report, Role, State
from trading.positions import Position

_UNWATCHED = timedelta(minutes=2)
_REMEMBERED = 1000  # finished orders; the books have each within a cycle


class PaperBroker:
    def __init__(self, feed: Feed, clock: Clock) -> None:
        self._feed, self._clock = feed, clock
        self._done: dict[str, Report] = {}
        self._watched_until: dict[str, datetime] = {}

    async def place(self, order: Order) -> Report:
        try:
            if order.role is Role.STOP:
                return Report(State.OPEN, order.client_id)
            quote, instrument = await self._feed.quote(order.pair), await self._feed.instrument(order.pair)
            if order.role is Role.EXIT:
                price = exit_price(instrument, order.side, quote.exit(order.side))
            else:
                price = entry_price(instrument, order.side, quote.entry(order.side))
                if (price - order.price) * order.side.sign > 0:
                    return self._finish(order, Report(State.EXPIRED, order.client_id))
            return self._fill(order, price, instrument.fee, self._clock.now())
        except Unavailable as error:
            return Report(State.REJECTED, note=str(error))

    async def look_up(self, order: Order) -> Report | None:
        return await self._settle(order, MINUTE.span)

    async def cancel(self, order: Order) -> Report | None:
        report = await self._settle(order, _UNWATCHED)
        if report and report.state is State.OPEN:
            return self._finish(order, Report(State.CANCELED, order.client_id))
        return report

    async def standing(self, stops: Collection[Order]) -> list[Order]:
        return []  # only a look-up reads the candles

    async def holdings(self, pairs: Collection[Pair]) -> Holdings:
        """Nothing can differ from the books. It still fails while the exchange gives no prices."""
        cause = "no prices are coming"
        for pair in sorted(pairs, key=lambda pair: self._feed.last_quote(pair) is None)[:3]:
            try:
                await self._feed.quote(pair)
                return Holdings({}, {})
            except Unavailable as error:
                cause = str(error)
        raise Unanswered(cause)

    async def resting(self, pair: Pair) -> list[Resting]:
        return []

    async def trades(self, pair: Pair, since: datetime) -> list[Trade]:
        return []

    async def funding(self, position: Position) -> list[Funding]:
        """At the real rates. Where the exchange gives no mark price with them, on the entry's value."""
        try:
            rates = await self._feed.funding_rates(position.pair, position.funded_until or position.opened_at)
        except Unavailable as error:
            raise Unanswered(str(error)) from error
        return [
            Funding(
                at.isoformat(),
                at,
                -position.side.sign * position.held_at(at) * (mark or position.entry) * rate,
            )
            for at, rate, mark in ((paid.at, paid.rate, paid.price) for paid in rates)
        ]

    async def _settle(self, order: Order, unwatched: timedelta) -> Report | None:
        if order.client_id in self._done or order.role is not Role.STOP:
            return self._done.get(order.client_id)
        try:
            if hit := await self._hit(order, unwatched):
                instrument = await self._feed.instrument(order.pair)
                return self._fill(order, exit_price(instrument, order.side, hit[0]), instrument.fee, hit[1])
        except Unavailable as error:
            raise Unanswered(str(error)) from error
        return Report(State.OPEN, order.client_id)

    async def _hit(self, stop: Order, unwatched: timedelta) -> tuple[Decimal, datetime] | None:
        """Candles come first: they hold the downtime, and the wicks between two streamed prices."""
        now, since = self._clock.now(), self._watched_until.get(stop.client_id, stop.created_at)
        if MINUTE.floor(now) - since >= unwatched:
            missed = await self._feed.history(stop.pair, since)
            for bar in missed.bars():
                if (level := stopped_at(stop.side, stop.price, bar)) is not None:
                    return level, bar.opened_at + missed.timeframe.span
            self._watched_until[stop.client_id] = missed.end if len(missed) else since
        price = (await self._feed.quote(stop.pair)).exit(stop.side)
        return (price, now) if is_past(stop.side, price, stop.price) else None

    def _fill(self, order: Order, price: Decimal, fee_rate: Decimal, at: datetime) -> Report:
        fill = Fill(order.client_id, at, order.quantity, price, order.quantity * price * fee_rate)
        return self._finish(order, Report(State.FILLED, order.client_id, order.quantity, (fill,)))

    def _finish(self, order: Order, report: Report) -> Report:
        self._watched_until.pop(order.client_id, None)
        if len(self._done) >= _REMEMBERED:
            del self._done[next(iter(self._done))]
        return self._done.setdefault(order.client_id, report)  # of a cancel and a fill, the first stands
