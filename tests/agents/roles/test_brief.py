"""What the agents are told."""

from decimal import Decimal

import numpy as np
import pytest

from agents.case import brief
from benchmarks import criteria
from market.analysis.evidence import Evidence
from market.analysis.study import Study
from market.candles import Candles
from market.clock import DAY
from market.derivatives import Derivatives
from market.history.archive import Archive
from market.order_book import OrderBook
from tests.harness import SOL
from tests.markets import FOUR_HOURS, NOW, then, trending
from tests.shared import SHARED, needs_shared
from trading.strategies.norms import NORMS

READERS = "Observation", "Strategy", "Assessment"
PLAN = "/trade sol at 98 stop 93 targets 110 120"


def prompts(models):
    return {asked.kind: asked.prompt for asked in models.asked}


def written(history, btc):
    view = Study(SOL, history).view(NOW)
    evidence = Evidence(view, history.resample(DAY), btc.resample(DAY), btc_candles=btc)
    lines = [*brief.candle_lines(evidence), *brief.market_lines(evidence, Decimal(100), None)]
    return lines, evidence.readings(SOL.sides[0])


def test_no_later_candle_changes_the_brief():
    past, btc = trending(signal=True, count=2400), trending(60_000, count=2400)
    swings = 1 + 0.3 * np.sin(np.arange(1, 100) / 4)
    futures = [(then(past, *100 * swings**power), then(btc, *60_000 * swings**power)) for power in (1, -2)]
    lines, readings = written(past, btc)
    assert "unknown" not in " ".join(lines[:-2]) and "strength_vs_btc_pct" in readings
    assert [written(*future) for future in futures] == [(lines, readings)] * 2


async def test_a_daily_high_before_the_target_is_named_with_its_age(idle_chat, models):
    rows = trending(signal=True, count=2400).rows
    rows[-1500, 2] = 108  # 250 days ago, and far outside the traded candles' window
    chat = await idle_chat.start(agents=True, history={SOL: Candles.from_rows(FOUR_HOURS, rows)})
    await chat.send("/analyze sol")
    for kind in READERS:
        assert "108 (+8.0%, 3.6 ATR) 1 touch, last 250 days ago" in prompts(models)[kind]
    assert (await chat.desk.cards.get(1)).readings["room_atr"] == pytest.approx(3.6, abs=0.05)


async def test_each_reader_gets_the_candles_and_the_whole_plan(agent_chat, models):
    await agent_chat.send(PLAN)
    for kind in READERS:
        prompt = prompts(models)[kind]
        assert sum(line.endswith("x") and line[0].isdigit() for line in prompt.splitlines()) == 50
        assert "only once price reaches 98, stop 93, target 110, 120" in prompt
        assert "50% is closed at 110" in prompt and "moves to break-even" in prompt
        assert "Spread and depth: unknown" in prompt and "Open interest: unknown" in prompt
        assert "Among its kind" not in prompt


async def test_funding_and_the_book_reach_the_agents_and_are_stored(agent_chat, models, monkeypatch):
    async def derivatives(pair):
        return Derivatives(0.0005, 0.0001, 0.12, None)

    async def order_book(pair):
        return OrderBook(((Decimal("99.9"), Decimal(500)),), ((Decimal(100), Decimal(400)),), whole=True)

    monkeypatch.setattr(agent_chat.feed, "derivatives", derivatives)
    monkeypatch.setattr(agent_chat.feed, "order_book", order_book)
    await agent_chat.send(PLAN)
    prompt, readings = prompts(models)["Assessment"], (await agent_chat.desk.cards.get(1)).readings
    for words in ("+0.0500% now", "+12.0% in a day, unknown in a week", "Spread 0.100%", "400 coins"):
        assert words in prompt
    assert (readings["funding_pct"], readings["oi_change_pct"], readings["btc_trend"]) == (0.05, 12, 1)


async def test_a_signal_is_set_among_its_kind_and_risk_reads_its_colleagues(idle_chat, models):
    chat = await idle_chat.start(agents=True, history={SOL: trending(signal=True)})
    await chat.send("/analyze sol")
    assert "volume_ratio 2 is usual (median 1.8)" in prompts(models)["Observation"]
    assert (
        "Analyst: LONG" in prompts(models)["Assessment"]
        and "Strategist: long" in prompts(models)["Assessment"]
    )


async def test_the_playbook_and_the_language_reach_the_whole_panel_and_outlast_a_restart(agent_chat, models):
    await agent_chat.send("/style Only retests; stops under the daily swing low")
    await agent_chat.restart(language="Português")
    await agent_chat.send(PLAN)
    assert len(models.asked) == 5
    assert all("Only retests" in asked.prompt and "Português" in asked.instructions for asked in models.asked)
    assert "at most 1,000" in (await agent_chat.send("/style " + "x" * 1001)).text
    await agent_chat.send("/style off")
    await agent_chat.send(PLAN)
    assert "Only retests" not in models.of("Observation")[1].prompt


@needs_shared
def test_the_norms_are_those_of_the_real_signals_and_each_warning_sign_is_rare_and_bad():
    found = list(criteria.signals(Archive.read(sorted((SHARED / "candles").glob("*-4h.csv.gz")))))
    signs = {
        "breakout": ("A choppy market", "BTC's daily trend is not up", "Volume under its average"),
        "pullback": ("BTC's daily trend is not up",),
    }
    for setup, norms in NORMS.items():
        group = [signal for signal in found if signal.setup == setup]
        assert criteria.record(group) == (norms.signals, norms.won, norms.mean_r)
        assert criteria.percentiles(group) == norms.percentiles
        for sign in signs[setup]:
            share, gap, _ = criteria.verdict(group, criteria.CRITERIA[sign])
            assert share < 0.5 and gap < 0
