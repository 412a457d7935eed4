"""Bybit spot, and USDT perpetuals in one-way mode on isolated margin, on a unified account."""

import asyncio
from collections.abc import Collection
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Any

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

_LINEAR = {"category": "linear"}
_SETTLED_IN = "USDT"  # the USDC perpetuals realize their P&L every eight hours, which the books do not
_FORCED = ("BustTrade", "AdlTrade")
_POSITIONS_PAGE = 200


class Bybit(PerpetualVenue):
    # The ambiguous ones say that the order timed out, or that our id is in use.
    error_patterns = ErrorPatterns(
        ambiguous=r'"retCode":\s*(10014|110072|170146|170147|170141)\b',
        definite=r'"retCode":\s*110\d{3}\b',
        waits=r'"retCode":\s*(110063|110066|110074|110079|170151|170157|170005)\b',
        restricted_pair=r'"retCode":\s*(10024|170209)\b',
    )
    receipt_confirms = False  # its reply says only that the request is queued

    def __init__(self, client: Client, testnet: bool) -> None:
        super().__init__(client, testnet)
        # `key` refuses any other kind of account, so ccxt need not ask before the first order.
        kind = {"enableUnifiedAccount": True, "enableUnifiedMargin": False, "unifiedMarginStatus": 6}
        client.options |= kind | {"defaultType": "spot"}

    async def key(self, pairs: Collection[Pair]) -> Key:
        key = (await self.client.privateGetV5UserQueryApi())["result"]
        if not int(key["uta"]):
            raise Unfit("the account is a classic one. Upgrade it to a Unified Trading Account on Bybit")
        may, perpetuals = key["permissions"], [pair for pair in pairs if pair.perpetual]
        if listed := [pair for pair in perpetuals if str(pair) in self.client.markets]:
            await self.vet_modes(listed[0])
        kind, needed = ("ContractTrade", {"Order", "Position"}) if perpetuals else ("Spot", {"SpotTrade"})
        trades = not int(key["readOnly"]) and needed.issubset(may.get(kind, []))
        return Key(trades=trades, withdraws="Withdraw" in may.get("Wallet", []))

    async def vet_modes(self, pair: Pair) -> None:
        if pair.quote != _SETTLED_IN:
            raise Unfit(f"the desk trades only its {_SETTLED_IN} perpetuals, and not {pair}")
        account, sides = await asyncio.gather(self.client.privateGetV5AccountInfo(), self._sides(pair))
        if account["result"]["marginMode"] != "ISOLATED_MARGIN":
            raise Unfit(
                "the account is not on isolated margin. Choose Isolated Margin on Bybit, "
                "or use a sub-account: it applies to the whole account"
            )
        if any(int(side["positionIdx"]) for side in sides):
            raise Unfit(f"{pair} is in hedge mode. Choose One-Way Mode for it on Bybit")

    async def margin(self, pair: Pair) -> MarginSettings | None:
        """`vet_modes` sees to it that the account is isolated. Portfolio margin shows no leverage."""
        leverage = (await self._sides(pair))[0]["leverage"]
        return MarginSettings(isolated=True, leverage=exact(leverage)) if leverage else None

    async def set_margin(self, pair: Pair, leverage: int, current: MarginSettings | None) -> None:
        await self.client.set_leverage(leverage, str(pair))

    async def _sides(self, pair: Pair) -> list[Parsed]:
        """Asked for by name, a pair is listed even while nothing is held."""
        asked = _LINEAR | {"symbol": self.client.market_id(str(pair))}
        return list((await self.client.privateGetV5PositionList(asked))["result"]["list"])

    async def positions(self, pairs: Collection[Pair]) -> Holdings:
        asked = _LINEAR | {"settleCoin": _SETTLED_IN, "limit": _POSITIONS_PAGE}
        held, wallet = await asyncio.gather(
            _every_page(self.client.privateGetV5PositionList, asked), self.balance()
        )
        coins, rows = {}, dict[Pair, Parsed]()
        for pair in (pair for pair in pairs if pair.quote == _SETTLED_IN):
            sides = [side for side in held if side["symbol"] == self.client.market_id(str(pair))]
            coins[pair] = sum((exact(s["size"]) * (-1 if s["side"] == "Sell" else 1) for s in sides), ZERO)
            rows[pair] = sides[0] if sides else {}
        cash = amounts(wallet["free"], {pair: pair.quote for pair in pairs}) if wallet.get("total") else {}
        return Holdings(coins, cash, liquidations=liquidation_prices(rows, lambda row: row["liqPrice"]))

    def rules(self, pair: Pair) -> OrderRules:
        return OrderRules(StopMove.OVERLAP) if pair.perpetual else self.order_rules

    def params(self, order: Order) -> Parsed:
        if not order.pair.perpetual:
            # With `stopLossPrice`, ccxt adds a direction and `reduceOnly`, which are not valid on spot.
            stop = {"clientOrderId": order.client_id, "triggerPrice": f"{order.price:f}"}
            return stop | self.list_params(order) if order.role is Role.STOP else super().params(order)
        # With `closeOnTrigger` it needs no margin, and is trimmed to what is held when it triggers.
        closing = {"closeOnTrigger": True, "triggerBy": "LastPrice"} if order.role is Role.STOP else {}
        return super().params(order) | {"positionIdx": 0} | closing

    def list_params(self, order: Order) -> Parsed:
        return {"orderFilter": "tpslOrder"} if order.role is Role.STOP and not order.pair.perpetual else {}

    def amendment(self, stop: Order, amendment: Order) -> tuple[str, Parsed]:
        return "market", {"triggerPrice": f"{amendment.price:f}"}  # ccxt would send `stopLossPrice` along

    def manageable(self, order: Parsed) -> bool:
        """Not the stop that the app sets on a position, nor one that could open another position."""
        kind = order["info"].get("stopOrderType")
        return bool(kind == "tpslOrder" or (kind == "Stop" and order["reduceOnly"]))

    def limit(self, order: Parsed) -> Decimal | None:
        """A perpetual's market order shows the bound that the exchange puts on it."""
        return super().limit(order) if order["type"] == "limit" else None

    async def find(self, order: Order) -> Parsed | None:
        if order.exchange_id:
            return await self._search(order.pair, "orderId", order.exchange_id, order.created_at)
        return await self._search(order.pair, "orderLinkId", order.client_id, order.created_at)

    async def order(self, pair: Pair, order_id: str) -> Parsed:
        if found := await self._search(pair, "orderId", order_id):
            return found
        raise errors.OrderNotFound(order_id)

    async def _search(self, pair: Pair, field: str, key: str, made: datetime | None = None) -> Parsed | None:
        # The live list forgets finished orders at Bybit's restarts, and history is searched by the week.
        history = self.client.fetch_canceled_and_closed_orders
        searches: list[tuple[Any, int | None]] = [(self.client.fetch_open_orders, None), (history, None)]
        if made:
            searches.append((history, to_ms(made) - DAY.ms))
        for listed, since in searches:
            for other in await listed(str(pair), since, params={field: key}):
                if other["info"][field] == key:
                    return dict(other)
        return None

    def fired(self, stop: Parsed) -> list[str] | None:
        status, kind = stop["info"].get("orderStatus"), stop["info"].get("stopOrderType")
        on_the_book = status == "New" and kind == "Stop"  # a perpetual's is "Triggered" for an instant only
        return [stop["id"]] if on_the_book or status in ("Triggered", "PartiallyFilled") else None

    async def fills(self, pair: Pair, order: Parsed) -> list[Parsed]:
        since = order["lastUpdateTimestamp"] - DAY.ms  # without it, only the past week is searched
        ask = partial(self.client.fetch_order_trades, order["id"], str(pair), since, self.trade_page)
        found = page = await ask()
        while len(page) == self.trade_page and (cursor := _cursor(page)):
            page = await ask({"cursor": cursor})
            found = found + page
        return list(found)

    def fee_coin(self, trade: Parsed) -> str:
        return str(trade["info"].get("feeCurrency") or super().fee_coin(trade))  # ccxt guesses from the side

    async def open_orders(self, pair: Pair) -> list[Parsed]:
        return list(map(_own_trigger, await self.client.fetch_open_orders(str(pair), limit=50)))

    async def stops(self, pairs: Collection[Pair]) -> list[Parsed]:
        if not any(pair.perpetual for pair in pairs):
            return list(await self.client.fetch_open_orders(limit=50, params={"orderFilter": "tpslOrder"}))
        asked = {"type": "swap", "subType": "linear", "settleCoin": _SETTLED_IN, "orderFilter": "StopOrder"}
        alone = str(next(iter(pairs))) if len(pairs) == 1 else None
        return list(map(_own_trigger, await self.client.fetch_open_orders(alone, limit=50, params=asked)))

    async def trades(self, pair: Pair, since: datetime, until: datetime) -> list[Parsed]:
        if not pair.perpetual:
            return await super().trades(pair, since, until)
        # ccxt asks for ordinary trades alone, which leaves out liquidations and delistings.
        rows = [row for row in await self._executions(pair, since, until) if row["execType"] != "Funding"]
        return list(self.client.parse_trades(rows, self.client.market(str(pair))))

    async def liquidations(self, pair: Pair, trades: Collection[Parsed]) -> set[str]:
        return {trade["order"] for trade in trades if trade["info"].get("execType") in _FORCED}

    async def funding(self, pair: Pair, since: datetime, until: datetime) -> list[Funding]:
        """ccxt reads one page of one week, and gives a fee that was paid as income."""
        rows: dict[str, Parsed] = {}
        while since < until:
            end = min(since + self.trade_window, until)
            rows |= {
                row["execId"]: row for row in await self._executions(pair, since, end, execType="Funding")
            }
            since = end
        paid = (
            Funding(key, from_ms(int(row["execTime"])), -exact(row["execFee"])) for key, row in rows.items()
        )
        return sorted(paid, key=lambda payment: payment.at)

    async def _executions(self, pair: Pair, since: datetime, until: datetime, **only: str) -> list[Parsed]:
        span = {"startTime": to_ms(since), "endTime": to_ms(until), "limit": self.trade_page}
        asked = _LINEAR | {"symbol": self.client.market_id(str(pair))} | span | only
        return await _every_page(self.client.privateGetV5ExecutionList, asked)


async def _every_page(request: Any, asked: Parsed) -> list[Parsed]:
    """Bybit gives a cursor with the last page too."""
    page = (await request(asked))["result"]
    rows = list(page["list"])
    while len(page["list"]) == asked["limit"] and page["nextPageCursor"]:
        page = (await request(asked | {"cursor": page["nextPageCursor"]}))["result"]
        rows += page["list"]
    return rows


def _own_trigger(order: Parsed) -> Parsed:
    """Not the stop that is attached to an entry, nor the price at which a trailing stop starts to trail."""
    trailing = order["info"].get("stopOrderType") == "TrailingStop"
    return order | {"stopLossPrice": None, "triggerPrice": None if trailing else order["triggerPrice"]}


def _cursor(page: list[Parsed]) -> str | None:
    """ccxt leaves it on one of the rows."""
    return next(filter(None, (row["info"].get("nextPageCursor") for row in page)), None)
