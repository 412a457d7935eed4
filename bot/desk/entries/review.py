"""From an idea to a card: the gates, the agents, and then the size."""

import asyncio
import logging
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal

from agents.roles.case import Case
from agents.runtime.pipeline import PANEL, Advice, Pipeline
from agents.runtime.policy import AGENTS
from agents.runtime.runner import Runner
from bot.desk.agents import Agents
from bot.desk.config import Config
from bot.desk.entries.cards import Cards
from bot.desk.entries.gates import Gates
from bot.desk.levels import plan_levels
from bot.desk.positions.valuation import Valuation
from bot.desk.results.learning import Learning
from bot.desk.results.shadow_book import ShadowTracker
from bot.desk.results.sources import Sources
from bot.desk.world.companies import WatchList
from market.analysis.study import View
from market.charts.renderer import Renderer
from market.clock import Clock
from market.news.calendar import Calendar
from market.news.feeds import News
from market.pairs import Instrument, Pair
from storage.store import Store
from trading.model.caller import Caller
from trading.model.notices import Button, Notice, Urgency
from trading.model.plan import Denial, Plan, SizeRequest
from trading.model.position import Source
from trading.model.proposal import Addition, Origin, Proposal, ProposalState, card_life

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Subject:
    """A market and perhaps an idea. The fields from `price` on are those of the proposal to be."""

    view: View
    instrument: Instrument
    price: Decimal
    origin: Origin
    headline: str
    idea: Plan | None = None
    size_asked: SizeRequest | None = None
    addition: Addition | None = None
    signal_at: datetime | None = None
    defaulted: tuple[str, ...] = ()
    unread: tuple[str, ...] = ()
    sender: Caller | None = None
    notes: tuple[str, ...] = ()

    def draft(self, now: datetime) -> Proposal:
        view = self.view
        return Proposal(
            pair=view.pair,
            timeframe=str(view.timeframe),
            created_at=now,
            expires_at=now,
            regime=view.regime,
            readings=view.readings,
            missing_candles=view.missing_candles,
            **{name: value for name, value in vars(self).items() if name not in ("view", "instrument")},
        )


@dataclass
class Review:
    _store: Store
    _clock: Clock
    _runner: Runner
    _pipeline: Pipeline
    _calendar: Calendar
    _news: News
    _renderer: Renderer
    _config: Config
    _agents: Agents
    _valuation: Valuation
    _gates: Gates
    _cards: Cards
    _learning: Learning
    _companies: WatchList
    _shadows: ShadowTracker
    _sources: Sources
    under_way: set[Pair] = field(default_factory=set)

    async def of(self, subject: Subject) -> Proposal | Denial:
        """A call counts for its source even if it is denied a card."""
        draft = subject.draft(self._clock.now())
        if draft.sender:
            await self._sources.remember(draft.sender)
        outcome = await self._reviewed(subject, draft)
        if isinstance(outcome, Denial) and draft.origin.source is not Source.STRATEGY:
            await self._shadows.book_call(draft, subject.instrument, outcome.rule)
        return outcome

    async def _reviewed(self, subject: Subject, draft: Proposal) -> Proposal | Denial:
        pair = draft.pair
        waits = subject.idea and subject.idea.wait and subject.origin is not Origin.SIGNAL
        if not waits and (denial := await self._gates.card_denial(draft)):
            return denial
        if pair in self.under_way:
            return Denial("analysing", f"{pair} is being analysed already")
        self.under_way.add(pair)
        try:
            if limited := await self._agents.take_analysis(*PANEL):
                if subject.origin is Origin.SIGNAL:
                    await self._tell_missed(pair, limited)
                return limited
            await self._gates.fetch_daily(pair)
            card = await self._store.proposals.save(draft)
            return await self._advise_and_post(card, await self._case(card, subject))
        finally:
            self.under_way.discard(pair)

    async def _case(self, card: Proposal, subject: Subject) -> Case:
        settings, portfolio = self._config.settings, await self._valuation.portfolio()
        return Case(
            card=card.id,
            now=card.created_at,
            view=subject.view,
            instrument=subject.instrument,
            price=card.price,
            idea=card.idea,
            fixed=card.origin.source is not Source.STRATEGY,
            portfolio=portfolio,
            limits=settings.limits,
            size=await self._gates.sizer(card, subject.instrument, portfolio),
            outlook=self._calendar.outlook(),
            policy=self._runner.policy,
            signal=f"{card.headline}, on an earlier candle" if card.signal_at else card.headline,
            news=self._news.digest().by_concern((*settings.pairs, card.pair), settings.exchange),
            background=await self._companies.background(card.pair),
            lessons=await self._learning.lessons_for(card),
        )

    async def _advise_and_post(self, card: Proposal, case: Case) -> Proposal:
        charts: dict[Plan | None, asyncio.Task[bytes | None]] = {}

        def chart(plan: Plan | None = None) -> asyncio.Task[bytes | None]:
            if plan not in charts:
                drawing = self._renderer.chart(case.view, plan_levels(plan), self._config.settings.timezone)
                charts[plan] = asyncio.create_task(drawing)
            return charts[plan]

        try:
            advice = await self._pipeline.advise(case, chart, on_plan=chart)
        except Exception:
            log.exception("%s: the analysis broke", card.pair)
            fault = Denial("fault", "A fault in vetodesk; see the log")
            advice = Advice(case.idea, ProposalState.FAILED, fault)
        card = _advised(card, case, advice)
        drawing = chart(advice.plan)
        if card.plan and card.pending:
            book, _ = await asyncio.gather(self._gates.order_book(card.pair), drawing)
            # Code has the last word, on the account as it is now that the models have answered.
            priced = await self._gates.priced(card, card.plan, case.instrument, card.share, book)
            card = (
                replace(card, state=ProposalState.BLOCKED, denial=priced)
                if isinstance(priced, Denial)
                else priced
            )
        record = await self._sources.record_of(card.caller) if card.caller else None
        card = replace(card, record=record, expires_at=self._clock.now() + card_life(case.view.timeframe))
        return await self._cards.post(card, await drawing)

    async def _tell_missed(self, pair: Pair, limited: Denial) -> None:
        """Once for each time that the limit is reached, however many signals it then turns away."""
        async with self._store.transaction():
            if await self._store.sent.supersede("rate limit", limited.reason):
                text = f"⏳ A signal on {pair} was not analysed\n{limited.reason}. /why lists any others."
                again = Button("Analyse it", f"analyze {pair}")
                await self._store.outbox.post(Notice("rate limit", text, None, Urgency.SILENT, (again,)))


def _advised(card: Proposal, case: Case, advice: Advice) -> Proposal:
    """An agent's no is final, except on a plan that the owner brought."""
    objects = card.origin in (Origin.OWNER, Origin.CALL) and advice.state in (
        ProposalState.HELD,
        ProposalState.REJECTED,
    )
    return replace(
        card,
        state=ProposalState.PENDING if objects else advice.state,
        denial=None if objects else advice.denial,
        objection=advice.denial if objects else None,
        advised=advice.plan,
        plan=advice.plan,
        share=advice.share,
        restrictions=advice.restrictions,
        opinions=tuple(sorted(advice.opinions, key=lambda opinion: list(AGENTS).index(opinion.agent))),
        calendar_unknown=case.outlook.unknown,
        calendar_incomplete=case.outlook.incomplete,
    )
