"""History served as if it were happening now."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from functools import reduce

from market.candles import Candles
from market.clock import DAY, Clock, Timeframe
from market.errors import Unavailable
from market.pairs import Instrument, Pair, Quote, exact
from market.study import WINDOW, Study, View


def typical_instrument(pair: Pair, candles: Candles) -> Instrument:
    """Rules like a large exchange's, for history that comes without any."""
    scale = exact(candles.close.item(0)).adjusted()
    step = Decimal(10) ** min(0, -scale - 1)
    fee = Decimal("0.0005" if pair.perpetual else "0.001")
    min_value = Decimal(5 if "USD" in pair.quote or pair.quote == "EUR" else 0)
    return Instrument(pair, Decimal(10) ** min(-2, scale - 4), step, step, min_value, fee)


class ReplayFeed:
    """Reveals nothing that closes after the clock's time. A pair may come in several timeframes."""

    health = "replaying history"

    def __init__(self, history: Mapping[Pair, Sequence[Candles]], clock: Clock) -> None:
        self._clock = clock
        self._history = {
            pair: sorted(runs, key=lambda run: (-run.timeframe.minutes, run.start))
            for pair, runs in history.items()
        }
        self._instruments = {pair: typical_instrument(pair, runs[0]) for pair, runs in self._history.items()}
        self._studies: dict[tuple[Pair, Timeframe], Study] = {}
        self._quotes: dict[Pair, Quote] = {}

    def finest(self, pair: Pair) -> Candles:
        """The candles to replay. Coarser ones only warm the indicators up."""
        return self._joined(pair, self._runs(pair)[-1].timeframe)

    def show(self, pair: Pair, price: Decimal) -> Quote:
        self._quotes[pair] = Quote(price, price, self._clock.now())
        return self._quotes[pair]

    async def instrument(self, pair: Pair) -> Instrument:
        self._runs(pair)
        return self._instruments[pair]

    def last_quote(self, pair: Pair) -> Quote | None:
        return self._quotes.get(pair)

    async def quote(self, pair: Pair) -> Quote:
        if pair not in self._quotes:
            raise Unavailable(f"{pair} has no price yet")
        return self._quotes[pair]

    async def candles(self, pair: Pair, timeframe: Timeframe) -> Candles:
        return self._study(pair, timeframe).candles.closed_by(self._clock.now())[-WINDOW:]

    async def view(self, pair: Pair, timeframe: Timeframe) -> View:
        return self._study(pair, timeframe).view(self._clock.now())

    async def history(self, pair: Pair, since: datetime) -> Candles:
        found = [run.since(since).closed_by(self._clock.now()) for run in reversed(self._runs(pair))]
        return min(filter(len, found), key=lambda run: run.start, default=found[0])

    def _runs(self, pair: Pair) -> list[Candles]:
        if pair not in self._history:
            raise Unavailable(f"there is no history of {pair}")
        return self._history[pair]

    def _study(self, pair: Pair, timeframe: Timeframe) -> Study:
        if (pair, timeframe) not in self._studies:
            daily = self._joined(pair, DAY)
            self._studies[pair, timeframe] = Study(pair, self._joined(pair, timeframe), daily)
        return self._studies[pair, timeframe]

    def _joined(self, pair: Pair, timeframe: Timeframe) -> Candles:
        runs = [run for run in self._runs(pair) if timeframe.minutes % run.timeframe.minutes == 0]
        if not runs:
            raise Unavailable(f"the history of {pair} is too coarse for {timeframe} candles")
        parts = sorted((run.resample(timeframe) for run in runs), key=lambda part: part.time[:1].tolist())
        return reduce(lambda whole, part: whole.then(part.since(whole.end)) if len(whole) else part, parts)
