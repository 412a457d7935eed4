"""Fetches a pair's history into a clean candle file, carrying on from what the file already holds."""

from collections.abc import AsyncIterator, Callable
from datetime import datetime
from pathlib import Path

from market.candles import Candles
from market.clock import Timeframe, to_ms
from market.errors import Mistake, Unavailable
from market.exchange import Client, explain
from market.files import HEADER, clean_lines, read_candles
from market.pairs import Pair

_PAGE = 1000
_SHORTEST_PAGE = 100  # some exchanges answer only for a window of this many candles


async def backfill(
    client: Client,
    pair: Pair,
    timeframe: Timeframe,
    span: tuple[datetime, datetime],
    path: Path,
    reached: Callable[[datetime], None],
) -> Candles:
    """All that the file then holds. Whatever ends the download, the pages that arrived are kept."""
    since, until = span
    held = _read(path, timeframe)
    # Later candles always join on to the file's last; a hole left by an interruption is asked for again.
    wanted = [(since, held.start), *held.gaps(), (held.end, until)] if len(held) > 1 else [span]
    pages: list[Candles] = []
    try:
        for start, end in wanted:
            async for page in _pages(client, pair, timeframe, start, min(end, until)):
                pages.append(page)
                reached(page.end)
    finally:
        if pages:
            held = Candles.merged(timeframe, [held, *pages])
            _write(path, held)
    return held


async def _pages(
    client: Client, pair: Pair, timeframe: Timeframe, start: datetime, end: datetime
) -> AsyncIterator[Candles]:
    while start + timeframe.span <= end:
        try:
            rows = await client.fetch_ohlcv(str(pair), str(timeframe), since=to_ms(start), limit=_PAGE)
        except Exception as error:  # a garbled reply surfaces from ccxt as any kind of error
            raise Unavailable(explain(error)) from error
        found = Candles.from_rows(timeframe, [row[:6] for row in rows]).since(start)
        if len(page := found.closed_by(end)):
            yield page
        start = found.end if len(found) else start + _SHORTEST_PAGE * timeframe.span


def _read(path: Path, timeframe: Timeframe) -> Candles:
    held = read_candles(path)[1] if path.exists() else Candles.from_rows(timeframe, [])
    if len(held) > 1 and held.timeframe != timeframe:
        raise Mistake(f"{path} holds {held.timeframe} candles. Move it away, or download to another folder.")
    return held


def _write(path: Path, candles: Candles) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".part")
    with draft.open("w", encoding="utf-8", newline="") as file:
        file.write(HEADER)
        file.writelines(clean_lines(candles))
    draft.replace(path)
