"""Cuts a text into keywords, numbers and names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache

from bot.calls.spelling import LETTER, folded
from bot.calls.vocabulary import ENGLISH, WITH_COMMA, WITH_POINT, Kind
from market.currencies import QUOTES
from market.numbers import Number, read_number

_NAME = rf"(?=\d{{0,9}}{LETTER})(?:{LETTER}|\d){{1,20}}+"
_QUOTE = "|".join(("BUSD", *QUOTES))
_MARKET = r"(?:[ ._-]?perp(?:etual)?|\.p|-swap)"
_SHAPES = {
    Kind.PAIR: rf"(?!t\.p)[#$]?{_NAME}(?:(?: ?/ ?|[-_])(?:{_QUOTE})(?::USD[TC])?{_MARKET}?"
    rf"|{_MARKET})(?!{LETTER})",
    Kind.MULTIPLE: r"(?:\d{1,2}[xх]? ?(?:-|to|~) ?)?\d{1,3}(?:\.\d\d?)? ?"
    r"(?:[xх](?! ?\d)(?!\w)|[xх](?= \d)|倍|배)|[xх] ?\d{1,3}(?:-[xх]?\d{1,3})?(?![\w]|[.,]\d)",
    Kind.NUMBER: r"(?:[+-](?=[\d.,]{1,8} ?%))?\$?(?:\d|(?<![\w.)])\.\d)(?:\d|[.,'](?=\d))*+"
    rf"(?: ?[kк](?!{LETTER}))?(?: ?%|r(?!{LETTER})|(?=usd)|(?!{LETTER}))",
    Kind.WORD: rf"[#$]?(?:{LETTER}|\d)+(?:'[a-z]{{1,2}}\b)?|[^\W_]",
    Kind.TARGET_SIGN: "[🎯🥇🥈🥉🏁]",
    Kind.STOP_SIGN: "[🛑⛔🚫❌🛡]",
    Kind.PRICE: "@",
    Kind.ABOVE: r"(?<![-=>])>(?!>)",
    Kind.BELOW: "<",
    Kind.LINE: r"\n",
    Kind.SENTENCE: r"[.!?](?= |$)",
    Kind.OPEN: r"[(\[]",
    Kind.CLOSE: r"[)\]]",
}
_SHAPE = re.compile("|".join(f"(?P<{kind.name}>{shape})" for kind, shape in _SHAPES.items()), re.IGNORECASE)
_SPACED_GROUP = re.compile(r"(?<![\d.,a-zA-Z])\d{1,3}(?: \d{3}(?!\d)){1,2}")
_PERCENT_RANGE = re.compile(r"(?<![\d.,])\d\d?(?=(?:[-/]\d{1,3}){1,5} ?%)")
_LABEL_AFTER = re.compile(
    r"(?<![\w.,$])(\$?\d(?:[\d.,]{1,15}k?|k)) (?:as (?:the |my )?)?(entry|stop(?: loss)?|sl|target|tp)"
    r"(?= ?[,;/|] | and |\. [a-z]|[.!]?\s*\Z|\n[\d.,]{1,15}k? [a-z])",
    re.IGNORECASE,
)


class Grouping(Enum):
    """What stands between digits. Only the other levels can tell."""

    USUAL = auto()
    SPACES_JOIN = auto()  # 91 250 is one price
    COMMAS_PART = auto()  # 110,120 is two


@dataclass(frozen=True)
class Token:
    """`gap` is the punctuation after it. `either_mark` is for a keyword of a decimal-comma language."""

    kind: Kind
    text: str
    start: int
    gap: str = ""
    either_mark: bool = False

    @property
    def in_r(self) -> bool:
        return self.text[-1] in "rR"

    @property
    def in_thousands(self) -> bool:
        return self.text[-1] in "kKкК"

    @property
    def number(self) -> Number | None:
        return read_number(re.sub("[кК]", "k", self.text).rstrip("rR"))


def regrouped(text: str, grouping: Grouping) -> str:
    if grouping is Grouping.SPACES_JOIN:
        return _SPACED_GROUP.sub(lambda group: group[0].replace(" ", "'"), text)
    return re.sub(r"(?<=\d),(?=\d)", ";", text) if grouping is Grouping.COMMAS_PART else text


def in_usual_order(text: str) -> str:
    """Each label before its number, and each percentage with its sign: `135 stop,` and `5-10%`."""
    return _LABEL_AFTER.sub(r"\2 \1", _PERCENT_RANGE.sub(r"\g<0>%", text))


def tokens_of(text: str) -> list[Token]:
    found = list(_scan(text))
    starts = [start for _, start, _, _ in found[1:]] + [len(text)]
    return [
        Token(kind, text[start:end], start, text[end:following], either_mark)
        for (kind, start, end, either_mark), following in zip(found, starts, strict=False)
    ]


def _scan(text: str) -> Iterator[tuple[Kind, int, int, bool]]:
    position = 0
    while shape := _SHAPE.search(text, position):
        kind, (start, position), either_mark = Kind[shape.lastgroup or ""], shape.span(), False
        if kind in (Kind.WORD, Kind.NUMBER) and not shape[0].startswith("$"):
            for meaning, pattern, foreign in _keywords(ascii_only=shape[0].isascii()):
                word = pattern.match(text, start)
                if word and (kind in (Kind.WORD, Kind.NUMBER) or word.end() > position):
                    kind, position, either_mark = meaning, word.end(), foreign
        yield kind, start, position, either_mark


@cache
def _keywords(*, ascii_only: bool) -> list[tuple[Kind, re.Pattern[str], bool]]:
    """Of those that match, the longest counts, and then the first."""

    def compiled(words: str) -> re.Pattern[str]:
        spaced = re.sub(r"(?<=[\w)]) (?=[\w(])", "[ _-]?", folded(words))
        return re.compile(rf"#?(?:{spaced})(?!{LETTER}|'(?!s)[a-z])", re.IGNORECASE)

    languages = (ENGLISH, WITH_COMMA) if ascii_only else (WITH_POINT, WITH_COMMA)
    return [(kind, compiled(words), each is WITH_COMMA) for each in languages for kind, words in each.items()]
