from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from market.clock import ManualClock, Timeframe
from market.files import read_candles
from market.pairs import Pair
from market.simulated import simulate
from tests.fakes.exchange import FakeExchange

NOW = datetime(2025, 6, 1, 10, 20, tzinfo=UTC)
LISTED = simulate(1, Timeframe(60), NOW + timedelta(hours=1), 2500, 100)  # the last is still running
CLOSED = LISTED[:-1]
ASK = ("candles", "download", "sol", "--timeframe", "1h", "--to", "2025-06-01")


@pytest.fixture
async def exchange(monkeypatch):
    async with FakeExchange("binance", clock=ManualClock(NOW)) as fake:
        fake.engine.add(Pair("SOL", "USDT"), 100, candles=LISTED)
        monkeypatch.setenv("VETODESK_EXCHANGE_URL", fake.url)
        yield fake


@pytest.fixture
def saved(tmp_path):
    return lambda: read_candles(tmp_path / "candles" / "SOL_USDT-1h.csv")[1]


async def test_every_closed_candle_since_the_listing_is_saved(vetodesk, exchange, saved):
    ran = await vetodesk(*ASK)
    assert "SOL_USDT-1h.csv: 2,499 candles" in ran.text
    assert np.array_equal(saved().rows, CLOSED.rows)


async def test_a_broken_download_keeps_its_pages_and_carries_on(vetodesk, exchange, saved):
    exchange.fail(lambda: None, "candles")
    exchange.fail("5xx", "candles")
    ran = await vetodesk(*ASK, "--from", "2025-03-01")
    assert (ran.status, len(saved())) == (2, 1000)
    assert "run this again" in ran.text
    resumed_from, asked = saved().end, len(exchange.sent("candles"))
    await vetodesk(*ASK, "--from", "2025-03-01")
    assert int(exchange.sent("candles")[asked]["startTime"]) == resumed_from.timestamp() * 1000
    await vetodesk(*ASK, "--from", "2025-01-01")
    assert np.array_equal(saved().rows, CLOSED.rows)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("DOGE/USDT", "does not trade DOGE/USDT"),
        ("a/b/c", "not a pair"),
        ("sol --from 2099-01-01", "in the future"),
    ],
)
async def test_a_mistake_names_its_cause_and_writes_nothing(vetodesk, exchange, tmp_path, words, cause):
    ran = await vetodesk("candles", "download", *words.split())
    assert (ran.status, (tmp_path / "candles").exists()) == (2, False)
    assert cause in ran.text
