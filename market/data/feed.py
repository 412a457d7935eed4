"""Where the desk gets its market: an exchange, or a replay of history."""

from collections.abc import Awaitable, Callable
from datetime import datetime
from decimal import Decimal
from typing import TYPE_CHECKING, NamedTuple, Protocol

from market.candles import Bar, Candles
from market.clock import Timeframe
from market.derivatives import Derivatives
from market.order_book import OrderBook
from market.pairs import Instrument, Pair, Quote

if TYPE_CHECKING:  # it loads pandas, which some commands can do without
    from market.analysis.study import View

OnPrice = Callable[[Pair, Quote], Awaitable[None]]


class FundingRate(NamedTuple):
    """At a positive rate, longs pay shorts. `price` is the mark price, where the exchange gives it."""

    at: datetime
    rate: Decimal
    price: Decimal | None


class Feed(Protocol):
    """Every value is closed, checked and fresh. What cannot be had raises `Unavailable`."""

    @property
    def health(self) -> str:
        """A few words for the status screen."""

    def price_fault(self, pair: Pair) -> str | None:
        """Why a watched pair's prices do not reach the desk. Empty if they do; None if not yet known."""

    def candle_fault(self, pair: Pair, timeframe: Timeframe) -> str | None:
        """Why the latest `view` failed. Empty if it did not; None if none was asked for."""

    def listed_pairs(self) -> list[Pair]:
        """Every pair in the market list at hand. Never waits."""

    async def load_pairs(self, *, perpetual: bool) -> list[Pair]:
        """The same, once the list holds that kind of market. Halted pairs are among them."""

    async def day_turnovers(self, quote: str, *, perpetual: bool) -> dict[Pair, float | None]:
        """Each pair of that market which is trading, with its past day's turnover where that is known."""

    async def instrument(self, pair: Pair) -> Instrument: ...

    async def quote(self, pair: Pair) -> Quote: ...

    def last_quote(self, pair: Pair) -> Quote | None:
        """The price at hand if it is fresh. Never waits."""

    async def candles(self, pair: Pair, timeframe: Timeframe) -> Candles:
        """The latest few hundred."""

    async def view(self, pair: Pair, timeframe: Timeframe, warm_up: int = ...) -> "View":
        """As of the latest close, with at least `warm_up` candles."""

    async def forming(self, pair: Pair, timeframe: Timeframe) -> Bar | None:
        """The candle that still runs, which is only for the eye. None where the source has none."""

    async def history(self, pair: Pair, since: datetime) -> Candles:
        """The finest candles to be had that opened at or after `since`."""

    async def bars_since(self, pair: Pair, since: datetime) -> list[Bar]:
        """Every price since then, oldest first: the candles that end later, with one that still runs.

        They may differ in length, and a long one at either end may overlap the short ones after it.
        """

    async def candles_between(self, pair: Pair, since: datetime, until: datetime, most: int) -> Candles:
        """The finest to be had of which about `most` hold both moments. The last may still run.

        There are more of a span too long for that many days, and none of one that the source has lost.
        """

    async def order_book(self, pair: Pair) -> OrderBook | None:
        """None where the source has none."""

    async def funding_rates(self, pair: Pair, since: datetime) -> list[FundingRate]:
        """A perpetual's settled rates, oldest first. Empty where the source has none."""

    async def derivatives(self, pair: Pair) -> Derivatives:
        """Of the pair if it is a perpetual, and otherwise of the same coin's perpetual."""
