"""Bybit's docs do not say whether it cancels a closed position's stop, so the desk is tried both ways."""

import asyncio

import pytest

from tests.guard.rig import on

pytestmark = [on("bybit perpetual"), pytest.mark.parametrize("cleared", [True, False])]


@pytest.mark.parametrize("idea", ["long stop 95 target 110", "short stop 105 target 90"])
async def test_a_close_leaves_no_order_no_gap_and_no_alarm(rig, cleared, idea):
    await rig.buy(f"sol {idea}")
    rig.engine.clears_exits = cleared
    await rig.type("/close sol")
    await asyncio.sleep(90)
    assert (rig.coins, rig.engine.working(), rig.gaps) == (0, [], [])
    assert await rig.desk.positions.active() == []
    assert [line for line in rig.headlines() if line.startswith(("🚨", "⚠️"))] == []


async def test_a_stop_that_is_trimmed_to_what_the_owner_left_ends_the_position(rig, cleared):
    await rig.buy()
    rig.engine.clears_exits = cleared
    await rig.stop()
    rig.engine.place(rig.pair, False, 1, reduce_only=True)
    await rig.move_unseen(94)
    await asyncio.sleep(90)
    [position] = await rig.service.store.ledger.all()
    assert (position.active, position.estimated, rig.coins, rig.engine.working()) == (False, False, 0, [])
    assert position.pnl == rig.engine.margin["USDT"] - 10_000


async def test_a_liquidation_is_booked_as_one(rig, cleared):
    await rig.buy()
    rig.engine.clears_exits, rig.market.leverage = cleared, 50  # raised in the app
    await rig.move(97, 90)
    assert rig.said("Liquidated") and await rig.desk.positions.active() == []
