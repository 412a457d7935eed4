"""Reads pairs, positions and prices as people type them. What could mean two things is asked about."""

import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal

from bot.chat.replies import Button, Reply
from bot.desk.desk import Desk
from market.errors import Mistake, Unavailable
from market.pairs import Pair, Side
from market.text import outside, plain
from trading.positions import Position

_PLAUSIBLE = 10  # a level is within this factor of the live price; the two readings are 1000 apart
_PRICE = re.compile(r"\$?([0-9.,'_]{1,28})(k?)(?:\$|usd[tc]?)?")


class Ambiguous(Mistake):
    """Answered with a button for each of `meanings`, which maps a label to what should replace `word`."""

    def __init__(self, word: str, meanings: dict[str, str]) -> None:
        super().__init__(f"{outside(word, 30)} could mean {' or '.join(meanings)}. Which?")
        self.word, self.meanings = word, meanings


def pair_named(desk: Desk, word: str, side: Side = Side.LONG) -> Pair:
    """Give `side` where it is known: only a perpetual can be shorted, which settles which is meant."""
    found = _matching(desk.settings.pairs, word)
    if not found:
        pairs = ", ".join(map(str, desk.settings.pairs))
        raise Mistake(f"{outside(word, 30)} is not on the desk. It trades {pairs}.")
    found = [pair for pair in found if side in pair.sides] or found
    if len(found) > 1:
        raise Ambiguous(word, {f"{pair.base} {_market(pair)}": str(pair) for pair in found})
    return found[0]


async def pair_watched(desk: Desk, word: str) -> Pair:
    """Also one that was taken off the list while its position is open."""
    held = _matching([position.pair for position in await desk.store.ledger.active()], word)
    return held[0] if held and not _matching(desk.settings.pairs, word) else pair_named(desk, word)


async def position_named(desk: Desk, word: str) -> Position:
    held = await desk.store.ledger.active()
    number, pairs = id_typed(word), _matching([position.pair for position in held], word)
    found = [position for position in held if position.id == number or position.pair in pairs]
    if not found and number and await desk.store.ledger.position(number):
        raise Mistake(f"#{number} has ended. /why {number} tells how.")
    if not found:
        raise Mistake(f"No open position matches {outside(word, 30)}. /positions lists them.")
    if len(found) > 1:
        raise Ambiguous(word, {f"#{p.id} {p.pair.base} {_market(p.pair)}": str(p.id) for p in found})
    return found[0]


def id_typed(word: str) -> int | None:
    """`3` or `#3`."""
    match = re.fullmatch(r"#?([0-9]{1,15})", word)
    return int(match[1]) if match else None


async def price_for(desk: Desk, pair: Pair, word: str) -> Decimal:
    """A price of this pair. Its live price settles whether `58,000` is 58 or 58000."""
    live = None
    if len(_readings(word)) > 1:
        with suppress(Unavailable):
            live = (await desk.feed.quote(pair)).bid
    return price_typed(word, live)


def price_typed(word: str, near: Decimal | None = None) -> Decimal:
    readings = _readings(word)
    if not readings:
        raise Mistake(f"{outside(word, 30)} is not a price. Write it like 97.5.")
    if near:
        readings = [each for each in readings if near / _PLAUSIBLE <= each <= near * _PLAUSIBLE] or readings
    if len(readings) > 1:
        # A fourth decimal place leaves the choice with one reading.
        raise Ambiguous(word, {plain(each): f"{each:.4f}" for each in readings})
    return readings[0]


def choose_pair(desk: Desk, command: str) -> Reply:
    buttons = [Button(str(pair), f"{command} {pair}") for pair in desk.settings.pairs]
    return Reply(["Which pair?"], in_rows(buttons))


def in_rows(buttons: Sequence[Button], width: int = 3) -> list[list[Button]]:
    return [list(buttons[start : start + width]) for start in range(0, len(buttons), width)]


def _readings(word: str) -> list[Decimal]:
    """Every positive number that this could be, whether a point or a comma marks the decimals."""
    if not (match := _PRICE.fullmatch(word.lower())):
        return []
    found = set()
    for point, groupers in ((".", ",'_"), (",", ".'_")):
        whole = rf"[0-9]{{0,12}}|[1-9][0-9]{{0,2}}(?:[{groupers}][0-9]{{3}}){{1,3}}"
        if number := re.fullmatch(rf"({whole})(?:[{point}]([0-9]{{1,15}}))?", match[1]):
            digits = re.sub(r"\D", "", number[1]) + (f".{number[2]}" if number[2] else "")
            found.add(Decimal(digits) * (1000 if match[2] else 1))
    return sorted(filter(None, found))


def _matching(pairs: Sequence[Pair], word: str) -> list[Pair]:
    letters = _letters(word)
    exact = [pair for pair in pairs if str(pair) == word.upper()]
    return exact or [pair for pair in pairs if letters in _spellings(pair)]


def _letters(word: str) -> str:
    return "".join(filter(str.isalnum, word.upper()))


def _spellings(pair: Pair) -> set[str]:
    full = pair.base + pair.quote
    named = {name + _market(pair).upper() for name in (pair.base, full)}
    return {pair.base, full, *named, *((full + "P", full + pair.quote) if pair.perpetual else ())}


def _market(pair: Pair) -> str:
    return "perp" if pair.perpetual else "spot"
