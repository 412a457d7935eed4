from decimal import Decimal as D

import numpy as np
import pytest

from bot.settings import load_settings
from market.analysis.study import Study, View
from market.clock import DAY
from market.data.simulated import simulate
from market.history.archive import Archive
from market.pairs import Pair
from tests.markets import NOW, then
from tests.strategies import days
from trading.model.close_rule import CloseRule, Ruling
from trading.model.exits import CloseReason
from trading.simulation.backtest import Backtest
from trading.strategies.loaded import loaded, rulings

SOL = Pair("SOL", "USDT")
TREND = loaded("trend", DAY)


def by_hand(candles, i):
    """The highest close, the middle and the ATR, with no arrays."""
    closes = list(candles.close[i - 29 : i + 1])
    ranges = [
        max(candles.high[j], candles.close[j - 1]) - min(candles.low[j], candles.close[j - 1])
        for j in range(i - 19, i + 1)
    ]
    return max(closes), (max(closes) + min(closes)) / 2, sum(ranges) / 20


def traded(history, **options):
    own = load_settings(**options)
    archive = Archive({pair: [candles] for pair, candles in history.items()})
    return Backtest(archive, [TREND], DAY.floor(NOW), own.limits, own.thresholds).run()


def test_signals_and_rulings_follow_the_written_rule():
    candles = simulate(2, DAY, NOW, 400, 100)
    study = Study(Pair("SOL", "USDT", perpetual=True), candles)
    signals = TREND.signals(study)
    assert list(signals) == [i for i in range(29, 400) if candles.close[i] == by_hand(candles, i)[0]]
    assert len(signals) > 20
    for start, signal in signals.items():
        _, line, atr = by_hand(candles, start)
        stop, at = line - 2 * atr, View(study, start).closed_at
        assert (signal.side, signal.line, signal.stop, signal.targets) == (
            "long",
            line,
            pytest.approx(stop),
            (),
        )
        rule = CloseRule("trend", "1d", signal.side, Ruling(at, D(stop), D(str(line))))
        for i, ruling in enumerate(rulings(TREND, study, rule, D(100), at), start + 1):
            assert bool(ruling.exit) == (candles.close[i] <= line)
            if not ruling.exit:
                line = max(line, by_hand(candles, i)[1])
                stop = max(stop, line - 2 * by_hand(candles, i)[2])
            assert (float(ruling.line), float(ruling.stop)) == pytest.approx((line, stop))


def test_a_close_on_the_line_as_it_stood_sells_at_the_next_open():
    [trade] = traded({SOL: days(110, 100, 101, 50)}).trades
    assert trade.plan.exits.stop == D("82.8")
    assert (trade.close_reason, trade.closed_at) == (CloseReason.STRATEGY, DAY.floor(NOW) + 2 * DAY.span)
    assert trade.exit == pytest.approx(D(100), rel=D("0.001"))


def test_a_wick_under_the_line_is_held_and_one_to_the_raised_stop_is_not():
    def ending(low):
        candles = days(110, 108, 108)
        candles.low[-2] = low
        [trade] = traded({SOL: candles}).trades
        return trade.close_reason, round(trade.exit)

    assert ending(88) == (CloseReason.END_OF_DATA, 108)
    assert ending(80) == (CloseReason.TRAILING_STOP, 87)


def test_the_larger_turnover_gets_the_last_slot():
    thin, busy = days(101, 102), days(101, 102)
    busy.volume[:] *= 2
    for history in ({SOL: thin, Pair("XRP", "USDT"): busy}, {Pair("XRP", "USDT"): busy, SOL: thin}):
        assert [trade.pair.base for trade in traded(history, max_positions=1).trades] == ["XRP"]


@pytest.mark.parametrize("close", [260, 5000])
def test_a_stop_over_half_the_price_away_refuses_the_card_and_is_no_fault(close):
    wild = then(days()[:-1], close, close * 0.99)
    wild.high[-10:-2] = close
    test = traded({SOL: wild})
    assert (test.trades, dict(test.skipped)) == ([], {"stop": 1})


def test_a_price_that_never_moves_is_no_fault():
    flat = days(99, 99)
    for column in (flat.open, flat.high, flat.low, flat.close):
        column[:] = 1
    assert traded({SOL: flat}).trades == []


def test_the_trigger_is_the_lowest_close_that_signals():
    candles = then(days(), *np.linspace(99, 97, 29))
    [trigger] = TREND.near_miss(Study(SOL, candles).view(candles.end)).triggers
    for close, fires in ((trigger.level, True), (trigger.level - 0.01, False)):
        assert (len(candles) in TREND.signals(Study(SOL, then(candles, close)))) == fires
