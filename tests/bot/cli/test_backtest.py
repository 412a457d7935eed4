import json
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.replay import replay, stand_in
from bot.settings import load_settings
from bot.wiring import open_desk
from market.candles import Candles
from market.charts.renderer import Renderer
from market.clock import ManualClock, Timeframe, to_ms
from market.data.replay import ReplayFeed
from market.data.simulated import simulate
from market.history.archive import Archive
from market.news.calendar import FOMC
from market.pairs import Pair
from tests.histories import END, REAL, files, markets, read_candles, written
from tests.markets import FOUR_HOURS, trending
from tests.shared import needs_shared
from trading.model.exits import CloseReason
from trading.risk.breakers import Breaker
from trading.simulation.backtest import Backtest
from trading.simulation.stand_in import StandIn
from trading.strategies.loaded import loaded

HOUR = Timeframe(60)
TIGHT = {"max_drawdown_pct": 5, "max_daily_loss_pct": 2, "max_stop_streak": 2, "max_positions": 2}


def archive_of(history):
    return Archive({pair: [candles] for pair, candles in history.items()})


def backtested(archive, start=None, timeframe="4h", **options):
    own = load_settings(timeframe=timeframe, **options)
    return Backtest(
        archive,
        [loaded(each, own.timeframe) for each in own.strategies],
        start or archive.start(own.timeframe),
        own.limits,
        own.thresholds,
    ).run()


def facts(trade):
    figures = (trade.quantity, trade.entry, trade.exit, trade.fees, trade.pnl, trade.r_multiple)
    return trade.opened_at, trade.plan, trade.closed_at, trade.close_reason, *(round(f, 12) for f in figures)


async def agrees_with_the_desk(test, **options):
    own = load_settings(
        timeframe=str(test.timeframe), pairs=",".join(map(str, test.archive.pairs)), **options
    )
    clock, owner = ManualClock(test.start), StandIn()
    feed = ReplayFeed(test.archive.history, clock)
    async with open_desk(own, clock, feed, renderer=Renderer(0), durable=False) as service:
        async for _ in replay(service, feed, clock):
            await stand_in(service.desk, owner)
        rows = await service.store.db.rows("SELECT id FROM positions")
        positions = [await service.store.ledger.position(row[0]) for row in rows]

    def in_order(trades):
        return [facts(trade) for trade in sorted(trades, key=lambda t: (t.opened_at, t.plan.pair))]

    assert in_order(positions) == in_order(test.trades)
    assert owner.lifts == test.owner.lifts


@pytest.mark.usefixtures("sqlite_in_place")
async def test_the_desk_and_the_backtest_agree_through_breakers_shorts_gaps_and_an_early_end():
    history = markets("BTC/USDT:USDT ETH/USDT:USDT SOL/USDT XRP/USDT:USDT", seed=4)
    first, *_ = history
    history[first] = history[first][np.arange(900) % 37 > 2]
    held = next(t for t in backtested(archive_of(history), **TIGHT).trades[::-1] if t.pnl > 0)
    history[held.plan.pair] = history[held.plan.pair].closed_by(held.closed_at)
    test = backtested(archive_of(history), **TIGHT)
    assert {trade.plan.side for trade in test.trades} == {"long", "short"}
    assert {trade.close_reason for trade in test.trades} == {"stop", "trailing stop", CloseReason.END_OF_DATA}
    assert set(test.tripped) == set(Breaker) - {Breaker.COOLDOWN}
    assert test.owner.lifts and test.skipped["free slot"] and test.skipped["drawdown"]
    await agrees_with_the_desk(test, **TIGHT)


@pytest.mark.usefixtures("sqlite_in_place")
async def test_they_agree_when_exits_are_judged_on_finer_candles():
    test = backtested(archive_of(markets("BTC/USDT:USDT SOL/USDT:USDT", 2200, 1, HOUR)))
    assert any(trade.closed_at.hour % 4 != 2 for trade in test.trades)
    await agrees_with_the_desk(test)


@needs_shared
@pytest.mark.usefixtures("sqlite_in_place")
async def test_they_agree_on_real_candles():
    archive = Archive.read(sorted(REAL.glob("*-4h.csv.gz")), datetime(2024, 12, 31, tzinfo=UTC))
    test = backtested(archive, datetime(2024, 7, 1, tzinfo=UTC))
    assert len(test.trades) > 20
    await agrees_with_the_desk(test)


@settings(max_examples=25)
@given(st.integers(0, 500), st.integers(450, 890), st.booleans())
def test_later_candles_never_change_an_earlier_decision(seed, cut, removed):
    history = markets("BTC/USDT:USDT ETH/USDT:USDT SOL/USDT", seed=seed)
    altered = {pair: candles[:cut] for pair, candles in history.items()}
    moment = next(iter(altered.values())).end
    if not removed:
        for pair, candles in history.items():  # another future, from the same open on
            altered[pair] = altered[pair].then(
                simulate(seed + 99, FOUR_HOURS, END, 900 - cut, candles.open[cut])
            )

    def known_by_then(history):
        trades = backtested(archive_of(history), **TIGHT).trades
        opened = [t for t in trades if t.opened_at < moment or (t.opened_at == moment and not removed)]
        ended = {
            facts(t) for t in trades if t.closed_at < moment and t.close_reason != CloseReason.END_OF_DATA
        }
        return {(t.opened_at, t.plan, t.quantity) for t in opened}, ended

    assert known_by_then(altered) == known_by_then(history)


@settings(max_examples=10)
@given(st.integers(0, 500))
def test_skipping_calm_candles_changes_nothing(seed):
    archive = archive_of(markets("BTC/USDT:USDT ETH/USDT:USDT SOL/USDT", 2500, seed, HOUR))
    quick = backtested(archive, timeframe="1h", **TIGHT)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Backtest, "_next_look", lambda self, step: step)
        slow = backtested(archive, timeframe="1h", **TIGHT)
    assert (quick.trades, quick.tripped, quick._breakers.peak) == (
        slow.trades,
        slow.tripped,
        slow._breakers.peak,
    )


@pytest.mark.parametrize(("hours_late", "entered"), [(0, False), (3, True)])
def test_a_signal_at_an_fomc_decision_is_skipped(hours_late, entered):
    close = FOMC[30].at + hours_late * HOUR.span
    candles = trending(end=close, timeframe=HOUR, count=1400, signal=True)
    candles = candles.then(Candles.from_rows(HOUR, [to_ms(close), 100, 101, 99, 100, 1]))
    test = backtested(archive_of({Pair("SOL", "USDT"): candles}), close, "1h")
    assert (len(test.trades), test.skipped["blackout"]) == (entered, not entered)


@pytest.fixture
def two(tmp_path):
    return files(tmp_path, markets("BTC/USDT ETH/USDT:USDT", 1500))


async def test_the_json_adds_up(vetodesk, two):
    found = json.loads((await vetodesk("backtest", *two, "--json")).text, parse_float=Decimal)
    summary, trades = found["summary"], found["trades"]
    assert {trade["pair"] for trade in trades} == {"BTC/USDT", "ETH/USDT:USDT"}
    for trade in trades:
        gross = (trade["exit"] - trade["entry"]) * trade["quantity"] * (1 if trade["side"] == "long" else -1)
        assert trade["pnl"] == pytest.approx(gross - trade["fees"])
        assert trade["risk"] <= 20
        assert datetime.fromisoformat(trade["opened_at"]) < datetime.fromisoformat(trade["closed_at"])
    assert summary["trades"] == len(trades)
    assert any("no funding" in note for note in summary["notes"])
    assert summary["final_equity"] == pytest.approx(1000 + sum(trade["pnl"] for trade in trades))


async def test_holding_is_the_price_change_less_costs(vetodesk, two):
    summary = json.loads((await vetodesk("backtest", two[0], "--json")).text)["summary"]
    candles = read_candles(two[0])[1].since(datetime.fromisoformat(summary["start"]))
    expected = candles.close[-1] * 0.9985 / (candles.open[0] * 1.0015) - 1
    assert summary["holding_return_pct"] == pytest.approx(100 * expected)


async def test_the_report_says_what_it_judges_and_draws_a_chart(vetodesk, two, tmp_path):
    ran = await vetodesk("backtest", *two, "--plot", "equity.png")
    for words in ("2 pairs · 4h", "Holding", "judges the signals, not the models", "earn no funding"):
        assert words in ran.text
    assert (tmp_path / "equity.png").read_bytes().startswith(b"\x89PNG")


async def test_dates_bound_the_trades_and_earlier_candles_warm_up(vetodesk, two):
    ran = await vetodesk("backtest", *two, "--json", "--from", "2025-03-01", "--to", "2025-04-15")
    trades = json.loads(ran.text)["trades"]
    assert "2025-03-01" <= min(trade["opened_at"] for trade in trades) < "2025-04"
    assert max(trade["closed_at"] for trade in trades) < "2025-04-16"


async def test_monthly_files_and_resampling_give_the_trades_of_one_file(vetodesk, tmp_path):
    (candles,) = markets("SOL/USDT", 4000, 3, HOUR).values()
    whole = written(tmp_path / "SOL_USDT-1h.csv", candles)
    parts = [
        written(tmp_path / "SOLUSDT-1h-b.csv", candles[2001:]),
        written(tmp_path / "SOLUSDT-1h-a.csv", candles[:2001]),
    ]
    one, other = [
        (await vetodesk("backtest", *given, "--json", "--timeframe", "4h")).text for given in ([whole], parts)
    ]
    assert one == other
    assert {int(trade["opened_at"][11:13]) % 4 for trade in json.loads(one)["trades"]} == {0}


async def test_a_file_not_named_for_a_pair_is_labelled_by_its_name_and_its_gaps_are_told(vetodesk, tmp_path):
    (candles,) = markets("SOL/USDT", 200).values()
    path = written(tmp_path / "my coin.csv", candles[np.arange(200) != 150])
    ran = await vetodesk("backtest", path)
    assert ran.status == 0
    for words in ("Backtest of my coin · 4h", "No trades.", "1 candle missing", "the daily trend needs 50"):
        assert words in ran.text


async def test_a_folder_stands_for_its_files(vetodesk, tmp_path):
    (folder := tmp_path / "candles").mkdir()
    assert "the folder has no data files" in (await vetodesk("backtest", folder)).text
    for name in ("SOL", "ETH"):
        written(folder / f"{name}_USDT-4h.csv", *markets(f"{name}/USDT", 200).values())
    for name in ("README.txt", "SOL_USDT-4h.csv.CHECKSUM", "equity.png"):
        (folder / name).write_text("no candles")
    assert "Backtest of 2 pairs" in (await vetodesk("backtest", folder)).text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--timeframe 1h", "has 4h candles, which cannot make 1h"),
        ("--timeframe 7h", "not a timeframe"),
        ("--from 1/2/2025", "not a date"),
        ("--from 2025-03-02 --to 2025-03-01", "--from is after --to"),
        ("--from 2026-01-01", "nothing to trade"),
        ("--to 2020-01-01", "no candles in those dates"),
        ("--to 2024-11-01", "Not enough data"),
        ("--plot BTC_USDT-4h.csv", "must end in .png"),
        ("--plot nowhere/a.png", "cannot write"),
        ("missing.csv", "missing.csv: No such file"),
        ("ETH_BTC-4h.csv", "one quote currency"),
    ],
)
async def test_a_mistake_names_its_cause(vetodesk, two, tmp_path, options, cause):
    (tmp_path / "ETH_BTC-4h.csv").write_bytes(two[0].read_bytes())
    ran = await vetodesk("backtest", two[0], *options.split())
    assert ran.status == 2
    assert cause in ran.text


@pytest.mark.usefixtures("sqlite_in_place")
async def test_they_agree_on_two_strategies_in_one_account():
    strategies = "trend,swing"
    test = backtested(
        archive_of(markets("BTC/USDT ETH/USDT SOL/USDT", seed=4)), strategies=strategies, **TIGHT
    )
    assert {trade.plan.strategy for trade in test.trades} == set(strategies.split(","))
    assert CloseReason.STRATEGY in {trade.close_reason for trade in test.trades}
    await agrees_with_the_desk(test, strategies=strategies, **TIGHT)


@needs_shared
async def test_the_desk_makes_the_backtests_trend_trades_and_guards_two_through_the_crash_of_october_2025():
    crash, until = datetime(2025, 10, 10, 20, tzinfo=UTC), datetime(2025, 10, 15, tzinfo=UTC)
    archive = Archive.read([REAL / f"{coin}_USDT-4h.csv.gz" for coin in ("BNB", "BTC", "SOL")], until)
    test = backtested(archive, datetime(2025, 7, 1, tzinfo=UTC), strategies="trend")
    held = {t.pair.base: t.close_reason for t in test.trades if t.opened_at < crash < t.closed_at}
    assert len(test.trades) > 5 and held == dict.fromkeys(("BNB", "BTC"), CloseReason.TRAILING_STOP)
    await agrees_with_the_desk(test, strategies="trend")
