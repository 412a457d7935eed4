"""The default strategy: a pullback or a breakout, long or short, always with the daily trend."""

from collections.abc import Iterator
from decimal import Decimal

import numpy as np

from market.analysis.study import TREND_BARS, TRENDING_ADX, Study, Trend, View
from market.pairs import Side
from trading.strategies import setups
from trading.strategies.base import SWING, NearMiss, Signal, Strategy

# docs/evidence.md shows how these were chosen.
STOP_ATR = Decimal("2.5")
TARGET_R = Decimal(3)
PULLBACK, BREAKOUT = "pullback", "breakout"
_REASONS = {
    (PULLBACK, Side.LONG): "Pullback to EMA 21 in a daily uptrend",
    (PULLBACK, Side.SHORT): "Pullback to EMA 21 in a daily downtrend",
    (BREAKOUT, Side.LONG): f"{setups.BREAKOUT_BARS}-bar breakout in a daily uptrend",
    (BREAKOUT, Side.SHORT): f"{setups.BREAKOUT_BARS}-bar breakdown in a daily downtrend",
}


class Swing(Strategy):
    name = SWING
    timeframe = None
    about = "Pullbacks and breakouts, held for days. It has shown no edge since 2022."
    adjustable = True

    def entries(self, study: Study) -> Iterator[tuple[int, Signal]]:
        candles, series = study.candles, study.indicators
        for side in study.pair.sides:
            # In a range, a dip to the average is only the middle of the range.
            pullback = setups.pullbacks(candles, series, side) & (series.adx >= TRENDING_ADX)
            for setup, fired in ((PULLBACK, pullback), (BREAKOUT, setups.breakouts(candles, side))):
                for index in np.flatnonzero(fired & (study.daily_trend == side.sign)).tolist():
                    yield index, signal_at(View(study, index), side, setup)

    def near_miss(self, view: View) -> NearMiss:
        trend = view.daily_trend
        if trend is Trend.UNKNOWN:
            return NearMiss(f"The daily trend is unknown: it takes {TREND_BARS} days of history")
        if trend is Trend.FLAT:
            averages = f"its 20 and {TREND_BARS}-day averages"
            return NearMiss(f"The daily trend is flat: the last day closed between {averages}")
        side = Side.LONG if trend is Trend.UP else Side.SHORT
        if side not in view.pair.sides:
            return NearMiss("The daily trend is down, and spot cannot be shorted")
        return setups.near_miss(view.study.candles, view.study.indicators, side, view.index)


def signal_at(view: View, side: Side, setup: str) -> Signal:
    """The usual levels, which the agents' own ideas get too. The strongest trend ranks first."""
    close, risk = view.close, side.sign * float(STOP_ATR) * view.atr
    target, strength = close + float(TARGET_R) * risk, view.study.indicators.adx.item(view.index)
    reason = _REASONS.get((setup, side), "")
    return Signal(side, close - risk, reason, (target,), runner=True, rank=strength, setup=setup)
