"""The candlestick chart, drawn to be read on a phone."""

from collections.abc import Mapping
from datetime import datetime, tzinfo
from decimal import Decimal

import matplotlib

matplotlib.use("Agg")

import mplfinance as mpf
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from market.analysis.study import View
from market.candles import Candles
from market.charts import canvas
from market.charts.canvas import AMBER, BLUE, FAINT, GREEN, GRID, INK, LEFT, PAPER, RED, VIOLET
from market.charts.scene import BARS, Scene
from market.clock import DAY, from_ms, to_ms
from market.text import plain, rounded

AGENTS_BARS = 200
_ROOM = 0.05  # of the width, left free on the right for the forming candle and the plan
_MOST_NAMED = 4
_BACKING = {"pad": 1.5, "fc": PAPER, "lw": 0, "alpha": 0.9}
_MARKS = {"Entry": INK, "Stop": RED, "Exit line": AMBER, "Now": BLUE, "Close": FAINT}
_STYLE = mpf.make_mpf_style(marketcolors=mpf.make_marketcolors(up=GREEN, down=RED, inherit=True))


def draw(view: View, marks: Mapping[str, Decimal], zone: tzinfo, scene: Scene | None = None) -> bytes:
    """`marks` may hold an Entry, a Stop, an Exit line, and Now or Close. Any other is a target."""
    figure = canvas.new_figure()
    shown = slice(max(0, view.index + 1 - (BARS if scene else AGENTS_BARS)), view.index + 1)
    boxes = (0.28, 0.62), (0.175, 0.09), (0.05, 0.11)
    price, volume, rsi = (canvas.new_panel(figure, bottom, height) for bottom, height in boxes)
    _price_panel(price, view, shown, marks, scene or Scene())
    _lower_panels(volume, rsi, view, shown)

    times = view.study.candles.time[shown]
    ticks = np.linspace(len(times) * 0.08, len(times) * 0.94, 4).astype(int)
    pattern = "%d %b" if view.timeframe.minutes >= 60 else "%a %H:%M"
    for axes in (price, volume, rsi):
        axes.set_xlim(-1, len(times) * (1 + _ROOM) + 1)
        axes.set_xticks([])
    rsi.set_xticks(ticks, [from_ms(times.item(tick)).astimezone(zone).strftime(pattern) for tick in ticks])

    title = canvas.drawable(f"{view.pair} · {view.timeframe}")
    figure.text(LEFT, 0.955, title, color=INK, size=22, weight="bold", parse_math=False)
    figure.text(0.985, 0.957, f"{view.regime} · daily {view.daily_trend}", color=FAINT, size=16, ha="right")
    legend = (("EMA 21", AMBER), ("EMA 50", BLUE), ("EMA 200", VIOLET), ("Bollinger", FAINT))
    for left, (name, colour) in zip((LEFT, 0.145, 0.275, 0.42), legend, strict=True):
        figure.text(left, 0.915, name, color=colour, size=15)
    if scene and scene.forming:
        figure.text(0.985, 0.915, "Hollow: still forming", color=FAINT, size=15, ha="right")
    return canvas.png(figure)


def _price_panel(axes: Axes, view: View, shown: slice, marks: Mapping[str, Decimal], scene: Scene) -> None:
    candles, series = view.study.candles[shown], view.study.indicators
    x = np.arange(len(candles))
    prices = {"Open": candles.open, "High": candles.high, "Low": candles.low, "Close": candles.close}
    frame = pd.DataFrame(prices, index=pd.to_datetime(candles.time, unit="ms"))
    widths = {"candle_linewidth": 0.8 if len(x) > BARS else 1.3, "candle_width": 0.6}
    mpf.plot(frame, ax=axes, type="candle", style=_STYLE, ylabel="", update_width_config=widths)
    axes.fill_between(x, series.band_low[shown], series.band_high[shown], color=FAINT, alpha=0.13, lw=0)
    for line, colour in ((series.ema21, AMBER), (series.ema50, BLUE), (series.ema200, VIOLET)):
        axes.plot(x, line[shown], color=colour, lw=1.6)

    marked = {name: float(price) for name, price in marks.items()}
    extremes = [candles.low.min(), candles.high.max(), *marked.values(), *map(float, scene.entry_zone or ())]
    extremes += map(float, scene.forming[1:] if scene.forming else ())
    low, high = min(extremes), max(extremes)
    if low == high:
        low, high = low * 0.995, high * 1.005
    span = high - low
    axes.set_ylim(low - span * 0.06, high + span * 0.06)
    _levels(
        axes,
        view,
        scene,
        marked.get("Now", view.close),
        (low, high),
        1 if scene.daily and len(marks) > 2 else 2,
    )
    _scene(axes, candles, scene)

    ahead = [price for name, price in marked.items() if name not in _MARKS or name == "Now"]
    entry, stop = marked.get("Entry", 0), marked.get("Stop", 0)
    secured = bool(scene.opened_at) and any(
        (stop - entry) * (price - stop) > 0 for price in ahead
    )  # no loss is left
    crowded = len(marks) > _MOST_NAMED  # on two lines each, a ladder's tags would stand far from their levels
    tags = [
        (price, plain(marks[name]) if crowded else f"{name}\n{plain(marks[name])}", _MARKS.get(name, GREEN))
        for name, price in marked.items()
    ]
    tags = sorted(tags) or [(view.close, rounded(view.close, 6), INK)]
    taken = canvas.apart([price for price, _, _ in tags], gap=span * (0.062 if crowded else 0.125), top=high)
    size = min(14, 130 / max(len(label.split()[-1]) for _, label, _ in tags))  # tiny prices are long
    for name, height in zip(sorted(marked, key=marked.__getitem__), taken, strict=True) if crowded else ():
        ink = _MARKS.get(name, GREEN)
        axes.text(len(x) * 0.3, height, name, color=ink, size=13, weight="bold", va="center", bbox=_BACKING)
    for (price, label, colour), height in zip(tags, taken, strict=True):
        axes.axhline(price, color=colour, lw=1.4, ls="--" if marks else ":")
        if colour in (RED, GREEN) and "Entry" in marked and not (colour == RED and secured):
            future = len(x) + 0.7, len(x) * (1 + _ROOM) + 1
            axes.fill_between(future, marked["Entry"], price, color=colour, alpha=0.25, lw=0)
        canvas.tag(axes, height, label, colour, size)

    def tick_label(price: float, _: int) -> str:
        return "" if any(abs(price - tag) < span * 0.085 for tag in taken) else rounded(price, 6)

    axes.yaxis.tick_right()  # mplfinance moved them
    axes.tick_params(axis="y", labelsize=size + 1)
    axes.yaxis.set_major_locator(MaxNLocator(6))
    axes.yaxis.set_major_formatter(FuncFormatter(tick_label))
    axes.grid(axis="y", color=GRID)


def _levels(
    axes: Axes, view: View, scene: Scene, price: float, shown: tuple[float, float], count: int
) -> None:
    """The nearest few on each side. A daily one stands for any other that is as good as the same."""
    found, (low, high) = dict[float, str](), shown
    own = view.levels if view.timeframe < DAY or not scene.daily else None
    for prefix, levels, most in (("Daily ", scene.daily, 2), ("", own, count)):
        for level in (*levels.support[:most], *levels.resistance[:most]) if levels else ():
            if low <= level.price <= high and not any(abs(level.price - at) < view.atr / 4 for at in found):
                found[level.price] = prefix
    heights = canvas.apart(sorted(found), gap=(high - low) * 0.05, top=high + (high - low) * 0.03)
    for (at, prefix), height in zip(sorted(found.items()), heights, strict=True):
        ink, name = INK if prefix else FAINT, f"{prefix}{'S' if at < price else 'R'} {rounded(at)}"
        axes.axhline(at, color=ink, lw=1, ls="-" if prefix else (0, (2, 4)), alpha=0.45 if prefix else 1)
        axes.text(0, height, name, color=ink, size=13, va="center", bbox=_BACKING)


def _scene(axes: Axes, candles: Candles, scene: Scene) -> None:
    def place(at: datetime) -> int:
        """Negative before the first candle, and one past the last for the forming one."""
        return len(candles) if at >= candles.end else int(candles.time.searchsorted(to_ms(at), "right")) - 1

    if bar := scene.forming:
        opened, high, low, close = map(float, bar[1:])
        colour, x = GREEN if close >= opened else RED, len(candles)
        axes.vlines(x, low, high, color=colour, lw=1.3, zorder=3)
        axes.bar(x, close - opened, 0.7, opened, color=PAPER, ec=colour, lw=1.6, zorder=4)
    if scene.entry_zone:
        axes.axhspan(float(scene.entry_zone[0]), float(scene.entry_zone[1]), color=BLUE, alpha=0.22, lw=0)
    if scene.opened_at and (x := place(scene.opened_at)) >= 0:
        axes.axvspan(x - 0.5, x + 0.5, color=INK, alpha=0.14, lw=0, zorder=0)
    for buys, marker, colour in ((True, "^", BLUE), (False, "v", AMBER)):
        shown = [trade for trade in scene.trades if trade.buys == buys and trade.at >= candles.start]
        places, prices = [place(trade.at) for trade in shown], [float(trade.price) for trade in shown]
        axes.plot(places, prices, marker, color=colour, mec=PAPER, mew=1.5, ms=16, zorder=6)


def _lower_panels(volume: Axes, rsi: Axes, view: View, shown: slice) -> None:
    candles = view.study.candles[shown]
    x = np.arange(len(candles))
    colours = np.where(candles.close >= candles.open, GREEN, RED).tolist()
    volume.vlines(x, 0, candles.volume, colors=colours, lw=400 / max(len(x), BARS), alpha=0.7)
    volume.set_ylim(0, candles.volume.max() or 1)
    volume.set_yticks([])
    volume.text(1.012, 0.3, "Volume", color=FAINT, size=15, transform=volume.transAxes)

    values = view.study.indicators.rsi[shown]
    rsi.axhspan(30, 70, color=VIOLET, alpha=0.1, lw=0)
    rsi.plot(x, values, color=VIOLET, lw=1.6)
    rsi.set_ylim(-3, 103)
    rsi.set_yticks([])
    rsi.text(1.012, 0.4, f"RSI {values[-1]:.0f}", color=VIOLET, size=15, transform=rsi.transAxes)
