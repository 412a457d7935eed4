"""Price alerts on a live desk: at a streamed price, after downtime, and when prices stop."""

import asyncio

from market.pairs import Pair
from tests.guard.rig import on, on_every_venue

DOGE = Pair("DOGE", "USDT")


@on_every_venue
async def test_it_rings_at_a_live_price_and_for_a_level_touched_while_the_bot_was_down(rig):
    pair = Pair("DOGE", rig.pair.quote, rig.pair.perpetual)
    rig.list(pair)
    await rig.start()
    for level in (101, 110, 90, 80):
        await rig.type(f"/alert doge {level}")
    await rig.move(101.5, 4, pair)
    [live] = rig.said("You set this alert")
    assert live.text.startswith(f"🔔 {pair} rose to 101\nNow 101.5\n")

    await rig.stop()
    for price, seconds in ((100, 15 * 3600), (111, 5), (100, 15 * 3600), (89, 3600)):
        await rig.move(price, seconds, pair)
    await rig.start()
    await asyncio.sleep(10)
    _, rose, fell = rig.said("You set this alert")
    assert "rose to 110" in rose.text and "candle of 05 Jan 22:00.\nNow 89, back below it" in rose.text
    assert "fell to 90" in fell.text and "candle of 13:00.\nNow 89\n" in fell.text
    await rig.start()
    assert len(rig.said("You set this alert")) == 3
    assert [alert.level for alert in rig.desk.price_alerts.all()] == [80]


async def test_a_level_passed_during_downtime_rings_even_without_candles(rig):
    await rig.start()
    await rig.type("/alert sol 110")
    await rig.stop()
    await rig.move(111, 3600)
    rig.exchange.blocked = lambda request: (503, "") if request.params.get("interval") == "1m" else None
    await rig.start()
    await asyncio.sleep(5)
    assert "no live prices.\nNow 111" in rig.said("rose to 110")[0].text


@on("binance", "kraken")
async def test_a_pair_that_loses_its_prices_is_told_of_and_catches_up(rig):
    rig.list(DOGE)
    await rig.start()
    await rig.type("/alert doge 110")
    await asyncio.sleep(65)
    market = rig.engine.markets.pop(DOGE)
    await asyncio.sleep(60)
    await rig.desk.monitor.watch_outages()
    await asyncio.sleep(30)
    await rig.desk.monitor.watch_outages()
    await asyncio.sleep(1)
    [lost] = rig.said("No prices for DOGE/USDT")
    assert "Price alerts" in lost.text

    rig.engine.markets[DOGE] = market
    await rig.move(111, 0, DOGE)
    await rig.move(100, 70, DOGE)
    assert "back below it" in rig.said("rose to 110")[0].text
