"""Turns a signal, or somebody's levels, into a plan on the exchange's price grid."""

from dataclasses import replace
from decimal import Decimal

from market.analysis.study import View
from market.pairs import Instrument, Side, exact
from trading.model.exits import Exits, Trail
from trading.model.ladder import Target
from trading.model.plan import MAX_DRIFT, Plan, Wait, WaitKind
from trading.risk.sizing import least_distance

# docs/evidence.md shows how these were chosen.
STOP_ATR = Decimal("2.5")
TARGET_R = Decimal(3)
TAKE = Decimal("0.33")  # the share sold at the target
TRAIL = Decimal("0.8")  # of the way to the target, so that reaching it puts the stop in profit


def plan_from_levels(
    instrument: Instrument,
    side: Side,
    setup: str,
    price: Decimal,
    stop: Decimal,
    target: Decimal,
    zone: tuple[Decimal, Decimal],
) -> Plan:
    """Enters at `price`, or at the nearest edge of a zone that does not hold it."""
    low, high = instrument.price(zone[0], toward=-1), instrument.price(zone[1], toward=1)
    exits = Exits(instrument.price(stop), (Target(instrument.price(target)),))
    entry = instrument.price(min(max(price, low), high))
    return Plan(instrument.pair, side, setup, entry, (low, high), exits)


def with_tolerance(plan: Plan, instrument: Instrument, price: Decimal) -> Plan:
    """A model's zone may be a tick wide, and price moves while the owner reads. Outside it, it waits."""
    if plan.admits(price):
        drift = abs(plan.stop_distance) * MAX_DRIFT
        zone = instrument.price(plan.entry - drift, toward=-1), instrument.price(plan.entry + drift, toward=1)
        return replace(plan, zone=zone)
    side = plan.side
    better, entry = sorted(plan.zone, key=lambda edge: edge * side.sign)
    drift = instrument.price(abs(entry - plan.exits.stop) * MAX_DRIFT)
    # It is widened away from the price, so that it starts where the model said and one tick cannot jump it.
    if side.has_reached(price, entry):
        better = min(better, entry - side.sign * drift, key=lambda edge: edge * side.sign)
    else:
        entry = max(entry, better + side.sign * drift, key=lambda edge: edge * side.sign)
    return replace(
        plan, entry=entry, zone=(min(better, entry), max(better, entry)), wait=Wait(WaitKind.ZONE, price)
    )


def with_runner(plan: Plan, instrument: Instrument) -> Plan:
    """Sells a third at the target and trails the rest: a few long trends pay for the many small losses."""
    [target] = plan.exits.targets
    distance = instrument.price(abs(target.price - plan.entry) * TRAIL, toward=1)
    trail = Trail(distance, started=False, scales=True)
    return replace(plan, exits=replace(plan.exits, targets=(Target(target.price, TAKE),), trail=trail))


def with_targets(exits: Exits, targets: tuple[Target, ...], plan: Plan, instrument: Instrument) -> Exits:
    """A last target nearer than the plan's narrows a runner's trail, so that the stop still rises there."""
    trail, planned = exits.trail, plan.exits.trail
    if trail and planned and trail.scales and not trail.started:
        distance = planned.distance
        if (
            targets
            and plan.exits.targets
            and not plan.side.has_reached(last := targets[-1].price, plan.exits.targets[-1].price)
        ):
            narrowed = instrument.price((last - plan.entry) * plan.side.sign * TRAIL, toward=1)
            distance = min(distance, max(narrowed, least_distance(max(last, plan.entry), instrument)))
        trail = replace(trail, distance=distance)
    return replace(exits, targets=targets, trail=trail)


def default_plan(instrument: Instrument, side: Side, setup: str, view: View, price: Decimal) -> Plan:
    """Levels are measured from the candle's close, so a late look finds price outside the zone."""
    origin, distance = exact(view.close), STOP_ATR * exact(view.atr)
    stop, target = origin - side.sign * distance, origin + side.sign * distance * TARGET_R
    zone = (origin - distance * MAX_DRIFT, origin + distance * MAX_DRIFT)
    return with_runner(plan_from_levels(instrument, side, setup, price, stop, target, zone), instrument)


def rank(view: View) -> float:
    """When signals outnumber free slots, the strongest trend goes first."""
    return view.study.indicators.adx.item(view.index)
