"""OKX spot, in an account mode that cannot borrow for a cash order."""

from collections.abc import Collection
from datetime import timedelta

from market.pairs import Pair
from trading.orders import Order, Role
from trading.venues.answers import Unfit, Wording
from trading.venues.venue import Key, Parsed, Venue

_STOPS = {"ordType": "conditional,oco", "trigger": True}


class Okx(Venue):
    needs = ("apiKey", "secret", "password")
    # The doubtful ones say that the order timed out, or that our id is in use.
    wording = Wording(doubtful=r'"(51149|51016|51065)"', definite=r'"sCode":\s*"51\d{3}"')
    trade_window = timedelta(days=90)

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

    def kind(self, order: Order) -> Parsed:
        return {"trigger": True} if order.role is Role.STOP else {}

    def fired(self, stop: Parsed) -> list[str] | None:
        said = stop["info"]
        if said.get("state") == "partially_effective":  # a large one is split, and more orders will follow
            return []
        made = said.get("ordIdList") or ([said["ordId"]] if said.get("ordId") not in (None, "", "0") else [])
        return made if made or said.get("state") == "effective" else None

    async def fills(self, pair: Pair, order: Parsed) -> list[Parsed]:
        found = page = await self.client.fetch_order_trades(order["id"], str(pair))
        while len(page) == self.trade_page:
            older = {"after": str(min(int(trade["info"]["billId"]) for trade in page))}
            page = await self.client.fetch_order_trades(order["id"], str(pair), params=older)
            found = found + page
        return list(found)

    async def stops(self, pairs: Collection[Pair]) -> list[Parsed]:
        return list(await self.client.fetch_open_orders(params=_STOPS))

    async def open_orders(self, pair: Pair) -> list[Parsed]:
        stops = await self.client.fetch_open_orders(str(pair), params=_STOPS)
        named = [stop | {"clientOrderId": stop["info"].get("algoClOrdId") or None} for stop in stops]
        return named + await super().open_orders(pair)
