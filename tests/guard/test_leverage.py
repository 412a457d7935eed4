"""Leverage, from the setting and the card to the exchange's own books."""

import asyncio
from decimal import Decimal as D

import pytest

from bot.settings import load_settings
from market.errors import UserError
from market.pairs import Pair
from tests.guard.rig import PERPETUALS, on

TIGHT = "sol long stop 98 target 110"
linear = on("bybit perpetual")


def far_from_liquidation(rig):
    market = rig.market
    return abs(market.entry - market.liquidation) >= 3 * abs(market.entry - rig.triggers[0])


@linear
async def test_the_card_shows_margin_liquidation_and_funding_in_short_lines(rig):
    rig.market.rates += [(rig.engine.now - hours * 3_600_000, D("0.0001"), 100) for hours in (9, 1)]
    await rig.start(max_leverage="5x")
    long, short = [await rig.type(f"/trade {idea}") for idea in (TIGHT, "sol short stop 102 target 90")]
    shown = ["Margin 296.70 · 3x isolated", "Liquidation not before 73.15", "Funding costs about 0.27 a day"]
    assert "\n".join(shown) in long.text and max(map(len, shown)) <= 32
    assert "Funding earns about 0.27 a day" in short.text


@pytest.mark.parametrize("mode", ["live", "paper"])
@on("bybit perpetual", "hyperliquid perpetual")
async def test_a_tight_stop_reaches_its_risk_and_loses_no_more_than_the_card_said(rig, mode):
    card = await rig.buy(TIGHT, max_leverage=5, mode=mode)
    assert "Funding " in card.text and "3x isolated" in card.text
    assert mode == "paper" or (
        (rig.market.leverage, rig.market.isolated or rig.venue == "bybit") == (3, True)
    )
    portfolio = await rig.desk.valuation.portfolio()
    assert 700 < portfolio.cash < 710, "only the margin is committed"
    await rig.restart()
    assert "3x · liquidation not before" in (await rig.type("/positions")).text
    await rig.move(98, 30)
    [position] = await rig.service.store.ledger.all()
    assert -20 <= position.pnl < -18 and position.orders[0].leverage == 3


@linear
async def test_the_stop_cannot_be_widened_towards_liquidation_even_after_a_restart(rig):
    await rig.buy("sol long stop 99 target 110 size 1500", max_leverage=5, risk_per_trade_pct=20)
    await rig.start(max_leverage=1, risk_per_trade_pct=20, max_open_risk_pct=20)
    assert "cannot be below 95.26" in (await rig.type("/sl sol 95.25")).text
    assert (rig.market.leverage, rig.triggers) == (5, [99])
    await rig.type("/sl sol 95.26")
    await asyncio.sleep(3)
    assert rig.triggers == [D("95.26")] and far_from_liquidation(rig)
    assert "VETODESK_MAX_LEVERAGE is now 1" in (await rig.type("/trade sol long size 20")).text


@linear
async def test_a_stop_that_was_widened_in_the_app_is_warned_of(rig):
    await rig.buy(TIGHT, max_leverage=5)
    rig.engine.amend(rig.stops[0], trigger=85)
    await asyncio.sleep(70)
    assert "may liquidate it at 73.08, under 3 stop distances" in rig.said("Liquidation is near")[0].text
    assert "under 3 stop distances" in (await rig.type("/positions")).text
    rig.market.leverage = 20
    await asyncio.sleep(130)
    _, worse = rig.said("Liquidation is near")
    assert "before its stop is reached" in worse.text
    for leverage in (3, 20):  # more margin, which leaves it near, and then less again
        rig.market.leverage = leverage
        await asyncio.sleep(130)
    assert (len(rig.said("Liquidation is near")), len(rig.said("before its stop is reached"))) == (3, 2)


@pytest.mark.parametrize(
    ("rig", "idea", "wider", "price"),
    [
        ("binance perpetual", "short stop 102 target 90", "102.1", "101.49"),
        ("bybit perpetual", "long stop 98 target 110", "97.9", "98.5"),
        ("hyperliquid perpetual", "short stop 102 target 90", "102.1", "101.5"),
    ],
    indirect=["rig"],
)
async def test_leverage_raised_in_the_app_is_told_once_and_bars_more_risk(rig, idea, wider, price):
    await rig.buy(f"sol {idea} size 400", max_leverage=5)
    usual, rig.market.leverage = rig.market.leverage, 50
    assert usual == 2 and not rig.said("Liquidation is near")
    await asyncio.sleep(65)
    await rig.restart()
    assert f"{price} on the exchange, must lie 3 stop" in (await rig.type(f"/sl sol {wider}")).text
    assert "give it more margin" in (await rig.type(f"/trade sol {idea.split()[0]} size 20")).text
    assert f"The exchange liquidates at {price}" in (await rig.type("/positions")).text
    [alert] = rig.said("Liquidation is near")
    assert f"would liquidate it at {price}, before its stop" in alert.text
    rig.market.leverage = usual
    await asyncio.sleep(65)
    await rig.type(f"/sl sol {wider}")
    await asyncio.sleep(3)
    assert rig.triggers == [D(wider)] and far_from_liquidation(rig)


@linear
async def test_an_edit_of_the_card_chooses_the_leverage_again(rig):
    await rig.start(max_leverage=5)
    await rig.type("/trade sol long stop 99 target 130")
    assert rig.said("5x isolated")
    await rig.type("/edit 1 stop 88")
    assert rig.said("1x isolated")
    await rig.type(f"approve 1 {(await rig.desk.cards.get(1)).token}", tapped=True)
    await asyncio.sleep(5)
    assert (rig.market.leverage, rig.triggers) == (1, [88])


@pytest.mark.parametrize(("later", "leverage"), [(5, 3), (2, 2)])
@linear
async def test_an_armed_plan_fires_at_the_cards_leverage_or_a_limit_that_is_lower_since(rig, later, leverage):
    await rig.buy("sol long at 98 stop 96 target 110", max_leverage=3)
    assert not rig.exchange.sent("configure")
    await rig.start(max_leverage=later)
    await rig.move(D("97.9"), 20)
    assert rig.market.leverage == leverage and far_from_liquidation(rig)


@on("bybit perpetual", "hyperliquid perpetual")
async def test_an_add_keeps_the_leverage_and_its_stop_keeps_liquidation_far(rig):
    loose = {"risk_per_trade_pct": 20, "max_open_risk_pct": 20}
    await rig.buy("sol long stop 99 target 130 size 1400", max_leverage=5, **loose)
    await rig.move(105, 10)
    assert "cannot be below 100.13" in (await rig.type("/trade sol long size 100")).text
    card = await rig.buy("sol long stop 102 size 100")
    assert "5x isolated" in card.text and len(rig.entries) == 2
    assert (rig.market.leverage, len(rig.exchange.sent("configure") + rig.exchange.sent("leverage"))) == (
        5,
        1,
    )
    assert far_from_liquidation(rig)


@on(*PERPETUALS)
async def test_an_adopted_position_keeps_the_owners_leverage_and_is_not_added_to(rig):
    rig.market.isolated = True
    rig.engine.place(rig.pair, True, 1)
    await rig.start(max_leverage=5)
    assert ", before the stop" in (await rig.type("/adopt sol stop 95")).text
    card = await rig.type("/adopt sol stop 99")
    assert "the exchange liquidates it at 95." in card.text and "before the stop" not in card.text
    await rig.tap(card, "Approve")
    await asyncio.sleep(65)
    assert "cannot be below 98.5" in (await rig.type("/sl sol 95")).text
    assert "give it more margin" in (await rig.type("/trade sol long size 50")).text
    assert (rig.market.leverage, rig.coins, rig.triggers) == (20, 1, [99])
    assert not rig.said("Liquidation is near")


@pytest.mark.parametrize(
    ("change", "said"), [({"leverage": 20}, "lower that to 1x"), ({"isolated": False}, "on cross margin")]
)
@on("binance perpetual")
async def test_an_add_is_not_sent_to_a_position_whose_margin_has_changed_since_its_card(rig, change, said):
    await rig.buy("sol long stop 98 target 110 size 50")
    card = await rig.type("/trade sol long size 50")
    vars(rig.market).update(change)
    await rig.tap(card, "Approve")
    await asyncio.sleep(3)
    assert rig.said(said) and len(rig.entries) == 1


@on(*PERPETUALS)
@pytest.mark.parametrize("fault", [None, "503"])
async def test_the_exchange_has_the_leverage_before_the_entry_or_gets_no_entry(rig, fault):
    rig.market.isolated, at_entry = True, []
    rig.exchange.fail(lambda: at_entry.append(rig.market.leverage), "place")
    rig.exchange.fail(fault, "leverage" if rig.venue == "hyperliquid" else "configure", times=bool(fault))
    await rig.buy(TIGHT, max_leverage=5)
    assert (at_entry, bool(rig.said("Not filled"))) == (([], True) if fault else ([3], False))


@linear
async def test_the_next_trade_may_use_the_cash_that_leverage_left_free(rig):
    rig.list(eth := Pair("ETH", "USDT", perpetual=True))
    rig.engine.spot["USDT"] = D(700)
    await rig.start(max_leverage=5)
    cards = [await rig.type(f"/trade {coin} short stop 102 target 90") for coin in ("sol", "eth")]
    for card in cards:
        await rig.tap(card, "Approve")
    await asyncio.sleep(5)
    assert max(rig.engine.held(eth), rig.engine.held(rig.pair)) < D("-8.8")


@pytest.mark.parametrize(
    ("given", "pairs", "said"),
    [("2", "BTC/USDT", "is for perpetuals"), *((bad, "BTC/USDT:USDT", "") for bad in ("6", "0", "2.5", "x"))],
)
def test_a_wrong_setting_is_named(monkeypatch, given, pairs, said):
    monkeypatch.setenv("VETODESK_MAX_LEVERAGE", given)
    monkeypatch.setenv("VETODESK_PAIRS", pairs)
    with pytest.raises(UserError, match=f"VETODESK_MAX_LEVERAGE.*{said}"):
        load_settings()
