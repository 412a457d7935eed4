"""`VETODESK_PAIRS`: pairs by name, the exchange's most traded ones, or both."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from market.pairs import Pair
from market.symbols import Symbol, names_in, read_pair, read_symbol

MOST_PAIRS = 100
_TOP = re.compile(r"(?i)(?<![^\W_])top[ _-]?([0-9]+)")
_USUAL = Pair("BTC", "USDT")
# Where the desk can trade perpetuals alone, and what they are settled in.
_PERPETUAL_VENUES = {
    "binanceusdm": "USDT",
    "hyperliquid": "USDC",
    "krakenfutures": "USD",
    "kucoinfutures": "USDT",
}


@dataclass(frozen=True)
class Top:
    """The `count` most traded pairs of one market."""

    count: int
    quote: str
    perpetual: bool = False

    def __str__(self) -> str:
        return f"top{self.count}/{self.market}"

    @property
    def market(self) -> str:
        return f"{self.quote}:{self.quote}" if self.perpetual else self.quote

    @property
    def stand_in(self) -> Pair:
        """It is followed until the first ranking, so that the desk is never without a pair."""
        return Pair("ETH" if self.quote == "BTC" else "BTC", self.quote, self.perpetual)


class PairList(tuple[Pair, ...]):
    """The pairs now followed: the `ranked` ones in their order, and then the others that are `named`.

    As text it is the setting, which stays the same whatever the ranking.
    """

    named: tuple[Pair, ...]
    top: Top | None
    ranked: tuple[Pair, ...]

    def __new__(cls, named: Iterable[Pair], top: Top | None = None, ranked: Sequence[Pair] = ()) -> Self:
        named, ranked = (
            tuple(dict.fromkeys(named)),
            tuple(ranked[: top.count] or [top.stand_in]) if top else (),
        )
        pairs = super().__new__(cls, dict.fromkeys((*ranked, *named)))
        pairs.named, pairs.top, pairs.ranked = named, top, ranked
        return pairs

    def __str__(self) -> str:
        return ",".join(map(str, (*filter(None, [self.top]), *self.named)))

    def following(self, ranked: Sequence[Pair]) -> "PairList":
        return PairList(self.named, self.top, ranked)


def usual_pair(exchange: str) -> Pair:
    """What a bare `top10` means there."""
    quote = _PERPETUAL_VENUES.get(exchange)
    return Pair("BTC", quote, perpetual=True) if quote else _USUAL


def names_with_top(text: str) -> list[str]:
    """As `names_in`, with `top 10` as one name."""
    return names_in(_TOP.sub(r"top\1", text))


def read_top(name: str, usual: Pair) -> Top | None:
    """`top10`, `top10/USDC` or `top10-perp`. What it leaves unsaid is taken from `usual`."""
    if not (match := _TOP.match(name)):
        return None
    if len(match[1]) > 3 or not 0 < int(match[1]) <= MOST_PAIRS:
        raise ValueError(f"write top1 to top{MOST_PAIRS}")
    symbol = read_symbol(f"TOP{name[match.end() :]}")
    if symbol is None or symbol.base != "TOP":
        raise ValueError("write top10, top10/USDC for another currency, or top10-perp for perpetuals")
    like = symbol.like(usual)
    return Top(int(match[1]), like.quote, like.perpetual)


def read_pair_list(text: str, usual: Pair = _USUAL) -> PairList:
    """Beside `top10` a coin's name is enough, and its pair is of the same market."""
    names = names_with_top(text)
    others = [name for name in names if not _TOP.match(name)]
    quote = next(
        (symbol.quote for symbol in map(read_symbol, others) if symbol and symbol.quote), usual.quote
    )
    tops = {top for name in names if (top := read_top(name, replace(usual, quote=quote)))}
    if len(tops) > 1:
        raise ValueError("write only one top, as in top10")
    top = next(iter(tops), None)
    pairs = PairList((_beside(top, name) if top else read_pair(name) for name in others), top)
    if not 0 < len(pairs.named) + (top.count if top else 0) <= MOST_PAIRS:
        raise ValueError(
            f"list 1 to {MOST_PAIRS} pairs" + (f", of which top{top.count} is {top.count}" if top else "")
        )
    if len({pair.quote for pair in pairs}) > 1:
        raise ValueError("all pairs must share one quote currency")
    return pairs


def _beside(top: Top, name: str) -> Pair:
    match read_symbol(name):
        case Symbol(quote=None) as coin if coin.base not in ("TOP", top.quote):
            return coin.like(top.stand_in)
    return read_pair(name)
