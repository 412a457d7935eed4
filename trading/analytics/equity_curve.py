"""Statistics of an account's worth over time, open positions included. Days and years are UTC's."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from math import sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from market.candles import Floats
from market.clock import DAY, from_ms, to_ms

DAYS_A_YEAR = 365  # coins trade on all of them
FEWEST_DAYS = 30  # for a Sharpe ratio or a volatility
_NOISE = 1e-12  # sums of floats leave this much of a change where there was none


class Sharpe(NamedTuple):
    """For a year, with no interest on cash."""

    ratio: float
    standard_error: float


class UnderWater(NamedTuple):
    """From a peak until it was regained, or else until the curve ends."""

    since: datetime
    until: datetime
    recovered: bool

    @property
    def span(self) -> timedelta:
        return self.until - self.since


@dataclass(frozen=True, eq=False)
class EquityCurve:
    """`times` are in milliseconds, oldest first. The first value is the capital."""

    times: NDArray[np.int64]
    values: Floats

    @property
    def pnl(self) -> float:
        return float(self.values[-1] - self.values[0])

    @property
    def total_return(self) -> float:
        return float(self.values[-1] / self.values[0] - 1)

    @property
    def max_drawdown(self) -> float:
        """As a share of its peak."""
        return float(np.max(1 - self.values / np.maximum.accumulate(self.values)))

    @property
    def largest_fall(self) -> float:
        """In money. Profits that are not reinvested swell the peak, and so make `max_drawdown` look mild."""
        return float(np.max(np.maximum.accumulate(self.values) - self.values))

    @cached_property
    def daily(self) -> "EquityCurve":
        """At the start, at each midnight and at the end. A day without candles changes nothing."""
        first, last = self.times.item(0), self.times.item(-1)
        return self._at(np.r_[first, np.arange(first - first % DAY.ms + DAY.ms, last, DAY.ms), last])

    @cached_property
    def daily_returns(self) -> Floats:
        values = self.daily.values
        return np.divide(np.diff(values), values[:-1], out=np.zeros(len(values) - 1), where=values[:-1] > 0)

    @property
    def volatility(self) -> float | None:
        """For a year. None if the days are too few, or all alike."""
        if len(returns := self.daily_returns) < FEWEST_DAYS or (spread := returns.std(ddof=1)) < _NOISE:
            return None
        return float(spread) * sqrt(DAYS_A_YEAR)

    @property
    def sharpe(self) -> Sharpe | None:
        """The error is Mertens's, which allows for skew and fat tails but takes the days as independent."""
        if self.volatility is None:
            return None
        returns = self.daily_returns
        ratio, scores = returns.mean() / returns.std(ddof=1), (returns - returns.mean()) / returns.std()
        variance = 1 - np.mean(scores**3) * ratio + (np.mean(scores**4) - 1) / 4 * ratio**2
        return Sharpe(float(ratio) * sqrt(DAYS_A_YEAR), sqrt(max(0, variance) / len(returns) * DAYS_A_YEAR))

    @property
    def longest_under_water(self) -> UnderWater | None:
        peaks = np.flatnonzero(self.values >= np.maximum.accumulate(self.values) * (1 - _NOISE))
        regained = np.append(peaks[1:], len(self.values))
        if not (fell := regained - peaks > 1).any():
            return None
        since, until = self.times[peaks], self.times[np.minimum(regained, len(self.values) - 1)]
        worst = int(np.where(fell, until - since, -1).argmax())
        return UnderWater(
            from_ms(since[worst]), from_ms(until[worst]), regained.item(worst) < len(self.values)
        )

    def by_year(self) -> dict[int, "EquityCurve"]:
        """Each calendar year's part, which begins where the last one ended."""
        first, last = self.times.item(0), self.times.item(-1)
        years = {}
        for year in range(from_ms(first).year, from_ms(last - 1).year + 1):
            since, until = (to_ms(datetime(each, 1, 1, tzinfo=UTC)) for each in (year, year + 1))
            since, until = max(first, since), min(last, until)
            years[year] = self._at(
                np.r_[since, self.times[(self.times > since) & (self.times < until)], until]
            )
        return years

    def exposure_to_match(self, other: "EquityCurve") -> float | None:
        """The share of an account to keep in this, the rest being cash, to be as volatile as `other`."""
        return other.volatility / self.volatility if self.volatility and other.volatility else None

    def scaled(self, exposure: float) -> "EquityCurve":
        """With that share of the account in it, restored every day at no cost."""
        growth = np.cumprod(np.maximum(0, 1 + exposure * self.daily_returns))
        return EquityCurve(self.daily.times, self.values[0] * np.append(1, growth))

    def _at(self, times: NDArray[np.int64]) -> "EquityCurve":
        return EquityCurve(times, self.values[self.times.searchsorted(times, "right") - 1])
