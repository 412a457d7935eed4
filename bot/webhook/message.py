"""Reads the JSON message of a TradingView alert."""

import json
import re
from decimal import Decimal
from typing import Any, TypeVar

from bot.desk.entries.alerts import Alert, Alerts
from market.data.feed import Feed
from market.errors import UserError
from market.numbers import read_number
from market.pairs import Pair, Side
from market.text import sanitize

Fields = dict[str, Any]
T = TypeVar("T")

# Our own name first, then those of other bots' templates. Case, spaces and punctuation do not count.
_SPELLINGS = {
    "pair": ("pair", "ticker", "symbol"),
    "side": ("side", "marketposition", "direction", "action"),
    "stop": ("stop", "sl", "stoploss", "stopprice", "slprice", "stoplossprice"),
    "target": (
        *("target", "tp", "takeprofit", "tpprice", "takeprofitprice", "targetprice"),
        *("tp1", "target1", "takeprofit1"),
    ),
}
_SIDES = {"buy": Side.LONG, "long": Side.LONG, "sell": Side.SHORT, "short": Side.SHORT}
_ENTRIES, _EXITS = ("open", "enter", "entry"), ("flat", "close", "exit")
_EMPTY = re.compile(r"|null|none|nan?|0(\.0+)?")  # what a placeholder that has no value is filled with
_LEAST, _MOST = Decimal("1e-15"), Decimal("1e12")


def fields_of(body: bytes) -> Fields:
    """Raises `UserError` unless it is a JSON object. It never quotes the body, which holds the secret."""
    try:
        fields = json.loads(body, parse_float=Decimal, parse_int=Decimal, object_pairs_hook=_once_each)
    except json.JSONDecodeError as error:
        curly = " Use straight quotes, not curly ones." if re.search("[“”]", error.doc) else ""
        where = f"line {error.lineno}, column {error.colno}"
        raise UserError(f"It is not valid JSON at {where}.{curly}") from None
    except (ValueError, ArithmeticError, RecursionError):
        raise UserError("It is not valid JSON.") from None
    if not isinstance(fields, dict):
        raise UserError("It is not one JSON object.")
    return fields


async def alert_from(alerts: Alerts, feed: Feed, fields: Fields) -> Alert:
    given = {name: value for name, value in fields.items() if not _EMPTY.fullmatch(_word(value))}
    spelt = {field: _spelt(given, words) for field, words in _SPELLINGS.items()}
    pair = _agreed({name: await _pair(alerts, value) for name, value in spelt["pair"].items()})
    if pair is None or not spelt["side"]:
        raise UserError(f'It has no "{"side" if pair else "pair"}".')
    stop, target = (
        _agreed({name: _price(feed, pair, sanitize(name, 20), value) for name, value in spelt[level].items()})
        for level in ("stop", "target")
    )
    read = {"secret"}.union(*spelt.values())
    unread = tuple(sanitize(name, 16) for name in given if name not in read)
    return Alert(pair, _side(spelt["side"]), stop, target, unread)


def _spelt(given: Fields, words: tuple[str, ...]) -> Fields:
    """The fields under any of these names."""
    found = {name: value for name, value in given.items() if re.sub(r"[\W_]", "", name.lower()) in words}
    for name, value in found.items():
        if isinstance(value, list | dict):
            raise UserError(f"{sanitize(name, 20)}: give one value, not a list or an object.")
    return found


def _agreed(values: dict[str, T]) -> T | None:
    if len(set(values.values())) > 1:
        raise UserError(f"{' and '.join(sanitize(name, 20) for name in values)} disagree. Give one of them.")
    return next(iter(values.values()), None)


async def _pair(alerts: Alerts, ticker: object) -> Pair:
    if (pair := await alerts.pair_for(str(ticker))) is None:
        raise UserError(f"{sanitize(str(ticker), 30)} is not on the desk.")
    return pair


def _side(spelt: Fields) -> Side | None:
    """None for an exit, whatever else is said: a strategy leaves a long with `sell` and `flat`."""
    words = {name: _word(value) for name, value in spelt.items()}
    if any(word in _EXITS for word in words.values()):
        return None
    # Beside a side that is known, another field may say something else, as in "action": "open".
    if not (sides := {name: _SIDES[word] for name, word in words.items() if word in _SIDES}):
        raise UserError(f"side: {sanitize(min(words.values()), 30)} is not one of {', '.join(_SIDES)}, flat.")
    for name, word in words.items():
        if name not in sides and word not in _ENTRIES:
            raise UserError(f"{sanitize(name, 20)}: {sanitize(word, 30)} is neither a side nor an exit.")
    return _agreed(sides)


def _word(value: object) -> str:
    return str(value).strip().lower()


def _once_each(items: list[tuple[str, Any]]) -> Fields:
    fields = dict(items)
    for name, value in items:
        if str(fields[name]) != str(value):
            raise UserError(f'It gives "{sanitize(name, 16)}" twice.')
    return fields


def _price(feed: Feed, pair: Pair, name: str, value: object) -> Decimal:
    sizes: tuple[Decimal, ...] = (value,) if isinstance(value, Decimal) else ()
    number = read_number(value) if isinstance(value, str) else None
    live = quote.bid if (quote := feed.last_quote(pair)) else None
    if number and not number.sign and number.is_in(pair.quote) and not number.may_be_two(live):
        sizes = number.near(live)
        if "," not in str(value):  # TradingView itself writes a decimal point
            sizes = sizes[:1]
    if len(sizes) > 1:
        raise UserError(f"{name}: {sanitize(str(value), 30)} could be two prices. Write it without a comma.")
    if not (sizes and _LEAST < sizes[0] < _MOST):
        raise UserError(f"{name}: {sanitize(str(value), 30)} is not a price in {pair.quote}.")
    return sizes[0]
