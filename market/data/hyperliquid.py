"""Where ccxt's class for Hyperliquid must behave otherwise, for market data and the account alike."""

import re
from dataclasses import replace
from decimal import Decimal
from typing import Any

from ccxt.base import errors

from market.data.transport import Transport
from market.pairs import Instrument

# Whatever else a version of ccxt may want to sign is not sent: it approves a fee for itself, for one.
_ACTIONS = ("order", "cancel", "updateLeverage")
# Of the 1,200 that an IP address may use in a minute. Any other question weighs 20.
_WEIGHTS = {"userRole": 60} | dict.fromkeys(
    ("l2Book", "clearinghouseState", "spotClearinghouseState", "orderStatus", "exchangeStatus"), 2
)
_ROWS_PER_WEIGHT = {"candleSnapshot": 60, "fundingHistory": 20, "userFillsByTime": 20, "userFunding": 20}
_PRICE_FIGURES = 5
_PRICE_DECIMALS = {True: 6, False: 8}  # less those of the size, for a perpetual and on spot
# An order must be worth 10 USDC, perhaps counted at its limit, and an exit's limit is 10% past its price.
_LEAST_VALUE = Decimal("11.2")


class HyperliquidTransport(Transport):
    """The key is the account's address, and the secret an API wallet's private key."""

    deepest_book = 20

    def __init__(self, config: dict[str, Any]) -> None:
        wallet = {"walletAddress": config.get("apiKey", "").lower(), "privateKey": config.get("secret", "")}
        super().__init__(config | wallet)
        # ccxt copies the last two from one client to another, and only sets them for lists that we skip.
        self.options |= {"builderFee": False, "hip3TokensByName": {}, "cachedCurrenciesById": {}}
        self.exceptions["broad"] |= {
            "User or API Wallet ": errors.AuthenticationError,
            "Action already expired": errors.InvalidNonce,
        }
        self.rateLimit = 250  # the feed spaces its polls by this
        self._last: dict[str, float] = {}

    async def initialize_client(self) -> bool:
        """Before its first order ccxt would name itself the account's builder, and its referrer."""
        return True

    async def request(self, path: str, api: Any, method: str, params: Any, config: Any) -> Any:
        if path == "exchange" and params["action"]["type"] not in _ACTIONS:
            raise errors.NotSupported(params["action"]["type"])
        reply = await super().request(path, api, method, params, config)
        if rows := _ROWS_PER_WEIGHT.get(params.get("type")):
            if not isinstance(reply, list):  # ccxt would read it as an empty one
                raise errors.BadResponse("not a list")
            self.pacer.charge(len(reply) // rows)
        return reply

    def share_limits(self, other: Transport) -> None:
        super().share_limits(other)
        self.pacer.draw_on(other.pacer)

    def calculate_rate_limiter_cost(self, api: Any, method: str, path: str, params: Any, config: Any) -> int:
        """An order weighs 1. It is counted as nothing, so that it never waits, and the pacer leaves room."""
        free = path == "exchange" or config["cost"] == 0  # as it is when ccxt's own limiter asks
        return 0 if free else _WEIGHTS.get(params["type"], 20)

    def handle_errors(
        self, status: int, reason: str, url: str, method: str, headers: Any, body: str, *rest: Any
    ) -> None:
        asked_for_mode = '"userAbstraction"' in (rest[-1] or "")
        if not (asked_for_mode and status == 200 and re.fullmatch(r'"\w+"', body.strip())):  # a bare word
            super().handle_errors(status, reason, url, method, headers, body, *rest)

    async def fetch_ticker(self, symbol: str) -> Any:
        """ccxt's weighs ten times as much, has no time, and gives the prices of an order of 6,000 USDC."""
        book = await self.fetch_order_book(symbol)
        bid, ask = (book[side][0][0] if book[side] else None for side in ("bids", "asks"))
        return self._ticker(symbol, book["timestamp"], bid, ask)

    async def watch_ticker(self, symbol: str) -> Any:
        await self.watch_bids_asks([symbol])
        best = self.bidsasks[symbol]  # the last of a burst
        return self._ticker(symbol, best["timestamp"], best["bid"], best["ask"])

    async def fetch_ohlcv(
        self, symbol: str, timeframe: str, since: int | None = None, limit: int | None = None
    ) -> Any:
        """ccxt would fetch all up to now and drop the rest, and each candle counts against the limit."""
        span = self.parse_timeframe(timeframe) * 1000
        end = {"until": since + limit * span - 1} if since is not None and limit else {}
        return await super().fetch_ohlcv(symbol, timeframe, since, limit, end)

    def own_rules(self, rules: Instrument) -> Instrument:
        """ccxt's tick holds only until the price next gains a digit."""
        tick = Decimal(1).scaleb(-_PRICE_DECIMALS[rules.pair.perpetual] - rules.step.adjusted())
        return replace(
            rules,
            tick=min(tick, Decimal(1)),
            figures=_PRICE_FIGURES,
            min_value=_LEAST_VALUE,
            min_part_value=_LEAST_VALUE,
        )

    def _ticker(self, symbol: str, at: int | None, bid: float | None, ask: float | None) -> dict[str, Any]:
        """No last trade comes with it to outvote one wrong side. A price that the book pushes stands in."""
        last = self._last.get(symbol) if bid and ask else None
        if bid and ask and bid <= ask:
            last = last and min(max(last, bid), ask)
            self._last[symbol] = last or (bid + ask) / 2
        return {"symbol": symbol, "timestamp": at, "bid": bid, "ask": ask, "last": last, "info": {}}
