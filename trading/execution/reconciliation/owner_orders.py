"""Which of the account's other orders stand for a position's coins. Pure."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import Decimal

from market.pairs import ZERO, Side
from trading.account import AccountTrade
from trading.model.order import OpenOrder, OwnerOrders, Role, is_ours
from trading.model.position import Position

_PLACED_FIRST = timedelta(minutes=2)  # a careful owner places their stop before they cancel ours
_UNNOTICED = timedelta(seconds=10)  # from a stop's cancel until we miss it
_SAME_SIZE = Decimal("0.25")  # people round a size, or leave a part out


def find_owner_orders(
    position: Position, listed: Sequence[OpenOrder], coins: Decimal, price: Decimal, now: datetime
) -> OwnerOrders | None:
    theirs = [order for order in listed if _is_theirs(position, order)]
    known = position.owner_orders.ids if position.owner_orders else set()
    found = [order for order in theirs if order.exchange_id in known]
    claimed = position.owner_orders.quantity if position.owner_orders else ZERO
    if sum(order.quantity for order in found) < position.available_qty + claimed:
        found += successors(position, [order for order in theirs if order not in found], now)
    if not (found or position.pair.perpetual or position.disputed_qty):
        found = _holding_our_coins(position, theirs, coins)
    if not found:
        return None
    triggers = [trigger for order in found if (trigger := _guards_at(position, order, price))]
    worst = min(triggers, key=lambda t: t * position.side.sign) if len(triggers) == len(found) else None
    # A perpetual's stop with no size closes whatever is held.
    quantity = sum((order.quantity or position.expected_qty for order in found), ZERO)
    return OwnerOrders(tuple(found), quantity, worst)


def successors(position: Position, listed: Sequence[OpenOrder], now: datetime) -> list[OpenOrder]:
    """The orders that the owner seems to have placed instead of a stop that has ended."""
    if position.owner_at_work(now) or position.owner_orders or position.stop_taken:
        since = (position.stop_seen_at or position.opened_at) - _PLACED_FIRST
    elif position.unprotected_since:
        since = position.unprotected_since
    elif position.last_rested and position.last_rested.missing_since:  # it has only just been missed
        since = position.last_rested.missing_since - _UNNOTICED
    else:
        return []
    new = [
        order
        for order in listed
        if _is_theirs(position, order)
        and not {order.exchange_id, order.client_id} & {*position.unrelated_orders}
        and not predates(position, order)
        and (order.created_at or since) >= since
        and (order.trigger or not position.pair.perpetual)
    ]
    if not any(stop.missing_since is None for stop in position.live(Role.STOP)):
        return new
    # Our stop is back, so only orders of about its size can be meant for the same coins.
    alike = [order for order in new if same_size(position, order.quantity)]
    if alike:
        return alike[-1:]
    return new if same_size(position, sum(order.quantity for order in new)) else []


def predates(position: Position, order: OpenOrder) -> bool:
    return order.created_at is not None and order.created_at < position.began_at.replace(microsecond=0)


def reduces(position: Position, trade: AccountTrade | OpenOrder) -> bool:
    return trade.buys == (position.side is Side.SHORT)


def _is_theirs(position: Position, order: OpenOrder) -> bool:
    """It would reduce the position, and the desk neither placed it nor took it over."""
    ours = is_ours(order.client_id) or any(order.exchange_id == stop.exchange_id for stop in position.stops)
    return reduces(position, order) and not ours


def same_size(position: Position, quantity: Decimal | int) -> bool:
    """About that of the position, or of a stop that it has lately lost. No size at all means all of it."""
    sizes = (position.expected_qty, *(stop.quantity for stop in position.stops[-3:] if stop.dropped))
    return not quantity or any(abs(quantity - size) <= size * _SAME_SIZE for size in sizes)


def _holding_our_coins(position: Position, theirs: list[OpenOrder], coins: Decimal) -> list[OpenOrder]:
    """If the owner's orders leave too few coins for our stop, the one most likely to be meant for them."""
    if position.live(Role.STOP):  # then this is a venue where stops reserve nothing
        theirs = [order for order in theirs if not order.trigger]
    if coins - position.available_qty >= sum(order.quantity for order in theirs):
        return []
    related = [order for order in theirs if order.exchange_id not in position.unrelated_orders]
    return sorted(related, key=lambda o: (o.trigger is None, abs(o.quantity - position.expected_qty)))[:1]


def _guards_at(position: Position, order: OpenOrder, price: Decimal) -> Decimal | None:
    """The price at which the order stops a loss.

    None once price is past its trigger: then it takes profit, or has fired and found no buyer.
    """
    if order.paused:
        return None
    known, trigger = position.owner_orders, order.trigger
    if order.trail and known and known.trigger and order.exchange_id in known.ids:
        return known.trigger
    if order.trail:
        trigger = position.instrument.price(price * (1 - position.side.sign * order.trail))
    return trigger if trigger and not position.side.is_stopped(price, trigger) else None
