"""From an idea to a card: the gates, the agents, and then the size."""

import asyncio
import logging
from collections.abc import Awaitable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial

from agents.case.case import Case
from agents.runtime.pipeline import PANEL, Advice, Pipeline
from agents.runtime.policy import AGENTS
from agents.runtime.runner import Runner
from bot.desk.agents import Agents
from bot.desk.charts import Charts
from bot.desk.config import Config
from bot.desk.entries.cards import Cards
from bot.desk.entries.evidence import evidence_on
from bot.desk.entries.gates import Gates
from bot.desk.entries.progress import Progress
from bot.desk.positions.valuation import Valuation
from bot.desk.previews import Previews
from bot.desk.results.learning import Learning
from bot.desk.results.shadow_book import ShadowTracker
from bot.desk.results.sources import Sources
from bot.desk.strategies.mutes import Mutes
from bot.desk.strategies.roster import Strategies
from bot.desk.world.companies import WatchList
from market.analysis.evidence import Evidence
from market.analysis.study import View
from market.clock import Clock
from market.data.feed import Feed
from market.errors import Unavailable
from market.news.calendar import Calendar
from market.news.feeds import News
from market.order_book import OrderBook
from market.pairs import Instrument, Pair, Side
from storage.store import Store
from trading.model.caller import THE_AGENTS, Caller
from trading.model.notices import Button, Notice, Urgency
from trading.model.plan import Denial, Plan, SizeRequest
from trading.model.position import Source
from trading.model.proposal import Addition, Origin, Proposal, ProposalState, card_life
from trading.risk.gates import ONE_PER_PAIR
from trading.strategies.loaded import LoadedStrategy

log = logging.getLogger(__name__)

UNDER_WAY = "analysing"
_BOOK_LIFE = timedelta(seconds=30)
_NOES = ProposalState.HELD, ProposalState.REJECTED, ProposalState.BLOCKED


@dataclass(frozen=True)
class Subject:
    """A market and perhaps an idea. The fields from `price` to `notes` are those of the proposal to be."""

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
    strategy: LoadedStrategy | None = None  # whose signal it is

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
            **{
                name: value
                for name, value in vars(self).items()
                if name not in ("view", "instrument", "strategy")
            },
        )


@dataclass
class Review:
    _store: Store
    _clock: Clock
    _feed: Feed
    _runner: Runner
    _pipeline: Pipeline
    _calendar: Calendar
    _news: News
    _charts: Charts
    _config: Config
    _agents: Agents
    _valuation: Valuation
    _gates: Gates
    _cards: Cards
    _learning: Learning
    _companies: WatchList
    _shadows: ShadowTracker
    _sources: Sources
    _previews: Previews
    _strategies: Strategies
    _mutes: Mutes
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
        if draft.origin.unasked and (denial := self._rival(draft)):
            return denial
        if pair in self.under_way:
            return Denial(UNDER_WAY, f"{pair} is being analysed already")
        self.under_way.add(pair)
        try:
            if not await self._is_retry(subject) and (limited := await self._agents.take_analysis(*PANEL)):
                if subject.origin is Origin.SIGNAL:
                    await self._tell_missed(pair, limited)
                return limited
            last = await self._cards.latest(pair, draft.strategy) if draft.origin is Origin.SIGNAL else None
            return await self._advise_and_post(await self._store.proposals.save(draft), subject, last)
        finally:
            self.under_way.discard(pair)

    async def _advise_and_post(self, card: Proposal, subject: Subject, last: Proposal | None) -> Proposal:
        """`last` is the card before it, if it is a signal's."""
        asked = not all(map(self._agents.off, PANEL))
        previews = self._previews if asked and card.origin.awaited else None
        progress = Progress(replace(card, plan=card.idea), subject.view, self._charts, previews)
        # Both are drawn while the evidence is gathered. The verdict waits for the agents', so it goes first.
        if self._runner.policy.vision and not self._agents.off("analyst") and self._runner.sees("analyst"):
            progress.chart_for_agents()
        if card.idea:
            progress.chart(card.idea)
        progress.begin()
        book = asyncio.create_task(self._gates.order_book(card.pair))
        try:
            case = await self._case(card, subject, book, asked=asked)
            advice = await self._pipeline.advise(case, progress)
            card = await self._with_tokens(_advised(card, case, advice))
        except Exception:
            log.exception("%s: the analysis broke", card.pair)
            fault = Denial("fault", "A fault in vetodesk; see the log")
            card = replace(card, state=ProposalState.FAILED, denial=fault, advised=card.idea, plan=card.idea)
        finally:
            progress.end()
        picture, depth = await progress.chart(card.plan), await book
        if card.plan and card.pending:
            if self._clock.now() - card.created_at > _BOOK_LIFE:
                depth = await self._gates.order_book(card.pair)
            # Code has the last word, on the account as it is now that the models have answered.
            priced = await self._gates.priced(card, card.plan, subject.instrument, card.share, depth)
            card = (
                replace(card, state=ProposalState.BLOCKED, denial=priced)
                if isinstance(priced, Denial)
                else priced
            )
            picture = await progress.chart(card.plan)  # drawn again only if its zone was cut short
        if card.pending and card.origin.unasked and (denial := self._unwanted(card)):
            card = replace(card, state=ProposalState.BLOCKED, denial=denial)
        _log_verdict(card)
        if card.fruitless_retry or _same_no(card, last):  # an outage has its own notice, and /why tells both
            return await self._store.proposals.save(card)
        expires_at = self._clock.now() + card_life(subject.view.timeframe)
        return await self._cards.post(replace(card, expires_at=expires_at), picture)

    async def _case(
        self,
        card: Proposal,
        subject: Subject,
        book: Awaitable[OrderBook | Unavailable | None],
        *,
        asked: bool,
    ) -> Case:
        """Unless an agent is to be `asked`, the market's candles are all the evidence."""
        evidence, daily = Evidence(subject.view), self._gates.fetch_daily(card.pair)
        if asked:
            evidence, _ = await asyncio.gather(evidence_on(self._feed, subject.view, book), daily)
        else:
            await daily
        settings, portfolio = self._config.settings, await self._valuation.portfolio()
        sizer = await self._gates.sizer(card, subject.instrument, portfolio)
        readings, strategy = evidence.readings(card.idea.side if card.idea else Side.LONG), subject.strategy
        return Case(
            card=card.id,
            now=card.created_at,
            evidence=evidence,
            instrument=subject.instrument,
            price=card.price,
            idea=card.idea,
            fixed=not strategy.adjustable if strategy else card.origin.source is not Source.STRATEGY,
            guidance=strategy.guidance if strategy else "",
            portfolio=portfolio,
            limits=settings.limits,
            size=partial(sizer, book=evidence.book),
            outlook=self._calendar.outlook(),
            policy=self._runner.policy,
            signal=f"{card.headline}, on an earlier candle" if card.signal_at else card.headline,
            record=await self._sources.record_of(card.caller or THE_AGENTS),
            playbook=self._agents.playbook,
            news=self._news.digest().by_concern((*settings.pairs, card.pair), settings.exchange),
            background=await self._companies.background(card.pair),
            lessons=await self._learning.lessons_for(replace(card, readings=readings)),
        )

    def _unwanted(self, card: Proposal) -> Denial | None:
        """The owner may have muted the pair, or switched the strategy off, while the agents were thinking."""
        if all(strategy.name != card.strategy for strategy in self._strategies.enabled()):
            return Denial("strategy", f"{card.strategy} is switched off")
        return self._mutes.denial(card.pair)

    def _rival(self, draft: Proposal) -> Denial | None:
        """Only one could be entered, and with autonomy a veto of one card would let the other in."""
        for card in self._cards.open():
            whose = card.idea.strategy if card.idea and card.pair == draft.pair else ""
            if whose not in ("", draft.strategy) and card.pending and not card.has_expired(draft.created_at):
                return Denial(ONE_PER_PAIR, f"Card #{card.id}, from {whose}, came first for this pair")
        return None

    async def _is_retry(self, subject: Subject) -> bool:
        """Its signal has had its share of the hour's analyses, and an outage must not use up the rest."""
        if not (subject.origin is Origin.SIGNAL and subject.signal_at and subject.strategy):
            return False
        last = await self._cards.latest(subject.view.pair, subject.strategy.name)
        return last is not None and last.outage

    async def _with_tokens(self, card: Proposal) -> Proposal:
        used = {} if card.signals_only else await self._store.calls.tokens(card.id)
        return replace(card, opinions=tuple(replace(o, tokens=used.get(o.agent)) for o in card.opinions))

    async def _tell_missed(self, pair: Pair, limited: Denial) -> None:
        """Once for each time that the limit is reached, however many signals it then turns away."""
        async with self._store.transaction():
            if await self._store.sent.supersede("rate limit", limited.reason):
                text = f"⏳ A signal on {pair} was not analysed\n{limited.reason}. /why lists any others."
                again = Button("Analyse it", f"analyze {pair}")
                await self._store.outbox.post(Notice("rate limit", text, None, Urgency.SILENT, (again,)))


def _same_no(card: Proposal, last: Proposal | None) -> bool:
    if not (last and card.idea and card.state in _NOES and last.state in _NOES):
        return False
    # The owner may be able to lift a limit, such as too little cash, so each is told when it first refuses.
    if card.state is ProposalState.BLOCKED and _rule(card) != _rule(last):
        return False
    return last.is_repeated_by(card.idea.side, card.idea.setup, card.created_at)


def _rule(card: Proposal) -> str | None:
    return card.denial.rule if card.denial else None


def _advised(card: Proposal, case: Case, advice: Advice) -> Proposal:
    """An agent's no or failure is final, except on a plan that the owner brought."""
    objects = card.origin.brought and advice.state in (
        ProposalState.HELD,
        ProposalState.REJECTED,
        ProposalState.FAILED,
    )
    return replace(
        card,
        state=ProposalState.PENDING if objects else advice.state,
        denial=None if objects else advice.denial,
        objection=advice.denial if objects else None,
        advised=advice.plan,
        plan=advice.plan,
        readings=case.evidence.readings(advice.plan.side if advice.plan else Side.LONG),
        record=case.record if advice.plan else None,
        share=advice.share,
        outage=advice.outage,
        restrictions=advice.restrictions,
        opinions=tuple(sorted(advice.opinions, key=lambda opinion: list(AGENTS).index(opinion.agent))),
        calendar_unknown=case.outlook.unknown,
        calendar_incomplete=case.outlook.incomplete,
    )


def _log_verdict(card: Proposal) -> None:
    said = [f"{AGENTS[opinion.agent]}: {opinion.verdict}" for opinion in card.opinions if opinion.model]
    why = card.denial or card.objection
    verdict = f"#{card.id} {card.pair} {card.state}" + (f". {why.reason}" if why else "")
    logging.getLogger("cycles").info("%s", " | ".join((verdict, *said)))
