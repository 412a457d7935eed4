"""The five agents in their order. It stops at the first veto, HOLD or failure."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Protocol

from agents.case.case import Case
from agents.roles import compliance, decision, risk_officer, strategist
from agents.roles.analyst import ANALYST, Observation
from agents.runtime import opinions
from agents.runtime.answers import A
from agents.runtime.policy import AGENTS
from agents.runtime.runner import Answered, Failed, Runner, Skipped
from agents.runtime.sentiment_scores import Reading, SentimentScores, brief_for
from market.news.feeds import Digest
from market.pairs import ONE, ZERO, Pair, Side, exact
from trading.model.plan import Denial, Plan, Sizing
from trading.model.proposal import Opinion, ProposalState, Restriction, Stance
from trading.strategies.plans import default_plan

PANEL = ("analyst", "strategist", "risk", "compliance", "decision")
_ASKED = (*PANEL, "sentiment")
BARELY_MOVED_ATR = Decimal("0.1")
SENTIMENT_GRACE_SECONDS = 0.5  # how long it may lag the Analyst before the card goes on without it
DEADLINE_SECONDS = 300.0  # after this, the price that the agents were given is too old


class Onlooker(Protocol):
    """Whoever draws the charts and shows the analysis as it goes."""

    def chart(self, plan: Plan | None) -> Awaitable[bytes | None]:
        """It starts to draw at once, whether or not it is awaited."""

    def chart_for_agents(self) -> Awaitable[bytes | None]:
        """Of the market with the first idea."""

    def show(self, advice: "Advice") -> None: ...


@dataclass
class Advice:
    """PENDING means that nobody objected. `restrictions` are those of Compliance that have yet to begin."""

    plan: Plan | None
    state: ProposalState = ProposalState.PENDING
    denial: Denial | None = None
    share: Decimal = ONE
    restrictions: tuple[Restriction, ...] = ()
    opinions: list[Opinion] = field(default_factory=list)
    outage: bool = False  # it failed only because a model was not reached

    def stop(self, state: ProposalState, denial: Denial, *, outage: bool = False) -> None:
        if self.denial is None:
            self.state, self.denial, self.outage = state, denial, outage

    def hear(
        self, agent: str, result: Answered[A] | Skipped | Failed, read: Callable[[A], Opinion]
    ) -> A | None:
        """Notes the agent's opinion, and stops the trade if it is against or missing through failure."""
        if isinstance(result, Skipped):
            self.opinions.append(Opinion(agent, Stance.SKIPPED, "skipped", result.reason, cost=result.cost))
            return None
        if isinstance(result, Failed):
            failure = Opinion(
                agent, Stance.FAILED, "failed", result.detail, model=result.model, cost=result.cost
            )
            self.opinions.append(failure)
            self.stop(
                ProposalState.FAILED, Denial(agent, f"{AGENTS[agent]}: {result.cause}"), outage=result.outage
            )
            return None
        opinion = replace(read(result.answer), agent=agent, model=result.model, cost=result.cost)
        self.opinions.append(opinion)
        if opinion.stance is Stance.AGAINST:
            state = ProposalState.REJECTED if agent in ("risk", "compliance") else ProposalState.HELD
            self.stop(state, Denial(agent, f"{AGENTS[agent]}: {opinions.objection(opinion)}"))
        return result.answer

    def said(self, *agents: str) -> tuple[Opinion, ...]:
        return tuple(each for each in self.opinions if each.agent in agents and each.stance is Stance.FOR)

    def note_sentiment(self, reading: Reading, news: Digest) -> str:
        """Sentiment has no veto, and its failure stops nothing. Gives what the Strategist is told."""
        if isinstance(reading, Skipped):
            return "unknown."
        opinion = partial(Opinion, "sentiment", model=reading.model, cost=reading.cost)
        if isinstance(reading, Failed):
            self.opinions.append(opinion(Stance.FAILED, "unknown", reading.detail))
            return "unknown."
        verdict = f"{reading.answer.score:+.1f} (-1 to +1)"
        said = opinions.as_stated(reading.answer.explanation, " ".join(each.title for each in news.headlines))
        self.opinions.append(opinion(Stance.FOR, verdict, said))
        return f"{verdict}. {said}"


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

    async def advise(self, case: Case, onlooker: Onlooker) -> Advice:
        advice, endpoints = Advice(case.idea), case.policy.endpoints
        seconds = max(
            DEADLINE_SECONDS, sum(each.timeout or 0 for name, each in endpoints.items() if name in _ASKED)
        )
        try:
            async with asyncio.timeout(seconds):
                await self._consult(case, onlooker, advice)
        except TimeoutError:
            late = Denial("deadline", f"The agents did not finish in {seconds:g} s")
            advice.stop(ProposalState.FAILED, late, outage=True)
        return advice

    async def _consult(self, case: Case, onlooker: Onlooker, advice: Advice) -> None:
        fixed = case.idea if case.fixed else None
        sizing = _sized(case, fixed, advice) if fixed else None  # a plan that code refuses costs nothing
        if advice.denial:
            return
        brief = await self._open(case, onlooker, advice)
        if advice.denial:
            return
        onlooker.show(advice)
        if fixed and sizing:
            await asyncio.gather(self._plan(brief, advice), self._assess(case, fixed, sizing, advice))
        else:
            await self._plan(brief, advice)
            if advice.denial or advice.plan is None:
                advice.stop(ProposalState.HELD, Denial("signal", "No setup on the latest candle"))
                return
            onlooker.chart(advice.plan)
            onlooker.show(advice)
            if sizing := _sized(case, advice.plan, advice):
                await self._assess(case, advice.plan, sizing, advice)
        if advice.plan and sizing and not advice.denial:
            onlooker.show(advice)
            await self._decide(case, advice.plan, sizing, advice)

    async def _open(self, case: Case, onlooker: Onlooker, advice: Advice) -> strategist.Brief:
        """Hears the Analyst and Compliance."""
        # Only the Strategist and those after it read the sentiment, so it can run beside the first step.
        news = Digest() if self._runner.off("strategist") else case.news
        scoring = self.sentiments.read(brief_for(case.pair.base, news), case.card)
        brief = compliance.Brief(case.now, case.outlook, case.news, case.playbook)
        observed, cleared = await asyncio.gather(
            self._observe(case, onlooker), self._runner.ask(compliance.COMPLIANCE, brief, card=case.card)
        )
        advice.hear("analyst", observed, partial(opinions.of_analyst, case))
        if clearance := advice.hear("compliance", cleared, partial(opinions.of_compliance, case, brief)):
            advice.restrictions = tuple(
                bar for bar in brief.bars(clearance, case.pair) if bar.start > case.now
            )
        await asyncio.wait([scoring], timeout=0 if advice.denial else SENTIMENT_GRACE_SECONDS)
        reading = scoring.result() if scoring.done() else Failed("it answered too late", "")
        side = case.idea.side if case.idea else None
        if isinstance(observed, Answered) and not advice.denial:
            side = Side(observed.answer.recommendation.lower())
        return strategist.Brief(
            case, side, next(iter(advice.said("analyst")), None), advice.note_sentiment(reading, news)
        )

    async def _observe(self, case: Case, onlooker: Onlooker) -> Answered[Observation] | Skipped | Failed:
        if reason := self._runner.off("analyst"):
            return Skipped(reason)
        if (last := self._observed.get(case.pair)) and last.holds_for(case):
            return replace(last.report, cost=ZERO)
        sees = case.policy.vision and self._runner.sees("analyst")
        image = await onlooker.chart_for_agents() if sees else None
        report = await self._runner.ask(ANALYST, case, card=case.card, image=image)
        if isinstance(report, Answered):
            self._observed[case.pair] = _LastReport(_subject(case), case.price, case.now, report)
        return report

    async def _plan(self, brief: strategist.Brief, advice: Advice) -> None:
        case, side = brief.case, brief.side
        result = await self._runner.ask(strategist.STRATEGIST, brief, card=case.card)
        strategy = advice.hear("strategist", result, partial(opinions.of_strategist, brief))
        if strategy and not advice.denial:
            advice.plan = strategy.plan(case)
        elif side and advice.plan is None and not advice.denial:
            advice.plan = default_plan(case.instrument, side, "discretionary", case.view, case.price)

    async def _assess(self, case: Case, plan: Plan, sizing: Sizing, advice: Advice) -> None:
        brief = risk_officer.Brief(case, plan, sizing, advice.said("analyst", "strategist"))
        assessed = await self._runner.ask(risk_officer.RISK_OFFICER, brief, card=case.card)
        if assessment := advice.hear("risk", assessed, partial(opinions.of_risk_officer, brief)):
            advice.share = exact(assessment.size_factor) if assessment.approves else ONE

    async def _decide(self, case: Case, plan: Plan, sizing: Sizing, advice: Advice) -> None:
        heard = sorted(advice.opinions, key=lambda opinion: list(AGENTS).index(opinion.agent))
        brief, spent, ask = decision.Brief(case, plan, sizing, tuple(heard)), ZERO, self._runner.ask
        if case.policy.depth == "deep":
            argued = await ask(decision.OPPOSITE_CASE, brief, card=case.card)
            if not isinstance(argued, Answered):
                advice.hear("decision", argued, partial(opinions.of_decision, brief))
                return
            brief, spent = replace(brief, objection=opinions.opposite_case(brief, argued.answer)), argued.cost
        decided = await ask(decision.DECISION, brief, card=case.card)
        advice.hear(
            "decision", replace(decided, cost=decided.cost + spent), partial(opinions.of_decision, brief)
        )


def _sized(case: Case, plan: Plan, advice: Advice) -> Sizing | None:
    if isinstance(sizing := case.size(plan), Sizing):
        return sizing
    advice.stop(ProposalState.BLOCKED, sizing)
    return None


def _subject(case: Case) -> object:
    """All that the Analyst's report depends on but the price. The entry of a plan to enter now is that."""
    idea = case.idea and (case.idea.side, case.idea.exits, case.idea.wait and case.idea.zone)
    return case.view.closed_at, idea, case.fixed, case.policy, case.playbook
