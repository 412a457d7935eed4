"""Files of a perpetual's funding rates: a time and a rate, as exchanges and their clients save them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from market.candles import Floats
from market.clock import MINUTE, from_ms, to_ms
from market.currencies import is_dollar
from market.errors import UserError
from market.history.cells import numbers
from market.history.files import files_in, read_file, reading, title_of
from market.history.notes import some_of
from market.history.rows import data_rows, times_of
from market.history.screening import BadRows
from market.history.tables import Layout, read_table
from market.history.titles import pair_in_title
from market.pairs import COIN, Pair

_NAMES = {  # the likelier first
    "timestamp": (
        *("fundingtime", "fundingratetimestamp", "calctime", "settlementtime", "settletime"),
        *("timestamp", "unix", "ts", "t"),
    ),
    "date": ("date", "datetime"),
    "time": ("time",),
    "rate": ("realizedrate", "fundingrate", "lastfundingrate", "rate", "funding"),
    "symbol": ("symbol", "instid", "instrumentname", "contracts", "contract", "pair", "coin"),
}
_PERCENT = "rate in percent"
_MOST_USUAL = 0.002  # for a file's median. The usual rate is 0.0001, which in percent reads as 0.01
_MOST = 0.1  # for one payment: exchanges cap it at a few percent
_HOUR = 60 * MINUTE.ms
_LONGEST_INTERVAL = 8 * _HOUR
_ROUNDING = 1e-6  # exchanges show four decimals of a percent


@dataclass(frozen=True, eq=False)
class FundingRates:
    """Oldest first. At each time, in milliseconds, a long pays that share of its value to a short."""

    time: NDArray[np.int64]
    rate: Floats

    def between(self, since: datetime, until: datetime) -> "FundingRates":
        """What a position pays that is opened just after `since` and closed just after `until`."""
        due = slice(*self.time.searchsorted((to_ms(since), to_ms(until)), "right"))
        return FundingRates(self.time[due], self.rate[due])

    def missing(self, since: datetime, until: datetime) -> list[tuple[datetime, datetime]]:
        """The parts of that time in which payments fell due that are not here.

        An exchange changes its interval, so a gap counts only if it is longer than the longest.
        """
        interval = max(_LONGEST_INTERVAL, int(np.median(np.diff(self.time))) if len(self.time) > 1 else 0)
        starts = np.maximum(np.append(0, self.time + interval), to_ms(since) + 1)
        ends = np.minimum(np.append(self.time - interval + 1, np.iinfo(np.int64).max), to_ms(until) + 1)
        return [
            (from_ms(a), from_ms(b - 1))
            for a, b in zip(starts[starts < ends], ends[starts < ends], strict=True)
        ]


def is_funding_file(path: Path) -> bool:
    """For one that came among the candle files, as the shell's `funding/*` puts all but the first."""
    if "funding" not in f"{path.parent.name}/{path.name}".lower():
        return False
    try:
        read_file(path)
    except UserError:
        return True
    return False


def read_funding(paths: Iterable[Path], pairs: Sequence[Pair]) -> tuple[dict[Pair, FundingRates], list[str]]:
    """The rates of each of `pairs` that has some, and notes. A path may be a folder of files.

    A spot pair takes its perpetual's rates, unless the perpetual is among the pairs itself.
    """
    parts, notes, unused = defaultdict(list), list[str](), list[str]()
    for path in _files(paths):
        with reading(path):
            found, remarks = _read(path)
        notes += [f"{path.name}: {remark}." for remark in remarks]
        for name, rates in found.items():
            if pair := _pair_named(name, pairs):
                parts[pair].append(rates)
            elif len(found) == 1:  # a file of a whole exchange is expected to have others
                unused.append(path.name)
    if not parts:
        raise UserError(
            "None of the funding files is for a pair that has candles. "
            "The pair is taken from a symbol column, or else from a name like BTC_USDT-funding.csv."
        )
    if unused:
        notes.append(f"No candles were given for the funding in {some_of(unused, 3)}.")
    return {pair: _joined(pair, each) for pair, each in parts.items()}, notes


def _files(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        inside = files_in([path])
        yield from (path.is_dir() and list(filter(is_funding_file, inside))) or inside


def _read(path: Path) -> tuple[dict[str, FundingRates], list[str]]:
    """By the name of the contract, in the file's order. Raises ValueError and OSError."""
    table = read_table(path, _FREQTRADE if "-funding_rate." in path.name else _LAYOUT)
    column = _PERCENT if _PERCENT in table.cells else "rate"
    cells = data_rows(table.cells, [column], "rates")
    bad, written = BadRows(len(cells), cells.index), cells[column]
    percent = np.full(len(cells), column == _PERCENT)
    if written.dtype == "str":
        percent |= written.str.contains("%").to_numpy(bool)
        written = written.str.replace("%", "").str.replace("−", "-")
    rates = numbers(written.to_frame(), bad)[:, 0] / np.where(percent, 100, 1)
    bad.add_cells(cells[column], np.isnan(rates), "which is not a rate")
    clock, moments = times_of(cells, table, bad)
    time = np.round(np.where(bad.found, 0, moments) / _HOUR).astype(np.int64) * _HOUR
    late = np.abs(moments - time) > MINUTE.ms  # Binance stamps a payment a few milliseconds late
    rounded = "If a spreadsheet has rounded it, export the file again"
    bad.add_cells(clock, late, "which is not on the hour, when funding is paid", rounded)
    bad.check()
    if (usual := np.median(np.abs(rates[~bad.found]))) > _MOST_USUAL:
        raise ValueError(
            f"its usual rate is {usual:g}, which would be {usual:.2%} of a position at each payment. "
            "If the rates are in percent, head their column: rate (%)"
        )
    bad.add_cells(cells[column], np.abs(rates) > _MOST, "which no exchange charges")
    names = pd.Series(title_of(path), cells.index)
    if "symbol" in cells:
        names = cells["symbol"].astype(str).str.strip().where(cells["symbol"].notna(), table.symbol)
    rows = pd.DataFrame({"name": names, "time": time, "rate": rates})[~bad.found]
    twice = rows.groupby(["name", "time"])["rate"].transform("nunique") > 1
    advice = "Each row needs its whole time, as in 2025-01-31 16:00"
    bad.add_cells(
        clock, twice.reindex(cells.index, fill_value=False), "as in a row with another rate", advice
    )
    bad.check()
    found = {
        str(name): FundingRates(group["time"].to_numpy(), group["rate"].to_numpy())
        for name, group in rows[~twice].groupby("name")
    }
    return found, list(bad.notes())


def _pair_named(name: str, pairs: Sequence[Pair]) -> Pair | None:
    """A contract on a thousand coins has the coin's rate, and some exchanges name the coin alone."""
    named = pair_in_title(name)
    word = re.match(rf"({COIN})(?![A-Z0-9])", re.sub(r"(?i)^funding(\W|_|rates?)*", "", name).upper())
    if not (base := named.base if named else word and word[1]):
        return None
    if named:
        pairs = [
            p for p in pairs if p.quote == named.quote or (is_dollar(p.quote) and is_dollar(named.quote))
        ]
    for coin in (base, re.sub("^10{3,}", "", base)):
        if same := [pair for pair in pairs if pair.base == coin]:
            return max(same, key=lambda pair: pair.perpetual)
    return None


def _joined(pair: Pair, parts: Sequence[FundingRates]) -> FundingRates:
    time, rate = np.concatenate([p.time for p in parts]), np.concatenate([p.rate for p in parts])
    times, first, each = np.unique(time, return_index=True, return_inverse=True)
    if (differ := np.abs(rate - rate[first][each]) > _ROUNDING).any():
        when = f"{from_ms(time[differ.argmax()]):%Y-%m-%d %H:%M} UTC"
        raise UserError(f"The funding files of {pair} disagree at {when}. Give those of one exchange.")
    return FundingRates(times, rate[first])


def _by_name(cells: Sequence[str], names: Mapping[str, Sequence[str]] = _NAMES) -> dict[int, str]:
    words = [re.sub(r"\(.*?\)|\[.*?\]|utc|gmt|percent|pct|[^a-z]", "", cell[:100].lower()) for cell in cells]
    places = {}
    for name, spellings in names.items():
        if spelling := next((word for word in spellings if word in words), None):
            place = words.index(spelling)
            in_percent = name == "rate" and re.search("(?i)%|percent|pct", cells[place])
            places[place] = _PERCENT if in_percent else name
    found = set(places.values())
    return places if found & {"rate", _PERCENT} and found & {"timestamp", "date", "time"} else {}


def _by_position(cells: Sequence[str], _above: Sequence[str]) -> dict[int, str]:
    """Without a header, only a time and then a rate."""
    is_row = (
        len(cells) == 2 and re.match(r"\s*\d.{7}", cells[0]) and re.fullmatch(r"[-+\d.,eE%\s]+", cells[1])
    )
    return {0: "date", 1: "rate"} if is_row else {}


def _as_candles(cells: Sequence[str]) -> dict[int, str]:
    """freqtrade stores a rate as the open of a candle."""
    return _by_name(cells) or _by_name(cells, {"date": ("date",), "rate": ("open",)})


_LAYOUT = Layout("rates", "times and funding rates", ("rate", _PERCENT), _by_name, _by_position)
_FREQTRADE = _LAYOUT._replace(by_name=_as_candles)
