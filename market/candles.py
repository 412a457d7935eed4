"""A run of closed, checked candles."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from market.clock import Timeframe, from_ms, to_ms
from market.errors import Unavailable
from market.pairs import exact

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Array = TypeVar("Array", bound=NDArray[Any])


class Bar(NamedTuple):
    """One candle in exact prices, for the code that handles money."""

    opened_at: datetime
    open: Decimal
    high: Decimal
    low: Decimal
    close: Decimal


@dataclass(frozen=True, eq=False)
class Candles:
    """Oldest first. `time` is each candle's opening, in milliseconds UTC. Gaps are allowed."""

    timeframe: Timeframe
    time: NDArray[np.int64]
    open: Floats
    high: Floats
    low: Floats
    close: Floats
    volume: Floats

    @staticmethod
    def from_rows(timeframe: Timeframe, rows: ArrayLike) -> "Candles":
        """From rows of time, open, high, low, close and volume. Every candle enters through here."""
        table = _table(rows).T.copy()
        time, open_, high, low, close, volume = table
        disorder = {"is repeated or out of order": np.diff(time, prepend=-1) <= 0}
        for fault, found in (faults(table) | disorder).items():
            if found.any():
                ms = time[found.argmax()]
                when = f"of {from_ms(ms):%Y-%m-%d %H:%M} UTC" if 0 <= ms < 1e14 else "with no valid time"
                raise Unavailable(f"the candle {when} {fault}")
        return Candles(timeframe, time.astype(np.int64), open_, high, low, close, volume)

    @staticmethod
    def salvaged(timeframe: Timeframe, rows: ArrayLike) -> "Candles":
        """A repeated row counts once. Impossible rows, and rows that contradict each other, become gaps."""
        table = np.unique(_table(rows), axis=0)
        table = table[~np.any([*faults(table.T).values(), table[:, 0] <= 0], axis=0)]
        _, first, versions = np.unique(table[:, 0], return_index=True, return_counts=True)
        return Candles.from_rows(timeframe, table[first[versions == 1]])

    @staticmethod
    def merged(timeframe: Timeframe, parts: Iterable["Candles"]) -> "Candles":
        """Where two parts hold the same candle, the earlier part wins."""
        rows = np.vstack([part.rows for part in parts])
        return Candles.from_rows(timeframe, rows[np.unique(rows[:, 0], return_index=True)[1]])

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice | Flags) -> "Candles":
        prices = (column[rows] for column in (self.open, self.high, self.low, self.close, self.volume))
        return Candles(self.timeframe, self.time[rows], *prices)

    @property
    def rows(self) -> Floats:
        return np.column_stack((self.time, self.open, self.high, self.low, self.close, self.volume))

    @property
    def start(self) -> datetime:
        return from_ms(self.time[0])

    @property
    def end(self) -> datetime:
        return from_ms(self.time[-1]) + self.timeframe.span

    def locked(self) -> "Candles":
        """The same candles, read-only from now on."""
        for column in (self.time, self.open, self.high, self.low, self.close, self.volume):
            read_only(column)
        return self

    def bar(self, index: int) -> Bar:
        prices = (exact(column.item(index)) for column in (self.open, self.high, self.low, self.close))
        return Bar(from_ms(self.time.item(index)), *prices)

    def bars(self) -> Iterator[Bar]:
        return map(self.bar, range(len(self)))

    def gaps(self) -> list[tuple[datetime, datetime]]:
        """Where each run of missing candles begins and ends."""
        before = np.flatnonzero(np.diff(self.time) > self.timeframe.ms)
        return [(from_ms(self.time[i]) + self.timeframe.span, from_ms(self.time[i + 1])) for i in before]

    def missing(self, among: int) -> int:
        """How many of the latest `among` candles are not here. Those before the first do not count."""
        if not len(self):
            return 0
        ages = (self.time[-1] - self.time[-among:]) // self.timeframe.ms
        spanned = int(self.time[-1] - self.time[0]) // self.timeframe.ms + 1
        return min(among, spanned) - int(sum(ages < among))

    def count_closed(self, now: datetime) -> int:
        # By opening time plus interval: some exchanges send the running candle and some do not.
        return int(self.time.searchsorted(to_ms(now) - self.timeframe.ms, side="right"))

    def closed_by(self, now: datetime) -> "Candles":
        return self[: self.count_closed(now)]

    def since(self, moment: datetime) -> "Candles":
        return self[int(self.time.searchsorted(to_ms(moment))) :]

    def spanning(self, since: datetime, until: datetime) -> "Candles":
        """From the one that holds `since` to the one that holds `until`."""
        return self.since(self.timeframe.floor(since)).closed_by(until + self.timeframe.span)

    def then(self, newer: "Candles") -> "Candles":
        """These candles followed by `newer`, which wins where the two overlap."""
        if not len(newer):
            return self
        return Candles.from_rows(self.timeframe, np.vstack((self.closed_by(newer.start).rows, newer.rows)))

    def resample(self, timeframe: Timeframe) -> "Candles":
        """Longer candles. One at either end that these cover only in part is left out."""
        if timeframe == self.timeframe or not len(self):
            return self
        slots = self.time - self.time % timeframe.ms
        first = np.flatnonzero(np.diff(slots, prepend=-1))
        last = np.append(first[1:], len(self)) - 1
        longer = Candles(
            timeframe,
            slots[first],
            self.open[first],
            np.maximum.reduceat(self.high, first),
            np.minimum.reduceat(self.low, first),
            self.close[last],
            np.add.reduceat(self.volume, first).round(8),  # or sums print as 0.30000000000000004
        )
        return longer.since(self.start).closed_by(self.end)


def read_only(series: Array) -> Array:
    series.setflags(write=False)
    return series


def _table(rows: ArrayLike) -> Floats:
    try:
        return np.asarray(rows, dtype=np.float64).reshape(-1, 6)
    except (TypeError, ValueError) as error:
        raise Unavailable("candles are not rows of six numbers") from error


def faults(columns: Floats) -> dict[str, Flags]:
    """One NaN would leave RSI at a believable 50 for fifty bars, so nothing doubtful gets in."""
    _, open_, high, low, close, volume = columns
    top, bottom = np.maximum(open_, close), np.minimum(open_, close)
    return {
        "has a missing value": ~np.isfinite(columns).all(axis=0),
        "has a price of zero or less": (low <= 0) | (open_ <= 0) | (close <= 0),
        "has a negative volume": volume < 0,
        "opens or closes outside its high and low": (high < top) | (low > bottom),
    }
