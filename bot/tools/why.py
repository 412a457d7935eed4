"""How things came about. Records may repeat a headline or a model's words, so they are quoted."""

from datetime import datetime
from itertools import groupby
from operator import itemgetter

from pydantic import Field

from agents.case.brief import plan_line
from bot.chat.reading.arguments import pair_listed, pairs_meant
from bot.desk.desk import Desk
from bot.tools.arguments import Period, when
from bot.tools.tool import LONGEST_RESULT, Result, fitting, quoted
from market.errors import UserError
from market.pairs import Pair
from market.runtime.worker import in_background
from market.text import money
from trading.model.position import Stage
from trading.model.proposal import Proposal

_FIGURES = str.maketrans("", "", "0123456789.")
_SECTION = LONGEST_RESULT // 3 - 100  # so that none crowds out another


class Why(Period):
    id: int | None = Field(None, ge=1, le=10**15)


async def why(desk: Desk, asked: Why) -> Result:
    """With an id, that card's or trade's story. Otherwise past cards, scans (why no trade) and events."""
    if asked.id:
        if (card := await desk.cards.get(asked.id)) is None:
            raise UserError(f"There is no card or trade #{asked.id}.")
        return Result(await _story(desk, card))
    pairs, (since, until) = await _pairs(desk, asked.pair), asked.span(desk)
    cards = [await desk.cards.get(key) for key in await desk.records.cards(pairs, until, 8)]
    events = await desk.records.events(until, 20)
    sections = {
        "The latest cards": [_outline(desk, card) for card in cards if card and card.created_at >= since],
        "Scans": await in_background(_runs, desk, await desk.records.scans(pairs, since, until)),
        "The latest other events": [f"{when(desk, at)} {quoted(text)}" for at, text in events if at >= since],
    }
    lines: list[str] = []
    for title, found in sections.items():
        lines += [f"{title}, newest first:", *fitting(found, _SECTION)] if found else [f"{title}: none"]
    return Result(lines)


async def _pairs(desk: Desk, word: str | None) -> list[Pair]:
    if not word:
        return []
    return pairs_meant(desk.feed, desk.config.settings.pairs, word) or [await pair_listed(desk, word)]


def _outline(desk: Desk, card: Proposal) -> str:
    plan = f" {plan_line(card.plan)}." if card.plan else ""
    cause = quoted(card.denial.reason if card.denial else card.headline)
    return f"#{card.id} {when(desk, card.created_at)} {card.pair} {card.state}: {cause}{plan}"


async def _story(desk: Desk, card: Proposal) -> list[str]:
    lines = [_outline(desk, card), f"Idea: {quoted(card.headline)}"]
    lines += [f"From {quoted(card.caller.name)}"] if card.caller else []
    if (position := await desk.positions.get(card.id)) and position.stage is Stage.CLOSED:
        pnl = "about " * position.estimated + money(position.pnl, card.pair.quote, signed=True)
        lines.append(f"Closed ({position.close_reason}) for {pnl} after fees, {position.r_multiple:+.2f}R")
    if (missed := await desk.records.missed_r(card.id)) is not None:
        lines.append(f"Had it been traded: {missed:+.2f}R")
    lines += [
        f"{each.agent}: {quoted(f'{each.verdict}. {each.detail}')}" for each in card.opinions if each.model
    ]
    # Of entries that differ only in their figures, like a trailing stop's moves, the last will do.
    for _, (*_, last) in groupby(await desk.books.journal(card.id), lambda entry: _gist(entry.text)):
        lines.append(f"{when(desk, last.at)} {quoted(last.text, 400)}")
    return lines


def _runs(desk: Desk, scans: list[tuple[datetime, str, str]]) -> list[str]:
    """A run of scans that met the same gate is one line."""
    runs = []
    for (pair, _), group in groupby(sorted(scans, key=itemgetter(1)), lambda scan: (scan[1], _gist(scan[2]))):
        (at, _, reason), *older = group
        runs.append((at, older[-1][0] if older else at, pair, reason))
    return [
        f"{when(desk, began)} to " * (began < at) + f"{when(desk, at)} {pair}: {quoted(reason, 300)}"
        for at, began, pair, reason in sorted(runs, reverse=True)[:100]
    ]


def _gist(text: str) -> str:
    return text.translate(_FIGURES)
