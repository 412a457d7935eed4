"""Time: where it comes from, and the grid that candles stand on."""

import re
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Protocol, Self

EPOCH, NEVER = datetime(1970, 1, 1, tzinfo=UTC), datetime(3000, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_HOST_JITTER = timedelta(seconds=1)


def to_ms(moment: datetime) -> int:
    return (moment - EPOCH) // _MILLISECOND


def from_ms(ms: int) -> datetime:
    return EPOCH + int(ms) * _MILLISECOND


def start_of_day(moment: datetime, zone: tzinfo) -> datetime:
    return moment.astimezone(zone).replace(hour=0, minute=0, second=0, microsecond=0).astimezone(UTC)


def start_of_month(moment: datetime, zone: tzinfo) -> datetime:
    return start_of_day(moment.astimezone(zone).replace(day=1), zone)


class Clock(Protocol):
    def now(self) -> datetime: ...

    @property
    def host_jump(self) -> timedelta:
        """How far the host's clock has jumped since this one was last checked. Normally zero."""


class SystemClock:
    """Starts at the host's time and runs on the monotonic clock, so that no step of the host's moves it.

    The monotonic clock stands still while the machine sleeps. From here that looks just like a step
    forward, and only the exchange's time can tell the two apart.
    """

    def __init__(self) -> None:
        self.offset = timedelta()  # the sum of all corrections
        self._started_at, self._started_ticks = datetime.now(UTC), time.monotonic()
        self._host_lead = timedelta()  # over the uncorrected time, at the last correction

    def now(self) -> datetime:
        return self._uncorrected() + self.offset

    @property
    def host_jump(self) -> timedelta:
        jump = datetime.now(UTC) - self._uncorrected() - self._host_lead
        return jump if abs(jump) > _HOST_JITTER else timedelta()

    def correct(self, error: timedelta) -> None:
        self.offset += error
        self._host_lead = datetime.now(UTC) - self._uncorrected()

    def _uncorrected(self) -> datetime:
        return self._started_at + timedelta(seconds=time.monotonic() - self._started_ticks)


@dataclass
class ManualClock:
    """Stands still until a replay moves it."""

    time: datetime
    host_jump = timedelta()

    def now(self) -> datetime:
        return self.time

    def correct(self, error: timedelta) -> None:
        """A replay's time is right by definition."""


@dataclass(frozen=True, order=True)
class Timeframe:
    minutes: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """`4h`, `240 min`, `daily` or MetaTrader's `H4`."""
        name, known = text.strip(), ", ".join(map(str, TIMEFRAMES))
        if re.fullmatch("[13] ?M", name):  # as exchanges and charts write months
            raise ValueError(f"{name} means months, and {name.lower()} minutes. Use one of {known}")
        name = re.sub(r"^([mhd])([0-9]+)$", r"\2\1", _SPOKEN.get(name.lower(), name.lower()))
        parts = re.fullmatch(r"([0-9]{1,4}) ?(m|mins?|minutes?|h|hrs?|hours?|d|days?)", name)
        if parts and (minutes := int(parts[1]) * _UNITS[parts[2][0]]) in _MINUTES:
            return cls(minutes)
        raise ValueError(f"{text[:20]!r} is not a timeframe. Use one of {known}")

    def __str__(self) -> str:
        for size, unit in ((1440, "d"), (60, "h")):
            if self.minutes % size == 0:
                return f"{self.minutes // size}{unit}"
        return f"{self.minutes}m"

    @property
    def span(self) -> timedelta:
        return timedelta(minutes=self.minutes)

    @property
    def ms(self) -> int:
        return self.minutes * 60_000

    def floor(self, moment: datetime) -> datetime:
        """When the latest candle closed, which is when the running one opened."""
        return moment - (moment - EPOCH) % self.span


_SPOKEN = {"daily": "1d", "hourly": "1h"}
_UNITS = {"m": 1, "h": 60, "d": 1440}
_MINUTES = (1, 3, 5, 15, 30, 60, 120, 240, 360, 480, 720, 1440)
TIMEFRAMES = tuple(map(Timeframe, _MINUTES))
MINUTE, DAY = TIMEFRAMES[0], TIMEFRAMES[-1]


def fitting_timeframes(since: datetime, until: datetime, most: int) -> list[Timeframe]:
    """Those of which `most` candles hold both moments, finest first. Days are always among them."""
    return [each for each in TIMEFRAMES if (until - each.floor(since)) // each.span < most or each == DAY]
