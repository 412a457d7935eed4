"""Joins a pair's files into one history, and cuts it where the price changes scale."""

from collections.abc import Sequence
from datetime import datetime
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from market.candles import Candles
from market.clock import DAY, Timeframe, from_ms
from market.history.screening import BadRows, screened

JUMP = 1.9  # from a close to the next open, up or down: just short of the smallest split, two for one
_SPLITS, _NEAR_A_SPLIT = (2, 3, 4, 5), 0.02
_RESCALED = 8  # ten for one, less what the market may move during a halt
_LONGEST_HALT = 14 * DAY.ms  # for a redenomination. After a longer one, a coin may come back ruined
_RUINED = 100
_CRASH = 7 * DAY.ms  # a price that has halved within this time is crashing
_JUMP_INSIDE = 20  # from a candle's open up to its close. Only up, as real crashes have been that deep


class Jump(NamedTuple):
    at: datetime
    before: float
    after: float
    rescaled: bool  # the coin was redenominated, or its ticker given to another. Otherwise the move is real


def joined(files: Sequence[Candles]) -> tuple[list[Candles], list[str]]:
    """One run for each timeframe, coarsest first, and notes. Raises ValueError if the files disagree."""
    runs, notes = [], list[str]()
    ordered = sorted(files, key=lambda run: run.timeframe, reverse=True)
    for timeframe, group in groupby(ordered, key=lambda run: run.timeframe):
        if len(alike := list(group)) == 1:
            runs += alike
            continue
        # A file's last candle may have been running when it was saved, so any other file's replaces it.
        finished = np.vstack([run[:-1].rows for run in alike])
        lasts = np.vstack([run[-1:].rows for run in alike])
        rows = np.vstack((finished, lasts[~np.isin(lasts[:, 0], finished[:, 0])]))
        rows = screened(rows, bad := BadRows(len(rows)))
        bad.check()
        runs.append(Candles.from_rows(timeframe, rows))
        notes += bad.notes()
    return runs, notes


def resampled(runs: Sequence[Candles], timeframe: Timeframe) -> Candles:
    """Each candle comes from the coarsest run that has it. A run's last may be unfinished, and ranks last."""
    parts = [run.resample(timeframe) for run in runs]
    if len(parts) == 1:
        return parts[0]
    lasts = sorted((part[-1:] for part in parts), key=lambda last: -last.volume.sum())
    return Candles.merged(timeframe, [*(part[:-1] for part in parts), *lasts])


def jumps(runs: Sequence[Candles]) -> list[Jump]:
    """Where the price doubles or halves at a stroke. Runs come coarsest first."""
    parts = [runs[-1]]
    for run in runs[-2::-1]:
        if len(older := run.closed_by(parts[0].start)):
            parts.insert(0, older)
    time = np.concatenate([part.time for part in parts])
    open_ = np.concatenate([part.open for part in parts])
    close = np.concatenate([part.close for part in parts])
    between = (open_[1:] / JUMP >= close[:-1]) | (open_[1:] <= close[:-1] / JUMP)
    inside = close[1:] / _JUMP_INSIDE >= open_[1:]
    found = []
    for i in np.flatnonzero(between | inside) + 1:
        after = close[i] if inside[i - 1] and not between[i - 1] else open_[i]
        lately = close[min(i - 1, time.searchsorted(time[i - 1] - _CRASH)) : i]
        crashing = lately.max() >= 2 * lately[-1]
        rescaled = inside[i - 1] or _is_rescaling(after / close[i - 1], time[i] - time[i - 1], crashing)
        found.append(Jump(from_ms(time[i]), close[i - 1], after, bool(rescaled)))
    return found


def _is_rescaling(ratio: float, apart: int, crashing: bool) -> bool:
    """A doubtful fall is taken as real: selling at the close before a collapse would flatter any strategy."""
    if ratio < 1 and crashing:
        return False
    factor = max(ratio, 1 / ratio)
    if apart > _LONGEST_HALT:
        return factor >= (_RUINED if ratio < 1 else _RESCALED)
    return factor >= _RESCALED or any(abs(factor / split - 1) <= _NEAR_A_SPLIT for split in _SPLITS)


def cut(runs: Sequence[Candles], at: Sequence[Jump]) -> list[list[Candles]]:
    """The stretches between jumps that have some of the finest candles. A candle across a jump is lost."""
    edges = [min(run.start for run in runs), *(jump.at for jump in at), max(run.end for run in runs)]
    stretches = ([run.since(start).closed_by(end) for run in runs] for start, end in pairwise(edges))
    return [list(filter(len, stretch)) for stretch in stretches if len(stretch[-1])]
