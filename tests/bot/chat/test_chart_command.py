"""`/chart` shows one price, in its caption and in its picture."""

from datetime import UTC, timedelta

import pytest

from market.charts import candlesticks, canvas
from market.charts.renderer import Renderer
from market.charts.scene import BARS
from market.data.simulated import simulate
from market.errors import Unavailable
from market.text import rounded
from tests.harness import SOL
from tests.markets import FOUR_HOURS, NOW, then


class InProcess(Renderer):
    """A worker process would not see the test's patch."""

    async def chart(self, *drawing):
        return candlesticks.draw(*drawing)


@pytest.fixture
def labels(monkeypatch):
    """The words drawn on the latest chart's price panel."""
    drawn = []

    def read(figure):
        drawn[:] = [" ".join(text.get_text().split()) for text in figure.axes[0].texts]

    monkeypatch.setattr(canvas, "png", read)
    return drawn


async def test_the_picture_has_the_captions_price_and_levels(idle_chat, labels):
    chat = await idle_chat.start(renderer=InProcess())
    await chat.price(SOL, 98.5)  # through a support, since the candle closed at 100
    caption = (await chat.send("/chart sol")).text
    assert caption.startswith("SOL/USDT · 4h · 98.5\n") and "Resistance 98.881" in caption
    assert {"Now 98.5", "R 98.881"} <= set(labels) and "100" not in labels


async def test_without_a_live_price_both_say_that_it_is_the_close(idle_chat, labels, monkeypatch):
    async def no_price(pair):
        raise Unavailable("no price")

    chat = await idle_chat.start(renderer=InProcess())
    monkeypatch.setattr(chat.feed, "quote", no_price)
    assert "closed at 100\n" in (await chat.send("/chart sol")).text
    assert "Close 100" in labels


class Scenes(Renderer):
    async def chart(self, view, marks, zone, scene=None):
        self.latest = view, marks, scene


async def test_a_positions_chart_keeps_its_entry_in_view_with_its_fills_the_price_and_the_daily_levels(
    idle_chat,
):
    drawn, history = Scenes(), {SOL: then(simulate(3, FOUR_HOURS, NOW, 900, 100), *[100] * 100)}
    chat = await idle_chat.start(renderer=drawn, history=history, pairs="SOL/USDT")
    await chat.price(SOL, 100)
    await (await chat.send("/trade sol long at 97-98 stop 90 targets 105 120")).tap("Veto")
    assert drawn.latest[2].entry_zone == (97, 98)
    await chat.open("sol long stop 90 targets 105 120")
    await chat.price(SOL, 106)
    for days, timeframe in ((1, "4h"), (14, "1d")):
        chat.clock.time += timedelta(days=days)
        await (await chat.send("/positions")).tap("Chart")
        view, marks, scene = drawn.latest
        assert str(view.timeframe) == timeframe and view.candles[-BARS:].start <= scene.opened_at
        assert [trade.buys for trade in scene.trades] == [True, False]
        assert marks["Now"] == scene.forming.close == 106 and scene.daily.support + scene.daily.resistance
    assert candlesticks.draw(view, marks, UTC, scene).startswith(b"\x89PNG")


async def test_a_daily_charts_caption_gives_the_levels_that_it_draws(idle_chat):
    drawn, history = Scenes(), {SOL: simulate(3, FOUR_HOURS, NOW, 1800, 100)}
    chat = await idle_chat.start(renderer=drawn, history=history, pairs="SOL/USDT")
    lines = (await chat.send("/chart sol 1d")).text.replace(",", "").splitlines()
    said = {word for line in lines if line.startswith(("Support", "Resistance")) for word in line.split()[1:]}
    daily = drawn.latest[2].daily
    assert said and said == {rounded(level.price) for level in (*daily.support[:2], *daily.resistance[:2])}
