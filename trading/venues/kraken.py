"""Kraken spot."""

import time
from collections.abc import Collection
from datetime import datetime, timedelta

from market.clock import to_ms
from market.exchange import Client
from market.pairs import Pair
from trading.orders import Order
from trading.venues.answers import Wording
from trading.venues.venue import Key, Parsed, Venue

_NEEDED = {"query-funds", "query-open-trades", "query-closed-trades", "modify-trades", "close-trades"}
_DEADLINE_MS = 30_000  # it takes 2 to 60 s, so the clock may be well out
_TRADES_AT_ONCE = 19  # it takes 20, but ccxt follows a full batch with an empty request


class Kraken(Venue):
    wording = Wording(doubtful="cl_ord_id", definite="EOrder:|EGeneral:Invalid arguments")
    trade_window = timedelta(days=365)
    trade_page = 40  # of 50: ccxt drops those from just before `since`, so a full page can look short

    def __init__(self, client: Client, testnet: bool) -> None:
        super().__init__(client, testnet)
        client.nonce = lambda: time.time_ns() // 1000  # only ever has to grow, whatever Kraken's clock says

    async def key(self, pairs: Collection[Pair]) -> Key:
        may = set((await self.client.privatePostGetApiKeyInfo())["result"]["permissions"])
        return Key(trades=may >= _NEEDED, withdraws="withdraw-funds" in may)

    def params(self, order: Order) -> Parsed:
        # Without a deadline, an order that is held up could still trade after we have given it up.
        deadline = self.client.iso8601(self.client.milliseconds() + _DEADLINE_MS)
        # A sale's fee would otherwise come out of the coins, and the trade list would not say so.
        return super().params(order) | {"oflags": "fciq", "deadline": deadline}

    async def find(self, order: Order) -> Parsed | None:
        if order.exchange_id:
            return await super().find(order)
        # Open before closed: an order moves only that way, so it cannot slip between the two lists.
        for listed in (self.client.fetch_open_orders, self.client.fetch_closed_orders):
            for other in await listed(params={"clientOrderId": order.client_id, "trades": True}):
                if _client_id(other) == order.client_id:
                    return dict(other)
        return None

    async def cancel(self, order: Order) -> Parsed | None:
        await super().cancel(order)
        return await super().find(order)

    def fired(self, stop: Parsed) -> list[str] | None:
        return [stop["id"]] if "stopped" in stop["info"].get("misc", "") else None

    async def fills(self, pair: Pair, order: Parsed) -> list[Parsed]:
        ids, found = order["info"].get("trades", []), []
        for first in range(0, len(ids), _TRADES_AT_ONCE):
            some = {"trades": ids[first : first + _TRADES_AT_ONCE]}
            found += await self.client.fetch_order_trades(order["id"], str(pair), params=some)
        return found

    async def open_orders(self, pair: Pair) -> list[Parsed]:
        return [order | {"clientOrderId": _client_id(order)} for order in await super().open_orders(pair)]

    async def trades(self, pair: Pair, since: datetime, until: datetime) -> list[Parsed]:
        # All pairs share a page, and its start is exclusive.
        return list(await self.client.fetch_my_trades(None, to_ms(since) - 1, None, {"until": to_ms(until)}))


def _client_id(order: Parsed) -> str | None:
    """Kraken reads our 32 hex digits as a UUID, which may come back with dashes."""
    return (order["info"].get("cl_ord_id") or "").replace("-", "") or None
