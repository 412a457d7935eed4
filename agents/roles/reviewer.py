"""The Reviewer studies closed trades and missed ones, and makes claims that code can test."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from agents.runtime.answers import Answer, Phrase, Prose
from agents.runtime.runner import Agent
from market.text import duration, sanitize
from trading.analytics.lessons import LONGEST, Condition, Lesson, Remedy
from trading.analytics.post_mortem import PostMortem
from trading.analytics.shadow_book import EntryFeatures

INSTRUCTIONS = f"""\
You review a crypto desk's closed trades, and the trades that it passed up. Judge each by what was known \
at entry: good trades lose too, and a veto can be wrong. Give at most two lessons, or none if the results \
look like ordinary variance or a known lesson covers them.
A lesson is one specific sentence of under {LONGEST} characters, and cites the ids of its trades. State its \
condition in the fields too, because code tests it on later trades: whether to avoid or favour trades of \
that setup and regime whose reading is below or above the threshold. Keep it as broad as the evidence \
allows: use any and none for the parts that do not matter.
A trade's path tells a bad entry from a bad exit. If trades were stopped by a wick and then reached their \
target, advise widen stop. If they were 1R up and gave it back, advise take profit sooner. Each is tested \
by what that exit would have made on later trades, winners included. The path is no reading: only what \
is listed at entry can be a condition.
Readings ending in _pct are percentages, and in _atr multiples of the ATR. btc_trend is 1 up, 0 flat or -1 \
down; room is the way to the next level; funding is for eight hours; oi is open interest, over a day."""

_REMEDIES = {"widen stop": Remedy.WIDER_STOP, "take profit sooner": Remedy.EARLY_PROFIT}


class Finding(Answer):
    lesson: Prose
    kind: Literal["entry", "exit", "risk", "regime"]
    trades: list[int]
    advice: Literal["avoid", "favour", "widen stop", "take profit sooner", "other"]
    coin: Phrase
    setup: Literal["any", "pullback", "breakout"]
    regime: Literal["any", "trending", "choppy", "volatile"]
    reading: Phrase
    comparison: Literal["below", "above"]
    threshold: float


class Review(Answer):
    lessons: list[Finding]


@dataclass(frozen=True)
class Subject:
    """Figures only: the agents' words may echo a headline, and news must never become a lesson."""

    card: int
    features: EntryFeatures
    plan: str
    fate: str
    r: float
    path: PostMortem | None = None
    closed_at: datetime | None = None


@dataclass(frozen=True)
class Brief:
    subjects: Sequence[Subject]
    known: Sequence[Lesson]

    def lesson(self, finding: Finding, now: datetime) -> Lesson:
        """A coin or reading that the trades do not have is left out of the condition."""
        cited = self.cited(finding)
        reading = finding.reading.lower()
        measured = any(reading in subject.features.readings for subject in cited)
        condition = Condition(
            coin=next((s.features.coin for s in cited if s.features.coin == finding.coin.upper()), ""),
            regime=finding.regime.removeprefix("any"),
            setup=finding.setup.removeprefix("any"),
            reading=reading if measured else "",
            below=finding.comparison == "below" or not measured,
            threshold=finding.threshold if measured else 0,
        )
        testable = measured or reading in ("", "none")
        claim = {"avoid": -1, "other": 0}.get(finding.advice, 1) if testable else 0
        cards = tuple(subject.card for subject in cited)
        remedy = _REMEDIES.get(finding.advice)
        kind = "exit" if remedy else finding.kind  # so that it reaches whoever sets the exits
        return Lesson(sanitize(finding.lesson, LONGEST), kind, now, condition, claim, cards, remedy=remedy)

    def cited(self, finding: Finding) -> list[Subject]:
        """A review of one trade need not name it."""
        return [each for each in self.subjects if each.card in finding.trades or len(self.subjects) == 1]


def prompt(brief: Brief) -> str:
    lines = []
    for subject in brief.subjects:
        seen = subject.features
        readings = ", ".join(f"{name} {value:g}" for name, value in seen.readings.items())
        trade = f"Trade {subject.card}: {seen.coin}, {seen.regime}, {subject.plan}"
        lines += [f"{trade}. At entry: {readings}.", f"  {subject.fate}: {subject.r:+.2f}R."]
        if subject.path and subject.closed_at:
            lines += [f"  {line}" for line in _path_lines(subject.path, subject.closed_at)]
    return "\n".join([*lines, *(f"Known lesson ({lesson.status}): {lesson.text}" for lesson in brief.known)])


def _path_lines(path: PostMortem, closed_at: datetime) -> Iterator[str]:
    extremes = f"best {path.best_r:+.2f}R", f"worst {path.worst_r:+.2f}R"
    yield f"In the trade: {', then '.join(extremes[:: 1 if path.best_at <= path.worst_at else -1])}."
    if not (followed := path.followed_until - closed_at):
        return
    moves = f"best {path.after_best_r:+.2f}R, worst {path.after_worst_r:+.2f}R"
    yield f"In the {duration(followed)} after, from the exit: {moves}."
    if path.target_at:
        what = "Stopped by a wick, then" if path.wicked else "It then"
        dip = f"{path.worst_before_target_r:+.2f}R from the exit at worst on the way"
        yield f"{what} reached the first target in {duration(path.target_at - closed_at)}, {dip}."
    elif path.target:
        yield "It never reached the first target."
    if path.wider_stop_r is not None:
        wider = f"With {Remedy.WIDER_STOP}, at the same risk: {path.wider_stop_r:+.2f}R."
        yield f"{wider} With {Remedy.EARLY_PROFIT}: {path.early_profit_r:+.2f}R."


def cites_its_trades(brief: Brief, review: Review) -> str | None:
    if all(finding.lesson and brief.cited(finding) for finding in review.lessons):
        return None
    return "each lesson needs its sentence, and the ids of trades listed here"


REVIEWER = Agent("reviewer", Review, INSTRUCTIONS, prompt, cites_its_trades)
