import csv
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from market.analysis.turnover import TurnoverRanking, median_turnover
from market.candles import Candles
from market.clock import DAY, Timeframe, to_ms
from market.coins import is_own_coin
from market.history.files import read_file
from market.pairs import Pair
from tests.shared import SHARED, needs_shared

MARCH = datetime(2024, 3, 1, tzinfo=UTC)
A, B, C = (Pair(name, "USDT") for name in ("AAA", "BBB", "CCC"))


def daily(turnovers, end=MARCH):
    """At a price of 2, with the last candle closing at `end`."""
    first = to_ms(end) - len(turnovers) * DAY.ms
    return Candles.from_rows(DAY, [[first + i * DAY.ms, 2, 2, 2, 2, t / 2] for i, t in enumerate(turnovers)])


def top(candles, moment=MARCH, count=10):
    return TurnoverRanking(candles).top(count, moment)


def test_the_median_ranks_so_that_a_spike_does_not():
    candles = {A: daily([3e6] * 386 + [9e9] * 14), B: daily([5e6] * 400), C: daily([4e6] * 400)}
    assert top(candles) == (B, C, A)
    assert top(candles, count=2) == (B, C)


def test_a_ranking_holds_for_a_month_and_knows_nothing_later():
    april = datetime(2024, 4, 1, tzinfo=UTC)
    candles = {A: daily([3e6] * 400 + [9e9] * 31, april), B: daily([5e6] * 431, april)}
    assert top(candles, april - timedelta(seconds=1)) == (B, A)
    assert top(candles, april) == (A, B)


def test_a_pair_needs_a_year_of_history_two_million_a_day_and_the_last_candle():
    assert top({A: daily([2e6] * 365), B: daily([9e9] * 364), C: daily([1.99e6] * 400)}) == (A,)
    assert top({A: daily([9e9] * 400, MARCH - DAY.span), B: daily([])}) == ()


@pytest.mark.parametrize(("quote", "enough", "thin"), [("BTC", 50, 5), ("JPY", 4e8, 4e7), ("USDC", 2e6, 1e6)])
def test_the_floor_is_worth_about_the_same_in_any_currency(quote, enough, thin):
    one, other = Pair("AAA", quote), Pair("BBB", quote)
    assert top({one: daily([enough] * 400), other: daily([thin] * 400)}) == (one,)


def test_days_without_a_candle_count_as_no_turnover():
    candles = daily([9e9] * 400)
    halted = candles[(np.arange(400) < 370) | (np.arange(400) > 390)]
    assert top({A: halted}) == ()
    assert median_turnover(halted)[-1] == 0


def test_shorter_candles_rank_as_their_days_do():
    hours = Timeframe.parse("12h")
    rows = [[to_ms(MARCH) - i * hours.ms, 2, 2, 2, 2, 6e5] for i in range(800, 0, -1)]
    assert TurnoverRanking({A: Candles.from_rows(hours, rows)}).turnovers(MARCH) == {A: 2.4e6}


def test_each_candles_median_is_the_one_that_ranks():
    candles = daily(np.random.default_rng(1).uniform(3e6, 9e6, 400))
    medians = median_turnover(candles)
    assert np.isnan(medians[:29]).all()
    assert medians[29] == np.median(candles.volume[:30] * 2)
    assert TurnoverRanking({A: candles}).turnovers(MARCH) == {A: medians[-1]}
    assert not len(median_turnover(daily([])))


def test_what_tracks_something_else_is_left_out():
    trackers = """USDC FDUSD TUSD USD1 USDE SUSDE RLUSD DAI EUR EURI TRY WBTC WBETH STETH JITOSOL BNSOL
        PAXG XAUT XAG BTCUP ETHDOWN BNBBULL DOGEUP BTC3L SOL5S TSLAX NVDAON MSTR"""
    assert [name for name in trackers.split() if is_own_coin(name, {"DOGE"})] == []
    coins = (
        "JUP SYRUP W WIF WOO WLD WAVES STX STG STRK ETHFI ETHW USUAL USTC SUSHI SPX GMX DIA T S API3 C98 AGLD"
    )
    assert [name for name in coins.split() if not is_own_coin(name, set(coins.split()))] == []
    assert top({Pair("USDC", "USDT"): daily([9e9] * 400), A: daily([3e6] * 400)}) == (A,)


@needs_shared
def test_every_trade_of_another_implementation_is_in_a_coin_of_that_months_top_ten():
    files = [read_file(path) for path in (SHARED / "daily").iterdir()]
    assert all(is_own_coin(file.pair.base) for file in files)
    ranking = TurnoverRanking({file.pair: file.candles for file in files})
    with (SHARED / "expected" / "trend-top10.csv").open() as rows:
        trades = [
            (row["coin"], datetime.fromisoformat(f"{row['opened']}T00Z")) for row in csv.DictReader(rows)
        ]
    assert len(trades) == 143
    assert [(coin, day) for coin, day in trades if Pair(coin, "USDT") not in ranking.top(10, day)] == []
