"""A position: what was approved, what is wanted of it now, and the state of its orders."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from decimal import Decimal
from enum import StrEnum
from functools import cached_property

from market.pairs import ONE, ZERO, Instrument
from trading.model.exits import CloseReason, Exits, Reaction, Sell, Tick
from trading.model.order import Order, OrderStatus, OwnerOrders, Role, new_client_id
from trading.model.plan import Plan, Sizing
from trading.model.pnl import PositionPnl

MEDDLING = timedelta(minutes=10)  # after cancelling our stop, the owner may still be at work in the app


class Stage(StrEnum):
    OPENING = "opening"
    OPEN = "open"
    CLOSED = "closed"
    UNFILLED = "unfilled"


class Source(StrEnum):
    """Whose idea it was."""

    STRATEGY = "strategy"
    OWNER = "owner"
    CHANNEL = "channel"
    ADOPTED = "adopted"


class Discrepancy(StrEnum):
    """What only the owner can settle. It blocks entries until they have."""

    MISFILLED = "misfilled"  # an entry filled far from what was approved
    MISSING = "missing"  # coins left the account, and no trade explains it
    SOLD = "sold"  # coins were sold or moved, and they may have been the owner's own
    OWNER_ORDER = "order"  # an order of the owner's stands in the place of our stop
    OVERSOLD = "oversold"  # a sale that the exchange denied had gone through, and was made again


ABOUT_COINS = Discrepancy.MISSING, Discrepancy.SOLD
ABOUT_FILLS = Discrepancy.MISFILLED, Discrepancy.OVERSOLD  # these outlast the position


@dataclass(frozen=True)
class Entry:
    """One approved purchase, priced at the tap. One that is `adopted` was made by the owner."""

    plan: Plan
    sizing: Sizing
    proposal: int | None = None
    adopted: bool = False
    sets: tuple[str, ...] = ()  # the fields of its plan's exits that the position takes on, once it fills

    @staticmethod
    def of(plan: Plan, sizing: Sizing, proposal: int, held: "Position | None") -> "Entry":
        """A ladder is entered as the card showed it, with its small parts merged."""
        if sizing.merged_targets and len(plan.exits.targets) > 1:
            plan = plan.with_targets(sizing.merged_targets)
        return Entry(plan, sizing, proposal, sets=plan.exits.differences(held.exits) if held else ())


@dataclass(frozen=True)
class PendingSale:
    from_qty: Decimal
    target_qty: Decimal  # what is to be left
    reason: CloseReason


@dataclass(frozen=True, kw_only=True)
class Position(PositionPnl):
    """`exits` and `pending_sale` state what we want; the executor brings the orders into line with them.

    Each of `entries` has one entry order, in the same sequence.

    The account may hold the same coin for the owner: `owner_qty` of it, as of `checked_at`. The desk sends
    no order for the `disputed_qty`, which may be gone, nor for coins under `owner_orders`.
    """

    id: int
    source: Source
    entries: tuple[Entry, ...]
    exits: Exits
    opened_at: datetime
    stage: Stage = Stage.OPENING
    pending_sale: PendingSale | None = None
    overtaken_sale: PendingSale | None = None  # a partial target's, whose place `pending_sale` has taken
    closed_at: datetime | None = None
    close_reason: CloseReason | None = None
    breached_at: datetime | None = None  # since when price is past a stop that has not filled
    unprotected_since: datetime | None = None
    stalled: bool = False  # the exchange answers, but not about this position
    untradable: bool = False  # its pair is gone from the exchange
    estimated: bool = False  # some coins left at an unknown price, so the P&L is a guess
    discrepancy: Discrepancy | None = None
    recheck: bool = False  # it has ended, but late funding or a lost order may yet turn up
    owner_qty: Decimal | None = None
    checked_at: datetime | None = None
    disputed_qty: Decimal = ZERO
    disputed_since: datetime | None = None
    owner_orders: OwnerOrders | None = None
    owner_orders_ended_at: datetime | None = None
    unrelated_orders: tuple[str, ...] = ()  # the ids of orders that are for the owner's own coins
    stop_seen_at: datetime | None = None  # when a stop that has since ended was last known to rest
    liquidation: Decimal | None = None  # the exchange's own price, while nearer than `leverage` explains

    @staticmethod
    def opening(key: int, source: Source, entry: Entry, instrument: Instrument, now: datetime) -> "Position":
        return Position(
            id=key,
            source=source,
            entries=(entry,),
            instrument=instrument,
            side=entry.plan.side,
            exits=entry.plan.exits,
            opened_at=now,
        )

    @property
    def plan(self) -> Plan:
        """The plan of its first entry."""
        return self.entries[0].plan

    @property
    def leverage(self) -> int:
        """An exchange has one for a whole position, so the first entry's holds for every add."""
        return self.entries[0].sizing.leverage

    @property
    def active(self) -> bool:
        return self.stage in (Stage.OPENING, Stage.OPEN)

    @property
    def began_at(self) -> datetime:
        """`opened_at`, or its first fill if the desk's clock was ahead of the exchange's."""
        return min([self.opened_at, *(fill.at for fill in self.entry_fills[:1])])

    @property
    def ended_at(self) -> datetime:
        """`closed_at`, for a position that is known to have ended."""
        return self.closed_at or self.opened_at

    @property
    def last_checked(self) -> datetime:
        """Up to when the account's balance and trades are accounted for."""
        return self.checked_at or self.opened_at

    @property
    def sellable_qty(self) -> Decimal:
        return self.instrument.quantity(self.open_qty)

    @property
    def funded_until(self) -> datetime:
        return max((payment.at for payment in self.payments), default=self.opened_at)

    @property
    def entry_orders(self) -> list[tuple[Entry, Order]]:
        return list(zip(self.entries, (o for o in self.orders if o.role is Role.ENTRY), strict=False))

    @cached_property
    def planned_loss(self) -> Decimal:
        """One R: the approved loss at the stop, for the quantity that filled."""
        losses = (entry.sizing.loss * order.filled / order.quantity for entry, order in self.entry_orders)
        return sum(losses, ZERO)

    @property
    def r_multiple(self) -> Decimal:
        return self.in_r(self.pnl)

    def in_r(self, pnl: Decimal) -> Decimal:
        return (pnl - self.carried) / self.planned_loss

    @cached_property
    def carried(self) -> Decimal:
        """What adopted coins had made before the desk took them over. Limits and breakers leave it out."""
        adopted = ((entry, order) for entry, order in self.entry_orders if entry.adopted)
        return sum(((e.plan.entry - o.price) * o.filled * self.side.sign for e, o in adopted), ZERO)

    def loss_at(self, stop: Decimal) -> Decimal:
        """Negative if that stop keeps a gain."""
        return self.carried - self.pnl_if_sold(stop)

    @property
    def price_at_entry(self) -> Decimal:
        """The market's price on the way in, which for adopted coins may be far from what they cost."""
        return self.entry + self.side.sign * self.carried / self.quantity if self.carried else self.entry

    @property
    def first_step(self) -> Decimal:
        """Break-even as the card showed it: from the market's price on the way in."""
        return self._break_even(self.price_at_entry, self.carried)

    @property
    def last_price(self) -> Decimal:
        return self.exit_fills[-1].price if self.exit_fills else self.price_at_entry

    @property
    def adopted(self) -> bool:
        return any(entry.adopted for entry in self.entries)

    @property
    def takes_entries(self) -> bool:
        """It is open and at rest, so what is added can go under its stop at once."""
        at_rest = self.quiet and not (self.pending_sale or self.breached_at or self.hands_off)
        return self.stage is Stage.OPEN and at_rest and self.protected

    # ---- its orders

    @cached_property
    def unsettled(self) -> tuple[Order, ...]:
        return tuple(order for order in self.orders if not order.settled)

    def live(self, role: Role) -> list[Order]:
        return [order for order in self.unsettled if order.role is role and order.live]

    def latest(self, role: Role) -> Order | None:
        return next((order for order in reversed(self.orders) if order.role is role), None)

    def new_order(self, role: Role, quantity: Decimal, price: Decimal, at: datetime, key: str = "") -> Order:
        """Under the client id `key`, or a new one. `with_order` puts it in the books."""
        key, leverage = key or new_client_id(), self.leverage if role is Role.ENTRY else 1
        return Order(key, self.pair, self.side, role, quantity, price, at, leverage=leverage)

    def order(self, client_id: str) -> Order:
        return next(order for order in reversed(self.orders) if order.client_id == client_id)

    @property
    def quiet(self) -> bool:
        """No order is under way, so the books say exactly what is open."""
        return all(o.role is Role.STOP and o.resting and not o.reported for o in self.unsettled)

    @cached_property
    def expected_qty(self) -> Decimal:
        """What is open once the fills that the exchange has counted, but not yet listed, are booked."""
        net_of_fee = 1 if self.pair.perpetual else 1 - 2 * self.instrument.fee  # it may be taken in coins
        total = self.open_qty
        for order in self.unsettled:
            total += order.unlisted * net_of_fee if order.role is Role.ENTRY else -order.unlisted
        return total

    # ---- its stop

    @cached_property
    def stops(self) -> list[Order]:
        return [order for order in self.orders if order.role is Role.STOP]

    @property
    def last_rested(self) -> Order | None:
        """The stop that is in place, or else the latest that was."""
        return next((stop for stop in reversed(self.stops + self.live(Role.STOP)) if stop.rested), None)

    @property
    def last_stop_price(self) -> Decimal | None:
        return self.last_rested.price if self.last_rested else None

    @property
    def stop_fired(self) -> bool:
        """The newest stop was at the wanted price and has ended, so the rest has no claim to a wider one."""
        stop = next((s for s in reversed(self.stops) if s.rested or s.reported or s.live), None)
        if stop is None or stop.live or stop.price != self.exits.stop:
            return False
        return bool(stop.reported or stop.dropped)

    @property
    def resting_stop(self) -> Decimal:
        """Where the exchange would sell first. It differs from `exits.stop` while a move is waiting."""
        prices = [stop.price for stop in self.live(Role.STOP) if stop.rested and not self.owner_orders]
        return max(prices, key=lambda price: price * self.side.sign, default=self.exits.stop)

    @cached_property
    def protected(self) -> bool:
        """The exchange has confirmed a stop, ours or the owner's, for all that can be sold."""
        if any(order.unconfirmed and not order.reported for order in self.live(Role.ENTRY)):
            return False
        covered = max((stop.remaining for stop in self.live(Role.STOP) if stop.resting), default=ZERO)
        # An amendment without an answer may have made the stop smaller.
        covered = min([covered, *(amendment.quantity for amendment in self.live(Role.AMEND))])
        if self.owner_orders and self.owner_orders.trigger:
            covered += self.owner_orders.quantity
        rest = self.instrument.quantity(self.expected_qty) - covered
        if self.owner_orders and covered:  # people round their sizes down
            return not self.instrument.can_exit(rest, self.exits.stop)
        return rest <= 0 and self.quantity + self.expected_qty > 0

    # ---- what the owner has done in the exchange's app

    @property
    def stop_taken(self) -> Order | None:
        """The last stop that rested, if somebody else may have cancelled it."""
        last = self.last_rested
        return last if last and last.taken else None

    @property
    def stop_taken_since_check(self) -> bool:
        """Whatever has left the account since `owner_qty` was known may then have been this position's."""
        return any(stop.taken and stop.ended_at and stop.ended_at > self.last_checked for stop in self.stops)

    def cancelled_by_hand(self, now: datetime) -> list[Order]:
        """The stops that somebody else has cancelled lately."""
        cancelled = (stop for stop in self.stops if stop.status is OrderStatus.CANCELED and stop.dropped)
        return [stop for stop in cancelled if stop.ended_at and now - stop.ended_at < MEDDLING]

    def owner_at_work(self, now: datetime) -> bool:
        """They have lately cancelled a stop of this position, ours or their own, so another may follow."""
        ended = self.owner_orders_ended_at
        return bool(self.cancelled_by_hand(now) or (ended and now - ended < MEDDLING))

    def meddled_with(self, now: datetime) -> bool:
        """The owner has lately cancelled or resized one of its stops."""
        resized = any(stop.resized_at and now - stop.resized_at < MEDDLING for stop in self.stops)
        return resized or self.owner_at_work(now)

    @property
    def hands_off(self) -> bool:
        """Nothing may be sold, and no stop changed, until it is clear whose the coins are."""
        return bool(self.disputed_qty or self.owner_orders)

    @property
    def available_qty(self) -> Decimal:
        """What the desk's own stop may cover."""
        claimed = self.disputed_qty + (self.owner_orders.quantity if self.owner_orders else ZERO)
        return self.instrument.quantity(max(ZERO, self.expected_qty - claimed))

    # ---- changes

    @property
    def selling_all(self) -> bool:
        return self.pending_sale is not None and not self.pending_sale.target_qty

    @property
    def taking_target(self) -> bool:
        """A part is being sold at a target."""
        sale = self.pending_sale
        return sale is not None and sale.reason is CloseReason.TARGET and not self.selling_all

    @property
    def closing(self) -> bool:
        return self.selling_all or (self.stage is Stage.OPEN and self.sellable_qty <= 0)

    def with_order(self, *changed: Order) -> "Position":
        orders = {order.client_id: order for order in (*self.orders, *changed)}
        return replace(self, orders=tuple(orders.values()))

    def with_stop(self, price: Decimal, reason: CloseReason = CloseReason.MOVED_STOP) -> "Position":
        return replace(self, exits=self.exits.with_stop(price, reason))

    def selling(self, reason: CloseReason, share: Decimal = ONE) -> "Position":
        """Wants that share sold. A part too small to sell, or to leave under a stop, goes with the rest."""
        if self.selling_all or not share:
            return self
        sell = self.instrument.quantity(self.sellable_qty * share)
        lowest = min(self.exits.stop, self.price_at_entry)
        if reason is CloseReason.TARGET and self.exits.next_target:  # a short's part is worth least there
            lowest = min(lowest, self.exits.next_target.price)
        divisible = self.instrument.can_split(self.sellable_qty, sell, lowest)
        left = self.sellable_qty - sell if divisible else ZERO
        sale = PendingSale(self.sellable_qty, left, reason)
        overtaken = self.pending_sale if self.taking_target else self.overtaken_sale
        return replace(self, pending_sale=sale, overtaken_sale=overtaken)

    def without_sale(self) -> "Position":
        """A target's sale that it overtook is pending again, so that what that has sold counts."""
        return replace(self, pending_sale=self.overtaken_sale, overtaken_sale=None)

    def tick(self, price: Decimal | None, now: datetime) -> Tick:
        quantity = self.sellable_qty if self.quiet and not self.pending_sale else None
        step = (self.first_step, self.resting_stop) if self.exits.step_due and self.open_qty else (None, None)
        return Tick(self.instrument, self.side, self.price_at_entry, price, now, quantity, *step)

    def reacting(self, reaction: Reaction) -> "Position":
        if isinstance(reaction, Sell):
            return self.selling(reaction.reason, reaction.share)
        return replace(self, exits=reaction)

    @property
    def last_filled(self) -> Order:
        """The last sale, or without one the last entry, as an adoption is dated by another clock.

        Within one instant a stop comes last: it shrinks ahead of a sale, and takes what is left.
        """
        filled = (o for o in reversed(self.orders) if o.fills and o.reason is not CloseReason.FEES)
        return max(filled, key=lambda o: (o.role is not Role.ENTRY, o.fills[-1].at, o.role is Role.STOP))

    def closed(self, price: Decimal, now: datetime) -> "Position":
        """It takes its reason from the last sale. `price` values a rest that is too small to sell."""
        reason = self.last_filled.reason or CloseReason.TOO_SMALL
        return replace(
            self,
            stage=Stage.CLOSED,
            closed_at=max((fill.at for fill in self.exit_fills), default=now),
            close_reason=reason,
            left_at=price if reason is CloseReason.TOO_SMALL else None,
            pending_sale=None,
            overtaken_sale=None,
            owner_orders=None,
            disputed_qty=ZERO,
            disputed_since=None,
            discrepancy=self.discrepancy if self.discrepancy in ABOUT_FILLS else None,
            recheck=self.pair.perpetual or any(order.lost for order in self.orders),
        )
