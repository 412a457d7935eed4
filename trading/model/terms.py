"""What somebody said about a trade. Whatever they left unsaid is None."""

from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from enum import Enum, StrEnum, auto

from trading.model.plan import SizeRequest


class Unit(Enum):
    PRICE = auto()
    FRACTION = auto()  # of the price that it is measured from
    R = auto()


@dataclass(frozen=True)
class Level:
    amount: Decimal
    unit: Unit = Unit.PRICE

    def distance_from(self, price: Decimal) -> Decimal:
        """For a level that is a distance, such as a trail's."""
        return self.amount * price if self.unit is Unit.FRACTION else self.amount


@dataclass(frozen=True)
class Rung:
    """A target, and the part of the position that it sells."""

    level: Level
    part: Decimal | None = None


class Way(StrEnum):
    NOW = "now"
    AT = "at"
    ABOVE = "above"
    BELOW = "below"


@dataclass(frozen=True)
class EntryTerms:
    """`prices` is one price, or the low and the high of a zone. It is empty for `NOW`."""

    way: Way
    prices: tuple[Decimal, ...] = ()


@dataclass(frozen=True)
class Terms:
    """Empty `targets` mean no target. With a `number`, they stand for that one target of a ladder."""

    entry: EntryTerms | None = None
    valid: timedelta | None = None
    stop: Level | None = None
    targets: tuple[Rung, ...] | None = None
    number: int | None = None
    take: Decimal | None = None
    trail: Level | None = None
    deadline: timedelta | None = None
    fixed_stop: bool | None = None
    size: SizeRequest | None = None
    off: tuple[str, ...] = ()  # of the trail and the deadline, those that are to go

    def __str__(self) -> str:
        """What was given, for the audit trail."""
        given = [
            name for name, said in vars(self).items() if said is not None and name not in ("number", "off")
        ]
        return ", ".join(name.replace("_", " ") for name in (*given, *self.off))
