"""Named curves over time, such as equity against holding, drawn to be read on a phone."""

from collections.abc import Mapping
from datetime import UTC, tzinfo
from decimal import Decimal
from itertools import cycle

import numpy as np
from matplotlib.ticker import FuncFormatter, MaxNLocator

from market.candles import Floats
from market.charts import canvas
from market.charts.canvas import AMBER, BLUE, FAINT, GREEN, GRID, INK, LEFT, RED, VIOLET
from market.charts.renderer import Curve
from market.text import rounded

_COLOURS = (BLUE, AMBER, VIOLET, INK, FAINT)
_COLUMNS = 500  # about one for every two pixels


def draw(title: str, curves: Mapping[str, Curve], zone: tzinfo = UTC, note: str = "") -> bytes:
    """Curves run oldest first, and not all may be empty. The first is shaded above and below its start."""
    lines = {name: _thinned(curve) for name, curve in curves.items() if curve}
    figure, legend_rows = canvas.new_figure(height=6.6), (len(lines) + 1) // 2
    axes = canvas.new_panel(figure, 0.07, 0.81 - 0.06 * legend_rows)
    figure.text(LEFT, 0.935, title, color=INK, size=22, weight="bold", parse_math=False)
    figure.text(0.985, 0.938, canvas.drawable(note), color=FAINT, size=16, ha="right", parse_math=False)

    for index, ((name, (x, y)), colour) in enumerate(zip(lines.items(), cycle(_COLOURS))):
        axes.plot(x, y, color=colour, lw=1.7 if index else 2.8, zorder=2 if index else 3)
        axes.plot(x[-1], y[-1], "o", color=colour, ms=8, clip_on=False, zorder=4)
        # A curve that starts at nothing is a running total, and has no percentage.
        change = f"{y[-1] / y[0] - 1:+,.1%}" if y[0] > 0 else f"{y[-1] - y[0]:+,.2f}"
        place = (LEFT + index % 2 * 0.49, 0.865 - index // 2 * 0.06)
        figure.text(*place, f"● {canvas.drawable(name)} {change}", color=colour, size=18, parse_math=False)

    (x, y), *_ = lines.values()
    axes.axhline(y[0], color=FAINT, lw=1, ls=(0, (2, 4)))
    for colour, edge in ((GREEN, np.maximum(y, y[0])), (RED, np.minimum(y, y[0]))):
        axes.fill_between(x, y[0], edge, color=colour, alpha=0.16, lw=0)
    canvas.time_axis(axes, min(x[0] for x, _ in lines.values()), max(x[-1] for x, _ in lines.values()), zone)
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=(1, 2, 5, 10)))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{Decimal(rounded(value, 7)):,f}"))
    axes.grid(axis="y", color=GRID)
    return canvas.png(figure)


def _thinned(curve: Curve) -> tuple[Floats, Floats]:
    """Seconds and values. A long curve keeps each column's high and low, so no drawdown is smoothed away."""
    x, y = np.array([at.timestamp() for at, _ in curve]), np.array([float(value) for _, value in curve])
    if len(x) <= 2 * _COLUMNS:
        return x, y
    columns = np.array_split(np.arange(len(x)), _COLUMNS)
    extremes = {column[pick(y[column])] for column in columns for pick in (np.argmin, np.argmax)}
    kept = sorted({0, len(x) - 1, *extremes})
    return x[kept], y[kept]
