"""Which of the account's other orders stand for a position's coins, and which of them guard it."""

import asyncio
from decimal import Decimal as D

import pytest

from market.data.pacing import Priority
from market.pairs import Pair
from tests.fakes.exchange import binance
from tests.guard.rig import on, on_spot
from tests.guard.test_owners_coins import moved_in_the_app


async def winning_beside_own_coins(rig):
    """The owner has 20 SOL besides, and price is at 105. Gives the position's size."""
    rig.engine.spot["SOL"] = D(20)
    await rig.buy()
    await rig.move(105, 20)
    return rig.stops[0].quantity


@on_spot
async def test_a_stop_that_was_left_to_them_may_be_moved_again_later(rig):
    theirs, question = await moved_in_the_app(rig, 20)
    await rig.tap(question, "Leave")
    await rig.move(106, 700)
    rig.engine.cancel(theirs)
    await asyncio.sleep(25)
    rig.engine.place(rig.pair, False, theirs.quantity, trigger=104)
    await asyncio.sleep(60)
    await rig.move(103, 90)
    await rig.move(94, 60)
    assert rig.coins == 20


@on_spot
async def test_their_stop_that_fills_while_the_account_is_read_costs_none_of_their_coins(rig):
    _, question = await moved_in_the_app(rig, 20)
    await rig.tap(question, "Leave")
    rig.exchange.fail(lambda: rig.engine.move(rig.pair, 101), "balance")  # after the orders are listed
    await rig.service.executor.audit(1, Priority.PATIENT)
    await asyncio.sleep(120)
    await rig.move(94, 60)
    assert rig.coins == 20
    assert not await rig.desk.positions.active()


async def test_their_trailing_stop_takes_the_place_of_ours(rig, monkeypatch):
    size, plain = await winning_beside_own_coins(rig), binance._order
    trailing = {"stopPrice": "0.00000000", "trailingDelta": 300}

    def shown(exchange, order):
        return plain(exchange, order) | (trailing if order.client_id.startswith("app") else {})

    monkeypatch.setattr(binance, "_order", shown)
    rig.cancel_in_the_app()
    rig.engine.place(rig.pair, False, size, trigger=102)
    await asyncio.sleep(60)
    await rig.move(101, 90)
    await rig.move(94, 60)
    assert rig.coins == 20


async def test_two_stops_of_theirs_for_half_each_take_the_place_of_ours(rig):
    size = await winning_beside_own_coins(rig)
    rig.cancel_in_the_app()
    rig.engine.place(rig.pair, False, "1.66", trigger=102)
    rig.engine.place(rig.pair, False, size - D("1.66"), trigger=100)
    await asyncio.sleep(60)
    await rig.move(94, 90)
    assert rig.coins == 20


@on("binance", "kraken")
async def test_a_stray_stop_that_was_left_to_them_is_not_the_next_positions(rig):
    empty = rig.machine.disk.serialize()
    await rig.buy("sol long stop 90 target 120")
    await rig.start(empty)
    await asyncio.sleep(30)
    await rig.tap(rig.said("not in these books")[0], "Leave")
    await rig.buy("sol long stop 95 target 110")
    await asyncio.sleep(120)
    assert rig.triggers == [90, 95]


@on("binance")
@pytest.mark.parametrize("written_off", [False, True], ids=["answered", "written off"])
async def test_a_sale_by_a_stop_that_was_left_to_them_is_booked_at_its_price(rig, written_off):
    empty = rig.machine.disk.serialize()
    await rig.buy("sol long stop 97 target 120")
    await rig.start(empty)
    await asyncio.sleep(30)
    await rig.tap(rig.said("not in these books")[0], "Leave")
    await rig.buy("sol long stop 95 target 110")
    await asyncio.sleep(120)
    rig.engine.cancel(rig.stops[-1])
    await rig.move("96.5", 30)
    await rig.move(104, 60)
    if written_off:
        await rig.tap(await rig.type("/writeoff sol"), "Yes")
    else:
        await rig.tap(rig.said("Was it this position")[0], "I sold")
    await asyncio.sleep(10)
    position = await rig.desk.positions.get(1)
    assert not position.estimated
    assert {fill.price for fill in position.exit_fills} == {D("96.5")}


@on("bybit")
@pytest.mark.parametrize("terms", [{"limit": 150}, {"trigger": 60}], ids=str)
@pytest.mark.parametrize("event", ["503 on the sale", "stop expires"])
async def test_their_order_that_stood_beside_our_stop_is_not_taken_for_its_successor(rig, terms, event):
    await winning_beside_own_coins(rig)
    [ours] = rig.stops
    rig.engine.place(rig.pair, False, 3, **terms)
    await asyncio.sleep(200)
    if event == "stop expires":
        rig.engine.cancel(ours, "expired")
    else:
        rig.exchange.fail("503", "place")
        await rig.type("/close sol")
    await asyncio.sleep(60)
    await rig.move(80, 60)
    assert rig.coins == 20


@on("okx")
@pytest.mark.parametrize("own", [0, 20])
async def test_a_limit_order_that_leaves_our_stop_no_coins_to_sell_is_told(rig, own):
    rig.engine.spot["SOL"] = D(own)
    await rig.buy()
    rig.engine.place(rig.pair, False, rig.stops[0].quantity + own, limit=130)
    await asyncio.sleep(120)
    assert rig.headlines()


async def test_their_take_profit_with_a_limit_is_no_stop(rig, monkeypatch):
    await rig.buy()
    size, falls_to = rig.stops[0].quantity, rig.engine._crossed

    def crossed(market, order):
        return market.bid >= order.trigger if order.client_id.startswith("app") else falls_to(market, order)

    monkeypatch.setattr(rig.engine, "_crossed", crossed)
    rig.cancel_in_the_app()
    theirs = rig.engine.place(rig.pair, False, size, trigger=108, limit=108)
    await asyncio.sleep(60)
    rig.engine.cancel(theirs)
    await asyncio.sleep(60)
    assert (rig.said("You moved the stop to 108"), rig.triggers) == ([], [95])


async def test_their_stop_limit_that_price_has_gapped_past_is_alerted(rig):
    _, question = await moved_in_the_app(rig, 0, limit="101.9")
    await rig.tap(question, "Leave")
    await rig.move(100, 60)
    assert rig.coins > 3 and rig.said("Unprotected")


async def test_a_withdrawal_just_after_they_cancelled_our_stop_is_asked_about(rig):
    size = await winning_beside_own_coins(rig)
    rig.cancel_in_the_app()
    await asyncio.sleep(40)
    rig.engine.spot["SOL"] -= size
    await asyncio.sleep(120)
    await rig.move(111, 30)
    assert rig.coins == 20 and rig.said("Was it this position")


@on("binance perpetual", "bybit perpetual", "okx")
async def test_what_they_buy_after_selling_the_position_is_their_own(rig):
    await rig.buy()
    rig.engine.place(rig.pair, False, rig.stops[0].quantity)
    await rig.stop()
    await asyncio.sleep(3600)
    rig.engine.place(rig.pair, True, 10)
    coins = rig.coins
    await rig.start()
    await asyncio.sleep(90)
    await rig.move(111, 60)
    assert rig.coins == coins


@pytest.mark.parametrize("seconds", [8, 20])
async def test_coins_that_were_held_by_their_order_on_another_pair_get_their_stop_back(rig, seconds):
    rig.list(other := Pair("SOL", "USDC"))
    await rig.buy()
    size = rig.stops[0].quantity
    rig.cancel_in_the_app()
    theirs = rig.engine.place(other, False, size, trigger=97)
    await asyncio.sleep(seconds)
    rig.engine.cancel(theirs)
    await asyncio.sleep(90)
    assert (rig.triggers, len(rig.engine.trades)) == ([95], 1)
