"""The breakers' arithmetic."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from market.clock import DAY
from market.data.simulated import simulate
from market.pairs import Pair
from tests.markets import NOW
from trading.risk.breakers import Breakers, Thresholds, correlated

D = Decimal
SOL, ETH = Pair("SOL", "USDT"), Pair("ETH", "USDT")
LIMITS = Thresholds(D(1000), D("0.04"), D("0.15"), 3, timedelta(), ZoneInfo("America/New_York"), "USDT")
START = Breakers.start(LIMITS, D(1000))


@pytest.mark.parametrize(
    ("now", "midnight"),
    [("03-14T05:00", "03-15T04:00"), ("11-07T04:00", "11-08T05:00"), ("01-05T04:59", "01-05T05:00")],
)
def test_the_day_ends_at_the_owners_midnight_when_the_clocks_change(now, midnight):
    now, midnight = (datetime.fromisoformat(f"2027-{text}").replace(tzinfo=UTC) for text in (now, midnight))
    assert START.marked(D("960.01"), now, LIMITS).locks == ()
    assert START.marked(D(960), now, LIMITS).blocking(SOL, now).until == midnight


def test_lifting_the_daily_lock_allows_another_days_loss_and_hides_none():
    state = START.marked(D(950), NOW, LIMITS)
    state = state.lifted(state.locks[0]).marked(D(920), NOW, LIMITS)
    assert (state.locks, state.today) == ((), -80)
    assert state.marked(D(912), NOW, LIMITS).locks


def loser(reason):
    return SimpleNamespace(carried=0, pair=SOL, close_reason=reason, pnl=D(-1), ended_at=NOW)


def test_closing_a_loser_by_hand_neither_counts_nor_ends_a_streak():
    state = START
    for reason in ("stop", "manual", "trailing stop"):
        state = state.exited(loser(reason), LIMITS)
    assert state.blocking(ETH, NOW) is None
    assert state.exited(loser("liquidation"), LIMITS).blocking(ETH, NOW)


@given(st.lists(st.integers(850, 2500), min_size=1, max_size=5), st.integers(200, 10**6))
def test_a_change_of_capital_leaves_each_loss_the_share_that_it_was(path, capital):
    state = START
    for day, equity in enumerate(path):
        state = state.marked(D(equity), now := NOW + timedelta(days=day), LIMITS)
    after = state.marked(state.equity + capital - 1000, now, replace(LIMITS, capital=D(capital)))
    assert after.today == state.today
    assert (after.drawdown, after.daily_loss) == pytest.approx((state.drawdown, state.daily_loss))


def test_correlation_that_cannot_be_told_counts_as_high():
    ours, theirs = (simulate(seed, DAY, NOW, 100, 100) for seed in (1, 2))
    assert correlated(SOL, [ETH], {SOL: ours, ETH: theirs}, NOW) == set()
    still = replace(theirs, close=theirs.close * 0 + 1)
    for doubtful in (ours, theirs[-20:], theirs[:50], still):
        assert correlated(SOL, [ETH], {SOL: ours, ETH: doubtful}, NOW) == {ETH}
    assert correlated(SOL, [ETH], {SOL: ours, ETH: theirs}, ours.start + timedelta(days=10)) == {ETH}


@pytest.mark.parametrize("late", [timedelta(), timedelta(seconds=2), timedelta(hours=20)])
def test_correlation_looks_at_the_same_sixty_days_from_midnight_on(late):
    midnight = DAY.floor(NOW)
    ours, theirs = (simulate(seed, DAY, midnight, 100, 100) for seed in (1, 2))

    def alike_after_a_joint_crash(days_ago):
        factor = [1] * (100 - days_ago) + [0.1] * days_ago
        daily = {pair: replace(c, close=c.close * factor) for pair, c in ((SOL, ours), (ETH, theirs))}
        return bool(correlated(SOL, [ETH], daily, midnight + late))

    assert (alike_after_a_joint_crash(60), alike_after_a_joint_crash(61)) == (True, False)
