import asyncio
import math
import os
import re
import socket
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from aiohttp import web
from telegram import ChatMemberAdministrator

from bot.chat.notifier import Unreachable
from bot.settings import load_settings, sources
from tests.fakes.exchange import CREDENTIALS, FakeExchange
from tests.fakes.models import KEY
from tests.fakes.server import until
from tests.fakes.telegram import OWNER, STRANGER, TOKEN, Refusal
from tests.harness import SOL
from tests.markets import trending
from tests.shared import ROOT

SAVED = f"TELEGRAM_BOT_TOKEN={TOKEN}\nVETODESK_OWNER_IDS={OWNER}\n"


@pytest.fixture(autouse=True)
async def exchange(telegram, models, monkeypatch):
    """Every service that setup and doctor ask is on loopback."""
    models.usual["Readiness"] = lambda asked: {"ready": True}
    async with FakeExchange("binance") as fake:
        fake.engine.add(SOL, 100, candles=trending(end=datetime.now(UTC)))
        monkeypatch.setenv("VETODESK_PAIRS", "SOL/USDT")
        monkeypatch.setenv("VETODESK_EXCHANGE_URL", fake.url)
        monkeypatch.setenv("VETODESK_TELEGRAM_URL", telegram.url)
        monkeypatch.setenv("OPENAI_BASE_URL", f"{models.url}/v1")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", models.url)
        yield fake


async def test_setup_from_nothing_leaves_a_desk_that_the_doctor_passes(vetodesk, telegram, models):
    models.script("Readiness", web.json_response({"error": {"message": "no"}}, status=401), {})
    typed = ["my bot", "1:wrong-token", f"HTTP API: {TOKEN}", "haiku", "2", "sk-wrong-key", "2", KEY]
    running = asyncio.create_task(vetodesk("setup", typed=typed))
    link = await until(lambda: re.search(r"https://t.me/desk_bot\?start=([\w-]+) ", vetodesk.screen))
    telegram.type("/start", user=STRANGER)
    telegram.type("/start guess", user=STRANGER)
    telegram.type(f"/start {link[1]}")
    ran = await running

    assert ran.status == 0 and TOKEN not in ran.text and KEY not in ran.text
    for words in ("not a bot token", "refused the token", "provider:model, with", "refused the API key"):
        assert words in ran.text
    assert Path(".env").read_text() == f"{SAVED}VETODESK_MODEL=openai:gpt-6-luna\nOPENAI_API_KEY={KEY}\n"
    assert Path(".env").stat().st_mode & 0o777 == 0o600
    assert [message.chat for message in telegram.messages] == [OWNER]
    checked = await vetodesk("doctor")
    assert checked.status == 0 and "gpt-6-luna answers" in checked.text and "! " not in checked.text


async def test_setup_again_keeps_what_is_there_and_can_move_secrets_to_the_keychain(vetodesk, keychain):
    mine = "# mine\nVETODESK_CAPITAL=50 # cap\n"
    Path(".env").write_text(f"{mine}{SAVED}VETODESK_EXCHANGE_SECRET=exchange-secret\n")
    assert (await vetodesk("setup", "--keyring", typed=["", "", "openai:gpt-6-luna", KEY])).status == 0
    text, settings = Path(".env").read_text(), load_settings()
    assert text.startswith(mine) and not any(secret in text for secret in (TOKEN, KEY, "exchange-secret"))
    assert settings.telegram()[0] == TOKEN and settings.openai_api_key.get_secret_value() == KEY

    keychain.secrets.clear()
    assert (await vetodesk("setup", typed=[TOKEN, "", "", KEY])).status == 0
    assert "VETODESK_EXCHANGE_SECRET" in (await vetodesk("doctor")).text


async def test_without_a_keychain_setup_says_so_before_any_question(vetodesk, keychain):
    keychain.locked = True
    ran = await vetodesk("setup", "--keyring")
    assert ran.status == 2 and "without --keyring" in ran.text and "token" not in ran.text


async def test_leaving_setup_early_changes_nothing(vetodesk):
    Path(".env").write_text(SAVED)
    assert (await vetodesk("setup", typed=["", "", "2"])).status != 0
    assert Path(".env").read_text() == SAVED


async def test_setup_offers_a_venue_that_answers(vetodesk, monkeypatch):
    monkeypatch.setattr("bot.ops.setup.OFFERED", ("bybit", "binance"))  # the fake speaks as Binance only
    Path(".env").write_text(f"{SAVED}VETODESK_EXCHANGE=bybit\n")
    ran = await vetodesk("setup", typed=["", "", "none", ""])
    assert "✗ bybit" in ran.text
    assert (load_settings().exchange, load_settings().model) == ("binance", None)


async def test_the_doctor_works_beside_a_running_desk(chat, vetodesk):
    await chat.send("/settings risk 1")
    messages = len(chat.telegram.messages)
    ran = await vetodesk("doctor")
    assert ran.status == 0 and "the bot is running" in ran.text and "is 1, set from the chat" in ran.text
    assert len(chat.telegram.messages) == messages


async def test_the_doctor_names_every_fault_and_its_fix(
    vetodesk, telegram, models, exchange, pages, monkeypatch
):
    Path(".env").write_text(f"{SAVED}VETODESK_MODEL=openai:gpt-6-luna\nOPENAI_API_KEY={KEY}\n")
    Path(".env").chmod(0o644)
    monkeypatch.setenv("VETODESK_PAIRS", "SOL/USDT,NOPE/USDT")
    monkeypatch.setenv("VETODESK_CAPITAL", "9")
    monkeypatch.setenv("VETODESK_RISK_MODEL", "openai:unheard-of")
    monkeypatch.setenv("VETODESK_CALENDAR_URL", f"{pages.url}/gone")
    monkeypatch.setenv("VETODESK_NEWS_FEEDS", f"{pages.url}/gone")
    telegram.faults["sendChatAction"] = [Refusal("Bad Request: chat not found")]
    models.script("Readiness", web.json_response({"error": {"message": "no"}}, status=404))
    exchange.skew = 20
    ran = await vetodesk("doctor")
    fixes = (
        "chmod 600 .env",
        "https://t.me/desk_bot and press Start",
        "behind the exchange",
        "Raise VETODESK_CAPITAL",
        "does not trade NOPE/USDT",
        "Change VETODESK_MODEL",
        "VETODESK_MODEL_PRICES",
        "change VETODESK_CALENDAR_URL",
        "change VETODESK_NEWS_FEEDS",
        "5 faults",
    )
    assert ran.status == 2 and [words for words in fixes if words not in ran.text] == []


async def test_the_doctors_question_is_on_the_bill_and_within_the_budget(agent_chat, vetodesk, models):
    assert "gpt-6-luna answers" in (await vetodesk("doctor")).text
    assert "check" in (await agent_chat.send("/budget")).text.lower()
    agent_chat.configure(daily_budget_usd=0)
    ran = await vetodesk("doctor")
    assert ran.status == 0 and "was not asked: the daily budget is spent" in ran.text
    assert len(models.asked) == 1


async def test_the_doctor_spends_nothing_that_a_damaged_database_cannot_record(vetodesk, models):
    Path(".env").write_text(f"{SAVED}VETODESK_MODEL=openai:gpt-6-luna\nOPENAI_API_KEY={KEY}\n")
    Path("data").mkdir()
    Path("data/vetodesk.db").write_bytes(b"ruined" * 1000)
    ran = await vetodesk("doctor")
    assert "vetodesk restore" in ran.text and "None was asked" in ran.text and not models.asked


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        ("UPDATE proposals SET body = '{'", "row 1 of proposals"),
        ("UPDATE overrides SET value = 'x'", "of overrides"),
        ("UPDATE lessons SET body = '{'", "row 1 of lessons"),
    ],
)
async def test_the_doctor_finds_a_row_that_cannot_be_read(chat, vetodesk, damage, named):
    await chat.open()
    await chat.send("/settings risk 1")
    await chat.send("/lessons add Skip pullbacks when volume is thin")
    await chat.service.store.db.rows(damage)
    ran = await vetodesk("doctor")
    assert ran.status == 2 and named in ran.text and "is sound" not in ran.text


async def test_the_doctor_names_a_bad_row_of_an_older_format_and_changes_nothing(vetodesk):
    Path(".env").write_text(SAVED)
    Path("data").mkdir()
    dump = (ROOT / "tests/storage/format_0_1.sql").read_text(encoding="utf-8")
    with closing(sqlite3.connect(path := Path("data/vetodesk.db"))) as db:
        db.executescript(f"{dump}UPDATE cards SET body = json_remove(body, '$.ticket') WHERE id = 3;")
    before = path.read_bytes()
    ran = await vetodesk("doctor")
    assert ran.status == 2 and "row 3 of cards" in ran.text and path.read_bytes() == before


async def test_the_doctor_reports_services_that_are_down(vetodesk, telegram, exchange):
    Path(".env").write_text(SAVED)
    telegram.down = True
    exchange.fail("maintenance", times=math.inf)
    ran = await vetodesk("doctor")
    assert "Telegram cannot be reached" in ran.text and "find a venue that answers" in ran.text
    assert ran.status == 2 and TOKEN not in ran.text


async def test_the_doctor_checks_a_live_key_and_places_no_order(vetodesk, exchange):
    Path(".env").write_text(f"{SAVED}VETODESK_MODE=live\nVETODESK_EXCHANGE_KEY={CREDENTIALS['apiKey']}\n")
    assert "VETODESK_EXCHANGE_SECRET is not set" in (await vetodesk("doctor")).text
    sources.to_file({"VETODESK_EXCHANGE_SECRET": CREDENTIALS["secret"]})
    ran = await vetodesk("doctor")
    assert ran.status == 0 and "cannot withdraw" in ran.text
    exchange.engine.can_withdraw = True
    ran = await vetodesk("doctor")
    assert ran.status == 2 and "this key can withdraw" in ran.text and not exchange.engine.orders


async def test_the_doctor_warns_of_privacy_mode_in_a_group(vetodesk, telegram):
    warning = "a bare /pause may never arrive. Make @desk_bot an admin"
    Path(".env").write_text(f"{SAVED}VETODESK_CHAT_ID=-100123\n")
    ran = await vetodesk("doctor")
    assert ran.status == 0 and warning in ran.text
    telegram.privacy_mode = False
    assert warning not in (await vetodesk("doctor")).text
    rights = [name for name in ChatMemberAdministrator.__slots__ if name.startswith(("can_", "is_"))]
    telegram.privacy_mode, telegram.membership = (
        True,
        dict.fromkeys(rights, False) | {"status": "administrator"},
    )
    ran = await vetodesk("doctor")
    assert ran.status == 0 and warning not in ran.text


@pytest.mark.parametrize("command", ["doctor", "setup", "run"])
async def test_telegram_is_reached_through_a_proxy_set_in_the_file(vetodesk, idle_chat, monkeypatch, command):
    asked = []

    async def refuse(reader, writer):
        asked.append((await reader.readuntil(b"\r\n\r\n")).decode())
        writer.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
        writer.close()

    monkeypatch.setattr(os, "environ", os.environ.copy())  # the desk adds to it
    address = idle_chat.telegram.url.removeprefix("http://")
    idle_chat.configure(telegram_url=f"https://{address}")
    async with await asyncio.start_server(refuse, "127.0.0.1", 0) as proxy:
        Path(".env").write_text(
            f"HTTPS_PROXY=http://me:proxy-pass@127.0.0.1:{proxy.sockets[0].getsockname()[1]}"
        )
        if command == "run":
            with pytest.raises(Unreachable):
                await idle_chat.start()
        else:
            assert "HTTPS_PROXY" in (await vetodesk(command, typed=[TOKEN])).text
    assert asked[0].startswith(f"CONNECT {address} ") and "Proxy-Authorization: Basic" in asked[0]


async def test_the_doctor_checks_the_port_for_outside_agents(vetodesk):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        Path(".env").write_text(f"{SAVED}VETODESK_MCP_PORT={port}\nVETODESK_MCP_TOKEN={'t' * 16}\n")
        assert "✗ MCP" in (await vetodesk("doctor")).text
    assert "✓ MCP" in (await vetodesk("doctor")).text
