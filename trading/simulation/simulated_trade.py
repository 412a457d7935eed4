"""Follows a position through candles, by the live exit rules. The backtest and the shadow book rest on it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from math import inf

from market.candles import Bar, Candles
from market.clock import to_ms
from market.pairs import Instrument, Side
from trading.model.close_rule import Ruling
from trading.model.exits import CloseReason, Trigger, after_sale, reactions, triggers
from trading.model.order import Order, Role
from trading.model.plan import Plan, Sizing
from trading.model.position import Entry, Position, Source, Stage
from trading.risk.sizing import sized
from trading.simulation.fills import filled, prices_within

_AMPLE = Decimal(1_000_000)  # in the quote currency: a size that no step or minimum gets in the way of
_NOISE = 1e-12  # floats only pick the candles to look at, and must err towards looking


@dataclass(frozen=True)
class SimulatedTrade:
    """A position as it stood at `until`."""

    position: Position
    until: datetime


def enter(plan: Plan, instrument: Instrument, at: datetime, sizing: Sizing | None = None) -> SimulatedTrade:
    """Filled at the plan's entry, with slippage. With no sizing, only the result in R means anything."""
    sizing = sizing or sized(plan, instrument, instrument.quantity(_AMPLE / plan.entry))
    position = Position.opening(0, Source.STRATEGY, Entry(plan, sizing), instrument, at)
    position = _traded(position, sizing.quantity, plan.entry, at)
    return SimulatedTrade(replace(position, stage=Stage.OPEN), at)


def follow(trade: SimulatedTrade, candles: Candles, rulings: Iterable[Ruling] = ()) -> SimulatedTrade:
    """Carries on through the candles that open at or after `trade.until`, to the exit or to their end."""
    trade = [trade, *changes(trade, candles, rulings)][-1]
    if not (trade.position.active and len(candles)):
        return trade
    return replace(trade, until=max(trade.until, candles.end))


def changes(
    trade: SimulatedTrade, candles: Candles, rulings: Iterable[Ruling] = ()
) -> Iterator[SimulatedTrade]:
    """The trade after each move of its stop and each sale. One inside a candle is dated at its middle.

    Each of its strategy's `rulings` takes effect at the next open.
    """
    position, index = trade.position, int(candles.time.searchsorted(to_ms(trade.until)))
    ruling = next(ahead := iter(rulings), None)
    while position.active and (index := _next_to_matter(position, candles, index, ruling)) < len(candles):
        bar, before = candles.bar(index), position
        if bar.opened_at > position.opened_at:
            position = _at_price(position, bar.open, bar, bar.opened_at)
            first = ruling
            while ruling and ruling.at <= bar.opened_at and position.active:
                position = _at_price(
                    position.reacting(position.exits.after(ruling)), bar.open, bar, bar.opened_at
                )
                ruling = next(ahead, None)
            if position is not before:
                yield SimulatedTrade(position, bar.opened_at)
                before = position
            if ruling is not first:  # the rest of the candle may reach nothing, and then needs no look
                continue
        middle = bar.opened_at + candles.timeframe.span / 2
        if position.active and (position := through_candle(position, bar, middle)) is not before:
            yield SimulatedTrade(position, middle)
        index += 1


def sold(position: Position, level: Decimal, at: datetime) -> Position:
    """With its pending sale filled at market, when price is at `level`."""
    sale = position.pending_sale
    assert sale
    position = _traded(position, position.sellable_qty - sale.target_qty, level, at, sale.reason)
    if not sale.target_qty:
        return position.closed(level, at)
    return replace(position, exits=after_sale(position.exits, sale.reason), pending_sale=None)


def _traded(
    position: Position, quantity: Decimal, level: Decimal, at: datetime, why: CloseReason | None = None
) -> Position:
    key, role = str(len(position.orders)), Role.EXIT if why else Role.ENTRY
    order = Order(key, position.pair, position.side, role, quantity, level, at, reason=why)
    return position.with_order(order.updated(filled(order, position.instrument, level, at)))


def through_candle(position: Position, bar: Bar, at: datetime) -> Position:
    for price in prices_within(bar, position.side, lambda: position.exits):
        if not (position := _at_price(position, price, bar, at)).active:
            break
    return position


def _at_price(position: Position, price: Decimal, bar: Bar, at: datetime) -> Position:
    if position.side.is_stopped(price, position.exits.stop):
        return sold(position.selling(position.exits.stop_reason), price, at)
    # The clock is read at the open alone: inside a candle, a deadline would sell at the high.
    tick = position.tick(price, bar.opened_at)
    while position.active and (reaction := next(reactions(position.exits, tick), None)):
        position = position.reacting(reaction)
        position = sold(position, price, at) if position.pending_sale else position
    return position


def _next_to_matter(position: Position, candles: Candles, start: int, ruling: Ruling | None) -> int:
    """The first candle from `start` that reaches a price or a time at which the position's exits act."""
    found = triggers(position.exits, position.side, position.entry)
    found += [Trigger(time=ruling.at)] if ruling else []
    better, worse = [t.better for t in found if t.better], [t.worse for t in found if t.worse]
    falls, rises = (worse, better) if position.side is Side.LONG else (better, worse)
    below, above = float(max(falls, default=0)) * (1 + _NOISE), float(min(rises, default=inf)) * (1 - _NOISE)
    times = (int(candles.time.searchsorted(to_ms(t.time))) for t in found if t.time)
    end = min(times, default=len(candles))
    while start < end:  # in pieces, so that a short trade does not pay for a long history
        ahead = slice(start, min(start + 256, end))
        reached = (candles.low[ahead] <= below) | (candles.high[ahead] >= above)
        if reached[first := int(reached.argmax())]:
            return start + first
        start = ahead.stop
    return start
