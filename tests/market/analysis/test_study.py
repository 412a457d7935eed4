from datetime import timedelta

import numpy as np
import pytest

from market.analysis.indicators import Indicators
from market.analysis.levels import levels
from market.analysis.study import Regime, Study, Trend
from market.candles import Candles
from market.clock import DAY, Timeframe, to_ms
from market.data.simulated import simulate
from market.errors import Unavailable
from market.pairs import Pair
from tests.histories import REAL, read_candles
from tests.markets import FOUR_HOURS, NOW, line, trending
from tests.shared import needs_shared

HOUR = Timeframe(60)
SPOT, PERPETUAL = Pair("SOL", "USDT"), Pair("SOL", "USDT", perpetual=True)


def hourly(*bars):
    return Candles.from_rows(HOUR, [(to_ms(NOW) + i * HOUR.ms, *bar) for i, bar in enumerate(bars)])


def view(candles, pair=PERPETUAL):
    return Study(pair, candles).view(NOW)


@pytest.mark.parametrize(
    ("bar", "fault"),
    [
        ((10, 11, 9, np.nan, 1), "missing value"),
        ((10, 11, 0, 10, 1), "zero or less"),
        ((10, 11, 9, 10, -1), "negative volume"),
        ((10, 11, 9, 12, 1), "outside its high and low"),
    ],
)
def test_a_doubtful_candle_never_gets_in(bar, fault):
    with pytest.raises(Unavailable, match=f"13:00 UTC .*{fault}"):
        hourly((10, 11, 9, 10, 1), bar)


def test_candles_out_of_order_never_get_in():
    with pytest.raises(Unavailable, match="repeated or out of order"):
        Candles.from_rows(HOUR, hourly((10, 11, 9, 10, 1), (10, 11, 9, 10, 1)).rows[::-1])


def test_a_candle_is_closed_by_its_time_not_by_its_place():
    candles, now = hourly(*[(10, 11, 9, 10, 1)] * 3), NOW + timedelta(hours=2, minutes=20)
    assert candles.closed_by(now).end == candles[:2].closed_by(now).end == NOW + timedelta(hours=2)


def test_resampled_volumes_add_up_without_float_noise():
    rows = [(hour * 3_600_000, 1, 1, 1, 1, volume) for hour, volume in enumerate((0.1, 0.2))]
    assert Candles.from_rows(Timeframe(60), rows).resample(Timeframe(120)).volume.tolist() == [0.3]


def test_resampling_leaves_out_the_part_candles_at_either_end():
    candles = hourly(*[(10 + i, 12 + i, 9 + i, 11 + i, 1) for i in range(11)])[1:]
    assert candles.resample(FOUR_HOURS).rows.tolist() == [[to_ms(NOW) + FOUR_HOURS.ms, 14, 19, 13, 18, 4]]


@needs_shared
def test_resampling_gives_the_exchanges_own_candles():
    ours = read_candles(REAL / "BTC_USDT-4h.csv.gz")[1].resample(DAY)
    assert np.allclose(ours.rows, read_candles(REAL / "BTC_USDT-1d.csv.gz")[1].rows, rtol=1e-9)


def test_the_indicators_follow_their_textbook_formulas():
    candles = simulate(1, FOUR_HOURS, NOW, 3000, 100)
    high, low, close, volume = candles.high, candles.low, candles.close, candles.volume

    def smoothed(values, weight):
        result = [values[0]]
        for value in values[1:]:
            result.append(result[-1] + weight * (value - result[-1]))
        return np.array(result)

    def ema(values, length):
        return smoothed(values, 2 / (length + 1))

    def wilder(values):
        return smoothed(values, 1 / 14)

    change, up, down = np.diff(close), np.diff(high), -np.diff(low)
    plus, minus = (wilder(np.where((a > b) & (a > 0), a, 0))[50:] for a, b in ((up, down), (down, up)))
    macd, flow = ema(close, 12) - ema(close, 26), (2 * close - high - low) / (high - low) * volume
    expected = {
        "rsi": 100 * wilder(np.maximum(change, 0))[-1] / wilder(abs(change))[-1],
        "macd_histogram": (macd - ema(macd, 9))[-1],
        **{f"ema{length}": ema(close, length)[-1] for length in (21, 50, 200)},
        "band_low": close[-20:].mean() - 2 * close[-20:].std(),
        "band_high": close[-20:].mean() + 2 * close[-20:].std(),
        "atr": wilder(np.maximum(high[1:], close[:-1]) - np.minimum(low[1:], close[:-1]))[-1],
        "volume_ratio": volume[-1] / volume[-21:-1].mean(),
        "adx": wilder(100 * abs(plus - minus) / (plus + minus))[-1],
        "cmf": flow[-20:].sum() / volume[-20:].sum(),
    }
    found = Indicators(candles)
    assert {name: getattr(found, name)[-1] for name in expected} == pytest.approx(expected)


def test_short_or_stale_history_is_refused():
    with pytest.raises(Unavailable, match="not enough data: 99 of the 100"):
        view(trending(count=99))
    with pytest.raises(Unavailable, match="latest 4h candle closed at 05 Jan 08:00"):
        view(trending()[:-1])


def test_a_reading_without_a_value_is_left_out():
    readings = view(line([100] * 150, spread=0)).readings
    assert "ema200_dist_atr" not in readings
    assert np.isfinite(list(readings.values())).all()


def test_levels_are_the_nearest_swings_with_neighbours_merged():
    swings = [100, 120, 80, 110, 90, 110.5, 90.5, 100]
    found = levels(line(np.interp(np.arange(71), np.arange(8) * 10, swings), spread=0), width=1, price=100)
    assert [(level.price, level.touches) for level in found.support] == [(90.25, 2), (80, 1)]
    assert [level.price for level in found.resistance] == [110.25, 120]


def test_regimes():
    rising = 100 + 0.1 * np.arange(500)
    assert view(line(rising)).regime is Regime.TRENDING
    assert view(line(100 + np.arange(500) % 2)).regime is Regime.CHOPPY
    assert view(line([*rising, 145])).regime is Regime.VOLATILE


def test_trends_come_from_closed_days_alone():
    rising = 100 + 0.1 * np.arange(500)
    assert (view(line(rising)).daily_trend, view(line(rising)).higher_trend) == (Trend.UP, Trend.UP)
    assert view(line(rising[::-1])).daily_trend is Trend.DOWN
    assert view(line([*rising, *[140] * 4])).daily_trend is Trend.FLAT
    assert view(line([*rising, *[50] * 3])).daily_trend is Trend.UP  # today has not closed
    assert view(line(rising[:200])).daily_trend is Trend.UNKNOWN
