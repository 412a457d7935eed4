"""The shadow book: every chance to trade, taken or not, and what came of it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from trading.evidence import Sample


@dataclass(frozen=True)
class Circumstances:
    """What could be seen before entry."""

    coin: str
    regime: str
    setup: str
    readings: dict[str, float]


@dataclass(frozen=True)
class Result:
    """A plan followed to its end, net of costs. `stake` is what its stop would have lost at full size."""

    r: float
    stake: Decimal
    ended_at: datetime

    @property
    def money(self) -> Decimal:
        return self.stake * Decimal(f"{self.r:.6f}")


@dataclass(frozen=True)
class Chance:
    """`signal` is the result of the signal's default plan, and `plan` that of the plan on the card.

    `stopped_by` is the agent, rule or person that said no, and is empty for a trade. `offered` means
    that it reached the owner with an Approve button, at `share` of the full size.
    """

    at: datetime
    pair: str
    circumstances: Circumstances
    stopped_by: str
    card: int | None = None
    passed_by: tuple[str, ...] = ()
    offered: bool = False
    share: Decimal = Decimal(1)
    confidence: float | None = None
    model: str = ""
    signal: Result | None = None
    plan: Result | None = None

    @property
    def result(self) -> Result | None:
        return self.plan or self.signal

    def sample(self, result: Result) -> Sample:
        return Sample(self.at.toordinal(), result.r)


def takeable(
    chances: Iterable[Chance], outcome: Callable[[Chance], Result | None], slots: int | None = None
) -> list[tuple[Chance, Result]]:
    """Those that one account could have held, oldest first: one per pair, and no more than `slots` at once.

    Five signals during one rally are one piece of evidence, not five.
    """
    taken, busy = [], dict[str, datetime]()
    for chance in chances:
        busy = {pair: until for pair, until in busy.items() if until > chance.at}
        if (result := outcome(chance)) and chance.pair not in busy and (slots is None or len(busy) < slots):
            taken.append((chance, result))
            busy[chance.pair] = result.ended_at
    return taken
