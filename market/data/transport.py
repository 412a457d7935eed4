"""What we add to ccxt's class for an exchange, where it has no option for it.

Requests are paced by priority, replies have a size limit, and errors are raised by their true cause.
"""

import asyncio
import re
import ssl
from collections.abc import Collection, Sequence
from contextlib import nullcontext
from contextvars import ContextVar
from functools import cache
from typing import Any

import aiohttp
import ccxt.pro
import certifi
from ccxt.base import errors

from market.data.pacing import Pacer, Paused, TokenBucket
from market.data.threaded import on_thread
from market.pairs import Instrument, Pair
from market.runtime.bodies import TooLarge, read_body

OKX_SITES = ("okx", "myokx", "okxus")  # global, EEA and US: one API, on hosts and with keys of their own
_REPLY_BYTES, _MARKET_LIST_BYTES = 4_000_000, 40_000_000
_KRAKEN_COUNT = 3  # ccxt's cost for one of the 15 counts on Kraken's call counter
_largest_reply = ContextVar("largest reply", default=_REPLY_BYTES)


class RegionRefused(errors.ExchangeNotAvailable):  # type: ignore[misc]
    """The exchange does not serve this machine's address."""


class _BoundedResponse(aiohttp.ClientResponse):
    async def text(self, encoding: str | None = None, errors: str = "strict") -> str:
        try:
            body = await read_body(self.content.iter_chunked(1 << 16), _largest_reply.get())
        except TooLarge as error:  # so that ccxt reports it as it does any broken reply
            raise aiohttp.ClientPayloadError("the reply is too large") from error
        return body.decode(errors=errors)


@cache
def _certificates() -> ssl.SSLContext:
    return ssl.create_default_context(cafile=certifi.where())


class Transport(ccxt.pro.Exchange):  # type: ignore[misc]
    """Market data and the account have a client each, so neither waits for the other."""

    timeout_on_exit = 0
    session: aiohttp.ClientSession | None
    lists_perpetuals = False
    # If any are given, it may know the spot markets in other currencies by name alone, in `other_symbols`.
    only_quotes: Collection[str] = ()
    other_symbols: Sequence[str] = ()
    deepest_book: int | None = None  # the levels on a side, where the exchange sends few whatever is asked
    perpetuals_refused: tuple[float, RegionRefused] | None = None  # until when, and the refusal

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(config)
        self.pacer = _pacer(self.id, 1000 / self.rateLimit, account=bool(self.apiKey))
        self.loading_markets = asyncio.Lock()
        # Kraken refuses a request whose nonce is lower than that of one which arrived before it.
        self._nonce_order = asyncio.Lock() if self.id == "kraken" and self.apiKey else nullcontext()

    def open(self, lazy: bool = False) -> None:
        """ccxt's `session` option would need a running event loop when the client is built."""
        if self.session is None and not (lazy and self.closed_by_user):
            self.ssl_context = _certificates()
            connector = aiohttp.TCPConnector(ssl=self.ssl_context)
            self.session = aiohttp.ClientSession(
                connector=connector, response_class=_BoundedResponse, trust_env=True
            )
        super().open(lazy)

    async def download_markets(self) -> None:
        """`load_markets`, with room for the large reply. A later list is parsed while prices come in."""

        async def load(other: "Transport") -> "Transport":
            other.options |= self.options
            other.has |= self.has
            await other.load_markets()
            return other

        token = _largest_reply.set(_MARKET_LIST_BYTES)
        try:
            if self.markets:
                self.set_markets_from_exchange(await on_thread(self, load))
            else:
                await self.load_markets(reload=True)
        finally:
            _largest_reply.reset(token)

    async def request(self, path: str, api: Any, method: str, params: Any, config: Any) -> Any:
        """Every endpoint calls this. ccxt's own limiter is a single queue, in which an order would wait."""
        cost = self.calculate_rate_limiter_cost(api, method, path, params, config)
        if path == "QueryTrades":  # Kraken counts trade history twice, and ccxt leaves this call out
            cost = 2 * _KRAKEN_COUNT
        limit = self._limit_of(str(api), path, cost)
        try:
            if self.enableRateLimit:
                await self.pacer.admit(cost, limit)
        except Paused:
            raise errors.RateLimitExceeded("not sent") from None
        async with self._nonce_order:
            try:
                # At no cost, it passes ccxt's limiter, which stays on to space out subscriptions to streams.
                return await super().request(path, api, method, params, {"cost": 0})
            except (errors.RateLimitExceeded, errors.DDoSProtection):
                self.pacer.pause(limit, self.last_response_headers)
                if self.id == "kraken" and limit == "account":  # its counter outlives a restart
                    self.pacer.use_up()
                raise

    def handle_errors(
        self, status: int, reason: str, url: str, method: str, headers: Any, body: str, *rest: Any
    ) -> None:
        if status >= 500:  # whatever the body says, the request may have been carried out
            raise errors.ExchangeNotAvailable(f"HTTP {status}")
        if status == 451 or (status == 403 and any(word in body.lower() for word in ("country", "region"))):
            raise RegionRefused(f"HTTP {status}")
        if status == 401 and '"code":-2015' in body.replace(" ", ""):
            raise errors.AuthenticationError(body)  # once a key has worked, ccxt calls this a rate limit
        if status in (418, 429):
            raise errors.RateLimitExceeded(f"HTTP {status}")
        if status == 409:  # Binance's half-done replace, of which ccxt would keep only the headline
            raise errors.ExchangeError(body)
        super().handle_errors(status, reason, url, method, headers, body, *rest)
        if status < 400 and not isinstance(rest[0], dict | list):
            raise errors.BadResponse("not JSON")  # ccxt would read a web page as an empty account

    def share_limits(self, other: "Transport") -> None:
        """With the other client of the same desk."""
        self.pacer.pauses = other.pacer.pauses

    def own_rules(self, rules: Instrument) -> Instrument:
        """With those of the exchange's rules that ccxt's description of a market cannot hold."""
        return rules

    def drop_stream(self, pair: Pair, streaming: Collection[Pair]) -> bool:
        """Fails the pair's connections, so that the next `watch_` call makes new ones.

        One that also carries a pair in `streaming` is left open, and then this gives False.
        """
        sockets = [socket for socket in self.clients.values() if _carries(socket, pair)]
        silent = [socket for socket in sockets if not any(_carries(socket, other) for other in streaming)]
        for socket in silent:
            # Not `close`, which would cancel the other streams on it instead of failing them.
            socket.on_error(errors.NetworkError("the stream is silent"))
        return silent == sockets

    def _limit_of(self, api: str, path: str, cost: float) -> str:
        """Which of the exchange's limits a request counts against. A refusal pauses all that share it."""
        if "fapi" in api:
            return "futures"  # Binance counts these by IP address, so both clients share the limit
        if self.id in OKX_SITES:
            return path
        if self.id == "hyperliquid":
            return "address"  # one limit for all that comes from an IP address
        if self.id == "kraken" and not cost:
            return "orders"
        return "account" if self.apiKey else "market data"


def _pacer(exchange: str, limit: float, *, account: bool) -> Pacer:
    """`limit` is the cost allowed a second. Binance counts by the minute, and so allows longer bursts."""
    if exchange == "hyperliquid":
        # 1,140 of its weights a minute, which leaves orders 60. Both clients share it, the account first.
        return Pacer(TokenBucket(rate=13, burst=360), reserve=160 if account else 200, strict=True)
    binance = exchange == "binance"
    if not account:
        burst = max(limit * (5 if binance else 0.5), 5)
        bucket = TokenBucket(rate=limit * (0.6 if binance else 0.8), burst=1.5 * burst)
        return Pacer(bucket, reserve=burst / 2, strict=True)
    if exchange == "kraken":
        bucket = TokenBucket(rate=limit * 0.95, burst=14 * _KRAKEN_COUNT)
        return Pacer(bucket, reserve=10 * _KRAKEN_COUNT, strict=True)
    return Pacer(TokenBucket(rate=limit * 0.4, burst=max(limit * (15 if binance else 2), 5)))


def _carries(socket: Any, pair: Pair) -> bool:
    symbol = re.compile(rf"(?<![A-Z0-9]){pair}(?![A-Z0-9]|:[A-Z])")
    return any(symbol.search(str(topic)) for topic in (*socket.subscriptions, *socket.futures))
