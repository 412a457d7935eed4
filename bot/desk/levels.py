"""The prices that cards list and charts mark, under the names that the owner sees."""

from decimal import Decimal

from market.text import plain, rounded
from trading.model.exits import Exits
from trading.model.plan import Plan
from trading.model.position import Position


def exit_levels(exits: Exits) -> dict[str, Decimal]:
    if len(exits.targets) == 1 and not exits.reached:
        return {"Stop": exits.stop, "Target": exits.targets[0].price}
    numbered = enumerate(exits.targets, len(exits.reached) + 1)
    return {"Stop": exits.stop} | {f"TP {number}": target.price for number, target in numbered}


def plan_levels(plan: Plan | None) -> dict[str, Decimal]:
    if plan is None:
        return {}
    return {"Entry": plan.entry} | _marks(plan.exits) | ({"Now": plan.wait.price} if plan.wait else {})


def charted(plan: Plan | None) -> object:
    """Equal for two plans that have the same chart."""
    return tuple(plan_levels(plan).items()), plan.zone if plan and plan.wait else None


def position_levels(position: Position) -> dict[str, Decimal]:
    """The entry as it was filled, and the exits as they are now."""
    exits = position.exits.with_stop(position.resting_stop)
    return {"Entry": position.instrument.price(position.entry)} | _marks(exits)


def _marks(exits: Exits) -> dict[str, Decimal]:
    line = exits.rule.latest.line if exits.rule else None
    return exit_levels(exits) | ({"Exit line": Decimal(rounded(line))} if line else {})


def stop_text(position: Position) -> str:
    """The price at which its stop rests, and any move that the exchange has yet to make."""
    resting, wanted = position.resting_stop, position.exits.stop
    return plain(resting) + ("" if wanted == resting else f" (a move to {plain(wanted)} is waiting)")
