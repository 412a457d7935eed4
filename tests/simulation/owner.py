"""An owner who holds SOL of their own, and uses the exchange's app beside the desk."""

from collections import defaultdict
from contextlib import suppress
from decimal import Decimal

from market.pairs import Side
from tests.fakes.exchange.engine import ZERO, Refused
from tests.simulation.world import SOL
from trading.execution.reconciliation.questions import Resolution
from trading.model.order import Role, is_ours
from trading.model.position import Discrepancy


def change(order):
    """What an order did to the holding."""
    fees = sum(trade.fee for trade in order.trades if trade.fee_coin == order.pair.base)
    return (order.filled if order.buys else -order.filled) - fees


class Owner:
    """They know what they meant by each order, and answer the desk's questions truthfully."""

    def __init__(self, world, random, coins):
        self.world, self.engine, self.random = world, world.engine, random
        self.coins = defaultdict(Decimal, {SOL: Decimal(coins)})  # their own, by pair
        self.engine.spot["SOL"] = self.coins[SOL]
        self.cash = ZERO  # what trading their own coins has done to their wallets
        self.standing = [self.engine.place(SOL, False, 1, limit=10_000)] if coins else []
        self.stops = []  # theirs, for the desk's positions
        self.took = set()  # the pairs on which they have sold or moved a position's coins
        self.closed = set()  # the positions that they asked the desk to close
        self.mixed = False  # they have sold both their own SOL and the desk's
        self.had_perpetual = False
        self.edited = set()  # the pairs on which they have moved the desk's own stop
        self.offered, self.handed_over = {}, []  # the cards of their adoptions
        self.adopting, self.releasing = None, {}  # the tasks; those of releases by position

    @property
    def handing_over(self):
        return self.adopting is not None and not self.adopting.done()

    def holding(self, pair):
        """Their own coins, signed as the exchange has them."""
        return self.coins[pair] * (-1 if self.engine.held(pair) < 0 and pair.perpetual else 1)

    def open_by_hand(self, pair, side):
        self.had_perpetual |= pair.perpetual
        self._trade(pair, side is Side.LONG, 2)

    def close_perpetual(self):
        for pair in self.world.pairs:
            if pair.perpetual and self.coins[pair] and not self.handing_over and not self.desks(pair):
                self.engine.markets[pair].depth = None
                self._trade(pair, self.engine.held(pair) < 0, self.coins[pair])

    def take_over(self, pair):
        """They cancel the stop of a position that the books have lost, and keep its coins."""
        self.cancel_stops(pair)
        self.coins[pair] += self.desks(pair)

    def _trade(self, pair, buys, quantity):
        before = abs(self.engine.held(pair))
        with suppress(Refused):
            order = self.engine.place(pair, buys, quantity)
            self.coins[pair] += abs(self.engine.held(pair)) - before
            fees = sum(trade.fee for trade in order.trades if trade.fee_coin == pair.quote)
            self.cash += (-order.cost if buys else order.cost) - fees

    def desks(self, pair):
        """The coins that are the desk's, with the dust of its earlier positions."""
        return abs(self.engine.held(pair)) - self.coins[pair]

    def trade_own(self):
        self._trade(SOL, self.coins[SOL] < 2 or self.random.random() < 0.5, "0.5")

    def cancel_stops(self, pair):
        for order in self.engine.working(pair):
            if order.trigger:
                self.engine.cancel(order)

    def cancel_own_stops(self, pair):
        for order in self.stops:
            if order.working and order.pair == pair:
                self.engine.cancel(order)

    def share(self, pair, part=1):
        step = self.engine.markets[pair].step
        return min(self.desks(pair), abs(self.engine.held(pair))) / part // step * step

    def sell(self, pair, part):
        with suppress(Refused):
            buys = self.engine.held(pair) < 0
            self.engine.place(pair, buys, self.share(pair, part), reduce_only=pair.perpetual)
            self._took(pair)

    def withdraw(self, pair, part):
        self.engine.spot[pair.base] -= self.share(pair, part)
        self._took(pair)

    def place_stop(self, pair, away):
        market, short = self.engine.markets[pair], self.engine.held(pair) < 0
        trigger = round(market.bid * (1 + (away if short else -away)), 2)
        with suppress(Refused):
            terms = {"trigger": trigger, "reduce_only": pair.perpetual}
            self.stops.append(self.engine.place(pair, short, self.share(pair), **terms))
            self._took(pair)

    def edit_stop(self, pair, away):
        """Apps that can amend move our own order."""
        self.edited.add(pair)
        for order in self.engine.working(pair):
            if order.trigger and is_ours(order.client_id):
                with suppress(Refused):
                    price = self.engine.markets[pair].bid * (1 + (away if order.buys else -away))
                    self.engine.amend(order, trigger=round(price, 2))

    def answer(self, position):
        if position.discrepancy is Discrepancy.OWNER_ORDER:
            if {key.lstrip("O") for key in position.owner_orders.ids}.isdisjoint(
                str(s.id) for s in self.stops
            ):
                return Resolution.ACCEPT
            return self.random.choice((Resolution.TAKE_OVER, Resolution.LEAVE))
        gone = position.open_qty - self.desks(position.pair)
        missing = gone > Decimal("0.1") or position.sellable_qty > abs(self.engine.held(position.pair))
        return Resolution.GONE if position.disputed_qty and missing else Resolution.ACCEPT

    def agree(self, pair, positions):
        """Having said that all the coins in question were the position's, they own just what is left over."""
        self.took.add(pair)
        mine = [position for position in positions if position.pair == pair]
        if not pair.perpetual and all(
            position.stage == "open" and not position.disputed_qty for position in mine
        ):
            left_over = self.desks(pair) - sum(p.expected_qty + self._unseen(p) for p in mine)
            if abs(left_over) > Decimal("0.02"):
                self.coins[pair] += left_over - Decimal("0.02") * (left_over > 0)
            if left_over > Decimal("0.1"):  # their stop for the position now covers coins of their own
                self.cancel_own_stops(pair)

    def _unseen(self, position):
        """What the desk has just bought less what it has just sold, and has not yet heard of."""
        sold = {order.client_id: order.reported for order in position.live(Role.EXIT)}
        denied = {order.client_id for _, order in position.entry_orders if not order.reported}
        orders = self.engine.orders
        bought = sum(change(order) for order in orders if order.client_id in denied)
        return bought - sum(o.filled - sold[o.client_id] for o in orders if o.client_id in sold)

    def _took(self, pair):
        self.took.add(pair)
        self.mixed |= pair == SOL
