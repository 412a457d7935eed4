"""What the broker asks of a venue. The defaults are ccxt's unified calls; a venue states where it differs."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, ClassVar, Literal

from market.clock import to_ms
from market.data.exchange import Client, errors
from market.pairs import Pair, exact
from trading.account import Holdings
from trading.broker import OrderRules, StopMove
from trading.model.order import Order, Role
from trading.model.pnl import Funding
from trading.venues.answers import ErrorPatterns

Parsed = dict[str, Any]  # one of ccxt's unified structures, with the venue's own reply under "info"


@dataclass(frozen=True)
class Key:
    trades: bool
    withdraws: bool
    expires: datetime | None = None


class Venue(ABC):
    spot: ClassVar = True
    perpetuals: ClassVar = False
    needs: ClassVar[tuple[str, ...]] = ("apiKey", "secret")
    key_words: ClassVar = {
        "apiKey": "API key",
        "secret": "Its secret",
        "password": "Its passphrase",
    }  # in setup
    # Where no source confirms how its stop works. Live entries there wait until a drill has passed.
    unconfirmed_stops: ClassVar[tuple[Literal["spot", "perpetual"], ...]] = ()
    error_patterns: ClassVar[ErrorPatterns]
    order_rules: ClassVar = OrderRules(StopMove.AMEND)
    receipt_confirms: ClassVar = True  # an id in the reply means that a stop is in place
    amend_confirms: ClassVar = False  # an accepted amendment has taken effect
    trade_window: ClassVar = timedelta(days=7)  # the longest span of one request for trades
    trade_page: ClassVar = 100

    def __init__(self, client: Client, testnet: bool) -> None:
        self.client, self.testnet = client, testnet

    @abstractmethod
    async def key(self, pairs: Collection[Pair]) -> Key | None:
        """What the key may do, if the venue tells. Raises `Unfit` for an account that we cannot trade."""

    async def vet(self, pair: Pair) -> None:  # noqa: B027 (most venues need nothing)
        """Raises `Unfit` if a position on this pair could not be protected. It changes nothing."""

    async def prepare(self, entry: Order) -> None:
        """Before each entry. It may also change the pair's settings."""
        await self.vet(entry.pair)

    def rules(self, pair: Pair) -> OrderRules:
        return self.order_rules

    async def mend_clock(self) -> None:
        """After a request was refused for its timestamp."""
        await self.client.load_time_difference()

    async def fee(self, pair: Pair) -> Decimal:
        """What this account pays for an order that takes from the book, as all of ours do."""
        return exact((await self.client.fetch_trading_fee(str(pair)))["taker"])

    async def place(self, order: Order) -> Parsed:
        return dict(await self.client.create_order(*self.arguments(order), self.params(order)))

    async def validate(self, order: Order) -> bool:
        """Has the exchange check the order without placing it. False where it has no such request."""
        return False

    async def replace(self, stop: Order, order: Order) -> tuple[Parsed, Parsed]:
        """The stop as it ended, and the new order. Only where stops are moved that way."""
        raise errors.NotSupported(self.client.id)

    async def amend(self, stop: Order, amendment: Order) -> None:
        """An unchanged size is left out, so that a move which arrives late cannot undo a resize."""
        symbol, _, side, size, _ = self.arguments(amendment)
        kind, params = self.amendment(stop, amendment)
        size_if_new = size if amendment.quantity != stop.quantity else None
        await self.client.edit_order(stop.exchange_id, symbol, kind, side, size_if_new, None, params)

    def amendment(self, stop: Order, amendment: Order) -> tuple[str, Parsed]:
        """The order type and the parameters that make ccxt amend a stop."""
        return "market", {"stopLossPrice": f"{amendment.price:f}"}

    def arguments(self, order: Order) -> tuple[str, str, str, str, str | None]:
        """Symbol, type, side, size and price."""
        # A market order never carries a price: with one, some venues read its size as money to spend.
        limit = order.price if order.role is Role.ENTRY else order.limit
        kind, price = ("limit", f"{limit:f}") if limit else ("market", None)
        size = order.quantity / self.contract(order.pair)
        return str(order.pair), kind, "buy" if order.buys else "sell", f"{size:f}", price

    def params(self, order: Order) -> Parsed:
        named = {"clientOrderId": order.client_id}
        if order.role is Role.STOP:
            return named | {"stopLossPrice": f"{order.price:f}"}
        return named | ({"timeInForce": "IOC"} if order.role is Role.ENTRY or order.limit else {})

    def client_id(self, order: Parsed) -> str:
        return str(order["clientOrderId"] or "")

    def limit(self, order: Parsed) -> Decimal | None:
        return exact(order["price"]) if order["price"] and order["price"] > 0 else None

    def manageable(self, order: Parsed) -> bool:
        """Whether an order that the owner made is of the kind that our own requests reach."""
        return True

    def paused(self, order: Parsed) -> bool:
        """Whether the venue has suspended this stop. It guards nothing, and may yet come back."""
        return False

    def trail(self, order: Parsed) -> Decimal | None:
        """The share of the price by which a stop trails, where that is all that the venue shows of it."""
        return None

    async def order(self, pair: Pair, order_id: str) -> Parsed:
        """The order behind a trade."""
        return dict(await self.client.fetch_order(order_id, str(pair)))

    def list_params(self, order: Order) -> Parsed:
        """The parameters that tell the venue which of its lists holds this order."""
        return {}

    async def find(self, order: Order) -> Parsed | None:
        named = {} if order.exchange_id else {"clientOrderId": order.client_id}
        params = self.list_params(order) | named
        found: Parsed = await self.client.fetch_order(order.exchange_id, str(order.pair), params)
        return found

    async def cancel(self, order: Order) -> Parsed | None:
        """The order as it ended, where the reply tells that."""
        await self.client.cancel_order(order.exchange_id, str(order.pair), self.list_params(order))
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
        """The stops on these pairs, all spot or all perpetuals. It may hold other orders too."""
        return list(await self.client.fetch_open_orders())

    async def trades(self, pair: Pair, since: datetime, until: datetime) -> list[Parsed]:
        """One page, which may also hold other pairs' trades."""
        params = {"until": to_ms(until)}
        return list(await self.client.fetch_my_trades(str(pair), to_ms(since), self.trade_page, params))

    async def liquidations(self, pair: Pair, trades: Collection[Parsed]) -> set[str]:
        """The ids of the orders by which the exchange closed a position, at least among these trades."""
        return set()

    async def funding(self, pair: Pair, since: datetime, until: datetime) -> list[Funding]:
        """A perpetual's payments. One that was received is positive."""
        return []

    async def balance(self) -> Parsed:
        return dict(await self.client.fetch_balance())

    async def holdings(self, pairs: Collection[Pair]) -> Holdings:
        """The pairs are all spot, or all perpetuals."""
        balance = await self.balance()
        if not balance.get("total"):  # venues leave out what is zero, but a reply with nothing proves nothing
            return Holdings({}, {})
        return Holdings(
            amounts(balance["total"], {pair: pair.base for pair in pairs}),
            amounts(balance["free"], {pair: pair.quote for pair in pairs}),
            amounts(balance["free"], {pair: pair.base for pair in pairs}),
        )

    def contract(self, pair: Pair) -> Decimal:
        """Coins in one of the units that the venue counts."""
        return exact(self.client.market(str(pair))["contractSize"] or 1)


def amounts(balances: Parsed, coins: dict[Pair, str]) -> dict[Pair, Decimal]:
    found = {pair: balances.get(coin, 0) for pair, coin in coins.items()}
    return {pair: exact(amount) for pair, amount in found.items() if amount is not None}
