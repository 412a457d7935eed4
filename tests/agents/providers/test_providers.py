"""All six providers through their real SDKs, and where keys go."""

import asyncio
import json
from decimal import Decimal

import pytest
from aiohttp import web

from agents.providers import MOST_AT_ONCE
from market.errors import UserError
from tests.fakes.models import KEY, FakeModels
from tests.fakes.server import until

TRADE = "/trade SOL long stop 95 target 110"
BEDROCK = "bedrock:us.anthropic.claude-haiku-5-5"
MODELS = {
    "anthropic:claude-haiku-5-5": "/v1/messages",
    BEDROCK: "/model/us.anthropic.claude-haiku-5-5/invoke",
    "openai:gpt-6-luna": "/chat/completions",
    "openrouter:openai/gpt-6-luna": "/chat/completions",
    "gemini:gemini-3.8-flash": "/chat/completions",
    "local:qwen3:8b": "/chat/completions",
}
COUNTS = ("prompt_tokens", "completion_tokens", "input_tokens", "output_tokens")
AMBIENT = {
    "OPENAI_ORG_ID": "ambient-org",
    "OPENAI_PROJECT_ID": "ambient-project",
    "OPENAI_ADMIN_KEY": "ambient-admin",
    "OPENAI_CUSTOM_HEADERS": "X-Gateway: ambient-openai\nauthorization: ambient",
    "ANTHROPIC_CUSTOM_HEADERS": "X-Gateway: ambient-anthropic\nauthorization: ambient",
    "ANTHROPIC_AUTH_TOKEN": "ambient-token",
    "AWS_BEARER_TOKEN_BEDROCK": "ambient-bedrock",
    "OPENROUTER_API_KEY": "ambient-openrouter",
    "GEMINI_API_KEY": "ambient-gemini",
}


@pytest.fixture
async def other():
    async with FakeModels() as fake:
        yield fake


async def analyst_on(chat, fake, model, **settings):
    await chat.start(
        agents=True, analyst_model=model, analyst_base_url=fake.url, AWS_REGION="us-east-1", **settings
    )
    return await chat.send(TRADE)


async def analysts_call(chat):
    [row] = await chat.service.store.db.rows("SELECT * FROM calls WHERE agent = 'analyst'")
    return row


@pytest.mark.parametrize("model", MODELS)
async def test_an_agent_has_its_own_model_address_and_key(idle_chat, models, other, model):
    card = await analyst_on(idle_chat, other, model, analyst_api_key="analysts-own-key", **AMBIENT)
    assert "Analyst ✅" in card.text
    [asked] = other.asked
    assert (asked.path, asked.image) == (MODELS[model], True)
    assert asked.headers["Authorization"] == "Bearer analysts-own-key"
    assert "ambient" not in str(asked.headers)
    assert "analysts-own-key" not in str([asked.headers for asked in models.asked])
    assert "ambient-org" in str(models.asked[0].headers)
    assert (Decimal((await analysts_call(idle_chat))["cost"]) == 0) == model.startswith("local")


@pytest.mark.parametrize("model", MODELS)
async def test_an_agent_with_its_own_address_inherits_no_key(idle_chat, other, model):
    await analyst_on(idle_chat, other, model, **AMBIENT)
    [asked] = other.asked
    assert KEY not in str(asked.headers)
    assert "ambient" not in str(asked.headers)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("anthropic:claude-haiku-5-5", {"effort", "format"}),
        ("anthropic:claude-haiku-4-5", {"format"}),
        (BEDROCK, {"effort"}),
        ("openai:gpt-6-luna", {"reasoning_effort", "prompt_cache_options"}),
        ("openai:gpt-4.1", set()),
        ("openrouter:anthropic/claude-haiku-5.5", {"reasoning", "provider"}),
        ("gemini:gemini-3.8-flash", {"reasoning_effort"}),
        ("local:gpt-5-lookalike", {"temperature"}),
    ],
)
async def test_each_model_is_sent_only_the_savings_that_it_takes(idle_chat, other, model, options):
    await analyst_on(idle_chat, other, model, analyst_api_key="analysts-own-key")
    body = other.asked[0].body
    usual = {"model", "messages", "system", "anthropic_version", "response_format", "output_config"}
    assert {*body, *body.get("output_config", ())} - usual - {
        "max_tokens",
        "max_completion_tokens",
    } == options


@pytest.mark.parametrize(
    ("usage", "cost"),
    [
        ({"cost": 0.00123}, "0.00123"),
        ({"cost": 0.0001, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.002}}, "0.0021"),
        ({}, "0.0002"),
        ({"total_tokens": 1600}, "0.0004"),
    ],
)
async def test_a_reported_cost_or_hidden_thinking_is_what_counts(idle_chat, other, usage, cost):
    used = {"prompt_tokens": 1000, "completion_tokens": 200} | usage
    other.script("Observation", lambda asked: other.reply(asked, "", usage=used), web.Response(status=400))
    await analyst_on(idle_chat, other, "openrouter:openai/gpt-6-luna")
    assert Decimal(
        await idle_chat.service.store.db.value("SELECT max(cost) FROM calls WHERE model LIKE 'openr%'")
    ) == Decimal(cost)


@pytest.mark.parametrize("usage", [None, {"prompt_tokens": 0, "completion_tokens": 0}])
async def test_a_reply_without_usage_is_not_free(idle_chat, other, usage):
    other.script("Observation", lambda asked: other.reply(asked, "", usage=usage))
    await analyst_on(idle_chat, other, "openai:gpt-6-luna")
    costs = await idle_chat.service.store.db.rows("SELECT cost FROM calls WHERE agent = 'analyst'")
    assert [Decimal(row["cost"]) > Decimal("0.001") for row in costs] == [True, True]


@pytest.mark.parametrize("model", ["openai:gpt-6-luna", "anthropic:claude-haiku-5-5"])
@pytest.mark.parametrize("usage", [None, {"total_tokens": 900}, dict.fromkeys(COUNTS, 10**30)])
async def test_a_good_answer_with_unusable_usage_stands_at_its_worst_case(idle_chat, other, model, usage):
    def answer(asked):
        return other.reply(asked, json.dumps(other.usual[asked.kind](asked)), usage=usage)

    other.script("Observation", answer)
    assert "Analyst ✅" in (await analyst_on(idle_chat, other, model)).text
    assert Decimal((await analysts_call(idle_chat))["cost"]) > Decimal("0.001")


async def test_an_answer_may_come_in_parts_and_end_with_eos(idle_chat, other):
    def answer(asked):
        thought = {"type": "thinking", "thinking": '{"recommendation": "HOLD"}'}
        text = {"type": "text", "text": json.dumps(other.usual[asked.kind](asked))}
        return other.reply(asked, [thought, text], stop="eos")

    other.script("Observation", answer)
    assert "Analyst ✅" in (await analyst_on(idle_chat, other, "local:small")).text


@pytest.mark.parametrize(
    ("stop", "tokens", "after", "shown"),
    [
        (None, 300, "", "Analyst ✅"),
        ("STOP", 300, "", "Analyst ✅"),
        (None, 300, " On second thoughts", "does not say that it is finished"),
        (None, 90_000, "", "cut off"),
    ],
)
async def test_a_server_that_gives_no_finish_reason(idle_chat, other, stop, tokens, after, shown):
    def answer(asked):
        message = {"content": json.dumps(other.usual[asked.kind](asked)) + after}
        return other.reply(asked, "", choices=[{"message": message, "finish_reason": stop}])

    other.output_tokens = tokens
    other.script("Observation", answer)
    card = await analyst_on(idle_chat, other, "local:small")
    await card.tap("Details")
    assert shown in card.text + idle_chat.last.text


async def test_openrouter_says_why_it_has_no_route(idle_chat, other):
    other.script("Observation", web.json_response({"error": {"message": "See your data policy"}}, status=404))
    assert "your data policy" in (await analyst_on(idle_chat, other, "openrouter:openai/gpt-6-luna")).text


async def test_a_gateways_timeout_may_have_been_billed(idle_chat, other):
    other.script("Observation", web.Response(status=504, headers={"Retry-After": "600"}))
    await analyst_on(idle_chat, other, "openai:gpt-6-luna")
    assert Decimal((await analysts_call(idle_chat))["cost"]) > 0


async def test_bedrock_without_credentials_says_so(idle_chat, other, tmp_path):
    pytest.importorskip("botocore")
    nowhere = dict.fromkeys(
        ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"), tmp_path / "none"
    )
    await idle_chat.start(
        model=BEDROCK, AWS_REGION="eu-west-1", ANTHROPIC_BEDROCK_BASE_URL=other.url, **nowhere
    )
    assert "AWS credentials are missing" in (await idle_chat.send(TRADE)).text


async def test_a_server_that_is_down_is_named(idle_chat):
    async with FakeModels() as gone:
        url = gone.url
    await idle_chat.start(model="local:small", local_url=url)
    assert f"{url.rpartition('.')[2]} cannot be reached" in (await idle_chat.send(TRADE)).text


async def test_a_model_without_vision_goes_by_the_figures_and_the_owner_is_told_once(idle_chat, other):
    refusal = web.json_response({"error": {"message": "image input is not supported"}}, status=500)
    other.script("Observation", lambda asked: refusal if asked.image else {})
    await analyst_on(idle_chat, other, "local:small")
    assert "Analyst ✅" in (await idle_chat.send("/analyze eth")).text
    assert [asked.image for asked in other.asked] == [True, False, False]
    assert len(idle_chat.find("cannot see the chart")) == 1


async def test_a_local_model_is_shown_its_schema_and_cannot_ramble(idle_chat, other):
    await analyst_on(idle_chat, other, "local:small")
    [asked] = other.asked
    assert '"trend_strength"' in asked.body["messages"][0]["content"]
    assert {"maxItems", "maxLength"} <= {
        key for field in asked.schema["properties"].values() for key in field
    }


async def test_bedrock_without_a_region_stops_start_up(idle_chat):
    with pytest.raises(UserError, match="AWS_REGION"):
        await idle_chat.start(model=BEDROCK, AWS_BEARER_TOKEN_BEDROCK=KEY)


async def test_bedrock_without_a_key_or_its_extra_stops_start_up(idle_chat, monkeypatch):
    monkeypatch.setattr("agents.runtime.policy.find_spec", lambda name: None)
    with pytest.raises(UserError, match="`bedrock` extra"):
        await idle_chat.start(model=BEDROCK, AWS_REGION="us-east-1")


async def test_calls_to_one_provider_are_capped(idle_chat, models):
    coins = [f"C{number}" for number in range(MOST_AT_ONCE + 2)]
    chat = await idle_chat.start(agents=True, pairs=",".join(f"{coin}/USDT" for coin in coins))
    go = asyncio.Event()

    async def held(asked):
        await go.wait()
        return {"recommendation": "HOLD"}

    models.script("Observation", held)
    sent = asyncio.gather(*(chat.send(f"/analyze {coin}") for coin in coins))
    await until(
        lambda: (
            len(models.of("Observation")) >= MOST_AT_ONCE
            and len(chat.desk.analysis._review.under_way) == len(coins)
        )
    )
    await asyncio.sleep(0.2)
    go.set()
    await sent
    assert models.most_at_once == MOST_AT_ONCE
    assert (len(models.of("Observation")), len(models.of("Clearance"))) == (len(coins), 1)
