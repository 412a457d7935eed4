"""Hyperliquid's perpetuals. Spot pairs are listed and priced, but not traded.

Where its docs are silent the fake takes the harder case, as in accepting a client id twice, or offers both.
"""

import re
from collections import deque
from dataclasses import dataclass, field
from decimal import Decimal
from unittest.mock import patch

from market.clock import DAY
from tests.fakes.exchange.engine import Refused
from tests.fakes.exchange.hyperliquid_market import (
    coin_of,
    decimals_of,
    events,
    markets_of,
    routes,
    subscribe,
    within,
)
from tests.fakes.exchange.hyperliquid_signing import address_of, signed_by
from tests.fakes.exchange.wire import KEY, SECRET, text

__all__ = ["events", "routes", "subscribe"]  # the server asks the dialect for them

ACCOUNT, AGENT = KEY.lower(), address_of(SECRET)
_LIGHT = ("l2Book", "clearinghouseState", "spotClearinghouseState", "orderStatus", "exchangeStatus")
_ROWS_PER_WEIGHT = {"candleSnapshot": 60, "fundingHistory": 20, "userFillsByTime": 20, "userFunding": 20}
_OF_AN_ORDER = {
    "closed": "Trading is halted.",
    "step": "Order has invalid size.",
    "tick": "Price must be divisible by tick size.",
    "minimum": "Order must have minimum value of $10.",
    "funds": "Insufficient margin to place order.",
    "reduce": "Reduce only order would increase position.",
    "crossed": "Invalid TP/SL price.",
    "unmatched": "Order could not immediately match against any resting orders.",
    "gone": "Order was never placed, already canceled, or filled.",
}
_OF_AN_ACTION = {
    "key": f"User or API Wallet {AGENT} does not exist.",
    "clock": "Action already expired",
    "nonce": "Invalid nonce: duplicate nonce 1",
    "band": "Order price cannot be more than 80% away from the reference price",
    "budget": "Too many cumulative requests sent (10001 > 10000) for cumulative volume traded $0.",
    "leverage": "Invalid leverage value",
    "margin mode": "Cannot switch leverage type with open position.",
}
_OF_A_REQUEST = {
    "busy": (429, "null"),
    "maintenance": (502, "<html><h1>502 Bad Gateway</h1></html>"),
    "unsure": (504, "<html><h1>504 Gateway Timeout</h1></html>"),
    "symbol": (500, "null"),
    "shape": (422, "Failed to deserialize the JSON body into the target type"),
}


@dataclass
class State:
    """What only this venue has. It is `exchange.own`."""

    mode: str = "default"  # or "unifiedAccount" or "portfolioMargin"
    testnet: bool = False  # on loopback, where the host does not tell
    agent_named: bool = True
    agent_until: int = 2**42
    agent_of: str = ACCOUNT
    stops_rest: bool = False  # what a triggered stop cannot sell within its limit stays on the book
    wrong_once: bool = False  # a wrong price is shown to one request, though others are queued behind it
    limited: bool = False  # it refuses what passes 1,200 weights in a minute
    most_weight: int = 0  # in any minute so far
    nonces: list = field(default_factory=list)
    weights: deque = field(default_factory=deque)


def open_account(exchange):
    engine, exchange.own = exchange.engine, State()
    engine.clears_exits = engine.takes_duplicates = True
    engine.margin.setdefault("USDC", Decimal(10_000))

    def end_useless_stops(pair):
        """One that triggers with nothing to reduce does not rest."""
        for order in engine.working(pair):
            if order.triggered and order.reduce_only and not engine.held(pair):
                order.status, order.cleared = "canceled", True

    engine.listeners.append(end_useless_stops)


def respond(exchange, request):
    sent, handler = request.params, routes.of(request)[1]
    weight = 60 if sent.get("type") == "userRole" else 2 if sent.get("type") in _LIGHT else 20
    _weigh(exchange, 1 if "action" in sent else weight, refusing=exchange.own.limited)
    if handler is None or not re.fullmatch("0x[0-9a-f]{40}", sent.get("user", ACCOUNT)):
        raise Refused("shape")
    if "action" in sent:
        _authorize(exchange, sent, testnet=exchange.own.testnet or "testnet" in request.host)
        return 200, {"status": "ok", "response": handler(exchange, sent["action"])}
    assert sent.get("user", ACCOUNT) == ACCOUNT or request.action == "key", "it asked about another account"
    reply = handler(exchange, sent)
    if rows := _ROWS_PER_WEIGHT.get(sent["type"]):
        _weigh(exchange, len(reply) // rows)
    return 200, reply


def refusal(request, reason):
    if reason in _OF_AN_ORDER:
        return 200, {"status": "ok", "response": _statuses({"error": f"{_OF_AN_ORDER[reason]} asset=0"})}
    if reason in _OF_AN_ACTION:
        return 200, {"status": "err", "response": _OF_AN_ACTION[reason]}
    return _OF_A_REQUEST[reason]


def _weigh(exchange, weight, *, refusing=False):
    own, now = exchange.own, exchange.engine.now
    while own.weights and own.weights[0][0] <= now - 60_000:
        own.weights.popleft()
    total = weight + sum(earlier for _, earlier in own.weights)
    own.most_weight = max(own.most_weight, total)
    if refusing and total > 1200:
        raise Refused("busy")
    own.weights.append((now, weight))


def _authorize(exchange, sent, testnet):
    nonces, nonce = exchange.own.nonces, sent["nonce"]
    assert sent.keys() <= {"action", "nonce", "signature", "expiresAfter"}
    if not (_approved(exchange) and signed_by(SECRET, sent, testnet=testnet)):
        raise Refused("key")
    if sent.get("expiresAfter", exchange.time) < exchange.time:
        raise Refused("clock")
    too_low = len(nonces) == 100 and nonce < nonces[0]
    if nonce in nonces or too_low or not -2 * DAY.ms < nonce - exchange.time < DAY.ms:
        raise Refused("nonce")
    nonces[:] = sorted([*nonces, nonce])[-100:]


def _approved(exchange):
    engine = exchange.engine
    return engine.can_trade and not engine.can_withdraw and exchange.time < exchange.own.agent_until


def _statuses(status, kind="order"):
    return {"type": kind, "data": {"statuses": [status]}}


# ---- the account


@routes("key", "/info extraAgents")
def agents(exchange, asked):
    own = exchange.own
    listed = _approved(exchange) and own.agent_named and asked["user"] == own.agent_of
    return [{"name": "desk", "address": AGENT, "validUntil": own.agent_until}] * listed


@routes("key", "/info userRole")
def role(exchange, asked):
    if asked["user"] == AGENT and _approved(exchange):
        return {"role": "agent", "data": {"user": exchange.own.agent_of}}
    funded = asked["user"] == ACCOUNT or (asked["user"] == AGENT and exchange.engine.can_withdraw)
    return {"role": "user" if funded else "missing"}


@routes("mode", "/info userAbstraction")
def mode(exchange, asked):
    return f'"{"portfolioMargin" if exchange.unfit_account else exchange.own.mode}"'


@routes("fee", "/info userFees")
def fee(exchange, asked):
    return {"userCrossRate": text(markets_of(exchange)[0].fee), "userAddRate": "0.00015"}


@routes("balance", "/info clearinghouseState")
def positions(exchange, asked):
    held = [
        {"coin": coin_of(exchange, m.pair), "szi": text(m.position), "entryPx": text(m.entry)}
        | {"leverage": {"type": "isolated" if m.isolated else "cross", "value": m.leverage}}
        | {"liquidationPx": text(round(m.liquidation, 8)) if m.isolated else None}
        for m in markets_of(exchange)
        if m.position
    ]
    free = exchange.engine.free_margin("USDC") if exchange.own.mode == "default" else 0
    rows = [{"type": "oneWay", "position": position} for position in held]
    return {"assetPositions": rows, "withdrawable": text(free), "time": exchange.time}


@routes("balance", "/info spotClearinghouseState")
def spot_balances(exchange, asked):
    engine = exchange.engine
    total, free = (
        (engine.margin["USDC"], engine.free_margin("USDC")) if exchange.own.mode != "default" else (0, 0)
    )
    return {"balances": [{"coin": "USDC", "token": 0, "total": text(total), "hold": text(total - free)}]}


def _order(exchange, order):
    waits, size = (
        bool(order.trigger and not order.triggered),
        order.filled if order.trimmed else order.quantity,
    )
    at_market = order.at_market or not order.limit
    kind = ("Stop " if order.trigger else "") + ("Market" if at_market else "Limit")
    condition = f"Price {'above' if order.buys else 'below'} {order.trigger}" if waits else "Triggered"
    return {
        "coin": coin_of(exchange, order.pair),
        "side": "B" if order.buys else "A",
        "limitPx": text(order.limit or order.trigger or exchange.engine.markets[order.pair].bid),
        "sz": text(size - order.filled),
        "origSz": text(size),
        "oid": order.id,
        "cloid": f"0x{order.client_id}" if re.fullmatch("[0-9a-f]{32}", order.client_id) else None,
        "timestamp": order.at,
        "isTrigger": waits,
        "triggerPx": text(order.trigger) if waits else "0.0",
        "triggerCondition": condition if order.trigger else "N/A",
        "children": [],
        "isPositionTpsl": False,
        "reduceOnly": order.reduce_only,
        "orderType": kind,
        "tif": None if waits else "Ioc" if order.ioc else "Gtc",
    }


def _status(exchange, order):
    if order.working:
        return "triggered" if order.triggered and exchange.engine.stops_stall else "open"
    if order.status == "expired" and (order.filled or order.ioc):
        return "filled" if order.filled else "iocCancelRejected"
    return "reduceOnlyCanceled" if order.cleared or order.status == "expired" else order.status


@routes("find", "/info orderStatus")
def find(exchange, asked):
    if isinstance(key := asked["oid"], str) and not re.fullmatch("0x[0-9a-f]{32}", key):
        raise Refused("shape")
    order = exchange.find(client_id=key[2:]) if isinstance(key, str) else exchange.find(id=key)
    if order is None:
        return {"status": "unknownOid"}
    found = {"order": _order(exchange, order), "status": _status(exchange, order)}
    return {"status": "order", "order": found | {"statusTimestamp": order.updated_at}}


@routes("open", "/info frontendOpenOrders")
def open_orders(exchange, asked):
    return [_order(exchange, order) for order in reversed(exchange.engine.working())]


@routes("trades", "/info userFillsByTime")
def fills(exchange, asked):
    forced = {"liquidation": {"liquidatedUser": ACCOUNT, "markPx": "1.0", "method": "market"}}
    return [
        {
            "coin": coin_of(exchange, trade.order.pair),
            "px": text(trade.price),
            "sz": text(trade.quantity),
            "side": "B" if trade.order.buys else "A",
            "time": trade.at,
            "oid": trade.order.id,
            "tid": trade.id,
            "crossed": True,
            "fee": text(trade.fee),
            "feeToken": trade.fee_coin,
        }
        | (forced if trade.order.client_id.startswith("autoclose") else {})
        for trade in exchange.trades()
        if within(asked, trade.at)
    ][:2000]


@routes("funding", "/info userFunding")
def funding(exchange, asked):
    return [
        {
            "time": paid.at,
            "hash": "0x" + "0" * 64,
            "delta": {"type": "funding", "coin": coin_of(exchange, paid.pair), "usdc": text(paid.amount)},
        }
        for paid in exchange.engine.payments
        if within(asked, paid.at)
    ][:500]


# ---- actions


def _number(sent):
    """With a trailing zero, the exchange would hash another text than was signed."""
    if not (isinstance(sent, str) and re.fullmatch(r"(0|[1-9]\d*)(\.\d*[1-9])?", sent)):
        raise Refused("key" if isinstance(sent, str) else "shape")
    return Decimal(sent)


def _price(market, sent):
    _, digits, exponent = (price := _number(sent)).as_tuple()
    if exponent < 0 and (len(digits) > 5 or -exponent > 6 - decimals_of(market)):
        raise Refused("tick")
    return price


@routes("place", "/exchange order")
def place(exchange, action):
    assert action.keys() == {"type", "orders", "grouping"} and action["grouping"] == "na", action
    [sent], engine = action["orders"], exchange.engine
    market, stop, sign = markets_of(exchange)[sent["a"]], sent["t"].get("trigger"), 1 if sent["b"] else -1
    if not re.fullmatch("0x[0-9a-f]{32}", sent["c"]) or not (
        stop or sent["t"]["limit"]["tif"] in ("Ioc", "Gtc")
    ):
        raise Refused("shape")
    size, limit, trigger = (
        _number(sent["s"]),
        _price(market, sent["p"]),
        stop and _price(market, stop["triggerPx"]),
    )
    if stop and not (sent["r"] and stop["tpsl"] == "sl" and (limit - trigger) * sign >= 0):
        raise Refused("crossed")
    if not stop and abs(limit / market.mark - 1) > Decimal("0.8"):
        raise Refused("band")
    if size * limit < 10 and not (sent["r"] and size >= abs(market.position)):
        engine.refusals += 1
        raise Refused("minimum")
    ioc = not exchange.own.stops_rest if stop else sent["t"]["limit"]["tif"] == "Ioc"
    terms = {"limit": limit, "trigger": trigger, "ioc": ioc, "reduce_only": sent["r"]}
    with patch.object(market, "tick", Decimal("1e-6")):  # it has no fixed tick
        order = engine.place(market.pair, sent["b"], size, client_id=sent["c"][2:], **terms)
    order.at_market = bool(stop and stop["isMarket"])
    named = {"oid": order.id, "cloid": sent["c"]}
    if order.working:
        return _statuses({"resting": named})
    if not order.filled:
        raise Refused("unmatched")
    return _statuses(
        {"filled": named | {"totalSz": text(order.filled), "avgPx": text(order.cost / order.filled)}}
    )


@routes("cancel", "/exchange cancel")
def cancel(exchange, action):
    [sent] = action["cancels"]
    if not isinstance(sent["o"], int):
        raise Refused("shape")
    order = exchange.engine.find(id=sent["o"])
    exchange.engine.cancel(order if order and order.pair == markets_of(exchange)[sent["a"]].pair else None)
    return _statuses("success", "cancel")


@routes("leverage", "/exchange updateLeverage")
def leverage(exchange, action):
    market = markets_of(exchange)[action["asset"]]
    if not (isinstance(action["leverage"], int) and 1 <= action["leverage"] <= market.max_leverage):
        raise Refused("leverage")
    if market.position and market.isolated == action["isCross"]:
        raise Refused("margin mode")
    market.isolated, market.leverage = not action["isCross"], action["leverage"]
    return {"type": "default"}
