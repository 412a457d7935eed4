"""Properties of sizing, over markets from a fraction of a cent to a hundred thousand."""

from dataclasses import replace
from decimal import Decimal

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from market.pairs import Instrument, Pair, Side
from trading.model.plan import Denial, Sizing
from trading.model.pnl import exit_price
from trading.risk.gates import drifted
from trading.risk.portfolio import Exposure, Limits, Portfolio
from trading.risk.sizing import size
from trading.strategies.plans import plan_from_levels

D = Decimal
OTHER = Pair("ETH", "USDT", perpetual=True)
SOL = Instrument(Pair("SOL", "USDT"), D("0.01"), D("0.001"), D("0.001"), D(5), D("0.001"))
FLAT = Portfolio(D(1000), D(1000))


def between(low, high, unit):
    return st.integers(low, high).map(lambda count: count * D(unit))


@st.composite
def cases(draw):
    scale, side = draw(st.integers(-8, 4)), draw(st.sampled_from(Side))
    tick, step = D(10) ** (scale - 4), D(10) ** (-scale - draw(st.integers(1, 4)))
    pair = Pair("X", "USDT", side is Side.SHORT or draw(st.booleans()))
    instrument = Instrument(pair, tick, step, step, D(5), draw(between(0, 40, "0.0001")))
    price = draw(between(10_000, 99_999, tick))
    distance = side.sign * price * draw(between(20, 200, "0.001"))
    plan = plan_from_levels(
        instrument, side, "", price, price - distance, [price + 3 * distance], (price / 2, price * 2)
    )
    limits = Limits(
        capital=draw(between(250, 25_000, 1)),
        risk_per_trade=draw(between(5, 50, "0.001")),
        positions=draw(st.integers(2, 5)),
    )
    other = Exposure(OTHER, draw(st.sampled_from(Side)), D(1), limits.capital * draw(between(0, 35, "0.001")))
    equity, cash = (limits.capital * draw(between(least, 150, "0.01")) for least in (70, 10))
    return plan, instrument, Portfolio(equity, cash, (other,)), limits


def sized(*case, **options):
    sizing = size(*case, correlated={OTHER}, **options)
    assume(isinstance(sizing, Sizing))
    return sizing


def loss_of(plan, instrument, entry, quantity):
    """Worked out apart from the code under test."""
    out = exit_price(instrument, plan.side, plan.exits.stop)
    return quantity * (abs(entry - out) + instrument.fee * entry + instrument.fee * out)


def within_limits(plan, instrument, held, limits, entry, quantity):
    basis, [other] = min(limits.capital, held.equity), held.exposures
    loss = loss_of(plan, instrument, entry, quantity)
    return (
        loss <= basis * limits.risk_per_trade
        and loss + other.risk <= basis * limits.open_risk
        and (other.side is not plan.side or loss + other.risk <= basis * limits.correlated_risk)
        and quantity * max(entry, plan.entry) * (1 + instrument.fee)
        <= min(held.cash, basis / limits.positions)
    )


@settings(max_examples=200)
@given(cases())
def test_the_size_is_the_largest_step_within_every_limit(case):
    sizing, (plan, instrument, *_) = sized(*case), case
    assert sizing.quantity % instrument.step == sizing.limit_price % instrument.tick == 0
    assert sizing.loss == loss_of(plan, instrument, sizing.limit_price, sizing.quantity)
    assert within_limits(*case, sizing.limit_price, sizing.quantity)
    assert not within_limits(*case, sizing.limit_price, sizing.quantity + instrument.step)


@given(cases(), between(1, 100, "0.01"))
def test_whatever_is_entered_can_be_sold_at_the_stop_after_a_fee_in_coins(case, share):
    sizing, (plan, instrument, *_) = sized(*case, share=share), case
    left = instrument.quantity(sizing.quantity * (1 if plan.pair.perpetual else 1 - instrument.fee))
    assert instrument.can_exit(left, exit_price(instrument, plan.side, plan.exits.stop))


@given(cases(), between(-24, 24, "0.01"), st.sampled_from([D(1), D("0.5"), D(3)]))
def test_a_tap_never_takes_more_than_its_share_of_the_card(case, drift, share):
    shown, (plan, instrument, held, limits) = sized(*case), case
    price = instrument.price(plan.entry + drift * plan.stop_distance)
    assume(not drifted(plan, price))
    richer = replace(held, equity=held.equity * 2, cash=held.cash * 2)
    sizing = sized(replace(plan, entry=price), instrument, richer, limits, share=share, shown=shown)
    assert sizing.quantity <= shown.quantity * min(share, 1)
    assert sizing.loss <= shown.loss * min(share, 1)


def long(instrument, price, stop, target):
    return plan_from_levels(instrument, Side.LONG, "", D(price), D(stop), [D(target)], (D(price), D(price)))


def test_the_minimum_is_judged_at_the_stop_and_never_reached_by_adding_risk():
    denial = size(long(SOL, 100, 95, 110), SOL, Portfolio(D(1000), D("5.22")), Limits())
    assert denial == Denial(
        "minimum order",
        "The exchange's minimum for this trade is 0.054 SOL (5.40 USDT); free cash allows 0.052",
    )


def test_a_tick_too_coarse_for_the_stop_is_refused():
    coarse = replace(SOL, tick=D("1e-8"), step=D(1))
    assert "too coarse" in size(long(coarse, "3e-8", "2e-8", "9e-8"), coarse, FLAT, Limits()).reason


def test_the_exchanges_maximum_binds():
    capped = replace(SOL, step=D("0.01"), max_quantity=D("0.29"))
    assert size(long(capped, 100, 95, 110), capped, FLAT, Limits()).quantity == D("0.29")


def test_an_account_with_nothing_left_is_denied():
    assert isinstance(size(long(SOL, 100, 95, 110), SOL, Portfolio(D(-5), D(-5)), Limits()), Denial)
