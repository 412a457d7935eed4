"""A 30-day breakout on daily closes, after the Donchian rules of Zarattini, Pagani and Barbon (2025).

The rule is frozen. Tuning it to the history that tests it would only flatter it.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from market.analysis.indicators import average, earlier, highest
from market.analysis.study import Study, View
from market.analysis.turnover import median_turnover
from market.candles import Candles, Floats
from market.pairs import Side
from market.text import rounded
from trading.strategies.base import TREND, NearMiss, Raise, Signal, Strategy, Trade, Trigger

DAYS, ATR_DAYS, STOP_ATR = 30, 20, 2


class _Channel(NamedTuple):
    high: Floats
    mid: Floats
    atr: Floats


class DailyTrend(Strategy):
    name = TREND
    timeframe = "1d"
    warm_up = DAYS
    about = "Buys 30-day highs and holds for weeks. A few big trends paid for it, and none since 2025."
    guidance = (
        "It buys each close at a 30-day high, has no target, and sells on a close under a rising line. "
        "Most trades lose a little, and a few long trends make most of the profit. Those began as "
        "breakouts that looked stretched, so distance from the averages, a high RSI, a wide stop or a "
        "level overhead is no reason to refuse or shrink it. It has no proven edge since 2025."
    )

    def entries(self, study: Study) -> Iterator[tuple[int, Signal]]:
        (high, mid, atr), turnover = _channel(study.candles), median_turnover(study.candles)
        for index in np.flatnonzero(study.candles.close == high).tolist():
            line, reason = mid.item(index), f"The highest close in {DAYS} days"
            stop = line - STOP_ATR * atr.item(index)
            yield index, Signal(Side.LONG, stop, reason, line=line, rank=turnover.item(index))

    def on_close(self, view: View, trade: Trade) -> Raise:
        _, mid, atr = _channel(view.study.candles)
        line = max(trade.line or 0, mid.item(view.index))
        return Raise(line - STOP_ATR * atr.item(view.index), line)

    def near_miss(self, view: View) -> NearMiss:
        high = view.candles.close[1 - DAYS :].max().item()  # by the next close, the oldest day has left
        needed = f"A {DAYS}-day high needs a close at or above {rounded(high)} ({high / view.close - 1:+.1%})"
        return NearMiss(needed, [Trigger(high, rising=True)])


@lru_cache(maxsize=16)
def _channel(candles: Candles) -> _Channel:
    high, low = highest(candles.close, DAYS), -highest(-candles.close, DAYS)
    before = earlier(candles.close)
    true_range = np.fmax(candles.high, before) - np.fmin(candles.low, before)
    return _Channel(high, (high + low) / 2, average(true_range, ATR_DAYS))
