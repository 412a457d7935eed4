"""Gathers the evidence on a market. Nothing waits long for any part of it."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from typing import TypeVar

from market.analysis.evidence import Evidence
from market.analysis.study import View
from market.clock import DAY
from market.data.feed import Feed
from market.derivatives import Derivatives
from market.errors import Unavailable
from market.order_book import OrderBook
from market.pairs import Pair

T = TypeVar("T")

PATIENCE_SECONDS = 2


async def evidence_on(feed: Feed, view: View, book: Awaitable[OrderBook | Unavailable | None]) -> Evidence:
    pair, btc = view.pair, _btc_for(view.pair)
    days, btc_days, btc_candles, derivatives, found = await asyncio.gather(
        _if_prompt(feed.candles(pair, DAY)),
        _if_prompt(feed.candles(btc, DAY)),
        _if_prompt(feed.candles(btc, view.timeframe)),
        _if_prompt(feed.derivatives(pair)),
        book,
    )
    depth = found if isinstance(found, OrderBook) else None
    return Evidence(view, days, btc_days, derivatives or Derivatives(), depth, btc_candles)


async def daily_evidence(feed: Feed, view: View) -> Evidence:
    """Only the daily candles, the pair's and BTC's."""
    requests = (_if_prompt(feed.candles(pair, DAY)) for pair in (view.pair, _btc_for(view.pair)))
    days, btc_days = await asyncio.gather(*requests)
    return Evidence(view, days, btc_days)


def _btc_for(pair: Pair) -> Pair:
    return Pair("BTC", "USDT" if pair.quote == "BTC" else pair.quote, pair.perpetual)


async def funding_of(feed: Feed, pair: Pair) -> float | None:
    with suppress(Unavailable, TimeoutError):
        async with asyncio.timeout(PATIENCE_SECONDS):
            return (await feed.derivatives(pair)).funding
    return None


async def _if_prompt(request: Awaitable[T]) -> T | None:
    with suppress(Unavailable, TimeoutError):
        return await asyncio.wait_for(request, PATIENCE_SECONDS)
    return None
