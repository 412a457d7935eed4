"""The backtest's comparisons, top lists, funding and statistics, against figures worked out here."""

import json
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from market.candles import Candles
from market.clock import DAY, to_ms
from market.data.simulated import simulate
from market.pairs import Pair
from tests.histories import END, files, markets, written

COST = 0.0015
TREND = "--strategy", "trend"
DIPS = """
from trading.strategies import Side, Signal, Strategy

class Dips(Strategy):
    name, timeframe = "dips", "1d"

    def entries(self, study):
        close = study.candles.close
        for i in range(1, len(close)):
            if close[i] < 0.97 * close[i - 1]:
                yield i, Signal(Side.LONG, close[i] * 0.9, "A dip", [close[i] * 1.2])
"""


@pytest.fixture
def backtest(vetodesk):
    async def run(*arguments):
        ran = await vetodesk("backtest", *arguments, "--json")
        assert ran.status == 0, ran.text
        found = json.loads(ran.text)
        return found | {"told": " ".join(found["summary"]["notes"])}

    return run


@pytest.fixture
def printed(tmp_path, capsys):
    def run(paths, **options):
        from bot.cli.backtest import backtest

        backtest(paths, **options)
        lines = capsys.readouterr().out.splitlines()
        assert max(map(len, lines)) <= 72
        return lines

    return run


def traded(candles, turnover):
    """With that turnover a day, which may be an array."""
    rows = candles.rows
    rows[:, 5] = turnover / candles.close
    return Candles.from_rows(DAY, rows)


def series(candles, column):
    return pd.Series(getattr(candles, column), pd.to_datetime(candles.time, unit="ms", utc=True))


def rates_file(path, candles, rate):
    times = range(candles.time[0], to_ms(candles.end) + 1, DAY.ms // 3)
    path.write_text("timestamp,rate\n" + "".join(f"{time},{rate}\n" for time in times))
    return path


async def test_the_statistics_follow_from_the_trades_and_the_candles(backtest, tmp_path):
    history = markets("BTC/USDT ETH/USDT", 900, 2, DAY)
    found = await backtest(*files(tmp_path, history), *TREND)
    summary, trades = found["summary"], found["trades"]
    days = pd.date_range(summary["start"], summary["end"])
    equity = pd.Series(1000.0, days)
    for trade in trades:
        opens = series(history[Pair.parse(trade["pair"])], "open").reindex(days)
        running = trade["quantity"] * (opens * (1 - COST) - trade["entry"] * 1.001)
        equity += running.where(days < trade["closed_at"], trade["pnl"]).where(days >= trade["opened_at"], 0)
    returns = equity.pct_change().dropna()
    assert summary["sharpe"] == pytest.approx(returns.mean() / returns.std() * 365**0.5, abs=0.002)
    assert summary["sharpe_standard_error"] == pytest.approx((365 / len(returns)) ** 0.5, rel=0.05)
    ends = [equity[day] for day in (days[0], "2024-01-01", "2025-01-01", days[-1])]
    assert [year["year"] for year in summary["years"]] == [2023, 2024, 2025]
    assert [year["return_pct"] for year in summary["years"]] == pytest.approx(np.diff(ends) / 10, abs=0.01)
    assert any(trade["opened_at"][:4] != trade["closed_at"][:4] for trade in trades)
    under = (equity < equity.cummax()).groupby((equity >= equity.cummax()).cumsum()).sum().max()
    assert summary["longest_under_water_days"] in (under, under + 1)
    pnls = sorted(trade["pnl"] for trade in trades)
    assert summary["best_five_share_pct"] == pytest.approx(100 * sum(pnls[-5:]) / sum(pnls))
    basket = sum(
        series(c, "open")[days[0] :] / series(c, "open")[days[0]] for c in history.values()
    ).pct_change()
    exposure = returns.std() / basket.std()
    assert summary["scaled_holding_exposure_pct"] == pytest.approx(100 * exposure, rel=0.01)
    assert 100 + summary["scaled_holding_return_pct"] == pytest.approx(
        100 * (1 + exposure * basket).prod(), rel=0.02
    )


async def test_strategies_are_compared_alone_and_together_on_one_period(
    backtest, printed, tmp_path, monkeypatch
):
    paths = files(tmp_path, markets("BTC/USDT ETH/USDT", 600, 2, DAY))
    (tmp_path / "dips.py").write_text(DIPS)
    both = await backtest(*paths, *TREND, "--strategy", "dips.py")
    start = both["summary"]["start"]
    assert {trade["strategy"] for trade in both["trades"]} == {"trend", "dips"}
    for name, source in (("trend", "trend"), ("dips", "dips.py")):
        alone = await backtest(*paths, "--strategy", source, "--from", start[:10])
        assert both["alone"][name] == {"summary": alone["summary"], "trades": alone["trades"]}
    assert (await backtest(*paths, *TREND))["summary"]["start"] < start
    assert len(both["trades"]) < sum(len(each["trades"]) for each in both["alone"].values())

    monkeypatch.setenv("VETODESK_STRATEGIES", "trend, dips.py")
    assert await backtest(*paths) == both
    row = next(line for line in printed(paths) if line.startswith("Return")).split()
    summaries = [each["summary"] for each in (*both["alone"].values(), both)]
    expected = [each["return_pct"] for each in summaries] + [both["summary"]["holding_return_pct"]]
    assert row[1:] == [f"{share:+.1f}%" for share in expected]
    three = printed(paths, strategies=["swing", "trend", "dips.py"])
    headers = [line.split() for line in three if line.startswith(" ")]
    assert headers == [["swing", "trend", "dips", "Together"], ["Holding"]]


async def test_no_breakers_trades_on_where_they_would_halt(backtest, tmp_path, monkeypatch):
    paths = files(tmp_path, markets("BTC/USDT ETH/USDT", 600, 2, DAY))
    free = await backtest(*paths, *TREND, "--no-breakers")
    monkeypatch.setenv("VETODESK_MAX_DRAWDOWN_PCT", "1")
    monkeypatch.setenv("VETODESK_COOLDOWN_CANDLES", "40")
    assert {"drawdown", "cooldown"} <= set((await backtest(*paths, *TREND))["summary"]["skipped"])
    assert await backtest(*paths, *TREND, "--no-breakers") == free
    assert "The breakers and the cooldown were off" in free["told"]


def rising(count, end=END, rate=1.004):
    close = 100 * rate ** np.arange(1, count + 1)
    times = to_ms(end) - DAY.ms * np.arange(count, 0, -1)
    opens = np.append(100, close[:-1])
    return Candles.from_rows(
        DAY, np.column_stack((times, opens, close, opens, close, close * 0 + 1)).round(4)
    )


async def test_the_top_list_uses_what_was_known_and_one_that_drops_out_keeps_its_position(backtest, tmp_path):
    a, b = rising(520), rising(520, rate=1.002)
    surge = b.time >= to_ms(datetime(2025, 3, 20, tzinfo=UTC))  # too late for March's median
    history = {Pair("AAA", "USDT"): traded(a, 5e6), Pair("BBB", "USDT"): traded(b, np.where(surge, 9e7, 3e6))}
    history[Pair("NEW", "USDT")] = traded(rising(300), 1e9)
    found = await backtest(*files(tmp_path, history), *TREND, "--top", "1")
    summary = found["summary"]
    assert [pairs for _, pairs in summary["top"].items()] == [["AAA/USDT"]] * 3 + [["BBB/USDT"]] * 2
    assert [(t["pair"], t["opened_at"][:10], t["closed_at"][:10]) for t in found["trades"]] == [
        ("AAA/USDT", "2025-02-01", "2025-06-30"),
        ("BBB/USDT", "2025-05-01", "2025-06-30"),
    ]
    held = 1.004 ** (28 + 31 + 30) * 1.002 ** (31 + 30) * (1 - COST) ** 4
    assert summary["holding_return_pct"] == pytest.approx(100 * (held - 1), abs=0.01)


async def test_a_delisted_coin_is_sold_at_its_last_price_and_the_report_says_so(backtest, tmp_path):
    gone = traded(rising(520), 9e6).closed_by(datetime(2025, 4, 11, tzinfo=UTC))
    history = {Pair("GONE", "USDT"): gone, Pair("BBB", "USDT"): traded(rising(520, rate=1), 3e6)}
    found = await backtest(*files(tmp_path, history), *TREND, "--top", "1")
    (trade,) = (trade for trade in found["trades"] if trade["pair"] == "GONE/USDT")
    assert (trade["reason"], trade["exit"]) == (
        "end of data",
        pytest.approx(gone.close[-1] * 0.9995, abs=0.01),
    )
    assert "Sold at the last price: GONE/USDT on 2025-04-10" in found["told"]
    assert list(found["summary"]["delisted"]) == ["GONE/USDT"]
    held = 1.004 ** (28 + 31 + 10) * (1 - COST) ** 4
    assert found["summary"]["holding_return_pct"] == pytest.approx(100 * (held - 1), abs=0.01)


@pytest.mark.parametrize("name", ["BTC/USDT", "BTC/USDT:USDT"])
async def test_funding_is_paid_on_the_value_at_each_funding_time(backtest, tmp_path, name):
    (candles,) = (history := markets(name, 900, 2, DAY)).values()
    paths, rates = files(tmp_path, history), rates_file(tmp_path / "BTCUSDT-rates.csv", candles, 0.0002)
    strategies = *TREND, "--strategy", "swing", "--no-breakers"
    found = await backtest(*paths, *strategies, "--funding", rates)
    opens, closes = series(candles, "open"), series(candles, "close")
    for trade in (whole := [t for t in found["trades"] if t["reason"] in ("stop", "strategy exit")]):
        times = pd.date_range(trade["opened_at"], trade["closed_at"], freq="8h")[1:]
        prices = [(closes if at.hour > 12 else opens)[at.normalize()] for at in times]
        sign = 1 if trade["side"] == "long" else -1
        assert trade["funding"] == pytest.approx(-sign * 0.0002 * trade["quantity"] * sum(prices))
        gross = sign * (trade["exit"] - trade["entry"]) * trade["quantity"]
        assert trade["pnl"] == pytest.approx(gross - trade["fees"] + trade["funding"])
    assert len({trade["side"] for trade in whole}) == 1 + name.count(":")
    assert sum(year["pnl"] for year in found["summary"]["years"]) == pytest.approx(found["summary"]["pnl"])
    assert ("spot candles stand in" in found["told"]) is (name == "BTC/USDT")
    assert "none was charged" not in found["told"]


async def test_funding_leaves_the_account_day_by_day_and_what_is_missing_is_said(backtest, printed, tmp_path):
    btc = rising(400, datetime(2025, 2, 1, tzinfo=UTC))
    paths = files(tmp_path, {Pair("BTC", "USDT"): btc, Pair("ETH", "USDT"): btc})
    rates = rates_file(
        tmp_path / "BTC_USDT-funding.csv", btc.closed_by(datetime(2024, 12, 1, tzinfo=UTC)), 0.0001
    )
    plain, funded = await backtest(*paths, *TREND), await backtest(*paths, rates, *TREND)
    lost = [
        a["pnl"] - b["pnl"]
        for a, b in zip(plain["summary"]["years"], funded["summary"]["years"], strict=True)
    ]
    assert lost == pytest.approx([-funded["summary"]["funding"], 0], abs=1e-6) and lost[0] > 10
    assert "none was charged: ETH/USDT (1 trade)" in funded["told"]
    assert "none was charged: BTC/USDT 2024-12-01 to 2025-01-31" in funded["told"]
    line = next(line for line in printed(paths, strategies=["trend"], funding=[rates]) if "Funding:" in line)
    assert float(line.split("or ")[1].split("%")[0]) == pytest.approx(-0.01 * 3 * 365, abs=0.1)


def test_a_report_on_many_files_sums_them_up(printed, tmp_path, monkeypatch):
    monkeypatch.setenv("VETODESK_MAX_POSITIONS", "10")
    paths = []
    for place in range(30):
        candles = simulate(place, DAY, END, 260, 100)[np.arange(260) != 120][: 259 - place]
        paths.append(written(tmp_path / f"C{place}X_USDT-1d.csv", candles))
    lines = printed(paths, strategies=["trend"])
    first = next(place for place, line in enumerate(lines) if line.startswith("Pair "))
    rows = [line.split() for line in lines[first + 1 : lines.index("", first)]]
    assert len(lines) < 90 and len(rows) == 11 and rows[5][1] == "others"
    total = next(line for line in lines if line.startswith("Signals")).split()[1]
    assert sum(float(row[-4]) for row in rows) == pytest.approx(float(total), abs=0.06)
    assert "29 more with missing candles" in " ".join(lines) and "and 23 more. Sold" in " ".join(lines)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--strategy trned", "--strategy: write swing, trend or paths"),
        ("--strategy absent.py", "cannot be read"),
        ("--strategy dips.py --strategy copy.py", "Two strategies are called dips"),
        ("--strategy hourly.py", "dips trades on 1h. BTC/USDT has 1d candles"),
        ("--top 0", "--top"),
        ("--top 5", "365 days"),
        ("--funding absent.csv", "absent.csv: No such file"),
        ("--funding ETH_USDT-funding.csv", "None of the funding files"),
    ],
)
async def test_a_mistake_names_its_cause(vetodesk, tmp_path, options, cause):
    (candles,) = (history := markets("BTC/USDT", 200, 0, DAY)).values()
    for name, text in {"dips.py": DIPS, "copy.py": DIPS, "hourly.py": DIPS.replace("1d", "1h")}.items():
        (tmp_path / name).write_text(text)
    rates_file(tmp_path / "ETH_USDT-funding.csv", candles, 0.0001)
    ran = await vetodesk("backtest", *files(tmp_path, history), *options.split())
    assert ran.status == 2 and cause in ran.text
