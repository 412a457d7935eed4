"""Makes a plan of somebody's terms, or changes a plan by them. Unusable terms raise `UserError`."""

from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from market.errors import UserError
from market.pairs import ONE, ZERO, Instrument, Side, exact
from market.text import plain
from trading.model.exits import Exits, Trail
from trading.model.ladder import MOST_TARGETS, Target, ladder, parts
from trading.model.plan import MAX_DRIFT, Plan, Wait, WaitKind
from trading.model.terms import EntryTerms, Level, Rung, Terms, Unit, Way
from trading.strategies.plans import with_targets
from trading.strategies.swing import STOP_ATR, TARGET_R

FARTHEST_TARGET = 10  # times the price, either way: what one digit too many or too few comes to
_NEARLY_ALL = Decimal("0.99")  # three parts of 33% are meant as the whole


class Scale(NamedTuple):
    """Percentages are measured from `price`, and multiples of `r` from `entry`."""

    price: Decimal
    entry: Decimal
    r: Decimal

    def level(self, level: Level, direction: int) -> Decimal:
        if level.unit is Unit.PRICE:
            return level.amount
        if level.unit is Unit.R:
            return self.entry + direction * level.amount * self.r
        return self.price * (1 + direction * level.amount)


def drafted(
    instrument: Instrument,
    side: Side,
    setup: str,
    terms: Terms,
    atr: float,
    price: Decimal,
    now: datetime,
    exits: Exits | None = None,
) -> Plan:
    """What the terms leave out comes from `exits`, or else is the usual stop and target."""
    if exits is None and terms.stop is None:
        entry = _entry(terms.entry, side, price)
        terms = replace(terms, stop=Level(entry - side.sign * STOP_ATR * exact(atr)))
    if exits is None and terms.targets is None:
        terms = replace(terms, targets=(Rung(Level(TARGET_R, Unit.R)),))
    bare = Plan(instrument.pair, side, setup, price, (price, price), exits or Exits(price))
    terms = replace(terms, entry=terms.entry or EntryTerms(Way.NOW))
    # It is given its entry first, so that a position's deadline stays the time that it is.
    return amended(_with_entry(bare, terms, instrument, price), terms, instrument, price, now)


def amended(
    plan: Plan, terms: Terms, instrument: Instrument, price: Decimal, now: datetime, first: Plan | None = None
) -> Plan:
    """With the market at `price`. `first` is the plan before any edit."""
    plan = _with_same_holding(_with_entry(plan, terms, instrument, price), plan, now)
    side, entry, exits = plan.side, plan.entry, plan.exits
    if terms.stop:
        stop = Scale(entry, entry, plan.stop_distance).level(terms.stop, -side.sign)
        exits = replace(
            exits.with_stop(instrument.price(stop)), stop_reason=exits.stop_reason, step_due=exits.step_due
        )
    scale = Scale(entry, entry, abs(entry - exits.stop))
    exits = retargeted(exits, terms, scale, replace(first or plan, entry=entry), instrument)
    if exits.targets != plan.exits.targets:  # an addition's new targets start a new ladder
        exits = exits.taking(exits, ["targets"])
    if terms.trail:
        trail = Trail(instrument.price(terms.trail.distance_from(entry)), started=not exits.leaves_a_rest)
        # A trail from the start is the plan's own way of raising the stop.
        exits = replace(exits, trail=trail, fixed_stop=trail.started and len(exits.targets) > 1)
    if "trail" in terms.off:
        exits = replace(exits.with_stop_at_rest(), fixed_stop=False)
    if terms.fixed_stop is not None:
        exits = replace(exits, fixed_stop=terms.fixed_stop)
    if terms.deadline or "deadline" in terms.off:
        plan = replace(plan, wait=plan.wait and replace(plan.wait, holding=terms.deadline))
        exits = replace(exits, deadline=now + terms.deadline if terms.deadline and not plan.wait else None)
    return _with_zone(replace(plan, exits=exits), instrument, anew=terms.entry is not None)


def retargeted(exits: Exits, terms: Terms, scale: Scale, planned: Plan, instrument: Instrument) -> Exits:
    """A rest that the new targets leave trails, by default at the stop's distance."""
    if terms.targets is None and terms.take is None:
        return exits
    given = terms.targets
    if given is None:
        given = tuple(Rung(Level(target.price)) for target in exits.targets)
    if terms.take and (len(given) != 1 or given[0].part or terms.number):
        raise UserError("`take` goes with one target. In a ladder, write each share after its target.")
    prices = [instrument.price(scale.level(rung.level, planned.side.sign)) for rung in given]
    for level in (rung.level.amount for rung in terms.targets or () if rung.level.unit is Unit.PRICE):
        if not scale.price / FARTHEST_TARGET < level < scale.price * FARTHEST_TARGET:
            raise UserError(
                f"A target at {plain(level)} looks like a slip: the price is {plain(scale.price)}."
            )
    wanted = [rung.part or terms.take for rung in given]
    if terms.number:
        targets = _with_one_changed(exits, terms.number, prices, wanted)
    elif wanted == [None] and len(exits.targets) == 1:
        targets = (replace(exits.targets[0], price=prices[0]),)
    else:
        targets = ladder(zip(prices, _filled_in(wanted), strict=True))
    exits = with_targets(exits, targets, planned, instrument)
    if exits.leaves_a_rest and exits.trail is None and any(wanted):
        return replace(exits, trail=Trail(instrument.price(scale.r), started=False))
    return exits


def _filled_in(wanted: list[Decimal | None]) -> list[Decimal]:
    """The targets without a share split the rest equally."""
    if len(wanted) > MOST_TARGETS:
        most = f"A ladder has at most {MOST_TARGETS} targets, not {len(wanted)}."
        raise UserError(f"{most} A share goes in brackets after its target, as in 5% (30%).")
    given, open_count = sum(filter(None, wanted), ZERO), wanted.count(None)
    if given > ONE or (open_count and given == ONE):
        left_out = ", which leaves nothing for the other targets" if open_count else ""
        raise UserError(f"The shares add up to {plain(given * 100)}%{left_out}.")
    whole = given if len(wanted) > 1 and not open_count and given >= _NEARLY_ALL else ONE
    return [part / whole if part else (ONE - given) / open_count for part in wanted]


def _with_one_changed(
    exits: Exits, number: int, prices: list[Decimal], wanted: list[Decimal | None]
) -> tuple[Target, ...]:
    """One that is removed gives its part to the next, or to the one before if it was the last."""
    index, count = number - 1 - len(exits.reached), len(exits.targets)
    if not 0 <= index < count:
        raise UserError(f"TP {number} has been taken." if index < 0 else f"There is no TP {number}.")
    if len(prices) > 1 or any(wanted):
        raise UserError(f"Give TP {number} one price. To change shares, write the whole ladder.")
    levels, shares = [target.price for target in exits.targets], parts(exits.targets)
    levels[index : index + 1] = prices
    if not prices:
        freed = shares.pop(index)
        if shares:
            shares[min(index, count - 2)] += freed
    return ladder(zip(levels, shares, strict=True))


def _entry(terms: EntryTerms | None, side: Side, price: Decimal) -> Decimal:
    """A zone is sized for its worse edge."""
    return max(terms.prices if terms else (), key=lambda level: level * side.sign, default=price)


def _with_entry(plan: Plan, terms: Terms, instrument: Instrument, price: Decimal) -> Plan:
    asked, wait = terms.entry, plan.wait
    if asked is None and wait:
        plan = replace(plan, wait=replace(wait, price=price, touched=False))
    elif asked is None:
        plan = replace(plan, entry=price)
    elif asked.way is Way.NOW:
        plan = replace(plan, entry=instrument.price(price), wait=None)
    else:
        low, high = (instrument.price(level) for level in (asked.prices[0], asked.prices[-1]))
        entry, kind = instrument.price(_entry(asked, plan.side, price)), _kind(asked, plan.side, price)
        wait = replace(wait, kind=kind, price=price, touched=False) if wait else Wait(kind, price)
        plan = replace(plan, entry=entry, zone=(low, high), wait=wait)
    if terms.valid is None:
        return plan
    if plan.wait is None:
        raise UserError("`valid` is for an entry that waits. Add `at`, `above` or `below` and its price.")
    return replace(plan, wait=replace(plan.wait, valid=terms.valid))


def _with_same_holding(plan: Plan, before: Plan, now: datetime) -> Plan:
    """The deadline of a plan that waits counts from its entry, and any other's from now."""
    if before.wait and not plan.wait:
        return replace(plan, exits=before.entered(plan.entry, now).exits)
    if plan.wait and not before.wait and plan.exits.deadline and plan.exits.deadline > now:
        wait = replace(plan.wait, holding=plan.exits.deadline - now)
        return replace(plan, wait=wait, exits=replace(plan.exits, deadline=None))
    return plan


def _kind(asked: EntryTerms, side: Side, price: Decimal) -> WaitKind:
    if len(set(asked.prices)) > 1:
        return WaitKind.ZONE
    if asked.way is Way.AT:  # a buy "at" a higher price waits for it, where a limit order would buy now
        return WaitKind.LIMIT if side.has_reached(price, asked.prices[0]) else WaitKind.BREAKOUT
    return WaitKind.BREAKOUT if asked.way == side.winning_way else WaitKind.LIMIT


def _with_zone(plan: Plan, instrument: Instrument, *, anew: bool) -> Plan:
    """Most zones depend on the stop. That of a plan to enter now stays, unless its entry was given `anew`."""
    entry, drift = plan.entry, abs(plan.stop_distance) * MAX_DRIFT
    if plan.wait is None:
        edges = (entry - drift, entry + drift) if anew else plan.zone
    elif plan.wait.kind is WaitKind.ZONE:
        edges = plan.zone
    elif plan.wait.kind is WaitKind.LIMIT:
        edges = entry, plan.exits.stop
    else:
        edges = entry, entry + plan.side.sign * drift
    zone = instrument.price(min(edges), toward=-1), instrument.price(max(edges), toward=1)
    return replace(plan, zone=zone)
