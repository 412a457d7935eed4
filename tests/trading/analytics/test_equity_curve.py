from datetime import UTC, datetime, timedelta
from decimal import Decimal
from math import sqrt
from types import SimpleNamespace

import numpy as np
import pytest

from market.clock import DAY, to_ms
from trading.analytics.equity_curve import EquityCurve
from trading.analytics.performance import share_of_best

START = datetime(2023, 12, 29, tzinfo=UTC)


def curve(values, step=DAY.ms):
    return EquityCurve(to_ms(START) + step * np.arange(len(values)), np.array(values, float))


def compounded(returns):
    return curve(100 * np.cumprod(np.append(1, 1 + np.array(returns))))


def day(number):
    return START + timedelta(days=number)


def test_sharpe_and_its_error_for_days_of_plus_three_and_minus_one_percent():
    # The mean is 1% and each day is 2% from it, so there is no skew and the kurtosis is 1.
    sharpe = compounded([0.03, -0.01] * 50).sharpe
    assert sharpe.ratio == pytest.approx(0.5 * sqrt(99 / 100) * sqrt(365))
    assert sharpe.standard_error == pytest.approx(sqrt(365 / 100))


def test_the_error_is_the_spread_of_the_ratio_over_many_histories_with_rare_crashes():
    random = np.random.default_rng(1)
    returns = random.normal(0.006, 0.01, (600, 1500)) - 0.1 * (random.random((600, 1500)) < 0.02)
    ratios, errors = np.array([compounded(each).sharpe for each in returns]).T
    assert errors.mean() == pytest.approx(ratios.std(), rel=0.06)
    assert errors.mean() > 1.3 * sqrt(365 / 1500)  # which normal days would give


def test_what_happens_within_a_day_deepens_the_fall_and_leaves_sharpe_alone():
    days = compounded([0.03, -0.01] * 20)
    halves = curve(np.column_stack((days.values, days.values / 2)).ravel()[:-1], DAY.ms // 2)
    assert halves.sharpe == pytest.approx(days.sharpe)
    assert (days.max_drawdown, halves.max_drawdown) == pytest.approx((0.01, 1 - 0.99 / 2))


@pytest.mark.parametrize("values", [[100] * 100, [100, 101, 99]])
def test_a_flat_or_short_curve_has_no_sharpe(values):
    assert curve(values).sharpe is None
    assert compounded([0.03, -0.01] * 20).exposure_to_match(curve(values)) is None


def test_the_largest_fall_in_money_need_not_be_the_deepest():
    falls = curve([100, 50, 400, 300, 350])
    assert (falls.max_drawdown, falls.largest_fall) == (0.5, 100)


def test_years_are_cut_at_midnight_and_add_up():
    years = curve([100, 120, 90, 110, 99, 130]).by_year()
    assert {year: part.pnl for year, part in years.items()} == {2023: 10, 2024: 20}
    assert [part.max_drawdown for part in years.values()] == pytest.approx([0.25, 0.1])
    assert list(curve([100, 120, 90, 110]).by_year()) == [2023]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([100, 100, 100, 100, 100, 90, 100], (day(4), day(6), True)),
        ([100, 50, 110, 109, 108, 109, 111], (day(2), day(6), True)),
        ([100, 50, 110, 109, 108, 109], (day(2), day(5), False)),
        ([100, 90, 95, 101, 100], (day(0), day(3), True)),
        ([100, 100, 101], None),
    ],
)
def test_the_longest_time_under_water(values, expected):
    assert curve(values).longest_under_water == expected


def test_holding_at_the_same_volatility():
    holding, calm = compounded([0.08, -0.04] * 20), compounded([-0.01, 0.02] * 20)
    assert holding.exposure_to_match(calm) == pytest.approx(0.25)
    scaled = holding.scaled(0.25)
    assert scaled.total_return == pytest.approx((1.02 * 0.99) ** 20 - 1)
    assert (scaled.volatility, scaled.sharpe.ratio) == pytest.approx((calm.volatility, holding.sharpe.ratio))


@pytest.mark.parametrize(
    ("pnls", "share"),
    [
        ([10, 20, -15, 5, 30, 10, 10, 30], 1),
        ([50, -10, -20], 2.5),
        ([1] * 10, 0.5),
        ([5, -6], None),
        ([], None),
    ],
)
def test_the_share_of_profit_from_the_best_five(pnls, share):
    assert share_of_best([SimpleNamespace(pnl=Decimal(pnl)) for pnl in pnls], 5) == share
