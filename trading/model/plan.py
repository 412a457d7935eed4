"""A trade before it is made: its levels, its size, or the rule that denies it."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from decimal import Decimal
from enum import StrEnum

from market.pairs import ZERO, Instrument, Pair, Side
from trading.model.exits import Exits
from trading.model.ladder import Target

MAX_DRIFT = Decimal("0.25")  # of the stop distance: beyond it, the trade is no longer the one planned


class WaitKind(StrEnum):
    LIMIT = "limit"  # for the entry price or a better one
    BREAKOUT = "breakout"  # for price to pass the entry, but not by more than `MAX_DRIFT`
    ZONE = "zone"


@dataclass(frozen=True)
class Wait:
    kind: WaitKind
    price: Decimal  # the market's, when the plan was made
    valid: timedelta = timedelta(days=3)  # from its approval
    holding: timedelta | None = None  # from the entry to its deadline
    touched: bool = False  # price has come as far as the zone, and the plan could not be entered then


@dataclass(frozen=True)
class Plan:
    """An idea with levels and no size. It may be entered while price is within `zone`.

    With `wait`, approving it arms it, and it is entered once price gets there.
    """

    pair: Pair
    side: Side
    setup: str
    entry: Decimal
    zone: tuple[Decimal, Decimal]
    exits: Exits
    wait: Wait | None = None
    strategy: str = ""  # whose signal it came from

    @property
    def stop_distance(self) -> Decimal:
        return (self.entry - self.exits.stop) * self.side.sign

    def admits(self, price: Decimal) -> bool:
        return self.zone[0] <= price <= self.zone[1]

    def overshot(self, price: Decimal) -> bool:
        """Price has come out on the far side of the zone that the plan waits for."""
        start, (low, high) = self.wait.price if self.wait else price, self.zone
        return (start < low and price > high) or (start > high and price < low)

    def touched_by(self, *prices: Decimal) -> "Plan":
        """The same plan, unless one of these is the first to get as far as the zone that it waits for."""
        wait, (low, high) = self.wait, self.zone
        if wait and not wait.touched and any(p >= low if wait.price < low else p <= high for p in prices):
            return replace(self, wait=replace(wait, touched=True))
        return self

    @property
    def void_levels(self) -> tuple[Decimal | None, Decimal | None]:
        """The stop and the first target. One that price was already past when the plan was made is None.

        A breakout's stop often lies above today's price, and a deep dip's target below it. Once price has
        come to the zone, both count.
        """
        side, stop, first = self.side, self.exits.stop, self.exits.next_target
        start = self.wait.price if self.wait and not self.wait.touched else self.entry
        target = first.price if first and not side.has_reached(start, first.price) else None
        return None if side.is_stopped(start, stop) else stop, target

    def waiting(self, price: Decimal, instrument: Instrument) -> "Plan":
        """A plan to enter now, made to wait until price is back where it would have been entered."""
        drift = self.stop_distance * MAX_DRIFT
        low, high = instrument.price(self.entry - drift), instrument.price(self.entry + drift)
        zone = max(self.zone[0], low), min(self.zone[1], high)
        return replace(self, zone=zone, wait=Wait(WaitKind.ZONE, price))

    def with_targets(self, targets: tuple[Target, ...]) -> "Plan":
        return replace(self, exits=replace(self.exits, targets=targets))

    def entered(self, price: Decimal, now: datetime) -> "Plan":
        deadline = now + self.wait.holding if self.wait and self.wait.holding else self.exits.deadline
        return replace(self, entry=price, exits=replace(self.exits, deadline=deadline), wait=None)


class SizeUnit(StrEnum):
    RISK_SHARE = "risk share"  # the loss at the stop, as a share of the account
    RISK = "risk"
    COST = "cost"
    COINS = "coins"


@dataclass(frozen=True)
class SizeRequest:
    """The owner's own size. One that was `edited` onto a card is not cut by the Risk Officer's share."""

    unit: SizeUnit
    amount: Decimal
    edited: bool = False


@dataclass(frozen=True)
class Sizing:
    """Amounts assume the worst allowed entry and include fees and slippage."""

    quantity: Decimal
    limit_price: Decimal
    cost: Decimal
    loss: Decimal
    gain: Decimal | None  # once price is at the last target, if there is one
    bound_by: str = ""  # the limit that set the quantity
    open_risk_after: Decimal = ZERO  # as a share of the account
    secured: Decimal | None = None  # the P&L if a part is left after the first target, and then stops out
    risk_share: Decimal = ZERO  # `loss` as a share of the account
    whole_loss: Decimal | None = None  # of the position that it adds to, with it
    merged_targets: tuple[Target, ...] | None = None  # if some parts of the plan's are too small to sell
    impact: Decimal | None = None  # how far it would move a thin book, as a share of the price
    leverage: int = 1  # isolated
    liquidation: Decimal | None = None  # of a perpetual, at the nearest

    @property
    def margin(self) -> Decimal:
        """The cash that it takes, of its `cost`."""
        return self.cost / self.leverage

    @property
    def reward_risk(self) -> Decimal | None:
        return None if self.gain is None else self.gain / self.loss


@dataclass(frozen=True)
class Denial:
    """A rule of ours says no. `reason` carries the numbers."""

    rule: str
    reason: str
