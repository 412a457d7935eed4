"""From the command line's arguments to a printed report."""

import json
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from bot.cli.backtest_json import data_of
from bot.cli.backtest_report import BacktestReport
from bot.cli.history import capital_in, chosen_timeframe, day, shown
from bot.cli.strategies import chosen_strategies, first_trade, strategies_on
from bot.settings import load_settings
from market.clock import DAY, EPOCH
from market.errors import UserError
from market.history.archive import Archive
from market.history.files import files_in
from market.history.funding import FundingRates, is_funding_file, read_funding
from market.pairs import Pair
from trading.simulation.backtest import Backtest
from trading.simulation.backtest_result import BacktestResult
from trading.simulation.top_pairs import TopPairs
from trading.strategies.loaded import LoadedStrategy


def backtest(
    files: Sequence[Path],
    *,
    strategies: Sequence[str] = (),
    top: int | None = None,
    funding: Sequence[Path] = (),
    breakers: bool = True,
    timeframe: str | None = None,
    since: str | None = None,
    until: str | None = None,
    as_json: bool = False,
    plot: Path | None = None,
) -> None:
    """Both dates are included. Candles before `since` only warm the indicators up."""
    settings, first, last = load_settings(mode="paper"), day("--from", since), day("--to", until)
    wanted, sources = chosen_timeframe(settings, timeframe), chosen_strategies(settings, strategies)
    if first and last and first > last:
        raise UserError("--from is after --to.")
    if plot and plot.suffix.lower() != ".png":
        raise UserError(f"--plot writes a PNG picture, so its name must end in .png, not {plot.name}.")
    files = files_in(files)
    funding = [*funding, *filter(is_funding_file, files)]
    if not (files := [path for path in files if path not in funding]):
        raise UserError("Those are files of funding rates. Give candle files too.")
    archive = Archive.read(shown(files, "Reading"), last + DAY.span if last else None, first)
    if settings.fee is not None:
        archive.charge(settings.fee)
    frame = wanted or archive.timeframe()
    chosen = strategies_on(archive, frame, sources)
    capital, remarks = capital_in(archive.currency, settings)
    if timeframe and all(strategy.timeframe != wanted for strategy in chosen):
        remarks.append("--timeframe changes nothing here, as each strategy has its own.")
    settings = settings.model_copy(update={"timeframe": frame, "capital": capital})
    rates, notes = _rates(funding, archive) if funding else ({}, [])
    ranked = TopPairs(archive, top) if top else None
    start = _start(archive, chosen, ranked, first)
    thresholds = settings.thresholds if breakers else settings.thresholds.switched_off()

    def run(together: Sequence[LoadedStrategy]) -> BacktestResult:
        test = Backtest(archive, together, start, settings.limits, thresholds, top=ranked, funding=rates)
        return BacktestResult(test.run(lambda steps: shown(steps, "Trading")))

    alone = [run([strategy]) for strategy in chosen] if len(chosen) > 1 else []
    report = BacktestReport(run(chosen), alone, remarks + notes)
    if plot:
        try:
            plot.write_bytes(report.picture())
        except OSError as error:
            raise UserError(f"--plot: cannot write {plot}: {error.strerror}.") from error
    if as_json:
        print(json.dumps(data_of(report), default=float, indent=1))
    else:
        print(report.text() + (f"\n\nChart: {plot}" if plot else ""))


def _rates(paths: Sequence[Path], archive: Archive) -> tuple[dict[Pair, FundingRates], list[str]]:
    """A pair's stretches between jumps in price share its rates."""
    rates, notes = read_funding(paths, archive.pairs)
    by_label = {archive.labels[pair]: each for pair, each in rates.items()}
    return {pair: by_label[label] for pair, label in archive.labels.items() if label in by_label}, notes


def _start(
    archive: Archive, strategies: Sequence[LoadedStrategy], top: TopPairs | None, first: datetime | None
) -> datetime:
    """Once all can trade, so that all are judged on one period."""
    start = max(first_trade(archive, strategies), top.start if top else EPOCH, first or EPOCH)
    if not any(len(archive.finest(pair).since(start)) for pair in archive.pairs):
        raise UserError(
            f"The files end on {archive.end:%Y-%m-%d}, leaving nothing to trade from {start:%Y-%m-%d}."
        )
    return start
