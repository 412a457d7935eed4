"""What the owner's chart shows beside the closed candles and the marks."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from market.analysis.levels import Levels
from market.candles import Bar

BARS = 80  # few enough to tell one candle from the next on a phone


class Trade(NamedTuple):
    at: datetime
    price: Decimal
    buys: bool


@dataclass(frozen=True)
class Scene:
    forming: Bar | None = None
    daily: Levels | None = None
    entry_zone: tuple[Decimal, Decimal] | None = None
    opened_at: datetime | None = None
    trades: tuple[Trade, ...] = ()
