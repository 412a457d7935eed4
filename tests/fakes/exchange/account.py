"""A broker on a fake exchange, and the few words that tests need to drive it."""

from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import timedelta

from market.clock import ManualClock
from market.data.exchange import connect
from market.data.live import ExchangeFeed
from market.pairs import Pair, Side, exact
from tests.fakes.exchange import CREDENTIALS, FakeExchange
from tests.markets import NOW
from trading.model.order import Order, Role, new_client_id
from trading.simulation.paper import PaperBroker
from trading.venues import VENUES, open_venue

SOL, PERPETUAL = Pair("SOL", "USDT"), Pair("SOL", "USDT", perpetual=True)
LIVE = [name for name, venue in VENUES.items() if venue.spot]
LIVE += [f"{name} perpetual" for name, venue in VENUES.items() if venue.perpetuals]


def pair_of(kind, coin="SOL"):
    """`kind` is a venue, perhaps followed by "perpetual"."""
    return Pair(coin, "USDC" if kind == "hyperliquid perpetual" else "USDT", perpetual=" " in kind)


@dataclass
class Account:
    exchange: FakeExchange
    broker: object
    feed: ExchangeFeed
    clock: ManualClock
    pair: Pair

    @property
    def engine(self):
        return self.exchange.engine

    @property
    def market(self):
        return self.engine.markets[self.pair]

    def order(self, role, quantity, price, side=Side.LONG):
        return Order(new_client_id(), self.pair, side, role, exact(quantity), exact(price), self.clock.now())

    async def send(self, *terms):
        order = self.order(*terms)
        return order.updated(await self.broker.place(order))

    async def buy(self, quantity=2):
        return await self.send(Role.ENTRY, quantity, "100.5")

    async def protect(self):
        """Buys 2 at 100, and gives a stop at 95 for 1.9 of them."""
        await self.buy()
        return await self.send(Role.STOP, "1.9", 95)

    async def seen(self, order):
        return order.updated(await self.broker.look_up(order))

    def move(self, price, **later):
        self.clock.time += timedelta(**later or {"seconds": 5})
        self.engine.move(self.pair, price)


@asynccontextmanager
async def open_account(kind, *, credentials=CREDENTIALS, testnet=False, price=100, **terms):
    """`kind` is "paper" or a venue, perhaps followed by "perpetual"."""
    name, pair, clock = kind.split()[0], pair_of(kind), ManualClock(NOW)
    async with FakeExchange("binance" if name == "paper" else name, clock=clock) as exchange:
        exchange.engine.add(pair, price, **terms)
        client = connect(exchange.venue, [pair], url=exchange.url)
        client.enableRateLimit = False
        feed = ExchangeFeed(client, clock)
        if name == "paper":
            broker = PaperBroker(feed, clock)
        else:
            where = {"url": exchange.url, "testnet": testnet, "markets": client}
            broker = open_venue(name, [pair], feed, clock, credentials=credentials, **where)
            broker.client.enableRateLimit, broker.pauses = False, (0, 0)
        try:
            yield Account(exchange, broker, feed, clock, pair)
        finally:
            await feed.close()
            if name != "paper":
                await broker.close()
