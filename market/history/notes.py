"""What the owner is told about candle files, in full or summed up when there are hundreds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

_MOST_IN_FULL = 3  # of one topic


class Topic(StrEnum):
    """Each completes a count of files or pairs."""

    READING = "with rows left out or columns inferred"
    SPLICING = "whose price jumps, or whose files overlap"
    CURRENCY = "taken to be in USDT"
    EMPTY = "with no candles in those dates"
    GAPS = "with missing candles"
    SHORT = "too short for the daily trend"


class Note(NamedTuple):
    topic: Topic
    subject: str
    text: str

    def __str__(self) -> str:
        return f"{self.subject}: {self.text}."


def summed_up(notes: Iterable[Note]) -> Iterator[str]:
    """A topic with many subjects is told in full for the first, and the others are counted."""
    topics = defaultdict(list)
    for note in notes:
        topics[note.topic].append(note)
    for topic, alike in topics.items():
        first, *others = dict.fromkeys(note.subject for note in alike)
        if len(others) < _MOST_IN_FULL:
            yield from map(str, alike)
        else:
            yield from (str(note) for note in alike if note.subject == first)
            yield f"{len(others):,} more {topic}: {some_of(others, 5)}. backtest --json has every note."


def some_of(items: Sequence[str], most: int | None) -> str:
    left = len(items[most:]) if most else 0
    return ", ".join(items[:most]) + (f" and {left:,} more" if left else "")
