"""How a coin's perpetual market is positioned."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Derivatives:
    """All are shares, so 0.01 is 1%. None is unknown.

    Funding is for eight hours, whatever the exchange's own interval, and longs pay when it is positive.
    Open interest is counted in coins, so that a rise in price alone does not raise it.
    """

    funding: float | None = None
    funding_week: float | None = None  # its mean over seven days
    open_interest_day: float | None = None  # its change
    open_interest_week: float | None = None
