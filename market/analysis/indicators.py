"""The eight indicators, for every candle at once."""

from functools import cached_property

import numpy as np
import pandas as pd
import pandas_ta_classic as ta

from market.candles import Candles, Floats, read_only


class Indicators:
    """One value per candle; NaN until there is enough history. Each is worked out when first read."""

    def __init__(self, candles: Candles) -> None:
        columns = (candles.high, candles.low, candles.close, candles.volume)
        self._high, self._low, self._close, self._volume = (pd.Series(c, copy=False) for c in columns)

    @cached_property
    def rsi(self) -> Floats:
        return self._values(ta.rsi(self._close, 14, talib=True))

    @cached_property
    def macd_histogram(self) -> Floats:
        return self._values(ta.macd(self._close, talib=True), "MACDh_12_26_9")

    @cached_property
    def ema21(self) -> Floats:
        return self._values(ta.ema(self._close, 21, talib=True))

    @cached_property
    def ema50(self) -> Floats:
        return self._values(ta.ema(self._close, 50, talib=True))

    @cached_property
    def ema200(self) -> Floats:
        return self._values(ta.ema(self._close, 200, talib=True))

    @cached_property
    def band_low(self) -> Floats:
        return self._values(ta.bbands(self._close, 20, talib=True), "BBL_20_2.0")

    @cached_property
    def band_high(self) -> Floats:
        return self._values(ta.bbands(self._close, 20, talib=True), "BBU_20_2.0")

    @cached_property
    def atr(self) -> Floats:
        return self._values(ta.atr(self._high, self._low, self._close, 14, talib=True))

    @cached_property
    def volume_ratio(self) -> Floats:
        volume = self._values(self._volume)
        usual = earlier(average(volume, 20))
        return read_only(volume / np.where(usual > 0, usual, np.nan))

    @cached_property
    def adx(self) -> Floats:
        return self._values(ta.adx(self._high, self._low, self._close, 14, talib=True), "ADX_14")

    @cached_property
    def cmf(self) -> Floats:
        return self._values(ta.cmf(self._high, self._low, self._close, self._volume, length=20))

    def _values(self, result: pd.Series | pd.DataFrame | None, column: str = "") -> Floats:
        return read_only(_values(result, column, len(self._close)))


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
    return np.array(result[column] if column else result, dtype=np.float64)
