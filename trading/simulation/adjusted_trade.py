"""An open position followed twice through the same candles: adjusted, and left to its plan."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from decimal import Decimal

from market.candles import Candles
from market.pairs import exact
from trading.model.close_rule import Ruling
from trading.model.order import Role
from trading.model.position import Position
from trading.risk.adjustment import Adjustment
from trading.simulation.simulated_trade import SimulatedTrade, follow, sold

# A plan without a target ends only at its stop. Waiting for that would count no trade that runs on.
HORIZON = timedelta(days=30)


@dataclass(frozen=True)
class AdjustedTrade:
    adjusted: SimulatedTrade
    planned: SimulatedTrade
    ends_at: datetime

    @staticmethod
    def of(position: Position, adjustment: Adjustment, price: Decimal, at: datetime) -> "AdjustedTrade":
        # The stop that rests on the exchange would not move with the simulated one.
        booked = tuple(order for order in position.orders if order.fills or order.role is Role.ENTRY)
        planned = replace(position, orders=booked)
        adjusted = adjustment.applied_to(planned)
        adjusted = sold(adjusted, price, at) if adjusted.pending_sale else adjusted
        return AdjustedTrade(SimulatedTrade(adjusted, at), SimulatedTrade(planned, at), at + HORIZON)

    @property
    def behind(self) -> SimulatedTrade:
        """Of those that are still open, the one that has been followed less far."""
        return min(
            (each for each in (self.adjusted, self.planned) if each.position.active),
            key=lambda each: each.until,
        )

    def followed(self, candles: Candles, rulings: Sequence[Ruling] = ()) -> "AdjustedTrade | float":
        """Once both have ended, the adjustment's gain in R. At `ends_at`, what is open counts as sold."""
        within = candles.closed_by(self.ends_at)
        adjusted, planned = follow(self.adjusted, within, rulings), follow(self.planned, within, rulings)
        if (adjusted.position.active or planned.position.active) and len(within) == len(candles):
            return replace(self, adjusted=adjusted, planned=planned)
        last = exact(candles.open[len(within)] if len(within) < len(candles) else candles.close[-1])

        def in_r(position: Position) -> Decimal:
            return position.in_r(position.pnl_if_sold(last)) if position.active else position.r_multiple

        return float(in_r(adjusted.position) - in_r(planned.position))
