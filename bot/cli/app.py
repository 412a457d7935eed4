"""The command line. Each command imports what it needs, so that --help stays instant."""

import atexit
import gc
import io
import sys
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
from typer import Argument, Option

from market.errors import UserError

T = TypeVar("T")

app = typer.Typer(
    help="A trading desk in a Telegram chat: agents advise, code sizes, you approve.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they print local variables, and so secrets
)


def _run(command: Coroutine[Any, Any, T]) -> T:
    """With only warnings and errors logged."""
    import asyncio

    from bot.ops.logs import start_logging

    start_logging(None)
    return asyncio.run(command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"vetodesk {version('vetodesk')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


@app.command()
def demo(
    files: Annotated[list[Path] | None, Argument(metavar="[FILE]...", show_default=False)] = None,
    candles: Annotated[bool, Option("--candles", help="Replay the files, not a simulated market.")] = False,
    auto: Annotated[bool, Option("--auto", help="Approve every card and show the results.")] = False,
    agents: Annotated[bool, Option("--agents", help="Call the configured models.")] = False,
) -> None:
    """Try the desk in the terminal, on paper. Needs no key."""
    from bot.cli.demo import demo

    if candles and not files:
        raise UserError("--candles needs at least one file.")
    _run(demo(files or [], auto=auto, agents=agents))


Frame = Annotated[str | None, Option(metavar="TF", help="Candles of this length, such as 4h.")]
Since = Annotated[str | None, Option("--from", metavar="DATE", help="The first day, as 2025-01-31.")]
Until = Annotated[str | None, Option("--to", metavar="DATE", help="The last day.")]


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """For a short job that makes many objects and few cycles. Looking for those took a sixth of its time."""
    usual = gc.get_threshold()
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)  # or the interpreter searches them all once more on its way out
    try:
        yield
    finally:
        gc.freeze()  # with the next line, ages them all unsearched, so that no collection falls due at once
        gc.unfreeze()
        gc.set_threshold(*usual)


@app.command()
@_collecting_seldom()
def backtest(
    files: Annotated[list[Path], Argument(metavar="FILE...", show_default=False)],
    strategy: Annotated[
        list[str] | None,
        Option(metavar="NAME|FILE", help="swing, trend or your own .py file. Repeat it to compare several."),
    ] = None,
    top: Annotated[
        int | None, Option(metavar="N", min=1, help="Enter only each month's N most traded pairs.")
    ] = None,
    funding: Annotated[
        list[Path] | None, Option(metavar="PATH", help="Charge the funding rates in this file or folder.")
    ] = None,
    no_breakers: Annotated[
        bool, Option("--no-breakers", help="Trade on after losses, with no cooldown.")
    ] = False,
    timeframe: Frame = None,
    since: Since = None,
    until: Until = None,
    as_json: Annotated[bool, Option("--json", help="Print the summary and trades as JSON.")] = False,
    plot: Annotated[Path | None, Option(metavar="PNG", help="Save the equity chart.")] = None,
) -> None:
    """Run strategies, limits and exits over candle files. No model is asked."""
    from bot.cli.backtest import backtest

    backtest(
        files,
        strategies=strategy or (),
        top=top,
        funding=funding or (),
        breakers=not no_breakers,
        timeframe=timeframe,
        since=since,
        until=until,
        as_json=as_json,
        plot=plot,
    )


history = typer.Typer(help="Fetch candle files, or see how one is read.", no_args_is_help=True)
app.add_typer(history, name="candles")


@history.command()
def show(file: Path, timeframe: Frame = None) -> None:
    """Print a candle file as it was understood."""
    from bot.cli.history import show

    show(file, timeframe)


@history.command()
def download(
    pairs: Annotated[list[str], Argument(metavar="PAIR...", show_default=False)],
    timeframe: Frame = None,
    since: Since = None,
    until: Until = None,
    folder: Annotated[Path, Option(help="Where the files go.")] = Path("candles"),
) -> None:
    """Fetch history from the exchange: two years, unless given dates. Run it again to carry on."""
    from bot.cli.download import download

    _run(download(pairs, folder, timeframe, since, until))


@app.command()
def setup(
    keyring: Annotated[bool, Option("--keyring", help="Keep secrets in the system's keychain.")] = False,
) -> None:
    """Answer a few questions, each checked, to write .env."""
    from bot.ops.logs import start_logging
    from bot.ops.setup import setup

    start_logging(None)
    setup(keychain=keyring)


@app.command()
def run() -> None:
    """Run the Telegram bot."""
    import asyncio

    from bot.ops.hosting import require_lasting_folder
    from bot.ops.logs import start_logging
    from bot.settings import load_settings

    settings = load_settings()
    require_lasting_folder(settings)
    start_logging(settings.verbosity, settings.folder)

    from bot.cli.serve import serve

    asyncio.run(serve(settings))


@app.command()
def doctor() -> None:
    """Check everything that the desk needs, and say how to fix each fault."""
    from bot.ops.doctor import doctor

    _run(doctor())


@app.command()
def drill(
    pair: Annotated[str | None, Argument(help="Without it, the desk's cheapest.", show_default=False)] = None,
    forget: Annotated[bool, Option("--forget", help="Give up an unfinished drill. Sends nothing.")] = False,
    discount: Annotated[bool, Option("--discount", help="Accept a fee below the quoted one.")] = False,
) -> None:
    """Prove your exchange account with the smallest real trade: buy, stop, move, sell."""
    from bot.drill.command import drill

    _run(drill(pair, forget=forget, discount=discount))


@app.command()
def filing(file: Path) -> None:
    """Analyse a saved SEC filing or earnings summary. Works while the bot runs."""
    from bot.cli.filing import analyse_file

    print(_run(analyse_file(file)))


@app.command()
def backup(
    file: Annotated[Path | None, Argument(help="Where to save it.", show_default=False)] = None,
) -> None:
    """Save a consistent copy of the database. Works while the bot runs."""
    from bot.ops import backups
    from bot.settings import load_settings

    print(backups.backup(load_settings(), file))


@app.command()
def restore(file: Path) -> None:
    """Put a backup in the database's place, keeping what it replaces."""
    from bot.ops import backups
    from bot.settings import load_settings

    print(backups.restore(load_settings(), file))


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # an emoji must not end a command on a plain terminal
    try:
        app(prog_name="vetodesk")
    except UserError as error:
        from market.runtime.secrets import redact

        print(redact(str(error)), file=sys.stderr)
        sys.exit(2)
