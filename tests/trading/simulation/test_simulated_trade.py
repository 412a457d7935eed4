from dataclasses import replace
from decimal import Decimal as D

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from market.candles import Candles
from market.clock import to_ms
from market.data.simulated import simulate
from market.pairs import Instrument, Pair, Side, exact
from tests.markets import FOUR_HOURS, NOW
from tests.plans import exits_of
from trading.model.exits import Exits
from trading.model.plan import Plan
from trading.risk.portfolio import Limits, Portfolio
from trading.risk.sizing import size, sized
from trading.simulation import simulated_trade as module
from trading.simulation.simulated_trade import SimulatedTrade, enter, follow

PAIR = Pair("SOL", "USDT", perpetual=True)
RULES = Instrument(PAIR, D("0.01"), D("0.01"), D("0.01"), D(5), D("0.001"))
PLAIN = exits_of(D(95), D(110))


def plan(exits=PLAIN, side=Side.LONG, entry=D(100)):
    return Plan(PAIR, side, "test", entry, (entry, entry), exits)


def through(*bars, exits=PLAIN, side=Side.LONG, quantity=D(2)):
    rows = [(to_ms(NOW) + i * FOUR_HOURS.ms, *bar, 1) for i, bar in enumerate(bars)]
    trade = enter(plan(exits, side), RULES, NOW, sized(plan(exits, side), RULES, quantity))
    return follow(trade, Candles.from_rows(FOUR_HOURS, rows)).position


def test_the_target_pays_less_slippage_and_both_fees():
    done = through((100, 104, 99, 103), (103, 115, 102, 114))
    assert (done.close_reason, done.entry, done.exit) == ("target", D("100.05"), D("109.94"))
    assert done.pnl == 2 * (D("109.94") - D("100.05")) - D("0.41998")
    assert done.closed_at == NOW + FOUR_HOURS.span * 1.5


def test_the_stop_wins_a_candle_that_touches_both():
    assert through((100, 120, 95, 118)).close_reason == "stop"


def test_a_gap_fills_at_the_open():
    done = through((100, 101, 99, 100), (90, 96, 89, 96))
    assert (done.exit, done.closed_at) == (D("89.95"), NOW + FOUR_HOURS.span)
    assert done.r_multiple < D("-1.9")


def test_a_short_is_the_mirror_image():
    done = through((100, 101, 89, 92), exits=exits_of(D(105), D(90)), side=Side.SHORT)
    assert (done.close_reason, done.entry, done.exit) == ("target", D("99.95"), D("90.05"))


def test_part_is_taken_at_the_target_and_the_rest_trails():
    exits = exits_of(D(95), D(110), take=D("0.5"), trail=D(6))
    bars = (100, 111, 99, 110), (110, 130, 109, 128), (128, 129, 100, 101)
    done = through(*bars, exits=exits)
    assert (done.close_reason, 2 * done.exit) == ("trailing stop", D("109.94") + D("123.93"))
    assert through(*bars, exits=exits, quantity=D("0.01")).close_reason == "target"  # too small to divide


@pytest.mark.parametrize(
    "bar", [(100, 125, 99, 124), (125, 126, 124, 125)], ids=["within a candle", "in a gap"]
)
def test_one_move_across_two_targets_takes_both(bar):
    done = through((100, 101, 99, 100), bar, exits=exits_of(D(95), D(110), take="0.25", then=D(120)))
    prices = (D("109.94"), D("119.94")) if bar[0] == 100 else (D("124.93"),) * 2
    assert [(fill.quantity, fill.price) for fill in done.exit_fills] == [
        *zip((D("0.5"), D("1.5")), prices, strict=True)
    ]


def test_a_ladder_gains_what_its_card_says_and_a_plan_without_a_target_promises_nothing():
    ladder = plan(exits_of(D(95), D(110), take="0.25", then=D(120)))
    at_the_limit = through((100, 125, 99, 124), exits=ladder.exits).pnl - 2 * D("0.05") * D("1.001")
    assert sized(ladder, RULES, D(2)).gain == at_the_limit
    assert size(plan(Exits(D(95))), RULES, Portfolio(D(1000), D(1000)), Limits()).gain is None


def test_a_deadline_sells_at_an_open_never_at_a_high():
    done = through(
        (100, 109, 99, 101), (101, 109, 99, 103), exits=replace(PLAIN, deadline=NOW.replace(hour=13))
    )
    assert (done.close_reason, done.exit) == ("deadline", D("100.94"))


def test_one_r_is_the_loss_on_the_card():
    sizing = size(plan(), RULES, Portfolio(D(1000), D(1000)), Limits())
    assert sized(plan(), RULES, sizing.quantity).loss == sizing.loss
    assert enter(plan(), RULES, NOW, sizing).position.planned_loss == sizing.loss


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.sampled_from(Side), st.integers(0, 300), st.booleans())
def test_neither_skipping_nor_resuming_from_json_changes_the_outcome(seed, side, cut, trailing):
    candles = simulate(seed, FOUR_HOURS, NOW, 300, 100)
    entry = exact(candles.open[0])
    exits = exits_of(entry - 8 * side.sign, entry + 9 * side.sign, D("0.5"), D(7), trailing)
    start, stored = enter(plan(exits, side, entry), RULES, candles.start), TypeAdapter(SimulatedTrade)
    whole = follow(start, candles)
    assert follow(stored.validate_json(stored.dump_json(follow(start, candles[:cut]))), candles) == whole
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "_next_to_matter", lambda outcome, candles, start, ruling: start)
        assert follow(start, candles) == whole
