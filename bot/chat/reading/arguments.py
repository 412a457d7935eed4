"""Reads pairs, positions and prices as people type them. What could mean two things is asked about."""

import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from difflib import get_close_matches

from bot.chat.paging import Page
from bot.chat.replies import Reply, Request, in_rows
from bot.desk.config import Config
from bot.desk.desk import Desk
from bot.desk.positions.manage import Positions
from market.data.feed import Feed
from market.errors import Unavailable, UserError
from market.numbers import read_number, unmistakable
from market.pairs import Pair, Side
from market.symbols import Symbol, find_pairs, read_symbol, resolve
from market.text import first_few, plain, sanitize
from trading.model.notices import Button
from trading.model.position import Position


class Ambiguous(UserError):
    """Answered with a button for each of `meanings`, which maps a label to what should replace `word`."""

    def __init__(self, word: str, meanings: dict[str, str], question: str = "") -> None:
        super().__init__(question or f"{sanitize(word, 30)} could mean {' or '.join(meanings)}. Which?")
        self.word, self.meanings = word, meanings


def pair_named(config: Config, feed: Feed, word: str, side: Side = Side.LONG) -> Pair:
    """Give `side` where it is known: only a perpetual can be shorted, which settles which is meant."""
    found = pairs_meant(feed, config.settings.pairs, word)
    if not found:
        pairs = first_few([str(pair) for pair in config.settings.pairs], 8)
        raise UserError(f"{sanitize(word, 30)} is not on the desk. It trades {pairs}.")
    return _only(word, [pair for pair in found if side in pair.sides] or found)


def _only(word: str, found: Sequence[Pair]) -> Pair:
    if len(found) > 1:
        raise Ambiguous(word, {f"{pair.base} {_market(pair)}": str(pair) for pair in found})
    return found[0]


async def pair_watched(desk: Desk, word: str) -> Pair:
    """Also one that was taken off the list while its position is open."""
    held = pairs_meant(desk.feed, [position.pair for position in await desk.positions.active()], word)
    if held and not pairs_meant(desk.feed, desk.config.settings.pairs, word):
        return held[0]
    return pair_named(desk.config, desk.feed, word)


async def position_named(feed: Feed, positions: Positions, word: str) -> Position:
    active = await positions.active()
    number, pairs = id_typed(word), pairs_meant(feed, [position.pair for position in active], word)
    found = [position for position in active if position.id == number or position.pair in pairs]
    if not found and number and await positions.get(number):
        raise UserError(f"#{number} has ended. /why {number} tells how.")
    if not found:
        raise UserError(f"No open position matches {sanitize(word, 30)}. /positions lists them.")
    if len(found) > 1:
        raise Ambiguous(word, {f"#{p.id} {p.pair.base} {_market(p.pair)}": str(p.id) for p in found})
    return found[0]


def id_typed(word: str) -> int | None:
    """`3` or `#3`."""
    match = re.fullmatch(r"#?([0-9]{1,15})", word)
    return int(match[1]) if match else None


async def price_for(feed: Feed, pair: Pair, word: str) -> Decimal:
    """A price of this pair. Its live price settles whether `58,000` is 58 or 58000."""
    number, live = read_number(word), None
    if number and (len(number.sizes) > 1 or number.spaced):
        with suppress(Unavailable):
            live = (await feed.quote(pair)).bid
    return price_typed(word, live, pair.quote)


def price_typed(word: str, near: Decimal | None = None, currency: str = "USD") -> Decimal:
    number, shown = read_number(word), sanitize(word, 30)
    if number is None or number.sign or number.unit == "%" or not number.sizes[0]:
        raise UserError(f"{shown} is not a price. Write it like 97.5.")
    sizes = number.near(near)
    if number.may_be_two(near):
        raise UserError(f"{shown} could be two numbers. Give one price, without spaces.")
    if not number.is_in(currency):
        meanings = {f"{plain(size)} {currency}": unmistakable(size) for size in sizes}
        raise Ambiguous(word, meanings, f"{shown} is in {number.unit}, but the price is in {currency}. Use:")
    if len(sizes) > 1:
        raise Ambiguous(word, {plain(size): unmistakable(size) for size in sizes})
    return sizes[0]


def choose_pair(pairs: Sequence[Pair], request: Request, lines: Sequence[str] = ("Which pair?",)) -> Reply:
    """Each button repeats the request with its pair."""
    buttons = [Button(str(pair), f"{request.line} {pair}") for pair in pairs]
    page = Page(request, len(buttons), size=18)
    return page.reply(lines, in_rows(page.of(buttons))) if page.count > 1 else Reply(lines, in_rows(buttons))


def pairs_meant(feed: Feed, pairs: Sequence[Pair], word: str) -> list[Pair]:
    return find_pairs(word, pairs, feed.listed_pairs())


def _market(pair: Pair) -> str:
    return "perp" if pair.perpetual else "spot"


async def pair_listed(desk: Desk, word: str, side: Side = Side.LONG) -> Pair:
    """Any pair that the exchange trades in the desk's currency, and on which `side` can be taken.

    One on the desk's list wins, then one that is held. Any other is spot, unless the word says otherwise,
    `side` is short or the desk trades only perpetuals.
    """
    feed, settings = desk.feed, desk.config.settings
    for ours in (settings.pairs, [position.pair for position in await desk.positions.active()]):
        if found := [pair for pair in find_pairs(word, ours, feed.listed_pairs()) if side in pair.sides]:
            return _only(word, found)

    if (typed := read_symbol(word)) is None and not resolve(word, feed.listed_pairs()):
        raise UserError(f"{sanitize(word, 30)} is not a pair. Write it like XRP or XRP/{settings.currency}.")
    usual = side is Side.SHORT or all(pair.perpetual for pair in settings.pairs)
    listed = await feed.load_pairs(
        perpetual=usual if not typed or typed.perpetual is None else typed.perpetual
    )
    symbols = resolve(word, listed) or [typed or Symbol(word)]
    symbol = next((each for each in symbols if each.quote in (None, settings.currency)), symbols[0])
    pair = symbol.like(Pair("", settings.currency, usual))
    if side not in pair.sides:
        raise UserError(f"Spot cannot be shorted. Write {pair.base}-perp for the perpetual.")
    if pair.quote != settings.currency or pair not in listed:
        raise await _not_listed(desk, word, pair, side)
    try:
        await feed.instrument(pair)
    except Unavailable:
        raise UserError(f"The exchange has halted {pair}. Try again once it trades.") from None
    return pair


async def _not_listed(desk: Desk, word: str, wanted: Pair, side: Side) -> UserError:
    """Offers the same coin on another market, or else coins of a like name."""
    currency, example = desk.config.currency, desk.config.settings.pairs[0].base
    with suppress(Unavailable):  # some coins have only a perpetual
        await desk.feed.load_pairs(perpetual=True)
    # Where a coin has both markets, that of the wanted kind comes last, and so is the one that is kept.
    listed = sorted(desk.feed.listed_pairs(), key=lambda pair: pair.perpetual == wanted.perpetual)
    by_coin = {pair.base: pair for pair in listed if pair.quote == currency}
    why = f"The exchange does not list {sanitize(str(wanted), 50)}."
    if wanted.quote != currency:
        why = f"The desk trades in {currency}, not in {wanted.quote}."
    if wanted.base not in by_coin:
        scaled = [coin for coin in by_coin if re.fullmatch(rf"1(0+|M){re.escape(wanted.base)}", coin)]
        coins = [*scaled, *get_close_matches(wanted.base, by_coin, cutoff=0.7)]
    elif side in by_coin[wanted.base].sides:
        coins = [wanted.base]
    else:
        return UserError(f"Spot cannot be shorted, and the exchange has no {wanted.base} perpetual.")
    if not (near := [by_coin[coin] for coin in dict.fromkeys(coins) if side in by_coin[coin].sides]):
        return UserError(f"{why} Name a coin that trades in {currency}, such as {example}.")
    meanings = {f"{pair.base} {_market(pair)}": f"{pair.base}-{_market(pair)}" for pair in near}
    return Ambiguous(word, meanings, f"{why} Did you mean {' or '.join(map(str, near))}?")
