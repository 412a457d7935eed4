"""Candle files: what they are named for, how they are read, and the clean form that they are written in."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from market.candles import Candles, Floats
from market.cells import numbers, refuse, times
from market.clock import MINUTE, TIMEFRAMES, Timeframe, from_ms
from market.errors import Mistake, Unavailable
from market.pairs import Pair
from market.tables import PRICES, read_table
from market.text import counted

HEADER = "timestamp,open,high,low,close,volume\n"

_OURS = re.compile(r"([A-Z0-9]{1,20})_([A-Z0-9]{2,10})(_\2)?-\d+[mhd]\b")
_BINANCE = re.compile(r"([A-Z0-9]{1,20}?)(USDT|USDC|FDUSD|BTC|ETH|EUR)()-\d+[mhd]\b")
_SUFFIXES = re.compile(r"(\.(csv|tsv|txt|json|feather|gz|bz2|xz|zip))+$", re.IGNORECASE)


def file_name(pair: Pair, timeframe: Timeframe) -> str:
    return re.sub("[/:]", "_", f"{pair}-{timeframe}.csv")


def named_for(path: Path) -> tuple[Pair, str]:
    """A file's pair, and what to call it. One that is not named for a pair is a market of its own."""
    if named := _OURS.match(path.name) or _BINANCE.match(path.name):
        pair = Pair(named[1], named[2], bool(named[3]))
        return pair, str(pair)
    label = _SUFFIXES.sub("", path.name)
    return Pair(re.sub("[^A-Z0-9]", "", label.upper())[:20] or "FILE", "USDT"), label


def read_candles(path: Path) -> tuple[Pair, Candles]:
    """The candles of a file, and the pair that it is named for."""
    try:
        rows = _in_order(_rows(read_table(path)))
        return named_for(path)[0], Candles.from_rows(_timeframe(rows[:, 0]), rows)
    except OSError as error:
        raise Mistake(f"{path}: {error.strerror or error}.") from error
    except (ValueError, Unavailable) as error:
        raise Mistake(f"{path}: {str(error).strip()}.") from error


def clean_lines(candles: Candles) -> Iterator[str]:
    """What follows `HEADER`."""
    for start in range(0, len(candles), 10_000):
        for time, *values in candles[start : start + 10_000].rows.tolist():
            cells = (np.format_float_positional(value, trim="-") for value in values)
            yield f"{time:.0f},{','.join(cells)}\n"


def describe_gaps(candles: Candles) -> str:
    """Empty if there are none."""
    missing = {start: (end - start) // candles.timeframe.span for start, end in candles.gaps()}
    if not missing:
        return ""
    longest = max(missing, key=missing.__getitem__)
    gaps = f"{counted(sum(missing.values()), 'candle')} missing in {counted(len(missing), 'gap')}"
    return f"{gaps}; the longest is {missing[longest]:,} from {longest:%Y-%m-%d %H:%M} UTC"


def _rows(table: pd.DataFrame) -> Floats:
    clocks = [name for name in ("timestamp", "date", "time") if name in table]
    if not clocks or "close" not in table:
        raise ValueError(f"it has no column of {'closes' if clocks else 'times'}")
    # Blank lines, days that a vendor has no prices for, totals, units and repeated headers are not candles.
    kept = table[PRICES].notna().any(axis=1)
    if table[clocks[0]].dtype == "str":
        kept &= ~table[clocks[0]].str.fullmatch(r"[^\d#]+|\s*#\s.*")
    if table["close"].dtype == "str":
        kept &= table[PRICES].apply(lambda cells: cells.str.contains(r"\d")).any(axis=1)
    table = table[kept]
    if table.empty:
        raise ValueError("it has no candles")
    volumes = [name for name in ("volume", "ticks") if name in table]
    values = numbers(table[PRICES + volumes])
    for place, name in enumerate(PRICES):
        refuse(table[name], np.isnan(values[:, place]), "and a candle needs all four prices")
    # Brokers that do not know the volume write zeros, and count ticks instead.
    volume = next((column for column in values.T[4:] if np.nansum(column)), np.zeros(len(table)))
    return np.column_stack((_times(table[clocks]), values[:, :4], np.where(np.isnan(volume), 0, volume)))


def _times(clocks: pd.DataFrame) -> Floats:
    """From the first column that holds them: a spreadsheet may have rounded one and left another."""
    columns = {name: clocks[name] for name in clocks}
    if "date" in columns and "time" in columns:
        time = columns.pop("time")
        if time.astype(str).str.match(r"\s*\d\d?:\d\d").all():
            columns["date"] = (columns["date"].astype(str) + " " + time.astype(str)).rename("date")
        else:
            columns = {"time": time} | columns
    faults = []
    for cells in columns.values():
        try:
            return times(cells)
        except ValueError as fault:
            faults.append(fault)
    raise faults[0]


def _in_order(rows: Floats) -> Floats:
    """Oldest first, and a candle that overlapping exports both hold only once."""
    if (np.diff(rows[:, 0]) > 0).all():
        return rows
    rows = np.unique(rows, axis=0)
    if (twice := np.diff(rows[:, 0]) == 0).any():
        when = f"{from_ms(rows[twice.argmax(), 0]):%Y-%m-%d %H:%M} UTC"
        advice = "A file holds one pair, and times that a spreadsheet has not cut short"
        raise ValueError(f"two different candles open at {when}. {advice}")
    return rows


def _timeframe(time: Floats) -> Timeframe:
    steps = np.diff(time).astype(np.int64) // MINUTE.ms
    if not len(steps):
        return MINUTE
    timeframe = Timeframe(int(steps.min()))
    if timeframe not in TIMEFRAMES:
        raise ValueError(f"its candles are {timeframe} apart. Use one of {', '.join(map(str, TIMEFRAMES))}")
    if (uneven := steps % timeframe.minutes != 0).any():
        when = f"{from_ms(time[uneven.argmax() + 1]):%Y-%m-%d %H:%M} UTC"
        raise ValueError(f"the candle of {when} is out of step with the {timeframe} candles before it")
    return timeframe
