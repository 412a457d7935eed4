"""A position: what we want of it, and the sum of its fills."""

from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from functools import cached_property

from market.pairs import Instrument, Pair, Side
from trading.fills import exit_price
from trading.orders import Fill, Order, Role
from trading.values import ZERO, Exits, Exposure, Plan, Ticket


class Stage(StrEnum):
    OPENING = "opening"
    OPEN = "open"
    CLOSED = "closed"
    UNFILLED = "unfilled"


class Doubt(StrEnum):
    """What only the owner can settle. It bars entries until they have."""

    MISFILLED = "misfilled"  # the entry filled far from what was approved
    MISSING = "missing"  # coins left the account, and no trade explains it
    SOLD = "sold"  # the stop was cancelled and coins were sold, yet enough are left to be ours


@dataclass(frozen=True)
class Position:
    """It has the id of the card that it came from.

    `exits` and `keep` state what we want; the executor brings the orders into line with them.
    `keep` is the quantity to sell down to, for the `reason` given.
    """

    id: int
    plan: Plan
    ticket: Ticket
    instrument: Instrument
    exits: Exits
    opened_at: datetime
    stage: Stage = Stage.OPENING
    closed_at: datetime | None = None
    keep: Decimal | None = None
    reason: str = ""
    breached_at: datetime | None = None
    bare_since: datetime | None = None  # without a confirmed stop
    alarmed: bool = False
    stalled: bool = False  # the exchange answers, but not about this position
    untradable: bool = False  # its pair is gone from the exchange
    estimated: bool = False  # some coins left at an unknown price, so the result is a guess
    doubt: Doubt | None = None
    recheck: bool = False  # it has ended, but late funding or a lost entry may yet turn up
    left_at: Decimal | None = None  # the price when the rest became too little to sell
    funded_until: datetime | None = None
    funding: Decimal = ZERO  # received; negative when paid
    orders: tuple[Order, ...] = ()

    @property
    def pair(self) -> Pair:
        return self.plan.pair

    @property
    def side(self) -> Side:
        return self.plan.side

    @property
    def active(self) -> bool:
        return self.stage in (Stage.OPENING, Stage.OPEN)

    @cached_property
    def entries(self) -> tuple[Fill, ...]:
        return tuple(fill for order in self.orders if order.role is Role.ENTRY for fill in order.fills)

    @cached_property
    def sales(self) -> tuple[Fill, ...]:
        return tuple(fill for order in self.orders if order.role is not Role.ENTRY for fill in order.fills)

    @property
    def quantity(self) -> Decimal:
        return _quantity(self.entries)

    @cached_property
    def held(self) -> Decimal:
        """Net of fees taken in coins. After the close, this is the dust."""
        in_fees = sum((fill.fee_coins for fill in self.entries + self.sales), ZERO)
        return self.quantity - _quantity(self.sales) - in_fees

    @property
    def sellable(self) -> Decimal:
        return self.instrument.quantity(self.held)

    @property
    def entry(self) -> Decimal:
        return _value(self.entries) / self.quantity if self.entries else self.plan.entry

    @property
    def exit(self) -> Decimal:
        return _value(self.sales) / _quantity(self.sales) if self.sales else self.entry

    @property
    def fees(self) -> Decimal:
        return sum((fill.fee for fill in self.entries + self.sales), ZERO)

    def result_at(self, price: Decimal) -> Decimal:
        """Net of fees and funding so far, with what is still held valued at `price`."""
        # A fee in coins has already shrunk the holding, so it is not taken off a second time.
        fees = self.fees - sum(fill.fee_coins * fill.price for fill in self.entries + self.sales)
        gross = _value(self.sales) + self.held * price - _value(self.entries)
        return gross * self.side.sign - fees + self.funding

    def result_if_sold(self, level: Decimal) -> Decimal:
        price = exit_price(self.instrument, self.side, level)
        return self.result_at(price) - self.held * price * self.instrument.fee

    @property
    def result(self) -> Decimal:
        """Of a closed position. Dust is valued at the exit price."""
        return self.result_at(self.left_at or self.exit)

    @property
    def r_multiple(self) -> Decimal:
        return self.in_r(self.result)

    def in_r(self, amount: Decimal) -> Decimal:
        """In units of the approved loss, for the quantity that filled."""
        return amount / (self.ticket.loss * self.quantity / self.ticket.quantity)

    @property
    def banked(self) -> Decimal:
        """The result of what has been sold, with its share of the entry's fees."""
        entry_fees = sum((fill.fee for fill in self.entries), ZERO)
        return self.result_at(self.entry) + entry_fees * self.held / self.quantity

    @property
    def exposure(self) -> Exposure:
        if self.stage is Stage.OPENING:  # until the exchange says otherwise, all of it was bought
            return Exposure(self.pair, self.side, self.ticket.cost, self.ticket.loss)
        risk = max(ZERO, -self.result_if_sold(self.exits.stop))
        return Exposure(self.pair, self.side, self.held * self.entry, risk)

    def working(self, role: Role) -> Order | None:
        return next((order for order in self.orders if order.role is role and not order.settled), None)

    @property
    def stops(self) -> list[Order]:
        return [order for order in self.orders if order.role is Role.STOP]

    @property
    def held_stop(self) -> Decimal | None:
        """The price of the latest stop that the exchange took."""
        return next((stop.price for stop in reversed(self.stops) if stop.rested), None)

    @property
    def quiet(self) -> bool:
        """No order is under way, so the books say exactly what is held."""
        return all(o.settled or (o.role is Role.STOP and o.resting and not o.reported) for o in self.orders)

    @cached_property
    def protected(self) -> bool:
        """The exchange has confirmed a stop for all that can be sold."""
        stop, entry = self.working(Role.STOP), self.working(Role.ENTRY)
        if entry and entry.reported > entry.filled:  # more was bought than the books show yet
            return False
        return stop is not None and stop.resting and stop.quantity - stop.filled == self.sellable

    def held_at(self, moment: datetime) -> Decimal:
        bought, sold = (tuple(f for f in fills if f.at < moment) for fills in (self.entries, self.sales))
        return _quantity(bought) - _quantity(sold)

    def order(self, client_id: str) -> Order:
        return next(order for order in reversed(self.orders) if order.client_id == client_id)

    def with_order(self, order: Order) -> "Position":
        orders = {known.client_id: known for known in self.orders} | {order.client_id: order}
        return replace(self, orders=tuple(orders.values()))

    def selling(self, share: Decimal, reason: str) -> "Position":
        """Wants that share sold. A part too small to sell, or to leave under a stop, goes with the rest."""
        if self.keep == ZERO or not share:
            return self
        sell = self.instrument.quantity(self.sellable * share)
        divisible = self.instrument.can_split(self.sellable, sell, min(self.exits.stop, self.entry))
        return replace(self, keep=self.sellable - sell if divisible else ZERO, reason=reason)


def _quantity(fills: tuple[Fill, ...]) -> Decimal:
    return sum((fill.quantity for fill in fills), ZERO)


def _value(fills: tuple[Fill, ...]) -> Decimal:
    return sum((fill.quantity * fill.price for fill in fills), ZERO)
