"""What a backtest found: as data, in words and as a picture."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from math import sqrt
from statistics import stdev
from textwrap import fill
from typing import Any

import numpy as np

from market.candles import Floats
from market.clock import from_ms
from market.pairs import ZERO, exact
from market.text import counted, money
from trading.analytics.performance import Performance, grouped
from trading.model.pnl import SLIPPAGE
from trading.model.position import Position
from trading.simulation.backtest import Backtest
from trading.simulation.backtest_book import prices

CAVEAT = (
    "This judges the signals, not the models: a model may remember history, so judge the agents "
    "going forward, with /scorecard. Past results promise nothing."
)
_WIDTH = 72
_FEWEST_TO_JUDGE = 30


class BacktestReport:
    def __init__(self, test: Backtest, remarks: Sequence[str] = ()) -> None:
        self._remarks = [*remarks, *test.archive.notes()]
        self._test, self._labels, self._capital = test, test.archive.labels, test.limits.capital
        self._currency = test.archive.currency
        self._all = Performance.of(test.trades)
        self._fees = sum((trade.fees for trade in test.trades), ZERO)
        self._equity = np.append(float(self._capital), test.book.curve()[1:])
        self._holding = float(self._capital) * _holding(test)
        self._signals = len(test.trades) + test.skipped.total()

    def data(self) -> dict[str, Any]:
        test, overall = self._test, self._all
        summary = {
            "start": test.start.isoformat(),
            "end": test.archive.end.isoformat(),
            "timeframe": str(test.timeframe),
            "pairs": test.archive.markets,
            "currency": test.archive.currency,
            "capital": self._capital,
            "final_equity": self._capital + overall.net,
            "pnl": overall.net,
            "fees": self._fees,
            "return_pct": 100 * overall.net / self._capital,
            "max_drawdown_pct": 100 * _max_drawdown(self._equity),
            "holding_return_pct": 100 * (self._holding[-1] / self._holding[0] - 1),
            "holding_max_drawdown_pct": 100 * _max_drawdown(self._holding),
            "trades": overall.trades,
            "wins": overall.wins,
            "profit_factor": overall.profit_factor,
            "mean_r": overall.expectancy,
            "mean_r_standard_error": standard_error(test.trades),
            "signals": self._signals,
            "skipped": dict(test.skipped.most_common()),
            "breakers_tripped": dict(test.tripped),
            "drawdown_lifts": test.owner.lifts,
            "notes": [*self._remarks, str(test.owner), CAVEAT],
        }
        return {"summary": summary, "trades": [self._trade(trade) for trade in test.trades]}

    def text(self) -> str:
        return "\n".join(self._lines())

    def picture(self) -> bytes:
        from market.charts.curves import draw  # matplotlib takes longer to import than a backtest takes

        times = [*map(from_ms, self._test.times.tolist()), self._test.archive.end]
        named = {"Signals": self._equity, "Holding": self._holding}
        curves = {name: list(zip(times, values.tolist(), strict=True)) for name, values in named.items()}
        return draw("Backtest", curves, note=f"{self._scope()} · {counted(self._all.trades, 'trade')}")

    def _trade(self, trade: Position) -> dict[str, Any]:
        plan = trade.plan
        return {
            "pair": self._labels[plan.pair],
            "side": plan.side,
            "setup": plan.setup,
            "opened_at": trade.opened_at.isoformat(),
            "closed_at": trade.ended_at.isoformat(),
            "entry": trade.entry,
            "exit": trade.exit,
            "stop": plan.exits.stop,
            "target": plan.exits.targets[0].price if plan.exits.targets else None,
            "quantity": trade.quantity,
            "fees": trade.fees,
            "pnl": trade.pnl,
            "risk": trade.planned_loss,
            "r": trade.r_multiple,
            "reason": trade.close_reason,
        }

    def _scope(self) -> str:
        markets = self._test.archive.markets
        pairs = markets[0] if len(markets) == 1 else counted(len(markets), "pair")
        return f"{pairs} · {self._test.timeframe}"

    def _lines(self) -> Iterator[str]:
        test, overall, currency = self._test, self._all, self._currency
        yield f"Backtest of {self._scope()} · {test.start:%Y-%m-%d} to {from_ms(test.times[-1]):%Y-%m-%d}"
        yield f"Capital {money(self._capital, self._currency)} {currency}; profits are not reinvested.\n"
        yield f"{'':16}{'Result':>14}{'Return':>10}{'Deepest fall':>14}"
        for name, curve in (("Signals", self._equity), ("Holding", self._holding)):
            result = exact(curve[-1]) - self._capital
            figures = f"{money(result, self._currency, signed=True):>14}{result / self._capital:>+10.1%}"
            yield f"{name:16}{figures}{_max_drawdown(curve):>14.1%}"
        yield ""
        if test.trades:
            factor = "" if overall.profit_factor is None else f" · profit factor {overall.profit_factor:.2f}"
            won = f"{overall.win_rate:.0%} won"
            fees = money(self._fees, self._currency)
            yield f"{counted(overall.trades, 'trade')} · {won}{factor} · fees {fees}"
            yield fill(self._verdict(), _WIDTH)
            yield from self._table("Pair", lambda trade: self._labels[trade.plan.pair])
            yield from self._table("Setup", lambda trade: f"{trade.plan.setup} {trade.plan.side}")
            yield from self._table("Exit", lambda trade: str(trade.close_reason))
            yield from self._table("Year", lambda trade: str(trade.ended_at.year))
        else:
            yield "No trades."
        for paragraph in self._notes():
            yield "\n" + fill(paragraph, _WIDTH)

    def _verdict(self) -> str:
        mean, error = float(self._all.expectancy or 0), standard_error(self._test.trades)
        if error is None or self._all.trades < _FEWEST_TO_JUDGE:
            return f"Average trade {mean:+.2f}R: too few trades to judge."
        significant = f"over two standard errors {'above' if mean > 0 else 'below'} zero"
        reading = significant if abs(mean) > 2 * error else "cannot be told from luck"
        return f"Average trade {mean:+.2f}R ± {error:.2f}: {reading}."

    def _table(self, title: str, key: Callable[[Position], str]) -> Iterator[str]:
        yield f"\n{title:16}{'Result':>14}{'Trades':>10}{'Won':>6}{'Mean R':>8}"
        for name, group in sorted(grouped(self._test.trades, key).items()):
            figures = f"{group.trades:>10}{group.win_rate:>6.0%}{group.expectancy:>+8.2f}"
            yield f"{name[:16]:16}{money(group.net, self._currency, signed=True):>14}{figures}"

    def _notes(self) -> Iterator[str]:
        test = self._test
        if test.skipped:
            yield f"Of {counted(self._signals, 'signal')}, skipped for: {_tally(test.skipped)}."
        yield f"Breakers tripped: {_tally(test.tripped) or 'none'}. {test.owner}"
        fees = " or ".join(sorted({f"{rules.fee:.2%}" for rules in test.archive.instruments.values()}))
        yield (
            f"Each side pays {fees} in fees and {SLIPPAGE:.2%} in slippage. R is the planned loss at the "
            "stop, and ± one standard error. Holding splits the capital equally between the pairs."
        )
        yield from self._remarks
        yield CAVEAT


def standard_error(trades: Sequence[Position]) -> float | None:
    """Of the mean R. Coins move together, so the trades opened in one week count as one piece of evidence."""
    multiples = np.array([float(trade.r_multiple) for trade in trades])
    _, weeks = np.unique([trade.opened_at.toordinal() // 7 for trade in trades], return_inverse=True)
    if not weeks.any():
        return None
    residuals = np.bincount(weeks, multiples - multiples.mean()).tolist()
    return float(stdev(residuals) * sqrt(len(residuals)) / len(trades))


def _holding(test: Backtest) -> Floats:
    """Buy and hold: the worth of 1, split equally between the pairs, at each step and after selling."""
    growth: dict[str, Floats] = {}
    for pair in (pair for pair, run in test.candles.items() if len(run)):
        candles, cost = test.candles[pair], float(test.archive.instruments[pair].fee + SLIPPAGE)
        sold = candles.close[-1] * (1 - cost) / (1 + cost)
        worth = np.append(prices(candles, test.times), sold)
        if candles.time[0] > test.times[0]:  # a new listing's first price is one that nobody gets
            worth[: test.times.searchsorted(candles.time[0], "right")] = candles.close[0]
        label = test.archive.labels[pair]  # sold before a jump in price, and bought again after it
        growth[label] = growth.get(label, 1) * worth / worth[0]
    return np.asarray(sum(growth.values()) / len(growth))


def _max_drawdown(curve: Floats) -> float:
    return float(np.max(1 - curve / np.maximum.accumulate(curve)))


def _tally(counts: Counter[Any]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.most_common())
