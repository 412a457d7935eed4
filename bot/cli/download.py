"""`vetodesk candles download`."""

import sys
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from bot.cli.history import day, parsed_timeframe
from bot.settings import load_settings
from bot.settings.pair_list import Top, read_top
from bot.settings.proxy import require_http_proxy
from market.analysis.turnover import ranked_at
from market.candles import Candles
from market.clock import DAY, SystemClock, Timeframe, from_ms
from market.data.exchange import Client, connect, explain, instrument_of
from market.data.live import ExchangeFeed
from market.data.survey import Survey
from market.errors import Unavailable, UserError
from market.history.backfill import backfill
from market.history.files import describe_gaps, file_name
from market.history.tables import MOST_ROWS
from market.pairs import Pair
from market.symbols import listed_in, read_symbol, resolve
from market.text import counted, first_few

USUAL_SPAN = timedelta(days=730)
_SHORT_HISTORY = {
    "kraken": "Kraken serves only its latest 720 candles. For older ones, download from another exchange, "
    "or take the OHLCVT files from Kraken's site"
}


async def download(
    names: Sequence[str], folder: Path, timeframe: str | None, since: str | None, until: str | None
) -> None:
    """From the configured exchange, without its key. Both dates are included."""
    settings, now = load_settings(mode="paper"), SystemClock().now()
    require_http_proxy()
    frame = parsed_timeframe(timeframe) if timeframe else settings.timeframe
    last = day("--to", until)
    end = min(now, last + DAY.span) if last else now
    start = day("--from", since) or DAY.floor(end - USUAL_SPAN)
    if start >= end:
        raise UserError("--from is after --to, or in the future.")
    if (end - start) // frame.span > MOST_ROWS:
        how = "Use a later --from or a longer --timeframe"
        raise UserError(f"A file holds at most {MOST_ROWS:,} candles. {how}.")
    tops = {name: _top(name, settings.pairs[0]) for name in names}
    # They tell which market lists to load.
    guesses = [top.stand_in if top else _pair(name, settings.currency) for name, top in tops.items()]
    client = connect(settings.exchange, guesses, url=settings.exchange_url)
    try:
        end = min(end, await _exchange_time(client, frame) or end)
        pairs = [_traded(client, name, settings.currency) for name, top in tops.items() if top is None]
        for top in filter(None, tops.values()):
            pairs += await _most_traded(client, top)
        for pair in dict.fromkeys(pairs):
            print(await _fetch(client, pair, frame, (start, end), folder / file_name(pair, frame)))
    except OSError as error:
        raise UserError(f"Cannot write in {folder}: {error.strerror}.") from error
    finally:
        await client.close()


def _top(name: str, usual: Pair) -> Top | None:
    try:
        return read_top(name, usual)
    except ValueError as error:
        raise UserError(f"{name[:30]!r}: {error}.") from error


async def _most_traded(client: Client, top: Top) -> tuple[Pair, ...]:
    print(f"Ranking the pairs of {client.id} by turnover...", file=sys.stderr, flush=True)
    clock = SystemClock()
    feed = ExchangeFeed(client, clock)
    try:
        await feed.refresh()
        survey = Survey(top.quote, top.perpetual, ranked_at(clock.now()))
        ranked = await survey.run(feed, top.count)
    except Unavailable as error:
        raise UserError(f"The top {top.count} cannot be ranked: {error}.") from error
    if survey.unread:
        print(f"Warning: not ranked, for lack of candles: {first_few(sorted(map(str, survey.unread)), 12)}.")
    print(
        f"Warning: these {len(ranked)} are the most traded now. A backtest of them alone is flattered, "
        "as it leaves out the coins that have faded."
    )
    return ranked


def _pair(name: str, currency: str, listed: Sequence[Pair] = ()) -> Pair:
    if (symbol := next(iter(resolve(name, listed)), None) or read_symbol(name)) is None:
        raise UserError(f"{name!r} is not a pair. Write BTC/USDT, or BTC/USDT:USDT for the perpetual.")
    return Pair(symbol.base, symbol.quote or currency, bool(symbol.perpetual))


async def _exchange_time(client: Client, timeframe: Timeframe) -> datetime | None:
    """Also loads its markets. The exchange's time, not ours, decides which candle is still running."""
    if str(timeframe) not in client.timeframes:
        raise UserError(f"{client.id} has no {timeframe} candles. Download shorter ones; they are resampled.")
    try:
        await client.load_markets()
        return from_ms(await client.fetch_time()) if client.has.get("fetchTime") else None
    except Exception as error:
        raise UserError(f"Cannot download from {client.id}: {explain(error)}.") from error


def _traded(client: Client, name: str, currency: str) -> Pair:
    try:
        return instrument_of(client, _pair(name, currency, listed_in(client.markets))).pair
    except Unavailable as error:
        raise UserError(f"{error}.") from error


async def _fetch(
    client: Client, pair: Pair, timeframe: Timeframe, span: tuple[datetime, datetime], path: Path
) -> str:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        advance = partial(progress.update, progress.add_task(str(pair), total=1))

        def reached(moment: datetime) -> None:
            advance(completed=(moment - span[0]) / (span[1] - span[0]))

        try:
            held, notes = await backfill(client, pair, timeframe, span, path, reached)
        except Unavailable as error:
            raise UserError(f"{pair}: {error}. What arrived is kept: run this again to carry on.") from error
    warnings = [f"Warning: {pair}: {note}." for note in (*notes, *_shortfall(client.id, held, span))]
    if not len(held):
        return "\n".join((f"{pair}: {client.id} has no candles in those dates.", *warnings))
    dates = f"{held.start:%Y-%m-%d} to {held.end:%Y-%m-%d %H:%M} UTC"
    saved = "; ".join(filter(None, (f"{path}: {counted(len(held), 'candle')}, {dates}", describe_gaps(held))))
    return "\n".join((saved, *warnings))


def _shortfall(exchange: str, held: Candles, span: tuple[datetime, datetime]) -> Iterator[str]:
    """Where the candles stop short of the dates that were asked for."""
    (since, until), step = span, held.timeframe.span
    cause = _SHORT_HISTORY.get(exchange, "The pair was listed later, or the exchange serves no older candles")
    if not len(held):
        yield cause
        return
    if (missing := (min(held.start, until) - since) // step) > 0:
        asked = f"{counted(missing, 'candle')} from {since:%Y-%m-%d} could not be had"
        yield f"{asked}: {exchange} has none before {held.start:%Y-%m-%d}. {cause}"
    if (until - held.end) // step > 1:  # the very latest may not be out yet
        yield f"{exchange} has no candles after {held.end:%Y-%m-%d %H:%M} UTC. Trading may have ended"
