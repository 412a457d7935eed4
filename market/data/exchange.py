"""Builds a ccxt client for our use, and reads its market descriptions."""

import asyncio
import re
from collections.abc import Collection, Mapping
from decimal import Decimal
from difflib import get_close_matches
from typing import Any, cast

import ccxt.async_support
import ccxt.pro
from ccxt.base import errors

from market.data.binance import BinanceTransport
from market.data.hyperliquid import HyperliquidTransport
from market.data.threaded import on_thread
from market.data.transport import OKX_SITES, RegionRefused, Transport
from market.errors import Unavailable, UserError
from market.order_book import Levels, OrderBook
from market.pairs import Instrument, Pair, exact

__all__ = ["RegionRefused", "errors"]  # passed on to the venues, which do not import ccxt

Client = Any  # ccxt's clients are untyped
_ORIGIN = re.compile(r"^(http|ws)s?://[^/]+")
_USUAL_FEE = 0.001
# What a new account pays on spot, where ccxt's figure is out of date.
_ENTRY_FEES = {"kraken": 0.008, "okx": 0.001, "myokx": 0.0035, "okxus": 0.0035}
_PERPETUALS = {"binance": "linear", "bybit": "linear", "okx": "swap"}  # each one's name for them
_TRANSPORTS = {"binance": BinanceTransport, "hyperliquid": HyperliquidTransport}
_ASK_AGAIN_SECONDS = 60  # after the list of perpetuals was refused


def connect(
    exchange: str,
    pairs: Collection[Pair],
    *,
    url: str | None = None,
    testnet: bool = False,
    credentials: Mapping[str, str] | None = None,
) -> Client:
    """A client that has made no request yet. Without credentials it cannot place an order."""
    if exchange not in ccxt.async_support.exchanges:
        near = get_close_matches(exchange, ccxt.async_support.exchanges, n=1)
        hint = f" Did you mean {near[0]}?" if near else ""
        raise UserError(f"VETODESK_EXCHANGE: ccxt knows no exchange called {exchange!r}.{hint}")
    package = ccxt.pro if exchange in ccxt.pro.exchanges else ccxt.async_support  # only the first streams
    transport = _TRANSPORTS.get(exchange, Transport)
    client = type(exchange, (transport, getattr(package, exchange)), {})(dict(credentials or {}))

    # Only the lists that we need: Binance would otherwise make seven requests. Kraken's list of coins
    # says how many decimals it credits, which can be fewer than it trades.
    client.options |= {"fetchCurrencies": exchange == "kraken", "fetchMargins": False}
    client.has["fetchCurrencies"] = exchange == "kraken"
    if exchange in _PERPETUALS:
        more = [_PERPETUALS[exchange]] if any(pair.perpetual for pair in pairs) else []
        client.options["fetchMarkets"]["types"] = ["spot", *more]
    elif exchange in OKX_SITES:
        client.options["fetchMarkets"]["types"] = ["spot"]
    elif exchange == "hyperliquid":
        more = ["spot"] if not all(pair.perpetual for pair in pairs) else []
        client.options["fetchMarkets"]["types"] = ["swap", *more]

    if testnet:
        _use_test_account(client)
    elif exchange == "binance" and not credentials:
        # These hosts also answer in regions where the trading hosts refuse.
        client.urls["api"]["public"] = "https://data-api.binance.vision/api/v3"
        client.urls["api"]["ws"]["spot"] = "wss://data-stream.binance.vision/ws"
    if url:
        client.urls["api"] = _redirect(client.urls["api"], url.rstrip("/"))
    return client


def lists(client: Client, pair: Pair | None) -> bool:
    """Whether the markets of the pair's kind, spot or perpetual, have been loaded."""
    if pair and pair.perpetual and client.id in _PERPETUALS:
        return bool(client.markets and client.lists_perpetuals)
    return bool(client.markets)


async def load_markets(client: Client, pair: Pair | None = None, *, reload: bool = False) -> None:
    """Returns at once if the pair's kind of market is loaded. A failure keeps the old list."""
    if reload or not lists(client, pair):
        # Shielded: all callers share one download, which ccxt would cancel with any one of them.
        await asyncio.shield(_load(client, pair, reload))


async def _load(client: Client, pair: Pair | None, reload: bool) -> None:
    """Spot must keep working where perpetuals are refused, as Binance does in the US."""
    async with client.loading_markets:
        if lists(client, pair) and not reload:
            return
        options, needs_perpetuals = client.options.get("fetchMarkets"), bool(pair and pair.perpetual)
        if client.id not in _PERPETUALS or not (needs_perpetuals or options["types"] != ["spot"]):
            await client.download_markets()
            return
        now, refused = asyncio.get_running_loop().time(), client.perpetuals_refused
        if client.markets and refused and now < refused[0]:
            raise refused[1]
        options["types"] = ["spot", _PERPETUALS[client.id]]
        try:
            await client.download_markets()
            client.lists_perpetuals = True
        except Exception as error:
            if client.lists_perpetuals:
                raise
            options["types"] = ["spot"]
            if not client.markets:
                await client.download_markets()
            if isinstance(error, RegionRefused):
                client.perpetuals_refused = now + _ASK_AGAIN_SECONDS, error
            if needs_perpetuals:
                raise


async def perpetuals_client(client: Client) -> Client:
    """A client that knows the perpetuals alone, or `client` itself where its list holds all that there is.

    It sends through `client`, and so shares its connection and its pace. Its list is parsed on a thread.
    """
    if client.id not in _PERPETUALS:
        return client

    async def list_perpetuals(other: Client) -> Client:
        other.options["fetchMarkets"]["types"] = [_PERPETUALS[client.id]]
        other.set_markets(await other.fetch_markets())
        return other

    return await on_thread(client, list_perpetuals)


def _use_test_account(client: Client) -> None:
    if client.id == "binance":  # only its demo accounts cover both spot and futures
        client.enable_demo_trading(True)
    elif client.urls.get("test"):
        client.set_sandbox_mode(True)
    else:
        raise UserError(f"VETODESK_EXCHANGE_TESTNET: {client.id} has no test accounts.")


def _redirect(address: Any, origin: str) -> Any:
    if isinstance(address, dict):
        return {name: _redirect(value, origin) for name, value in address.items()}
    return _ORIGIN.sub(lambda old: old[1] + origin.removeprefix("http"), address)


def instrument_of(client: Client, pair: Pair) -> Instrument:
    market = client.markets.get(str(pair))
    if market is None or market["active"] is False:
        raise Unavailable(f"{client.id} does not trade {pair}")
    precision, limits = market["precision"], market["limits"]
    coins, on_bybit = exact(market["contractSize"] or 1), client.id == "bybit" and pair.perpetual
    leverage = limits.get("leverage", {}).get("max") if pair.perpetual else None

    def step(name: str) -> Decimal:
        if client.precisionMode == ccxt.TICK_SIZE and precision[name]:
            return exact(precision[name]).normalize()
        return Decimal("1e-8")  # a few exchanges count significant digits; on paper this is close enough

    def bounds(end: str) -> list[Decimal]:
        found = [limits.get(kind, {}).get(end) for kind in ("amount", "market")]
        if on_bybit and end == "max":  # a stop is a market order, whose bound ccxt leaves out
            found.append(market["info"]["lotSizeFilter"].get("maxMktOrderQty"))
        return [exact(bound) * coins for bound in found if bound]

    rules = Instrument(
        pair=pair,
        tick=step("price"),
        step=(step("amount") * coins).normalize(),
        min_quantity=max(bounds("min"), default=Decimal(0)),
        max_quantity=min(bounds("max"), default=None),
        min_value=exact(limits["cost"]["min"] or 0),
        fee=exact(_entry_fee(client, market)),
        band=_band(market),
        max_leverage=exact(leverage) if leverage else None,
        reserves_exit_fee=on_bybit,
    )
    return cast("Instrument", client.own_rules(rules))


def order_book_of(client: Client, pair: Pair, book: dict[str, Any], asked: int) -> OrderBook:
    """From ccxt's book, which counts a perpetual in contracts. `asked` is the number of levels."""
    coins = exact(client.markets[str(pair)]["contractSize"] or 1)

    def levels(side: str) -> Levels:
        found = tuple((exact(price), exact(size) * coins) for price, size, *_ in book[side])
        # ccxt gives an empty side for one that is missing from the reply.
        if not found or not all(n.is_finite() and n > 0 for level in found for n in level):
            raise ValueError(side)
        return found

    try:
        bids, asks = levels("bids"), levels("asks")
    except (ArithmeticError, TypeError, ValueError) as error:
        raise Unavailable("the exchange's order book could not be read") from error
    if bids[0][0] > asks[0][0]:
        raise Unavailable("the exchange sent an impossible order book")
    return OrderBook(bids, asks, whole=max(len(bids), len(asks)) < (client.deepest_book or asked))


def _entry_fee(client: Client, market: dict[str, Any]) -> float:
    raw = market["info"] if isinstance(market["info"], dict) else {}
    if client.id in _ENTRY_FEES and market["spot"] and not raw.get("fees"):
        return _ENTRY_FEES[client.id]
    return _USUAL_FEE if market["taker"] is None else float(market["taker"])


def _band(market: dict[str, Any]) -> Decimal | None:
    """Binance refuses a spot stop whose trigger is outside the band that it sets for limit prices."""
    rules = market["info"].get("filters", []) if market["spot"] and isinstance(market["info"], dict) else []
    floors = (rule.get("askMultiplierDown") or rule.get("multiplierDown") for rule in rules)
    return min((1 - exact(floor) for floor in floors if floor), default=None)


def explain(error: BaseException) -> str:
    """The cause in the owner's words. ccxt's own text can hold a signed address, so it is not used."""
    if isinstance(error, errors.ExchangeNotAvailable) and " 404 " in str(error):
        return "the exchange answers 404; check VETODESK_EXCHANGE_URL if it is set"
    causes = (
        (RegionRefused, "the exchange refuses this region"),
        (errors.InvalidNonce, "the exchange refuses this machine's clock"),
        (errors.OnMaintenance, "the exchange is under maintenance"),
        ((errors.RateLimitExceeded, errors.DDoSProtection), "the exchange is limiting requests"),
        ((errors.RequestTimeout, TimeoutError), "the exchange did not answer in time"),
        (errors.NetworkError, "the exchange cannot be reached"),
        (errors.AuthenticationError, "the exchange refuses the key, or this address"),
        (errors.InsufficientFunds, "not enough free balance"),
        (errors.OrderImmediatelyFillable, "the price is already past the stop"),
        (errors.BadResponse, "the exchange's answer could not be read"),
        (errors.BadSymbol, "the exchange does not know the pair"),
    )
    unexpected = f"the exchange gave an unexpected answer ({type(error).__name__})"
    return next((words for kinds, words in causes if isinstance(error, kinds)), unexpected)
