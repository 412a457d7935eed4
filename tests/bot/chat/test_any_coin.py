"""Pairs that the exchange lists and the desk does not."""

import pytest

from bot.chat.dispatch import nudge
from bot.chat.reading.arguments import pair_listed
from market.errors import UserError
from market.pairs import Pair, Side
from tests.guard.conftest import rig as rig
from tests.guard.rig import on
from tests.markets import trending

DOGE = Pair("DOGE", "USDT")


def list_on(rig, names):
    for name in names.split():
        rig.list(Pair.parse(name))


async def test_a_chart_of_any_coin_offers_to_add_it(idle_chat):
    chat = await idle_chat.start(history={DOGE: trending(0.2)})
    await (await chat.send("doge")).tap("Chart")
    chart = chat.last
    await chart.tap("Add DOGE/USDT")
    assert DOGE in chat.desk.config.settings.pairs
    assert chart.text.startswith("DOGE/USDT · 4h · 0.2") and "Added" in chat.last.text
    assert "Add" not in str((await chat.send("/chart doge")).buttons)


async def test_a_spot_desk_finds_spot_and_perpetuals(rig):
    list_on(rig, "DOGE/USDT DOGE/USDT:USDT SOL/USDT:USDT WBTC/USDT W/BTC W/USDT")
    await rig.start()
    for word, side, meant in (
        ("doge", Side.LONG, "DOGE/USDT"),
        ("WBTC", Side.LONG, "WBTC/USDT"),
        ("DOGEUSDT.P", Side.LONG, "DOGE/USDT:USDT"),
        ("doge", Side.SHORT, "DOGE/USDT:USDT"),
        ("sol", Side.SHORT, "SOL/USDT:USDT"),
        ("sol", Side.LONG, "SOL/USDT"),
    ):
        assert str(await pair_listed(rig.desk, word, side)) == meant
    for word in ("wbtc", "doge-spot"):
        with pytest.raises(UserError, match="Spot cannot be shorted"):
            await pair_listed(rig.desk, word, Side.SHORT)


async def test_a_refusal_says_what_would_work(rig):
    list_on(rig, "DOGE/USDT DOGE/EUR HYPE/USDT:USDT 1000PEPE/USDT:USDT NEWS/USDT")
    rig.list(Pair("LUNA", "USDT"), trading=False)
    await rig.start()
    for typed, said, meant in (
        ("doge/eur", "trades in USDT, not in EUR", "DOGE/USDT"),
        ("dogge", "does not list DOGGE/USDT", "DOGE/USDT"),
        ("hype", "does not list HYPE/USDT", "HYPE/USDT:USDT"),
        ("pepe", "does not list PEPE/USDT", "1000PEPE/USDT:USDT"),
    ):
        refusal = await rig.type(f"/alert {typed} +5%")
        assert said in refusal.text
        assert f"{meant} above 105" in (await rig.tap(refusal, meant.split("/")[0])).text
    assert "halted LUNA/USDT" in (await rig.type("/chart luna")).text
    assert "Name a coin" in (await rig.type("/chart zzz")).text
    assert "slash" in (await nudge(rig.desk, "news")).text


@on("binance perpetual")
async def test_a_desk_of_perpetuals_keeps_to_them_unless_told_spot(rig):
    list_on(rig, "DOGE/USDT DOGE/USDT:USDT")
    await rig.start()
    assert (await rig.type("/chart doge")).text.startswith("DOGE/USDT:USDT · 4h")
    spot = await rig.type("/chart doge spot")
    assert (await rig.tap(spot, "1h")).text.startswith("DOGE/USDT · 1h")


@on("kraken")
async def test_an_exchange_without_perpetuals_offers_spot(rig):
    list_on(rig, "DOGE/USDT")
    await rig.start()
    assert "Did you mean DOGE/USDT?" in (await rig.type("/chart doge-perp")).text
