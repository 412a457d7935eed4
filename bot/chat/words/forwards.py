"""Answers a message that may be a call: code reads it first, and a model only what code could not."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime

from bot.calls.readings import Call, FollowUp, NoCall, Reading, Several, Unreadable
from bot.chat.commands.trading.calls import title
from bot.chat.dispatch import dispatch
from bot.chat.replies import Reply, in_rows
from bot.chat.words.follow_ups import offer
from bot.desk.desk import Desk
from bot.desk.entries.calls import OLDEST
from market.errors import UserError
from market.text import duration
from trading.model.caller import Caller
from trading.model.notices import Button
from trading.model.received_call import ReadBy

_BY_HAND = "To try it yourself, type it like this:", "SOL long at 98 stop 95 targets 105 110"
_INCOMPLETE = NoCall.NO_LEVELS, NoCall.NO_COIN


@dataclass(frozen=True)
class Post:
    """`picture` fetches its photo, and raises `UserError` if it cannot."""

    text: str
    caller: Caller
    posted_at: datetime
    picture: Callable[[], Awaitable[bytes]] | None = None


async def answer(
    desk: Desk, post: Post, reading: Reading, acknowledge: Callable[[Reply], Awaitable[None]]
) -> Reply | None:
    """`reading` is code's, of its text. It is acknowledged before an exchange or a model is asked."""
    text, read_by, age = post.text, ReadBy.CODE, desk.clock.now() - post.posted_at
    pictured = post.picture if reading in (NoCall.CHATTER, *_INCOMPLETE) else None
    if age > OLDEST and (pictured or not isinstance(reading, NoCall | FollowUp)):
        return _no_card(f"It was posted {duration(age)} ago, and the limit is {OLDEST.days} days.")
    if pictured or isinstance(reading, Unreadable):
        if reason := desk.calls.cannot_read(picture=bool(pictured)):
            return _not_read(reason, picture=bool(pictured))
        await acknowledge(Reply([f"📥 Reading the {'picture' if pictured else 'message'}…"], silent=True))
    elif isinstance(reading, Call):
        await acknowledge(Reply([f"📥 {title(reading)}: checking it…"], silent=True))
    try:
        if pictured:
            copied = await desk.calls.transcribe(await pictured())
            text, read_by = f"{text}\n{copied}" if reading in _INCOMPLETE else copied, ReadBy.PICTURE
            reading = desk.calls.read(text)
        if isinstance(reading, Unreadable):
            if (restated := await desk.calls.restate(text)) is None:
                return _no_card("The model sees no new call in it.", *_BY_HAND)
            text, read_by = restated, ReadBy.PICTURE if pictured else ReadBy.MODEL
            reading = desk.calls.read(text)
    except UserError as error:
        return _not_read(str(error), picture=bool(pictured))
    return await _act_on(desk, post, text, reading, read_by)


async def _act_on(desk: Desk, post: Post, text: str, reading: Reading, read_by: ReadBy) -> Reply | None:
    async def command(words: str, call: Call) -> str:
        return f"call {(await desk.calls.keep(words, call, post.caller, post.posted_at, read_by)).token}"

    match reading:
        case Call():
            return await dispatch(desk, await command(text, reading), tapped=True)
        case Several(calls):
            buttons = [Button(title(call), await command(part, call)) for part, call in calls]
            return Reply([f"I read {len(calls)} calls in it. Which should get a card?"], in_rows(buttons, 2))
        case FollowUp():
            return await offer(desk, post.caller, reading, desk.clock.now() - post.posted_at)
        case NoCall.REPORT | NoCall.ADVERT | NoCall.CHATTER:
            return _no_card(f"{reading}.")
        case NoCall():
            return _no_card(f"{reading}.", *_BY_HAND)
    return _no_card("I cannot be sure of its levels.", *_BY_HAND)


def _not_read(reason: str, *, picture: bool) -> Reply:
    why = f"Call reader: {reason}."
    if picture:
        return _no_card("The picture was not read.", why, "Paste the call's text instead.")
    return _no_card("I cannot be sure of its levels.", why, *_BY_HAND)


def _no_card(*lines: str) -> Reply:
    return Reply(["⚪ No card", *lines])
