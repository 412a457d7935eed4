"""What a position wants, given the price and what the exchange has lately refused. Pure."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from decimal import Decimal

from market.pairs import ONE, ZERO, Quote
from trading.execution.bookkeeping import at_last_stop, with_added_exits, with_fitted_stop, written_off
from trading.model.exits import OUR_STOPS, CloseReason, Exits, after_sale, reactions
from trading.model.order import Order, OrderStatus, Role
from trading.model.position import Position, Stage

PATIENCE = timedelta(seconds=30)  # for an order that should have filled at once
STOP_ATTEMPTS = 3
_FRESH_REFUSAL = timedelta(seconds=2)  # an older one does not show that no stop can be had now
_REFUSAL_HOLDS = timedelta(seconds=10)  # for as long as the sale that it led to may take to go out
_TARGET_SLACK = Decimal("0.002"), Decimal("0.01")  # the least and the most, as shares of the target
_FLAPPING = timedelta(minutes=5)  # stops that the exchange drops within this span count as one run
_TRAIL_REST = timedelta(minutes=5)  # after a refused move
_SALE_BOUND = Decimal("0.01")  # how far past the quote a target's sale may fill
_STOP_REACH = Decimal("0.1")  # how far past its trigger a stop may fill, on a venue that bounds it
# Seconds before the next attempt, by the number of failures in a row.
_STOP_BACKOFF = (0, 0, 2, 10, 20, 40, 60)
_SALE_BACKOFF = (2, 5, 10, 20, 40, 80, 160, 300)
_LONGEST_WAIT = 10  # after a failure that was no refusal


@dataclass(frozen=True)
class OrderTerms:
    quantity: Decimal
    price: Decimal
    limit: Decimal | None = None

    def match(self, stop: Order) -> bool:
        return (stop.remaining, stop.price, stop.limit) == (self.quantity, self.price, self.limit)


@dataclass(frozen=True)
class WantedOrders:
    """The stop is for what the sale leaves."""

    stop: OrderTerms | None
    sale: OrderTerms | None


def wanted_orders(position: Position, quote: Quote | None, now: datetime) -> WantedOrders:
    """The stop that should rest, and any sale that is due."""
    sale = _due_sale(position, quote, now)
    quantity = position.available_qty - (sale.quantity if sale else ZERO)
    only_dust = position.hands_off and not position.instrument.can_exit(quantity, position.exits.stop)
    enough = quantity > 0 and quantity >= position.instrument.min_quantity and not only_dust
    return WantedOrders(OrderTerms(quantity, position.exits.stop) if enough else None, sale)


def revised(position: Position, quote: Quote | None, now: datetime) -> Position:
    """The position after the first rule that changes its exits or its pending sale, or the same object."""
    if (after := with_added_exits(position)) is not position:
        return after
    for rule in (_sale_done, _sale_withdrawn, _stop_reachable, _stop_breached, _stop_hopeless, _exits_met):
        if (after := rule(position, quote, now)) is not position:
            return after
    return position


def backing_off(position: Position, role: Role, now: datetime) -> bool:
    """Whether the next such order must wait after a failure. While a sale waits, the stop goes back."""
    last = _last_request(position, role)
    return last is not None and _waits_after(last, now)


def _waits_after(last: Order, now: datetime) -> bool:
    if not last.failed or (last.lost and last.refusals <= 1):
        return False
    table = _SALE_BACKOFF if last.role is Role.EXIT else _STOP_BACKOFF
    seconds = table[min(last.refusals, len(table) - 1)]
    if not last.refused:  # the order is sound, so it goes as soon as the exchange can take it
        seconds = min(max(seconds, 1), _LONGEST_WAIT)
    return last.created_at <= now < (last.ended_at or last.created_at) + timedelta(seconds=seconds)


def crossed(position: Position, quote: Quote | None, stop: Decimal) -> bool:
    """Whether price is past the stop. One quote that has jumped is no evidence."""
    return quote is not None and not quote.sudden and position.side.is_stopped(quote.mark, stop)


def refusals(position: Position, role: Role) -> int:
    """How many orders of this kind the exchange has refused in a row."""
    last = _last_request(position, role)
    if last and last.role is not Role.EXIT and last.replaces and position.order(last.replaces).dropped:
        return 0  # it was a move of a stop that had gone, which says nothing about a new one
    return last.refusals if last else 0


def _last_request(position: Position, role: Role) -> Order | None:
    """A sale for a new reason starts afresh: a close must not wait out the misses of a target."""
    if role is not Role.EXIT:
        return _last_stop_request(position)
    last, sale = position.latest(role), position.pending_sale
    return last if last and (sale is None or sale.reason is last.reason) else None


def _last_stop_request(position: Position) -> Order | None:
    requests = filter(None, (position.latest(Role.STOP), position.latest(Role.AMEND)))
    return max(requests, key=lambda order: (order.created_at, order.failed), default=None)


def _due_sale(position: Position, quote: Quote | None, now: datetime) -> OrderTerms | None:
    sale = position.pending_sale
    unbooked = any(order.unlisted for order in position.unsettled)
    if sale is None or position.hands_off or unbooked or backing_off(position, Role.EXIT, now):
        return None
    side, quantity = position.side, position.sellable_qty - sale.target_qty
    price = quote.exit(side) if quote else position.last_price
    if quote and not position.instrument.can_exit(quantity, price):
        return None  # it would be refused, and the stop is worth more than the attempt
    if sale.reason is not CloseReason.TARGET or (floor := target_floor(position)) is None:
        return OrderTerms(quantity, price)
    # With a limit, the exchange itself is the witness that price is at the target.
    limit = max(floor, price * (1 - side.sign * _SALE_BOUND), key=lambda bound: bound * side.sign)
    return OrderTerms(quantity, price, position.instrument.price(limit, toward=-side.sign))


def target_floor(position: Position) -> Decimal | None:
    """The worst price at which a sale still counts as reaching the next target."""
    if (target := position.exits.next_target) is None:
        return None
    least, most = (target.price * share for share in _TARGET_SLACK)
    slack = min(max(abs(target.price - position.price_at_entry) / 10, least), most)
    return target.price - position.side.sign * slack


def _sale_done(position: Position, quote: Quote | None, now: datetime) -> Position:
    """A partial sale is done once what is left of it is too small to sell."""
    if (sale := position.pending_sale) is None or position.selling_all:
        return position
    rest, price = position.sellable_qty - sale.target_qty, max(position.last_price, position.price_at_entry)
    rules = position.instrument
    if rules.min_part_value and quote and not quote.sudden:  # a short's part loses value as it gains
        price = quote.mark
    if rules.can_sell_part(rest, price):
        return position
    if (
        rules.can_exit(rest, price)
        and sale.reason is CloseReason.TARGET
        and position.sellable_qty == sale.from_qty
    ):
        return replace(position, pending_sale=replace(sale, target_qty=ZERO))  # it goes with the rest
    return _sale_ended(position)


def _sale_ended(position: Position) -> Position:
    """A rule takes its share once, even if only some of that share could be sold."""
    sale, floor, exits, side = position.pending_sale, target_floor(position), position.exits, position.side
    # Judged by size first: one tick can cross two targets, and the first one's sale is then past both.
    if sale and sale.target_qty and position.sellable_qty < sale.from_qty:
        prices = [o.fills[-1].price for o in position.orders if o.reason is sale.reason and o.fills]
        worst = floor and position.instrument.price(floor, toward=-side.sign)  # as the sale's limit was
        at_target = worst and prices and side.has_reached(prices[-1], worst)
        if at_target if sale.reason is CloseReason.TARGET else prices:
            exits = after_sale(exits, sale.reason)
    return replace(position.without_sale(), exits=exits)


def _sale_withdrawn(position: Position, quote: Quote | None, now: datetime) -> Position:
    """A sale that was the desk's own decision goes ahead only while its reason holds."""
    if (sale := position.pending_sale) is None:
        return position
    if sale.target_qty and any(o.role is Role.EXIT and o.unlisted for o in position.unsettled):
        return position  # ended before its fills are booked, it would count as never made, and be made again
    stops, holds = position.live(Role.STOP), True
    if sale.reason is CloseReason.NO_STOP:
        holds = not stops and _cannot_protect(position, now, _REFUSAL_HOLDS)
    elif sale.reason in OUR_STOPS and quote and not quote.sudden:
        waiting = [stop for stop in stops if stop.status is OrderStatus.OPEN]
        if waiting:
            holds = crossed(
                position, quote, position.exits.stop if position.stop_fired else waiting[-1].price
            )
    elif sale.reason is CloseReason.TARGET:
        floor = target_floor(position)
        at_target = bool(quote and floor and position.side.has_reached(quote.exit(position.side), floor))
        holds = at_target and not (backing_off(position, Role.EXIT, now) or position.stop_taken)
    # A part can be sold only once the stop has been made smaller, which the exchange may keep refusing.
    stop_refused = refusals(position, Role.STOP) > 1 and backing_off(position, Role.STOP, now)
    cannot_shrink = sale.target_qty and stops and stop_refused
    return position if holds and not cannot_shrink else _sale_ended(position)


def _stop_reachable(position: Position, quote: Quote | None, now: datetime) -> Position:
    """Never asks for a stop that the exchange would refuse, or would take for an order to sell at once."""
    stops, exits = position.live(Role.STOP), position.exits
    if quote is None or quote.sudden or position.owner_orders:
        return position
    if stops and stops[-1].price != exits.stop and crossed(position, quote, exits.stop):
        return at_last_stop(position)
    lowest, wanted = position.instrument.lowest_stop(quote.mark), wanted_orders(position, quote, now).stop
    if wanted and exits.stop < lowest and not any(map(wanted.match, stops)):
        trailing = exits.stop_reason is CloseReason.TRAILING_STOP
        return with_fitted_stop(position, lowest, exits.stop_reason if trailing else CloseReason.MOVED_STOP)
    return position


def _stop_breached(position: Position, quote: Quote | None, now: datetime) -> Position:
    """Sells when price is past the stop: at once if none is in place, else once it has had time to fill."""
    stops = position.live(Role.STOP)
    if position.selling_all or position.hands_off:
        return position
    if (not stops or position.stop_fired) and crossed(position, quote, position.exits.stop):
        return position.selling(position.exits.stop_reason)
    if not stops:
        return position
    if not (stops[-1].status is OrderStatus.TRIGGERED or crossed(position, quote, stops[-1].price)):
        return replace(position, breached_at=None) if position.breached_at else position
    if position.breached_at is None:
        return replace(position, breached_at=now)
    cannot_fill = stops[-1].status is OrderStatus.PAUSED or _out_of_reach(position, stops[-1], quote)
    overdue = cannot_fill or now - position.breached_at >= PATIENCE
    return position.selling(position.exits.stop_reason) if overdue else position


def _out_of_reach(position: Position, stop: Order, quote: Quote | None) -> bool:
    """It has triggered, and price is past any limit that it has. A perpetual cannot be sold twice."""
    limit = stop.price * (1 - position.side.sign * _STOP_REACH)
    return (
        position.pair.perpetual and stop.status is OrderStatus.TRIGGERED and crossed(position, quote, limit)
    )


def _stop_hopeless(position: Position, quote: Quote | None, now: datetime) -> Position:
    if position.selling_all or position.hands_off or position.live(Role.STOP):
        return position
    if not _cannot_protect(position, now, _FRESH_REFUSAL):
        return position
    if position.adopted and position.last_rested is None:  # the owner asked for a stop, not for a sale
        return written_off(position, (), position.last_price, now, CloseReason.RELEASED)
    return position.selling(CloseReason.NO_STOP)


def _cannot_protect(position: Position, now: datetime, fresh: timedelta) -> bool:
    """The exchange keeps refusing the stop, or keeps dropping it. A cancel is the owner's doing."""
    last = position.latest(Role.STOP)
    if last is None or now - (last.ended_at or last.created_at) >= fresh:
        return False
    sale = position.latest(Role.EXIT)
    if sale and sale.reason is CloseReason.NO_STOP and _waits_after(sale, now):
        return False  # by the next attempt, a stop may be had
    recent = (stop for stop in position.stops if now - stop.created_at < _FLAPPING)
    dropped = [stop for stop in recent if stop.dropped and stop.status is not OrderStatus.CANCELED]
    return (last.refused and last.refusals >= STOP_ATTEMPTS) or last in dropped[STOP_ATTEMPTS:]


def _exits_met(position: Position, quote: Quote | None, now: datetime) -> Position:
    """The first of the exit rules that can be acted on now."""
    if position.stage is not Stage.OPEN or position.selling_all or position.hands_off:
        return position
    tick = position.tick(quote.exit(position.side) if quote else None, now)
    witnessed = due = list(reactions(position.exits, tick))
    if quote and quote.sudden:  # only a target follows a quote that jumped, since its sale has a limit
        witnessed = list(reactions(position.exits, replace(tick, price=None)))
    for reaction in due:
        if isinstance(reaction, Exits):
            moves_stop = reaction.stop != position.exits.stop
            allowed = reaction in witnessed and (not moves_stop or _may_trail(position, now))
        elif reaction.reason is CloseReason.TARGET:
            allowed = _may_take_profit(position, reaction.share, now)
        else:
            ready = reaction.share == ONE or _may_take_profit(position, reaction.share, now)
            allowed = ready and reaction in witnessed
        if allowed and (after := position.reacting(reaction)) != position:
            return after
    return position


def _may_take_profit(position: Position, share: Decimal, now: datetime) -> bool:
    """Not until a missing stop is back, any part that the owner is closing is sold, and additions are in."""
    needs_smaller_stop = share < ONE and backing_off(position, Role.STOP, now)
    growing = any(order.role is Role.ENTRY for order in position.unsettled)
    waiting = backing_off(position, Role.EXIT, now) or needs_smaller_stop or (growing and share < ONE)
    return position.protected and position.pending_sale is None and not waiting


def _may_trail(position: Position, now: datetime) -> bool:
    last = _last_stop_request(position)
    # The stop that was put back after a refusal counts it too. A move that has since worked ends the rest.
    refused = last is not None and (last.refused or (last.earlier_refusals > 0 and not last.replaces))
    pausing = last is not None and refused and now - last.created_at < _TRAIL_REST
    return position.protected and position.pending_sale is None and not pausing
