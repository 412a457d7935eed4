"""Armed plans on a live desk: they fire once, across restarts, and never after their trade is over."""

import asyncio
from contextlib import suppress
from decimal import Decimal

import pytest

from market.pairs import Pair, Quote
from tests.guard.rig import on, on_every_venue
from tests.simulation.machine import Killed

DIP = "/trade sol long at 98 stop 95 target 110"


async def arm(rig, line=DIP):
    card = await rig.type(line)
    await rig.tap(card, "Approve")
    assert "ARMED" in card.text
    return card


@pytest.mark.parametrize(
    ("rig", "entry", "near", "there"),
    [
        ("binance", "at 98", 98.1, 97.9),
        ("bybit", "at 97-98", 98.1, 97.5),
        ("kraken", "above 102", 101.9, 102.1),
        ("okx", "at 98", 98.1, 97.9),
        ("binance perpetual", "above 102", 101.9, 102.1),
    ],
    indirect=["rig"],
)
async def test_it_fires_once_with_a_restart_at_each_stage(rig, entry, near, there):
    await rig.start()
    card = await rig.type(f"/trade sol long {entry} stop 95 target 115")
    shown = rig.desk.cards.open()[0].sizing
    await rig.restart()
    await rig.tap(card, "Approve")
    await rig.restart()
    await rig.move(near, 25)
    assert "ARMED" in card.text and rig.engine.orders == []

    rig.exchange.requests.clear()
    await rig.move(there, 5)
    assert rig.pair.perpetual or rig.exchange.requests[0].action == "place"  # all else was asked ahead
    assert len(rig.entries) == 1 and rig.triggers == [95] and rig.coins <= round(shown.quantity, 2)
    await rig.restart()
    for price in (near, there, 94.9, there):
        await rig.move(price, 10)
    assert len(rig.entries) == len(rig.said("Filled")) == len(rig.said("Stop hit")) == 1
    assert rig.coins == 0 and -(await rig.desk.positions.get(1)).pnl <= shown.loss * Decimal("1.04")


@on_every_venue
async def test_it_is_void_if_its_stop_or_target_was_reached_while_the_bot_was_down(rig):
    await rig.start()
    for extreme, level in ((94, "95"), (111, "110")):
        await rig.move(100, 5)
        card = await arm(rig)
        await rig.move_unseen(extreme, 97.9)
        await asyncio.sleep(10)
        assert "VOID" in card.text and level in rig.said("Order void")[-1].text
    assert rig.engine.orders == []


@on_every_venue
async def test_a_death_between_the_claim_and_the_order_sends_nothing_twice(rig):
    await rig.start()
    for fault, bought in (("lost request", 0), ("lost reply", 1)):
        await rig.move(100, 5)
        await arm(rig)
        rig.exchange.fail(fault, "place")
        rig.exchange.blocked = lambda request: setattr(
            rig.machine, "dead", rig.machine.dead or request.action == "place"
        )
        await rig.move(98.5)
        await rig.move(97.9, 1)
        assert rig.machine.dead
        rig.exchange.blocked = lambda request: None
        with suppress(Killed):
            await rig.stop()
        await rig.restart()
        await asyncio.sleep(40)
        assert (len(rig.entries), len(rig.stops), rig.desk.cards.armed()) == (bought, bought, [])
        if not bought:
            assert rig.said("Not filled")
            await rig.move_unseen(100, 100, 100)  # until the lost order is no longer sought


@on("kraken")
async def test_it_fires_soon_after_a_restart_that_has_a_sale_to_account_for(rig):
    rig.exchange.counter = 0
    doge, ada = Pair("DOGE", "USDT"), Pair("ADA", "USDT")
    rig.list(doge), rig.list(ada)
    await rig.buy("doge long stop 95 target 110", max_positions=5)
    await rig.buy("ada long stop 95 target 110")
    await arm(rig)
    await rig.stop()
    rig.engine.place(doge, False, rig.engine.cancel(rig.engine.working(doge)[0]).quantity)
    await rig.move_unseen(97.9)
    await asyncio.sleep(60)
    assert rig.triggers == [95]


async def test_a_card_that_is_armed_before_the_greeting_is_not_said_to_have_ended(rig):
    await rig.start()
    card = await rig.type(DIP)
    absence = await rig.desk.uptime.begin_run()
    await rig.tap(card, "Approve")
    await rig.desk.uptime.greet(absence)
    await asyncio.sleep(1)
    assert "1 plan still armed" in rig.chat[-1].text and "ended" not in rig.chat[-1].text


@on("binance", "kraken")
async def test_a_backup_from_before_it_fired_does_not_fire_it_again(rig):
    await rig.start()
    card = await arm(rig)
    backup = rig.machine.disk.serialize()
    await rig.move(97.9, 10)
    await rig.type("/close sol")
    await rig.start(backup)
    await asyncio.sleep(40)
    assert len(rig.entries) == 1 and "before a backup was restored" in card.text


async def test_a_wick_during_a_request_for_candles_is_read_too(rig):
    await rig.start()
    card = await arm(rig)
    await asyncio.sleep(70)
    rig.exchange.latency, watch = 4, rig.service.price_watch

    async def wick(price):
        """One quote, which nothing confirms."""
        for each in (price, 100):
            rig.engine.move(rig.pair, each)
        await watch.on_price(rig.pair, Quote(Decimal(price), Decimal(price), rig.time.now(), sudden=True))

    await wick(103)
    reading = asyncio.create_task(watch.catch_up(rig.pair))
    await asyncio.sleep(3)  # the exchange has answered, and its reply is on the way
    await wick(94)
    await reading
    assert rig.desk.cards.armed()
    await asyncio.sleep(20)
    assert "VOID" in card.text


@on("kraken")
async def test_after_a_long_stop_armed_plans_are_read_first_and_quiet_pairs_share_a_request(rig):
    coins = [Pair(f"C{number}", "USDT") for number in range(15)]
    for pair in coins:
        rig.list(pair)
    rig.streaming = False
    await rig.start()
    for pair in coins:
        await rig.type(f"/alert {pair.base} 110")
    card = await arm(rig, DIP.replace("sol", "c9"))
    await rig.stop()
    for price in (111, 100):
        await asyncio.sleep(20 * 3600)
        for pair in coins:
            rig.engine.move(pair, price)
    rig.exchange.requests.clear()
    await rig.restart()
    await asyncio.sleep(3)
    assert "VOID" in card.text and len(rig.said("rose to 110")) < 5
    await asyncio.sleep(40)
    assert len(rig.said("rose to 110")) == 15
    assert len([asked for asked in rig.exchange.sent("candles") if asked["interval"] in ("1", "5")]) <= 17

    for pair in coins:
        await rig.type(f"/alert {pair.base} 101")
    await asyncio.sleep(70)
    rig.exchange.requests.clear()
    await rig.move(101.5, 60, coins[0])
    assert rig.said("rose to 101") and rig.exchange.sent("candles") == []
    assert len(rig.exchange.sent("ticker")) <= 15


@on("kraken")
async def test_quiet_pairs_are_polled_singly_while_one_spoils_the_joint_request(rig):
    doge, gone = Pair("DOGE", "USDT"), Pair("GONE", "USDT")
    rig.list(doge), rig.list(gone)
    rig.streaming = False
    await rig.start(pairs="SOL/USDT,GONE/USDT")
    await rig.type("/alert doge 101")
    await asyncio.sleep(10)
    del rig.engine.markets[gone]
    await rig.move(101.5, 25, doge)
    assert rig.desk.feed.last_quote(doge).bid == Decimal("101.5") and rig.said("rose to 101")
