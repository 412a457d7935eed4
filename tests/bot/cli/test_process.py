"""`vetodesk run` as its owner starts it."""

import asyncio
from datetime import timedelta

import pytest

from tests.fakes.exchange import FakeExchange
from tests.fakes.models import KEY
from tests.fakes.telegram import STRANGER, TOKEN
from tests.harness import ETH, SOL
from tests.markets import NOW, trending
from tests.process import World

MODELS = {"model": "openai:gpt-6-luna", "risk_model": "anthropic:claude-haiku-5-5"}
EVERYTHING_LOGGED = (
    "-c",
    """
import logging, bot.cli.app, bot.ops.logs
start = bot.ops.logs.start_logging
bot.ops.logs.start_logging = lambda *given: (start(*given), logging.getLogger().setLevel(logging.DEBUG))
bot.cli.app.main()
""",
)


@pytest.fixture
async def world(telegram, models):
    async with World(telegram, models) as world:
        world.exchange.engine.add(SOL, 100, candles=trending(signal=True))
        world.exchange.engine.add(ETH, 3000, candles=trending(3000.0))
        yield world


async def test_from_a_candles_close_to_a_lesson_in_the_next_prompt(world, telegram, models, tmp_path):
    world.set_time(NOW - timedelta(hours=1))
    # However long Python takes to start, the close is four seconds after the bot first asks the time.
    world.exchange.fail(lambda: world.set_time(NOW - timedelta(seconds=4)), "time")
    await world.run(**MODELS)
    first = world.process
    card = (await first.until(lambda: telegram.find("LONG SOL/USDT · 4h · PAPER")))[0]
    assert "SOL/USDT no signal" in first.output, "the cycle before the close"
    assert "breakout" in card.text
    assert "Decision ✅ 80%" in card.text
    assert len(card.photo) > 20_000
    assert models.of("Observation")[0].image
    assert {asked.path for asked in models.asked} == {"/v1/chat/completions", "/v1/messages"}

    assert "owners" in await world.tap(card, "Approve", user=STRANGER)
    assert "Approve" in " ".join(card.buttons)
    await asyncio.gather(world.tap(card, "Approve"), world.tap(card, "Approve"))
    await first.until(lambda: telegram.find("✅ Filled"))

    async with FakeExchange() as untouched:
        second = await world.launch("run", exchange_url=untouched.url)
        assert await second.ended() == 2
    assert "already running" in second.output
    assert untouched.requests == []

    await first.kill()
    greeting = await world.run(python=EVERYTHING_LOGGED, **MODELS)
    assert "cut off" in greeting.text
    assert "1 open position" in greeting.text

    world.exchange.engine.move(SOL, 90)
    alert = await world.next("🛑 Stop hit")
    assert alert.replies_to == card.id
    assert len(telegram.find("✅ Filled")) == 1

    # The review waits for what price does next, which happens while the bot is off.
    guarding = world.process
    assert await guarding.stop() == 0
    world.set_time(NOW + timedelta(days=5, minutes=10))
    await world.run(**MODELS)
    lesson = (await world.process.until(lambda: telegram.find("📓 New lesson")))[0].text.splitlines()[1]
    assert not any(lesson in asked.prompt for asked in models.asked)
    await world.send("/analyze eth", "Decision ✅")  # its chart comes before any agent is asked
    assert any(lesson in asked.prompt for asked in models.asked if asked.pair == "ETH/USDT")

    async def never(asked):
        await asyncio.Event().wait()

    for kind in ("Observation", "Strategy"):
        models.script(kind, never)
    asked = len(models.asked)
    telegram.type("/trade eth long stop 2900 target 3300")
    await world.process.until(lambda: len(models.asked) > asked)
    assert await world.process.stop() == 0
    assert telegram.messages[-1].text.endswith("Analysis cut short: ETH/USDT")

    written = first.output + guarding.output + world.process.output
    kept = b"".join(file.read_bytes() for file in (tmp_path / "data").rglob("*") if file.is_file())
    assert "/getUpdates" in written, "the addresses were logged"
    assert "Traceback" not in first.output
    for secret in (TOKEN, TOKEN.partition(":")[2], KEY):
        assert secret not in written
        assert secret.encode() not in kept
    assert world.exchange.engine.orders == []


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"TELEGRAM_BOT_TOKEN": "999999:wrong-token"}, "TELEGRAM_BOT_TOKEN"), ({"capital": "1,500"}, "CAPITAL")],
)
async def test_a_mistake_gives_one_message_and_status_2(world, settings, cause):
    process = await world.launch("run", verbosity="silent", **settings)
    assert await process.ended() == 2
    *before, message = process.output.splitlines()
    assert cause in message
    assert all(" INFO " in line for line in before)
    assert "wrong-token" not in process.output
