"""OKX can show a stop as `pause`, listed but not in force, or as `partially_failed`."""

import asyncio

import pytest

from tests.fakes.exchange import okx
from tests.guard.rig import on
from tests.guard.test_owners_coins import moved_in_the_app

pytestmark = on("okx")


@pytest.fixture
def paused(rig, monkeypatch):
    """The ids of the stops that the exchange has paused."""
    ids, shown, crossed = set(), okx._algo, rig.engine._crossed
    monkeypatch.setattr(
        okx, "_algo", lambda o: shown(o) | ({"state": "pause"} if o.id in ids and o.working else {})
    )
    monkeypatch.setattr(rig.engine, "_crossed", lambda market, o: o.id not in ids and crossed(market, o))
    return ids


async def test_the_owner_is_alerted_and_no_second_stop_is_placed_beside_one_that_may_resume(rig, paused):
    await rig.buy()
    [stop] = rig.stops
    paused.add(stop.id)
    await asyncio.sleep(20)
    assert "has paused its stop" in rig.said("Unprotected")[0].text
    await rig.restart()
    await asyncio.sleep(20)
    assert rig.stops == [stop] and not rig.said("Protected again")
    paused.clear()
    await asyncio.sleep(10)
    assert rig.stops == [stop] and rig.said("Protected again")


async def test_past_its_price_the_desk_cancels_it_and_sells_at_once(rig, paused):
    rig.engine.spot["SOL"] += 20
    await rig.buy()
    paused.add(rig.stops[0].id)
    await rig.move(94, 10)
    assert (rig.coins, rig.stops) == (20, [])
    assert not await rig.desk.positions.active()


async def test_a_move_that_had_to_wait_is_made_once_it_resumes(rig, paused):
    await rig.buy()
    paused.add(rig.stops[0].id)
    await asyncio.sleep(10)
    await rig.type("/sl sol 97")
    paused.clear()
    await asyncio.sleep(10)
    assert rig.triggers == [97]


async def test_the_owners_own_stop_is_no_guard_while_it_is_paused(rig, paused):
    theirs, _ = await moved_in_the_app(rig, 0)
    earlier = len(rig.said("Unprotected"))
    paused.add(theirs.id)
    await asyncio.sleep(30)
    assert "is not a stop that still waits" in rig.said("Unprotected")[earlier].text


@pytest.mark.parametrize("sold", [False, True])
async def test_what_a_stop_that_failed_in_part_has_left_is_sold(rig, monkeypatch, sold):
    rig.engine.spot["SOL"] += 20
    await rig.buy()
    [stop], shown = rig.stops, okx._algo
    failed = {"state": "partially_failed"}
    monkeypatch.setattr(okx, "_algo", lambda order: shown(order) | (failed if order is stop else {}))
    if sold:
        rig.market.depth = [(0, 1)]
    else:
        rig.engine.cancel(stop, "rejected")
    rig.engine.move(rig.pair, 94)
    rig.market.depth = None
    await asyncio.sleep(45)
    assert (stop.filled, rig.coins, rig.stops) == (sold, 20, [])
    assert not await rig.desk.positions.active()
