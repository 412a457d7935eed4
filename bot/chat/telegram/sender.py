"""Writes replies into a chat, within Telegram's limits."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any, TypeVar

from telegram import (
    Bot,
    InlineKeyboardButton,
    InlineKeyboardMarkup,
    InputMediaPhoto,
    Message,
    ReplyParameters,
)
from telegram.constants import KeyboardButtonStyle
from telegram.error import BadRequest, Forbidden, NetworkError, RetryAfter

from bot.chat.markup import CAPTION_LIMIT, TEXT_LIMIT, html, parts, unstyled
from bot.chat.replies import BUTTON_BYTES, Button, Reply
from bot.settings.fields import Chat
from market.runtime.secrets import redact

log = logging.getLogger(__name__)

os.environ["PTB_TIMEDELTA"] = "true"  # or every flood wait logs a deprecation warning

T = TypeVar("T")

RETRY_SECONDS = 2.0
_TRIES, _LONGEST_WAIT = 3, 60
_MOST_BUTTONS = 100
_STYLES = {"green": KeyboardButtonStyle.SUCCESS, "red": KeyboardButtonStyle.DANGER}
_SHUT_OUT = ("chat not found", "thread not found", "topic_closed", "topic_deleted", "rights to send text")


class Sender:
    def __init__(self, bot: Bot) -> None:
        self._bot = bot

    async def send(self, where: Chat, reply: Reply, about: int | None = None) -> int:
        """Gives the id of the first part, which has the buttons. Words go even if their attachment cannot."""
        attached = bool(reply.picture or reply.file)
        first, *rest = parts(reply.lines, CAPTION_LIMIT if attached else TEXT_LIMIT)
        to: dict[str, Any] = {"message_thread_id": where.topic, "disable_notification": reply.silent}
        lead: dict[str, Any] = to | {"reply_markup": _keyboard(reply)}
        if about:
            lead["reply_parameters"] = ReplyParameters(about, allow_sending_without_reply=True)
        opening: Callable[..., Awaitable[Message]] = partial(self._bot.send_message, where.id, **lead)
        if reply.picture:
            opening = partial(self._bot.send_photo, where.id, reply.picture, **lead)
        elif file := reply.file:
            opening = partial(self._bot.send_document, where.id, file.content, filename=file.name, **lead)
        try:
            message = await _styled(opening, first)
        except NetworkError as error:
            if not attached or not is_final(error) or is_shut_out(error):
                raise
            log.warning("Telegram refused an attachment: %s", error)
            lines = [*reply.lines, f"⚠️ Telegram refused the {'picture' if reply.picture else 'file'}."]
            return await self.send(where, replace(reply, lines=lines, picture=None, file=None), about)
        for part in rest:
            await with_retries(partial(_styled, partial(self._bot.send_message, where.id, **to), part))
        return message.message_id

    async def edit(self, where: Chat, message_id: int, reply: Reply) -> None:
        """Shows as much as fits. Raises `BadRequest` if the message is gone.

        Telegram cannot take a picture off a message, so one whose picture is outdated is deleted.
        """
        at: dict[str, Any] = {"chat_id": where.id, "message_id": message_id, "reply_markup": _keyboard(reply)}

        def under_picture(text: str, parse_mode: str | None) -> Awaitable[object]:
            if reply.picture:
                return self._bot.edit_message_media(InputMediaPhoto(reply.picture, text, parse_mode), **at)
            return self._bot.edit_message_caption(caption=text, parse_mode=parse_mode, **at)

        if reply.picture or not reply.outdates_picture:
            with suppress(BadRequest):  # an id alone does not say whether the message has a picture
                return await _edited(under_picture, parts(reply.lines, CAPTION_LIMIT)[0])
        try:
            await self.edit_text(where, message_id, reply)
        except BadRequest:
            if reply.outdates_picture:
                await self._bot.delete_message(where.id, message_id)
            raise

    async def edit_text(self, where: Chat, message_id: int, reply: Reply) -> None:
        at: dict[str, Any] = {"chat_id": where.id, "message_id": message_id, "reply_markup": _keyboard(reply)}
        await _edited(partial(self._bot.edit_message_text, **at), parts(reply.lines)[0])


async def with_retries(attempt: Callable[[], Awaitable[T]]) -> T:
    """Sits out a flood wait or a hiccup, for what no outbox will send again."""
    for _ in range(_TRIES - 1):
        try:
            return await attempt()
        except (NetworkError, RetryAfter) as error:
            if is_final(error) or retry_delay(error) > _LONGEST_WAIT:
                raise
            await asyncio.sleep(retry_delay(error))
    return await attempt()


def retry_delay(error: Exception) -> float:
    """The seconds to wait before trying again."""
    wait = error.retry_after if isinstance(error, RetryAfter) else RETRY_SECONDS
    return wait.total_seconds() if isinstance(wait, timedelta) else wait


def is_final(error: Exception) -> bool:
    """The same request would be refused again."""
    return isinstance(error, BadRequest) or "too large" in str(error).lower()


def is_shut_out(error: Exception) -> bool:
    """Nothing at all can be posted in that chat."""
    return isinstance(error, Forbidden) or any(words in str(error).lower() for words in _SHUT_OUT)


async def _styled(call: Callable[..., Awaitable[T]], lines: list[str]) -> T:
    try:
        return await call(html(lines), parse_mode="HTML")
    except BadRequest as error:
        if "entit" not in error.message.lower():
            raise
        return await call(unstyled(lines), parse_mode=None)


async def _edited(call: Callable[..., Awaitable[object]], lines: list[str]) -> None:
    try:
        await _styled(call, lines)
    except BadRequest as error:
        if "not modified" not in error.message:
            raise


def _key(button: Button) -> InlineKeyboardButton:
    style = _STYLES[button.colour] if button.colour else None
    return InlineKeyboardButton(redact(button.label), callback_data=button.command, style=style)


def _keyboard(reply: Reply) -> InlineKeyboardMarkup | None:
    """Without the buttons that Telegram would refuse the whole message for."""
    rows, room = [], _MOST_BUTTONS
    for row in reply.buttons:
        kept = [button for button in row if len(button.command.encode()) <= BUTTON_BYTES][:room]
        if len(kept) < len(row):
            log.warning("some buttons do not fit under %r", reply.text[:40])
        if kept:
            rows.append(list(map(_key, kept)))
            room -= len(kept)
    return InlineKeyboardMarkup(rows) if rows else None
