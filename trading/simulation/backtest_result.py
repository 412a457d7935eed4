"""A finished backtest's figures."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from math import sqrt
from statistics import stdev

import numpy as np

from market.clock import DAY, to_ms
from market.pairs import ZERO, Pair
from trading.analytics.equity_curve import DAYS_A_YEAR, EquityCurve
from trading.analytics.performance import Performance, share_of_best
from trading.model.position import Position
from trading.simulation.backtest import Backtest
from trading.simulation.holding import holding

BEST = 5  # trades


class BacktestResult:
    """`scaled_holding` has `exposure` of the account in the coins, which makes it as volatile as `equity`."""

    def __init__(self, test: Backtest) -> None:
        self.test, self.trades, self.name = test, test.trades, " + ".join(test.strategies)
        self.performance = Performance.of(test.trades)
        self.standard_error = standard_error(test.trades)
        self.best_share = share_of_best(test.trades, BEST)
        self.fees = sum((trade.fees for trade in test.trades), ZERO)
        self.funding = sum((trade.funding for trade in test.trades), ZERO)
        self.signals = len(test.trades) + test.skipped.total()

        capital, times = float(test.limits.capital), np.append(test.times, to_ms(test.archive.end))
        self.equity = EquityCurve(times, np.append(capital, test.book.curve()[1:]))
        self.holding = EquityCurve(times, capital * holding(test))
        self.exposure = self.holding.exposure_to_match(self.equity)
        self.scaled_holding = self.holding.scaled(self.exposure) if self.exposure else None

    def year_returns(self) -> dict[int, float]:
        """As shares of the capital. Measured on equity, old profits lying idle would hide a lean year."""
        return {year: part.pnl / self.equity.values[0] for year, part in self.equity.by_year().items()}

    def funding_a_year(self) -> float | None:
        """The rate that positions paid while they were open, or earned if it is negative."""
        paid = years = 0.0
        for trade in self.trades:
            if rates := self.test.funding.get(trade.pair):
                since, until = trade.opened_at, trade.ended_at
                uncovered = sum((end - start) / DAY.span for start, end in rates.missing(since, until))
                paid += trade.side.sign * rates.between(since, until).rate.sum()
                years += ((until - since) / DAY.span - uncovered) / DAYS_A_YEAR
        return float(paid / years) if years * DAYS_A_YEAR >= 1 else None

    def missing_funding(self) -> dict[Pair, list[tuple[datetime, datetime]]]:
        """When a position was open and no rate was known, oldest first."""
        missing: defaultdict[Pair, list[tuple[datetime, datetime]]] = defaultdict(list)
        for trade in self.trades:
            span, rates = (trade.opened_at, trade.ended_at), self.test.funding.get(trade.pair)
            if gaps := rates.missing(*span) if rates else [span]:
                missing[trade.pair] += gaps
        return dict(missing)


def standard_error(trades: Sequence[Position]) -> float | None:
    """Of the mean R. Coins move together, so the trades opened in one week count as one piece of evidence."""
    multiples = np.array([float(trade.r_multiple) for trade in trades])
    _, weeks = np.unique([trade.opened_at.toordinal() // 7 for trade in trades], return_inverse=True)
    if not weeks.any():
        return None
    residuals = np.bincount(weeks, multiples - multiples.mean()).tolist()
    return float(stdev(residuals) * sqrt(len(residuals)) / len(trades))
