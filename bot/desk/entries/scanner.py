"""Looks at each newly closed candle and sends the best signals for analysis."""

import asyncio
import logging
from collections.abc import Awaitable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from bot.desk.agents import RATE_LIMIT
from bot.desk.config import Config
from bot.desk.entries.analysis import Analysis
from bot.desk.entries.gates import Gates
from bot.desk.entries.review import UNDER_WAY
from bot.desk.positions.valuation import Valuation
from bot.desk.results.shadow_book import ShadowTracker
from market.analysis.study import View
from market.clock import EPOCH, Clock
from market.data.feed import Feed
from market.errors import Unavailable
from market.news.calendar import Calendar
from market.pairs import Pair
from market.text import counted
from storage.state import DeferredSignal
from storage.store import Store
from trading.model.notices import Button, Notice, Urgency
from trading.model.plan import Denial
from trading.model.position import Source
from trading.model.proposal import Origin, Proposal, ProposalState, Scan, card_life
from trading.risk.gates import BLACKOUT, FREE_SLOT
from trading.strategies.swing import rank

log = logging.getLogger("cycles")

RETRY = timedelta(seconds=10)
NO_DATA, NO_SIGNAL, CARD = "no data", "no signal", "card"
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
    _feed: Feed
    _calendar: Calendar
    _config: Config
    _valuation: Valuation
    _gates: Gates
    _shadows: ShadowTracker
    _analysis: Analysis

    async def scan(self) -> None:
        """May be called at any time: it does nothing until a pair has a new close, or a blackout ends."""
        await self._scan_closes()
        if not self._calendar.outlook().blackout(self._clock.now()):
            for deferred in self._store.deferred_signals.all():
                await self._offer_deferred(deferred)

    async def _scan_closes(self) -> None:
        now, latest = self._clock.now(), await self._store.scans.latest()
        close = self._config.settings.timeframe.floor(now)
        due = [pair for pair in self._config.settings.pairs if self._is_due(latest.get(pair), close)]
        if not due:
            return
        looks = dict(zip(due, await asyncio.gather(*(self._look(pair) for pair in due)), strict=True))
        views = [look for look in looks.values() if isinstance(look, View)]
        outcomes = {pair: look for pair, look in looks.items() if isinstance(look, Denial)}
        outcomes |= {view.pair: denial for view in views if (denial := await self._pre_check(view))}
        outcomes |= await self._analyse_best([view for view in views if view.pair not in outcomes])
        new = [v for v in views if v.signal and (v.pair not in latest or latest[v.pair].candle < close)]
        for view in new:
            if (outcome := outcomes[view.pair]).rule == BLACKOUT:
                await self._store.deferred_signals.put(DeferredSignal(view.pair, view.closed_at))
                outcomes[view.pair] = replace(outcome, reason=f"{outcome.reason}. The signal is offered then")
            elif outcome.rule not in (CARD, NO_DATA):
                await self._shadows.book_signal(view, outcome.rule)
        await self._tell_weaker([view for view in new if outcomes[view.pair] is _WEAKER])

        await self._store.scans.record(
            Scan(pair, EPOCH if outcome.rule == NO_DATA else close, now, outcome)
            for pair, outcome in outcomes.items()
        )
        had_no_data = {pair: scan.outcome for pair, scan in latest.items() if scan.outcome.rule == NO_DATA}
        if any(outcome != had_no_data.get(pair) for pair, outcome in outcomes.items()):  # not a mere retry
            summary = ", ".join(f"{pair} {_in_brief(outcome)}" for pair, outcome in outcomes.items())
            log.info("Scanned %s: %s", self._config.settings.timeframe, summary)

    async def latest(self) -> dict[Pair, Scan]:
        return await self._store.scans.latest()

    async def history(self, pair: Pair, limit: int) -> list[Scan]:
        """Newest first."""
        return await self._store.scans.history(EPOCH, pair, limit)

    def _is_due(self, last: Scan | None, close: datetime) -> bool:
        # A scan dated after this candle was made under a wrong clock.
        if last is None or not close <= last.at < close + self._config.settings.timeframe.span:
            return True
        waited, every = abs(self._clock.now() - last.at), self._config.settings.reanalyze_seconds
        if last.outcome.rule == NO_DATA:
            return waited >= RETRY
        return every is not None and waited.total_seconds() >= every

    async def _look(self, pair: Pair) -> View | Denial:
        try:
            return await self._feed.view(pair, self._config.settings.timeframe)
        except Unavailable as error:
            return Denial(NO_DATA, f"No data: {error}")

    async def _pre_check(self, view: View) -> Denial | None:
        if view.signal is None and self._config.settings.analyze == "on_signal":
            return Denial(NO_SIGNAL, view.near_miss)
        card = await self._store.proposals.latest(view.pair)
        if card and card.origin.source is Source.STRATEGY:
            on_this_candle = card.created_at >= view.closed_at
            if card.pending and (on_this_candle or not view.signal):  # a newer signal's card replaces it
                return Denial(CARD, f"Card #{card.id} is waiting for you")
            if card.state in _ANSWERED and on_this_candle:
                return Denial(CARD, f"Card #{card.id} was {card.state} on this candle")
        return await self._gates.entry_denial(view.pair, await self._valuation.portfolio())

    async def _analyse_best(self, candidates: list[View]) -> dict[Pair, Denial]:
        """A card holds no slot, so signals get more cards than there are slots. Quiet candles do not."""
        queue = sorted(candidates, key=lambda view: (view.signal is None, -rank(view)))
        outcomes, begun = dict.fromkeys((view.pair for view in queue), _WEAKER), 0
        free = self._config.settings.max_positions - len(await self._store.ledger.active())

        async def work() -> None:
            nonlocal begun  # the cards made, and the analyses that may yet make one
            while queue and begun < (max(free, MOST_CARDS) if queue[0].signal else free):
                view, begun = queue.pop(0), begun + 1
                origin = Origin.SIGNAL if view.signal else Origin.SCHEDULE
                card = await _outcome(self._analysis.analyse(view.pair, origin))
                outcomes[view.pair] = _as_scanned(card)
                if isinstance(card, Proposal) and card.to_be_retried:
                    await self._store.deferred_signals.put(DeferredSignal(view.pair, view.closed_at))
                begun -= isinstance(card, Denial) or not card.pending

        await asyncio.gather(*(work() for _ in range(min(free, len(queue)))))
        return outcomes

    async def _tell_weaker(self, views: list[View]) -> None:
        if pairs := [view.pair for view in sorted(views, key=rank, reverse=True)]:
            names = ", ".join(pair.base for pair in pairs)
            text = f"📡 {counted(len(pairs), 'more signal')}, with weaker trends\n{names}"
            buttons = tuple(Button(f"Analyse {pair.base}", f"analyze {pair}") for pair in pairs[:_MOST_NAMED])
            await self._store.outbox.post(Notice("signals", text, None, Urgency.SILENT, buttons))

    async def _offer_deferred(self, deferred: DeferredSignal) -> None:
        """It is dropped once its card would have expired, or the pair has had a verdict since."""
        pair, now, timeframe = deferred.pair, self._clock.now(), self._config.settings.timeframe
        last = (await self._store.scans.latest()).get(pair)
        if last and last.outcome.rule in _PASSING and abs(now - last.at) < _PASSING[last.outcome.rule]:
            return
        card = await self._store.proposals.latest(pair)
        if card and not (card.origin.source is Source.STRATEGY and card.created_at >= deferred.candle):
            card = None
        wanted = pair in self._config.settings.pairs and now < deferred.candle + max(
            card_life(timeframe), _LATE
        )
        if wanted and card and (card.state is ProposalState.ANALYSING or _too_soon(card, deferred, now)):
            return
        if wanted and (card is None or card.outage):
            late = await _outcome(self._analyse_late(deferred))
            outcome = _as_scanned(late)
            await self._store.scans.record([Scan(pair, timeframe.floor(now), now, outcome)])
            if outcome.rule in _PASSING or (isinstance(late, Proposal) and late.outage):
                return
        await self._store.deferred_signals.remove(deferred)

    async def _analyse_late(self, deferred: DeferredSignal) -> Proposal | Denial:
        then = (await self._feed.view(deferred.pair, self._config.settings.timeframe)).study.view(
            deferred.candle
        )
        if then.signal is None:  # the timeframe has been changed
            return Denial(NO_SIGNAL, then.near_miss)
        if isinstance(card := await self._analysis.analyse_late(then), Denial) and card.rule not in _PASSING:
            await self._shadows.book_signal(then, card.rule)
        return card


def _too_soon(failed: Proposal, deferred: DeferredSignal, now: datetime) -> bool:
    """Each wait is as long as the outage has lasted."""
    wait = min(max(failed.created_at - deferred.candle, _SOONEST), _LATEST)
    return failed.outage and now - failed.created_at < wait


async def _outcome(analysis: Awaitable[Proposal | Denial]) -> Proposal | Denial:
    try:
        return await analysis
    except Unavailable as error:
        return Denial(NO_DATA, f"No data: {error}")


def _as_scanned(card: Proposal | Denial) -> Denial:
    return card if isinstance(card, Denial) else Denial(CARD, f"Card #{card.id}")


def _in_brief(outcome: Denial) -> str:
    return outcome.reason if outcome.rule in (NO_DATA, CARD) else outcome.rule
