"""Carries stored notices to the owner. A notice leaves the outbox only once it has arrived."""

import logging
from collections import deque
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Protocol

from bot.chat.replies import Reply, headed, in_rows
from bot.chat.views.card import card_reply, preview_reply, ready_reply
from bot.desk.config import Config
from bot.desk.desk import Desk
from bot.desk.levels import charted
from bot.desk.positions.second_look_wording import ANSWERED, LOOKING
from market.clock import EPOCH
from storage.errors import StorageError
from trading.model.exits import OUR_STOPS, CloseReason
from trading.model.notices import STOP_STEPPED, OutboxMessage, Urgency
from trading.model.proposal import Proposal, ProposalState

log = logging.getLogger(__name__)

_OLD_NEWS = timedelta(minutes=2)
_FILL_IN_EVERY = timedelta(seconds=0.8)
_STILL_LOOKING = timedelta(seconds=20)  # after this, the owner may have put the phone down
_AS_PLANNED = *OUR_STOPS, CloseReason.TARGET, CloseReason.DEADLINE, CloseReason.STRATEGY


class Undelivered(Exception):
    """Try again after `seconds`."""

    def __init__(self, cause: str, seconds: float) -> None:
        super().__init__(cause)
        self.seconds = seconds


class Unreachable(Undelivered):
    """No other message would have arrived either."""


class MessageRejected(Exception):
    """This message will never be accepted."""


class Channel(Protocol):
    async def send(self, reply: Reply, about: int | None = None) -> int:
        """Gives the id of the message that has the buttons. `about` is a message to reply to."""

    async def edit(self, message_id: int, reply: Reply) -> None: ...


class Pace:
    """Keeps routine notices well under Telegram's limits, so that no flood wait can hold up an alert."""

    def __init__(self, in_group: bool) -> None:
        most, seconds = (12, 60) if in_group else (4, 5)  # Telegram allows 20 a minute, or one a second
        self._span = timedelta(seconds=seconds)
        self._sent: deque[datetime] = deque(maxlen=most)
        self._in_group, self._filled_in_at = in_group, EPOCH

    def may_fill_in(self, now: datetime) -> bool:
        """An analysis under way is redrawn only while Telegram has room to spare, which a group never has."""
        if self._in_group or timedelta() <= now - self._filled_in_at < _FILL_IN_EVERY:
            return False
        self._filled_in_at = now
        return True

    def take(self, now: datetime, urgent: bool) -> float:
        """0 if a message may go now, which is then counted. Otherwise the seconds until one may."""
        if not urgent and len(self._sent) == self._sent.maxlen and now - self._span < self._sent[0] <= now:
            return (self._sent[0] + self._span - now).total_seconds()
        self._sent.append(now)
        return 0


async def deliver(
    desk: Desk,
    channel: Channel,
    pace: Pace | None = None,
    divert: Callable[[Reply], Awaitable[bool]] | None = None,
    untold: Collection[str] = (),
) -> float | None:
    """Empties the outbox, or gives the seconds after which there is more to send.

    `divert` takes an urgent notice elsewhere when the channel would keep it waiting.
    Notices of the `untold` kinds are dropped.
    """
    while message := await desk.notices.next():
        if message.notice.kind in (STOP_STEPPED, *untold):
            await desk.notices.delivered(message)
            continue
        if pace and (wait := pace.take(desk.clock.now(), message.urgent)):
            return wait
        try:
            await _carry(desk, channel, message)
        except Undelivered as failure:
            if divert and message.urgent and failure.seconds and await divert(_reply(desk, message)):
                await desk.notices.delivered(message)
                continue
            if desk.liveness.since and not isinstance(failure, Unreachable):  # the message may be to blame
                await desk.notices.failed(message)
            raise
        except StorageError:
            raise
        except Exception:
            log.exception("A notice could not be delivered in full: %s", message.notice.text)
            with suppress(MessageRejected):
                await channel.send(Reply([message.notice.text], silent=_is_silent(desk.config, message)))
            await desk.notices.delivered(message)
    if preview := desk.notices.previews.take():
        with suppress(Undelivered, MessageRejected):  # the verdict follows through the outbox
            await _show_preview(desk, channel, pace, *preview)
        return 0  # there may be more, and notices go first
    return None


async def _show_preview(
    desk: Desk, channel: Channel, pace: Pace | None, card: Proposal, picture: bytes | None
) -> None:
    stored, now = await desk.cards.get(card.id), desk.clock.now()
    if stored is None or stored.state is not ProposalState.ANALYSING:
        return
    reply = preview_reply(desk.config, card)
    if shown := desk.notices.card_message(stored):
        if not pace or pace.may_fill_in(now):
            await channel.edit(shown, reply)
    elif not (pace and pace.take(now, urgent=False)):
        message_id = await channel.send(replace(reply, picture=picture, silent=True))
        await desk.notices.preview_delivered(card.id, message_id)


async def _carry(desk: Desk, channel: Channel, message: OutboxMessage) -> None:
    """A card is posted once and redrawn after that. Other news of it replies to it."""
    notice = message.notice
    card = await desk.cards.get(notice.card) if notice.card else None
    shown = desk.notices.card_message(card) if card else None
    if card and notice.kind == "card":
        if shown and not card.edited:
            await _complete_card(desk, channel, card, shown, message)
            return
        if not (shown and await _redrew(desk, channel, card, shown, message.picture, edited=True)):
            await _post_card(desk, channel, card, message)
            return
    elif card and notice.kind == "card changed":
        if shown:
            await _redrew(desk, channel, card, shown)
    elif notice.card and notice.kind == LOOKING:
        message_id = await channel.send(_reply(desk, message))
        desk.second_looks.waiting_messages[notice.card] = message_id, message.at
    elif notice.card and notice.kind == ANSWERED:
        await _complete_second_look(desk, channel, notice.card, message)
    elif card and notice.kind == "stop moved":
        await _tell_stop_move(desk, channel, card, message)
    else:
        if card and shown and notice.kind == "unfilled":
            await _redrew(desk, channel, card, shown)
        reply = _reply(desk, message)
        silent = reply.silent or await _can_wait_for_morning(desk, message)
        await channel.send(replace(reply, silent=silent), about=shown)
    await desk.notices.delivered(message)


async def _can_wait_for_morning(desk: Desk, message: OutboxMessage) -> bool:
    """A trade that its own plan has ended with a gain is no reason to wake its owner."""
    if not (message.notice.kind == "closed" and message.notice.card and desk.config.is_quiet()):
        return False
    position = await desk.positions.get(message.notice.card)
    return position is not None and position.close_reason in _AS_PLANNED and position.pnl > 0


async def _post_card(desk: Desk, channel: Channel, card: Proposal, message: OutboxMessage) -> None:
    card = await desk.autonomy.offer(card)
    reply = await _render(desk, card)
    reply = replace(reply, picture=message.picture, silent=_is_silent(desk.config, message))
    await desk.notices.card_delivered(message, card.id, await channel.send(reply))


async def _complete_card(
    desk: Desk, channel: Channel, card: Proposal, shown: int, message: OutboxMessage
) -> None:
    """The verdict fills in the preview. An edit makes no sound, so one that may be missed is announced."""
    card = await desk.autonomy.offer(card)
    same_chart = charted(card.plan) == charted(card.idea)
    if not await _redrew(
        desk, channel, card, shown, None if same_chart else message.picture, edited=not same_chart
    ):
        await _post_card(desk, channel, card, message)
        return
    if card.veto_seconds or desk.clock.now() - card.created_at > _STILL_LOOKING:
        await channel.send(replace(ready_reply(card), silent=_is_silent(desk.config, message)), about=shown)
    await desk.notices.card_delivered(message, card.id, shown)


async def _complete_second_look(
    desk: Desk, channel: Channel, position_id: int, message: OutboxMessage
) -> None:
    """Like a card's verdict, it fills in the chart that was sent ahead."""
    waiting, reply = desk.second_looks.waiting_messages, _reply(desk, message)
    if position_id in waiting:
        shown, since = waiting[position_id]
        with suppress(MessageRejected):  # it has been deleted
            await channel.edit(shown, replace(reply, picture=None))
            if desk.clock.now() - since > _STILL_LOOKING:
                await channel.send(Reply(reply.lines[:1], silent=reply.silent), about=shown)
            del waiting[position_id]
            return
    await channel.send(reply)


async def _tell_stop_move(desk: Desk, channel: Channel, card: Proposal, message: OutboxMessage) -> None:
    if await desk.positions.move_was_answered(card.id):
        return
    reply = _reply(desk, message)
    if shared := desk.notices.stop_message(card):
        at = desk.config.in_zone(message.at)
        with suppress(MessageRejected):
            lines = [*reply.lines, f"Updated {at:%d %b %H:%M} · all: /why {card.id}"]
            await channel.edit(shared, replace(reply, lines=lines))
            return
    message_id = await channel.send(reply, about=desk.notices.card_message(card))
    await desk.notices.note_stop_message(card.id, message_id)


async def _redrew(
    desk: Desk,
    channel: Channel,
    card: Proposal,
    message_id: int,
    picture: bytes | None = None,
    *,
    edited: bool = False,
) -> bool:
    try:
        await channel.edit(
            message_id, replace(await _render(desk, card), picture=picture, outdates_picture=edited)
        )
    except MessageRejected:  # it has been deleted
        return False
    return True


async def _render(desk: Desk, card: Proposal) -> Reply:
    return card_reply(desk.calendar, desk.config, card, await desk.positions.get(card.position_id))


def _reply(desk: Desk, message: OutboxMessage) -> Reply:
    config, liveness = desk.config, desk.liveness
    lines = headed(message.notice.text)
    if liveness.since and liveness.since - message.at > _OLD_NEWS:
        lines.append(f"Delayed: this is from {config.local(message.at)}")
    buttons = in_rows(message.notice.buttons, 2)
    return Reply(lines, buttons, message.picture, silent=_is_silent(config, message))


def _is_silent(config: Config, message: OutboxMessage) -> bool:
    urgency = message.notice.urgency
    return urgency is Urgency.SILENT or (urgency is Urgency.NORMAL and config.is_quiet())
