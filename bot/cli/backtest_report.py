"""What a backtest found, in words and as a picture."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from textwrap import fill

from bot.cli.backtest_notes import explanations
from market.clock import from_ms
from market.pairs import exact
from market.text import counted, money
from trading.analytics.equity_curve import EquityCurve
from trading.analytics.performance import Performance, grouped
from trading.model.position import Position
from trading.simulation.backtest_result import BEST, BacktestResult

_WIDTH = 72
_FEWEST_TO_JUDGE = 30
_MOST_ROWS = 12  # of a table of trades; beyond that, only its best and worst are shown
_COLUMNS = 4  # that fit beside the labels of a comparison
_NONE = "-"


@dataclass(frozen=True)
class BacktestReport:
    """`result` is of all the strategies in one account. If they are several, `alone` has each by itself."""

    result: BacktestResult
    alone: Sequence[BacktestResult]
    remarks: Sequence[str]

    def text(self) -> str:
        return "\n".join(self._lines())

    def picture(self) -> bytes:
        from market.charts.curves import draw  # matplotlib takes longer to import than a backtest takes

        result = self.result
        named = {"Together" if self.alone else "Signals": result.equity}
        named |= {each.name: each.equity for each in self.alone}
        named["Holding"] = result.holding
        if result.scaled_holding and len(self.alone) < 3:  # there are five colours
            named["Scaled holding"] = result.scaled_holding
        curves = {
            name: list(zip(map(from_ms, curve.times.tolist()), curve.values.tolist(), strict=True))
            for name, curve in named.items()
        }
        return draw("Backtest", curves, note=f"{self._scope()} · {counted(len(result.trades), 'trade')}")

    def _scope(self) -> str:
        test = self.result.test
        markets = test.archive.markets
        pairs = markets[0] if len(markets) == 1 else counted(len(markets), "pair")
        timeframes = sorted({strategy.timeframe for strategy in test.strategies.values()})
        return f"{f'top {test.top.count} of ' if test.top else ''}{pairs} · {', '.join(map(str, timeframes))}"

    def _lines(self) -> Iterator[str]:
        result, test = self.result, self.result.test
        dates = f"{test.start:%Y-%m-%d} to {from_ms(test.times[-1]):%Y-%m-%d}"
        capital = f"{self._money(test.limits.capital)} {test.archive.currency}"
        strategies = f"{'Strategies' if self.alone else 'Strategy'}: {', '.join(test.strategies)}."
        yield fill(f"Backtest of {self._scope()} · {dates}", _WIDTH)
        yield fill(f"{strategies} Capital {capital}; profits are not reinvested.", _WIDTH)
        yield from self._comparison() if self.alone else self._against_holding()
        if result.trades:
            yield "\nTogether in one account:" if self.alone else ""
            yield from (fill(line, _WIDTH) for line in self._verdicts())
            if not self.alone:
                yield from self._years()
            yield from self._table("Pair", lambda trade: test.archive.labels[trade.pair])
            yield from self._table("Setup", lambda trade: f"{trade.plan.setup} {trade.side}")
            if self.alone:
                yield from self._table("Strategy", lambda trade: trade.plan.strategy)
            yield from self._table("Exit", lambda trade: str(trade.close_reason))
        else:
            yield "\nNo trades."
        for paragraph in explanations(result, self.remarks, brief=True):
            yield "\n" + fill(paragraph, _WIDTH, break_on_hyphens=False)

    def _against_holding(self) -> Iterator[str]:
        result = self.result
        yield f"\n{'':16}{'Result':>14}{'Return':>10}{'Deepest fall':>14}{'Sharpe':>15}"
        curves = {
            "Signals": result.equity,
            "Holding": result.holding,
            "Scaled holding": result.scaled_holding,
        }
        for name, curve in curves.items():
            if curve:
                figures = (
                    f"{self._gain(curve.pnl):>14}{curve.total_return:>+10.1%}{curve.max_drawdown:>14.1%}"
                )
                yield f"{name:16}{figures}{_sharpe(curve):>15}"

    def _comparison(self) -> Iterator[str]:
        columns = [(each.name, self._column(each)) for each in self.alone]
        holding = self.result.holding
        years = {str(year): f"{part.total_return:+.1%}" for year, part in holding.by_year().items()}
        columns += [("Together", self._column(self.result)), ("Holding", self._of_curve(holding) | years)]
        for first in range(0, len(columns), _COLUMNS):
            shown = columns[first : first + _COLUMNS]
            yield f"\n{'':16}" + "".join(f"{name[:13]:>14}" for name, _ in shown)
            for label in columns[0][1]:
                if row := "".join(f"{cells.get(label, ''):>14}" for _, cells in shown).rstrip():
                    yield f"{label:16}{row}"

    def _column(self, result: BacktestResult) -> dict[str, str]:
        overall, scaled, error = result.performance, result.scaled_holding, result.standard_error
        cells = self._of_curve(result.equity) | {
            "Scaled holding": f"{scaled.total_return:+.1%}" if scaled else _NONE,
            "Trades": f"{overall.trades:,}",
            "Won": f"{overall.win_rate:.0%}" if overall.trades else _NONE,
            "Mean R": _NONE if error is None else f"{overall.expectancy:+.2f} ± {error:.2f}",
            f"Best {BEST} made": _NONE if result.best_share is None else f"{result.best_share:.0%}",
        }
        if result.test.funding:
            cells["Funding"] = self._gain(float(result.funding))
        return cells | {str(year): f"{share:+.1%}" for year, share in result.year_returns().items()}

    def _of_curve(self, curve: EquityCurve) -> dict[str, str]:
        spell = curve.longest_under_water
        return {
            "Result": self._gain(curve.pnl),
            "Return": f"{curve.total_return:+.1%}",
            "Deepest fall": f"{curve.max_drawdown:.1%}",
            "Sharpe": _sharpe(curve),
            "Days under water": f"{spell.span.days:,}{'' if spell.recovered else '+'}" if spell else "0",
        }

    def _verdicts(self) -> Iterator[str]:
        result, overall = self.result, self.result.performance
        factor = "" if overall.profit_factor is None else f" · profit factor {overall.profit_factor:.2f}"
        won, fees = f"{overall.win_rate:.0%} won", f"fees {self._money(result.fees)}"
        yield f"{counted(overall.trades, 'trade')} · {won}{factor} · {fees}"
        yield self._verdict()
        if result.best_share is not None and overall.trades > BEST:
            rest = self._gain(float(overall.net * (1 - result.best_share)))
            yield f"The best {BEST} trades made {result.best_share:.0%} of the profit; the rest, {rest}."
        if fall := result.equity.largest_fall:
            share = fall / float(result.test.limits.capital)
            yield f"Largest fall in money: {self._money(exact(fall))}, or {share:.0%} of the capital."
        if spell := result.equity.longest_under_water:
            end = f"to {spell.until:%Y-%m-%d}" if spell.recovered else "and not recovered"
            days = counted(spell.span.days, "day")
            yield f"Longest under water: {days}, from {spell.since:%Y-%m-%d} {end}."
        if result.test.funding:
            rate = result.funding_a_year()
            yearly = "" if rate is None else f", or {-rate:+.1%} a year of a position's value"
            yield f"Funding: {self._gain(float(result.funding))}{yearly}."

    def _verdict(self) -> str:
        mean, error = float(self.result.performance.expectancy or 0), self.result.standard_error
        if error is None or len(self.result.trades) < _FEWEST_TO_JUDGE:
            return f"Average trade {mean:+.2f}R: too few trades to judge."
        significant = f"over two standard errors {'above' if mean > 0 else 'below'} zero"
        reading = significant if abs(mean) > 2 * error else "cannot be told from luck"
        return f"Average trade {mean:+.2f}R ± {error:.2f}: {reading}."

    def _years(self) -> Iterator[str]:
        result = self.result
        held, returns = result.holding.by_year(), result.year_returns()
        opened = Counter(trade.opened_at.year for trade in result.trades)
        yield f"\n{'Year':16}{'Result':>14}{'Return':>10}{'Holding':>10}{'Entries':>9}"
        for year, part in result.equity.by_year().items():
            figures = f"{self._gain(part.pnl):>14}{returns[year]:>+10.1%}"
            yield f"{year:<16}{figures}{held[year].total_return:>+10.1%}{opened[year]:>9}"

    def _table(self, title: str, key: Callable[[Position], str]) -> Iterator[str]:
        yield f"\n{title:16}{'Result':>14}{'Trades':>10}{'Won':>6}{'Mean R':>8}"
        for name, group in _summed_up(self.result.trades, key).items():
            figures = f"{group.trades:>10}{group.win_rate:>6.0%}{group.expectancy:>+8.2f}"
            yield f"{name[:16]:16}{self._gain(float(group.net)):>14}{figures}"

    def _money(self, amount: Decimal) -> str:
        return money(amount, self.result.test.archive.currency)

    def _gain(self, amount: float) -> str:
        return money(exact(amount), self.result.test.archive.currency, signed=True)


def _summed_up(trades: Sequence[Position], key: Callable[[Position], str]) -> Mapping[str, Performance]:
    """By name, or if they are many, the best five, all the middling ones together, and the worst five."""
    groups = grouped(trades, key)
    if len(groups) <= _MOST_ROWS:
        return dict(sorted(groups.items()))
    names = sorted(groups, key=lambda name: -groups[name].net)
    middling = set(names[5:-5])
    others = {
        f"{len(middling)} others": Performance.of([trade for trade in trades if key(trade) in middling])
    }
    return {name: groups[name] for name in names[:5]} | others | {name: groups[name] for name in names[-5:]}


def _sharpe(curve: EquityCurve) -> str:
    return f"{sharpe.ratio:.2f} ± {sharpe.standard_error:.2f}" if (sharpe := curve.sharpe) else _NONE
