"""Makes every kind of request that the desk can make of a venue, and keeps each with its reply."""

from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

from market.clock import DAY, TIMEFRAMES
from market.data.exchange import connect, load_markets
from market.pairs import Side, exact
from tests.fakes.exchange.account import open_account
from tests.markets import NOW
from trading.broker import StopMove
from trading.model.order import OrderStatus, Role


async def tour(kind):
    """Gives the venue's fake, and each (request, (status, reply))."""
    async with open_account(kind) as live:
        talk, respond = [], live.exchange.respond

        def noting(request):
            talk.append((request, respond(request)))
            return talk[-1][1]

        live.exchange.respond = noting
        live.move(100)  # off the hour, when the feed would wait for each last candle to settle
        await _market_data(live)
        await live.broker.check([live.pair])
        await live.broker.vet(live.pair)
        await live.broker.instrument(live.pair)
        for side in Side if live.pair.perpetual else [Side.LONG]:
            await _trade(live, side)
        await _stopped_out(live)
        await _history(live)
        if live.exchange.venue == "hyperliquid":
            await _rest_of_hyperliquid(live)
    return live.exchange, talk


async def _market_data(live):
    perpetual = replace(live.pair, perpetual=True)
    if any(
        action == "rates" for action, _ in live.exchange.dialect.routes.values()
    ):  # even beside spot alone
        market = live.engine.markets.get(perpetual) or live.engine.add(perpetual)
        market.rates = [(live.engine.now - 1000, exact("0.0001"), market.bid)]
        market.interest = [(live.engine.now - 3_600_000, 5000.0)]
    await live.feed.refresh()
    await live.feed.quote(live.pair)
    await live.feed.instrument(live.pair)
    assert live.pair in await live.feed.day_turnovers(live.pair.quote, perpetual=live.pair.perpetual)
    await live.feed.order_book(live.pair)
    await live.feed.derivatives(live.pair)
    for timeframe in TIMEFRAMES:
        await live.feed.candles(live.pair, timeframe)
    await live.feed.view(live.pair, DAY)
    await live.feed.forming(live.pair, DAY)
    await live.feed.history(live.pair, NOW - timedelta(days=2))
    await live.feed.bars_since(live.pair, NOW - timedelta(hours=2))
    await live.feed.candles_between(live.pair, NOW - timedelta(days=400), NOW - timedelta(days=390), 100)
    if live.pair.perpetual:
        await live.feed.funding_rates(live.pair, NOW - timedelta(days=1))


async def _trade(live, side):
    """An entry with more fills than a page, a stop that is moved, and both kinds of sale."""

    def order(role, quantity, gain):
        return live.order(role, quantity, 100 + exact(gain) * side.sign, side)

    async def send(order, expected):
        order = order.updated(await live.broker.place(order))
        assert order.status is expected, order
        return order

    live.market.depth = [(0, "0.016")] * 125
    entry = await send(order(Role.ENTRY, 2, "0.5"), OrderStatus.FILLED)
    live.market.depth = None
    for checked in (order(Role.ENTRY, 2, "0.5"), order(Role.STOP, 1, -5)):
        await live.broker.validate(checked)
    stop = await send(order(Role.STOP, "1.9", -5), OrderStatus.OPEN)
    for sent in (entry, stop, order(Role.EXIT, 1, 0), order(Role.STOP, 1, -5)):  # the last two never were
        await live.broker.look_up(replace(sent, exchange_id=None, fills=()))
    owners = live.engine.place(live.pair, True, 1, limit=90)
    await live.broker.open_orders(live.pair)
    await live.broker.open_stops([live.pair])
    await live.broker.holdings([live.pair])
    live.engine.cancel(owners)
    if live.pair.perpetual:
        live.engine.fund(live.pair, "0.0001")
    match live.broker.rules(live.pair).stop_move:
        case StopMove.AMEND:
            await live.broker.amend(stop, order(Role.AMEND, "1.9", -4))
            await live.broker.amend(stop, order(Role.AMEND, 1, -3))
        case StopMove.REPLACE:
            for limit in (None, exact(99)):
                await live.broker.replace(stop, replace(order(Role.EXIT, "0.1", 0), limit=limit))
                stop = await send(order(Role.STOP, 1, -5), OrderStatus.OPEN)
            moved = order(Role.STOP, 1, -3)
            stop = moved.updated((await live.broker.replace(stop, moved))[1])
    await live.broker.cancel(stop)
    await send(replace(order(Role.EXIT, 1, 0), limit=exact(100 - side.sign)), OrderStatus.FILLED)
    await send(order(Role.EXIT, 1 if live.pair.perpetual else "0.7", 0), OrderStatus.FILLED)


async def _stopped_out(live):
    """One stop is cancelled after it has triggered, and one fills and is looked up weeks later."""
    stop = await live.protect()
    live.engine.stops_stall = True
    live.move(94)
    await live.broker.cancel(await live.seen(stop))
    live.engine.stops_stall = False
    stop = await live.send(Role.STOP, 1, 93)
    live.move(92)
    live.move(92, days=10)
    await live.seen(stop)


async def _history(live):
    if live.pair.perpetual:
        live.engine.liquidate(live.pair)
        await live.broker.funding(SimpleNamespace(pair=live.pair, funded_until=NOW))
    for order_id in {trade.order_id for trade in await live.broker.trades(live.pair, NOW)}:
        await live.broker.client_id_of(live.pair, order_id)


async def _rest_of_hyperliquid(live):
    """Its other kinds of account and key take other requests, and so does paper trading on spot."""
    live.exchange.own.mode, live.exchange.own.agent_named = "unifiedAccount", False
    live.move(100, hours=1)
    await live.broker.check([live.pair])
    spot = live.engine.add(replace(live.pair, perpetual=False)).pair
    async with connect("hyperliquid", [spot], url=live.exchange.url) as client:
        await load_markets(client)
