"""Statistics over closed trades. The reports, the backtest and the scorecard all count this way."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple, Protocol, Self, TypeVar

from market.pairs import ZERO


class HasPnl(Protocol):
    """`pnl` is net of fees and funding; `r_multiple` is that in units of the approved loss."""

    @property
    def pnl(self) -> Decimal: ...

    @property
    def r_multiple(self) -> Decimal: ...


class ClosedTrade(NamedTuple):
    """A closed position, light enough to read by the ten thousand."""

    id: int
    pair: str
    side: str
    setup: str
    reason: str
    closed_at: datetime
    pnl: Decimal
    r_multiple: Decimal
    estimated: bool  # some coins left at an unknown price


T = TypeVar("T", bound=HasPnl)
K = TypeVar("K", bound=Hashable)


@dataclass(frozen=True)
class Performance:
    """`won` and `lost` are both positive. A ratio with nothing to divide by is None."""

    trades: int
    wins: int
    won: Decimal
    lost: Decimal
    total_r: Decimal
    best: Decimal
    worst: Decimal

    @classmethod
    def of(cls, trades: Sequence[HasPnl]) -> Self:
        pnls = [trade.pnl for trade in trades]
        gains = [pnl for pnl in pnls if pnl > ZERO]
        won = sum(gains, ZERO)
        return cls(
            trades=len(pnls),
            wins=len(gains),
            won=won,
            lost=sum((-pnl for pnl in pnls if pnl < ZERO), ZERO),
            total_r=sum((trade.r_multiple for trade in trades), ZERO),
            best=max(pnls, default=ZERO),
            worst=min(pnls, default=ZERO),
        )

    @property
    def net(self) -> Decimal:
        return self.won - self.lost

    @property
    def win_rate(self) -> Decimal | None:
        return Decimal(self.wins) / self.trades if self.trades else None

    @property
    def profit_factor(self) -> Decimal | None:
        return self.won / self.lost if self.lost else None

    @property
    def expectancy(self) -> Decimal | None:
        """The average trade, in R."""
        return self.total_r / self.trades if self.trades else None


def share_of_best(trades: Sequence[HasPnl], count: int) -> Decimal | None:
    """Of the net profit, what the best `count` winners made. Over 1, the rest lost. None at a loss."""
    pnls = sorted((trade.pnl for trade in trades), reverse=True)
    net = sum(pnls, ZERO)
    return sum((pnl for pnl in pnls[:count] if pnl > ZERO), ZERO) / net if net > ZERO else None


@dataclass(frozen=True)
class Drawdown:
    """The deepest fall from a peak, as money and as a share of its peak. They may be different falls."""

    amount: Decimal
    share: Decimal


def drawdown(equity: Iterable[Decimal]) -> Drawdown:
    """`equity` begins with the opening balance."""
    peak = trough = amount = share = ZERO
    for value in equity:
        if value > peak:
            peak = trough = value
        elif value < trough:
            trough = value
            amount = max(amount, peak - trough)
            share = max(share, (peak - trough) / peak) if peak else share
    return Drawdown(amount, share)


def grouped(trades: Iterable[T], key: Callable[[T], K]) -> dict[K, Performance]:
    """In the order in which each key first appears."""
    groups: defaultdict[K, list[T]] = defaultdict(list)
    for trade in trades:
        groups[key(trade)].append(trade)
    return {name: Performance.of(group) for name, group in groups.items()}
