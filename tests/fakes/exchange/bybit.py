"""Bybit spot and linear perpetuals, on a unified account."""

import hmac
from decimal import Decimal

from market.clock import DAY, Timeframe
from tests.fakes.exchange.engine import Refused
from tests.fakes.exchange.history import day_volume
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
_LINEAR_ERRORS = {
    "parameter": (10001, "Request parameter error"),
    "closed": (110074, "This contract is not live"),
    "step": (10001, "Qty invalid"),
    "tick": (10001, "Price invalid"),
    "hedge": (10001, "position idx not match position mode"),
    "minimum": (110094, "Order notional value below the lower limit"),
    "funds": (110007, "Available balance is insufficient"),
    "crossed": (110093, "expect Falling, but trigger_price >= current"),
    "duplicate": (110072, "OrderLinkedID is duplicate"),
    "gone": (110001, "Order does not exist"),
    "reduce": (110017, "Reduce-only rule not satisfied"),
    "stops": (110009, "The number of stop orders exceeds the maximum allowable limit"),
    "unchanged": (110043, "Set leverage has not been modified."),
    "leverage": (110013, "Cannot set leverage due to risk limit level."),
    "unsure": (10000, "Server Timeout"),
}
_LINEAR_ORDER = {"category", "symbol", "side", "orderType", "qty", "price", "timeInForce", "orderLinkId"}
_LINEAR_ORDER |= {
    "positionIdx",
    "reduceOnly",
    "closeOnTrigger",
    "triggerPrice",
    "triggerDirection",
    "triggerBy",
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
    linear = request.params.get("category") == "linear"
    code, message = (_ERRORS | _LINEAR_ERRORS if linear else _ERRORS)[reason]
    return 200, {"retCode": code, "retMsg": message, "result": {}, "retExtInfo": {}}


def name(pair):
    return pair.base + pair.quote


def _market(exchange, asked):
    return market_named(exchange.engine, asked["symbol"], name, asked["category"] != "spot")


def _page(asked, rows):
    return {"category": asked["category"], "list": rows}


def _paged(asked, rows, usual, most):
    """The last page has a cursor too."""
    first, size = int(asked.get("cursor", 0)), min(int(asked.get("limit", usual)), most)
    page = rows[first : first + size]
    return _page(asked, page) | {"nextPageCursor": str(first + size) if page else ""}


def _in_category(asked, order):
    return order if order and order.pair.perpetual == (asked["category"] == "linear") else None


def _selected(exchange, asked):
    """The markets that a list is about. Linear ones must be named, or their settlement coin."""
    if "symbol" in asked:
        return [_market(exchange, asked)]
    markets = exchange.engine.markets.values()
    if asked["category"] == "spot":
        return [market for market in markets if not market.pair.perpetual]
    if "settleCoin" not in asked:
        raise Refused("parameter")
    return [m for m in markets if m.pair.perpetual and m.pair.quote == asked["settleCoin"]]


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
    def described(pair, market):
        sizes, contract = {"basePrecision": market.step, "minOrderAmt": market.min_value}, {}
        if pair.perpetual:
            sizes = {"qtyStep": market.step, "minNotionalValue": market.min_value}
            sizes |= {"maxOrderQty": 10**10, "maxMktOrderQty": exchange.most_at_market}
            contract = {"contractType": "LinearPerpetual", "settleCoin": pair.quote}
            contract["leverageFilter"] = {"minLeverage": "1", "maxLeverage": text(market.max_leverage)}
        sizes["minOrderQty"] = market.min_quantity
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
    return _page(asked, rows)


@routes("ticker", "GET /v5/market/tickers")
def ticker(exchange, asked):
    def shown(market):
        prices = dict(zip(("bid1Price", "ask1Price", "lastPrice"), map(text, market.ticker), strict=True))
        turnover = day_volume(market, exchange.time) * float(market.bid)
        return prices | {"symbol": name(market.pair), "turnover24h": text(turnover)}

    every = [
        m for pair, m in exchange.engine.markets.items() if pair.perpetual == (asked["category"] != "spot")
    ]
    return _page(asked, list(map(shown, [_market(exchange, asked)] if "symbol" in asked else every)))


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
    return _page(asked, [[str(at), *map(text, rest), "0"] for at, *rest in rows[::-1]])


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
        fired = "New" if order.pair.perpetual else "Triggered"
        waiting = fired if order.triggered else "Untriggered" if order.trigger else "New"
        return "PartiallyFilled" if order.filled else waiting
    if order.status in ("filled", "rejected"):
        return order.status.title()
    if order.pair.perpetual:
        return "Deactivated" if order.trigger and not order.triggered else "Cancelled"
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
    } | (_linear_terms(order) if order.pair.perpetual else {})


def _linear_terms(order):
    terms = {"positionIdx": 0, "reduceOnly": order.reduce_only, "tpslMode": "", "triggerDirection": 0}
    if order.trigger:
        terms |= {"stopOrderType": "Stop", "triggerDirection": 1 if order.buys else 2}
    if not order.limit and order.trades:  # a market order is matched as a limit order, some way off
        terms["price"] = text(order.trades[0].price * (105 if order.buys else 95) / 100)
    return terms | ({"qty": text(order.filled), "orderStatus": "Filled"} if order.trimmed else {})


def _wallet(engine):
    """One wallet serves spot and perpetuals. The engine keeps two, which start with the same cash."""
    return engine.spot["USDT"] + engine.margin["USDT"] - 10_000


def _exit_fee(market, value, long):
    """It is set aside with the margin, as for a close at the price where that is used up."""
    return value * (1 + Decimal(-1 if long else 1) / market.leverage) * market.fee


def _position_margin(engine):
    held = [(m, abs(m.position) * m.entry) for m in engine.markets.values() if m.position]
    return sum(value / m.leverage + _exit_fee(m, value, m.position > 0) for m, value in held)


def _check_linear(exchange, asked):
    assert asked.keys() <= _LINEAR_ORDER and asked["positionIdx"] == 0
    market = _market(exchange, asked)
    if not asked.get("reduceOnly"):
        value = Decimal(asked["qty"]) * Decimal(asked["price"])
        cost = value / market.leverage + value * market.fee + _exit_fee(market, value, asked["side"] == "Buy")
        if cost > _wallet(exchange.engine) - _position_margin(exchange.engine):
            raise Refused("funds")
    if "triggerPrice" not in asked:
        return
    # The engine knows only stops: any other direction would be a target.
    assert asked["triggerDirection"] == (1 if asked["side"] == "Buy" else 2)
    assert (asked["triggerBy"], asked["reduceOnly"], asked["closeOnTrigger"]) == ("LastPrice", True, True)
    if sum(bool(order.trigger) for order in exchange.engine.working(market.pair)) >= 10:
        raise Refused("stops")


@routes("place", "POST /v5/order/create")
def place(exchange, asked):
    if not exchange.engine.can_trade:
        raise Refused("key")
    if exchange.engine.find(client_id=asked["orderLinkId"]):  # for good, and not only while it is open
        raise Refused("duplicate")
    if asked["category"] == "linear":
        _check_linear(exchange, asked)
    order = exchange.engine.place(
        _market(exchange, asked).pair,
        asked["side"].lower() == "buy",
        asked["qty"],
        limit=asked.get("price"),
        trigger=asked.get("triggerPrice"),
        ioc=asked.get("timeInForce") == "IOC",
        reduce_only=asked["category"] == "linear" and asked.get("reduceOnly") is True,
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
    order = _in_category(asked, exchange.engine.find(id=asked["orderId"]))
    apart = order and order.trigger and not (order.triggered or order.pair.perpetual)
    listed = "tpslOrder" if apart else "Order"
    exchange.engine.cancel(order if asked.get("orderFilter", "Order") == listed else None)
    return {"orderId": str(order.id), "orderLinkId": order.client_id}


@routes("find", "GET /v5/order/realtime")
def recent_orders(exchange, asked):
    engine = exchange.engine
    if not asked.keys() & {"orderId", "orderLinkId"}:
        pairs, only_stops = [m.pair for m in _selected(exchange, asked)], "orderFilter" in asked
        found = [o for o in engine.working() if o.pair in pairs and (o.trigger or not only_stops)]
        return _page(asked, list(map(_order, found))[: int(asked.get("limit", 20))])
    order = _in_category(asked, exchange.find(id=asked.get("orderId"), client_id=asked.get("orderLinkId")))
    remembered = order and (order.working or engine.now - order.updated_at < DAY.ms)
    return _page(asked, [_order(order)] if remembered else [])


@routes("find", "GET /v5/order/history")
def past_orders(exchange, asked):
    order = _in_category(asked, exchange.find(id=asked.get("orderId"), client_id=asked.get("orderLinkId")))
    listed = order and not order.working and order.at in _week(exchange, asked)
    return _page(asked, [_order(order)] if listed else [])


@routes("trades", "GET /v5/execution/list")
def trades(exchange, asked):
    """Funding is listed among the trades, as a fee for the whole position."""
    week, market = _week(exchange, asked), _market(exchange, asked)
    rows = [
        {
            "symbol": asked["symbol"],
            "orderId": str(trade.order.id),
            "side": "Buy" if trade.order.buys else "Sell",
            "execId": str(trade.id),
            "execType": "BustTrade" if trade.order.client_id.startswith("autoclose") else "Trade",
            "execPrice": text(trade.price),
            "execQty": text(trade.quantity),
            "execFee": text(trade.fee),
            "feeCurrency": trade.fee_coin,
            "execTime": str(trade.at),
        }
        for trade in exchange.trades(market.pair)
        if trade.at in week and asked.get("orderId") in (None, str(trade.order.id))
    ]
    rows += [
        {"symbol": asked["symbol"], "orderId": f"funding-{paid.id}", "side": "Sell", "execId": str(paid.id)}
        | {"execType": "Funding", "execPrice": text(market.bid), "execQty": "1"}
        | {"execFee": text(-paid.amount), "feeCurrency": "", "execTime": str(paid.at)}
        for paid in exchange.engine.payments
        if paid.pair == market.pair and paid.at in week and "orderId" not in asked
    ]
    rows = [row for row in rows if asked.get("execType") in (None, row["execType"])]
    return _paged(asked, sorted(rows, key=lambda row: -int(row["execId"])), 50, 100)


@routes("mode", "GET /v5/account/info")
def account(exchange, asked):
    mode = "REGULAR_MARGIN" if exchange.engine.multi_assets else "ISOLATED_MARGIN"
    return {"marginMode": mode, "unifiedMarginStatus": 6}


@routes("balance", "GET /v5/position/list")
def positions(exchange, asked):
    """Only a pair that is asked for by name is listed while it is flat."""
    rows = [
        {
            "symbol": name(market.pair),
            "positionIdx": index,
            "side": "" if not size else "Buy" if size > 0 else "Sell",
            "size": text(abs(size)),
            "avgPrice": text(market.entry),
            "leverage": text(market.leverage),
            "liqPrice": text(round(market.liquidation, 8)) if size else "",
            "tradeMode": 0,
        }
        for market in _selected(exchange, asked)
        for index, size in (
            {1: max(market.position, 0), 2: min(market.position, 0)}
            if exchange.engine.hedged
            else {0: market.position}
        ).items()
        if size or "symbol" in asked
    ]
    return _paged(asked, rows, 20, 200)


@routes("configure", "POST /v5/position/set-leverage")
def leverage(exchange, asked):
    market, wanted = _market(exchange, asked), int(asked["buyLeverage"])
    assert asked["sellLeverage"] == asked["buyLeverage"] == str(wanted)
    if wanted == market.leverage or wanted > market.max_leverage:
        raise Refused("unchanged" if wanted == market.leverage else "leverage")
    market.leverage = wanted
    return {}


@routes("balance", "GET /v5/account/wallet-balance")
def balance(exchange, asked):
    engine = exchange.engine
    totals = engine.spot | {"USDT": _wallet(engine)}
    coins = [
        {
            "coin": coin,
            "walletBalance": text(total),
            "locked": text(engine.locked(coin)),
            "totalPositionIM": text(_position_margin(engine) if coin == "USDT" else 0),
            "availableToWithdraw": "",
        }
        for coin, total in totals.items()
        if total
    ]
    return {"list": [{"accountType": "UNIFIED", "coin": coins}]}


@routes("key", "GET /v5/user/query-api")
def key(exchange, asked):
    engine = exchange.engine
    may = {"Spot": ["SpotTrade"], "Wallet": ["Withdraw"] * engine.can_withdraw}
    may["ContractTrade"] = exchange.contract_rights
    return {"readOnly": int(not engine.can_trade), "uta": int(not exchange.unfit_account), "permissions": may}


def subscribe(message):
    return message["args"], {"op": "subscribe", "success": True, "ret_msg": "subscribe"}


def events(exchange, path, topic, market, at):
    _, *interval, symbol = topic.split(".")
    category = "linear" if market.pair.perpetual else "spot"
    if symbol != name(market.pair) or not path.endswith(category):
        return
    head, asked = {"topic": topic, "type": "snapshot", "ts": at}, {"category": category, "symbol": symbol}
    if not interval and market.pair.perpetual:  # after a snapshot come only the fields that have changed
        [prices] = ticker(exchange, asked)["list"]
        yield head | {"data": prices | {"openInterestValue": "1000000"}}
        yield head | {"type": "delta", "data": {"symbol": symbol, "markPrice": prices["lastPrice"]}}
        return
    if not interval:
        last = text(market.ticker[-1])
        yield head | {"data": {"symbol": symbol, "lastPrice": last, "usdIndexPrice": last}}
        return
    for opened, *rest in candles(exchange, asked | {"interval": interval[0], "limit": 1})["list"]:
        bar = dict(zip(("open", "high", "low", "close", "volume", "turnover"), rest, strict=True))
        yield head | {"data": [bar | {"start": int(opened), "interval": interval[0], "confirm": False}]}
