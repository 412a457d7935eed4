"""Changes to a position's books that send nothing. Pure."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal

from market.pairs import ZERO, Instrument
from trading.account import AccountTrade
from trading.model.exits import CloseReason
from trading.model.order import ExecutionReport, Fill, Order, OrderStatus, Role, total_quantity, total_value
from trading.model.pnl import Funding
from trading.model.position import ABOUT_COINS, Discrepancy, PendingSale, Position, Stage

SETTLING = timedelta(seconds=30)  # a balance or a payment may trail the trade behind it by this much
LOST_ORDER_SOUGHT = timedelta(minutes=10)
_MISFILL = Decimal("0.05")  # a fill this far from the approval means that we misread the exchange
_STALE_VIEW = timedelta(seconds=5)  # a look-up may show a stop as it was before an amendment


def reported(position: Position, order: Order, report: ExecutionReport, now: datetime) -> Position:
    """Books the exchange's report on one of the position's orders."""
    after = order.updated(report, now)
    position = _with_sole_claim(position, after)
    if after.status is OrderStatus.APPLIED and after.replaces:
        stop = position.order(after.replaces)
        amended = replace(stop, price=after.price, quantity=after.quantity, reason=after.reason)
        return position.with_order(amended)
    if after.role is Role.STOP and after.resting:
        return _stop_seen(position, order, after, now)
    if after.role is Role.STOP:
        return position.with_order(*(amendment.given_up(now) for amendment in position.live(Role.AMEND)))
    return position


def _with_sole_claim(position: Position, order: Order) -> Position:
    """Books the order, and takes its fills from any other that got them while the exchange denied it."""
    new_fills = order.fills != position.order(order.client_id).fills
    if order.role is Role.ENTRY and new_fills and _misfilled(order):
        position = replace(position, discrepancy=Discrepancy.MISFILLED)
    ids = {fill.trade_id for fill in order.fills}
    for other in position.orders if ids else ():
        kept = tuple(fill for fill in other.fills if fill.trade_id not in ids)
        if other.client_id != order.client_id and kept != other.fills:
            position = position.with_order(replace(other, fills=kept, reported=total_quantity(kept)))
    after = position.with_order(order)
    if order.role is Role.ENTRY and position.pending_sale:
        added = after.sellable_qty - position.sellable_qty
        sale, overtaken = (_leaving(added, each) for each in (after.pending_sale, after.overtaken_sale))
        return replace(after, pending_sale=sale, overtaken_sale=overtaken)
    return after


def _leaving(added: Decimal, sale: PendingSale | None) -> PendingSale | None:
    """A part that is being sold does not grow with an addition."""
    if sale is None or not sale.target_qty:
        return sale
    return replace(sale, from_qty=sale.from_qty + added, target_qty=sale.target_qty + added)


def _misfilled(entry: Order) -> bool:
    if not (entry.settled and entry.fills):
        return False
    excess = entry.filled / entry.quantity - 1
    short = entry.status is OrderStatus.FILLED and -excess > _MISFILL
    average = total_value(entry.fills) / entry.filled
    return excess > _MISFILL or short or abs(average / entry.price - 1) > _MISFILL


def _stop_seen(position: Position, before: Order, stop: Order, now: datetime) -> Position:
    """Its terms tell what became of our amendments, and whether anybody else has moved it."""
    amendments = [o for o in position.orders if o.role is Role.AMEND and o.replaces == stop.client_id]
    for amendment in position.live(Role.AMEND):
        if (amendment.price, amendment.quantity) == (stop.price, stop.quantity):
            applied = amendment.updated(ExecutionReport(OrderStatus.APPLIED), now)
            stop = replace(stop, reason=amendment.reason)
            position = position.with_order(applied, stop)
        else:
            position = position.with_order(amendment.given_up(now))
    if not before.rested or any(now - order.created_at < _STALE_VIEW for order in amendments):
        return position
    late = [order for order in amendments if order.status is not OrderStatus.APPLIED]
    if stop.quantity not in (before.quantity, *(order.quantity for order in late)):
        position = position.with_order(replace(stop, resized_at=now))
    if stop.price not in (before.price, *(order.price for order in late)):
        moved = replace(position.order(stop.client_id), reason=CloseReason.MOVED_STOP)
        position = position.with_order(moved).with_stop(stop.price)
    return position


def at_last_stop(position: Position) -> Position:
    """Wants its stop where the exchange last had it."""
    stop = position.last_rested
    if stop is None or stop.price == position.exits.stop or position.stop_fired:
        return position
    exits = replace(position.exits, stop=stop.price, stop_reason=stop.reason or CloseReason.STOP)
    return replace(position, exits=exits)


def with_fitted_stop(position: Position, price: Decimal, reason: CloseReason) -> Position:
    """A move that the exchange's rules force. Unlike one of the owner's, it calls off no step of a ladder."""
    exits = position.exits
    return replace(position, exits=replace(exits.with_stop(price, reason), step_due=exits.step_due))


def with_added_exits(position: Position) -> Position:
    """An addition changes the exits only once it has filled. The same object if none is due."""
    for index, (entry, order) in enumerate(position.entry_orders):
        if entry.sets and order.reported:
            entries = (*position.entries[:index], replace(entry, sets=()), *position.entries[index + 1 :])
            return replace(
                position, exits=position.exits.taking(entry.plan.exits, entry.sets), entries=entries
            )
    return position


def adopting(position: Position, paid: Decimal, now: datetime) -> Position:
    """Books the coins of its last entry as bought at `paid`, by an order that is never sent."""
    quantity = position.entries[-1].sizing.quantity
    order = position.new_order(Role.ENTRY, quantity, paid, now)
    fill = Fill(order.client_id, now, quantity, paid, ZERO)
    position = position.with_order(
        replace(order, status=OrderStatus.FILLED, reported=quantity, fills=(fill,))
    )
    return replace(position, owner_qty=position.owner_qty and position.owner_qty - quantity)


def undisputed(position: Position) -> Position:
    """Ends the dispute over its coins. A question about an order of the owner's, if any, comes next."""
    discrepancy = position.discrepancy
    if discrepancy in ABOUT_COINS:
        discrepancy = Discrepancy.OWNER_ORDER if position.owner_orders else None
    return replace(position, disputed_qty=ZERO, disputed_since=None, discrepancy=discrepancy)


def sold_outside(
    position: Position, quantity: Decimal, sales: Sequence[AccountTrade], why: CloseReason
) -> Position:
    """Books that much from the newest of the sales, since the owner's own coins are taken to go first."""
    fills = []
    for sale in reversed(sales):
        if quantity > 0:
            fills.append(part_of(sale.fill, quantity))
            quantity -= fills[-1].quantity
            why = CloseReason.LIQUIDATION if sale.liquidation else why
    return with_sale(position, fills[::-1], why) if fills else position


def gone(
    position: Position,
    quantity: Decimal,
    sales: Sequence[AccountTrade],
    price: Decimal,
    why: CloseReason,
    now: datetime,
) -> Position:
    """That much leaves the books: by the sales given, and for the rest at a guessed price."""
    after = sold_outside(position, quantity, sales, CloseReason.OUTSIDE if sales else why)
    rest = quantity - (position.open_qty - after.open_qty)
    if after is not position and rest < position.instrument.step:
        return after
    unpriced = why not in (CloseReason.FEES, CloseReason.RELEASED)
    guess = Fill(f"guess-{position.id}-{len(after.orders)}", now, rest, price, ZERO)
    return replace(with_sale(after, [guess], why), estimated=position.estimated or unpriced)


def written_off(
    position: Position, sales: Sequence[AccountTrade], price: Decimal, now: datetime, why: CloseReason
) -> Position:
    if not position.entry_fills:
        return replace(position, stage=Stage.UNFILLED, closed_at=now, close_reason=why)
    return gone(position, position.open_qty, sales, price, why, now).closed(price, now)


def part_of(fill: Fill, most: Decimal) -> Fill:
    if fill.quantity <= most:
        return fill
    share = most / fill.quantity
    paid = fill.fee_paid and fill.fee_paid * share
    return replace(fill, quantity=most, fee=fill.fee * share, fee_paid=paid, fee_coins=ZERO)


def with_sale(position: Position, fills: Sequence[Fill], why: CloseReason, key: str = "") -> Position:
    """A sale that these books did not send. `key` is its client id, if it was an order of ours."""
    quantity, last = total_quantity(fills), fills[-1]
    order = position.new_order(Role.EXIT if key else Role.OUTSIDE, quantity, last.price, last.at, key)
    order = replace(order, status=OrderStatus.FILLED, reported=quantity, fills=tuple(fills), reason=why)
    return position.with_order(order)


def funded(position: Position, payments: Iterable[Funding], now: datetime) -> Position:
    """Books each payment once. Those after the close belong to whatever was held next."""
    since, until = position.funded_until, position.closed_at or now
    new = {payment.id: payment for payment in payments if since < payment.at <= until}
    return replace(position, payments=(*position.payments, *new.values()))


def lost_orders(position: Position, now: datetime) -> list[Order]:
    """Those that are still worth looking for."""
    lost = (order for order in position.orders if order.lost and order.role is not Role.AMEND)
    return [order for order in lost if now - (order.ended_at or order.created_at) < LOST_ORDER_SOUGHT]


def revived(position: Position, lost: Order, report: ExecutionReport, now: datetime) -> Position:
    """An order that was given up has turned up after all."""
    if position.order(lost.client_id) != lost:  # an audit has found it meanwhile
        return position
    found = _with_sole_claim(position, lost.found().updated(report, now))
    bought_at = min((fill.at for fill in report.fills), default=lost.created_at)
    if lost.role is Role.ENTRY and position.owner_qty and bought_at < (position.checked_at or bought_at):
        # An audit since then has taken its coins for the owner's.
        bought = found.expected_qty - position.expected_qty
        found = replace(found, owner_qty=max(ZERO, position.owner_qty - bought))
    if position.stage is Stage.UNFILLED:
        return replace(
            found, stage=Stage.OPENING, closed_at=None, recheck=False, unprotected_since=found.opened_at
        )
    if position.stage is Stage.CLOSED and lost.role is Role.ENTRY:  # an addition, whose coins need a stop
        reopened = replace(found, stage=Stage.OPEN, closed_at=None, close_reason=None, left_at=None)
        return replace(reopened, recheck=False, unprotected_since=lost.created_at)
    oversold = found.expected_qty <= -found.instrument.step
    return replace(found, discrepancy=Discrepancy.OVERSOLD) if oversold else found


def relisted(position: Position, rules: Instrument | None) -> Position:
    """Under the exchange's rules as they are now, at the fee that sized it. No rules: it is delisted."""
    if rules is None or (rules := replace(rules, fee=position.instrument.fee)) == position.instrument:
        return replace(position, untradable=rules is None)
    stop = rules.price(position.exits.stop, toward=position.side.sign)
    fitted = with_fitted_stop(position, stop, position.exits.stop_reason)
    return replace(fitted, instrument=rules, untradable=False)
