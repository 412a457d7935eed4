"""What the desk has lost for now, and whether the owner has been told.

Anything may report here as often as it likes. What comes out is one beginning and one end for each outage.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum

from market.clock import Clock
from storage.state import ToldOutage

GRACE = timedelta(seconds=25)  # a shorter loss wakes nobody
CALM = timedelta(seconds=15)  # an outage is over once all has been well for this long
RELAPSE = timedelta(minutes=10)  # one that is back this soon must then stay away as long


class Dependency(StrEnum):
    PRICES = "prices"
    CANDLES = "candles"
    CALENDAR = "calendar"
    NEWS = "news"
    MODELS = "models"
    CLOCK = "clock"
    COMMANDS = "commands"
    ACCOUNT = "account"
    WEBHOOK = "webhook"
    MCP = "mcp"
    JOB = "job"


# They do not pass by themselves, so they get no grace.
_REFUSALS = (Dependency.ACCOUNT, Dependency.WEBHOOK, Dependency.MCP)
_Key = tuple[Dependency, str]  # with the subject


@dataclass(frozen=True)
class DependencyOutage:
    """`subject` is the pair, model or job that is affected, where a dependency has several."""

    dependency: Dependency
    subject: str
    since: datetime
    cause: str
    told: bool = False
    relapsed: bool = False
    well_since: datetime | None = None


class Outages:
    def __init__(self, clock: Clock, stored: Collection[ToldOutage] = ()) -> None:
        self._clock = clock
        self._open: dict[_Key, DependencyOutage] = {}
        self._ended_at: dict[_Key, datetime] = {}
        for row in stored:
            key = Dependency(row.source), row.subject
            self._open[key] = DependencyOutage(*key, row.since, row.cause, told=True, relapsed=row.relapsed)
        for outage in self.current(Dependency.JOB):  # a restart is a fresh try, and some jobs seldom run
            self.report(Dependency.JOB, "", outage.subject)

    def report(self, dependency: Dependency, cause: str | None, subject: str = "") -> None:
        """An empty cause means that all is well. None means that nobody knows, and changes nothing."""
        key, now = (dependency, subject), self._clock.now()
        outage = self._open.get(key)
        if cause and outage:
            another = dependency in _REFUSALS and cause != outage.cause  # it asks for another remedy
            self._open[key] = replace(outage, cause=cause, told=outage.told and not another, well_since=None)
        elif cause:
            relapsed = key in self._ended_at and now - self._ended_at[key] < RELAPSE
            self._open[key] = DependencyOutage(dependency, subject, now, cause, relapsed=relapsed)
        elif cause is not None and outage and outage.told:
            self._open[key] = replace(outage, well_since=outage.well_since or now)
        elif cause is not None:
            self._open.pop(key, None)

    def keep_only(self, dependency: Dependency, subjects: Collection[str]) -> None:
        """The others are no longer in use, so their outages need no end."""
        self._forget(o for o in self._of(dependency) if o.subject not in subjects)

    def current(self, dependency: Dependency) -> list[DependencyOutage]:
        return [outage for outage in self._of(dependency) if not outage.well_since]

    def find(self, dependency: Dependency, subject: str = "") -> DependencyOutage | None:
        """Also one that has recovered, until its end is told."""
        return self._open.get((dependency, subject))

    def postpone(self, dependency: Dependency) -> None:
        """Starts the grace afresh, as when another notice covers this dependency."""
        self._forget(o for o in self._of(dependency) if not o.told)

    def beginning(self, dependency: Dependency) -> list[DependencyOutage]:
        """Once one is due, all that are untold go into the same notice."""
        untold = [outage for outage in self.current(dependency) if not outage.told]
        due = dependency in _REFUSALS or any(self._lasted(outage.since, GRACE) for outage in untold)
        return untold if due else []

    def ending(self, dependency: Dependency) -> list[DependencyOutage]:
        """Once one is due, all that have recovered go into the same notice."""
        well = [(outage, outage.well_since) for outage in self._of(dependency) if outage.well_since]
        if any(self._lasted(since, RELAPSE if outage.relapsed else CALM) for outage, since in well):
            return [outage for outage, _ in well]
        return []

    def mark_told(self, outages: Collection[DependencyOutage]) -> None:
        for outage in outages:
            key = outage.dependency, outage.subject
            # It may have passed while its notice was on the way, and is owed an end all the same.
            latest = self._open.get(key) or replace(outage, well_since=self._clock.now())
            self._open[key] = replace(latest, told=True)

    def mark_ended(self, outages: Collection[DependencyOutage]) -> None:
        for outage in outages:
            self._open.pop((outage.dependency, outage.subject), None)
            self._ended_at[outage.dependency, outage.subject] = self._clock.now()

    def stored(
        self, begun: Collection[DependencyOutage] = (), ended: Collection[DependencyOutage] = ()
    ) -> set[ToldOutage]:
        """What a restart must remember, once the owner has been told of these too."""
        return {_row(o) for o in self._open.values() if (o.told or o in begun) and o not in ended}

    def _of(self, dependency: Dependency) -> list[DependencyOutage]:
        return [outage for outage in self._open.values() if outage.dependency is dependency]

    def _forget(self, outages: Iterable[DependencyOutage]) -> None:
        for outage in outages:
            del self._open[outage.dependency, outage.subject]

    def _lasted(self, since: datetime, span: timedelta) -> bool:
        return abs(self._clock.now() - since) >= span  # the clock may have been corrected backwards


def _row(outage: DependencyOutage) -> ToldOutage:
    """Without a cause that may keep changing, or each change would cost a write."""
    cause = outage.cause if outage.dependency in _REFUSALS else ""
    return ToldOutage(outage.dependency, outage.subject, outage.since, cause, outage.relapsed)
