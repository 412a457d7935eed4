"""Decision weighs the others and says go or hold. At depth `deep` it first argues the opposite case."""

from dataclasses import dataclass
from typing import Literal

from agents.case.case import Case, opinion_line
from agents.runtime.answers import Answer, Confidence, PriceOrNone, Prose, Remark
from agents.runtime.runner import Agent
from trading.model.plan import Plan, Sizing
from trading.model.proposal import Opinion

INSTRUCTIONS = """\
You are the head trader on a crypto swing-trading desk. Open this plan as it stands, or HOLD.
Nobody has vetoed it, but agreement among colleagues who read the same chart is not independent evidence. \
Weigh their doubts and any disagreement, and treat a skipped review as unknown. Where you are told what \
is normal for a setup, a doubt counts only if it makes this one unusual. Confidence, 0 to 1, is how sure \
you are of the action, not a win rate: go above 0.75 only when trend, trigger and levels all agree.
The owner decides from your two reasons: give the best for the trade and the best against it. With HOLD, \
say in would_change what would change your mind, and give the price to watch for it; otherwise leave that \
empty and the price 0."""

OPPOSITE_INSTRUCTIONS = """\
You are the desk's devil's advocate. Make the strongest honest case that this trade loses, from the data \
given: what the others overlooked, and how price would get to the stop."""


class Decision(Answer):
    explanation: Prose
    reason_for: Remark = ""
    reason_against: Remark = ""
    action: Literal["OPEN_LONG", "OPEN_SHORT", "HOLD"]
    confidence: Confidence
    would_change: Remark = ""
    watch_price: PriceOrNone = None


class Objection(Answer):
    objection: Prose


@dataclass(frozen=True)
class Brief:
    case: Case
    plan: Plan
    sizing: Sizing
    opinions: tuple[Opinion, ...]
    objection: str = ""


def prompt(brief: Brief) -> str:
    odds = brief.sizing.reward_risk
    tensions = "; ".join(_tensions(brief))
    return brief.case.prompt(
        "decision",
        *brief.case.brief(brief.plan, candles=False),
        f"Reward to risk after costs: {odds:.1f} to 1." if odds else None,
        *map(opinion_line, brief.opinions),
        tensions and f"Disagreement: {tensions}.",
        brief.objection and f"The case against: {brief.objection}",
    )


def _tensions(brief: Brief) -> list[str]:
    against = "down" if brief.plan.side.sign > 0 else "up"
    found = {
        "the plan opposes the higher timeframe": against in brief.case.trends.values(),
        "the analyst is unsure": any(o.confidence is not None and o.confidence < 0.6 for o in brief.opinions),
        "risk has reservations": any(o.warnings for o in brief.opinions if o.agent == "risk"),
    }
    return [tension for tension, present in found.items() if present]


def follows_plan(brief: Brief, decision: Decision) -> str | None:
    opening = f"OPEN_{brief.plan.side.upper()}"
    return None if decision.action in (opening, "HOLD") else f"action must be {opening} or HOLD"


DECISION = Agent("decision", Decision, INSTRUCTIONS, prompt, follows_plan)
OPPOSITE_CASE = Agent("decision", Objection, OPPOSITE_INSTRUCTIONS, prompt)
