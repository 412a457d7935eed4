"""`top10` in doctor, setup, the download and the demo."""

import re
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import AsyncMock

import pytest

from market.pairs import Pair
from tests.fakes.exchange import FakeExchange
from tests.fakes.telegram import OWNER, TOKEN
from tests.harness import BTC, ETH, SOL
from tests.histories import files
from tests.markets import traded

MILLIONS = {SOL: 10, BTC: 90, Pair("USDC", "USDT"): 500, ETH: 50}


@pytest.fixture
async def exchange(telegram, monkeypatch):
    async with FakeExchange("binance") as fake:
        for pair, millions in MILLIONS.items():
            fake.engine.add(pair, candles=traded(millions * 1e6, until=datetime.now(UTC)))
        given = {
            "EXCHANGE_URL": fake.url,
            "TELEGRAM_URL": telegram.url,
            "OWNER_IDS": str(OWNER),
            "PAIRS": "top2",
        }
        for name, value in given.items():
            monkeypatch.setenv(f"VETODESK_{name}", value)
        monkeypatch.setenv("TELEGRAM_BOT_TOKEN", TOKEN)
        yield fake


@pytest.mark.parametrize(
    ("pairs", "status", "said"),
    [
        ("top2", 0, "✓ Pairs The top 2 in USDT: BTC, ETH "),
        ("top9", 0, "! Pairs The top 9 in USDT: BTC, ETH, SOL. No other pair has"),
        ("top2/EUR", 2, "trades no pair in EUR"),
    ],
)
async def test_the_doctor_ranks_them(vetodesk, exchange, monkeypatch, pairs, status, said):
    monkeypatch.setenv("VETODESK_PAIRS", pairs)
    ran = await vetodesk("doctor")
    assert ran.status == status and said in ran.text


async def test_setup_checks_that_the_exchange_has_that_market(vetodesk, exchange, monkeypatch):
    monkeypatch.setattr("bot.ops.setup.OFFERED", ())
    for step in ("bot", "owner", "model", "strategies", "exchange_key"):
        monkeypatch.setattr(f"bot.ops.setup._Interview.{step}", lambda *_: None, raising=False)
    assert "has prices for top2/USDT" in (await vetodesk("setup")).text
    monkeypatch.setenv("VETODESK_PAIRS", "top2/EUR")
    assert "does not trade BTC/EUR" in (await vetodesk("setup")).text


async def test_the_download_fetches_them_and_warns_that_they_are_survivors(vetodesk, exchange):
    ran = await vetodesk("candles", "download", "TOP2", "eth", "--timeframe", "1d")
    assert ran.status == 0 and "faded" in ran.text
    assert sorted(path.name for path in Path("candles").iterdir()) == ["BTC_USDT-1d.csv", "ETH_USDT-1d.csv"]
    assert "top1 to top100" in (await vetodesk("candles", "download", "top0")).text


async def test_the_demo_ranks_its_files_month_by_month(vetodesk, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("market.charts.renderer.Renderer._render", AsyncMock(return_value=b"\x89PNG"))
    monkeypatch.setenv("VETODESK_PAIRS", "top1")
    history = {ETH: traded(9e6, 3e6, days=430), SOL: traded(5e6, 8e6, days=430)}
    ran = await vetodesk("demo", "--auto", "--candles", *files(tmp_path, history))
    assert ran.status == 0 and re.search(
        r"31 Dec\W+Following: ETH.*31 Jan\W+Joined: SOL\W+Left: ETH", ran.text
    )
    ran = await vetodesk("demo", "--auto", "--candles", *files(tmp_path, {ETH: traded(1e5, days=430)}))
    assert ran.status == 2 and "no pair in the files has 365 days" in ran.text
