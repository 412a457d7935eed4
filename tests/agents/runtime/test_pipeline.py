"""What the agents' answers, good and bad, do to a card."""

import asyncio
import logging

import pytest
from aiohttp import web

from agents import providers
from agents.runtime import pipeline
from bot.ops.logs import start_logging
from tests.harness import SOL

TRADE = "/trade SOL long stop 95 target 110"
KINDS = ("Observation", "Clearance", "Strategy", "Assessment", "Decision")


def approvable(card):
    return any("Approve" in label for label in card.buttons)


def bar(coins, start, end):
    window = {"start": f"2027-01-05T{start}Z", "end": f"2027-01-05T{end}Z"}
    return {"bars": [{"item": 1, "coins": coins, **window}]}


@pytest.mark.parametrize("kind", KINDS)
async def test_a_failed_agent_is_neither_hold_nor_consent(agent_chat, models, kind):
    models.script(kind, "Looks fine to me!")
    card = await agent_chat.send("/analyze sol")
    assert "ANALYSIS FAILED" in card.text
    assert "the model gave no usable answer" in card.text and "JSON" not in card.text
    assert not approvable(card)
    assert len(models.of(kind)) == 2
    await card.tap("Details")
    assert "no JSON object" in agent_chat.last.text


@pytest.mark.parametrize(
    ("kind", "answer", "title", "calls"),
    [
        ("Observation", {"recommendation": "HOLD"}, "HOLD", 2),
        ("Observation", {"recommendation": "SHORT"}, "HOLD", 2),
        ("Clearance", bar(["sol/usdt"], "11:00", "13:00"), "REJECTED", 2),
        ("Strategy", {"bias": "neutral"}, "HOLD", 3),
        ("Assessment", {"verdict": "reject"}, "REJECTED", 4),
        ("Assessment", {"size_factor": 0}, "REJECTED", 4),
        ("Decision", {"action": "HOLD"}, "HOLD", 5),
    ],
)
async def test_the_pipeline_stops_at_the_first_objection(agent_chat, models, kind, answer, title, calls):
    agent_chat.publish("Chain halt")
    models.script(kind, answer)
    card = await agent_chat.send("/analyze sol")
    assert title in card.text.splitlines()[0]
    assert card.photo
    assert not approvable(card)
    assert len(models.asked) == calls


@pytest.mark.parametrize(
    ("kind", "answer"),
    [
        ("Strategy", {"stop": 105}),
        ("Strategy", {"stop": 100}),
        ("Strategy", {"stop": 99.999}),
        ("Strategy", {"target": 5000}),
        ("Strategy", {"entry_low": 23, "entry_high": 25, "stop": 22, "target": 30}),
        ("Strategy", {"pair": "SOLV/USDT"}),
        ("Observation", {"pair": "SOLV/USDT"}),
        ("Assessment", {"size_factor": 50}),
        ("Decision", {"action": "OPEN_SHORT"}),
        ("Clearance", bar(["ALL"], "13:00", "11:00")),
        ("Clearance", bar([], "11:00", "13:00")),
    ],
)
async def test_an_answer_that_does_not_fit_the_market_is_refused(agent_chat, models, kind, answer):
    agent_chat.publish("Chain halt")
    models.script(kind, answer)
    card = await agent_chat.send("/analyze sol")
    assert "ANALYSIS FAILED" in card.text
    assert not approvable(card)


async def test_a_bad_answer_is_sent_back_once_with_its_fault(agent_chat, models):
    models.script("Strategy", {"stop": "3%"}, {})
    assert approvable(await agent_chat.send("/analyze sol"))
    assert "stop: must be one plain number" in models.of("Strategy")[1].prompt


async def test_a_model_can_shrink_a_trade_but_not_size_it(idle_chat, models):
    chat = await idle_chat.start(agents=True, risk_per_trade_pct=1, cache_ttl_seconds=0)
    models.script("Strategy", {"stop": 95, "size": 50, "leverage": 50})
    models.script("Assessment", {}, {"size_factor": 0.5})
    sizes = []
    for _ in range(2):
        await chat.send("/analyze sol")
        sizes.append((await chat.service.store.proposals.latest(SOL)).sizing.quantity)
    assert 1 < sizes[0] <= 2
    assert sizes[1] <= sizes[0] / 2


async def test_a_bar_must_rest_on_something_that_is_listed(agent_chat, models):
    [barred] = bar(["SOL"], "11:00", "13:00")["bars"]
    models.script("Clearance", {"bars": [barred]})
    assert approvable(await agent_chat.send(TRADE))
    agent_chat.publish("Chain halt")
    models.script(
        "Clearance", {"bars": [barred | {"item": 2}]}, {"bars": [barred | {"end": "2027-01-05T13:00"}]}
    )
    assert "Compliance: Chain halt, until Tue 08:00" in (await agent_chat.send(TRADE)).text
    assert "rest on a listed item" in models.of("Clearance")[-1].prompt


async def test_a_plan_that_waits_meets_the_whole_panel_and_is_armed(agent_chat, models):
    models.script("Strategy", {"entry_low": 97, "entry_high": 98, "stop": 92})
    card = await agent_chat.send("/analyze sol")
    assert "Buy at 96.5 to 98 (now 100)" in card.text
    assert len(models.asked) == 5
    assert "armed" in await card.tap("Approve")


async def test_a_bar_applies_to_its_coins_and_to_a_tap_within_its_time(agent_chat, models):
    bars = bar(["ETH"], "11:00", "13:00")["bars"] + bar(["SOL"], "12:20", "14:00")["bars"]
    agent_chat.publish("Chain halt")
    models.script("Clearance", {"bars": bars})
    assert "Chain halt" in (await agent_chat.send("/analyze eth")).text
    card = await agent_chat.send(TRADE)
    assert len(models.of("Clearance")) == 1
    await agent_chat.tick(minutes=20)
    await card.tap("Approve")
    assert "Compliance bars entry until 09:00" in agent_chat.last.text
    await agent_chat.tick(minutes=100)
    assert "approved" in await card.tap("Approve")


async def test_a_cut_off_reply_is_never_used_and_its_retry_has_more_room(agent_chat, models):
    whole = '{"explanation": "Go.", "action": "OPEN_LONG", "confidence": 1}'
    models.script("Decision", lambda asked: models.reply(asked, whole, stop="length"))
    await (await agent_chat.send(TRADE)).tap("Details")
    assert "cut off" in agent_chat.last.text
    first, second = (asked.body["max_completion_tokens"] for asked in models.of("Decision"))
    assert second == 2 * first


@pytest.mark.parametrize(
    ("model", "changes", "cause"),
    [
        ("openai:gpt-6-luna", {"choices": []}, "empty"),
        (
            "openai:gpt-6-luna",
            {"choices": [{"message": {"content": None}, "finish_reason": "stop"}]},
            "empty",
        ),
        ("openai:gpt-6-luna", {"choices": [{"message": {"refusal": "No \ud83d"}}]}, "refused"),
        ("openai:gpt-6-luna", {"choices": [{"message": {"content": "{} But"}}]}, "say that it is finished"),
        ("openai:gpt-6-luna", {"choices": [7]}, "not a reply"),
        ("anthropic:claude-haiku-5-5", {"content": []}, "empty"),
        ("anthropic:claude-haiku-5-5", {"content": [{"type": "thinking", "thinking": "Hm"}]}, "empty"),
        ("anthropic:claude-haiku-5-5", {"stop_reason": "refusal"}, "refused"),
    ],
)
async def test_a_hollow_reply_is_named_paid_for_and_not_cached(idle_chat, models, model, changes, cause):
    chat = await idle_chat.start(agents=True, risk_model=model)
    models.script("Assessment", lambda asked: models.reply(asked, "", **changes))
    card = await chat.send(TRADE)
    assert "Not fully reviewed" in card.text and not approvable(card)
    await card.tap("Details")
    assert cause in chat.last.text
    assert (await chat.service.store.proposals.latest(SOL)).opinion("risk").cost > 0
    models.script("Assessment", {})
    assert approvable(await chat.send(TRADE))


@pytest.mark.parametrize(
    ("status", "body", "wait", "cause", "calls"),
    [
        (404, "{}", "", "VETODESK_MODEL", 1),
        (404, "<h1>Not found</h1>", "", "not at that address", 1),
        (403, '{"error": {"message": "Country not supported"}}', "", "403: Country not supported", 1),
        (400, '[{"error": {"message": "Unknown field"}}]', "", "400: Unknown field", 1),
        (400, '{"error": "Context is full"}', "", "400: Context is full", 1),
        (422, '{"detail": "No schemas"}', "", "422: No schemas", 1),
        (413, "<html><title>Too large</title></html>", "", "413: Too large", 1),
        (200, '{"error": "Unexpected endpoint"}', "", "Unexpected endpoint", 1),
        (401, "{}", "", "refused the API key. Correct OPENAI_API_KEY", 1),
        (429, '{"error": {"code": "insufficient_quota"}}', "0", "out of credit", 1),
        (
            429,
            '{"error": {"code": "credit_balance_exhausted", "type": "insufficient_quota"}}',
            "",
            "credit",
            1,
        ),
        (402, '{"error": {"message": "Calls under way"}}', "0.01", "402: Calls under way", 2),
        (200, '{"choices": [{"error": {"code": 403, "message": "Flagged"}}]}', "", "403: Flagged", 1),
        (429, "{}", "300", "429", 1),
        (429, "{}", "60.5", "429", 1),
        (400, '{"error": {"message": "Your credit balance is too low"}}', "", "Top it up", 1),
        (429, "{}", "Wed, 06 Jan 2027 07:28:00 GMT", "429", 1),
        (503, "{}", "0", "503", 2),
        (200, "<html>Sign in</html>", "", "not a reply", 1),
        (200, '{"error": {"code": 402, "message": "Top up"}}', "", "out of credit", 1),
    ],
)
async def test_an_error_is_named_and_not_hammered(agent_chat, models, status, body, wait, cause, calls):
    kind = "text/html" if body.startswith("<") else "application/json"
    headers = {"Retry-After": wait, "Content-Type": kind}
    models.script("Strategy", web.Response(status=status, body=body.encode(), headers=headers))
    assert cause in (await agent_chat.send(TRADE)).text
    assert len(models.of("Strategy")) == calls


@pytest.mark.parametrize(
    ("module", "limit", "cause"),
    [(providers, "TIMEOUT_SECONDS", "gave no answer"), (pipeline, "DEADLINE_SECONDS", "did not finish")],
)
async def test_a_silent_model_ends_in_a_failure(agent_chat, models, monkeypatch, module, limit, cause):
    monkeypatch.setattr(module, limit, 0.2)
    models.script("Observation", lambda asked: asyncio.Event().wait())
    card = await agent_chat.send(TRADE)
    assert cause in card.text
    assert not approvable(card)


async def test_a_disabled_agent_is_skipped_across_a_restart(agent_chat, models):
    await agent_chat.send("/disable risk")
    await agent_chat.restart()
    card = await agent_chat.send(TRADE)
    assert approvable(card)
    assert "disabled" in card.text
    assert models.of("Assessment") == []


async def test_the_master_switch_beats_the_chat(idle_chat, models):
    chat = await idle_chat.start(agents=True, agents_enabled=False)
    await chat.send("/enable all")
    assert "signals only" in (await chat.send(TRADE)).text.lower()
    assert models.asked == []


async def test_the_number_of_readings_is_the_owners(idle_chat, models):
    chat = await idle_chat.start(agents=True, max_indicators=3)
    models.script("Observation", {"readings": [f"reading {n}" for n in range(8)]})
    await chat.send(TRADE)
    assert "at most 3 readings" in models.of("Observation")[0].prompt
    assert models.of("Strategy")[0].prompt.count("reading ") == 3


@pytest.mark.parametrize("on", [True, False])
async def test_vision_and_the_higher_timeframe_can_be_turned_off(idle_chat, models, on):
    chat = await idle_chat.start(agents=True, vision=on, higher_timeframe=not on)
    await chat.send(TRADE)
    assert [asked.kind for asked in models.asked if asked.image] == ["Observation"] * on
    assert ("1d trend" in models.of("Observation")[0].prompt) is not on


@pytest.mark.parametrize(
    ("depth", "words", "effort"),
    [("fast", "one short", "low"), ("standard", "Check your", "low"), ("deep", "falling volume", "medium")],
)
async def test_depth_sets_the_care_taken(idle_chat, models, depth, words, effort):
    chat = await idle_chat.start(agents=True, depth=depth)
    await chat.send(TRADE)
    [decision] = models.of("Decision")
    assert words in decision.prompt
    assert decision.body["reasoning_effort"] == effort
    assert len(models.of("Objection")) == (depth == "deep")


@pytest.mark.parametrize(
    ("life", "seconds", "price", "calls"),
    [(300, 20, 100.05, 1), (300, 20, 101, 2), (10, 20, 100.05, 2), (0, 0, 100.05, 2)],
)
async def test_the_analysts_report_is_reused_while_it_holds(idle_chat, models, life, seconds, price, calls):
    chat = await idle_chat.start(agents=True, observation_ttl_seconds=life)
    await chat.send(TRADE)
    await chat.tick(seconds=seconds)
    await chat.price(SOL, price)
    await chat.send(TRADE)
    assert len(models.of("Observation")) == calls


@pytest.mark.parametrize("verbosity", ["silent", "compact", "verbose"])
async def test_verbosity_sets_what_is_logged(agent_chat, monkeypatch, capsys, caplog, verbosity):
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr("sys.excepthook", None)
    for name in ("trades", "cycles", "answers"):
        caplog.set_level(logging.NOTSET, name)
    start_logging(verbosity)
    await agent_chat.tick()
    await agent_chat.send(TRADE)
    logged = capsys.readouterr().err
    assert ("Scanned" in logged, "OPEN_LONG" in logged) == (verbosity != "silent", verbosity == "verbose")
