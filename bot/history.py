"""`vetodesk candles`, and the options that every command over stored history shares."""

import sys
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime
from pathlib import Path
from typing import TypeVar

from bot.settings import Settings
from market.clock import Timeframe
from market.errors import Mistake
from market.files import HEADER, clean_lines, describe_gaps, read_candles

T = TypeVar("T")


def show(path: Path, timeframe: str | None = None) -> None:
    """The candles go to standard output, and remarks on them to standard error."""
    _, candles = read_candles(path)
    if gaps := describe_gaps(candles):
        print(f"{path.name}: {gaps}.", file=sys.stderr)
    if not candles.volume.any():
        print(f"{path.name}: it has no volume. The signals need none.", file=sys.stderr)
    if timeframe:
        wanted = parsed_timeframe(timeframe)
        if wanted.minutes % candles.timeframe.minutes:
            raise Mistake(f"{path} has {candles.timeframe} candles, which cannot make {wanted} ones.")
        candles = candles.resample(wanted)
    sys.stdout.write(HEADER)
    sys.stdout.writelines(clean_lines(candles))


def parsed_timeframe(text: str) -> Timeframe:
    try:
        return Timeframe.parse(text)
    except ValueError as error:
        raise Mistake(f"--timeframe: {error}.") from error


def chosen_timeframe(settings: Settings, option: str | None = None) -> Timeframe | None:
    """The option, else the setting if the owner has made one."""
    if option:
        return parsed_timeframe(option)
    return settings.timeframe if "timeframe" in settings.model_fields_set else None


def day(option: str, text: str | None) -> datetime | None:
    """Its first moment, in UTC."""
    if text is None:
        return None
    try:
        given = date.fromisoformat(text)
    except ValueError as error:
        raise Mistake(f"{option}: {text!r} is not a date. Write it as 2025-01-31.") from error
    if not 1980 <= given.year < 2100:
        raise Mistake(f"{option}: no candles are from the year {given.year}.")
    return datetime(given.year, given.month, given.day, tzinfo=UTC)


def shown(items: Sequence[T], doing: str) -> Iterable[T]:
    """With a progress bar, if somebody is watching."""
    if not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, doing, console=Console(stderr=True), transient=True)
