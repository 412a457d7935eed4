"""A closed trade on its candles: the fills, the path of the stop, and what price did next."""

from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo
from decimal import Decimal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from market.charts import canvas
from market.charts.canvas import AMBER, BLUE, FAINT, GREEN, GRID, INK, LEFT, PAPER, RED
from market.charts.renderer import TradeChart
from market.pairs import Side
from market.text import plain, rounded

_FARTHEST_TARGET = 1.0  # of the height of all else: one beyond that would flatten the candles
_MOST_NAMED = 4  # on two lines each, a ladder's tags would stand far from their levels


def draw(trade: TradeChart, zone: tzinfo) -> bytes:
    figure, candles = canvas.new_figure(), trade.candles
    axes = canvas.new_panel(figure, 0.06, 0.82)
    first = min(candles.start, trade.stops[0][0]).timestamp()
    last = max(candles.end, trade.closed_at).timestamp()
    canvas.time_axis(axes, first, last, zone)
    _candles(axes, trade)
    _levels(axes, trade)
    buys, sells = (trade.entries, trade.exits) if trade.side is Side.LONG else (trade.exits, trade.entries)
    for fills, marker, colour in ((buys, "^", BLUE), (sells, "v", AMBER)):
        axes.plot(*_xy(fills), marker, color=colour, mec=PAPER, mew=1.5, ms=17, zorder=6, clip_on=False)
    _excursions(axes, trade)

    title = canvas.drawable(trade.title)
    figure.text(LEFT, 0.95, title, color=INK, size=min(22, 680 / len(title)), weight="bold", parse_math=False)
    figure.text(0.985, 0.95, trade.result, color=INK, size=22, weight="bold", ha="right")
    legend = (
        ("▲ Buy", BLUE),
        ("▼ Sell", AMBER),
        ("— Stop", RED),
        ("- - Target", GREEN),
        ("Shaded: held", FAINT),
    )
    for left, (name, colour) in zip((LEFT, 0.145, 0.265, 0.395, 0.56), legend, strict=True):
        figure.text(left, 0.903, name, color=colour, size=16)
    figure.text(0.985, 0.903, f"{candles.timeframe} candles", color=FAINT, size=16, ha="right")
    return canvas.png(figure)


def _xy(points: Sequence[tuple[datetime, Decimal]]) -> tuple[list[float], list[float]]:
    return [at.timestamp() for at, _ in points], [float(price) for _, price in points]


def _candles(axes: Axes, trade: TradeChart) -> None:
    """On an axis of time, so that a fill stands at its own moment and a gap shows as one."""
    candles = trade.candles
    seconds = candles.timeframe.span.total_seconds()
    x, colours = (
        candles.time / 1000 + seconds / 2,
        np.where(candles.close >= candles.open, GREEN, RED).tolist(),
    )
    axes.vlines(x, candles.low, candles.high, colors=colours, lw=1.1)
    axes.bar(x, candles.close - candles.open, seconds * 0.6, candles.open, color=colours, ec=colours, lw=0.8)
    axes.axvspan(
        trade.stops[0][0].timestamp(), trade.closed_at.timestamp(), color=FAINT, alpha=0.13, zorder=0
    )


def _levels(axes: Axes, trade: TradeChart) -> None:
    _, marked = _xy((*trade.entries, *trade.exits, *trade.stops))
    low, high = min(trade.candles.low.min(), *marked), max(trade.candles.high.max(), *marked)
    reach = (high - low) * _FARTHEST_TARGET
    near = [price for price in trade.targets if low - reach <= price <= high + reach] or trade.targets[:1]
    low, high = min([low, *map(float, near)]), max([high, *map(float, near)])
    span = high - low
    axes.set_ylim(low - span * 0.11, high + span * 0.11)

    last_stop = trade.stops[-1][1]
    axes.step(*_xy((*trade.stops, (trade.closed_at, last_stop))), where="post", color=RED, lw=3, zorder=4)
    levels = [(trade.entry, "Entry", INK), (last_stop, "Stop", RED), *((at, "Target", GREEN) for at in near)]
    levels.sort()
    named = len(levels) <= _MOST_NAMED
    heights = canvas.apart(
        [float(price) for price, *_ in levels], span * (0.115 if named else 0.055), top=high + span * 0.06
    )
    size = min(15, 130 / max(len(plain(price)) for price, *_ in levels))  # tiny prices are long
    for (price, name, colour), height in zip(levels, heights, strict=True):
        axes.axhline(float(price), color=colour, lw=1.2, ls=(0, (4, 4)), alpha=0.8)
        canvas.tag(axes, height, f"{name}\n" * named + plain(price), colour, size)

    def tick_label(price: float, _: int) -> str:
        return "" if any(abs(price - tag) < span * 0.08 for tag in heights) else rounded(price, 6)

    axes.tick_params(axis="y", labelsize=size)
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=(1, 2, 5, 10)))
    axes.yaxis.set_major_formatter(FuncFormatter(tick_label))
    axes.grid(axis="y", color=GRID)


def _excursions(axes: Axes, trade: TradeChart) -> None:
    (left, right), up = axes.get_xlim(), trade.side.sign
    for name, extreme, away in (("Best", trade.best, up), ("Worst", trade.worst, -up)):
        if extreme and extreme[2]:
            at, price, r = extreme
            if (at, price) not in (*trade.entries, *trade.exits):  # a candle's extreme is dated at its end
                timeframe = trade.candles.timeframe
                at = timeframe.floor(at - timedelta.resolution) + timeframe.span / 2
            across = (at.timestamp() - left) / (right - left)
            axes.annotate(
                f"{name} {r:+.2f}R",
                (at.timestamp(), float(price)),
                xytext=(0, 28 * away),
                textcoords="offset points",
                arrowprops={"arrowstyle": "-", "color": INK, "lw": 1},
                bbox={"pad": 2, "fc": PAPER, "lw": 0, "alpha": 0.85},
                color=INK,
                size=17,
                ha="left" if across < 0.15 else "right" if across > 0.85 else "center",
                va="center",
                zorder=5,
            )
