"""Bounded autonomy: a card that every agent passed is entered unless the owner vetoes it in time.

Silence counts as consent only if a veto could have been heard throughout the window.
"""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from agents.runtime.pipeline import PANEL
from bot.desk.config import Config
from bot.desk.entries.approvals import Approvals, NotNow
from bot.desk.entries.cards import Cards
from market.clock import Clock, start_of_day
from market.errors import Unavailable
from market.news.calendar import Calendar
from storage.store import Store
from trading.model.notices import Notice
from trading.model.position import Source
from trading.model.proposal import AUTONOMY, Proposal, Stance

OVERDUE = timedelta(seconds=30)  # an entry later than this is no longer the one that the card announced


@dataclass
class PollLiveness:
    """Every tap between `since` and `until` has arrived and been acted on. Both are None in an outage."""

    since: datetime | None = None
    until: datetime | None = None

    def lost(self) -> None:
        self.since = self.until = None


@dataclass
class Autonomy:
    _store: Store
    _clock: Clock
    _calendar: Calendar
    _liveness: PollLiveness
    _config: Config
    _cards: Cards
    _approvals: Approvals

    async def offer(self, card: Proposal) -> Proposal:
        """Decides whether a card gets a window, just before it is sent. The window starts on arrival."""
        if self._config.settings.autonomy != "bounded":
            return card
        proposals, seconds = self._store.proposals, self._config.settings.autonomy_veto_seconds
        async with self._store.transaction():
            card = await proposals.get(card.id) or card
            if not card.pending:
                return card
            others = [other for other in await proposals.in_veto_window() if other.id != card.id]
            why = await self._objection(card, promised=len(others))
            if not why and self._clock.now() + timedelta(seconds=seconds) >= card.expires_at:
                why = "it expires within the veto window"
            return await proposals.save(replace(card, veto_seconds=None if why else seconds, needs_tap=why))

    async def close_windows(self) -> None:
        for listed in await self._store.proposals.in_veto_window():
            async with self._cards.window_lock:
                card = await self._store.proposals.get(listed.id)
                if card and card.posted_at and card.veto_seconds:
                    await self._close(card, card.posted_at, timedelta(seconds=card.veto_seconds))

    async def _close(self, card: Proposal, opened: datetime, length: timedelta) -> None:
        liveness, closes = self._liveness, opened + length
        if not liveness.since or liveness.since > opened or self._clock.now() > closes + OVERDUE:
            await self._cards.withdraw_window(card, "a veto might not have reached me")
        elif why := await self._objection(card):
            await self._cards.withdraw_window(card, why)
        elif liveness.until and liveness.until >= closes:
            await self._enter(card)

    async def _enter(self, card: Proposal) -> None:
        try:
            decided = await self._approvals.approve(card.id, card.token, by=AUTONOMY)
        except Unavailable:
            await self._cards.withdraw_window(card, "there was no fresh price")
            return
        except NotNow as refusal:
            await self._cards.withdraw_window(card, refusal.denial.reason)
            return
        if decided and decided.decided_by == AUTONOMY and decided.denial:
            text = f"🚫 #{card.id} {card.pair} was not entered\n{decided.denial.reason}"
            await self._store.outbox.post(Notice(AUTONOMY, text, card.id))

    async def _objection(self, card: Proposal, promised: int = 0) -> str | None:
        """Why this card must wait for the owner. `promised` counts the other windows that are open."""
        settings, decision = self._config.settings, card.opinion("decision")
        passed = {opinion.agent for opinion in card.opinions if opinion.stance is Stance.FOR}
        if settings.autonomy != "bounded":
            return "autonomy is off"
        if card.edited:
            return "you changed it"
        if card.interrupted:
            return "you wrote about it before the verdict"
        if card.origin.source is Source.CHANNEL:
            return "the idea came from outside"
        if card.adoption or card.addition:
            return "it changes what you hold"
        if card.plan and card.plan.wait:
            return "it would enter later, with no veto"
        if decision is None or not passed.issuperset(PANEL):
            return "not all five agents passed it"
        if (decision.confidence or 0) < settings.autonomy_min_confidence:
            return f"confidence is under {settings.autonomy_min_confidence:.0%}"
        if card.calendar_unknown or self._calendar.outlook().unknown:
            return "the calendar is unknown"
        if card.missing_candles:
            return "recent candles are missing"
        if self._config.is_quiet() and not settings.autonomy_in_quiet_hours:
            return "these are quiet hours"
        today, most = start_of_day(self._clock.now(), settings.timezone), settings.autonomy_trades_per_day
        if await self._store.proposals.approvals(AUTONOMY, today) + promised >= most:
            return f"the day's limit of {most} is reached"
        return None
