"""Turns a call into the desk's terms, and says what was assumed or left out on the way."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal

from bot.calls.coins import unbundled
from bot.calls.readings import Call, Levels
from market.candles import Bar
from market.pairs import Pair, Side
from market.text import counted, plain
from trading.model.ladder import MOST_TARGETS
from trading.model.terms import EntryTerms, Level, Rung, Terms, Unit, Way


def price_factor(called: str, traded: str) -> Decimal:
    """From a price of the coin as it was called to one of the coin as it is traded."""
    return unbundled(traded)[1] / unbundled(called)[1]


def terms_of(levels: Levels, price: Decimal) -> Terms:
    """Shares that were meant for a longer ladder are dropped with its other targets."""
    targets = _ahead(levels, price)[:MOST_TARGETS]
    if targets != levels.targets:
        targets = tuple(replace(rung, part=None) for rung in targets)
    return Terms(EntryTerms(levels.way, levels.entry), stop=levels.stop, targets=targets or None)


def unread(call: Call, levels: Levels) -> tuple[str, ...]:
    parts = {"its size": call.sized, "its trailing stop": call.trails}
    return *(name for name, given in parts.items() if given), *map(plain, levels.unused[:3])


def notes(call: Call, levels: Levels, pair: Pair, price: Decimal) -> Iterator[str]:
    symbol, ahead = call.symbol, _ahead(levels, price)
    called = symbol.like(pair)
    if called != pair:
        market = f"{called.base}/{called.quote} {'perp' if called.perpetual else 'spot'}"
        yield f"Called on {market}" + (", prices converted" if called.base != pair.base else "")
    if levels.from_market:
        yield "Its zone starts at the price now"
    if passed := len(levels.targets) - len(ahead):
        yield f"⚠️ Left out {counted(passed, 'target')} that price has passed"
    if len(ahead) > MOST_TARGETS:
        yield f"Only the first {MOST_TARGETS} of its {len(ahead)} targets"
    if call.stop_on_close and levels.stop:
        yield "The stop acts on a touch, not a close"
    if call.is_leveraged:
        yield f"Its leverage, {' to '.join(map(plain, call.leverage))}x, is ignored"


def already_reached(levels: Levels, price: Decimal, bars: Sequence[Bar]) -> Iterator[str]:
    """`bars` are the candles since it was posted. Until a breakout's entry is met, its stop means nothing."""
    side, seen = levels.side, [price, *(level for bar in bars for level in (bar.low, bar.high))]
    first = _price(levels.targets[0].level if levels.targets else None)
    if first and side.has_reached(price, first):
        if _ahead(levels, price) == levels.targets:  # or else it is left out, and `notes` says so
            yield "⚠️ Price is past its first target already"
    elif first and any(side.has_reached(each, first) for each in seen):
        yield "⚠️ Its first target was reached already"
    stop = None if levels.way == side.winning_way else _price(levels.stop)
    if stop and any(side.is_stopped(each, stop) for each in seen):
        yield "⚠️ Its stop was reached already"


def _ahead(levels: Levels, price: Decimal) -> tuple[Rung, ...]:
    """An entry that waits may yet start from before all of its targets."""
    if not (levels.way is Way.NOW or levels.from_market):
        return levels.targets
    return tuple(rung for rung in levels.targets if not _is_passed(rung.level, levels.side, price))


def _is_passed(target: Level, side: Side, price: Decimal) -> bool:
    return target.unit is Unit.PRICE and side.has_reached(price, target.amount)


def _price(level: Level | None) -> Decimal | None:
    return level.amount if level and level.unit is Unit.PRICE else None
