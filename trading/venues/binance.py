"""Binance spot, and USD-M perpetuals in one-way mode on isolated margin."""

import asyncio
from collections.abc import Collection
from datetime import timedelta

from market.clock import to_ms
from market.exchange import errors
from market.pairs import Pair, exact
from trading.account import Holdings
from trading.orders import Order, Role
from trading.values import ZERO
from trading.venues.answers import Unfit, Wording
from trading.venues.venue import Key, Parsed, Venue, amounts

LEVERAGE = 1
_WHOLE_LIST = 13  # the open orders of all spot pairs weigh as much as those of this many
_DAY_MS = 86_400_000


class Binance(Venue):
    perpetuals = True
    wording = Wording(doubtful=r"Duplicate order|-4116", definite=r'"code":\s*-(11|20|4\d)\d\d\b')
    trade_window = timedelta(hours=24)
    trade_page = 1000

    async def key(self, pairs: Collection[Pair]) -> Key | None:
        if any(pair.perpetual for pair in pairs):
            await self._one_way()
        if self.testnet:  # demo accounts lack the endpoint, and have nothing to withdraw
            return None
        may = await self.client.sapiGetAccountApiRestrictions()
        needed = {"enableFutures" if pair.perpetual else "enableSpotAndMarginTrading" for pair in pairs}
        return Key(trades=all(may[name] for name in needed), withdraws=may["enableWithdrawals"])

    async def prepare(self, pair: Pair) -> None:
        market = self.client.market(str(pair))
        if not pair.perpetual:
            if "STOP_LOSS" not in market["info"]["orderTypes"]:
                raise Unfit(f"Binance takes no market stop on {pair}")
            return
        _, held, (margin,) = await asyncio.gather(
            self._one_way(),
            self.holdings([pair]),
            self.client.fapiPrivateGetSymbolConfig({"symbol": market["id"]}),
        )
        if held.coins.get(pair):  # ours would merge with it, and share its margin and its stop
            raise Unfit(f"the account already holds a position in {pair}")
        if margin["marginType"].upper() != "ISOLATED":
            await self.client.set_margin_mode("isolated", str(pair))
        if int(margin["leverage"]) != LEVERAGE:
            await self.client.set_leverage(LEVERAGE, str(pair))

    async def _one_way(self) -> None:
        if (await self.client.fapiPrivateGetPositionSideDual())["dualSidePosition"]:
            raise Unfit(
                "the futures account is in hedge mode. Choose One-way Mode in Binance's futures preferences"
            )

    def params(self, order: Order) -> Parsed:
        closing = order.pair.perpetual and order.role is not Role.ENTRY
        return super().params(order) | ({"reduceOnly": True} if closing else {})

    def kind(self, order: Order) -> Parsed:
        # A perpetual's stop waits in a separate service, and makes a new order when it triggers.
        return {"trigger": True} if order.pair.perpetual and order.role is Role.STOP else {}

    async def find(self, order: Order) -> Parsed | None:
        try:
            return await super().find(order)
        except errors.OrderNotFound:
            # A perpetual's stop that is three days old is forgotten the moment that it ends unfilled.
            old = self.client.milliseconds() - to_ms(order.created_at) >= 3 * _DAY_MS
            if not (old and order.rested and self.kind(order)):
                raise
            return {"id": order.exchange_id, "status": "canceled", "filled": 0, "info": {}}

    async def cancel(self, order: Order) -> Parsed | None:
        ended: Parsed = await self.client.cancel_order(order.exchange_id, str(order.pair), self.kind(order))
        return ended if ended["status"] else None

    def fired(self, stop: Parsed) -> list[str] | None:
        said = stop["info"]
        if "algoStatus" not in said:
            return [stop["id"]] if said.get("isWorking") else None
        if said.get("actualOrderId"):
            return [str(said["actualOrderId"])]
        return [] if said["algoStatus"] in ("TRIGGERING", "TRIGGERED", "FINISHED") else None

    async def fills(self, pair: Pair, order: Parsed) -> list[Parsed]:
        if not pair.perpetual:
            whole = order["trades"]  # a new order's reply has them
            return list(
                whole or await self.client.fetch_order_trades(order["id"], str(pair), limit=self.trade_page)
            )
        since = order["lastUpdateTimestamp"] - _DAY_MS  # without it, only the past week is searched
        return list(
            await self.client.fetch_my_trades(str(pair), since, self.trade_page, {"orderId": order["id"]})
        )

    async def open_orders(self, pair: Pair) -> list[Parsed]:
        stops = (
            await self.client.fetch_open_orders(str(pair), params={"trigger": True}) if pair.perpetual else []
        )
        return [*stops, *await super().open_orders(pair)]

    async def stops(self, pairs: Collection[Pair]) -> list[Parsed]:
        ask = self.client.fetch_open_orders
        singly = [pair for pair in pairs if pair.perpetual or len(pairs) <= _WHOLE_LIST]
        lists = [ask(str(pair), params={"trigger": True} if pair.perpetual else {}) for pair in singly]
        if len(singly) < len(pairs):
            lists.append(ask(params={"warnWithoutSymbol": False}))
        return [order for listed in await asyncio.gather(*lists) for order in listed]

    async def liquidations(self, pair: Pair) -> set[str]:
        if not pair.perpetual:
            return set()
        forced = await self.client.fapiPrivateGetForceOrders({"symbol": self.client.market_id(str(pair))})
        return {str(order["orderId"]) for order in forced}

    async def holdings(self, pairs: Collection[Pair]) -> Holdings:
        spot, perpetuals = await super().holdings(pairs), [pair for pair in pairs if pair.perpetual]
        if not perpetuals:
            return spot
        wallet = await self.client.fetch_balance({"type": "swap", "subType": "linear"})
        coins = dict(spot.coins)
        for pair in perpetuals:
            name = self.client.market_id(str(pair))
            sides = [side for side in wallet["info"]["positions"] if side["symbol"] == name]
            coins[pair] = sum((exact(side["positionAmt"]) for side in sides), ZERO) * self.contract(pair)
        return Holdings(
            coins, {**spot.free_cash, **amounts(wallet["free"], {p: p.quote for p in perpetuals})}
        )
