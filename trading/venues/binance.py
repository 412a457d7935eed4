"""Binance spot, and USD-M perpetuals in one-way mode on isolated margin."""

import asyncio
from collections.abc import Collection
from datetime import datetime, timedelta
from decimal import Decimal

from market.clock import DAY, from_ms, to_ms
from market.data.exchange import Client, errors
from market.pairs import ZERO, Pair, exact
from trading.account import Holdings
from trading.broker import OrderRules, StopMove
from trading.model.order import Order, Role
from trading.model.pnl import Funding
from trading.venues.answers import ErrorPatterns, Unfit
from trading.venues.perpetual import MarginSettings, PerpetualVenue, liquidation_prices
from trading.venues.venue import Key, Parsed, amounts

_WHOLE_LIST = 13  # the open orders of all spot pairs weigh as much as those of this many


class Binance(PerpetualVenue):
    error_patterns = ErrorPatterns(
        ambiguous=r"Duplicate order|-4116",
        definite=r'"code":\s*-(11|20|4\d)\d\d\b',
        waits=r'Market is closed|"code":\s*-1015\b',
        restricted_pair=r"not permitted for this account|restricted for this account",
        half_replaced=r'"cancelResult":\s*"SUCCESS"',
    )
    trade_window = timedelta(hours=24)
    trade_page = 1000

    def __init__(self, client: Client, testnet: bool) -> None:
        super().__init__(client, testnet)
        client.options["recvWindow"] = 5000  # how long a request of unknown fate must be waited for

    def rules(self, pair: Pair) -> OrderRules:
        return OrderRules(StopMove.OVERLAP if pair.perpetual else StopMove.REPLACE)

    async def fee(self, pair: Pair) -> Decimal:
        """Before any discount for paying in BNB, which ends when the BNB runs out."""
        if pair.perpetual:
            return await super().fee(pair)
        reply = await self.client.privateGetAccountCommission({"symbol": self.client.market_id(str(pair))})
        extras = filter(None, (reply.get("specialCommission"), reply.get("taxCommission")))
        rates = [reply["standardCommission"], *extras]
        return sum((exact(r["taker"]) + max(exact(r["buyer"]), exact(r["seller"])) for r in rates), ZERO)

    async def validate(self, order: Order) -> bool:
        """By its own endpoints: on a perpetual ccxt ignores its `test` option, and places the order."""
        if order.pair.perpetual and order.role is Role.STOP:  # the service that holds these has no test
            return False
        client = self.client
        test = client.fapiPrivatePostOrderTest if order.pair.perpetual else client.privatePostOrderTest
        await test(client.create_order_request(*self.arguments(order), self.params(order)))
        return True

    async def replace(self, stop: Order, order: Order) -> tuple[Parsed, Parsed]:
        # Built here: ccxt's `edit_order` makes a market sale of a stop, and drops the reply to the cancel.
        symbol, kind, side, size, limit = self.arguments(order)
        request = {
            "symbol": self.client.market_id(symbol),
            "cancelOrderId": stop.exchange_id,
            "cancelReplaceMode": "STOP_ON_FAILURE",
            "cancelRestrictions": "ONLY_NEW",  # not a stop that has begun to fill
            "newClientOrderId": order.client_id,
            "newOrderRespType": "FULL",
            "side": side.upper(),
            "type": "STOP_LOSS" if order.role is Role.STOP else kind.upper(),
            "quantity": size,
        }
        if order.role is Role.STOP:
            request["stopPrice"] = f"{order.price:f}"
        elif limit:
            request |= {"price": limit, "timeInForce": "IOC"}
        reply, market = await self.client.privatePostOrderCancelReplace(request), self.client.market(symbol)
        reply = reply.get("data", reply)  # one published example wraps a success as a failure is wrapped
        ended = self.client.parse_order(reply["cancelResponse"], market)
        return ended, self.client.parse_order(reply["newOrderResponse"], market)

    def manageable(self, order: Parsed) -> bool:
        reply = order["info"]
        return int(reply.get("orderListId", -1)) == -1 and not reply.get("trailingDelta")

    def trail(self, order: Parsed) -> Decimal | None:
        return exact(order["info"].get("trailingDelta") or 0) / 10_000 or None

    async def key(self, pairs: Collection[Pair]) -> Key | None:
        if perpetual := next((pair for pair in pairs if pair.perpetual), None):
            await self.vet_modes(perpetual)
        if self.testnet:  # demo accounts lack the endpoint, and have nothing to withdraw
            return None
        may = await self.client.sapiGetAccountApiRestrictions()
        needed = {"enableFutures" if pair.perpetual else "enableSpotAndMarginTrading" for pair in pairs}
        return Key(trades=all(may[name] for name in needed), withdraws=may["enableWithdrawals"])

    async def vet(self, pair: Pair) -> None:
        await super().vet(pair)
        if not pair.perpetual and "STOP_LOSS" not in self.client.market(str(pair))["info"]["orderTypes"]:
            raise Unfit(f"Binance takes no market stop on {pair}")

    async def margin(self, pair: Pair) -> MarginSettings:
        (row,) = await self.client.fapiPrivateGetSymbolConfig({"symbol": self.client.market_id(str(pair))})
        return MarginSettings(row["marginType"].upper() == "ISOLATED", exact(row["leverage"]))

    async def set_margin(self, pair: Pair, leverage: int, current: MarginSettings | None) -> None:
        if not (current and current.isolated):
            await self.client.set_margin_mode("isolated", str(pair))
        if not (current and current.leverage == leverage):
            await self.client.set_leverage(leverage, str(pair))

    async def vet_modes(self, pair: Pair) -> None:
        sides, assets = await asyncio.gather(
            self.client.fapiPrivateGetPositionSideDual(), self.client.fapiPrivateGetMultiAssetsMargin()
        )
        where = "in Binance's futures preferences"
        if sides["dualSidePosition"]:
            raise Unfit(f"the futures account is in hedge mode. Choose One-way Mode {where}")
        if assets["multiAssetsMargin"]:
            mode = "Multi-Assets Mode, which has no isolated margin"
            raise Unfit(f"the futures account is in {mode}. Choose Single-Asset Mode {where}")

    def list_params(self, order: Order) -> Parsed:
        # A perpetual's stop waits in a separate service, and makes a new order when it triggers.
        return {"trigger": True} if order.pair.perpetual and order.role is Role.STOP else {}

    async def find(self, order: Order) -> Parsed | None:
        try:
            return await super().find(order)
        except errors.OrderNotFound:
            # A perpetual's stop that is three days old is forgotten the moment that it ends unfilled.
            old = self.client.milliseconds() - to_ms(order.created_at) >= 3 * DAY.ms
            if not (old and order.rested and self.list_params(order)):
                raise
            return {"id": order.exchange_id, "status": "canceled", "filled": 0, "info": {}}

    async def cancel(self, order: Order) -> Parsed | None:
        params = self.list_params(order)
        ended: Parsed = await self.client.cancel_order(order.exchange_id, str(order.pair), params)
        return ended if ended["status"] else None

    def fired(self, stop: Parsed) -> list[str] | None:
        reply = stop["info"]
        if "algoStatus" not in reply:
            return [stop["id"]] if reply.get("isWorking") else None
        if reply.get("actualOrderId"):
            return [str(reply["actualOrderId"])]
        return [] if reply["algoStatus"] in ("TRIGGERING", "TRIGGERED", "FINISHED") else None

    async def fills(self, pair: Pair, order: Parsed) -> list[Parsed]:
        symbol, page = str(pair), self.trade_page
        if not pair.perpetual:
            included = order["trades"]  # in the reply to a new order
            return list(included or await self.client.fetch_order_trades(order["id"], symbol, limit=page))
        since = order["lastUpdateTimestamp"] - DAY.ms  # without it, only the past week is searched
        return list(await self.client.fetch_my_trades(symbol, since, page, {"orderId": order["id"]}))

    async def open_orders(self, pair: Pair) -> list[Parsed]:
        stops = []
        if pair.perpetual:
            stops = await self.client.fetch_open_orders(str(pair), params={"trigger": True})
        # The two legs of an OCO hold the same coins, so its stop stands for both.
        orders = await super().open_orders(pair)
        return [*stops, *(o for o in orders if o["triggerPrice"] or self.trail(o) or self.manageable(o))]

    async def stops(self, pairs: Collection[Pair]) -> list[Parsed]:
        ask, perpetuals = self.client.fetch_open_orders, any(pair.perpetual for pair in pairs)
        if len(pairs) > _WHOLE_LIST and not perpetuals:
            return list(await ask(params={"warnWithoutSymbol": False}))
        lists = (ask(str(pair), params={"trigger": True} if perpetuals else {}) for pair in pairs)
        return [order for listed in await asyncio.gather(*lists) for order in listed]

    async def funding(self, pair: Pair, since: datetime, until: datetime) -> list[Funding]:
        """The same list holds transfers and fees, and ccxt would pass on any that came with it."""
        span = {"startTime": to_ms(since), "endTime": to_ms(until), "limit": 1000}
        wanted = {"symbol": self.client.market_id(str(pair)), "incomeType": "FUNDING_FEE"}
        return [
            Funding(str(row["tranId"]), from_ms(int(row["time"])), exact(row["income"]))
            for row in await self.client.fapiPrivateGetIncome(wanted | span)
            if wanted.items() <= row.items()
        ]

    async def liquidations(self, pair: Pair, trades: Collection[Parsed]) -> set[str]:
        if not pair.perpetual:
            return set()
        forced = await self.client.fapiPrivateGetForceOrders({"symbol": self.client.market_id(str(pair))})
        return {str(order["orderId"]) for order in forced}

    async def positions(self, pairs: Collection[Pair]) -> Holdings:
        wallet = await self.client.fetch_balance({"type": "swap", "subType": "linear"})
        coins, rows = {}, dict[Pair, Parsed]()
        for pair in pairs:
            name = self.client.market_id(str(pair))
            sides = [side for side in wallet["info"]["positions"] if side["symbol"] == name]
            coins[pair] = sum((exact(side["positionAmt"]) for side in sides), ZERO) * self.contract(pair)
            rows[pair] = sides[0] if sides else {}
        cash = amounts(wallet["free"], {pair: pair.quote for pair in pairs})
        return Holdings(coins, cash, liquidations=liquidation_prices(rows, _liquidation))


def _liquidation(position: Parsed) -> Decimal | None:
    """Where its margin falls to the maintenance margin. The reply names no price. None on cross."""
    if not exact(position["isolatedWallet"]):
        return None
    size, value = exact(position["positionAmt"]), exact(position["notional"])
    maintenance = exact(position["maintMargin"]) / abs(value)
    return (value - exact(position["isolatedMargin"])) / (size - maintenance * abs(size))
