"""Where Bybit's perpetuals differ from Binance's, and from what ccxt makes of them."""

import math
from datetime import UTC, datetime, timedelta
from decimal import Decimal as D
from types import SimpleNamespace

import pytest

from market.errors import Unavailable, UserError
from market.pairs import Pair
from tests.fakes.exchange import KEY, SECRET, FakeExchange, bybit
from tests.fakes.exchange.account import PERPETUAL, SOL, open_account
from tests.fakes.server import until
from tests.markets import FOUR_HOURS, NOW, trending
from trading.broker import OutcomeUnknown
from trading.model.order import OrderStatus, Role


@pytest.fixture
async def linear():
    async with open_account("bybit perpetual") as account:
        yield account


async def test_cross_margin_is_refused_with_the_fix_and_never_changed(linear):
    await linear.broker.check([PERPETUAL])
    linear.engine.multi_assets = True
    assert "Choose Isolated Margin" in (await linear.buy()).note
    with pytest.raises(UserError, match=r"Choose Isolated Margin.*whole account"):
        await linear.broker.check([PERPETUAL])
    assert {request.method for request in linear.exchange.requests} == {"GET"}


async def test_spot_needs_neither_isolated_margin_nor_the_right_to_trade_contracts(linear):
    linear.engine.add(SOL)
    linear.exchange.contract_rights = ["Order"]
    with pytest.raises(UserError, match="may not trade"):
        await linear.broker.check([PERPETUAL])
    linear.engine.multi_assets = True
    assert await linear.broker.check([SOL])


async def test_a_usdc_perpetual_is_refused(linear):
    linear.engine.add(other := Pair("SOL", "USDC", perpetual=True))
    with pytest.raises(Unavailable, match="only its USDT perpetuals"):
        await linear.broker.vet(other)


async def test_spot_and_the_perpetual_share_a_name_and_a_wallet_and_are_kept_apart(linear):
    linear.engine.add(SOL)
    on_perpetual, linear.pair = await linear.protect(), SOL
    on_spot = await linear.protect()
    stops = await linear.broker.open_stops([SOL, PERPETUAL])
    assert {pair: [stop.client_id for stop in listed] for pair, listed in stops.items()} == {
        SOL: [on_spot.client_id],
        PERPETUAL: [on_perpetual.client_id],
    }
    held = await linear.broker.holdings([SOL, PERPETUAL])
    assert held.coins == {SOL: D("1.998"), PERPETUAL: 2}
    assert set(held.free_cash.values()) == {D("9599.9")}


async def test_funding_is_read_across_weeks_and_pages_and_is_no_trade(linear):
    await linear.buy()
    for _ in range(400):
        linear.move(100, hours=1)
        linear.engine.fund(PERPETUAL, "0.0001")
    paid = await linear.broker.funding(SimpleNamespace(pair=PERPETUAL, funded_until=NOW))
    assert [payment.amount for payment in paid] == [D("-0.02")] * 400
    assert paid[-1].at == NOW + timedelta(hours=400)
    assert [trade.buys for trade in await linear.broker.trades(PERPETUAL, NOW)] == [True]


async def test_a_position_past_the_first_page_is_not_taken_for_flat(linear):
    for number in range(200):
        linear.engine.add(Pair(f"C{number}", "USDT", perpetual=True)).position = D(1)
    linear.engine.markets[PERPETUAL] = linear.engine.markets.pop(PERPETUAL)
    linear.market.position = D(-3)
    assert (await linear.broker.holdings([PERPETUAL])).coins == {PERPETUAL: -3}


async def test_an_id_in_use_is_not_a_refusal_and_an_eleventh_stop_is(linear):
    stop = await linear.protect()
    with pytest.raises(OutcomeUnknown):
        await linear.broker.place(stop)
    stops = [await linear.send(Role.STOP, "0.1", 90) for _ in range(10)]
    assert [stop.refused for stop in stops] == [False] * 9 + [True]


async def test_a_halted_contract_is_waited_for(linear):
    await linear.buy()
    linear.market.trading = False
    sale = await linear.send(Role.EXIT, 2, 100)
    assert (sale.status, sale.deferred) == (OrderStatus.REJECTED, True)


@pytest.mark.parametrize(
    ("terms", "trigger"),
    [
        ({"stopOrderType": "StopLoss"}, 95),
        ({"reduceOnly": False, "stopLoss": "99"}, 95),
        ({"stopOrderType": "TrailingStop"}, None),
    ],
)
async def test_the_apps_own_kinds_of_stop_are_seen_and_not_taken_over(linear, monkeypatch, terms, trigger):
    await linear.protect()
    monkeypatch.setattr(bybit, "_order", lambda order, shown=bybit._order: shown(order) | terms)
    [listed] = await linear.broker.open_orders(PERPETUAL)
    assert (listed.trigger, listed.manageable) == (trigger, False)


async def test_no_size_is_larger_than_its_stop_could_sell(linear):
    linear.exchange.most_at_market = 50
    assert (await linear.feed.instrument(PERPETUAL)).max_quantity == 50


async def test_spot_and_the_perpetual_each_get_their_own_streamed_price(linear):
    linear.engine.add(SOL, 101)
    linear.exchange.heartbeat, heard = 0.02, {}

    async def hear(pair, quote):
        heard[pair] = quote.bid

    await linear.feed.instrument(PERPETUAL)
    linear.exchange.fail("503", "ticker", times=math.inf)
    linear.feed.watch([SOL, PERPETUAL], FOUR_HOURS, hear)
    await until(lambda: heard == {SOL: 101, PERPETUAL: 100})
    linear.move(99)
    await until(lambda: heard == {SOL: 101, PERPETUAL: 99})


async def test_the_doctor_passes_an_isolated_account_and_names_the_fix_for_another(vetodesk, idle_chat):
    async with FakeExchange("bybit") as exchange:
        exchange.engine.add(PERPETUAL, candles=trending(end=datetime.now(UTC)))
        idle_chat.configure(mode="live", exchange="bybit", exchange_url=exchange.url, pairs=PERPETUAL)
        idle_chat.configure(exchange_key=KEY, exchange_secret=SECRET)
        ran = await vetodesk("doctor")
        assert ran.status == 0 and "Perpetuals: 10,000.00 USDT free" in ran.text
        exchange.engine.multi_assets = True
        ran = await vetodesk("doctor")
        assert ran.status == 2 and "Choose Isolated Margin" in " ".join(ran.text.split())
        assert {request.method for request in exchange.requests} == {"GET"}
