"""Binance's markets are kept only in the currencies that the desk has a use for."""

from decimal import Decimal as D

from market.pairs import Pair
from tests.guard.rig import on


@on("binance")
async def test_a_position_and_an_alert_outlive_a_change_of_currency(rig):
    euro, now = Pair("ETH", "EUR"), Pair("SOL", "USDC")
    for pair in (euro, now):
        rig.list(pair)
    await rig.start(pairs=euro)
    await rig.type("/alert eth 105")
    await rig.start()
    await rig.buy()
    await rig.start(pairs=now)
    await rig.type("/sl 1 96")
    await rig.move(106, pair=euro)
    assert rig.triggers == [D(96)] and not rig.said("Untradable")
    await rig.move(111)
    assert rig.said("Target hit") and not rig.service.store.price_alerts.all()
