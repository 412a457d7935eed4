"""Markets that the tests make up."""

from datetime import UTC, datetime

import numpy as np

from market.candles import Candles
from market.clock import DAY, Timeframe, to_ms

NOW = datetime(2027, 1, 5, 12, tzinfo=UTC)
FOUR_HOURS = Timeframe(240)


def trending(price=100.0, *, end=NOW, timeframe=FOUR_HOURS, count=500, signal=False, slope=1):
    """A steady trend that ends at `price`, with an ATR near 2%. With `signal` it ends on a breakout."""
    steps = np.arange(-count, 1)
    path = np.exp(slope * 0.001 * steps + 0.004 * np.sin(steps / 3))
    path[-1] *= 1 + slope * 0.03 * signal
    path *= price / path[-1]
    opens, closes = path[:-1], path[1:]
    highs, lows = np.maximum(opens, closes) * 1.01, np.minimum(opens, closes) * 0.99
    volume = np.full(count, 1000.0)
    volume[-1] *= 1 + signal
    times = to_ms(timeframe.floor(end)) + steps[:-1] * timeframe.ms
    digits = max(2, 4 - int(np.floor(np.log10(price))))
    prices = np.round((opens, highs, lows, closes), digits)
    return Candles.from_rows(timeframe, np.column_stack((times, *prices, volume)))


def traded(turnover, later=None, *, until=datetime(2027, 3, 1, tzinfo=UTC), days=500):
    """Daily candles that stand at 100, with this turnover each. From the new year on it is `later`."""
    times = to_ms(DAY.floor(until)) + DAY.ms * np.arange(-days, 0)
    volume = np.where(times < to_ms(datetime(2027, 1, 1, tzinfo=UTC)), turnover, later or turnover) / 100
    return Candles.from_rows(DAY, np.column_stack((times, np.tile([100, 101, 99, 100], (days, 1)), volume)))


def then(candles, *closes):
    """What price did next, a candle for each close."""
    opens, step = [candles.close[-1], *closes[:-1]], candles.timeframe.ms
    times = candles.time[-1] + step * np.arange(1, len(closes) + 1)
    rows = [(t, o, max(o, c), min(o, c), c, 1000) for t, o, c in zip(times, opens, closes, strict=True)]
    return candles.then(Candles.from_rows(candles.timeframe, rows))


def then_flat(candles):
    """Price then stands still for 24 candles."""
    return then(candles, *[candles.close[-1]] * 24)


def line(closes, spread=0.1):
    closes = np.asarray(closes, float)
    times = to_ms(NOW) + FOUR_HOURS.ms * np.arange(-len(closes), 0)
    columns = (times, closes, closes + spread, closes - spread, closes, np.ones(len(closes)))
    return Candles.from_rows(FOUR_HOURS, np.column_stack(columns))
