"""Holds a call against the live price."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from decimal import Decimal

from bot.calls.coins import unbundled
from bot.calls.levels import WIDEST_STEP, WIDEST_ZONE, apart, prices_in
from bot.calls.reader import read
from bot.calls.readings import Call, Levels
from market.currencies import same_money
from market.errors import UserError
from market.pairs import ONE, Pair, Side
from market.text import plain
from trading.model.terms import Level, Unit, Way
from trading.strategies.drafting import Scale


def fitting(call: Call, price: Decimal, factor: Decimal = ONE) -> list[Levels]:
    """The readings that could be traded at this price, multiplied by `factor`. Raises if there is none."""
    readings = [_scaled(levels, factor) for levels in call.readings]
    if not (near := [levels for levels in readings if _distance(levels, price) <= _reach(levels)]):
        nearest = min(
            prices_in(min(readings, key=lambda levels: _distance(levels, price))),
            key=lambda p: apart(p, price),
        )
        raise UserError(f"Its levels, around {plain(nearest)}, do not fit the price, {plain(price)}")
    if not (live := [levels for levels in near if not _over(levels, price)]):
        raise UserError(_over(near[0], price))
    return [
        replace(levels, entry=tuple(sorted({*levels.entry, price}))) if levels.from_market else levels
        for levels in live
    ]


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


def _scaled(levels: Levels, factor: Decimal) -> Levels:
    def scaled(level: Level) -> Level:
        return Level(level.amount * factor) if level.unit is Unit.PRICE else level

    return replace(
        levels,
        entry=tuple(price * factor for price in levels.entry),
        targets=tuple(replace(rung, level=scaled(rung.level)) for rung in levels.targets),
        stop=levels.stop and scaled(levels.stop),
    )


def _distance(levels: Levels, price: Decimal) -> Decimal:
    return min((apart(level, price) for level in levels.entry or prices_in(levels)), default=ONE)


def _reach(levels: Levels) -> Decimal:
    """Targets alone may lie further off than an entry or a stop."""
    return WIDEST_ZONE if levels.entry or levels.stop else Decimal(WIDEST_STEP)


def _over(levels: Levels, price: Decimal) -> str:
    """Why it is too late for the call, if it is. A breakout may well start from beyond its stop."""
    side, stop, last = levels.side, levels.stop, levels.targets[-1].level if levels.targets else None
    if (
        stop
        and stop.unit is Unit.PRICE
        and levels.way != side.winning_way
        and side.is_stopped(price, stop.amount)
    ):
        return f"Price, at {plain(price)}, is past its stop, {plain(stop.amount)}"
    enters_now = levels.way is Way.NOW or levels.from_market
    if enters_now and last and last.unit is Unit.PRICE and side.has_reached(price, last.amount):
        return f"Price, at {plain(price)}, is past its last target, {plain(last.amount)}"
    return ""
