"""Our requests and the fakes' replies, held to the exchanges' own specifications in `exchange-specs`."""

import inspect
import json
from dataclasses import replace
from urllib.parse import urlencode

import pytest

from market.data.live import ExchangeFeed
from tests.fakes.exchange import FakeExchange
from tests.fakes.exchange.account import LIVE
from tests.fakes.exchange.specs import address, reply_faults, request_faults, routed
from tests.fakes.exchange.tour import tour
from tests.fakes.exchange.wire import Request
from tests.shared import needs_shared
from trading.venues import ExchangeBroker

pytestmark = needs_shared

# Each list must be exact, so an entry that is no longer needed fails too.
NO_REQUEST_SPEC = {
    "kraken": "POST /0/private/BalanceEx, POST /0/private/GetApiKeyInfo",
    "okx": "GET /api/v5/account/balance, GET /api/v5/account/config, GET /api/v5/public/time, "
    "GET /api/v5/rubik/stat/contracts/open-interest-history",
    "hyperliquid": "POST /info exchangeStatus",
}
NO_REPLY_SPEC = {  # by the last part of the address; test_recordings.py holds several to real replies
    "bybit": "fee-rate info history instruments-info kline open-interest orderbook tickers time list",
    "kraken": "AssetPairs Assets Depth OHLC Ticker Time AmendOrder TradeVolume",
    "okx": "instruments time open-interest-history orders-pending",
    "hyperliquid": "cancel order updateLeverage candleSnapshot exchangeStatus extraAgents "
    "fundingHistory l2Book metaAndAssetCtxs orderStatus spotClearinghouseState spotMetaAndAssetCtxs "
    "userAbstraction userFees userFillsByTime userFunding userRole",
}
_BY_CCXT = "ccxt adds it for all its users"
_OLD_SPEC = "the OpenAPI file describes one filter alone; a recorded market list has this field"
_STOP_PRICE = "Binance adds it for a stop alone, as its SDK says of the reply to a cancel"
DIFFERENCES = {
    "binance": {
        ("GET /api/v3/account/commission", "recvWindow", "unknown"): "every signed request may carry it",
        ("GET /fapi/v1/algoOrder", "symbol", "unknown"): _BY_CCXT,
        ("DELETE /fapi/v1/algoOrder", "symbol", "unknown"): _BY_CCXT,
        **{
            ("GET /api/v3/exchangeInfo", f"symbols.[].filters.[].{name}", "unknown"): _OLD_SPEC
            for name in ("maxQty", "minNotional", "minQty", "stepSize")
        },
        ("POST /api/v3/order", "stopPrice", "unknown"): _STOP_PRICE,
        ("POST /api/v3/order/cancelReplace", "cancelResponse.stopPrice", "unknown"): _STOP_PRICE,
        ("POST /api/v3/order/cancelReplace", "newOrderResponse.stopPrice", "unknown"): _STOP_PRICE,
        (
            "POST /api/v3/order/cancelReplace",
            "newOrderResponse.fills.[]",
            "not string",
        ): "drawn from an empty list",
    },
    "bybit": {
        ("POST /v5/order/create", "marketUnit", "unknown"): "Bybit's page Place Order has it",
        ("POST /v5/position/set-leverage", "buyLevarge", "missing"): "a misprint of buyLeverage",
        ("POST /v5/position/set-leverage", "sellLevarge", "missing"): "a misprint of sellLeverage",
    },
    "kraken": {("POST /0/private/TradeVolume", "fee-info", "unknown"): _BY_CCXT},
    "okx": {
        ("GET /api/v5/trade/order-algo", "instId", "unknown"): _BY_CCXT,
        ("POST /api/v5/trade/order-algo", "clOrdId", "unknown"): _BY_CCXT,
    },
    "hyperliquid": {
        ("POST /info frontendOpenOrders", "[].cloid", "unknown"): "the later recording of orders has it",
        (
            "POST /info clearinghouseState",
            "time",
            "unknown",
        ): "the recording is of 2023, and we do not read it",
    },
}
NOT_USED = {"binance": {"GET /fapi/v1/time"}}  # the desk takes the spot host's time


def dialect_of(kind):
    return FakeExchange(kind.split()[0]).dialect.__name__.rpartition(".")[2]


@pytest.mark.parametrize("venue", sorted(set(map(dialect_of, LIVE))))
async def test_every_request_and_reply_keeps_to_the_specifications(venue):
    used, of_requests, of_replies = set(), set(), set()
    for kind in [kind for kind in LIVE if dialect_of(kind) == venue]:
        exchange, talk = await tour(kind)
        for request, (status, reply) in talk:
            used.add(address(request.method, request.path, request.params))
            of_requests |= {*request_faults(venue, request)}
            of_replies |= {*reply_faults(venue, request, reply)} if status == 200 else set()

    def unspecified(faults):
        return sorted(where for where, _, fault in faults if fault == "no specification")

    assert routed(exchange.dialect) - used == NOT_USED.get(venue, set()), "the tour must reach every endpoint"
    differences = {fault for fault in of_requests | of_replies if fault[2] != "no specification"}
    assert differences == DIFFERENCES.get(venue, {}).keys()
    assert unspecified(of_requests) == sorted(filter(None, NO_REQUEST_SPEC.get(venue, "").split(", ")))
    last_parts = [where.replace("/", " ").split()[-1] for where in unspecified(of_replies)]
    assert sorted(last_parts) == sorted(NO_REPLY_SPEC.get(venue, "").split())


async def test_the_tour_uses_all_that_the_broker_and_the_feed_offer(monkeypatch):
    unused = set()

    def watch(owner, name, method):
        def watched(*args, **options):
            unused.discard((owner, name))
            return method(*args, **options)

        unused.add((owner, name))
        monkeypatch.setattr(owner, name, watched)

    for owner in (ExchangeBroker, ExchangeFeed):
        for name, method in inspect.getmembers(owner, inspect.iscoroutinefunction):
            if not name.startswith("_"):
                watch(owner, name, method)
    for kind in ("binance", "binance perpetual", "kraken"):
        await tour(kind)
    assert unused == {(ExchangeFeed, "keep_time")}, "which asks only what `refresh` does"


_SIGNED = {"timestamp": "1", "signature": "f"}
_SALE = {"symbol": "SOLUSDT", "side": "SELL", "type": "MARKET", "quantity": "1.5"} | _SIGNED
_BYBIT = {"category": "spot", "symbol": "SOLUSDT", "side": "Sell", "orderType": "Market", "qty": "1"}
_KRAKEN = {"nonce": "1", "pair": "SOLUSDT", "type": "sell", "ordertype": "market", "volume": "1"}
_OKX = {"instId": "SOL-USDT", "tdMode": "cash", "side": "sell", "ordType": "market", "sz": "1"}
_CANCEL = {"action": {"type": "cancel", "cancels": [{"a": 0, "o": 1}]}, "nonce": 1, "signature": {}}
_SPOT = ("binance", "POST /api/v3/order", _SALE, urlencode)
_USDM = ("binance", "POST /fapi/v1/order", _SALE, urlencode)
_ADD = ("kraken", "POST /0/private/AddOrder", _KRAKEN, urlencode)
_BATCH = ("okx", "POST /api/v5/trade/batch-orders", _OKX, lambda params: json.dumps([params]))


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
        (*_USDM, {"reduceOnly": True}, ("reduceOnly", "not one of its values")),
        (
            "binance",
            "GET /api/v3/depth",
            {"symbol": "A"},
            urlencode,
            {"limit": 5001},
            ("limit", "out of range"),
        ),
        ("bybit", "POST /v5/order/create", _BYBIT, json.dumps, {"qty": 1}, ("qty", "not string")),
        (*_ADD, {"cl_ord_id": "z" * 32}, ("cl_ord_id", "not in its format")),
        (*_BATCH, {"sz": None}, ("sz", "missing")),
        (
            *("hyperliquid", "POST /exchange", _CANCEL, json.dumps),
            {"action": {"type": "cancel", "cancels": [{"a": 0, "o": "1"}]}},
            ("action.cancels.o", "not integer"),
        ),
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
