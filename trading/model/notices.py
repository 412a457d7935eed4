"""What the owner is told without asking."""

from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum
from typing import Literal

STOP_STEPPED = "stop stepped"  # only for the audit trail: its target's notice has just named the new stop


class Urgency(IntEnum):
    """Notices are delivered in this order."""

    ALERT = 0  # money is at stake: it sounds at any hour
    NORMAL = 1
    SILENT = 2


@dataclass(frozen=True)
class Button:
    """Pressing it runs `command`, a command line without its slash, of at most 64 bytes."""

    label: str
    command: str
    colour: Literal["green", "red"] | None = None


@dataclass(frozen=True)
class Notice:
    """Plain text whose first line stands alone on a lock screen.

    `kind` names it in the audit trail. `card` is the id of the proposal or position that it is about.
    """

    kind: str
    text: str
    card: int | None = None
    urgency: Urgency = Urgency.NORMAL
    buttons: tuple[Button, ...] = ()


@dataclass(frozen=True)
class OutboxMessage:
    id: int
    at: datetime
    notice: Notice
    picture: bytes | None
    urgent: bool  # it is an alert, or must arrive before one
