"""Backtests of histories that are long, spliced or not in dollars."""

import json
from datetime import datetime, timedelta

import numpy as np
import pytest

from market.candles import Candles
from market.clock import DAY, Timeframe, to_ms
from market.data.simulated import simulate
from market.history.archive import Archive
from market.pairs import Pair
from tests.histories import END, written
from tests.markets import FOUR_HOURS
from tests.shared import SHARED, needs_shared

ETH = simulate(3, FOUR_HOURS, END, 1500, 2600)
PAIR = Pair("ETH", "USDT")


def scaled(candles, factor):
    rows = candles.rows
    rows[:, 1:5] = (rows[:, 1:5].T * factor).T.round(10)
    return Candles.from_rows(candles.timeframe, rows)


@pytest.fixture
def backtest(vetodesk, tmp_path):
    async def run(candles, *options, name="ETH_USDT-4h.csv"):
        ran = await vetodesk("backtest", written(tmp_path / name, candles), "--json", *options)
        assert ran.status == 0, ran.text
        found = json.loads(ran.text)
        return found["summary"] | {"told": " ".join(found["summary"].pop("notes"))}, found["trades"]

    return run


@pytest.mark.parametrize("before", [FOUR_HOURS.span, timedelta(days=2000)])
@pytest.mark.parametrize("price", [0.9, 9e6])
async def test_one_old_candle_changes_no_trade(backtest, before, price):
    old = Candles.from_rows(FOUR_HOURS, [to_ms(ETH.start - before), price, price, price, price, 1])
    (plain, trades), (summary, same) = await backtest(ETH), await backtest(old.then(ETH))
    assert len(trades) > 3 and same == trades
    assert (summary["start"], summary["holding_return_pct"]) == (plain["start"], plain["holding_return_pct"])


@pytest.mark.parametrize("factor", [1 / 3000, 3000])
async def test_a_coin_that_came_from_far_away_is_still_traded(backtest, factor):
    road = simulate(8, FOUR_HOURS, ETH.start, 3000, 2600)
    whole = scaled(road, np.geomspace(factor, 2600 / road.close[-1], 3000)).then(ETH)
    since = f"{ETH.start + timedelta(days=120):%F}"
    _, trades = await backtest(ETH, "--from", since)
    assert trades and (await backtest(whole, "--from", since))[1] == trades
    assert trades[-1]["opened_at"] in [trade["opened_at"] for trade in (await backtest(whole))[1]]


async def test_a_coin_that_falls_a_thousandfold_gets_finer_prices(backtest):
    road = simulate(8, FOUR_HOURS, ETH.start, 3000, 2600)
    small = scaled(ETH, 1e-5)
    _, trades = await backtest(scaled(road, np.geomspace(1, 0.026 / road.close[-1], 3000)).then(small))
    assert trades[-1]["stop"] == pytest.approx((await backtest(small))[1][-1]["stop"], rel=1e-4)


@pytest.mark.parametrize(("factor", "missing"), [(1000, 24), (0.001, 24), (10, 0), (0.5, 0)])
async def test_nothing_is_held_across_a_redenomination(backtest, factor, missing):
    held = next(t for t in (await backtest(ETH))[1] if t["pnl"] > 0)
    cut = next(i for i, bar in enumerate(ETH.bars()) if bar.opened_at.isoformat() == held["opened_at"]) + 2
    before, after = ETH[:cut], scaled(ETH[cut + missing :], factor)
    summary, trades = await backtest(before.then(after))
    (early, first), (late, second) = await backtest(before), await backtest(after)
    assert first[-1]["reason"] == "end of data" and trades[: len(first)] == first
    assert [t["opened_at"] for t in trades[len(first) :]] == [t["opened_at"] for t in second] != []
    assert summary["pnl"] == pytest.approx(early["pnl"] + late["pnl"], abs=20)
    holding = (1 + early["holding_return_pct"] / 100) * after.close[-1] / after.close[0] - 1
    assert summary["holding_return_pct"] == pytest.approx(100 * holding, abs=1)
    assert summary["pairs"] == ["ETH/USDT"]
    assert f"at {after.start:%F %R} UTC, as in a redenomination" in summary["told"]


@pytest.mark.parametrize(
    ("factor", "missing", "fall_before"),
    [(0.4, 0, 1), (0.3, 24, 1), (0.05, 200, 1), (0.001, 6, 0.4), (2.6, 24, 1)],
)
async def test_a_real_collapse_or_rally_between_two_candles_is_taken(backtest, factor, missing, fall_before):
    held = next(t for t in (await backtest(ETH))[1] if t["pnl"] > 0)
    cut = next(i for i, bar in enumerate(ETH.bars()) if bar.opened_at.isoformat() == held["opened_at"]) + 2
    rows, after = ETH[:cut].rows, ETH[cut + missing :]
    rows[-1, 3:5] *= fall_before
    after = scaled(after, factor * rows[-1, 4] / after.open[0])
    summary, trades = await backtest(Candles.from_rows(FOUR_HOURS, rows).then(after))
    (same,) = (trade for trade in trades if trade["opened_at"] == held["opened_at"])
    assert "taken as real" in summary["told"] and "redenomination" not in summary["told"]
    if factor > 1:
        assert same["exit"] > 2 * same["entry"]
    elif fall_before == 1:
        assert (same["reason"], same["exit"]) == ("stop", pytest.approx(after.open[0], rel=1e-3))
    first = ETH.since(datetime.fromisoformat(summary["start"])).open[0]
    assert summary["holding_return_pct"] == pytest.approx(
        100 * (after.close[-1] / first * 0.997 - 1), abs=0.01
    )


async def test_a_jump_between_two_files_is_found_and_the_demo_holds_nothing_across_it(vetodesk, tmp_path):
    paths = [
        written(tmp_path / "ETHUSDT-4h-a.csv", ETH[:500]),
        written(tmp_path / "ETHUSDT-4h-b.csv", scaled(ETH[524:900], 1000)),
    ]
    summary = json.loads((await vetodesk("backtest", *paths, "--json")).text)["summary"]
    ran = await vetodesk("demo", "--auto", "--candles", *paths)
    assert "the price jumps" in ran.text and f"{summary['pnl']:+.2f}" in ran.text
    assert "is traded here as ETHOLD1/USDT" in ran.text
    assert summary["trades"] and abs(summary["return_pct"]) < 20


async def test_a_price_that_jumps_all_the_time_is_refused(vetodesk, tmp_path):
    path = written(tmp_path / "ETH_USDT-4h.csv", scaled(ETH, 1 + np.arange(1500) // 10 % 2))
    ran = await vetodesk("backtest", path)
    assert ran.status == 2 and "doubles or halves 149 times" in ran.text


def unfinished(candles):
    rows = candles.rows
    rows[-1, 2:] = [*[rows[-1, 1]] * 3, 1]
    return Candles.from_rows(candles.timeframe, rows)


@pytest.mark.parametrize("newer", [slice(90, 200), slice(99, 200), slice(50, 100)])
@pytest.mark.parametrize("order", [1, -1])
def test_a_finished_candle_replaces_an_unfinished_one_in_another_file(tmp_path, newer, order):
    older = written(tmp_path / "ETHUSDT-4h-a.csv", unfinished(ETH[:100]))
    archive = Archive.read([older, written(tmp_path / "ETHUSDT-4h-b.csv", ETH[newer])][::order])
    assert archive.finest(PAIR).rows.tolist() == ETH[: newer.stop].rows.tolist()


def test_a_finished_day_from_finer_candles_replaces_an_unfinished_one(tmp_path):
    days = ETH.resample(DAY)
    older = written(tmp_path / "ETH_USDT-1d.csv", unfinished(days[:100]))
    archive = Archive.read([older, written(tmp_path / "ETH_USDT-4h.csv", ETH[500:])])
    assert archive.candles(PAIR, DAY).rows.tolist() == days.rows.tolist()


async def test_files_that_disagree_are_refused(vetodesk, tmp_path):
    one, other = written(tmp_path / "ETHUSDT-4h-a.csv", ETH), tmp_path / "ETHUSDT-4h-b.csv"
    ran = await vetodesk("backtest", one, written(other, scaled(ETH[500:900], 1.01)))
    assert ran.status == 2 and "The files of ETH/USDT disagree" in ran.text


async def test_a_bad_row_costs_only_itself_and_the_report_names_it(vetodesk, backtest, tmp_path):
    _, trades = await backtest(ETH[1:])
    path = tmp_path / "ETH_USDT-4h.csv"
    path.write_text(path.read_text() + f"{ETH.time[0]},0,2600,0,2600,1\n")
    found = json.loads((await vetodesk("backtest", path, "--json")).text)
    assert found["trades"] == trades
    assert "ETH_USDT-4h.csv: 1 row left out: line 1501" in found["summary"]["notes"][0]


@pytest.mark.parametrize(
    ("settings", "name", "capital"),
    [
        ({"CAPITAL": "0.02"}, "ETH_BTC-4h.csv", 0.02),
        ({"CAPITAL": "0.02", "PAIRS": "ETH/BTC"}, "ETH_BTC-4h.csv", 0.02),
        ({}, "Binance_ETHBTC_4h.csv", 0.01),
        ({"CAPITAL": "250"}, "ETH-BTC.csv", 0.01),
    ],
)
async def test_a_pair_priced_in_btc_is_traded_in_btc(backtest, monkeypatch, settings, name, capital):
    in_dollars, dollar_trades = await backtest(ETH)
    for setting, value in settings.items():
        monkeypatch.setenv(f"VETODESK_{setting}", value)
    summary, trades = await backtest(scaled(ETH, 2e-5), name=name)
    assert (summary["currency"], summary["capital"]) == ("BTC", capital)
    assert [trade["opened_at"] for trade in trades] == [trade["opened_at"] for trade in dollar_trades]
    assert summary["return_pct"] == pytest.approx(in_dollars["return_pct"], abs=0.2)
    assert ("the capital is 0.01 BTC" in summary["told"]) is (capital == 0.01)


async def test_the_report_shows_a_result_in_btc_with_its_digits(vetodesk, backtest):
    summary, _ = await backtest(scaled(ETH, 2e-5), name="Binance_ETHBTC_4h.csv")
    text = (await vetodesk("backtest", "Binance_ETHBTC_4h.csv")).text
    assert float(text.split("Signals ")[1].split()[0]) == pytest.approx(summary["pnl"], rel=1e-3)
    assert "BTC; profits" in text and "USDT" not in text


async def test_a_btc_desks_capital_is_not_taken_for_dollars(backtest, monkeypatch):
    monkeypatch.setenv("VETODESK_CAPITAL", "0.02")
    monkeypatch.setenv("VETODESK_PAIRS", "ETH/BTC")
    assert (await backtest(ETH))[0]["capital"] == 1000


async def test_an_assumed_currency_is_told_and_two_currencies_are_never_added(vetodesk, backtest, tmp_path):
    assert "prices: taken to be in USDT" in (await backtest(ETH, name="prices.csv"))[0]["told"]
    hours = written(tmp_path / "Binance_ETCBTC_1h.csv", simulate(1, Timeframe(60), END, 200, 0.0002))
    ran = await vetodesk("backtest", "prices.csv", hours)
    assert ran.status == 2 and "is in USDT and" in ran.text and "is in BTC" in ran.text


async def test_a_file_that_is_not_named_for_its_pair_may_name_it_in_a_column(vetodesk, tmp_path):
    header, *rows = written(tmp_path / "prices.csv", scaled(ETH, 2e-5)).read_text().splitlines()
    (tmp_path / "prices.csv").write_text("\n".join((f"{header},Symbol", *(f"{row},ETH/BTC" for row in rows))))
    summary = json.loads((await vetodesk("backtest", "prices.csv", "--json")).text)["summary"]
    assert (summary["pairs"], summary["currency"]) == (["ETH/BTC"], "BTC")


async def test_a_word_before_a_coin_does_not_make_that_coin_the_currency(backtest):
    summary, _ = await backtest(ETH, name="TRAIN_ETH.csv")
    assert (summary["pairs"], summary["currency"]) == (["TRAIN_ETH"], "USDT")


@needs_shared
async def test_the_real_four_hour_files_give_the_published_result(vetodesk):
    ran = await vetodesk("backtest", *sorted((SHARED / "candles").glob("*-4h.csv.gz")))
    assert "Signals +578.63" in ran.text and "223 trades" in ran.text


@needs_shared
async def test_a_real_file_in_btc(vetodesk):
    ran = await vetodesk("backtest", SHARED / "awkward/Binance_ETCBTC_1h.csv", "--json")
    summary = json.loads(ran.text)["summary"]
    assert (summary["currency"], summary["capital"]) == ("BTC", 0.01)
