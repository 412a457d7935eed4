"""The five agents in their order. It stops at the first veto, HOLD or failure."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal
from functools import partial

from agents.roles import compliance, decision, risk_officer, strategist
from agents.roles.analyst import ANALYST, Observation
from agents.roles.case import Case
from agents.runtime.answers import A
from agents.runtime.policy import AGENTS
from agents.runtime.runner import Answered, Failed, Runner, Skipped
from agents.runtime.sentiment_scores import Reading, SentimentScores, brief_for
from market.news.feeds import Digest
from market.pairs import ONE, ZERO, Pair, Side, exact
from trading.model.plan import Denial, Plan, Sizing
from trading.model.proposal import Opinion, ProposalState, Restriction, Stance
from trading.strategies.swing import default_plan

PANEL = ("analyst", "strategist", "risk", "compliance", "decision")
BARELY_MOVED_ATR = Decimal("0.1")
SENTIMENT_GRACE_SECONDS = 0.5  # how long it may lag the Analyst before the card goes on without it
DEADLINE_SECONDS = 300.0  # after this, the price that the agents were given is too old

Chart = Callable[[], Awaitable[bytes | None]]


@dataclass
class Advice:
    """PENDING means that nobody objected. `restrictions` are those of Compliance that have yet to begin."""

    plan: Plan | None
    state: ProposalState = ProposalState.PENDING
    denial: Denial | None = None
    share: Decimal = ONE
    restrictions: tuple[Restriction, ...] = ()
    opinions: list[Opinion] = field(default_factory=list)

    def stop(self, state: ProposalState, denial: Denial) -> None:
        if self.denial is None:
            self.state, self.denial = state, denial

    def hear(
        self, agent: str, result: Answered[A] | Skipped | Failed, read: Callable[[A], Opinion]
    ) -> A | None:
        """Notes the agent's opinion, and stops the trade if it is against or missing through failure."""
        if isinstance(result, Skipped):
            self.opinions.append(Opinion(agent, Stance.SKIPPED, "skipped", result.reason, cost=result.cost))
            return None
        if isinstance(result, Failed):
            failure = Opinion(
                agent, Stance.FAILED, "failed", result.cause, model=result.model, cost=result.cost
            )
            self.opinions.append(failure)
            self.stop(ProposalState.FAILED, Denial(agent, f"{AGENTS[agent]}: {result.cause}"))
            return None
        opinion = replace(read(result.answer), agent=agent, model=result.model, cost=result.cost)
        self.opinions.append(opinion)
        if opinion.stance is Stance.AGAINST:
            state = ProposalState.REJECTED if agent in ("risk", "compliance") else ProposalState.HELD
            self.stop(state, Denial(agent, f"{AGENTS[agent]}: {opinion.detail or opinion.verdict}"))
        return result.answer

    def note_sentiment(self, reading: Reading) -> str:
        """Sentiment has no veto, and its failure stops nothing. Gives what the Strategist is told."""
        if isinstance(reading, Skipped):
            return "unknown."
        opinion = partial(Opinion, "sentiment", model=reading.model, cost=reading.cost)
        if isinstance(reading, Failed):
            self.opinions.append(opinion(Stance.FAILED, "unknown", reading.cause))
            return "unknown."
        verdict = f"{reading.answer.score:+.1f} (-1 to +1)"
        self.opinions.append(opinion(Stance.FOR, verdict, reading.answer.explanation))
        return f"{verdict}. {reading.answer.explanation}"


@dataclass(frozen=True)
class _LastReport:
    """The Analyst's last report on a pair. Keeping the whole case would keep its candles in memory."""

    subject: object
    price: Decimal
    at: datetime
    report: Answered[Observation]

    def holds_for(self, case: Case) -> bool:
        moved = abs(case.price - self.price) > BARELY_MOVED_ATR * exact(case.view.atr)
        fresh = case.now - self.at < case.policy.observation_life
        return self.subject == _subject(case) and fresh and not moved


class Pipeline:
    def __init__(self, runner: Runner, finbert_model: str | None = None) -> None:
        self.sentiments = SentimentScores(runner, finbert_model)
        self._runner = runner
        self._observed: dict[Pair, _LastReport] = {}

    async def advise(self, case: Case, chart: Chart, on_plan: Callable[[Plan], object]) -> Advice:
        """`on_plan` is told as soon as the levels are settled, so that their chart can be drawn meanwhile."""
        advice = Advice(case.idea)
        try:
            async with asyncio.timeout(DEADLINE_SECONDS):
                await self._consult(case, chart, on_plan, advice)
        except TimeoutError:
            late = Denial("deadline", f"The agents did not finish in {DEADLINE_SECONDS:g} s")
            advice.stop(ProposalState.FAILED, late)
        return advice

    async def _consult(
        self, case: Case, chart: Chart, on_plan: Callable[[Plan], object], advice: Advice
    ) -> None:
        # Only the Strategist and those after it read the sentiment, so it can run beside the first step.
        news = Digest() if self._runner.off("strategist") else case.news
        scoring = self.sentiments.read(brief_for(case.pair.base, news), case.card)
        brief = compliance.Brief(case.now, case.outlook, case.news)
        observed, cleared = await asyncio.gather(
            self._observe(case, chart), self._runner.ask(compliance.COMPLIANCE, brief, card=case.card)
        )
        observation = advice.hear("analyst", observed, lambda seen: _analyst(case, seen))
        clearance = advice.hear("compliance", cleared, lambda answer: _compliance(case, answer))
        await asyncio.wait([scoring], timeout=0 if advice.denial else SENTIMENT_GRACE_SECONDS)
        reading = scoring.result() if scoring.done() else Failed("it answered too late", "")
        sentiment = advice.note_sentiment(reading)
        if clearance:
            ahead = (each for each in clearance.restrictions(case.pair) if each.start > case.now)
            advice.restrictions = tuple(Restriction(each.event, each.start, each.end) for each in ahead)
        if advice.denial:
            return

        await self._plan(strategist.Brief(case, observation, sentiment), advice)
        if advice.denial or advice.plan is None:
            advice.stop(ProposalState.HELD, Denial("signal", "No setup on the latest candle"))
            return
        on_plan(advice.plan)
        if isinstance(sizing := case.size(advice.plan), Denial):
            advice.stop(ProposalState.BLOCKED, sizing)
        else:
            await self._judge(case, advice.plan, sizing, advice)

    async def _observe(self, case: Case, chart: Chart) -> Answered[Observation] | Skipped | Failed:
        if reason := self._runner.off("analyst"):
            return Skipped(reason)
        if (last := self._observed.get(case.pair)) and last.holds_for(case):
            return replace(last.report, cost=ZERO)
        image = await chart() if case.policy.vision and self._runner.sees("analyst") else None
        report = await self._runner.ask(ANALYST, case, card=case.card, image=image)
        if isinstance(report, Answered):
            readings = report.answer.readings[: case.policy.max_indicators]
            report = replace(report, answer=report.answer.model_copy(update={"readings": readings}))
            self._observed[case.pair] = _LastReport(_subject(case), case.price, case.now, report)
        return report

    async def _plan(self, brief: strategist.Brief, advice: Advice) -> None:
        case, observation = brief.case, brief.observation
        side = case.idea.side if case.idea else None
        if observation:
            side = Side(observation.recommendation.lower())
        result = await self._runner.ask(strategist.STRATEGIST, brief, card=case.card)
        strategy = advice.hear("strategist", result, lambda answer: _strategist(case, side, answer))
        if strategy and not advice.denial:
            advice.plan = strategy.plan(case)
        elif side and advice.plan is None and not advice.denial:
            advice.plan = default_plan(case.instrument, side, "discretionary", case.view, case.price)

    async def _judge(self, case: Case, plan: Plan, sizing: Sizing, advice: Advice) -> None:
        ask = self._runner.ask
        assessed = await ask(
            risk_officer.RISK_OFFICER, risk_officer.Brief(case, plan, sizing), card=case.card
        )
        if assessment := advice.hear("risk", assessed, _risk):
            advice.share = exact(assessment.size_factor) if assessment.approves else ONE
        if advice.denial:
            return
        brief, spent = decision.Brief(case, plan, sizing, tuple(advice.opinions)), ZERO
        if case.policy.depth == "deep":
            argued = await ask(decision.OPPOSITE_CASE, brief, card=case.card)
            if not isinstance(argued, Answered):
                advice.hear("decision", argued, _decision)
                return
            brief, spent = replace(brief, objection=argued.answer.objection), argued.cost
        decided = await ask(decision.DECISION, brief, card=case.card)
        advice.hear("decision", replace(decided, cost=decided.cost + spent), _decision)


def _subject(case: Case) -> object:
    awaited = case.idea and case.idea.wait and case.idea.zone
    return case.view.closed_at, case.idea and case.idea.side, awaited, case.fixed, case.policy


def _opinion(
    agrees: bool, verdict: str, detail: str, confidence: float | None = None, warnings: Sequence[str] = ()
) -> Opinion:
    stance = Stance.FOR if agrees else Stance.AGAINST
    return Opinion("", stance, verdict, detail, confidence=confidence, warnings=tuple(filter(None, warnings)))


def _analyst(case: Case, seen: Observation) -> Opinion:
    wanted = (case.idea.side,) if case.idea else case.pair.sides
    verdict = f"{seen.recommendation}, {seen.setup}, {seen.trend_strength} {seen.trend} trend"
    detail = seen.explanation + (f" ({'; '.join(seen.readings)})" if seen.readings else "")
    return _opinion(seen.recommendation.lower() in wanted, verdict, detail, seen.confidence)


def _compliance(case: Case, clearance: compliance.Clearance) -> Opinion:
    for restriction in clearance.restrictions(case.pair):
        if restriction.start <= case.now < restriction.end:
            until = restriction.end.astimezone(case.policy.zone)
            return _opinion(False, "barred", f"{restriction.event}, until {until:%a %H:%M}")
    verdict = "no bar known" if case.outlook.unknown or case.news.gaps else "no bar"
    return _opinion(True, verdict, clearance.explanation, warnings=[case.news.gaps])


def _strategist(case: Case, side: Side | None, strategy: strategist.Strategy) -> Opinion:
    if strategy.bias not in ((side,) if side else case.pair.sides):
        return _opinion(False, strategy.bias, strategy.explanation)
    return _opinion(True, strategy.plan(case).side, strategy.explanation)


def _risk(assessment: risk_officer.Assessment) -> Opinion:
    verdict = f"{'approved' if assessment.approves else 'rejected'}, {assessment.risk_level}"
    if assessment.approves and assessment.size_factor < 1:
        verdict += f", {assessment.size_factor:.0%} size"
    return _opinion(assessment.approves, verdict, assessment.explanation, warnings=assessment.warnings[:2])


def _decision(answer: decision.Decision) -> Opinion:
    verdict = answer.action.replace("_", " ")
    return _opinion(answer.action != "HOLD", verdict, answer.explanation, answer.confidence)
