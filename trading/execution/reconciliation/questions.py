"""What the desk asks the owner when it cannot tell whose coins are whose, and what each answer does."""

from dataclasses import replace
from enum import StrEnum

from market.errors import UserError
from market.text import money, plain
from trading.execution.bookkeeping import at_last_stop, gone
from trading.execution.reconciliation.audit import (
    AccountView,
    outside_sales,
    rebased,
    with_coins_kept,
    with_owner_order,
)
from trading.model.exits import CloseReason
from trading.model.notices import Button
from trading.model.order import OrderStatus, Role, total_value
from trading.model.position import ABOUT_COINS, Discrepancy, Position


class Resolution(StrEnum):
    ACCEPT = "accept"
    GONE = "gone"
    TAKE_OVER = "use"
    LEAVE = "leave"


RESOLUTIONS = {
    Resolution.ACCEPT: "the books are right as they stand",
    Resolution.GONE: "the coins that left were this position's",
    Resolution.TAKE_OVER: "the desk takes over your stop",
    Resolution.LEAVE: "your stop stays yours",
}


def question(position: Position) -> tuple[list[str], tuple[Button, ...]]:
    """The lines and buttons for a position with a discrepancy, or whose stop the owner has taken over."""
    base, key, discrepancy = position.pair.base, position.id, position.discrepancy or Discrepancy.OWNER_ORDER
    coins = f"{plain(position.disputed_qty or position.sellable_qty)} {base}"

    def button(label: str, answer: Resolution) -> Button:
        return Button(label, f"settle {key} {discrepancy} {answer}")

    checked = (button(f"Checked #{key}: unlock", Resolution.ACCEPT),)
    meanwhile = "Until you say, its stop stays and nothing is sold."
    if not position.protected:
        meanwhile = "Until you say, those coins have no stop and nothing is sold."
    match discrepancy:
        case Discrepancy.MISFILLED:
            entry, bought = position.entry_orders[-1]
            cost = money(entry.sizing.cost, position.pair.quote)
            paid = money(total_value(bought.fills), position.pair.quote)
            approved = f"You approved {plain(bought.quantity)} {base} for {cost}"
            filled = f"{approved}, but {plain(bought.filled)} filled for {paid}."
            return [filled, "All entries are halted until you have looked at the exchange."], checked
        case Discrepancy.OVERSOLD:
            late = "The exchange denied a sale that it had carried out, so the desk made it again."
            return [late, f"{plain(-position.expected_qty)} {base} of your own was sold."], checked
        case Discrepancy.MISSING | Discrepancy.SOLD if not position.active:
            return [f"{base} left the account and no trade explains it."], checked
        case Discrepancy.MISSING:
            buttons = button("They are gone", Resolution.GONE), button("They are there", Resolution.ACCEPT)
            return [f"The account is {coins} short of this position.", meanwhile], buttons
        case Discrepancy.SOLD:
            left = f"{coins} has left the account, and you hold {base} of your own."
            buttons = button(f"I sold #{key}", Resolution.GONE), button(f"Keep #{key}", Resolution.ACCEPT)
            return [left, "Was it this position that you sold?", meanwhile], buttons
    order = position.owner_orders
    assert order
    unrelated = [button("It is for my own coins", Resolution.ACCEPT)] if position.owner_qty else []
    if order.trigger is None:
        theirs = f"An order of yours for {plain(order.quantity)} {base}"
        problem = f"{theirs} has taken the place of its stop."
        advice = "Cancel it, and the stop goes back. If it fills, that closes the position."
        if position.live(Role.STOP):
            problem = f"{theirs} may leave its stop nothing to sell."
            advice = "Until it is gone, the desk takes no target. If it fills, that closes the position."
        return [problem, advice], (*unrelated, Button("Write off", f"writeoff {key}"))
    moved, usable = f"You moved the stop to {plain(order.trigger)}.", _can_take_over(position)
    use = [button(f"Use {plain(order.trigger)}", Resolution.TAKE_OVER)] if usable else []
    leave = [button("Leave it to me", Resolution.LEAVE)] if position.discrepancy else []
    lines = [
        f"{moved} Use it?" if usable else f"{moved} Cancel it, and the desk places its own there.",
        "While it is yours, the desk takes no target and does not trail. Its fill closes the position.",
    ]
    return lines, (*use, *leave, *unrelated)


def resolved(position: Position, answer: Resolution, seen: AccountView) -> Position:
    """For the questions about coins and orders. The position has just been audited against `seen`."""
    order, after = position.owner_orders, replace(position, discrepancy=None)
    if position.discrepancy in ABOUT_COINS:
        return _coins_answered(position, answer, seen)
    if order is None:
        raise UserError("That order is gone, and the desk has taken over again.")
    if answer is Resolution.ACCEPT:
        unrelated = (*position.unrelated_orders, *sorted(order.ids))
        after = replace(after, owner_orders=None, unrelated_orders=unrelated)
        return at_last_stop(after.with_stop(position.plan.exits.stop, CloseReason.STOP))
    if answer is not Resolution.TAKE_OVER:
        return after
    if not (order.trigger and _can_take_over(position)):
        raise UserError("The desk cannot take that order over. Cancel it, and the desk places its own.")
    stop = replace(
        position.new_order(Role.STOP, order.quantity, order.trigger, seen.at),
        status=OrderStatus.OPEN,
        exchange_id=order.listed[0].exchange_id,
        limit=order.listed[0].limit,
        reason=CloseReason.MOVED_STOP,
        rested=True,
    )
    return replace(after.with_order(stop), owner_orders=None)


def _coins_answered(position: Position, answer: Resolution, seen: AccountView) -> Position:
    if answer is Resolution.GONE:
        sales = outside_sales(position, seen.trades or ())
        # An order that the exchange denies may be what took them, and must not be booked a second time.
        denied = (order.abandoned() for order in position.unsettled if order.missing_since)
        position = position.with_order(*denied)
        quantity = position.disputed_qty or position.open_qty
        position = gone(position, quantity, sales, seen.price, CloseReason.OUTSIDE, seen.at)
    else:
        position = with_coins_kept(position, seen)
    # While the coins were in dispute, no order of the owner's was sought for them.
    return with_owner_order(rebased(position, seen.coins, seen.at), seen, seen.at)


def _can_take_over(position: Position) -> bool:
    """A stop that also covers the owner's own coins must stay theirs, or those coins would lose it."""
    order, rules = position.owner_orders, position.instrument
    if order is None or order.trigger is None or len(order.listed) > 1 or not order.listed[0].manageable:
        return False
    return not rules.can_exit(rules.quantity(order.quantity - position.expected_qty), order.trigger)
