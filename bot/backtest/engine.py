"""Trades through an archive as the desk would. The rules are the desk's own; only their order is here."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from bot.backtest.owner import END_OF_DATA, StandIn
from market.archive import Archive
from market.calendar import Outlook
from market.candles import Candles, Floats
from market.clock import DAY, Timeframe, from_ms, to_ms
from market.pairs import Pair, exact
from market.study import View
from trading import risk
from trading.breakers import Breaker, Breakers, Thresholds, correlated
from trading.outcome import Outcome, changes, enter
from trading.plans import default_plan, merit
from trading.values import ZERO, Denial, Limits, Plan, Portfolio, Ticket

Times = NDArray[np.int64]


@dataclass
class _Open:
    """A position, what lies ahead of it, and its price at each step from its entry."""

    now: Outcome
    ahead: deque[Outcome]
    prices: list[float]
    entered: int


class Backtest:
    """After `run`, `trades` are in closing order and `equity` has a value for each of `times`."""

    def __init__(
        self, archive: Archive, timeframe: Timeframe, start: datetime, limits: Limits, thresholds: Thresholds
    ) -> None:
        self.archive, self.timeframe, self.start, self.limits = archive, timeframe, start, limits
        self.candles = {pair: archive.finest(pair).since(start) for pair in archive.pairs}
        self.times: Times = reduce(_union, (candles.time for candles in self.candles.values()))
        self.equity = np.full(len(self.times), float(limits.capital))
        self.trades: list[Outcome] = []
        self.skipped: Counter[str] = Counter()
        self.tripped: Counter[Breaker] = Counter()
        self.owner = StandIn()
        self._thresholds, self._outlook = thresholds, Outlook()
        self._daily = {pair: archive.candles(pair, DAY) for pair in archive.pairs}
        self._settled, self._open = limits.capital, list[_Open]()
        self._breakers = Breakers.start(limits.capital, limits.capital)

    def run(self, progress: Callable[[range], Iterable[int]] = iter) -> "Backtest":
        signals, times, looked = self._signals(), self.times.tolist(), 0
        for step in progress(range(len(times))):
            if not (self._open or step in signals or self.owner.waiting_since):
                continue
            self.equity[looked:step] = float(self._settled)
            now, looked = from_ms(times[step]), step + 1
            self._settle(now)
            equity = self._equity(step)
            self._adopt(self._breakers.marked(equity, now, self._thresholds))
            self.equity[step] = float(equity)
            if step in signals:
                self._scan(signals[step], step, now)
            if lock := self.owner.lock_to_lift(self._breakers, now):
                self._breakers = self._breakers.lifted(lock)
        self._settle(self.archive.end)
        self.equity[looked:] = float(self._settled)
        return self

    def prices(self, pair: Pair, times: Times) -> Floats:
        """The last price known at each of the times: an open, or from a candle's middle on, its close."""
        candles = self.candles[pair]
        index = np.maximum(0, candles.time.searchsorted(times, "right") - 1)
        early = times < candles.time[index] + candles.timeframe.ms // 2
        return np.where(early, candles.open[index], candles.close[index])

    def _signals(self) -> dict[int, list[View]]:
        """By the step at which each is acted on: the first open that follows within one candle."""
        found = defaultdict(list)
        for pair, candles in self.candles.items():
            study = self.archive.study(pair, self.timeframe)
            indexes = np.fromiter(study.signals, np.int64)
            closes = study.candles.time[indexes] + self.timeframe.ms
            opens = np.append(candles.time, np.iinfo(np.int64).max)[candles.time.searchsorted(closes)]
            timely = opens - closes < self.timeframe.ms
            steps = self.times.searchsorted(opens[timely])
            for index, step in zip(indexes[timely].tolist(), steps.tolist(), strict=True):
                found[step].append(View(study, index))
        return found

    def _settle(self, now: datetime) -> None:
        for position in self._open:
            while position.ahead and position.ahead[0].until <= now:
                position.now = position.ahead.popleft()
        for trade in sorted((p.now for p in self._open if not p.ahead), key=lambda trade: trade.closed_at):
            self._open = [position for position in self._open if position.now is not trade]
            self.trades.append(trade)
            self._settled += trade.result
            ended = (trade.plan.pair, trade.reason, trade.result, trade.closed_at)
            self._adopt(self._breakers.exited(*ended, self._thresholds))

    def _adopt(self, breakers: Breakers) -> None:
        for lock in breakers.locks:
            if lock.breaker is not Breaker.COOLDOWN and lock not in self._breakers.locks:
                self.tripped[lock.breaker] += 1
        self._breakers = breakers

    def _equity(self, step: int) -> Decimal:
        results = (held.now.result_if_sold(exact(held.prices[step - held.entered])) for held in self._open)
        return sum(results, self._settled)

    def _portfolio(self, step: int) -> Portfolio:
        committed = sum((held.now.exposure.cost + held.now.fees for held in self._open), ZERO)
        cash = min(self.limits.capital, self._settled) - committed
        return Portfolio(self._equity(step), cash, tuple(held.now.exposure for held in self._open))

    def _scan(self, views: list[View], step: int, now: datetime) -> None:
        """As in the desk, the best signals each get a card, and every card is sized again at its approval."""
        portfolio, cards = self._portfolio(step), list[tuple[Plan, Ticket, Decimal]]()
        for view in sorted(views, key=merit, reverse=True):
            card = self._barred(view.pair, self._breakers, portfolio, now) or (
                self._card(view, portfolio, step, now)
                if len(self._open) + len(cards) < self.limits.positions
                else Denial("free slot", "")
            )
            if isinstance(card, Denial):
                self.skipped[card.rule] += 1
            else:
                cards.append(card)
        for shown, ticket, price in cards:
            plan, portfolio = replace(shown, entry=price), self._portfolio(step)
            breakers = self._breakers.marked(portfolio.equity, now, self._thresholds)
            denial = risk.drifted(shown, price) or self._barred(plan.pair, breakers, portfolio, now)
            sized = denial or self._size(plan, portfolio, now, ticket)
            if isinstance(sized, Denial):
                self.skipped[sized.rule] += 1
            else:
                self._enter(plan, sized, step, now)

    def _barred(self, pair: Pair, breakers: Breakers, portfolio: Portfolio, now: datetime) -> Denial | None:
        if lock := breakers.barring(pair, now):
            return Denial(lock.breaker.value, lock.reason)
        if denial := risk.no_room(pair, portfolio, self.limits):
            return denial
        event = self._outlook.blackout(now)
        return Denial("blackout", event.title) if event else None

    def _card(
        self, view: View, portfolio: Portfolio, step: int, now: datetime
    ) -> tuple[Plan, Ticket, Decimal] | Denial:
        assert view.signal
        price = exact(self.prices(view.pair, self.times[step : step + 1]).item())
        instrument = self.archive.instruments[view.pair]
        plan = default_plan(instrument, view.signal.side, view.signal.setup.value, view, price)
        if not plan.admits(price):
            return Denial("zone", "Price has moved away since the signal")
        sized = self._size(plan, portfolio, now)
        return sized if isinstance(sized, Denial) else (plan, sized, price)

    def _size(
        self, plan: Plan, portfolio: Portfolio, now: datetime, shown: Ticket | None = None
    ) -> Ticket | Denial:
        alike = correlated(plan.pair, (held.pair for held in portfolio.exposures), self._daily, now)
        instrument = self.archive.instruments[plan.pair]
        return risk.size(plan, instrument, portfolio, self.limits, shown=shown, correlated=alike)

    def _enter(self, plan: Plan, ticket: Ticket, step: int, now: datetime) -> None:
        trade = enter(plan, self.archive.instruments[plan.pair], now, ticket.quantity)
        ahead = deque(to_the_end(trade, self.candles[plan.pair]))
        last = self.times.searchsorted(to_ms(ahead[-1].closed_at), "right")
        self._open.append(_Open(trade, ahead, self.prices(plan.pair, self.times[step:last]).tolist(), step))


def to_the_end(trade: Outcome, candles: Candles) -> list[Outcome]:
    """Every change in a trade. One that outlasts the candles is sold at their last close."""
    course = [trade, *changes(trade, candles)]
    if not course[-1].closed:
        middle = candles.end - candles.timeframe.span / 2
        course.append(course[-1].sold(exact(candles.close.item(-1)), middle, END_OF_DATA))
    return course[1:]


def _union(times: Times, others: Times) -> Times:
    return times if np.array_equal(times, others) else np.union1d(times, others)
