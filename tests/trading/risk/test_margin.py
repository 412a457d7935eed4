"""Leverage in sizing, against the exchanges' own formulas for liquidation."""

from dataclasses import replace
from decimal import Decimal as D

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from bot.settings import Settings
from market.history.archive import Archive
from market.pairs import Instrument, Pair, Side
from tests.histories import markets
from trading.model.plan import Sizing
from trading.risk.portfolio import Limits, Portfolio
from trading.risk.sizing import SLOT, size
from trading.simulation.backtest import Backtest
from trading.strategies.loaded import loaded
from trading.strategies.plans import plan_from_levels

SOL = Instrument(Pair("SOL", "USDT", perpetual=True), D("0.01"), D("0.001"), D("0.001"), D(5), D("0.0005"))
FLAT = Portfolio(D(1000), D(1000))


def plan_of(away, side=Side.LONG, instrument=SOL):
    distance = side.sign * D(away)
    return plan_from_levels(
        instrument, side, "", D(100), 100 - distance, [100 + 2 * distance], (D(50), D(200))
    )


@pytest.mark.parametrize(
    ("away", "leverage", "bound_by"),
    [("10", 1, "risk per trade"), ("5", 2, "risk per trade"), ("2", 3, "risk per trade"), ("0.7", 5, SLOT)],
)
def test_a_tighter_stop_takes_more_leverage_for_the_same_risk(away, leverage, bound_by):
    sizing = size(plan_of(away), SOL, FLAT, Limits(leverage=5))
    assert (sizing.leverage, sizing.bound_by) == (leverage, bound_by)
    assert sizing.loss <= 20 and sizing.margin <= D(1000) / 3


def test_spot_takes_none():
    spot = replace(SOL, pair=Pair("SOL", "USDT"))
    plan = plan_of(1, instrument=spot)
    assert size(plan, spot, FLAT, Limits(leverage=5)) == size(plan, spot, FLAT, Limits())


def test_a_wide_stop_is_cut_down_rather_than_brought_near_liquidation():
    sizing = size(plan_of(8), SOL, FLAT, Limits(leverage=5, positions=20))
    assert (sizing.leverage, sizing.bound_by) == (3, SLOT)


def test_a_short_keeps_liquidation_far_without_leverage_too():
    def sized(stop):
        plan = plan_from_levels(SOL, Side.SHORT, "", D(100), D(stop), [D(50)], (D(50), D(200)))
        return size(plan, SOL, FLAT, Limits())

    assert sized(129).leverage == 1 and "cannot be above 129.99" in sized(131).reason


def test_an_exchange_that_sets_the_exits_fee_aside_is_left_the_cash_for_it():
    reserving, cash = replace(SOL, reserves_exit_fee=True), D(100)
    sizing = size(plan_of(1, Side.SHORT), reserving, Portfolio(D(1000), cash), Limits())
    assert cash - 1 < sizing.margin + 3 * sizing.cost * SOL.fee <= cash


@settings(max_examples=150)
@given(
    away=st.integers(50, 2000).map(lambda count: D(count) / 100),
    side=st.sampled_from(Side),
    most=st.integers(2, 5),
    listed=st.sampled_from([None, 3, 5, 10, 100]),
    positions=st.integers(1, 20),
    cash=st.integers(20, 1000),
    share=st.sampled_from([D(1), D("0.5")]),
)
def test_leverage_is_the_least_that_does_and_keeps_liquidation_far(
    away, side, most, listed, positions, cash, share
):
    instrument, limits = replace(SOL, max_leverage=listed and D(listed)), Limits(positions=positions)
    case = plan_of(away, side), instrument, Portfolio(D(1000), D(cash))
    sizing = size(*case, replace(limits, leverage=most), share=share)
    assume(isinstance(sizing, Sizing))
    leverage, entry, sign = sizing.leverage, sizing.limit_price, side.sign
    assert leverage <= min(most, listed or most) and sizing.loss <= 20 * share
    assert sizing.margin <= min(cash, D(1000) / positions)
    if leverage == 1:
        return
    lower = size(*case, replace(limits, leverage=leverage - 1))
    assert not isinstance(lower, Sizing) or lower.quantity < sizing.quantity
    maintenance = D("0.5") / (listed or 10)
    on_mark = entry * (1 - D(sign) / leverage) / (1 - sign * maintenance)
    on_entry = entry * (1 - D(sign) / leverage + sign * maintenance)
    assert all(side.is_stopped(real, sizing.liquidation) for real in (on_mark, on_entry))
    assert (entry - sizing.liquidation) * sign >= 3 * (entry - case[0].exits.stop) * sign


def test_the_tap_never_takes_more_leverage_than_the_card_showed():
    shown = size(plan_of(5), SOL, FLAT, Limits(leverage=5))
    poorer = size(plan_of(5), SOL, Portfolio(D(1000), D(100)), Limits(leverage=5), shown=shown)
    assert (shown.leverage, poorer.leverage, poorer.bound_by) == (2, 2, "free cash")


def test_the_backtest_uses_it():
    archive = Archive({pair: [candles] for pair, candles in markets(str(SOL.pair)).items()})

    def first_trade(most):
        own = Settings(_env_file=None, pairs=str(SOL.pair), max_positions=10, max_leverage=most)
        start, strategies = (
            archive.start(own.timeframe),
            [loaded(each, own.timeframe) for each in own.strategies],
        )
        return Backtest(archive, strategies, start, own.limits, own.thresholds).run().trades[0]

    without, levered = first_trade(1), first_trade(5)
    assert without.leverage == 1 < levered.leverage
    assert without.planned_loss < levered.planned_loss <= 20
