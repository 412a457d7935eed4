"""What must hold whatever happened, judged by the exchange's own books."""

from decimal import Decimal

from tests.fakes.exchange import SECRET
from trading.orders import PREFIX, Role

ROUNDING = Decimal("1e-6")


class Violation(AssertionError):
    pass


def require(holds, condition, detail):
    if not holds:
        raise Violation(f"{condition}: {detail}")


def ours(world, pair=None):
    return [o for o in world.engine.orders if o.client_id.startswith(PREFIX) and pair in (None, o.pair)]


def change(order):
    """What an order did to the holding."""
    fees = sum(trade.fee for trade in order.trades if trade.fee_coin == order.pair.base)
    return (order.filled if order.buys else -order.filled) - fees


def always(world, owners_orders=()):
    """Entries have approvals, and the desk sells only what it bought. True at every moment."""
    books = dict(map(tuple, world.machine.disk.execute("SELECT client_id, position FROM orders")))
    by_position = {}
    for order in ours(world):
        require(order.client_id in books, "write, then send", f"{order} is not in the books")
        by_position.setdefault(books[order.client_id], []).append(order)
    for key, orders in by_position.items():
        entries = [order for order in orders if order.ioc]
        require(key in world.tapped and len(entries) == 1, "one entry per approval", f"#{key}: {entries}")
        require(entries[0].quantity <= world.tapped[key].ticket.quantity, "no more than approved", entries)
        left = sum(map(change, orders)) * (1 if entries[0].buys else -1)
        require(left >= 0, "sells no more than it bought", f"#{key} is at {left}")
        stops = [order for order in orders if order.working and order.trigger]
        require(len(stops) <= 1, "one stop", stops)
    require(all(order.working for order in owners_orders), "the owner's orders are untouched", owners_orders)


async def guarded(world, *, alerts_count):
    """After a few cycles, every position has its stop. While the exchange is down, an alert will do."""
    outage = world.desk.store.controls.get("outage")
    for position in await world.desk.store.ledger.active():
        stops = [(o.quantity - o.filled, o.trigger) for o in ours(world, position.pair) if o.working]
        confirmed = position.protected and stops == [(position.sellable, position.exits.stop)]
        warned = alerts_count and (position.alarmed or position.stalled or outage)
        require(confirmed or warned, "protected", f"#{position.id} holds {position.held} under {stops}")
    held = {position.pair for position in await world.desk.store.ledger.active()}
    left = [order for order in ours(world) if order.working and order.pair not in held]
    require(alerts_count or not left, "no order outlives its position", left)


async def reconciled(world, own=None, own_cash=0):
    """`own` is the owner's coins by pair, and `own_cash` what their own trades did to the spot wallet."""
    engine, positions = world.engine, await world.positions()
    for pair in world.pairs:
        mine = [position for position in positions if position.pair == pair]
        booked = sum(position.held * position.side.sign for position in mine) + (own or {}).get(pair, 0)
        # Nothing tells whether a withdrawal took the dust of earlier positions along.
        slack = sum(p.held for p in mine if not p.active) if any(p.estimated for p in mine) else 0
        require(
            0 <= booked - engine.held(pair) <= slack, "quantities", f"{pair} {booked} ≠ {engine.held(pair)}"
        )
    trades, cash = {str(trade.id): trade for trade in engine.trades}, 0
    for position in positions:
        for order in position.orders:
            for fill in order.fills:
                if (trade := trades.get(fill.trade_id.removeprefix("T"))) is None:  # Kraken's have a letter
                    require(position.estimated and order.role is Role.OUTSIDE, "fills are real", fill)
                    cash -= fill.quantity * fill.price * position.side.sign
                else:
                    fee = trade.fee * (trade.price if trade.fee_coin == position.pair.base else 1)
                    require(abs(fill.fee - fee) < ROUNDING, "fees", f"{fill} ≠ {trade}")
        # What is still held is worth nothing to a spot wallet, and its entry price to a margin wallet.
        cash += position.result_at(engine.markets[position.pair].entry if position.pair.perpetual else 0)
    wallets = engine.spot["USDT"] + engine.margin["USDT"] - 20_000 - own_cash
    require(abs(cash - wallets) < ROUNDING, "cash", f"booked {cash}, the exchange has {wallets}")
    closed = sum(position.result for position in positions if position.stage == "closed")
    require(abs(await world.desk.store.ledger.realised("USDT") - closed) < ROUNDING, "realised", closed)


def discreet(world, log=""):
    require(SECRET.encode() not in world.machine.disk.serialize(), "no secrets", "one is in the database")
    require(SECRET not in log, "no secrets", "one is in the log")
