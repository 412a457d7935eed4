"""Finds the table in a file of candles or funding rates, whoever exported it, and names its columns."""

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
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from market.clock import MINUTE
from market.history.columns import CLOCKS, PRICES, UNNAMED, VOLUMES, by_name, by_position

MOST_BYTES = 250_000_000  # unpacked
MOST_JSON_BYTES = 50_000_000  # parsed, it takes ten times its size
MOST_ROWS = 3_000_000
_MOST_COLUMNS = 1000

_OPENERS = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_DAMAGED = (EOFError, zipfile.BadZipFile, gzip.BadGzipFile, lzma.LZMAError, zlib.error, RuntimeError)
_OFFSET = re.compile(r"(?:UTC|GMT|\() ?([-+])(\d\d?):?(\d\d)?", re.IGNORECASE)
_ZONE_NAME = re.compile(
    r"(?<![a-z])(?:[ECMP][SD]T|(?-i:ET)|[CE]ES?T|[BIJK]ST|MSK|SGT|HKT|AE[SD]T"
    r"|(?:Africa|America|Asia|Australia|Europe|US)/\w{1,30})(?![a-z])",
    re.IGNORECASE,
)


class Layout(NamedTuple):
    """How one kind of table is recognized. Both functions give nothing for a line that does not begin it."""

    rows: str
    columns: str
    numbers: Sequence[str]
    by_name: Callable[[Sequence[str]], dict[int, str]]
    by_position: Callable[[Sequence[str], Sequence[str]], dict[int, str]]


CANDLES = Layout(
    "candles", "time, open, high, low and close", (*PRICES, *UNNAMED, *VOLUMES), by_name, by_position
)


@dataclass(frozen=True)
class Table:
    """Cells as they were written, indexed by line.

    Their header puts the times `offset` ms ahead of UTC, or names a `zone` without giving its offset.
    """

    cells: pd.DataFrame
    offset: int = 0
    zone: str = ""

    @property
    def symbol(self) -> str:
        """The commonest value in the symbol column, if there is one."""
        return str(next(iter(self.cells["symbol"].mode()), ""))[:60] if "symbol" in self.cells else ""


def read_table(path: Path, layout: Layout = CANDLES) -> Table:
    """Raises ValueError and OSError."""
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods", ".numbers"):
        raise ValueError("it is a workbook. Save its sheet as CSV")
    if suffix in (".feather", ".parquet"):
        return _named(_read_arrow(path, suffix[1:], layout), layout)
    content = _unpacked(path)
    if (encoding := json.detect_encoding(content)) != "utf-8":  # as its byte-order mark declares
        content = content.decode(encoding, "replace").encode()
    if b"\0" in content[:32]:  # where other formats announce themselves
        raise ValueError("it is not text, so no table can be found in it. Save it as CSV")
    if re.match(rb"\s*[\[{]", content):
        return _named(_read_json(content, layout), layout)
    return _read_delimited(content, layout)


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
    _check_size(len(content), MOST_BYTES, "bytes")
    return content


def _check_size(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise ValueError(f"it holds more than {limit:,} {unit}. Split it by year, or use longer candles")


def _read_arrow(path: Path, kind: str, layout: Layout) -> pd.DataFrame:
    try:
        from pyarrow import ArrowException, dataset
    except ImportError as error:
        install = ".venv/bin/pip install -e '.[feather]'"
        raise ValueError(f"{kind} files need an extra. In the checkout, run: {install}") from error
    _check_size(path.stat().st_size, MOST_BYTES, "bytes")
    try:
        stored = dataset.dataset(path, format=kind)
        _check_size(stored.count_rows(), MOST_ROWS, "rows")
        names = stored.schema.names
        if not (places := layout.by_name(names)):
            raise ValueError(f"it has no {layout.columns}")
        wanted = stored.to_table([names[at] for at in sorted(places)])
        table: pd.DataFrame = wanted.to_pandas(ignore_metadata=True)  # or the times would become the index
    except ArrowException as error:
        raise ValueError(f"it is not a {kind} file, or is damaged") from error
    return table


def _read_json(content: bytes, layout: Layout) -> pd.DataFrame:
    _check_size(len(content), MOST_JSON_BYTES, "bytes of JSON")
    try:
        lists = _lists(json.loads(content))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not valid JSON: {error}") from error
    if len(lists) != 1:
        raise ValueError(f"its JSON holds {len(lists)} lists of rows, and is not a list of {layout.rows}")
    rows = lists[0]
    _check_size(len(rows), MOST_ROWS, "rows")
    model = max(rows[:20], key=lambda row: len(row) if isinstance(row, list | dict) else -1)
    if isinstance(model, list):
        width = min(len(model), 7)
        padded = ([*(row if isinstance(row, list) else [row])[:width], *[None] * width] for row in rows)
        return pd.DataFrame([row[:width] for row in padded], dtype=object)
    keys = list(model)[:_MOST_COLUMNS]
    wanted = [keys[place] for place in sorted(layout.by_name(keys))]
    cells = [[row.get(key) if isinstance(row, dict) else None for key in wanted] for row in rows]
    return pd.DataFrame(cells, columns=wanted, dtype=object)


def _lists(value: object) -> list[list[Any]]:
    """The lists of rows in it: an exchange's reply wraps its candles in an object or two."""
    if isinstance(value, dict):
        return [found for inner in value.values() for found in _lists(inner)]
    rows = value if isinstance(value, list) else []
    return [rows] if any(isinstance(row, list | dict) for row in rows[:20]) else []


def _named(table: pd.DataFrame, layout: Layout) -> Table:
    header = list(map(str, table.columns))
    places = layout.by_name(header)
    if isinstance(table.columns, pd.RangeIndex):
        rows = (list(map(str, row)) for row in table.head(20).to_numpy())
        places = next(filter(None, (layout.by_position(row, ()) for row in rows)), {})
    if not places:
        raise ValueError(f"it has no {layout.columns}")
    named = table.iloc[:, list(places)].set_axis(list(places.values()), axis=1)
    for name in filter(lambda name: named[name].dtype == object, places.values()):
        numeric = set(map(type, named[name])) <= {int, float, type(None)}
        named[name] = pd.to_numeric(named[name], errors="coerce") if numeric else named[name].astype("str")
    return Table(named.set_axis(pd.RangeIndex(1, len(table) + 1, name="row")), *_zone(header, places))


def _read_delimited(content: bytes, layout: Layout) -> Table:
    _check_size(max(content.count(b"\n"), content.count(b"\r")), MOST_ROWS, "rows")
    # Titles and notes may come first.
    lines = [line.decode(errors="replace") for line in content[:100_000].splitlines()[:50]]
    for number, line in enumerate(lines):
        for separator in "\t;|,":
            cells = _split(line, separator)
            if places := layout.by_name(cells):
                zone = _zone(cells, places, lines[:number])
                return Table(_parsed(content, separator, len(cells), places, number + 1, layout), *zone)
            if layout.by_position(cells, ()):
                earlier = [_split(title, separator) for title in lines[:number]]
                header = max(
                    earlier, key=_count_words, default=[]
                )  # perhaps in a language that we do not know
                places = layout.by_position(cells, header if _count_words(header) >= 5 else [])
                zone = _zone(header, places)
                return Table(_parsed(content, separator, len(cells), places, number, layout), *zone)
    raise ValueError(f"it has no table of {layout.columns}" if content else "it is empty")


def _split(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return cells if len(cells) <= _MOST_COLUMNS else []


def _count_words(cells: list[str]) -> int:
    return sum(any(map(str.isalpha, cell)) for cell in cells)


def _zone(header: list[str], places: dict[int, str], titles: Sequence[str] = ()) -> tuple[int, str]:
    """The zone's offset or name, from a label such as "Time (UTC+8)" or a title about the time zone."""
    labels = [label for place, label in enumerate(header) if places.get(place) in CLOCKS]
    labels += [title for title in titles if re.search("time.?zone", title, re.IGNORECASE)]
    said = " ".join(labels).replace("−", "-")
    if offset := _OFFSET.search(said):
        minutes = 60 * int(offset[2]) + int(offset[3] or 0)
        return (minutes if offset[1] == "+" else -minutes) * MINUTE.ms, ""
    named = None if re.search("UTC|GMT", said, re.IGNORECASE) else _ZONE_NAME.search(said)
    return 0, named[0] if named else ""


def _parsed(
    content: bytes, separator: str, width: int, places: dict[int, str], skip: int, layout: Layout
) -> pd.DataFrame:
    def read(kind: type | None) -> pd.DataFrame:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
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

    if content.count(b'"') % 2:  # a quote left open, as in a file cut short, would swallow the rows after it
        content = b"\n".join(line + b'"' * (line.count(b'"') % 2) for line in content.splitlines())
    try:
        table = read(None)
    except pd.errors.ParserError as error:
        raise ValueError("its rows have fewer cells than its header, or a quote is never closed") from error
    # Among numbers with decimal commas, 58.161 is not what it seems, so all are judged together as text.
    numeric = all(table[name].dtype.kind in "if" for name in layout.numbers if name in table)
    if not numeric or any(map(pd.api.types.is_object_dtype, table.dtypes)):
        table = read(str)
    return table.set_axis(pd.RangeIndex(skip + 1, skip + 1 + len(table), name="line"))
