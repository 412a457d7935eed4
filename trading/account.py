"""What the desk can see of an account. Quantities are in coins, never in contracts."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Protocol

from market.pairs import Pair
from trading.model.order import Fill, OpenOrder
from trading.model.pnl import Funding
from trading.model.position import Position

Listing = Mapping[Pair, Sequence[OpenOrder]]


@dataclass(frozen=True)
class Holdings:
    """By pair. `coins` is a spot balance, locked coins included, or a perpetual's signed position.

    `free_cash` is the quote currency free in the wallet that pays for that pair. A pair that the
    exchange said nothing reliable about is left out: missing is not zero.
    """

    coins: Mapping[Pair, Decimal]
    free_cash: Mapping[Pair, Decimal]
    free_coins: Mapping[Pair, Decimal] = field(default_factory=dict)  # on spot: under no order
    liquidations: Mapping[Pair, Decimal] = field(default_factory=dict)  # the price, by the exchange's figures


@dataclass(frozen=True)
class AccountTrade:
    """A fill in the account, ours or not. `fill.trade_id` is the same as in the order's report."""

    fill: Fill
    buys: bool
    order_id: str
    liquidation: bool = False
    client_id: str | None = None  # of its order: empty if that has none, and None if unknown


class Account(Protocol):
    """Every call may raise `OutcomeUnknown`."""

    async def holdings(self, pairs: Collection[Pair]) -> Holdings: ...

    async def open_orders(self, pair: Pair) -> Sequence[OpenOrder]: ...

    async def open_stops(self, pairs: Collection[Pair]) -> Listing:
        """The stops that wait on these pairs, in as few requests as can be. It may leave some out."""

    async def trades(self, pair: Pair, since: datetime) -> list[AccountTrade]:
        """Oldest first, without their client ids."""

    async def client_id_of(self, pair: Pair, order_id: str) -> str | None:
        """Empty if the order has none, and None if the exchange does not know the order."""

    async def funding(self, position: Position) -> list[Funding]:
        """At least all that is later than `position.funded_until`."""
