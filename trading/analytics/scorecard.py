"""Is the AI worth it, and do the vetoes help? Pure arithmetic over the shadow book."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from statistics import fmean

from market.pairs import ZERO
from trading.analytics.evidence import FEWEST, Estimate, Sample, difference, mean_of, share_interval
from trading.analytics.shadow_book import RUNNING, Course, ShadowResult, ShadowTrade, Taken, samples, takeable

# These agents speak before the levels are settled, so they are judged on the signal's own plan.
_EARLY = ("analyst", "compliance", "strategist")
SPEAKERS = (*_EARLY, "risk", "decision")  # in their order
_SIGNERS = (*SPEAKERS, "owner")  # their yes is recorded, in `passed_by`
_CONFIDENCE_BANDS = (0.0, 0.6, 0.75)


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


@dataclass(frozen=True)
class Arm:
    """One way of running the account. `results` are money, in the order that the trades ended."""

    results: list[tuple[datetime, Decimal]]
    expectancy: Estimate


@dataclass(frozen=True)
class AgentEdge:
    """In R for each signal that the agents judged.

    `gain` is their result less the signal's. `skill` is their result less that of a coin toss that trades
    as much as they do, which also gains when most signals lose.
    """

    gain: Estimate
    skill: Estimate
    staked: Decimal

    def after(self, bill: Decimal) -> Estimate:
        return replace(self.gain, mean=self.gain.mean - (float(bill / self.staked) if self.staked else 0))


@dataclass(frozen=True)
class Scores:
    began: datetime | None
    signals_alone: Arm
    with_agents: Arm
    advice: AgentEdge
    vetoers: list[Vetoer]
    calibration: list[Calibration]
    models: dict[str, Estimate]
    callers: dict[str, Estimate]


def scores(shadows: Sequence[ShadowTrade], slots: int) -> Scores:
    """`shadows` come oldest first."""
    offered = takeable((shadow for shadow in shadows if shadow.offered and not shadow.own), slots=slots)
    return Scores(
        began=shadows[0].at if shadows else None,
        signals_alone=_arm(takeable(shadows, lambda shadow: shadow.signal, slots)),
        with_agents=_arm([(shadow, replace(end, stake=end.stake * shadow.share)) for shadow, end in offered]),
        advice=advice(shadows),
        vetoers=vetoers(shadows),
        calibration=calibration(shadows),
        models=by_model(shadows),
        callers=by_caller(shadows),
    )


def _arm(taken: Taken) -> Arm:
    return Arm(sorted((result.ended_at, result.money) for _, result in taken), mean_of(samples(taken)))


def advice(shadows: Sequence[ShadowTrade]) -> AgentEdge:
    def signal(shadow: ShadowTrade) -> Course:
        if not (shadow.signal and (shadow.model or shadow.stopped_by in SPEAKERS)):
            return None
        return RUNNING if shadow.offered and shadow.plan == RUNNING else shadow.signal

    taken, rows = takeable(shadows, signal), []
    for shadow, result in taken:
        share = float(shadow.share) if shadow.offered else 0
        advised = share * shadow.plan.r if isinstance(shadow.plan, ShadowResult) else 0
        rows.append((shadow.at.toordinal(), share, advised, result.r))
    usual_share, usual_r = (fmean([row[column] for row in rows] or [0]) for column in (1, 3))
    gain = [Sample(day, advised - r) for day, _, advised, r in rows]
    # The last term sums to nothing. It takes out the noise of trading or not, which is no part of skill.
    skill = [
        Sample(day, advised - usual_share * r - (share - usual_share) * usual_r)
        for day, share, advised, r in rows
    ]
    return AgentEdge(mean_of(gain), mean_of(skill), sum((result.stake for _, result in taken), ZERO))


def vetoers(shadows: Sequence[ShadowTrade]) -> list[Vetoer]:
    """The owner and the agents before the rules, and the busiest first."""
    names = {shadow.stopped_by for shadow in shadows} - {""}
    scored = (_vetoer(name, shadows) for name in sorted(names))
    heard = (vetoer for vetoer in scored if vetoer.stopped.count)
    return sorted(heard, key=lambda vetoer: (vetoer.name not in _SIGNERS, -vetoer.stopped.count))


def _vetoer(name: str, shadows: Sequence[ShadowTrade]) -> Vetoer:
    def course(shadow: ShadowTrade) -> Course:
        return (shadow.signal or shadow.plan) if name in _EARLY else shadow.course

    # A rule's yes is not recorded, so all that it did not stop has passed it.
    signs = name in _SIGNERS
    stopped = [shadow for shadow in shadows if shadow.stopped_by == name]
    passed = [s for s in shadows if (name in s.passed_by if signs else s.stopped_by != name)]
    no, yes = (samples(takeable(group, course)) for group in (stopped, passed))
    return Vetoer(name, mean_of(no), difference(yes, no))


def calibration(shadows: Sequence[ShadowTrade]) -> list[Calibration]:
    """The confidence stated for opening a trade, against how often such trades won."""
    bands: defaultdict[float, list[tuple[float, bool]]] = defaultdict(list)
    for shadow, result in takeable(shadow for shadow in shadows if shadow.confidence is not None):
        stated = shadow.confidence or 0
        bands[max(floor for floor in _CONFIDENCE_BANDS if floor <= stated)].append((stated, result.r > 0))
    scored = []
    for _, band in sorted(bands.items()):
        wins, count = sum(won for _, won in band), len(band)
        interval = share_interval(wins, count) if count >= FEWEST else None
        scored.append(Calibration(fmean(stated for stated, _ in band), count, wins / count, interval))
    return scored


def by_model(shadows: Sequence[ShadowTrade]) -> dict[str, Estimate]:
    """The results of the plans that each model had the last word on."""
    models = sorted({shadow.model for shadow in shadows if shadow.offered} - {""})
    offered = {model: [s for s in shadows if s.offered and s.model == model] for model in models}
    return {model: mean_of(samples(takeable(group))) for model, group in offered.items()}


def by_caller(shadows: Sequence[ShadowTrade]) -> dict[str, Estimate]:
    """Each source's calls as it made them, before any agent moved a level."""
    calls: defaultdict[str, list[ShadowTrade]] = defaultdict(list)
    for shadow in shadows:
        if shadow.caller:
            calls[shadow.caller].append(shadow)
    ended = {
        key: takeable(group, lambda shadow: shadow.signal or shadow.plan) for key, group in calls.items()
    }
    return {key: mean_of(samples(taken)) for key, taken in ended.items() if taken}
