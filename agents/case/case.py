"""The facts that the agents judge, and what their prompts have in common."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal

from agents.case import brief
from agents.case.quoted import Facts, Unit
from agents.runtime.policy import Policy
from market.analysis.evidence import Evidence
from market.analysis.study import Trend, View
from market.clock import DAY, Timeframe
from market.currencies import same_money
from market.news.calendar import Outlook
from market.news.feeds import Digest
from market.news.headlines import coins_in
from market.pairs import Instrument, Pair
from market.symbols import read_symbol
from market.text import plain, rounded, sanitize
from trading.analytics.evidence import Estimate
from trading.model.plan import Denial, Plan, Sizing
from trading.model.proposal import Opinion
from trading.risk.portfolio import Limits, Portfolio

_DEPTHS = {
    "fast": "Explain in one short sentence.",
    "standard": "Check your answer against the data once before giving it. Explain in two sentences.",
    "deep": "Weigh the strongest evidence on each side first. Explain in up to four sentences.",
}
_NAMED = "rsi", "adx", "cmf"
_LATEST = 4  # candles whose volume an answer may quote
_MANNER = (
    "Quote only figures that are given here. A reason is one plain line of at most 60 characters, "
    "for a trader's phone: no names of fields."
)


@dataclass(frozen=True)
class Case:
    """`idea` is the signal's default plan or somebody's own; with `fixed`, its levels may not be changed.

    `size` is code's arithmetic for any plan. `record` is the R of the earlier plans from the same source.
    `background` is outside text for the Strategist, and `playbook` the owner's own words for everybody.
    The headlines in `news` come with those of most concern to the desk first.
    """

    card: int
    now: datetime
    evidence: Evidence
    instrument: Instrument
    price: Decimal
    idea: Plan | None
    fixed: bool
    portfolio: Portfolio
    limits: Limits
    size: Callable[[Plan], Sizing | Denial]
    outlook: Outlook
    policy: Policy
    signal: str = ""
    guidance: str = ""  # from the strategy whose signal it is
    record: Estimate | None = None
    playbook: str = ""
    lessons: Mapping[str, Sequence[str]] = field(default_factory=dict)
    background: Sequence[str] = ()
    news: Digest = field(default_factory=Digest)

    @property
    def view(self) -> View:
        return self.evidence.view

    @property
    def pair(self) -> Pair:
        return self.view.pair

    @property
    def trends(self) -> dict[Timeframe, Trend]:
        """At 4h the higher timeframe is the day, and one trend must not be counted twice."""
        view = self.view
        both = {view.study.higher_timeframe: view.higher_trend, DAY: view.daily_trend}
        return both if self.policy.higher_timeframe else {}

    def market_line(self) -> str:
        view = self.view
        trends = "".join(f", {timeframe} trend {trend}" for timeframe, trend in self.trends.items())
        sides = "long or short" if self.pair.perpetual else "spot, long only"
        facts = f"Price {plain(self.price)}, ATR {rounded(view.atr, 4)}, regime {view.regime}{trends}."
        closed = f"The last candle closed at {view.closed_at:%a %Y-%m-%d %H:%M} UTC."
        return f"{self.pair} {view.timeframe} ({sides}). {facts} {closed}"

    def brief(self, plan: Plan | None, *, candles: bool = True) -> list[str]:
        """The same for every agent, but for the plan as it then stands."""
        evidence, daily = self.evidence, self.policy.higher_timeframe
        sizing = self.size(plan) if plan else None
        lines = [self.market_line(), *(brief.candle_lines(evidence, daily=daily) if candles else ())]
        lines += brief.market_lines(evidence, self.price, plan, daily=daily)
        lines.append(brief.book_line(evidence, sizing if isinstance(sizing, Sizing) else None))
        lines.append(brief.releases_line(self.outlook, self.now, brief.likely_holding(plan, evidence)))
        if plan:
            lines += (*brief.plan_lines(plan, self.view.atr), *brief.norm_lines(evidence, plan))
        if self.guidance:
            lines.append(f"This strategy: {self.guidance}")
        if record := self.record:
            margin = "too few to judge" if record.margin is None else f"±{record.margin:.2f}"
            lines.append(
                f"Here, {record.count} plans from this source made {record.mean:+.2f}R each ({margin})."
            )
        return lines

    def prompt(self, agent: str, *lines: str | None) -> str:
        lessons = [f"Lesson from past trades: {lesson}" for lesson in self.lessons.get(agent, ())]
        ending = playbook_line(self.playbook), f"{_DEPTHS[self.policy.depth]} {_MANNER}"
        return "\n".join(filter(None, (*lines, *lessons, *ending)))

    def facts(
        self, prompt: str, plans: Iterable[Plan | None] = (), own: Iterable[Decimal | None] = ()
    ) -> Facts:
        """What an answer to that prompt may quote. `own` are other levels that the answer itself sets."""
        view, price, series = self.view, float(self.price), self.view.study.indicators
        lines = {21: series.ema21, 50: series.ema50, 200: series.ema200}
        readings: dict[str, float] = {name: view.readings[name] for name in _NAMED if name in view.readings}
        averages = {rf"(?:EMA ?{n}|{n}[ -]?EMA)": line.item(view.index) for n, line in lines.items()}
        facts, latest = Facts(prompt, readings, averages, price), view.candles[-_LATEST:]
        facts.allow(Unit.PLAIN, filter(None, own))
        facts.allow(Unit.PERCENT, (100 * (latest.close / latest.open - 1))[-2:].tolist())
        # The brief measures an average from the price, and a trader the price from the average.
        means = (*averages.values(), *map(self.evidence.daily_average, (50, 200)))
        facts.allow(Unit.PERCENT, (100 * (price / mean - 1) for mean in means if mean))
        facts.allow(Unit.MULTIPLE, series.volume_ratio[view.index + 1 - _LATEST : view.index + 1].tolist())
        facts.allow(Unit.ATR, (value for name, value in view.readings.items() if name.endswith("_atr")))
        for plan in filter(None, (self.idea, *plans)):
            exits = [plan.exits.stop, *(target.price for target in plan.exits.targets), *filter(None, own)]
            distances = [abs(level - plan.entry) for level in exits]
            facts.allow(Unit.PLAIN, (*exits, plan.entry, *plan.zone, *distances))
            facts.allow(Unit.PERCENT, (100 * distance / plan.entry for distance in distances))
            facts.allow(Unit.ATR, (float(distance) / view.atr for distance in distances))
            facts.allow(Unit.MULTIPLE, (distance / (plan.stop_distance or 1) for distance in distances))
            if isinstance(sizing := self.size(plan), Sizing):
                facts.allow(Unit.MULTIPLE, [sizing.reward_risk or 0])
        return facts

    def other_pair(self, named: str) -> str | None:
        """The fault, if an answer names a pair that is not this one. "ETH/USDT 4h" and "Ethereum" pass."""
        base, quote = self.pair.base, self.pair.quote
        symbols = filter(None, map(read_symbol, re.split(r"[\s(),]+", named)[:4]))
        if "".join(filter(str.isalnum, named.upper())) in (base, base + quote, base + quote * 2):
            return None
        if any(s.base in (base, base + quote) and same_money(s.quote or quote, quote) for s in symbols):
            return None
        if "/" not in named and set(coins_in(named.title())) == {base}:
            return None
        return f"the answer is about {sanitize(named, 20)!r}, not {self.pair}"


def playbook_line(playbook: str) -> str:
    return playbook and f"The owner's playbook, to follow where it bears on your part: {playbook}"


def opinion_line(opinion: Opinion) -> str:
    """As a colleague reads it."""
    sure = "" if opinion.confidence is None else f", confidence {opinion.confidence:.2f}"
    doubts = filter(None, (opinion.reason_against, *opinion.warnings))
    said = " ".join(filter(None, (opinion.detail, *(f"Doubt: {doubt}." for doubt in doubts))))
    return f"{opinion.agent.capitalize()}: {opinion.verdict}{sure}. {said}".strip()
