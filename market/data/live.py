"""The feed of a real exchange: its markets and its clock, with its prices, candles and derivatives."""

from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from market.analysis.study import WARM_UP, View
from market.candles import Bar, Candles
from market.clock import SystemClock, Timeframe, from_ms, to_ms
from market.data.clock_sync import ClockSync
from market.data.connection import Connection
from market.data.exchange import Client, instrument_of, load_markets, order_book_of
from market.data.feed import FundingRate, OnPrice
from market.data.live_candles import ExchangeCandles
from market.data.live_derivatives import ExchangeDerivatives
from market.data.live_prices import ExchangePrices
from market.data.live_turnover import day_turnovers
from market.data.pacing import Priority, hurry
from market.derivatives import Derivatives
from market.errors import Unavailable
from market.order_book import OrderBook
from market.pairs import Instrument, Pair, Quote, exact
from market.symbols import listed_in

RELIST = timedelta(minutes=5)  # how soon the return of a halted pair is noticed
_BOOK_LEVELS = 100


class ExchangeFeed:
    def __init__(self, client: Client, clock: SystemClock) -> None:
        self._client, self._clock, self._connection = client, clock, Connection(client)
        self.clock_sync = ClockSync(clock, self._exchange_time, self._forget_times)
        self._candles = ExchangeCandles(client, clock, self._candle_page)
        self._prices = ExchangePrices(self._connection, clock, self.clock_sync, self._candles)
        self._derivatives = ExchangeDerivatives(client, clock)
        self._listed_at = clock.now()
        # On the host's clock, ccxt would hold a failed stream back for as long as that clock is put back.
        client.milliseconds = lambda: to_ms(clock.now())

    @property
    def health(self) -> str:
        return self._prices.health

    def price_fault(self, pair: Pair) -> str | None:
        return self._prices.price_fault(pair)

    def candle_fault(self, pair: Pair, timeframe: Timeframe) -> str | None:
        return self._candles.fault(pair, timeframe)

    def listed_pairs(self) -> list[Pair]:
        return listed_in((*(self._client.markets or ()), *self._client.other_symbols))

    async def load_pairs(self, *, perpetual: bool) -> list[Pair]:
        await self._connection.load(Pair("BTC", "USDT", perpetual))  # any pair of the kind
        return self.listed_pairs()

    async def day_turnovers(self, quote: str, *, perpetual: bool) -> dict[Pair, float | None]:
        await self.load_pairs(perpetual=perpetual)
        with self._connection.asking():
            return await day_turnovers(self._client, quote, perpetual=perpetual)

    async def instrument(self, pair: Pair) -> Instrument:
        await self._connection.load(pair)
        market = self._client.markets.get(str(pair))
        halted = market["active"] is False if market else pair in self._prices.held
        if halted and abs(self._clock.now() - self._listed_at) >= RELIST:
            with suppress(Unavailable):
                await self.refresh()
        return instrument_of(self._client, pair)

    def last_quote(self, pair: Pair) -> Quote | None:
        return self._prices.last_quote(pair)

    async def quote(self, pair: Pair) -> Quote:
        return await self._prices.quote(pair)

    async def candles(self, pair: Pair, timeframe: Timeframe) -> Candles:
        return await self._candles.latest(pair, timeframe)

    async def view(self, pair: Pair, timeframe: Timeframe, warm_up: int = WARM_UP) -> View:
        return await self._candles.view(pair, timeframe, warm_up)

    async def forming(self, pair: Pair, timeframe: Timeframe) -> Bar | None:
        return await self._candles.forming(pair, timeframe)

    async def history(self, pair: Pair, since: datetime) -> Candles:
        return await self._candles.history(pair, since)

    async def bars_since(self, pair: Pair, since: datetime) -> list[Bar]:
        return await self._candles.bars_since(pair, since)

    async def candles_between(self, pair: Pair, since: datetime, until: datetime, most: int) -> Candles:
        return await self._candles.covering(pair, since, until, most)

    async def order_book(self, pair: Pair) -> OrderBook | None:
        if not self._client.has.get("fetchOrderBook"):
            return None
        await self._connection.load_listed(pair)
        with hurry(Priority.PATIENT):  # a card is waiting
            book = await self._connection.ask(self._client.fetch_order_book, str(pair), _BOOK_LEVELS)
        return order_book_of(self._client, pair, book, _BOOK_LEVELS)

    async def derivatives(self, pair: Pair) -> Derivatives:
        return await self._derivatives.read(pair)

    async def funding_rates(self, pair: Pair, since: datetime) -> list[FundingRate]:
        await self._connection.load(pair)
        if not self._client.has.get("fetchFundingRateHistory"):
            return []
        with self._connection.asking():
            rows = await self._client.fetch_funding_rate_history(str(pair), to_ms(since), 100)
            return list(map(_funding_rate, rows))

    async def refresh(self) -> None:
        """Measure the clock against the exchange's, and read its market list again."""
        self._listed_at = self._clock.now()
        await self.clock_sync.measure()
        with self._connection.asking():
            await load_markets(self._client, reload=True)

    async def keep_time(self) -> None:
        """Call it every second."""
        await self.clock_sync.keep()

    def watch(
        self, pairs: Collection[Pair], timeframe: Timeframe, on_price: OnPrice, held: Collection[Pair] = ()
    ) -> None:
        self._prices.watch(pairs, timeframe, on_price, held)

    async def close(self) -> None:
        await self._prices.close()
        await self._derivatives.close()
        await self._client.close()

    async def _exchange_time(self) -> datetime:
        if not self._client.has.get("fetchTime"):  # then the host's clock is all that there is
            return self._clock.now() + self._clock.host_jump

        with hurry(), self._connection.asking():
            return from_ms(await self._client.fetch_time())

    def _forget_times(self) -> None:
        """Stamped by a wrong clock, old prices would outrank new ones and running candles look closed."""
        self._prices.forget_times()
        self._candles.forget_times()

    async def _candle_page(
        self, pair: Pair, timeframe: Timeframe, since: int | None, count: int
    ) -> list[list[float]]:
        await self._connection.load_listed(pair)
        rows = await self._connection.ask(self._client.fetch_ohlcv, str(pair), str(timeframe), since, count)
        return [row[:6] for row in rows]


def _funding_rate(row: dict[str, Any]) -> FundingRate:
    mark = exact(row["info"].get("markPrice") or 0) if isinstance(row["info"], dict) else None
    return FundingRate(from_ms(row["timestamp"]), exact(row["fundingRate"]), mark or None)
