"""The orders that rest on a pair, and how far an order of ours would eat into them."""

from dataclasses import dataclass
from decimal import Decimal

from market.pairs import ZERO

Levels = tuple[tuple[Decimal, Decimal], ...]  # price and coins, the best price first


@dataclass(frozen=True)
class OrderBook:
    """`whole` is False when the exchange has more levels than it was asked for."""

    bids: Levels
    asks: Levels
    whole: bool

    @property
    def spread(self) -> float | None:
        """As a share of the best bid."""
        return float(self.asks[0][0] / self.bids[0][0] - 1) if self.bids and self.asks else None

    def depth(self, reach: Decimal) -> Decimal | None:
        """The coins that can be both bought and sold within that share of the best price. None if unknown."""
        depths = []
        for levels in (self.bids, self.asks):
            near = [coins for price, coins in levels if abs(price / levels[0][0] - 1) <= reach]
            if self.whole or len(near) < len(levels):
                depths.append(sum(near, ZERO))
        return min(depths, default=None)

    def impact(self, quantity: Decimal) -> Decimal:
        """How far from the best price it would fill on average, as a share, on the thinner side."""
        return max(_impact(levels, quantity) for levels in (self.bids, self.asks))


def _impact(levels: Levels, quantity: Decimal) -> Decimal:
    """What the levels cannot fill is counted at the last of them."""
    if not levels:
        return ZERO
    value, left = ZERO, quantity
    for price, coins in levels:
        value, left = value + price * min(coins, left), max(ZERO, left - coins)
    return abs((value + left * levels[-1][0]) / quantity / levels[0][0] - 1)
