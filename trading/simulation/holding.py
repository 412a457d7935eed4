"""What a backtest is judged against: buying the same pairs and keeping them, at the same costs."""

from itertools import pairwise

import numpy as np

from market.candles import Floats
from market.clock import to_ms
from market.pairs import Pair
from trading.model.pnl import SLIPPAGE
from trading.simulation.backtest import Backtest
from trading.simulation.backtest_book import prices
from trading.simulation.top_pairs import TopPairs


def holding(test: Backtest) -> Floats:
    """The worth of 1, split equally between the pairs, at each step and after selling."""
    return _following(test, test.top) if test.top else _bought_once(test)


def _bought_once(test: Backtest) -> Floats:
    growth: dict[str, Floats] = {}
    for pair in (pair for pair, run in test.candles.items() if len(run)):
        candles, cost = test.candles[pair], _cost(test, pair)
        sold = candles.close[-1] * (1 - cost) / (1 + cost)
        worth = np.append(prices(candles, test.times), sold)
        if candles.time[0] > test.times[0]:  # a new listing's first price is one that nobody gets
            worth[: test.times.searchsorted(candles.time[0], "right")] = candles.close[0]
        label = test.archive.labels[pair]  # sold before a jump in price, and bought again after it
        growth[label] = growth.get(label, 1) * worth / worth[0]
    return np.asarray(sum(growth.values()) / len(growth))


def _following(test: Backtest, top: TopPairs) -> Floats:
    """Split anew at each ranking, paying only on what changes hands. A delisted coin keeps its last price."""
    lists, times = top.since(test.start), np.append(test.times, to_ms(test.archive.end))
    firsts = times.searchsorted(list(map(to_ms, lists))).tolist()
    worth, held = np.ones(len(times)), dict[Pair, float]()
    for (first, last), pairs in zip(pairwise([*firsts, len(times) - 1]), lists.values(), strict=True):
        wanted = {pair: worth[first] / len(pairs) for pair in pairs}
        costs = sum(abs(wanted.get(p, 0) - held.get(p, 0)) * _cost(test, p) for p in wanted | held)
        left, month = worth[first] - costs, times[first : last + 1]
        marks = {pair: prices(test.archive.finest(pair), month) for pair in pairs}
        parts = {pair: left / len(pairs) * price / price[0] for pair, price in marks.items()}
        worth[first + 1 : last + 1] = sum(part[1:] for part in parts.values()) if parts else left
        held = {pair: part[-1] for pair, part in parts.items()}
    worth[-1] -= sum(value * _cost(test, pair) for pair, value in held.items())
    return worth


def _cost(test: Backtest, pair: Pair) -> float:
    return float(test.archive.instruments[pair].fee + SLIPPAGE)
