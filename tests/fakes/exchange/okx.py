"""OKX spot, on its global site or a regional one."""

from base64 import b64encode
from datetime import datetime
from hmac import digest

from market.clock import Timeframe, to_ms
from tests.fakes.exchange.engine import Refused
from tests.fakes.exchange.history import day_volume
from tests.fakes.exchange.wire import (
    CHILD,
    KEY,
    PASSWORD,
    SECRET,
    Routes,
    book_sides,
    check_time,
    market_named,
    newest_within,
    text,
)

routes = Routes()
PAGE = 100
HOSTS = {"okx": "www.okx.com", "myokx": "eea.okx.com", "okxus": "us.okx.com"}
_OF_AN_ORDER = {
    "closed": ("51022", "Contract not available for trading"),
    "step": ("51121", "Order quantity must be a multiple of the lot size."),
    "tick": ("51000", "Parameter px error"),
    "mode": ("51000", "Parameter tdMode error"),
    "minimum": ("51020", "Your order should meet or exceed the minimum order amount."),
    "band": ("51138", "The lowest price limit for the sell leg is exceeded."),
    "barred": (
        "51155",
        "You can't trade this pair or borrow this crypto due to local compliance restrictions.",
    ),
    "expired": ("50036", "expTime can't be earlier than the current system time."),
    "funds": ("51008", "Order failed. Insufficient balance in account."),
    "crossed": ("51280", "SL trigger price must be less than the last price"),
    "duplicate": ("51016", "Duplicated clOrdId"),
    "gone": ("51400", "Order cancellation failed as the order has been filled, canceled or does not exist."),
    "unsure": ("51149", "Order timed out."),
}
_OF_A_REQUEST = {
    "symbol": (200, "51001", "Instrument ID doesn't exist."),
    "missing": (200, "51603", "Order does not exist"),
    "clock": (401, "50102", "Timestamp request expired"),
    "key": (401, "50111", "Invalid OK-ACCESS-KEY"),
    "site": (401, "50119", "API key doesn't exist"),
    "busy": (429, "50011", "Too Many Requests"),
    "maintenance": (503, "50001", "Service temporarily unavailable. Please try again later."),
}


def respond(exchange, request):
    if not any(part in request.path for part in ("/public/", "/market/", "/rubik/")):
        key, password, stamp, signature = (
            request.headers[f"ok-access-{n}"] for n in ("key", "passphrase", "timestamp", "sign")
        )
        signed = (
            stamp + request.method + request.path + (f"?{request.query}" if request.query else request.body)
        )
        expected = b64encode(digest(SECRET.encode(), signed.encode(), "sha256")).decode()
        if (key, password, signature) != (KEY, PASSWORD, expected):
            raise Refused("key")
        if request.host in HOSTS.values() and request.host != HOSTS[exchange.venue]:
            raise Refused("site")  # a key is known only on the site where it was made
        check_time(exchange, to_ms(datetime.fromisoformat(stamp)), 30_000)
        if (
            request.path.endswith("batch-orders")
            and int(request.headers.get("exptime", 2**62)) < exchange.time
        ):
            raise Refused("expired")
    return 200, {"code": "0", "msg": "", "data": routes.of(request)[1](exchange, request.params)}


def refusal(request, reason):
    if reason in _OF_AN_ORDER:
        code, message = _OF_AN_ORDER[reason]
        return 200, {"code": "1", "msg": "All operations failed", "data": [{"sCode": code, "sMsg": message}]}
    status, code, message = _OF_A_REQUEST[reason]
    return status, {"code": code, "msg": message, "data": []}


def name(pair):
    return f"{pair.base}-{pair.quote}" + "-SWAP" * pair.perpetual


def _market(exchange, asked):
    return market_named(exchange.engine, asked["instId"], name, asked["instId"].endswith("-SWAP"))


@routes("time", "GET /api/v5/public/time")
def time(exchange, asked):
    return [{"ts": str(exchange.time)}]


@routes("markets", "GET /api/v5/public/instruments")
def markets(exchange, asked):
    """Perpetuals are listed and priced, but not traded."""

    return [
        {
            "instType": "SPOT",
            "instId": name(pair),
            "baseCcy": pair.base,
            "quoteCcy": pair.quote,
            "tickSz": text(market.tick),
            "lotSz": text(market.step),
            "minSz": text(market.min_quantity),
            "state": "live" if market.trading else "suspend",
        }
        | (_swap_terms(market) if pair.perpetual else {})
        for pair, market in exchange.engine.markets.items()
        if asked["instType"] == ("SWAP" if pair.perpetual else "SPOT")
    ]


def _swap_terms(market):
    pair = market.pair
    terms = {"uly": f"{pair.base}-{pair.quote}", "settleCcy": pair.quote, "ctVal": text(market.contract)}
    return terms | {"instType": "SWAP", "ctType": "linear", "baseCcy": "", "quoteCcy": ""}


@routes("rates", "GET /api/v5/public/funding-rate-history")
def rates(exchange, asked):
    window = int(asked["before"]) + 1, exchange.time, min(int(asked["limit"]), 400)
    return [
        {"instId": asked["instId"], "realizedRate": text(rate), "fundingTime": str(at)}
        for at, rate, _ in newest_within(_market(exchange, asked).rates, *window)
    ]


@routes("interest", "GET /api/v5/rubik/stat/contracts/open-interest-history")
def interest(exchange, asked):
    market = _market(exchange, asked)
    window = int(asked["begin"]) + 1, int(asked["end"]) - 1, min(int(asked["limit"]), PAGE)
    return [
        [str(at), text(coins / float(market.contract)), text(coins), text(coins * float(market.bid))]
        for at, coins in newest_within(market.interest, *window)
    ]


@routes("ticker", "GET /api/v5/market/ticker")
def ticker(exchange, asked):
    market = _market(exchange, asked)
    kind = "SWAP" if market.pair.perpetual else "SPOT"
    prices = dict(zip(("bidPx", "askPx", "last"), map(text, market.ticker), strict=True))
    return [prices | {"instType": kind, "instId": asked["instId"], "ts": str(exchange.time)}]


@routes("ticker", "GET /api/v5/market/tickers")
def tickers(exchange, asked):
    def shown(market):
        coins = day_volume(market, exchange.time)
        contracts, money = coins / float(market.contract), coins * float(market.bid)
        volumes = {"vol24h": text(contracts), "volCcy24h": text(coins if market.pair.perpetual else money)}
        return ticker(exchange, {"instId": name(market.pair)})[0] | volumes

    return [
        row for row in map(shown, exchange.engine.markets.values()) if row["instType"] == asked["instType"]
    ]


@routes("book", "GET /api/v5/market/books")
def book(exchange, asked):
    sides = book_sides(_market(exchange, asked), min(int(asked.get("sz", 1)), 400), more=["0", "1"])
    return [sides | {"ts": str(exchange.time)}]


@routes("candles", "GET /api/v5/market/candles", "GET /api/v5/market/history-candles")
def candles(exchange, asked):
    timeframe, until = Timeframe.parse(asked["bar"].removesuffix("utc")), int(asked.get("after", 1)) - 1
    market = _market(exchange, asked)
    rows = exchange.candles(market, timeframe, min(int(asked["limit"]), 300), None, until)

    def volumes(coins, price):
        if market.pair.perpetual:
            return coins / float(market.contract), coins, coins * price
        return coins, coins * price, coins * price

    return [
        [str(at), *map(text, (*prices, *volumes(coins, prices[-1]))), "1"]
        for at, *prices, coins in rows[::-1]
        if at > int(asked.get("before", 0))
    ]


def _common(order):
    side = "buy" if order.buys else "sell"
    times = {"cTime": str(order.at), "uTime": str(order.updated_at)}
    return times | {"instType": "SPOT", "instId": name(order.pair), "side": side, "sz": text(order.quantity)}


def _order_id(order):
    return str(order.id + CHILD if order.trigger else order.id)


def _order(order):
    live = "partially_filled" if order.filled else "live"
    return _common(order) | {
        "ordId": _order_id(order),
        "clOrdId": "" if order.trigger else order.client_id,
        "algoClOrdId": order.client_id if order.trigger else "",
        "ordType": "ioc" if order.ioc else "limit" if order.limit else "market",
        "px": text(order.limit) if order.limit else "",
        "accFillSz": text(order.filled),
        "state": live if order.working else "filled" if order.status == "filled" else "canceled",
    }


def _algo(order):
    waiting = {"open": "live", "canceled": "canceled"}.get(order.status, "order_failed")
    return _common(order) | {
        "algoId": str(order.id),
        "algoClOrdId": order.client_id,
        "ordType": "conditional",
        "slTriggerPx": text(order.trigger),
        "slOrdPx": text(order.limit or -1),
        "ordIdList": [_order_id(order)] if order.triggered else [],
        "state": "effective" if order.triggered else waiting,
    }


def _waits(order):
    return bool(order.trigger and not order.triggered)


@routes("place", "POST /api/v5/trade/batch-orders", "POST /api/v5/trade/order-algo")
def place(exchange, asked):
    stop = asked["ordType"] == "conditional"
    if not exchange.engine.can_trade or asked["tdMode"] != "cash":
        raise Refused("mode" if exchange.engine.can_trade else "key")
    order = exchange.engine.place(
        _market(exchange, asked).pair,
        asked["side"] == "buy",
        asked["sz"],
        limit=asked.get("px"),
        trigger=asked.get("slTriggerPx"),
        ioc=asked["ordType"] == "ioc",
        client_id=asked.get("algoClOrdId" if stop else "clOrdId"),
    )
    return [{"algoId" if stop else "ordId": str(order.id), "sCode": "0", "sMsg": ""}]


@routes("amend", "POST /api/v5/trade/amend-algos")
def amend(exchange, asked):
    assert "stopLossPrice" not in asked
    exchange.engine.amend(_asked_for(exchange, asked), asked.get("newSz"), asked.get("newSlTriggerPx"))
    return [{"algoId": asked["algoId"], "sCode": "0", "sMsg": ""}]


@routes("fee", "GET /api/v5/account/trade-fee")
def fee(exchange, asked):
    rate = text(-_market(exchange, asked).fee)
    usual = {"instType": "SPOT", "level": "Lv1", "maker": "-0.0008", "taker": "-0.001"}  # of the USDT pairs
    return [usual | {"feeGroup": [{"groupId": "12", "maker": rate, "taker": rate}]}]


def _asked_for(exchange, asked):
    if "algoId" in asked or "algoClOrdId" in asked:
        order = exchange.engine.find(id=asked.get("algoId"), client_id=asked.get("algoClOrdId"))
        return order if order and order.trigger else None
    order = exchange.engine.find(id=int(asked.get("ordId", 0)) % CHILD, client_id=asked.get("clOrdId"))
    return order if order and not _waits(order) else None


@routes("find", "GET /api/v5/trade/order", "GET /api/v5/trade/order-algo")
def find(exchange, asked):
    if (order := _asked_for(exchange, asked)) is None or exchange.denies(order):
        raise Refused("missing")
    return [_algo(order) if "algoId" in asked or "algoClOrdId" in asked else _order(order)]


@routes("cancel", "POST /api/v5/trade/cancel-order", "POST /api/v5/trade/cancel-algos")
def cancel(exchange, asked):
    order, key = _asked_for(exchange, asked), "algoId" if "algoId" in asked else "ordId"
    exchange.engine.cancel(order if order and _waits(order) == (key == "algoId") else None)
    return [{key: asked[key], "sCode": "0", "sMsg": ""}]


@routes("open", "GET /api/v5/trade/orders-pending", "GET /api/v5/trade/orders-algo-pending")
def open_orders(exchange, asked):
    working = exchange.engine.working(_market(exchange, asked).pair if "instId" in asked else None)
    if "ordType" not in asked:
        return [_order(order) for order in working if not _waits(order)]
    return [_algo(order) for order in working if _waits(order) and "conditional" in asked["ordType"]]


@routes("trades", "GET /api/v5/trade/fills-history")
def trades(exchange, asked):
    since, until = int(asked.get("begin", 0)), int(asked.get("end", exchange.engine.now))
    return [
        {
            "instId": asked["instId"],
            "tradeId": str(trade.id),
            "billId": str(trade.id),
            "ordId": _order_id(trade.order),
            "side": _common(trade.order)["side"],
            "fillPx": text(trade.price),
            "fillSz": text(trade.quantity),
            "fee": text(-trade.fee),
            "feeCcy": trade.fee_coin,
            "ts": str(trade.at),
        }
        for trade in exchange.trades(_market(exchange, asked).pair)[::-1]
        if since <= trade.at <= until and asked.get("ordId") in (None, _order_id(trade.order))
        if trade.id < int(asked.get("after", CHILD))
    ][:PAGE]


@routes("balance", "GET /api/v5/account/balance")
def balance(exchange, asked):
    engine = exchange.engine
    details = [
        {
            "ccy": coin,
            "eq": text(total),
            "availBal": text(total - engine.locked(coin)),
            "frozenBal": text(engine.locked(coin)),
        }
        for coin, total in engine.spot.items()
        if total
    ]
    return [{"details": details}]


@routes("key", "GET /api/v5/account/config")
def config(exchange, asked):
    engine = exchange.engine
    may = ["read_only"] + ["trade"] * engine.can_trade + ["withdraw"] * engine.can_withdraw
    return [{"acctLv": "3" if exchange.unfit_account else "1", "perm": ",".join(may)}]


def subscribe(message):
    return message["args"], {"event": "subscribe", "arg": message["args"][0]}


def events(exchange, path, topic, market, at):
    if topic["instId"] != name(market.pair):
        return
    if topic["channel"] == "tickers":
        yield {"arg": topic, "data": [ticker(exchange, topic)[0] | {"ts": str(at)}]}
    else:
        yield {
            "arg": topic,
            "data": candles(exchange, topic | {"bar": topic["channel"].removeprefix("candle"), "limit": 1}),
        }
