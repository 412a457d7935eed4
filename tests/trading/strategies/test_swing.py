from types import SimpleNamespace

import numpy as np
import pytest

from market.analysis.study import WINDOW, Study, View
from market.candles import Candles
from market.clock import DAY
from market.data.simulated import simulate
from market.pairs import Pair, Side
from tests.histories import REAL, read_candles
from tests.markets import FOUR_HOURS, NOW, line, trending
from tests.shared import needs_shared
from trading.strategies.loaded import loaded

SPOT, PERPETUAL = Pair("SOL", "USDT"), Pair("SOL", "USDT", perpetual=True)
SWING = loaded("swing", FOUR_HOURS)


def kinds(study):
    return {index: (signal.setup, signal.side) for index, signal in SWING.signals(study).items()}


def look(candles, pair=PERPETUAL):
    view = Study(pair, candles).view(NOW)
    miss = SWING.near_miss(view)
    return SimpleNamespace(
        signal=kinds(view.study).get(view.index), near_miss=miss.reason, triggers=miss.triggers
    )


@pytest.mark.parametrize("side", Side)
def test_a_breakout_fires_once_and_spot_is_never_shorted(side):
    candles = trending(signal=True, slope=side.sign)
    assert look(candles).signal == ("breakout", side)
    assert (look(candles, SPOT).signal is None) == (side is Side.SHORT)
    again = look(line([*candles.close, 100 + side.sign * 5]))
    assert again.signal is None
    assert "began on an earlier candle" in again.near_miss


@pytest.mark.parametrize("side", Side)
def test_a_pullback_must_touch_the_average_and_hold_it(side):
    closes = 200 + side.sign * 0.1 * np.arange(500)  # EMA 21 trails by 1

    def after(close, wick):
        rows = line([*closes, closes[-1] - side.sign * close]).rows
        rows[-1, 3 if side is Side.LONG else 2] = closes[-1] - side.sign * wick
        return look(Candles.from_rows(FOUR_HOURS, rows))

    assert after(0.5, 1.2).signal == ("pullback", side)
    for missed, need in ((after(0.5, 0.7), "a touch of"), (after(1.5, 1.6), "a close")):
        assert missed.signal is None
        assert f"A pullback needs {need}" in missed.near_miss


def test_a_near_miss_has_the_numbers():
    rising = 100 + 0.1 * np.arange(500)
    assert look(line([*rising, 149.4])).near_miss == (
        "A breakout needs a close above 150 (+0.4%). A pullback needs a touch of 148.95 (-0.3%)"
    )
    assert "spot cannot be shorted" in look(line(rising[::-1]), SPOT).near_miss


@pytest.mark.parametrize("side", Side)
def test_a_trigger_is_the_price_at_which_the_next_candle_signals(side):
    closes, extreme = 200 + side.sign * 0.1 * np.arange(500), 2 if side is Side.LONG else 3
    rows = line([*closes, closes[-1] - side.sign * 0.2]).rows
    rows[-1, extreme] = closes[-1] + side.sign * 2  # a wick that widens the range
    breakout, pullback = look(Candles.from_rows(FOUR_HOURS, rows)).triggers
    assert (breakout.rising, pullback.rising) == (side is Side.LONG, side is Side.SHORT)

    def signal_after(touch, close):
        prices = rows[-1, 4], touch, close
        then = [rows[-1, 0] + FOUR_HOURS.ms, prices[0], max(prices), min(prices), close, 1000]
        return kinds(Study(PERPETUAL, Candles.from_rows(FOUR_HOURS, [*rows, then]))).get(len(rows))

    beyond = side.sign * 0.01
    assert signal_after(breakout.level, breakout.level) is None
    assert signal_after(breakout.level, breakout.level + beyond) == ("breakout", side)
    assert signal_after(pullback.level + beyond, pullback.level + beyond) is None
    assert signal_after(pullback.level, pullback.level + beyond) == ("pullback", side)


def test_no_signal_goes_against_the_daily_trend():
    study = Study(PERPETUAL, simulate(5, FOUR_HOURS, NOW, 3000, 100))
    assert len(set(kinds(study).values())) == 4
    assert all(study.daily_trend[index] == side.sign for index, (_, side) in kinds(study).items())


def window_agrees(whole, indexes):
    days, signals = whole.candles.resample(DAY), kinds(whole)
    for index in indexes:
        window = whole.candles[index + 1 - WINDOW : index + 1]
        live = Study(PERPETUAL, window, days.closed_by(window.end)[-WINDOW:]).view(window.end)
        assert kinds(live.study).get(live.index) == signals.get(index)
        assert live.atr == pytest.approx(View(whole, index).atr, rel=1e-12)


def test_the_live_window_gives_the_signals_of_the_whole_history():
    whole = Study(PERPETUAL, simulate(5, FOUR_HOURS, NOW, 800, 100))
    assert max(kinds(whole)) > WINDOW
    window_agrees(whole, range(WINDOW, 800))


@needs_shared
def test_the_live_window_on_real_candles():
    whole = Study(PERPETUAL, read_candles(REAL / "ETH_USDT-4h.csv.gz")[1])
    window_agrees(whole, [near for index in kinds(whole) if index > 6000 for near in (index - 1, index)])
