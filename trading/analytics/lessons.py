"""A lesson is a claim about a kind of trade. Later trades confirm it or retire it.

Lessons reach prompts and nothing else, so none can loosen a limit.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from difflib import SequenceMatcher
from enum import StrEnum
from math import isclose

from trading.analytics.evidence import Estimate, Sample, difference, mean_of
from trading.analytics.shadow_book import EntryFeatures, ShadowTrade, samples, takeable

LONGEST = 140  # characters
ALLOWANCE = 320  # characters for one agent: 80 tokens
LEVEL = 0.99  # stricter than usual, because a lesson is looked at again after every trade
FAIR_TRIAL, LAST_CHANCE = 30, 120  # matching trades
UNTESTED_LIFE = timedelta(days=90)
OWNERS = "owner"  # the kind of a lesson that the owner typed

# The readings that a lesson can test, as the owner calls them.
READINGS = {
    "rsi": "RSI",
    "adx": "ADX",
    "cmf": "CMF",
    "volume_ratio": "volume ratio",
    "btc_trend": "BTC trend",
    "strength_vs_btc_pct": "strength against BTC",
    "room_atr": "room",
    "funding_pct": "funding",
    "oi_change_pct": "open interest change",
    "spread_pct": "spread",
}
_UNITS = {"pct": "%", "atr": " ATR"}
_FINE_READINGS = ("funding_pct", "spread_pct")  # usually about 0.01

_READERS = {
    "entry": ("analyst", "risk"),
    "regime": ("analyst", "strategist"),
    "exit": ("strategist",),
    "risk": ("risk", "strategist"),
    OWNERS: ("analyst", "strategist", "risk"),
}


class Status(StrEnum):
    CONFIRMED = "confirmed"
    PROBATION = "on probation"
    RETIRED = "retired"


class Remedy(StrEnum):
    """Another way to exit, which each later trade's post-mortem is asked about."""

    WIDER_STOP = "a stop half as wide again"
    EARLY_PROFIT = "all sold at +1R"


@dataclass(frozen=True)
class Alternatives:
    """For one closed trade, the R that each remedy would have added."""

    opened_at: datetime
    features: EntryFeatures
    gains: dict[Remedy, float]


@dataclass(frozen=True)
class Condition:
    """Which trades a lesson is about. An empty part matches all."""

    coin: str = ""
    regime: str = ""
    setup: str = ""
    reading: str = ""
    below: bool = True
    threshold: float = 0

    def __str__(self) -> str:
        reading = READINGS.get(self.reading, self.reading.replace("_", " "))
        unit = _UNITS.get(self.reading.rpartition("_")[2], "") if self.reading in READINGS else ""
        bound = reading and f"with {reading} {'below' if self.below else 'above'} {self.threshold:g}{unit}"
        market = self.regime and f"in {self.regime} markets"
        return " ".join(filter(None, (self.coin, f"{self.setup or 'trade'}s", bound, market)))

    def applies_in(self, at_entry: EntryFeatures) -> bool:
        return self.coin in ("", at_entry.coin) and self.regime in ("", at_entry.regime)

    def can_judge(self, at_entry: EntryFeatures) -> bool:
        """A trade without the reading is evidence for neither side."""
        return not self.reading or self.reading in at_entry.readings

    def holds(self, at_entry: EntryFeatures) -> bool:
        if not self.applies_in(at_entry) or self.setup not in ("", at_entry.setup):
            return False
        if (value := at_entry.readings.get(self.reading)) is None:
            return not self.reading
        return value < self.threshold if self.below else value > self.threshold

    def resembles(self, other: "Condition") -> bool:
        grain = 0.002 if self.reading in _FINE_READINGS else 0.02
        near = isclose(self.threshold, other.threshold, rel_tol=0.15, abs_tol=grain)
        return near and replace(other, threshold=self.threshold) == self


@dataclass(frozen=True)
class Lesson:
    """`claim` is -1 if such trades do worse than the rest, 1 if better, and 0 if code cannot test it.

    With a `remedy`, the claim is that they would do better with that exit than with their own.
    `evidence` is how much better they have done, in R, since the lesson was written.
    """

    text: str
    kind: str
    at: datetime
    condition: Condition = field(default_factory=Condition)
    claim: int = 0
    cites: tuple[int, ...] = ()
    id: int = 0
    status: Status = Status.PROBATION
    pinned: bool = False
    evidence: Estimate | None = None
    remedy: Remedy | None = None

    @property
    def testable(self) -> bool:
        return self.claim != 0 and (self.remedy is not None or self.condition != Condition())

    def repeats(self, other: "Lesson") -> bool:
        """Whether the newer `other` says the same. The owner's words are meant exactly."""
        exact = other.kind == OWNERS
        if self.testable and other.testable:
            alike = self.condition == other.condition if exact else self.condition.resembles(other.condition)
            return alike and (self.claim, self.remedy) == (other.claim, other.remedy)
        mine, theirs = (lesson.text.lower().rstrip(".").split() for lesson in (self, other))
        alike = SequenceMatcher(None, mine, theirs).ratio() >= (1 if exact else 0.8)
        return alike and self.condition.coin == other.condition.coin


def all_judged(
    lessons: Iterable[Lesson], now: datetime, trades: list[Alternatives], shadows: list[ShadowTrade]
) -> list[Lesson]:
    return [judged(lesson, shadows, now, trades) for lesson in lessons]


def judged(
    lesson: Lesson, shadows: Iterable[ShadowTrade], now: datetime, trades: Iterable[Alternatives] = ()
) -> Lesson:
    """Scored only on trades that began after it was written. A pinned one is scored, but never retired."""
    if not lesson.testable:
        stale = not lesson.pinned and now - lesson.at > UNTESTED_LIFE
        return replace(lesson, status=Status.RETIRED) if stale else lesson
    evidence = (
        _gain_from(lesson.remedy, lesson, trades) if lesson.remedy else _lead_over_rest(lesson, shadows)
    )
    if evidence.sign == lesson.claim:
        return replace(lesson, status=Status.CONFIRMED, evidence=evidence)
    fairly_tried = evidence.margin is not None and evidence.count >= FAIR_TRIAL
    unsupported = fairly_tried and evidence.mean * lesson.claim <= 0
    failed = evidence.sign == -lesson.claim or unsupported or evidence.count >= LAST_CHANCE
    status = Status.RETIRED if failed and not lesson.pinned else Status.PROBATION
    return replace(lesson, status=status, evidence=evidence)


def _lead_over_rest(lesson: Lesson, shadows: Iterable[ShadowTrade]) -> Estimate:
    split: dict[bool, list[ShadowTrade]] = {True: [], False: []}
    for shadow in shadows:
        if shadow.at > lesson.at and lesson.condition.can_judge(shadow.features):
            split[lesson.condition.holds(shadow.features)].append(shadow)
    matching, others = (samples(takeable(group)) for group in split.values())
    return difference(matching, others, LEVEL)


def _gain_from(remedy: Remedy, lesson: Lesson, trades: Iterable[Alternatives]) -> Estimate:
    later = (each for each in trades if each.opened_at > lesson.at and lesson.condition.holds(each.features))
    return mean_of([Sample(trade.opened_at.toordinal(), trade.gains[remedy]) for trade in later], LEVEL)


def fitting(lessons: Sequence[Lesson], agent: str, now: EntryFeatures) -> list[str]:
    """The few that this agent should read, best first, within its allowance."""
    candidates = [
        lesson
        for lesson in lessons
        if lesson.status is not Status.RETIRED
        and agent in _READERS[lesson.kind]
        and lesson.condition.applies_in(now)
    ]
    candidates.sort(
        key=lambda c: (c.pinned, c.condition.holds(now), c.status is Status.CONFIRMED, c.at), reverse=True
    )
    chosen, room = [], ALLOWANCE
    for lesson in candidates:
        proof = "confirmed" if lesson.status is Status.CONFIRMED else "unproven"
        standing = "the owner's" if lesson.pinned else proof
        if len(line := f"({standing}) {lesson.text}") <= room:
            chosen.append(line)
            room -= len(line)
    return chosen
