"""The notices that wait for the owner, and where in the chat each card was posted."""

import asyncio
from dataclasses import dataclass, field, replace
from datetime import timedelta

from bot.desk.entries.autonomy import PollLiveness
from bot.desk.previews import Previews
from market.clock import EPOCH, Clock
from storage.state import ChatMove, PinnedMessage
from storage.store import Store
from trading.model.notices import Notice, OutboxMessage, Urgency
from trading.model.proposal import Proposal

_ONE_STOP_MESSAGE = timedelta(days=1)


@dataclass
class Notices:
    _store: Store
    _clock: Clock
    _liveness: PollLiveness
    previews: Previews
    # Telegram does not tell a bot that a message was unpinned, or the chat cleared.
    new_pin_wanted: bool = field(default=False, init=False)

    @property
    def posted(self) -> asyncio.Event:
        """Set by each new notice. The carrier clears it."""
        return self._store.outbox.posted

    async def post(self, notice: Notice) -> None:
        await self._store.outbox.post(notice)

    async def next(self) -> OutboxMessage | None:
        return await self._store.outbox.next()

    async def failed(self, message: OutboxMessage) -> None:
        await self._store.outbox.failed(message)

    async def withdraw(self, kind: str) -> None:
        await self._store.outbox.withdraw(kind)

    async def delivered(self, message: OutboxMessage) -> None:
        await self._store.outbox.delivered(message)

    async def card_delivered(self, message: OutboxMessage, card_id: int, message_id: int) -> None:
        """Its veto window, if it has one, starts now."""
        async with self._store.transaction():
            if card := await self._store.proposals.get(card_id):
                posted = replace(card, message_id=message_id, posted_at=self._clock.now())
                await self._store.proposals.save(posted)
            await self.delivered(message)

    async def preview_delivered(self, card_id: int, message_id: int) -> None:
        async with self._store.transaction():
            if card := await self._store.proposals.get(card_id):
                shown = replace(card, message_id=message_id, previewed_at=self._clock.now())
                await self._store.proposals.save(shown)

    def card_message(self, card: Proposal) -> int | None:
        """The id of the message that shows it, if that is in the present chat."""
        sent_at = card.posted_at or card.previewed_at
        return card.message_id if sent_at and sent_at >= self._store.state.now.chat_since else None

    def stop_message(self, card: Proposal) -> int | None:
        """A trail takes many steps, so a day's moves share one message."""
        oldest = max(self._clock.now() - _ONE_STOP_MESSAGE, self._store.state.now.chat_since)
        return card.stop_message[0] if card.stop_message and card.stop_message[1] >= oldest else None

    async def note_stop_message(self, card_id: int, message_id: int) -> None:
        async with self._store.transaction():
            if card := await self._store.proposals.get(card_id):
                await self._store.proposals.save(replace(card, stop_message=(message_id, self._clock.now())))

    def pinned(self, chat: int) -> PinnedMessage | None:
        """A chat has one, whichever account is in use, so that no stale one stays pinned."""
        return self._store.pinned_messages.get(chat)

    async def note_pinned(self, chat: int, message_id: int) -> None:
        await self._store.pinned_messages.put(PinnedMessage(chat, message_id, self._clock.now()))

    async def outdate_pinned(self, pinned: PinnedMessage) -> None:
        """Its next edit is then due at once."""
        await self._store.pinned_messages.put(replace(pinned, edited_at=EPOCH))

    def moved_to(self, chat: int) -> int | None:
        """The new id of a group that Telegram has upgraded."""
        move = self._store.chat_moves.get(chat)
        return move.new if move else None

    async def follow_move(self, old: int, new: int) -> None:
        text = f"This group has a new id\nI have followed it. Set VETODESK_CHAT_ID={new} when convenient."
        async with self._store.transaction():
            await self._store.chat_moves.put(ChatMove(old, new))
            await self.post(Notice("chat", text, urgency=Urgency.SILENT))

    async def note_chat(self, chat: int) -> None:
        """Message ids are per chat. After a move, an old card's id would point at some other message."""
        state = self._store.state
        if state.now.chat_id != chat:
            self._liveness.lost()  # the cards that can be vetoed are left behind
            await state.update(replace(state.now, chat_id=chat, chat_since=self._clock.now()))
