"""Turns the table of a candle file into candles."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from market.candles import Candles, Floats
from market.clock import DAY, MINUTE, TIMEFRAMES, Timeframe
from market.history.cells import SECOND, mostly, numbers, off_the_minute, times
from market.history.columns import CLOCKS, PRICES, UNNAMED, VOLUMES, is_average_price, price_order
from market.history.screening import BadRows, screened, tolerated
from market.history.tables import Table

Integers = NDArray[np.int64]

_QUARTER_HOUR = 15 * MINUTE.ms  # every time zone is a whole number of these from UTC


@np.errstate(all="ignore")  # a bad row may hold any number, and is left out
def candles_of(table: Table) -> tuple[Candles, list[str]]:
    """With notes on what was left out or inferred. Raises ValueError."""
    prices = UNNAMED if UNNAMED[0] in table.cells else PRICES
    cells = data_rows(table.cells, prices, "candles")
    bad, notes = BadRows(len(cells), cells.index), []
    if "symbol" in cells:
        _mark_other_tickers(cells["symbol"], bad)
    values = numbers(cells[prices + [name for name in VOLUMES if name in cells]], bad)
    for place, name in enumerate(prices):
        bad.add_cells(cells[name], np.isnan(values[:, place]), "and a candle needs all four prices")
    clock, moments = times_of(cells, table, bad)
    rounded = "If a spreadsheet has rounded it, export the file again"
    bad.add_cells(clock, off_the_minute(moments), "which is not on a whole minute", rounded)
    if prices is UNNAMED and mostly(np.isnan(values[:, :4].sum(axis=1))):
        raise ValueError(
            "its columns are not a time and then four prices, and have no known names. "
            "Name them time, open, high, low, close and volume in its first line"
        )
    bad.check()

    good = np.flatnonzero(~bad.found)
    ohlc, volumes = values[:, :4], values[:, 4:]
    if prices is UNNAMED:
        order = price_order(ohlc[good[np.argsort(moments[good], kind="stable")]])
        ohlc = ohlc[:, order]
        if order != sorted(order):
            layout = ", ".join(PRICES[order.index(place)] for place in range(4))
            notes.append(f"by their values, its prices are in the order {layout}")
    if "next number" in cells:
        volumes = volumes[:, 1:] if is_average_price(volumes[good, 0], ohlc[good]) else volumes[:, :1]
    # Brokers that do not know the volume write zeros, and count ticks instead.
    volume = next((column for column in volumes.T if np.nansum(column)), np.zeros(len(cells)))

    time = np.where(bad.found, 0, moments).astype(np.int64)
    timeframe = _timeframe(time[good])
    # A day's candle closes on the date that it opens.
    closing = clock.name == "closing time" or (clock.name == "closing date" and timeframe < DAY)
    if (early := _short_of_close(time[good], timeframe)) or closing:
        time += early - timeframe.ms
        notes.append("its times are those of the closes, so each candle is dated at its opening")
    # Transposed, so that each column stays in one piece of memory.
    rows = np.array((time, *ohlc.T, np.where(np.isnan(volume), 0, volume)), np.float64).T
    phases = time % timeframe.ms
    uneven = (phases != _commonest(phases[good])) | (phases % MINUTE.ms != 0)
    bad.add_candles(rows, uneven, f"is out of step with the other {timeframe} candles")
    rows = screened(rows, bad)
    bad.check()
    return Candles.from_rows(timeframe, rows), [*notes, *bad.notes()]


def times_of(cells: pd.DataFrame, table: Table, bad: BadRows) -> tuple[pd.Series, Floats]:
    """The column that dates these rows of the table, and its times in UTC."""
    clock, moments = _times(cells, table.offset)
    # Unix times, and those with their own offset, are the same in any zone.
    if table.zone and mostly(np.abs(times(clock, _QUARTER_HOUR) - moments) > 0):
        raise ValueError(
            f"its times are in {table.zone}, which does not say how far from UTC they are. "
            "Convert them to UTC, or give the offset in the header, as in Time (UTC-5)"
        )
    bad.add_cells(clock, np.isnan(moments), "which is not a time", "Write it as 2025-01-31 16:00")
    return clock, moments


def data_rows(cells: pd.DataFrame, prices: list[str], what: str) -> pd.DataFrame:
    """Blank lines, days without any price, totals, units and repeated headers are not data."""
    clocks = [name for name in CLOCKS if name in cells]
    if not clocks or prices[-1] not in cells:
        raise ValueError(f"it has no column of {'closes' if clocks else 'times'}")
    leading = cells[clocks[0]], cells[prices[0]]
    if len(cells) and all(column.dtype.kind in "if" and not column.hasnans for column in leading):
        return cells
    kept = cells[prices].notna().any(axis=1)
    if cells[clocks[0]].dtype == "str":
        kept &= ~cells[clocks[0]].str.fullmatch(r"[^\d#]+|\s*#\s.*")
    if all(cells[name].dtype == "str" for name in prices):
        kept &= cells[prices].apply(lambda column: column.str.contains(r"\d")).any(axis=1)
    if not kept.any():
        raise ValueError(f"it has no {what}")
    return cells[kept]


def _mark_other_tickers(symbols: pd.Series, bad: BadRows) -> None:
    if symbols.nunique() > 1:
        tickers = symbols.astype(str).str.upper().str.replace(r"[\W_]", "", regex=True)
        others = tickers.notna() & (tickers != tickers.mode()[0])
        bad.add_cells(symbols, others, "unlike most rows", "A file holds one pair")


def _times(cells: pd.DataFrame, offset: int) -> tuple[pd.Series, Floats]:
    """The first time column that is usable, and its times. A spreadsheet may have rounded the others."""
    columns = {name: cells[name] for name in CLOCKS if name in cells}
    if "date" in columns and "time" in columns:
        time = columns.pop("time")
        if mostly(time.astype(str).str.match(r"\s*\d\d?:\d\d")):
            columns["date"] = (columns["date"].astype(str) + " " + time.astype(str)).rename("date")
        else:
            columns = {"time": time} | columns
    readings = []
    for clock in columns.values():
        readings.append((clock, moments := times(clock, offset)))
        if off_the_minute(moments).sum() <= tolerated(len(cells)):
            return clock, moments
    return readings[0]


def _timeframe(time: Integers) -> Timeframe:
    """The shortest step that is common: gaps make longer ones, and a stray row makes rare ones."""
    apart = np.diff(np.sort((time + SECOND) // MINUTE.ms, kind="stable"))
    steps, counts = np.unique(apart[apart > 0], return_counts=True)
    timeframe = Timeframe(int(steps[counts >= counts.max() / 4][0])) if len(steps) else MINUTE
    if timeframe not in TIMEFRAMES:
        raise ValueError(f"its candles are {timeframe} apart. Use one of {', '.join(map(str, TIMEFRAMES))}")
    return timeframe


def _short_of_close(time: Integers, timeframe: Timeframe) -> int:
    """By how much the times fall short of a candle's end, if they are like 23:59 or 23:59:59. Else zero."""
    short = _commonest(-time % min(timeframe.ms, _QUARTER_HOUR))
    return short if short <= SECOND or short == MINUTE.ms else 0


def _commonest(values: Integers) -> int:
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()])
