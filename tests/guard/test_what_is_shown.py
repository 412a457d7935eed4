"""While the exchange lags or fails, screens and figures tell what is really there."""

import asyncio
from decimal import Decimal as D

import pytest

from market.pairs import Pair
from tests.guard.rig import on
from tests.harness import QuickRenderer

ACCOUNT = {"place", "amend", "cancel", "find", "open", "trades", "balance", "fee", "key"}


def block(rig, actions, status=503):
    rig.exchange.blocked = lambda request: (status, "down") if request.action in actions else None


async def equity(rig):
    return (await rig.desk.valuation.portfolio()).equity


@pytest.mark.parametrize(
    ("rig", "status", "line"),
    [
        ("binance", 503, "/sl sol 98"),
        ("bybit", 429, "/sl sol 98"),
        ("kraken", 503, "/breakeven sol"),
        ("okx", 503, "/trail sol 3"),
        ("binance perpetual", 429, "/sl sol 98"),
    ],
    indirect=["rig"],
)
async def test_a_move_that_waits_is_shown_beside_the_stop_that_rests(rig, status, line, monkeypatch):
    await rig.buy()
    await rig.move(103)
    risk, marked, draw = (await rig.desk.valuation.portfolio()).open_risk, [], QuickRenderer.chart

    async def chart(self, view, levels, *rest):
        marked.append(levels["Stop"])
        return await draw(self, view, levels, *rest)

    monkeypatch.setattr(QuickRenderer, "chart", chart)
    rig.exchange.retry_after = 60
    block(rig, ACCOUNT, status)
    await asyncio.sleep(10)
    await rig.type(line)
    await rig.tap(await rig.type("/positions"), "Chart")
    assert (rig.triggers, marked) == ([95], [95])
    screens = [said.text for said in rig.said("from 100")]
    assert len(screens) == 3 and screens[0].startswith("⏳")
    for screen in screens:
        assert "Stop    95" in screen and "is waiting" in screen
        assert f"-{risk:.2f} if hit" in screen or "Stop not confirmed" in screen  # a replacement may be there
    assert (await rig.desk.valuation.portfolio()).open_risk == risk
    assert "stays at 95 (a move to" in (await rig.type("/sl sol 51")).text

    block(rig, ())
    await asyncio.sleep(150)
    assert rig.triggers[0] > 95 and "waiting" not in (await rig.type("/positions")).text


async def test_the_briefing_tells_the_stop_that_rests(chat):
    await chat.open()
    [position] = await chat.desk.positions.active()
    await chat.service.store.ledger.save(position.with_stop(D(98)))
    assert "stop 95 (a move to 98 is waiting)" in (await chat.send("/briefing")).text


@on("bybit")
async def test_a_target_tells_the_stop_that_rests_and_the_one_to_come(rig):
    await rig.buy("sol long stop 95 target 110 take 50% trail 8")
    await rig.move(110, 20)
    [hit] = rig.said("Target hit")
    assert "moving from 95 to 102" in hit.text


@on("bybit", "binance perpetual")
@pytest.mark.parametrize("price", [84, 140])
async def test_coins_that_are_sold_but_not_listed_no_longer_follow_the_price(rig, price):
    await rig.buy()
    before, rig.exchange.trade_lag = await equity(rig), 20
    await rig.type("/close sol")
    await rig.move(price, 5)
    assert rig.coins == 0 and await rig.desk.positions.active()
    assert abs(await equity(rig) - before) < 1
    await asyncio.sleep(100)
    assert not rig.said("Breaker tripped") and (await rig.desk.breakers.current()).peak < 1001


@on("bybit")
async def test_coins_that_the_stop_sold_make_no_peak_before_they_are_listed(rig):
    await rig.buy()
    rig.exchange.trade_lag = 30
    await rig.move(95, 8)
    await rig.move(109, 5)
    assert await rig.desk.positions.active()
    estimate = await equity(rig)
    await asyncio.sleep(100)
    assert abs(await equity(rig) - estimate) < 1


@on("bybit")
async def test_coins_that_are_bought_but_not_listed_follow_the_price(rig):
    await rig.start()
    rig.exchange.trade_lag = 30
    await rig.tap(await rig.type("/trade sol long stop 95 target 110"), "Approve")
    await rig.move(96, 5)
    assert not (await rig.desk.positions.get(1)).entry_fills
    estimate = await equity(rig)
    await asyncio.sleep(100)
    assert abs(await equity(rig) - estimate) < D("0.5")


@on("binance")
async def test_the_end_of_one_positions_outage_is_told(rig):
    rig.list(Pair("ETH", "USDT", perpetual=True))
    await rig.buy(pairs="SOL/USDT,ETH/USDT:USDT")
    await rig.buy("eth short stop 105 target 90")
    rig.exchange.blocked = lambda request: (503, "down") if "fapi" in request.path else None
    await asyncio.sleep(400)
    assert rig.headlines() == ["⚠️ No answer"]
    block(rig, ())
    await asyncio.sleep(100)
    assert rig.headlines() == ["⚠️ No answer", "▶️ Answering again"]
