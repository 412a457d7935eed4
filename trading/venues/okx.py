"""OKX spot, in an account mode that cannot borrow for a cash order."""

import asyncio
from collections.abc import Collection
from datetime import timedelta
from decimal import Decimal

from market.pairs import Pair, exact
from trading.broker import OrderRules, StopMove
from trading.model.order import Order, Role
from trading.venues.answers import ErrorPatterns, Unfit
from trading.venues.venue import Key, Parsed, Venue

_STOPS = {"ordType": "conditional,oco", "trigger": True}
_ORDER_LIFE_MS = 5000


class Okx(Venue):
    needs = ("apiKey", "secret", "password")
    # The ambiguous ones say that the order timed out, or that our id is in use.
    error_patterns = ErrorPatterns(
        ambiguous=r'"(51149|51016|51065)"',
        definite=r'"sCode":\s*"51\d{3}"',
        stale=r'"50036"',
        waits=r'"(51022|50013|50061)"',
        restricted_pair=r'"(51155|54008)"',
        other_site=r'"50119"',
    )
    # A signature is good for 30 s. Plain orders can be given less, and stops cannot.
    order_rules = OrderRules(StopMove.AMEND, stop_life=timedelta(seconds=31), stops_reserve=False)
    trade_window = timedelta(days=90)

    async def place(self, order: Order) -> Parsed:
        self.client.headers["expTime"] = str(self.client.nonce() + _ORDER_LIFE_MS)
        return await super().place(order)

    async def fee(self, pair: Pair) -> Decimal:
        """ccxt reads a deprecated field, which gives the USDT pairs' rate whatever the pair."""
        reply = (await self.client.fetch_trading_fee(str(pair)))["info"]
        group = self.client.market(str(pair))["info"].get("groupId")
        rates = reply.get("feeGroup") or [reply]
        return max(-exact(rate["taker"]) for rate in [r for r in rates if r.get("groupId") == group] or rates)

    def amendment(self, stop: Order, amendment: Order) -> tuple[str, Parsed]:
        return "conditional", {"newSlTriggerPx": f"{amendment.price:f}", "newSlOrdPx": "-1"}

    def client_id(self, order: Parsed) -> str:
        """The order that a stop makes when it triggers carries the stop's id."""
        return str(order["info"].get("algoClOrdId") or super().client_id(order))

    def limit(self, order: Parsed) -> Decimal | None:
        price = exact(order["info"].get("slOrdPx") or order["price"] or -1)
        return price if price > 0 else None

    def manageable(self, order: Parsed) -> bool:
        return order["info"].get("ordType") == "conditional" and not order["info"].get("tpTriggerPx")

    def paused(self, order: Parsed) -> bool:
        return bool(order["info"].get("state") == "pause")

    async def key(self, pairs: Collection[Pair]) -> Key:
        (account,) = (await self.client.privateGetAccountConfig())["data"]
        if account["acctLv"] not in ("1", "2"):
            raise Unfit("the account is in a margin mode, where an order can borrow. Choose Spot mode on OKX")
        may = account["perm"].split(",")
        return Key(trades="trade" in may, withdraws="withdraw" in may)

    def params(self, order: Order) -> Parsed:
        # ccxt would send a stop on cross margin, and without the id by which it is looked up.
        stop = {"tdMode": "cash", "algoClOrdId": order.client_id} if order.role is Role.STOP else {}
        return super().params(order) | stop

    def list_params(self, order: Order) -> Parsed:
        return {"trigger": True} if order.role is Role.STOP else {}

    async def find(self, order: Order) -> Parsed | None:
        """ccxt has no word for a stop that failed in part. It has ended, like one that failed outright."""
        found = await super().find(order)
        return found | {"status": "canceled"} if found and found["status"] == "partially_failed" else found

    def fired(self, stop: Parsed) -> list[str] | None:
        reply = stop["info"]
        if reply.get("state") == "partially_effective":  # a large one is split, and more orders will follow
            return []
        single = [reply["ordId"]] if reply.get("ordId") not in (None, "", "0") else []
        made = reply.get("ordIdList") or single
        return made if made or reply.get("state") == "effective" else None

    async def fills(self, pair: Pair, order: Parsed) -> list[Parsed]:
        found = page = await self.client.fetch_order_trades(order["id"], str(pair))
        while len(page) == self.trade_page:
            older = {"after": str(min(int(trade["info"]["billId"]) for trade in page))}
            page = await self.client.fetch_order_trades(order["id"], str(pair), params=older)
            found = found + page
        return list(found)

    async def stops(self, pairs: Collection[Pair]) -> list[Parsed]:
        return _of_spot(await self.client.fetch_open_orders(params=_STOPS))

    async def open_orders(self, pair: Pair) -> list[Parsed]:
        """The owner's stop may also be a trigger order or a trailing one, each in a list of its own."""
        kinds = (_STOPS, *(_STOPS | {"ordType": kind} for kind in ("trigger", "move_order_stop")), {})
        lists = (self.client.fetch_open_orders(str(pair), params=dict(kind)) for kind in kinds)
        return [order for listed in await asyncio.gather(*lists) for order in _of_spot(listed)]


class OkxEea(Okx):
    """Its docs describe the same orders as the global site's. ccxt's class for it has the hosts."""


class OkxUs(Okx):
    """The same, for the US."""


def _of_spot(orders: list[Parsed]) -> list[Parsed]:
    """Without margin orders, which share the pair's name, and without the stops that entries carry."""
    return [_own_terms(order) for order in orders if order["info"].get("instType") != "MARGIN"]


def _own_terms(order: Parsed) -> Parsed:
    if order["info"].get("ordType") in ("conditional", "oco"):
        return order
    return order | {"stopLossPrice": None, "info": order["info"] | {"slOrdPx": ""}}
