"""What is set against holding was made in the same days, and under the desk."""

import re
from datetime import timedelta

import pytest

from market.errors import Unavailable
from tests.harness import SOL
from tests.markets import then, trending


async def compared(chat, command):
    text = (await chat.send(command)).text
    return float(re.search(r"(?:this week|this period) alone: (\S+)", text)[1])


@pytest.mark.parametrize("closed", [False, True])
async def test_a_rise_before_the_week_is_not_set_against_holding(idle_chat, monkeypatch, closed):
    history = {SOL: then(trending(), *[120] * 40, *[125] * 30)}
    chat = await idle_chat.start(history=history, strategies="off", pairs="SOL/USDT")
    await chat.open("sol long stop 95 target 150 steps off")
    chat.clock.time += timedelta(days=10)
    await chat.price(SOL, 125)
    if closed:
        await chat.send("/close sol")
    position = await chat.desk.positions.get(1)
    assert position.active is not closed
    for command in ("/week", "/profit week"):
        assert await compared(chat, command) == pytest.approx(float(position.quantity * 5), rel=0.01)
    assert "alone" not in (await chat.send("/profit")).text

    async def lost(*given):
        raise Unavailable("No candles")

    monkeypatch.setattr(chat.feed, "candles", lost)
    assert "this week alone: unknown" in (await chat.send("/week")).text


async def test_nor_is_that_of_coins_adopted_into_a_position_that_has_closed(chat):
    await chat.open("sol long stop 95 target 120 size 50")
    await (await chat.send("/adopt sol 2 entry 12")).tap("Approve")
    await chat.send("/close sol")
    assert "dates from before this period or an adoption" in (await chat.send("/profit")).text


@pytest.mark.parametrize("closed", [False, True])
async def test_a_gain_from_before_an_adoption_is_not_compared_or_called_equity(chat, monkeypatch, closed):
    titles, draw = [], chat.desk.renderer.curves
    monkeypatch.setattr(chat.desk.renderer, "curves", lambda *given: titles.append(given[0]) or draw(*given))
    await (await chat.send("/adopt sol 2 entry 12 stop 90")).tap("Approve")
    await chat.price(SOL, 105)
    if closed:
        await chat.send("/close sol")
    change = float((await chat.desk.valuation.portfolio()).equity - 1000)
    assert change == pytest.approx(10, abs=1)
    for command in ("/week", "/profit"):
        assert await compared(chat, command) == pytest.approx(change, abs=0.01)
    assert titles == ["Capital + results · all time"]
