"""Asking for a card, and answering one."""

import re
from decimal import Decimal
from functools import partial

from bot.chat.arguments import choose_pair, pair_named, price_typed
from bot.chat.card import details_reply
from bot.chat.replies import Command, Reply, Request, toast
from bot.desk import approve as cards
from bot.desk.analyse import analyse, propose
from bot.desk.desk import Desk
from market.errors import Mistake
from market.pairs import Side
from storage.cards import Card, Origin
from trading.values import ONE, Denial

_UNKNOWN_CARD = "This button belongs to a card that is no longer valid."
_TRADE = re.compile(r"(\S+) (long|short) stop (\S+) target (\S+)")


async def analyze(desk: Desk, request: Request) -> Reply | None:
    if not request.words:
        return choose_pair(desk, "analyze")
    return _unless_posted(await analyse(desk, pair_named(desk, request.words[0]), Origin.REQUEST))


async def trade(desk: Desk, request: Request) -> Reply | None:
    if not (typed := _TRADE.fullmatch(" ".join(request.words).lower())):
        raise Mistake("Write it like this:\n/trade SOL long stop 95 target 110")
    pair, stop, target = pair_named(desk, typed[1]), price_typed(typed[3]), price_typed(typed[4])
    return _unless_posted(await propose(desk, pair, Side(typed[2]), stop, target, Origin.OWNER))


def _unless_posted(outcome: Card | Denial) -> Reply | None:
    return Reply([f"🚫 {outcome.reason}."]) if isinstance(outcome, Denial) else None


async def approve(desk: Desk, request: Request, share: Decimal = ONE) -> Reply:
    return _outcome(await cards.approve(desk, *_claim(request), share))


async def veto(desk: Desk, request: Request) -> Reply:
    return _outcome(await cards.veto(desk, *_claim(request)))


async def details(desk: Desk, request: Request) -> Reply:
    card_id, token = _claim(request)
    card = await desk.store.cards.get(card_id)
    return details_reply(card) if card and card.token == token else toast(_UNKNOWN_CARD)


def _claim(request: Request) -> tuple[int, str]:
    if not (match := re.fullmatch(r"([0-9]{1,15}) (\w+)", request.text)):
        raise Mistake(_UNKNOWN_CARD)
    return int(match[1]), match[2]


def _outcome(card: Card | None) -> Reply:
    if card is None:
        return toast(_UNKNOWN_CARD)
    return toast(f"#{card.id} {card.state}" + (f". {card.denial.reason}" if card.denial else ""))


COMMANDS = (
    Command("analyze", analyze, "Analyse a pair now", "PAIR", trades=True),
    Command(
        "trade",
        trade,
        "Review and size your own idea",
        "PAIR long|short stop PRICE target PRICE",
        trades=True,
    ),
    Command("approve", approve),
    Command("half", partial(approve, share=Decimal("0.5"))),
    Command("veto", veto),
    Command("details", details),
)
