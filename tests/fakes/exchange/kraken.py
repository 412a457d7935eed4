"""Kraken spot."""

import uuid
from base64 import b64decode, b64encode
from datetime import datetime
from hashlib import sha256
from hmac import digest

from market.clock import Timeframe, from_ms, to_ms
from tests.fakes.exchange.engine import Refused
from tests.fakes.exchange.history import day_volume
from tests.fakes.exchange.wire import KEY, SECRET, Routes, book_sides, market_named, text

routes = Routes()
PAGE = 50
_LEGACY = {"BTC": "XXBT", "ETH": "XETH", "USD": "ZUSD"}
_ERRORS = {
    "symbol": "EQuery:Unknown asset pair",
    "closed": "EService:Market in cancel_only mode",
    "step": "EGeneral:Invalid arguments:volume",
    "tick": "EOrder:Invalid price:Invalid price argument",
    "minimum": "EOrder:Cost minimum not met",
    "band": "EOrder:Invalid price",
    "barred": "EAccount:Invalid permissions:USDT trading restricted for DE.",
    "funds": "EOrder:Insufficient funds",
    "crossed": "EGeneral:Invalid arguments:price",
    "duplicate": "EOrder:cl_ord_id not unique",
    "gone": "EOrder:Unknown order",
    "clock": "EAPI:Invalid nonce",
    "key": "EAPI:Invalid key",
    "busy": "EAPI:Rate limit exceeded",
    "maintenance": "EService:Unavailable",
    "unsure": "EService:Deadline elapsed",
}


def respond(exchange, request):
    if "/private/" in request.path:
        nonce = request.params["nonce"]
        signed = request.path.encode() + sha256((nonce + request.body).encode()).digest()
        expected = b64encode(digest(b64decode(SECRET), signed, "sha512")).decode()
        if (request.headers["api-key"], request.headers["api-sign"]) != (KEY, expected):
            raise Refused("key")
        if int(nonce) <= exchange.nonce:
            raise Refused("clock")
        exchange.nonce = int(nonce)
        _count(exchange, request.path.rpartition("/")[2])
    return 200, {"error": [], "result": routes.of(request)[1](exchange, request.params)}


def _count(exchange, method):
    """A new account's call counter: 15 at most, less a third each second. Orders are counted apart."""
    if exchange.counter is None or method in ("AddOrder", "AmendOrder", "CancelOrder"):
        return
    count, at = exchange.counter or (0, exchange.time)
    count = max(0, count - (exchange.time - at) / 3000) + (
        2 if method in ("TradesHistory", "QueryTrades") else 1
    )
    if count > 15:
        raise Refused("busy")
    exchange.counter = count, exchange.time


def refusal(request, reason):
    return 200, {"error": [_ERRORS[reason]]}


def name(pair):
    return (pair.base + pair.quote).replace("BTC", "XBT")


def _market(exchange, asked):
    return market_named(exchange.engine, asked["pair"], name)


@routes("time", "GET /0/public/Time")
def time(exchange, asked):
    return {"unixtime": exchange.time // 1000}


@routes("markets", "GET /0/public/AssetPairs")
def markets(exchange, asked):
    return {
        name(pair): {
            "altname": name(pair),
            "base": _LEGACY.get(pair.base, pair.base),
            "quote": _LEGACY.get(pair.quote, pair.quote),
            "pair_decimals": -market.tick.adjusted(),
            "lot_decimals": -market.step.adjusted(),
            "ordermin": text(market.min_quantity),
            "costmin": text(market.min_value),
            "status": "online" if market.trading else "cancel_only",
        }
        for pair, market in exchange.engine.markets.items()
    }


@routes("markets", "GET /0/public/Assets")
def assets(exchange, asked):
    steps = {pair.base: market.credited or market.step for pair, market in exchange.engine.markets.items()}
    coins = {pair.quote: 8 for pair in exchange.engine.markets} | {
        c: -step.adjusted() for c, step in steps.items()
    }
    return {
        _LEGACY.get(coin, coin): {
            "altname": coin.replace("BTC", "XBT"),
            "decimals": decimals,
            "status": "enabled",
        }
        for coin, decimals in coins.items()
    }


@routes("fee", "POST /0/private/TradeVolume")
def fee(exchange, asked):
    rate = {asked["pair"]: {"fee": text(_market(exchange, asked).fee * 100)}}
    return {"currency": "ZUSD", "volume": "0", "fees": rate, "fees_maker": rate}


@routes("ticker", "GET /0/public/Ticker")
def ticker(exchange, asked):
    """One unknown pair spoils the whole list."""
    found = {}
    for each in asked["pair"].split(",") if "pair" in asked else map(name, exchange.engine.markets):
        market = market_named(exchange.engine, each, name)
        bid, ask, last = map(text, market.ticker)
        found[each] = {"a": [ask, "1", "1.000"], "b": [bid, "1", "1.000"], "c": [last, "1"]}
        found[each] |= {"v": [text(day_volume(market, exchange.time))] * 2, "p": [last, last]}
    return found


@routes("book", "GET /0/public/Depth")
def book(exchange, asked):
    levels = min(int(asked.get("count", 100)), 500)
    return {asked["pair"]: book_sides(_market(exchange, asked), levels, more=[exchange.time // 1000])}


@routes("candles", "GET /0/public/OHLC")
def candles(exchange, asked):
    rows = exchange.candles(_market(exchange, asked), Timeframe(int(asked["interval"])), 720)
    return {
        asked["pair"]: [
            [at // 1000, *map(text, prices), "0", text(volume), 1] for at, *prices, volume in rows
        ]
    }


def _order(order, asked):
    kind, side = order.kind.replace("stop", "stop-loss").split()
    price, second = text(order.trigger or order.limit), text(order.limit if order.trigger else 0)
    kind += "-limit" * bool(order.trigger and order.limit)
    ended = "canceled" if order.ioc and order.status == "expired" else order.status
    shown = {
        "userref": 0,
        "status": {"triggered": "open", "filled": "closed", "rejected": "canceled"}.get(ended, ended),
        "opentm": order.at / 1000,
        "descr": {
            "pair": name(order.pair),
            "type": side,
            "ordertype": kind,
            "price": price,
            "price2": second,
        },
        "vol": text(order.quantity),
        "vol_exec": text(order.filled),
        "cost": text(order.cost),
        "misc": "stopped" if order.triggered else "",
        "oflags": "fciq",
    }
    shown["cl_ord_id"] = str(uuid.UUID(order.client_id)) if len(order.client_id) == 32 else None
    if order.trades and asked.get("trades", "").lower() == "true":
        shown["trades"] = [f"T{trade.id}" for trade in order.trades]
    return shown


def _listed(orders, asked):
    wanted = [order for order in orders if asked.get("cl_ord_id", order.client_id) == order.client_id]
    return {f"O{order.id}": _order(order, asked) for order in wanted}


@routes("place", "POST /0/private/AddOrder")
def place(exchange, asked):
    kind, engine = asked["ordertype"], exchange.engine
    if not engine.can_trade:
        raise Refused("key")
    if "deadline" in asked and to_ms(datetime.fromisoformat(asked["deadline"])) < exchange.time:
        raise Refused("unsure")
    engine.fees_in = "quote" if asked.get("oflags") == "fciq" else "received"
    order = engine.place(
        _market(exchange, asked).pair,
        asked["type"] == "buy",
        asked["volume"],
        limit=asked["price"] if kind == "limit" else None,
        trigger=asked["price"] if kind == "stop-loss" else None,
        ioc=asked.get("timeinforce") == "IOC",
        client_id=asked.get("cl_ord_id"),
        only_check=asked.get("validate") == "true",  # any other spelling places it
    )
    described = {"descr": {"order": f"{asked['type']} {asked['volume']} {asked['pair']} @ market"}}
    return described | ({"txid": [f"O{order.id}"]} if order else {})


@routes("amend", "POST /0/private/AmendOrder")
def amend(exchange, asked):
    order = exchange.engine.find(id=asked["txid"][1:])
    exchange.engine.amend(order, asked.get("order_qty"), asked.get("trigger_price"))
    return {"amend_id": f"A{order.id}"}


@routes("cancel", "POST /0/private/CancelOrder")
def cancel(exchange, asked):
    exchange.engine.cancel(exchange.engine.find(id=asked["txid"][1:]))
    return {"count": 1}


@routes("find", "POST /0/private/QueryOrders")
def find(exchange, asked):
    return _listed(filter(None, (exchange.find(id=key[1:]) for key in asked["txid"].split(","))), asked)


@routes("open", "POST /0/private/OpenOrders")
def open_orders(exchange, asked):
    return {"open": _listed(exchange.engine.working(), asked)}


@routes("find", "POST /0/private/ClosedOrders")
def closed_orders(exchange, asked):
    return {
        "closed": _listed(
            [order for order in exchange.engine.orders if not (order.working or exchange.denies(order))],
            asked,
        )
    }


def _trade(trade):
    order = trade.order
    fee = (
        trade.fee if trade.fee_coin == order.pair.quote else trade.fee * trade.price
    )  # always shown in quote
    sizes = {"price": text(trade.price), "vol": text(trade.quantity), "fee": text(fee)}
    side = "buy" if order.buys else "sell"
    return sizes | {
        "ordertxid": f"O{order.id}",
        "pair": name(order.pair),
        "time": trade.at / 1000,
        "type": side,
    }


@routes("trades", "POST /0/private/QueryTrades")
def order_trades(exchange, asked):
    return {f"T{t.id}": _trade(t) for t in exchange.trades() if f"T{t.id}" in asked["txid"].split(",")}


@routes("trades", "POST /0/private/TradesHistory")
def trades(exchange, asked):
    found = [t for t in exchange.trades() if int(asked["start"]) < t.at / 1000 <= int(asked["end"])]
    return {"trades": {f"T{trade.id}": _trade(trade) for trade in found[::-1][:PAGE]}, "count": len(found)}


@routes("balance", "POST /0/private/BalanceEx")
def balance(exchange, asked):
    engine = exchange.engine
    shown = {}
    for coin, total in engine.spot.items():
        key = f"{coin.replace('BTC', 'XBT')}.F" if coin in exchange.rewards else _LEGACY.get(coin, coin)
        shown[key] = {"balance": text(total), "hold_trade": text(engine.locked(coin))}
    return shown


@routes("key", "POST /0/private/GetApiKeyInfo")
def key(exchange, asked):
    engine, reading = exchange.engine, ["query-funds", "query-open-trades", "query-closed-trades"]
    more = ["modify-trades", "close-trades"] * engine.can_trade + ["withdraw-funds"] * engine.can_withdraw
    return {"permissions": reading + more}


def subscribe(message):
    asked = message["params"]
    topics = [(symbol, asked.get("interval")) for symbol in asked["symbol"]]
    return topics, {"method": "subscribe", "success": True, "req_id": message["req_id"]}


def events(exchange, path, topic, market, at):
    symbol, minutes = topic
    if symbol != str(market.pair):
        return
    head = {"symbol": symbol, "timestamp": _iso(at)}
    if minutes is None:
        prices = dict(zip(("bid", "ask", "last"), map(float, market.ticker), strict=True))
        yield {"channel": "ticker", "type": "update", "data": [head | prices]}
        return
    for opened, *rest in exchange.candles(market, Timeframe(minutes), 1):
        bar = dict(zip(("open", "high", "low", "close", "volume"), rest, strict=True))
        yield {
            "channel": "ohlc",
            "type": "update",
            "data": [head | bar | {"interval": minutes, "interval_begin": _iso(opened)}],
        }


def _iso(ms):
    return f"{from_ms(ms):%Y-%m-%dT%H:%M:%S.%f}Z"
