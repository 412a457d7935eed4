"""Says what changed between two states of a position, for the owner and the audit trail."""

from collections.abc import Iterator

from market.text import duration, money, plain, rounded
from trading.notices import Notice, Urgency
from trading.orders import Order, Role, State
from trading.positions import Position, Stage
from trading.steps import failures

_ENDINGS = {
    "stop": "🛑 Stop hit",
    "moved stop": "🛑 Moved stop hit",
    "trailing stop": "🛑 Trailing stop hit",
    "target": "🎯 Target hit",
    "deadline": "⌛ Deadline reached",
    "no stop": "🚨 Closed, as no stop could be placed",
}


def notices(before: Position, after: Position) -> Iterator[Notice]:
    name = f"#{after.id} {after.pair}"

    def notice(kind: str, *lines: str, urgency: Urgency = Urgency.NORMAL) -> Notice:
        return Notice(kind, "\n".join(filter(None, lines)), after.id, urgency)

    if after.stage is not before.stage:
        if after.stage is Stage.OPEN:
            yield notice("filled", f"✅ Filled {name} {after.side}", *_fill_lines(after))
        elif after.stage is Stage.UNFILLED:
            cause = after.orders[0].note or "price moved past the allowed slippage"
            yield notice("unfilled", f"⚪ Not filled: {name}", f"Nothing was traded: {cause}.")
        elif after.stage is Stage.CLOSED:
            ending = _ENDINGS.get(after.reason, "☑️ Closed")
            yield notice("closed", f"{ending}: {name}", *_result_lines(after), urgency=Urgency.ALERT)
    elif before.keep and after.keep is None:
        ending, held = _ENDINGS.get(before.reason, "☑️ Reduced"), f"{plain(after.sellable)} {after.pair.base}"
        yield notice(
            "reduced", f"{ending}: {name}", f"Part closed at {plain(after.sales[-1].price)}; {held} left"
        )

    if after.active and after.alarmed != before.alarmed:
        if after.alarmed:
            advice = "No stop is confirmed. The desk keeps trying; check the exchange if this lasts."
            yield notice("unprotected", f"🚨 Unprotected: {name}", advice, urgency=Urgency.ALERT)
        else:
            yield notice(
                "protected", f"🛡 Protected again: {name}", f"Stop confirmed at {plain(after.exits.stop)}"
            )

    was = {order.client_id: order.state for order in before.orders}
    for order in after.orders:
        if order.state is not was.get(order.client_id, State.UNKNOWN) and (news := _order_news(after, order)):
            kind, headline, detail, urgency = news
            yield notice(kind, f"{headline}: {name}", detail, urgency=urgency)


def _order_news(position: Position, order: Order) -> tuple[str, str, str, Urgency] | None:
    first_failure = failures(position, order.role) == [order]
    cause = order.note or f"it {order.state}"
    if order.role is Role.EXIT and first_failure:
        return "exit refused", "🚨 Close refused", f"Cause: {cause}. The desk will try again.", Urgency.ALERT
    if order.role is Role.STOP and first_failure:
        detail = f"At {plain(order.price)}: {cause}. The desk places a stop again, or closes the position."
        return "stop refused", "⚠️ Stop not held", detail, Urgency.ALERT
    held = [o.price for o in position.orders if o.role is Role.STOP and o.state is State.CANCELED]
    if order.role is Role.STOP and order.state is State.OPEN and held and held[-1] != order.price:
        return "stop moved", "🛡 Stop moved", f"{plain(held[-1])} → {plain(order.price)}", Urgency.SILENT
    return None


def _fill_lines(position: Position) -> Iterator[str]:
    yield f"{plain(position.quantity)} {position.pair.base} at {rounded(position.entry, 8)}"
    if position.quantity < position.ticket.quantity:
        yield f"Only part of {plain(position.ticket.quantity)} was on offer"
    target = position.exits.target
    yield f"Stop {plain(position.exits.stop)}" + (f" · target {plain(target)}" if target else "")


def _result_lines(position: Position) -> Iterator[str]:
    result = f"{money(position.result, signed=True)} {position.pair.quote}"
    yield f"{result} · {position.r_multiple:+.2f}R after fees"
    held_for = duration((position.closed_at or position.opened_at) - position.opened_at)
    yield f"{rounded(position.entry, 8)} → {rounded(position.exit, 8)} in {held_for}"
    if position.sellable:
        yield f"{plain(position.held)} {position.pair.base} is too little to sell and stays in the account"
