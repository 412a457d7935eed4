"""The matching engine and the one account that trades on it. Quantities are coins, as Decimals."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import count

from market.clock import SystemClock, to_ms
from market.pairs import Pair, exact

ZERO = Decimal(0)
MAINTENANCE_MARGIN = Decimal("0.005")


class Refused(Exception):
    """One of symbol, closed, step, tick, minimum, band, funds, crossed, duplicate, reduce, hedge, gone."""

    def __init__(self, reason):
        super().__init__(reason)
        self.reason = reason


@dataclass
class Market:
    pair: Pair
    bid: Decimal
    tick: Decimal
    step: Decimal
    min_quantity: Decimal
    min_value: Decimal
    fee: Decimal
    contract: Decimal = Decimal(1)
    spread: Decimal = ZERO
    depth: list | None = None  # (distance from the touch, quantity); None is a bottomless book
    trading: bool = True
    band: Decimal | None = None  # a sell order or stop may be this share below the price, at most
    credited: Decimal | None = None  # a balance is kept in these steps, where they are coarser than `step`
    shown: dict = field(default_factory=dict)  # a wrong "bid", "ask" or "last" for the ticker to show
    candles: object = None  # served as history, each from its opening time on
    tape: list = field(default_factory=list)  # (milliseconds, price)
    rates: list = field(default_factory=list)  # (milliseconds, funding rate, price)
    interest: list = field(default_factory=list)  # (milliseconds, open interest in coins), hourly
    position: Decimal = ZERO
    entry: Decimal = ZERO
    leverage: int = 20
    max_leverage: int = 100
    mark_above: Decimal = ZERO  # where stops trigger on a mark price: how far that is above the bid
    isolated: bool = False

    @property
    def ask(self):
        return self.bid + self.spread

    @property
    def mark(self):
        return self.bid + self.mark_above

    @property
    def ticker(self):
        """Bid, ask and last."""
        true = {"bid": self.bid, "ask": self.ask, "last": self.bid}
        return tuple((true | {name: exact(price) for name, price in self.shown.items()}).values())

    def book(self, levels):
        """Bids and asks as (price, contracts). Set `depth` to make the book thin, for orders too."""
        plenty = (10**7 / self.bid).quantize(self.step) / self.contract
        rungs = [(exact(away), exact(coins) / self.contract) for away, coins in self.depth or ()]
        rungs = rungs or [(self.tick * level, plenty) for level in range(min(int(levels), 1000))]
        bids = [(self.bid - away, size) for away, size in rungs if away < self.bid]
        return bids[: int(levels)], [(self.ask + away, size) for away, size in rungs[: int(levels)]]

    @property
    def liquidation(self):
        sign = 1 if self.position > 0 else -1
        return self.entry * (1 - sign * (1 / Decimal(self.leverage) - MAINTENANCE_MARGIN))


@dataclass(eq=False)
class Order:
    """`status`: open, triggered, filled, canceled, expired or rejected."""

    id: int
    client_id: str
    pair: Pair
    buys: bool
    quantity: Decimal
    limit: Decimal | None
    trigger: Decimal | None
    ioc: bool
    reduce_only: bool
    at: int
    status: str = "open"
    triggered: bool = False
    replacement_refused: bool = False
    at_market: bool = False  # a stop whose limit only bounds its slippage
    cleared: bool = False  # the exchange cancelled it because the position had closed
    trimmed: bool = False  # it closed the position, which was smaller than it
    trades: list = field(default_factory=list)

    @property
    def kind(self):
        manner = "stop" if self.trigger else "limit" if self.limit else "market"
        return f"{manner} {'buy' if self.buys else 'sell'}"

    @property
    def filled(self):
        return sum((trade.quantity for trade in self.trades), ZERO)

    @property
    def cost(self):
        return sum((trade.quantity * trade.price for trade in self.trades), ZERO)

    @property
    def updated_at(self):
        return self.trades[-1].at if self.trades else self.at

    @property
    def working(self):
        return self.status in ("open", "triggered")


@dataclass(frozen=True)
class Trade:
    id: int
    order: Order = field(repr=False)
    at: int
    quantity: Decimal
    price: Decimal
    fee: Decimal
    fee_coin: str
    fee_value: Decimal  # in the quote currency


@dataclass(frozen=True)
class Payment:
    id: int
    pair: Pair
    at: int
    amount: Decimal


class Engine:
    def __init__(self, clock=None):
        self.clock = clock or SystemClock()
        self.markets = {}
        self.spot = defaultdict(Decimal, USDT=Decimal(10_000))
        self.margin = defaultdict(Decimal, USDT=Decimal(10_000))  # the perpetuals' wallet
        self.orders, self.trades, self.payments = [], [], []
        self.fees_in = "received"  # or "quote", or a listed third coin such as "BNB", while it lasts
        self.stops_stall = False  # a triggered stop sells nothing until this is cleared and price moves
        self.stops_lock = True  # on OKX a waiting stop reserves nothing
        self.crossed_stops_fire = False  # Kraken takes a stop that price is past, and triggers it at once
        self.takes_duplicates = False  # two open orders may have the same client id
        self.clears_exits = False  # once a position is closed, its reduce-only orders are cancelled
        self.hedged = self.multi_assets = False
        self.can_withdraw = False
        self.can_trade = True
        self.listeners, self.refusals = [], 0
        self._ids = count(1001)

    @property
    def now(self):
        return to_ms(self.clock.now())

    def add(self, pair, price=100, *, tick="0.01", step="0.001", min_value=5, fee=None, **more):
        """Lists a pair. `more` sets any other field of its `Market`."""
        fee = exact(fee if fee is not None else "0.0005" if pair.perpetual else "0.001")
        least = exact(more.pop("min_quantity", step))
        market = Market(pair, exact(price), exact(tick), exact(step), least, exact(min_value), fee, **more)
        market.tape.append((self.now, market.bid))
        self.markets[pair] = market
        return market

    def move(self, pair, price):
        """The price jumps there. Stops and resting limits that it reaches trade, then liquidation."""
        market = self.markets[pair]
        market.bid = exact(price)
        market.tape.append((self.now, market.bid))
        for order in self.working(pair):
            if order.working:  # an earlier one may have closed the position
                self._work(market, order)
        if market.position and (market.bid - market.liquidation) * market.position <= 0:
            self.liquidate(pair)
        for listener in self.listeners:
            listener(pair)

    def place(
        self,
        pair,
        buys,
        quantity,
        *,
        limit=None,
        trigger=None,
        ioc=False,
        reduce_only=False,
        client_id=None,
        replacing=None,
        only_check=False,
    ):
        """Also how the owner trades by hand: without a `client_id`, the order is not the bot's.

        The order that it is `replacing` is cancelled once the filters have passed, and stays cancelled.
        """
        market, number = self.markets.get(pair), next(self._ids)
        if market is None:
            raise Refused("symbol")
        limit, trigger = (exact(price) if price else None for price in (limit, trigger))
        client_id = client_id or f"app{number}"
        order = Order(
            number, client_id, pair, buys, exact(quantity), limit, trigger, ioc, reduce_only, self.now
        )
        self._filter(market, order)
        if only_check:
            return self._admit(market, order)
        if replacing:
            self.cancel(replacing).replacement_refused = True
        self._admit(market, order)
        if replacing:
            replacing.replacement_refused = False
        self.orders.append(order)
        self._work(market, order)
        return order

    def amend(self, order, quantity=None, trigger=None):
        """A waiting stop gets new terms, or keeps its old ones."""
        if order is None or not order.working or order.triggered:
            raise Refused("gone")
        market = self.markets[order.pair]
        new = replace(
            order, quantity=exact(quantity or order.quantity), trigger=exact(trigger or order.trigger)
        )
        self._filter(market, new)
        order.status = "amending"  # its own coins and id are not in the way
        try:
            self._admit(market, new)
        finally:
            order.status = "open"
        order.quantity, order.trigger = new.quantity, new.trigger
        self._work(market, order)
        return order

    def cancel(self, order, status="canceled"):
        """With another `status`, the exchange itself drops the order."""
        if order is None or not order.working:
            raise Refused("gone")
        order.status = status
        return order

    def find(self, *, id=None, client_id=None):
        found = (o for o in reversed(self.orders) if str(o.id) == str(id) or o.client_id == client_id)
        return next(found, None)

    def working(self, pair=None):
        return [order for order in self.orders if order.working and pair in (None, order.pair)]

    def held(self, pair):
        """The spot balance, locked coins included, or the signed position."""
        return self.markets[pair].position if pair.perpetual else self.spot[pair.base]

    def locked(self, coin):
        locking = (o for o in self.working() if not o.pair.perpetual and (self.stops_lock or not o.trigger))
        needs = map(self._needs, locking)
        return sum((amount for name, amount in needs if name == coin), ZERO)

    def free_margin(self, coin):
        used = (abs(m.position) * m.entry / m.leverage for m in self.markets.values() if m.pair.quote == coin)
        return self.margin[coin] - sum(used)

    def fund(self, pair, rate):
        """One funding time: at a positive rate, longs pay."""
        market = self.markets[pair]
        market.rates.append((self.now, exact(rate), market.bid))
        if amount := round(-market.position * market.bid * exact(rate), 8):
            self.margin[pair.quote] += amount
            self.payments.append(Payment(next(self._ids), pair, self.now, amount))

    def liquidate(self, pair):
        market, number = self.markets[pair], next(self._ids)
        for order in self.working(pair):
            order.status = "expired"
        size, price = abs(market.position), market.liquidation.quantize(market.tick)
        order = Order(
            number, f"autoclose-{number}", pair, market.position < 0, size, price, None, True, True, self.now
        )
        order.status = "filled"
        self.orders.append(order)
        self._trade(market, order, size, price)

    def _work(self, market, order):
        if order.trigger and self._crossed(market, order):
            order.status, order.triggered = "triggered", True
        if market.trading and (not order.trigger or (order.triggered and not self.stops_stall)):
            self._match(market, order)

    def _filter(self, market, order):
        price, levels = (
            order.limit or order.trigger or market.bid,
            [*filter(None, (order.limit, order.trigger))],
        )
        step = market.step if order.buys else market.credited or market.step
        self._refuse_for(
            closed=not market.trading,
            hedge=order.pair.perpetual and self.hedged,
            step=order.quantity % step or order.quantity < market.min_quantity,
            tick=any(level % market.tick for level in levels),
            minimum=not order.reduce_only and order.quantity * price < market.min_value,
            band=market.band and any(level < market.bid * (1 - exact(market.band)) for level in levels),
        )

    def _admit(self, market, order):
        pair, price = order.pair, order.limit or order.trigger or market.bid
        if pair.perpetual:
            short = not order.reduce_only and order.quantity * price / market.leverage > self.free_margin(
                pair.quote
            )
        else:
            coin, amount = self._needs(order)
            short = amount > self.spot[coin] - self.locked(coin)
        self._refuse_for(
            # Only among open orders: sending a filled order again trades again.
            duplicate=not self.takes_duplicates
            and any(o.client_id == order.client_id for o in self.working()),
            crossed=order.trigger and self._crossed(market, order) and not self.crossed_stops_fire,
            reduce=order.reduce_only and not order.trigger and not self._reducible(market, order),
            funds=short,
        )

    def _refuse_for(self, **faults):
        for reason, found in faults.items():
            if found:
                # A client can read the band beforehand, unless price moved while its order was on the way.
                moved = any(
                    market.tape and market.tape[-1][0] == self.now for market in self.markets.values()
                )
                self.refusals += reason != "band" or moved
                raise Refused(reason)

    def _needs(self, order):
        left = order.quantity - order.filled
        if order.buys:
            return order.pair.quote, left * (order.limit or order.trigger or self.markets[order.pair].ask)
        return order.pair.base, left

    def _crossed(self, market, order):
        return market.mark >= order.trigger if order.buys else market.mark <= order.trigger

    def _reducible(self, market, order):
        return max(-market.position if order.buys else market.position, ZERO)

    def _match(self, market, order):
        sign, left = 1 if order.buys else -1, order.quantity - order.filled
        if order.reduce_only:
            left = min(left, self._reducible(market, order))
        elif (
            order.trigger
            and not self.stops_lock
            and left > self.spot[order.pair.base] - self.locked(order.pair.base)
        ):
            order.status = "rejected"
            return
        for distance, size in [(0, left)] if market.depth is None else market.depth:
            price = (market.ask if order.buys else market.bid) + sign * exact(distance)
            if not left or (order.limit and (price - order.limit) * sign > 0):
                break
            self._trade(market, order, taken := min(left, exact(size)), price)
            left -= taken
        if order.filled == order.quantity:
            order.status = "filled"
        elif order.ioc or not order.limit:
            order.status = "expired"
        if market.pair.perpetual and order.filled and not market.position:
            order.trimmed = order.reduce_only and order.status == "expired"
            for other in self.working(market.pair) if self.clears_exits else ():
                if other.reduce_only:
                    other.status, other.cleared = "canceled", True

    def _trade(self, market, order, quantity, price):
        pair, signed = market.pair, quantity if order.buys else -quantity
        coin, fee = pair.quote, quantity * price * market.fee
        third = self.markets.get(Pair(self.fees_in, pair.quote))
        selling = quantity if third is market and not order.buys else 0
        if (
            third
            and (self.margin if pair.perpetual else self.spot)[self.fees_in] - selling >= fee / third.bid
        ):
            coin, fee = self.fees_in, fee / third.bid
        elif self.fees_in != "quote" and order.buys and not pair.perpetual:
            coin, fee = pair.base, quantity * market.fee
        fee = round(fee, 8)
        if pair.perpetual:
            self._shift(market, signed, price)
        else:
            self.spot[pair.base] += signed - (
                signed % market.credited if market.credited and order.buys else 0
            )
            self.spot[pair.quote] -= signed * price
        (self.margin if pair.perpetual else self.spot)[coin] -= fee
        worth = {pair.quote: 1, pair.base: price}.get(coin) or third.bid
        trade = Trade(next(self._ids), order, self.now, quantity, price, fee, coin, fee * worth)
        order.trades.append(trade)
        self.trades.append(trade)

    def _shift(self, market, signed, price):
        before, after = market.position, market.position + signed
        if before * signed >= 0:
            market.entry = (before * market.entry + signed * price) / after
        else:
            closed = min(abs(before), abs(signed)).copy_sign(before)
            self.margin[market.pair.quote] += round(closed * (price - market.entry), 8)
            market.entry = price if after * before < 0 else market.entry
        market.position = after
