"""Holds the figures that an agent quotes against the real ones."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from itertools import product

from market.numbers import read_number

_NUMBER = r"\d+(?:[.,]\d+)*k?|\.\d+"
_FIGURE = re.compile(rf"(?<![\w.])({_NUMBER})(?: ?(%|x\b|×|R\b|ATRs?\b|:1\b))?(?![\w%])", re.IGNORECASE)
_JOINT = r"(?:\W{1,3}(?:is|was|at|of|near|about|around|only|just|still|now|reads|sits|ratio|price)\b){0,3}"
_COMPARISON = r"(?:\W{1,3}(?P<way>above|over|below|under)\b)?[ :=(~≈$+−-]{1,3}"
_ROUNDEST = 0.005  # "near 3800" may stand for 3812, but "near 4000" not for 3600
_COUNT = 400  # a whole number below this, that is neither a price nor a reading, counts days or candles


class Facts:
    """A figure is sound if the prompt states it, or it is a distance between the prices that matter.

    `readings` are by the pattern of their name: "RSI 72" must be the RSI, whatever else is 72.
    """

    def __init__(self, prompt: str, readings: Mapping[str, float], price: float, atr: float) -> None:
        self._readings, self._price, self._atr = readings, price, atr
        self._stated: dict[bool, list[float]] = {True: [], False: []}  # by whether it is a percentage
        for number, unit in _FIGURE.findall(prompt):
            self._stated[unit == "%"] += map(float, _sizes(number)[:1])

    def allow(self, origins: Iterable[float], levels: Iterable[float], risks: Iterable[float]) -> None:
        """These prices, and the distance of each level from each origin in percent, ATR, R and money."""
        levels, units = list(levels), [self._atr, 1, *filter(None, risks)]
        self._stated[False] += levels
        for origin, level in product(origins, levels):
            self._stated[True].append(abs(level / origin - 1) * 100)
            self._stated[False] += [abs(level - origin) / unit for unit in units]

    def supports(self, claim: str) -> bool:
        for name, value in self._readings.items():
            named = rf"\b{name}{_JOINT}{_COMPARISON}(?P<number>{_NUMBER})(?P<unit> ?(?:%|ATR|R\b|-))?"
            for found in re.finditer(named, claim, re.IGNORECASE):
                if not (found["unit"] or _agrees(found["number"], found["way"], abs(value))):
                    return False
            claim = re.sub(named, lambda found: found[0] if found["unit"] else "", claim, flags=re.IGNORECASE)
        return all(self._states(number, unit) for number, unit in _FIGURE.findall(claim))

    def _states(self, number: str, unit: str) -> bool:
        if not (sizes := _sizes(number)):
            return True  # a date such as 12.03.2026
        is_price = any(self._price / 2 < size < self._price * 2 for size in sizes)
        if not (unit or is_price) and number.isdigit() and int(number) < _COUNT:
            return True
        return any(_rounds_to(value, size) for size in sizes for value in self._stated[unit == "%"])


def _sizes(number: str) -> tuple[Decimal, ...]:
    return read.sizes if (read := read_number(number)) else ()


def _agrees(number: str, way: str | None, value: float) -> bool:
    if way:
        return any((value >= size) == (way.lower() in ("above", "over")) for size in _sizes(number))
    return any(_rounds_to(value, size) for size in _sizes(number))


def _rounds_to(value: float, quoted: Decimal) -> bool:
    """Within one unit of the last digit that was written. Trailing zeros of a price may be rounding too."""
    written, rounded = (10.0 ** int(each.as_tuple().exponent) for each in (quoted, quoted.normalize()))
    return abs(value - float(quoted)) < max(
        min(written, value / 4 + written / 10), min(rounded, value * _ROUNDEST)
    )
