"""The matching engine as the desk meets it: its prices, a plain broker, and a line that fails."""

import asyncio
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import cache
from itertools import groupby

from market.analysis.study import Study
from market.candles import Bar
from market.clock import MINUTE, from_ms, to_ms
from market.data.quotes import JumpFilter, quote_from
from market.derivatives import Derivatives
from market.errors import Unavailable
from market.pairs import Instrument
from tests.fakes.exchange import SECRET
from tests.fakes.exchange.engine import ZERO, Refused
from tests.markets import NOW, trending
from trading.account import AccountTrade, Holdings
from trading.broker import OrderRules, OutcomeUnknown, StopMove
from trading.broker import RequestRejected as TurnedAway
from trading.model.order import ExecutionReport, Fill, OpenOrder, OrderStatus, Role
from trading.model.pnl import Funding

ORDERS = ("place", "replace", "amend")
REQUESTS = (
    *(*ORDERS, "cancel", "look_up", "open_stops"),
    *("holdings", "open_orders", "trades", "client_id_of", "funding"),
)


@cache
def _view(pair):
    """Every simulated plan names its own levels, so one chart will do."""
    return Study(pair, trending()).view(NOW)


class EngineFeed:
    """The desk's own checks on a ticker, without ccxt. A poll shows the truth; a stream, what is `shown`."""

    health = "streaming"

    def __init__(self, engine, clock):
        self.engine, self.silent, self._clock = engine, False, clock
        self._filters, self._quotes = defaultdict(JumpFilter), {}

    async def instrument(self, pair):
        if (m := self.engine.markets.get(pair)) is None:
            raise Unavailable(f"{pair} is not listed")
        return Instrument(pair, m.tick, m.step, m.min_quantity, m.min_value, m.fee, band=m.band)

    def hear(self, pair, *, polled=False):
        market = self.engine.markets[pair]
        prices = (market.bid, market.ask, market.bid) if polled else market.ticker
        with suppress(Unavailable):
            quote = self._filters[pair].admit(quote_from(*prices, self._clock.now()), polled=polled)
            self._quotes[pair] = quote or self._quotes[pair]

    def last_quote(self, pair):
        if self.silent or pair not in self.engine.markets:
            return None
        return self._quotes.get(pair)

    async def quote(self, pair):
        if self.silent:
            raise Unavailable("no fresh price")
        self.hear(pair, polled=True)
        self.hear(pair, polled=True)
        return self._quotes[pair]

    async def bars_since(self, pair, since):
        """Of a minute each, for the minutes in which price moved."""
        if self.silent:
            raise Unavailable("no candles")
        tape, start = self.engine.markets[pair].tape, to_ms(MINUTE.floor(since))
        bars, close = [], tape[0][1]
        for opened, moves in groupby(tape, key=lambda move: move[0] - move[0] % MINUTE.ms):
            prices = [close, *(price for _, price in moves)]
            close = prices[-1]
            if opened >= start:
                bars.append(Bar(from_ms(opened), prices[0], max(prices), min(prices), close))
        return bars

    async def view(self, pair, *_):
        return _view(pair)

    async def order_book(self, pair):
        return None

    @staticmethod
    async def derivatives(pair):
        return Derivatives()


class EngineBroker:
    """Without ccxt and the wire, which cost most of a run's time."""

    def __init__(self, engine, feed, stop_move):
        self.engine, self.stop_move, self.trade_lag = engine, stop_move, 0
        self.listing = self.instrument = feed.instrument

    def rules(self, pair):
        return OrderRules(StopMove.OVERLAP if pair.perpetual else self.stop_move)

    async def vet(self, pair):
        """The account may trade whatever is listed."""
        await self.listing(pair)

    async def place(self, order, replacing=None):
        entry = order.role is Role.ENTRY
        if entry and order.pair.perpetual and not self.engine.held(order.pair):
            self.engine.markets[order.pair].leverage = order.leverage
        try:
            placed = self.engine.place(
                *(order.pair, order.buys, order.quantity),
                limit=order.price if entry else order.limit,
                trigger=order.price if order.role is Role.STOP else None,
                ioc=entry or bool(order.limit),
                reduce_only=order.pair.perpetual and not entry,
                client_id=order.client_id,
                replacing=replacing,
            )
        except Refused as refused:
            if refused.reason == "duplicate":
                raise OutcomeUnknown("that id is in use") from None
            return ExecutionReport(OrderStatus.REJECTED, note=refused.reason)
        return self._report(placed)

    async def replace(self, stop, order):
        if not (old := self._find(stop)).working:
            return None, ExecutionReport(OrderStatus.REJECTED, note="gone")
        report = await self.place(order, old)
        return None if old.working else ExecutionReport(OrderStatus.CANCELED, by_request=True), report

    async def amend(self, stop, amendment):
        resized = amendment.quantity if amendment.quantity != stop.quantity else None
        try:
            self.engine.amend(self._find(stop), resized, amendment.price)
        except Refused as refused:
            return ExecutionReport(OrderStatus.REJECTED, note=refused.reason)
        return ExecutionReport(OrderStatus.APPLIED)

    async def look_up(self, order):
        return self._report(self._find(order))

    async def cancel(self, order):
        if (found := self._find(order)) and found.working:
            return replace(self._report(self.engine.cancel(found)), by_request=True)
        return self._report(found)

    async def open_stops(self, pairs):
        return {
            p: [_listed(o) for o in self.engine.working(p) if o.trigger and not o.triggered] for p in pairs
        }

    async def open_orders(self, pair):
        return list(map(_listed, self.engine.working(pair)))

    async def holdings(self, pairs):
        engine, listed = self.engine, [pair for pair in pairs if pair in self.engine.markets]
        free = {True: engine.free_margin("USDT"), False: engine.spot["USDT"] - engine.locked("USDT")}
        return Holdings({p: engine.held(p) for p in listed}, {p: free[p.perpetual] for p in listed})

    async def trades(self, pair, since):
        return [
            AccountTrade(
                self._fill(t), t.order.buys, str(t.order.id), t.order.client_id.startswith("autoclose")
            )
            for t in self._shown(self.engine.trades)
            if t.order.pair == pair and t.at >= to_ms(since)
        ]

    async def client_id_of(self, pair, order_id):
        return (order := self.engine.find(id=order_id)) and order.client_id

    async def funding(self, position):
        payments = (payment for payment in self.engine.payments if payment.pair == position.pair)
        return [Funding(str(payment.id), from_ms(payment.at), payment.amount) for payment in payments]

    def _find(self, order):
        if order.pair not in self.engine.markets:
            raise OutcomeUnknown("no such symbol")
        return self.engine.find(
            **{"id": order.exchange_id} if order.exchange_id else {"client_id": order.client_id}
        )

    def _shown(self, trades):
        return [trade for trade in trades if trade.at <= self.engine.now - self.trade_lag * 1000]

    def _fill(self, trade):
        pair = trade.order.pair
        coins = trade.fee if trade.fee_coin == pair.base else ZERO
        return Fill(
            str(trade.id),
            from_ms(trade.at),
            trade.quantity,
            trade.price,
            trade.fee_value,
            trade.fee_coin,
            trade.fee,
            coins,
        )

    def _report(self, order):
        if order is None:
            return None
        terms = {"trigger": order.trigger, "quantity": order.quantity} if order.trigger else {}
        fills = tuple(map(self._fill, self._shown(order.trades)))
        return ExecutionReport(OrderStatus(order.status), str(order.id), order.filled, fills, **terms)


def _listed(order):
    terms = order.buys, order.quantity - order.filled, order.trigger, order.limit
    return OpenOrder(str(order.id), order.client_id, *terms, from_ms(order.at))


class Line:
    """Any broker behind a bad network. Each request takes the next of the `faults` under its name.

    A fault is a function, run just before the request, or one of `FAULTS`. "order" is the name of all
    requests that place, replace or amend one.
    """

    FAULTS = (
        "lost request",
        "lost reply",
        "late",
        "hang",
        "refused",
        "busy",
        "receipt",
        "no fills",
        "unlisted",
    )

    def __init__(self, engine, broker, time, served):
        self._engine, self._broker, self._time, self._served = engine, broker, time, served
        self.faults, self.requests = defaultdict(deque), []
        self.down = set()  # the requests that an outage holds, by name
        self.busy_until = 0  # the exchange turns every request away
        self.unlisted_for = timedelta(seconds=10)
        self.latency, self.refusals, self.trace = 0, 0, lambda line: None
        self.troubled_at = -1000  # when a fault last struck
        self.late, self._unlisted = [], {}

    def through(self, machine):
        return _Connection(self, self._broker, machine)

    async def deliver(self):
        """A request is good for five seconds."""
        late, self.late = self.late, []
        for name, arguments, sent in late:
            if self._time.seconds - sent <= 5:
                with suppress(OutcomeUnknown):
                    await self._serve(name, arguments)

    async def carry(self, name, arguments):
        now, queue = self._time.seconds, self.faults["order" if name in ORDERS else name]
        fault = "busy" if now < self.busy_until else "lost request" if name in self.down else None
        fault = fault or (queue.popleft() if queue else None)
        if fault or name in (*ORDERS, "cancel"):
            sent = [
                f"{o.pair} {o.role} {o.quantity} at {o.price}" for o in arguments[-1:] if hasattr(o, "role")
            ]
            self.trace(f"  {name} {''.join(sent)} {getattr(fault, '__name__', fault or '')}")
        if callable(fault):
            fault()
        elif fault:
            self.troubled_at = max(self.troubled_at, now + (10 if fault == "hang" else 0))
        # Kraken, the one venue that fires a crossed stop, refuses a request that another has overtaken.
        if fault == "late" and not self._engine.crossed_stops_fire:
            self.late.append((name, arguments, now))
        if fault == "hang":
            await asyncio.sleep(10)
        if fault in ("lost request", "late", "hang"):
            raise OutcomeUnknown(f"timeout for key {SECRET}")
        if fault in ("refused", "busy") and name in ORDERS:
            self.refusals += fault == "refused"
            report = ExecutionReport(OrderStatus.REJECTED, note=f"not for {SECRET}", deferred=fault == "busy")
            return (None, report) if name == "replace" else report
        if fault == "busy":
            raise TurnedAway("too many requests")
        return self._spoil(name, arguments, fault, await self._serve(name, arguments))

    async def _serve(self, name, arguments):
        try:
            return await getattr(self._broker, name)(*arguments)
        finally:
            self._served()

    def _spoil(self, name, arguments, fault, answer):
        now = self._time.now()
        self._unlisted = {key: until for key, until in self._unlisted.items() if now < until}
        if fault == "unlisted" and name in ("place", "replace"):
            self._unlisted[arguments[-1].client_id] = now + self.unlisted_for
        if fault in ("lost reply", "unlisted"):
            raise OutcomeUnknown("connection reset")
        if name == "look_up" and arguments[0].client_id in self._unlisted:
            self.troubled_at = max(self.troubled_at, self._time.seconds)
            return None
        if name == "client_id_of" and answer in self._unlisted:
            return None
        if isinstance(answer, ExecutionReport) and answer.status not in (
            OrderStatus.REJECTED,
            OrderStatus.APPLIED,
        ):
            if fault == "receipt" and name == "place":
                return ExecutionReport(OrderStatus.OPEN, answer.exchange_id)
            if fault == "no fills":
                return replace(answer, fills=())
        return answer


class _Connection:
    """One machine's end of the line. It can die before or after any request."""

    def __init__(self, line, broker, machine):
        self._line, self._broker, self._machine = line, broker, machine

    def __getattr__(self, name):
        if name not in REQUESTS:
            return getattr(self._broker, name)

        async def request(*arguments):
            self._machine.step(f"before {name}")
            self._line.requests.append(name)
            await asyncio.sleep(self._line.latency / 2)
            try:
                return await self._line.carry(name, arguments)
            finally:
                await asyncio.sleep(self._line.latency / 2)
                self._machine.step(f"after {name}")

        return request
