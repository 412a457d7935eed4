"""A call as plain prices, in the form in which messages are labelled."""

from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal

from bot.calls.coins import unbundled
from bot.calls.pricing import fitting
from bot.calls.reader import read
from bot.calls.readings import Call
from market.currencies import same_money
from market.errors import UserError
from market.pairs import ONE, Pair, Side
from trading.model.terms import Unit
from trading.strategies.drafting import Scale


@dataclass(frozen=True)
class Summary:
    """A call in prices. `entry` is its low and high, or None for the market.

    A range of leverage runs from `leverage` to `most_leverage`.
    """

    base: str
    side: Side
    entry: tuple[Decimal, Decimal] | None
    targets: tuple[Decimal, ...]
    stop: Decimal | None
    leverage: Decimal | None
    most_leverage: Decimal | None


def read_call(text: str, price: Decimal | None = None, listed: Collection[Pair] = ()) -> Summary | None:
    """What code alone makes of a text, or None if it would make no card without a model or a question.

    The desk always has a price. Without one, `3,580` is read as its language suggests, or not at all.
    """
    if not isinstance(call := read(text, listed), Call) or call.in_doubt:
        return None
    coin, quote = unbundled(call.symbol.base)[0], call.symbol.quote
    markets = [pair for pair in listed if unbundled(pair.base)[0] == coin]
    if listed and not any(same_money(quote or pair.quote, pair.quote) for pair in markets):
        return None
    try:
        readings = fitting(call, price) if price else [call.usual] if call.usual else list(call.readings)
    except UserError:
        return None
    [levels, *others] = readings
    start = max(levels.entry, key=lambda edge: edge * levels.side.sign, default=price)
    exits = [level for level in (levels.stop, *(rung.level for rung in levels.targets)) if level]
    units = {level.unit for level in exits}
    lacking = (start is None and units - {Unit.PRICE}) or (Unit.R in units and not levels.stop)
    if others or lacking or (levels.from_market and not price):
        return None
    scale = Scale(start or ONE, start or ONE, ONE)
    stop = scale.level(levels.stop, -levels.side.sign) if levels.stop else None
    scale = scale._replace(r=abs(scale.entry - (stop or 0)))
    targets = tuple(scale.level(rung.level, levels.side.sign) for rung in levels.targets)
    entry = (levels.entry[0], levels.entry[-1]) if levels.entry else None
    least, most = min(call.leverage, default=None), max(call.leverage, default=None)
    return Summary(call.symbol.base, levels.side, entry, targets, stop, least, most)
