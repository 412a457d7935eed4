"""Kraken spot."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection
from datetime import datetime, timedelta
from decimal import Decimal
from typing import ClassVar

from market.clock import to_ms
from market.data.exchange import Client, errors
from market.data.pacing import Priority, current_priority
from market.pairs import Pair, exact
from trading.broker import OrderRules, StopMove
from trading.model.order import Order, OrderStatus, Role
from trading.venues.answers import ErrorPatterns, Unfit
from trading.venues.venue import Key, Parsed, Venue

_NEEDED = {"query-funds", "query-open-trades", "query-closed-trades", "modify-trades", "close-trades"}
_DEADLINE_MS = 30_000  # Kraken accepts 2 to 60 s, so the middle leaves room for a wrong clock
_AT_ONCE = 19  # Kraken accepts 20 ids, but ccxt follows a full batch with an empty request
_REWARDS = ".F"  # marks a balance that earns rewards and can still be traded


class _Batch:
    """Look-ups that arrive while a request is out share the next, as Kraken's rate counter allows only 15."""

    def __init__(self, fetch: Callable[[list[str]], Awaitable[list[Parsed]]]) -> None:
        self._fetch, self._lock = fetch, asyncio.Lock()
        self._wanted: list[str] = []
        self._found: dict[str, Parsed] | None = None

    async def get(self, ids: Collection[str]) -> list[Parsed]:
        self._wanted += ids
        wanted, found = self._wanted, self._found
        if found is None:
            found = self._found = {}
        async with self._lock:
            if wanted is self._wanted:
                self._wanted, self._found = [], None
            while not set(ids).isdisjoint(wanted):
                found |= {row["id"]: row for row in await self._fetch(wanted[:_AT_ONCE])}
                del wanted[:_AT_ONCE]
        return [found[key] for key in ids if key in found]


class Kraken(Venue):
    error_patterns = ErrorPatterns(
        ambiguous="cl_ord_id",
        definite="EOrder:|EGeneral:Invalid arguments",
        waits="Rate limit exceeded|EService:Market in|EService:Throttled",
        restricted_pair="EAccount:Invalid permissions",
    )
    # Any later request makes the nonce of one that is still on its way too old.
    order_rules = OrderRules(
        StopMove.AMEND, timedelta(seconds=2), timedelta(seconds=2), fills_wait=timedelta(seconds=15)
    )
    amend_confirms = True
    _nonce: ClassVar = 0
    trade_window = timedelta(days=365)
    trade_page = 40  # of 50: ccxt drops those from just before `since`, so a full page can look short

    def __init__(self, client: Client, testnet: bool) -> None:
        super().__init__(client, testnet)
        client.nonce = self._next_nonce
        # One for each priority, or an urgent look-up would wait for a routine one that is waiting its turn.
        self._orders = {priority: _Batch(client.fetch_orders_by_ids) for priority in Priority}
        self._trades = {priority: _Batch(self._fetch_trades) for priority in Priority}

    async def _fetch_trades(self, ids: list[str]) -> list[Parsed]:
        return list(await self.client.fetch_order_trades(None, params={"trades": ids}))

    def _next_nonce(self) -> int:
        """It must grow for as long as the key lives, so it follows the desk's clock and not the host's."""
        Kraken._nonce = max(Kraken._nonce + 1, self.client.milliseconds() * 1000)
        return int(Kraken._nonce)

    async def mend_clock(self) -> None:
        """The key has seen a higher nonce, most likely from a host whose clock runs ahead."""
        Kraken._nonce = max(Kraken._nonce, time.time_ns() // 1000)

    async def key(self, pairs: Collection[Pair]) -> Key:
        may = set((await self.client.privatePostGetApiKeyInfo())["result"]["permissions"])
        return Key(trades=may >= _NEEDED, withdraws="withdraw-funds" in may)

    def params(self, order: Order) -> Parsed:
        # Without a deadline, an order that is held up could still trade after we have given it up.
        deadline = self.client.iso8601(self.client.milliseconds() + _DEADLINE_MS)
        # A sale's fee would otherwise come out of the coins, and the trade list would not say so.
        return super().params(order) | {"oflags": "fciq", "deadline": deadline}

    async def validate(self, order: Order) -> bool:
        params = self.params(order) | {"validate": "true"}
        if placed := (await self.client.create_order(*self.arguments(order), params))["id"]:
            raise Unfit(f"Kraken placed order {placed} instead of checking it. Cancel it in Kraken's app")
        return True

    async def find(self, order: Order) -> Parsed | None:
        if order.exchange_id:
            return await self.order(order.pair, order.exchange_id)
        # Open before closed: an order moves only that way, so it cannot slip between the two lists.
        for listed in (self.client.fetch_open_orders, self.client.fetch_closed_orders):
            for other in await listed(params={"clientOrderId": order.client_id, "trades": True}):
                if self.client_id(other) == order.client_id:
                    return dict(other)
        return None

    async def order(self, pair: Pair, order_id: str) -> Parsed:
        for found in await self._orders[current_priority()].get([order_id]):
            return found
        raise errors.OrderNotFound(order_id)

    async def cancel(self, order: Order) -> Parsed | None:
        reply = (await self.client.cancel_order(order.exchange_id, str(order.pair)))["info"]["result"]
        open_stop = order.role is Role.STOP and order.status is OrderStatus.OPEN
        waited = open_stop and not (order.limit or order.reported)
        # A stop-market order that can still be cancelled has sold nothing, and a look-up costs a count.
        if waited and int(reply["count"]) == 1 and not reply.get("pending"):
            return {"id": order.exchange_id, "status": "canceled", "filled": 0, "info": {}}
        return None

    def client_id(self, order: Parsed) -> str:
        """Kraken reads our 32 hex digits as a UUID, which may come back with dashes."""
        return str(order["info"].get("cl_ord_id") or "").replace("-", "")

    def limit(self, order: Parsed) -> Decimal | None:
        """ccxt gives a stop-market order its trigger as its price."""
        return super().limit(order) if "limit" in order["info"]["descr"]["ordertype"] else None

    def manageable(self, order: Parsed) -> bool:
        return str(order["info"]["descr"]["ordertype"]).startswith("stop-loss")

    async def balance(self) -> Parsed:
        balance = await super().balance()
        for amounts in (balance["total"], balance["free"]):
            for name in [name for name in amounts if name.endswith(_REWARDS)]:
                coin = self.client.safe_currency_code(name.removesuffix(_REWARDS))
                amounts[coin] = exact(amounts.get(coin) or 0) + exact(amounts[name] or 0)
        return balance

    def fired(self, stop: Parsed) -> list[str] | None:
        return [stop["id"]] if "stopped" in stop["info"].get("misc", "") else None

    async def fills(self, pair: Pair, order: Parsed) -> list[Parsed]:
        return await self._trades[current_priority()].get(order["info"].get("trades", []))

    async def open_orders(self, pair: Pair) -> list[Parsed]:
        return [order for order in await super().open_orders(pair) if not _on_margin(order["info"])]

    async def stops(self, pairs: Collection[Pair]) -> list[Parsed]:
        return [order for order in await super().stops(pairs) if not _on_margin(order["info"])]

    async def trades(self, pair: Pair, since: datetime, until: datetime) -> list[Parsed]:
        # All pairs share a page, and its start is exclusive.
        page = await self.client.fetch_my_trades(None, to_ms(since) - 1, None, {"until": to_ms(until)})
        # A margin trade keeps its place, or a full page would look short.
        return [trade | {"symbol": None} if _on_margin(trade["info"]) else trade for trade in page]


def _on_margin(reply: Parsed) -> bool:
    """The owner's margin orders and trades are listed under the spot pair, but move none of its coins."""
    if "descr" in reply:
        return reply.get("margin") is True or ":" in (reply["descr"].get("leverage") or "")
    return exact(reply.get("margin") or 0) > 0 or "closing" in (reply.get("misc") or "")
