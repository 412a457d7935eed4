"""Keeps the shadow book: follows every signal and every plan to its end, traded or not."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from decimal import Decimal

from bot.desk.config import Config
from bot.desk.results.learning import Learning, features
from bot.desk.strategies.roster import Look, Strategies
from market.candles import Candles
from market.clock import DAY, Clock, Timeframe
from market.data.feed import Feed
from market.errors import Unavailable
from market.pairs import ZERO, Instrument, Pair, exact
from storage.shadow_book import Leg, RunningShadow
from storage.store import Store
from trading.analytics.scorecard import SPEAKERS
from trading.analytics.shadow_book import (
    NEVER_ENTERED,
    RUNNING,
    Course,
    EntryFeatures,
    ShadowResult,
    ShadowTrade,
)
from trading.broker import Broker
from trading.model.caller import strategy_caller
from trading.model.plan import Plan, Sizing
from trading.model.position import Source
from trading.model.proposal import OWNER, Origin, Proposal, ProposalState, Stance
from trading.risk.portfolio import Portfolio
from trading.risk.sizing import size, unsound_levels
from trading.simulation.simulated_trade import SimulatedTrade, enter, follow
from trading.simulation.waiting_trade import WaitingTrade, wait_for_entry
from trading.strategies.plans import plan_of

_PATIENCE = timedelta(days=30)  # without candles; a delisted pair must not keep its slot for ever
_REPEAT = timedelta(hours=1)  # or an alert that fires every minute through a pause would flood the book
Trade = SimulatedTrade | WaitingTrade
_STOPPERS = {
    ProposalState.EXPIRED: "expiry",
    ProposalState.VOID: "expiry",
    ProposalState.REPLACED: "expiry",
    ProposalState.FAILED: "failure",
}


@dataclass
class ShadowTracker:
    _store: Store
    _clock: Clock
    _feed: Feed
    _broker: Broker
    _config: Config
    _learning: Learning
    _strategies: Strategies
    _followed_at: datetime | None = None

    async def update(self) -> None:
        """Every six candles, and at least daily. Nothing is lost by waiting: the candles keep."""
        period = min(Timeframe(6 * self._config.settings.timeframe.minutes), DAY)
        last, turn = self._followed_at, period.floor(self._clock.now())
        if last == turn:
            return
        for key in await self._store.shadows.unbooked_cards(self._config.currency):
            if card := await self._store.proposals.get(key):
                with suppress(Unavailable):
                    await self._book_card(card)

        by_pair: defaultdict[Pair, list[RunningShadow]] = defaultdict(list)
        for row in await self._store.shadows.running():
            by_pair[Pair.parse(row.shadow.pair)].append(row)
        changed = [row for pair, rows in by_pair.items() for row in await self._follow(pair, rows)]
        await self._store.shadows.update(changed)
        if last is None or last.date() != turn.date():  # once a day, since it reads the book for each lesson
            await self._learning.judge_lessons()
        self._followed_at = turn  # after a restart, one turn more does no harm

    async def book_signal(self, look: Look, rule: str) -> None:
        """A signal that a rule stopped before it had a card."""
        assert look.signal
        view, caller, now = look.view, strategy_caller(look.strategy.name), self._clock.now()
        with suppress(Unavailable):
            instrument, quote = await self._broker.instrument(view.pair), self._feed.last_quote(view.pair)
            price = quote.entry(look.signal.side) if quote else exact(view.close)
            plan = _entered_at(price, plan_of(look.strategy, look.signal, view, instrument, price))
            at_entry = EntryFeatures(view.pair.base, view.regime, plan.setup, view.readings)
            shadow = ShadowTrade(now, str(view.pair), at_entry, rule, caller=caller.key)
            await self._book(shadow, instrument, signal=plan)

    async def book_call(self, draft: Proposal, instrument: Instrument, rule: str) -> None:
        """Somebody's plan that a rule stopped before it had a card."""
        assert draft.idea and draft.caller
        if await self._store.shadows.has_denied(draft.caller.key, draft.pair, draft.created_at - _REPEAT):
            return
        shadow = ShadowTrade(
            draft.created_at, str(draft.pair), features(draft), rule, own=True, caller=draft.caller.key
        )
        await self._book(shadow, instrument, plan=_entered_at(draft.price, draft.idea))

    async def _book_card(self, card: Proposal) -> None:
        plan = card.advised  # agents are judged on their advice, whatever the owner made of it
        decision = card.opinion("decision")
        spoke = [said for name in SPEAKERS if (said := card.opinion(name)) and said.stance is Stance.FOR]
        tapped = card.armed_at or (card.decided_by == OWNER and card.state is ProposalState.APPROVED)
        shadow = ShadowTrade(
            at=card.created_at,
            pair=str(card.pair),
            features=features(card),
            stopped_by=_stopper(card),
            card=card.id,
            passed_by=(*(opinion.agent for opinion in spoke), *(["owner"] if tapped else [])),
            offered=card.sizing is not None,
            own=card.origin.source is not Source.STRATEGY,
            share=card.share,
            confidence=decision.confidence if decision in spoke and decision else None,
            model=spoke[-1].model if spoke else "",
            caller=card.caller.key if card.caller else None,
        )
        instrument = await self._broker.instrument(card.pair)
        signal = card.idea if card.origin is Origin.SIGNAL else None
        await self._book(
            shadow, instrument, card.armed_at, signal=signal, plan=plan and _entered_at(card.price, plan)
        )

    async def _book(
        self,
        shadow: ShadowTrade,
        instrument: Instrument,
        armed_at: datetime | None = None,
        **plans: Plan | None,
    ) -> None:
        limits = replace(self._config.settings.limits, min_reward_risk=ZERO)
        legs = []
        for plan in dict.fromkeys(plans.values()):
            if plan and not unsound_levels(plan, instrument):
                sizing = size(plan, instrument, Portfolio(limits.capital, limits.capital), limits)
                courses = tuple(name for name, same in plans.items() if same == plan)
                stake = sizing.loss if isinstance(sizing, Sizing) else ZERO
                legs.append(Leg(courses, _begun(plan, instrument, shadow.at, armed_at), stake))
        await self._store.shadows.add(_with_results(shadow, [(leg, leg.trade) for leg in legs]), tuple(legs))

    async def _follow(self, pair: Pair, rows: list[RunningShadow]) -> list[RunningShadow]:
        """The rows that have changed."""
        since = min(leg.trade.until for row in rows for leg in row.legs)
        with suppress(Unavailable):
            if len(candles := await self._feed.history(pair, since)):
                return [
                    _moved_on(row, [await self._onward(leg.trade, candles) for leg in row.legs])
                    for row in rows
                ]
        return list(map(_given_up, rows)) if self._clock.now() - since > _PATIENCE else []

    async def _onward(self, trade: Trade | None, candles: Candles) -> Trade | None:
        if isinstance(trade, WaitingTrade):
            trade = wait_for_entry(trade, candles)
        if isinstance(trade, SimulatedTrade):
            return follow(trade, candles, await self._strategies.rulings(trade.position))
        return trade


def _stopper(card: Proposal) -> str:
    """An objection counts as its agent's veto, whatever the owner then did."""
    if card.objector:
        return card.objector
    return _STOPPERS.get(card.state) or (card.denial.rule if card.denial else "")


def _entered_at(price: Decimal, plan: Plan) -> Plan:
    """A plan that price has run away from starts at the edge of its zone, where nobody could have bought."""
    return plan if plan.wait or plan.admits(price) else replace(plan, entry=price)


def _begun(plan: Plan, instrument: Instrument, at: datetime, armed_at: datetime | None) -> Trade:
    if plan.wait:
        return WaitingTrade(plan, instrument, at, (armed_at or at) + plan.wait.valid)
    return enter(plan, instrument, at)


def _moved_on(row: RunningShadow, trades: list[Trade | None]) -> RunningShadow:
    legs = list(zip(row.legs, trades, strict=True))
    running = (replace(leg, trade=trade) for leg, trade in legs if trade and _course(leg, trade) == RUNNING)
    return RunningShadow(row.id, _with_results(row.shadow, legs), tuple(running))


def _given_up(row: RunningShadow) -> RunningShadow:
    signal, plan = (None if course == RUNNING else course for course in (row.shadow.signal, row.shadow.plan))
    return RunningShadow(row.id, replace(row.shadow, signal=signal, plan=plan), ())


def _with_results(shadow: ShadowTrade, legs: list[tuple[Leg, Trade | None]]) -> ShadowTrade:
    courses: dict[str, Course] = {"signal": shadow.signal, "plan": shadow.plan}
    for leg, trade in legs:
        courses |= dict.fromkeys(leg.courses, _course(leg, trade))
    return replace(shadow, signal=courses["signal"], plan=courses["plan"])


def _course(leg: Leg, trade: Trade | None) -> Course:
    if trade is None:
        return NEVER_ENTERED
    if isinstance(trade, WaitingTrade) or trade.position.active:
        return RUNNING
    return ShadowResult(float(trade.position.r_multiple), leg.stake, trade.until)
