"""The eight indicators, for every candle at once."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pandas_ta_classic as ta

from market.candles import Candles, Floats


@dataclass(frozen=True, eq=False)
class Indicators:
    """One value per candle; NaN until an indicator has enough history."""

    rsi: Floats
    macd_histogram: Floats
    ema21: Floats
    ema50: Floats
    ema200: Floats
    band_low: Floats
    band_high: Floats
    atr: Floats
    volume_ratio: Floats
    adx: Floats
    cmf: Floats


def indicators(candles: Candles) -> Indicators:
    high, low, close, volume = map(pd.Series, (candles.high, candles.low, candles.close, candles.volume))

    def values(result: pd.Series | pd.DataFrame | None, column: str = "") -> Floats:
        return _values(result, column, len(candles))

    bands = ta.bbands(close, 20, talib=True)
    usual_volume = earlier(average(candles.volume, 20))
    return Indicators(
        rsi=values(ta.rsi(close, 14, talib=True)),
        macd_histogram=values(ta.macd(close, talib=True), "MACDh_12_26_9"),
        ema21=values(ta.ema(close, 21, talib=True)),
        ema50=values(ta.ema(close, 50, talib=True)),
        ema200=values(ta.ema(close, 200, talib=True)),
        band_low=values(bands, "BBL_20_2.0"),
        band_high=values(bands, "BBU_20_2.0"),
        atr=values(ta.atr(high, low, close, 14, talib=True)),
        volume_ratio=candles.volume / np.where(usual_volume > 0, usual_volume, np.nan),
        adx=values(ta.adx(high, low, close, 14, talib=True), "ADX_14"),
        cmf=values(ta.cmf(high, low, close, volume, length=20)),
    )


def average(series: Floats, length: int) -> Floats:
    result = ta.sma(pd.Series(series), length, talib=True) if len(series) >= length else None
    return _values(result, "", len(series))


def highest(series: Floats, length: int) -> Floats:
    return pd.Series(series).rolling(length).max().to_numpy()


def earlier(series: Floats, bars: int = 1) -> Floats:
    """What the series showed that many candles before."""
    return np.concatenate((np.full(bars, np.nan), series))[: len(series)]


def _values(result: pd.Series | pd.DataFrame | None, column: str, length: int) -> Floats:
    if result is None:  # pandas-ta's answer to too little history
        return np.full(length, np.nan)
    return np.asarray(result[column] if column else result, dtype=np.float64)
