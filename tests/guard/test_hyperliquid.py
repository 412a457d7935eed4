"""The whole desk on Hyperliquid: bounded exits, the mark price, changing ids and its limits."""

import asyncio
from datetime import timedelta
from decimal import Decimal as D

import pytest

from market.clock import to_ms
from tests.fakes.exchange.account import pair_of
from tests.guard.rig import on

KIND = "hyperliquid perpetual"
pytestmark = on(KIND)


async def ended(rig):
    """Nothing is left, and the books agree with the wallet. Gives the position."""
    assert (rig.engine.held(rig.pair), rig.engine.working(), await rig.desk.positions.active()) == (0, [], [])
    position = await rig.service.store.ledger.position(1)
    assert position.pnl == pytest.approx(rig.engine.margin["USDC"] - 10_000, abs=D("1e-6"))
    return position


@pytest.mark.parametrize("rests", [False, True])
@pytest.mark.parametrize(
    ("idea", "gap"), [("sol long stop 95 target 110", 80), ("sol short stop 105 target 90", 120)]
)
async def test_a_stop_that_a_gap_leaves_unfilled_is_finished_by_the_desk(rig, idea, gap, rests):
    await rig.buy(idea)
    rig.exchange.own.stops_rest, rig.stops[0].ioc = rests, not rests
    [stop] = rig.stops
    await rig.move(gap, 3)
    assert (stop.triggered, stop.filled, (await ended(rig)).close_reason) == (True, 0, "stop")
    assert len(rig.said("Stop hit")) == 1


@pytest.mark.parametrize("rests", [False, True])
async def test_so_is_one_that_fills_in_part(rig, rests):
    rig.exchange.own.stops_rest = rests
    await rig.buy()
    [stop], rig.market.depth = rig.stops, [(0, 1), (12, 100)]
    await rig.move(94, 0)
    rig.market.depth = None
    await asyncio.sleep(40)
    assert (stop.filled, (await ended(rig)).close_reason) == (1, "stop")


async def test_a_close_into_a_thin_book_goes_on_under_its_stop_until_all_is_sold(rig):
    await rig.buy()
    rig.market.depth = [(0, "1.1"), (20, 100)]  # the last 0.033 is worth less than the minimum
    await rig.type("/close sol")
    await asyncio.sleep(10)
    assert (await ended(rig)).exit == 100 and rig.gaps == [] and rig.said("🚨") == []


async def test_a_stop_that_only_the_mark_price_reaches_is_booked(rig):
    await rig.buy()
    rig.market.mark_above = D(-2)
    await rig.move(96.5, 8)
    position = await ended(rig)
    assert (position.close_reason, position.exit) == ("stop", D("96.5"))


async def test_a_stop_that_only_the_book_passes_is_sold_by_the_desk(rig):
    await rig.buy()
    [stop], rig.market.mark_above = rig.stops, D(2)
    await rig.move(94, 35)
    assert (stop.triggered, (await ended(rig)).close_reason) == (False, "stop")


@pytest.mark.parametrize("keeps_our_id", [False, True])
async def test_a_stop_that_the_owner_drags_in_the_app_is_followed_to_its_new_id(rig, keeps_our_id):
    await rig.buy()
    old = rig.engine.cancel(rig.stops[0])
    named = old.client_id if keeps_our_id else None
    rig.engine.place(rig.pair, False, old.quantity, trigger=97, reduce_only=True, client_id=named)
    await asyncio.sleep(20)
    assert rig.triggers == [97]
    await rig.move(96.9, 20)
    assert (await ended(rig)).exit == D("96.9")


async def test_a_late_twin_of_a_stop_does_not_undo_its_next_move(rig):
    await rig.buy()
    rig.exchange.fail("late", "place")
    await rig.type("/sl sol 96")
    await asyncio.sleep(3)
    rig.exchange.deliver()
    assert rig.triggers == [96, 96]
    await rig.type("/sl sol 98")
    await asyncio.sleep(70)
    assert (rig.triggers, rig.gaps) == ([98], [])


async def test_a_close_in_the_app_is_booked_though_the_exchange_takes_the_stop_away(rig):
    await rig.buy()
    rig.engine.place(rig.pair, False, rig.market.position, reduce_only=True)
    await asyncio.sleep(20)
    assert (await ended(rig)).close_reason == "outside" and rig.said("🚨") == []


async def test_a_trail_keeps_to_five_figures_as_the_price_gains_a_digit(rig):
    await rig.move(96, 0)
    await rig.buy("sol long stop 93 target 120")
    await rig.type("/trail sol 2.345%")
    for price in (98.13, 100.07, 101.51, 103.33, 105.21):
        await rig.move(price, 10)
    triggers = [order.trigger for order in rig.engine.orders if order.trigger]
    [position] = await rig.desk.positions.active()
    assert triggers == sorted(set(triggers)) and position.exits.stop == triggers[-1]
    assert triggers[1] < 100 < triggers[-1] and rig.said("refused") == [] and rig.gaps == []


async def test_no_part_under_the_minimum_is_sent_for_a_short_far_in_profit(rig):
    await rig.buy("sol short stop 104 targets 96 70 size 0.25 sol")
    await rig.move(78, 20)
    assert [order.quantity for order in rig.engine.orders if order.ioc and not order.trigger] == [
        D("0.25")
    ] * 2
    assert (await ended(rig)).close_reason == "target" and rig.engine.refusals == 0


async def test_a_busy_desk_without_a_stream_stays_within_the_rate_limit(rig):
    pairs = [rig.pair, *(rig.list(pair_of(KIND, f"C{number}")).pair for number in range(11))]
    rig.exchange.own.limited, rig.streaming = True, False
    await rig.start(pairs=",".join(map(str, pairs)))
    for coin in ("sol", "c0", "c1"):
        await rig.tap(await rig.type(f"/trade {coin} long stop 97 target 110"), "Approve")
    rig.exchange.trade_lag = 40
    await rig.move(96, 120)
    assert len(rig.entries) == 3 and len(rig.said("Stop hit")) == 1
    assert 600 < rig.exchange.own.most_weight <= 1200


async def test_the_owner_hears_of_an_api_wallet_that_expires(rig):
    rig.exchange.own.agent_until = to_ms(rig.time.now() + timedelta(days=10))
    await rig.buy()
    assert len(rig.said("🔑 The Hyperliquid key expires in 10 days")) == 1 and rig.triggers == [95]


async def test_live_entries_wait_for_a_drill_and_paper_needs_no_key(rig):
    rig.drilled = False
    await rig.start()
    assert "vetodesk drill SOL/USDC:USDC" in (await rig.type("/trade sol long stop 95 target 110")).text
    await rig.start(mode="paper", exchange_key="", exchange_secret="")
    await rig.buy()
    await rig.move(111, 10)
    assert len(rig.said("Target hit")) == 1 and rig.exchange.sent("place") == []
