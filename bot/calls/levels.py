"""Finds the ways in which a call's numbers make a trade. Most calls have one, and a slip leaves none."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import pairwise

from bot.calls.fields import Fields, is_price
from bot.calls.readings import Levels
from bot.calls.tokens import Token
from bot.calls.vocabulary import Kind
from market.pairs import Side
from trading.model.terms import Level, Rung, Unit, Way

WIDEST_ZONE = Decimal("1.5")  # its high over its low
_USUAL_ZONE = Decimal("1.04")
WIDEST_STEP = 3  # from one level to the next, as a factor
MOST_NUMBERS = 40
_WHOLE = Decimal(99), Decimal("100.1")  # shares, in percent


@dataclass(frozen=True)
class Attempt:
    """`doubtful` means that a number was left over where a level could be."""

    levels: Levels
    doubtful: bool
    with_point: bool  # it takes each point as a decimal mark, and each comma as grouping


def attempts(fields: Fields) -> Iterator[Attempt]:
    """One for each size that its first price could have. The others are read as near to that as can be."""
    written = fields.levels
    if len(written) > MOST_NUMBERS or not all(token.number and token.number.sizes[0] for token in written):
        return
    prices = list(filter(is_price, written))
    # In "88-89.5k", one k serves both.
    thousands = any(token.in_thousands for token in prices)
    for anchor in _sizes(prices[0], thousands) if prices else [Decimal(1)]:
        scale = _Scale(anchor, thousands)
        if levels := _levels(fields, scale):
            with_point = all(scale.of(token) == _with_point(token) for token in prices)
            yield _with_strays(fields, scale, levels, with_point)


def prices_in(levels: Levels) -> list[Decimal]:
    exits = (levels.stop, *(rung.level for rung in levels.targets))
    return [*levels.entry, *(level.amount for level in exits if level and level.unit is Unit.PRICE)]


def apart(one: Decimal, other: Decimal) -> Decimal:
    """As a factor, which is at least 1."""
    return max(one, other) / min(one, other)


@dataclass(frozen=True)
class _Scale:
    anchor: Decimal
    thousands: bool

    def of(self, token: Token) -> Decimal:
        return min(_sizes(token, self.thousands), key=lambda size: apart(size, self.anchor))


def _sizes(token: Token, thousands: bool = False) -> list[Decimal]:
    sizes = [size for size in token.number.sizes if size] if token.number else []
    return [*sizes, *(size * 1000 for size in sizes if thousands and not token.in_thousands)]


def _with_point(token: Token) -> Decimal:
    return _sizes(token)[-1 if "," in token.text else 0]


def _levels(fields: Fields, scale: _Scale) -> Levels | None:
    entries = sorted(set(map(scale.of, fields.entry)))
    stops, targets = _exits(fields.numbers[Kind.STOP], scale), _exits(fields.numbers[Kind.TARGET], scale)
    if len(stops) > 1 or any(stop.unit is Unit.R for stop in stops):
        return None
    stop, zone = next(iter(stops), None), tuple(dict.fromkeys((*entries[:1], *entries[-1:])))
    named = fields.said or fields.hinted
    sides = [side for side in named or Side if _is_in_order(side, zone, targets, stop)]
    if len(sides) != 1 or (zone and apart(zone[0], zone[-1]) > WIDEST_ZONE):
        return None
    [side], shares = sides, _shares(fields.numbers[Kind.TARGET], len(targets))
    rungs = sorted(
        map(Rung, targets, shares),
        key=lambda rung: rung.level.amount * (side.sign if rung.level.unit is Unit.PRICE else 1),
    )
    way = fields.ways.get(fields.entry_label or Kind.ENTRY, Way.AT) if len(zone) == 1 else Way.AT
    only_adds = fields.at_market and fields.entry_label is None
    from_market = len(zone) == 1 and (fields.from_market or only_adds)
    levels = Levels(side, way if zone else Way.NOW, zone, tuple(rungs), stop, from_market)
    steps = pairwise(sorted(prices_in(levels)))
    return levels if all(apart(*step) <= WIDEST_STEP for step in steps) else None


def _exits(tokens: Sequence[Token], scale: _Scale) -> list[Level]:
    """Beside prices, a percentage is a share or a gain. Without any, it is the level."""
    levels = [Level(scale.of(token)) for token in tokens if is_price(token)]
    in_r = [Level(_sizes(token)[0], Unit.R) for token in tokens if token.in_r]
    return list(dict.fromkeys(levels or in_r or [Level(_sizes(t)[0] / 100, Unit.FRACTION) for t in tokens]))


def _shares(tokens: Sequence[Token], targets: int) -> list[Decimal | None]:
    """Only if each target has one and they make a whole, as gains hardly ever do."""
    percents = [_sizes(token)[0] for token in tokens if token.text.endswith("%") and token.text[0].isdigit()]
    if len(percents) == targets == sum(map(is_price, tokens)) and _WHOLE[0] <= sum(percents) <= _WHOLE[1]:
        return [percent / max(100, sum(percents)) for percent in percents]
    return [None] * targets


def _is_in_order(side: Side, zone: Sequence[Decimal], targets: Sequence[Level], stop: Level | None) -> bool:
    """The stop, then the entry, then the targets."""
    falls = [stop] if side is Side.LONG else targets
    if any(level and level.unit is Unit.FRACTION and level.amount >= 1 for level in falls):
        return False
    groups = ([stop] if stop else [], [Level(price) for price in zone], targets)
    signed = ([level.amount * side.sign for level in group if level.unit is Unit.PRICE] for group in groups)
    return all(max(nearer) < min(further) for nearer, further in pairwise(filter(None, signed)))


def _with_strays(fields: Fields, scale: _Scale, levels: Levels, with_point: bool) -> Attempt:
    prices = prices_in(levels)

    def left_over(tokens: Iterable[Token]) -> list[Decimal]:
        values = (scale.of(token) for token in tokens if is_price(token) and _sizes(token))
        near = (value for value in values if any(apart(value, price) <= WIDEST_STEP for price in prices))
        return [value for value in dict.fromkeys(near if prices else values) if value not in prices]

    unused = left_over(stray.token for stray in fields.strays)
    doubtful = (
        fields.garbled
        or (not levels.targets and (len(fields.entry) > 2 or _could_end_in_a_target(levels)))
        or (fields.bare_targets and not levels.stop)  # "long 140 → 152" is more often a boast
        or any(_could_be_missing(value, levels, fields) for value in (*unused, *left_over(fields.asides)))
        or any(
            _continues(value, each.after, levels)
            for each in fields.strays
            for value in left_over([each.token])
        )
    )
    return Attempt(replace(levels, unused=tuple(unused)), doubtful, with_point)


def _could_end_in_a_target(levels: Levels) -> bool:
    """As in "long 140 to 160, stop 135": the zone is wider than the way from it to the stop."""
    if len(levels.entry) < 2:
        return False
    (low, high), stop = levels.entry, levels.stop
    if stop and stop.unit is Unit.PRICE:
        return high - low > min(abs(stop.amount - edge) for edge in levels.entry)
    return apart(low, high) > _USUAL_ZONE


def _could_be_missing(value: Decimal, levels: Levels, fields: Fields) -> bool:
    """It lies where a level would that the call seems to lack."""
    if not levels.entry:
        return not (fields.at_market and levels.stop and levels.targets)
    return not (levels.targets if _is_ahead(value, levels) else levels.stop)


def _continues(value: Decimal, after: Kind | None, levels: Levels) -> bool:
    """It could be one more of the list that it follows."""
    if after is Kind.TARGET:
        return _is_ahead(value, levels)
    if after in (Kind.ENTRY, Kind.LONG, Kind.MORE) and levels.entry:
        low, high = levels.entry[0], levels.entry[-1]
        return apart(value, low) <= WIDEST_ZONE and not low <= value <= high
    return False


def _is_ahead(value: Decimal, levels: Levels) -> bool:
    return all(levels.side.has_reached(value, start) for start in prices_in(levels)[:1])
