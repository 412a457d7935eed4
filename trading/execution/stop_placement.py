"""How a stop is placed and moved without a gap, and without touching the owner's coins. Pure."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import Decimal

from market.pairs import ZERO
from trading.broker import StopMove
from trading.execution.actions import Action, Amend, Audit, Cancel, Context, Place, Replace
from trading.execution.wanted_orders import OrderTerms, backing_off, crossed
from trading.model.order import OpenOrder, Order, Role, is_ours
from trading.model.position import Position

_FRESH_ENTRY = timedelta(seconds=15)  # for this long, the entry's fill shows that the coins are there
_OWNERS_SALE_WAIT = timedelta(seconds=1.5)  # whoever cancelled our stop may have a sale on its way
_OWNER_AT_WORK = timedelta(minutes=1)  # after a second cancel: our stop locks the coins that they want to use
_OWNER_WATCHED = timedelta(seconds=15)  # between looks for their own order during that wait


def surplus_stop(stops: list[Order], wanted: OrderTerms | None) -> Order:
    """The stop to cancel: the oldest of those that do not fit. Two copies of the desk must choose alike."""

    def worth(stop: Order) -> tuple[bool, int, str]:
        number = stop.exchange_id or ""
        return wanted is not None and wanted.match(stop), len(number), number

    return min(stops, key=worth)


def twins(listed: Sequence[OpenOrder]) -> list[OpenOrder]:
    """Later stops under the client id of an earlier one, which only some venues refuse."""
    ours = (order for order in listed if is_ours(order.client_id))
    by_age = sorted(ours, key=lambda order: (len(order.exchange_id), order.exchange_id))
    return [o for at, o in enumerate(by_age) if any(o.client_id == older.client_id for older in by_age[:at])]


def place_stop(position: Position, terms: OrderTerms, context: Context) -> Action:
    now, last = context.now, position.latest(Role.STOP)
    if backing_off(position, Role.STOP, now) or crossed(position, context.quote, terms.price):
        return None
    if last is None and now - position.orders[0].created_at < _FRESH_ENTRY:
        return Place(Role.STOP, terms)
    cancels = position.cancelled_by_hand(now)
    if len(cancels) > 1 and now - (cancelled_at := cancels[-1].ended_at or now) < _OWNER_AT_WORK:
        due = position.last_checked < cancelled_at or now - position.last_checked >= _OWNER_WATCHED
        return Audit() if due and not context.verified else None
    return if_verified(Place(Role.STOP, terms), position, context)


def move_stop(position: Position, stop: Order, terms: OrderTerms, context: Context) -> Action:
    if not stop.resting or stop.reported or backing_off(position, Role.STOP, context.now):
        return None
    if crossed(position, context.quote, terms.price):  # it is about to trigger as it is
        return None
    action: Action
    match context.rules.stop_move:
        case StopMove.OVERLAP:
            return Place(Role.STOP, terms)
        case StopMove.REPLACE:
            action = Replace(stop, Role.STOP, terms)
        case StopMove.AMEND:  # a stop-limit that was the owner's cannot be made a stop-market
            action = Cancel(stop) if stop.limit else Amend(stop, terms)
    # The resting stop does not vouch for extra coins, though the fill of an addition does.
    if terms.quantity > stop.remaining + _just_added(position, context.now):
        return if_verified(action, position, context)
    return if_trusted(action, position, context)


def _just_added(position: Position, now: datetime) -> Decimal:
    """What a fresh entry has bought, if nothing has been sent since."""
    last = position.orders[-1]
    return last.reported if last.role is Role.ENTRY and now - last.created_at < _FRESH_ENTRY else ZERO


def if_trusted(action: Action, position: Position, context: Context) -> Action:
    """A resting stop vouches for its coins, unless the owner has just been at work on the position."""
    return if_verified(action, position, context) if position.meddled_with(context.now) else action


def if_verified(action: Action, position: Position, context: Context) -> Action:
    """The action once the coins are known to be ours. Until then, an audit."""
    if context.verified:
        return action
    taken = position.stop_taken
    return None if taken and taken.ended_at and context.now - taken.ended_at < _OWNERS_SALE_WAIT else Audit()
