"""The setups: pullback and breakout, long and short, always with the daily trend."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd

from market.candles import Candles, Floats
from market.indicators import Indicators, earlier
from market.pairs import Side

BREAKOUT_BARS = 20


class Setup(StrEnum):
    PULLBACK = "pullback"
    BREAKOUT = "breakout"


@dataclass(frozen=True)
class Signal:
    setup: Setup
    side: Side

    def __str__(self) -> str:
        long = self.side is Side.LONG
        trend = "uptrend" if long else "downtrend"
        if self.setup is Setup.PULLBACK:
            return f"Pullback to EMA 21 in a daily {trend}"
        return f"{BREAKOUT_BARS}-bar {'breakout' if long else 'breakdown'} in a daily {trend}"


def signals(
    candles: Candles, series: Indicators, daily_trend: Floats, sides: tuple[Side, ...]
) -> dict[int, Signal]:
    """The signal of each candle that has one, by index."""
    found: dict[int, Signal] = {}
    for side in sides:
        # A short is a long on the chart turned upside down.
        sign = side.sign
        best, worst = (candles.high, candles.low)[::sign]
        close, high, low, ema21 = sign * candles.close, sign * best, sign * worst, sign * series.ema21

        beyond = close - earlier(pd.Series(high).rolling(BREAKOUT_BARS).max().to_numpy())
        breakout = (beyond > 0) & (earlier(beyond) <= 0) & (series.volume_ratio >= 1)
        first_touch = (low <= ema21) & (earlier(low - ema21) > 0)
        pullback = first_touch & (close > ema21) & (ema21 > sign * series.ema50)

        for setup, fired in ((Setup.PULLBACK, pullback), (Setup.BREAKOUT, breakout)):
            indexes = np.flatnonzero(fired & (daily_trend == sign)).tolist()
            found |= dict.fromkeys(indexes, Signal(setup, side))
    return found
