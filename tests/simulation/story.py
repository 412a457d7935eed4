"""One seeded run: the owner trades, the market moves, and things go wrong."""

import io
import logging
import re
from collections import Counter
from datetime import timedelta
from decimal import Decimal
from random import Random

from market.clock import to_ms
from market.pairs import exact
from tests.markets import NOW
from tests.simulation import conditions
from tests.simulation.conditions import Referee, ours, require
from tests.simulation.exchange import ORDERS, REQUESTS, Line
from tests.simulation.owner import Owner
from tests.simulation.promises import Promises
from tests.simulation.trader import MISHAPS, WISHES, Trader
from tests.simulation.world import PERP, World
from trading.broker import StopMove
from trading.execution.reconciliation.questions import Resolution

STEPS = 45
DRAWN = ("binance", "bybit", "kraken", "okx")  # a longer list would change the story of every seed
NAMES = {
    "order": 6,
    "cancel": 2,
    "look_up": 3,
    "open_stops": 0.5,
    "holdings": 1,
    "open_orders": 1,
    "trades": 1,
}
ON_THE_WIRE = ("lost reply", "5xx", "garbled", "unsure", "lost request", "503", "429", "maintenance", "late")
ACTIONS = ("place", "place", "amend", "cancel", "find", "trades", "balance", "open", "ticker", None)
USUAL = {
    "approve": 4,
    "drift": 6,
    "reach": 3,
    "manage": 7,
    "answer": 3,
    "funding": 1,
    "own_trade": 1,
} | WISHES
TROUBLE = {
    **{"network": 7, "outage": 1, "rate_limit": 1, "lag": 1, "kill": 2, "disk": 1, "downtime": 1},
    **{"book": 1.5, "drop": 1, "wild_quote": 3, "clock_step": 0.7, "meddle": 4},
    **{"back_up": 1.5, "restore": 1.5, "second_copy": 0.7, **MISHAPS},
}


async def run_seed(seed, folder, trace=lambda line: None, venue=None, tally=None, leverage=None):
    """Raises `Violation`, or gives the notices. What was drawn, and what came of it, is added to `tally`.

    Every tenth seed is calm, and must raise no alarm. One in five goes through ccxt and a venue's wire
    format; with a `venue`, all do. The most `leverage` is 1 unless given, or drawn on a venue not in `DRAWN`.
    """
    if seed % 5 == 1 or seed % 50 == 0:
        venue = venue or DRAWN[seed // 10 % len(DRAWN)]
    leverage = leverage or (1 if venue in (None, *DRAWN) else (1, 3, 5)[seed % 3])
    random, log, root = Random(seed), io.StringIO(), logging.getLogger()
    root.addHandler(handler := logging.StreamHandler(log))
    stop_move, band = random.choice((StopMove.AMEND, StopMove.REPLACE)), random.choice((None, None, "0.06"))
    try:
        band = Decimal(band) if band and venue in (None, "binance") else None
        async with World(folder, venue, stop_move, leverage, band=band) as world:
            try:
                await Story(world, random, calm=seed % 10 == 0, trace=trace).tell()
            finally:
                notices = world.machine.disk.execute(
                    "SELECT (at - ?) / 1000.0, text FROM outbox", (to_ms(NOW),)
                )
                told = (f"{at:8.1f} " + text.replace("\n", " · ") for at, text in notices)
                trace("\n".join(("", *told, "", *map(_described, world.engine.orders))))
            conditions.discreet(world, log.getvalue())
            if tally is not None:
                tally.update(world.tally + _endings(world))
            return world.told()
    finally:
        root.removeHandler(handler)


def _endings(world):
    cards = "SELECT 'armed, then ' || state FROM proposals WHERE body ->> 'armed_at' AND state IN (?, ?)"
    stops = "SELECT 'ended by a ' || close_reason FROM positions WHERE close_reason IN (?, ?)"
    rows = world.machine.disk.execute(
        f"{cards} UNION ALL {stops}", ("void", "expired", "stepped stop", "missed step")
    )
    return Counter(ending for (ending,) in rows)


def _described(order):
    terms = f"{order.quantity} at {order.trigger or order.limit}: {order.status}, {order.filled} filled"
    return f"{(order.at - to_ms(NOW)) / 1000:8.1f} {order.client_id[:12]} {order.pair} {order.kind} {terms}"


class Story:
    def __init__(self, world, random, *, calm, trace):
        self.world, self.engine, self.random, self.calm = world, world.engine, random, calm
        self.trace = world.line.trace = lambda line: trace(f"{world.time.seconds:8.1f} {line}")
        self.owner = Owner(world, random, coins=random.choice((3, 20, 20)))
        self.referee = Referee(world, self.owner)
        self.promises = Promises(world, self.owner)
        self.trader, self._deciding, self.entries_at_backup = Trader(self), [], set()
        world.observers += self.referee.look, self.promises.look
        self.trace(world.exchange.venue if world.exchange else world.broker.stop_move)
        self.backup, self.elsewhere, self.slowness = None, {}, 1
        self.engine.fees_in = random.choice(("received", "received", "quote", "ETH"))
        if not world.exchange:
            amends = world.broker.stop_move is StopMove.AMEND
            self.engine.stops_lock = not amends or random.random() < 0.5
            self.engine.crossed_stops_fire = amends and random.random() < 0.5
        elif world.exchange.venue == "kraken":
            # Its counter allows a trade every ten seconds or so.
            self.engine.fees_in, world.exchange.counter, self.slowness = "quote", 0, 5
        elif world.exchange.venue == "bybit" and PERP in world.pairs:
            self.engine.clears_exits = random.random() < 0.5  # its docs do not say which
        elif world.exchange.venue == "hyperliquid":
            self.engine.fees_in, own = "quote", world.exchange.own
            own.limited = own.wrong_once = True
            own.stops_rest, own.mode = random.random() < 0.5, random.choice(("default", "unifiedAccount"))
        self.exact = self.engine.fees_in != "ETH"
        world.line.latency = random.choice((0, 0.1, 0.3))
        world.line.unlisted_for = timedelta(seconds=random.choice((5, 15, 90)))

    async def tell(self):
        world, events = self.world, USUAL if self.calm else USUAL | TROUBLE
        for name in self.random.choices(list(events), list(events.values()), k=STEPS):
            await self.step(name)
        await self.recover()
        await self.judge()
        for position in await world.service.store.ledger.active():
            if position.owner_orders:
                self.in_the_app(self.owner.cancel_stops, position.pair)
        await world.live(45)
        self.start(*map(self.close, await world.service.store.ledger.active()))
        await world.live(45)
        if not self.exact and (left := await world.service.store.ledger.active()):
            await self.answer()  # the fee of another of these sales may have taken some of its coins
            self.start(*map(self.close, left))
            await world.live(45)
        require(not await world.service.store.ledger.active(), "closes when told", "a position is left")
        await world.cycle(60, times=2)
        await self.judge()
        alarms = world.told("unprotected", "outage", "mismatch", "stalled", "stop lost", "outside")
        if self.engine.fees_in == "ETH":  # fees can take more of a small position than is booked unasked
            alarms = [
                alarm for alarm in alarms if not re.search("ETH short of|outside the desk: .* ETH/", alarm)
            ]
        if self.owner.had_perpetual:
            alarms = [alarm for alarm in alarms if "not all of it the desk's" not in alarm]
        if self.slowness > 1:  # Kraken's counter can hold up the look-up of a sale
            alarms = [alarm for alarm in alarms if "A sale was sent" not in alarm]
            # Or of an entry, whose coins then really wait for their stop.
            alarms = [a for a in alarms if not any(str(pair) in a for pair in self.referee.long_bare)]
        # A gap can pass the bound of a stop, which then really fails to sell.
        unfilled = {
            str(order.pair) for order in ours(world) if order.triggered and order.filled < order.quantity
        }
        about_those = [a for a in alarms if any(pair in a for pair in unfilled)]
        alarms = [a for a in alarms if not (a in about_those and re.search("Unprotected|put back", a))]
        # Another trade's fee can leave the coins short, and then a stop really is missing for a while.
        refused = self.engine.refusals or any(order.status == "rejected" for order in ours(world))
        require((refused and not self.exact) or not (self.calm and alarms), "no false alarms", alarms)
        if world.exchange and world.exchange.venue == "hyperliquid":
            require((weight := world.exchange.own.most_weight) <= 1200, "the rate limit", weight)
        require(len(world.told("outage")) == len(world.told("outage over")), "an outage has two ends", alarms)

    async def step(self, name):
        world = self.world
        await world.live(self.random.choice((1, 1, 2, 5)) * self.slowness)
        self.trace(name)
        await self.happen(name)
        await world.run()
        await self.referee.endings()
        conditions.always(world, self.elsewhere, self.owner.handed_over)

    async def happen(self, *names):
        """One of these."""
        name = self.random.choice(names)
        self.referee.follow_handovers()
        await getattr(self.trader if name in WISHES | MISHAPS else self, name)()

    async def judge(self):
        await self.referee.endings()
        conditions.always(self.world, self.elsewhere, self.owner.handed_over)
        await conditions.guarded(self.world, alerts_count=False)
        for position in await self.world.service.store.ledger.active():
            self.promises.stepped(position)
        exact = self.exact and all(pair.perpetual for pair in self.owner.took)
        exact &= not self.world.told(
            "fees"
        )  # a shortfall that no trade explains is booked at a guessed price
        own = {pair: self.owner.holding(pair) for pair in self.world.pairs}
        await conditions.reconciled(self.world, own, self.owner.cash, to_the_cent=exact)

    async def recover(self):
        world = self.world
        world.mend()
        self.clear_books()
        await self.trader.resume()
        for done in range(12):
            await world.live(45)
            self.owner.close_perpetual()
            await world.run(
                *(world.desk.cards.dismiss(card.id, card.token) for card in world.desk.cards.open())
            )
            await self.answer()
            if done >= 2 and not any(
                p.disputed_qty or p.discrepancy for p in await world.service.store.ledger.active()
            ):
                break
        await world.live(20)
        await self.cancel_strays()
        await self.away(16 * 60)
        await world.live(20)
        if any(position.discrepancy for position in await world.service.store.ledger.active()):
            await self.answer()  # Kraken's counter can hold a question up
            await world.live(45)

    async def cancel_strays(self):
        """The desk asks about a stop that a second copy left where nothing is held."""
        world = self.world
        for stray in world.service.store.ledger.strays.all():
            if stray.client_id in conditions.recorded(world.copy.machine) and not self.engine.held(
                stray.pair
            ):
                await world.run(world.desk.reconciliation.settle_stray(stray.client_id, cancel=True))

    async def away(self, seconds):
        await self.world.host.stop()
        await self.world.wait(seconds)
        await self.world.restart()
        self.start(*map(self.world.show, self.world.pairs))

    def clear_books(self):
        self.engine.stops_stall, (self.world.exchange or self.world.broker).trade_lag = False, 0
        for pair, market in self.engine.markets.items():
            market.depth = None
            self.in_the_app(self.engine.move, pair, market.bid)  # a stop that had stuck now fills

    def start(self, *jobs):
        """The story goes on whether or not they have ended."""
        for job in jobs:
            self.world.host.spawn(job)

    def in_the_app(self, action, *arguments):
        action(*arguments)
        self.referee.saw_the_owner()

    def jump(self, pair, share):
        price = self.engine.markets[pair].bid * (1 + exact(round(share, 4)))
        self.in_the_app(self.engine.move, pair, min(max(round(price, 2), 60), 160))

    async def position(self):
        active = await self.world.service.store.ledger.active()
        return self.random.choice(active) if active else None

    async def close(self, position):
        self.owner.closed.add(position.id)
        await self.world.desk.positions.close(position.id)

    async def pair_to_enter(self):
        world = self.world
        held = {position.pair for position in await world.service.store.ledger.active()}
        [pair] = self.random.choices(world.pairs, [1 if pair in held else 10 for pair in world.pairs])
        if pair not in held:  # their own stop outlasts ours
            self.in_the_app(self.owner.cancel_own_stops, pair)
        return pair

    def decide(self, pair, job):
        """Starts a job that may enter. A backup that has never heard of a position cannot guard it."""
        self.backup = None
        theirs = pair.perpetual and (self.owner.coins[pair] or self.owner.handing_over)
        if not (self.world.copy.desk or theirs):
            self._deciding.append(self.world.host.spawn(job()))

    def deciding(self):
        return self.owner.handing_over or not all(task.done() for task in self._deciding)

    def entries(self):
        """The client ids of those that the books have."""
        return self.world.tapped.keys() & conditions.recorded(self.world.machine)

    async def approve(self):
        world, random, pair = self.world, self.random, await self.pair_to_enter()
        exits = random.choice(
            ({}, {"take": "0.5", "trail": Decimal(2)}, {"take": "0.33"}, {"take": "0.4", "then": "0.08"})
        )
        plan = random.choice(pair.sides), random.choice(("0.02", "0.04")), "0.06"

        async def approve():
            card = await world.card(pair, *plan, **exits)
            self.backup = None
            self._deciding += (world.host.spawn(world.tap(card)) for _ in range(random.choice((1, 1, 2))))

        self.decide(pair, approve)

    async def drift(self):
        for pair in self.world.pairs:
            self.jump(pair, self.random.gauss(0.002, 0.012))
        self.start(*map(self.world.show, self.world.pairs))

    async def reach(self):
        """Price touches a level, or gaps past it."""
        if position := await self.position():
            level = self.random.choice(
                (position.exits.stop, *([t.price for t in position.exits.targets] or [position.entry]) * 2)
            )
            share = level / self.engine.markets[position.pair].bid - 1
            self.jump(position.pair, float(share) * self.random.choice((1.01, 1.1, 2)))
            self.start(self.world.show(position.pair))

    async def manage(self):
        if (position := await self.position()) is None:
            return
        desk, price = self.world.desk, self.engine.markets[position.pair].bid
        stop = price * (1 - position.side.sign * exact(self.random.choice((0.003, 0.01, 0.03))))

        async def close_part():
            self.owner.closed.add(position.id)
            share = Decimal(self.random.randint(1, 99)) / 100
            await desk.positions.close_part(position.id, share, position.sellable_qty)
            self.world.tally["parts closed"] += 1

        async def move_stop():
            self.promises.asked_for_stop(position.id, position.instrument.price(stop))
            await desk.positions.move_stop(position, stop)

        wishes = (
            lambda: self.close(position),
            close_part,
            move_stop,
            move_stop,
            lambda: self.trader.retarget(position),
            lambda: desk.positions.break_even(position),
            lambda: desk.positions.trail(position, price / 50),
        )
        self.start(*(wish() for wish in self.random.choices(wishes, k=self.random.choice((1, 1, 2)))))

    async def answer(self):
        world = self.world
        world.machine.fails_in = None
        for position in await world.service.store.ledger.unfinished():
            if position.discrepancy:
                answer = self.owner.answer(position)
                self.trace(
                    f"answer to #{position.id} {position.discrepancy} {position.disputed_qty}: {answer}"
                )
                self.exact &= answer is not Resolution.GONE
                answering = world.host.spawn(
                    world.service.executor.answer(position.id, position.discrepancy, answer)
                )
                while not answering.done():
                    await world.live(1)
                if answer is Resolution.GONE:
                    self.in_the_app(
                        self.owner.agree, position.pair, await world.service.store.ledger.active()
                    )

    async def funding(self):
        for pair in (pair for pair in self.world.pairs if pair.perpetual):
            before = self.engine.margin[pair.quote]
            self.engine.fund(pair, self.random.choice(("0.0001", "0.0003", "-0.0002")))
            if self.owner.coins[pair]:
                self.owner.cash += self.engine.margin[pair.quote] - before

    async def own_trade(self):
        # Just after they have been at a position, no answer could say which of two sales was which.
        if not (self.owner.mixed or self.owner.handing_over):
            self.owner.trade_own()
        self.owner.close_perpetual()

    async def network(self):
        world, random = self.world, self.random

        def lurch():
            self.jump(pair := random.choice(world.pairs), random.choice((-0.05, 0.05)))
            self.start(world.show(pair))

        for name in random.choices(list(NAMES), list(NAMES.values()), k=random.randint(1, 5)):
            world.line.faults[name].append(random.choice((*Line.FAULTS, lurch, None)))
        if world.exchange:
            world.exchange.retry_after = random.choice((0, 30))
            world.exchange.fail(random.choice(ON_THE_WIRE), random.choice(ACTIONS))
        await self.happen("approve", "manage", "reach", "arrive", "climb", "add", "adopt", "release")

    async def outage(self):
        """Of everything, or of orders alone. The market and the owner go on, and no alarm may be missed."""
        world = self.world
        await self.step(self.random.choice(("approve", "manage", "arrive", "add")))
        world.line.down = set(self.random.choice((REQUESTS, REQUESTS, ORDERS, REQUESTS[:4], REQUESTS[:6])))
        world.feed.silent = self.random.random() < 0.5
        for name in self.random.choices(
            ("drift", "reach", "manage", "approve", "drop", "arrive", "climb"), k=2
        ):
            await self.step(name)
        if self.random.random() < 0.3:
            world.mend()
            await world.live(130)
            await conditions.guarded(world, alerts_count=True)
        world.line.down, world.feed.silent = set(), False
        world.line.troubled_at = world.time.seconds + 30  # the longest that it backs off

    async def rate_limit(self):
        def begin():
            self.world.line.busy_until = self.world.time.seconds + self.random.choice((3, 30))

        self.world.line.faults[self.random.choice(("order", "cancel", "look_up"))].append(begin)
        await self.happen("manage", "reach", "arrive", "climb")

    async def lag(self):
        """The trade list shows each fill late."""
        (self.world.exchange or self.world.broker).trade_lag = self.random.choice((0, 0, 3, 40))

    async def kill(self):
        self.world.machine.dies_at = len(self.world.machine.steps) + self.random.randrange(20)
        if self.random.random() < 0.5:
            await self.happen("arrive", "climb", "add", "adopt", "release")

    async def disk(self):
        self.world.machine.fails_in = self.random.randrange(5)
        self.referee.excused_until = float("inf")
        await self.step(self.random.choice(("manage", "reach", "approve", "arrive", "climb", "adopt")))
        await self.world.live(3)
        self.world.machine.fails_in, self.referee.excused_until = None, self.world.time.seconds

    async def downtime(self):
        await self.world.host.stop()
        for _ in range(3):
            await self.world.wait(3600)
            await self.happen("funding", "at_the_position", "own_trade")
            await self.world.wait(1)
            self.jump(self.random.choice(self.world.pairs), self.random.gauss(0, 0.03))
        await self.away(1)

    async def book(self):
        """A book too thin for the whole order, or stops that trigger and do not fill."""
        depths = (None, [(0, "0.7"), ("0.05", "0.9"), ("0.5", 1)], [(0, "0.02"), ("0.4", 2)])
        self.engine.markets[self.random.choice(self.world.pairs)].depth = self.random.choice(depths)
        self.engine.stops_stall = self.random.random() < 0.25

    async def drop(self, status=None):
        if stops := [order for order in ours(self.world) if order.working]:
            status = status or self.random.choice(("canceled", "expired", "rejected"))
            self.in_the_app(self.engine.cancel, self.random.choice(stops), status)

    async def wild_quote(self):
        """One ticker is wrong: on one side, or in all its prices."""
        pair = position.pair if (position := await self.position()) else self.random.choice(self.world.pairs)
        market = self.engine.markets[pair]
        wrong = round(market.bid * exact(self.random.choice((0.01, 0.15, 0.9, 0.96, 1.04, 1.1, 1.18, 10))), 2)
        fields = self.random.choice((["bid"], ["ask"], ["last"], ["bid", "ask"], ["bid", "ask", "last"]))
        market.shown = dict.fromkeys(fields, wrong)
        self.start(self.world.show(pair))

    async def clock_step(self):
        """The desk's own time is wrong until it has been measured again."""
        self.world.clock.offset = timedelta(seconds=self.random.choice((-3600, -45, 45, 150)))
        self.referee.excused_until = self.world.time.seconds + 3
        # No trade dates an adoption, so a slow clock takes in funding that the owner paid before it.
        self.exact &= not (self.owner.handing_over and self.world.clock.offset < timedelta())
        await self.happen("drift", "manage", "reach")
        await self.world.live(2)
        self.world.clock.offset = timedelta()
        if self.world.exchange and self.world.exchange.venue == "bybit" and PERP in self.world.pairs:
            self.world.feed._forget_times()  # as a real correction does; these tickers carry no time

    async def meddle(self):
        await self.at_the_position(slowly=self.random.random() < 0.3)

    async def at_the_position(self, *, slowly=False):
        """In the exchange's app they cancel, move, sell or withdraw, or the exchange liquidates."""
        owner, random = self.owner, self.random
        pairs = [
            pair
            for pair in self.world.pairs
            if owner.desks(pair) >= 1 and not self.engine.markets[pair].depth
        ]
        if not pairs:
            return
        pair, away = random.choice(pairs), exact(random.choice((0.01, 0.03, 0.05)))
        if slowly:
            self.in_the_app(owner.cancel_stops, pair)
            await self.world.live(random.choice((3, 12)))
        action = random.choice(("sell", "sell", "place_stop", "place_stop", "edit_stop", "withdraw"))
        self.trace(f"in the app: {action} {pair}")
        if action == "edit_stop":
            self.in_the_app(owner.edit_stop, pair, away)
        elif action == "withdraw" and pair.perpetual:
            owner.took.add(pair)
            self.in_the_app(self.engine.liquidate, pair) if self.engine.held(pair) else None
        elif any(order.trigger for order in self.engine.working(pair)) and not self.referee.mid_sale(pair):
            self.in_the_app(owner.cancel_stops, pair)
            self.in_the_app(
                getattr(owner, action), pair, away if action == "place_stop" else random.choice((1, 2))
            )
            self.exact &= action != "withdraw"

    async def back_up(self):
        world, releasing = self.world, not all(task.done() for task in self.owner.releasing.values())
        busy = world.machine.disk.in_transaction or world.desk.gates.entering.locked()
        if not (busy or releasing or self.deciding()):
            self.backup, self.entries_at_backup = world.machine.disk.serialize(), self.entries()

    async def restore(self):
        if self.backup and self.entries() == self.entries_at_backup:
            await self.world.host.stop()
            await self.world.wait(10)
            self.elsewhere |= conditions.recorded(self.world.machine)
            self.referee.restored = True
            self.promises.restored()
            await self.world.restart(self.backup)

    async def second_copy(self):
        """The data folder is copied, and both run for a while.

        Only a resting stop keeps the two from selling in the same instant, so each position has one.
        Nothing keeps both from firing an armed plan, so there is none. Nor is there a long ladder, whose
        targets both would sell in one instant.
        """
        world = self.world
        world.mend()
        self.clear_books()
        await world.live(10)
        await self.back_up()
        now, active = world.clock.now(), await world.service.store.ledger.active()
        guarded = all(p.protected and p.quiet and (p.checked_at or p.opened_at) <= now for p in active)
        if (
            self.backup
            and guarded
            and all(len(position.exits.targets) <= 2 for position in active)
            # Two sales of one part in the same instant must not come to more than there is.
            and not any(Decimal("0.5") < target.share < 1 for p in active for target in p.exits.targets)
            and not world.desk.cards.armed()
            and self.entries() == self.entries_at_backup
            and world.time.seconds > max(world.line.busy_until, world.line.troubled_at)
        ):
            await world.copy.start(self.backup)
            if self.random.random() < 0.3 and not any(p.cancelled_by_hand(now) for p in active):
                await self.drop("expired")
                await world.live(12)
            for name in self.random.choices(("drift", "reach", "reach", "manage"), k=4):
                await self.step(name)
                await world.live(3)
                while any(
                    lock.locked() for host in world.hosts for lock in host.service.executor._locks.values()
                ):
                    await world.live(1)  # both may have made one partial sale, and need a moment to see that
            await world.live(2)
            await world.copy.stop()
            self.elsewhere |= conditions.recorded(world.copy.machine)
