"""The cards, and their passage from one state to the next. Of two changes at once, one wins."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal

from market.clock import Clock
from market.errors import UserError
from market.pairs import Pair
from storage.store import Store
from trading.model.notices import Button, Notice, Urgency
from trading.model.plan import Denial
from trading.model.position import Source
from trading.model.proposal import AUTONOMY, OPEN_STATES, OWNER, Proposal, ProposalState, new_token

SENT_BEFORE = "sent before"  # the rule that voids a plan which restored books still show as armed
UNFILLED = "unfilled"
_ARMED_ENDINGS = {ProposalState.EXPIRED: "⌛ Order expired", ProposalState.VOID: "⚪ Order void"}


@dataclass
class Cards:
    _store: Store
    _clock: Clock
    # Held while a window is acted on, so that a late edit is never told that it stopped the entry.
    window_lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def get(self, card_id: int) -> Proposal | None:
        return await self._store.proposals.get(card_id)

    async def find(self, card_id: int, token: str) -> Proposal | None:
        """The card that a button names, or None if the button is out of date."""
        card = await self.get(card_id)
        return card if card and card.token == token else None

    async def latest(self, pair: Pair, strategy: str | None = None) -> Proposal | None:
        return await self._store.proposals.latest(pair, strategy)

    async def pending(self) -> list[Proposal]:
        return await self._store.proposals.in_state(ProposalState.PENDING)

    def open(self) -> list[Proposal]:
        """Pending or armed. It never waits."""
        return list(self._store.proposals.open.values())

    def armed(self) -> list[Proposal]:
        return [card for card in self.open() if card.armed]

    async def post(self, card: Proposal, picture: bytes | None) -> Proposal:
        """A pending one takes the place of any older card for the same plan."""
        text = f"{card.pair} {card.state}: {card.denial.reason if card.denial else card.headline}"
        async with self._store.transaction():
            if seen := await self.get(card.id):
                card = replace(card, message_id=seen.message_id, previewed_at=seen.previewed_at)
                card = replace(card, interrupted=seen.interrupted)
            card = await self._store.proposals.save(replace(card, beside=self.beside(card)))
            if card.pending:
                await self._replace_older(card, ProposalState.PENDING)
            urgency = Urgency.NORMAL if card.pending else Urgency.SILENT
            await self._store.outbox.post(Notice("card", text, card.id, urgency), picture)
        return card

    def beside(self, card: Proposal) -> tuple[str, ...]:
        """What approving it would mean for the plans that are armed in its pair."""
        others = [other for other in self.armed() if other.pair == card.pair and other.id != card.id]
        replaced = [f"#{other.id}" for other in others if _same_plan(other, card)]
        rivals = [f"#{other.id}" for other in others if not (_same_plan(other, card) or other.addition)]
        lines = [f"Approving it cancels armed {', '.join(replaced)}"] if replaced else []
        stays = f"Armed {', '.join(rivals)} stays, and can enter only while no position in the pair is open"
        return (*lines, stays) if rivals else tuple(lines)

    async def _replace_older(self, card: Proposal, state: ProposalState) -> None:
        for older in self.open():
            if older.state is state and older.id != card.id and _same_plan(older, card):
                newer = Denial("replaced", f"Card #{card.id} takes its place")
                await self.decide(older, ProposalState.REPLACED, "", newer)

    async def decide(
        self, seen: Proposal, state: ProposalState, by: str, denial: Denial | None = None
    ) -> bool:
        """False if another change got there first, or the card ran out meanwhile. `seen` gives the plan."""
        async with self._store.transaction():
            before = await self.find(seen.id, seen.token)
            if before is None or not before.is_open or before.state is not seen.state:
                return False
            card = replace(before, plan=seen.plan, sizing=seen.sizing, size_asked=seen.size_asked)
            card = await self._store.proposals.save(card.decided(state, by, self._clock.now(), denial))
            cause = f": {card.denial.reason}" if card.denial else f" by {'you' if by == OWNER else by}"
            news = "Its price came" if before.armed and not card.denial else card.state.capitalize() + cause
            await self._store.outbox.post(Notice("card changed", news, card.id))
            if before.pending and not card.denial:
                await self._replace_older(card, ProposalState.ARMED)
            if card.adoption and card.state is ProposalState.VOID and card.denial:
                text = (
                    f"⚪ Not adopted: #{card.id} {card.pair}\n{card.denial.reason}. The coins have no stop."
                )
                await self._store.outbox.post(Notice("order ended", text, card.id))
            if before.armed and card.denial and (headline := _ARMED_ENDINGS.get(card.state)):
                traded = "" if card.denial.rule == SENT_BEFORE else " Nothing was traded."
                text = f"{headline}: #{card.id} {card.pair}\n{card.denial.reason}.{traded}"
                again = Button("🔄 Analyse afresh", f"again {card.id} {card.token}")
                await self._store.outbox.post(Notice("order ended", text, card.id, buttons=(again,)))
            return card.state is not ProposalState.EXPIRED

    async def dismiss(self, card_id: int, token: str) -> Proposal | None:
        """The owner's veto of a pending card, or their cancel of an armed one."""
        async with self._store.transaction():
            if card := await self.find(card_id, token):
                state = ProposalState.CANCELLED if card.armed else ProposalState.VETOED
                await self.decide(card, state, OWNER, Denial(OWNER, f"You {state} it"))
        return card and await self.get(card_id)

    async def withdraw_all(self, denial: Denial) -> None:
        async with self._store.transaction():
            for card in await self._store.proposals.in_state(*OPEN_STATES):
                state = ProposalState.CANCELLED if card.armed else ProposalState.REFUSED
                await self.decide(card, state, OWNER, denial)

    async def withdraw_signals(self, which: Callable[[Proposal], bool], denial: Denial) -> None:
        """Of the cards that nobody asked for. One that the owner has armed is theirs to cancel."""
        for card in await self.pending():
            if card.origin.unasked and which(card):
                await self.decide(card, ProposalState.REFUSED, "", denial)

    async def analysing(self) -> list[Proposal]:
        return await self._store.proposals.in_state(ProposalState.ANALYSING)

    async def interrupt(self, seen: Proposal) -> UserError:
        """The owner wants something of a card that has no verdict yet, so silence is no longer consent."""
        async with self._store.transaction():
            if card := await self.get(seen.id):
                await self._store.proposals.save(replace(card, interrupted=True))
        return UserError(f"Card #{seen.id} is still being analysed. It will wait for you: answer it then.")

    async def fail_unfinished(self) -> None:
        """At a start. One that the owner saw being analysed must not look as if it still were."""
        for card in await self.analysing():
            cut = Denial("restart", "Cut short by a restart")
            async with self._store.transaction():
                await self._store.proposals.save(
                    replace(card, state=ProposalState.FAILED, denial=cut, outage=True)
                )
                await self._store.outbox.post(Notice("card changed", f"Failed: {cut.reason}", card.id))

    async def expire(self) -> None:
        for card in await self._store.proposals.in_state(*OPEN_STATES):
            if card.has_expired(self._clock.now()):
                await self.decide(card, ProposalState.EXPIRED, "")

    async def tell_held_back(self, seen: Proposal, denial: Denial) -> None:
        """Once for each rule that keeps an armed plan from firing. Only the first sounds."""
        async with self._store.transaction():
            card = await self.find(seen.id, seen.token)
            if card is None or not card.armed or denial.rule in card.told:
                return
            await self._store.proposals.save(
                replace(card, told=(*card.told, denial.rule), blocked_now=denial.reason)
            )
            lines = f"⏸ Order held back: #{card.id} {card.pair}", f"{denial.reason}.", "It stays armed."
            buttons = Button("Cancel it", f"veto {card.id} {card.token}"), Button("Orders", "orders")
            urgency = Urgency.SILENT if card.told else Urgency.NORMAL
            await self._store.outbox.post(Notice("held back", "\n".join(lines), card.id, urgency, buttons))

    async def note_prices(self, seen: Proposal, *prices: Decimal) -> None:
        """Remembers that price has come to its zone, if it has."""
        if seen.plan and (touched := seen.plan.touched_by(*prices)) != seen.plan:
            async with self._store.transaction():
                if (card := await self.find(seen.id, seen.token)) and card.is_open and card.plan == seen.plan:
                    await self._store.proposals.save(replace(card, plan=touched))

    async def reprice(self, priced: Proposal) -> None:
        """The same plan with other figures. Its earlier buttons stop working."""
        async with self._store.transaction():
            if (card := await self.find(priced.id, priced.token)) and card.pending:
                card = replace(card, plan=priced.plan, sizing=priced.sizing, blocked_now=priced.blocked_now)
                await self._store.proposals.save(replace(card, token=new_token()))
                await self._store.outbox.post(Notice("card changed", "Priced again", card.id))

    async def fired_since(self, since: datetime) -> list[Proposal]:
        """The armed plans that have fired, and have not been followed up."""
        cards = await self._store.proposals.approved(OWNER, since)
        return [card for card in cards if card.armed_at and UNFILLED not in card.told]

    async def after_a_miss(self, missed: Proposal, *, again: bool) -> None:
        """Its order bought nothing. A card has one entry, so the approval goes on under a new number."""
        async with self._store.transaction():
            if (card := await self.get(missed.id)) is None or UNFILLED in card.told:
                return
            await self._store.proposals.save(replace(card, told=(*card.told, UNFILLED)))
            if not again or self._store.state.now.paused or any(_same_plan(c, card) for c in self.armed()):
                text = f"⚪ No longer armed: #{card.id} {card.pair}\nIt did not fill, and is not tried again."
                afresh = Button("🔄 Analyse afresh", f"again {card.id} {card.token}")
                await self._store.outbox.post(Notice("order ended", text, card.id, buttons=(afresh,)))
                return
            card = replace(card, id=0, token=new_token(), state=ProposalState.ARMED, misses=card.misses + 1)
            card = await self._store.proposals.save(
                replace(card, message_id=None, posted_at=None, previewed_at=None)
            )
            text = f"{card.pair} armed: the order of #{missed.id} did not fill"
            await self._store.outbox.post(Notice("card", text, card.id, Urgency.SILENT))

    async def withdraw_window(self, card: Proposal, why: str) -> None:
        """The card now waits for a tap. Call it with `window_lock` held."""
        async with self._store.transaction():
            current = await self.get(card.id)
            if current is None or not current.veto_seconds:  # it had none, or the owner has just answered
                return
            await self._store.proposals.save(replace(current, veto_seconds=None, needs_tap=why))
            await self._store.outbox.post(Notice("card changed", "The veto window was withdrawn", card.id))
            text = f"✋ #{card.id} {card.pair} needs your tap\nNot entered automatically: {why}."
            await self._store.outbox.post(Notice(AUTONOMY, text, card.id))


def _same_plan(older: Proposal, newer: Proposal) -> bool:
    """The owner may want both a dip and a breakout in one pair. A strategy's later view is its view."""
    one, other, source = older.plan, newer.plan, newer.origin.source
    same_source = older.origin.source is source and (older.sender, older.strategy) == (
        newer.sender,
        newer.strategy,
    )
    if not (one and other and same_source) or (one.pair, one.side) != (other.pair, other.side):
        return False
    overlap = one.zone[0] <= other.zone[1] and other.zone[0] <= one.zone[1]
    return (
        source is Source.STRATEGY or not (one.wait or other.wait) or bool(one.wait and other.wait and overlap)
    )
