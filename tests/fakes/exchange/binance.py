"""Binance spot and USD-M perpetuals, with their public streams."""

import hmac

from market.clock import Timeframe
from market.pairs import exact
from tests.fakes.exchange.engine import MAINTENANCE_MARGIN, Refused
from tests.fakes.exchange.history import day_volume
from tests.fakes.exchange.wire import (
    CHILD,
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
PUBLIC = {"time", "markets", "ticker", "book", "candles", "rates", "interest"}
DAY = 86_400_000
_STATUS = {"open": "NEW", "triggered": "NEW"}
_TYPES = {(0, 0): "MARKET", (0, 1): "LIMIT", (1, 0): "STOP_LOSS", (1, 1): "STOP_LOSS_LIMIT"}
_ERRORS = {
    "symbol": (400, -1121, "Invalid symbol."),
    "closed": (400, -1013, "Market is closed."),
    "step": (400, -1013, "Filter failure: LOT_SIZE"),
    "tick": (400, -1013, "Filter failure: PRICE_FILTER"),
    "minimum": (400, -1013, "Filter failure: NOTIONAL"),
    "band": (400, -1013, "Filter failure: PERCENT_PRICE_BY_SIDE"),
    "barred": (400, -2010, "This symbol is not permitted for this account."),
    "funds": (400, -2010, "Account has insufficient balance for requested action."),
    "crossed": (400, -2010, "Stop price would trigger immediately."),
    "duplicate": (400, -2010, "Duplicate order sent."),
    "gone": (400, -2011, "Unknown order sent."),
    "missing": (400, -2013, "Order does not exist."),
    "window": (400, -1127, "More than 24 hours between startTime and endTime."),
    "clock": (400, -1021, "Timestamp for this request is outside of the recvWindow."),
    "key": (401, -2015, "Invalid API-key, IP, or permissions for action."),
    "busy": (429, -1003, "Too many requests."),
    "maintenance": (503, -1016, "This service is no longer available."),
    "unsure": (408, -1007, "Timeout waiting for response from backend server. Send status unknown."),
}
_FUTURES_ERRORS = _ERRORS | {
    "step": (400, -1111, "Precision is over the maximum defined for this asset."),
    "minimum": (400, -4164, "Order's notional must be no smaller than 5 (unless you choose reduce only)."),
    "funds": (400, -2019, "Margin is insufficient."),
    "crossed": (400, -2021, "Order would immediately trigger."),
    "reduce": (400, -2022, "ReduceOnly Order is rejected."),
    "hedge": (400, -4061, "Order's position side does not match user's setting."),
    "held": (400, -4048, "Margin type cannot be changed if there exists position."),
    "same": (400, -4046, "No need to change margin type."),
    "duplicate": (400, -4116, "ClientOrderId is duplicated."),
    "multi": (400, -4168, "Unable to adjust to isolated-margin mode under the Multi-Assets mode."),
    "algo": (400, -4120, "Order type not supported for this endpoint."),
}


def respond(exchange, request):
    action, handler = routes.of(request)
    if action not in PUBLIC:
        signed, _, signature = (request.query or request.body).rpartition("&signature=")
        expected = hmac.new(SECRET.encode(), signed.encode(), "sha256").hexdigest()
        if request.headers.get("x-mbx-apikey") != KEY or signature != expected:
            raise Refused("key")
        check_time(exchange, request.params["timestamp"], request.params.get("recvWindow", 5000))
    reply = handler(exchange, request)
    return reply if isinstance(reply, tuple) else (200, reply)


def refusal(request, reason):
    status, code, message = (_FUTURES_ERRORS if _futures(request) else _ERRORS)[reason]
    return status, {"code": code, "msg": message}


def name(pair):
    return pair.base + pair.quote


def _futures(request):
    return request.path.startswith(("/fapi", "/futures"))


def _market(exchange, request):
    return market_named(exchange.engine, request.params["symbol"], name, _futures(request))


def _contracts(exchange, pair, coins):
    market = exchange.engine.markets.get(pair)
    return text(coins / market.contract if market else coins)


@routes("time", "GET /api/v3/time", "GET /fapi/v1/time")
def time(exchange, request):
    return {"serverTime": exchange.time}


@routes("markets", "GET /api/v3/exchangeInfo", "GET /fapi/v1/exchangeInfo")
def markets(exchange, request):
    def described(pair, market):
        step, least = (text(size / market.contract) for size in (market.step, market.min_quantity))
        filters = [
            {"filterType": "PRICE_FILTER", "tickSize": text(market.tick)},
            {"filterType": "LOT_SIZE", "stepSize": step, "minQty": least, "maxQty": "90000000000"},
        ]
        common = {"symbol": name(pair), "baseAsset": pair.base, "quoteAsset": pair.quote, "filters": filters}
        common["status"] = "TRADING" if market.trading else "BREAK"
        if pair.perpetual:
            filters.append({"filterType": "MIN_NOTIONAL", "notional": text(market.min_value)})
            terms = {"contractType": "PERPETUAL", "marginAsset": pair.quote}
            if market.contract != 1:  # no real USD-M contract has a size, but ccxt would heed one
                terms["contractSize"] = text(market.contract)
            return common | terms | {"orderTypes": ["LIMIT", "MARKET", "STOP", "STOP_MARKET"]}
        filters.append({"filterType": "NOTIONAL", "minNotional": text(market.min_value)})
        if market.band:
            filters.append(
                {"filterType": "PERCENT_PRICE_BY_SIDE", "askMultiplierDown": text(1 - exact(market.band))}
            )
        return common | {"isSpotTradingAllowed": True, "orderTypes": exchange.spot_order_types}

    listed = exchange.engine.markets.items()
    return {"symbols": [described(*item) for item in listed if item[0].perpetual == _futures(request)]}


@routes("ticker", "GET /api/v3/ticker/24hr", "GET /fapi/v1/ticker/24hr")
def ticker(exchange, request):
    def shown(market):
        bid, ask, price = map(text, market.ticker)
        last = {"symbol": name(market.pair), "lastPrice": price, "closeTime": exchange.time}
        last["quoteVolume"] = text(day_volume(market, exchange.time) * float(market.bid))
        return last if _futures(request) else last | {"bidPrice": bid, "askPrice": ask}

    if "symbol" in request.params:
        return shown(_market(exchange, request))
    return [
        shown(market)
        for pair, market in exchange.engine.markets.items()
        if pair.perpetual == _futures(request)
    ]


@routes("book", "GET /api/v3/depth", "GET /fapi/v1/depth")
def book(exchange, request):
    return {"lastUpdateId": 1} | book_sides(_market(exchange, request), request.params.get("limit", 100))


@routes("candles", "GET /api/v3/klines", "GET /fapi/v1/klines")
def candles(exchange, request):
    timeframe, asked = Timeframe.parse(request.params["interval"]), request.params
    limit = min(int(asked.get("limit", 500)), 1000)
    rows = exchange.candles(
        _market(exchange, request), timeframe, limit, asked.get("startTime"), asked.get("endTime")
    )
    return [[at, *map(text, rest), at + timeframe.ms - 1, "0", 1, "0", "0", "0"] for at, *rest in rows]


@routes("rates", "GET /fapi/v1/fundingRate")
def rates(exchange, request):
    market, since = _market(exchange, request), int(request.params.get("startTime", 0))
    return [
        {"symbol": name(market.pair), "fundingTime": at, "fundingRate": text(rate), "markPrice": text(price)}
        for at, rate, price in market.rates
        if at >= since
    ][: int(request.params.get("limit", 100))]


@routes("interest", "GET /futures/data/openInterestHist")
def interest(exchange, request):
    market, asked = _market(exchange, request), request.params
    rows = newest_within(market.interest, asked["startTime"], asked["endTime"], min(int(asked["limit"]), 500))
    return [
        {"symbol": asked["symbol"], "sumOpenInterest": text(coins), "timestamp": at}
        for at, coins in reversed(rows)
    ]


def _order(exchange, order):
    child = order.pair.perpetual and order.trigger
    partly = order.working and order.filled
    shown = {
        "symbol": name(order.pair),
        "orderId": order.id + CHILD if child else order.id,
        "clientOrderId": order.client_id,
        "price": text(order.limit),
        "origQty": _contracts(exchange, order.pair, order.quantity),
        "executedQty": _contracts(exchange, order.pair, order.filled),
        "status": "PARTIALLY_FILLED" if partly else _STATUS.get(order.status, order.status.upper()),
        "timeInForce": "IOC" if order.ioc else "GTC",
        "type": _TYPES[bool(order.trigger and not child), bool(order.limit)],
        "side": "BUY" if order.buys else "SELL",
        "stopPrice": text(None if child else order.trigger),
        "time": order.at,
        "updateTime": order.updated_at,
    }
    if order.pair.perpetual:
        return shown | {"cumQuote": text(order.cost), "positionSide": "BOTH", "reduceOnly": order.reduce_only}
    working = order.triggered or not order.trigger
    return shown | {"cummulativeQuoteQty": text(order.cost), "orderListId": -1, "isWorking": working}


def _algo(exchange, order):
    fired = "TRIGGERED" if order.working else "FINISHED"
    return {
        "algoId": order.id,
        "clientAlgoId": order.client_id,
        "algoType": "CONDITIONAL",
        "orderType": "STOP_MARKET",
        "symbol": name(order.pair),
        "side": "BUY" if order.buys else "SELL",
        "positionSide": "BOTH",
        "quantity": _contracts(exchange, order.pair, order.quantity),
        "algoStatus": fired if order.triggered else _STATUS.get(order.status, order.status.upper()),
        "actualOrderId": str(order.id + CHILD) if order.triggered else "",
        "triggerPrice": text(order.trigger),
        "reduceOnly": order.reduce_only,
        "createTime": order.at,
    }


def _is_algo(order):
    return bool(order.pair.perpetual and order.trigger and not order.triggered)


@routes("place", "POST /api/v3/order", "POST /fapi/v1/order", "POST /fapi/v1/algoOrder")
def place(exchange, request, replacing=None, only_check=False):
    market, asked, algo = _market(exchange, request), request.params, request.path.endswith("algoOrder")
    if not exchange.engine.can_trade:
        raise Refused("key")
    if _futures(request) and algo != asked["type"].startswith("STOP"):
        raise Refused("algo")
    order = exchange.engine.place(
        market.pair,
        asked["side"] == "BUY",
        exact(asked["quantity"]) * market.contract,
        limit=asked.get("price"),
        trigger=asked["triggerPrice" if algo else "stopPrice"] if asked["type"].startswith("STOP") else None,
        ioc=asked.get("timeInForce") == "IOC",
        reduce_only=asked.get("reduceOnly") == "true",
        client_id=asked["clientAlgoId" if algo else "newClientOrderId"],
        replacing=replacing,
        only_check=only_check,
    )
    if only_check:
        return {}
    if _futures(request):
        return _receipt((_algo if algo else _order)(exchange, order))
    fills = [_fill(exchange, trade) | {"tradeId": trade.id} for trade in order.trades]
    return _event(exchange, order) | {"fills": fills}


@routes("validate", "POST /api/v3/order/test", "POST /fapi/v1/order/test")
def validate(exchange, request):
    return place(exchange, request, only_check=True)


@routes("place", "POST /api/v3/order/cancelReplace")
def cancel_replace(exchange, request):
    """The filters are checked first. After that it is two steps, of which the second may fail."""
    old = exchange.engine.find(id=request.params["cancelOrderId"])
    assert request.params["cancelReplaceMode"] == "STOP_ON_FAILURE"
    if (
        old is None
        or not old.working
        or (old.filled and request.params.get("cancelRestrictions") == "ONLY_NEW")
    ):
        results = {"cancelResult": "FAILURE", "newOrderResult": "NOT_ATTEMPTED", "newOrderResponse": None}
        results["cancelResponse"] = refusal(request, "gone")[1]
        return 400, {"code": -2022, "msg": "Order cancel-replace failed.", "data": results}
    try:
        results = {"newOrderResult": "SUCCESS", "newOrderResponse": place(exchange, request, old)}
    except Refused as refused:
        if old.working:
            raise
        results = {"newOrderResult": "FAILURE", "newOrderResponse": refusal(request, refused.reason)[1]}
    results = {"cancelResult": "SUCCESS", "cancelResponse": _event(exchange, old)} | results
    if results["newOrderResult"] == "SUCCESS":
        return results
    return 409, {"code": -2021, "msg": "Order cancel-replace partially failed.", "data": results}


def _event(exchange, order):
    left_out = {"time", "updateTime", "isWorking"} | (set() if order.trigger else {"stopPrice"})
    shown = {key: value for key, value in _order(exchange, order).items() if key not in left_out}
    return shown | {"transactTime": exchange.engine.now}


def _receipt(shown):
    """USD-M says less when it takes or cancels an order than when it is asked about one."""
    return {key: value for key, value in shown.items() if key not in ("time", "cumQuote", "actualOrderId")}


def _asked_for(exchange, request):
    asked, algo = request.params, request.path.endswith("algoOrder")
    number = asked.get("algoId" if algo else "orderId")
    order = (exchange.find if request.method == "GET" else exchange.engine.find)(
        id=number and int(number) % CHILD,
        client_id=asked.get("clientAlgoId" if algo else "origClientOrderId"),
    )
    if (
        order
        and order.pair.perpetual == _futures(request)
        and (order.trigger if algo else not _is_algo(order))
    ):
        return order
    return None


@routes("find", "GET /api/v3/order", "GET /fapi/v1/order", "GET /fapi/v1/algoOrder")
def find(exchange, request):
    if (order := _asked_for(exchange, request)) is None:
        raise Refused("missing")
    unfilled = not (order.working or order.triggered or order.filled)
    if _futures(request) and unfilled and exchange.engine.now - order.at > 3 * DAY:
        raise Refused("missing")
    return (_algo if request.path.endswith("algoOrder") else _order)(exchange, order)


@routes("cancel", "DELETE /api/v3/order", "DELETE /fapi/v1/order")
def cancel(exchange, request):
    order = exchange.engine.cancel(_asked_for(exchange, request))
    renamed = {"origClientOrderId": order.client_id, "clientOrderId": f"cancel{order.id}"}
    return _receipt(_order(exchange, order)) if _futures(request) else _event(exchange, order) | renamed


@routes("cancel", "DELETE /fapi/v1/algoOrder")
def cancel_algo(exchange, request):
    order = _asked_for(exchange, request)
    exchange.engine.cancel(order if order and _is_algo(order) else None)
    return {"algoId": order.id, "clientAlgoId": order.client_id, "code": "200", "msg": "success"}


@routes("open", "GET /api/v3/openOrders", "GET /fapi/v1/openOrders", "GET /fapi/v1/openAlgoOrders")
def open_orders(exchange, request):
    pair = _market(exchange, request).pair if "symbol" in request.params else None
    algo = "Algo" in request.path
    working = [order for order in exchange.engine.working(pair) if order.pair.perpetual == _futures(request)]
    return [(_algo if algo else _order)(exchange, order) for order in working if _is_algo(order) == algo]


def _fill(exchange, trade):
    quantity = _contracts(exchange, trade.order.pair, trade.quantity)
    return {
        "price": text(trade.price),
        "qty": quantity,
        "commission": text(trade.fee),
        "commissionAsset": trade.fee_coin,
    }


@routes("trades", "GET /api/v3/myTrades", "GET /fapi/v1/userTrades")
def trades(exchange, request):
    pair, asked = _market(exchange, request).pair, request.params
    since, longest = int(asked.get("startTime", 0)), DAY * (7 if pair.perpetual else 1)
    until = int(asked.get("endTime", since + longest if since else exchange.engine.now))
    if since and until - since > longest:
        raise Refused("window")
    shown = []
    for trade in exchange.trades(pair):
        number, buys = _order(exchange, trade.order)["orderId"], trade.order.buys
        if since <= trade.at <= until and int(asked.get("orderId", number)) == number:
            side = {"side": "BUY" if buys else "SELL", "buyer": buys, "maker": False, "positionSide": "BOTH"}
            side = side if pair.perpetual else {"isBuyer": buys, "isMaker": False, "orderListId": -1}
            ids = {"symbol": name(pair), "id": trade.id, "orderId": number, "time": trade.at}
            shown.append(_fill(exchange, trade) | side | ids)
    return shown[: int(asked.get("limit", 500))]


@routes("liquidations", "GET /fapi/v1/forceOrders")
def liquidations(exchange, request):
    pair, orders = _market(exchange, request).pair, exchange.engine.orders
    return [_order(exchange, o) for o in orders if o.pair == pair and o.client_id.startswith("autoclose-")]


@routes("balance", "GET /api/v3/account")
def account(exchange, request):
    engine = exchange.engine
    balances = [
        {"asset": coin, "free": text(total - engine.locked(coin)), "locked": text(engine.locked(coin))}
        for coin, total in engine.spot.items()
    ]
    # `canWithdraw` describes the account, whatever the key may do.
    return {"accountType": "SPOT", "canTrade": True, "canWithdraw": True, "balances": balances}


@routes("balance", "GET /fapi/v3/account")
def futures_account(exchange, request):
    engine = exchange.engine
    assets = [
        {
            "asset": coin,
            "marginBalance": text(total),
            "availableBalance": text(round(engine.free_margin(coin), 8)),
            "updateTime": engine.now,
        }
        for coin, total in engine.margin.items()
    ]
    held = [market for market in engine.markets.values() if market.position]
    positions = [
        {"symbol": name(m.pair), "positionSide": "BOTH", "positionAmt": text(m.position / m.contract)}
        | _margins(m)
        for m in held
    ]
    return {"assets": assets, "positions": positions}


def _margins(market):
    wallet, value = abs(market.position) * market.entry / market.leverage, market.position * market.mark
    margin = wallet + market.position * (market.mark - market.entry)
    figures = {
        "notional": value,
        "maintMargin": abs(value) * MAINTENANCE_MARGIN,
        "isolatedWallet": wallet * market.isolated,
        "isolatedMargin": margin * market.isolated,
    }
    return {key: text(round(figure, 8)) for key, figure in figures.items()}


@routes("funding", "GET /fapi/v1/income")
def income(exchange, request):
    pair, asked = _market(exchange, request).pair, request.params
    since, until = int(asked["startTime"]), int(asked.get("endTime", exchange.engine.now))
    kind = {"symbol": name(pair), "incomeType": "FUNDING_FEE", "asset": pair.quote}
    return [
        kind | {"income": text(payment.amount), "time": payment.at, "tranId": payment.id}
        for payment in exchange.engine.payments
        if payment.pair == pair and since <= payment.at <= until
    ][: int(asked.get("limit", 100))]


@routes("mode", "GET /fapi/v1/positionSide/dual")
def position_mode(exchange, request):
    return {"dualSidePosition": exchange.engine.hedged}


@routes("mode", "GET /fapi/v1/multiAssetsMargin")
def asset_mode(exchange, request):
    return {"multiAssetsMargin": exchange.engine.multi_assets}


@routes("fee", "GET /api/v3/account/commission", "GET /fapi/v1/commissionRate")
def commission(exchange, request):
    market = _market(exchange, request)
    symbol, rate = name(market.pair), text(market.fee)
    if _futures(request):
        return {"symbol": symbol, "makerCommissionRate": rate, "takerCommissionRate": rate}
    none = dict.fromkeys(("maker", "taker", "buyer", "seller"), "0.00000000")
    return {
        "symbol": symbol,
        "standardCommission": none | {"maker": rate, "taker": rate},
        "taxCommission": none,
    }


@routes("margin", "GET /fapi/v1/symbolConfig")
def margin_settings(exchange, request):
    market = _market(exchange, request)
    kind = "ISOLATED" if market.isolated else "CROSSED"
    return [{"symbol": name(market.pair), "marginType": kind, "leverage": market.leverage}]


@routes("configure", "POST /fapi/v1/marginType")
def margin_type(exchange, request):
    market, isolated = _market(exchange, request), request.params["marginType"] == "ISOLATED"
    if isolated and exchange.engine.multi_assets:
        raise Refused("multi")
    if market.isolated == isolated or market.position:
        raise Refused("same" if market.isolated == isolated else "held")
    market.isolated = isolated
    return {"code": 200, "msg": "success"}


@routes("configure", "POST /fapi/v1/leverage")
def leverage(exchange, request):
    market = _market(exchange, request)
    market.leverage = int(request.params["leverage"])
    return {"symbol": name(market.pair), "leverage": market.leverage}


@routes("key", "GET /sapi/v1/account/apiRestrictions")
def restrictions(exchange, request):
    engine = exchange.engine
    trading = dict.fromkeys(("enableSpotAndMarginTrading", "enableFutures"), engine.can_trade)
    return trading | {"enableReading": True, "enableWithdrawals": engine.can_withdraw}


def subscribe(message):
    """The topics asked for, and the reply."""
    return message["params"], {"result": None, "id": message["id"]}


def events(exchange, path, topic, market, at):
    """What a subscriber to `topic` hears of this market."""
    symbol, _, channel = topic.partition("@")
    if symbol.upper() != name(market.pair) or market.pair.perpetual == path.startswith("/ws"):
        return
    bid, ask, last = map(text, market.ticker)
    head = {"E": at, "s": name(market.pair), "c": last}
    if channel == "miniTicker":
        yield head | {"e": "24hrMiniTicker"}
    elif channel == "ticker":
        book = {} if market.pair.perpetual else {"b": bid, "a": ask}
        yield head | {"e": "24hrTicker", "C": at} | book
    else:
        timeframe = Timeframe.parse(channel.removeprefix("kline_"))
        for opened, *rest in exchange.candles(market, timeframe, 1):
            kline = {"t": opened, "s": head["s"], "i": str(timeframe), "x": False}
            yield {
                "e": "kline",
                "E": at,
                "s": head["s"],
                "k": kline | dict(zip("ohlcv", map(text, rest), strict=True)),
            }
