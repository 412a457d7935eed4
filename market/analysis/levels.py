"""Support and resistance from swing points."""

from dataclasses import dataclass
from datetime import datetime
from statistics import fmean

from numpy.lib.stride_tricks import sliding_window_view

from market.candles import Candles
from market.clock import Timeframe, from_ms

_SHOULDER = 5  # a swing is the extreme of this many candles on each side


@dataclass(frozen=True)
class SwingLevel:
    """A price at which the market has turned `touches` times, most recently at `last_at`."""

    price: float
    timeframe: Timeframe
    touches: int
    last_at: datetime


@dataclass(frozen=True)
class Levels:
    """Nearest first."""

    support: tuple[SwingLevel, ...]
    resistance: tuple[SwingLevel, ...]


def levels(candles: Candles, width: float, price: float) -> Levels:
    """Those on either side of `price`. Swings within `width` are one level, tested more than once."""
    zones: list[list[tuple[float, int]]] = []
    for swing in sorted(_swings(candles)):
        if zones and swing[0] - zones[-1][0][0] <= width:
            zones[-1].append(swing)
        else:
            zones.append([swing])
    found = [
        SwingLevel(
            fmean(at for at, _ in zone), candles.timeframe, len(zone), from_ms(max(ms for _, ms in zone))
        )
        for zone in zones
    ]
    return Levels(
        support=tuple(level for level in reversed(found) if level.price < price),
        resistance=tuple(level for level in found if level.price >= price),
    )


def _swings(candles: Candles) -> list[tuple[float, int]]:
    """The price and time of each peak and trough."""
    if len(candles) < (width := 2 * _SHOULDER + 1):
        return []
    middle = candles[_SHOULDER:-_SHOULDER]
    peaks = middle[middle.high == sliding_window_view(candles.high, width).max(axis=1)]
    troughs = middle[middle.low == sliding_window_view(candles.low, width).min(axis=1)]
    prices, times = (
        [*peaks.high.tolist(), *troughs.low.tolist()],
        [*peaks.time.tolist(), *troughs.time.tolist()],
    )
    return list(zip(prices, times, strict=True))
