"""Trades through an archive as the desk would. The rules are the desk's own; only their order is here."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from functools import reduce
from typing import NamedTuple

import numpy as np

from market.analysis.study import Study, View
from market.clock import DAY, from_ms, to_ms
from market.history.archive import Archive
from market.history.funding import FundingRates
from market.news.calendar import Outlook
from market.pairs import Pair, exact
from trading.model.plan import Denial, Plan, Sizing
from trading.risk.breakers import Breaker, Breakers, Thresholds, correlated
from trading.risk.gates import FREE_SLOT, MOVED_AWAY, ONE_PER_PAIR, drifted, halted
from trading.risk.portfolio import Limits, Portfolio
from trading.risk.sizing import CORRELATED_RISK, risk_allowances, size
from trading.simulation.backtest_book import Book, Times
from trading.simulation.simulated_trade import enter
from trading.simulation.stand_in import StandIn
from trading.simulation.top_pairs import TopPairs
from trading.strategies.base import Signal
from trading.strategies.live_window import unlike_live
from trading.strategies.loaded import LoadedStrategy, rulings
from trading.strategies.look_ahead import checked_signals
from trading.strategies.plans import plan_of


class Sighting(NamedTuple):
    strategy: LoadedStrategy
    view: View
    signal: Signal


Candidate = tuple[Plan, Sizing, Decimal]  # with the price that it was made at


class Backtest:
    """A step is a moment at which some pair's candle opens. The strategies share one account."""

    def __init__(
        self,
        archive: Archive,
        strategies: Sequence[LoadedStrategy],
        start: datetime,
        limits: Limits,
        thresholds: Thresholds,
        *,
        top: TopPairs | None = None,
        funding: Mapping[Pair, FundingRates] | None = None,
    ) -> None:
        self.archive, self.start, self.limits = archive, start, limits
        self.strategies = {strategy.name: strategy for strategy in strategies}
        self.timeframe = min(strategy.timeframe for strategy in strategies)
        self.top, self.funding = top, funding or {}
        runs = {pair: archive.finest(pair).since(start) for pair in archive.pairs}
        listed = {pair for pairs in top.since(start).values() for pair in pairs} if top else runs
        self.candles = {pair: run for pair, run in runs.items() if pair in listed}  # of those it may trade
        self.times: Times = reduce(_union, (run.time for run in runs.values()))
        self.book, self.owner = Book(limits.capital, self.times), StandIn()
        self.trades = self.book.trades
        self.skipped: Counter[str] = Counter()
        self.tripped: Counter[Breaker] = Counter()
        self.warnings: list[str] = []
        self.thresholds, self._outlook = thresholds, Outlook()
        self._daily = {pair: archive.candles(pair, DAY) for pair in self.candles}
        self._breakers = Breakers.start(thresholds, limits.capital)

    def run(self, progress: Callable[[range], Iterable[int]] = iter) -> "Backtest":
        signals, due = self._signals(), 0
        for step in progress(range(len(self.times))):
            if step < due and step not in signals:
                continue
            now = from_ms(self.times.item(step))
            self._settle(now)
            if step >= due:
                equity = self.book.portfolio(step).equity
                self._set_breakers(self._breakers.marked(equity, now, self.thresholds))
            entered = step in signals and self._scan(signals[step], step, now)
            if lock := self.owner.lock_to_lift(self._breakers, now):
                self._breakers = self._breakers.lifted(lock)
            if entered or step >= due:
                due = self._next_look(step + 1)
        self._settle(self.archive.end)
        return self

    def _next_look(self, step: int) -> int:
        """The desk marks the breakers at every candle. This finds the next at which that could matter."""
        state = self._breakers
        if self.thresholds.off:
            return len(self.times)
        if self.owner.waiting_since:
            return step
        last_of_day = int(self.times.searchsorted(to_ms(state.midnight))) - 1
        if not self.book.open:
            return max(step, last_of_day)
        return self.book.calm_until(step, last_of_day, state.floor(self.thresholds), state.peak)

    def _signals(self) -> dict[int, list[Sighting]]:
        """By the step at which each is acted on, the first strategy's first, and each one's best first."""
        found = defaultdict(list)
        for strategy in self.strategies.values():
            studies = (self.archive.study(pair, strategy.timeframe) for pair in self.candles)
            signals = checked_signals(strategy, studies)
            self.warnings += filter(None, [unlike_live(strategy, signals)])
            its = [each for study in signals for each in self._sightings(strategy, study, signals[study])]
            for step, sighting in sorted(its, key=lambda each: -each[1].signal.rank):
                found[step].append(sighting)
        return found

    def _sightings(
        self, strategy: LoadedStrategy, study: Study, signals: dict[int, Signal]
    ) -> Iterable[tuple[int, Sighting]]:
        """A signal is acted on at the first open that follows it within one candle."""
        times, indexes = self.candles[study.pair].time, np.fromiter(signals, np.int64)
        closes = study.candles.time[indexes] + strategy.timeframe.ms
        opens = np.append(times, np.iinfo(np.int64).max)[times.searchsorted(closes)]
        timely = opens - closes < strategy.timeframe.ms
        steps = self.times.searchsorted(opens[timely])
        for index, step in zip(indexes[timely].tolist(), steps.tolist(), strict=True):
            view = View(study, index)
            if not self.top or study.pair in self.top.at(view.closed_at):
                yield step, Sighting(strategy, view, signals[index])

    def _settle(self, now: datetime) -> None:
        for position in self.book.settle(now):
            self._set_breakers(self._breakers.exited(position, self.thresholds))

    def _set_breakers(self, breakers: Breakers) -> None:
        for lock in breakers.locks:
            if lock.breaker is not Breaker.COOLDOWN and lock not in self._breakers.locks:
                self.tripped[lock.breaker] += 1
        self._breakers = breakers

    def _scan(self, sightings: list[Sighting], step: int, now: datetime) -> bool:
        """As in the desk, the best signals become proposals, and each is sized again at its approval."""
        open_pairs, proposals = set(self.book.open), list[Candidate]()
        for sighting in sightings:
            if (pair := sighting.view.pair) in open_pairs or any(pair == plan.pair for plan, *_ in proposals):
                self.skipped[ONE_PER_PAIR] += 1
            elif len(open_pairs) + len(proposals) >= self.limits.positions:
                self.skipped[FREE_SLOT] += 1
            elif isinstance(proposal := self._propose(sighting, step, now), Denial):
                self.skipped[proposal.rule] += 1
            else:
                proposals.append(proposal)
        for shown, sizing, price in proposals:
            plan, portfolio = replace(shown, entry=price), self.book.portfolio(step)
            breakers = self._breakers.marked(portfolio.equity, now, self.thresholds)
            denial = drifted(shown, price) or halted(plan.pair, breakers, self._outlook, now)
            changed = plan.entry != shown.entry or len(self.book.open) > len(open_pairs)
            sized = denial or (self._size(plan, portfolio, now, sizing) if changed else sizing)
            if isinstance(sized, Denial):
                self.skipped[sized.rule] += 1
            else:
                self._enter(plan, sized, step, now)
        return len(self.book.open) > len(open_pairs)

    def _enter(self, plan: Plan, sizing: Sizing, step: int, now: datetime) -> None:
        trade = enter(plan, self.archive.instrument(plan.pair, now), now, sizing)
        strategy, rule = self.strategies[plan.strategy], plan.exits.rule
        study = self.archive.study(plan.pair, strategy.timeframe)
        ahead = rulings(strategy, study, rule, trade.position.entry, now) if rule else ()
        self.book.enter(trade, self.candles[plan.pair], step, ahead, self.funding.get(plan.pair))

    def _propose(self, sighting: Sighting, step: int, now: datetime) -> Candidate | Denial:
        strategy, view, signal = sighting
        if denial := halted(view.pair, self._breakers, self._outlook, now):
            return denial
        candles = self.candles[view.pair]  # a sighting's step is one of its pair's opens
        price = exact(candles.open.item(candles.time.searchsorted(self.times.item(step))))
        instrument = self.archive.instrument(view.pair, now)
        plan = plan_of(strategy, signal, view, instrument, price)
        if not plan.admits(price):
            return MOVED_AWAY
        sized = self._size(plan, self.book.portfolio(step), now)
        return sized if isinstance(sized, Denial) else (plan, sized, price)

    def _size(
        self, plan: Plan, portfolio: Portfolio, now: datetime, shown: Sizing | None = None
    ) -> Sizing | Denial:
        pair, others = plan.pair, [other.pair for other in portfolio.exposures if other.side is plan.side]
        # Correlations are slow to find, and matter only if the limit could bind with all of them alike.
        allowances = risk_allowances(plan.side, portfolio, self.limits, others)
        binds = allowances.get(CORRELATED_RISK) == min(allowances.values())
        alike = correlated(pair, others, self._daily, now) if binds else ()
        instrument = self.archive.instrument(pair, now)
        return size(plan, instrument, portfolio, self.limits, shown=shown, correlated=alike)


def _union(times: Times, others: Times) -> Times:
    return times if np.array_equal(times, others) else np.union1d(times, others)
