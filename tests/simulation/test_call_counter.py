"""Who waits for whom on Kraken, which allows about one look-up in three seconds. Time is virtual."""

import asyncio
from itertools import pairwise

import pytest

from market.data.pacing import Pacer, Priority, TokenBucket, hurry
from market.pairs import Side
from tests.simulation.test_plans import terms, trade
from tests.simulation.time import VirtualTime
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


async def test_a_card_waits_for_no_comparison_that_it_does_not_need(world):
    [position], reconciler = await world.positions(), world.service.reconciler
    await world.open(ETH)
    reconciler.cache.listed.clear()
    world.host.spawn(reconciler.compare(at_once=True))
    await asyncio.sleep(0.1)
    await world.desk.positions.close(position.id)  # which makes another comparison due
    world.host.spawn(reconciler.compare())
    await world.run(reconciler.catch_up(ETH))
    assert reconciler.cache.realized == 0
    await world.live(120)
    assert reconciler.cache.realized < 0


async def test_hurried_reads_take_turns_with_the_check_of_stops_and_leave_room_for_a_sale(world):
    [position], broker, checks = await world.positions(), world.broker, [world.time.seconds]
    open_stops = broker.open_stops

    async def noting(pairs):
        listed = await open_stops(pairs)
        if len(pairs) == 1:  # a comparison asks for all pairs
            checks.append(world.time.seconds)
        return listed

    async def ask_again_and_again():
        with hurry(Priority.WATCHFUL):
            while True:
                await broker.holdings([ETH])

    broker.open_stops = noting
    for _ in range(2):
        world.host.spawn(ask_again_and_again())
    await world.live(90)
    began = world.time.seconds
    assert max(later - earlier for earlier, later in pairwise([*checks, began])) < 13
    assert not (await world.desk.positions.close(position.id)).active
    assert world.time.seconds - began < 1


async def test_a_watchful_request_is_not_overtaken_by_a_later_one():
    pacer, admitted = Pacer(TokenBucket(rate=1, burst=4), strict=True), []

    async def ask(cost):
        await pacer.admit(cost, "account")
        admitted.append(cost)

    with VirtualTime(), hurry(Priority.WATCHFUL):
        await asyncio.gather(*map(ask, (4, 2, 1)))
    assert admitted == [4, 2, 1]
