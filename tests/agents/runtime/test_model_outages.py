"""A model that is busy, away or slow."""

import asyncio

import pytest
from aiohttp import web

from agents.runtime import call
from tests.harness import SOL
from tests.markets import then, trending

NO_CREDIT = web.json_response({"error": {"code": "insufficient_quota"}}, status=429)


@pytest.fixture
def waits(monkeypatch):
    """The seconds that each retry waited, which take no time here."""
    waited, real = [], call.AsyncRetrying

    async def sleep(seconds):
        waited.append(seconds)

    monkeypatch.setattr(call, "AsyncRetrying", lambda **policy: real(sleep=sleep, **policy))
    return waited


@pytest.mark.parametrize(
    ("busy", "times", "waited", "state"),
    [
        (web.Response(status=429, headers={"Retry-After": "8"}), 2, [8, 8], "pending"),
        (
            web.json_response([{"error": {"details": [{"retryDelay": "41s"}]}}], status=429),
            1,
            [41],
            "pending",
        ),
        (web.Response(status=429, headers={"Retry-After": "55"}), 9, [55, 55], "failed"),
    ],
)
async def test_a_rate_limit_is_waited_out_within_the_deadline(
    agent_chat, models, waits, busy, times, waited, state
):
    models.script("Strategy", *[busy] * times, {})
    await agent_chat.send("/analyze sol")
    assert (waits, (await agent_chat.desk.cards.get(1)).state) == (waited, state)


async def test_a_signal_outlasts_an_empty_account_and_the_owner_is_told_once(idle_chat, models):
    chat = await idle_chat.start(agents=True, history={SOL: trending(signal=True)}, analyses_per_hour=2)
    models.script("Observation", NO_CREDIT)
    for _ in range(10):
        await chat.tick(minutes=1)
        await chat.desk.monitor.watch_outages()
    await chat.restart(agents=True)
    [failed], [told] = chat.find("ANALYSIS FAILED"), chat.find("are failing")
    assert "a new card follows" in failed.text and "Top it up" in told.text and not told.silent
    assert len(models.of("Observation")) == 4  # after 1, 2, 4 and 8 minutes
    await failed.tap("afresh")
    models.script("Observation", {})
    await chat.tick(minutes=11)
    [card] = chat.find("🟢 LONG SOL")
    assert "approved" in await card.tap("Approve")
    assert [record.calls for record in await chat.desk.sources.records()] == [3]


async def test_a_signal_that_is_stopped_out_meanwhile_is_not_tried_again(idle_chat, models):
    chat = await idle_chat.start(agents=True, history={SOL: then(trending(signal=True), 90, 100)})
    models.script("Observation", NO_CREDIT, {})
    await chat.tick()
    await chat.tick(hours=8)
    assert chat.desk.cards.open() == [] and chat.service.store.deferred_signals.all() == []


async def test_a_local_model_gets_one_call_at_a_time_room_to_think_and_its_own_time_limit(idle_chat, models):
    chat = await idle_chat.start(model="local:smol", local_url=f"{models.url}/v1", local_timeout_seconds=1)
    models.latency = 0.01
    assert "Decision ✅" in (await chat.send("/trade sol stop 93 target 120")).text
    assert (models.most_at_once, models.of("Decision")[0].body["max_tokens"]) == (1, 8000)
    models.script("Observation", lambda asked: asyncio.Event().wait())
    assert "in 1 s. Raise VETODESK_LOCAL_TIMEOUT_SECONDS" in (await chat.send("/analyze eth")).text
