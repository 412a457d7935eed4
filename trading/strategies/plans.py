"""Turns a signal, or somebody's levels, into a plan on the exchange's price grid."""

from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal

from market.analysis.study import View
from market.pairs import ONE, Instrument, Side, exact
from trading.model.close_rule import CloseRule, Ruling
from trading.model.exits import Exits, Trail
from trading.model.ladder import Target, ladder
from trading.model.plan import MAX_DRIFT, Plan, Wait, WaitKind
from trading.risk.sizing import least_distance
from trading.strategies.base import Signal
from trading.strategies.loaded import LoadedStrategy
from trading.strategies.swing import signal_at

# docs/evidence.md shows how these were chosen.
TAKE = Decimal("0.33")  # the share sold at the target
TRAIL = Decimal("0.8")  # of the way to the target, so that reaching it puts the stop in profit


def plan_from_levels(
    instrument: Instrument,
    side: Side,
    setup: str,
    price: Decimal,
    stop: Decimal,
    targets: Iterable[Decimal],
    zone: tuple[Decimal, Decimal],
) -> Plan:
    """Enters at `price`, or at the nearest edge of a zone that does not hold it."""
    low, high = instrument.price(zone[0], toward=-1), instrument.price(zone[1], toward=1)
    prices = list(map(instrument.price, targets))
    exits = Exits(instrument.price(stop), ladder((target, ONE / len(prices)) for target in prices))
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


def plan_of(
    strategy: LoadedStrategy, signal: Signal, view: View, instrument: Instrument, price: Decimal
) -> Plan:
    """The zone lies around the candle's close, so a late look finds price outside it."""
    plan = replace(
        _planned(signal, view, instrument, price), setup=signal.setup or strategy.name, strategy=strategy.name
    )
    if not strategy.manages and signal.line is None:
        return plan
    first = Ruling(view.closed_at, plan.exits.stop, None if signal.line is None else exact(signal.line))
    rule = CloseRule(strategy.name, str(view.timeframe), signal.side, first, asks=strategy.manages)
    return replace(plan, exits=replace(plan.exits, rule=rule))


def default_plan(instrument: Instrument, side: Side, setup: str, view: View, price: Decimal) -> Plan:
    """The swing strategy's levels, for an idea that has none."""
    return _planned(signal_at(view, side, setup), view, instrument, price)


def _planned(signal: Signal, view: View, instrument: Instrument, price: Decimal) -> Plan:
    close, stop = exact(view.close), exact(signal.stop)
    zone = close - abs(close - stop) * MAX_DRIFT, close + abs(close - stop) * MAX_DRIFT
    plan = plan_from_levels(
        instrument, signal.side, signal.setup, price, stop, map(exact, signal.targets), zone
    )
    return with_runner(plan, instrument) if signal.runner else plan
