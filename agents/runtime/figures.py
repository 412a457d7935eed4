"""Holds the numbers in a model's words against those that it was given."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from operator import attrgetter

from market.numbers import read_number

# A dash after a letter or a digit joins a range or a date, and is no sign.
_FIGURE = re.compile(
    r"(?:(?<![\w%])(?P<sign>[-+−])[$€£]?)?(?P<digits>(?:(?<![\w.])\.)?\d+(?:[.,]\d+)*)"
    r"(?: ?(?P<scale>k|thousand|million|billion)\b)?(?: ?(?P<unit>%|percent\b|r\b))?",
    re.IGNORECASE,
)
_SIZE = attrgetter("size")
_SCALES = {"": 0, "k": 3, "thousand": 3, "million": 6, "billion": 9}


@dataclass(frozen=True)
class _Figure:
    """`size` keeps the precision that it was written to. `sign` is 0 where none was written."""

    size: Decimal
    sign: int
    unit: str

    @property
    def slack(self) -> Decimal:
        """What rounding may hide. `3k` is near 3040, but not near 3400."""
        half_digit = Decimal(5).scaleb(int(self.size.as_tuple().exponent) - 1)
        return min(half_digit, max(Decimal("0.5"), self.size / 50))

    def is_like(self, given: "_Figure") -> bool:
        """A gain is no loss, and a price is no percentage."""
        return self.sign * given.sign >= 0 and self.unit in ("", given.unit)


class Figures:
    """The numbers that a model may repeat."""

    def __init__(self, text: str) -> None:
        self._given: list[_Figure] = []
        self.add(text)

    def add(self, text: str, *, echoing: str = "") -> None:
        """A number that `text` only echoes from the model's own words is not given by it."""
        echoed = {figure.size for figure in _all(echoing)}
        new = (figure for figure in _all(text) if figure.size not in echoed)
        self._given = sorted({*self._given, *new}, key=_SIZE)

    def first_invented(self, text: str) -> str | None:
        for match in _FIGURE.finditer(text):
            if not any(map(self._has, _readings(match))):
                return match[0]
        return None

    def _has(self, figure: _Figure) -> bool:
        low = bisect_left(self._given, figure.size - figure.slack, key=_SIZE)
        high = bisect_right(self._given, figure.size + figure.slack, key=_SIZE)
        return any(map(figure.is_like, self._given[low:high]))


def _all(text: str) -> Iterator[_Figure]:
    for match in _FIGURE.finditer(text):
        yield from _readings(match)


def _readings(match: re.Match[str]) -> Iterator[_Figure]:
    number = read_number(match["digits"])
    sign = {None: 0, "+": 1}.get(match["sign"], -1)
    unit = (match["unit"] or "").lower().replace("percent", "%")
    for size in number.sizes if number else ():
        yield _Figure(size.scaleb(_SCALES[(match["scale"] or "").lower()]), sign, unit)
