"""The Analyst reads the chart and says whether there is a setup."""

from typing import Literal

from agents.case.case import Case
from agents.runtime.answers import Answer, Confidence, Phrase, PriceOrNone, Prose, Remark
from agents.runtime.runner import Agent

INSTRUCTIONS = """\
You are the technical analyst on a crypto swing-trading desk. Judge whether this market offers a trade \
now, or whether the plan that you are shown is worth taking.
Work top down: the daily trend and BTC, then structure, then the latest candles and their volume. For a \
strategy's signal you are told what is normal for its kind: look for what is unusual about this one, and \
recommend HOLD only for that. For anybody else's plan, ask whether the chart supports its direction and \
entry.
Give the best reason for the trade and the best against it. With HOLD, say in would_change what would \
change your mind, and give the price to watch for it; otherwise leave that empty and the price 0.
Use only the data given. Confidence in your recommendation is 0 to 1."""


class Observation(Answer):
    pair: str
    setup: Literal["pullback", "breakout", "reversal", "range", "none"]
    trend: Literal["up", "down", "sideways"]
    trend_strength: Literal["weak", "moderate", "strong"]
    readings: list[Phrase]
    unusual: Remark = ""
    explanation: Prose
    reason_for: Remark = ""
    reason_against: Remark = ""
    recommendation: Literal["LONG", "SHORT", "HOLD"]
    confidence: Confidence
    would_change: Remark = ""
    watch_price: PriceOrNone = None


def prompt(case: Case) -> str:
    flagged = "No setup is flagged."
    if case.idea:
        source = case.signal if case.idea.strategy or not case.fixed else "somebody's own plan"
        source += ", whose levels are fixed" * case.fixed
        flagged = f"Candidate: {case.idea.side}, {source}."
    most = f"List at most {case.policy.max_indicators} readings that matter now, a few words each."
    return case.prompt("analyst", *case.brief(case.idea), flagged, most)


ANALYST = Agent("analyst", Observation, INSTRUCTIONS, prompt, lambda case, seen: case.other_pair(seen.pair))
