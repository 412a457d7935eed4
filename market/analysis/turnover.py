"""The most traded pairs, ranked at each month's end with only what was known then."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from market.candles import Candles, Floats
from market.clock import DAY, from_ms, start_of_month, to_ms
from market.coins import is_own_coin
from market.pairs import Pair

MEDIAN_DAYS = 30
HISTORY_DAYS = 365
LEAST_DOLLARS = 2_000_000
# Roughly how many units make a dollar. This only sets a floor, so being out by half changes little.
# fmt: off
_PER_DOLLAR = {
    "EUR": 0.9, "GBP": 0.8, "CHF": 0.9, "AUD": 1.5, "CAD": 1.4, "BRL": 5.5, "TRY": 40, "JPY": 150,
    "KRW": 1400, "INR": 85, "IDR": 16_000, "MXN": 19, "ZAR": 18, "PLN": 4, "CNY": 7,
    "BTC": 1 / 80_000, "ETH": 1 / 3000, "BNB": 1 / 600,
}
# fmt: on


def least_turnover(currency: str) -> float:
    """The daily turnover under which a pair is too thin to rank. An unknown currency counts as a dollar."""
    return LEAST_DOLLARS * _PER_DOLLAR.get(currency, 1)


def conditions(currency: str) -> str:
    """What a pair needs to be ranked, in words."""
    return f"{HISTORY_DAYS} days of history and {least_turnover(currency):,.0f} {currency} of turnover a day"


def ranked_at(moment: datetime) -> datetime:
    """The month's end whose ranking holds at this moment: midnight UTC before the 1st."""
    return start_of_month(moment, UTC)


def median_turnover(candles: Candles) -> Floats:
    """For each daily candle, the median of close times volume over the 30 days that end with it.

    It is NaN for the first 29 days. A day with no candle is one on which nothing was traded.
    """
    if not len(candles):
        return np.empty(0)
    days, turnover = _by_day(candles)
    return pd.Series(turnover).rolling(MEDIAN_DAYS).median().to_numpy()[days]


class TurnoverRanking:
    """Every month's ranking of these pairs, which share a quote currency. Build it once, and ask it often.

    A pair is ranked at a month's end if it is a coin of its own, has that day's candle and 365 days of
    history, and its 30-day median turnover reaches `least_turnover`. Shorter candles are made daily first.
    """

    def __init__(self, candles: Mapping[Pair, Candles]) -> None:
        names = {pair.base for pair in candles}
        self._months: dict[int, dict[Pair, float]] = defaultdict(dict)
        for pair in sorted(candles):  # so that a tie falls the same way whatever order they came in
            if is_own_coin(pair.base, names):
                ends, medians = _at_month_ends(candles[pair].resample(DAY))
                liquid = medians >= least_turnover(pair.quote)
                for end, median in zip(ends[liquid].tolist(), medians[liquid].tolist(), strict=True):
                    self._months[end][pair] = median

    def turnovers(self, moment: datetime) -> Mapping[Pair, float]:
        """The median turnover of each pair that qualified at the latest month's end."""
        return self._months.get(to_ms(ranked_at(moment)), {})

    def top(self, count: int, moment: datetime) -> tuple[Pair, ...]:
        """The most traded first, as ranked at the latest month's end. Fewer if fewer qualified."""
        return most_traded(self.turnovers(moment), count)

    def first_month_end(self) -> datetime | None:
        """The earliest at which any pair qualified."""
        return from_ms(min(self._months)) if self._months else None


def most_traded(turnovers: Mapping[Pair, float], count: int) -> tuple[Pair, ...]:
    return tuple(sorted(turnovers, key=turnovers.__getitem__, reverse=True)[:count])


def _by_day(candles: Candles) -> tuple[NDArray[np.int64], Floats]:
    """Each candle's day, counted from the first, and the turnover of every day."""
    days = (candles.time - candles.time[0]) // DAY.ms
    return days, np.bincount(days, candles.close * candles.volume).astype(np.float64)


def _at_month_ends(candles: Candles) -> tuple[NDArray[np.int64], Floats]:
    """The month-ends at which a candle closed with enough history behind it, and the median at each."""
    if not len(candles):
        return candles.time, candles.close
    days, turnover = _by_day(candles)
    closes = candles.time + DAY.ms
    first, last = closes[[0, -1]].astype("datetime64[ms]").astype("datetime64[M]")
    firsts = np.arange(first, last + 1).astype("datetime64[ms]").astype(np.int64)
    rows = closes.searchsorted(firsts)
    rows = rows[(closes[rows] == firsts) & (days[rows] >= HISTORY_DAYS - 1)]
    return closes[rows], np.median(turnover[days[rows, None] - np.arange(MEDIAN_DAYS)], axis=1)
