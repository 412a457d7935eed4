"""The one reader of pairs as people and other programs name them.

`btc`, `#BTC/USDT`, `btc-perp`, `BINANCE:BTCUSDT.P` and `XBTUSD` are all read. Only a list of real pairs can
tell whether `WBTC` is a coin or W priced in BTC, so a name is resolved against one, exact match first.
"""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

from market.currencies import QUOTES
from market.pairs import COIN, CURRENCY, Pair

_LONGEST = 60
_MARKETS = {"PERPETUAL": True, "PERP": True, "SWAP": True, "P": True, "SPOT": False}
_KRAKEN_CODES = {"XBT": "BTC", "XDG": "DOGE"}
# fmt: off
NICKNAMES = {
    "BITCOIN": "BTC", "ETHEREUM": "ETH", "ETHER": "ETH", "SOLANA": "SOL", "RIPPLE": "XRP", "CARDANO": "ADA",
    "DOGECOIN": "DOGE", "LITECOIN": "LTC", "POLKADOT": "DOT", "CHAINLINK": "LINK", "AVALANCHE": "AVAX",
    "TRON": "TRX", "TONCOIN": "TON", "STELLAR": "XLM", "MONERO": "XMR", "COSMOS": "ATOM", "UNISWAP": "UNI",
    "ARBITRUM": "ARB", "APTOS": "APT", "FILECOIN": "FIL", "INJECTIVE": "INJ", "CELESTIA": "TIA",
    "HEDERA": "HBAR", "SHIBA": "SHIB", "ALGORAND": "ALGO", "BITTENSOR": "TAO", "ZCASH": "ZEC",
    "HYPERLIQUID": "HYPE", "WORLDCOIN": "WLD", "DOGWIFHAT": "WIF", "KASPA": "KAS", "ETHENA": "ENA",
}
# fmt: on
_NAME = re.compile(r"[#$]*[\w/:. \-–—]+[,?!]*")
_SETTLED = re.compile(r"[^\W_]+?([A-Z]{3,}):\1")  # BTCUSDT:USDT
_KRAKEN_PAIR = re.compile(r"X([A-Z]{3})[XZ]([A-Z]{3})")  # XXBTZUSD
_VENUE = re.compile(rf"\A[A-Z0-9_]+:(?!(?:{'|'.join(QUOTES)})\Z)")
# Where there is no list to ask: coins that look like pairs, and pairs that could end in BUSD or TUSD.
_NEVER_SPLIT = re.compile(
    r"(W|T|CB|REN)BTC|(W|B|M|R|CB|ST|WB|WE|WST)ETH|WBNB|AEUR|(B|S|T|X|FD|PY|RL|.{3,}[BT])USD"
)


@dataclass(frozen=True)
class Symbol:
    """One reading of a name. What the name leaves unsaid is None."""

    base: str
    quote: str | None = None
    perpetual: bool | None = None

    def fits(self, pair: Pair) -> bool:
        return pair.base == self.base and self.quote in (None, pair.quote) and self.allows(pair)

    def allows(self, pair: Pair) -> bool:
        return self.perpetual in (None, pair.perpetual)

    def like(self, usual: Pair) -> Pair:
        """The pair, with whatever the name leaves unsaid taken from `usual`."""
        perpetual = usual.perpetual if self.perpetual is None else self.perpetual
        return Pair(self.base, self.quote or usual.quote, perpetual)


def listed_in(symbols: Iterable[str]) -> list[Pair]:
    """The spot pairs and linear perpetuals among an exchange's markets."""
    pairs = []
    for symbol in symbols:
        with suppress(ValueError):  # dated futures, options and inverse contracts
            pairs.append(Pair.parse(symbol))
    return pairs


def resolve(name: str, listed: Iterable[Pair]) -> list[Symbol]:
    """The most literal readings whose coin and quote are listed. Several mean that it is ambiguous."""
    known = {key for pair in listed for key in ((pair.base, pair.quote), (pair.base, None))}
    for symbols in readings(name):
        if found := [symbol for symbol in symbols if (symbol.base, symbol.quote) in known]:
            return found
    return []


def find_pairs(name: str, among: Collection[Pair], listed: Iterable[Pair] = ()) -> list[Pair]:
    """Those of `among` that the name could mean. `listed` is all that the exchange trades."""
    if exact := [pair for pair in among if str(pair) == name.upper()]:
        return exact
    symbols = resolve(name, chain(among, listed))
    return [pair for pair in among if any(symbol.fits(pair) for symbol in symbols)]


def read_symbol(name: str) -> Symbol | None:
    """Without a list. A run of letters is split only before a well-known quote currency."""
    words, _, ticker = _words(name)
    symbols = [symbol for symbols in readings(name) for symbol in symbols]
    for quote in QUOTES:
        for symbol in symbols:
            if symbol.quote == quote != symbol.base:
                unsure = len(words) == 1 and _NEVER_SPLIT.fullmatch(symbol.base + quote)
                return Symbol(symbol.base + quote, None, symbol.perpetual) if unsure else symbol
    return None if ticker and len(words) == 1 else next(iter(symbols), None)


def read_pair(name: str) -> Pair:
    """Without a list, so the name must hold its quote currency. It is spot unless it says otherwise."""
    symbol = read_symbol(name)
    if symbol is None or symbol.quote is None:
        raise ValueError(f"{name[:30]!r} is not a pair. Write BTC/USDT, or BTC/USDT:USDT for the perpetual")
    return Pair(symbol.base, symbol.quote, bool(symbol.perpetual))


def names_in(text: str) -> list[str]:
    """The names in a list. `sol perp` and `BTC / USDT` are one each."""
    name = r"[^\s,;\[\]\"'/]+"
    return re.findall(
        rf"{name}(?: */ *{name})*(?: +(?:perp|perpetual|spot)(?![^\s,;]))?", text, re.IGNORECASE
    )


def _words(name: str) -> tuple[list[str], bool | None, bool]:
    """Its words, whether it says perpetual or spot, and whether it is an exchange's own ticker."""
    text = unicodedata.normalize("NFKC", name).strip().upper() if len(name) <= _LONGEST else ""
    text, venues = _VENUE.subn("", text)
    words, perpetual = re.findall(r"[^\W_]+", text) if _NAME.fullmatch(text) else [], None
    if len(words) > 1 and words[-1] in _MARKETS:
        perpetual = _MARKETS[words.pop()]
    elif (len(words) == 3 and words[1] == words[2]) or _SETTLED.fullmatch(text):
        words, perpetual = words[:-1], True
    return words, perpetual, bool(venues)


def readings(name: str) -> Iterator[list[Symbol]]:
    """Groups of equally likely readings, the most literal group first."""
    words, said, ticker = _words(name)
    if not 0 < len(words) <= 2:
        return
    for last, perpetual in ((words[-1], said), *(_without_market(words[-1]) if said is None else ())):
        if len(words) == 2:
            yield _valid([(words[0], last)], perpetual)
            continue
        if not ticker:  # BINANCE:WBTC is never a bare coin
            yield _valid([(last, None)], perpetual)
        yield _valid([(last[:cut], last[cut:]) for cut in range(1, len(last))], perpetual)
    if len(words) == 1 and (codes := _KRAKEN_PAIR.fullmatch(words[0])):
        yield _valid([(codes[1], codes[2])], said)
    if len(words) == 1 and words[0] in NICKNAMES:
        yield [Symbol(NICKNAMES[words[0]], None, said)]


def _without_market(word: str) -> Iterator[tuple[str, bool]]:
    """SOLUSDTPERP as SOLUSDT. A lone P counts only after a quote currency, or OP would be O."""
    for suffix, perpetual in _MARKETS.items():
        stem = word.removesuffix(suffix)
        if stem and stem != word and (suffix != "P" or (stem.endswith(QUOTES) and stem not in QUOTES)):
            yield stem, perpetual


def _valid(parts: Iterable[tuple[str, str | None]], perpetual: bool | None) -> list[Symbol]:
    return [
        Symbol(_KRAKEN_CODES.get(base, base), quote and _KRAKEN_CODES.get(quote, quote), perpetual)
        for base, quote in parts
        if re.fullmatch(COIN, base) and (quote is None or (re.fullmatch(CURRENCY, quote) and quote != base))
    ]
