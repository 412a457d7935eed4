"""Whether the figures in a sentence are ones that a document states."""

import re
from collections.abc import Iterator
from decimal import Decimal

_SCALES = {"thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_SCALES |= {"k": 3, "m": 6, "mm": 6, "mn": 6, "b": 9, "bn": 9, "t": 12}
_NAMES = re.compile(r"\b(?:(?:10|8|6)-[KQ]|[24]0-F|Q[1-4]|[1-4]Q|H[12]|FY ?\d\d(?:\d\d)?)\b", re.IGNORECASE)
_FIGURE = re.compile(
    rf"(\d+(?:,\d{{3}})*(?:\.\d+)?|\.\d+)(?: ?\))?[ -]?(%|(?:percent|{'|'.join(_SCALES)})(?=s?\b))?",
    re.IGNORECASE,
)
_TABLE_SCALE = re.compile(r"\bin (thousand|million|billion)s\b", re.IGNORECASE)


class Figures:
    """A figure counts as stated if its amount and unit are: 5.2 billion is not 5.2 million, nor 5.2%.

    Nothing is rounded. Among a filing's thousands of numbers, most inventions are near to one of them.
    """

    def __init__(self, text: str) -> None:
        scales = {_SCALES[word.lower()] for word in _TABLE_SCALE.findall(text)}
        self._stated: set[tuple[Decimal, bool]] = set()
        for amount, unit in _figures(text):
            self._stated.add(_value(amount, unit))
            if not unit:  # a table names its unit once, at the top
                self._stated.update((amount.scaleb(scale), False) for scale in scales)

    def bear_out(self, claim: str) -> bool:
        return all(_value(*figure) in self._stated for figure in _figures(_NAMES.sub(" ", claim)))


def _figures(text: str) -> Iterator[tuple[Decimal, str]]:
    for digits, unit in _FIGURE.findall(text):
        yield Decimal(digits.replace(",", "")), unit.lower()


def _value(amount: Decimal, unit: str) -> tuple[Decimal, bool]:
    return amount.scaleb(_SCALES.get(unit, 0)), unit in ("%", "percent")
