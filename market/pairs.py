"""What can be traded, in which direction, at what price and in which steps."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal
from enum import StrEnum
from functools import cached_property
from typing import Self

from market.errors import Unavailable
from market.text import duration

ZERO, ONE = Decimal(0), Decimal(1)
QUOTE_LIFE = timedelta(seconds=30)
COIN, CURRENCY = r"[^\W_]{1,20}", "[A-Z0-9]{2,10}"  # a coin may be named in any script
_SYMBOL = re.compile(rf"({COIN})/({CURRENCY})(:\2)?")
_ROUNDING = {1: ROUND_CEILING, 0: ROUND_HALF_EVEN, -1: ROUND_FLOOR}


def exact(value: float | str) -> Decimal:
    """The number as it was printed, without a float's binary noise."""
    return Decimal(str(value))


class Side(StrEnum):
    LONG = "long"
    SHORT = "short"

    @cached_property
    def sign(self) -> int:
        return 1 if self is Side.LONG else -1

    @cached_property
    def opposite(self) -> "Side":
        return Side.SHORT if self is Side.LONG else Side.LONG

    @property
    def losing_way(self) -> str:
        return "below" if self is Side.LONG else "above"

    @property
    def winning_way(self) -> str:
        return self.opposite.losing_way

    def is_stopped(self, price: Decimal, stop: Decimal) -> bool:
        return price <= stop if self.sign > 0 else price >= stop

    def has_reached(self, price: Decimal, target: Decimal) -> bool:
        return self.opposite.is_stopped(price, target)


@dataclass(frozen=True, order=True)
class Pair:
    base: str
    quote: str
    perpetual: bool = False

    @classmethod
    def parse(cls, symbol: str) -> Self:
        """What `str` gives. `market.symbols` reads what people type."""
        if match := _SYMBOL.fullmatch(symbol.strip().upper()):
            return cls(match[1], match[2], bool(match[3]))
        raise ValueError(f"{symbol!r} is not a pair. Write BTC/USDT, or BTC/USDT:USDT for the perpetual")

    def __str__(self) -> str:
        return f"{self.base}/{self.quote}" + (f":{self.quote}" if self.perpetual else "")

    @property
    def sides(self) -> tuple[Side, ...]:
        return (Side.LONG, Side.SHORT) if self.perpetual else (Side.LONG,)


@dataclass(frozen=True)
class Quote:
    """A `sudden` one has jumped from the quote before it, and no second quote has agreed yet."""

    bid: Decimal
    ask: Decimal
    at: datetime
    last: Decimal | None = None
    sudden: bool = False

    @property
    def mark(self) -> Decimal:
        """The last trade, held within the book. Stops trigger on trades, so this is what reaches one."""
        return min(max(self.last or self.bid, self.bid), self.ask)

    def entry(self, side: Side) -> Decimal:
        return self.ask if side is Side.LONG else self.bid

    def exit(self, side: Side) -> Decimal:
        return self.entry(side.opposite)

    def checked(self, now: datetime) -> Self:
        if now - self.at > QUOTE_LIFE:
            raise Unavailable(f"the latest price is {duration(now - self.at)} old")
        return self


@dataclass(frozen=True)
class Instrument:
    """The exchange's rules for one pair. Quantities are in coins, never in contracts.

    `band` is how far below the price, as a share of it, the exchange lets a sell stop be placed.
    `figures` is how many significant ones a price may have, though a whole number is always valid.
    `min_part_value` is the least that a sale must be worth if it leaves some of a perpetual open.
    """

    pair: Pair
    tick: Decimal
    step: Decimal
    min_quantity: Decimal
    min_value: Decimal
    fee: Decimal
    max_quantity: Decimal | None = None
    band: Decimal | None = None
    figures: int | None = None
    min_part_value: Decimal = ZERO
    max_leverage: Decimal | None = None  # where the market list tells it
    reserves_exit_fee: bool = False  # an entry also needs the cash for the fee of a liquidation

    def quantity(self, wanted: Decimal) -> Decimal:
        return _snap(wanted, self.step, ROUND_FLOOR)

    def price(self, wanted: Decimal, toward: int = 0) -> Decimal:
        """The nearest valid price, or the next one up (1) or down (-1)."""
        return _snap(wanted, self.tick_at(wanted), _ROUNDING[toward])

    def tick_at(self, price: Decimal) -> Decimal:
        if self.figures is None:
            return self.tick
        return max(self.tick, ONE.scaleb(min(price.adjusted() + 1 - self.figures, 0)))

    def lowest_stop(self, price: Decimal) -> Decimal:
        """A little inside the band, which the exchange measures from an average of recent prices."""
        return self.price(price * (1 - self.band * Decimal("0.9")), toward=1) if self.band else Decimal(0)

    def can_exit(self, quantity: Decimal, price: Decimal) -> bool:
        # An order that only reduces a perpetual is exempt from the minimum value.
        enough = self.pair.perpetual or quantity * price >= self.min_value
        return quantity > 0 and quantity >= self.min_quantity and enough

    def can_sell_part(self, quantity: Decimal, price: Decimal) -> bool:
        return self.can_exit(quantity, price) and quantity * price >= self.min_part_value

    def can_split(self, quantity: Decimal, part: Decimal, price: Decimal) -> bool:
        """Both the part and what it leaves can be exited."""
        return self.can_sell_part(part, price) and self.can_sell_part(quantity - part, price)


def _snap(value: Decimal, step: Decimal, rounding: str) -> Decimal:
    return ((value / step).to_integral_value(rounding) * step).quantize(step if step < 1 else Decimal(1))
