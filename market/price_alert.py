"""A level at which the owner wants to be told."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from market.candles import Bar
from market.pairs import Pair
from market.text import plain


@dataclass(frozen=True)
class PriceAlert:
    """`token` is never used again, so an old button cannot cancel a newer alert."""

    token: str
    pair: Pair
    level: Decimal
    rising: bool
    set_at: datetime

    @property
    def condition(self) -> str:
        return f"{'above' if self.rising else 'below'} {plain(self.level)}"

    def __str__(self) -> str:
        return f"{self.pair} {self.condition}"

    def is_reached(self, price: Decimal) -> bool:
        return price >= self.level if self.rising else price <= self.level

    def is_reached_in(self, bar: Bar) -> bool:
        """A candle that was already open may have been there before the alert was set."""
        return bar.opened_at >= self.set_at and self.is_reached(bar.high if self.rising else bar.low)
