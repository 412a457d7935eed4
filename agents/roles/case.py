"""The facts that the agents judge, and the lines in which prompts state them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal

from agents.runtime.policy import Policy
from market.analysis.study import Trend, View
from market.clock import DAY, Timeframe
from market.news.calendar import Outlook
from market.news.feeds import Digest
from market.pairs import Instrument, Pair
from market.text import plain, rounded, sanitize
from trading.model.plan import Denial, Plan, Sizing, WaitKind
from trading.risk.portfolio import Limits, Portfolio

_DEPTHS = {
    "fast": "Explain in one short sentence.",
    "standard": "Check your answer against the data once before giving it. Explain in two sentences.",
    "deep": "Weigh the strongest evidence on each side first. Explain in up to four sentences.",
}


@dataclass(frozen=True)
class Case:
    """`idea` is the signal's default plan or somebody's own; with `fixed`, its levels may not be changed.

    `size` is code's arithmetic for any plan. `background` is outside text for the Strategist.
    The headlines in `news` come with those of most concern to the desk first.
    """

    card: int
    now: datetime
    view: View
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
    lessons: Mapping[str, Sequence[str]] = field(default_factory=dict)
    background: Sequence[str] = ()
    news: Digest = field(default_factory=Digest)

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
        return f"{self.pair} {view.timeframe} ({sides}). {facts}"

    def levels_line(self) -> str:
        support = ", ".join(map(rounded, self.view.levels.support)) or "none"
        resistance = ", ".join(map(rounded, self.view.levels.resistance)) or "none"
        return f"Support: {support}. Resistance: {resistance}."

    def prompt(self, agent: str, *lines: str | None) -> str:
        lessons = [f"Lesson from past trades: {lesson}" for lesson in self.lessons.get(agent, ())]
        return "\n".join(filter(None, (self.market_line(), *lines, *lessons, _DEPTHS[self.policy.depth])))

    def other_pair(self, named: str) -> str | None:
        """The fault, if an answer names a pair that is not this one."""
        spellings = {self.pair.base + tail for tail in ("", self.pair.quote, self.pair.quote * 2)}
        if "".join(filter(str.isalnum, named.upper())) in spellings:
            return None
        return f"the answer is about {sanitize(named, 20)!r}, not {self.pair}"


def plan_line(plan: Plan) -> str:
    target = ", ".join(plain(target.price) for target in plan.exits.targets) or "none"
    return f"{plan.side} ({plan.setup}) {entry_line(plan)}, stop {plain(plan.exits.stop)}, target {target}"


def entry_line(plan: Plan) -> str:
    if plan.wait and plan.wait.kind is WaitKind.ZONE:
        return "only once price is within {} to {}".format(*map(plain, plan.zone))
    return f"{'only once price reaches' if plan.wait else 'at'} {plain(plan.entry)}"
