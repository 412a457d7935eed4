"""A strategy's raised stop and its exit, live on every venue."""

import asyncio
from decimal import Decimal as D

from tests.guard.rig import on_every_venue
from tests.strategies import days


async def down_until_after_the_close(rig, price):
    """The day closes at that price while the bot is down."""
    await rig.stop()
    rig.engine.move(rig.pair, price)
    await asyncio.sleep(24 * 3600)
    await rig.restart()
    await asyncio.sleep(30)


@on_every_venue
async def test_the_stop_rises_on_the_exchange_and_an_exit_that_fell_due_is_made_at_the_start(rig):
    rig.market.candles = days()
    await rig.start(strategies="trend")
    await asyncio.sleep(60)
    await rig.tap(rig.said("The highest close in 30 days")[0], "Approve")
    await asyncio.sleep(40)
    assert rig.triggers == [D("82.8")]

    await down_until_after_the_close(rig, 104)
    assert rig.triggers == [D("85")] and len(rig.said("Stop moved")) == 1

    await down_until_after_the_close(rig, 96)
    assert (rig.coins, rig.stops) == (0, []) and len(rig.said("Strategy exit")) == 1
