"""The budget, the rate limit, the cache and the audit trail."""

import asyncio
from decimal import Decimal

from bot.chat.dispatch import dispatch
from tests.fakes.models import KEY
from tests.fakes.server import until
from tests.harness import SOL
from tests.markets import NOW

TRADE = "/trade SOL long stop 95 target 110"
# The Analyst alone. A call reserves 0.04 USD, and costs 0.006 with the fake's 300 tokens.
METERED = {
    "analyst_model": "openai:metered",
    "model_prices": "openai:metered=0/20",
    "cache_ttl_seconds": 0,
    "observation_ttl_seconds": 0,
}


async def metered(chat, **settings):
    return await chat.start(analyst_base_url=chat.models.url, **METERED, **settings)


async def test_analyses_that_start_together_cannot_share_one_allowance(idle_chat, models):
    chat, go = await metered(idle_chat, daily_budget_usd="0.05"), asyncio.Event()

    async def held(asked):
        await go.wait()
        return {}

    models.script("Observation", held)
    sent = asyncio.gather(*(chat.send(f"/analyze {coin}") for coin in ("btc", "eth", "sol")))
    await until(lambda: len(chat.find("the daily budget is spent")) == 2)
    go.set()
    await sent
    assert len(models.asked) == 1


async def test_the_owner_hears_once_at_80_and_100_percent_and_stops_go_on(idle_chat, models):
    chat = await metered(idle_chat, daily_budget_usd="0.09")
    models.output_tokens = 2000
    await chat.send("/analyze btc")
    assert chat.find("80%") == []
    await chat.open()
    for _ in range(2):
        await chat.restart()
        await chat.send("/analyze eth")
    assert len(models.asked) == 2
    assert len(chat.find("80% of the daily")) == len(chat.find("daily model budget is spent")) == 1
    await chat.price(SOL, 90)
    assert chat.find("Stop hit")


async def test_the_monthly_cap_holds_too_and_cards_go_on(idle_chat, models):
    chat = await metered(idle_chat, monthly_budget_usd="0.01")
    await chat.open()
    assert chat.find("monthly model budget is spent")
    assert len(await chat.service.store.ledger.active()) == 1
    assert models.asked == []


async def test_the_daily_cap_renews_at_the_owners_midnight(idle_chat, models):
    chat = await metered(idle_chat, daily_budget_usd="0.041", timezone="Australia/Brisbane")  # 22:00 there
    for minutes, calls in ((0, 1), (119, 1), (1, 2)):
        await chat.tick(minutes=minutes)
        await chat.price(SOL, 100)
        await chat.send(TRADE)
        assert len(models.asked) == calls


async def test_a_call_that_a_stop_cut_short_stays_reserved(idle_chat, models):
    chat = await metered(idle_chat)
    models.script("Observation", lambda asked: asyncio.Event().wait())
    analysis = asyncio.create_task(dispatch(chat.desk, TRADE))
    await until(lambda: models.asked)
    analysis.cancel()
    await asyncio.wait([analysis])
    await chat.restart()
    assert await chat.service.store.calls.spent(NOW) == Decimal("0.04")


async def test_a_bad_answer_with_no_budget_to_mend_it_is_still_a_failure(idle_chat, models):
    chat = await metered(idle_chat, daily_budget_usd="0.041")
    models.script("Observation", "Buy!")
    await chat.send(TRADE)
    assert chat.find("Not fully reviewed")


async def test_an_unpriced_model_is_not_free(idle_chat, models):
    chat = await idle_chat.start(agents=True, model="openai:unheard-of")
    assert "VETODESK_MODEL_PRICES" in (await chat.send(TRADE)).text
    assert models.asked == []


async def test_the_rate_limit_says_when_to_retry_and_outlives_a_restart(idle_chat, models):
    chat = await metered(idle_chat, analyses_per_hour=1)
    await chat.send("/analyze btc")
    await chat.restart()
    assert "08:00" in (await chat.send("/analyze eth")).text
    await chat.tick(hours=1)
    await chat.price(SOL, 100)
    await chat.send(TRADE)
    assert len(models.asked) == 2


async def test_replies_are_reused_across_a_restart_until_they_expire(idle_chat, models):
    chat = await idle_chat.start(agents=True, cache_ttl_seconds=10, observation_ttl_seconds=0)
    await chat.send(TRADE)
    await chat.restart()
    await chat.send(TRADE)
    assert len(models.asked) == 5
    spending = await chat.service.store.calls.spending(NOW)
    assert [(row.calls, row.saved) for row in spending] == [(2, row.cost) for row in spending]
    await chat.tick(seconds=10)
    await chat.send(TRADE)
    assert len(models.asked) == 10


async def test_every_call_is_recorded_without_secrets(agent_chat, models):
    models.script("Decision", f"My key is {KEY}", {})
    await agent_chat.send(TRADE)
    rows = await agent_chat.service.store.db.rows("SELECT * FROM calls WHERE agent = 'decision'")
    assert [row["outcome"] for row in rows] == ["failed: the reply holds no JSON object", "answered"]
    for row, asked in zip(rows, models.of("Decision"), strict=True):
        assert (row["model"], row["card"], row["input_tokens"]) == ("openai:gpt-6-luna", 1, asked.tokens)
        assert Decimal(row["cost"]) == (asked.tokens * Decimal("0.1") + 150) / 10**6
        assert asked.prompt in row["prompt"]
    assert rows[0]["answer"] == "My key is [secret]"
