"""The drill's trade. It only states what it wants: the executor sends, and the exchange is the witness."""

import asyncio
import signal
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal

from bot.drill.screen import Failed, Screen, Step
from bot.drill.smallest import SmallestTrade
from market.clock import Clock
from market.data.feed import Feed
from market.data.pacing import Priority, hurry
from market.errors import Unavailable
from market.pairs import Pair
from market.text import money, plain
from trading.broker import Ledger, OutcomeUnknown
from trading.execution.executor import Executor
from trading.model.exits import OUR_STOPS, CloseReason
from trading.model.order import OpenOrder, Role
from trading.model.position import Position, Source, Stage

POSITION = 1  # each drill has books of its own
PATIENCE_SECONDS = 120  # for one step: a lost entry is given up after 35 s, and Kraken rations look-ups
_LAG_SECONDS = 20  # for the exchange's lists and balances to show what it has done
_PAUSE_SECONDS = 0.5
_HALF = Decimal("0.5")


class Interrupted(Exception):
    """Raised between requests, so that no order is cut off on its way."""


@dataclass
class Driver:
    """Runs the executor for the drill's one position."""

    executor: Executor
    ledger: Ledger
    feed: Feed
    clock: Clock
    pair: Pair
    interrupted: asyncio.Event = field(default_factory=asyncio.Event)
    signalled: bool = False
    cleaning: bool = False
    clean: bool = False  # the position has ended, and the exchange lists no order of it

    async def position(self) -> Position:
        position = await self.ledger.position(POSITION)
        assert position
        return position

    async def until(self, step: Step, done: Callable[[Position], object]) -> Position:
        """Also ends when the position does."""
        deadline = _now() + PATIENCE_SECONDS
        while (position := await self.position()).active and not done(position):
            if position.discrepancy and position.hands_off:
                raise Failed(step, f"The {self.pair.base} or its stop was changed from outside the drill")
            if _now() >= deadline:
                raise Failed(step, f"Not done after {PATIENCE_SECONDS} s: {self._held_up(position)}")
            await self._pause(_PAUSE_SECONDS)
            await self.price()
            await self.executor.guard()
        return position

    async def witness(self, step: Step, fault: Callable[[], Awaitable[str]]) -> None:
        """Reads the exchange until `fault` finds none. A fault that outlasts any lag fails the step."""
        began, seen_at, pause = _now(), None, _PAUSE_SECONDS
        while True:
            try:
                with hurry(Priority.PATIENT):
                    found = await fault()
            except OutcomeUnknown as error:
                if _now() - began >= PATIENCE_SECONDS:
                    raise Failed(step, f"The account cannot be read: {error}") from None
            else:
                if not found:
                    return
                if _now() - (seen_at := seen_at or _now()) >= _LAG_SECONDS:
                    raise Failed(step, found, proven=True)
            await self._pause(pause)
            pause = min(2 * pause, _LAG_SECONDS / 2)

    async def change(self, change: Callable[[Position], Position]) -> None:
        self.stop_if_asked()
        await self.price()
        await self.executor.change(POSITION, change)

    async def close(self, step: Step) -> Position:
        """Sells all that is open, and sees that no order of the drill's is left."""

        def sellable(position: Position) -> bool:
            return position.stage is Stage.OPEN and not (position.selling_all or position.hands_off)

        while (await self.until(step, sellable)).active:
            await self.change(lambda position: position.selling(CloseReason.MANUAL))
        await self.witness(step, self._cancel_leftovers)
        await self.witness(step, self._bought_unseen)
        self.clean = True
        return await self.position()

    async def price(self) -> None:
        with suppress(Unavailable):  # an exit needs no quote
            await self.feed.quote(self.pair)

    def on_signal(self, number: int) -> None:
        """Only Ctrl-C ends a clean-up: a host or a closing terminal may send its signal more than once."""
        self.signalled = True
        if not self.cleaning or number == signal.SIGINT:
            self.interrupted.set()

    def stop_if_asked(self) -> None:
        if self.interrupted.is_set():
            raise Interrupted

    def own(self, position: Position, listed: Sequence[OpenOrder]) -> list[OpenOrder]:
        ids = {key for order in position.orders for key in (order.client_id, order.exchange_id) if key}
        return [order for order in listed if ids & {order.client_id, order.exchange_id}]

    async def _cancel_leftovers(self) -> str:
        left = self.own(await self.position(), await self.executor.broker.open_orders(self.pair))
        for order in left:
            await self.executor.cancel_unwanted(self.pair, order)
        return f"The exchange still lists order {left[0].exchange_id}" if left else ""

    async def _bought_unseen(self) -> str:
        """An exchange that drops our id denies an entry whose reply was lost, even one that has filled."""
        position = await self.position()
        if not position.orders[0].lost:
            return ""
        coins = (await self.executor.broker.holdings([self.pair])).coins.get(self.pair)
        if coins is None:
            raise OutcomeUnknown(f"the exchange shows no balance of {self.pair.base}")
        if (more := coins - (position.owner_qty or 0)) < position.instrument.step:
            return ""
        return f"The exchange knows no entry by our id, yet holds {plain(more)} more {self.pair.base}"

    async def _pause(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.interrupted.wait(), seconds)
        self.stop_if_asked()

    def _held_up(self, position: Position) -> str:
        if outage := self.executor.cache.outages.get(POSITION):
            return outage.cause
        return _last_refusal(position, *Role) or "the exchange does not confirm the order"


@dataclass
class Steps:
    driver: Driver
    trade: SmallestTrade
    screen: Screen

    async def run(self) -> None:
        for step in (self._buy, self._stop, self._find, self._move, self._sell_part, self._close):
            self.driver.stop_if_asked()
            await step()

    async def _buy(self) -> None:
        async def approved() -> bool:
            return True

        trade, (base, quote) = self.trade, (self.trade.pair.base, self.trade.pair.quote)
        await self.driver.executor.enter(POSITION, Source.OWNER, trade.entry, trade.instrument, approved)
        position = await self.driver.until(Step.BUY, lambda position: position.stage is Stage.OPEN)
        if not position.entry_fills:
            why = position.orders[0].note or "price moved past its limit. Run the drill again"
            raise Failed(Step.BUY, f"The entry did not fill: {why}")
        bought = f"{plain(position.quantity)} {base} at {plain(trade.instrument.price(position.entry))}"
        self.screen.passed(
            Step.BUY, f"{bought}, for {money(position.quantity * position.entry, quote)} {quote}"
        )

    async def _stop(self) -> None:
        position = await self.driver.until(Step.STOP, _at_rest)
        if position.close_reason is CloseReason.NO_STOP:
            why = _last_refusal(position, Role.STOP) or "it drops each one"
            raise Failed(Step.STOP, f"The exchange takes no stop: {why}", proven=True)
        stop = await self._listed_stop(Step.STOP, position, self.trade.stop)
        self.screen.passed(Step.STOP, f"The exchange holds {stop}")

    async def _find(self) -> None:
        """As after a lost reply, when our id is all that the desk has."""
        position, broker = await self.driver.position(), self.driver.executor.broker

        async def fault() -> str:
            for order in (*position.live(Role.STOP), position.orders[0]):
                report = await broker.look_up(replace(order, exchange_id=None))
                if report is None or report.exchange_id != order.exchange_id:
                    return f"The exchange does not find the {order.role} by our id, as a lost reply needs"
            listed = self.driver.own(position, await broker.open_orders(position.pair))
            nameless = any(order.client_id not in {s.client_id for s in position.stops} for order in listed)
            return (
                "The exchange lists the stop without our id, so it would pass for yours" if nameless else ""
            )

        await self.driver.witness(Step.FIND, fault)
        self.screen.passed(Step.FIND, "The stop and the entry are found by it alone")

    async def _move(self) -> None:
        price = self.trade.moved_stop

        def ended(position: Position) -> bool:
            return _at_rest(position) and position.resting_stop == position.exits.stop

        await self.driver.change(lambda position: position.with_stop(price))
        position = await self.driver.until(Step.MOVE, ended)
        if position.close_reason not in OUR_STOPS and position.resting_stop != price:
            why = _last_refusal(position, Role.STOP, Role.AMEND)
            raise Failed(
                Step.MOVE, f"The stop did not move: {why or 'price came too near'}", proven=bool(why)
            )
        self.screen.passed(Step.MOVE, f"It now holds {await self._listed_stop(Step.MOVE, position, price)}")

    async def _sell_part(self) -> None:
        before, base = await self.driver.position(), self.trade.pair.base
        if before.active and before.selling(CloseReason.MANUAL, _HALF).selling_all:
            left = f"After its fee the entry left {plain(before.open_qty)} {base}"
            raise Failed(Step.PART, f"{left}, which is too little to split. Run the drill again")
        await self.driver.change(lambda position: position.selling(CloseReason.MANUAL, _HALF))
        position = await self.driver.until(Step.PART, lambda p: _at_rest(p) and not p.pending_sale)
        if position.active and not position.exit_fills:
            why = _last_refusal(position, Role.STOP, Role.AMEND, Role.EXIT)
            raise Failed(Step.PART, f"Nothing was sold: {why or 'the sale did not fill'}", proven=bool(why))
        stop = await self._listed_stop(Step.PART, position, self.trade.moved_stop)
        self.screen.passed(Step.PART, f"{_sold(before, position)}. The exchange holds {stop}")

    async def _close(self) -> None:
        before = await self.driver.position()
        position = await self.driver.close(Step.CLOSE)
        if position.close_reason is not CloseReason.MANUAL:
            raise _ended_early(Step.CLOSE, position)
        self.screen.passed(Step.CLOSE, f"{_sold(before, position)}, and the stop is gone")

    async def _listed_stop(self, step: Step, position: Position, price: Decimal) -> str:
        """Describes the stop, once the exchange's own list shows that one alone."""
        if not position.active:
            raise _ended_early(step, position)
        pair, quantity = position.pair, position.sellable_qty
        wanted = f"a stop for {plain(quantity)} {pair.base} at {plain(price)}"

        async def fault() -> str:
            listing = await self.driver.executor.broker.open_stops([pair])
            if pair not in listing:
                raise OutcomeUnknown("the exchange gave no list of stops")
            listed = self.driver.own(position, listing[pair])
            if [(stop.buys, stop.quantity, stop.trigger) for stop in listed] == [(False, quantity, price)]:
                return ""
            await self.driver.executor.sync(POSITION)
            if not (now := await self.driver.position()).active:
                raise _ended_early(step, now)
            shown = " and ".join(map(described, listed)) or "none"
            return f"The exchange should list {wanted}, and lists {shown}"

        await self.driver.witness(step, fault)
        return wanted


def described(order: OpenOrder) -> str:
    kind = f"a stop at {plain(order.trigger)}" if order.trigger else "an order"
    return f"{kind} to {'buy' if order.buys else 'sell'} {plain(order.quantity)}"


def _at_rest(position: Position) -> bool:
    return position.protected and position.quiet


def _sold(before: Position, after: Position) -> str:
    price = after.instrument.price(after.last_price)
    return f"Sold {plain(before.open_qty - after.open_qty)} {after.pair.base} at {plain(price)}"


def _last_refusal(position: Position, *roles: Role) -> str:
    refused = (order for order in reversed(position.orders) if order.role in roles and order.failed)
    return next((order.note for order in refused if order.note), "")


def _ended_early(step: Step, position: Position) -> Failed:
    causes = dict.fromkeys(OUR_STOPS, "Price reached the stop")
    causes[CloseReason.TOO_SMALL] = "Too little filled to be sold"
    cause = causes.get(position.close_reason or CloseReason.OUTSIDE, f"It closed ({position.close_reason})")
    return Failed(step, f"{cause} before this step was done. Run the drill again")


def _now() -> float:
    return asyncio.get_running_loop().time()
