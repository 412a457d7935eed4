"""Isolated leverage: the margin that it needs, where it is liquidated, and how much of it a stop allows.

Leverage never sets a size. It only lets a size that the stop allows be opened with less cash.
"""

from decimal import Decimal

from market.pairs import ONE, Instrument, Side
from market.text import plain
from trading.model.order import Order
from trading.model.plan import Denial
from trading.model.position import Entry, Position

MOST_LEVERAGE = 5
STOP_DISTANCES = 3  # from the entry to liquidation, at least
LEVERAGE = "leverage"
# Exchanges ask about half the margin of a pair's highest leverage, and more of a large position. Not all
# publish that in their market list. The floor is about ten times what they ask on BTC.
_LEAST_MAINTENANCE, _MAINTENANCE_SHARE = Decimal("0.05"), Decimal("0.6")


def outlay(instrument: Instrument, price: Decimal, leverage: int) -> Decimal:
    """The cash that one coin takes: its margin and the fee."""
    return price * (ONE / leverage + instrument.fee)


def exit_fee_reserve(instrument: Instrument, price: Decimal) -> Decimal:
    """What the exchange sets aside beside that. A short can be liquidated at up to twice its price."""
    return 2 * price * instrument.fee * instrument.reserves_exit_fee


def liquidation(instrument: Instrument, side: Side, entry: Decimal, leverage: int) -> Decimal:
    """A bound: the exchange's own liquidation price is further from the entry."""
    by_tier = _MAINTENANCE_SHARE / instrument.max_leverage if instrument.max_leverage else 0
    maintenance = max(_LEAST_MAINTENANCE, by_tier) + instrument.fee
    # Exchanges take it on the entry's value or on the mark's. This is nearer than either, on both sides.
    away = (ONE / leverage - maintenance) / (1 + maintenance)
    return instrument.price(entry * (1 - side.sign * away), toward=side.sign)


def farthest_stop(instrument: Instrument, side: Side, entry: Decimal, liquidated_at: Decimal) -> Decimal:
    """Liquidation can lie past the entry, once margin has been taken from a winning position."""
    spaced, inside = (
        entry + (liquidated_at - entry) / STOP_DISTANCES,
        liquidated_at + side.sign * instrument.tick,
    )
    return instrument.price(_worst(side, spaced, inside), toward=side.sign)


def near_liquidation(
    instrument: Instrument, side: Side, entry: Decimal, stop: Decimal, leverage: int
) -> Denial | None:
    """A long at 1x is paid for in full, as on spot. A short can be liquidated at any leverage."""
    if leverage == 1 and side is Side.LONG:
        return None
    farthest = farthest_stop(instrument, side, entry, liquidation(instrument, side, entry, leverage))
    return _past(side, stop, farthest, f"At {leverage}x, liquidation")


def _past(side: Side, stop: Decimal, farthest: Decimal, subject: str) -> Denial | None:
    if side.has_reached(stop, farthest):
        return None
    rule = f"{subject} must lie {STOP_DISTANCES} stop distances away"
    return Denial(LEVERAGE, f"{rule}, so the stop cannot be {side.losing_way} {plain(farthest)}")


def worst_entry(side: Side, price: Decimal | None, held: Position | None) -> Decimal:
    """Of `price` and those paid so far. However the exchange averages them, it comes to no worse."""

    def paid(entry: Entry, order: Order) -> list[Decimal]:
        if entry.adopted:  # its stop was set from that day's price, whatever the owner once paid
            return [entry.plan.entry]
        return [fill.price for fill in order.fills] + [order.price] * (not order.settled)

    prices = [each for bought in (held.entry_orders if held else ()) for each in paid(*bought)]
    return _worst(side, *filter(None, (price, *prices)))


def _worst(side: Side, *prices: Decimal) -> Decimal:
    return max(prices, key=lambda each: each * side.sign)


def liquidation_bound(position: Position) -> Decimal:
    """By the desk's own leverage, which the owner may have changed at the exchange."""
    entry = worst_entry(position.side, None, position)
    return liquidation(position.instrument, position.side, entry, position.leverage)


def liquidated_first(position: Position) -> bool:
    """Price may meet liquidation before it meets the stop."""
    price = position.liquidation or liquidation_bound(position)
    return position.side.has_reached(price, position.resting_stop)


def stop_near_liquidation(position: Position, stop: Decimal) -> Denial | None:
    instrument, side = position.instrument, position.side
    if theirs := position.liquidation:
        farthest = farthest_stop(instrument, side, position.price_at_entry, theirs)
        if denial := _past(side, stop, farthest, f"Liquidation, at {plain(theirs)} on the exchange,"):
            return denial
    return near_liquidation(instrument, side, worst_entry(side, None, position), stop, position.leverage)


def leverages(
    instrument: Instrument, side: Side, price: Decimal, stop: Decimal, most: int, held: Position | None
) -> list[int] | Denial:
    """Those at which an entry at `price` may be made, lowest first. An add takes its position's."""
    entry = worst_entry(side, price, held)
    if held and held.leverage > most:
        return Denial(LEVERAGE, f"#{held.id} is at {held.leverage}x, and VETODESK_MAX_LEVERAGE is now {most}")
    if held and held.liquidation:
        found = f"The exchange would liquidate #{held.id} at {plain(held.liquidation)}, sooner than at"
        return Denial(LEVERAGE, f"{found} {held.leverage}x. To add to it, give it more margin there")
    if held:
        return near_liquidation(instrument, side, entry, stop, held.leverage) or [held.leverage]
    most = min(most, int(instrument.max_leverage or most)) if instrument.pair.perpetual else 1
    safe = [n for n in range(2, most + 1) if not near_liquidation(instrument, side, entry, stop, n)]
    return near_liquidation(instrument, side, entry, stop, 1) or [1, *safe]
