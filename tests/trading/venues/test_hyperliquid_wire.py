"""Where Hyperliquid differs from the contract that all venues keep."""

import json
import os
import re
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal as D
from types import SimpleNamespace

import ccxt.async_support
import pytest

from market.clock import DAY, to_ms
from market.data.exchange import errors
from market.errors import Unavailable, UserError
from market.pairs import Pair, Side
from tests.fakes.exchange import CREDENTIALS, KEY, SECRET, FakeExchange
from tests.fakes.exchange.account import open_account, pair_of
from tests.fakes.exchange.hyperliquid import ACCOUNT, AGENT
from tests.markets import NOW
from trading.broker import OutcomeUnknown
from trading.model.order import OrderStatus, Role
from trading.venues import open_venue

KIND = "hyperliquid perpetual"


@pytest.fixture
async def live():
    async with open_account(KIND) as account:
        yield account


def actions(live):
    return [request.params["action"] for request in live.exchange.requests if request.path == "/exchange"]


def answer(live, action, reply):
    live.exchange.blocked = lambda request: request.action == action and (200, reply)


async def trade_every_way(live):
    stop = await live.protect()
    await live.send(Role.EXIT, 1, 100)
    await live.broker.cancel(stop)


async def test_no_builder_fee_and_no_referrer_is_ever_sent(live):
    await trade_every_way(live)
    assert [action["type"] for action in actions(live)] == ["updateLeverage", *["order"] * 3, "cancel"]
    assert not re.search("(?i)builder|referr|ccxt", "".join(r.body for r in live.exchange.requests))


async def test_nor_would_they_be_if_those_actions_were_allowed(live, monkeypatch):
    allowed = ("order", "cancel", "updateLeverage", "approveBuilderFee", "setReferrer")
    monkeypatch.setattr("market.data.hyperliquid._ACTIONS", allowed)
    await trade_every_way(live)
    assert not re.search("(?i)builder|referr", "".join(r.body for r in live.exchange.requests))


async def test_nor_if_ccxt_finds_another_way_to_ask_for_them(live):
    client, theirs = live.broker.client, ccxt.async_support.hyperliquid.initialize_client
    client.initialize_client, client.options["builderFee"] = lambda: theirs(client), True
    await trade_every_way(live)
    assert len(actions(live)) == 5 and "builder" not in json.dumps(actions(live))
    with pytest.raises(errors.NotSupported):
        await client.withdraw("USDC", 10, ACCOUNT)


async def test_the_private_key_is_never_sent_and_the_address_may_be_spelt_either_way():
    async with open_account(KIND, credentials={"apiKey": KEY, "secret": f"0x{SECRET.upper()}"}) as live:
        await trade_every_way(live)
        assert len(live.engine.trades) == 2
        assert SECRET not in "".join(f"{r.body}{r.headers}" for r in live.exchange.requests).lower()


@pytest.mark.parametrize(
    ("given", "setting"),
    [
        ({"apiKey": f"0x{SECRET}"}, "KEY"),
        ({"apiKey": KEY[2:]}, "KEY"),
        ({"secret": KEY}, "SECRET"),
        ({"secret": "0" * 64}, "SECRET"),
        ({"secret": "f" * 64}, "SECRET"),
        ({"secret": "twelve words of a seed phrase"}, "SECRET"),
    ],
)
def test_a_misplaced_key_is_refused_before_any_request_and_not_repeated(given, setting):
    with pytest.raises(UserError, match=f"^VETODESK_EXCHANGE_{setting}: on Hyperliquid") as refusal:
        open_venue("hyperliquid", [], None, None, credentials=CREDENTIALS | given)
    assert not any(value in str(refusal.value) for value in given.values())


@pytest.mark.parametrize(
    ("address", "change", "words"),
    [
        (AGENT, {"can_withdraw": True}, "own key, which can withdraw"),
        (AGENT, {"can_trade": False}, "own key, which can withdraw"),
        (KEY, {"can_withdraw": True}, "own key, which can withdraw"),
        (AGENT, {}, "not the wallet's own"),
        (KEY, {"agent_of": "0x" + "1" * 40}, "the account that approved the API wallet"),
        (KEY, {"agent_until": to_ms(NOW) - 1}, "or it has expired"),
    ],
)
async def test_only_an_api_wallet_of_this_account_may_enter(address, change, words):
    async with open_account(KIND, credentials=CREDENTIALS | {"apiKey": address}) as live:
        for name, value in change.items():
            setattr(live.engine if name.startswith("can") else live.exchange.own, name, value)
        with pytest.raises(UserError, match=words):
            await live.broker.check([live.pair])
        assert words in (await live.buy()).note and actions(live) == []


async def test_an_api_wallet_without_a_name_is_accepted(live):
    live.exchange.own.agent_named = False
    assert (await live.buy()).status is OrderStatus.FILLED


async def test_a_wallet_near_its_end_is_warned_of_and_then_only_exits(live):
    live.exchange.own.agent_until = to_ms(NOW + timedelta(days=15))
    await live.buy()
    assert live.broker.key_warning() == ""
    live.move(100, days=5)
    assert live.broker.key_warning().startswith("The Hyperliquid key expires in 10 days")
    await live.broker.vet(live.pair)
    live.move(100, days=9)
    with pytest.raises(Unavailable, match="expires in 24 h"):
        await live.broker.vet(live.pair)
    assert (await live.send(Role.EXIT, 1, 100)).status is OrderStatus.FILLED
    live.move(100, days=2)
    sale = await live.send(Role.EXIT, 1, 100)
    assert (sale.deferred, "refuses the key" in sale.note) == (True, True)
    assert "has expired" in live.broker.key_warning()


async def test_the_testnet_has_its_own_host_and_signature():
    async with open_account(KIND, testnet=True) as live:
        assert "refuses the key" in (await live.buy()).note
        live.exchange.own.testnet = True
        assert (await live.buy()).status is OrderStatus.FILLED
    broker = open_venue("hyperliquid", [], None, None, credentials=CREDENTIALS, testnet=True)
    assert str(broker.client.urls["api"]).count("api.hyperliquid-testnet.xyz") == 3


async def test_spot_is_for_paper_only(live):
    with pytest.raises(UserError, match=r"cannot be traded live.*hyperliquid \(perpetuals\)"):
        open_venue("hyperliquid", [Pair("SOL", "USDC")], None, None, credentials=CREDENTIALS)
    with pytest.raises(Unavailable, match="trades only perpetuals"):
        await live.broker.vet(Pair("SOL", "USDC"))


async def test_a_unified_accounts_money_is_found_and_portfolio_margin_is_refused(live):
    live.exchange.own.mode = "portfolioMargin"
    with pytest.raises(UserError, match="portfolio margin"):
        await live.broker.check([live.pair])
    live.exchange.own.mode, live.market.fee = "unifiedAccount", 0
    await live.buy()
    assert (await live.broker.holdings([live.pair])).free_cash == {live.pair: 9800}


async def test_each_entry_gets_its_own_leverage_on_isolated_margin(live):
    await live.broker.place(replace(live.order(Role.ENTRY, 2, 101), leverage=3))
    assert (live.market.isolated, live.market.leverage, live.market.position) == (True, 3, 2)


async def test_a_request_that_arrives_late_or_twice_does_nothing(live):
    await live.buy()
    live.exchange.delayed += [r for r in live.exchange.requests if r.action == "place"]
    live.exchange.deliver()
    live.exchange.fail("late", "place")
    with pytest.raises(OutcomeUnknown):
        await live.send(Role.EXIT, 1, 100)
    live.clock.time += live.broker.rules(live.pair).sale_life - timedelta(seconds=1)
    live.exchange.deliver()
    assert len(live.engine.orders) == 1


async def test_a_used_nonce_may_be_our_own_request_and_a_spent_budget_is_a_wait(live):
    await live.buy()
    live.exchange.fail("nonce", "place")
    with pytest.raises(OutcomeUnknown):
        await live.send(Role.EXIT, 1, 100)
    live.exchange.fail("budget", "place")
    assert (await live.send(Role.EXIT, 1, 100)).deferred
    live.exchange.fail("band", "place")
    assert "80% away" in (await live.send(Role.EXIT, 1, 100)).note


async def test_a_sale_that_missed_is_bounded_from_the_book_next_time(live):
    await live.send(Role.ENTRY, 2, 99, Side.SHORT)
    live.move(120)
    assert (await live.send(Role.EXIT, 2, 100, Side.SHORT)).status is OrderStatus.EXPIRED
    await live.broker.place(replace(live.order(Role.EXIT, 1, 100, Side.SHORT), earlier_refusals=1))
    answer(live, "ticker", {"levels": [[{"px": "1"}], [{"px": "many", "sz": "1"}]]})
    await live.broker.place(replace(live.order(Role.EXIT, 1, 119, Side.SHORT), earlier_refusals=1))
    assert [order.limit for order in live.engine.orders[1:]] == [110, 132, D("130.9")]
    assert live.market.position == 0


async def test_the_desk_rounds_a_price_itself_on_either_side_of_a_power_of_ten(live):
    rules = await live.feed.instrument(live.pair)
    assert [rules.price(D(price), -1) for price in ("99.1239", "100.129")] == [D("99.123"), D("100.12")]


async def test_a_contract_for_a_thousand_coins_is_traded_at_six_decimals(live):
    live.engine.add(pepe := Pair("KPEPE", "USDC", perpetual=True), "0.004418", tick="0.000001", step=1)
    live.pair, rules = pepe, await live.feed.instrument(pepe)
    await live.send(Role.ENTRY, 50_000, "0.00443")
    stop = await live.send(Role.STOP, 50_000, rules.price(D("0.00412345")))
    [listed] = await live.broker.open_orders(pepe)
    assert (listed.trigger, listed.limit, listed.client_id) == (D("0.004123"), None, stop.client_id)
    assert (await live.broker.holdings([pepe])).coins == {pepe: 50_000}


async def test_hourly_funding_is_read_past_a_page_and_each_payment_has_its_own_id(live):
    other = live.engine.add(Pair("ETH", "USDC", perpetual=True)).pair
    await live.buy()
    live.engine.place(other, True, 1)
    for _ in range(400):
        live.clock.time += timedelta(hours=1)
        for pair in (other, live.pair, other):
            live.engine.fund(pair, "0.00001")
    paid = await live.broker.funding(SimpleNamespace(pair=live.pair, funded_until=NOW))
    assert (len({payment.id for payment in paid}), sum(p.amount for p in paid)) == (400, D("-0.8"))


async def test_only_our_own_liquidation_is_one(live):
    await live.buy()
    live.engine.liquidate(live.pair)
    assert [trade.liquidation for trade in await live.broker.trades(live.pair, NOW)] == [False, True]
    rows = live.exchange.dialect.fills(live.exchange, {"startTime": 0})
    theirs = {"tid": 0, "liquidation": {"liquidatedUser": AGENT}}
    answer(live, "trades", [row | theirs for row in rows])
    assert [trade.liquidation for trade in await live.broker.trades(live.pair, NOW)] == [False, False]


@pytest.mark.parametrize("action", ["open", "trades", "balance", "funding"])
async def test_a_reply_of_another_shape_is_not_an_empty_account(live, action):
    await live.protect()
    answer(live, action, {})
    with pytest.raises(OutcomeUnknown):
        await live.broker.open_orders(live.pair)
        await live.broker.trades(live.pair, NOW)
        await live.broker.holdings([live.pair])
        await live.broker.funding(SimpleNamespace(pair=live.pair, funded_until=NOW))


async def test_the_exits_of_an_unfilled_entry_are_not_taken_for_stops(live):
    await live.protect()
    live.engine.place(live.pair, True, 1, limit=90)
    entry, stop = live.exchange.dialect.open_orders(live.exchange, {})
    whole = stop | {"oid": 7, "cloid": None, "sz": "0.0", "origSz": "0.0", "isPositionTpsl": True}
    answer(live, "open", [entry | {"children": [stop]}, stop, whole])
    [listed] = (await live.broker.open_stops([live.pair]))[live.pair]
    assert (listed.exchange_id, listed.quantity, listed.trigger, listed.manageable) == ("7", 0, 95, False)


@pytest.mark.parametrize(
    "wrong", [{"ask": "101.5"}, {"bid": "98.5"}, {"ask": 1000}, {"bid": 1000}, {"ask": 1}]
)
async def test_one_wrong_side_of_the_book_does_not_move_the_price(live, wrong):
    await live.feed.quote(live.pair)
    live.move(100)
    live.market.shown = wrong
    assert (await live.feed.quote(live.pair)).mark == 100


async def test_market_data_is_light_and_the_list_has_turnover(live):
    live.market.spread = D("0.02")
    quote = await live.feed.quote(live.pair)
    assert (quote.bid, quote.ask, quote.at) == (100, D("100.02"), NOW)
    assert [request.params["type"] for request in live.exchange.requests] == ["metaAndAssetCtxs", "l2Book"]
    tickers = await live.feed._client.fetch_tickers()
    assert tickers[str(live.pair)]["quoteVolume"] > 0
    for _ in range(200):
        live.clock.time += timedelta(hours=1)
        live.engine.fund(live.pair, "0.0000125")
    funding = await live.feed.derivatives(live.pair)
    assert (funding.funding, funding.funding_week) == pytest.approx((0.0001, 0.0001)), "for eight hours"


async def test_doctor_checks_the_default_pairs_in_usdc_and_warns_of_the_wallets_end(vetodesk, idle_chat):
    async with FakeExchange("hyperliquid") as exchange:
        for coin in ("BTC", "ETH", "SOL"):
            exchange.engine.add(pair_of(KIND, coin))
        exchange.own.agent_until = exchange.time + 9 * DAY.ms
        account = {"mode": "live", "exchange_key": KEY, "exchange_secret": f"0x{SECRET}"}
        idle_chat.configure(exchange="Hyperliquid", exchange_url=exchange.url, **account)
        os.environ.pop("VETODESK_PAIRS", None)
        text = " ".join((await vetodesk("doctor")).text.split())
    for words in ("LIVE, 1000 USDC", "ETH/USDC:USDC at 100", "cannot withdraw", "key expires in 9 days"):
        assert words in text
    assert SECRET not in text and not any(request.path == "/exchange" for request in exchange.requests)
