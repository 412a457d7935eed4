"""The replies in `exchange-specs`, which other people wrote down, are read through ccxt and our adapters."""

import json
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal as D
from importlib import import_module
from types import SimpleNamespace

import pytest

from market.clock import from_ms
from market.errors import UserError
from market.pairs import Pair, Side
from tests.fakes.exchange.account import open_account
from tests.fakes.exchange.specs import SPECS, address, example, example_files, spec_files
from tests.shared import needs_shared
from trading.broker import OutcomeUnknown
from trading.model.order import OpenOrder, OrderStatus, Role

pytestmark = needs_shared
READ = set()
NEVER_ASKED = {
    "binance/spot-AmendOrder": "a spot stop is moved by cancel-and-replace",
    **dict.fromkeys(
        (f"binance/spot-{name}" for name in ("CancelOcoOrder", "GetOcoOrder", "PlaceOcoOrderList")),
        "the desk sends its targets itself",
    ),
    **dict.fromkeys(
        ("binance/spot-PlaceOtoOrderList", "binance/spot-PlaceOtocoOrderList"),
        "an entry that fills in part would get no stop",
    ),
    "bybit/SetTradingStop": "a stop on the position cannot carry our id",
    "okx/SetAccountLeverage": "OKX's perpetuals are not traded",
}
FILES = {f"{file.relative_to(SPECS).parts[0]}/{file.stem}": file for file in example_files()}


def reads(kind, pair, *names):
    """The test's `live` trades `pair`, and its exchange answers with these files as they are stored."""
    names = [f"{kind.split()[0]}/{name}" for name in names]
    READ.update(names)
    return pytest.mark.parametrize("live", [(kind, pair, names)], indirect=True, ids=[kind])


@pytest.fixture
async def live(request):
    kind, pair, names = request.param
    async with open_account(kind) as live:
        live.pair = Pair(*pair.split("/"), perpetual=" " in kind)
        live.engine.add(live.pair, step="0.00000001")
        replies, asked = dict(example(FILES[name]) for name in names), set()

        def reply(request):
            asked.add(where := address(request.method, request.path, request.params))
            return (200, replies[where]) if where in replies else None

        live.exchange.blocked, live.replies = reply, replies
        await live.broker.listing(live.pair)
        yield live
    assert asked >= replies.keys(), "a file was never asked for"


def known(live, role, quantity, number, side=Side.LONG):
    return replace(live.order(role, quantity, 100, side), exchange_id=number, status=OrderStatus.OPEN)


async def trades_before(live, ms):
    live.clock.time = from_ms(ms) + timedelta(seconds=1)
    return await live.broker.trades(live.pair, live.clock.time - timedelta(hours=1))


def figures(fills):
    return [(fill.trade_id, fill.quantity, fill.price, fill.fee_paid, fill.fee_currency) for fill in fills]


def terms(orders):
    return [(o.exchange_id, o.buys, o.quantity, o.trigger, o.limit) for o in orders]


def test_every_file_is_read_or_has_a_reason_that_still_holds():
    notices = {file for file in SPECS.rglob("*") if file.is_dir() or file.name in ("LICENSE", "SOURCES.md")}
    assert set(SPECS.rglob("*")) - notices == {*FILES.values(), *spec_files()}
    assert FILES.keys() - READ == NEVER_ASKED.keys()
    for name in NEVER_ASKED:  # the fake has a route for every request that the desk makes
        assert (
            example(FILES[name])[0] not in import_module(f"tests.fakes.exchange.{name.split('/')[0]}").routes
        )


@reads("binance", "BTC/USDT", "spot-PlaceOrder")
async def test_a_sale_is_booked_from_the_fills_in_its_receipt(live):
    sale = await live.send(Role.EXIT, 10, 4000)
    assert (sale.status, sale.exchange_id, sale.settled) == (OrderStatus.FILLED, "28", True)
    assert figures(sale.fills)[:2] == [("56", 1, 4000, 4, "USDT"), ("57", 5, 3999, D("19.995"), "USDT")]
    assert (sale.filled, sum(fill.fee for fill in sale.fills)) == (10, D("39.983"))
    assert {fill.at for fill in sale.fills} == {from_ms(1507725176595)}


@reads("binance", "LTC/BTC", "spot-GetOrder", "spot-GetOpenOrders", "spot-CancelOrder")
async def test_a_binance_order_is_found_listed_and_cancelled(live):
    order = await live.seen(live.order(Role.ENTRY, 1, "0.1"))
    assert (order.status, order.exchange_id, order.reported) == (OrderStatus.OPEN, "1", 0)
    listed = OpenOrder("1", "myOrder1", True, 1, None, D("0.1"), from_ms(1499827319559))
    assert await live.broker.open_orders(live.pair) == [listed]
    ended = await live.broker.cancel(known(live, Role.STOP, 1, "4"))
    assert (ended.status, ended.by_request, ended.filled) == (OrderStatus.CANCELED, True, 0)


@reads("binance", "BTC/USDT", "spot-ReplaceOrder")
async def test_a_replacement_is_read_even_where_it_is_wrapped_like_a_failure(live):
    ended, placed = await live.broker.replace(
        known(live, Role.STOP, 1, "9"), live.order(Role.STOP, "0.04", 95)
    )
    assert (ended.status, ended.by_request) == (OrderStatus.CANCELED, True)
    assert (placed.status, placed.exchange_id, placed.quantity) == (OrderStatus.OPEN, "10", D("0.04"))


@reads("binance", "BNB/BTC", "spot-GetUserTrades")
async def test_a_fee_in_the_coin_that_was_bought_comes_out_of_the_coins(live):
    (trade,) = await trades_before(live, 1499865549590)
    assert figures([trade.fill]) == [("28457", 12, D("4.000001"), D("10.1"), "BNB")]
    assert (trade.buys, trade.order_id, trade.fill.fee_coins) == (True, "100234", D("10.1"))


@reads("binance", "LTC/BTC", "spot-GetAccountInfo", "spot-GetAPIKeyPermissions")
async def test_binances_balances_and_a_key_that_only_reads(live):
    held = await live.broker.holdings([live.pair])
    assert (held.coins[live.pair], held.free_cash[live.pair]) == (
        D("4763368.68006011"),
        D("4723846.89208129"),
    )
    with pytest.raises(UserError, match="may not trade"):
        await live.broker.check([live.pair])


@reads("binance perpetual", "BTC/USDT", "usdm-GetAccountInfoV3", "usdm-GetMultiAssetsMode")
async def test_a_position_the_cash_of_its_own_asset_and_multi_assets_mode(live):
    held = await live.broker.holdings([live.pair])
    assert (held.coins[live.pair], held.free_cash[live.pair]) == (1, D("23.72469206"))
    assert held.liquidations == {}, "it is on cross margin"
    with pytest.raises(UserError, match="Multi-Assets Mode"):
        await live.broker.check([live.pair])


@reads("binance perpetual", "BTC/USDT", "usdm-GetSymbolConfiguration", "usdm-PlaceOrder", "usdm-GetOrder")
async def test_cross_margin_at_21x_is_changed_and_an_order_that_rests_has_not_filled(live):
    entry = await live.buy(10)
    assert [(sent.get("marginType"), sent.get("leverage")) for sent in live.exchange.sent("configure")] == [
        ("ISOLATED", None),
        (None, "1"),
    ]
    assert (entry.status, entry.reported) == (OrderStatus.OPEN, 0)
    assert live.exchange.sent("find")[0]["orderId"] == "22542179"


@reads("binance perpetual", "BNB/USDT", "usdm-PlaceConditionalOrder", "usdm-GetOpenConditionalOrders")
async def test_a_conditional_order_is_placed_and_listed(live):
    stop = await live.send(Role.STOP, "0.01", 95)
    assert (stop.status, stop.exchange_id, stop.price) == (OrderStatus.OPEN, "2146760", 750)
    assert terms(await live.broker.open_orders(live.pair)) == [("2148627", False, D("0.01"), 750, 750)]


@reads("binance perpetual", "BTC/USDT", "usdm-CancelConditionalOrder")
async def test_a_cancel_that_shows_the_whole_conditional_order_needs_no_look_up(live):
    ended = await live.broker.cancel(known(live, Role.STOP, 1, "3000000000003505"))
    assert (ended.status, ended.by_request, live.exchange.sent("find")) == (OrderStatus.CANCELED, True, [])


@reads("binance perpetual", "BTC/USDT", "usdm-GetConditionalOrder")
async def test_a_real_triggered_stop_leads_to_the_order_that_it_made(live):
    live.replies["GET /fapi/v1/order"] = {"orderId": 974828356187, "status": "NEW", "executedQty": "0"}
    stop = await live.seen(live.order(Role.STOP, "0.002", "69080.2", Side.SHORT))
    assert (stop.status, stop.exchange_id) == (OrderStatus.TRIGGERED, "1000001270850379")
    assert live.exchange.sent("find")[-1]["orderId"] == "974828356187"


@reads("binance perpetual", "BTC/USDT", "usdm-GetUserTrades", "usdm-GetForcedOrders")
async def test_a_trade_is_a_liquidation_only_if_its_order_was_forced(live):
    (trade,) = await trades_before(live, 1569514978020)
    assert figures([trade.fill]) == [("698759", D("0.002"), D("7819.01"), D("-0.0781901"), "USDT")]
    assert (trade.buys, trade.order_id, trade.liquidation) == (False, "25851813", False)
    stored = live.replies["GET /fapi/v1/userTrades"]
    for forced in ("6071832819", "6072734303"):
        live.replies["GET /fapi/v1/userTrades"] = stored.replace("25851813", forced)
        assert [trade.liquidation for trade in await trades_before(live, 1569514978020)] == [True]


@reads("binance perpetual", "BTC/USDT", "usdm-GetIncomeHistory")
async def test_no_other_income_is_taken_for_funding(live):
    position = SimpleNamespace(pair=live.pair, funded_until=from_ms(1570600000000))
    assert await live.broker.funding(position) == []
    live.replies["GET /fapi/v1/income"] = live.replies["GET /fapi/v1/income"].replace(
        "COMMISSION", "FUNDING_FEE"
    )
    (paid,) = await live.broker.funding(position)
    assert (paid.at, paid.amount) == (from_ms(1570636800000), D("-0.01"))


@reads("bybit", "BTC/USDT", "GetBalances", "GetApiKeyInfo")
async def test_bybits_empty_wallet_and_a_classic_account(live):
    held = await live.broker.holdings([live.pair])
    assert (held.coins, held.free_cash) == ({live.pair: 0}, {live.pair: 0})
    with pytest.raises(UserError, match="classic"):
        await live.broker.check([live.pair])
    key = json.loads(live.replies["GET /v5/user/query-api"])
    live.replies["GET /v5/user/query-api"] = key | {"result": key["result"] | {"uta": 1}}
    assert "The key can trade and cannot withdraw" in await live.broker.check([live.pair])


@reads("bybit", "BTC/USDT", "PlaceOrder", "EditOrder", "CancelOrder")
async def test_bybits_receipts_confirm_nothing(live):
    stop = await live.send(Role.STOP, 1, 95)
    assert (stop.status, stop.exchange_id) == (OrderStatus.UNKNOWN, "1321003749386327552")
    with pytest.raises(OutcomeUnknown, match="does not show the stop's new terms"):
        await live.broker.amend(stop, live.order(Role.AMEND, 1, 96))
    assert await live.broker.cancel(stop) is None


@reads("bybit perpetual", "ETH/USDT", "GetOrders")
async def test_a_bybit_entry_that_carries_a_stop_is_no_stop(live):
    number = "fd4300ae-7847-404e-b947-b46980a4d140"
    assert terms(await live.broker.open_orders(live.pair)) == [(number, True, D("0.1"), None, 1600)]
    order = await live.seen(replace(live.order(Role.ENTRY, "0.1", 1600), client_id="test-000005"))
    assert (order.status, order.exchange_id) == (OrderStatus.OPEN, number)


@reads("bybit perpetual", "BTC/USDT", "GetOrderHistory", "SetLeverage")
async def test_an_order_is_found_in_bybits_history_and_leverage_is_set(live):
    order = await live.seen(replace(live.order(Role.ENTRY, "0.003", 26864), client_id="YLxaWKMiHU"))
    assert (order.status, order.exchange_id[:8], order.settled) == (OrderStatus.EXPIRED, "14bad3a1", True)
    assert (await live.buy()).status is OrderStatus.FILLED


@reads("bybit perpetual", "ETH/USDT", "GetUserTrades")
async def test_a_bybit_fee_with_no_currency_is_in_the_settlement_coin(live):
    stored = live.replies["GET /v5/execution/list"]
    live.replies["GET /v5/execution/list"] = stored.replace("ETHPERP", "ETHUSDT")  # we trade no USDC contract
    (trade,) = await trades_before(live, 1672282722429)
    assert figures([trade.fill])[0][1:] == (D("0.1"), D("1190.15"), D("0.071409"), "USDT")
    assert (trade.buys, trade.order_id[:8], trade.liquidation) == (True, "8c065341", False)


@reads("kraken", "BTC/USD", "GetAvailableBalances", "GetApiKeyInfo")
async def test_krakens_held_balances_and_a_key_that_withdraws(live):
    held = await live.broker.holdings([live.pair])
    amounts = held.coins[live.pair], held.free_coins[live.pair], held.free_cash[live.pair]
    assert amounts == (D("1.2435"), D("0.4012"), D("17185.45"))
    with pytest.raises(UserError, match="can withdraw"):
        await live.broker.check([live.pair])


@reads("kraken", "BTC/USD", "PlaceOrder", "CancelOrder")
async def test_a_kraken_stop_is_placed_and_cancelled(live):
    stop = await live.send(Role.STOP, "2.1234", 95)
    assert (stop.status, stop.exchange_id) == (OrderStatus.OPEN, "OUF4EM-FRGI2-MQMWZD")
    ended = await live.broker.cancel(stop)
    assert (ended.status, ended.by_request) == (OrderStatus.CANCELED, True)


@reads("kraken", "BTC/USD", "GetOpenOrders", "GetClosedOrders")
async def test_krakens_lists_show_what_is_left_and_no_margin_order(live):
    resting = [("OQCLML-BW3P3-BUCMWZ", True, D("0.875"), None, 30010)]
    assert terms(await live.broker.open_orders(live.pair)) == resting
    assert terms((await live.broker.open_stops([live.pair]))[live.pair]) == resting
    assert await live.broker.look_up(live.order(Role.STOP, "0.001", 23667)) is None, "none has our id"


@reads("kraken", "BTC/USD", "GetOrders")
async def test_filled_kraken_orders_name_their_trades(live):
    stop = await live.seen(known(live, Role.STOP, "1.25", "OBCMZD-JIEE7-77TH3F", Side.SHORT))
    sale = await live.seen(known(live, Role.EXIT, "0.25", "OMMDB2-FSB6Z-7W3HPO"))
    assert [(o.status, o.reported) for o in (stop, sale)] == [
        (OrderStatus.FILLED, D(n)) for n in ("1.25", "0.25")
    ]
    assert [sent["txid"] for sent in live.exchange.sent("trades")] == [
        "TZX2WP-XSEOP-FP7WYR",
        "TJUW2K-FLX2N-AR2FLU",
    ]


@reads("kraken", "BTC/USD", "GetUserTrades")
async def test_krakens_trades_are_read_without_those_on_margin(live):
    stored = live.replies["POST /0/private/TradesHistory"].replace("XXBTZUSD", "XBTUSD")  # the fake's name
    live.replies["POST /0/private/TradesHistory"] = stored
    trades = await trades_before(live, 1688667796880)
    assert [(t.fill.trade_id[:6], t.fill.quantity, t.fill.price, t.fill.fee, t.buys) for t in trades] == [
        ("TCWJEG", D("0.01"), 30010, 0, True),
        ("THVRQM", D("0.02"), 30010, 0, True),
    ]
    for on_margin in ({"margin": "120.04"}, {"misc": "closing"}):
        live.replies["POST /0/private/TradesHistory"] = reply = json.loads(stored)
        reply["result"]["trades"]["THVRQM-33VKH-UCI7BS"] |= on_margin
        assert await trades_before(live, 1688667796880) == trades[:1]


@reads("okx", "BTC/USDT", "GetAccountBalance", "GetAccountConfiguration")
async def test_okxs_free_cash_and_an_account_that_can_borrow(live):
    held = await live.broker.holdings([live.pair])
    assert (held.coins[live.pair], round(held.free_cash[live.pair], 6)) == (0, D("4834.317094"))
    with pytest.raises(UserError, match="margin mode"):
        await live.broker.check([live.pair])


@reads("okx", "BTC/USDT", "PlaceMultipleOrders", "GetOrderDetails", "GetUserTradesArchive")
async def test_an_okx_order_is_followed_from_its_receipt_to_its_fills(live):
    entry = await live.buy("0.00192834")
    assert live.exchange.sent("find")[0]["ordId"] == "12345689"
    assert (entry.status, entry.settled) == (OrderStatus.FILLED, True)
    assert figures(entry.fills) == [("744876980", D("0.00192834"), 51858, D("0.00000192834"), "BTC")]
    assert entry.fills[0].fee_coins == D("0.00000192834")


@reads("okx", "BTC/USDT", "PlaceAlgoOrder", "AmendAlgoOrder", "CancelAlgoOrder", "GetAlgoOrder")
async def test_an_okx_stop_is_changed_only_once_a_look_up_shows_it(live):
    stop = await live.send(Role.STOP, 10, 95)
    assert (stop.status, stop.exchange_id) == (OrderStatus.OPEN, "12345689")
    shown = await live.broker.amend(stop, live.order(Role.AMEND, 10, "53423.16"))
    assert shown.status is OrderStatus.APPLIED
    with pytest.raises(OutcomeUnknown, match="does not show the stop's new terms"):
        await live.broker.amend(stop, live.order(Role.AMEND, 10, 96))
    assert (await live.broker.cancel(stop)).status is OrderStatus.OPEN


@reads("okx", "BTC/USDT", "GetAlgoOrderList")
async def test_an_okx_trigger_order_is_listed_as_one_that_we_cannot_manage(live):
    (listed,) = (await live.broker.open_stops([live.pair]))[live.pair]
    assert (terms([listed]), listed.manageable) == ([("681096944655273984", True, 10, 100, None)], False)


@reads("hyperliquid perpetual", "BTC/USDC", "test_get_user_state")
async def test_a_real_hyperliquid_account_shows_a_short_and_its_free_cash(live):
    held = await live.broker.holdings([live.pair])
    assert (held.coins[live.pair], held.free_cash[live.pair]) == (D("-0.00785"), D("1010.57173"))
    assert held.liquidations == {live.pair: D("173198.69592357")}


@reads("hyperliquid perpetual", "INJ/USDC", "test_get_frontend_open_orders")
async def test_the_exits_of_a_waiting_hyperliquid_entry_are_stops_only_once_it_has_gone(live):
    assert terms(await live.broker.open_orders(live.pair)) == [("3184595905", True, D("12.5"), None, 10)]
    where = "POST /info frontendOpenOrders"
    live.replies[where] = json.loads(live.replies[where])[1:2]
    assert terms(await live.broker.open_orders(live.pair)) == [
        ("3184595906", False, D("12.5"), D("9.995"), None)
    ]


@reads("hyperliquid perpetual", "TON/USDC", "test_historical_orders")
async def test_real_hyperliquid_orders_that_ended_unfilled(live):
    rows = await live.broker.client.publicPostInfo({"type": "historicalOrders"})
    seen = []
    for row in (rows[0], rows[3]):  # we ask for one order at a time, and get one such row
        live.replies["POST /info orderStatus"] = {"status": "order", "order": row}
        seen.append(await live.seen(live.order(Role.ENTRY, row["order"]["origSz"], 3)))
    assert [(order.exchange_id, order.status, order.reported) for order in seen] == [
        ("141682155424", OrderStatus.EXPIRED, 0),
        ("141682147400", OrderStatus.EXPIRED, 0),
    ]
