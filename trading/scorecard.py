"""Is the AI worth it, and do the vetoes help? Pure arithmetic over the shadow book."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from statistics import fmean

from trading.evidence import FEWEST, Estimate, difference, mean_of, share_interval
from trading.shadow import Chance, Result, takeable

# They speak before the levels are settled, so they are judged on the signal's own plan.
_EARLY = ("analyst", "compliance", "strategist")
_AGENTS = (*_EARLY, "risk", "decision")
_CONFIDENCE_BANDS = (0.0, 0.6, 0.75)

Taken = list[tuple[Chance, Result]]


@dataclass(frozen=True)
class Vetoer:
    """`stopped` is the mean R of what it stopped; `edge` is how much better the trades that it let by did.

    Only the edge is evidence of skill: when most signals lose, a coin toss saves money too.
    """

    name: str
    stopped: Estimate
    edge: Estimate

    @property
    def saved(self) -> float:
        return -self.stopped.mean * self.stopped.count


@dataclass(frozen=True)
class Calibration:
    """`interval` is None with too few trades."""

    stated: float
    count: int
    won: float
    interval: tuple[float, float] | None


def signals_alone(chances: Sequence[Chance], slots: int) -> Taken:
    return takeable(chances, lambda chance: chance.signal, slots)


def with_agents(chances: Sequence[Chance], slots: int) -> Taken:
    """Had every card that could be approved been approved, at the size that it showed."""
    taken = takeable(chances, lambda chance: chance.result if chance.offered else None, slots)
    return [(chance, replace(result, stake=result.stake * chance.share)) for chance, result in taken]


def expectancy(taken: Taken) -> Estimate:
    return mean_of([chance.sample(result) for chance, result in taken])


def agents_add(chances: Sequence[Chance], bill: Decimal) -> Estimate:
    """In R for each signal that the agents judged: their advice, less the signal and the bill."""

    def signal(chance: Chance) -> Result | None:
        judged = chance.model or chance.stopped_by in _AGENTS
        return chance.signal if judged and (chance.plan or not chance.offered) else None

    taken = takeable(chances, signal)
    staked = sum(result.stake for _, result in taken)
    cost = float(bill / staked) if staked else 0
    samples = []
    for chance, result in taken:
        advised = chance.plan.r * float(chance.share) if chance.offered and chance.plan else 0
        samples.append(chance.sample(replace(result, r=advised - result.r - cost)))
    return mean_of(samples)


def vetoers(chances: Sequence[Chance]) -> list[Vetoer]:
    """The busiest first."""
    names = {chance.stopped_by for chance in chances} - {""}
    scored = (_vetoer(name, chances) for name in sorted(names))
    return sorted(
        (vetoer for vetoer in scored if vetoer.stopped.count), key=lambda vetoer: -vetoer.stopped.count
    )


def _vetoer(name: str, chances: Sequence[Chance]) -> Vetoer:
    def outcome(chance: Chance) -> Result | None:
        return chance.signal or chance.plan if name in _EARLY else chance.result

    # A rule signs nothing, so all that it did not stop has passed it.
    signs = name in (*_AGENTS, "owner")
    stopped = [chance for chance in chances if chance.stopped_by == name]
    passed = [
        chance for chance in chances if (name in chance.passed_by if signs else chance.stopped_by != name)
    ]
    no, yes = (
        [chance.sample(result) for chance, result in takeable(group, outcome)] for group in (stopped, passed)
    )
    return Vetoer(name, mean_of(no), difference(yes, no))


def calibration(chances: Sequence[Chance]) -> list[Calibration]:
    """The confidence stated for opening a trade, against how often such trades won."""
    bands: defaultdict[float, list[tuple[float, bool]]] = defaultdict(list)
    for chance, result in takeable(
        chances, lambda chance: None if chance.confidence is None else chance.result
    ):
        stated = chance.confidence or 0
        bands[max(floor for floor in _CONFIDENCE_BANDS if floor <= stated)].append((stated, result.r > 0))
    scored = []
    for _, band in sorted(bands.items()):
        wins, count = sum(won for _, won in band), len(band)
        interval = share_interval(wins, count) if count >= FEWEST else None
        scored.append(Calibration(fmean(stated for stated, _ in band), count, wins / count, interval))
    return scored


def by_model(chances: Sequence[Chance]) -> dict[str, Estimate]:
    """The results of the plans that each model had the last word on."""
    models = sorted({chance.model for chance in chances if chance.offered} - {""})
    offered = {model: [c for c in chances if c.offered and c.model == model] for model in models}
    return {
        model: expectancy(takeable(group, lambda chance: chance.result)) for model, group in offered.items()
    }
