"""Follows a plan that waits through candles, until it is entered, void or out of time."""

from dataclasses import dataclass, replace
from datetime import datetime

from market.candles import Bar, Candles
from market.pairs import Instrument, Side
from trading.model.plan import Plan
from trading.risk.gates import voided
from trading.simulation.simulated_trade import SimulatedTrade, enter, through_candle


@dataclass(frozen=True)
class WaitingTrade:
    """It had not been entered by `until`."""

    plan: Plan
    instrument: Instrument
    until: datetime
    expires_at: datetime


def wait_for_entry(trade: WaitingTrade, candles: Candles) -> WaitingTrade | SimulatedTrade | None:
    """Up to the end of the candle in which it is entered. None if it never will be."""
    plan, span = trade.plan, candles.timeframe.span
    for bar in candles.since(trade.until).bars():
        if bar.opened_at >= trade.expires_at:
            return None
        if rest := from_entry(plan, bar):
            at = bar.opened_at + span / 2
            position = enter(plan.entered(rest.open, at), trade.instrument, at).position
            return SimulatedTrade(through_candle(position, rest, at), bar.opened_at + span)
        if voided(plan, bar.low, bar.high):
            return None
    return replace(trade, until=max(trade.until, candles.end))


def from_entry(plan: Plan, bar: Bar) -> Bar | None:
    """What is left of the candle once price is in the zone, if it gets there. It opens at the entry.

    A candle hides the order of its prices, so the worse is assumed: the entry came before its stop, and a
    dip's best price came before the entry.
    """
    edge = min(max(bar.open, plan.zone[0]), plan.zone[1])
    if voided(plan, bar.open) or not bar.low <= edge <= bar.high:
        return None
    if plan.side.has_reached(edge, bar.open):
        return bar._replace(open=edge)
    if plan.side is Side.LONG:
        return bar._replace(open=edge, high=max(edge, bar.close))
    return bar._replace(open=edge, low=min(edge, bar.close))
