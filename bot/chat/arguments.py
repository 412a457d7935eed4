"""Reads pairs, positions and prices as people type them."""

import re
from decimal import Decimal

from bot.chat.replies import Button, Reply
from bot.desk.desk import Desk
from market.errors import Mistake
from market.pairs import Pair
from market.text import outside
from trading.positions import Position


def pair_named(desk: Desk, word: str) -> Pair:
    for pair in desk.settings.pairs:
        if _letters(word) in _spellings(pair):
            return pair
    raise Mistake(
        f"{outside(word, 30)} is not on the desk. It trades {', '.join(map(str, desk.settings.pairs))}."
    )


async def position_named(desk: Desk, word: str) -> Position:
    for position in await desk.store.ledger.active():
        if _letters(word) in {str(position.id), *_spellings(position.pair)}:
            return position
    raise Mistake(f"No open position matches {outside(word, 30)}. /positions lists them.")


def price_typed(word: str) -> Decimal:
    if not re.fullmatch(r"[0-9]{1,12}(\.[0-9]{1,15})?", word):
        raise Mistake(f"{outside(word, 30)} is not a price. Write it like 97.5.")
    return Decimal(word)


def choose_pair(desk: Desk, command: str) -> Reply:
    buttons = [Button(str(pair), f"{command} {pair}") for pair in desk.settings.pairs]
    return Reply(["Which pair?"], in_rows(buttons))


def in_rows(buttons: list[Button], width: int = 3) -> list[list[Button]]:
    return [buttons[start : start + width] for start in range(0, len(buttons), width)]


def _letters(word: str) -> str:
    return "".join(filter(str.isalnum, word.upper()))


def _spellings(pair: Pair) -> set[str]:
    return {pair.base, pair.base + pair.quote, _letters(str(pair))}
