"""The USD-M endpoints that freqtrade needs and the desk does not. Importing this adds them to the fake."""

from tests.fakes.exchange import binance
from tests.fakes.exchange.binance import name, routes
from tests.fakes.exchange.engine import MAINTENANCE_MARGIN
from tests.fakes.exchange.wire import text

routes("candles", "GET /fapi/v1/markPriceKlines")(binance.candles)


@routes("margin", "GET /fapi/v1/leverageBracket")
def brackets(exchange, request):
    only = {"bracket": 1, "initialLeverage": 50, "notionalFloor": 0, "notionalCap": 10**7, "cum": 0}
    only["maintMarginRatio"] = float(MAINTENANCE_MARGIN)
    return [{"symbol": name(pair), "brackets": [only]} for pair in exchange.engine.markets]


@routes("positions", "GET /fapi/v3/positionRisk")
def positions(exchange, request):
    def described(market):
        margin, gain = abs(market.position) * market.entry / market.leverage, market.bid - market.entry
        figures = {
            "positionAmt": market.position,
            "entryPrice": market.entry,
            "markPrice": market.bid,
            "unRealizedProfit": market.position * gain,
            "liquidationPrice": market.liquidation,
            "notional": market.position * market.bid,
            "isolatedWallet": margin,
            "isolatedMargin": margin + market.position * gain,
            "initialMargin": margin,
            "maintMargin": abs(market.position) * market.bid * MAINTENANCE_MARGIN,
        }
        head = {"symbol": name(market.pair), "positionSide": "BOTH", "marginAsset": market.pair.quote}
        return head | {key: text(value) for key, value in figures.items()} | {"updateTime": exchange.time}

    return [described(market) for market in exchange.engine.markets.values() if market.position]
