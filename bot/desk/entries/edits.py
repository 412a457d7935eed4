"""The owner's changes to an open card. It is sized again, and its earlier buttons stop working."""

from dataclasses import dataclass, replace

from bot.desk.charts import Charts
from bot.desk.config import Config
from bot.desk.entries.adoption import Adoptions
from bot.desk.entries.cards import Cards
from bot.desk.entries.gates import Gates
from market.clock import Clock, Timeframe
from market.data.feed import Feed
from market.data.pacing import Priority, hurry
from market.errors import UserError
from market.pairs import ONE, Instrument
from storage.store import Store
from trading.broker import Broker
from trading.model.notices import Notice, Urgency
from trading.model.plan import Denial, Plan
from trading.model.proposal import Origin, Proposal, ProposalState, card_life, new_token
from trading.model.terms import Terms
from trading.risk.gates import drifted, passed_breakout
from trading.strategies.drafting import amended


@dataclass
class Edits:
    _store: Store
    _clock: Clock
    _feed: Feed
    _broker: Broker
    _charts: Charts
    _config: Config
    _gates: Gates
    _cards: Cards
    _adoptions: Adoptions

    async def begin(self, card: Proposal) -> Proposal:
        """The owner wants something other than the card as it stands, so silence is no longer consent."""
        async with self._cards.window_lock:
            await self._cards.withdraw_window(card, "you began to edit it")
        return replace(card, veto_seconds=None)

    async def apply(self, seen: Proposal, terms: Terms) -> None:
        """An armed card needs approval again. A `UserError` changes nothing but its veto window."""
        if seen.plan is None or not seen.is_open:
            raise UserError(f"Card #{seen.id} is {seen.state}, so it cannot be edited.")
        seen = await self.begin(seen)
        if isinstance(edited := await self._edited(seen, terms), Denial):
            raise UserError(f"🚫 {edited.reason}.\nCard #{seen.id} is unchanged.")
        view = await self._feed.view(seen.pair, timeframe := Timeframe.parse(seen.timeframe), 1)
        picture = await self._charts.of_plan(view, edited.plan)
        async with self._store.transaction():
            card, now = await self._cards.find(seen.id, seen.token), self._clock.now()
            if card is None or card.state is not seen.state or card.has_expired(now):
                raise UserError(f"Card #{seen.id} is no longer open to that edit.")
            edited = replace(
                edited, message_id=card.message_id, posted_at=card.posted_at, needs_tap=card.needs_tap
            )
            if card.armed:
                edited = replace(edited, state=ProposalState.PENDING, expires_at=now + card_life(timeframe))
                edited = replace(edited, decided_at=None, decided_by="", armed_at=None, told=())
            await self._store.proposals.save(
                replace(
                    edited, token=new_token(), edited=True, edited_at=now, beside=self._cards.beside(edited)
                )
            )
            notice = Notice("card", f"{card.pair} edited: {terms}", card.id, Urgency.SILENT)
            await self._store.outbox.post(notice, picture)

    async def _edited(self, card: Proposal, terms: Terms) -> Proposal | Denial:
        assert card.plan
        with hurry(Priority.WATCHFUL):  # the fee may have to be read
            instrument = await self._broker.instrument(card.pair)
        quote = await self._feed.quote(card.pair)
        price = quote.exit(card.plan.side) if card.adoption else quote.entry(card.plan.side)
        plan = amended(card.plan, terms, instrument, price, self._clock.now(), card.advised)
        if card.adoption:
            if terms.entry or terms.size:
                return Denial("adoption", "For another amount or entry, send /adopt again")
            return await self._adoptions.priced(card, plan, instrument)
        if not (plan.wait or terms.entry) and (denial := drifted(card.plan, price)):
            return replace(
                denial, reason=f"{denial.reason}. Give its entry first: /edit {card.id} now, or at PRICE"
            )
        if terms.entry and (denial := passed_breakout(plan)):
            return denial
        return await self._sized(card, plan, instrument, terms)

    async def _sized(
        self, card: Proposal, plan: Plan, instrument: Instrument, terms: Terms
    ) -> Proposal | Denial:
        if terms.size:
            card = replace(card, size_asked=replace(terms.size, edited=True))
        # On their own plan, the size that they give after the Risk Officer has spoken is the last word.
        overruled = card.origin is Origin.OWNER and card.size_asked and card.size_asked.edited
        book = await self._gates.order_book(card.pair)
        return await self._gates.priced(card, plan, instrument, ONE if overruled else card.share, book)
