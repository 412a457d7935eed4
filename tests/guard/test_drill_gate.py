"""What a live desk does until a drill has passed."""

from decimal import Decimal as D

import pytest

from bot.desk.health.drills import pass_of
from market.pairs import Pair
from storage.state import UnfinishedDrill
from tests.drills import note_passes
from tests.guard.rig import on
from trading.venues import VENUES

IDEA = "/trade sol long stop 95 target 110"


@pytest.fixture
def unconfirm(rig, monkeypatch):
    rig.drilled = False
    return lambda *markets: monkeypatch.setattr(VENUES[rig.venue], "unconfirmed_stops", markets)


def test_no_released_venue_locks_its_owners_out():
    assert not any("spot" in VENUES[name].unconfirmed_stops for name in ("bybit", "kraken", "okx"))
    assert not VENUES["binance"].unconfirmed_stops


async def test_an_unconfirmed_stop_bars_entries_and_adoptions_until_a_drill_has_passed(rig, unconfirm):
    unconfirm("spot")
    rig.engine.spot["SOL"] = D(3)
    await rig.start()
    for line in (IDEA, "/adopt sol stop 95"):
        assert "vetodesk drill SOL/USDT" in (await rig.type(line)).text
    assert not rig.engine.orders
    await note_passes(rig.service.store, rig.desk.config.settings)
    await rig.restart()
    await rig.buy()
    assert rig.triggers == [95]


@on("binance perpetual")
async def test_a_pass_counts_only_for_its_market_and_its_key(rig, unconfirm):
    unconfirm("perpetual")
    await rig.start()
    settings, passes = rig.desk.config.settings, rig.service.store.passed_drills
    other_key = settings.model_copy(update={"exchange_key": settings.exchange_secret})
    await passes.put(pass_of(settings, Pair("SOL", "USDT"), rig.time.now()))
    await passes.put(pass_of(other_key, rig.pair, rig.time.now()))
    assert "wait for a drill" in (await rig.type(IDEA)).text


async def test_what_is_open_or_armed_when_the_bar_comes_is_guarded_and_not_added_to(rig, unconfirm):
    other = rig.list(Pair("ADA", "USDT"))
    await rig.buy()
    await rig.tap(await rig.type("/trade ada long at 98 stop 95 target 110"), "Approve")
    unconfirm("spot")
    await rig.restart()
    await rig.move(98, 30, other.pair)
    assert len(rig.entries) == 1 and rig.said("wait for a drill")
    await rig.type("/sl sol 97")
    assert rig.triggers == [97]
    await rig.move(111)
    assert (rig.coins, rig.stops) == (0, [])


async def test_the_greeting_suggests_a_drill_until_one_has_passed_and_entries_go_ahead(rig):
    async def greeting():
        await rig.desk.uptime.greet(await rig.desk.uptime.begin_run())
        await rig.move(100)
        return rig.said("▶️ Desk")[-1].text

    await rig.buy()
    assert rig.triggers == [95] and "vetodesk drill SOL/USDT" in await greeting()
    await note_passes(rig.service.store, rig.desk.config.settings)
    assert "drill" not in await greeting()


async def test_a_drill_that_was_cut_short_bars_its_coin(rig):
    await rig.start()
    await rig.service.store.unfinished_drills.put(UnfinishedDrill(Pair("SOL", "USDC")))
    await rig.restart()
    assert "was cut short" in (await rig.type(IDEA)).text
