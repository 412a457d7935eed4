"""Armed plans, ladders, additions and adoptions, one mishap at a time."""

import asyncio
from datetime import timedelta
from decimal import Decimal as D

import pytest

from market.errors import UserError
from market.pairs import Side
from tests.simulation import conditions
from tests.simulation.world import PERP, SOL, World
from trading.broker import StopMove
from trading.execution.reconciliation.questions import Resolution
from trading.model.plan import SizeRequest, SizeUnit
from trading.model.position import Discrepancy
from trading.model.proposal import Origin
from trading.model.terms import EntryTerms, Level, Rung, Terms, Way

STOP_MOVES = pytest.mark.parametrize("stop_move", [StopMove.AMEND, StopMove.REPLACE], ids=str)


def terms(stop=None, targets=None, coins=None, at=None):
    return Terms(
        entry=at and EntryTerms(Way.AT, tuple(map(D, at))),
        stop=stop and Level(D(stop)),
        targets=targets and tuple(Rung(Level(D(price))) for price in targets),
        size=coins and SizeRequest(SizeUnit.COINS, D(coins)),
    )


async def trade(world, pair=SOL, side=Side.LONG, **said):
    world.engine.fees_in = "quote"
    return await world.tap(await world.desk.analysis.propose(pair, side, terms(**said), Origin.OWNER))


async def offer(world, paid=None, **said):
    world.engine.spot["SOL"] += 5
    return await world.desk.adoptions.offer(SOL, Side.LONG, D(2), paid, terms(**said))


def stops(world):
    return [(order.quantity, order.trigger) for order in world.engine.working() if order.trigger]


def sales(world):
    return [order.filled for order in world.engine.orders if order.filled and not order.buys]


@STOP_MOVES
async def test_one_tick_across_two_targets_sells_each_share_and_steps_twice(world, stop_move):
    world.broker.stop_move = stop_move
    await trade(world, stop=97, targets=(104, 106, 110), coins=3)
    await world.move(SOL, 107)
    await world.live(10)
    assert (sales(world), stops(world)) == ([1, 1], [(1, 104)])
    await conditions.reconciled(world)


async def test_one_tick_across_two_targets_of_a_short(world):
    await trade(world, PERP, Side.SHORT, stop=103, targets=(96, 94, 90), coins=3)
    await world.move(PERP, 93)
    await world.live(10)
    assert [order.filled for order in world.engine.orders if order.filled and order.buys] == [1, 1]
    assert stops(world) == [(1, 96)]


@pytest.mark.parametrize("watching", [True, False], ids=["seen", "while down"])
async def test_a_gap_through_zone_and_stop_voids_the_plan_and_buys_nothing(world, watching):
    card = await trade(world, at=(97, 98), stop=95, targets=(106,))
    assert card.armed
    if not watching:
        await world.host.stop()
    await world.wait(90)
    world.engine.move(SOL, 94)
    await (world.live(3) if watching else world.wait(90))
    if watching:
        await world.run(world.show(SOL))
    world.engine.move(SOL, "97.5")
    if not watching:
        await world.restart()
    await world.live(10)
    assert ((await world.desk.cards.get(card.id)).state, world.engine.orders) == ("void", [])


async def test_an_ask_alone_is_no_breakout(tmp_path):
    async with World(tmp_path, "binance") as world:
        await world.cycle()
        await trade(world, at=(103,), stop=101, targets=(110,))
        world.engine.markets[SOL].shown = {"ask": "103.2"}
        await world.run(world.show(SOL))
        await world.live(3)
        assert world.engine.orders == []
        await world.move(SOL, "103.2")
        await world.live(3)
        assert len(stops(world)) == 1


async def test_a_plan_that_fired_after_the_backup_does_not_fire_again(world):
    await trade(world, at=(99,), stop=96, targets=(106,))
    backup = world.machine.disk.serialize()
    await world.move(SOL, "98.5")
    await world.live(3)
    world.engine.cancel(*world.engine.working())
    await world.restart(backup)
    await world.live(10)
    assert [order.kind for order in world.engine.orders] == ["limit buy", "stop sell"]
    [told] = world.told("order ended")
    assert "/adopt" in told
    assert "Nothing was traded" not in told


async def test_a_plan_whose_price_was_gone_is_armed_again_and_fills_once(world, monkeypatch):
    card, enter = await trade(world, at=(99,), stop=96, targets=(106,)), world.service.executor.enter

    async def gone_first(*arguments):
        world.engine.move(SOL, "99.6")
        return await enter(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(world.service.executor, "enter", gone_first)
        await world.move(SOL, "98.9")
        await world.live(6)
    await world.restart()
    [again] = world.desk.cards.armed()
    assert (again.sizing, again.expires_at) == (card.sizing, card.expires_at)
    await world.move(SOL, "98.5")
    await world.live(20)
    assert [bool(order.filled) for order in world.engine.orders if order.buys] == [False, True]
    assert world.desk.cards.armed() == []
    await conditions.reconciled(world)


async def test_a_pause_that_begins_as_a_plan_fires_holds_it(world, monkeypatch):
    card, enter = await trade(world, at=(99,), stop=96, targets=(106,)), world.service.executor.enter

    async def paused_first(*arguments):
        await world.desk.gates.pause("by /pause")
        return await enter(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(world.service.executor, "enter", paused_first)
        await world.move(SOL, "98.5")
        await world.live(5)
    assert (await world.desk.cards.get(card.id)).armed
    assert (world.engine.orders, len(world.told("held back"))) == ([], 1)
    await world.desk.gates.resume()
    await world.live(5)
    assert len(stops(world)) == 1


async def test_a_target_waits_for_the_fills_of_an_addition_and_sells_its_share_of_both(world):
    await trade(world, stop=97, targets=(104, 110), coins=1)
    world.broker.trade_lag = 20
    await trade(world, coins=1)
    await world.move(SOL, 105)
    await world.live(60)
    assert sales(world) == [1]
    assert [quantity for quantity, _ in stops(world)] == [1]


async def test_a_part_closed_before_an_addition_is_booked_does_not_grow(world):
    card = await trade(world, stop=97, targets=(110,), coins=1)
    world.broker.trade_lag = 20
    await trade(world, coins=1)
    await world.desk.positions.close_part(card.id, D("0.5"), D(1))
    await world.live(60)
    assert (sales(world), stops(world)) == ([D("0.5")], [(D("1.5"), 97)])


async def test_the_stop_grows_with_an_addition_without_waiting_for_the_account(world):
    await trade(world, stop=97, targets=(110,), coins=1)
    await world.live(10)
    world.line.down = {"holdings", "open_orders", "trades"}
    await trade(world, coins=1)
    assert stops(world) == [(2, 97)]


async def test_a_question_while_a_targets_fills_are_late_does_not_sell_it_twice(world):
    card = await trade(world, PERP, stop=97, targets=(104, 110), coins=2)
    world.broker.trade_lag = 40
    await world.move(PERP, 105)
    await world.live(3)
    world.engine.cancel(*world.engine.working())
    theirs = world.engine.place(PERP, False, 1, trigger=101, reduce_only=True)
    await world.live(60)
    await world.service.executor.answer(card.id, Discrepancy.OWNER_ORDER, Resolution.LEAVE)
    world.broker.trade_lag = 0
    world.engine.cancel(theirs)
    await world.live(60)
    assert (sales(world), stops(world)) == ([1], [(1, 101)])


async def test_targets_cannot_be_changed_while_one_is_being_sold(world):
    card = await trade(world, stop=97, targets=(104, 110), coins=2)
    world.broker.trade_lag = 20
    await world.move(SOL, 105)
    position = await world.desk.positions.get(card.id)
    with pytest.raises(UserError, match="is being taken"):
        await world.desk.positions.move_targets(position, terms(targets=(106, 108, 112)))


@pytest.mark.parametrize("paid", [None, D(80), D(120)])
async def test_an_adopted_ladder_steps_to_the_price_at_its_adoption(world, paid):
    await world.tap(await offer(world, paid, stop=97, targets=(104, 110)))
    assert (sales(world), stops(world)) == ([], [(2, 97)])
    await world.move(SOL, 105)
    await world.live(10)
    [(quantity, trigger)] = stops(world)
    assert (quantity, round(trigger)) == (1, 100)


async def test_an_adoption_under_a_fast_clock_still_ends_by_its_stop(world):
    world.clock.offset = timedelta(minutes=2)
    card = await world.tap(await offer(world, stop=97))
    world.clock.offset = timedelta()
    await world.move(SOL, 96)
    await world.live(10)
    assert (await world.desk.positions.get(card.id)).close_reason == "stop"


async def test_the_coins_of_a_lost_entry_cannot_be_adopted(world):
    card = await offer(world, stop=97)
    world.line.unlisted_for *= 9
    world.line.faults["order"].append("unlisted")
    await world.open(SOL)
    await world.cycle(10, times=4)
    with pytest.raises(UserError, match="may yet turn up"):
        await world.tap(card)
    with pytest.raises(UserError, match="may yet turn up"):
        await offer(world, stop=97)


async def test_an_adoption_sells_nothing_if_price_passes_its_stop_while_the_account_is_read(world):
    card = await offer(world, stop=97)
    world.line.faults["open_orders"].append(lambda: world.engine.move(SOL, 96))
    with pytest.raises(UserError, match="past that stop"):
        await world.tap(card)
    await world.live(5)
    assert world.engine.orders == []


async def test_a_release_waits_for_the_fills_of_a_sale(world):
    card = await world.tap(await offer(world, stop=97, targets=(104, 110)))
    world.broker.trade_lag = 20
    await world.move(SOL, 105)
    with pytest.raises(UserError, match="fills are not in yet"):
        await world.desk.positions.write_off(card.id)
    assert len(stops(world)) == 1
    await world.live(30)
    await world.desk.positions.write_off(card.id)
    assert (world.engine.held(SOL), world.engine.working()) == (4, [])
    assert "The 1 SOL are yours again" in world.told("closed")[0]


async def test_a_stop_move_that_arrives_late_is_not_undone(world):
    position = await world.open(SOL)
    late = world.line.late

    def overtaken():
        """The first request arrives just before the second."""
        _, (stop, order), _ = late.pop()
        replacing = world.engine.find(id=stop.exchange_id)
        terms = {"trigger": order.price, "client_id": order.client_id, "replacing": replacing}
        world.engine.place(SOL, False, order.quantity, **terms)

    world.line.faults["order"].extend(["late", overtaken])
    await world.desk.positions.move_stop(position, D(98))
    await world.cycle(2, times=10)
    assert (late, [trigger for _, trigger in stops(world)]) == ([], [98])


async def test_the_owners_stop_is_recognised_although_the_exchange_denies_ours(world):
    world.engine.spot["SOL"], world.line.unlisted_for = D(20), 9 * world.line.unlisted_for
    await world.cycle(61)
    position = await world.open(SOL)
    await world.live(6)
    [ours] = world.engine.working()
    world.line._unlisted[ours.client_id] = world.time.now() + world.line.unlisted_for
    world.engine.cancel(ours)
    theirs = world.engine.place(SOL, False, position.sellable_qty, trigger=97)
    await asyncio.sleep(2)
    await world.service.executor.sync(position.id)
    await world.live(20)
    assert world.engine.working() == [theirs]


@pytest.mark.parametrize("own", [0, 20])
async def test_an_addition_given_up_for_lost_gets_its_stop_when_it_turns_up(world, own):
    world.engine.spot["SOL"], world.line.unlisted_for = D(own), 20 * world.line.unlisted_for
    await world.cycle(61)
    await trade(world, stop=97, targets=(110,), coins=1)
    world.line.faults["order"].append("unlisted")
    await trade(world, coins=1)
    await world.cycle(10, times=26)
    assert (stops(world), world.told("mismatch")) == ([(2, 97)], [])
    assert "Nothing added" in world.told("added")[0]
    assert "Added" in world.told("added")[1]


async def test_the_cause_that_holds_a_plan_back_is_stored_without_secrets(world):
    await trade(world, at=(99,), stop=96, targets=(106,))
    await world.restart()
    world.line.down = {"look_up"}
    await world.move(SOL, "98.5")
    await world.live(3)
    assert "cannot be checked" in world.told("held back")[0]
    conditions.discreet(world)


async def test_a_sale_in_the_app_is_booked_although_a_fast_clock_dated_the_entry_later(world):
    world.clock.offset = timedelta(seconds=45)
    world.service.executor.cache.owner_coins[PERP] = D(0), world.time.now() - timedelta(seconds=2)
    card = await trade(world, PERP, stop=97, targets=(110,), coins=2)
    world.clock.offset = timedelta()
    await world.wait(10)
    world.engine.cancel(*world.engine.working())
    world.engine.place(PERP, False, 1, reduce_only=True)
    await world.cycle(30, times=4)
    assert (await world.desk.positions.get(card.id)).open_qty == 1


async def test_a_release_before_the_first_price_is_booked_at_the_market(world):
    card = await world.tap(await offer(world, stop=97))
    await world.restart()
    world.prices._quotes.clear()
    await world.desk.positions.write_off(card.id)
    [position] = await world.positions()
    assert not position.estimated
    assert "Released" in world.told()[-1]
