"""Carries stored notices to the owner. A notice leaves the outbox only once it has arrived."""

from dataclasses import replace
from typing import Protocol

from bot.chat.arguments import in_rows
from bot.chat.card import card_reply
from bot.chat.replies import Bold, Reply
from bot.desk.desk import Desk
from storage.cards import Card
from storage.outbox import Letter
from trading.notices import Urgency


class Undelivered(Exception):
    """Try again after `seconds`."""

    def __init__(self, cause: str, seconds: float) -> None:
        super().__init__(cause)
        self.seconds = seconds


class Channel(Protocol):
    async def send(self, reply: Reply, about: int | None = None) -> int:
        """Gives the id of the message that has the buttons. `about` is a message to reply to."""

    async def edit(self, message_id: int, reply: Reply) -> None: ...


async def deliver(desk: Desk, channel: Channel) -> None:
    while letter := await desk.store.outbox.next():
        notice = letter.notice
        card = await desk.store.cards.get(notice.card) if notice.card else None
        if card and notice.kind == "card":
            await _post_card(desk, channel, card, letter)
            continue
        if card and card.message_id and notice.kind in ("card changed", "unfilled"):
            await channel.edit(card.message_id, await _render(desk, card))
        if notice.kind != "card changed":
            headline, *rest = notice.text.split("\n")
            reply = Reply(
                [Bold(headline), *rest],
                in_rows(notice.buttons, 2),
                letter.picture,
                silent=notice.urgency is Urgency.SILENT,
            )
            await channel.send(reply, about=card.message_id if card else None)
        await desk.store.outbox.delivered(letter)


async def _post_card(desk: Desk, channel: Channel, card: Card, letter: Letter) -> None:
    silent = letter.notice.urgency is Urgency.SILENT
    message_id = await channel.send(replace(await _render(desk, card), picture=letter.picture, silent=silent))
    async with desk.store.transaction():
        if current := await desk.store.cards.get(card.id):
            await desk.store.cards.save(replace(current, message_id=message_id, posted_at=desk.clock.now()))
        await desk.store.outbox.delivered(letter)


async def _render(desk: Desk, card: Card) -> Reply:
    return card_reply(desk, card, await desk.store.ledger.position(card.id))
