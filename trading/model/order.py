"""Orders, their fills, and the states that an order may pass through."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from hashlib import sha256

from market.pairs import ZERO, Pair, Side
from market.text import sanitize
from trading.model.exits import CloseReason

PREFIX = "de5c0de5"


def new_client_id() -> str:
    """32 hex digits, which every venue takes, under a prefix by which we know our own orders."""
    return PREFIX + secrets.token_hex(12)


def client_id_after(predecessor: str) -> str:
    """The same for every attempt and every copy of the desk, so the exchange refuses a second such order."""
    return PREFIX + sha256(predecessor.encode()).hexdigest()[:24]


def is_ours(client_id: str | None) -> bool:
    return client_id is not None and client_id.startswith(PREFIX)


class Role(StrEnum):
    ENTRY = "entry"  # immediate-or-cancel, limited to `price`
    STOP = "stop"  # rests, and becomes a market order at `price`
    AMEND = "amend"  # gives the resting stop this price and quantity
    EXIT = "exit"  # at once; `price` is only what we expected
    OUTSIDE = "outside"  # never sent: it books coins that the desk did not sell


class OrderStatus(StrEnum):
    UNKNOWN = "unknown"
    OPEN = "open"
    PAUSED = "paused"  # of a stop that the exchange keeps, and for now would not trigger
    TRIGGERED = "triggered"
    FILLED = "filled"
    APPLIED = "applied"  # of an amendment
    CANCELED = "canceled"
    EXPIRED = "expired"
    REJECTED = "rejected"


FINAL = {
    OrderStatus.FILLED,
    OrderStatus.APPLIED,
    OrderStatus.CANCELED,
    OrderStatus.EXPIRED,
    OrderStatus.REJECTED,
}
_WAITING = (OrderStatus.OPEN, OrderStatus.PAUSED)
NEXT_STATUSES = {
    OrderStatus.UNKNOWN: {*_WAITING, OrderStatus.TRIGGERED, *FINAL},  # recorded, perhaps sent
    OrderStatus.OPEN: {OrderStatus.PAUSED, OrderStatus.TRIGGERED, *FINAL},
    OrderStatus.PAUSED: {OrderStatus.OPEN, OrderStatus.TRIGGERED, *FINAL},
    OrderStatus.TRIGGERED: FINAL,  # a triggered stop has sold nothing yet
    OrderStatus.CANCELED: {OrderStatus.FILLED},  # a fill can overtake our cancel
}


@dataclass(frozen=True)
class Fill:
    """`fee` is what `fee_paid` of `fee_currency` was worth in the quote currency.

    `fee_coins` is what the fee took out of the coins that were traded.
    """

    trade_id: str
    at: datetime
    quantity: Decimal
    price: Decimal
    fee: Decimal
    fee_currency: str | None = None  # not known of a guessed or migrated fill
    fee_paid: Decimal | None = None
    fee_coins: Decimal = ZERO


def total_quantity(fills: Iterable[Fill]) -> Decimal:
    return sum((fill.quantity for fill in fills), ZERO)


def total_value(fills: Iterable[Fill]) -> Decimal:
    return sum((fill.quantity * fill.price for fill in fills), ZERO)


@dataclass(frozen=True)
class ExecutionReport:
    """The exchange's word on one order. `fills` may lag behind `filled`."""

    status: OrderStatus
    exchange_id: str | None = None
    filled: Decimal = ZERO
    fills: tuple[Fill, ...] = ()
    note: str = ""
    trigger: Decimal | None = None  # a waiting stop's terms, which an amendment or the owner may change
    quantity: Decimal | None = None
    by_request: bool = False  # it was our request that cancelled it
    deferred: bool = False  # turned away for now, as by a rate limit: nothing is wrong with the order


@dataclass(frozen=True)
class OpenOrder:
    """An order or stop in the exchange's list, ours or not. `quantity` is what is left to fill."""

    exchange_id: str
    client_id: str | None
    buys: bool
    quantity: Decimal
    trigger: Decimal | None
    limit: Decimal | None = None
    created_at: datetime | None = None
    manageable: bool = True  # the desk's requests can change and cancel this kind of order
    trail: Decimal | None = None  # of a trailing stop that shows no trigger: its share of the price
    paused: bool = False  # for now it would not trigger


@dataclass(frozen=True)
class Stray:
    """An open order with our prefix that these books do not know, as after the database was lost."""

    client_id: str
    pair: Pair
    order: OpenOrder
    left: bool = False  # the owner has taken it over


@dataclass(frozen=True)
class OwnerOrders:
    """The owner's orders that stand for a position's coins. They have a `trigger` while all are stops."""

    listed: tuple[OpenOrder, ...]
    quantity: Decimal
    trigger: Decimal | None

    @property
    def ids(self) -> set[str]:
        return {order.exchange_id for order in self.listed}


@dataclass(frozen=True)
class Order:
    """`side` is the position's: an entry trades in that direction and the other roles against it."""

    client_id: str
    pair: Pair
    side: Side
    role: Role
    quantity: Decimal
    price: Decimal
    created_at: datetime
    status: OrderStatus = OrderStatus.UNKNOWN
    exchange_id: str | None = None
    reported: Decimal = ZERO  # filled by the exchange's count, which `fills` may lag behind
    fills: tuple[Fill, ...] = ()
    note: str = ""
    limit: Decimal | None = None  # the worst price at which a sale or a stop may fill
    reason: CloseReason | None = None  # why it sells; None for an entry
    replaces: str | None = None  # the stop that the same request cancels or amends
    earlier_refusals: int = 0  # how many such orders in a row were refused just before this one
    twin_until: datetime | None = None  # an unanswered attempt under the same id may arrive until then
    ended_at: datetime | None = None  # when we learned that it had ended
    resized_at: datetime | None = None  # when we saw that somebody else had changed its size
    missing_since: datetime | None = None  # since when the exchange denies having it
    deferred: bool = False  # it was turned away for now, as by a rate limit
    rested: bool = False  # the exchange has shown it open
    withdrawn: bool = False  # we have asked to cancel it
    cancelling: bool = False  # we have asked to cancel it, and have had no report since
    released: bool = False  # the exchange has said that it was our request that cancelled it
    leverage: int = 1  # isolated; an entry on a perpetual is sent only once the exchange has taken it

    @property
    def buys(self) -> bool:
        return (self.role is Role.ENTRY) == (self.side is Side.LONG)

    @property
    def filled(self) -> Decimal:
        return total_quantity(self.fills)

    @property
    def remaining(self) -> Decimal:
        return self.quantity - max(self.filled, self.reported)

    @property
    def unlisted(self) -> Decimal:
        """What the exchange has counted as filled, and not yet listed."""
        return max(ZERO, self.reported - self.filled)

    @property
    def live(self) -> bool:
        """It may yet fill."""
        return self.status not in FINAL

    @property
    def settled(self) -> bool:
        """It can fill no further, and every fill is booked."""
        return not self.live and self.filled >= self.reported

    @property
    def resting(self) -> bool:
        """The exchange last showed it open, has not denied it since, and has no cancel of ours pending."""
        return self.status is OrderStatus.OPEN and self.missing_since is None and not self.cancelling

    @property
    def unconfirmed(self) -> bool:
        """We do not know whether it is at the exchange."""
        unknown = self.status is OrderStatus.UNKNOWN
        return self.live and (unknown or self.cancelling or self.missing_since is not None)

    @property
    def failed(self) -> bool:
        """It was rejected or expired without having filled or, as a stop, rested."""
        took_effect = self.reported or (self.role is Role.STOP and self.rested)
        return self.status in (OrderStatus.REJECTED, OrderStatus.EXPIRED) and not took_effect

    @property
    def refused(self) -> bool:
        """The exchange said no to the order itself. A wait or a lost request is not a refusal."""
        return self.failed and not (self.deferred or self.lost)

    @property
    def refusals(self) -> int:
        """In a row, up to this one. A sale sent on its own counts however it failed, as it cost the stop."""
        counts = self.refused or (self.role is Role.EXIT and not self.replaces)
        return self.earlier_refusals + counts if self.failed else 0

    @property
    def dropped(self) -> bool:
        """A stop that was in place has ended short of its size, and not at our request."""
        ended = not self.live and self.status is not OrderStatus.FILLED
        return self.role is Role.STOP and self.rested and ended and not self.withdrawn

    @property
    def taken(self) -> bool:
        """It has been cancelled, and nothing shows that we did it."""
        return self.status is OrderStatus.CANCELED and not self.released

    @property
    def lost(self) -> bool:
        """Given up, because the exchange has no such order."""
        return self.status is OrderStatus.REJECTED and self.missing_since is not None

    def missed(self, now: datetime) -> "Order":
        """The exchange says that it has no such order. That alone proves nothing: it may be on its way."""
        return replace(self, missing_since=min(self.missing_since or now, now))

    def given_up(self, now: datetime) -> "Order":
        note = "the exchange has no record of the order"
        missing = self.missed(now)
        return replace(missing, status=OrderStatus.REJECTED, note=note, ended_at=now, cancelling=False)

    def abandoned(self) -> "Order":
        """Ended in the books on the owner's word, with no request to the exchange."""
        return replace(self, status=OrderStatus.CANCELED, withdrawn=True)

    def found(self) -> "Order":
        """An order that was given up has turned up after all."""
        return replace(self, status=OrderStatus.UNKNOWN, note="", missing_since=None, ended_at=None)

    def updated(self, report: ExecutionReport, now: datetime | None = None) -> "Order":
        """Replies and polls all come through here. A late or repeated report changes nothing."""
        status = report.status if report.status in NEXT_STATUSES.get(self.status, ()) else self.status
        waiting = status is OrderStatus.OPEN
        known = {fill.trade_id for fill in self.fills}
        new_fills = {fill.trade_id: fill for fill in report.fills if fill.trade_id not in known}
        return replace(
            self,
            status=status,
            exchange_id=self.exchange_id or report.exchange_id,
            price=report.trigger if waiting and report.trigger else self.price,
            quantity=report.quantity if waiting and report.quantity else self.quantity,
            reported=max(self.reported, report.filled),
            fills=(*self.fills, *new_fills.values()),
            note=sanitize(report.note, 160) or self.note,
            ended_at=self.ended_at or (now if status in FINAL else None),
            missing_since=None,
            deferred=report.deferred,
            rested=self.rested or report.status in (*_WAITING, OrderStatus.CANCELED),
            withdrawn=report.by_request or (self.withdrawn and status not in _WAITING),
            cancelling=False,
            released=self.released or report.by_request,
        )
