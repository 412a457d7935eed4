import os
import re
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import AsyncMock

import pytest

from tests.fakes.models import KEY
from tests.histories import REAL, files, markets, read_candles, written
from tests.shared import ROOT, needs_shared


@pytest.fixture(autouse=True)
def own_temporary_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))


@pytest.fixture
def no_pictures(monkeypatch):
    """Drawing is most of a demo's time, and the process tests cover it."""
    monkeypatch.setattr("market.charts.renderer.Renderer._render", AsyncMock(return_value=b"\x89PNG"))
    monkeypatch.setattr("market.charts.curves.draw", lambda *_: b"\x89PNG")


def process(*words, typed=""):
    command = [sys.executable, "-m", "bot", *map(str, words)]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    return subprocess.run(
        command, input=typed, capture_output=True, encoding="utf-8", env=environment, timeout=600
    )


def in_order(text, *patterns):
    for pattern in patterns:
        found = re.search(pattern, text)
        assert found, f"{pattern!r} is missing from:\n{text}"
        text = text[found.end() :]


def test_a_card_and_its_chart_an_approval_and_the_exit(tmp_path):
    ran = process("demo", typed="1\n")
    assert (ran.returncode, ran.stderr) == (0, "")
    in_order(
        ran.stdout,
        "simulated",
        "signals only.*--agents",
        "LONG",
        "Approve",
        "Chart: ",
        "ARMED",
        "Filled #1",
        "Target 1 of 3",
        "Target 2 of 3",
        "R after fees",
        "Net ",
    )
    assert Path(re.search("Chart: (.*)", ran.stdout)[1]).read_bytes().startswith(b"\x89PNG")
    assert not (tmp_path / "data").exists()


async def test_commands_a_veto_and_quitting(vetodesk, no_pictures):
    ran = await vetodesk("demo", typed=["what", "veto", "/positions", "", "q"])
    assert ran.status == 0
    in_order(ran.text, "Approve", "what Type a button", "(?i)vetoed", "(?i)no open positions", "#2")
    assert "Filled" not in ran.text


@pytest.mark.parametrize(("typed", "outcome"), [(["1"], "Filled #1"), ([], "No more input")])
async def test_piped_input_waits_for_the_first_card_of_a_file(
    vetodesk, no_pictures, tmp_path, typed, outcome
):
    ran = await vetodesk("demo", "--candles", *files(tmp_path, markets("BTC/USDT:USDT")), typed=typed)
    in_order(ran.text, "Approve", outcome)


async def test_auto_ends_with_the_results_that_the_backtest_finds(vetodesk, no_pictures, tmp_path):
    given = files(tmp_path, markets("BTC/USDT ETH/USDT:USDT", 700))
    net = re.search(r"Signals (\S+)", (await vetodesk("backtest", *given)).text)[1]
    ran = await vetodesk("demo", "--auto", "--candles", *given)
    in_order(
        ran.text,
        "your candles",
        "no funding",
        "Filled",
        f"Net {re.escape(net)} USDT",
        "Every card was approved",
    )


@needs_shared
async def test_auto_trades_through_real_candles_as_the_backtest_does(vetodesk, no_pictures, tmp_path):
    names = ("BTC_USDT-4h.csv", "SUI_USDT-4h.csv")
    since = datetime(2025, 6, 1, tzinfo=UTC)
    given = [
        written(tmp_path / name, read_candles(REAL / f"{name}.gz")[1].since(since)[:900]) for name in names
    ]
    net = re.search(r"Signals (\S+)", (await vetodesk("backtest", *given)).text)[1]
    ran = await vetodesk("demo", "--auto", "--candles", *given)
    in_order(ran.text, "Filled", "Stop hit", f"Net {re.escape(net)} USDT")


@needs_shared
async def test_a_position_held_into_the_crash_of_october_2025_is_stopped_out(vetodesk, no_pictures, tmp_path):
    slow, fine = (read_candles(REAL / f"SOL_USDT-{frame}.csv.gz")[1] for frame in ("4h", "5m"))
    noon = datetime(2025, 10, 10, 12, tzinfo=UTC)
    given = (
        written(tmp_path / "SOL_USDT-4h.csv", slow.closed_by(noon)[-500:]),
        written(tmp_path / "SOL_USDT-5m.csv", fine.since(noon)[:288]),
    )
    ran = await vetodesk(
        "demo", "--candles", *given, typed=["/trade SOL long stop 195 target 280", "approve"]
    )
    # 17:15 in New York is 21:15 UTC. Price went on to 168.79.
    in_order(ran.text, "Filled #1", r"2025-10-10 17:\d\d", "Stop hit: #1", r"-(0\.9\d|1\.00)R", "→ 194.9 ")


async def test_agents_stay_within_one_real_days_budget(vetodesk, no_pictures, models, monkeypatch, tmp_path):
    given = files(tmp_path, markets("BTC/USDT:USDT ETH/USDT:USDT", 560))
    monkeypatch.setenv("VETODESK_MODEL", "openai:priced")
    monkeypatch.setenv("VETODESK_MODEL_PRICES", "openai:priced=0/10")
    monkeypatch.setenv("VETODESK_DAILY_BUDGET_USD", "0.06")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{models.url}/v1")
    await vetodesk("demo", "--auto", "--candles", *given)
    assert not models.asked
    ran = await vetodesk("demo", "--auto", "--agents", "--candles", *given)
    in_order(ran.text, "Analyst ✅", "Filled", "budget is spent", "Filled")
    assert 0.01 < len(models.asked) * models.output_tokens * 10 / 1e6 <= 0.06


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--candles", "at least one file"),
        ("--candles nothing.csv", "No such file"),
        ("--agents", "needs a model"),
    ],
)
async def test_a_mistake_names_its_cause(vetodesk, words, cause):
    ran = await vetodesk("demo", *words.split())
    assert ran.status == 2
    assert cause in ran.text


def test_a_mistake_is_one_line_and_status_2(tmp_path):
    ran = process("demo", "--candles", *files(tmp_path, markets("SOL/USDT", 60)))
    assert (ran.returncode, ran.stdout, ran.stderr.count("\n")) == (2, "", 1)
    assert ran.stderr.startswith("Not enough data")


async def test_a_signal_follows_the_call_and_a_trail_is_one_line(vetodesk, no_pictures):
    text = (await vetodesk("demo", "--auto")).text
    in_order(
        text,
        "Alpha Calls",
        "Target 3 of 3 hit: #1",
        "Pullback to EMA 21",
        "Meanwhile the desk moved the stop of #",
    )
    assert "Stop moved" not in text
