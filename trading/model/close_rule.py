"""A strategy's say in an open position: what it has made of each close since the entry."""

from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal

from market.pairs import Side


@dataclass(frozen=True)
class Ruling:
    """The levels from the close `at` on. A close at or past the `line` sells. `exit` is why to sell now."""

    at: datetime
    stop: Decimal
    line: Decimal | None = None
    exit: str = ""


@dataclass(frozen=True)
class CloseRule:
    strategy: str
    timeframe: str
    side: Side
    latest: Ruling
    asks: bool = True  # False if the strategy has no rule for later closes, and only set a line
    paused: bool = False  # the owner has taken the stop over

    def after(self, ruling: Ruling) -> "CloseRule":
        """An exit is final, and a close counts once."""
        return self if self.latest.exit or ruling.at <= self.latest.at else replace(self, latest=ruling)

    def after_owner_moved(self, old: Decimal, new: Decimal) -> "CloseRule":
        """The strategy would pull a wider stop straight back."""
        widened = not (self.side.has_reached(new, old) or self.side.has_reached(new, self.latest.stop))
        return replace(self, paused=True) if widened else self
