"""The drill's steps by name, and what the owner sees of them."""

import signal
from contextlib import suppress
from enum import StrEnum

import typer

from bot.ops.findings import FAULT, GOOD, WARNING, Check, show, wrapped


class Step(StrEnum):
    ACCOUNT = "Account"
    BUY = "Buy"
    STOP = "Stop"
    FIND = "Our id"
    MOVE = "Move"
    PART = "Part"
    CLOSE = "Close"
    BOOKS = "Books"
    FEES = "Fees"
    CLEAN_UP = "Clean-up"


class Failed(Exception):
    """It is `proven` if the exchange showed the fault itself, which an outage or a price move does not."""

    def __init__(self, step: Step, cause: str, *, proven: bool = False) -> None:
        super().__init__(f"{cause.rstrip('.')}.")
        self.step, self.proven = step, proven


class Screen:
    """A terminal that has gone, as when SSH drops, must not stop a clean-up."""

    def passed(self, step: Step, text: str) -> None:
        self._show(Check(step, text, GOOD))

    def warn(self, step: Step, text: str) -> None:
        self._show(Check(step, text, WARNING))

    def failed(self, failure: Failed) -> None:
        self._show(Check(failure.step, str(failure), FAULT))

    def say(self, *paragraphs: str) -> None:
        with suppress(OSError):
            typer.echo("\n".join(line for text in paragraphs for line in wrapped(text) or [""]))

    def agrees(self) -> bool:
        # asyncio would only note a Ctrl-C, and the prompt would go on waiting.
        try:
            usual = signal.signal(signal.SIGINT, signal.default_int_handler)
        except ValueError:  # not the main thread, which alone gets signals
            usual = None
        try:
            return str(typer.prompt("Type yes to go ahead", "", show_default=False)).strip().lower() == "yes"
        except typer.Abort:
            return False
        finally:
            if usual:
                signal.signal(signal.SIGINT, usual)

    def _show(self, check: Check) -> None:
        with suppress(OSError):
            show(check)
