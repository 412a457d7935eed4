"""Hyperliquid's own perpetuals, traded by an API wallet.

It has no market order: every exit carries a limit, and the executor sends again for what one leaves.
A stop is never modified, since that would give it a new id.
"""

import asyncio
import re
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, ClassVar

from market.clock import from_ms, to_ms
from market.data.exchange import Client, errors
from market.pairs import ZERO, Pair, exact
from trading.account import Holdings
from trading.broker import OrderRules, StopMove
from trading.model.order import Order, Role
from trading.model.pnl import Funding
from trading.venues.answers import ErrorPatterns, Unfit
from trading.venues.hyperliquid_wallet import ApiWallet
from trading.venues.perpetual import MarginSettings, PerpetualVenue, liquidation_prices
from trading.venues.venue import Key, Parsed

EXIT_BOUND = Decimal("0.1")  # how far past its price an exit may fill: what the exchange's own stops allow
_REQUEST_MS = 5000  # without an expiry, a request is good for two days
_SALE_LIFE = timedelta(seconds=7)  # with a look at the book first
_STOP_LIFE = timedelta(seconds=12)  # and until a check of the stops has found a late twin
_BOOK_SECONDS = 1
_MODE_KEPT = timedelta(minutes=10)
_CLOCK_SLACK = timedelta(minutes=5)
_FUNDING_PAGE = 500


class Hyperliquid(PerpetualVenue):
    spot = False
    key_words: ClassVar = {"apiKey": "Your account's address", "secret": "An API wallet's private key"}
    unconfirmed_stops = ("perpetual",)  # its docs do not say under which id a triggered stop trades
    error_patterns = ErrorPatterns(
        ambiguous=r"(?i)duplicate|already in use",
        definite=r'"status":\s*"err"|"error":|Failed to deserialize',
    )
    order_rules = OrderRules(StopMove.OVERLAP, _STOP_LIFE, _SALE_LIFE, fills_wait=timedelta(seconds=10))
    trade_window = timedelta(days=365)
    trade_page = 2000

    def __init__(self, client: Client, testnet: bool) -> None:
        super().__init__(client, testnet)
        self._wallet = ApiWallet(client, testnet)
        self._mode_read: tuple[str, int] | None = None
        self._mended_at = 0

    async def key(self, pairs: Collection[Pair]) -> Key:
        key = await self._wallet.approval()
        await self.vet_modes(next(iter(pairs)))
        return key

    async def vet_modes(self, pair: Pair) -> None:
        if await self._mode() == "portfolioMargin":
            self._mode_read = None  # so that the owner's change is seen at once
            choice = "Choose Unified Account or Manual in Hyperliquid's settings"
            raise Unfit(f"the account is on portfolio margin, which can borrow. {choice}")

    async def margin(self, pair: Pair) -> MarginSettings | None:
        for row in (await self._about_us("clearinghouseState"))["assetPositions"]:
            if row["position"]["coin"] == self._coin(pair) and exact(row["position"]["szi"]):
                leverage = row["position"]["leverage"]
                return MarginSettings(leverage["type"] == "isolated", exact(leverage["value"]))
        return None

    async def set_margin(self, pair: Pair, leverage: int, current: MarginSettings | None) -> None:
        await self.client.set_leverage(leverage, str(pair), {"marginMode": "isolated"} | self._expiry())

    async def positions(self, pairs: Collection[Pair]) -> Holdings:
        state = await self._about_us("clearinghouseState")
        held = {row["position"]["coin"]: row["position"] for row in state["assetPositions"]}
        rows = {pair: held[self._coin(pair)] for pair in pairs if self._coin(pair) in held}
        if await self._mode() in ("unifiedAccount", "portfolioMargin"):  # the money is in the spot wallet
            balances = (await self._about_us("spotClearinghouseState"))["balances"]
            free = sum((exact(b["total"]) - exact(b["hold"]) for b in balances if b["coin"] == "USDC"), ZERO)
        else:
            free = exact(state["withdrawable"])
        coins = {pair: exact(rows[pair]["szi"]) if pair in rows else ZERO for pair in pairs}
        prices = liquidation_prices(rows, lambda row: row["liquidationPx"])
        return Holdings(coins, dict.fromkeys(pairs, free), liquidations=prices)

    async def mend_clock(self) -> None:
        await super().mend_clock()
        self._mended_at = self.client.milliseconds()

    async def place(self, order: Order) -> Parsed:
        symbol, kind, side, size, price = self.arguments(order)
        params = self.params(order) | {"clientOrderId": f"0x{order.client_id}"}
        if kind == "market":  # ccxt sets the limit that far past the price
            price, params["slippage"] = f"{await self._expected_price(order):f}", str(EXIT_BOUND)
        try:
            receipt = await self.client.create_order(symbol, kind, side, size, price, params | self._expiry())
        except errors.InvalidOrder as refusal:
            if re.search("could not immediately match|No liquidity", str(refusal)):
                with suppress(errors.BaseError):  # it found nothing within its limit, which is no refusal
                    return await self.find(order)
            raise
        # Only an order that trades at once is answered with a size, and no time.
        status = "closed" if receipt["filled"] else None
        since = to_ms(order.created_at)
        return dict(receipt) | {"status": status, "amount": size, "timestamp": since}

    async def _expected_price(self, order: Order) -> Decimal:
        """After a sale has missed, the book's: the desk's own price may be old."""
        if order.role is Role.EXIT and order.earlier_refusals:
            with suppress(Exception):  # the sale goes whatever becomes of this
                async with asyncio.timeout(_BOOK_SECONDS):
                    ticker = await self.client.fetch_ticker(str(order.pair))
                return exact(ticker["ask" if order.buys else "bid"] or 0) or order.price
        return order.price

    async def find(self, order: Order) -> Parsed:
        return await self.order(order.pair, order.exchange_id or f"0x{order.client_id}")

    async def order(self, pair: Pair, order_id: str) -> Parsed:
        found = await super().order(pair, order_id)
        word = found["info"]["status"]
        if word == "filled" and not found["filled"]:  # never read as an order that bought nothing
            found["filled"] = found["amount"]
        # "canceled" is a person's doing, and every longer word the exchange's.
        missed = word in ("iocCancelRejected", "marketOrderNoLiquidityRejected")
        if missed or (found["status"] == "canceled" and word != "canceled"):
            found["status"] = "expired"
        return found

    async def cancel(self, order: Order) -> None:
        await self.client.cancel_order(order.exchange_id, str(order.pair), self._expiry())

    def client_id(self, order: Parsed) -> str:
        return super().client_id(order).removeprefix("0x")

    def limit(self, order: Parsed) -> Decimal | None:
        return None if order["type"] == "market" else super().limit(order)

    def fired(self, stop: Parsed) -> list[str] | None:
        reply = stop["info"]
        fired = reply.get("status") == "triggered" or reply.get("order", reply).get("isTrigger") is False
        return [stop["id"]] if fired else None

    def manageable(self, order: Parsed) -> bool:
        """Not a stop for whatever the position's size, or one that trails."""
        return bool(order["amount"]) and "Trailing" not in order["info"]["orderType"]

    async def open_orders(self, pair: Pair) -> list[Parsed]:
        return [order for order in await self.stops([pair]) if order["symbol"] == str(pair)]

    async def stops(self, pairs: Collection[Pair]) -> list[Parsed]:
        """The exits of an entry that has not filled are listed too, and guard nothing yet."""
        if not isinstance(rows := await self._about_us("frontendOpenOrders"), list):
            raise errors.BadResponse("not a list")
        unborn = {child["oid"] for row in rows for child in row.get("children") or ()}
        return [self.client.parse_order(row) for row in rows if row["oid"] not in unborn]

    async def fills(self, pair: Pair, order: Parsed) -> list[Parsed]:
        """It cannot be asked for one order's."""
        since = from_ms(order["timestamp"]) - _CLOCK_SLACK
        rows = await self._history("userFillsByTime", since, self.trade_page)
        return self._trades([row for row in rows if str(row["oid"]) == order["id"]])

    async def trades(self, pair: Pair, since: datetime, until: datetime) -> list[Parsed]:
        span = {"startTime": to_ms(since), "endTime": to_ms(until)}
        return self._trades(await self._about_us("userFillsByTime", **span))

    async def liquidations(self, pair: Pair, trades: Collection[Parsed]) -> set[str]:
        """The other side of a liquidation is told of it too."""
        whose = {t["order"]: (t["info"].get("liquidation") or {}).get("liquidatedUser", "") for t in trades}
        return {order for order, user in whose.items() if user.lower() == self._wallet.account}

    async def funding(self, pair: Pair, since: datetime, until: datetime) -> list[Funding]:
        """Paid each hour. ccxt's id for a payment is its hash, which is zero for them all."""
        coin, rows = self._coin(pair), await self._history("userFunding", since, _FUNDING_PAGE)
        paid = {row["time"]: exact(row["delta"]["usdc"]) for row in rows if row["delta"]["coin"] == coin}
        return [Funding(f"{coin}-{at}", from_ms(at), amount) for at, amount in paid.items()]

    def _trades(self, rows: list[Parsed]) -> list[Parsed]:
        """A fill that no order made, as when a contract is settled, may have no id."""
        trades = map(self.client.parse_trade, rows)
        return [t if t["id"] != "0" else t | {"id": f"{t['order']}-{t['timestamp']}"} for t in trades]

    async def _history(self, kind: str, since: datetime, page: int) -> list[Parsed]:
        """Of all coins, oldest first. Pages overlap, as many rows can share a millisecond."""
        rows, start = list[Parsed](), to_ms(since)
        while len(more := await self._about_us(kind, startTime=start)) >= page and more[-1]["time"] > start:
            start = more[-1]["time"]
            rows += [row for row in more if row["time"] < start]
        return [*rows, *more]

    async def _mode(self) -> str:
        now = self.client.milliseconds()
        if self._mode_read is None or abs(now - self._mode_read[1]) > _MODE_KEPT.total_seconds() * 1000:
            self._mode_read = (await self._about_us("userAbstraction")).strip().strip('"'), now
        return self._mode_read[0]

    async def _about_us(self, kind: str, **more: int) -> Any:
        return await self.client.publicPostInfo({"type": kind, "user": self._wallet.account} | more)

    def _coin(self, pair: Pair) -> str:
        return str(self.client.market(str(pair))["baseName"])

    def _expiry(self) -> Parsed:
        """A measured difference in time serves only briefly: too late an expiry would never be refused."""
        now = self.client.milliseconds()
        ahead = self.client.options["timeDifference"] if abs(now - self._mended_at) < _REQUEST_MS else 0
        return {"expiresAfter": now - ahead + _REQUEST_MS}
