"""Orders, their fills, and the states that an order may pass through."""

import secrets
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from decimal import Decimal
from enum import StrEnum

from market.pairs import Pair, Side
from market.text import outside
from trading.values import ZERO

PREFIX = "de5c0de5"
# One "not found" is weak evidence: a request may be on its way, and OKX honours its signature for 30 s.
LOST_AFTER = timedelta(seconds=35)


def new_client_id() -> str:
    """32 hex digits, which every venue takes, under a prefix by which we know our own orders."""
    return PREFIX + secrets.token_hex(12)


class Role(StrEnum):
    ENTRY = "entry"  # immediate-or-cancel, limited to `price`
    STOP = "stop"  # rests, and becomes a market order at `price`
    EXIT = "exit"  # at market; `price` is only what we expected
    OUTSIDE = "outside"  # never sent: it books coins that left by another hand, and `note` says how


class State(StrEnum):
    UNKNOWN = "unknown"
    OPEN = "open"
    TRIGGERED = "triggered"
    FILLED = "filled"
    CANCELED = "canceled"
    EXPIRED = "expired"
    REJECTED = "rejected"


FINAL = {State.FILLED, State.CANCELED, State.EXPIRED, State.REJECTED}
NEXT_STATES = {
    State.UNKNOWN: {State.OPEN, State.TRIGGERED, *FINAL},  # recorded, perhaps sent
    State.OPEN: {State.TRIGGERED, *FINAL},
    State.TRIGGERED: FINAL,  # a triggered stop has sold nothing yet
    State.CANCELED: {State.FILLED},  # a fill can overtake our cancel
}


@dataclass(frozen=True)
class Fill:
    """`fee` is valued in the quote currency, whatever paid it. `fee_coins` is the part kept back in coins."""

    trade_id: str
    at: datetime
    quantity: Decimal
    price: Decimal
    fee: Decimal
    fee_coins: Decimal = ZERO


@dataclass(frozen=True)
class Report:
    """The exchange's word on one order. `fills` may lag behind `filled`."""

    state: State
    exchange_id: str | None = None
    filled: Decimal = ZERO
    fills: tuple[Fill, ...] = ()
    note: str = ""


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
    state: State = State.UNKNOWN
    exchange_id: str | None = None
    reported: Decimal = ZERO
    fills: tuple[Fill, ...] = ()
    note: str = ""
    missing_since: datetime | None = None
    rested: bool = False  # the exchange has shown it open
    withdrawn: bool = False  # we have asked to cancel it
    cancelling: bool = False  # and have had no word of it since

    @property
    def buys(self) -> bool:
        return (self.role is Role.ENTRY) == (self.side is Side.LONG)

    @property
    def filled(self) -> Decimal:
        return sum((fill.quantity for fill in self.fills), ZERO)

    @property
    def settled(self) -> bool:
        """It can fill no further, and every fill is booked."""
        return self.state in FINAL and self.filled >= self.reported

    @property
    def resting(self) -> bool:
        """The exchange's last word is that it is open, and nothing has put that in doubt."""
        return self.state is State.OPEN and self.missing_since is None and not self.cancelling

    @property
    def refused(self) -> bool:
        return self.state in (State.REJECTED, State.EXPIRED) and not self.reported and not self.dropped

    @property
    def dropped(self) -> bool:
        """A stop that was in place has ended short of its size, and not at our request."""
        ended = self.state in FINAL and self.state is not State.FILLED
        return self.role is Role.STOP and self.rested and ended and not self.withdrawn

    @property
    def lost(self) -> bool:
        """Given up, because the exchange kept saying that it has no such order."""
        return self.state is State.REJECTED and self.missing_since is not None

    def missed(self, now: datetime) -> "Order":
        """The exchange says that it has no such order."""
        if self.missing_since is None or now < self.missing_since:
            return replace(self, missing_since=now)
        if now - self.missing_since < LOST_AFTER or self.state in FINAL:
            return self
        return replace(self, state=State.REJECTED, note="the exchange has no record of the order")

    def updated(self, report: Report) -> "Order":
        """Replies and polls all come through here. A late or repeated report changes nothing."""
        fills = {fill.trade_id: fill for fill in self.fills}
        return replace(
            self,
            state=report.state if report.state in NEXT_STATES.get(self.state, ()) else self.state,
            exchange_id=self.exchange_id or report.exchange_id,
            reported=max(self.reported, report.filled),
            fills=tuple((fills | {f.trade_id: f for f in report.fills if f.trade_id not in fills}).values()),
            note=outside(report.note, 160) or self.note,
            missing_since=None,
            rested=self.rested or report.state is State.OPEN,
            cancelling=False,
        )
