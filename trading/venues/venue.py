"""What the broker asks of a venue. The defaults are ccxt's unified calls; a venue states where it differs."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, ClassVar

from market.clock import to_ms
from market.exchange import Client
from market.pairs import Pair, exact
from trading.account import Holdings
from trading.orders import Order, Role
from trading.venues.answers import Wording

Parsed = dict[str, Any]  # one of ccxt's unified structures, with the venue's own reply under "info"


@dataclass(frozen=True)
class Key:
    trades: bool
    withdraws: bool


class Venue(ABC):
    perpetuals: ClassVar = False
    needs: ClassVar[tuple[str, ...]] = ("apiKey", "secret")
    wording: ClassVar[Wording]
    receipt_confirms: ClassVar = True  # an id in the reply means that a stop is in place
    trade_window: ClassVar = timedelta(days=7)  # the longest span of one request for trades
    trade_page: ClassVar = 100

    def __init__(self, client: Client, testnet: bool) -> None:
        self.client, self.testnet = client, testnet

    @abstractmethod
    async def key(self, pairs: Collection[Pair]) -> Key | None:
        """What the key may do, if the venue tells. Raises `Unfit` for an account that we cannot trade."""

    async def prepare(self, pair: Pair) -> None:  # noqa: B027 (most venues need nothing)
        """Before each entry. Raises `Unfit` if it could not be protected."""

    def params(self, order: Order) -> Parsed:
        by_role = {Role.ENTRY: {"timeInForce": "IOC"}, Role.STOP: {"stopLossPrice": f"{order.price:f}"}}
        return {"clientOrderId": order.client_id} | by_role.get(order.role, {})

    def kind(self, order: Order) -> Parsed:
        """What tells the venue which of its lists holds this order."""
        return {}

    async def find(self, order: Order) -> Parsed | None:
        named = {} if order.exchange_id else {"clientOrderId": order.client_id}
        found: Parsed = await self.client.fetch_order(
            order.exchange_id, str(order.pair), self.kind(order) | named
        )
        return found

    async def cancel(self, order: Order) -> Parsed | None:
        """The order as it ended, where the reply tells that."""
        await self.client.cancel_order(order.exchange_id, str(order.pair), self.kind(order))
        return None

    @abstractmethod
    def fired(self, stop: Parsed) -> list[str] | None:
        """The ids under which a triggered stop trades. None while it waits."""

    @abstractmethod
    async def fills(self, pair: Pair, order: Parsed) -> list[Parsed]:
        """All of an order's trades, however many pages they take."""

    def fee_coin(self, trade: Parsed) -> str:
        return str(trade["fee"]["currency"])

    async def open_orders(self, pair: Pair) -> list[Parsed]:
        return list(await self.client.fetch_open_orders(str(pair)))

    async def stops(self, pairs: Collection[Pair]) -> list[Parsed]:
        """The stops that wait on these pairs, in as few requests as can be. It may hold other orders too."""
        return list(await self.client.fetch_open_orders())

    async def trades(self, pair: Pair, since: datetime, until: datetime) -> list[Parsed]:
        """One page, which may also hold other pairs' trades."""
        return list(
            await self.client.fetch_my_trades(
                str(pair), to_ms(since), self.trade_page, {"until": to_ms(until)}
            )
        )

    async def liquidations(self, pair: Pair) -> set[str]:
        """The ids of the orders by which the exchange closed a position."""
        return set()

    async def holdings(self, pairs: Collection[Pair]) -> Holdings:
        spot = [pair for pair in pairs if not pair.perpetual]
        balance = await self.client.fetch_balance() if spot else {}
        if not balance.get("total"):  # venues leave out what is zero, but a reply with nothing proves nothing
            return Holdings({}, {})
        return Holdings(
            amounts(balance["total"], {pair: pair.base for pair in spot}),
            amounts(balance["free"], {pair: pair.quote for pair in spot}),
        )

    def contract(self, pair: Pair) -> Decimal:
        """Coins in one of the units that the venue counts."""
        return exact(self.client.market(str(pair))["contractSize"] or 1)


def amounts(balances: Parsed, coins: dict[Pair, str]) -> dict[Pair, Decimal]:
    found = {pair: balances.get(coin, 0) for pair, coin in coins.items()}
    return {pair: exact(amount) for pair, amount in found.items() if amount is not None}
