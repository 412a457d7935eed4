"""From the command line's arguments to a printed report."""

import json
from collections.abc import Sequence
from pathlib import Path

from bot.cli.backtest_report import BacktestReport
from bot.cli.history import capital_in, chosen_timeframe, day, shown
from bot.cli.strategies import chosen_strategies, first_trade, strategies_on
from bot.settings import load_settings
from market.clock import DAY, EPOCH
from market.errors import UserError
from market.history.archive import Archive
from trading.simulation.backtest import Backtest


def backtest(
    files: Sequence[Path],
    *,
    strategies: Sequence[str] = (),
    timeframe: str | None = None,
    since: str | None = None,
    until: str | None = None,
    as_json: bool = False,
    plot: Path | None = None,
) -> None:
    """Both dates are included. Candles before `since` only warm the indicators up."""
    settings, first, last = load_settings(mode="paper"), day("--from", since), day("--to", until)
    wanted = chosen_timeframe(settings, timeframe)
    if first and last and first > last:
        raise UserError("--from is after --to.")
    if plot and plot.suffix.lower() != ".png":
        raise UserError(f"--plot writes a PNG picture, so its name must end in .png, not {plot.name}.")
    archive = Archive.read(shown(files, "Reading"), last + DAY.span if last else None, first)
    if settings.fee is not None:
        archive.charge(settings.fee)
    frame = archive.timeframe(wanted)
    capital, remarks = capital_in(archive.currency, settings)
    settings = settings.model_copy(update={"timeframe": frame, "capital": capital})
    chosen = strategies_on(archive, frame, chosen_strategies(settings, strategies))
    start = max(first_trade(archive, chosen), first or EPOCH)
    if not any(len(archive.finest(pair).since(start)) for pair in archive.pairs):
        ending = f"The files end on {archive.end:%Y-%m-%d}"
        raise UserError(f"{ending}, leaving nothing to trade from {start:%Y-%m-%d}.")
    test = Backtest(archive, chosen, start, settings.limits, settings.thresholds)
    report = BacktestReport(test.run(lambda steps: shown(steps, "Trading")), remarks)
    if plot:
        try:
            plot.write_bytes(report.picture())
        except OSError as error:
            raise UserError(f"--plot: cannot write {plot}: {error.strerror}.") from error
    if as_json:
        print(json.dumps(report.data(), default=float, indent=1))
    else:
        print(report.text() + (f"\n\nChart: {plot}" if plot else ""))
