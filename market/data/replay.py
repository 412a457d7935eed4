"""History served as if it were happening now."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from decimal import Decimal

from market.analysis.study import WARM_UP, View
from market.candles import Bar, Candles
from market.clock import DAY, Clock, Timeframe, fitting_timeframes
from market.data.feed import FundingRate
from market.derivatives import Derivatives
from market.errors import Unavailable
from market.history.archive import Archive
from market.order_book import OrderBook
from market.pairs import Instrument, Pair, Quote, exact


class ReplayFeed:
    """Reveals nothing that closes after the clock's time. `halted` pairs are in a gap, or past their end."""

    health = "replaying history"

    def __init__(self, history: Mapping[Pair, Sequence[Candles]], clock: Clock) -> None:
        self.archive, self._clock = Archive(history), clock
        self.halted: set[Pair] = set()
        self._quotes: dict[Pair, Quote] = {}

    def show(self, pair: Pair, price: Decimal) -> Quote:
        self._quotes[pair] = Quote(price, price, self._clock.now())
        return self._quotes[pair]

    def price_fault(self, pair: Pair) -> str | None:
        return ""

    def candle_fault(self, pair: Pair, timeframe: Timeframe) -> str | None:
        return ""  # a gap in history is no outage

    def listed_pairs(self) -> list[Pair]:
        return list(self.archive.pairs)

    async def load_pairs(self, *, perpetual: bool) -> list[Pair]:
        return self.listed_pairs()

    async def day_turnovers(self, quote: str, *, perpetual: bool) -> dict[Pair, float | None]:
        """None is given, so that a ranking reads every pair, as a backtest does."""
        today = DAY.floor(self._clock.now())
        runs = {
            p: self.archive.finest(p)
            for p in self.archive.pairs
            if (p.quote, p.perpetual) == (quote, perpetual)
        }
        return {pair: None for pair, run in runs.items() if run.start < today <= run.end}

    async def instrument(self, pair: Pair) -> Instrument:
        self.archive.runs(pair)  # raises for a pair without history
        return self.archive.instrument(pair, self._clock.now())

    def last_quote(self, pair: Pair) -> Quote | None:
        return self._quotes.get(pair)

    async def quote(self, pair: Pair) -> Quote:
        if pair not in self._quotes:
            raise Unavailable(f"{pair} has no price yet")
        return self._quotes[pair]

    async def candles(self, pair: Pair, timeframe: Timeframe) -> Candles:
        return self.archive.study(pair, timeframe).candles.closed_by(self._clock.now())

    async def view(self, pair: Pair, timeframe: Timeframe, warm_up: int = WARM_UP) -> View:
        if pair in self.halted:
            raise Unavailable(f"the history of {pair} has no candle for this time")
        return self.archive.study(pair, timeframe).view(self._clock.now(), warm_up)

    async def forming(self, pair: Pair, timeframe: Timeframe) -> Bar | None:
        opened_at, quote = timeframe.floor(now := self._clock.now()), self.last_quote(pair)
        if not (so_far := self.archive.finest(pair).since(opened_at).closed_by(now)):
            last = self.archive.finest(pair).closed_by(now)
            return Bar(opened_at, *[last.bar(-1).close] * 4) if quote and last else None
        prices = so_far.open[0], so_far.high.max(), so_far.low.min(), so_far.close[-1]
        return Bar(opened_at, *map(exact, prices))

    async def history(self, pair: Pair, since: datetime) -> Candles:
        found = [run.since(since).closed_by(self._clock.now()) for run in reversed(self.archive.runs(pair))]
        return min(filter(len, found), key=lambda run: run.start, default=found[0])

    async def bars_since(self, pair: Pair, since: datetime) -> list[Bar]:
        first = self.archive.finest(pair).timeframe.floor(since)
        return list((await self.history(pair, first)).bars())

    async def candles_between(self, pair: Pair, since: datetime, until: datetime, most: int) -> Candles:
        finest = self.archive.finest(pair).timeframe
        fitting = (f for f in fitting_timeframes(since, until, most) if f.minutes % finest.minutes == 0)
        candles = self.archive.candles(pair, next(fitting))
        return candles.closed_by(self._clock.now()).spanning(since, until)

    async def order_book(self, pair: Pair) -> OrderBook | None:
        return None

    async def funding_rates(self, pair: Pair, since: datetime) -> list[FundingRate]:
        return []  # candle files hold none

    async def derivatives(self, pair: Pair) -> Derivatives:
        return Derivatives()
