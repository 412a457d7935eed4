"""An exchange's candles: fetched in pages, kept up to date, and studied once for each close."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial

import numpy as np

from market.analysis.study import WARM_UP, WINDOW, Study, View, too_few_days
from market.candles import Bar, Candles
from market.clock import DAY, MINUTE, TIMEFRAMES, Clock, Timeframe, fitting_timeframes, to_ms
from market.data.exchange import Client
from market.errors import Unavailable
from market.pairs import Pair

SETTLING = timedelta(seconds=1)  # the exchange may still add the last trades to a candle this fresh
REFETCH = timedelta(seconds=30)  # between requests for candles that the exchange left out
MOST_UNWATCHED = 20  # series kept for pairs that were only looked at
_RECENT_BARS, _MOST_MISSING = 50, 10  # with more of these gone, the indicators describe another market
_USUAL_PAGE = 290  # what every supported exchange serves in one page
_PAGES = {
    "binance": 1000,
    "bybit": 1000,
    "hyperliquid": 1000,
    "kraken": 720,
    "okx": 300,
    "myokx": 300,
    "okxus": 300,
}
_LATEST_PAGE_ONLY = {"kraken"}
_LONGEST_PAGE = 1000
_MOST_PAGES = 4
_MOST_GAP_PAGES = 8
_MOST_TIMEFRAMES = 3  # tried for a span whose finest candles are gone

# Given the first opening time in milliseconds, or None for the latest candles, and a count.
FetchPage = Callable[[Pair, Timeframe, int | None, int], Awaitable[list[list[float]]]]


@dataclass
class _Series:
    """One pair on one timeframe."""

    candles: Candles | None = None
    study: Study | None = None
    fault: str | None = None
    refetched_at: datetime | None = None
    forming: Bar | None = None
    forming_at: datetime | None = None
    fetching: asyncio.Lock = field(default_factory=asyncio.Lock)


class ExchangeCandles:
    def __init__(self, client: Client, clock: Clock, page: FetchPage) -> None:
        self._client, self._clock, self._page = client, clock, page
        self._page_size = _PAGES.get(client.id, _USUAL_PAGE)
        self._series: dict[tuple[Pair, Timeframe], _Series] = {}  # the one used longest ago first

    def fault(self, pair: Pair, timeframe: Timeframe) -> str | None:
        series = self._series.get((pair, timeframe))
        return series.fault if series else None

    async def latest(self, pair: Pair, timeframe: Timeframe) -> Candles:
        series = self._use(pair, timeframe)
        async with series.fetching:
            known, now = series.candles, self._clock.now()
            if not known or now - known.end >= timeframe.span:
                await asyncio.sleep((timeframe.floor(now) + SETTLING - now).total_seconds())
                wanted = (now - known.end) // timeframe.span + 2 if known else WINDOW
                known = _extend(series, await self._fetch(pair, timeframe, min(wanted, WINDOW)))
            incomplete = len(known) < WARM_UP or known.missing(WARM_UP)
            if incomplete and (series.refetched_at is None or now - series.refetched_at >= REFETCH):
                series.refetched_at = now
                with suppress(Unavailable):
                    return _extend(series, await self._fetch(pair, timeframe, WINDOW))
            return known

    async def view(self, pair: Pair, timeframe: Timeframe, warm_up: int) -> View:
        series = self._use(pair, timeframe)
        try:
            candles = await self.latest(pair, timeframe)
            if (missing := candles.missing(_RECENT_BARS)) > _MOST_MISSING:
                raise Unavailable(f"{missing} of the last {_RECENT_BARS} {timeframe} candles are missing")
            if series.study is None or series.study.candles is not candles:
                daily = await self.latest(pair, DAY) if too_few_days(candles) else None
                series.study = Study(pair, candles, daily)
            view = series.study.view(self._clock.now(), warm_up)
        except Unavailable as error:
            series.fault = str(error)
            raise
        series.fault = ""
        return view

    async def forming(self, pair: Pair, timeframe: Timeframe) -> Bar | None:
        """It is kept for a moment, so that a card's charts share one request."""
        series, now = self._use(pair, timeframe), self._clock.now()
        if timeframe in self._offered() and (
            series.forming_at is None or abs(now - series.forming_at) > REFETCH
        ):
            latest = Candles.salvaged(timeframe, await self._page(pair, timeframe, None, 2))
            series.forming, series.forming_at = latest.bar(-1) if latest else None, now
        return series.forming if series.forming and series.forming.opened_at == timeframe.floor(now) else None

    async def history(self, pair: Pair, since: datetime) -> Candles:
        gap, offered = self._clock.now() - since, self._offered() or [MINUTE]
        timeframe = next((frame for frame in offered if gap // frame.span < _USUAL_PAGE), offered[-1])
        return (await self._fetch(pair, timeframe, gap // timeframe.span + 2)).since(since)

    async def bars_since(self, pair: Pair, since: datetime) -> list[Bar]:
        """A page of the finest candles at each end of the gap, and coarser ones for whatever they leave."""
        now, (fine, *coarser) = self._clock.now(), self._offered() or [MINUTE]
        start, last, reach = fine.floor(min(since, now)), fine.floor(now), self._page_size - 1
        fitting = (frame for frame in coarser if (now - frame.floor(start)) // frame.span < reach)
        coarse = next(fitting, coarser[-1] if coarser else fine)

        if self._client.id in _LATEST_PAGE_ONLY and (last - start) // fine.span > reach:
            # Its finest candles no longer hold the head, so they are not worth one of its scarce requests.
            return await self._whole_gap(pair, coarse, start, now)
        first_close = coarse.floor(start) + coarse.span
        head_end = max(start + reach * fine.span, first_close - fine.span)
        finest = await self._between(pair, fine, start, min(head_end, last))
        tail_start = max(last - reach * fine.span, finest.end if finest else start)
        if head_end < last and tail_start <= last:
            finest = finest.then(await self._between(pair, fine, tail_start, last))

        missing = np.setdiff1d(np.arange(to_ms(start), to_ms(last), fine.ms), finest.time)
        if not len(missing):
            return list(finest.bars())
        filling = await self._between(pair, coarse, coarse.floor(start), coarse.floor(now))
        filling = filling[np.isin(filling.time, missing - missing % coarse.ms)]
        if not finest and not filling:
            raise self._none_recent(pair)
        # A caller may ignore a coarse candle that opened before its own start, so both ends stay fine too.
        replacing = filling.since(start).closed_by(now)
        finest = finest[~np.isin(finest.time - finest.time % coarse.ms, replacing.time)]
        return sorted((*filling.bars(), *finest.bars()))

    async def covering(self, pair: Pair, since: datetime, until: datetime, most: int) -> Candles:
        """If no timeframe goes back to `since`, the one that goes back furthest."""
        now, offered = self._clock.now(), self._offered()
        frames = [frame for frame in fitting_timeframes(since, until, most) if frame in offered] or [DAY]
        if self._client.id in _LATEST_PAGE_ONLY:
            kept = fitting_timeframes(since, now, self._page_size)
            frames = [frame for frame in frames if frame in kept]
        found = Candles.from_rows(frames[0], [])
        for frame in frames[:_MOST_TIMEFRAMES]:
            fetched = await self._between(pair, frame, frame.floor(since), frame.floor(min(until, now)))
            candles = fetched.spanning(since, until)
            if candles and candles.start <= since:
                return candles
            if candles and (not found or candles.start < found.start):
                found = candles
        return found

    def add_streamed(self, pair: Pair, timeframe: Timeframe, row: list[float]) -> None:
        """A candle that has just closed. It is kept if it is the next one."""
        series = self._series.get((pair, timeframe))
        if series and series.candles and to_ms(series.candles.end) == row[0]:
            series.candles = series.candles.then(Candles.from_rows(timeframe, [row]))[-WINDOW:]

    def trim(self, watched: Collection[Pair]) -> None:
        """Of the pairs that are not watched, only the series used most recently are kept."""
        for key in [key for key in self._series if key[0] not in watched][:-MOST_UNWATCHED]:
            del self._series[key]

    def forget_times(self) -> None:
        for series in self._series.values():
            series.candles = series.refetched_at = None

    def _use(self, pair: Pair, timeframe: Timeframe) -> _Series:
        series = self._series[pair, timeframe] = self._series.pop((pair, timeframe), _Series())
        return series

    def _offered(self) -> list[Timeframe]:
        return [frame for frame in TIMEFRAMES if str(frame) in (self._client.timeframes or ())]

    async def _fetch(self, pair: Pair, timeframe: Timeframe, count: int) -> Candles:
        """The latest closed candles."""
        # An exchange without this timeframe still has one that adds up to it.
        divisors = [frame for frame in self._offered() if timeframe.minutes % frame.minutes == 0]
        if (source := max(divisors, default=None)) is None:
            raise Unavailable(f"{self._client.id} has no {timeframe} candles")
        asked_at, wanted = self._clock.now(), count * timeframe.minutes // source.minutes
        page = partial(self._page, pair, source)
        rows = await page(None, min(wanted + 1, _LONGEST_PAGE))
        candles = Candles.salvaged(source, rows).closed_by(asked_at)
        # Some exchanges cut a page short without saying so. An empty page means that there is no more.
        for _ in range(0 if self._client.id in _LATEST_PAGE_ONLY else _MOST_PAGES - 1):
            size = min(wanted - len(candles), len(rows))
            if size <= 0 or not candles:
                break
            rows = await page(to_ms(candles.start) - size * source.ms, size)
            older = Candles.salvaged(source, rows).closed_by(candles.start)
            if not older:
                break
            candles = older.then(candles)
        return candles.resample(timeframe)

    async def _whole_gap(self, pair: Pair, timeframe: Timeframe, start: datetime, now: datetime) -> list[Bar]:
        if candles := await self._between(pair, timeframe, timeframe.floor(start), timeframe.floor(now)):
            return list(candles.bars())
        raise self._none_recent(pair)

    def _none_recent(self, pair: Pair) -> Unavailable:
        return Unavailable(f"{self._client.id} has no recent candles of {pair}")

    async def _between(self, pair: Pair, timeframe: Timeframe, first: datetime, last: datetime) -> Candles:
        """Those that opened from `first` to `last`, and perhaps later ones. The last may still run."""
        candles, size = Candles.from_rows(timeframe, []), self._page_size
        for _ in range(_MOST_GAP_PAGES):
            count = min(size, (last - first) // timeframe.span + 2)
            rows = await self._page(pair, timeframe, to_ms(first), count)
            if not (page := Candles.salvaged(timeframe, rows).since(first)):
                break
            if size == self._page_size and page.start > first and 1 < len(rows) < count - 1:
                size = len(rows)  # OKX cuts a page short at its older end, so it is asked for less
                continue
            candles, first = candles.then(page), page.end
            if first > last:
                break
        return candles


def _extend(series: _Series, fetched: Candles) -> Candles:
    # After a long outage the two do not meet, and indicators must not run across the hole.
    if series.candles and (not fetched or fetched.start <= series.candles.end):
        fetched = Candles.merged(fetched.timeframe, [fetched, series.candles])
    series.candles = fetched[-WINDOW:]
    return series.candles
