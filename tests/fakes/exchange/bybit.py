"""Bybit spot, on a unified account."""

import hmac

from market.clock import DAY, Timeframe
from tests.fakes.exchange.engine import Refused
from tests.fakes.exchange.wire import (
    KEY,
    SECRET,
    Routes,
    book_sides,
    check_time,
    market_named,
    newest_within,
    text,
)

routes = Routes()
WEEK = 7 * DAY.ms
_ERRORS = {
    "symbol": (10001, "params error: symbol invalid"),
    "window": (10001, "The time range between startTime and endTime cannot exceed 7 days"),
    "closed": (170151, "The trading pair is not open yet"),
    "step": (170137, "Order quantity has too many decimals."),
    "tick": (170134, "Order price has too many decimals."),
    "minimum": (170140, "Order value exceeded lower limit."),
    "band": (170194, "Sell order price cannot be lower than the limit."),
    "barred": (10024, "Compliance rules triggered"),
    "funds": (170131, "Insufficient balance."),
    "crossed": (170130, "Data sent for parameter 'triggerPrice' is not valid."),
    "duplicate": (170141, "Duplicate clientOrderId."),
    "gone": (170213, "Order does not exist."),
    "clock": (10002, "invalid request, please check your server timestamp or recv_window param"),
    "key": (10003, "API key is invalid."),
    "busy": (10006, "Too many visits!"),
    "maintenance": (10016, "Service is restarting."),
    "unsure": (170146, "Order creation timeout."),
}


def respond(exchange, request):
    if "/market/" not in request.path:
        stamp, key, window, signature = (
            request.headers[f"x-bapi-{n}"] for n in ("timestamp", "api-key", "recv-window", "sign")
        )
        signed = stamp + key + window + (request.query or request.body)
        if (key, signature) != (KEY, hmac.new(SECRET.encode(), signed.encode(), "sha256").hexdigest()):
            raise Refused("key")
        check_time(exchange, stamp, window)
    result = routes.of(request)[1](exchange, request.params)
    return 200, {"retCode": 0, "retMsg": "OK", "result": result, "retExtInfo": {}, "time": exchange.time}


def refusal(request, reason):
    code, message = _ERRORS[reason]
    return 200, {"retCode": code, "retMsg": message, "result": {}, "retExtInfo": {}}


def name(pair):
    return pair.base + pair.quote


def _market(exchange, asked):
    return market_named(exchange.engine, asked["symbol"], name, asked["category"] != "spot")


def _page(rows):
    return {"category": "spot", "list": rows}


def _week(exchange, asked):
    since = int(asked.get("startTime", exchange.engine.now - WEEK))
    until = int(asked.get("endTime", since + WEEK))
    if until - since > WEEK:
        raise Refused("window")
    return range(since, until + 1)


@routes("time", "GET /v5/market/time")
def time(exchange, asked):
    return {"timeSecond": str(exchange.time // 1000)}


@routes("markets", "GET /v5/market/instruments-info")
def markets(exchange, asked):
    """Perpetuals are listed and priced, but not traded."""

    def described(pair, market):
        sizes = {
            "basePrecision": market.step,
            "minOrderQty": market.min_quantity,
            "minOrderAmt": market.min_value,
        }
        contract = {"contractType": "LinearPerpetual", "settleCoin": pair.quote} if pair.perpetual else {}
        return contract | {
            "symbol": name(pair),
            "baseCoin": pair.base,
            "quoteCoin": pair.quote,
            "status": "Trading" if market.trading else "Closed",
            "lotSizeFilter": {key: text(size) for key, size in sizes.items()},
            "priceFilter": {"tickSize": text(market.tick)},
        }

    linear = asked["category"] == "linear"
    listed = [] if asked.get("status") == "PreLaunch" else exchange.engine.markets.items()
    rows = [described(pair, market) for pair, market in listed if pair.perpetual == linear]
    return _page(rows) | {"category": asked["category"]}


@routes("ticker", "GET /v5/market/tickers")
def ticker(exchange, asked):
    market = _market(exchange, asked)
    prices = dict(zip(("bid1Price", "ask1Price", "lastPrice"), map(text, market.ticker), strict=True))
    return _page([prices | {"symbol": asked["symbol"]}])


@routes("book", "GET /v5/market/orderbook")
def book(exchange, asked):
    sides = book_sides(_market(exchange, asked), min(int(asked.get("limit", 1)), 200), "ba")
    return {"s": asked["symbol"], "ts": exchange.time, "u": 1} | sides


@routes("candles", "GET /v5/market/kline")
def candles(exchange, asked):
    timeframe = DAY if asked["interval"] == "D" else Timeframe(int(asked["interval"]))
    rows = exchange.candles(
        _market(exchange, asked), timeframe, min(int(asked["limit"]), 1000), asked.get("start")
    )
    return _page([[str(at), *map(text, rest), "0"] for at, *rest in rows[::-1]])


@routes("rates", "GET /v5/market/funding/history")
def rates(exchange, asked):
    window = asked["startTime"], asked["endTime"], min(int(asked["limit"]), 200)
    rows = [
        {"symbol": asked["symbol"], "fundingRate": text(rate), "fundingRateTimestamp": str(at)}
        for at, rate, _ in newest_within(_market(exchange, asked).rates, *window)
    ]
    return {"category": "linear", "list": rows}


@routes("interest", "GET /v5/market/open-interest")
def interest(exchange, asked):
    window = asked["startTime"], asked["endTime"], min(int(asked["limit"]), 200)
    found = newest_within(_market(exchange, asked).interest, *window)
    rows = [{"openInterest": text(coins), "timestamp": str(at)} for at, coins in found]
    return {"symbol": asked["symbol"], "category": "linear", "list": rows, "nextPageCursor": ""}


def _status(order):
    if order.working:
        waiting = "Triggered" if order.triggered else "Untriggered" if order.trigger else "New"
        return "PartiallyFilled" if order.filled else waiting
    if order.status in ("filled", "rejected"):
        return order.status.title()
    return "PartiallyFilledCanceled" if order.filled else "Deactivated" if order.trigger else "Cancelled"


def _order(order):
    return {
        "orderId": str(order.id),
        "orderLinkId": order.client_id,
        "symbol": name(order.pair),
        "side": "Buy" if order.buys else "Sell",
        "orderType": "Limit" if order.limit else "Market",
        "stopOrderType": "tpslOrder" if order.trigger else "",
        "price": text(order.limit),
        "triggerPrice": text(order.trigger),
        "qty": text(order.quantity),
        "cumExecQty": text(order.filled),
        "cumExecValue": text(order.cost),
        "leavesQty": text(order.quantity - order.filled if order.working else 0),
        "orderStatus": _status(order),
        "createdTime": str(order.at),
        "updatedTime": str(order.updated_at),
    }


@routes("place", "POST /v5/order/create")
def place(exchange, asked):
    if not exchange.engine.can_trade:
        raise Refused("key")
    if exchange.engine.find(client_id=asked["orderLinkId"]):  # for good, and not only while it is open
        raise Refused("duplicate")
    order = exchange.engine.place(
        _market(exchange, asked).pair,
        asked["side"].lower() == "buy",
        asked["qty"],
        limit=asked.get("price"),
        trigger=asked.get("triggerPrice"),
        ioc=asked.get("timeInForce") == "IOC",
        client_id=asked.get("orderLinkId"),
    )
    return {"orderId": str(order.id), "orderLinkId": order.client_id}


@routes("amend", "POST /v5/order/amend")
def amend(exchange, asked):
    assert asked.keys() <= {"category", "symbol", "orderId", "qty", "triggerPrice", "triggerBy"}
    order = exchange.engine.find(id=asked["orderId"])
    exchange.engine.amend(order, asked.get("qty"), asked.get("triggerPrice"))
    return {"orderId": str(order.id), "orderLinkId": order.client_id}


@routes("fee", "GET /v5/account/fee-rate")
def fee(exchange, asked):
    rate = text(_market(exchange, asked).fee)
    return {"list": [{"symbol": asked["symbol"], "takerFeeRate": rate, "makerFeeRate": rate}]}


@routes("cancel", "POST /v5/order/cancel")
def cancel(exchange, asked):
    order = exchange.engine.find(id=asked["orderId"])
    listed = order and ("tpslOrder" if order.trigger and not order.triggered else "Order")
    exchange.engine.cancel(order if asked.get("orderFilter", "Order") == listed else None)
    return {"orderId": str(order.id), "orderLinkId": order.client_id}


@routes("find", "GET /v5/order/realtime")
def recent_orders(exchange, asked):
    engine = exchange.engine
    if not asked.keys() & {"orderId", "orderLinkId"}:
        pair = _market(exchange, asked).pair if "symbol" in asked else None
        return _page([_order(order) for order in engine.working(pair)][: int(asked.get("limit", 20))])
    order = exchange.find(id=asked.get("orderId"), client_id=asked.get("orderLinkId"))
    remembered = order and (order.working or engine.now - order.updated_at < DAY.ms)
    return _page([_order(order)] if remembered else [])


@routes("find", "GET /v5/order/history")
def past_orders(exchange, asked):
    order = exchange.find(id=asked.get("orderId"), client_id=asked.get("orderLinkId"))
    return _page(
        [_order(order)] if order and not order.working and order.at in _week(exchange, asked) else []
    )


@routes("trades", "GET /v5/execution/list")
def trades(exchange, asked):
    week = _week(exchange, asked)
    rows = [
        {key: _order(trade.order)[key] for key in ("symbol", "orderId", "side")}
        | {
            "execId": str(trade.id),
            "execPrice": text(trade.price),
            "execQty": text(trade.quantity),
            "execFee": text(trade.fee),
            "feeCurrency": trade.fee_coin,
            "execTime": str(trade.at),
        }
        for trade in exchange.trades(_market(exchange, asked).pair)[::-1]
        if trade.at in week and asked.get("orderId") in (None, str(trade.order.id))
    ]
    first = int(asked.get("cursor", 0))
    last = first + int(asked.get("limit", 50))
    return _page(rows[first:last]) | {"nextPageCursor": str(last) if last < len(rows) else ""}


@routes("balance", "GET /v5/account/wallet-balance")
def balance(exchange, asked):
    engine = exchange.engine
    coins = [
        {
            "coin": coin,
            "walletBalance": text(total),
            "locked": text(engine.locked(coin)),
            "availableToWithdraw": "",
        }
        for coin, total in engine.spot.items()
        if total
    ]
    return {"list": [{"accountType": "UNIFIED", "coin": coins}]}


@routes("key", "GET /v5/user/query-api")
def key(exchange, asked):
    engine = exchange.engine
    may = {"Spot": ["SpotTrade"], "Wallet": ["Withdraw"] * engine.can_withdraw}
    return {"readOnly": int(not engine.can_trade), "uta": int(not exchange.unfit_account), "permissions": may}


def subscribe(message):
    return message["args"], {"op": "subscribe", "success": True, "ret_msg": "subscribe"}


def events(exchange, path, topic, market, at):
    _, *interval, symbol = topic.split(".")
    if symbol != name(market.pair):
        return
    head = {"topic": topic, "type": "snapshot", "ts": at}
    if not interval:
        yield head | {"data": {"symbol": symbol, "lastPrice": text(market.ticker[-1])}}
        return
    for opened, *rest in candles(
        exchange, {"category": "spot", "symbol": symbol, "interval": interval[0], "limit": 1}
    )["list"]:
        bar = dict(zip(("open", "high", "low", "close", "volume", "turnover"), rest, strict=True))
        yield head | {"data": [bar | {"start": int(opened), "interval": interval[0], "confirm": False}]}
