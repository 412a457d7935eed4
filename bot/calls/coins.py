"""Finds the coins that a text names, and how surely."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from bot.calls.fields import SIDES
from bot.calls.tokens import Token
from bot.calls.vocabulary import EVERYDAY, JARGON, Kind
from market.currencies import QUOTES, SIGNS
from market.symbols import NICKNAMES, Symbol, read_symbol, readings

_BUNDLE = re.compile(r"(10{3,7}|1M)([A-Z]\w+)")
_LONG_NAMES = {
    "bitcoin cash": "BCH",
    "bitcoin sv": "BSV",
    "ethereum classic": "ETC",
    "binance coin": "BNB",
    "shiba inu": "SHIB",
    "near protocol": "#NEAR",
    "internet computer": "ICP",
}
_LONG_NAME = re.compile(rf"\b(?:{'|'.join(_LONG_NAMES)})\b", re.IGNORECASE | re.ASCII)
_CASH_SIGN = re.compile(r"[€£¥₺₩]|(?<![a-z])(?:eur|gbp|chf|brl|krw|inr)", re.IGNORECASE | re.ASCII)
_ENDINGS = (*QUOTES, "PERP")
_BREAKS = Kind.LINE, Kind.SENTENCE
_COINLIKE = Kind.PAIR, Kind.WORD, Kind.LINK, Kind.COIN


@dataclass(frozen=True)
class Mention:
    """Of two coins in a text, the call is about the one with more `weight`."""

    token: Token
    symbol: Symbol
    weight: int

    @property
    def coin(self) -> str:
        return unbundled(self.symbol.base)[0]


def with_tickers(text: str) -> str:
    """Bitcoin Cash is not Bitcoin."""
    return _LONG_NAME.sub(lambda name: _LONG_NAMES[name[0].lower()], text)


def cash_in(text: str, levels: Iterable[Token]) -> str | None:
    """The currency that a level is written in, if that is no dollar."""
    for level in levels:
        end = level.start + len(level.text)
        if sign := _CASH_SIGN.search(text[max(0, level.start - 1) : end + 5]):
            return SIGNS.get(sign[0], sign[0].upper())
    return None


def chosen(found: Sequence[Mention]) -> Mention | None:
    """The weightiest coin, where it is named most fully. None if another is as likely."""
    best = max(found, key=lambda each: each.weight)
    if any(each.weight == best.weight and each.coin != best.coin for each in found):
        return None
    return next((each for each in (best, *found) if each.coin == best.coin and each.symbol.quote), best)


def unbundled(base: str) -> tuple[str, Decimal]:
    """1000PEPE is PEPE, priced by the thousand."""
    if bundle := _BUNDLE.fullmatch(base):
        return bundle[2], Decimal(bundle[1].replace("M", "000000"))
    return base, Decimal(1)


def mentions(tokens: Sequence[Token], listed: Collection[str]) -> Iterator[Mention]:
    """`listed` holds the coins that the exchange trades. Another counts only if it is written like one."""
    edge = Token(Kind.LINE, "\n", 0)
    padded = [edge, edge, *tokens, edge, edge]
    for index, token in enumerate(tokens):
        if token.kind not in _COINLIKE or not (symbol := _symbol(token, listed)):
            continue
        second_last, before, _, after, second_next = padded[index : index + 5]
        name, tagged = token.text.lstrip("#$"), token.text[0] in "#$"
        known = symbol.base in listed or unbundled(symbol.base)[0] in listed or name.upper() in NICKNAMES
        is_pair = symbol.quote is not None or symbol.perpetual is not None
        labelled = before.kind is Kind.COIN and ":" in before.gap
        next_to_side = before.kind in SIDES or after.kind in SIDES
        near_side = (second_last.kind in SIDES and before.kind not in _BREAKS) or (
            second_next.kind in SIDES and after.kind not in _BREAKS
        )
        if is_pair or (labelled and token.kind is Kind.WORD):
            weight = 6
        elif symbol.base in EVERYDAY or token.kind is not Kind.WORD:
            heads = before.kind is Kind.LINE and after.kind in (Kind.LINE, Kind.ENTRY)
            capitals = name.isupper() and len(name) > 1 and (next_to_side or heads)
            leads = (
                after.kind in SIDES and before.kind is Kind.LINE and token.kind is Kind.LINK and len(name) > 3
            )
            shouted = name.isupper() and tagged
            weight = 4 if (tagged and known) or shouted else 1 if known and (capitals or leads) else 0
        elif known:
            weight = 4 if tagged else 2
        else:
            weight = 3 * tagged * name.isupper() or int(next_to_side and (name.isupper() or tagged))
        if weight:
            yield Mention(token, symbol, 2 * weight + (5 if next_to_side else 1 if near_side else 0))


def _symbol(token: Token, listed: Collection[str]) -> Symbol | None:
    name = token.text.lstrip("#$").upper().removesuffix("'S")
    if name in JARGON or not name.isascii() or name.isdigit():
        return None
    if name in listed:
        return Symbol(name)
    if name in NICKNAMES:
        return Symbol(NICKNAMES[name])
    if token.kind is not Kind.PAIR and not name.endswith(_ENDINGS):
        return Symbol(name) if name.isalnum() and len(name) <= 15 else None
    name = name.replace(" / ", "/")
    known = (s for group in readings(name) for s in group if s.base in listed and s.quote in (None, *QUOTES))
    symbol = next(known, None) or read_symbol(name)
    if symbol is None or symbol.base in JARGON:
        return None
    # Without a separator, TEETH would be TE priced in ETH.
    return symbol if token.kind is Kind.PAIR or symbol.base in listed or "USD" in name else Symbol(name)
