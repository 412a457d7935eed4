"""Sorts what an owner sends that is no command: an edit of a card, a call, or words for the desk."""

import logging
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from bot.calls.readings import Call, NoCall, Several, Unreadable
from bot.chat.dispatch import dispatch, nudge
from bot.chat.reading.idea import terms_typed
from bot.chat.reading.terms import OFF, is_share
from bot.chat.replies import Reply
from bot.chat.words.forwards import Post, answer
from bot.desk.desk import Desk
from bot.desk.entries.calls import PASTED
from market.errors import UserError
from market.pairs import Pair
from trading.model.caller import Caller
from trading.model.proposal import Proposal

log = logging.getLogger(__name__)

_LONGEST_EDIT = 200  # characters
_LONGEST_PASTE = 600  # for a model to try; a longer text with figures is more likely a filing
_MEANT_AS_CALLS = NoCall.CONTRADICTORY, NoCall.LEVERAGED
_PLEASE = re.compile(r"\A(?:please )?(?:move|set|change|make|put) (?:the |my |its )?", re.IGNORECASE)
_THANKS = re.compile(r"[ ,]+(?:please|pls|thanks)\W*\Z", re.IGNORECASE)


@dataclass(frozen=True)
class Forwarded:
    caller: Caller
    posted_at: datetime


@dataclass(frozen=True)
class Incoming:
    """`replies_to` is a message in the desk's chat. In a group, people also talk among themselves."""

    text: str
    sent_at: datetime
    forwarded: Forwarded | None = None
    picture: Callable[[], Awaitable[bytes]] | None = None
    replies_to: int | None = None
    in_group: bool = False


async def receive(
    desk: Desk, message: Incoming, acknowledge: Callable[[Reply], Awaitable[None]]
) -> Reply | None:
    """`acknowledge` says at once that a slower answer is on its way. None means a card, or no answer."""
    try:
        if message.forwarded:  # somebody else's words, so never a command, an edit or a question to the desk
            return await _forwarded(desk, message, message.forwarded, acknowledge)
        for card in await desk.cards.analysing() if message.replies_to else ():
            if desk.notices.card_message(card) == message.replies_to:
                return Reply([str(await desk.cards.interrupt(card))])
        if command := _edit(desk, message):
            return await dispatch(desk, command, age=desk.clock.now() - message.sent_at)
        return None if message.in_group else await _own(desk, message, acknowledge)
    except Exception:
        log.exception("A message could not be answered")
        return Reply(["⚠️ That message met a fault in vetodesk. The log has the details."])


async def _forwarded(
    desk: Desk, message: Incoming, origin: Forwarded, acknowledge: Callable[[Reply], Awaitable[None]]
) -> Reply | None:
    reading = desk.calls.read(message.text)
    if message.in_group and reading is NoCall.CHATTER and not message.picture:
        return None
    # Under a forwarded picture, words that name no coin are a greeting or a joke.
    picture = None if reading is NoCall.CHATTER and re.search(r"\w", message.text) else message.picture
    return await answer(
        desk, Post(message.text, origin.caller, origin.posted_at, picture), reading, acknowledge
    )


async def _own(
    desk: Desk, message: Incoming, acknowledge: Callable[[Reply], Awaitable[None]]
) -> Reply | None:
    reading = desk.calls.read(message.text, own=True)
    pasted = isinstance(reading, Unreadable) and "\n" in message.text and len(message.text) <= _LONGEST_PASTE
    if message.picture or pasted or isinstance(reading, Call | Several) or reading in _MEANT_AS_CALLS:
        return await answer(
            desk, Post(message.text, PASTED, message.sent_at, message.picture), reading, acknowledge
        )
    # Or "move the stop up a bit" would be taken to mean an open position.
    card = _card_answered(desk, message) if len(message.text.split()) > 1 else None
    return await nudge(desk, f"About card #{card.id}, {message.text}" if card else message.text)


def _edit(desk: Desk, message: Incoming) -> str | None:
    """The command for a reply to an open card, if it reads as terms."""
    if len(message.text) > _LONGEST_EDIT or not (card := _card_answered(desk, message)):
        return None
    words = _THANKS.sub("", _PLEASE.sub("", message.text.strip()))
    return f"edit {card.id} {words}" if _reads_as_terms(words, card.pair) else None


def _card_answered(desk: Desk, message: Incoming) -> Proposal | None:
    if message.replies_to is None:
        return None
    answered = (card for card in desk.cards.open() if desk.notices.card_message(card) == message.replies_to)
    return next(answered, None)


def _reads_as_terms(text: str, pair: Pair) -> bool:
    """As "stop 95" does, and "stop it" does not."""
    with suppress(UserError):
        typed = terms_typed(text, pair)
        values = [word.lower() for words in typed.values() for word in words]
        return bool(typed) and all(
            re.search(r"\d", word) or is_share(word) or word in (*OFF, "on") for word in values
        )
    return False
