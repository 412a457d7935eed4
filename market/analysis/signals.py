"""The setups: pullback and breakout, long and short, always with the daily trend."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from market.analysis.indicators import Indicators, earlier, highest
from market.candles import Candles, Flags, Floats
from market.pairs import Side
from market.text import rounded

BREAKOUT_BARS = 55
TRENDING_ADX = 25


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


@dataclass(frozen=True)
class Trigger:
    """The price that the running candle must get to for a signal. Only its close then decides."""

    setup: Setup
    level: float
    rising: bool


def signals(
    candles: Candles, series: Indicators, daily_trend: Floats, sides: tuple[Side, ...]
) -> dict[int, Signal]:
    """The signal of each candle that has one, by index."""
    found: dict[int, Signal] = {}
    for side in sides:
        # In a range, a dip to the average is only the middle of the range.
        pullback = pullbacks(candles, series, side) & (series.adx >= TRENDING_ADX)
        for setup, fired in ((Setup.PULLBACK, pullback), (Setup.BREAKOUT, breakouts(candles, side))):
            indexes = np.flatnonzero(fired & (daily_trend == side.sign)).tolist()
            found |= dict.fromkeys(indexes, Signal(setup, side))
    return found


def breakouts(candles: Candles, side: Side, bars: int = BREAKOUT_BARS) -> Flags:
    """The first close beyond the extreme of the candles before it."""
    close, high, _ = _as_long(candles, side)
    beyond = close - earlier(highest(high, bars))
    return (beyond > 0) & (earlier(beyond) <= 0)


def pullbacks(candles: Candles, series: Indicators, side: Side) -> Flags:
    """The first touch of EMA 21 in a trend, on a candle that closes back on the trend's side."""
    close, _, low = _as_long(candles, side)
    ema21, ema50 = side.sign * series.ema21, side.sign * series.ema50
    return (low <= ema21) & (earlier(low - ema21) > 0) & (close > ema21) & (ema21 > ema50)


def near_miss(candles: Candles, series: Indicators, side: Side, index: int) -> tuple[str, list[Trigger]]:
    """What each setup still needs after a candle that is with the daily trend, in words and as prices."""
    close, high, low = _as_long(candles[index - BREAKOUT_BARS : index + 1], side)
    # For the next candle, this one's high is part of the range, and the oldest is not.
    edge, ema21, adx = high[1:].max(), side.sign * series.ema21[index], series.adx[index]
    long, triggers = side is Side.LONG, []
    name, beyond = ("breakout", "above") if long else ("breakdown", "below")

    def level(price: float) -> str:
        return f"{rounded(abs(price))} ({price / close[-1] - 1:+.1%})"

    if close[-1] > high[:-1].max():
        breakout = f"The {name} began on an earlier candle"
    else:
        breakout = f"A {name} needs a close {beyond} {level(edge)}"
        triggers.append(Trigger(Setup.BREAKOUT, float(abs(edge)), rising=long))
    if adx < TRENDING_ADX:
        need = f"ADX {TRENDING_ADX}, now {int(adx)}"
    elif ema21 <= side.sign * series.ema50[index]:
        need = f"EMA 21 {beyond} EMA 50"
    elif low[-1] > ema21:
        need = f"a touch of {level(ema21)}"
        triggers.append(Trigger(Setup.PULLBACK, float(abs(ema21)), rising=not long))
    elif close[-1] <= ema21:
        need = f"a close {beyond} {level(ema21)}"  # no trigger: the next touch would be a second one
    else:
        need = "a first touch of EMA 21, not a second"
    return f"{breakout}. A pullback needs {need}", triggers


def _as_long(candles: Candles, side: Side) -> tuple[Floats, Floats, Floats]:
    """Close, high and low. A short is a long on the chart turned upside down."""
    if side is Side.LONG:
        return candles.close, candles.high, candles.low
    return -candles.close, -candles.low, -candles.high
