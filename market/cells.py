"""Reads times and numbers as exchanges and spreadsheets write them. What could mean two things is refused."""

import warnings

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from market.candles import Flags, Floats
from market.clock import DAY, MINUTE
from market.text import outside

_DECORATION = "[\\s\u00a0\u202f'’$€£¥\ufffd]"
_POINT = r"[-+]?(?:[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}|\d*)(?:\.\d*)?(?:[eE][-+]?\d+)?"
_COMMA = r"[-+]?(?:[1-9]\d{0,2}(?:\.\d{3})+|\d*)(?:,\d*)?(?:[eE][-+]?\d+)?"
_SHORTENED = {"K$": "e3", "M$": "e6", "B$": "e9"}
_DAY_AND_MONTH = r"^(\d{1,2})([/.-])(\d{1,2})[/.-](?:20)?(\d\d)\b"
_SPREADSHEET_1970 = 25569  # spreadsheets count days from 1899-12-30


def refuse(cells: pd.Series, faulty: Flags | pd.Series, fault: str) -> None:
    """Names the first faulty cell by its line."""
    if faulty.any():
        first = int(np.argmax(faulty))
        shown = "empty" if cells.isna().iloc[first] else repr(outside(str(cells.iloc[first]), 40))
        raise ValueError(f"line {cells.index[first]}: the {cells.name} is {shown}, {fault}")


def numbers(table: pd.DataFrame) -> Floats:
    """One decimal mark holds for the whole table. An empty cell is NaN."""
    if all(map(is_numeric_dtype, table.dtypes)):
        return table.to_numpy(np.float64)
    columns = [table[name].astype(str).str.replace(_DECORATION, "", regex=True).fillna("") for name in table]
    # Investing.com shortens volumes, as in 10.4K.
    columns = [
        cells.replace(_SHORTENED, regex=True) if cells.name == "volume" else cells for cells in columns
    ]
    unlike_point, unlike_comma = ([~c.str.fullmatch(form) for c in columns] for form in (_POINT, _COMMA))
    against_point, against_comma = np.sum(unlike_point), np.sum(unlike_comma)
    comma = against_comma < against_point
    for cells, unlike in zip(columns, unlike_comma if comma else unlike_point, strict=True):
        refuse(cells, unlike, "which is not a number")
        if against_point == against_comma:
            refuse(cells, cells.str.contains(","), "where a comma may mark decimals or thousands. Use points")
    grouping = "." if comma else ","
    bare = (cells.str.replace(grouping, "").str.replace(",", ".") for cells in columns)
    return np.column_stack([pd.to_numeric(cells, errors="coerce").to_numpy(np.float64) for cells in bare])


def times(cells: pd.Series) -> Floats:
    """In milliseconds. A time without a zone is taken as UTC."""
    if cells.dtype.kind == "M":
        found = _milliseconds(pd.to_datetime(cells, utc=True))
    elif is_numeric_dtype(cells):
        found = _counted(cells.to_numpy(np.float64))
    else:
        text = cells.astype(str).str.strip(" \t\u00a0'")
        counts = text.str.fullmatch("[\\d,.'’ \u00a0\u202f]+(?:[eE]\\+?\\d+)?")
        dotted_dates = text.str.match(r"\d+\.\d\d?\.\d")
        found = _counted(numbers(text.to_frame())[:, 0]) if (counts & ~dotted_dates).all() else _written(text)
    refuse(cells, ~((found > 3e11) & (found < 5e12)), "which is not a time. Write it as 2025-01-31 16:00")
    rounded = "which is not on a whole minute. If a spreadsheet has rounded it, export the file again"
    refuse(cells, found % MINUTE.ms != 0, rounded)
    return found


def _counted(counts: Floats) -> Floats:
    """Each by its size: Binance went from milliseconds to microseconds in 2025."""
    if ((counts > 19_000_000) & (counts < 21_000_000)).all():
        return _parsed(pd.Series(counts.astype(int)).astype(str))  # as in 20250131
    days = np.round((counts - _SPREADSHEET_1970) * DAY.minutes) * MINUTE.ms
    sizes = [counts < 1e5, counts < 1e11, counts < 1e14, counts < 1e17]
    return np.select(sizes, [days, counts * 1e3, counts, counts / 1e3], np.round(counts / 1e6))


def _written(text: pd.Series) -> Floats:
    if not text.str.match(_DAY_AND_MONTH).any():
        return _parsed(text)
    orders = [
        _parsed(text.str.replace(_DAY_AND_MONTH, order, regex=True))
        for order in (r"20\4-\3-\1", r"20\4-\1-\3")
    ]
    if text.str.match(r"\d+\.").all() or (orders[0] == orders[1]).all():  # with points, the day is first
        return orders[0]
    # Candles follow one another, so the wrong order has impossible dates, or leaps from month to month.
    day_first, month_first = ((np.isnan(found).sum(), np.abs(np.diff(found)).sum()) for found in orders)
    if not (day_first < month_first or month_first < day_first or day_first[0]):
        refuse(
            text, orders[0] != orders[1], "where day and month cannot be told apart. Write it as 2025-01-31"
        )
    return orders[int(month_first < day_first)]


def _parsed(text: pd.Series) -> Floats:
    moments = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
    if moments.isna().any():
        # With a year, or the parser would supply one; never with a zone's nickname, which it would drop.
        dated = text.where(text.str.contains(r"\d{4}|[A-Za-z]{3}\W+\d\d\b"))
        with warnings.catch_warnings(action="ignore"):
            moments = pd.to_datetime(dated, format="mixed", utc=True, errors="coerce")
    return _milliseconds(moments)


def _milliseconds(moments: pd.Series) -> Floats:
    return np.asarray((moments - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(milliseconds=1), np.float64)
