"""Candle files: what they are named for, how they are read, and the clean form that they are written in."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from market.candles import Candles
from market.clock import Timeframe
from market.errors import UserError
from market.history.rows import candles_of
from market.history.tables import read_table
from market.history.titles import WELL_KNOWN, pair_in_title
from market.pairs import Pair
from market.text import counted

HEADER = "timestamp,open,high,low,close,volume\n"

_SUFFIXES = re.compile(r"(\.(csv|tsv|txt|json|feather|parquet|gz|bz2|xz|zip))+$", re.IGNORECASE)
_DEAREST_IN_COINS = 100  # no lesser coin has cost this many BTC, ETH or BNB for long


@dataclass(frozen=True)
class CandleFile:
    """A file that names no pair gets a made-up one, and its name as label. `notes` say how it was read."""

    pair: Pair
    label: str
    candles: Candles
    notes: list[str]


def file_name(pair: Pair, timeframe: Timeframe) -> str:
    return re.sub("[/:]", "_", f"{pair}-{timeframe}.csv")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Names the file in whatever is wrong with it."""
    try:
        yield
    except OSError as error:
        raise UserError(f"{path}: {error.strerror or error}.") from error
    except ValueError as error:
        raise UserError(f"{path}: {str(error).strip()}.") from error


def title_of(path: Path) -> str:
    return _SUFFIXES.sub("", path.name)


def read_file(path: Path) -> CandleFile:
    with reading(path):
        table = read_table(path)
        candles, notes = candles_of(table)
    title = title_of(path)
    for name in (title, table.symbol):
        if (pair := pair_in_title(name)) and _could_be(pair, candles):
            return CandleFile(pair, str(pair), candles, notes)
    made_up = Pair(re.sub("[^A-Z0-9]", "", title.upper())[:20] or "FILE", "USDT")
    return CandleFile(made_up, title, candles, notes)


def _could_be(pair: Pair, candles: Candles) -> bool:
    """`TRAIN_BTC.csv` holds the price of BTC, not that of a coin called TRAIN."""
    in_a_coin = pair.quote in ("BTC", "ETH", "BNB") and not any(map(pair.base.endswith, WELL_KNOWN))
    return not (in_a_coin and np.median(candles.close) > _DEAREST_IN_COINS)


def clean_lines(candles: Candles) -> Iterator[str]:
    """The CSV rows that go under `HEADER`."""
    for start in range(0, len(candles), 10_000):  # in batches, to bound the memory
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


def files_in(paths: Iterable[Path]) -> list[Path]:
    """A folder stands for its data files, and not for a README, checksum or chart that lies beside them."""
    found = []
    for path in paths:
        inside = sorted(filter(_is_data_file, path.glob("[!.]*"))) if path.is_dir() else [path]
        if not inside:
            raise UserError(f"{path}: the folder has no data files, such as .csv or .zip.")
        found += inside
    return found


def _is_data_file(path: Path) -> bool:
    return path.is_file() and title_of(path) != path.name and title_of(path).lower() != "readme"
