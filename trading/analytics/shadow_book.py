"""The shadow book: every opportunity to trade, taken or not, and what came of it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from heapq import heappop, heappush
from operator import attrgetter
from typing import Final, Literal

from trading.analytics.evidence import Sample


@dataclass(frozen=True)
class EntryFeatures:
    """What could be seen before entry."""

    coin: str
    regime: str
    setup: str
    readings: dict[str, float]


@dataclass(frozen=True)
class ShadowResult:
    """A plan followed to its end, net of costs. `stake` is what its stop would have lost at full size."""

    r: float
    stake: Decimal
    ended_at: datetime

    @property
    def money(self) -> Decimal:
        return self.stake * Decimal(f"{self.r:.6f}")


RUNNING: Final = "running"
NEVER_ENTERED: Final = "never entered"  # it waited for a price that did not come
Course = ShadowResult | Literal["running", "never entered"] | None  # None where there is no such plan


@dataclass(frozen=True)
class ShadowTrade:
    """`signal` is the result of the signal's default plan, and `plan` that of the proposed plan.

    `stopped_by` is the agent, rule or person that said no, and is empty for a trade. `offered` means
    that it reached the owner with an Approve button, at `share` of the full size. `own` marks an
    idea that is not the desk's. `caller` is the key of whoever made the plan.
    """

    at: datetime
    pair: str
    features: EntryFeatures
    stopped_by: str
    card: int | None = None
    passed_by: tuple[str, ...] = ()
    offered: bool = False
    own: bool = False
    share: Decimal = Decimal(1)
    confidence: float | None = None
    model: str = ""
    signal: Course = None
    plan: Course = None
    caller: str | None = None

    @property
    def course(self) -> Course:
        return self.plan or self.signal

    @property
    def result(self) -> ShadowResult | None:
        return course if isinstance(course := self.course, ShadowResult) else None


Taken = list[tuple[ShadowTrade, ShadowResult]]


def takeable(
    shadows: Iterable[ShadowTrade],
    course: Callable[[ShadowTrade], Course] = attrgetter("course"),
    slots: int | None = None,
) -> Taken:
    """The ended plans that one account could have held, oldest first: one per pair, and `slots` at once.

    Five signals during one rally are one piece of evidence, not five. A plan that is still running keeps
    its place, or the late entries of a long rally would count in its stead.
    """
    taken, busy, ends = Taken(), set[str](), list[tuple[datetime, str]]()
    for shadow in shadows:
        while ends and ends[0][0] <= shadow.at:
            busy.remove(heappop(ends)[1])
        if (
            shadow.pair not in busy
            and len(busy) != slots
            and (result := course(shadow)) not in (None, NEVER_ENTERED)
        ):
            busy.add(shadow.pair)
            if isinstance(result, ShadowResult):
                taken.append((shadow, result))
                heappush(ends, (result.ended_at, shadow.pair))
    return taken


def samples(taken: Taken) -> list[Sample]:
    return [Sample(shadow.at.toordinal(), result.r) for shadow, result in taken]
