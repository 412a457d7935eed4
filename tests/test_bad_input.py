"""Good input, damaged at random: whatever we parse gives an answer or a named refusal, never a fault."""

import json
import logging
import os
import re
import socket
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from random import Random

import aiohttp
import pytest
from aiohttp import web

from bot.chat.commands import COMMANDS
from bot.chat.dispatch import dispatch, nudge
from bot.chat.markup import parts
from bot.settings import load_settings
from bot.settings.models import policy_of
from bot.webhook.server import listening
from market.clock import ManualClock
from market.errors import UserError
from market.news.calendar import Calendar
from market.news.feeds import News
from tests.fakes.news import fear_greed, rss
from tests.harness import SOL
from tests.histories import read_candles
from tests.markets import NOW
from tests.shared import ROOT
from tests.walk import EXAMPLES

ROUNDS, SEED = 40, 1
NUMBERS = (
    "0",
    "-1",
    "1",
    "0.0000001",
    "1e999",
    "1e-999",
    "NaN",
    "Infinity",
    "9" * 15,
    "9" * 30,
    "9" * 4400,
    "²",
    "٣",
)
MARKS = (*"\"'%#,.:;/\\<&{[(-+=$@ \n\t\0", "", "İ", "ß", "😀", "\u202e", "${A}", "null", "true", "[]", "{}")
WORDS = (
    "all",
    "off",
    "half",
    "sol",
    "btc",
    "0%",
    "100%",
    "9999%",
    "0d",
    "999999w",
    "0001-01-01",
    "9999-12-31",
)
VALUES = (
    None,
    True,
    -1,
    0,
    1e-300,
    1e308,
    10**30,
    "",
    "x" * 3000,
    "\ud83d",
    "0001-01-01T00:00+05:00",
    [],
    {},
    [[]],
    [None],
)


def damaged(random, text):
    pieces = re.findall(r"\w+|\W", text) or [""]
    for _ in range(random.randint(1, 3)):
        at, odd = random.randrange(len(pieces)), random.choice(random.choice((NUMBERS, MARKS, WORDS, pieces)))
        pieces[at] = random.choice((odd, odd, odd, pieces[at] + odd, f"{pieces[at]} {odd}"))
    return "".join(pieces)


def bent(random, value):
    """JSON that is still well formed, with one value of the wrong kind or size."""
    if not (value and isinstance(value, dict | list)) or random.random() < 0.1:
        return random.choice(VALUES)
    copy, key = value.copy(), random.choice(list(value) if isinstance(value, dict) else range(len(value)))
    copy[key] = bent(random, value[key])
    return copy


def spoilt(random, value):
    return json.dumps(bent(random, value)) if random.random() < 0.6 else damaged(random, json.dumps(value))


def faults(caplog):
    return [
        logging.Formatter().format(record) for record in caplog.records if record.levelno >= logging.ERROR
    ]


async def test_commands_and_buttons(idle_chat, caplog):
    random, chat = Random(SEED), await idle_chat.start(cooldown_candles=0)
    # Each button that a reply offers becomes another line to damage.
    texts = {name: [text.replace("coin0", "sol") for text in EXAMPLES.get(name, [""])] for name in COMMANDS}
    texts["trade"].append("btc long stop 3% target 9% take 50% trail 2% deadline 2d")
    for number in range(ROUNDS * 10):
        if number % 40 == 0:
            await dispatch(chat.desk, "resume")
            for coin in ("sol", "eth"):
                if pending := await chat.send(f"/trade {coin} long stop 5% target 10%"):
                    learn(texts, pending.buttons.values())
                if coin == "sol" and pending and any("Approve" in label for label in pending.buttons):
                    await pending.tap("Approve")
        name = random.choice(list(texts))
        text = random.choice(texts[name])
        line = f"{name} {damaged(random, text) if random.random() < 0.7 else text}"[:4096]
        for reply in filter(
            None, (await dispatch(chat.desk, line, tapped=True), await nudge(chat.desk, line))
        ):
            assert all(sum(map(len, part)) <= 4096 for part in parts(reply.lines)), line
            learn(texts, (button.command for row in reply.buttons for button in row))
        assert faults(caplog) == [], line


def learn(texts, lines):
    for name, _, text in (line.partition(" ") for line in lines):
        texts[name] = [*texts[name][:2], *texts[name][2:][-5:], text]


async def test_model_replies(idle_chat, models, caplog):
    random = Random(SEED)
    chat = await idle_chat.start(
        agents=True,
        risk_model="anthropic:claude-haiku-5-5",
        cache_ttl_seconds=0,
        observation_ttl_seconds=0,
        analyses_per_hour=10**6,
        daily_budget_usd=10**5,
        monthly_budget_usd=10**5,
    )

    def answer(asked):
        usual = models.usual[asked.kind](asked)
        if random.random() < 0.5:
            return spoilt(random, usual)
        whole = json.loads(models.reply(asked, json.dumps(usual)).body)
        return web.json_response(text=spoilt(random, whole))

    for _ in range(ROUNDS // 2):
        kind = random.choice(("Observation", "Clearance", "Strategy", "Assessment", "Decision"))
        models.script(kind, answer)
        card = await chat.send(random.choice(("/analyze sol", "/trade sol long stop 95 target 110")))
        models.script(kind, {})
        assert "SOL/USDT" in card.text and faults(caplog) == []


async def test_webhook_bodies(idle_chat, caplog):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    random, secret = Random(SEED), "a-long-webhook-secret"
    chat = await idle_chat.start(webhook_port=port, webhook_secret=secret)
    alert = {"secret": secret, "pair": "BINANCE:SOLUSDT", "side": "buy", "stop": "95.5", "target": 110}
    async with listening(chat.desk), aiohttp.ClientSession() as session:
        for _ in range(ROUNDS):
            chat.clock.time += timedelta(seconds=3)
            chat.feed.show(SOL, Decimal(100))
            body = spoilt(random, alert)
            async with session.post(f"http://127.0.0.1:{port}/tradingview", data=body) as response:
                assert response.status in (200, 400, 403, 413) and faults(caplog) == [], body
    assert not await chat.service.store.ledger.active()


async def test_feeds(pages, tmp_path):
    random = Random(SEED)
    week = [{"title": "CPI m/m", "country": "USD", "date": NOW.isoformat(), "impact": "High"}]
    for number in range(ROUNDS):
        pages.pages = {
            "/week": spoilt(random, week),
            "/news": damaged(random, rss("Solana halts", "Bitcoin rises")),
            "/index": spoilt(random, json.loads(fear_greed())),
        }
        calendar = Calendar(f"{pages.url}/week", tmp_path / f"{number}.json", ManualClock(NOW))
        news = News([f"{pages.url}/news"], f"{pages.url}/index", ManualClock(NOW))
        await calendar.refresh()
        await news.refresh()
        assert calendar.outlook().events and len(news.health()) == 2
        assert len(news.digest().headlines) <= 2


def test_candle_files():
    random = Random(SEED)
    rows = [[1735689600000 + hour * 3600000, 10.5, 12, 9, 11, 100] for hour in range(3)]
    files = (
        "timestamp,open,high,low,close,volume\n" + "\n".join(",".join(map(str, row)) for row in rows),
        "Date;Time;Open;High;Low;Close;Vol.\n13.01.2025;10:00;1,5;2;1;2;1K\n13.01.2025;11:00;1,5;2;1;2;3K",
        '"Jan 13, 2025","1,000.5",2000,1,2,5\n"Jan 14, 2025","1,000.5",2000,1,2,5',
    )
    for _ in range(ROUNDS * 2):
        text = spoilt(random, rows) if random.random() < 0.3 else damaged(random, random.choice(files))
        Path("candles.csv").write_text(text, encoding="utf-8")
        with suppress(UserError):
            _, candles = read_candles(Path("candles.csv"))
            assert len(candles) and (candles.low > 0).all() and (candles.high >= candles.low).all(), text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("open,high,low,close\n1,2,1,2", "no column of times"),
        ("2025-01-13,10:00,1,2,1", "no column of closes"),
    ],
)
def test_a_candle_file_that_lacks_a_column(text, cause):
    Path("candles.csv").write_text(text)
    with pytest.raises(UserError, match=cause):
        read_candles(Path("candles.csv"))


@pytest.mark.parametrize("line", ["panic_now (", "halve 1 =.85", f"settle {'9' * 30} x"])
async def test_a_damaged_button_changes_nothing(chat, caplog, line):
    card = await chat.open()
    before = await chat.service.store.ledger.active()
    await card.tap(None, data=line)
    assert faults(caplog) == [] and await chat.service.store.ledger.active() == before


def test_env_files(monkeypatch):
    for name in [name for name in os.environ if name.startswith("VETODESK_")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr("market.runtime.secrets._secrets", [])
    random = Random(SEED)
    lines = re.findall(
        r"^#?([A-Z_]+)=(.*)", (ROOT / ".env.example").read_text(encoding="utf-8"), re.MULTILINE
    )
    for _ in range(ROUNDS * 3):
        name, value = random.choice(lines)
        text = (
            f"{name}={damaged(random, value)}"
            if random.random() < 0.8
            else damaged(random, f"{name}={value}")
        )
        Path(".env").write_text(text, encoding="utf-8")
        with suppress(UserError):
            settings = load_settings()
            assert settings.limits.capital > 0 and settings.thresholds.daily_loss > 0, text
            assert settings.database.name and policy_of(settings).monthly_budget >= 0, text
