"""What a command receives and what it answers, whatever carries them.

A reply is lines of plain text. Markup is added last, by the carrier, so nothing in a line can become markup.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from inspect import signature
from typing import Self

from bot.desk.desk import Desk
from trading.model.notices import Button as Button

BUTTON_BYTES = 64  # Telegram's limit on a button's command line
PAGE_MARK = "~"  # ends a button's command line, before the number of a page


class Bold(str):
    """A heading line."""


class Mono(str):
    """A line in fixed width, for figures that align. A phone fits about 30 characters."""


class Vital(str):
    """A line that a card keeps, however much else it must leave out."""


class Link(str):
    """A line that opens `url`, which must be an address of our own making. No other address is clickable."""

    url: str

    def __new__(cls, text: str, url: str) -> Self:
        line = super().__new__(cls, text)
        line.url = url
        return line


class Timed(str):
    """A line that ends in a time, which Telegram shows in the reader's own zone, or as its `age`."""

    shown: str  # in the desk's zone, for the terminal and older apps
    at: datetime
    age: bool

    def __new__(cls, before: str, at: datetime, shown: str, *, age: bool = False) -> Self:
        line = super().__new__(cls, before + shown)
        line.shown, line.at, line.age = shown, at, age
        return line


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
    outdates_picture: bool = False  # as an edit: the picture that the message has must not stay
    settles: bool = False  # the question that the pressed button answers is over, so its answers are removed

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


def headed(text: str) -> list[str]:
    """A notice's text as lines, the first as their heading."""
    headline, *rest = text.split("\n")
    return [Bold(headline), *rest]


def in_rows(buttons: Sequence[Button], width: int = 3) -> list[list[Button]]:
    return [list(buttons[start : start + width]) for start in range(0, len(buttons), width)]


def in_place(label: str, command: str) -> Button:
    """Its answer is drawn over the screen that it stands on."""
    return Button(label, f"{command} {PAGE_MARK}0")


def toast(text: str) -> Reply:
    return Reply([text], toast=True)


@dataclass(frozen=True)
class Request:
    """`text` is all that follows the command's name. `page` is set to redraw a screen in place."""

    text: str = ""
    tapped: bool = False
    file: File | None = None
    name: str = ""
    page: int | None = None

    @property
    def line(self) -> str:
        return " ".join((self.name, *self.words))

    @property
    def words(self) -> list[str]:
        return self.text.split()

    @property
    def redraws(self) -> bool:
        return self.page is not None


@dataclass(frozen=True)
class Command:
    """One without a `summary` is for buttons only. One that `trades` is not obeyed when it arrives late.

    A handler names what it needs: `request`, any of the desk's parts, or `desk` if it uses many. It raises
    `UserError` to answer with what was wrong, and gives None if a notice will answer for it.
    """

    name: str
    handler: Callable[..., Awaitable[Reply | None]]
    summary: str = ""
    usage: str = ""
    trades: bool = False

    @property
    def synopsis(self) -> str:
        return f"/{self.name} {self.usage}".strip()

    async def run(self, desk: Desk, request: Request) -> Reply | None:
        offered, wanted = {"desk": desk, "request": request, **vars(desk)}, signature(self.handler).parameters
        return await self.handler(**{name: offered[name] for name in wanted if name in offered})
