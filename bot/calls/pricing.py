"""Holds a call against the live price."""

from dataclasses import replace
from decimal import Decimal

from bot.calls.levels import WIDEST_STEP, WIDEST_ZONE, apart, prices_in
from bot.calls.readings import Call, Levels
from market.errors import UserError
from market.pairs import ONE
from market.text import plain
from trading.model.terms import Level, Unit, Way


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
