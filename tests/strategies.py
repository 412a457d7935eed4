"""Strategy files and daily markets that the tests make up."""

import re
from pathlib import Path
from textwrap import dedent, indent

import numpy as np

from market.candles import Candles
from market.clock import DAY, to_ms
from tests.markets import NOW
from tests.shared import ROOT

_FILE = """import os, time
import numpy as np
from trading.strategies import *

class Mine(Strategy):
    name = "{name}"
    timeframe = "4h"
"""
# A signal on every candle that has risen by 2%, as the last one of `trending(signal=True)` has.
JUMPS = """
def entries(self, study):
    close = study.candles.close
    for i in np.flatnonzero(close[1:] > close[:-1] * 1.02) + 1:
        yield i, Signal(Side.LONG, close[i] * 0.9, "It jumped", [close[i] * 1.3])
"""


def strategy_file(*methods, name="mine"):
    path = Path(f"{name}.py").resolve()
    path.write_text(_FILE.format(name=name) + "".join(indent(dedent(each), "    ") for each in methods))
    return path


def documented_example():
    [source] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/strategies.md").read_text(), re.DOTALL)
    path = Path("range.py").resolve()
    path.write_text(source)
    return path


def days(*later, end=NOW):
    """Closes of 90 and 94 in turn, then 100 on the day before `end`, and `later` after it.

    Each day reaches 1 past its open and close, so the breakout has its line at 95 and an ATR of 6.1.
    """
    closes = np.array([*[90.0, 94.0] * 60, 100, *later])
    opens = np.append(closes[0], closes[:-1])
    times = to_ms(DAY.floor(end)) + DAY.ms * (np.arange(len(closes)) - 121)
    highs, lows = np.maximum(opens, closes) + 1, np.minimum(opens, closes) - 1
    return Candles.from_rows(
        DAY, np.column_stack((times, opens, highs, lows, closes, np.full(len(closes), 1e5)))
    )
