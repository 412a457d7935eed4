"""The matching engine as the desk meets it: its prices, a plain broker, and a line that fails."""

import asyncio
from collections import defaultdict, deque
from dataclasses import replace
from datetime import timedelta

from market.clock import from_ms, to_ms
from market.errors import Unavailable
from market.pairs import Instrument, Quote
from tests.fakes.exchange import SECRET
from tests.fakes.exchange.engine import ZERO, Refused
from trading.account import Funding, Holdings, Resting, Trade
from trading.broker import Unanswered
from trading.orders import Fill, Report, Role, State


class EngineFeed:
    health = "streaming"

    def __init__(self, engine):
        self.engine, self.silent = engine, False

    async def instrument(self, pair):
        if (market := self.engine.markets.get(pair)) is None:
            raise Unavailable(f"{pair} is not listed")
        return Instrument(pair, market.tick, market.step, market.min_quantity, market.min_value, market.fee)

    def last_quote(self, pair):
        market = self.engine.markets.get(pair)
        return Quote(market.bid, market.ask, self.engine.clock.now()) if market and not self.silent else None

    async def quote(self, pair):
        if (quote := self.last_quote(pair)) is None:
            raise Unavailable("no fresh price")
        return quote


class EngineBroker:
    """Without ccxt and the wire, which cost most of a run's time."""

    def __init__(self, engine):
        self.engine = engine

    async def place(self, order):
        entry = order.role is Role.ENTRY
        try:
            placed = self.engine.place(
                order.pair,
                order.buys,
                order.quantity,
                limit=order.price if entry else None,
                trigger=order.price if order.role is Role.STOP else None,
                ioc=entry,
                reduce_only=order.pair.perpetual and not entry,
                client_id=order.client_id,
            )
        except Refused as refused:
            return Report(State.REJECTED, note=refused.reason)
        return _report(placed)

    async def look_up(self, order):
        return _report(self._find(order))

    async def cancel(self, order):
        if (found := self._find(order)) and found.working:
            self.engine.cancel(found)
        return _report(found)

    async def standing(self, stops):
        working = {order.client_id for order in self.engine.working() if not order.triggered}
        return [stop for stop in stops if stop.client_id in working]

    async def holdings(self, pairs):
        engine, listed = self.engine, [pair for pair in pairs if pair in self.engine.markets]
        free = {True: engine.free_margin("USDT"), False: engine.spot["USDT"] - engine.locked("USDT")}
        return Holdings({p: engine.held(p) for p in listed}, {p: free[p.perpetual] for p in listed})

    async def resting(self, pair):
        return [
            Resting(str(o.id), o.client_id, o.buys, o.quantity, o.trigger) for o in self.engine.working(pair)
        ]

    async def trades(self, pair, since):
        return [
            Trade(_fill(trade), trade.order.buys, trade.order.client_id.startswith("autoclose"))
            for trade in self.engine.trades
            if trade.order.pair == pair and trade.at >= to_ms(since)
        ]

    async def funding(self, position):
        payments = (payment for payment in self.engine.payments if payment.pair == position.pair)
        return [Funding(str(payment.id), from_ms(payment.at), payment.amount) for payment in payments]

    def _find(self, order):
        if order.pair not in self.engine.markets:
            raise Unanswered("no such symbol")
        return self.engine.find(client_id=order.client_id)


def _fill(trade):
    coins = trade.fee if trade.fee_coin == trade.order.pair.base else ZERO
    fee = coins * trade.price or trade.fee
    return Fill(str(trade.id), from_ms(trade.at), trade.quantity, trade.price, fee, coins)


def _report(order):
    return order and Report(State(order.status), str(order.id), order.filled, tuple(map(_fill, order.trades)))


class Line:
    """Any broker behind a bad network. Each request takes the next of the `faults` under its name.

    A fault is a function, run just before the request, or one of `FAULTS`.
    """

    FAULTS = ("lost request", "lost reply", "late", "refused", "receipt", "no fills", "unlisted")

    def __init__(self, broker, machine, clock):
        self._broker, self._machine, self._clock = broker, machine, clock
        self.faults, self.requests = defaultdict(deque), []
        self.down = set()  # the requests that an outage holds, by name
        self.unlisted_for = timedelta(seconds=10)
        self._late, self._unlisted = [], {}

    async def deliver(self):
        while self._late:
            request, arguments = self._late.pop()
            try:
                await request(*arguments)
            except Unanswered:
                continue

    def __getattr__(self, name):
        async def request(*arguments):
            self._machine.step(f"before {name}")
            self.requests.append(name)
            await asyncio.sleep(0)
            try:
                return await self._carry(name, getattr(self._broker, name), arguments)
            finally:
                await asyncio.sleep(0)
                self._machine.step(f"after {name}")

        return request

    async def _carry(self, name, request, arguments):
        if name in self.down:
            raise Unanswered("maintenance")
        fault, now = self.faults[name].popleft() if self.faults[name] else None, self._clock.now()
        if callable(fault):
            fault()
        if fault == "late":
            self._late.append((request, arguments))
        if fault in ("lost request", "late"):
            raise Unanswered(f"timeout for key {SECRET}")
        if fault == "refused" and name == "place":
            return Report(State.REJECTED, note=f"too many requests from {SECRET}")
        answer = await request(*arguments)
        if fault == "unlisted" and name == "place":
            # Only an entry may stay out of sight for long: see the limits in docs/failures.md.
            span = self.unlisted_for if arguments[0].role is Role.ENTRY else timedelta(seconds=10)
            self._unlisted[arguments[0].client_id] = now + span
        if fault in ("lost reply", "unlisted"):
            raise Unanswered("connection reset")
        if name == "look_up" and now < self._unlisted.get(arguments[0].client_id, now):
            return None
        if isinstance(answer, Report) and answer.state is not State.REJECTED:
            if fault == "receipt" and name == "place":
                return Report(State.OPEN, answer.exchange_id)
            if fault == "no fills":
                return replace(answer, fills=())
        return answer
