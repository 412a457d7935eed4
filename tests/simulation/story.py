"""One seeded run: the owner trades, the market moves, and things go wrong."""

import io
import logging
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from random import Random

from bot.desk import manage
from bot.desk.mismatches import accept
from market.pairs import exact
from tests.fakes.exchange.engine import Refused
from tests.simulation import conditions
from tests.simulation.conditions import ours, require
from tests.simulation.exchange import Line
from tests.simulation.world import ETH, PERP, SOL, World
from trading.venues import VENUES

STEPS = 50
REQUESTS = ("place", "cancel", "look_up", "standing", "holdings", "resting", "trades", "funding")
ON_THE_WIRE = ("lost reply", "5xx", "garbled", "unsure", "lost request", "maintenance", "busy", "late")
ACTIONS = ("place", "place", "cancel", "find", "trades", "balance")
USUAL = {"approve": 7, "drift": 8, "reach": 3, "manage": 6, "cycle": 4, "funding": 1, "own_trade": 1}
TROUBLE = {
    "network": 7,
    "outage": 1,
    "kill": 2,
    "disk": 1,
    "downtime": 1,
    "book": 2,
    "drop": 1,
    "meddle": 1.5,
}


async def run_seed(seed, folder, trace=lambda line: None, venue=None):
    """Raises `Violation`, or gives the notices.

    Every tenth seed is calm, and must raise no alarm. One in 25 goes through ccxt and a venue's wire format;
    with a `venue`, all do.
    """
    if seed % 25 == 1:
        venue = venue or list(VENUES)[seed // 25 % len(VENUES)]
    log, root = io.StringIO(), logging.getLogger()
    root.addHandler(handler := logging.StreamHandler(log))
    try:
        async with World(folder, venue) as world:
            try:
                await Story(world, Random(seed), calm=seed % 10 == 0, trace=trace).tell()
            finally:
                trace("\n".join(("", *world.told(), "", *map(str, world.engine.orders))))
            conditions.discreet(world, log.getvalue())
            return world.told()
    finally:
        root.removeHandler(handler)


class Story:
    """The owner has SOL of their own, and meddles with the desk's ETH and its perpetual."""

    def __init__(self, world, random, *, calm, trace):
        self.world, self.engine, self.random, self.calm, self.trace = world, world.engine, random, calm, trace
        self.own, self.own_cash = Decimal(3), Decimal(0)
        self.engine.spot["SOL"] = self.own
        self.engine.fees_in = random.choice(("received", "received", "quote"))
        self.owners_orders = [self.engine.place(SOL, False, 1, limit=10_000)]
        world.line.unlisted_for = timedelta(seconds=random.choice((5, 15, 90)))

    async def tell(self):
        world, events = self.world, USUAL if self.calm else USUAL | TROUBLE
        for name in self.random.choices(list(events), list(events.values()), k=STEPS):
            await world.wait(self.random.choice((1, 1, 2, 5)))
            before = len(world.machine.steps)
            await getattr(self, name)()
            self.trace(f"{world.clock.now():%T} {name}: {', '.join(world.machine.steps[before:])}")
            conditions.always(world, self.owners_orders)
        await self.recover()
        await self.judge()
        await world.run(*(manage.close(world.desk, p.id) for p in await world.desk.store.ledger.active()))
        await world.cycle(60, times=2)
        require(not await world.desk.store.ledger.active(), "closes when told", "a position is left")
        await self.judge()
        alarms = world.told("unprotected", "outage", "mismatch", "stalled", "stop lost", "outside")
        require(not (self.calm and alarms), "no false alarms", alarms)
        require(len(world.told("outage")) == len(world.told("outage over")), "an outage has two ends", alarms)

    async def judge(self):
        conditions.always(self.world, self.owners_orders)
        await conditions.guarded(self.world, alerts_count=False)
        await conditions.reconciled(self.world, {SOL: self.own}, self.own_cash)

    async def recover(self):
        world = self.world
        world.mend()
        world.line.down, world.feed.silent, self.engine.stops_stall = set(), False, False
        for market in self.engine.markets.values():
            market.depth = None
        await world.cycle(36, times=4)
        await world.cycle(16 * 60, times=2)

    def beside(self):
        """Whatever else the desk may be doing at the same moment."""
        return self.world.duties() if self.random.random() < 0.3 else ()

    def jump(self, pair, share):
        price = self.engine.markets[pair].bid * (1 + exact(round(share, 4)))
        self.engine.move(pair, min(max(round(price, 2), 60), 160))

    async def position(self):
        active = await self.world.desk.store.ledger.active()
        return self.random.choice(active) if active else None

    async def approve(self):
        world, random = self.world, self.random
        held = {position.pair for position in await world.desk.store.ledger.active()}
        [pair] = random.choices(self.world.pairs, [1 if pair in held else 10 for pair in self.world.pairs])
        if world.feed.silent or world.machine.fails_in is not None:
            return
        exits = random.choice(({}, {}, {"take": Decimal("0.5"), "trail": Decimal(2)}))
        card = await world.card(
            pair, random.choice(pair.sides), random.choice(("0.02", "0.04")), "0.06", **exits
        )
        await world.run(*(world.tap(card) for _ in range(random.choice((1, 1, 2)))), *self.beside())

    async def drift(self):
        for pair in self.world.pairs:
            self.jump(pair, self.random.gauss(0, 0.012))
        await self.world.run(*map(self.world.show, self.world.pairs), *self.beside())

    async def reach(self):
        """Price touches a level, or gaps past it."""
        if position := await self.position():
            level = self.random.choice((position.exits.stop, position.exits.target or position.entry))
            share = level / self.engine.markets[position.pair].bid - 1
            self.jump(position.pair, float(share) * self.random.choice((1.01, 1.1, 2)))
            await self.world.run(self.world.show(position.pair), *self.beside())

    async def manage(self):
        if (position := await self.position()) is None:
            return
        desk, price = self.world.desk, self.engine.markets[position.pair].bid
        stop = price * (1 - position.side.sign * exact(self.random.choice((0.003, 0.01, 0.03))))
        wishes = (
            lambda: manage.close(desk, position.id),
            lambda: manage.close_half(desk, position.id, position.sellable),
            lambda: manage.move_stop(desk, position, stop),
            lambda: manage.move_stop(desk, position, stop),
            lambda: manage.break_even(desk, position),
            lambda: manage.trail(desk, position, price / 50),
        )
        chosen = self.random.choices(wishes, k=self.random.choice((1, 1, 2)))
        await self.world.run(*(wish() for wish in chosen), *self.beside())

    async def cycle(self):
        world = self.world
        await world.cycle(self.random.choice((5, 5, 25, 61)))
        for position in await world.desk.store.ledger.unfinished():
            if position.doubt and self.random.random() < 0.7:
                await world.run(accept(world.desk, position.id, position.doubt))
        world.machine.fails_in = None

    async def funding(self):
        if PERP in self.world.pairs:
            self.engine.fund(PERP, self.random.choice(("0.0001", "0.0003", "-0.0002")))

    async def own_trade(self):
        buys, cash = self.own < 2 or self.random.random() < 0.5, self.engine.spot["USDT"]
        self.own += conditions.change(self.engine.place(SOL, buys, "0.5"))
        self.own_cash += self.engine.spot["USDT"] - cash

    async def network(self):
        def lurch():
            self.jump(self.random.choice(self.world.pairs), self.random.choice((-0.05, 0.05)))

        for name in self.random.choices(
            REQUESTS, (5, 3, 3, 0.5, 1, 0.3, 0.7, 0.3), k=self.random.randint(1, 5)
        ):
            self.world.line.faults[name].append(self.random.choice((*Line.FAULTS, lurch, None)))
        if self.world.exchange:
            self.world.exchange.fail(self.random.choice(ON_THE_WIRE), self.random.choice(ACTIONS))
        await getattr(self, self.random.choice(("approve", "manage", "reach")))()

    async def outage(self):
        """Of everything, or of orders alone. The market and the owner go on, and no alarm may be missed."""
        world = self.world
        await getattr(self, self.random.choice(("approve", "manage")))()
        world.line.down = set(self.random.choice((REQUESTS, REQUESTS, REQUESTS[:2], REQUESTS[:4])))
        world.feed.silent = self.random.random() < 0.5
        for name in self.random.choices(("drift", "reach", "manage", "approve", "drop"), k=2):
            await getattr(self, name)()
        if self.random.random() < 0.5:
            world.mend()
            await world.cycle(20, times=8)
            await conditions.guarded(world, alerts_count=True)
        world.line.down, world.feed.silent = set(), False

    async def kill(self):
        self.world.machine.dies_at = len(self.world.machine.steps) + self.random.randrange(20)

    async def disk(self):
        self.world.machine.fails_in = self.random.randrange(5)

    async def downtime(self):
        for _ in range(3):
            await self.world.wait(3600)
            await getattr(self, self.random.choice(("funding", "meddle", "own_trade")))()
            await self.world.wait(1)
            self.jump(self.random.choice(self.world.pairs), self.random.gauss(0, 0.03))
        await self.world.restart()

    async def book(self):
        """A book too thin for the whole order, or stops that trigger and do not fill."""
        depths = (None, [(0, "0.7"), ("0.05", "0.9"), ("0.5", 1)], [(0, "0.02"), ("0.4", 2)])
        self.engine.markets[self.random.choice(self.world.pairs)].depth = self.random.choice(depths)
        self.engine.stops_stall = self.random.random() < 0.25

    async def drop(self):
        if stops := [order for order in ours(self.world) if order.working]:
            self.engine.cancel(
                self.random.choice(stops), self.random.choice(("canceled", "expired", "rejected"))
            )

    async def meddle(self):
        """The owner sells or withdraws the desk's coins in the exchange's app, or the exchange liquidates."""
        engine, pair = (
            self.engine,
            self.random.choice([pair for pair in (ETH, PERP) if pair in self.world.pairs]),
        )
        books = self.world.machine.disk.execute("SELECT dust FROM trades WHERE pair = ?", (str(pair),))
        dust = sum(Decimal(coins) for (coins,) in books)
        held = abs(engine.held(pair)) - dust
        if held < 1 or engine.markets[pair].depth:
            return
        quantity = (await self.world.feed.instrument(pair)).quantity(held / self.random.choice((1, 2)))
        rare = self.random.random() < 0.25
        if pair.perpetual and rare:
            engine.liquidate(pair)
            return
        for order in [] if pair.perpetual else engine.working(pair):
            engine.cancel(order)
        if rare:
            engine.spot[pair.base] -= quantity
        else:
            with suppress(Refused):
                engine.place(pair, engine.held(pair) < 0, quantity, reduce_only=pair.perpetual)
