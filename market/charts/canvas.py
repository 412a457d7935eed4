"""The colours and frame that all pictures share."""

from datetime import datetime, timedelta, tzinfo
from io import BytesIO
from itertools import accumulate, groupby

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font

PAPER, GRID, INK, FAINT = "#11151c", "#222936", "#e6eaf2", "#8b95a7"
GREEN, RED, BLUE, AMBER, VIOLET = "#26b99a", "#f0566a", "#5aa9ff", "#f5b942", "#b18cff"
LEFT, _WIDTH = 0.015, 0.83


def new_figure(width: float = 9.0, height: float = 8.0) -> Figure:
    return Figure(figsize=(width, height), dpi=120, facecolor=PAPER)


def new_panel(figure: Figure, bottom: float, height: float) -> Axes:
    axes = figure.add_axes((LEFT, bottom, _WIDTH, height), facecolor=PAPER, frameon=False)
    axes.yaxis.tick_right()
    axes.tick_params(colors=FAINT, labelsize=15, length=0, pad=6)
    axes.set_axisbelow(True)
    return axes


def time_axis(axes: Axes, first: float, last: float, zone: tzinfo) -> None:
    span = max(last - first, 600)
    days = timedelta(seconds=span).days
    pattern = "%b %Y" if days > 300 else "%d %b" if days > 4 else "%a %H:%M"
    ticks = last - span * np.linspace(0.92, 0.08, 4)
    axes.set_xlim(last - span, last + span * 0.015)
    axes.set_xticks(ticks, [datetime.fromtimestamp(tick, zone).strftime(pattern) for tick in ticks])


def apart(prices: list[float], gap: float, top: float) -> list[float]:
    """Heights for the labels of ascending prices: at least `gap` apart, and none above `top`."""
    raised = accumulate(prices, lambda below, price: max(price, below + gap))
    return [min(height, top - gap * (len(prices) - rank)) for rank, height in enumerate(raised, 1)]


def tag(axes: Axes, height: float, label: str, colour: str, size: float) -> None:
    """On the price axis."""
    axes.text(
        *(1.012, height, label),
        transform=axes.get_yaxis_transform(),
        bbox={"boxstyle": "round,pad=0.2", "fc": colour, "lw": 0},
        color=PAPER,
        size=size,
        weight="bold",
        va="center",
    )


def drawable(text: str) -> str:
    """The font has no Chinese, and would draw empty boxes. The text beside a picture has the full name."""
    font = get_font(findfont(FontProperties()))
    runs = groupby(text, lambda letter: bool(font.get_char_index(ord(letter))))
    return "".join("".join(letters) if known else "[…]" for known, letters in runs)


def png(figure: Figure) -> bytes:
    image = BytesIO()
    figure.savefig(image, format="png", pil_kwargs={"compress_level": 2})
    return image.getvalue()
