"""What a reader must know to trust a backtest's figures: what it assumed, skipped and lacked."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from market.history.notes import Topic, some_of, summed_up
from market.text import counted, rounded
from trading.model.exits import CloseReason
from trading.model.pnl import SLIPPAGE
from trading.simulation.backtest_result import BacktestResult
from trading.strategies.base import SWING

CAVEAT = (
    "This judges the signals, not the models: a model may remember history, so judge the agents "
    "going forward, with /scorecard. Past results promise nothing."
)


def explanations(result: BacktestResult, remarks: Sequence[str], *, brief: bool) -> Iterator[str]:
    """A paragraph each. In `brief`, long lists are summed up."""
    test, most = result.test, 5 if brief else None
    yield from test.warnings
    yield from remarks
    # A pair too young for the daily trend matters only to swing, and is too young for any top list.
    notes = [
        n
        for n in test.archive.notes()
        if n.topic is not Topic.SHORT or (SWING in test.strategies and not test.top)
    ]
    yield from summed_up(notes) if brief else map(str, notes)
    if test.skipped:
        yield f"Of {counted(result.signals, 'signal')}, skipped for: {_tally(test.skipped)}."
    if test.thresholds.off:
        yield f"The breakers and the cooldown were off. {test.owner}"
    else:
        yield f"Breakers tripped: {_tally(test.tripped) or 'none'}. {test.owner}"
    yield from _method(result)
    yield from _delistings(result, most)
    yield from _funding(result, most)
    yield CAVEAT


def _method(result: BacktestResult) -> Iterator[str]:
    test = result.test
    fees = " or ".join(sorted({f"{rules.fee:.2%}" for rules in test.archive.instruments.values()}))
    yield (
        f"Each side pays {fees} in fees and {SLIPPAGE:.2%} in slippage. R is the planned loss at the stop, "
        "and ± one standard error. Sharpe is yearly, from daily equity. A year's return is of the capital."
    )
    holding = "Holding splits the capital equally between the pairs, and compounds."
    if test.top:
        sizes = [len(pairs) for pairs in test.top.since(test.start).values()]
        short = sum(size < test.top.count for size in sizes)
        fewer = f" Fewer qualified in {short} of {counted(len(sizes), 'month')}." if short else ""
        yield (
            f"The top {test.top.count} were ranked by turnover at each month's end, with only what was known "
            f"then: {counted(len(test.candles), 'pair')} in all.{fewer} "
            "One that drops out keeps its position. Files of surviving coins alone would flatter the result."
        )
        holding = "Holding splits all it has equally between each month's list."
    if result.exposure:
        whose = "the strategies together" if len(test.strategies) > 1 else "the signals"
        holding += (
            f" Scaled holding keeps {result.exposure:.0%} of the account in those coins, "
            f"which with hindsight makes it as volatile as {whose}: {result.equity.volatility:.0%} a year."
        )
    yield holding


def _delistings(result: BacktestResult, most: int | None) -> Iterator[str]:
    test, labels = result.test, result.test.archive.labels
    if not (ended := [pair for pair in test.archive.delisted() if len(test.candles.get(pair, ()))]):
        return
    sales = [
        f"{labels[trade.pair]} on {trade.ended_at:%Y-%m-%d} at {rounded(trade.exit)}"
        for trade in result.trades
        if trade.close_reason is CloseReason.END_OF_DATA and trade.pair in ended
    ]
    sold = "None was held then; it would have been sold at its last price."
    if sales:
        sold = f"Sold at the last price: {some_of(sales, most)}. A real delisting may leave less."
    yield f"Delisted, or their files end early: {some_of([labels[pair] for pair in ended], most)}. {sold}"


def _funding(result: BacktestResult, most: int | None) -> Iterator[str]:
    test, labels = result.test, result.test.archive.labels
    if not test.funding:
        if any(pair.perpetual for pair in test.candles):
            yield "The perpetuals pay and earn no funding here. To charge it, give its files with --funding."
        return
    said = "Funding is charged on a position's value at each funding time. Holding pays none."
    if spot := list(dict.fromkeys(labels[pair] for pair in test.funding if not pair.perpetual)):
        standing_in = "spot candles stand in for the perpetual's, with spot's fee and no shorts"
        said += f" For {some_of(spot, most)}, {standing_in}."
    yield said
    missing = result.missing_funding()
    lacking = [
        f"{labels[pair]} ({counted(len(missing[pair]), 'trade')})"
        for pair in missing
        if pair not in test.funding
    ]
    if lacking:
        yield f"No funding file, so none was charged: {some_of(lacking, most)}."
    gaps = [
        f"{labels[pair]} {since:%Y-%m-%d} to {until:%Y-%m-%d}"
        for pair in missing
        if pair in test.funding
        for since, until in missing[pair]
    ]
    if gaps:
        yield f"Rates are missing while a position was open, and none was charged: {some_of(gaps, most)}."


def _tally(counts: Counter[Any]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.most_common())
