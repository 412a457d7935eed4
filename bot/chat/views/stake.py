"""What the open positions have at stake, from today's prices to their stops."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

from bot.desk.positions.valuation import Valuation
from market.pairs import ZERO
from market.text import first_few, money
from trading.model.position import Position


@dataclass(frozen=True)
class Stake:
    """Of positions in one currency. `known` leaves the `unpriced` ones out, and is None if all are."""

    currency: str
    known: Decimal | None
    unpriced: list[str]

    @classmethod
    def of(cls, valuation: Valuation, positions: Sequence[Position], currency: str) -> Self:
        stakes = {p.id: valuation.at_stake(p) for p in positions if p.pair.quote == currency}
        known = [stake for stake in stakes.values() if stake is not None]
        unpriced = [f"#{key}" for key, stake in stakes.items() if stake is None]
        return cls(currency, sum(known, ZERO) if known or not unpriced else None, unpriced)

    def amount(self, equity: Decimal = ZERO) -> str:
        """With `equity`, also as a share of it."""
        if self.known is None:
            return "unknown"
        amount = money(self.known, self.currency)
        if self.unpriced:
            return f"at least {amount}"
        return f"{amount} ({self.known / equity:.1%})" if equity > 0 else amount

    def lines(self, equity: Decimal = ZERO, *, named: bool = False) -> list[str]:
        """`named` gives the currency, for one that is not the books'."""
        missing = [f"⚠️ Not counted, with no fresh price: {first_few(self.unpriced)}"] if self.unpriced else []
        return [f"At stake{f' in {self.currency}' * named}, prices to stops: {self.amount(equity)}", *missing]
