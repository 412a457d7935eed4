"""A stretch of every day, such as the night."""

import re
from dataclasses import dataclass
from datetime import time
from typing import Annotated

from pydantic import PlainValidator
from pydantic_settings import NoDecode

_TIME = "([01]?[0-9]|2[0-4])(?::([0-5][0-9]))?"


@dataclass(frozen=True)
class Hours:
    """Empty when it ends as it starts."""

    start: time = time()
    end: time = time()

    def __contains__(self, moment: time) -> bool:
        if self.start <= self.end:
            return self.start <= moment < self.end
        return not self.end <= moment < self.start

    def __str__(self) -> str:
        return "off" if self.start == self.end else f"{self.start:%H:%M}-{self.end:%H:%M}"


def _hours(given: object) -> Hours:
    text = str(given).strip().lower()
    if text == "off":
        return Hours()
    if match := re.fullmatch(rf"{_TIME} *(?:-|–|to) *{_TIME}", text):
        start, end = (time(int(match[at]) % 24, int(match[at + 1] or 0)) for at in (1, 3))
        if start != end:
            return Hours(start, end)
    raise ValueError("write two different times as in 23:00-07:00, or off")


DailyHours = Annotated[Hours, NoDecode, PlainValidator(_hours)]
