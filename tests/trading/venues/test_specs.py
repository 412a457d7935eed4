"""Our requests and the fakes' replies, held to the specifications and examples in `exchange-specs`."""

import inspect
import json
from dataclasses import replace
from urllib.parse import urlencode

import pytest

from market.data.live import ExchangeFeed
from tests.fakes.exchange import FakeExchange
from tests.fakes.exchange.account import LIVE
from tests.fakes.exchange.specs import address, endpoints, reply_faults, request_faults, routed
from tests.fakes.exchange.tour import tour
from tests.fakes.exchange.wire import Request
from tests.shared import needs_shared
from trading.venues import ExchangeBroker

pytestmark = needs_shared

# Each list must be exact, so an entry that is no longer needed fails too.
NO_REQUEST_SPEC = {"kraken", "okx"}  # the folder has only example replies for these
NO_REPLY_SPEC = {  # by the address's last part; test_recordings.py holds several to real replies
    "binance": "depth klines 24hr openInterestHist test",  # all of perpetuals
    "bybit": "fee-rate info history instruments-info kline open-interest orderbook tickers time list",
    "kraken": "AssetPairs Assets Depth OHLC Ticker Time AmendOrder QueryTrades TradeVolume",
    "okx": "trade-fee books candles history-candles ticker tickers funding-rate-history instruments time "
    "open-interest-history orders-pending cancel-order",
    "hyperliquid": "cancel order updateLeverage candleSnapshot exchangeStatus extraAgents "
    "fundingHistory l2Book metaAndAssetCtxs orderStatus spotClearinghouseState spotMetaAndAssetCtxs "
    "userAbstraction userFees userFillsByTime userFunding userRole",
}
NOT_IN_THE_SPEC = {  # likewise, for requests
    "binance": "depth openInterestHist test",  # of perpetuals
    "hyperliquid": NO_REPLY_SPEC["hyperliquid"],  # a recording holds both
}
_BY_CCXT = "ccxt adds it for all its users"
_FILTER = "the OpenAPI file describes one filter alone; Binance's page Filters has this field"
_STOP_PRICE = "Binance lists it for stops under Conditional fields in Order Responses"
_OUR_ID = "Kraken's schema of an order has it; the example's orders were given none"
_AS_TEXT = "Kraken's schema of an extended balance says string, although its example shows numbers"
_REPLACE = "POST /api/v3/order/cancelReplace"
DIFFERENCES = {
    "binance": {
        ("GET /api/v3/account/commission", "recvWindow", "unknown"): "every signed request may carry it",
        ("GET /fapi/v1/algoOrder", "symbol", "unknown"): _BY_CCXT,
        ("DELETE /fapi/v1/algoOrder", "symbol", "unknown"): _BY_CCXT,
        **{
            ("GET /api/v3/exchangeInfo", f"symbols.[].filters.[].{name}", "unknown"): _FILTER
            for name in ("maxQty", "minNotional", "minQty", "stepSize")
        },
        ("GET /fapi/v1/income", "[].tranId", "not string"): "a number on Binance's page Get Income History",
        ("POST /api/v3/order", "stopPrice", "unknown"): _STOP_PRICE,
        (_REPLACE, "cancelResponse.stopPrice", "unknown"): _STOP_PRICE,
        (_REPLACE, "newOrderResponse.stopPrice", "unknown"): _STOP_PRICE,
        (_REPLACE, "newOrderResponse.fills.[]", "not string"): "objects in Binance's FULL reply to an order",
    },
    "bybit": {
        ("POST /v5/order/create", "marketUnit", "unknown"): "Bybit's page Place Order has it",
        ("POST /v5/position/set-leverage", "buyLevarge", "missing"): "a misprint of buyLeverage",
        ("POST /v5/position/set-leverage", "sellLevarge", "missing"): "a misprint of sellLeverage",
    },
    "kraken": {
        ("POST /0/private/BalanceEx", "result.*.balance", "not number"): _AS_TEXT,
        ("POST /0/private/BalanceEx", "result.*.hold_trade", "not number"): _AS_TEXT,
        ("POST /0/private/ClosedOrders", "result.closed.*.cl_ord_id", "unknown"): _OUR_ID,
        ("POST /0/private/OpenOrders", "result.open.*.cl_ord_id", "unknown"): _OUR_ID,
        ("POST /0/private/QueryOrders", "result.*.cl_ord_id", "unknown"): _OUR_ID,
        ("POST /0/private/ClosedOrders", "result.closed.*.trades", "unknown"): "in its schema, if asked for",
        ("POST /0/private/TradesHistory", "result.count", "unknown"): "Kraken's schema of the history has it",
    },
    "hyperliquid": {
        (
            "POST /info clearinghouseState",
            "time",
            "unknown",
        ): "Hyperliquid's docs show it; the recording is old",
        ("POST /info frontendOpenOrders", "[].cloid", "unknown"): (
            "its SDK's later recording of past orders has it. For this list, only other people's docs show it"
        ),
    },
}
NOT_USED = {"binance": {"GET /fapi/v1/time"}}  # the desk takes the spot host's time


def dialect_of(kind):
    return FakeExchange(kind.split()[0]).dialect.__name__.rpartition(".")[2]


OFFERED = {
    (owner, name): method
    for owner in (ExchangeBroker, ExchangeFeed)
    for name, method in inspect.getmembers(owner, inspect.iscoroutinefunction)
    if not name.startswith("_")
}
_TOURS = {}


async def toured(kind):
    """What `tour` gives, and which of `OFFERED` it called. Each is made once."""
    called = set()

    def watched(key):
        def call(*args, **options):
            called.add(key)
            return OFFERED[key](*args, **options)

        return call

    if kind not in _TOURS:
        with pytest.MonkeyPatch.context() as patch:
            for key in OFFERED:
                patch.setattr(*key, watched(key))
            _TOURS[kind] = *await tour(kind), called
    return _TOURS[kind]


@pytest.mark.parametrize("venue", sorted(set(map(dialect_of, LIVE))))
async def test_requests_keep_to_the_specifications_and_replies_to_the_examples(venue):
    assert any(each.request for each in endpoints(venue).values()) == (venue not in NO_REQUEST_SPEC)
    used, of_requests, of_replies = set(), set(), set()
    for kind in (kind for kind in LIVE if dialect_of(kind) == venue):
        exchange, talk, _ = await toured(kind)
        for request, (status, reply) in talk:
            used.add(address(request.method, request.path, request.params))
            of_requests |= {*request_faults(venue, request)} if venue not in NO_REQUEST_SPEC else set()
            of_replies |= {*reply_faults(venue, request, reply)} if status == 200 else set()

    def unspecified(faults):
        where = (where for where, _, fault in faults if fault == "no specification")
        return sorted(each.replace("/", " ").split()[-1] for each in where)

    assert routed(exchange.dialect) - used == NOT_USED.get(venue, set()), "the tour must reach every endpoint"
    differences = {fault for fault in of_requests | of_replies if fault[2] != "no specification"}
    assert differences == DIFFERENCES.get(venue, {}).keys()
    assert unspecified(of_requests) == sorted(NOT_IN_THE_SPEC.get(venue, "").split())
    assert unspecified(of_replies) == sorted(NO_REPLY_SPEC[venue].split())


async def test_the_tour_uses_all_that_the_broker_and_the_feed_offer():
    unused = set(OFFERED)
    for kind in ("binance", "binance perpetual", "kraken"):
        unused -= (await toured(kind))[2]
    assert unused == {(ExchangeFeed, "keep_time")}, "which asks only what `refresh` does"


_SIGNED = {"timestamp": "1", "signature": "f"}
_SALE = {"symbol": "SOLUSDT", "side": "SELL", "type": "MARKET", "quantity": "1.5"} | _SIGNED
_BYBIT = {"category": "spot", "symbol": "SOLUSDT", "side": "Sell", "orderType": "Market", "qty": "1"}
_SPOT = ("binance", "POST /api/v3/order", _SALE, urlencode)
_USDM = ("binance", "POST /fapi/v1/order", _SALE, urlencode)


@pytest.mark.parametrize(
    ("venue", "where", "params", "encode", "change", "fault"),
    [
        (*_SPOT, {"stopLossPrice": "95"}, ("stopLossPrice", "unknown")),
        (*_SPOT, {"side": None}, ("side", "missing")),
        (*_SPOT, {"signature": None}, ("signature", "missing")),
        (*_SPOT, {"type": "STOP_MARKET"}, ("type", "not one of its values")),
        (*_SPOT, {"quantity": "1e-07"}, ("quantity", "not a plain value")),
        (*_SPOT, {"quantity": "1,5"}, ("quantity", "not number")),
        (*_SPOT, {"newClientOrderId": "None"}, ("newClientOrderId", "not a plain value")),
        (*_USDM, {"reduce_only": "true"}, ("reduce_only", "unknown")),
        (
            "binance",
            "GET /api/v3/depth",
            {"symbol": "A"},
            urlencode,
            {"limit": 5001},
            ("limit", "out of range"),
        ),
        ("bybit", "POST /v5/order/create", _BYBIT, json.dumps, {"qty": 1}, ("qty", "not string")),
    ],
)
def test_the_check_names_what_is_wrong_with_a_request(venue, where, params, encode, change, fault):
    request = Request(*where.split(), "", encode(params), {})
    assert request_faults(venue, request) == []
    changed = encode({name: value for name, value in (params | change).items() if value is not None})
    assert [found[1:] for found in request_faults(venue, replace(request, body=changed))] == [fault]


def test_the_check_notices_an_endpoint_or_a_field_that_was_made_up():
    made_up = Request("POST", "/api/v3/stopOrder", "", "", {})
    assert request_faults("binance", made_up) == [("POST /api/v3/stopOrder", "", "no specification")]
    request, reply = Request("GET", "/fapi/v3/account", "", "", {}), {"positions": [{"positionAmt": "1"}]}
    assert reply_faults("binance", request, reply) == []
    faults = reply_faults("binance", request, {"positions": [{"positionAmt": 1, "size": "1"}]})
    assert sorted(fault[1:] for fault in faults) == [
        ("positions.[].positionAmt", "not string"),
        ("positions.[].size", "unknown"),
    ]
