"""Checks that a strategy does not read the future, which would make its backtest a fiction.

Stretches of history are cut just after a decision, and given other endings. No earlier decision may change.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import zip_longest
from math import isclose

import numpy as np

from market.analysis.study import WINDOW, Study, View
from market.candles import Candles
from market.pairs import exact
from trading.model.close_rule import CloseRule, Ruling
from trading.strategies.base import Signal
from trading.strategies.code import StrategyFault
from trading.strategies.loaded import LoadedStrategy, rulings_until

_AHEAD = 200  # candles that a strategy could peek at
_SAMPLES, _BUILT_IN_SAMPLES = 24, 2  # the tests have looked harder at the built-in ones
# Each has the price's direction, how much of the real course it keeps, each candle's gain, and its volume.
_RALLY, _CRASH, _LULL = (1, 1, 1.2, 10), (-1, 1, 1 / 1.2, 10), (0, 0.01, 1, 0.1)

Signals = dict[Study, dict[int, Signal]]
Decisions = dict[datetime, tuple[object, ...]]


def checked_signals(strategy: LoadedStrategy, studies: Iterable[Study]) -> Signals:
    """Raises `StrategyFault`."""
    signals = {study: strategy.signals(study) for study in studies}
    for study, index in sampled(signals, _SAMPLES if strategy.code.path else _BUILT_IN_SAMPLES):
        _check(strategy, View(study, index), signals[study][index])
    return signals


def sampled(signals: Signals, wanted: int) -> list[tuple[Study, int]]:
    """Each kind of signal in turn, so that a rare one is tried too."""
    kinds: dict[object, list[tuple[Study, int]]] = {}
    for study, found in signals.items():
        for index, signal in found.items():
            kinds.setdefault((signal.side, signal.setup), []).append((study, index))
    spread = (each[:: max(1, len(each) * len(kinds) // wanted)] for each in kinds.values())
    return [sample for turn in zip_longest(*spread) for sample in turn if sample][:wanted]


def _check(strategy: LoadedStrategy, view: View, signal: Signal) -> None:
    whole, days, opened_at = view.study, view.study.daily, view.closed_at
    candles = whole.candles[max(0, view.index - WINDOW) : view.index + 2 * _AHEAD]
    line = None if signal.line is None else exact(signal.line)
    rule = CloseRule(
        strategy.name, str(view.timeframe), signal.side, Ruling(opened_at, exact(signal.stop), line)
    )

    def decisions(history: Candles, daily: Candles, until: datetime) -> Decisions:
        study = Study(whole.pair, history, daily)
        made: Decisions = {}
        for index, s in strategy.signals(study, until).items():  # a made-up future is no fault of its
            made[View(study, index).closed_at] = s.side, s.stop, s.line, s.rank, *s.targets
        if strategy.manages:
            for r in rulings_until(until, strategy, study, rule, exact(view.close), opened_at):
                made[r.at] = *made.get(r.at, ()), float(r.stop), r.line and float(r.line), bool(r.exit)
        return made

    known = decisions(candles, days, horizon := opened_at + _AHEAD * view.timeframe.span)
    cuts = {opened_at}
    if strategy.manages:
        course = rulings_until(
            horizon, strategy, Study(whole.pair, candles, days), rule, exact(view.close), opened_at
        )
        cuts |= {ruling.at for ruling in (*course[:1], *course[-1:])}
    for cut in sorted(cuts):
        # The days too: the close of the one that is still running is the commonest peek of all.
        for other, daily in zip(_other_endings(candles, cut), _other_endings(days, cut), strict=True):
            found = decisions(other, daily, cut)
            for at in sorted(at for at in {*known, *found} if at <= cut):
                if not _alike(known.get(at, ()), found.get(at, ())):
                    raise StrategyFault(
                        f"{strategy.name} looks ahead: what it decides on {whole.pair} at "
                        f"{at:%Y-%m-%d %H:%M} UTC changes with later candles. Use only earlier ones"
                    )


def _other_endings(candles: Candles, cut: datetime) -> Iterator[Candles]:
    """None, a rally, a crash and a lull. A filter on the future may pass in one, but not in all."""
    yield candles.closed_by(cut)
    count = candles.count_closed(cut)
    real, volume = candles.close[count:], candles.volume[count:]
    last = candles.close[count - 1] if count else real
    drift = np.minimum(1.25 + 0.05 * np.arange(len(real)), 5)
    for direction, kept, gain, busier in (_RALLY, _CRASH, _LULL):
        rows, close = candles.rows, real**kept * last ** (1 - kept) * drift**direction
        high, low = close * max(1, 1 / gain) * 1.001, close * min(1, 1 / gain) / 1.001
        rows[count:, 1:] = np.column_stack((close / gain, high, low, close, volume * busier))
        yield Candles.from_rows(candles.timeframe, rows)


def _alike(one: tuple[object, ...], other: tuple[object, ...]) -> bool:
    return len(one) == len(other) and all(
        isclose(a, b, rel_tol=1e-9) if isinstance(a, float) and isinstance(b, float) else a == b
        for a, b in zip(one, other, strict=True)
    )
