"""Properties of the exit rules."""

from dataclasses import replace
from decimal import Decimal

from hypothesis import given
from hypothesis import strategies as st

from market.candles import Bar
from market.pairs import Instrument, Pair, Side
from tests.markets import NOW
from tests.plans import exits_of
from trading.model.exits import TRAIL_STEP, CloseReason, Sell, Tick, reactions
from trading.model.ladder import Target
from trading.model.order import Fill, Order, OrderStatus, Role
from trading.model.plan import Plan
from trading.model.pnl import Funding
from trading.model.position import Entry, Position, Source
from trading.risk.sizing import unsound_distance
from trading.simulation.fills import prices_within
from trading.strategies.plans import TAKE, with_runner, with_targets

D = Decimal
SOL = Instrument(Pair("SOL", "USDT", True), D("0.01"), D("0.001"), D("0.001"), D(5), D("0.001"))
sides = st.sampled_from(Side)
prices = st.integers(8_000, 12_000).map(lambda cents: D(cents) / 100)


def exits_for(side, **terms):
    return exits_of(D(100 - 5 * side.sign), D(100 + 10 * side.sign), **terms)


@given(sides, st.lists(prices, min_size=5, max_size=30), st.booleans())
def test_a_trail_only_tightens_keeps_its_distance_and_takes_profit_once(side, path, from_the_start):
    exits, sales = exits_for(side, take=D("0.5"), trail=D(3), trailing=from_the_start), 0
    for price in path:
        tick, before = Tick(SOL, side, D(100), price, NOW), exits
        if side.is_stopped(price, exits.stop):
            assert list(reactions(exits, tick)) == []
            continue
        while reaction := next(reactions(exits, tick), None):
            sold = isinstance(reaction, Sell)
            exits, sales = (exits.after_target(), sales + reaction.share) if sold else (reaction, sales)
        assert (exits.stop - before.stop) * side.sign >= 0
        assert exits.stop == before.stop or (price - exits.stop) * side.sign == 3
        if from_the_start or sales:
            assert (price - exits.stop) * side.sign < 3 * (1 + TRAIL_STEP)
        else:
            assert exits == before
    assert sales == (D("0.5") if not exits.targets else 0)


@given(sides, st.lists(prices, min_size=4, max_size=4))
def test_a_candle_that_touches_the_stop_offers_nothing_better(side, four):
    low, one, other, high = sorted(four)
    exits, bar = exits_for(side), Bar(NOW, one, high, low, other)
    met = list(prices_within(bar, side, lambda: exits))
    assert all(low <= price <= high or price == exits.targets[0].price for price in met)
    if ((low if side is Side.LONG else high) - exits.stop) * side.sign <= 0:
        [price] = met
        assert (price - exits.stop) * side.sign <= 0


@given(sides)
def test_a_deadline_sells_all(side):
    exits = exits_for(side, take=D("0.5"), deadline=NOW)
    assert list(reactions(exits, Tick(SOL, side, D(100), None, NOW))) == [Sell(1, CloseReason.DEADLINE)]


@given(sides, prices, st.none() | prices, st.integers(-300, 300))
def test_break_even_loses_nothing_after_a_part_sale_and_funding(side, entry, half_sold_at, cents):
    def filled(role, quantity, price):
        fill = Fill(role, NOW, quantity, price, quantity * price * SOL.fee)
        return Order(role, SOL.pair, side, role, quantity, price, NOW, OrderStatus.FILLED, fills=(fill,))

    plain = Position.opening(
        1, Source.OWNER, Entry(Plan(SOL.pair, side, "", entry, (), exits_for(side)), None), SOL, NOW
    )
    plain = plain.with_order(filled(Role.ENTRY, D(2), entry))
    position = plain.with_order(filled(Role.EXIT, D(1), half_sold_at)) if half_sold_at else plain
    position = replace(position, payments=(Funding("1", NOW, D(cents) / 100),))
    stop = position.break_even
    assert min(position.pnl_if_sold(stop), plain.pnl_if_sold(stop)) >= 0
    looser = stop - side.sign * 2 * SOL.tick
    assert min(position.pnl_if_sold(looser), plain.pnl_if_sold(looser)) < 0


@given(sides, st.lists(st.none() | prices | st.just(D(100)), max_size=5))
def test_a_runners_trail_stays_sound_and_within_its_plan_wherever_the_target_goes(side, moves):
    plan = with_runner(Plan(SOL.pair, side, "", D(100), (), exits_for(side)), SOL)
    exits = plan.exits
    for price in moves:
        exits = with_targets(exits, (Target(price, TAKE),) if price else (), plan, SOL)
        assert exits.trail.distance <= plan.exits.trail.distance
        assert unsound_distance("trail", exits.trail.distance, plan.entry, SOL) is None
        if price and (way := (price - 100) * side.sign) > 1:
            assert exits.trail.distance < way  # so the stop is in profit at the target
    assert with_targets(exits, plan.exits.targets, plan, SOL) == plan.exits
