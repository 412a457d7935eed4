"""Says what changed between two states of a position, for the owner and the audit trail."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

from market.clock import EPOCH
from market.pairs import ZERO
from market.text import duration, money, plain
from trading.execution.reconciliation.questions import question
from trading.model.exits import OUR_STOPS, CloseReason, Exits
from trading.model.notices import STOP_STEPPED, Button, Notice, Urgency
from trading.model.order import Order, OrderStatus, Role, total_value
from trading.model.position import Discrepancy, Entry, PendingSale, Position, Stage
from trading.risk.margin import STOP_DISTANCES, liquidated_first, liquidation_bound

UNPROTECTED, PROTECTED = "unprotected", "protected"
_AT_ONCE = timedelta(seconds=10)
_ENDINGS: dict[CloseReason | None, str] = {
    CloseReason.STOP: "🛑 Stop hit",
    CloseReason.MOVED_STOP: "🛑 Moved stop hit",
    CloseReason.TRAILING_STOP: "🛑 Trailing stop hit",
    CloseReason.STEPPED_STOP: "🛑 Stop hit after a target",
    CloseReason.MISSED_STEP: "🛑 Sold, as price turned before the stop could move",
    CloseReason.RELEASED: "☑️ Released",
    CloseReason.OWNER_STOP: "🛑 Your own stop hit",
    CloseReason.TARGET: "🎯 Target hit",
    CloseReason.DEADLINE: "⌛ Deadline reached",
    CloseReason.STRATEGY: "📉 Strategy exit",
    CloseReason.NO_STOP: "🚨 Closed, as no stop could be placed",
    CloseReason.TOO_SMALL: "⚠️ Too small to sell",
    CloseReason.OUTSIDE: "☑️ Closed outside the desk",
    CloseReason.LIQUIDATION: "🚨 Liquidated",
    CloseReason.WRITTEN_OFF: "☑️ Written off",
}
_SLIPPED = "price moved past the allowed slippage"
_RECOVERED = "These books had no record of that order: a backup was restored, or another copy is running."


def notices(before: Position, after: Position) -> Iterator[Notice]:
    yield from _trades(before, after)
    if after.discrepancy and after.discrepancy is not before.discrepancy:
        lines, buttons = question(after)
        kind = UNPROTECTED if after.hands_off and not after.protected else "mismatch"  # it says so itself
        moved = after.discrepancy is Discrepancy.OWNER_ORDER and after.protected
        yield _alert(after, kind, "✋ Your stop" if moved else "🔒 Please check", *lines, buttons=buttons)
    if after.active:
        yield from _refusals(before, after)
        yield from _stops(before, after)
        yield from _listing(before, after)


def unprotected(position: Position) -> Notice:
    state = "No stop is confirmed."
    if not position.entry_fills:
        state = "The entry may have filled, and has no stop."
    elif any(stop.cancelling for stop in position.live(Role.STOP)):
        state = "A change to its stop went unanswered, so the stop may be gone."
    elif any(stop.status is OrderStatus.TRIGGERED for stop in position.live(Role.STOP)):
        state = "Its stop has triggered and has not filled."
    elif any(stop.status is OrderStatus.PAUSED for stop in position.live(Role.STOP)):
        state = "The exchange has paused its stop. While the desk runs, it closes at that price itself."
    elif position.owner_orders:
        state = "Your own order holds its coins, and is not a stop that still waits."
    elif position.live(Role.EXIT):
        state = "A sale was sent, and the exchange has not yet said whether it filled."
    elif position.disputed_qty:
        state = "The account does not show its coins, so no stop can be placed."
    elif len(position.cancelled_by_hand(position.unprotected_since or position.opened_at)) > 1:
        state = "Its stop was cancelled again, so the desk leaves you a minute to place your own."
    advice = "The desk keeps trying; check the exchange if this lasts."
    return _alert(position, UNPROTECTED, "🚨 Unprotected", state, advice, buttons=_manage_or_close(position))


def near_liquidation(position: Position) -> Notice:
    price, stop = position.liquidation or liquidation_bound(position), position.resting_stop
    where = f"The exchange {'would' if position.liquidation else 'may'} liquidate it at {plain(price)}"
    first = liquidated_first(position)
    how = "before its stop is reached" if first else f"under {STOP_DISTANCES} stop distances away"
    advice = "Tighten the stop, or give the position more margin in the exchange's app."
    lines = f"{where}, {how}. The stop is at {plain(stop)}.", advice
    return _alert(
        position, "near liquidation", "🚨 Liquidation is near", *lines, buttons=_manage_or_close(position)
    )


def protected_again(position: Position) -> Notice:
    text = f"🛡 Protected again: {_name(position)}\nStop confirmed at {plain(position.resting_stop)}"
    return Notice(PROTECTED, text, position.id)


def _trades(before: Position, after: Position) -> Iterator[Notice]:
    key, manage = after.id, Button("Manage", f"position {after.id}")
    if after.stage is Stage.UNFILLED and before.active:
        cause = _cause(after.orders[0], _SLIPPED)
        text = f"⚪ Not filled: {_name(after)}\nNothing was traded: {cause}."
        if after.close_reason == CloseReason.WRITTEN_OFF:
            text = f"☑️ Written off: {_name(after)}\nWhatever its entry traded is yours to manage."
        yield Notice("unfilled", text, key)
    buttons = manage, Button("📈 Chart", f"position_chart {key}"), Button("Close", f"closing {key}")
    if before.stage is Stage.OPENING and after.stage in (Stage.OPEN, Stage.CLOSED):
        headline = f"{'🛡 Adopted' if after.adopted else '✅ Filled'} {_name(after)} {after.side}"
        if after.close_reason is not CloseReason.RELEASED:
            yield Notice("filled", "\n".join((headline, *_fill_lines(after))), key, buttons=buttons)
    booked = {order.client_id for order in before.orders if order.settled and not order.lost}
    for entry, order in after.entry_orders[1:]:
        if order.settled and order.client_id not in booked and order not in before.orders:
            yield Notice("added", "\n".join(_added_lines(after, entry, order)), key, buttons=buttons)
    if not before.active and after.active:
        found = "The exchange now shows the order. It gets its stop."
        yield _alert(after, "found", "⚠️ Entry found after all", found)

    known = {order.client_id for order in before.orders}
    unsent = [o for o in after.orders if o.client_id not in known and o.fills and not o.exchange_id]
    recovered = [_RECOVERED] if any(order.role is Role.EXIT for order in unsent) else []
    if after.stage is Stage.CLOSED and before.active:
        headline = _ENDINGS.get(after.close_reason, "☑️ Closed")
        if after.close_reason is CloseReason.TARGET:
            headline = _target_hit(after.exits.after_target())
        chart = (Button("📈 Chart", f"trade_chart {key}"),)
        notice = _alert(after, "closed", headline, *_closing_lines(after), *recovered, buttons=chart)
        asked_for = after.close_reason in (CloseReason.MANUAL, CloseReason.PANIC)
        if after.close_reason is CloseReason.RELEASED:
            notice, asked_for = _released(after), after.last_rested is not None
        yield replace(notice, urgency=Urgency.SILENT) if asked_for else notice
    elif unsent and after.sellable_qty < before.sellable_qty and _rest_can_be_sold(after):
        yield _reduced_outside(after, unsent, recovered)
    elif before.pending_sale and before.pending_sale != after.pending_sale and after.active:
        yield from _sale_ended(before.pending_sale, after)
    elif after.hands_off and after.stops[-1:] != before.stops[-1:] and after.open_qty < before.open_qty:
        price = _price(after, after.exit_fills[-1].price)
        sold = f"{plain(before.open_qty - after.open_qty)} sold at {price}"
        lines = f"{sold}; {_left(after)} in the books", "/settle shows why those were not sold."
        yield _alert(after, "reduced", "🛑 Stop hit", *lines)


def _target_hit(exits: Exits) -> str:
    """`exits` count it as reached."""
    taken, count = len(exits.reached), len(exits.reached) + len(exits.targets)
    return f"🎯 Target {taken} of {count} hit" if count > 1 else _ENDINGS[CloseReason.TARGET]


def _released(position: Position) -> Notice:
    coins = f"{plain(position.orders[-1].filled)} {position.pair.base}"
    yours = f"Nothing was sold. The {coins} are yours again, with no stop."
    if position.last_rested is None and (stop := position.latest(Role.STOP)):
        return _alert(
            position, "closed", "🚨 Not adopted", f"No stop could be placed: {_cause(stop)}.", yours
        )
    result = f"{_amount(position, position.pnl)} at today's price"
    return _alert(position, "closed", _ENDINGS[CloseReason.RELEASED], yours, result)


def _rest_can_be_sold(position: Position) -> bool:
    return position.instrument.can_exit(position.sellable_qty, position.last_price)


def _reduced_outside(position: Position, sales: list[Order], recovered: list[str]) -> Notice:
    quantity, why = plain(sum((sale.filled for sale in sales), ZERO)), sales[-1].reason
    if why is CloseReason.FEES:
        text = f"🧾 Fees paid in {position.pair.base}: {_name(position)}\n{quantity} went; {_left(position)}"
        return Notice("fees", text, position.id, Urgency.SILENT)
    price = "" if position.estimated else f" at {_price(position, position.exit_fills[-1].price)}"
    headline = "🚨 Partly liquidated" if why is CloseReason.LIQUIDATION else "⚠️ Reduced outside the desk"
    headline = "⚠️ A sale was found" if recovered else headline
    return _alert(position, "outside", headline, f"{quantity} went{price}; {_left(position)}", *recovered)


def _sale_ended(sale: PendingSale, after: Position) -> Iterator[Notice]:
    """A pending sale has ended, or given way to another, with the position still open."""
    manage = (Button("Manage", f"position {after.id}"),)
    if after.sellable_qty < sale.from_qty:
        headline = f"{_ENDINGS.get(sale.reason, '☑️ Reduced')}: {_name(after)}"
        exits, sold = after.exits, f"Part closed at {plain(after.exit_fills[-1].price)}; {_left(after)}"
        if sale.reason is CloseReason.TARGET:
            headline = f"{_target_hit(exits) if exits.reached else '☑️ Reduced'}: {_name(after)}"
            sold += f"\nNext target {plain(exits.next_target.price)}" if exits.next_target else ""
        text = "\n".join((headline, sold, *_standing_lines(after)))
        yield Notice("reduced", text, after.id, buttons=manage)
    elif sale.reason in (CloseReason.MANUAL, CloseReason.PANIC) and not after.selling_all:
        cause = "The part is under the exchange's minimum"
        if after.hands_off:
            cause = "It is not clear whose the coins are"
        elif any(order.refused for order in after.orders[-1:]):
            cause = "The exchange will not make the stop smaller"
        text = f"⚪ No more closed: {_name(after)}\n{cause}; {_left(after)}"
        yield Notice("reduced", text, after.id, buttons=manage)


def _refusals(before: Position, after: Position) -> Iterator[Notice]:
    """Only the first refusal in a row is told, and never a target's sale that found no buyer at its limit."""
    told = {order.client_id for order in before.orders if order.refused}
    lost = {order.client_id for order in before.orders if order.lost}
    last_sale = None
    for order in after.orders:
        lost_again = order.lost and order.refusals == 2 and order.client_id not in lost
        if lost_again and order.role is Role.EXIT and after.selling_all and not order.limit:
            yield _sale_refused(after, order)
        news = order.refused and order.client_id not in told
        if news and order.role is Role.EXIT:
            no_buyer = order.limit and order.status is OrderStatus.EXPIRED
            if not (no_buyer or (last_sale and last_sale.refused)):
                yield _sale_refused(after, order)
        elif news and order.role in (Role.STOP, Role.AMEND) and order.refusals == 1:
            old = before.last_stop_price
            advice = "The desk tries again, or closes the position."
            if old and (old != order.price or after.protected):
                advice = f"It stays at {plain(old)}."
            cause = f"At {plain(order.price)}: {_cause(order)}."
            yield _alert(after, "stop refused", "⚠️ Stop refused", cause, advice)
        last_sale = order if order.role is Role.EXIT else last_sale


def _sale_refused(position: Position, sale: Order) -> Notice:
    guarded = sale.reason not in (CloseReason.NO_STOP, *OUR_STOPS)
    advice = "It keeps its stop, and the desk will try again." if guarded else "The desk will try again."
    lines = f"Cause: {_cause(sale)}.", advice
    return _alert(position, "exit refused", "🚨 Close refused", *lines, buttons=_manage_or_close(position))


def _stops(before: Position, after: Position) -> Iterator[Notice]:
    old, new = before.last_stop_price, after.last_stop_price
    if not (old and new) or after.hands_off:
        return
    known = {stop.client_id for stop in before.stops}
    found = [stop for stop in after.stops if stop.rested and stop.client_id not in known]
    rested = [stop for stop in after.stops if stop.rested]
    replaced = len(rested) > sum(stop.rested for stop in before.stops)
    resized = len(rested) > 1 and rested[-1].quantity < rested[-2].remaining  # a sale explains the cancel
    if found and not before.owner_orders:
        yield _alert(after, "stop found", "⚠️ A stop was found", f"It rests at {plain(new)}.", _RECOVERED)
    elif replaced and (after.owner_orders_ended_at or EPOCH) > rested[-2].created_at:
        text = f"🛡 Stop back with the desk: {_name(after)}\nYour order is gone. A stop rests at {plain(new)}."
        yield Notice("stop back", text, after.id)
    elif replaced and rested[-2].dropped and not (before.owner_orders or resized):
        cause = _cause(rested[-2], f"the exchange shows it {rested[-2].status}")
        gone = f"The one at {plain(old)} had ended: {cause}."
        lines = [gone, f"A new one rests at {plain(new)}."]
        if rested[-2].status is OrderStatus.CANCELED:
            lines.append("To sell in the app, cancel it again. /writeoff leaves the coins to you.")
        yield _alert(after, "stop lost", "⚠️ Stop put back", *lines)
    elif old != new:
        if_hit = f"{_amount(after, after.pnl_if_sold(new))} if hit"
        lines = [f"🛡 Stop moved: {_name(after)}", f"{plain(old)} → {plain(new)}", if_hit]
        if before.exits.stop == old and after.exits.stop == new:
            lines.append("It was moved at the exchange, and the desk follows.")
        kind = STOP_STEPPED if _stepped_at_once(after) else "stop moved"
        yield Notice(kind, "\n".join(lines), after.id, Urgency.SILENT)
    elif before.exits.stop != old == after.exits.stop and not after.orders[-1].refused:
        passed = f"Price passed {plain(before.exits.stop)} first. It stays at {plain(old)}."
        yield _alert(after, "stop refused", "⚠️ Stop not moved", passed, buttons=_manage_or_close(after))


def _stepped_at_once(position: Position) -> bool:
    stepped = position.exits.stop_reason is CloseReason.STEPPED_STOP and position.exit_fills
    return bool(stepped) and position.orders[-1].created_at - position.exit_fills[-1].at < _AT_ONCE


def _listing(before: Position, after: Position) -> Iterator[Notice]:
    if after.untradable and not before.untradable:
        state = "The exchange no longer trades the pair, so its value is unknown and its stop may be gone."
        write_off = (Button("Write off", f"writeoff {after.id}"),)
        yield _alert(after, "untradable", "🚨 Untradable", state, buttons=write_off)
    elif before.untradable and not after.untradable:
        yield Notice("tradable", f"▶️ Listed again: {_name(after)}", after.id)
    elif after.stalled and not before.stalled and not after.untradable and after.protected:
        state = "The exchange does not answer, or will not cancel, so closing and moving the stop must wait."
        yield _alert(after, "stalled", "⚠️ No answer", state, "The desk keeps trying.")
    elif before.stalled and not after.stalled and not after.untradable:
        yield Notice("answering", f"▶️ Answering again: {_name(after)}", after.id)


def _alert(
    position: Position, kind: str, headline: str, *lines: str, buttons: tuple[Button, ...] = ()
) -> Notice:
    text = "\n".join((f"{headline}: {_name(position)}", *lines))
    return Notice(kind, text, position.id, Urgency.ALERT, buttons)


def _manage_or_close(position: Position) -> tuple[Button, ...]:
    return Button("Manage", f"position {position.id}"), Button("Close now", f"close {position.id}")


def _name(position: Position) -> str:
    return f"#{position.id} {position.pair}"


def _amount(position: Position, pnl: Decimal) -> str:
    return f"{money(pnl, position.pair.quote, signed=True)} {position.pair.quote}"


def _left(position: Position) -> str:
    return f"{plain(position.sellable_qty)} {position.pair.base} left"


def _cause(order: Order, otherwise: str = "the exchange refused it") -> str:
    return order.note.rstrip(".") or otherwise


def _price(position: Position, average: Decimal) -> str:
    return plain(position.instrument.price(average))


def _standing_lines(position: Position) -> Iterator[str]:
    def amount(pnl: Decimal) -> str:
        return f"{_amount(position, pnl)} · {position.in_r(pnl):+.2f}R"

    banked = position.realized_pnl
    yield f"Banked {_amount(position, banked) if position.carried else amount(banked)}"
    stop, resting = position.exits.stop, position.resting_stop
    if stop == resting:
        yield f"If the stop at {plain(stop)} is hit:"
    else:
        yield f"The stop is moving from {plain(resting)} to {plain(stop)}. If hit there:"
    yield f"{amount(position.pnl_if_sold(stop))} in all"


def _fill_lines(position: Position) -> Iterator[str]:
    yield f"{plain(position.quantity)} {position.pair.base} at {_price(position, position.entry)}"
    if position.quantity < (approved := position.entries[0].sizing.quantity):
        yield f"Only part of {plain(approved)} was on offer"
    if any(fill.fee_coins for fill in position.entry_fills):
        yield f"The fee was paid in {position.pair.base}, which leaves {plain(position.sellable_qty)}"
    yield _exits_line(position.exits)


def _added_lines(position: Position, entry: Entry, order: Order) -> Iterator[str]:
    if not order.fills:
        yield f"⚪ Nothing added: {_name(position)}"
        yield f"Nothing was traded: {_cause(order, _SLIPPED)}. Its stop and targets stay."
        return
    base, paid = position.pair.base, _price(position, total_value(order.fills) / order.filled)
    exits = position.exits.taking(entry.plan.exits, entry.sets)
    yield f"➕ Added: {_name(position)}"
    yield f"{plain(order.filled)} {base} at {paid}"
    yield f"Now {plain(position.sellable_qty)} {base}, average {_price(position, position.entry)}"
    yield _exits_line(exits)
    yield f"{_amount(position, position.pnl_if_sold(exits.stop))} in all if the stop is hit"


def _exits_line(exits: Exits) -> str:
    targets = ", ".join(plain(target.price) for target in exits.targets)
    named = "targets" if len(exits.targets) > 1 else "target"
    return f"Stop {plain(exits.stop)}" + (f" · {named} {targets}" if targets else "")


def _closing_lines(position: Position) -> Iterator[str]:
    pnl = _amount(position, position.pnl)
    if position.estimated:
        yield f"Result unknown; counted as {pnl}"
        return
    yield f"{pnl} · {position.r_multiple:+.2f}R after fees"
    if position.close_reason is CloseReason.STRATEGY and (rule := position.exits.rule):
        yield f"{rule.strategy}: {rule.latest.exit}"
    left_at = position.left_at or position.exit
    lasted = duration(position.ended_at - position.opened_at)
    entry, average = _price(position, position.entry), _price(position, left_at)
    sales = [order for order in position.orders if order.fills and order.role is not Role.ENTRY]
    if len(sales) > 1 and not position.left_at:
        last = position.last_filled
        yield f"Closed the rest at {_price(position, total_value(last.fills) / last.filled)}"
        yield f"Entry {entry}, average exit {average}, in {lasted}"
    else:
        yield f"{entry} → {average} in {lasted}"
    if position.sellable_qty > 0:
        dust = f"{plain(position.open_qty)} {position.pair.base}"
        yield f"{dust} is too little to sell and stays in the account"
