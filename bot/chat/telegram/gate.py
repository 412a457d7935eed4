"""Every update passes here. Only an owner's are obeyed, in the desk's chat or their own."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable
from contextlib import suppress
from functools import lru_cache, partial

from telegram import Bot, CallbackQuery, InlineKeyboardMarkup, Message, Update
from telegram.constants import ChatAction
from telegram.error import BadRequest, TelegramError

from bot.chat.dispatch import dispatch
from bot.chat.markup import CAPTION_LIMIT, TEXT_LIMIT, parts
from bot.chat.replies import File, Reply
from bot.chat.telegram.connection import LARGEST_FILE
from bot.chat.telegram.home import Home
from bot.chat.telegram.incoming import download, download_picture, forwarded, picture_in
from bot.chat.telegram.sender import Sender, with_retries
from bot.chat.words.messages import Incoming, receive
from bot.desk.desk import Desk
from bot.settings.fields import Chat
from market.errors import UserError
from market.runtime.secrets import redact

log = logging.getLogger(__name__)

SLOW_SECONDS = 0.7
TOAST_SECONDS = 2.0  # a button's query expires within a few more
_TYPING_SECONDS = 4.0  # the indicator fades after 5
_TOAST_LIMIT = 200
_ANONYMOUS = Reply(["I cannot tell who you are while you post anonymously. Send it under your own name."])


class OwnerGate:
    def __init__(self, desk: Desk, bot: Bot, home: Home, sender: Sender) -> None:
        self._desk, self._bot, self._home, self._sender = desk, bot, home, sender
        self._one_file = asyncio.Lock()  # files sent together would all be in memory at once
        self._albums: deque[str] = deque(maxlen=100)

    async def admit(self, update: Update, _: object) -> None:
        """Edited messages do not count: they would run a command twice."""
        try:
            if update.callback_query:
                await self._tapped(update.callback_query)
            elif update.message:
                await self._received(update.message)
        except TelegramError as error:
            log.warning("A reply was not delivered: %s", error)

    def _obeys(self, user: int, chat: int) -> bool:
        allowed = user in self._desk.config.settings.owner_ids and chat in (self._home.chosen.id, user)
        if not allowed:
            _log_once(user, chat)
        return allowed

    async def _received(self, message: Message) -> None:
        where, at_home = _place(message), message.chat_id == self._home.chosen.id
        if at_home and message.migrate_to_chat_id:
            await self._home.migrate(message.migrate_to_chat_id)
            return
        line, private = self._command_line(message), message.chat.type == message.chat.PRIVATE
        heard = line or private or message.forward_origin or message.reply_to_message
        if not heard or not message.from_user:
            return
        if message.sender_chat:  # all anonymous admins share one user id, so it proves nothing
            if line and at_home and message.sender_chat.id == message.chat_id:
                await self._sender.send(where, _ANONYMOUS)
        elif self._obeys(message.from_user.id, where.id):
            if line and (reply := await self._typing(where, self._run(line, message))):
                await self._say(where, reply)
            elif not line and (message.text or message.effective_attachment) and self._is_news(message):
                await self._hear(where, message, in_group=not private)

    def _command_line(self, message: Message) -> str:
        """Empty unless it is a command for this bot. Forwarded words are somebody else's, so never one."""
        text = "" if message.forward_origin else (message.text or message.caption or "").strip()
        if not text.startswith("/"):
            return f"/filing {text}" if self._is_filing(message) else ""
        head, *rest = text.split(maxsplit=1)
        name, _, addressee = head.partition("@")
        return " ".join((name, *rest)) if addressee.lower() in ("", self._bot.username.lower()) else ""

    def _is_filing(self, message: Message) -> bool:
        """Telegram also gives a GIF as a document, and channels put one over their calls."""
        is_file = message.document and not (picture_in(message) or message.animation)
        return bool(is_file and message.chat.type == message.chat.PRIVATE)

    async def _run(self, line: str, message: Message) -> Reply | None:
        if not (document := message.document):
            return await dispatch(self._desk, line, age=self._desk.clock.now() - message.date)
        async with self._one_file:
            try:
                file = File(document.file_name or "document", await download(document, LARGEST_FILE))
            except UserError as error:
                return Reply([f"{error}."])
            return await dispatch(self._desk, line, age=self._desk.clock.now() - message.date, file=file)

    def _is_news(self, message: Message) -> bool:
        """An album arrives as one message for each picture. Only its first counts, and any with a caption."""
        album = message.media_group_id
        if album in self._albums:
            return bool(message.caption)
        self._albums.extend(filter(None, [album]))
        return True

    async def _hear(self, where: Chat, message: Message, *, in_group: bool) -> None:
        async def acknowledge(reply: Reply) -> None:
            with suppress(TelegramError):  # the card matters more, and waits for no flood limit here
                await self._sender.send(where, reply, message.message_id)

        origin, picture, quoted = message.forward_origin, picture_in(message), message.reply_to_message
        incoming = Incoming(
            message.text or message.caption or "",
            message.date,
            forwarded(origin, self._bot.id) if origin else None,
            partial(download_picture, picture) if picture else None,
            quoted.message_id if quoted and where.id == self._home.chat.id else None,
            in_group,
        )
        work = receive(self._desk, incoming, acknowledge)
        if reply := await self._typing(where, work):
            await self._say(where, reply, message.message_id if origin else None)

    async def _tapped(self, query: CallbackQuery) -> None:
        under = query.message
        if not (under and self._obeys(query.from_user.id, under.chat.id)):
            await _answer(query, "Only the desk's owners can do that, in the desk's chat.")
            return
        where = _place(under) if isinstance(under, Message) else Chat(under.chat.id)
        async with asyncio.TaskGroup() as tasks:
            work = tasks.create_task(self._typing(where, dispatch(self._desk, query.data or "", tapped=True)))
            await asyncio.wait([work], timeout=TOAST_SECONDS)
            early = work.result() if work.done() else None
            toast = early.text if early and early.toast else None
            await _answer(query, toast)
        reply = work.result()
        if reply and reply.settles and isinstance(under, Message):
            await _drop_answers(under, query.data or "")
        if toast or not reply:
            return
        if not (reply.replaces and isinstance(under, Message) and await self._redrew(under, reply)):
            await self._say(where, reply)

    async def _redrew(self, old: Message, reply: Reply) -> bool:
        """False if the reply cannot take that message's place."""
        captioned = bool(reply.picture or old.effective_attachment)
        if reply.file or len(parts(reply.lines, CAPTION_LIMIT if captioned else TEXT_LIMIT)) > 1:
            return False
        edit = self._sender.edit if captioned else self._sender.edit_text
        try:
            await with_retries(partial(edit, _place(old), old.message_id, reply))
        except BadRequest:
            return False
        return True

    async def _say(self, where: Chat, reply: Reply, about: int | None = None) -> None:
        await with_retries(partial(self._sender.send, where, reply, about))

    async def _typing(self, where: Chat, work: Awaitable[Reply | None]) -> Reply | None:
        async def indicate() -> None:
            await asyncio.sleep(SLOW_SECONDS)
            with suppress(TelegramError):
                while await self._bot.send_chat_action(where.id, ChatAction.TYPING, where.topic):
                    await asyncio.sleep(_TYPING_SECONDS)

        indicator = asyncio.create_task(indicate())
        try:
            return await work
        finally:
            indicator.cancel()


def _place(message: Message) -> Chat:
    return Chat(message.chat_id, message.message_thread_id if message.is_topic_message else None)


async def _drop_answers(message: Message, pressed: str) -> None:
    """Buttons answer one question if they have the same command and number."""
    rows = message.reply_markup.inline_keyboard if message.reply_markup else ()
    kept = [[key for key in row if str(key.callback_data).split()[:2] != pressed.split()[:2]] for row in rows]
    keyboard = InlineKeyboardMarkup([row for row in kept if row]) if any(kept) else None
    with suppress(TelegramError):  # a button that stays only says that it is used
        await message.edit_reply_markup(keyboard)


async def _answer(query: CallbackQuery, text: str | None) -> None:
    with suppress(TelegramError):  # answering late is an error that changes nothing
        await query.answer(text and redact(text)[: _TOAST_LIMIT - 10])


@lru_cache(maxsize=1000)
def _log_once(user: int, chat: int) -> None:
    """It is also how an owner with a wrong setting learns the right ids."""
    log.warning("Ignored user %d in chat %d. See VETODESK_OWNER_IDS and VETODESK_CHAT_ID.", user, chat)
