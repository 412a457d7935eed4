"""What only some venues do: perpetuals, fee coins, account kinds, test accounts and refusals at start."""

from datetime import timedelta
from decimal import Decimal as D
from types import SimpleNamespace

import pytest

from market.errors import UserError
from market.pairs import Pair, Side
from tests.fakes.exchange import CREDENTIALS, okx
from tests.fakes.exchange.account import PERPETUAL, SOL, open_account
from tests.markets import NOW
from trading.broker import OutcomeUnknown
from trading.execution.order_planner import ENTRY_LOST_AFTER
from trading.model.order import OrderStatus, Role
from trading.venues import open_venue
from trading.venues.perpetual import liquidation_prices


@pytest.fixture(params=["binance perpetual", "bybit perpetual"])
async def futures(request):
    async with open_account(request.param) as account:
        yield account


@pytest.fixture
async def spot():
    async with open_account("binance") as account:
        yield account


@pytest.mark.parametrize(
    ("name", "pair", "settings", "said"),
    [
        ("kucoin", SOL, {}, r"paper only\. Live: binance \(spot and perpetuals\), bybit \(spot and perp"),
        ("okx", PERPETUAL, {}, r"SOL/USDT:USDT cannot be traded live on okx\. Live: binance"),
        (
            "okx",
            SOL,
            {"credentials": {"apiKey": "a", "secret": "b"}},
            "VETODESK_EXCHANGE_PASSWORD is not set",
        ),
        ("binance", SOL, {"credentials": {}}, "VETODESK_EXCHANGE_KEY is not set"),
        ("kraken", SOL, {"testnet": True}, "kraken has no test accounts"),
    ],
)
def test_what_cannot_be_traded_is_refused_before_any_request(name, pair, settings, said):
    with pytest.raises(UserError, match=said):
        open_venue(name, [pair], None, None, **{"credentials": CREDENTIALS} | settings)


@pytest.mark.parametrize(("name", "host"), [("binance", "demo-"), ("bybit", "testnet")])
def test_a_test_account_has_hosts_of_its_own(name, host):
    client = open_venue(name, [SOL], None, None, credentials=CREDENTIALS, testnet=True).client
    assert host in client.urls["api"]["private"]


@pytest.mark.parametrize("kind", ["binance", "binance perpetual", "bybit", "bybit perpetual", "okx"])
async def test_a_test_account_trades(kind):
    async with open_account(kind, testnet=True) as live:
        await live.broker.check([live.pair])
        assert (await live.protect()).status is OrderStatus.OPEN
        order = next(request for request in live.exchange.requests if request.action == "place")
        assert (order.headers.get("x-simulated-trading") == "1") == (kind == "okx")


@pytest.mark.parametrize(("name", "said"), [("okx", "Choose Spot mode"), ("bybit", "Unified Trading")])
async def test_an_unfit_kind_of_account_is_refused_with_the_fix(name, said):
    async with open_account(name) as live:
        live.exchange.unfit_account = True
        with pytest.raises(UserError, match=said):
            await live.broker.check([SOL])


@pytest.mark.parametrize("name", ["binance", "bybit", "okx"])
async def test_a_fee_in_coins_is_read_from_the_trade_list(name):
    async with open_account(name) as live:
        order = live.order(Role.ENTRY, "0.5", 101)
        live.exchange.fail("lost reply", "place")
        with pytest.raises(OutcomeUnknown):
            await live.broker.place(order)
        (fill,) = (await live.seen(order)).fills
        assert (fill.quantity, fill.fee_coins, fill.fee) == (D("0.5"), D("0.0005"), D("0.05"))


@pytest.mark.parametrize("name", ["binance", "bybit", "kraken", "okx"])
async def test_a_fee_in_cash_takes_no_coins(name):
    async with open_account(name) as live:
        live.engine.fees_in = "quote"
        (fill,) = (await live.buy()).fills
        assert (fill.fee, fill.fee_coins) == (D("0.2"), 0)


async def test_a_fee_in_a_third_coin_is_valued_at_its_price_or_else_at_the_list_rate():
    async with open_account("binance", fee="0.00075") as live:
        live.engine.add(Pair("BNB", "USDT"), 500)
        live.engine.fees_in, live.engine.spot["BNB"] = "BNB", D(1)
        live.exchange.fail("5xx", "ticker")
        unpriced, priced = (await live.buy()).fills[0], (await live.buy()).fills[0]
        assert (unpriced.fee, priced.fee, priced.fee_coins) == (D("0.2"), D("0.15"), 0)


async def test_binance_spot_takes_one_request_for_each_step(spot):
    await spot.broker.check([SOL])
    spot.exchange.requests.clear()
    await spot.broker.cancel(await spot.protect())
    assert (await spot.send(Role.EXIT, "1.9", 100)).settled
    assert [request.action for request in spot.exchange.requests] == ["place", "place", "cancel", "place"]


async def test_nothing_is_bought_on_a_pair_that_takes_no_market_stop(spot):
    spot.exchange.spot_order_types.remove("STOP_LOSS")
    assert (await spot.buy()).note == "Binance takes no market stop on SOL/USDT"
    assert spot.exchange.sent("place") == []


async def test_a_refusal_for_a_duplicate_id_is_not_a_refusal_of_the_order(spot):
    stop = await spot.protect()
    with pytest.raises(OutcomeUnknown):
        await spot.broker.place(stop)


async def test_kraken_drops_an_order_that_arrives_after_it_would_be_given_up():
    async with open_account("kraken") as live:
        await live.buy()
        live.exchange.fail("late", "place")
        with pytest.raises(OutcomeUnknown):
            await live.send(Role.EXIT, 1, 100)
        live.clock.time += ENTRY_LOST_AFTER
        live.exchange.deliver()
        assert [order.kind for order in live.engine.orders] == ["limit buy"]


@pytest.mark.parametrize("futures", ["binance perpetual"], indirect=True)
async def test_binance_forgets_an_old_perpetual_stop_as_it_is_cancelled(futures):
    stop = await futures.protect()
    futures.move(100, days=4)
    assert (await futures.seen(stop)).resting
    assert (await futures.broker.cancel(stop)).status is OrderStatus.CANCELED


async def test_a_key_that_is_revoked_later_is_not_called_a_rate_limit(spot):
    await spot.broker.check([SOL])
    spot.exchange.fail("key", "balance")
    with pytest.raises(OutcomeUnknown, match="refuses the key"):
        await spot.broker.holdings([SOL])


async def test_nothing_is_sent_while_the_exchange_asks_for_quiet(spot):
    await spot.buy()
    spot.broker.client.enableRateLimit, spot.exchange.retry_after = True, 60
    spot.exchange.fail("busy", "place")
    stops = [await spot.send(Role.STOP, 1, 95) for _ in range(2)]
    assert [(stop.deferred, stop.note) for stop in stops] == [(True, "the exchange is limiting requests")] * 2
    assert len(spot.exchange.sent("place")) == 2


async def test_a_replace_that_fails_halfway_says_that_the_stop_is_gone(spot):
    stop = await spot.protect()
    ended, placed = await spot.broker.replace(stop, spot.order(Role.STOP, "1.9", 105))
    assert (ended.by_request, placed.status) == (True, OrderStatus.REJECTED)
    assert "trigger immediately" in placed.note


async def test_a_replace_that_fails_a_filter_leaves_the_stop(spot):
    stop = await spot.protect()
    ended, placed = await spot.broker.replace(stop, spot.order(Role.STOP, "0.01", 96))
    assert (ended, placed.status, len(spot.engine.working())) == (None, OrderStatus.REJECTED, 1)


async def test_an_okx_stop_that_is_split_has_not_ended_with_its_first_part(monkeypatch):
    async with open_account("okx") as live:
        stop = await live.protect()
        live.market.depth = [(0, 1)]
        live.move(94)
        monkeypatch.setattr(
            okx, "_algo", lambda o, algo=okx._algo: algo(o) | {"state": "partially_effective"}
        )
        assert (await live.seen(stop)).status is OrderStatus.TRIGGERED


async def test_kraken_reads_an_order_with_a_round_twenty_fills():
    async with open_account("kraken") as live:
        live.market.depth = [(0, "0.1")] * 20
        assert len((await live.buy()).fills) == 20
        assert all(request["txid"] for request in live.exchange.sent("trades"))


async def test_a_bybit_stop_is_not_called_open_on_its_receipt_alone():
    async with open_account("bybit") as live:
        await live.buy()
        live.exchange.fail("5xx", "find")
        stop = await live.send(Role.STOP, 1, 95)
        assert stop.status is OrderStatus.UNKNOWN
        assert (await live.seen(stop)).status is OrderStatus.OPEN


async def test_a_short_is_isolated_without_leverage_and_its_stop_only_buys_back(futures):
    await futures.send(Role.ENTRY, 2, "99.5", Side.SHORT)
    assert futures.market.leverage == 1
    assert futures.market.isolated or futures.exchange.venue == "bybit", "there the whole account is"
    assert (await futures.broker.holdings([PERPETUAL])).coins == {PERPETUAL: -2}
    stop = await futures.send(Role.STOP, 2, 105, Side.SHORT)
    futures.engine.place(PERPETUAL, True, "1.5")
    futures.move(106)
    assert ((await futures.seen(stop)).filled, futures.market.position) == (D("0.5"), 0)
    assert (await futures.send(Role.EXIT, 2, 106, Side.SHORT)).status is OrderStatus.REJECTED


@pytest.mark.parametrize(("contract", "sent"), [("10", "5"), ("0.01", "5000")])
async def test_coins_go_out_as_contracts_and_come_back_as_coins(contract, sent):
    async with open_account("binance perpetual", price=4, step=contract, contract=D(contract)) as live:
        assert (await live.feed.instrument(PERPETUAL)).step == D(contract)
        entry = await live.send(Role.ENTRY, 50, "4.02")
        assert (live.exchange.sent("place")[0]["quantity"], entry.filled) == (sent, 50)
        assert (await live.broker.holdings([PERPETUAL])).coins == {PERPETUAL: 50}


async def test_hedge_mode_is_refused_at_start_and_before_an_entry(futures):
    await futures.broker.check([PERPETUAL])
    futures.engine.hedged = True
    assert "choose one-way mode" in (await futures.buy()).note.lower()
    with pytest.raises(UserError, match=r"Choose One-[wW]ay Mode"):
        await futures.broker.check([PERPETUAL])
    assert {request.method for request in futures.exchange.requests} == {"GET"}


async def test_the_owners_own_position_keeps_its_leverage_and_is_not_added_to(futures):
    futures.engine.place(PERPETUAL, True, 1)
    assert "already holds a position" in (await futures.buy()).note
    assert (futures.market.position, futures.market.leverage) == (1, 20)


async def test_no_entry_goes_out_while_the_leverage_cannot_be_lowered(futures):
    futures.market.isolated = True
    futures.exchange.fail("5xx", "configure")
    assert (await futures.buy()).status is OrderStatus.REJECTED
    assert futures.exchange.sent("place") == []


async def test_a_liquidation_is_told_apart_in_the_trade_list(futures):
    await futures.buy()
    futures.market.leverage = 20
    futures.move(90)
    bought, sold = await futures.broker.trades(PERPETUAL, NOW)
    assert (bought.liquidation, sold.liquidation, sold.buys, sold.fill.price) == (
        False,
        True,
        False,
        D("95.5"),
    )


@pytest.mark.parametrize(("side", "limit", "total"), [(Side.LONG, 101, "-0.2"), (Side.SHORT, 99, "0.2")])
async def test_funding_comes_from_the_exchanges_records(futures, side, limit, total):
    await futures.send(Role.ENTRY, 10, limit, side)
    for rate in ("0.0001", "0.0003", "-0.0002"):
        futures.move(100, hours=4)
        futures.engine.fund(PERPETUAL, rate)
    paid = await futures.broker.funding(SimpleNamespace(pair=PERPETUAL, opened_at=NOW, funded_until=NOW))
    assert (sum(payment.amount for payment in paid), len({payment.id for payment in paid})) == (D(total), 3)
    rates = await futures.feed.funding_rates(PERPETUAL, NOW + timedelta(hours=5))
    mark = 100 if futures.exchange.venue == "binance" else None
    assert rates == [(paid[1].at, D("0.0003"), mark), (paid[2].at, D("-0.0002"), mark)]


async def test_an_error_that_ccxt_does_not_know_is_given_in_the_exchanges_words():
    async with open_account("bybit") as live:
        live.exchange.fail("maintenance", "balance")
        with pytest.raises(OutcomeUnknown, match="the exchange says: Service is restarting"):
            await live.broker.holdings([SOL])


@pytest.mark.parametrize(
    ("fault", "words"), [("minimum", "NOTIONAL"), ("band", "PERCENT_PRICE_BY_SIDE"), ("step", "LOT_SIZE")]
)
async def test_binance_names_the_filter_that_an_order_failed(spot, fault, words):
    spot.exchange.fail(fault, "place")
    assert (await spot.send(Role.ENTRY, 1, 101)).note == f"the exchange says: Filter failure: {words}"


@pytest.mark.parametrize("shown", ["", "0", "-3", "NaN", "Infinity", "soon", None, []])
def test_a_liquidation_price_that_is_none_or_garbled_is_left_out(shown):
    assert liquidation_prices({PERPETUAL: {"at": shown}, SOL: {}}, lambda row: row["at"]) == {}
