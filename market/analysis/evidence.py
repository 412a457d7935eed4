"""What is known about a market at one moment, for judging a trade in it."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from math import isfinite

from market.analysis.indicators import Indicators, average
from market.analysis.levels import Levels, SwingLevel, levels
from market.analysis.study import WINDOW, Trend, View, trend_of
from market.candles import Candles
from market.clock import DAY
from market.derivatives import Derivatives
from market.order_book import OrderBook
from market.pairs import Side

YEAR, MONTH, WEEK = 365, 30, 7  # daily candles
_SIGNS = {Trend.UP: 1, Trend.FLAT: 0, Trend.DOWN: -1}


@dataclass(frozen=True)
class Evidence:
    """None is unknown. `days` are the pair's daily candles, and `btc_days` are BTC's in the same currency."""

    view: View
    days: Candles | None = None
    btc_days: Candles | None = None
    derivatives: Derivatives = field(default_factory=Derivatives)
    book: OrderBook | None = None
    btc_candles: Candles | None = None  # of the traded timeframe

    @cached_property
    def daily(self) -> Candles | None:
        return _last_year(self.days, self.view.closed_at)

    @cached_property
    def btc(self) -> Candles | None:
        return _last_year(self.btc_days, self.view.closed_at)

    @property
    def btc_trend(self) -> Trend:
        return trend_of(self.btc) if self.btc else Trend.UNKNOWN

    def btc_move(self, candles: int) -> float | None:
        """Over so many of the latest candles, as a share. The daily ones may be most of a day behind."""
        run = self.btc_candles.closed_by(self.view.closed_at)[-candles:] if self.btc_candles else None
        return float(run.close[-1] / run.open[0] - 1) if run and run.end == self.view.closed_at else None

    @property
    def daily_atr(self) -> float | None:
        return _finite(Indicators(self.daily).atr[-1]) if self.daily else None

    def daily_average(self, days: int) -> float | None:
        return _finite(average(self.daily.close, days)[-1]) if self.daily else None

    def strength(self, days: int) -> float | None:
        """How far the coin has beaten BTC over so many days, as a share."""
        own, btc = change(self.daily, days), change(self.btc, days)
        if self.view.pair.quote == "BTC":
            return own
        return None if own is None or btc is None else (1 + own) / (1 + btc) - 1

    def traded_levels(self, price: float) -> Levels:
        return levels(self.view.candles[-WINDOW:], self.view.atr, price)

    def daily_levels(self, price: float) -> Levels | None:
        # Half a day's range: any wider, and the mean of a zone could hide a high that lies before a target.
        return levels(self.daily, (self.daily_atr or self.view.atr) / 2, price) if self.daily else None

    def ahead(self, side: Side, price: float) -> tuple[SwingLevel, ...]:
        """The daily levels in a trade's way, nearest first."""
        found = self.daily_levels(price) or Levels((), ())
        return found.resistance if side is Side.LONG else found.support

    def readings(self, side: Side) -> dict[str, float]:
        """The view's, and those that take more than its candles. One that is unknown is left out."""
        close, perpetual = self.view.close, self.derivatives
        nearest = next(iter(self.ahead(side, close)), None)
        shares = {
            "strength_vs_btc_pct": None if self.view.pair.base == "BTC" else self.strength(MONTH),
            "funding_pct": perpetual.funding,
            "oi_change_pct": perpetual.open_interest_day,
            "spread_pct": self.book.spread if self.book else None,
        }
        more = {name: round(100 * share, 3) for name, share in shares.items() if share is not None}
        more |= {"room_atr": round(abs(nearest.price - close) / self.view.atr, 2)} if nearest else {}
        more |= {"btc_trend": _SIGNS[self.btc_trend]} if self.btc_trend in _SIGNS else {}
        return self.view.readings | more


def change(daily: Candles | None, days: int) -> float | None:
    """Of the close over so many days, as a share. None unless that day has a candle."""
    then = daily.since(daily.end - (days + 1) * DAY.span) if daily else None
    if not then or then.end - then.start != (days + 1) * DAY.span:
        return None
    return float(then.close[-1] / then.close[0] - 1)


def _last_year(days: Candles | None, now: datetime) -> Candles | None:
    """Nothing that closed later, and nothing at all if yesterday's is missing."""
    year = days.closed_by(now)[-YEAR:] if days else None
    return year if year and year.end == DAY.floor(now) else None


def _finite(value: float) -> float | None:
    return float(value) if isfinite(value) else None
