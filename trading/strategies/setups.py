"""The swing strategy's two setups, for every candle at once."""

from market.analysis.indicators import Indicators, earlier, highest
from market.analysis.study import TRENDING_ADX
from market.candles import Candles, Flags, Floats
from market.pairs import Side
from market.text import rounded
from trading.strategies.base import NearMiss, Trigger

BREAKOUT_BARS = 55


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


def near_miss(candles: Candles, series: Indicators, side: Side, index: int) -> NearMiss:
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
        triggers.append(Trigger(float(abs(edge)), rising=long))
    if adx < TRENDING_ADX:
        need = f"ADX {TRENDING_ADX}, now {int(adx)}"
    elif ema21 <= side.sign * series.ema50[index]:
        need = f"EMA 21 {beyond} EMA 50"
    elif low[-1] > ema21:
        need = f"a touch of {level(ema21)}"
        triggers.append(Trigger(float(abs(ema21)), rising=not long))
    elif close[-1] <= ema21:
        need = f"a close {beyond} {level(ema21)}"  # no trigger: the next touch would be a second one
    else:
        need = "a first touch of EMA 21, not a second"
    return NearMiss(f"{breakout}. A pullback needs {need}", triggers)


def _as_long(candles: Candles, side: Side) -> tuple[Floats, Floats, Floats]:
    """Close, high and low. A short is a long on the chart turned upside down."""
    if side is Side.LONG:
        return candles.close, candles.high, candles.low
    return -candles.close, -candles.low, -candles.high
