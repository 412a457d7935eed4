"""Guards and settings, each seen to work from the owner's side."""

import asyncio
import logging
import socket
from decimal import Decimal

import aiohttp
import pytest

from bot.settings import load_settings
from bot.settings.models import policy_of
from bot.webhook.server import listening
from market.errors import UserError
from tests.fakes.exchange import CREDENTIALS, FakeExchange
from tests.fakes.models import KEY
from tests.fakes.server import until
from tests.harness import SOL
from trading.venues import open_venue

TRADE = "/trade SOL long stop 95 target 110"


async def go_live(chat, **settings):
    exchange = FakeExchange("binance", clock=chat.clock)

    def broker(chat):
        made = open_venue("binance", [SOL], chat.feed, chat.clock, credentials=CREDENTIALS)
        exchange.plug(made.client)
        return made

    await chat.start(broker=broker, mode="live", pairs=SOL, **settings)
    rules = await chat.feed.instrument(SOL)
    exchange.engine.add(SOL, tick=rules.tick, step=rules.step)
    return exchange


@pytest.mark.parametrize("switch", [{"mode": "paper"}, {"exchange": "kraken"}, {"exchange_testnet": True}])
async def test_no_switch_leaves_a_live_position_unwatched(idle_chat, switch):
    await go_live(idle_chat)
    await idle_chat.open()
    with pytest.raises(UserError, match="Positions are open on live binance"):
        await idle_chat.restart(**switch)


async def test_a_test_account_is_named_on_the_card(idle_chat):
    await go_live(idle_chat, exchange_testnet=True)
    assert "TESTNET" in (await idle_chat.send(TRADE)).text


async def test_a_buttons_command_cannot_be_typed(chat):
    card = await chat.send(TRADE)
    await chat.send(f"/{card.data('Approve')}")
    assert not await chat.service.store.ledger.active()


async def test_with_the_open_risk_used_up_no_model_is_asked(agent_chat, models):
    await agent_chat.open()
    await agent_chat.restart(max_open_risk_pct=1)
    models.asked.clear()
    assert "Open risk is" in (await agent_chat.send("/analyze ETH")).text
    assert not models.asked


async def test_a_narrow_zone_does_not_refuse_a_price_that_barely_moved(agent_chat, models):
    models.script("Strategy", {"entry_low": 99.8, "entry_high": 100.2, "stop": 95, "target": 115})
    models.script("Observation", {"recommendation": "LONG"})
    card = await agent_chat.send("/analyze SOL")
    await agent_chat.price(SOL, 100.6)
    shown = (await agent_chat.desk.cards.get(1)).sizing
    await card.tap("Approve")
    [position] = await agent_chat.service.store.ledger.active()
    assert position.loss_at(position.exits.stop) <= shown.loss


async def test_a_pair_is_analysed_once_at_a_time(agent_chat, models):
    go = asyncio.Event()

    async def held(asked):
        await go.wait()
        return {}

    models.script("Observation", held)
    first = agent_chat.telegram.type(TRADE)
    await until(lambda: models.of("Observation"))
    second = agent_chat.telegram.type(TRADE)
    await agent_chat.telegram.wait_for("being analysed already")
    go.set()
    await asyncio.gather(agent_chat.handled(first), agent_chat.handled(second))
    assert len(models.of("Decision")) == 1


async def test_setup_does_not_take_updates_from_a_running_desk(chat, vetodesk):
    ran = await vetodesk("setup", typed=["", "n"])
    assert ran.status == 2 and "Stop it first" in ran.text


async def test_a_data_folder_that_cannot_exist_is_named(idle_chat):
    with pytest.raises(UserError, match="VETODESK_DATA_DIR"):
        await idle_chat.start(data_dir="~no-such-user/books")


@pytest.mark.parametrize(("verbosity", "lines"), [("silent", 1), ("compact", 2), ("verbose", 3)])
async def test_run_logs_as_much_as_it_is_told(vetodesk, monkeypatch, verbosity, lines):
    async def serve(settings):
        for name in ("trades", "cycles", "answers"):
            logging.getLogger(name).info("a line")

    monkeypatch.setattr("bot.cli.serve.serve", serve)
    monkeypatch.setenv("VETODESK_VERBOSITY", verbosity)
    assert (await vetodesk("run")).text.count("a line") == lines


async def test_the_least_reward_is_the_owners(idle_chat):
    await idle_chat.start(min_reward_risk=2.5)
    assert "your minimum of 2.5" in (await idle_chat.send(TRADE)).text


@pytest.mark.parametrize(("analyze", "asked"), [("on_signal", 0), ("every_candle", 1)])
async def test_the_agents_can_be_asked_without_a_signal(idle_chat, models, analyze, asked):
    chat = await idle_chat.start(agents=True, pairs=SOL, analyze=analyze)
    await chat.tick()
    assert len(models.of("Observation")) == asked


@pytest.mark.parametrize(("seconds", "cards"), [("off", [1, 1, 1]), (600, [1, 1, 2])])
async def test_a_cycle_can_run_between_closes(idle_chat, models, seconds, cards):
    models.script("Observation", {"recommendation": "HOLD"})
    chat = await idle_chat.start(agents=True, pairs=SOL, analyze="every_candle", reanalyze_seconds=seconds)
    seen = []
    for later in (0, 599, 1):
        await chat.tick(seconds=later)
        await chat.price(SOL, 100)
        seen.append((await chat.service.store.proposals.latest(SOL)).id)
    assert seen == cards


@pytest.mark.parametrize(("capital", "cap"), [(700, "$7.00"), (25_000, "$100.00")])
async def test_the_monthly_budget_follows_the_capital(idle_chat, capital, cap):
    await idle_chat.start(capital=capital)
    assert f"of {cap}" in (await idle_chat.send("/budget")).text


async def test_agents_that_are_off_are_not_called_unset(idle_chat):
    await idle_chat.start(agents=True, agents_enabled=False)
    await idle_chat.send(TRADE)
    assert (await idle_chat.service.store.proposals.latest(SOL)).opinion("analyst").detail == "agents are off"


@pytest.mark.parametrize(("host", "prices"), [("localhost", (Decimal(0), Decimal(0))), ("gpu.example", None)])
def test_a_local_model_is_free_only_on_this_machine(idle_chat, host, prices):
    idle_chat.configure(model="local:small", local_url=f"http://{host}/v1")
    assert policy_of(load_settings()).endpoints["risk"].prices == prices


@pytest.mark.parametrize("provider", ["anthropic", "bedrock", "openai", "openrouter", "gemini"])
def test_each_provider_gets_its_own_key(idle_chat, provider):
    keys = {
        f"{name}_API_KEY".upper(): f"{KEY}-{name}" for name in ("anthropic", "openai", "openrouter", "gemini")
    }
    idle_chat.configure(
        model=f"{provider}:any", AWS_BEARER_TOKEN_BEDROCK=f"{KEY}-bedrock", AWS_REGION="eu-west-1", **keys
    )
    assert policy_of(load_settings()).endpoints["risk"].key == f"{KEY}-{provider}"


async def test_the_webhook_listens_where_it_is_told(idle_chat):
    try:
        with socket.create_server(("::1", 0), family=socket.AF_INET6) as free:
            port = free.getsockname()[1]
    except OSError:
        pytest.skip("this machine has no second loopback address")
    await idle_chat.start(webhook_host="::1", webhook_port=port, webhook_secret="a-long-webhook-secret")
    async with listening(idle_chat.desk), aiohttp.ClientSession() as session:
        assert (await session.post(f"http://[::1]:{port}/tradingview", data="{}")).status == 400
