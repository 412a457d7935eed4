"""The Analyst reads the chart and says whether there is a setup."""

from typing import Literal

from agents.roles.case import Case, entry_line
from agents.runtime.answers import Answer, Fraction, Phrase, Prose
from agents.runtime.runner import Agent
from market.text import rounded

INSTRUCTIONS = """\
You are the technical analyst on a crypto swing-trading desk. Judge whether this market offers a trade now.
Work top down: higher-timeframe trend, then structure and room to the next level, then the trigger candle, \
then momentum and volume. Distrust breakouts on weak volume, entries stretched far from the averages, and \
mid-range trades in chop. A flagged setup is a candidate, not evidence. HOLD is a good answer.
Use only the data given. Confidence in your recommendation is 0 to 1."""


class Observation(Answer):
    pair: str
    setup: Literal["pullback", "breakout", "reversal", "range", "none"]
    trend: Literal["up", "down", "sideways"]
    trend_strength: Literal["weak", "moderate", "strong"]
    readings: list[Phrase]
    explanation: Prose
    recommendation: Literal["LONG", "SHORT", "HOLD"]
    confidence: Fraction

    def __str__(self) -> str:
        verdict = f"{self.recommendation} {self.confidence:.2f}, setup {self.setup}"
        readings = "; ".join(self.readings)
        return f"{verdict}, {self.trend_strength} {self.trend} trend. {readings}. {self.explanation}"


def prompt(case: Case) -> str:
    recent = case.view.candles[-3:]
    candles = "; ".join(" ".join(map(rounded, row[1:5])) for row in recent.rows)
    flagged = None
    if case.idea:
        source = "proposed from outside the desk" if case.fixed else case.signal
        flagged = f"Candidate: {case.idea.side}, {source}."
        if case.idea.wait:
            flagged += f" It enters {entry_line(case.idea)}: judge the trade from there."
    return case.prompt(
        "analyst",
        case.levels_line(),
        f"Last closed candles, OHLC: {candles}",
        "Readings: " + ", ".join(f"{name} {value:g}" for name, value in case.view.readings.items()),
        flagged or "No setup is flagged.",
        f"List at most {case.policy.max_indicators} readings that matter now, a few words each.",
    )


ANALYST = Agent("analyst", Observation, INSTRUCTIONS, prompt, lambda case, seen: case.other_pair(seen.pair))
