"""A card never waits long for its chart, and never shows one of other levels."""

import asyncio
import signal

from market.charts import renderer
from market.charts.renderer import Renderer
from tests.harness import QuickRenderer

IDEA = "/trade SOL long stop 95 target 110"


async def test_a_hung_worker_costs_one_picture(idle_chat, monkeypatch):
    chat = await idle_chat.start(renderer=Renderer())
    assert (await chat.send(IDEA)).photo
    hung = renderer._WORKER._process
    hung.send_signal(signal.SIGSTOP)
    try:
        with monkeypatch.context() as patch:
            patch.setattr(renderer, "CHART_SECONDS", 0.2, raising=False)
            card = await asyncio.wait_for(chat.send("/trade ETH long stop 5% target 10%"), 10)
        assert card.data("Approve") and not card.photo
        assert (await chat.send("/trade BTC long stop 5% target 10%")).photo
    finally:
        hung.kill()


async def test_a_worker_that_cannot_start_ahead_does_not_hold_up_the_first_chart(monkeypatch):
    jobs = []

    async def run(job, *_):
        jobs.append(job)
        if len(jobs) == 1:
            raise OSError("no memory")
        return b"chart"

    monkeypatch.setattr(renderer._WORKER, "run", run)
    charts = Renderer()
    await charts.warm_up()
    assert await charts.curves("", {}, None) == b"chart"


async def test_the_wait_in_a_burst_does_not_count_against_a_chart(monkeypatch):
    busy = asyncio.Lock()

    async def run(*_):
        async with busy:
            return await asyncio.sleep(0.02, b"chart")

    monkeypatch.setattr(renderer._WORKER, "run", run)
    for name in ("CHART_SECONDS", "FIRST_CHART_SECONDS"):
        monkeypatch.setattr(renderer, name, 0.5, raising=False)
    charts = Renderer()
    assert await asyncio.gather(*(charts.curves("", {}, None) for _ in range(40))) == [b"chart"] * 40


async def test_an_edit_without_a_chart_takes_the_old_one_away(chat, monkeypatch):
    assert (await chat.send(IDEA)).photo
    monkeypatch.setattr(QuickRenderer, "chart", lambda *_: asyncio.sleep(0))
    for stop in ("97", "96"):
        await chat.send(f"/sl 1 {stop}")
        [card] = chat.find("LONG SOL")
        assert stop in card.text and not any(message.photo for message in chat.telegram.messages)
    await card.tap("Approve")
    assert (await chat.desk.positions.get(1)).exits.stop == 96
