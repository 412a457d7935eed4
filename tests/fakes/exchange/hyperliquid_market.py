"""What Hyperliquid tells anybody about its markets."""

import re
from decimal import Decimal

from market.clock import Timeframe
from tests.fakes.exchange.engine import Refused
from tests.fakes.exchange.history import day_volume
from tests.fakes.exchange.wire import Routes, text

_INTERVALS = ("1m", "3m", "5m", "15m", "30m", "1h", "2h", "4h", "8h", "12h", "1d", "3d", "1w")


class _ByType(Routes):
    def of(self, request):
        assert (request.method, request.headers["content-type"]) == ("POST", "application/json")
        kind = request.params.get("action", request.params)["type"]
        return self.get(f"{request.path} {kind}", ("unknown", None))


routes = _ByType()


def markets_of(exchange, perpetual=True):
    return [market for market in exchange.engine.markets.values() if market.pair.perpetual is perpetual]


def coin_of(exchange, pair):
    """A contract for a thousand of a coin has a small k."""
    if pair.perpetual:
        return re.sub("^K(?=PEPE)", "k", pair.base)
    return f"@{[market.pair for market in markets_of(exchange, False)].index(pair)}"


def _market(exchange, coin):
    for pair, market in exchange.engine.markets.items():
        if coin_of(exchange, pair) == coin:
            return market
    raise Refused("symbol")


def decimals_of(market):
    return -market.step.adjusted()


@routes("time", "/info exchangeStatus")
def time(exchange, asked):
    return {"specialStatuses": None, "time": exchange.time}


def _context(exchange, market):
    coins = Decimal(day_volume(market, exchange.time))
    prices = {"markPx": market.mark, "midPx": market.bid, "oraclePx": market.bid, "prevDayPx": market.bid}
    day = {"dayBaseVlm": coins, "dayNtlVlm": coins * market.bid, "openInterest": 5000, "funding": 0}
    impact = [text(market.bid * Decimal("0.998")), text(market.ask * Decimal("1.002"))]
    return {name: text(value) for name, value in (prices | day).items()} | {"impactPxs": impact}


@routes("markets", "/info metaAndAssetCtxs")
def perpetuals(exchange, asked):
    universe = [
        {"name": coin_of(exchange, m.pair), "szDecimals": decimals_of(m), "maxLeverage": m.max_leverage}
        | ({} if m.trading else {"isDelisted": True})
        for m in markets_of(exchange)
    ]
    return [
        {"universe": universe, "collateralToken": 0},
        [_context(exchange, m) for m in markets_of(exchange)],
    ]


@routes("markets", "/info spotMetaAndAssetCtxs")
def spot_pairs(exchange, asked):
    markets, tokens, universe = markets_of(exchange, False), [], []
    for index, market in enumerate(markets):
        universe.append({"name": f"@{index}", "index": index, "tokens": [2 * index, 2 * index + 1]})
        for name in (market.pair.base, market.pair.quote):
            tokens.append({"name": name, "index": len(tokens), "szDecimals": decimals_of(market)})
    return [{"universe": universe, "tokens": tokens}, [_context(exchange, m) for m in markets]]


def _levels(market, count):
    """With any wrong price that the ticker is to show on top."""
    sides = [[{"px": text(px), "sz": text(sz), "n": 1} for px, sz in side] for side in market.book(count)]
    for side, name in zip(sides, ("bid", "ask"), strict=True):
        if name in market.shown:
            side[:] = [side[0] | {"px": text(market.shown[name])}]
    return sides


@routes("ticker", "/info l2Book")
def book(exchange, asked):
    market = _market(exchange, asked["coin"])
    levels = _levels(market, 20)
    if exchange.own.wrong_once:
        market.shown = {}
    return {"coin": asked["coin"], "time": exchange.time, "levels": levels}


@routes("candles", "/info candleSnapshot")
def candles(exchange, asked):
    coin, interval, since, until = map(asked["req"].get, ("coin", "interval", "startTime", "endTime"))
    if interval not in _INTERVALS or since < 0:
        raise Refused("shape")
    frame = Timeframe.parse(interval)
    since = max(since, exchange.time - 5000 * frame.ms)  # it keeps no more
    rows = exchange.candles(_market(exchange, coin), frame, 5000, since, until)
    return [
        {"t": at, "T": at + frame.ms - 1, "s": coin, "i": interval, "n": 1}
        | dict(zip("ohlcv", map(text, rest), strict=True))
        for at, *rest in rows
    ]


def within(asked, at):
    return asked["startTime"] <= at <= asked.get("endTime", at)


@routes("rates", "/info fundingHistory")
def rates(exchange, asked):
    return [
        {"coin": asked["coin"], "fundingRate": text(rate), "premium": "0.0", "time": at}
        for at, rate, _ in _market(exchange, asked["coin"]).rates
        if within(asked, at)
    ][:500]


def subscribe(message):
    return [message["subscription"]], {"channel": "subscriptionResponse", "data": message}


def events(exchange, path, topic, market, at):
    if topic["coin"] != coin_of(exchange, market.pair):
        return
    if topic["type"] == "bbo":
        best = [side[0] for side in _levels(market, 1)]
        yield {"channel": "bbo", "data": {"coin": topic["coin"], "time": at, "bbo": best}}
    else:
        span = {"startTime": exchange.time - Timeframe.parse(topic["interval"]).ms, "endTime": exchange.time}
        yield {"channel": "candle", "data": candles(exchange, {"req": topic | span})[-1]}
