"""What a drill has cost, and what it has left at the exchange, by its own books. Pure."""

from market.text import plain, rounded
from trading.model.order import Role
from trading.model.position import Position


def cost(position: Position) -> str:
    quote, pnl = position.pair.quote, position.pnl
    fees = f"{rounded(position.fees, 3)} {quote} in fees"
    if pnl > 0:
        return f"It made {rounded(pnl, 3)} {quote} as price rose, after {fees}."
    return f"It cost {rounded(abs(pnl), 3)} {quote}, with {fees}."


def left_behind(position: Position) -> str:
    """Of a position that has ended."""
    pair, left = position.pair, []
    if position.open_qty > 0:
        worth = f"{rounded(position.open_qty * position.last_price, 2)} {pair.quote}"
        left.append(f"{plain(position.open_qty)} {pair.base}, worth {worth}, which is too little to sell")
    if pair.perpetual and position.orders[0].exchange_id:
        left.append(f"{pair} is set to isolated margin at 1x")
    return f"Left behind: {'; '.join(left)}. No order is open." if left else "Nothing is left behind."


def still_open(position: Position) -> list[str]:
    """All that the owner needs in order to find it in the exchange's app."""
    pair, lines = position.pair, []
    if (held := position.expected_qty) > 0:
        what = (
            f"A long position of {plain(held)} {pair.base} in {pair}"
            if pair.perpetual
            else f"{plain(held)} {pair.base}"
        )
        guard = "" if position.protected else ", with no confirmed stop"
        lines.append(f"{what}, worth about {rounded(held * position.last_price, 3)} {pair.quote}{guard}")
    if (entry := position.orders[0]).lost:
        lines.append(f"Perhaps {plain(entry.quantity)} {pair.base}, with no stop, if its entry did fill")
    for order in position.unsettled:
        if not order.live:
            continue
        size, price = f"{plain(order.remaining)} {pair.base}", plain(order.price)
        what = {
            Role.ENTRY: f"order to buy {size} at up to {price}",
            Role.STOP: f"stop to sell {size} at {price}",
            Role.AMEND: f"change of that stop to {size} at {price}",
        }.get(order.role, f"order to sell {size}")
        known = "Its" if order.resting else "Perhaps its"
        lines.append(f"{known} {what} (id {order.exchange_id or order.client_id})")
    return lines or [f"Perhaps an order on {pair}: the list of open orders could not be checked"]
