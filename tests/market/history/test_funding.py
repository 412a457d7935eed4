import json
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from market.clock import to_ms
from market.errors import UserError
from market.history.funding import FundingRates, is_funding_file, read_funding
from market.pairs import Pair
from tests.histories import files, markets
from tests.shared import SHARED, needs_shared

BTC, ETH, PEPE = (Pair(coin, "USDT") for coin in ("BTC", "ETH", "PEPE"))
START = datetime(2025, 1, 13, tzinfo=UTC)
WHEN = [START + timedelta(hours=8 * n) for n in range(30)]
RATES = [0.0001, -0.000025, 0.0003] * 10
ROWS = [(to_ms(at), at, rate) for at, rate in zip(WHEN, RATES, strict=True)]


def table(header, row):
    return "\n".join([*filter(None, [header]), *(row(*each) for each in ROWS)])


def objects(row):
    return [row(ms, rate) for ms, _, rate in ROWS[::-1]]


PLAIN = table("timestamp,rate", lambda ms, at, rate: f"{ms},{rate}")
EXPORTS = {
    "BTC_USDT-funding.csv": PLAIN,
    "funding_rates_btc.csv": table("", lambda ms, at, rate: f"{at:%FT%TZ},{rate}"),
    "BTCUSDT-fundingRate-2025-01.csv": table(
        "calc_time,funding_interval_hours,last_funding_rate", lambda ms, at, rate: f"{ms + 3},8,{rate:.8f}"
    ),
    "Funding Rate History.csv": table(
        '"Time(UTC+8)","Contracts","Funding Interval","Funding Rate"',
        lambda ms, at, rate: f'"{at + timedelta(hours=8):%F %T}","BTCUSDT Perpetual","8h","{rate:.6%}"',
    ),
    "BTC saved again.csv": "Funding\n\n"
    + table("Date;Rate (%)", lambda ms, at, rate: f"{at:%d/%m/%Y %H:%M};{100 * rate:.4f}".replace(".", ",")),
    "allswap-fundingrates.csv": table(
        "instrument_name,funding_rate,funding_time",
        lambda ms, at, rate: f"BTC-USDT-SWAP,{rate},{ms}\nADA-USDT-SWAP,0.0002,{ms}",
    ),
    "bybit.json": json.dumps(
        {
            "result": {
                "list": objects(
                    lambda ms, r: {
                        "symbol": "BTCUSDT",
                        "fundingRate": str(r),
                        "fundingRateTimestamp": str(ms),
                    }
                )
            }
        }
    ),
    "hyperliquid.json": json.dumps(objects(lambda ms, r: {"coin": "BTC", "fundingRate": str(r), "time": ms})),
    "BTC_USDT_USDT-8h-funding_rate.csv": table(
        "date,open,high,low,close,volume", lambda ms, at, rate: f"{at},{rate},0,0,0,0"
    ),
}


@pytest.fixture
def read(tmp_path):
    def run(contents, pairs=(BTC, ETH)):
        for name, content in contents.items():
            (tmp_path / name).write_text(content)
        return read_funding([tmp_path / name for name in contents], pairs)

    return run


@pytest.mark.parametrize("name", EXPORTS)
def test_each_export_gives_the_same_rates(read, name):
    found, notes = read({name: EXPORTS[name]})
    assert (list(found), notes) == ([BTC], [])
    assert found[BTC].time.tolist() == list(map(to_ms, WHEN))
    assert found[BTC].rate == pytest.approx(RATES)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (table("timestamp,rate", lambda ms, at, rate: f"{ms},{100 * rate}"), "head their column: rate (%)"),
        (
            table("date,rate", lambda ms, at, rate: f"{at:%F},{rate}"),
            "line 2: the date is '2025-01-13', as in",
        ),
        (table("timestamp,rate", lambda ms, at, rate: f"{ms:.5E},{rate}"), "rounded"),
        (table("timestamp,rate", lambda ms, at, rate: f"{ms},1bp"), "the rate is '1bp', which is not a"),
        (table("time,income", lambda ms, at, rate: f"{ms},1,USDT"), "no table of times and funding rates"),
        ("timestamp,rate\n", "it has no rates"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(UserError, match=r"BTC_USDT-funding\.csv: ") as refused:
        read({"BTC_USDT-funding.csv": content})
    assert cause in str(refused.value)


def test_one_wild_rate_is_left_out_and_named(read):
    found, (note,) = read({"BTC_USDT-funding.csv": PLAIN.replace("0.0003", "3", 1)})
    assert "line 4: the rate is '3.0', which no exchange charges" in note
    assert found[BTC].missing(WHEN[0], WHEN[-1]) == [(WHEN[2], WHEN[2])]


def test_overlapping_files_charge_once_and_those_of_two_exchanges_are_refused(read):
    assert len(read({"BTCUSDT-a.csv": PLAIN, "BTCUSDT-b.csv": PLAIN})[0][BTC].time) == 30
    with pytest.raises(UserError, match="disagree at 2025-01-13 16:00"):
        read({"BTCUSDT-a.csv": PLAIN, "BTCUSDT-b.csv": PLAIN.replace("0.0003", "0.0004")})


def test_whose_rates_they_are(read):
    perpetual = Pair("BTC", "USDT", True)
    found, notes = read(
        dict.fromkeys(["BTCUSDT.csv", "1000PEPEUSDT.csv", "ADAUSDT.csv"], PLAIN), [BTC, perpetual, PEPE]
    )
    assert (list(found), notes) == (
        [perpetual, PEPE],
        ["No candles were given for the funding in ADAUSDT.csv."],
    )
    with pytest.raises(UserError, match="None of the funding files"):
        read({"ETHUSDT.csv": PLAIN}, [Pair("ETH", "BTC")])


def test_a_folder_may_hold_candles_too(tmp_path):
    (candles,) = files(tmp_path, markets("BTC/USDT", 50))
    candles = candles.rename(tmp_path / "BTC_USDT with funding.csv")
    (tmp_path / "BTC_USDT-funding.csv").write_text(PLAIN)
    assert not is_funding_file(candles)
    assert list(read_funding([tmp_path], [BTC])[0]) == [BTC]


def test_what_is_due_and_what_is_missing():
    rates = FundingRates(np.array([to_ms(at) for at in WHEN[2:5] + WHEN[9:12]]), np.arange(6.0))
    assert rates.between(WHEN[2], WHEN[9]).rate.tolist() == [1, 2, 3]
    assert rates.missing(WHEN[1], WHEN[4] + timedelta(hours=7)) == []
    gaps = [(start.replace(microsecond=0), end) for start, end in rates.missing(WHEN[0], WHEN[20])]
    assert gaps == [(WHEN[0], WHEN[1]), (WHEN[5], WHEN[8]), (WHEN[12], WHEN[20])]


@needs_shared
def test_the_real_files():
    found, _ = read_funding([SHARED / "funding"], [BTC, ETH])
    year = found[BTC].between(datetime(2023, 1, 1, tzinfo=UTC), datetime(2024, 1, 1, tzinfo=UTC))
    assert len(year.time) == 3 * 365 and 0.05 < year.rate.sum() < 0.1
