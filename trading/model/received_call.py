"""A call that was forwarded or pasted, before it is a card."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from trading.model.caller import Caller


class ReadBy(StrEnum):
    CODE = "code"
    MODEL = "model"
    PICTURE = "picture"


@dataclass(frozen=True)
class ReceivedCall:
    """`token` follows from its caller and its levels. `text` is outside text that reads as the call."""

    token: str
    caller_key: str
    caller_name: str
    text: str
    read_by: ReadBy
    posted_at: datetime
    card: int | None = None

    @property
    def caller(self) -> Caller:
        return Caller(self.caller_key, self.caller_name)
