"""The path of a closed trade, from candles whose right answers can be read off."""

import random
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal as D

import pytest

from market.candles import Candles
from market.clock import MINUTE, Timeframe, to_ms
from market.pairs import Instrument, Pair, Side
from tests.markets import NOW
from tests.plans import exits_of
from trading.analytics.lessons import Alternatives, Condition, Lesson, Remedy, Status, judged
from trading.analytics.post_mortem import post_mortem, stop_path
from trading.analytics.shadow_book import EntryFeatures
from trading.model.exits import CloseReason
from trading.model.order import Fill, Order, OrderStatus, Role
from trading.model.plan import Plan, Sizing
from trading.model.position import Entry, Position, Source

PAIR, HOUR, SPAN = Pair("SOL", "USDT", perpetual=True), Timeframe(60), timedelta(hours=2)
RULES = Instrument(PAIR, D("0.01"), D("0.001"), D(0), D(0), D(0))


def at(minute):
    return NOW + timedelta(minutes=minute)


def order(role, price, minute, side=Side.LONG, status=OrderStatus.FILLED, **more):
    key, filled = f"{role} {minute}", status is OrderStatus.FILLED
    fills = (Fill(key, at(minute), D(1), D(price), D(0)),) * filled
    return Order(key, PAIR, side, role, D(1), D(price), at(minute), status, fills=fills, **more)


def trade(left=95, minute=150.5, reason=CloseReason.STOP, side=Side.LONG):
    """One coin at 100 in minute 30, with a stop 5 away and a target 10 away. R is 5."""
    exits = exits_of(D(100 - 5 * side.sign), D(100 + 10 * side.sign))
    plan = Plan(PAIR, side, "pullback", D(100), (D(99), D(101)), exits)
    entry = Entry(plan, Sizing(D(1), D(100), D(100), D(5), D(10)))
    position = Position.opening(1, Source.OWNER, entry, RULES, at(30.5))
    orders = order(Role.ENTRY, 100, 30.5, side), order(Role.EXIT, left, minute, side, reason=reason)
    return position.with_order(*orders).closed(D(left), at(minute))


def minutes(wicks, side=Side.LONG):
    """Six hours at 100, with a wick to a price in some minutes. A short gets the mirror image."""
    reached = (100 + (wicks.get(minute, 100) - 100) * side.sign for minute in range(360))
    rows = [(to_ms(at(n)), 100, max(price, 100), min(price, 100), 100, 1) for n, price in enumerate(reached)]
    return Candles.from_rows(MINUTE, rows)


def studied(position, *runs, minute=360, earlier=None):
    return post_mortem(position, runs, SPAN, at(minute), earlier)


@pytest.mark.parametrize("side", Side)
def test_a_wick_through_the_stop_and_then_the_target(side):
    fine = minutes({10: 120, 20: 80, 40: 106, 150: 94, 170: 111, 200: 90, 300: 130}, side)
    found = studied(trade(100 - 5 * side.sign, side=side), fine.resample(HOUR), fine)
    assert (found.best, found.best_r, found.best_at) == (100 + 6 * side.sign, 1.2, at(41))
    assert (found.worst_r, found.unseen_seconds) == (-1, 60)
    assert (found.after_best_r, found.after_worst_r, found.complete) == (3.2, -1, True)
    assert (found.target_at, found.worst_before_target_r, found.wicked) == (at(171), -0.2, True)
    assert (found.wider_stop_r, found.early_profit_r) == (pytest.approx(10 / 7.5, abs=1e-4), 1)


@pytest.mark.parametrize(
    ("wicks", "reached", "wider"),
    [({160: 92, 170: 111}, True, -1), ({160: 92}, False, -1), ({}, False, 0), ({271: 111}, False, 0)],
)
def test_a_stop_that_was_right_or_a_target_that_came_too_late_is_no_wick(wicks, reached, wider):
    found = studied(trade(), minutes({150: 95} | wicks))
    assert (bool(found.target_at), found.wicked, found.wider_stop_r) == (reached, False, wider)


def test_within_one_candle_the_worse_price_comes_first():
    found = studied(trade(), minutes({185: 111, 190: 92}).resample(HOUR))
    assert (found.target_at, found.worst_before_target, found.wicked) == (at(240), 92, False)


def test_coarse_candles_lend_nothing_from_outside_the_trade_and_say_what_they_miss():
    fine = minutes({10: 120, 40: 106, 70: 103, 150: 94, 170: 111})
    found = studied(trade(), fine.resample(HOUR))
    assert (found.best, found.worst, found.unseen_seconds) == (103, 95, 3600)


def test_what_fine_candles_showed_outlives_them():
    fine = minutes({40: 106, 150: 94, 170: 111, 200: 90})
    first = studied(trade(), fine.closed_by(at(175)), minute=175)
    assert (first.complete, first.wider_stop_r) == (False, None)
    assert studied(trade(), fine.resample(HOUR), earlier=first).wicked
    assert studied(trade(), fine.resample(HOUR), earlier=first).best == 106


def test_a_paper_stop_dated_at_its_candles_end_does_not_take_in_what_followed_the_hit():
    fine = minutes({130: 93, 140: 112})
    found = studied(trade(minute=180), fine.resample(HOUR), fine)
    assert (found.best, found.worst, found.after_worst, found.target_at) == (100, 95, 93, at(141))


def test_a_winner_has_no_target_left_and_would_have_made_less_either_way():
    found = studied(trade("109.95", reason=CloseReason.TARGET), minutes({200: 120}))
    assert (found.target, found.wicked, found.after_best) == (None, False, 120)
    assert (found.wider_stop_r, found.early_profit_r) == (pytest.approx(9.95 / 7.5, abs=1e-4), 1)


def test_what_adopted_coins_once_cost_is_no_excursion():
    position = trade()
    position = replace(position, entries=(replace(position.entries[0], adopted=True),))
    found = studied(position.with_order(order(Role.ENTRY, 40, 30.5)), minutes({40: 106}))
    assert (found.best_r, found.worst, found.wider_stop_r) == (1.2, 95, None)


def test_without_candles_there_is_no_record():
    assert studied(trade(), minutes({}).since(at(200))) is None


def test_the_stops_path_has_replaced_and_amended_stops_and_no_refused_one():
    ended = {"status": OrderStatus.CANCELED, "rested": True}
    position = trade(102, reason=CloseReason.TRAILING_STOP).with_order(
        order(Role.STOP, 98, 31, **ended),  # it was placed at 95
        order(Role.AMEND, 98, 50, status=OrderStatus.APPLIED, replaces="stop 31"),
        order(Role.STOP, 98, 60, **ended),
        order(Role.STOP, 105, 70, status=OrderStatus.REJECTED),
        order(Role.STOP, 102, 80, **ended),
    )
    assert stop_path(position) == [(at(30.5), 95), (at(50), 98), (at(80), 102)]


@pytest.mark.parametrize(("gain", "status"), [(0.4, Status.CONFIRMED), (0, Status.RETIRED)])
def test_a_remedy_is_judged_by_what_it_adds_to_later_trades_that_fit(gain, status):
    dice, lesson = random.Random(1), Lesson("Wider", "exit", NOW, Condition(setup="pullback"), 1)

    def made(day, setup, mean):
        features = EntryFeatures("SOL", "trending", setup, {})
        return Alternatives(NOW + timedelta(days=day), features, {Remedy.WIDER_STOP: dice.gauss(mean, 1)})

    trades = [made(day, "pullback", gain if day > 0 else 9) for day in range(-50, 121)]
    trades += [made(day, "breakout", -9) for day in range(50)]
    verdict = judged(replace(lesson, remedy=Remedy.WIDER_STOP), [], NOW, trades)
    assert (verdict.status, verdict.evidence.count) == (status, 120)
