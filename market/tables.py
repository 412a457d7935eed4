"""Finds the table in a candle file, whoever exported it, and names its columns."""

import bz2
import csv
import gzip
import io
import json
import lzma
import re
import warnings
import zipfile
import zlib
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import pandas as pd

MOST_BYTES = 250_000_000  # unpacked
MOST_JSON_BYTES = 50_000_000  # parsed, it takes ten times its size
MOST_ROWS = 3_000_000
PRICES = ["open", "high", "low", "close"]

_OPENERS = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_DAMAGED = (EOFError, zipfile.BadZipFile, gzip.BadGzipFile, lzma.LZMAError, zlib.error, RuntimeError)
_NAMES = {  # the likelier first
    "timestamp": ("opentime", "timeopen", "timestamp", "unix", "unixtimestamp", "ts", "t"),
    "date": ("date", "datetime", "day", "gmttime"),
    "time": ("time",),
    "open": ("open", "openprice", "o"),
    "high": ("high", "highprice", "h"),
    "low": ("low", "lowprice", "l"),
    "close": ("close", "closeprice", "closelast", "last", "c", "price"),
    "volume": ("volume", "basevolume", "volumefrom", "vol", "v"),
    "ticks": ("tickvol", "tickvolume"),
}


def read_table(path: Path) -> pd.DataFrame:
    """Cells as they were written, under the names above, indexed by line. Raises ValueError and OSError."""
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise ValueError("it is a workbook. Save its sheet as CSV")
    if path.suffix.lower() == ".feather":
        return _named(_feather(path))
    content = _unpacked(path)
    if (encoding := json.detect_encoding(content)) != "utf-8":  # as its byte-order mark declares
        content = content.decode(encoding, "replace").encode()
    if re.match(rb"\s*\[", content):
        return _named(_json(content))
    return _delimited(content)


def _unpacked(path: Path) -> bytes:
    try:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as packed:
                names = [name for name in packed.namelist() if not re.search(r"/$|^__MACOSX/", name)]
                if len(names) != 1:
                    raise ValueError(f"it holds {len(names)} files. Unpack it and name those to read")
                with packed.open(names[0]) as member:
                    content = member.read(MOST_BYTES + 1)
        else:
            with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:  # type: ignore[operator]
                content = file.read(MOST_BYTES + 1)
    except _DAMAGED as error:
        raise ValueError("it cannot be unpacked: it is damaged, cut short or locked") from error
    _within(len(content), MOST_BYTES, "bytes")
    return content


def _within(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise ValueError(f"it holds more than {limit:,} {unit}. Split it by year, or use longer candles")


def _feather(path: Path) -> pd.DataFrame:
    try:
        from pyarrow import dataset
    except ImportError as error:
        raise ValueError(
            "feather files need an extra. In the checkout, run: .venv/bin/pip install -e '.[feather]'"
        ) from error
    _within(path.stat().st_size, MOST_BYTES, "bytes")
    stored = dataset.dataset(path, format="feather")
    _within(stored.count_rows(), MOST_ROWS, "rows")
    names = stored.schema.names
    table: pd.DataFrame = stored.to_table([names[place] for place in _header(names)] or None).to_pandas()
    return table


def _json(content: bytes) -> pd.DataFrame:
    _within(len(content), MOST_JSON_BYTES, "bytes of JSON")
    try:
        rows = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not valid JSON: {error}") from error
    if {type(row) for row in rows} not in ({list}, {dict}):
        raise ValueError("its JSON is not a list of candles")
    return pd.DataFrame([row[:6] if isinstance(row, list) else row for row in rows])


def _named(table: pd.DataFrame) -> pd.DataFrame:
    places = _header(list(map(str, table.columns)))
    if isinstance(table.columns, pd.RangeIndex):
        places = _positions(list(map(str, table.iloc[0])))
    if not places:
        raise ValueError("it has no time, open, high, low and close")
    named = table.iloc[:, list(places)].set_axis(list(places.values()), axis=1)
    return named.set_axis(range(1, len(table) + 1))


def _delimited(content: bytes) -> pd.DataFrame:
    _within(max(content.count(b"\n"), content.count(b"\r")), MOST_ROWS, "rows")
    lines = (line.decode(errors="replace") for line in content[:100_000].splitlines())
    for number, line in enumerate(islice(lines, 50)):  # titles and notes may come first
        for separator in "\t;|,":
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            header = _header(cells)
            if places := header or _positions(cells):
                return _parsed(content, separator, len(cells), places, number + bool(header))
    raise ValueError("it has no table of time, open, high, low and close" if content else "it is empty")


def _parsed(content: bytes, separator: str, width: int, places: dict[int, str], skip: int) -> pd.DataFrame:
    def read(kind: type | None) -> pd.DataFrame:
        return pd.read_csv(
            io.BytesIO(content),
            sep=separator,
            names=range(width),
            usecols=list(places),
            dtype=kind,
            skiprows=skip,
            index_col=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            encoding_errors="replace",
        ).rename(columns=places)

    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        table = read(None)
    # Among numbers with decimal commas, 58.161 is not what it seems, so all are judged together as text.
    numeric = all(table[name].dtype.kind in "if" for name in (*PRICES, "volume") if name in table)
    if not numeric or any(map(pd.api.types.is_object_dtype, table.dtypes)):
        table = read(str)
    return table.set_axis(range(skip + 1, skip + 1 + len(table)))


def _header(cells: Sequence[str]) -> dict[int, str]:
    """Where each column is, if these cells are a header."""
    words = [re.sub(r"\(.*?\)|\[.*?\]|utc|[^a-z]", "", cell[:100].lower()) for cell in cells]
    places = {}
    for name, spellings in _NAMES.items():
        found = [words.index(word) for word in spellings if word in words]
        if name == "volume":  # in coins comes before in money, as in "Volume SOL,Volume USDT"
            named = [place for place, word in enumerate(words) if word.startswith("volume")]
            found += sorted(named, key=lambda place: bool(re.search("usd|eur|to$|quote", words[place])))
        if found:
            places[found[0]] = name
    if not set(PRICES) <= set(places.values()):
        return {}
    return places if {"timestamp", "date", "time"} & set(places.values()) else {0: "date"} | places


def _positions(cells: Sequence[str]) -> dict[int, str]:
    """Where each column is, if these cells are a candle: exchanges agree on the order."""
    filled = [place for place, cell in enumerate(cells) if cell.strip()]
    numeric = [bool(re.search(r"\d", cells[place])) for place in filled[:5]]
    if len(filled) < 5 or not numeric[0] or sum(numeric) < 4:  # with one bad cell it is still no title
        return {}
    times = ["date", "time"] if ":" in cells[filled[1]] else ["date"]
    return dict(zip(range(filled[0], len(cells)), [*times, *PRICES, "volume"], strict=False))
