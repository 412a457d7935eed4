"""The pictures, judged by the figures that are drawn."""

import io
from datetime import UTC, timedelta
from decimal import Decimal

import numpy as np
import pytest
from PIL import Image

from market.analysis.study import Study
from market.candles import Candles
from market.charts import candlesticks, canvas, curves
from market.charts.renderer import Renderer
from market.pairs import Pair
from tests.markets import FOUR_HOURS, NOW, trending

PAIR = Pair("SOL", "USDT", perpetual=True)


@pytest.fixture
def labels(monkeypatch):
    """Every text of the picture drawn, each checked to lie within it."""
    found, encode = [], canvas.png

    def png(figure):
        image = encode(figure)
        ticks = [
            label
            for axes in figure.axes
            for label in axes.get_yticklabels()
            if axes.get_ylim()[0] <= label.get_position()[1] <= axes.get_ylim()[1]
        ]
        for text in (*figure.texts, *ticks, *(text for axes in figure.axes for text in axes.texts)):
            box = text.get_window_extent()
            assert all(figure.bbox.contains(*corner) for corner in box.corners()), text
            found.append(text.get_text())
        assert Image.open(io.BytesIO(image)).width == 1080
        return image

    monkeypatch.setattr(canvas, "png", png)
    return found


def draw(candles, **marks):
    view = Study(PAIR, candles).view(NOW)
    return candlesticks.draw(view, {name: Decimal(price) for name, price in marks.items()}, UTC)


def test_a_young_market_has_fewer_bars_than_the_chart(labels):
    draw(trending(count=100))
    assert {"SOL/USDT:USDT · 4h", "100"} <= set(labels)


def test_tiny_prices_are_written_in_full(labels):
    draw(trending(0.0000000812), Entry="0.0000000812", Stop="0.0000000788", Target="0.0000000901")
    assert "Stop\n0.0000000788" in labels
    assert not any("e-" in label for label in labels)


def test_a_shorts_close_marks_at_the_top_stay_in_the_picture(labels):
    draw(trending(104_000), Entry="104000", Stop="104900", Target="103000")
    assert {"Entry\n104000", "Stop\n104900", "Target\n103000"} <= set(labels)


def test_a_market_that_stands_still(labels):
    draw(Candles.from_rows(FOUR_HOURS, [(time, 1, 1, 1, 1, 0) for time in trending().time]))
    assert {"1", "1.004"} <= set(labels)
    assert not any("nan" in label for label in labels)


@pytest.mark.parametrize(
    ("values", "legend"),
    [([1000], "+0.0%"), ([0, -3, 12.5], "+12.50"), ([0.02, 0.021], "+5.0%"), ([1e6, 2.5e6], "+150.0%")],
)
def test_curves_name_their_change(labels, values, legend):
    curve = [(NOW + timedelta(days=day), value) for day, value in enumerate(values)]
    curves.draw("Equity", {"$Desk$": curve, "Empty": []})
    assert [label for label in labels if "●" in label] == [f"● $Desk$ {legend}"]


def test_thinning_a_long_curve_keeps_its_deepest_point(labels):
    values = np.full(20_000, 1000.0)
    values[12_345] = 500
    curves.draw("Equity", {"Desk": [(NOW + timedelta(hours=h), value) for h, value in enumerate(values)]})
    assert "500" in labels


async def test_a_failed_picture_is_none():
    assert await Renderer().curves("Nothing", {}, UTC) is None


async def test_the_worker_draws_the_same_chart_as_this_process_would():
    view, marks = Study(PAIR, trending()).view(NOW - timedelta(days=3)), {"Stop": Decimal(95)}
    assert await Renderer().chart(view, marks, UTC) == candlesticks.draw(view, marks, UTC)


@pytest.mark.filterwarnings("error:Glyph")
def test_letters_that_the_font_lacks_are_marked_as_left_out(labels):
    candlesticks.draw(Study(Pair("币安人生", "USDT"), trending()).view(NOW), {}, UTC)
    curves.draw("Backtest", {"Signals": [(NOW, 1.0)]}, note="Históricos 比特币 · 4h")
    assert {"[…]/USDT · 4h", "Históricos […] · 4h"} < set(labels)
