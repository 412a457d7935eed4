"""Compares one position with the account, and works out whose coins are whose. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import accumulate, groupby

from market.clock import EPOCH
from market.pairs import ONE, ZERO
from trading.account import AccountTrade
from trading.execution import bookkeeping
from trading.execution.bookkeeping import SETTLING, lost_orders, undisputed
from trading.execution.reconciliation.owner_orders import find_owner_orders, predates, reduces, same_size
from trading.execution.wanted_orders import target_floor
from trading.model.exits import CloseReason, Sell, after_sale, reactions
from trading.model.order import ExecutionReport, OpenOrder, Order, OrderStatus, Role, is_ours, total_quantity
from trading.model.position import ABOUT_COINS, ABOUT_FILLS, Discrepancy, Position

FEE_SIZED = Decimal("0.02")  # of a position: other trades' fees can take this much of a coin such as BNB
_NEAR_TRIGGER = Decimal("0.02")  # a sale this little better than the owner's stop still counts as its fill
_ONE_REQUEST, _SECOND_READING = timedelta(seconds=1), timedelta(seconds=2)
_CREDITED = timedelta(seconds=5)  # by now the balance shows every fill of an entry

Trades = Sequence[AccountTrade]


@dataclass(frozen=True)
class AccountView:
    """One pair as read at `at`. `trades` are those not in the books, or None if they could not be had."""

    at: datetime
    price: Decimal
    coins: Decimal  # in the position's direction
    orders: Sequence[OpenOrder]
    trades: Trades | None


def audited(position: Position, seen: AccountView) -> Position:
    """The position with all that the account shows and the books lacked."""
    trades = seen.trades or ()
    position, theirs = _with_our_sales(position, trades)
    # An entry of ours that these books lack opened a later position, and the listed stops are that one's.
    if not any(is_ours(trade.client_id) and not reduces(position, trade) for trade in trades):
        position = _with_our_stops(position, seen)
    # However long ago our stop was cancelled, this may be the first look since.
    looking_from = position.checked_at if position.stop_taken_since_check else None
    position = _with_balance(position, seen, theirs)
    return with_owner_order(position, seen, looking_from or seen.at)


def as_expected(position: Position, coins: Decimal) -> bool:
    """The balance is the owner's coins and the position's, to within the noise of a float."""
    if position.owner_qty is None:
        return False
    return _agrees(position, coins, position.owner_qty)


def _agrees(position: Position, coins: Decimal, own: Decimal) -> bool:
    return abs(coins - own - position.expected_qty) < position.instrument.step / 1000


def outside_sales(position: Position, trades: Trades) -> list[AccountTrade]:
    """The unbooked trades since the last check that reduce the position and that the desk did not send."""
    since = max(position.last_checked, position.began_at)
    booked = {fill.trade_id for fill in position.exit_fills}
    theirs = (trade for trade in trades if not is_ours(trade.client_id) and trade.fill.trade_id not in booked)
    return [trade for trade in theirs if reduces(position, trade) and trade.fill.at >= since]


def with_coins_kept(position: Position, seen: AccountView) -> Position:
    """The owner says that their own coins went first. What those cannot account for was the position's."""
    sales, missing = outside_sales(position, seen.trades or ()), position.open_qty - seen.coins
    position = bookkeeping.sold_outside(position, missing, sales, CloseReason.OUTSIDE)
    missing = position.open_qty - seen.coins
    if missing > 0 and _fee_sized(position, missing):
        position = _fees_paid(position, missing, seen)
    return position


def rebased(position: Position, coins: Decimal, at: datetime) -> Position:
    """All of the position is there, and the rest of the balance is the owner's."""
    return replace(undisputed(position), owner_qty=coins - position.expected_qty, checked_at=at)


def _fee_sized(position: Position, quantity: Decimal) -> bool:
    """Measured on what was bought, which may be a small part of what was approved."""
    return quantity <= sum(order.reported for _, order in position.entry_orders) * FEE_SIZED


def _holds_coins(position: Position) -> bool:
    """Also while the entry's fills are counted and not yet listed."""
    return position.instrument.quantity(max(position.open_qty, position.expected_qty)) > 0


def _total(trades: Trades) -> Decimal:
    return total_quantity(trade.fill for trade in trades)


def _received(buys: Trades) -> Decimal:
    return _total(buys) - sum(trade.fill.fee_coins for trade in buys)


def without_leftovers(position: Position, seen: AccountView) -> tuple[Position, AccountView]:
    """An order with our prefix from before the position was left to the owner, and counts as theirs."""
    known = {*position.unrelated_orders, *(order.client_id for order in position.orders)}
    older = (order.client_id or "" for order in seen.orders if predates(position, order))
    left = (*position.unrelated_orders, *(key for key in older if is_ours(key) and key not in known))
    orders = [replace(order, client_id=None) if order.client_id in left else order for order in seen.orders]
    trades = seen.trades and [replace(t, client_id="") if t.client_id in left else t for t in seen.trades]
    return replace(position, unrelated_orders=left), replace(seen, orders=orders, trades=trades)


def _with_our_sales(position: Position, trades: Trades) -> tuple[Position, list[AccountTrade]]:
    """A trade with our prefix is ours, whatever the books remember. Also gives the trades that are not."""
    theirs, known = list[AccountTrade](), {order.client_id: order for order in position.orders}
    for _, grouped in groupby(trades, key=lambda trade: trade.order_id):
        parts = list(grouped)
        first = parts[0]
        order = known.get(first.client_id or "") or _denied_order_behind(position, parts)
        if order and (order.role is not Role.ENTRY or order.lost):
            position = _with_fills(position, position.order(order.client_id), parts)
        elif not is_ours(first.client_id):
            theirs += parts
        elif _could_have_sold(position, first):
            position = _recovered(position, parts)
            known = {order.client_id: order for order in position.orders}
    return position, theirs


def _could_have_sold(position: Position, trade: AccountTrade) -> bool:
    still_open = position.sellable_qty > 0
    return reduces(position, trade) and still_open and trade.fill.at >= position.entry_fills[0].at


def _denied_order_behind(position: Position, parts: Trades) -> Order | None:
    """For trades whose order the exchange denies: an order of ours of that size that it denies too."""
    quantity, first = _total(parts), parts[0]
    if first.client_id is not None or not reduces(position, first):
        return None
    denied = (o for o in position.orders[::-1] if o.missing_since and o.role in (Role.STOP, Role.EXIT))
    alike = (o for o in denied if o.remaining == quantity and first.fill.at >= o.created_at - SETTLING)
    return next(alike, None)


def _with_fills(position: Position, order: Order, parts: Trades) -> Position:
    filled = max(order.reported, order.filled + _total(parts))
    if filled >= order.quantity or (order.role is Role.EXIT and order.missing_since):
        status = OrderStatus.FILLED
    else:
        status = OrderStatus.TRIGGERED if order.role is Role.STOP else order.status
    report = ExecutionReport(status, None, filled, tuple(part.fill for part in parts))
    settle = bookkeeping.revived if order.lost or order.failed else bookkeeping.reported
    return settle(position, order, report, parts[-1].fill.at)


def _recovered(position: Position, parts: Trades) -> Position:
    """A sale by this desk before a restore, or by another copy of it."""
    side, price, floor = position.side, parts[-1].fill.price, target_floor(position)
    stopped = side.is_stopped(price, position.last_stop_price or position.exits.stop)
    why = position.exits.stop_reason if stopped else CloseReason.RECOVERED
    due = reactions(position.exits, position.tick(price, parts[-1].fill.at))
    why = next((sale.reason for sale in due if isinstance(sale, Sell) and sale.share < ONE), why)
    if floor and side.has_reached(price, floor):
        why = CloseReason.TARGET
    position = replace(position, exits=after_sale(position.exits, why))
    fills, room = [], position.open_qty
    for part in parts:
        if room > 0:
            fills.append(bookkeeping.part_of(part.fill, room))
            room -= fills[-1].quantity
    return bookkeeping.with_sale(position, fills, why, parts[0].client_id or "")


def _with_our_stops(position: Position, seen: AccountView) -> Position:
    """A listed stop with our prefix is this position's, also one that was given up or never recorded."""
    known = {order.client_id: order for order in position.orders}
    for listed in seen.orders:
        key, trigger = listed.client_id or "", listed.trigger
        if not trigger and (fired := known.get(key)) and fired.role is Role.STOP and fired.unconfirmed:
            # Its look-up is denied, but the sale that it has become is at work.
            position = position.with_order(fired.updated(ExecutionReport(OrderStatus.TRIGGERED)))
        if not (is_ours(key) and trigger and reduces(position, listed) and _holds_coins(position)):
            continue
        quantity, stop = listed.quantity, known.get(key)
        status = OrderStatus.PAUSED if listed.paused else OrderStatus.OPEN
        report = ExecutionReport(status, listed.exchange_id, trigger=trigger, quantity=quantity)
        other_order = stop and stop.exchange_id not in (None, listed.exchange_id)  # under the same client id
        if stop is None or (other_order and stop.settled and not stop.fills):
            position = position.with_stop(trigger)
            stop = position.new_order(Role.STOP, quantity, trigger, seen.at, key)
            stop = replace(stop, reason=position.exits.stop_reason)
        elif stop.failed or stop.lost:
            stop = stop.found()
            # A move that seemed to fail was made after all, and is not undone.
            given_up = position.exits.stop == position.last_stop_price
            if given_up and position.side.has_reached(trigger, position.exits.stop):
                position = position.with_stop(trigger, stop.reason or CloseReason.MOVED_STOP)
        elif not stop.unconfirmed:
            continue
        position = position.with_order(stop.updated(report))
    return position


def _with_balance(position: Position, seen: AccountView, theirs: Trades) -> Position:
    """Books the position's coins that were sold outside, and disputes those that may have been."""
    sales = outside_sales(position, theirs)
    recent = [trade for trade in theirs if trade.fill.at >= position.last_checked]
    buys = [trade for trade in recent if not reduces(position, trade)]
    # What the owner had of their own before those sales.
    if position.owner_qty is None:
        own = max(ZERO, seen.coins + _total(sales) - position.expected_qty)
    else:
        # The balance may already have shown a trade that was made while it was being read.
        since, until = position.last_checked + _ONE_REQUEST, position.began_at
        before_entry = [t for t in recent if reduces(position, t) and since <= t.fill.at < until]
        own = position.owner_qty + _received(buys) - _total(before_entry)
        shown = [trade for trade in buys if trade.fill.at < since]
        if shown and _agrees(position, seen.coins + _total(sales), own - _received(shown)):
            own, buys = own - _received(shown), buys[len(shown) :]
    if position.orders[-1].refused:  # a refusal outweighs the owner's word that the coins are there
        own = max(own, ZERO)

    booked = _with_outside_sales(position, seen, sales, buys, own)
    if booked is not position and position.disputed_qty:
        position, sales = booked, outside_sales(booked, sales)
    elif booked is not position:  # whatever else those sales took was the owner's
        owners_part = _total(sales) - (position.open_qty - booked.open_qty)
        own = max(min(own, ZERO), own - owners_part)
        position, sales = replace(booked, owner_qty=own, checked_at=seen.at), []

    short = own + position.expected_qty - seen.coins  # gone from the account, the owner's or ours
    missing = min(short, position.expected_qty - seen.coins)  # of that, what can only have been ours
    if missing > 0 and seen.coins >= position.instrument.quantity(position.expected_qty):  # only dust
        position, short, missing = _fees_paid(position, missing, seen), short - missing, ZERO
    ambiguous = _ambiguous_qty(position, seen, sales, short)
    if (disputed_qty := min(position.expected_qty, max(missing, ambiguous))) > 0:
        return _in_dispute(position, seen, disputed_qty, sales, certain=missing >= ambiguous)
    if _explained(position, seen, short, sales):
        return rebased(position, seen.coins, seen.at)
    return undisputed(position)


def _with_outside_sales(
    position: Position, seen: AccountView, sales: Trades, buys: Trades, own: Decimal
) -> Position:
    """The trade list and the balance must both show that the position's coins were sold."""
    sold, order = _total(sales), position.owner_orders
    most = min(sold, position.open_qty, own + position.expected_qty - seen.coins)
    if most <= 0 or _could_be_ours(position, seen, sales, own):
        return position
    if order:  # the sales since it was placed are its fills, as far as it has shrunk
        placed_at = min((listed.created_at or EPOCH for listed in order.listed), default=EPOCH)
        later = [sale for sale in sales if sale.fill.at >= placed_at]
        left = sum(other.quantity for other in seen.orders if other.exchange_id in order.ids)
        if later and (claimed := min(most, order.quantity - left)) > 0:
            trigger, price = order.trigger, later[-1].fill.price
            hit = trigger is not None and (price - trigger) * position.side.sign <= trigger * _NEAR_TRIGGER
            why = CloseReason.OWNER_STOP if hit else CloseReason.OUTSIDE
            return bookkeeping.sold_outside(position, claimed, later, why)
    if position.instrument.can_exit(own, seen.price):  # dust of earlier positions is nobody's holding
        most = min(most, _sold_beyond_holding(own - _total(buys), [*sales, *buys], position))
        if most < position.sellable_qty and _ambiguous_qty(position, seen, sales, sold):
            return position  # the rest may be ours too, so the owner is asked
    return bookkeeping.sold_outside(position, most, sales, CloseReason.OUTSIDE) if most > 0 else position


def _could_be_ours(position: Position, seen: AccountView, sales: Trades, own: Decimal) -> bool:
    """An order of ours that is under way may be behind these sales, or behind a part of the shortfall."""
    under_way = [order for order in position.unsettled if not (order.role is Role.STOP and order.resting)]
    # A denied sale is not, if the exchange names the owner's order for every coin that has left.
    denied = all(order.role is Role.EXIT and order.missing_since for order in under_way)
    named = all(sale.client_id is not None for sale in sales)
    return bool(under_way) and not (denied and named and _agrees(position, seen.coins + _total(sales), own))


def _sold_beyond_holding(own: Decimal, trades: Trades, position: Position) -> Decimal:
    """How much the owner sold that they did not have then. What they bought later cannot have been it."""
    own = own if position.instrument.can_exit(own, position.price_at_entry) else ZERO
    ordered = sorted(trades, key=lambda trade: trade.fill.at)
    changes = (-t.fill.quantity if reduces(position, t) else t.fill.quantity for t in ordered)
    return -min(accumulate(changes, initial=own))


def _ambiguous_qty(position: Position, seen: AccountView, sales: Trades, short: Decimal) -> Decimal:
    """How much may have been this position's, although the balance could still cover it."""
    theirs = position.owner_orders
    still_listed = theirs is not None and theirs.ids <= {order.exchange_id for order in seen.orders}
    guarded = (still_listed if theirs else position.protected) and not position.disputed_qty
    denied = any(order.missing_since and order.live for order in position.unsettled)
    sold_its_size = bool(sales) and same_size(position, _total(sales)) and not _bought_after(position, sales)
    # A restored backup may not know of a later stop, which the owner cancelled in order to sell.
    unguarded_since = position.last_rested and position.last_rested.dropped and position.stop_seen_at
    sold_unguarded = unguarded_since and any(sale.fill.at >= unguarded_since for sale in sales)
    by_hand = (  # signs that the owner has been at this position, and not only at their own coins
        position.meddled_with(seen.at)
        or position.discrepancy is Discrepancy.SOLD
        or (not guarded and (theirs or position.stop_taken or sold_its_size or sold_unguarded))
        or (position.disputed_qty and position.stop_taken_since_check)
    )
    cancelled_by_us = position.stop_taken is not None and position.stop_taken.withdrawn
    unknown_holding = position.owner_qty is None and seen.coins > position.open_qty * (1 + FEE_SIZED)
    if by_hand and unknown_holding and not (guarded or cancelled_by_us):
        quantity = position.open_qty  # with no earlier balance to compare, a withdrawal would not show
    elif by_hand or denied or _sold_before_its_stop(position, sales):
        quantity = max(short, _total(sales)) if sales else short
    else:  # nobody touched our stop, so the owner's sales came from their own coins
        quantity = ZERO if guarded else short - _total(sales)
    return quantity if quantity > position.open_qty * FEE_SIZED else ZERO


def _sold_before_its_stop(position: Position, sales: Trades) -> bool:
    """Until a stop holds an entry's coins, the owner can sell them without cancelling anything."""
    stops = [stop for stop in position.stops if stop.rested]
    stops += (order for order in position.orders if order.status is OrderStatus.APPLIED)
    for entry in (order for _, order in position.entry_orders if order.reported):
        placed = [stop.created_at for stop in stops if stop.created_at >= entry.created_at]
        # A stop from before its fill was known, as while it was given up for lost, did not cover it.
        covered_at = max(min(placed, default=EPOCH), entry.ended_at or EPOCH)
        later = [sale.fill.at for sale in sales if sale.fill.at >= entry.created_at]
        if later and (min(later) < covered_at or not (placed or position.protected)):
            return True
    return False


def _bought_after(position: Position, sales: Trades) -> bool:
    """All that is left of the position was added after those sales, so a like size is chance."""
    last_sale = max(sale.fill.at for sale in sales)
    return total_quantity(f for f in position.entry_fills if f.at > last_sale) >= position.expected_qty


def _explained(position: Position, seen: AccountView, short: Decimal, sales: Trades) -> bool:
    """Whether the owner's holding can be worked out from this balance, which may trail a recent fill."""
    if seen.trades is None or not position.quiet:
        return False
    sought = any(order.role is Role.ENTRY for order in lost_orders(position, seen.at))
    if sought and seen.coins + _total(sales) > (position.owner_qty or ZERO) + position.expected_qty:
        return False  # what has come in may be that entry's, and so may what was sold
    settled = seen.at - max(fill.at for fill in position.fills) >= SETTLING
    return settled or short == _total(sales) or (short < 0 and not position.exit_fills)


def _in_dispute(
    position: Position, seen: AccountView, disputed_qty: Decimal, sales: Trades, *, certain: bool
) -> Position:
    """One low balance is no news: the owner is asked once a trade or a later reading agrees."""
    since = position.disputed_since or seen.at
    position = replace(position, disputed_qty=disputed_qty, disputed_since=since)
    confirmed = seen.at - since >= _SECOND_READING
    last_fill = max((fill.at for fill in position.fills), default=seen.at)
    credited = confirmed or all(seen.at - fill.at >= _CREDITED for fill in position.entry_fills)
    if credited and _fee_sized(position, disputed_qty) and not sales and _all_booked(position):
        return rebased(_fees_paid(position, disputed_qty, seen), seen.coins, seen.at)
    witnessed = sales or (confirmed and seen.at - last_fill >= SETTLING)
    if position.expected_qty != position.open_qty or not witnessed:
        return position
    return _asking(position, Discrepancy.MISSING if certain else Discrepancy.SOLD)


def _all_booked(position: Position) -> bool:
    return position.expected_qty == position.open_qty and not position.live(Role.EXIT)


def _fees_paid(position: Position, quantity: Decimal, seen: AccountView) -> Position:
    if not _all_booked(position):
        return position
    return bookkeeping.gone(position, quantity, (), seen.price, CloseReason.FEES, seen.at)


def _asking(position: Position, discrepancy: Discrepancy) -> Position:
    """Puts the question to the owner, unless one stands that comes first: fills, then coins, then orders.

    A pending sale is dropped, or it would go out by surprise once they answer. That of a partial target
    stays, as it may have been made, and would otherwise be made again.
    """
    standing = position.discrepancy
    comes_first = standing in ABOUT_FILLS or (standing in ABOUT_COINS and discrepancy not in ABOUT_COINS)
    position = position if position.taking_target else position.without_sale()
    return replace(position, discrepancy=standing if comes_first else discrepancy)


def with_owner_order(position: Position, seen: AccountView, looking_from: datetime) -> Position:
    known, found = position.owner_orders, None
    if _holds_coins(position):
        found = find_owner_orders(position, seen.orders, seen.coins, seen.price, looking_from)
    if found is None:
        discrepancy = None if position.discrepancy is Discrepancy.OWNER_ORDER else position.discrepancy
        ended_at = seen.at if known else position.owner_orders_ended_at
        return replace(position, owner_orders=None, owner_orders_ended_at=ended_at, discrepancy=discrepancy)
    position = replace(position, owner_orders=found)
    if found.trigger:
        position = position.with_stop(found.trigger)
    asked_before = known and (known.ids == found.ids or bool(known.trigger) == bool(found.trigger))
    return position if asked_before else _asking(position, Discrepancy.OWNER_ORDER)
