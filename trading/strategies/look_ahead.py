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
from market.clock import DAY
from market.pairs import exact
from trading.model.close_rule import CloseRule, Ruling
from trading.strategies.base import Signal
from trading.strategies.code import StrategyFault
from trading.strategies.loaded import LoadedStrategy, rulings_until

_AHEAD = 200  # candles that a strategy could peek at
_SAMPLES, _BUILT_IN_SAMPLES = 24, 2  # the tests have looked harder at the built-in ones

Decisions = dict[datetime, tuple[object, ...]]


def checked_signals(strategy: LoadedStrategy, studies: Iterable[Study]) -> dict[Study, dict[int, Signal]]:
    """Raises `StrategyFault`. Each kind of signal is sampled in turn, so that a rare one is tried too."""
    signals = {study: strategy.signals(study) for study in studies}
    kinds: dict[object, list[tuple[Study, int]]] = {}
    for study, found in signals.items():
        for index, signal in found.items():
            kinds.setdefault((signal.side, signal.setup), []).append((study, index))
    wanted = _SAMPLES if strategy.code.path else _BUILT_IN_SAMPLES
    spread = (each[:: max(1, len(each) * len(kinds) // wanted)] for each in kinds.values())
    samples = [sample for turn in zip_longest(*spread) for sample in turn if sample]
    for study, index in samples[:wanted]:
        _check(strategy, View(study, index), signals[study][index])
    return signals


def _check(strategy: LoadedStrategy, view: View, signal: Signal) -> None:
    whole, opened_at = view.study, view.closed_at
    candles = whole.candles[max(0, view.index - WINDOW) : view.index + 2 * _AHEAD]
    line = None if signal.line is None else exact(signal.line)
    rule = CloseRule(
        strategy.name, str(view.timeframe), signal.side, Ruling(opened_at, exact(signal.stop), line)
    )

    days = whole.candles.resample(DAY) if whole.daily is None else whole.daily

    def decisions(history: Candles, daily: Candles, until: datetime) -> Decisions:
        study = Study(whole.pair, history, daily)
        made: Decisions = {}
        for index, s in strategy.signals(study).items():
            if (at := View(study, index).closed_at) <= until:
                made[at] = s.side, s.stop, s.line, s.rank, *s.targets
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
    """None, a rally and a crash. A filter on the future may pass where there is none, but not in both."""
    yield candles.closed_by(cut)
    count = candles.count_closed(cut)
    for direction in (1, -1):
        rows, steps = candles.rows, np.arange(1, len(candles) - count + 1)
        rows[count:, 1:] *= (np.minimum(1.2 + 0.05 * steps, 5) ** direction)[:, np.newaxis]
        yield Candles.from_rows(candles.timeframe, rows)


def _alike(one: tuple[object, ...], other: tuple[object, ...]) -> bool:
    return len(one) == len(other) and all(
        isclose(a, b, rel_tol=1e-9) if isinstance(a, float) and isinstance(b, float) else a == b
        for a, b in zip(one, other, strict=True)
    )
