"""The exchanges that can be traded live: one broker, and a short statement of how each venue differs."""

from collections.abc import Collection, Mapping

from market.clock import Clock, to_ms
from market.data.exchange import Client, connect
from market.data.feed import Feed
from market.errors import UserError
from market.pairs import Pair
from trading.venues.binance import Binance
from trading.venues.broker import ExchangeBroker
from trading.venues.bybit import Bybit
from trading.venues.hyperliquid import Hyperliquid
from trading.venues.kraken import Kraken
from trading.venues.okx import Okx, OkxEea, OkxUs
from trading.venues.venue import Venue

__all__ = ["SUPPORTED", "VENUES", "ExchangeBroker", "open_venue"]

# A venue belongs here once its stops and look-ups are confirmed in its docs and it passes the contract tests.
VENUES: dict[str, type[Venue]] = {
    "binance": Binance,
    "bybit": Bybit,
    "kraken": Kraken,
    "okx": Okx,
    "myokx": OkxEea,
    "okxus": OkxUs,
    "hyperliquid": Hyperliquid,
}
SUPPORTED = ", ".join(
    f"{name} ({' and '.join(['spot'] * venue.spot + ['perpetuals'] * venue.perpetuals)})"
    for name, venue in VENUES.items()
)
_SETTINGS = {"apiKey": "KEY", "secret": "SECRET", "password": "PASSWORD"}


def open_venue(
    exchange: str,
    pairs: Collection[Pair],
    feed: Feed,
    clock: Clock,
    *,
    credentials: Mapping[str, str],
    url: str | None = None,
    testnet: bool = False,
    markets: Client | None = None,
) -> ExchangeBroker:
    """A broker that has made no request yet. It borrows the market list of the client `markets`."""
    venue = VENUES.get(exchange)
    if venue is None:
        raise UserError(f"VETODESK_EXCHANGE: {exchange} can be traded on paper only. Live: {SUPPORTED}.")
    for pair in pairs:
        if not (venue.perpetuals if pair.perpetual else venue.spot):
            raise UserError(f"VETODESK_PAIRS: {pair} cannot be traded live on {exchange}. Live: {SUPPORTED}.")
    for name in venue.needs:
        if not credentials.get(name):
            setting = f"VETODESK_EXCHANGE_{_SETTINGS[name]}"
            how = "Run `vetodesk setup`, or put it in .env."
            raise UserError(f"{setting} is not set. Live trading on {exchange} needs it. {how}")
    client = connect(exchange, pairs, url=url, testnet=testnet, credentials=credentials)
    client.milliseconds = lambda: to_ms(clock.now())
    if markets:
        client.share_limits(markets)
    return ExchangeBroker(venue(client, testnet), feed, clock, markets or client)
