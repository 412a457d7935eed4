"""The backtest's account. A trade's whole course is worked out at its entry, and revealed as time passes."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from market.candles import Candles, Floats
from market.clock import from_ms, to_ms
from market.history.funding import FundingRates
from market.pairs import ZERO, Pair, exact
from trading.model.close_rule import Ruling
from trading.model.exits import CloseReason
from trading.model.pnl import Funding
from trading.model.position import Position
from trading.risk.portfolio import Exposure, Portfolio
from trading.simulation.simulated_trade import SimulatedTrade, changes, sold

Times = NDArray[np.int64]


def to_the_end(
    trade: SimulatedTrade, candles: Candles, rulings: Iterable[Ruling] = ()
) -> list[SimulatedTrade]:
    """The trade and every change in it. One that outlasts the candles is sold at their last close."""
    course = [trade, *changes(trade, candles, rulings)]
    if (position := course[-1].position).active:
        middle, close = candles.end - candles.timeframe.span / 2, exact(candles.close.item(-1))
        course.append(SimulatedTrade(sold(position.selling(CloseReason.END_OF_DATA), close, middle), middle))
    return course


def prices(candles: Candles, times: Times) -> Floats:
    """The last price known at each of the times: an open, or from a candle's middle on, its close."""
    index = np.maximum(0, candles.time.searchsorted(times, "right") - 1)
    early = times < candles.time[index] + candles.timeframe.ms // 2
    return np.where(early, candles.open[index], candles.close[index])


def _payments(position: Position, rates: FundingRates, candles: Candles) -> tuple[Funding, ...]:
    due = rates.between(position.opened_at, position.ended_at)
    marks = zip(
        map(from_ms, due.time.tolist()), due.rate.tolist(), prices(candles, due.time).tolist(), strict=True
    )
    return tuple(position.funding_due(at, exact(rate), exact(price)) for at, rate, price in marks)


@dataclass
class _Course:
    ahead: deque[SimulatedTrade]  # the first is the trade as it is now
    prices: Floats  # at each step from `first` until `end`
    funded: Floats  # received so far, likewise. Only the closed position lists its payments
    first: int
    end: int
    _exposure: Exposure | None = None

    @property
    def position(self) -> Position:
        return self.ahead[0].position

    def advance(self, now: datetime) -> None:
        while len(self.ahead) > 1 and self.ahead[1].until <= now:
            self.ahead.popleft()
            self._exposure = None

    def exposure(self) -> Exposure:
        self._exposure = self._exposure or Exposure.of(self.position)
        return self._exposure

    def unrealized(self, step: int) -> Decimal:
        pnl, funded = (
            self.position.pnl_if_sold(exact(self.prices.item(step - self.first))),
            self.funded.item(step - self.first),
        )
        return pnl + exact(funded) if funded else pnl


class Book:
    """A step is an index into `times`. `trades` are the closed ones, in closing order."""

    def __init__(self, capital: Decimal, times: Times) -> None:
        self.capital, self.realized = capital, ZERO
        self.trades: list[Position] = []
        self.open: dict[Pair, _Course] = {}
        self._times = times
        self._latest: tuple[int, Portfolio] | None = None
        self._floating, self._booked = np.zeros(len(times) + 1), np.zeros(len(times) + 1)

    def enter(
        self,
        trade: SimulatedTrade,
        candles: Candles,
        step: int,
        rulings: Iterable[Ruling],
        rates: FundingRates | None,
    ) -> None:
        *stages, last = to_the_end(trade, candles, rulings)
        end = self._step(last.until)
        marks, funded = prices(candles, self._times[step:end]), np.zeros(end - step)
        if rates:
            last = replace(
                last, position=replace(last.position, payments=_payments(last.position, rates, candles))
            )
            due = [to_ms(paid.at) for paid in last.position.payments]
            totals = np.cumsum([0, *(float(paid.amount) for paid in last.position.payments)])
            funded = totals[np.searchsorted(due, self._times[step:end], "right")]
        self.open[trade.position.pair] = _Course(deque([*stages, last]), marks, funded, step, end)
        self._latest = None
        self._booked[end] += float(last.position.pnl)

        pnls, orders, far = np.empty(end - step), 0, trade.position.entry * 10**9
        for stage in stages:
            if len(stage.position.orders) > orders:
                # Between two sales the P&L is a straight line in price, so two points give all of it.
                orders, since = len(stage.position.orders), self._step(stage.until) - step
                base = stage.position.pnl_if_sold(ZERO)
                slope = (stage.position.pnl_if_sold(far) - base) / far
                pnls[since:] = float(base) + float(slope) * marks[since:]
        self._floating[step:end] += pnls + funded

    def settle(self, now: datetime) -> list[Position]:
        """Brings the positions up to now, and gives those that have closed."""
        self._latest = None
        for course in self.open.values():
            course.advance(now)
        ended = [course.ahead[0] for course in self.open.values() if not course.position.active]
        closed = [trade.position for trade in sorted(ended, key=lambda trade: trade.until)]
        for position in closed:
            del self.open[position.pair]
            self.trades.append(position)
            self.realized += position.pnl
        return closed

    def portfolio(self, step: int) -> Portfolio:
        if not self._latest or self._latest[0] != step:
            positions = [course.position for course in self.open.values()]
            portfolio = Portfolio.of(
                self.capital,
                self.realized,
                positions,
                lambda position: self.open[position.pair].unrealized(step),
                lambda position: self.open[position.pair].exposure(),
            )
            self._latest = step, portfolio
        return self._latest[1]

    def calm_until(self, start: int, end: int, floor: Decimal, ceiling: Decimal) -> int:
        """The first step from `start` at which a trade closes or equity may be out of bounds, or `end`."""
        end = min([end, *(course.end for course in self.open.values())])
        settled = self.capital + self.realized
        # The running P&L is in floats and ignores the price step, so it may be out by this much.
        ticks = sum(c.position.quantity * c.position.instrument.tick for c in self.open.values())
        error, running = 2 * ticks + self.capital / 10**9, self._floating[start:end]
        out = (running <= float(floor + error - settled)) | (running >= float(ceiling - error - settled))
        return start + int(out.argmax()) if out.any() else max(start, end)

    def curve(self) -> Floats:
        """Equity at each step, then at the end."""
        return np.asarray(float(self.capital) + self._booked.cumsum() + self._floating, np.float64)

    def _step(self, moment: datetime) -> int:
        return int(self._times.searchsorted(to_ms(moment)))
