"""A change to an open position that can only lower its risk."""

from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum

from market.pairs import ONE
from market.text import plain
from trading.model.exits import CloseReason
from trading.model.position import Position
from trading.risk.sizing import outside_band, unsound_distance


class Action(StrEnum):
    KEEP = "keep"
    TIGHTEN = "tighten"
    REDUCE = "reduce"
    EXIT = "exit"


@dataclass(frozen=True)
class Adjustment:
    """`stop` is set to tighten, and `share`, of what is open, to reduce."""

    action: Action
    stop: Decimal | None = None
    share: Decimal = ONE

    def applied_to(self, position: Position) -> Position:
        """A sale is left pending."""
        if self.action is Action.KEEP:
            return position
        return (
            position.with_stop(self.stop) if self.stop else position.selling(CloseReason.MANUAL, self.share)
        )

    def fault(self, position: Position, price: Decimal) -> str | None:
        """Why it cannot be made to the position as that stands."""
        side, instrument = position.side, position.instrument
        if self.action is Action.REDUCE and self.applied_to(position).selling_all:
            return f"The position is too small to split at {self.share:.0%} under the exchange's minimum"
        if self.stop is None:
            return None
        if side.is_stopped(self.stop, position.exits.stop):
            return (
                f"The stop is at {plain(position.exits.stop)} already, and {plain(self.stop)} is no tighter"
            )
        if side.is_stopped(price, self.stop):
            return f"Price, at {plain(price)}, is past a stop at {plain(self.stop)}"
        too_near = unsound_distance("stop", abs(price - self.stop), price, instrument)
        denial = too_near or outside_band(self.stop, price, instrument)
        return denial.reason if denial else None
