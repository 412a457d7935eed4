"""The home of python-telegram-bot: the gate that admits owners, and the messages that go out."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from telegram import (
    BotCommand,
    CallbackQuery,
    InlineKeyboardButton,
    InlineKeyboardMarkup,
    InputMediaPhoto,
    LinkPreviewOptions,
    Message,
    ReplyParameters,
    Update,
)
from telegram.error import BadRequest, ChatMigrated, Conflict, InvalidToken, RetryAfter, TelegramError
from telegram.ext import Application, Defaults, TypeHandler

from bot.chat.commands import COMMANDS
from bot.chat.courier import Undelivered
from bot.chat.dispatch import dispatch
from bot.chat.markup import CAPTION_LIMIT, TEXT_LIMIT, html, parts
from bot.chat.replies import File, Reply
from bot.desk.desk import Desk
from bot.desk.gates import PAUSED, pause
from bot.settings.fields import Chat
from market.errors import Mistake
from market.secrecy import redact
from trading.notices import Notice, Urgency

log = logging.getLogger(__name__)

LASTING_CONFLICT = timedelta(seconds=45)  # a redeploy may overlap the old copy for 30 s
LARGEST_FILE = 20 * 2**20  # the most that Telegram hands to a bot
_TOAST_SECONDS = 2.0  # a button's query expires within a few more


class Telegram:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        token, self._chat = desk.settings.telegram()
        url = desk.settings.telegram_url.rstrip("/")
        self._app = (
            Application.builder()
            .token(token)
            .base_url(f"{url}/bot")
            .base_file_url(f"{url}/file/bot")
            .defaults(Defaults(link_preview_options=LinkPreviewOptions(is_disabled=True)))
            .concurrent_updates(True)  # a slow analysis must never delay /close
            .build()
        )
        self._app.add_handler(TypeHandler(Update, self._gate))
        self._bot = self._app.bot
        self._conflicts: list[datetime] = []

    async def every(self, seconds: float, job: Callable[[], Awaitable[None]]) -> None:
        """The job queue runs whether or not Telegram can be reached."""
        assert self._app.job_queue
        self._app.job_queue.run_repeating(lambda _: job(), seconds, job_kwargs={"misfire_grace_time": None})  # type: ignore[arg-type, return-value]
        await self._app.job_queue.start()

    async def connect(self) -> None:
        """Raises `Undelivered` while Telegram cannot be reached."""
        assert self._app.updater
        try:
            await self._app.initialize()
            await self._bot.set_my_commands(
                [BotCommand(c.name, c.summary) for c in COMMANDS.values() if c.summary]
            )
            await self._app.updater.start_polling(
                allowed_updates=[Update.MESSAGE, Update.CALLBACK_QUERY], error_callback=self._polling_failed
            )
        except InvalidToken:
            raise Mistake("Telegram refused TELEGRAM_BOT_TOKEN. Copy it again from @BotFather.") from None
        except TelegramError as error:
            raise Undelivered(str(error), 5) from error
        await self._app.start()

    async def close(self) -> None:
        assert self._app.updater and self._app.job_queue
        await self._app.job_queue.stop(wait=False)
        if self._app.updater.running:
            await self._app.updater.stop()
        if self._app.running:
            await self._app.stop()
        await self._app.shutdown()

    async def send(self, reply: Reply, about: int | None = None) -> int:
        try:
            return await self._send(self._chat, reply, about)
        except ChatMigrated as moved:
            self._chat = Chat(moved.new_chat_id)
            raise Undelivered(f"the group is now {moved.new_chat_id}; update VETODESK_CHAT_ID", 0) from moved
        except TelegramError as error:
            raise _undelivered(error) from error

    async def edit(self, message_id: int, reply: Reply) -> None:
        try:
            await self._edit(self._chat, message_id, reply)
        except TelegramError as error:
            raise _undelivered(error) from error

    async def _gate(self, update: Update, _: object) -> None:
        """Every kind of update passes here. Edited messages do not count: they would run a command twice."""
        user, chat, message = update.effective_user, update.effective_chat, update.effective_message
        ours = chat is not None and user is not None and chat.id in (self._chat.id, user.id)
        if not (user and chat and ours and user.id in self._desk.settings.owner_ids):
            if update.callback_query:
                await _answer(update.callback_query, "Only the desk's owners can do that.")
            return
        where = Chat(chat.id, message.message_thread_id if message and message.is_topic_message else None)
        try:
            if update.callback_query:
                await self._tapped(update.callback_query, where)
            elif update.message:
                await self._typed(update.message, where)
        except TelegramError as error:
            log.warning("a reply was not delivered: %s", error)

    async def _typed(self, message: Message, where: Chat) -> None:
        head, *rest = _command_line(message).split(maxsplit=1) or [""]
        name, _, addressee = head.partition("@")
        if not name.startswith("/") or addressee.lower() not in ("", self._bot.username.lower()):
            return
        line = " ".join((name, *rest))
        file, document = None, message.document
        if document and (document.file_size or 0) > LARGEST_FILE:
            await self._send(where, Reply([f"That file is over the limit of {LARGEST_FILE >> 20} MB."]))
            return
        if document:
            content = await (await document.get_file()).download_as_bytearray()
            file = File(document.file_name or "document", bytes(content))
        if reply := await dispatch(self._desk, line, age=self._desk.clock.now() - message.date, file=file):
            await self._send(where, reply)

    async def _tapped(self, query: CallbackQuery, where: Chat) -> None:
        work = asyncio.create_task(dispatch(self._desk, query.data or "", tapped=True))
        done, _ = await asyncio.wait([work], timeout=_TOAST_SECONDS)
        if done and (reply := work.result()) and reply.toast:
            await _answer(query, reply.text)
            return
        await _answer(query, None)
        if reply := await work:
            if reply.replaces and query.message:
                await self._edit(where, query.message.message_id, reply)
            else:
                await self._send(where, reply)

    async def _send(self, where: Chat, reply: Reply, about: int | None = None) -> int:
        first, *rest = parts(reply.lines, CAPTION_LIMIT if reply.picture or reply.file else TEXT_LIMIT)
        to: dict[str, Any] = {"message_thread_id": where.topic, "disable_notification": reply.silent}
        lead: dict[str, Any] = to | {"reply_markup": _keyboard(reply)}
        if about:
            lead["reply_parameters"] = ReplyParameters(about, allow_sending_without_reply=True)

        def send_first(text: str, mode: str | None) -> Awaitable[Message]:
            if reply.picture:
                return self._bot.send_photo(where.id, reply.picture, text, parse_mode=mode, **lead)
            if reply.file:
                file = reply.file
                return self._bot.send_document(
                    where.id, file.content, text, filename=file.name, parse_mode=mode, **lead
                )
            return self._bot.send_message(where.id, text, parse_mode=mode, **lead)

        message = await _styled(send_first, first)
        for part in rest:
            await _styled(
                lambda text, mode: self._bot.send_message(where.id, text, parse_mode=mode, **to), part
            )
        return int(message.message_id)

    async def _edit(self, where: Chat, message_id: int, reply: Reply) -> None:
        target: dict[str, Any] = {
            "chat_id": where.id,
            "message_id": message_id,
            "reply_markup": _keyboard(reply),
        }
        if picture := reply.picture:
            await _styled(
                lambda text, mode: self._bot.edit_message_media(
                    InputMediaPhoto(picture, text, mode), **target
                ),
                parts(reply.lines, CAPTION_LIMIT)[0],
            )
            return
        edits = (
            (
                CAPTION_LIMIT,
                lambda text, mode: self._bot.edit_message_caption(caption=text, parse_mode=mode, **target),
            ),
            (TEXT_LIMIT, lambda text, mode: self._bot.edit_message_text(text, parse_mode=mode, **target)),
        )
        for limit, edit in edits:
            try:
                await _styled(edit, parts(reply.lines, limit)[0])
            except BadRequest as error:
                if "not modified" not in error.message:
                    continue
            return

    def _polling_failed(self, error: TelegramError) -> None:
        log.warning("polling Telegram failed: %s", error)
        if isinstance(error, Conflict):
            now = self._desk.clock.now()
            ongoing = self._conflicts and now - self._conflicts[-1] < 2 * LASTING_CONFLICT
            self._conflicts = [self._conflicts[0] if ongoing else now, now]
            if now - self._conflicts[0] >= LASTING_CONFLICT and not self._desk.store.controls.get(PAUSED):
                self._app.create_task(self._yield_to_other_copy())

    async def _yield_to_other_copy(self) -> None:
        text = (
            "🚨 Another copy is using this bot token\n"
            "Entries are paused; stops stay managed. Stop the other copy, then /resume."
        )
        async with self._desk.store.transaction():
            await pause(self._desk, "because another copy uses this bot token")
            await self._desk.store.outbox.post(Notice("conflict", text, urgency=Urgency.ALERT))


def _command_line(message: Message) -> str:
    text = message.text or message.caption or ""
    return f"/filing {text}" if message.document and not text.startswith("/") else text


async def _styled(call: Callable[[str, str | None], Awaitable[Any]], lines: list[str]) -> Any:
    try:
        return await call(html(lines), "HTML")
    except BadRequest as error:
        if "parse entities" not in error.message:
            raise
        return await call("\n".join(lines), None)


async def _answer(query: CallbackQuery, text: str | None) -> None:
    with suppress(TelegramError):  # answering late is an error that changes nothing
        await query.answer(text and redact(text)[:190])


def _keyboard(reply: Reply) -> InlineKeyboardMarkup | None:
    rows = [[InlineKeyboardButton(b.label, callback_data=b.command) for b in row] for row in reply.buttons]
    return InlineKeyboardMarkup(rows) if rows else None


def _undelivered(error: TelegramError) -> Undelivered:
    wait = error.retry_after if isinstance(error, RetryAfter) else 3
    return Undelivered(str(error), wait.total_seconds() if isinstance(wait, timedelta) else wait)
