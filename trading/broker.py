"""What the executor needs of an exchange, and of the books."""

from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from enum import Enum, auto
from typing import Protocol

from market.pairs import Instrument, Pair
from trading.account import Account
from trading.model.notices import Notice
from trading.model.order import ExecutionReport, Order, Stray
from trading.model.position import Position


class OutcomeUnknown(Exception):
    """The request may or may not have taken effect. Only the exchange's evidence can tell."""


class RequestRejected(OutcomeUnknown):
    """The request had no effect. That settles an order, but a query is left without its answer."""


class StopMove(Enum):
    """How a venue moves or resizes a stop without leaving a gap."""

    AMEND = auto()  # the same order gets new terms
    REPLACE = auto()  # one request cancels it and places its successor, which may be a sale
    OVERLAP = auto()  # stops and sales only reduce the position, so the new order can go first


@dataclass(frozen=True)
class OrderRules:
    """`stop_life` and `sale_life` are how long after it was signed such a request can still take effect."""

    stop_move: StopMove
    stop_life: timedelta = timedelta(seconds=6)
    sale_life: timedelta = timedelta(seconds=6)
    stops_reserve: bool = True  # a waiting stop keeps its coins from other orders
    shared: bool = True  # the owner can trade in the same account
    fills_wait: timedelta = timedelta()  # the longest between requests for late fills, where calls are scarce


class Broker(Account, Protocol):
    """Every call may raise `OutcomeUnknown`."""

    def rules(self, pair: Pair) -> OrderRules: ...

    async def listing(self, pair: Pair) -> Instrument:
        """Raises `Unavailable` if the exchange does not trade the pair."""

    async def instrument(self, pair: Pair) -> Instrument:
        """The same with the fee that this account pays. Raises `Unavailable` if that cannot be had."""

    async def vet(self, pair: Pair) -> None:
        """Raises `Unavailable` if this account could not open or guard a position there."""

    async def place(self, order: Order) -> ExecutionReport:
        """A definite refusal is a report in the state REJECTED, with the cause as its note."""

    async def replace(self, stop: Order, order: Order) -> tuple[ExecutionReport | None, ExecutionReport]:
        """Reports on both. None stands for a stop that the request did not cancel."""

    async def amend(self, stop: Order, amendment: Order) -> ExecutionReport:
        """The amendment's report: APPLIED once the exchange shows the new terms, or REJECTED."""

    async def look_up(self, order: Order) -> ExecutionReport | None:
        """None when the exchange says that it has no such order."""

    async def cancel(self, order: Order) -> ExecutionReport | None:
        """The order's state after the attempt, since it may have filled first."""


class Strays(Protocol):
    def all(self) -> list[Stray]: ...

    async def put(self, value: Stray) -> None: ...

    async def remove(self, value: Stray) -> None: ...


class Ledger(Protocol):
    @property
    def strays(self) -> Strays: ...

    def transaction(self) -> AbstractAsyncContextManager[None]: ...

    async def active(self) -> list[Position]: ...

    async def unfinished(self) -> list[Position]: ...

    async def realized(self, currency: str) -> Decimal: ...

    async def position_of(self, client_id: str) -> int | None: ...

    async def position(self, position_id: int) -> Position | None: ...

    async def booked(self, pair: Pair, since: datetime) -> set[str]:
        """The ids of the trades that are in the books already."""

    async def save(self, position: Position, *notices: Notice, note: str = "") -> None:
        """The position, its orders and fills, the notices and an audit note commit together or not at all."""

    async def post(self, notice: Notice) -> None: ...

    async def record(self, kind: str, text: str) -> None:
        """For the audit trail alone."""

    async def post_once(self, topic: str, pair: Pair, notice: Notice | None) -> None:
        """Posts one notice on that topic and pair, and no other until None says that the matter is over."""

    async def last_told(self, position_id: int, *kinds: str) -> str | None:
        """Which of these kinds of notice was the latest about the position."""
