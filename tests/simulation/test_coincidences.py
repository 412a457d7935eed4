"""Two mishaps at once, each of a kind that only one seed in thousands draws."""

import asyncio
from contextlib import suppress
from decimal import Decimal as D

import pytest

from market.errors import Unavailable, UserError
from market.pairs import Side
from tests.simulation import conditions
from tests.simulation.test_plans import sales, stops, trade
from tests.simulation.world import PERP, SOL, World
from trading.broker import StopMove
from trading.execution.reconciliation.questions import Resolution
from trading.model.position import Discrepancy


async def holding_their_own(world):
    world.engine.spot["SOL"] = D(20)
    await world.cycle(61)


@pytest.mark.parametrize("denied_for", [1, 3, 9], ids=["briefly", "for long", "until given up"])
@pytest.mark.parametrize(("answer", "left"), [(Resolution.GONE, 1), (Resolution.ACCEPT, 3)])
async def test_a_sale_before_the_first_stop_is_asked_about(world, denied_for, answer, left):
    await holding_their_own(world)
    world.line.unlisted_for *= denied_for
    world.line.faults["order"].append("unlisted")
    card = await trade(world, stop=97, targets=(110,), coins=3)
    await world.live(3)
    world.engine.place(SOL, False, 2)
    await world.live(130)
    assert (await world.desk.positions.get(card.id)).discrepancy is Discrepancy.SOLD
    await world.service.executor.answer(card.id, Discrepancy.SOLD, answer)
    await world.live(5)
    assert stops(world) == [(left, 97)]


async def test_a_sale_while_an_addition_is_given_up_for_lost_is_asked_about(world):
    await holding_their_own(world)
    card = await trade(world, stop=97, targets=(110,), coins=1)
    world.line.unlisted_for *= 20
    world.line.faults["order"].append("unlisted")
    await trade(world, coins=2)
    await world.cycle(10, times=6)
    world.engine.place(SOL, False, 2)
    await world.cycle(10, times=20)
    assert (await world.desk.positions.get(card.id)).discrepancy is Discrepancy.SOLD
    assert stops(world) == [(1, 97)]


async def test_a_purchase_that_the_balance_already_showed_is_not_counted_twice(world):
    await holding_their_own(world)
    world.engine.fees_in = "quote"
    world.engine.place(SOL, True, 5)
    await world.service.reconciler.compare(at_once=True)
    await trade(world, stop=97, targets=(110,), coins=1)
    world.engine.cancel(*world.engine.working())
    await world.live(60)
    assert (stops(world), world.told("mismatch")) == ([(1, 97)], [])


async def test_most_of_an_entry_that_hardly_filled_is_not_taken_for_fees(tmp_path):
    async with World(tmp_path, "okx") as world:
        await world.cycle()
        world.engine.fees_in, world.engine.markets[SOL].depth = "quote", [(0, "0.04")]
        card = await world.open(SOL)
        world.engine.cancel(*world.engine.working(), "expired")
        world.engine.spot["SOL"] -= D("0.03")
        await world.live(60)
        position = await world.desk.positions.get(card.id)
        assert (position.open_qty, position.discrepancy) == (D("0.04"), Discrepancy.MISSING)


async def test_a_trade_that_the_exchange_names_as_the_owners_is_booked_beside_a_lost_sale(world):
    card = await trade(world, PERP, Side.SHORT, stop=103, targets=(96, 90), coins=3)
    await world.live(5)
    world.engine.place(PERP, True, 1, reduce_only=True)
    world.line.faults["order"].append("lost request")
    await world.desk.positions.close_part(card.id, D("0.1"), D(3))
    await world.live(20)
    assert (stops(world), world.told("mismatch")) == ([(-world.engine.held(PERP), 103)], [])
    assert (await world.desk.positions.get(card.id)).open_qty == -world.engine.held(PERP)


async def test_a_stop_that_the_band_refuses_at_an_old_price_goes_to_its_edge(tmp_path):
    async with World(tmp_path, band=D("0.06")) as world:
        await world.cycle()
        await trade(world, stop=97, targets=(120,), coins=1)
        world.engine.move(SOL, 108)
        world.engine.cancel(*world.engine.working(), "expired")
        await world.cycle(1, times=15)  # with no quote on the stream
        assert (sales(world), stops(world)) == ([], [(1, D("102.17"))])


async def test_a_step_follows_a_refused_move_once_another_has_worked(world):
    world.broker.stop_move = StopMove.AMEND
    await trade(world, stop=97, targets=(104, 110), coins=2)
    await world.live(5)
    world.line.faults["order"].append("refused")
    await world.move(SOL, 105)
    await world.live(10)
    [(quantity, trigger)] = stops(world)
    assert (quantity, round(trigger)) == (1, 100)


async def test_a_lift_to_the_bands_edge_that_comes_to_nothing_leaves_the_step_due(tmp_path):
    async with World(tmp_path, stop_move=StopMove.AMEND, band=D("0.06")) as world:
        await world.cycle()
        await trade(world, stop=99, targets=(103, 108, 120), coins=3)
        world.line.faults["order"].extend([None, None, "refused"])  # the smaller stop, the sale, the step
        await world.move(SOL, 103)
        await world.live(5)
        assert stops(world) == [(2, 99)]
        world.line.down = {"amend"}
        await world.move(SOL, 108)
        await world.move(SOL, 101)
        world.line.down = set()
        await world.cycle(30, times=12)
        [(quantity, trigger)] = stops(world)
        assert (quantity, round(trigger)) == (2, 100)


async def test_a_close_does_not_wait_for_the_rest_of_a_ladder(world):
    card = await trade(world, stop=97, targets=(103, 104, 105, 120), coins=3)
    world.line.latency = 1
    world.engine.move(SOL, 106)
    await world.feed.quote(SOL)
    world.host.spawn(world.show(SOL))
    await asyncio.sleep(1)
    await world.desk.positions.close(card.id)
    assert sales(world) == [D("0.75"), D("2.25")]


@pytest.mark.parametrize(("dies", "alarms"), [("after place", 0), ("before place", 1)])
async def test_a_stop_sent_just_before_a_kill_is_looked_up_before_any_alarm(world, monkeypatch, dies, alarms):
    card, step = await world.card(SOL), world.machine.step

    def dying(name):
        world.machine.dead |= name == dies and dies in world.machine.steps  # the first was the entry's
        step(name)

    with monkeypatch.context() as patch:
        patch.setattr(world.machine, "step", dying)
        await world.run(world.tap(card))
    await world.host.stop()
    await world.wait(600)
    await world.restart()
    world.line.latency = 3 if alarms else 0.3
    await world.live(10)
    assert len(world.told("unprotected")) == alarms
    await world.live(30)
    await conditions.guarded(world, alerts_count=False)


async def test_the_owners_stop_is_noticed_once_they_say_that_the_coins_are_there(world):
    await holding_their_own(world)
    card = await trade(world, stop=97, targets=(110,), coins=3)
    await world.live(40)
    world.engine.cancel(*world.engine.working())
    world.engine.place(SOL, False, 3)
    world.engine.place(SOL, False, 3, trigger=98)
    await world.live(60)
    await world.service.executor.answer(card.id, Discrepancy.SOLD, Resolution.ACCEPT)
    await world.live(5)
    assert (await world.desk.positions.get(card.id)).discrepancy is Discrepancy.OWNER_ORDER
    assert [order.trigger for order in world.engine.orders if order.trigger] == [97, 98]  # no third, ever


@pytest.mark.parametrize("depth", [[(0, 1)], []], ids=["sold some", "sold nothing"])
async def test_the_rest_of_a_stop_that_fired_does_not_fall_back_on_an_older_one(world, depth):
    card = await trade(world, PERP, stop=95, targets=(120,), coins=3)
    await world.move(PERP, 104)
    await world.live(5)
    world.line.down = {"cancel"}
    await world.desk.positions.move_stop(await world.desk.positions.get(card.id), D(103))
    await world.live(2)
    world.engine.markets[PERP].depth = depth
    await world.move(PERP, "102.5")
    world.engine.markets[PERP].depth = None
    await world.live(20)
    assert world.engine.held(PERP) == 0


async def test_a_stop_that_once_sold_a_part_does_not_pull_a_later_one_back(world):
    await holding_their_own(world)
    card = await trade(world, stop=97, targets=(120,), coins=3)
    await world.live(40)
    world.engine.markets[SOL].depth = [(0, 1)]
    world.engine.move(SOL, "96.9")
    world.engine.markets[SOL].depth = None
    await world.move(SOL, 99)
    await world.live(40)
    await world.move(SOL, 108)
    await world.desk.positions.move_stop(await world.desk.positions.get(card.id), D(105))
    await world.live(10)
    world.engine.cancel(*world.engine.working())
    world.engine.place(SOL, False, 2, trigger=90)
    await world.live(20)
    await world.service.executor.answer(card.id, Discrepancy.OWNER_ORDER, Resolution.ACCEPT)
    await world.live(10)
    assert stops(world) == [(2, 90), (2, 105)]


@pytest.mark.parametrize("also_down", [(), ("cancel",)], ids=["answered", "unanswered"])
async def test_a_cancel_does_not_put_off_the_alarm_for_a_stop_that_had_gone(tmp_path, also_down):
    async with World(tmp_path, stop_move=StopMove.AMEND) as world:
        await world.cycle()
        await trade(world, stop=99, targets=("101.9",), coins=1)
        await world.live(20)
        world.line.down = {"look_up", "open_stops", "open_orders", *also_down}
        world.engine.cancel(*world.engine.working(), "expired")
        await world.live(3)
        await world.move(SOL, "101.95")
        await world.live(7)
        assert len(world.told("unprotected")) == 1


async def test_an_ask_alone_does_not_bring_price_back_to_a_dip_that_it_fell_through(tmp_path):
    async with World(tmp_path, "binance") as world:
        await world.cycle()
        await trade(world, at=("99.3", "99.6"), stop=96, targets=(110,))
        await world.move(SOL, "98.8")
        world.engine.markets[SOL].shown = {"ask": "99.5"}
        await world.run(world.show(SOL))
        await world.live(3)
        assert world.engine.orders == []
        await world.move(SOL, "99.4")
        await world.live(3)
        assert len(stops(world)) == 1


async def test_a_target_that_fills_at_a_limit_of_five_figures_is_taken_once(tmp_path):
    async with World(tmp_path, "hyperliquid") as world:
        await world.cycle()
        await trade(world, pair := world.pairs[0], stop=97, targets=("103.27", 120), coins=2)
        await world.live(5)
        world.exchange.fail(lambda: world.engine.move(pair, "102.94"), "place")
        await world.move(pair, "103.3")
        await world.live(5)
        await world.move(pair, "103.3")
        await world.live(15)
        assert sales(world) == [1]


async def test_a_targets_sale_that_a_close_overtook_is_not_made_again_once_the_close_is_off(world):
    card = await trade(world, PERP, stop=97, targets=(102, 120), coins=2)
    await world.live(5)
    world.line.down = {"look_up"}
    world.line.faults["order"].append("lost reply")
    await world.move(PERP, "101.5")
    await world.move(PERP, 102)
    with suppress(UserError, Unavailable):
        await world.desk.positions.close(card.id)
    world.engine.cancel(*world.engine.working())
    theirs = world.engine.place(PERP, False, 1, trigger=98, reduce_only=True)
    world.line.down = set()
    await world.live(30)
    world.engine.cancel(theirs)
    await world.cycle(20, times=6)
    assert sales(world) == [1]


@pytest.mark.parametrize("pair", [SOL, PERP], ids=["spot", "perpetual"])
async def test_a_close_that_is_off_before_the_targets_fills_are_listed_leaves_it_taken(world, pair):
    card = await trade(world, pair, stop=97, targets=(102, 120), coins=2)
    await world.live(5)
    await world.move(pair, "101.5")
    world.broker.trade_lag = 40
    await world.move(pair, 102)
    await world.desk.positions.close(card.id)
    await world.restart()
    world.engine.cancel(*world.engine.working())
    theirs = world.engine.place(pair, False, 1, trigger=98, reduce_only=pair.perpetual)
    await world.live(60)
    world.engine.cancel(theirs)
    await world.cycle(20, times=6)
    assert sales(world) == [1]
    assert any("No more closed" in text for text in world.told("reduced"))


async def test_a_target_that_had_sold_most_of_its_share_before_a_close_stays_taken(world):
    card = await trade(world, PERP, stop=97, targets=(102, 120), coins=2)
    await world.live(5)
    await world.move(PERP, "101.5")
    world.engine.markets[PERP].depth = [(0, "0.8")]
    world.line.faults["order"].extend([None, "lost request"])
    world.line.down = {"look_up"}
    await world.move(PERP, 102)
    world.engine.markets[PERP].depth = None
    await world.desk.positions.close(card.id)
    world.engine.cancel(*world.engine.working())
    theirs = world.engine.place(PERP, False, "1.2", trigger=98, reduce_only=True)
    world.line.down = {"place"}
    await world.live(30)
    world.line.down = set()
    world.engine.cancel(theirs)
    await world.cycle(20, times=6)
    assert sales(world) == [D("0.8")]


async def test_a_denied_stop_whose_sale_is_listed_is_not_sold_a_second_time(tmp_path):
    async with World(tmp_path, "okx") as world:
        await holding_their_own(world)
        world.line.unlisted_for *= 9
        world.line.faults["order"].extend([None, "unlisted"])
        await trade(world, stop=99, targets=(110,), coins=1)
        await world.live(3)
        world.engine.stops_stall = True
        await world.move(SOL, "98.5")
        await world.live(15)
        world.engine.stops_stall = False
        await world.move(SOL, "98.4")
        await world.live(100)
        assert (sales(world), world.engine.spot["SOL"]) == ([1], 20)
