"""Candle files."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from market.candles import Candles
from market.clock import Timeframe
from market.errors import Mistake, Unavailable
from market.pairs import Pair

_COLUMNS = ["timestamp", "open", "high", "low", "close", "volume"]


def read_candles(path: Path) -> tuple[Pair, Candles]:
    """The candles of a file, and the pair that it is named for."""
    try:
        rows = pd.read_csv(path, usecols=_COLUMNS)[_COLUMNS].to_numpy(dtype=np.float64)
        timeframe = Timeframe(int(np.diff(rows[:, 0]).min()) // 60_000)
        candles = Candles.from_rows(timeframe, rows)
    except (OSError, ValueError, Unavailable) as error:
        raise Mistake(f"{path}: {error}") from error
    named = re.match(r"([A-Z0-9]+)_([A-Z0-9]+)(_\2)?-", path.name)
    pair = Pair(named[1], named[2], bool(named[3])) if named else Pair(path.name.split(".")[0], "USDT")
    return pair, candles
