"""What the executor needs of an exchange, and of the books."""

from collections.abc import Collection
from contextlib import AbstractAsyncContextManager
from datetime import datetime
from decimal import Decimal
from typing import Protocol

from market.pairs import Pair
from trading.account import Account
from trading.notices import Notice
from trading.orders import Order, Report
from trading.positions import Position


class Unanswered(Exception):
    """The request may or may not have taken effect. Look the order up; never send it again."""


class Broker(Account, Protocol):
    """Every call may raise `Unanswered`."""

    async def place(self, order: Order) -> Report:
        """A definite refusal is a report in the state REJECTED, with the cause as its note."""

    async def look_up(self, order: Order) -> Report | None:
        """None when the exchange says that it has no such order."""

    async def cancel(self, order: Order) -> Report | None:
        """The order's state after the attempt, since it may have filled first."""

    async def standing(self, stops: Collection[Order]) -> list[Order]:
        """Those that the exchange lists as still waiting. The others need a look-up."""


class Ledger(Protocol):
    def transaction(self) -> AbstractAsyncContextManager[None]: ...

    async def active(self) -> list[Position]: ...

    async def position(self, position_id: int) -> Position | None: ...

    async def booked(self, pair: Pair, since: datetime) -> set[str]:
        """The ids of the trades that are in the books already."""

    async def dust(self, pair: Pair) -> Decimal:
        """The coins that closed positions have left behind."""

    async def save(self, position: Position, *notices: Notice) -> None:
        """The position, its orders and fills, and the notices commit together or not at all."""
