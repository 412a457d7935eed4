"""The home of ccxt: builds its client and reads its market descriptions."""

import asyncio
import re
from collections.abc import Callable, Collection, Mapping
from decimal import Decimal
from difflib import get_close_matches
from typing import Any

from market.ccxt_loader import TICK_SIZE, errors, exchange_class, exchange_ids
from market.errors import Mistake, Unavailable
from market.pacing import pace
from market.pairs import Instrument, Pair, exact

__all__ = ["Client", "connect", "errors", "explain", "instrument_of", "load_markets"]

Client = Any  # ccxt's clients are untyped
_ORIGIN = re.compile(r"^(http|ws)s?://[^/]+")
_USUAL_FEE = 0.001
_BURSTS = {"binance": 15, "kraken": 30}  # seconds: these two count an account's requests over long spans
_PERPETUALS = {"binance": "linear", "bybit": "linear", "okx": "swap"}  # what each calls their list


def connect(
    exchange: str,
    pairs: Collection[Pair],
    *,
    url: str | None = None,
    testnet: bool = False,
    credentials: Mapping[str, str] | None = None,
) -> Client:
    """A client that has made no request yet. Without credentials it cannot place an order."""
    if exchange not in exchange_ids():
        near = get_close_matches(exchange, exchange_ids(), n=1)
        hint = f" Did you mean {near[0]}?" if near else ""
        raise Mistake(f"VETODESK_EXCHANGE: ccxt knows no exchange called {exchange!r}.{hint}")
    client = exchange_class(exchange)(dict(credentials or {}))

    client.timeout_on_exit = 0
    client.handle_errors = _strict(client.handle_errors)

    # Only the market lists that we trade: Binance would otherwise make seven requests.
    client.options |= {"fetchCurrencies": False, "fetchMargins": False}
    client.has["fetchCurrencies"] = False
    if exchange in _PERPETUALS:
        more = [_PERPETUALS[exchange]] if any(pair.perpetual for pair in pairs) else []
        client.options["fetchMarkets"]["types"] = ["spot", *more]
        client.adding_perpetuals = asyncio.Lock()

    # Market data and the account have a client each, so that no order queues behind candles.
    if credentials:
        strict = exchange == "kraken"  # it refuses a request that another has overtaken
        pace(client, share=1 if strict else 0.4, burst=_BURSTS.get(exchange, 2), in_turn=strict)
    else:
        pace(client, share=0.6, burst=5 if exchange == "binance" else 0.5, spare=0.4)
    if exchange == "binance":  # most of the download, which is read on the event loop
        listing = client.publicGetExchangeInfo
        client.publicGetExchangeInfo = lambda params: listing(params | {"showPermissionSets": "false"})

    if testnet:
        _use_test_account(client)
    elif exchange == "binance" and not credentials:
        # These hosts also answer in regions where the trading hosts refuse.
        client.urls["api"]["public"] = "https://data-api.binance.vision/api/v3"
        client.urls["api"]["ws"]["spot"] = "wss://data-stream.binance.vision/ws"
    if url:
        client.urls["api"] = _redirect(client.urls["api"], url.rstrip("/"))
        if exchange == "binance":  # ccxt tells spot from perpetual streams by their host
            client.is_spot_url = lambda socket: socket.url.startswith(client.urls["api"]["ws"]["spot"] + "/")
    return client


def _strict(handle_errors: Callable[..., object]) -> Callable[..., None]:
    def handle(status: int, reason: str, url: str, method: str, headers: Any, body: str, *rest: Any) -> None:
        if status >= 500:  # whatever the body says, the request may have been carried out
            raise errors.ExchangeNotAvailable(f"HTTP {status}")
        if status == 401 and '"code":-2015' in body.replace(" ", ""):
            raise errors.AuthenticationError(body)  # once a key has worked, ccxt calls this a rate limit
        handle_errors(status, reason, url, method, headers, body, *rest)
        if status < 400 and not isinstance(rest[0], dict | list):
            raise errors.BadResponse("not JSON")  # ccxt would read a web page as an empty account

    return handle


async def load_markets(client: Client, pair: Pair | None = None, *, reload: bool = False) -> None:
    """Never waits while a list that covers `pair` is at hand. A failure keeps the old list."""
    if pair and pair.perpetual and client.id in _PERPETUALS:
        async with client.adding_perpetuals:
            if (lists := client.options["fetchMarkets"]["types"]) == ["spot"]:
                await load_markets(client, reload=client.reloading_markets)  # one under way has none
                lists.append(_PERPETUALS[client.id])
                try:
                    await load_markets(client, reload=True)
                except BaseException:
                    lists.pop()  # spot must keep working where perpetuals are refused
                    raise
    if reload or not client.markets:
        # Shielded: all callers share one download, which ccxt would cancel with any one of them.
        await asyncio.shield(client.load_markets(reload=True))


def _use_test_account(client: Client) -> None:
    if client.id == "binance":  # only its demo accounts cover both spot and futures
        client.enable_demo_trading(True)
    elif client.urls.get("test"):
        client.set_sandbox_mode(True)
    else:
        raise Mistake(f"VETODESK_EXCHANGE_TESTNET: {client.id} has no test accounts.")


def _redirect(address: Any, origin: str) -> Any:
    if isinstance(address, dict):
        return {name: _redirect(value, origin) for name, value in address.items()}
    return _ORIGIN.sub(lambda old: old[1] + origin.removeprefix("http"), address)


def instrument_of(client: Client, pair: Pair) -> Instrument:
    market = client.markets.get(str(pair))
    if market is None or market["active"] is False:
        raise Unavailable(f"{client.id} does not trade {pair}")
    precision, limits = market["precision"], market["limits"]
    coins = exact(market["contractSize"] or 1)

    def step(name: str) -> Decimal:
        if client.precisionMode == TICK_SIZE and precision[name]:
            return exact(precision[name]).normalize()
        return Decimal("1e-8")  # a few exchanges count significant digits; on paper this is close enough

    def bounds(end: str) -> list[Decimal]:
        found = (limits.get(kind, {}).get(end) for kind in ("amount", "market"))
        return [exact(bound) * coins for bound in found if bound]

    return Instrument(
        pair=pair,
        tick=step("price"),
        step=(step("amount") * coins).normalize(),
        min_quantity=max(bounds("min"), default=Decimal(0)),
        max_quantity=min(bounds("max"), default=None),
        min_value=exact(limits["cost"]["min"] or 0),
        fee=exact(_USUAL_FEE if market["taker"] is None else market["taker"]),
    )


def explain(error: BaseException) -> str:
    """The cause in the owner's words. ccxt's own text can hold a signed address, so it is not used."""
    if isinstance(error, errors.ExchangeNotAvailable) and " 451 " in str(error):
        return "the exchange refuses this region"
    if isinstance(error, errors.ExchangeNotAvailable) and " 404 " in str(error):
        return "the exchange answers 404; check VETODESK_EXCHANGE_URL if it is set"
    causes = (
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
