"""What must hold whatever happened, judged by the exchange's own books."""

from contextlib import suppress
from decimal import Decimal

from market.clock import to_ms
from market.pairs import Pair, Side
from tests.fakes.exchange import SECRET
from tests.simulation.machine import Killed
from tests.simulation.owner import change
from trading.model.order import Role, is_ours

ROUNDING = Decimal("1e-6")


class Violation(AssertionError):
    pass


def require(holds, condition, detail):
    if not holds:
        raise Violation(f"{condition}: {detail}")


def ours(world, pair=None):
    return [o for o in world.engine.orders if is_ours(o.client_id) and pair in (None, o.pair)]


def recorded(machine):
    """The position of each order in these books."""
    return dict(map(tuple, machine.disk.execute("SELECT client_id, position FROM orders")))


def always(world, elsewhere=None, adoptions=()):
    """Entries have approvals, and the desk sells only what it bought or was handed.

    `elsewhere` are other books' orders, and `adoptions` the cards of the coins that it was handed.
    """
    books, by_position = (elsewhere or {}) | recorded(world.copy.machine) | recorded(world.machine), {}
    for order in ours(world):
        require(order.client_id in books, "write, then send", f"{order} is not in the books")
        by_position.setdefault(books[order.client_id], []).append(order)
    for key, orders in by_position.items():
        cards = {name: card for name, card in world.tapped.items() if card.position_id == key}
        require(cards, "one entry per approval", orders)
        # A restore can give a lost card's number to a new one, which is then the later.
        plan = [*cards.values()][-1].plan
        entries = [order for order in orders if order.buys == (plan.side is Side.LONG)]
        for entry in entries:
            card = cards.pop(entry.client_id, None)
            require(card and entry.ioc, "one entry per approval", entries)
            require(entry.quantity <= card.sizing.quantity, "no more than approved", entry)
        if not plan.pair.perpetual:  # whose orders can only reduce it
            handed = sum(card.adoption.quantity for card in adoptions if card.position_id == key)
            # A fee in the coin itself, paid on the last sale, is the exchange's doing.
            left = handed + sum(change(order) if order.buys else -order.filled for order in orders)
            require(left >= 0, "sells no more than it bought", f"#{key} is at {left}")


async def guarded(world, *, alerts_count):
    """After a few cycles, every position has one stop. While the exchange is down, an alert will do."""
    ledger, outage = world.service.store.ledger, world.service.store.state.now.exchange_away_since
    troubles = world.service.executor.cache.outages
    for position in await ledger.active():
        stops = [o for o in world.engine.working(position.pair) if o.trigger]
        # On a perpetual, a stop of the owner's beside ours can do no harm.
        counted = [stop for stop in stops if is_ours(stop.client_id)] if position.pair.perpetual else stops
        terms = [(stop.quantity - stop.filled, stop.trigger) for stop in counted or stops]
        theirs = position.owner_orders and any(not is_ours(stop.client_id) for stop in stops)
        confirmed = position.protected and (theirs or terms == [(position.sellable_qty, position.exits.stop)])
        alarmed = await ledger.last_told(position.id, "unprotected", "protected") == "unprotected"
        moving = [size for size, _ in terms] == [position.sellable_qty] and position.id in troubles
        held_up = position.selling_all and await ledger.last_told(position.id, "exit refused")
        # While the owner is asked whose the coins are, the stop stays as it is, and a move of it waits.
        kept = position.protected and terms == [(position.sellable_qty, position.resting_stop)]
        asked = kept and position.disputed_qty and position.discrepancy
        warned = alerts_count and (alarmed or held_up or position.stalled or outage or moving or asked)
        require(confirmed or warned, "protected", f"#{position.id} holds {position.open_qty} under {terms}")
    held = {position.pair for position in await ledger.active()}
    left = [order for order in ours(world) if order.working and order.pair not in held]
    require(alerts_count or not left, "no order outlives its position", left)


async def reconciled(world, own=None, own_cash=0, *, to_the_cent=True):
    """`own` is the owner's coins by pair, and `own_cash` what their own trades did to the wallets."""
    engine, positions, currency = world.engine, await world.positions(), world.pairs[0].quote
    for pair in world.pairs:
        mine = [position for position in positions if position.pair == pair]
        booked = sum(position.open_qty * position.side.sign for position in mine) + (own or {}).get(pair, 0)
        # Nothing tells whose dust a sale in the app, or a fee, took along.
        slack = 0 if to_the_cent else Decimal("0.2")
        require(
            abs(booked - engine.held(pair)) <= slack, "quantities", f"{pair} {booked} ≠ {engine.held(pair)}"
        )
    trades, cash = {str(trade.id): trade for trade in engine.trades}, 0
    for position in positions:
        for order in position.orders:
            for fill in order.fills:
                if order.reason in ("released", "written off") or (
                    position.adopted and fill.trade_id == order.client_id
                ):
                    # The coins only changed hands, so no money moved.
                    cash += fill.quantity * fill.price * (1 if order.buys else -1)
                elif (trade := trades.get(fill.trade_id.removeprefix("T"))) is None:  # Kraken's have a letter
                    require(order.role is Role.OUTSIDE and not to_the_cent, "fills are real", fill)
                elif to_the_cent and fill.quantity == trade.quantity:
                    require(abs(fill.fee - trade.fee_value) < ROUNDING, "fees", f"{fill} ≠ {trade}")
        cash += position.pnl_at(0)
    # What is still held has been paid for from a spot wallet, and not from a margin wallet.
    unpaid = sum(market.position * market.entry for market in engine.markets.values())
    wallets = engine.spot["USDT"] + engine.margin[currency] - unpaid - 20_000 - own_cash
    require(
        not to_the_cent or abs(cash - wallets) < ROUNDING,
        "cash",
        f"booked {cash}, the exchange has {wallets}",
    )
    closed = sum(position.pnl - position.carried for position in positions if position.stage == "closed")
    require(abs(await world.service.store.ledger.realized(currency) - closed) < ROUNDING, "realised", closed)


def discreet(world, log=""):
    require(SECRET.encode() not in world.machine.disk.serialize(), "no secrets", "one is in the database")
    require(SECRET not in log, "no secrets", "one is in the log")


class Referee:
    """Looks at the engine after every request, and at each position as it ends."""

    def __init__(self, world, owner):
        self.world, self.engine, self.owner = world, world.engine, owner
        self._stops = {pair: [] for pair in world.pairs}
        self._bare_since = dict.fromkeys(world.pairs)
        self._believed = dict.fromkeys(world.pairs, False)  # the books showed a stop at the last look
        self._judged, self._fees = set(), 0
        self.restored = False
        self._taken_at = {}  # by pair: when another hand took one of two stops
        self._dust = {}  # by position
        self._released = set()
        self.long_bare = set()  # the pairs whose coins have been without a stop for long enough to alert
        self._tightest = {}  # by position: the stop that it has wanted nearest to the price, times its sign
        self.excused_until = 0  # the desk could not write, or could not know the time

    def look(self):
        try:
            self._count_fees()
            self.follow_handovers()
            working, positions = self.engine.working(), self.world.known_positions()
            for pair in self.world.pairs:
                self._owners_coins(pair)
                stops = [order for order in working if order.trigger and order.pair == pair]
                self._stop_in_place(pair, stops, [each for each in positions if each.pair == pair])
        except Violation as violation:  # raised here, the desk would take it for a failed request
            self.world.errors.append(violation)

    def saw_the_owner(self):
        """Whatever has just happened to the stops was not the desk's doing."""
        stops = {pair: self._working_stops(pair) for pair in self.world.pairs}
        self._taken_at |= {
            p: self.world.time.seconds for p in stops if len(self._stops[p]) > len(stops[p]) > 0
        }
        self._stops = stops

    def follow_handovers(self):
        """Coins change hands when the desk commits an adoption or a release."""
        owner, disk = self.owner, self.world.machine.disk
        if disk.in_transaction:
            return
        for key, card in list(owner.offered.items()):
            if disk.execute("SELECT 1 FROM proposals WHERE id = ? AND state = 'approved'", (key,)).fetchone():
                owner.coins[card.pair] -= card.adoption.quantity
                owner.handed_over.append(owner.offered.pop(key))
                kind = (
                    "a perpetual" if card.pair.perpetual else "into a position" if card.addition else "spot"
                )
                self.world.tally[f"adopted: {kind}"] += 1
        query = "SELECT id, pair FROM positions WHERE close_reason IN ('released', 'written off')"
        for key, name in disk.execute(query).fetchall() if owner.handed_over else ():
            if key not in self._released:
                self._released.add(key)
                pair = Pair.parse(name)
                owner.coins[pair] += owner.desks(pair) - self._dust_of(pair)
                self.world.tally["released"] += 1

    async def endings(self):
        self.follow_handovers()
        with suppress(Killed):  # the next step judges what this one could not
            await self._endings()

    async def _endings(self):
        query = "SELECT id, closed_at FROM positions WHERE stage = 'closed'"
        for key, at in self.world.machine.disk.execute(query).fetchall():
            position = (key, at) not in self._judged and await self.world.service.store.ledger.position(key)
            if position and not position.active:  # or its commit is under way
                self._judged.add((key, at))
                self.follow_handovers()  # it may have been released while it was being read
                self._nothing_left(position)
                self._dust[key] = position.pair, position.open_qty
                require(self._happened(position), "a true reason", f"#{key} ended by {position.close_reason}")

    def mid_sale(self, pair):
        """The stop has made room for a sale that is about to go out. Nobody could notice a change now."""
        executor = self.world.desk and self.world.service.executor
        if self.world.line.late:  # or a stop that was given up for lost is still on its way
            return True
        return executor and any(
            p.pending_sale and not p.selling_all and executor._lock(p.id).locked()
            for p in self._positions(pair)
        )

    def _count_fees(self):
        """A fee in a coin that the owner holds is theirs to pay."""
        for trade in self.engine.trades[self._fees :]:
            for pair in self.world.pairs:
                if trade.fee_coin == pair.base != trade.order.pair.base:
                    self.owner.coins[pair] -= min(trade.fee, self.owner.coins[pair])
        self._fees = len(self.engine.trades)

    def _owners_coins(self, pair):
        short = -self.owner.desks(pair)
        require(short <= Decimal("0.02"), "the owner's coins", f"{short} {pair.base} of theirs was sold")
        require(all(order.working for order in self.owner.standing), "the owner's orders", "one has ended")

    def _working_stops(self, pair):
        return [order for order in self.engine.working(pair) if order.trigger]

    def _worth_selling(self, pair, quantity):
        return (quantity - self._dust_of(pair)) * self.engine.markets[pair].bid > 10

    def _dust_of(self, pair):
        return sum(dust for of, dust in self._dust.values() if of == pair)

    def _stop_in_place(self, pair, stops, positions):
        before, now = self._stops[pair], self.world.time.seconds
        self._stops[pair], coins = stops, self.owner.desks(pair)
        for position in positions:
            exits, side = position.exits, position.side
            step = exits.step_due and position.open_qty and exits.step(side, position.first_step)
            wanted = max(level * side.sign for level in (exits.stop, step) if level)
            self._tightest[position.id] = max(wanted, self._tightest.get(position.id, wanted))
        twins = [stop for stop in stops if is_ours(stop.client_id) and not pair.perpetual]
        require(len(twins) < 2 or self.restored or self.world.copy.started_at, "one stop", twins)
        cancelled = not stops and any(stop.status == "canceled" for stop in before)
        if cancelled and self._worth_selling(pair, coins):
            require(self._gap_allowed(pair, before), "no gap", f"{before} was taken away")
        if self._bare_since[pair] is not None and now - self._bare_since[pair] >= 7.5:
            self.long_bare.add(pair)
        if not self._worth_selling(pair, coins - sum(stop.quantity - stop.filled for stop in stops)):
            self._bare_since[pair] = None
        elif self._bare_since[pair] is None:
            self._bare_since[pair] = now
            self._believed[pair] = all(position.protected for position in self._positions(pair))
        else:
            self._alerted(pair, self._bare_since[pair], now)

    def _gap_allowed(self, pair, stops):
        """For a sale of everything or a release, or when the venue cancelled and refused the successor."""
        selling = any(
            position.selling_all or position.owner_orders or position.id in self.owner.releasing
            for position in self._positions(pair)
        )
        overtaken = self.world.delivering  # a delayed cancel has outlived its reason
        overtaken |= self.world.time.seconds - self._taken_at.get(pair, -9) < 1  # as the other's cancel left
        return selling or overtaken or any(stop.replacement_refused for stop in stops)

    def _positions(self, pair):
        return [position for position in self.world.known_positions() if position.pair == pair]

    def _alerted(self, pair, since, now):
        world = self.world
        if world.exchange and self._held_up(now):
            world.line.troubled_at = max(world.line.troubled_at, now)
        # A stop that was last seen in place cannot be missed while the exchange does not answer.
        believed = self._believed[pair]
        # Nor can an addition that the exchange denies, until the desk next asks about it.
        lost = any(o.lost and o.role is Role.ENTRY for p in self._positions(pair) for o in p.orders)
        excused = world.line.troubled_at + (35 if lost else 0)
        self._believed[pair] = all(position.protected for position in self._positions(pair))
        if believed or self._believed[pair]:
            self._bare_since[pair] = max(since, min(now, excused))
        waited = now - max(self._bare_since[pair], world.host.started_at, self.excused_until)
        if now < world.line.troubled_at:  # a request hangs, so the desk counts from when it began to doubt
            doubted = [p.unprotected_since for p in self._positions(pair) if p.unprotected_since]
            waited = min([waited, *((world.clock.now() - at).total_seconds() for at in doubted)])
        if world.desk is None or world.machine.dead or waited <= 10:
            return
        query = """SELECT o.kind, o.at FROM outbox o JOIN positions p ON p.id = o.card
            WHERE p.pair = ? AND (o.urgency = 0 OR o.kind = 'protected') ORDER BY o.id"""
        hosts = [world.copy, world.host] if world.copy.desk else [world.host]  # the owner hears from both
        alerts = [alert for host in hosts for alert in host.machine.disk.execute(query, (str(pair),))]
        standing = [kind for kind, _ in alerts if kind in ("unprotected", "protected")][-1:] == [
            "unprotected"
        ]
        began = to_ms(world.time.now()) - (now - since + 200 * bool(self.excused_until)) * 1000
        told = standing or any(at >= began - 1 and kind != "protected" for kind, at in alerts)
        require(told, "ten seconds", f"{pair} has had no stop since {since:.1f} s, and it is {now:.1f} s")

    def _held_up(self, now):
        """By a fault on the wire, by a pause that the exchange asked for, or by Kraken's counter."""
        exchange, pacer = self.world.exchange, self.world.broker.client.pacer
        spent = exchange.venue == "kraken" and pacer._allowance.wait_for(27)
        return (
            spent
            or now < max(pacer.pauses.values(), default=0)
            or self.engine.now - exchange.faulted_at < 2000
        )

    def _nothing_left(self, position):
        pair, since = position.pair, to_ms(position.entry_fills[0].at)
        booked = {order.client_id for order in position.orders if not order.lost}
        entries = (o for o in ours(self.world, pair) if o.buys == position.orders[0].buys)
        later = [order for order in entries if order.at > since and order.client_id not in booked]
        later += [other for other in self._positions(pair) if other.adopted]
        again = later or (pair.perpetual and self.engine.held(pair) * position.side.sign < 0)
        left = self.owner.desks(pair)
        require(again or not self._worth_selling(pair, left), "coins remain", f"#{position.id} left {left}")

    def _happened(self, position):
        pair, sign, since = position.pair, position.side.sign, to_ms(position.entry_fills[0].at)
        tape = self.engine.markets[pair].tape
        prices = [price * sign for at, price in tape if at < since][-1:]
        prices += (price * sign for at, price in tape if at >= since)
        orders = [order for order in ours(self.world, pair) if order.at >= since]
        sales = (t for order in orders[::-1] for t in order.trades if order.buys == (sign < 0))
        last = next((t.price * sign for t in sales if t.at <= to_ms(position.ended_at)), None)
        match position.close_reason:
            case "stop" | "moved stop" | "trailing stop" | "stepped stop" | "missed step":
                fired = any(order.triggered for order in (*orders, *self.owner.stops))
                wanted = (
                    position.exits.stop * sign
                )  # a stop of the owner's may have replaced it since the sale
                return fired or min(prices) <= max(wanted, self._tightest.get(position.id, wanted)) + Decimal(
                    "0.02"
                )
            case "target":
                exits = position.exits
                target = min(
                    (*exits.reached[-1:], *(t.price for t in exits.targets[:1])), key=lambda t: t * sign
                )
                return last >= target * sign - target * Decimal("0.011")
            case "no stop":
                dropped = [order for order in orders if order.status in ("expired", "rejected")]
                return self.world.line.refusals + self.engine.refusals >= 3 or len(dropped) > 3
            case "manual" | "panic":
                return position.id in self.owner.closed
            case "released":  # or the exchange took no stop for it, and the coins went straight back
                return position.id in self.owner.releasing or not any(order.trigger for order in orders)
            case "written off":  # a release while there is no price
                return position.id in self.owner.releasing
            case "recovered":
                return self.restored or self.world.copy.started_at > 0
            case "too small":
                return position.quantity * position.entry < 10
        return pair in self.owner.took
