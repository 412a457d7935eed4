"""Who waits for whom on Kraken, which allows about one look-up in three seconds. Time is virtual."""

import asyncio
from itertools import pairwise

import pytest

from market.pairs import Side
from tests.simulation.test_plans import terms, trade
from tests.simulation.world import ETH, SOL, World
from trading.model.proposal import Origin


@pytest.fixture
async def world(tmp_path):
    """One position is open, and its entry has left the counter too low for a routine request."""
    async with World(tmp_path, "kraken") as world:
        world.exchange.counter = 0
        await world.cycle()
        await trade(world, stop=96, targets=(108,), coins=1)
        yield world


async def card_within(world, seconds, pair):
    asking = world.host.spawn(world.desk.analysis.propose(pair, Side.LONG, terms(coins=1), Origin.OWNER))
    await world.live(seconds)
    return asking.done() and asking.result().pending


async def test_a_card_does_not_queue_for_its_fee(world):
    assert await card_within(world, 5, ETH)


@pytest.mark.parametrize("under_way", [True, False], ids=["behind a routine comparison", "alone"])
async def test_a_card_after_a_sale_does_not_queue_for_the_account(world, under_way):
    [position] = await world.positions()
    await world.open(ETH)
    await world.desk.positions.close(position.id)
    if under_way:
        await world.live(6)
        assert world.service.reconciler._turn.locked()
    assert await card_within(world, 35, SOL)


async def test_cards_take_turns_with_the_check_of_stops_and_leave_room_for_a_sale(world):
    [position], broker, checks = await world.positions(), world.broker, [world.time.seconds]
    open_stops = broker.open_stops

    async def noting(pairs):
        listed = await open_stops(pairs)
        if len(pairs) == 1:  # a comparison asks for all pairs
            checks.append(world.time.seconds)
        return listed

    async def ask_again_and_again():
        while True:
            world.service.reconciler.cache.listed.clear()
            await world.service.reconciler.catch_up(ETH)
            await asyncio.sleep(0)

    broker.open_stops = noting
    world.host.spawn(ask_again_and_again())
    await world.live(40)
    began = world.time.seconds
    assert max(later - earlier for earlier, later in pairwise([*checks, began])) < 10
    assert not (await world.desk.positions.close(position.id)).active
    assert world.time.seconds - began < 1
