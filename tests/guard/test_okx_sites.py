"""OKX's regional sites, with the addresses that production uses. The hosts are from OKX's list of sites."""

from urllib.parse import urlsplit

import pytest

from market.data.exchange import connect
from market.errors import UserError
from tests.fakes.exchange import FakeExchange
from tests.fakes.exchange.account import SOL
from tests.guard.rig import on


@pytest.mark.parametrize("testnet", [False, True])
@pytest.mark.parametrize(
    ("rig", "host"), [("myokx", "eea.okx.com"), ("okxus", "us.okx.com")], indirect=["rig"]
)
async def test_a_whole_trade_goes_to_the_sites_own_host(rig, host, testnet):
    await rig.buy(exchange_testnet=testnet)
    await rig.type("/sl sol 97")
    await rig.move(96, 30)
    assert rig.coins == 0 and rig.said("hit")
    assert {request.host for request in rig.exchange.requests} == {host}
    assert {asked["instType"] for asked in rig.exchange.sent("markets")} == {"SPOT"}
    orders = [request for request in rig.exchange.requests if request.action == "place"]
    assert {"x-simulated-trading" in request.headers for request in orders} == {testnet}


@pytest.mark.parametrize(
    ("site", "testnet", "host"),
    [
        ("myokx", False, "wseea.okx.com"),
        ("myokx", True, "wseeapap.okx.com"),
        ("okxus", False, "wsus.okx.com"),
        ("okxus", True, "wsuspap.okx.com"),
    ],
)
async def test_prices_and_candles_are_streamed_from_the_sites_own_host(site, testnet, host):
    exchange = FakeExchange(site)
    exchange.engine.add(SOL)
    client = exchange.plug(connect(site, [SOL], testnet=testnet))

    def open_socket(url):
        raise ConnectionRefusedError(urlsplit(url).hostname)

    client.client = open_socket
    for watch in (client.watch_ticker, client.watch_ohlcv):
        with pytest.raises(ConnectionRefusedError, match=f"^{host}$"):
            await watch(str(SOL))
    await client.close()


@on("myokx", "okxus")
async def test_a_key_from_another_site_is_refused_with_the_setting_for_it(rig):
    with pytest.raises(UserError, match=r"VETODESK_EXCHANGE .* myokx for the EEA or okxus for the US"):
        await rig.start(exchange="okx")
