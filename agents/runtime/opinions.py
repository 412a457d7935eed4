"""Turns each agent's answer into an opinion that is fit for a card: its figures checked, its lines whole."""

import re
from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal

from agents.case.case import Case
from agents.case.quoted import Facts
from agents.roles import analyst, compliance, decision, risk_officer, strategist
from market.filings.figures import Figures
from market.pairs import exact
from trading.model.proposal import Opinion, Stance

LONGEST_LINE = 110  # characters: the prompts ask for 60
_FARTHEST_WATCH_ATR = 30
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\bvs\.)(?<!\.\w\.)(?<!approx\.)\s+(?=[^\Wa-z])|(?<=[。！？])")
_NOTHING = ("", "none", "n/a", "nothing", "0")


def of_analyst(case: Case, seen: analyst.Observation) -> Opinion:
    wanted = (case.idea.side,) if case.idea else case.pair.sides
    unusual = f"Unusual: {seen.unusual}" if _line(seen.unusual, whole=True) else ""
    readings = "; ".join(seen.readings[: case.policy.max_indicators])
    opinion = Opinion(
        agent="",
        stance=_stance(seen.recommendation.lower() in wanted),
        verdict=f"{seen.recommendation}, {seen.setup}, {seen.trend_strength} {seen.trend} trend",
        detail=_joined(seen.explanation, unusual, readings and f"Readings: {readings}"),
        confidence=seen.confidence,
        reason_for=seen.reason_for,
        reason_against=seen.reason_against,
        would_change=seen.would_change,
        watch_price=_watched(case, seen.watch_price),
    )
    return checked(opinion, case.facts(analyst.prompt(case)))


def of_compliance(case: Case, brief: compliance.Brief, clearance: compliance.Clearance) -> Opinion:
    explanation = as_stated(clearance.explanation, f"{compliance.INSTRUCTIONS} {compliance.prompt(brief)}")
    for bar in brief.bars(clearance, case.pair):
        if bar.start <= case.now < bar.end:
            until = bar.end.astimezone(case.policy.zone)
            barred = f"{bar.event}, until {until:%a %H:%M}"
            return Opinion("", Stance.AGAINST, "barred", explanation, reason_against=barred)
    verdict = "no bar known" if case.outlook.unknown or case.news.gaps else "no bar"
    return Opinion("", Stance.FOR, verdict, explanation, tuple(filter(None, [case.news.gaps])))


def of_strategist(brief: strategist.Brief, strategy: strategist.Strategy) -> Opinion:
    case = brief.case
    agrees = strategy.bias in ((brief.side,) if brief.side else case.pair.sides)
    opinion = Opinion(
        agent="",
        stance=_stance(agrees),
        verdict=strategy.plan(case).side if agrees else strategy.bias,
        detail=strategy.explanation,
        reason_against=strategy.reason_against,
        would_change=strategy.would_change,
        watch_price=_watched(case, strategy.watch_price),
    )
    plans = [strategy.plan(case)] if agrees else []
    own = strategy.levels if agrees and not case.fixed else ()
    return checked(opinion, case.facts(strategist.prompt(brief), plans, own))


def of_risk_officer(brief: risk_officer.Brief, assessment: risk_officer.Assessment) -> Opinion:
    verdict = f"{'approved' if assessment.approves else 'rejected'}, {assessment.risk_level}"
    if assessment.approves and assessment.size_factor < 1:
        verdict += f", {assessment.size_factor:.0%} size"
    stance, warnings = _stance(assessment.approves), tuple(assessment.warnings[:2])
    opinion = Opinion(
        "", stance, verdict, assessment.explanation, warnings, reason_against=assessment.reason_against
    )
    share = f"{assessment.size_factor:.0%} {1 - assessment.size_factor:.0%} {assessment.size_factor}"
    return checked(opinion, brief.case.facts(f"{risk_officer.prompt(brief)} {share}", [brief.plan]))


def of_decision(brief: decision.Brief, answer: decision.Decision) -> Opinion:
    opinion = Opinion(
        agent="",
        stance=_stance(answer.action != "HOLD"),
        verdict=answer.action.replace("_", " "),
        detail=answer.explanation,
        confidence=answer.confidence,
        reason_for=answer.reason_for,
        reason_against=answer.reason_against,
        would_change=answer.would_change,
        watch_price=_watched(brief.case, answer.watch_price),
    )
    return checked(opinion, brief.case.facts(decision.prompt(brief), [brief.plan]))


def opposite_case(brief: decision.Brief, argued: decision.Objection) -> str:
    facts = brief.case.facts(decision.prompt(brief), [brief.plan])
    return " ".join(filter(facts.supports, _sentences(argued.objection)))


def as_stated(prose: str, source: str) -> str:
    """Without the sentences that quote a figure which the source does not."""
    return " ".join(filter(Figures(source).supports, _sentences(prose)))


def objection(opinion: Opinion) -> str:
    """Why an agent said no, in one line."""
    first = _line(next(iter(_sentences(opinion.detail)), ""))
    first = "" if first.startswith("Readings:") else first
    return opinion.reason_against or first or f"{opinion.verdict}; see Details"


def checked(opinion: Opinion, facts: Facts) -> Opinion:
    """A sentence with a wrong figure is withheld. A line that is too long for the card joins the detail."""
    holds, said = opinion.stance is Stance.AGAINST, _sentences(opinion.detail)
    lines = opinion.reason_for, opinion.reason_against, *opinion.warnings
    withheld = tuple(text for text in (*said, *lines) if not facts.supports(text))
    sound = ["" if text in withheld else _line(text, whole=True) for text in lines]
    sound.append(_line(opinion.would_change, whole=True) if holds else "")  # a condition, and no claim
    too_long = [text for text in sound if len(text) > LONGEST_LINE]
    reason_for, reason_against, *warnings, would_change = map(_line, sound)
    return replace(
        opinion,
        detail=_joined(*(text for text in said if text not in withheld), *too_long),
        reason_for=reason_for,
        reason_against=reason_against,
        would_change=would_change,
        watch_price=opinion.watch_price if holds else None,
        warnings=tuple(filter(None, warnings)),
        withheld=withheld,
    )


def _line(text: str, *, whole: bool = False) -> str:
    """All of it or its first sentence, and never part of one. Empty if neither fits or it says nothing."""
    candidates = (each.rstrip(".") for each in (text, *_sentences(text)[:1]))
    line = next((each for each in candidates if whole or len(each) <= LONGEST_LINE), "")
    return "" if line.lower() in _NOTHING else line


def _sentences(prose: str) -> list[str]:
    return list(filter(None, _SENTENCE_END.split(prose)))


def _joined(*texts: str) -> str:
    def ended(sentences: Iterable[str]) -> Iterable[str]:
        return (text if text[-1] in ".!?…。！？" else f"{text}." for text in sentences)

    return " ".join(ended(filter(None, texts)))


def _stance(agrees: bool) -> Stance:
    return Stance.FOR if agrees else Stance.AGAINST


def _watched(case: Case, level: Decimal | None) -> Decimal | None:
    """Only a price that an alert could wait for."""
    level = level and case.instrument.price(level)
    near = level and 0 < abs(level - case.price) <= _FARTHEST_WATCH_ATR * exact(case.view.atr)
    return level if near else None
