"""Telegram as the desk's channel."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from telegram import BotCommand, LinkPreviewOptions, Update
from telegram.error import BadRequest, ChatMigrated, InvalidToken, RetryAfter, TelegramError
from telegram.ext import Application, Defaults, TypeHandler

from bot.chat.commands import MENU
from bot.chat.notifier import MessageRejected, Undelivered, Unreachable
from bot.chat.replies import Reply
from bot.chat.telegram.connection import connection
from bot.chat.telegram.gate import OwnerGate
from bot.chat.telegram.home import Home
from bot.chat.telegram.pinned import Pinned
from bot.chat.telegram.poller import Poller
from bot.chat.telegram.sender import Sender, is_final, is_shut_out, retry_delay
from bot.desk.desk import Desk
from market.errors import UserError
from storage.errors import StorageError

log = logging.getLogger(__name__)

# It logs a traceback for each error page that is not JSON, and raises as well.
logging.getLogger("telegram.request.BaseRequest").setLevel(logging.CRITICAL)


class Telegram:
    def __init__(self, desk: Desk) -> None:
        token, chat = desk.config.settings.telegram()
        url = desk.config.settings.telegram_url.rstrip("/")
        self._app = (
            Application.builder()
            .token(token)
            .base_url(f"{url}/bot")
            .base_file_url(f"{url}/file/bot")
            .defaults(Defaults(link_preview_options=LinkPreviewOptions(is_disabled=True)))
            .request(requests := connection())
            .get_updates_request(requests)
            .updater(None)
            .build()
        )
        self._self_hosted = "telegram_url" in desk.config.settings.model_fields_set
        self._home, self._sender = Home(desk.config, desk.notices, chat), Sender(self._app.bot)
        self.pinned = Pinned(desk, self._app.bot, self._home, self._sender)
        self._poller = Poller(desk, self._app.bot, self._app.process_update)
        gate = OwnerGate(desk, self._app.bot, self._home, self._sender)
        self._app.add_handler(TypeHandler(Update, gate.admit))

    @property
    def in_group(self) -> bool:
        return self._home.chat.id < 0

    async def connect(self) -> None:
        """Raises `Unreachable` while Telegram cannot be reached."""
        address = " Check VETODESK_TELEGRAM_URL too." if self._self_hosted else ""
        try:
            await self._app.initialize()
            with suppress(BadRequest, InvalidToken):  # the token is good, so this server has no webhooks
                await self._app.bot.delete_webhook()
        except InvalidToken:
            refused = "Telegram refused TELEGRAM_BOT_TOKEN. Copy it again from @BotFather."
            raise UserError(refused + address) from None
        except TelegramError as error:
            raise Unreachable(str(error), retry_delay(error)) from error
        await self._home.record_chat()
        await self._list_commands()
        await self._poller.start()

    async def _list_commands(self) -> None:
        """A flood wait on the menu can last many minutes, and no alert may wait for that."""
        menu = [BotCommand(command.name, command.summary) for command in MENU]
        try:
            await self._app.bot.set_my_commands(menu)
        except TelegramError as error:
            log.warning("Telegram's command menu was not updated: %s", error)

    async def stop_work(self) -> None:
        """No command starts after this. Those under way go on until `close`."""
        self._poller.stop()

    async def close(self) -> None:
        await self.stop_work()
        await self._poller.close()
        await self._app.shutdown()
        await self._app.bot.shutdown()  # the application leaves it open if it never connected

    async def send(self, reply: Reply, about: int | None = None) -> int:
        async with self._at_home(posting=True):
            return await self._sender.send(self._home.chat, reply, about)

    async def send_privately(self, reply: Reply) -> bool:
        """For what cannot wait while the desk's chat turns it away. True once an owner's own chat has it."""
        for chat in self._home.fallbacks:
            with suppress(TelegramError):
                await self._sender.send(chat, reply)
                return True
        return False

    async def send_urgently(self, reply: Reply) -> bool:
        """For what no outbox holds. False if it arrived nowhere."""
        try:
            await self.send(reply)
        except (Undelivered, MessageRejected, StorageError):  # a change of chat is written to the database
            return await self.send_privately(reply)
        return True

    async def edit(self, message_id: int, reply: Reply) -> None:
        async with self._at_home():
            await self._sender.edit(self._home.chat, message_id, reply)

    @asynccontextmanager
    async def _at_home(self, *, posting: bool = False) -> AsyncIterator[None]:
        """Names each failure for what the notifier should do about it."""
        try:
            yield
        except ChatMigrated as moved:
            await self._home.migrate(moved.new_chat_id)
            raise Unreachable("the group has a new id", 0) from moved
        except TelegramError as error:
            # Groups have many words for a bot that may not post, and the sender has ruled out our own faults.
            if is_shut_out(error) or (posting and self.in_group and is_final(error)):
                await self._home.fall_back(error.message)
                raise Unreachable(f"{error}. Has the owner pressed Start in the bot's chat?", 3) from error
            if is_final(error):
                raise MessageRejected(error.message) from error
            kind = Unreachable if isinstance(error, RetryAfter | InvalidToken) else Undelivered
            raise kind(str(error), retry_delay(error)) from error
