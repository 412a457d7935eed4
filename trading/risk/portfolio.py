"""What an account is worth, what it has at stake, and the limits on that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from market.pairs import ONE, ZERO, Pair, Side
from trading.model.order import total_value
from trading.model.position import Position


@dataclass(frozen=True)
class Limits:
    """Amounts are in the quote currency; shares are fractions of the lesser of capital and equity."""

    capital: Decimal = Decimal(1000)
    risk_per_trade: Decimal = Decimal("0.02")
    open_risk: Decimal = Decimal("0.06")
    correlated_risk: Decimal = Decimal("0.04")
    positions: int = 3
    min_reward_risk: Decimal = ONE
    leverage: int = 1  # the most, on a perpetual


@dataclass(frozen=True)
class Exposure:
    """An open position as the limits see it: the cash that it holds and what its stop would lose."""

    pair: Pair
    side: Side
    cost: Decimal
    risk: Decimal

    @staticmethod
    def of(position: Position) -> "Exposure":
        cost = position.open_qty * position.entry
        if position.adopted:  # the desk's cash paid only for what it bought itself
            bought = total_value(
                f for e, order in position.entry_orders if not e.adopted for f in order.fills
            )
            cost = position.open_qty * bought / position.quantity
        stops = {position.exits.stop, position.resting_stop}  # while a move waits, either may be hit
        risk = max(ZERO, *map(position.loss_at, stops))
        for entry, order in position.entry_orders:
            if not order.settled:  # until the exchange says otherwise, all of it was bought
                unbooked = 1 - order.filled / order.quantity
                cost, risk = cost + entry.sizing.cost * unbooked, risk + entry.sizing.loss * unbooked
        return Exposure(position.pair, position.side, cost / position.leverage, risk)


def at_stake(position: Position, price: Decimal) -> Decimal:
    """What equity would lose between `price` and the stop, each after the costs of selling there.

    Open risk counts from the entry, and so reads zero once a stop has passed it, however far price has run.
    """
    stops = {position.exits.stop, position.resting_stop}  # while a move waits, either may be hit
    stake = max(ZERO, position.expected_pnl(price) - min(map(position.expected_pnl, stops)))
    for entry, order in position.entry_orders:
        if not order.settled:  # until the exchange says otherwise, all of it was bought
            stake += entry.sizing.loss * (1 - (order.filled + order.unlisted) / order.quantity)
    return stake


@dataclass(frozen=True)
class Portfolio:
    """`cash` is what the desk has not yet committed, and never more than the exchange has free."""

    equity: Decimal
    cash: Decimal
    exposures: tuple[Exposure, ...] = ()

    @staticmethod
    def of(
        capital: Decimal,
        realized: Decimal,
        positions: Sequence[Position],
        unrealized: Callable[[Position], Decimal],
        exposure: Callable[[Position], Exposure] = Exposure.of,
    ) -> "Portfolio":
        """Realized profits add nothing to the cash, and realized losses come out of it."""
        exposures = tuple(map(exposure, positions))
        committed = sum(exposure.cost for exposure in exposures) + sum(p.fees for p in positions)
        equity = capital + realized + sum(unrealized(position) - position.carried for position in positions)
        return Portfolio(equity, capital + min(ZERO, realized) - committed, exposures)

    @property
    def open_risk(self) -> Decimal:
        return sum((exposure.risk for exposure in self.exposures), ZERO)

    def without(self, pair: Pair) -> "Portfolio":
        return replace(self, exposures=tuple(other for other in self.exposures if other.pair != pair))

    def emptied(self) -> "Portfolio":
        """As it would be if its positions closed at their cost."""
        return Portfolio(self.equity, self.cash + sum(exposure.cost for exposure in self.exposures))

    def basis(self, limits: Limits) -> Decimal:
        return max(ZERO, min(limits.capital, self.equity))

    def share_at_risk(self, limits: Limits) -> Decimal:
        basis = self.basis(limits)
        return self.open_risk / basis if basis else ZERO
