"""What a Telegram message holds besides its text: where it was forwarded from, and its picture."""

from hashlib import sha256

from telegram import (
    Document,
    Message,
    MessageOrigin,
    MessageOriginChannel,
    MessageOriginChat,
    MessageOriginHiddenUser,
    MessageOriginUser,
    PhotoSize,
)
from telegram.error import TelegramError

from bot.chat.words.messages import Forwarded
from bot.desk.entries.calls import PASTED
from market.errors import UserError
from market.runtime.bodies import TooLarge
from market.text import sanitize
from trading.model.caller import Caller

LARGEST_PICTURE = 3 * 2**20  # in base64 it is then within the 5 MB that Anthropic takes
_LONGEST_NAME = 32
_PICTURES = {"image/png": b"\x89PNG", "image/jpeg": b"\xff\xd8"}


def forwarded(origin: MessageOrigin, bot_id: int) -> Forwarded:
    return Forwarded(_caller(origin, bot_id), origin.date)


def _caller(origin: MessageOrigin, bot_id: int) -> Caller:
    match origin:
        case MessageOriginChannel(chat=chat) | MessageOriginChat(sender_chat=chat):
            key, name = str(chat.id), chat.effective_name or ""
        case MessageOriginUser(sender_user=user) if user.id != bot_id:
            key, name = str(user.id), user.full_name
        case MessageOriginHiddenUser(sender_user_name=name):  # the name is all that Telegram gives
            key = f"hidden:{sha256(name.encode(errors='replace')).hexdigest()[:12]}"
        case _:
            return PASTED
    return Caller(f"telegram:{key}", sanitize(name, _LONGEST_NAME) or "an unnamed sender")


def picture_in(message: Message) -> PhotoSize | Document | None:
    """A photo at its largest, or a screenshot that was sent as a file."""
    if message.photo:
        return message.photo[-1]
    return message.document if message.document and message.document.mime_type in _PICTURES else None


async def download(attachment: PhotoSize | Document, most_bytes: int) -> bytes:
    too_large = UserError(f"That file is over the limit of {most_bytes >> 20} MB")
    if (attachment.file_size or 0) > most_bytes:
        raise too_large
    try:
        content = bytes(await (await attachment.get_file()).download_as_bytearray())
    except TelegramError as error:
        if isinstance(error.__cause__, TooLarge):
            raise too_large from error
        raise UserError(f"Telegram did not hand that file over: {error}. Send it again") from error
    if len(content) > most_bytes:
        raise too_large
    return content


async def download_picture(attachment: PhotoSize | Document) -> bytes:
    content = await download(attachment, LARGEST_PICTURE)
    if not content.startswith(tuple(_PICTURES.values())):
        raise UserError("That file is no PNG or JPEG")
    return content
