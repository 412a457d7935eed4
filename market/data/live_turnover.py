"""What each of an exchange's pairs has traded in the past 24 hours, from one request."""

import math
from typing import Any

from market.data.exchange import Client
from market.data.threaded import on_thread
from market.data.transport import OKX_SITES
from market.pairs import Pair
from market.symbols import listed_in


async def day_turnovers(client: Client, quote: str, *, perpetual: bool) -> dict[Pair, float | None]:
    """Of the pairs that are trading. It is None for one of which the exchange does not say."""
    markets = {pair: client.markets.get(str(pair)) for pair in listed_in(client.markets)}
    trading = {
        pair: market
        for pair, market in markets.items()
        if (pair.quote, pair.perpetual) == (quote, perpetual) and market and market["active"] is not False
    }

    async def fetch(other: Client) -> Any:
        other.set_markets_from_exchange(client)
        # Naming hundreds of pairs would make the address too long, so it asks for the whole market.
        kind = {"type": "swap" if perpetual else "spot"} if client.has.get("swap") else {}
        return await other.fetch_tickers(None, kind)

    tickers = await on_thread(client, fetch) if trading and client.has.get("fetchTickers") else {}
    return {pair: _turnover(client, tickers.get(str(pair), {}), market) for pair, market in trading.items()}


def _turnover(client: Client, ticker: dict[str, Any], market: dict[str, Any]) -> float | None:
    turnover = ticker.get("quoteVolume")
    if turnover is None and ticker.get("baseVolume") is not None and ticker.get("last"):
        # OKX counts contracts. Where we do not know the unit, too much is the safe error.
        contract = market["contractSize"] or 1
        coins = ticker["baseVolume"] * (contract if client.id in OKX_SITES else max(1, contract))
        turnover = coins * ticker["last"]
    return float(turnover) if turnover is not None and 0 <= turnover < math.inf else None
