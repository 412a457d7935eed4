"""High-impact US events, and the blackout around each."""

from bisect import bisect_left
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from pydantic import AwareDatetime, BaseModel, Field, TypeAdapter, ValidationError

from market.clock import EPOCH, Clock
from market.download import download
from market.errors import Unavailable
from market.text import duration, outside

NEW_YORK = ZoneInfo("America/New_York")
MARGIN = timedelta(minutes=30)
AFTER_FOMC = timedelta(minutes=90)  # the press conference follows the statement
REFRESH = timedelta(hours=1)
RETRY = timedelta(minutes=10)  # the feed allows a request or two in five minutes
STALE = timedelta(hours=24)

_FOMC_TITLES = ("FOMC decision", "Federal Funds Rate", "FOMC Statement")
_FOMC_DAYS = {  # statements come at 14:00 in New York
    2021: "01-27 03-17 04-28 06-16 07-28 09-22 11-03 12-15",
    2022: "01-26 03-16 05-04 06-15 07-27 09-21 11-02 12-14",
    2023: "02-01 03-22 05-03 06-14 07-26 09-20 11-01 12-13",
    2024: "01-31 03-20 05-01 06-12 07-31 09-18 11-07 12-18",
    2025: "01-29 03-19 05-07 06-18 07-30 09-17 10-29 12-10",
    2026: "01-28 03-18 04-29 06-17 07-29 09-16 10-28 12-09",
    2027: "01-27 03-17 04-28 06-09 07-28 09-15 10-27 12-08",
    2028: "01-26",
}


@dataclass(frozen=True, order=True)
class Event:
    at: datetime
    title: str

    @property
    def blackout_ends(self) -> datetime:
        return self.at + (AFTER_FOMC if self.title in _FOMC_TITLES else MARGIN)


FOMC = tuple(
    Event(
        datetime.fromisoformat(f"{year}-{day}T14").replace(tzinfo=NEW_YORK).astimezone(UTC), _FOMC_TITLES[0]
    )
    for year, days in _FOMC_DAYS.items()
    for day in days.split()
)


@dataclass(frozen=True)
class Outlook:
    """The events that we know of, in order. `unknown` says why there may be others."""

    events: tuple[Event, ...] = FOMC
    unknown: str = ""

    def between(self, start: datetime, end: datetime) -> tuple[Event, ...]:
        return self.events[
            bisect_left(self.events, Event(start, "")) : bisect_left(self.events, Event(end, ""))
        ]

    def blackout(self, now: datetime) -> Event | None:
        near = self.between(now - AFTER_FOMC, now + MARGIN + timedelta(microseconds=1))
        barring = [event for event in near if now <= event.blackout_ends]
        return max(barring, key=lambda event: event.blackout_ends, default=None)


class _Row(BaseModel):
    title: str
    country: str
    date: AwareDatetime = Field(gt=EPOCH, lt=datetime(9000, 1, 1, tzinfo=UTC))  # or no zone can show it
    impact: str


class _Week(BaseModel):
    fetched_at: AwareDatetime
    rows: list[_Row]


class Calendar:
    """This week's feed, kept on disk because the feed refuses frequent requests."""

    def __init__(self, url: str | None, cache: Path, clock: Clock) -> None:
        self._url, self._cache, self._clock = url, cache, clock
        self._week: _Week | None = None
        self._events = FOMC
        self._tried_at: datetime | None = None
        self._trouble = "it has not been read yet" if url else "its feed is off"
        if url:
            with suppress(OSError, ValidationError):
                self._adopt(_Week.model_validate_json(cache.read_bytes()))

    def outlook(self) -> Outlook:
        """Never waits for the feed."""
        now, week = self._clock.now(), self._week
        if week is None:
            return Outlook(self._events, self._trouble)
        if now - week.fetched_at > STALE:
            return Outlook(self._events, f"it was last read {duration(now - week.fetched_at)} ago")
        if _sunday(now) not in {_sunday(row.date) for row in week.rows}:
            return Outlook(self._events, "it does not cover this week")
        return Outlook(self._events)

    async def refresh(self) -> None:
        now = self._clock.now()
        current = self._week and abs(now - self._week.fetched_at) < REFRESH and not self.outlook().unknown
        # `abs`, so that a clock which is put far back does not stop the reading until it has caught up.
        if not self._url or current or (self._tried_at and abs(now - self._tried_at) < RETRY):
            return
        self._tried_at = now
        try:
            rows = TypeAdapter(list[_Row]).validate_json(await download(self._url))
        except Unavailable as error:
            self._trouble = str(error)
        except ValidationError:
            self._trouble = "its feed sent something else"
        else:
            self._trouble = "its feed is empty"
            if rows:
                self._adopt(week := _Week(fetched_at=now, rows=rows))
                with suppress(OSError):  # the copy only saves a request after a restart
                    self._cache.write_text(week.model_dump_json(), encoding="utf-8")

    def _adopt(self, week: _Week) -> None:
        listed = {
            Event(row.date.astimezone(UTC), outside(row.title, 60))
            for row in week.rows
            if row.country.strip().upper() == "USD" and row.impact.strip().lower() == "high"
        }
        decisions = {event.at for event in FOMC}
        new = {event for event in listed if not (event.title in _FOMC_TITLES and event.at in decisions)}
        self._week, self._events = week, tuple(sorted([*FOMC, *new]))


def _sunday(moment: datetime) -> int:
    """The number of the feed's week, which starts on Sunday in New York."""
    return moment.astimezone(NEW_YORK).toordinal() // 7
