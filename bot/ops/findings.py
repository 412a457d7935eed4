"""One line of a check's report, as `doctor` and `drill` print it."""

import shutil
import textwrap
from dataclasses import dataclass

import typer

from market.runtime.secrets import redact

GOOD, WARNING, FAULT = "✓", "!", "✗"
_COLOURS = {GOOD: "green", WARNING: "yellow", FAULT: "red"}


@dataclass(frozen=True)
class Check:
    """The desk runs despite a warning, but not with a fault."""

    area: str
    text: str
    sign: str = GOOD


def show(finding: Check) -> None:
    head = typer.style(f"{finding.sign} {finding.area:<10}", fg=_COLOURS[finding.sign])
    typer.echo(head + f"\n{'':12}".join(wrapped(finding.text, indent=12)))


def wrapped(text: str, indent: int = 0) -> list[str]:
    width = max(30, shutil.get_terminal_size().columns - indent - 1)
    return textwrap.wrap(redact(text), width, break_long_words=False, break_on_hyphens=False)
