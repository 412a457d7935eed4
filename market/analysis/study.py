"""The technical analysis of a pair: trends, regime and levels.

A study covers a whole history at once, and each candle's values depend on earlier candles alone.
The desk reads its last candle; a replay reads every one.
"""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from math import isfinite

import numpy as np

from market.analysis.indicators import Indicators, average
from market.analysis.levels import Levels, levels
from market.candles import Candles, Floats, read_only
from market.clock import DAY, Timeframe, from_ms
from market.errors import Unavailable
from market.pairs import Pair

WARM_UP = 100  # candles before RSI, ADX and EMA 50 can be trusted
TREND_BARS = 50
TRENDING_ADX = 25
WINDOW = 500  # candles that the live desk studies: enough for the averages to converge


class Trend(StrEnum):
    UP = "up"
    DOWN = "down"
    FLAT = "flat"
    UNKNOWN = "unknown"


class Regime(StrEnum):
    TRENDING = "trending"
    CHOPPY = "choppy"
    VOLATILE = "volatile"


class Study:
    """Its arrays are read-only: a strategy that wrote to one would change the prices of its own backtest."""

    def __init__(self, pair: Pair, candles: Candles, daily: Candles | None = None) -> None:
        """`daily` is needed when the candles themselves span `too_few_days`."""
        self.pair = pair
        self.candles = candles.locked()
        self._daily = daily
        self.indicators = Indicators(candles)

    def __reduce__(self) -> tuple[object, ...]:
        """Only the candles are pickled, as the cached values may change while another thread does it."""
        return Study, (self.pair, self.candles, self._daily)

    @property
    def higher_timeframe(self) -> Timeframe:
        return Timeframe(self.candles.timeframe.minutes * 6)

    @cached_property
    def daily(self) -> Candles:
        return (self.candles.resample(DAY) if self._daily is None else self._daily).locked()

    @cached_property
    def daily_trend(self) -> Floats:
        """For each candle: 1 if it is up, -1 if down, 0 if flat and NaN while unknown."""
        return _trend(self.candles, self.daily)

    @cached_property
    def higher_trend(self) -> Floats:
        return _trend(self.candles, self.candles.resample(self.higher_timeframe))

    def view(self, now: datetime, warm_up: int = WARM_UP) -> "View":
        """The market as of the latest close. Refuses a history that is too short or out of date."""
        timeframe, count = self.candles.timeframe, self.candles.count_closed(now)
        if count < warm_up:
            raise Unavailable(f"not enough data: {count} of the {warm_up} {timeframe} candles needed")
        view = View(self, count - 1)
        if now - view.closed_at >= timeframe.span:
            raise Unavailable(f"the latest {timeframe} candle closed at {view.closed_at:%d %b %H:%M} UTC")
        return view


@dataclass(frozen=True)
class View:
    """A study as it stood at one candle's close."""

    study: Study
    index: int

    @property
    def pair(self) -> Pair:
        return self.study.pair

    @property
    def timeframe(self) -> Timeframe:
        return self.study.candles.timeframe

    @property
    def candles(self) -> Candles:
        return self.study.candles[: self.index + 1]

    @property
    def missing_candles(self) -> int:
        """Among the latest `WARM_UP`, which still affect the indicators."""
        return self.candles.missing(WARM_UP)

    @property
    def closed_at(self) -> datetime:
        return from_ms(self.study.candles.time.item(self.index)) + self.timeframe.span

    @property
    def close(self) -> float:
        return self.study.candles.close.item(self.index)

    @property
    def atr(self) -> float:
        return self.study.indicators.atr.item(self.index)

    @property
    def daily_trend(self) -> Trend:
        return _TRENDS.get(self.study.daily_trend.item(self.index), Trend.UNKNOWN)

    @property
    def higher_trend(self) -> Trend:
        return _TRENDS.get(self.study.higher_trend.item(self.index), Trend.UNKNOWN)

    @property
    def regime(self) -> Regime:
        series = self.study.indicators
        if self.atr > 1.5 * np.median(series.atr[max(0, self.index - 49) : self.index + 1]):
            return Regime.VOLATILE
        return Regime.TRENDING if series.adx[self.index] >= TRENDING_ADX else Regime.CHOPPY

    @property
    def levels(self) -> Levels:
        return levels(self.candles[-200:], self.atr, self.close)

    @property
    def readings(self) -> dict[str, float]:
        """The indicators on scales that compare across coins. One without a value is left out."""
        series, i, close, atr = self.study.indicators, self.index, self.close, self.atr
        with np.errstate(all="ignore"):
            readings = {
                "rsi": series.rsi[i],
                "macd_hist_atr": series.macd_histogram[i] / atr,
                "ema21_dist_atr": (close - series.ema21[i]) / atr,
                "ema50_dist_atr": (close - series.ema50[i]) / atr,
                "ema200_dist_atr": (close - series.ema200[i]) / atr,
                "band_position": (close - series.band_low[i]) / (series.band_high[i] - series.band_low[i]),
                "atr_pct": 100 * atr / close,
                "volume_ratio": series.volume_ratio[i],
                "adx": series.adx[i],
                "cmf": series.cmf[i],
            }
        return {name: round(float(value), 2) or 0.0 for name, value in readings.items() if isfinite(value)}


_TRENDS = {1.0: Trend.UP, -1.0: Trend.DOWN, 0.0: Trend.FLAT}


def too_few_days(candles: Candles) -> bool:
    """For a daily trend."""
    return len(candles) * candles.timeframe.span < (TREND_BARS + 2) * DAY.span


def trend_of(candles: Candles) -> Trend:
    """As of the last of them."""
    return _TRENDS.get(_trend(candles, candles).item(-1), Trend.UNKNOWN)


def _trend(candles: Candles, longer: Candles) -> Floats:
    """For each candle, whether the last longer one closed above both averages (1), below both (-1) or not."""
    # Simple averages have a finite memory, so a short window and a long history agree exactly.
    fast, slow = average(longer.close, 20), average(longer.close, TREND_BARS)
    trend = np.trunc((np.sign(longer.close - slow) + np.sign(longer.close - fast)) / 2)
    closed = np.searchsorted(longer.time + longer.timeframe.ms, candles.time + candles.timeframe.ms, "right")
    return read_only(np.append(np.nan, trend)[closed])
