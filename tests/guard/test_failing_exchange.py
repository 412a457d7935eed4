"""Some of the exchange's endpoints fail, or its call counter runs low, at a bad moment."""

import asyncio

import pytest

from market.pairs import Pair
from tests.guard.rig import on, on_every_venue

ETH = Pair("ETH", "USDT")
ORDERS = ("place", "amend", "cancel")
ACCOUNT = (*ORDERS, "find", "open", "trades", "balance")


def fail(rig, *actions):
    rig.exchange.blocked = lambda request: (503, "away") if request.action in actions else None


@on("bybit", "kraken", "okx")
async def test_a_stop_that_may_have_shrunk_unseen_is_alerted(rig):
    await rig.buy("sol long stop 95 target 110 take 50%")
    await rig.move(109, 20)
    rig.exchange.served.append(lambda: rig.stops[0].quantity < 2 and fail(rig, *ACCOUNT))
    if rig.venue == "kraken":  # its reply alone would confirm the amendment
        rig.exchange.fail("5xx", "amend")
    await rig.move(110.2, 12)
    assert rig.stops[0].quantity < 2 < rig.coins and rig.said("Unprotected")


@on("bybit", "okx")
async def test_the_notice_of_an_outage_names_a_position_without_a_stop(rig):
    await rig.buy()
    fail(rig, "find")
    await rig.type("/close sol")
    await asyncio.sleep(90)
    [notice] = rig.said("The exchange is not answering")
    assert not rig.stops and "No stop is confirmed for #1" in notice.text


@on("binance perpetual", "bybit perpetual")
async def test_a_close_that_keeps_getting_lost_is_alerted_once(rig):
    await rig.buy()
    fail(rig, "place")
    await rig.type("/close sol")
    await asyncio.sleep(120)
    assert rig.stops and len(rig.said("Close refused")) == 1


@on("kraken")
@pytest.mark.parametrize("lag", [2, 20])
async def test_asking_for_late_fills_leaves_enough_calls_to_protect_the_next_entry(rig, lag):
    rig.list(ETH)
    rig.exchange.counter = 0
    await rig.buy(pairs="SOL/USDT,ETH/USDT")
    await asyncio.sleep(300)
    rig.exchange.trade_lag = lag
    await rig.tap(await rig.type("/close sol half"), "Yes")
    await asyncio.sleep(20)
    await rig.tap(await rig.type("/trade eth long stop 95 target 110"), "Approve")
    await asyncio.sleep(300)
    entry, stop, *_ = (order for order in rig.engine.orders if order.pair == ETH)
    assert stop.trigger and stop.at - entry.at < 2000 and not rig.faults


@on("kraken")
async def test_an_outage_is_told_while_reconciliation_waits_for_the_call_counter(rig):
    await rig.buy()
    await rig.type("/trail sol 5")
    fail(rig, *ORDERS)
    await rig.move(101, 60)
    assert rig.said("The exchange is not answering")


@on("kraken")
async def test_a_dropped_stop_is_put_back_while_a_routine_look_up_waits_for_the_call_counter(rig):
    rig.exchange.counter = 0
    await rig.buy()
    await asyncio.sleep(300)
    [position] = await rig.desk.positions.active()
    broker = rig.service.executor.broker
    routine = asyncio.create_task(keep_looking_up(broker, position.stops[0]))
    await asyncio.sleep(30)
    rig.engine.cancel(rig.stops[0], "expired")
    await asyncio.sleep(7)
    assert rig.triggers == [95] and not routine.done()
    routine.cancel()


async def keep_looking_up(broker, order):
    while True:
        await broker.look_up(order)


@on("binance")
async def test_moves_of_a_stop_that_had_gone_do_not_count_towards_giving_up(rig):
    await rig.buy()
    rig.cancel_in_the_app()
    fail(rig, "find", "open")
    for price in (96, 97):
        await rig.type(f"/sl sol {price}")
        await asyncio.sleep(4)
    fail(rig)
    rig.exchange.fail("funds", "place")
    await asyncio.sleep(60)
    assert rig.stops and rig.coins > 3


@on("binance")
async def test_an_edit_that_needs_no_request_does_not_end_an_outage(rig):
    rig.list(Pair("ETH", "USDT", perpetual=True))
    await rig.buy(pairs="SOL/USDT,ETH/USDT:USDT")
    await rig.buy("eth short stop 105 target 90")
    rig.exchange.blocked = lambda r: (503, "away") if "fapi" in r.path and r.action in ACCOUNT else None
    await asyncio.sleep(200)
    await rig.type("/tp eth 88")
    await asyncio.sleep(200)
    assert len(rig.said("No answer")) == 1 and not rig.said("Answering again")


@on_every_venue
@pytest.mark.parametrize("lag", [0.3, 4])
async def test_a_target_is_taken_once_although_price_slips_back_before_its_fill_is_listed(rig, lag):
    await rig.buy("sol long stop 95 target 110 take 50% trail 8")
    await asyncio.sleep(200)
    bought, rig.exchange.trade_lag = rig.coins, lag
    rig.engine.move(rig.pair, 110.2)
    while rig.coins == bought:
        await asyncio.sleep(0.02)
    await rig.move(108.5, 40)
    assert len(rig.said("Target hit")) == 1 and rig.triggers[0] > 100
    await rig.move(110.2, 40)
    assert abs(2 * rig.coins / bought - 1) < 0.02
