"""Shows each newly closed candle to its strategies, and sends the best signals for analysis."""

import asyncio
import logging
from collections.abc import Awaitable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import TypeVar

from bot.desk.agents import RATE_LIMIT
from bot.desk.config import Config
from bot.desk.entries.analysis import Analysis
from bot.desk.entries.gates import Gates
from bot.desk.entries.review import UNDER_WAY
from bot.desk.positions.valuation import Valuation
from bot.desk.results.shadow_book import ShadowTracker
from bot.desk.strategies.exits import StrategyExits
from bot.desk.strategies.mutes import Mutes
from bot.desk.strategies.roster import Look, Strategies
from market.clock import EPOCH, Clock, Timeframe
from market.errors import Unavailable
from market.news.calendar import Calendar
from market.pairs import Pair
from market.text import counted
from storage.state import DeferredSignal
from storage.store import Store
from trading.model.notices import Button, Notice, Urgency
from trading.model.plan import Denial
from trading.model.proposal import SAME_SIGNAL, Origin, Proposal, ProposalState, Scan, card_life
from trading.risk.gates import BLACKOUT, FREE_SLOT
from trading.strategies.base import SWING
from trading.strategies.loaded import LoadedStrategy

log = logging.getLogger("cycles")

T = TypeVar("T")

RETRY = timedelta(seconds=10)
NO_DATA, NO_SIGNAL, CARD = "no data", "no signal", "card"
VETOED_BEFORE, PASSED_OVER = "vetoed before", "unanswered before"
MOST_CARDS = 6  # at one close, unless more slots are free. Weaker signals are named, with a button each
_MOST_NAMED = 8
_LATE = timedelta(hours=3)  # a blackout can outlast a short candle's card
_SOONEST, _LATEST = timedelta(minutes=1), timedelta(minutes=30)  # between tries while a model is away
# These deny a late signal only for now. Each has the time until it is tried again.
_PASSING = {NO_DATA: RETRY, UNDER_WAY: RETRY, BLACKOUT: timedelta(), RATE_LIMIT: _SOONEST}
_ANSWERED = ProposalState.APPROVED, ProposalState.ARMED, ProposalState.VETOED, ProposalState.CANCELLED
_WEAKER = Denial(FREE_SLOT, "Stronger signals got the cards")


@dataclass
class Scanner:
    _store: Store
    _clock: Clock
    _calendar: Calendar
    _config: Config
    _valuation: Valuation
    _gates: Gates
    _shadows: ShadowTracker
    _analysis: Analysis
    _strategies: Strategies
    _exits: StrategyExits
    _mutes: Mutes

    async def scan(self) -> None:
        """May be called at any time: it does nothing until a pair has a new close, or a blackout ends."""
        await self._strategies.load()
        for strategy in self._strategies.enabled():
            await self._scan_closes(strategy)
        if not self._calendar.outlook().blackout(self._clock.now()):
            for deferred in self._store.deferred_signals.all():
                await self._offer_deferred(deferred)

    async def latest(self, pair: Pair) -> list[Scan]:
        """Of each strategy that is on and has looked at it."""
        scans = await self._store.scans.latest()
        return [scan for each in self._strategies.enabled() if (scan := scans.get((each.name, pair)))]

    async def history(self, pair: Pair, limit: int) -> list[Scan]:
        """Newest first."""
        return await self._store.scans.history(EPOCH, pair, limit)

    async def _scan_closes(self, strategy: LoadedStrategy) -> None:
        now, name, scans = self._clock.now(), strategy.name, await self._store.scans.latest()
        close, last = (
            strategy.timeframe.floor(now),
            {p: scans.get((name, p)) for p in self._config.settings.pairs},
        )
        if not (due := [pair for pair, scan in last.items() if self._is_due(scan, strategy.timeframe, now)]):
            return
        found = dict(
            zip(due, await asyncio.gather(*(self._look(strategy, pair) for pair in due)), strict=True)
        )
        if not self._strategies.working(name):
            return
        looks = [look for look in found.values() if isinstance(look, Look)]
        if any(look.signal for look in looks):  # an exit at this close frees its slot for them
            await self._exits.run(waiting=True)
        outcomes = {pair: look for pair, look in found.items() if isinstance(look, Denial)}
        outcomes |= {look.pair: denial for look in looks if (denial := await self._pre_check(look))}
        outcomes |= await self._analyse_best([look for look in looks if look.pair not in outcomes])
        new = [
            look
            for look in looks
            if look.signal and ((scan := last[look.pair]) is None or scan.candle < close)
        ]
        for look in new:
            if (outcome := outcomes[look.pair]).rule == BLACKOUT:
                await self._defer(look)
                outcomes[look.pair] = replace(outcome, reason=f"{outcome.reason}. The signal is offered then")
            elif outcome.rule not in (CARD, NO_DATA):
                await self._shadows.book_signal(look, outcome.rule)
        weaker = [look for look in new if outcomes[look.pair] is _WEAKER]
        await self._name(weaker, f"{counted(len(weaker), f'more {name} signal')}, ranked lower")
        again = [look for look in new if outcomes[look.pair].rule == PASSED_OVER]
        await self._name(again, f"Another {name} signal where you let the last card expire")

        await self._store.scans.record(
            Scan(name, pair, EPOCH if outcome.rule == NO_DATA else close, now, outcome)
            for pair, outcome in outcomes.items()
        )
        had_no_data = {
            pair: scan.outcome for pair, scan in last.items() if scan and scan.outcome.rule == NO_DATA
        }
        if any(outcome != had_no_data.get(pair) for pair, outcome in outcomes.items()):  # not a mere retry
            summary = ", ".join(f"{pair} {_in_brief(outcome)}" for pair, outcome in outcomes.items())
            log.info("Scanned %s for %s: %s", strategy.timeframe, name, summary)

    def _is_due(self, last: Scan | None, timeframe: Timeframe, now: datetime) -> bool:
        # A scan dated after this candle was made under a wrong clock.
        if last is None or timeframe.floor(last.at) != timeframe.floor(now):
            return True
        waited, every = abs(now - last.at), self._config.settings.reanalyze_seconds
        if last.outcome.rule == NO_DATA:
            return waited >= RETRY
        return every is not None and waited.total_seconds() >= every

    async def _look(self, strategy: LoadedStrategy, pair: Pair) -> Look | Denial:
        return await _unless_no_data(self._strategies.look(strategy, pair))

    async def _pre_check(self, look: Look) -> Denial | None:
        # A quiet candle gets the swing strategy's kind of plan, so it is that strategy's to ask about.
        if not (
            look.signal or (self._config.settings.analyze == "every_candle" and look.strategy.name == SWING)
        ):
            return Denial(NO_SIGNAL, look.reason)
        if muted := self._mutes.denial(look.pair):
            return muted
        if card := await self._store.proposals.latest(look.pair, look.strategy.name):
            on_this_candle = card.created_at >= look.view.closed_at
            if card.pending and (on_this_candle or not look.signal):  # a newer signal's card replaces it
                return Denial(CARD, f"Card #{card.id} is waiting for you")
            if card.state in _ANSWERED and on_this_candle:
                return Denial(CARD, f"Card #{card.id} was {card.state} on this candle")
        denial = await self._gates.entry_denial(look.pair, await self._valuation.portfolio())
        repeat = await self._repeat(look) if card else None
        return repeat if repeat and (denial is None or denial.rule == BLACKOUT) else denial

    async def _repeat(self, look: Look) -> Denial | None:
        """A trend signals at close after close. An owner who has passed once is not asked each time."""
        if (last := await self._card_repeated_by(look)) is None:
            return None
        close, timeframe = look.view.closed_at, look.view.timeframe
        rest = f"The same signal gets no card before {self._config.local(last.repeats_until)}, unless you ask"
        if last.state is ProposalState.VETOED:
            return Denial(VETOED_BEFORE, f"You vetoed #{last.id}. {rest}")
        # A card outlives its last candle by the seconds that its analysis took.
        running_out = last.pending and close >= timeframe.floor(last.created_at) + card_life(timeframe)
        expired = last.state is ProposalState.EXPIRED and not last.armed_at
        if (running_out or expired) and self._config.settings.autonomy != "bounded":
            return Denial(PASSED_OVER, f"#{last.id} got no answer. {rest}")
        return None

    async def _card_repeated_by(self, look: Look) -> Proposal | None:
        """The latest for the same signal, unless the owner's last answer to one was a veto."""
        if (signal := look.signal) is None:
            return None
        name, close = look.strategy.name, look.view.closed_at
        since = close - SAME_SIGNAL * look.view.timeframe.span
        cards = await self._store.proposals.made_since(look.pair, name, since)
        alike = [card for card in cards if card.is_repeated_by(signal.side, signal.setup or name, close)]
        answered = next((card for card in alike if card.state in _ANSWERED or card.armed_at), None)
        return answered if answered and answered.state is ProposalState.VETOED else next(iter(alike), None)

    async def _analyse_best(self, candidates: list[Look]) -> dict[Pair, Denial]:
        """A card holds no slot, so signals get more cards than there are slots. Quiet candles do not."""
        queue = sorted(candidates, key=_rank, reverse=True)
        outcomes, begun = dict.fromkeys((look.pair for look in queue), _WEAKER), 0
        free = self._config.settings.max_positions - len(await self._store.ledger.active())

        async def work() -> None:
            nonlocal begun  # the cards made, and the analyses that may yet make one
            while queue and begun < (max(free, MOST_CARDS) if queue[0].signal else free):
                look, begun = queue.pop(0), begun + 1
                origin = Origin.SIGNAL if look.signal else Origin.SCHEDULE
                card = await _unless_no_data(self._analysis.analyse_look(look, origin))
                outcomes[look.pair] = _as_scanned(card)
                if isinstance(card, Proposal) and card.to_be_retried:
                    await self._defer(look)
                begun -= isinstance(card, Denial) or not card.pending

        await asyncio.gather(*(work() for _ in range(min(free, len(queue)))))
        return outcomes

    async def _name(self, looks: list[Look], headline: str) -> None:
        """Signals that get a button in place of a card."""
        if pairs := [look.pair for look in sorted(looks, key=_rank, reverse=True)]:
            text = f"📡 {headline}\n{', '.join(pair.base for pair in pairs)}"
            buttons = tuple(Button(f"Analyse {pair.base}", f"analyze {pair}") for pair in pairs[:_MOST_NAMED])
            await self._store.outbox.post(Notice("signals", text, None, Urgency.SILENT, buttons))

    async def _defer(self, look: Look) -> None:
        await self._store.deferred_signals.put(
            DeferredSignal(look.pair, look.strategy.name, look.view.closed_at)
        )

    async def _offer_deferred(self, deferred: DeferredSignal) -> None:
        """It is dropped once its card would have expired, or the pair has had a verdict since."""
        pair, name, now = deferred.pair, deferred.strategy, self._clock.now()
        last = (await self._store.scans.latest()).get((name, pair))
        if last and last.outcome.rule in _PASSING and abs(now - last.at) < _PASSING[last.outcome.rule]:
            return
        card = await self._store.proposals.latest(pair, name)
        card = card if card and card.created_at >= deferred.candle else None
        strategy = next((each for each in self._strategies.enabled() if each.name == name), None)
        followed = pair in self._config.settings.pairs and not self._mutes.denial(pair)
        if strategy and followed and now < deferred.candle + max(card_life(strategy.timeframe), _LATE):
            if card and (card.state is ProposalState.ANALYSING or _too_soon(card, deferred, now)):
                return
            if card is None or card.outage:
                late = await _unless_no_data(self._analyse_late(strategy, deferred))
                outcome = _as_scanned(late)
                await self._store.scans.record(
                    [Scan(name, pair, strategy.timeframe.floor(now), now, outcome)]
                )
                if outcome.rule in _PASSING or (isinstance(late, Proposal) and late.outage):
                    return
        await self._store.deferred_signals.remove(deferred)

    async def _analyse_late(self, strategy: LoadedStrategy, deferred: DeferredSignal) -> Proposal | Denial:
        then = await self._strategies.look(strategy, deferred.pair, deferred.candle)
        if then.signal is None:  # the timeframe has been changed
            return Denial(NO_SIGNAL, then.reason)
        repeat = await self._repeat(then)  # the owner may have vetoed an earlier card while this one waited
        card = repeat if repeat and repeat.rule == VETOED_BEFORE else await self._analysis.analyse_late(then)
        if isinstance(card, Denial) and card.rule not in _PASSING:
            await self._shadows.book_signal(then, card.rule)
        return card


def _rank(look: Look) -> tuple[bool, float]:
    """A quiet candle comes after every signal, and ranks by the strength of its trend."""
    return (True, look.signal.rank) if look.signal else (False, look.view.readings.get("adx", 0))


def _too_soon(failed: Proposal, deferred: DeferredSignal, now: datetime) -> bool:
    """Each wait is as long as the outage has lasted."""
    wait = min(max(failed.created_at - deferred.candle, _SOONEST), _LATEST)
    return failed.outage and now - failed.created_at < wait


async def _unless_no_data(work: Awaitable[T]) -> T | Denial:
    try:
        return await work
    except Unavailable as error:
        return Denial(NO_DATA, f"No data: {error}")


def _as_scanned(card: Proposal | Denial) -> Denial:
    return card if isinstance(card, Denial) else Denial(CARD, f"Card #{card.id}")


def _in_brief(outcome: Denial) -> str:
    return outcome.reason if outcome.rule in (NO_DATA, CARD) else outcome.rule
