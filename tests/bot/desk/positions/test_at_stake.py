"""What is at stake from today's prices, beside the open risk from the entries."""

import re
from decimal import Decimal

import pytest

from bot.tools.account import OnePair, positions, status
from market.pairs import Pair
from tests.harness import ETH, SOL


def figures(text, pattern=r"At stake\D*([\d.]+)"):
    return [Decimal(found) for found in re.findall(pattern, text)]


async def equity(chat):
    return (await chat.desk.valuation.portfolio()).equity


@pytest.mark.parametrize(
    ("pair", "idea", "price", "stop"),
    [
        (SOL, "long stop 95 target 150", 130, 110),
        (Pair("SOL", "USDT", True), "short stop 105 target 60", 80, 90),
    ],
)
async def test_it_is_what_equity_then_loses_though_open_risk_reads_zero(idle_chat, pair, idea, price, stop):
    chat = await idle_chat.start(pairs=pair)
    await chat.open(f"SOL {idea}")
    await chat.price(pair, price)
    await chat.send(f"/sl sol {stop}")
    screen, before = (await chat.send("/status")).text, await equity(chat)
    assert "Open risk 0.0%" in screen
    [shown] = figures(screen)
    assert figures((await chat.send("/positions")).text) == [shown]
    assert figures("\n".join((await status(chat.desk)).lines)) == [shown]
    await chat.price(pair, stop)
    assert not await chat.desk.positions.active()
    assert shown > 20 and before - await equity(chat) == pytest.approx(shown, abs=Decimal("0.02"))


async def test_the_list_adds_them_up_and_says_which_price_it_lacks(chat):
    await chat.open("SOL long stop 95 target 150")
    await chat.open("ETH long stop 2900 target 4000")
    await chat.price(SOL, 120)
    total, sol, eth = figures((await chat.send("/positions")).text)
    assert total == pytest.approx(sol + eth, abs=Decimal("0.01"))
    assert figures("\n".join((await positions(chat.desk, OnePair())).lines)) == [total, sol, eth]

    del chat.feed._quotes[ETH]
    for command in ("/status", "/positions"):
        text = (await chat.send(command)).text
        assert f"at least {sol}" in text and re.search("fresh price.*#2", text)
    del chat.feed._quotes[SOL]
    for command in ("/status", "/positions", "/positions sol"):
        assert re.search(r"At stake\D*unknown", (await chat.send(command)).text)
