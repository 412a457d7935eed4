"""Where a card's idea comes from: the latest candle, somebody's terms, or an earlier card or signal."""

from dataclasses import dataclass, replace
from datetime import datetime

from bot.desk.config import Config
from bot.desk.entries.gates import Gates
from bot.desk.entries.review import Review, Subject
from bot.desk.strategies.roster import Look, Strategies
from market.analysis.study import WARM_UP
from market.clock import Clock
from market.data.feed import Feed
from market.data.pacing import Priority, hurry
from market.pairs import Pair, Side, exact
from market.text import plain
from trading.broker import Broker
from trading.model.caller import Caller
from trading.model.plan import Denial, Plan
from trading.model.position import Position
from trading.model.proposal import Addition, Origin, Proposal
from trading.model.terms import EntryTerms, Level, Terms, Way
from trading.risk.gates import MOVED_AWAY, drifted, passed_breakout, voided
from trading.risk.sizing import stop_for_reward, unsound_levels, unsound_targets
from trading.strategies.drafting import amended, drafted
from trading.strategies.loaded import LoadedStrategy
from trading.strategies.plans import plan_of

_HEADLINES = {  # agents and lessons read these, so none holds outside text
    Origin.OWNER: "Your own idea",
    Origin.OUTSIDE: "Alert from TradingView",
    Origin.CALL: "Somebody's call",
    Origin.AGENT: "An outside agent's proposal",
}


@dataclass
class Analysis:
    _clock: Clock
    _feed: Feed
    _broker: Broker
    _config: Config
    _gates: Gates
    _review: Review
    _strategies: Strategies

    async def analyse(self, pair: Pair, origin: Origin) -> Proposal | Denial:
        """The latest candle, with the plan of the first strategy that has a signal on it."""
        await self._broker.vet(pair)
        if look := next((look for look in await self._strategies.looks(pair) if look.signal), None):
            return await self.analyse_look(look, origin)
        return await self._review.of(await self._market(pair, origin))

    async def analyse_look(self, look: Look, origin: Origin) -> Proposal | Denial:
        if (signal := look.signal) is None:
            return await self._review.of(await self._market(look.pair, origin))
        subject = await self._market(look.pair, origin, signal.side, look.strategy)
        instrument, price = subject.instrument, subject.price
        idea = plan_of(look.strategy, signal, look.view, instrument, price)
        if not idea.admits(price):
            if origin is Origin.SIGNAL:
                return MOVED_AWAY
            idea = idea.waiting(price, instrument)
        return await self._review.of(replace(subject, idea=idea, headline=signal.reason))

    async def analyse_late(self, then: Look) -> Proposal | Denial:
        """A signal that could not be offered at its own candle's close."""
        assert then.signal
        subject = await self._market(then.pair, Origin.SIGNAL, then.signal.side, then.strategy)
        plan = plan_of(then.strategy, then.signal, then.view, subject.instrument, exact(then.view.close))
        return await self._revisit(replace(subject, headline=then.signal.reason), plan, then.view.closed_at)

    async def propose(
        self,
        pair: Pair,
        side: Side,
        terms: Terms,
        origin: Origin,
        unread: tuple[str, ...] = (),
        sender: Caller | None = None,
        notes: tuple[str, ...] = (),
    ) -> Proposal | Denial:
        """Somebody's own idea. `unread` names what was sent and not used.

        A level left out takes its default, or that of the position which the owner's idea adds to.
        """
        subject, held = await self._market(pair, origin, side), await self._held(pair, origin)
        instrument, atr, exits = subject.instrument, subject.view.atr, held.exits if held else None
        idea = drafted(instrument, side, origin.value, terms, atr, subject.price, self._clock.now(), exits)
        given = ("stop", terms.stop), ("target", terms.targets)
        defaulted = tuple(name for name, level in given if level is None and not held)
        subject = replace(subject, size_asked=terms.size, defaulted=defaulted, unread=unread)
        return await self._own(replace(subject, sender=sender, notes=notes), idea, held)

    async def propose_again(self, earlier: Proposal, *, nearer_stop: bool = False) -> Proposal | Denial:
        """An earlier card's plan as it last stood, priced and reviewed anew.

        With `nearer_stop`, the owner's own plan gets a stop that meets the minimum reward to risk.
        """
        plan = earlier.plan or earlier.idea
        if plan is None:
            return await self.analyse(earlier.pair, Origin.REQUEST)
        if earlier.strategy:
            return await self._signal_again(earlier, plan, earlier.strategy)
        origin = earlier.origin if earlier.origin in _HEADLINES else Origin.REQUEST
        subject = await self._market(plan.pair, origin, plan.side)
        now, deadline = self._clock.now(), plan.exits.deadline
        if deadline:  # as long after this card as it was after that one
            plan = replace(plan, exits=replace(plan.exits, deadline=deadline + (now - earlier.created_at)))
        terms = Terms() if plan.wait else Terms(EntryTerms(Way.NOW))
        held = await self._held(plan.pair, earlier.origin)
        idea = amended(earlier.joining(plan, held), terms, subject.instrument, subject.price, now)
        size_asked = earlier.size_asked and replace(earlier.size_asked, edited=False)
        notes, limits = earlier.notes, self._config.settings.limits
        if nearer_stop and (stop := stop_for_reward(idea, subject.instrument, limits)) != idea.exits.stop:
            notes += (f"⚠️ Stop moved in from {plain(idea.exits.stop)} for your minimum reward to risk",)
            idea = amended(idea, Terms(stop=Level(stop)), subject.instrument, subject.price, now)
        return await self._own(
            replace(
                subject,
                size_asked=size_asked,
                sender=earlier.sender,
                notes=notes,
                unread=earlier.unread,
            ),
            idea,
            held,
        )

    async def _signal_again(self, earlier: Proposal, plan: Plan, name: str) -> Proposal | Denial:
        """A newer signal of its strategy takes its place."""
        if (strategy := self._strategies.working(name)) is None:
            return Denial("strategy", f"The strategy {name} has a fault or is gone; see /strategies")
        if (look := await self._strategies.look(strategy, plan.pair)).signal:
            return await self.analyse_look(look, Origin.REQUEST)
        subject = replace(
            await self._market(plan.pair, Origin.REQUEST, plan.side, strategy), headline=earlier.headline
        )
        return await self._revisit(subject, plan, earlier.signal_at or earlier.priced_at)

    async def _market(
        self, pair: Pair, origin: Origin, side: Side = Side.LONG, strategy: LoadedStrategy | None = None
    ) -> Subject:
        """On the strategy's candles, or else on the desk's."""
        await self._broker.vet(pair)
        frame = (
            (strategy.timeframe, strategy.warm_up) if strategy else (self._config.settings.timeframe, WARM_UP)
        )
        view = await self._feed.view(pair, *frame)
        with hurry(Priority.WATCHFUL):  # the fee may have to be read
            instrument = await self._broker.instrument(pair)
        price = (await self._feed.quote(pair)).entry(side)
        headline = _HEADLINES.get(origin) or f"No signal; the market is {view.regime}"
        return Subject(view, instrument, price, origin, headline, strategy=strategy)

    async def _held(self, pair: Pair, origin: Origin) -> Position | None:
        """Only the owner adds to a position."""
        return await self._gates.position_in(pair) if origin is Origin.OWNER else None

    async def _own(self, subject: Subject, idea: Plan, held: Position | None) -> Proposal | Denial:
        if (
            denial := _cannot_join(idea, held)
            or unsound_levels(idea, subject.instrument)
            or passed_breakout(idea)
        ):
            return denial
        addition = Addition(held.id, held.exits) if held else None
        return await self._review.of(replace(subject, idea=idea, addition=addition))

    async def _revisit(self, subject: Subject, plan: Plan, since: datetime) -> Proposal | Denial:
        """Its levels stay. If price has left its zone, it waits for price to come back."""
        bars, price = await self._feed.bars_since(plan.pair, since), subject.price
        extremes = (level for bar in bars if bar.opened_at >= since for level in (bar.low, bar.high))
        if denial := voided(plan, price, *extremes):
            return denial
        if plan.wait:
            idea = replace(plan, wait=replace(plan.wait, price=price, touched=False))
        else:
            idea = (
                plan.waiting(price, subject.instrument)
                if drifted(plan, price)
                else replace(plan, entry=price)
            )
        return await self._review.of(replace(subject, idea=idea, signal_at=since))


def _cannot_join(idea: Plan, held: Position | None) -> Denial | None:
    if held and held.side is not idea.side:
        return Denial("side", f"#{held.id} is {held.side} in {held.pair}. Close it before going {idea.side}")
    if (
        held
        and idea.exits.targets == held.exits.targets
        and unsound_targets(idea.exits, idea.side, idea.entry)
    ):
        return Denial("target", f"The next target of #{held.id} comes before that entry. Give new targets")
    if held and idea.wait and idea.side.is_stopped(idea.entry, held.exits.stop):
        first = f"The stop of #{held.id}, at {plain(held.exits.stop)}, comes before that entry"
        return Denial("stop", f"{first}. Move it first with /sl")
    return None
