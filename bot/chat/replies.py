"""What a command receives and what it answers, whatever carries them.

A reply is lines of plain text. Markup is added last, by the carrier, so nothing in a line can become markup.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from bot.desk.desk import Desk


class Bold(str):
    """A heading line."""


class Mono(str):
    """A line in fixed width, for figures that align. A phone fits about 30 characters."""


@dataclass(frozen=True)
class Button:
    """Pressing it runs `command`, a command line without its slash, of at most 64 bytes."""

    label: str
    command: str


@dataclass(frozen=True)
class File:
    name: str
    content: bytes


@dataclass(frozen=True)
class Reply:
    """`replaces` edits the message whose button was pressed. A `toast` flashes up and leaves no message."""

    lines: Sequence[str]
    buttons: Sequence[Sequence[Button]] = ()
    picture: bytes | None = None
    file: File | None = None
    silent: bool = False
    replaces: bool = False
    toast: bool = False

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


def toast(text: str) -> Reply:
    return Reply([text], toast=True)


@dataclass(frozen=True)
class Request:
    """`text` is all that follows the command's name."""

    text: str = ""
    tapped: bool = False
    file: File | None = None

    @property
    def words(self) -> list[str]:
        return self.text.split()


@dataclass(frozen=True)
class Command:
    """One without a `summary` is for buttons only. One that `trades` is not obeyed when it arrives late.

    A handler raises `Mistake` to answer with what was wrong, and gives None if a notice will answer for it.
    """

    name: str
    handler: Callable[[Desk, Request], Awaitable[Reply | None]]
    summary: str = ""
    usage: str = ""
    trades: bool = False
