"""Ladders, adds, adoptions and coins off the desk's list, live on every venue and across restarts."""

import asyncio
from decimal import Decimal

from market.pairs import Pair
from tests.guard.rig import on, on_every_venue


def guarded(rig):
    """The trigger and, to the nearest hundredth, the size of each stop."""
    return [(stop.trigger, round(stop.quantity, 2)) for stop in rig.stops]


def buy_in_the_app(rig, coins, pair=None):
    rig.engine.fees_in = "quote"
    rig.engine.place(pair or rig.pair, coins > 0, abs(coins))


@on_every_venue
async def test_an_add_and_a_ladder_of_three_under_one_stop(rig):
    rig.exchange.counter = 0  # Kraken's, which goes on counting through the restarts
    await rig.buy("sol long stop 97 targets 106 109 112 size 1.5 sol")
    await rig.restart()
    card = await rig.type("/trade sol long size 0.9 sol")
    await rig.restart()
    await rig.tap(card, "Approve")
    await asyncio.sleep(25)
    assert guarded(rig) == [(97, rig.coins)] == [(97, Decimal("2.4"))] and len(rig.entries) == 2

    for price, left, lowest, highest in ((106.1, "1.6", 100, 101), (109.1, "0.8", 106, 106)):
        await rig.restart()
        await rig.move(price, 40)
        [(trigger, size)] = guarded(rig)
        assert size == rig.coins == Decimal(left) and lowest <= trigger <= highest
    await rig.move_unseen(105.9)
    await asyncio.sleep(20)
    assert rig.coins == 0 and len(rig.said("Stop hit after a target")) == 1


@on_every_venue
async def test_adopted_coins_are_released_unsold_or_stopped_out(rig):
    buy_in_the_app(rig, 3)
    await rig.start()
    part = 3 if rig.pair.perpetual else 2
    card = await rig.type(f"/adopt sol {part} stop 97")
    await rig.restart()
    await rig.tap(card, "Approve")
    await rig.restart()
    await asyncio.sleep(20)
    assert (guarded(rig), rig.coins) == ([(97, part)], 3)
    await rig.tap(await rig.type("/release sol"), "Yes")
    await rig.restart()
    await asyncio.sleep(20)
    assert (rig.stops, rig.coins, await rig.desk.positions.active()) == ([], 3, [])

    await rig.tap(await rig.type("/adopt sol stop 96"), "Approve")
    await asyncio.sleep(20)
    assert guarded(rig) == [(96, 3)]
    await rig.move_unseen(95.9, 100)
    await asyncio.sleep(20)
    assert rig.coins == 0 and len(rig.said("Stop hit")) == 1 and rig.entries == []
    assert await rig.desk.reconciliation.mismatches() == []


@on_every_venue
async def test_a_coin_off_the_list_is_traded_on_a_thin_book_and_another_is_adopted(rig):
    thin, held = (Pair(coin, rig.pair.quote, rig.pair.perpetual) for coin in ("DOGE", "ADA"))
    rig.list(thin, depth=[(0, 2), (1, 3)]), rig.list(held)
    buy_in_the_app(rig, -2 if held.perpetual else 2, held)
    await rig.start(capital=3000)
    card = await rig.type("/trade doge long at 99 stop 95 target 110")
    assert "Buy 5 DOGE" in card.text and "thin book" in card.text and "Thin book" in card.text
    await rig.tap(card, "Approve")
    await rig.tap(await rig.type("/adopt ada stop 3%"), "Approve")
    await rig.restart()
    await rig.move(98.9, 30, thin)
    assert rig.said("Only part of 5 was on offer")
    stops = {stop.pair: (stop.trigger, round(stop.quantity, 2)) for stop in rig.engine.working()}
    assert stops == {thin: (95, 2), held: (103 if held.perpetual else 97, 2)}

    await rig.move(94.9, 0, thin)
    await rig.move(104 if held.perpetual else 96, 40, held)
    assert len(rig.said("Stop hit")) == 2 and await rig.desk.positions.active() == []


@on("bybit", "okx", "binance")
async def test_a_market_that_cannot_be_traded_is_refused_before_any_analysis(rig):
    xrp = Pair("XRP", "USDT", perpetual=True)
    rig.list(xrp)
    buy_in_the_app(rig, 1, xrp)
    rig.engine.hedged = True
    await rig.start()
    why = {"binance": "Choose One-way Mode", "bybit": "Choose One-Way Mode"}.get(
        rig.venue, "trades only spot"
    )
    for line in ("/trade xrp short at 101", "/analyze xrp-perp", "/adopt xrp-perp stop 95"):
        refusal = (await rig.type(line)).text
        assert f"{xrp} cannot be traded live" in refusal and why in refusal
    assert await rig.desk.cards.latest(xrp) is None
    assert "Alert set" in (await rig.type("/alert xrp-perp 101")).text


async def test_a_pair_that_takes_no_market_stop_gets_no_card(rig):
    rig.exchange.spot_order_types.remove("STOP_LOSS")
    buy_in_the_app(rig, 1)
    await rig.start()
    for line in ("/trade sol at 98", "/adopt sol stop 95"):
        assert "takes no market stop" in (await rig.type(line)).text
