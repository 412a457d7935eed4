"""What the owner has of their own in one pair, and could hand to the desk. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from market.pairs import ZERO, Side
from trading.model.order import OpenOrder
from trading.model.position import Position


@dataclass(frozen=True)
class Holding:
    """`orders` is how much their own orders would sell. On spot, those coins are not `free`."""

    side: Side
    free: Decimal
    orders: Decimal
    liquidation: Decimal | None = None


def spot_holding(
    coins: Decimal, unlocked: Decimal, listed: Sequence[OpenOrder], position: Position | None
) -> Holding:
    """Not every order locks its coins, so the orders are counted as well as the exchange's own figure."""
    own = coins - (position.expected_qty if position else ZERO)
    orders = _under_orders(listed, Side.LONG, position, own)
    return Holding(Side.LONG, max(ZERO, min(unlocked, own - orders)), min(own, orders))


def perpetual_holding(
    net: Decimal, listed: Sequence[OpenOrder], position: Position | None, liquidation: Decimal | None
) -> Holding:
    side = Side.SHORT if net < 0 else Side.LONG
    own = max(ZERO, abs(net) - (position.expected_qty if position else ZERO))
    return Holding(side, own, min(own, _under_orders(listed, side, position, own)), liquidation)


def _under_orders(
    listed: Sequence[OpenOrder], side: Side, position: Position | None, own: Decimal
) -> Decimal:
    """An order with no size closes whatever is held."""
    ours = {order.exchange_id for order in position.orders} if position else set()
    closing = (o for o in listed if o.buys == (side is Side.SHORT) and o.exchange_id not in ours)
    return sum((order.quantity or own for order in closing), ZERO)
