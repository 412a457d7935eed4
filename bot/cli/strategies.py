"""The strategies that a command runs over stored history."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from bot.settings import Settings
from bot.settings.fields import read_strategies
from market.clock import Timeframe
from market.errors import UserError
from market.history.archive import Archive
from trading.strategies.loaded import LoadedStrategy, loaded


def chosen_strategies(settings: Settings, options: Sequence[str] = ()) -> Sequence[str | Path]:
    """Those of `--strategy`, or else of the setting."""
    try:
        chosen = read_strategies(",".join(options)) if options else settings.strategies
    except ValueError as error:
        raise UserError(f"--strategy: {error}.") from error
    if not chosen:
        raise UserError("No strategy is on. Name one, as in --strategy swing.")
    return chosen


def strategies_on(archive: Archive, frame: Timeframe, sources: Sequence[str | Path]) -> list[LoadedStrategy]:
    """`frame` is for those that have no timeframe of their own."""
    strategies = [loaded(source, frame) for source in sources]
    for strategy in strategies:
        try:
            archive.timeframe(strategy.timeframe)
        except UserError as error:
            fetch = f"vetodesk candles download PAIR... --timeframe {strategy.timeframe}"
            cause = f"{strategy.name} trades on {strategy.timeframe}. {error}"
            raise UserError(f"{cause} To fetch those: {fetch}") from error
        if sum(other.name == strategy.name for other in strategies) > 1:
            raise UserError(f"Two strategies are called {strategy.name}.")
    return strategies


def first_trade(archive: Archive, strategies: Sequence[LoadedStrategy]) -> datetime:
    """When all of them have warmed up."""
    return max(archive.start(strategy.timeframe, strategy.warm_up) for strategy in strategies)
