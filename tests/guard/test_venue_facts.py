"""Fees, account modes, regions and limits are read from the exchange, and refused by their true name."""

import asyncio
import math
import re
from decimal import Decimal as D
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from market.data.exchange import connect, load_markets
from market.errors import UserError
from market.pairs import Pair
from tests.guard.rig import on, on_every_venue

XRP = Pair("XRP", "USDT", perpetual=True)
MIXED = "SOL/USDT,XRP/USDT:USDT"


def amount(pattern, said):
    return D(re.search(pattern, said.text)[1])


@on_every_venue
async def test_the_accounts_own_fee_sizes_the_card_so_that_the_stop_loses_no_more_than_it_showed(rig):
    rig.market.fee = D("0.008")
    card = await rig.buy("sol long stop 97 target 115")
    await rig.move(97, 30)
    lost = amount(r"\n-([\d.]+) USD", rig.said("Stop hit")[0])
    assert lost <= amount(r"Lose ([\d.]+)", card) < lost * D("1.1")


async def test_no_card_is_sized_on_a_guess_while_the_fee_cannot_be_read(rig):
    rig.exchange.fail("503", "fee", times=math.inf)
    await rig.start()
    assert "fee on SOL/USDT cannot be read" in (await rig.type("/trade sol long stop 95 target 110")).text


@on("kraken")
@pytest.mark.parametrize(("settings", "fee"), [({}, "0.008"), ({"fee_pct": "0.25"}, "0.0025")])
async def test_paper_pays_the_entry_tier_or_the_setting(rig, settings, fee):
    await rig.buy("sol long stop 95 target 115", mode="paper", **settings)
    [position] = await rig.service.store.ledger.active()
    assert position.fees == position.quantity * position.entry * D(fee)


@on("binance perpetual")
async def test_multi_assets_mode_is_refused_at_the_start(rig):
    rig.engine.multi_assets = True
    with pytest.raises(UserError, match=r"Multi-Assets Mode.*Choose Single-Asset Mode"):
        await rig.start()


@on("bybit")
async def test_a_blocked_country_is_not_called_a_rate_limit(rig):
    page = "The Amazon CloudFront distribution is configured to block access from your country."
    rig.exchange.blocked = lambda request: (403, page)
    with pytest.raises(UserError, match="refuses this region"):
        await rig.start()


@on("binance", "bybit", "kraken", "okx")
async def test_a_barred_pair_is_not_called_a_bad_key(rig):
    rig.exchange.fail("barred", "place")
    await rig.buy()
    assert "bars this account from the pair" in rig.said("Not filled")[0].text


@on("kraken")
async def test_a_panic_with_eight_positions_stays_within_the_call_counter(rig, monkeypatch):
    pairs = [Pair(f"C{number}", "USDT") for number in range(8)]
    for pair in pairs:
        rig.list(pair)
    rig.exchange.counter = 0
    loose = {"max_positions": 8, "max_open_risk_pct": 50, "max_correlated_risk_pct": 50}
    await rig.start(pairs=",".join(map(str, pairs)), **loose)
    for pair in pairs:
        await rig.buy(f"{pair} long stop 95 target 110")
    began, refused = rig.engine.now, Mock(wraps=rig.exchange.dialect.refusal)
    monkeypatch.setattr(rig.exchange.dialect, "refusal", refused)
    await rig.tap(await rig.type("/panic"), "Yes")
    await asyncio.sleep(60)
    assert (refused.called, rig.engine.working(), len(rig.said("☑️ Closed"))) == (False, [], 8)
    assert rig.engine.trades[-1].at - began < 3000
    assert not rig.said("Unprotected") + rig.said("refused")


async def test_perpetuals_that_refuse_the_region_leave_the_spot_pairs_working(rig):
    rig.list(XRP)
    rig.exchange.blocked = lambda request: request.path.startswith("/fapi") and (451, {"code": 0, "msg": ""})
    await rig.buy(pairs=MIXED)
    assert rig.triggers == [95]
    assert "refuses this region" in (await rig.type("/trade xrp long stop 95 target 110")).text


async def test_a_rate_limit_on_one_futures_endpoint_quiets_them_all(rig):
    rig.list(XRP)
    await rig.buy("xrp long stop 95 target 110", pairs=MIXED)
    rig.streaming, rig.exchange.retry_after = False, 100
    rig.exchange.blocked = lambda request: request.path.endswith("openAlgoOrders") and (429, "")
    await asyncio.sleep(6)
    rig.exchange.requests.clear()
    await asyncio.sleep(80)
    assert {request.path.split("/")[1] for request in rig.exchange.requests} == {"api"}


async def test_a_position_can_be_closed_while_the_market_data_host_is_down(rig):
    await rig.buy()
    rig.streaming, rig.exchange.blocked = False, lambda request: "data-api" in request.host and (503, "")
    await rig.start()
    await rig.type("/close sol")
    await asyncio.sleep(5)
    assert (rig.coins, rig.engine.working(), rig.said("Untradable")) == (0, [], [])


async def test_a_spot_stream_is_not_taken_for_the_perpetuals_at_productions_addresses(rig):
    rig.list(perpetual := Pair("SOL", "USDT", perpetual=True), 101)
    client = rig.exchange.plug(connect("binance", [rig.pair, perpetual]))
    rig.push_async_callback(client.close)
    await load_markets(client, perpetual)
    [event] = rig.exchange.dialect.events(rig.exchange, "/ws/0", "solusdt@ticker", rig.market, rig.engine.now)
    socket = SimpleNamespace(url=client.urls["api"]["ws"]["spot"] + "/0", resolve=lambda *_: None)
    socket.futures, socket.subscriptions = {}, {}
    client.handle_message(socket, event)
    assert list(client.tickers) == ["SOL/USDT"]
