"""How a position ends: its exits, the reasons that it can close for, and the rules that act on a price.

Live trading, paper, the backtest and the shadow book all ask `RULES`. A new kind of exit is a class there,
with a `CloseReason` and, for its parameter or its state, fields with defaults in `Exits`.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from enum import StrEnum

from market.pairs import ONE, ZERO, Instrument, Side
from trading.model.close_rule import CloseRule, Ruling
from trading.model.ladder import Target, merged

TRAIL_STEP = Decimal("0.1")  # each move is a request to the exchange, so small gains are saved up


class CloseReason(StrEnum):
    """Why a position, or a part of it, was sold."""

    STOP = "stop"
    MOVED_STOP = "moved stop"
    TRAILING_STOP = "trailing stop"
    STEPPED_STOP = "stepped stop"  # at break-even or an earlier target of a ladder
    MISSED_STEP = "missed step"  # price was past that step before the stop could be moved there
    OWNER_STOP = "your stop"  # one that the owner placed in the exchange's app
    TARGET = "target"
    DEADLINE = "deadline"
    STRATEGY = "strategy exit"  # its rule for each close said so
    MANUAL = "manual"
    PANIC = "panic"
    NO_STOP = "no stop"  # the exchange would not take one
    TOO_SMALL = "too small"
    OUTSIDE = "outside"
    RECOVERED = "recovered"  # by an order of ours that these books had no record of
    FEES = "fees"  # the coins paid the fees of other trades
    LIQUIDATION = "liquidation"
    WRITTEN_OFF = "written off"
    RELEASED = "released"  # adopted coins went back to the owner
    END_OF_DATA = "end of data"


OUR_STOPS = CloseReason.STOP, CloseReason.MOVED_STOP, CloseReason.TRAILING_STOP, CloseReason.STEPPED_STOP


@dataclass(frozen=True)
class Trail:
    """The stop follows price at `distance`. Until it has `started`, it waits while any target is left."""

    distance: Decimal
    started: bool = True
    scales: bool = False  # it was measured from the way to the last target, and narrows with that
    paused: bool = False  # it would have undone a wider stop, so only the last target starts it again


@dataclass(frozen=True)
class Exits:
    """`targets` come nearest first. `stop_reason` is what a sale at the stop will be called.

    On a ladder the stop steps up behind each target, unless it is a `fixed_stop`.
    """

    stop: Decimal
    targets: tuple[Target, ...] = ()
    trail: Trail | None = None
    deadline: datetime | None = None
    stop_reason: CloseReason = CloseReason.STOP
    fixed_stop: bool = False
    reached: tuple[Decimal, ...] = ()  # the targets that have been taken
    step_due: bool = False  # the stop does not yet rest where the last of those puts it
    rule: CloseRule | None = None

    @property
    def steps(self) -> bool:
        return not self.fixed_stop and len(self.reached) + len(self.targets) > 1

    @property
    def leaves_a_rest(self) -> bool:
        return bool(self.targets) and self.targets[-1].share < ONE

    @property
    def next_target(self) -> Target | None:
        return self.targets[0] if self.targets else None

    @property
    def active_trail(self) -> Trail | None:
        trail = self.trail
        return trail if trail and not trail.paused and (trail.started or not self.targets) else None

    def with_stop(self, price: Decimal, reason: CloseReason = CloseReason.MOVED_STOP) -> "Exits":
        if price == self.stop:
            return self
        moved = replace(self, stop=price, stop_reason=reason)
        if reason is not CloseReason.MOVED_STOP:
            return moved
        # The owner's own move wins.
        return replace(
            moved, step_due=False, rule=self.rule and self.rule.after_owner_moved(self.stop, price)
        )

    def with_stop_at_rest(self) -> "Exits":
        """Neither a trail nor a strategy moves it any more."""
        return replace(self, trail=None, rule=self.rule and replace(self.rule, paused=True))

    def after(self, ruling: Ruling) -> "Exits":
        return replace(self, rule=self.rule and self.rule.after(ruling))

    def differences(self, other: "Exits") -> tuple[str, ...]:
        """The names of the terms that they do not share."""
        names = "stop", "targets", "trail", "deadline", "fixed_stop"
        return tuple(name for name in names if getattr(self, name) != getattr(other, name))

    def taking(self, other: "Exits", names: Collection[str]) -> "Exits":
        exits = self.with_stop(other.stop) if "stop" in names else self
        exits = replace(exits, reached=(), step_due=False) if "targets" in names else exits
        return replace(exits, **{name: getattr(other, name) for name in names})

    def after_target(self) -> "Exits":
        """Once the last has been taken, the trail runs for good."""
        trail = self.trail
        if trail and not self.targets[1:]:
            trail = replace(trail, started=True, paused=False)
        reached = (*self.reached, *(target.price for target in self.targets[:1]))
        return replace(self, targets=self.targets[1:], trail=trail, reached=reached, step_due=self.steps)

    def step(self, side: Side, break_even: Decimal) -> Decimal | None:
        """Where the latest target puts the stop: at the one before it, or at break-even if that is better."""
        *earlier, latest = self.reached
        behind = (level for level in (*earlier, break_even) if not side.has_reached(level, latest))
        return max(behind, key=lambda level: level * side.sign, default=None)


@dataclass(frozen=True)
class Tick:
    """What the rules are asked about. Without a price, only the clock can close a position."""

    instrument: Instrument
    side: Side
    entry: Decimal  # the average price paid
    price: Decimal | None
    now: datetime
    quantity: Decimal | None = None  # what can be sold; None while an order is changing that
    break_even: Decimal | None = None  # known while a step is due
    resting_stop: Decimal | None = None


@dataclass(frozen=True)
class Sell:
    share: Decimal  # of what is open
    reason: CloseReason


Reaction = Sell | Exits  # a sale, or the exits from now on


@dataclass(frozen=True)
class Trigger:
    """A rule cannot react until one of these is reached, so a simulation skips ahead to the first."""

    better: Decimal | None = None  # this price, or one more in the position's favour
    worse: Decimal | None = None  # this price, or one more against it
    time: datetime | None = None


class ExitRule(ABC):
    @abstractmethod
    def react(self, exits: Exits, tick: Tick) -> Reaction | None:
        """Asked again after each reaction, so it must give None once it has nothing more to change."""

    def trigger(self, exits: Exits, side: Side, entry: Decimal) -> Trigger:
        """The default is for a rule that reacts only along with another."""
        return Trigger()

    def after_sale(self, exits: Exits, reason: CloseReason) -> Exits:
        """The exits once a part has been sold. A rule that sells a part notes it here, or it sells again."""
        return exits


class SmallParts(ExitRule):
    """A partial fill or a close by hand can leave too little for every target of a ladder."""

    def react(self, exits: Exits, tick: Tick) -> Reaction | None:
        if len(exits.targets) < 2 or not tick.quantity:
            return None
        targets = merged(exits.targets, tick.quantity, tick.instrument, min(exits.stop, tick.entry))
        return None if targets == exits.targets else replace(exits, targets=targets)


class SteppedStop(ExitRule):
    """Until the exchange has moved the stop, the desk itself sells at the step."""

    def react(self, exits: Exits, tick: Tick) -> Reaction | None:
        if not (exits.step_due and tick.break_even and tick.resting_stop):
            return None
        side, step = tick.side, exits.step(tick.side, tick.break_even)
        if step is None or side.has_reached(tick.resting_stop, step):
            return replace(exits, step_due=False)
        if tick.price and side.is_stopped(tick.price, step):
            return Sell(ONE, CloseReason.MISSED_STEP)
        if tick.price and not side.has_reached(exits.stop, step):
            return exits.with_stop(step, CloseReason.STEPPED_STOP)
        return None


class TakeProfit(ExitRule):
    def react(self, exits: Exits, tick: Tick) -> Reaction | None:
        target = exits.next_target
        if target and tick.price and tick.side.has_reached(tick.price, target.price):
            return Sell(target.share, CloseReason.TARGET)
        return None

    def trigger(self, exits: Exits, side: Side, entry: Decimal) -> Trigger:
        return Trigger(better=exits.targets[0].price if exits.targets else None)

    def after_sale(self, exits: Exits, reason: CloseReason) -> Exits:
        return exits.after_target() if reason is CloseReason.TARGET else exits


class Deadline(ExitRule):
    def react(self, exits: Exits, tick: Tick) -> Reaction | None:
        return Sell(ONE, CloseReason.DEADLINE) if exits.deadline and tick.now >= exits.deadline else None

    def trigger(self, exits: Exits, side: Side, entry: Decimal) -> Trigger:
        return Trigger(time=exits.deadline)


class StrategyRule(ExitRule):
    """Carries out the latest ruling. Until the exchange has raised the stop, the desk itself sells there."""

    def react(self, exits: Exits, tick: Tick) -> Reaction | None:
        if (rule := exits.rule) is None:
            return None
        if rule.latest.exit:
            return Sell(ONE, CloseReason.STRATEGY)
        stop = tick.instrument.price(rule.latest.stop)
        if rule.paused or not tick.price or tick.side.is_stopped(stop, exits.stop):
            return None
        if tick.side.is_stopped(tick.price, stop):
            return Sell(ONE, CloseReason.MISSED_STEP)
        # Outside the exchange's price band, it would be put nearer than the strategy wants it.
        within_band = stop >= tick.instrument.lowest_stop(tick.price)
        return exits.with_stop(stop, CloseReason.TRAILING_STOP) if within_band else None


class TrailingStop(ExitRule):
    def react(self, exits: Exits, tick: Tick) -> Reaction | None:
        moved = trailed(exits, tick.instrument, tick.side, tick.price) if tick.price else exits
        return None if moved is exits else moved

    def trigger(self, exits: Exits, side: Side, entry: Decimal) -> Trigger:
        trail = exits.active_trail
        return Trigger(better=exits.stop + side.sign * trail.distance * (1 + TRAIL_STEP) if trail else None)


# The first to react wins.
RULES = [SmallParts(), SteppedStop(), TakeProfit(), Deadline(), StrategyRule(), TrailingStop()]


def reactions(exits: Exits, tick: Tick) -> Iterator[Reaction]:
    """Yields nothing once price is past the stop. The stop itself is no rule: it rests with the broker."""
    if not (tick.price and tick.side.is_stopped(tick.price, exits.stop)):
        yield from filter(None, (rule.react(exits, tick) for rule in RULES))


def after_sale(exits: Exits, reason: CloseReason) -> Exits:
    """What the rules make of the exits once a part has been sold for that reason."""
    for rule in RULES:
        exits = rule.after_sale(exits, reason)
    return exits


def triggers(exits: Exits, side: Side, entry: Decimal) -> list[Trigger]:
    """Every price and time at which something can happen next."""
    return [Trigger(worse=exits.stop), *(rule.trigger(exits, side, entry) for rule in RULES)]


def trailed(exits: Exits, instrument: Instrument, side: Side, price: Decimal) -> Exits:
    """The same object unless the stop has a step to take. It never moves back."""
    if (trail := exits.active_trail) is None:
        return exits
    stop = instrument.price(price - side.sign * trail.distance, toward=-side.sign)
    gained = max(ZERO, (stop - exits.stop) * side.sign)
    if gained < trail.distance * TRAIL_STEP:
        return exits
    return exits.with_stop(stop, CloseReason.TRAILING_STOP)
