"""Isolated leverage: the margin that it needs, where it is liquidated, and how much of it a stop allows.

Leverage never sets a size. It only lets a size that the stop allows be opened with less cash.
"""

from decimal import Decimal

from market.pairs import ONE, Instrument, Side
from market.text import plain
from trading.model.order import Order
from trading.model.plan import Denial
from trading.model.position import Position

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


def farthest_stop(instrument: Instrument, side: Side, entry: Decimal, leverage: int) -> Decimal:
    room = liquidation(instrument, side, entry, leverage) - entry
    return instrument.price(entry + room / STOP_DISTANCES, toward=side.sign)


def near_liquidation(
    instrument: Instrument, side: Side, entry: Decimal, stop: Decimal, leverage: int
) -> Denial | None:
    """Without leverage, the limit on any stop's distance keeps it inside liquidation."""
    if leverage == 1:
        return None
    if side.has_reached(stop, farthest := farthest_stop(instrument, side, entry, leverage)):
        return None
    rule = f"At {leverage}x, liquidation must lie {STOP_DISTANCES} stop distances away"
    return Denial(LEVERAGE, f"{rule}, so the stop cannot be {side.losing_way} {plain(farthest)}")


def worst_entry(side: Side, price: Decimal | None, held: Position | None) -> Decimal:
    """Of `price` and those paid so far. However the exchange averages them, it comes to no worse."""

    def paid(order: Order) -> list[Decimal]:
        return [fill.price for fill in order.fills] + [order.price] * (not order.settled)

    prices = [each for _, order in (held.entry_orders if held else ()) for each in paid(order)]
    return max(filter(None, (price, *prices)), key=lambda each: each * side.sign)


def stop_near_liquidation(position: Position, stop: Decimal) -> Denial | None:
    entry = worst_entry(position.side, None, position)
    return near_liquidation(position.instrument, position.side, entry, stop, position.leverage)


def leverages(
    instrument: Instrument, side: Side, price: Decimal, stop: Decimal, most: int, held: Position | None
) -> list[int] | Denial:
    """Those at which an entry at `price` may be made, lowest first. An add takes its position's."""
    entry = worst_entry(side, price, held)
    if held and held.leverage > most:
        return Denial(LEVERAGE, f"#{held.id} is at {held.leverage}x, and VETODESK_MAX_LEVERAGE is now {most}")
    if held:
        return near_liquidation(instrument, side, entry, stop, held.leverage) or [held.leverage]
    most = min(most, int(instrument.max_leverage or most)) if instrument.pair.perpetual else 1
    return [1, *(n for n in range(2, most + 1) if not near_liquidation(instrument, side, entry, stop, n))]
