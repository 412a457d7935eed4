"""The Risk Officer may veto a sized plan or shrink it, and nothing more."""

from dataclasses import dataclass
from typing import Literal

from pydantic import model_validator

from agents.case.case import Case, opinion_line
from agents.runtime.answers import Answer, Fraction, Prose, Remark
from agents.runtime.runner import Agent
from market.text import money
from trading.model.plan import Plan, Sizing
from trading.model.proposal import Opinion

INSTRUCTIONS = """\
You are the risk officer on a crypto swing-trading desk. Code has sized the trade and checked the hard \
limits, so do not redo the sums. Look for what they and your colleagues miss: a stop within one ATR, \
which noise will reach; a trade against the daily trend; a book too thin for this size; funding or open \
interest at an extreme; positions that amount to one bet. Where you are told what is normal for a setup, \
count only what is unusual about this one.
Reject a flawed plan. For a sound but exposed one, lower size_factor (above 0, at most 1; 1 is full \
size). Give your main doubt as reason_against, and at most two other warnings of a few words, or none."""


class Assessment(Answer):
    explanation: Prose
    reason_against: Remark = ""
    warnings: list[Prose]
    risk_level: Literal["low", "medium", "high"]
    verdict: Literal["approve", "reject"]
    size_factor: Fraction

    @model_validator(mode="before")
    @classmethod
    def _a_rejection_has_no_size(cls, given: dict[str, object]) -> dict[str, object]:
        return given | {"size_factor": 0} if str(given.get("verdict")).lower() == "reject" else given

    @property
    def approves(self) -> bool:
        return self.verdict == "approve" and self.size_factor > 0


@dataclass(frozen=True)
class Brief:
    case: Case
    plan: Plan
    sizing: Sizing
    colleagues: tuple[Opinion, ...]


def prompt(brief: Brief) -> str:
    case, plan, sizing = brief.case, brief.plan, brief.sizing
    held = ", ".join(
        f"{other.side} {other.pair} risking {money(other.risk, plan.pair.quote)}"
        for other in case.portfolio.exposures
    )
    loss = money(sizing.loss, plan.pair.quote)
    gain = "an open amount" if sizing.gain is None else money(sizing.gain, plan.pair.quote)
    return case.prompt(
        "risk",
        *case.brief(plan),
        f"After costs: lose {loss} or make {gain}.",
        f"Equity {money(case.portfolio.equity, plan.pair.quote)}. Open: {held or 'nothing'}.",
        f"Open risk with it: {sizing.open_risk_after:.1%} of {case.limits.open_risk:.1%} allowed.",
        *map(opinion_line, brief.colleagues),
    )


RISK_OFFICER = Agent("risk", Assessment, INSTRUCTIONS, prompt)
