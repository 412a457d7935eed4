"""The pinned message that keeps itself current. It goes beside the outbox, so no notice ever waits for it."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from telegram import Bot
from telegram.error import BadRequest, TelegramError

from bot.chat.replies import Reply, Timed
from bot.chat.telegram.home import Home
from bot.chat.telegram.sender import Sender, retry_delay
from bot.chat.views.overview import overview
from bot.desk.desk import Desk
from bot.settings.fields import Chat
from trading.model.notices import Notice, Urgency

log = logging.getLogger(__name__)

EVERY = timedelta(minutes=1)
_GONE = ("not found", "can't be edited", "message_id_invalid")


class Pinned:
    def __init__(self, desk: Desk, bot: Bot, home: Home, sender: Sender) -> None:
        self._desk, self._bot, self._home, self._sender = desk, bot, home, sender
        self._rests_until: datetime | None = None
        self._editing = asyncio.Lock()  # or a refresh under way could undo the last edit

    async def refresh(self) -> None:
        """May be called at any time. The minute is kept across restarts, and a failed try counts too."""
        async with self._editing:
            await self._refresh()

    async def show_stopped(self, farewell: Sequence[str]) -> None:
        """One try, with no buttons, as nothing would answer them."""
        config, where, now = self._desk.config, self._home.chat, self._desk.clock.now()
        async with self._editing:
            if config.settings.pinned_status and (last := self._desk.notices.pinned(where.id)):
                await self._desk.notices.outdate_pinned(last)
                when = Timed("Stopped: ", now, f"{config.in_zone(now):%d %b %H:%M}", age=True)
                with suppress(TelegramError):
                    await self._sender.edit_text(where, last.message, Reply([*farewell, "", when]))

    async def _refresh(self) -> None:
        notices, where, now = self._desk.notices, self._home.chat, self._desk.clock.now()
        last = notices.pinned(where.id)
        fresh = last and abs(now - last.edited_at) < EVERY and not notices.new_pin_wanted
        if fresh or (self._rests_until and now < self._rests_until):
            return
        if await notices.next():
            return
        reply = await overview(self._desk)
        try:
            if last and notices.new_pin_wanted:
                await self._post(where, reply)
                await self._retire(where, last.message)
            elif last and await self._edited(where, last.message, reply):
                await notices.note_pinned(where.id, last.message)
            else:
                await self._post(where, reply)
        except TelegramError as error:
            log.debug("The pinned message was not updated: %s", error)
            self._rests_until = now + max(EVERY, timedelta(seconds=retry_delay(error)))

    async def _edited(self, where: Chat, message_id: int, reply: Reply) -> bool:
        """False if it has been deleted."""
        try:
            await self._sender.edit_text(where, message_id, reply)
        except BadRequest as error:
            if any(words in error.message.lower() for words in _GONE):
                return False
            raise
        return True

    async def _retire(self, where: Chat, message_id: int) -> None:
        """Telegram lets a bot delete a message for only 48 hours."""
        with suppress(BadRequest):
            await self._bot.delete_message(where.id, message_id)
            return
        with suppress(BadRequest):
            await self._bot.unpin_chat_message(where.id, message_id)

    async def _post(self, where: Chat, reply: Reply) -> None:
        message_id = await self._sender.send(where, reply)
        self._desk.notices.new_pin_wanted = False
        await self._desk.notices.note_pinned(where.id, message_id)
        try:
            await self._bot.pin_chat_message(where.id, message_id, disable_notification=True)
        except TelegramError as error:
            log.warning("The status message was not pinned: %s", error)
            text = "📌 I could not pin the status above\nPin it yourself, and it stays current there."
            await self._desk.notices.post(Notice("chat", text, urgency=Urgency.SILENT))
