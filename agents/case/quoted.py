"""Holds the figures that an agent quotes against the real ones."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from enum import Enum, auto
from functools import lru_cache

from market.numbers import read_number


class Unit(Enum):
    PLAIN = auto()  # a price, an amount, a reading or a count
    PERCENT = auto()
    MULTIPLE = auto()
    ATR = auto()
    LARGE = auto()  # millions and more, which only a headline can have given


_NUMBER = r"(?:\d{1,3}(?:[ \u00a0\u202f]\d{3}(?!\d))+|\d+)(?:[.,]\d+)*(?:e-?\d{1,2}|k)?|\.\d+"
_UNITS = {
    Unit.PERCENT: r"%|％|per ?cent|pct|prozent|por c[ie]+nto|pour cent|процент",
    Unit.MULTIPLE: r"(?:x|×|r|:1|to 1|times|-?fach|mal|veces|vezes|fois|раза?|倍)(?![a-z0-9])",
    Unit.ATR: r"(?:x ?)?atr",
    Unit.LARGE: r"(?:m|b|mn|bn|million|billion|trillion)s?(?![a-z])",
}
_UNIT = "|".join(f"(?P<{unit.name}>{words})" for unit, words in _UNITS.items())
_FIGURE = re.compile(rf"(?<![a-z0-9_.])(?P<number>{_NUMBER})(?: ?(?:{_UNIT}))?", re.IGNORECASE)
# Spans of time, dates and counts, and an indicator's period.
_NO_FIGURE = re.compile(
    r"\b\d{1,3}[ -]?(?:[hdw]|min|minute|hour|day|week|month|year|bar|candle|close|period|touch(?:es)?)s?\b"
    r"|\b(?:1|3|5|15|30)m\b|\b20[1-3]\d\b(?![.,]\d)(?= (?:high|low)|[.,;]|$)|\d\d?[:-]\d\d\b(?![.,%]\d?)"
    r"|(?:(?<=rsi)|(?<=adx)|(?<=atr)) ?(?:\(14\)|14(?= ?(?:is|at|[:=])))",
    re.IGNORECASE,
)
_UP_TO_IT = r"(?P<words>(?:(?!\b(?:and|but|with|while|price|median)\b)[^\d,;.，。]){0,24})"
_AT = r"(?P<words>\W{1,3}(?:(?:is|sits|at|near)\W{1,3}){0,2})"
_WAYS = {"above": 1, "over": 1, "below": -1, "under": -1}
_THRESHOLDS = 20, 25, 30, 40, 50, 60, 70, 80  # that traders compare RSI and ADX with, in any language
_ROUNDEST = 0.005  # "near 3800" may stand for 3812, but "near 4000" not for 3600
_COUNTED = 12  # up to here, a whole number that is no price counts something


class Facts:
    """A figure is sound if one of the same unit has been stated or allowed.

    `readings` and `averages` are by the pattern of their name: "RSI 72" must be the RSI, whatever else is 72.
    """

    def __init__(
        self, prompt: str, readings: Mapping[str, float], averages: Mapping[str, float], price: float
    ) -> None:
        self._readings, self._averages, self._price = readings, averages, price
        self._known = defaultdict[Unit, list[float]](list)
        for sizes, unit in _figures(prompt):
            if unit is not Unit.MULTIPLE:  # fifty candles' volumes would make any multiple true
                self.allow(unit, sizes[:1])

    def allow(self, unit: Unit, values: Iterable[float | Decimal]) -> None:
        self._known[unit] += (abs(float(value)) for value in values)

    def supports(self, claim: str) -> bool:
        claim = _NO_FIGURE.sub(" ", claim)
        for names, joint in ((self._averages, _AT), (self._readings, _UP_TO_IT)):
            for name, value in names.items():
                named = re.compile(rf"(?<![a-z0-9]){name}(?![a-z0-9]){joint}(?={_NUMBER})", re.IGNORECASE)
                while found := named.search(claim):
                    figure, end = _FIGURE.match(claim, found.end()), found.end()
                    if figure and figure.lastgroup == "number":  # with a unit, it is a distance from it
                        if not self._is(abs(value), figure["number"], found["words"]):
                            return False
                        end = figure.end()
                    claim = f"{claim[: found.start()]} {claim[end:]}"
                claim = re.sub(name, " ", claim, flags=re.IGNORECASE)
        return all(self._has(sizes, unit) for sizes, unit in _figures(claim))

    def _is(self, value: float, number: str, words: str) -> bool:
        sizes = _sizes(number)
        if way := next((way for word, way in _WAYS.items() if word in words.lower()), 0):
            return any((value - float(size)) * way >= 0 for size in sizes)
        compared = (
            value <= 100 and re.sub(r"\W|\b(?:is|at|of)\b", "", words) and set(sizes) & set(_THRESHOLDS)
        )
        return bool(compared) or any(_rounds_to(value, size) for size in sizes)

    def _has(self, sizes: tuple[Decimal, ...], unit: Unit) -> bool:
        is_price = any(self._price / 3 < size < self._price * 3 for size in sizes)
        if unit is Unit.PLAIN and not is_price and any(size in range(_COUNTED + 1) for size in sizes):
            return True
        known = self._known[unit]
        if unit is Unit.PLAIN and is_price:  # or a reading of 0.05 would vouch for a price of 0.05
            known = [value for value in known if self._price / 3 < value < self._price * 3]
        return any(_rounds_to(value, size) for size in sizes for value in known)


def _figures(text: str) -> Iterator[tuple[tuple[Decimal, ...], Unit]]:
    for found in _FIGURE.finditer(text):
        unit = Unit.__members__.get(found.lastgroup or "", Unit.PLAIN)
        yield from [(sizes, unit)] if (sizes := _sizes(found["number"])) else []


@lru_cache(maxsize=2048)  # every agent's brief has much the same 400 figures, and orders wait meanwhile
def _sizes(number: str) -> tuple[Decimal, ...]:
    """Every way to read it. A date such as 12.03.2026 has none."""
    if re.fullmatch(r"[\d.]+e-?\d+", number, re.IGNORECASE) and number.count(".") < 2:
        return (Decimal(number),)
    return read.sizes if (read := read_number(number)) else ()


def _rounds_to(value: float, quoted: Decimal) -> bool:
    """To the last digit that was written. Trailing zeros of a price may be rounding too."""
    written, rounded = (10.0 ** int(each.as_tuple().exponent) for each in (quoted, quoted.normalize()))
    return abs(value - float(quoted)) <= max(min(written * 0.6, value / 8), min(rounded, value * _ROUNDEST))
