"""Fifty signals at one candle's close."""

import asyncio

import pytest

from market.analysis.study import Study
from market.pairs import Pair
from tests.fakes.server import until
from tests.harness import SOL
from tests.markets import trending

HISTORY = {Pair(f"C{n}", "USDT"): trending(signal=True, slope=1 + n % 25 / 20 + n / 1000) for n in range(50)}
STRONGEST = sorted(HISTORY, key=lambda pair: -Study(pair, HISTORY[pair]).indicators.adx[-1])


@pytest.fixture
async def chat(idle_chat):
    pairs = ",".join(map(str, (SOL, *HISTORY)))
    chat = await idle_chat.start(agents=True, history=HISTORY, pairs=pairs, analyses_per_hour=20)
    await chat.open()
    chat.models.asked.clear()
    return chat


async def test_the_strongest_get_cards_and_the_rest_are_named(chat, models):
    await chat.tick()
    assert {asked.pair for asked in models.of("Observation")} == set(map(str, STRONGEST[:6]))
    assert len(chat.find("🟢 LONG C")) == 6
    [rest] = chat.find("44 more swing signals")
    assert list(rest.buttons) == [f"Analyse {pair.base}" for pair in STRONGEST[6:14]]
    assert "Stronger signals" in (await chat.send(f"/why {STRONGEST[-1].base}")).text


async def test_the_hourly_limit_ends_the_calls_and_lets_no_card_past_the_agents(chat, models):
    models.script("Observation", {"recommendation": "HOLD"})
    await chat.tick()
    assert [asked.pair for asked in models.of("Observation")][-1] in map(str, STRONGEST[17:19])
    assert len(models.of("Observation")) == 19
    assert chat.find("🟢 LONG C") == []
    assert len(chat.find("was not analysed")) == 1


async def test_an_exit_does_not_wait_for_the_analyses(chat, models):
    release = asyncio.Event()

    async def slow(asked):
        await release.wait()
        return {}

    models.script("Observation", slow)
    scanning = asyncio.create_task(chat.desk.scanner.scan())
    await until(lambda: len(models.of("Observation")) == 2)
    await chat.price(SOL, 110)
    assert chat.find("Target hit")
    assert not scanning.done()
    release.set()
    await scanning
