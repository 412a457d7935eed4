"""The trend rule's backtest against another implementation's trades, and against the rule in plain Python."""

import csv
import json
from statistics import fmean

import pytest

from market.clock import DAY, from_ms
from tests.histories import REAL, files, markets, read_candles
from tests.shared import SHARED, needs_shared

THREE = [REAL / f"{coin}_USDT-1d.csv.gz" for coin in ("BTC", "ETH", "SOL")]


@pytest.fixture
def trend(vetodesk):
    async def run(*arguments):
        ran = await vetodesk("backtest", *arguments, "--strategy", "trend", "--no-breakers", "--json")
        assert ran.status == 0, ran.text
        return json.loads(ran.text)

    return run


def by_day(trades):
    return {(t["pair"].split("/")[0], t["opened_at"][:10], t["closed_at"][:10]): t["r"] for t in trades}


def unmatched(found, name):
    """The other's trades that we lack and ours that it lacks, by coin and opening day."""
    with (SHARED / "expected" / name).open() as file:
        theirs = {
            (row["coin"], row["opened"], row["closed"]): float(row["r"]) for row in csv.DictReader(file)
        }
    ours = by_day(found["trades"])
    for trade in ours.keys() & theirs.keys():  # our R also reserves for the entry's limit price
        assert ours[trade] == pytest.approx(theirs[trade], rel=0.01, abs=0.003)
    return {trade[:2] for trade in theirs.keys() - ours}, {trade[:2] for trade in ours.keys() - theirs}


def assert_near(summary, trades, mean_r, error, gain, fall):
    assert summary["trades"] == pytest.approx(trades, rel=0.05)
    assert (summary["mean_r"], summary["mean_r_standard_error"]) == pytest.approx((mean_r, error), abs=0.02)
    assert summary["return_pct"] == pytest.approx(gain, rel=0.02)
    assert summary["max_drawdown_pct"] == pytest.approx(fall, abs=0.3)


@needs_shared
async def test_three_coins_give_the_other_implementations_trades(trend):
    found = await trend(*THREE, "--from", "2021-09-01", "--to", "2024-12-31")
    assert_near(found["summary"], 56, 0.59, 0.39, 69.2, 13.6)
    assert unmatched(found, "trend-BTC-ETH-SOL.csv") == (set(), set())


@needs_shared
async def test_the_top_ten_do_but_for_two_orders_under_ten_dollars(trend):
    found = await trend(*sorted((SHARED / "daily").glob("*.csv.gz")), "--top", "10")
    assert_near(found["summary"], 143, 0.82, 0.27, 209.5, 13.7)
    small = {("LTC", "2019-01-07"), ("LINK", "2020-04-13")}
    # That LINK took the slot of BNB, was still held when the other bought LINK, and so left room for BCH.
    assert unmatched(found, "trend-top10.csv") == (
        {("BNB", "2020-04-15"), ("LINK", "2020-05-10")},
        {*small, ("BCH", "2020-05-10")},
    )
    at_stop = [
        t["quantity"] * t["stop"] for t in found["trades"] if (t["pair"][:-5], t["opened_at"][:10]) in small
    ]
    assert len(at_stop) == 2 and all(5 < value < 10 for value in at_stop)


def by_the_rule(candles):
    """Each trade's day and price of entry and of exit, before costs."""
    opens, highs, lows, closes = (
        c.tolist() for c in (candles.open, candles.high, candles.low, candles.close)
    )
    days, entry, line, stop = [f"{from_ms(time):%F}" for time in candles.time], None, 0, 0
    for i in range(29, len(closes) - 1):
        last = closes[i - 29 : i + 1]
        mid = (max(last) + min(last)) / 2
        atr = fmean(max(highs[k], closes[k - 1]) - min(lows[k], closes[k - 1]) for k in range(i - 19, i + 1))
        if entry and closes[i] <= line:
            yield *entry, days[i + 1], opens[i + 1]
            entry = None
        elif entry:
            line = max(line, mid)
            stop = max(stop, line - 2 * atr)
        elif closes[i] == max(last) and mid - 2 * atr >= opens[i + 1] / 2:
            entry, line, stop = (days[i + 1], opens[i + 1]), mid, mid - 2 * atr
        if entry and lows[i + 1] <= stop:
            yield *entry, days[i + 1], min(stop, opens[i + 1])
            entry = None
    if entry:
        yield *entry, days[-1], closes[-1]


async def assert_follows_the_rule(trend, path):
    trades, expected = (await trend(path))["trades"], list(by_the_rule(read_candles(path)[1]))
    assert (
        [(t["opened_at"][:10], t["closed_at"][:10]) for t in trades] == [each[::2] for each in expected] != []
    )
    for trade, (_, entry, _, exit_) in zip(trades, expected, strict=True):
        assert (trade["entry"], trade["exit"]) == pytest.approx((entry * 1.0005, exit_ * 0.9995), rel=1e-3)


@pytest.mark.parametrize("seed", range(3))
async def test_made_up_coins_follow_the_rule(trend, tmp_path, seed):
    await assert_follows_the_rule(trend, *files(tmp_path, markets("BTC/USDT", 900, seed, DAY)))


@needs_shared
@pytest.mark.parametrize("coin", ["XRP", "SHIB", "WAVES", "SRM", "YFI", "ERD"])
async def test_other_real_coins_follow_the_rule(trend, coin):
    await assert_follows_the_rule(trend, SHARED / "daily" / f"{coin}_USDT-1d.csv.gz")
