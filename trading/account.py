"""What reconciliation needs to see of an account. Quantities are in coins, never in contracts."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Protocol

from market.pairs import Pair
from trading.orders import Fill
from trading.positions import Position


@dataclass(frozen=True)
class Holdings:
    """By pair. `coins` is a spot balance, locked coins included, or a perpetual's signed position.

    `free_cash` is the quote currency free in the wallet that pays for that pair. A pair that the
    exchange said nothing reliable about is left out: missing is not zero.
    """

    coins: Mapping[Pair, Decimal]
    free_cash: Mapping[Pair, Decimal]


@dataclass(frozen=True)
class Resting:
    """An open order or stop, ours or not."""

    exchange_id: str
    client_id: str | None
    buys: bool
    quantity: Decimal
    trigger: Decimal | None


@dataclass(frozen=True)
class Trade:
    """A fill in the account, ours or not. `fill.trade_id` is the same as in the order's report."""

    fill: Fill
    buys: bool
    liquidation: bool = False


@dataclass(frozen=True)
class Funding:
    """`amount` is received, so it is negative when paid."""

    id: str
    at: datetime
    amount: Decimal


class Account(Protocol):
    """Every call may raise `Unanswered`."""

    async def holdings(self, pairs: Collection[Pair]) -> Holdings: ...

    async def resting(self, pair: Pair) -> list[Resting]: ...

    async def trades(self, pair: Pair, since: datetime) -> list[Trade]: ...

    async def funding(self, position: Position) -> list[Funding]:
        """At least all that is later than `position.funded_until`, or than its opening."""
