"""Stored history, as the replay and the backtest read it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from pathlib import Path

from market.analysis.study import TREND_BARS, WARM_UP, Study
from market.candles import Candles
from market.clock import DAY, Timeframe
from market.errors import Unavailable, UserError
from market.history.files import describe_gaps, read_file
from market.history.notes import Note, Topic
from market.history.screening import tolerated
from market.history.splicing import Jump, cut, joined, jumps, resampled
from market.history.typical_rules import TypicalRules
from market.pairs import Instrument, Pair
from market.text import counted, rounded

_USUAL = Timeframe(240)
_MOST_JUMPS_NAMED = 5


class Archive:
    """A pair may come in several timeframes: the finest is traded, and the rest warm up the indicators.

    Where its price changes scale, each stretch is a pair of its own under the same label, so that no
    position or indicator spans the jump. Tick and lot sizes are guessed from the prices after `since`.
    """

    def __init__(
        self,
        history: Mapping[Pair, Sequence[Candles]],
        labels: Mapping[Pair, str] | None = None,
        remarks: Sequence[Note] = (),
        since: datetime | None = None,
    ) -> None:
        self.history = {
            pair: sorted(runs, key=lambda run: (-run.timeframe.minutes, run.start))
            for pair, runs in history.items()
        }
        self.labels = labels or {pair: str(pair) for pair in history}
        self._remarks = remarks
        self._candles: dict[tuple[Pair, Timeframe], Candles] = {}
        self._fee: Decimal | None = None
        self._rules = {}
        for pair in self.history:
            finest = self.finest(pair)
            self._rules[pair] = TypicalRules(pair, finest.since(since or finest.start) or finest)
        self.instruments = {pair: rules.at_first for pair, rules in self._rules.items()}
        self._studies: dict[tuple[Pair, Timeframe], Study] = {}

    @staticmethod
    def read(
        files: Iterable[Path], until: datetime | None = None, since: datetime | None = None
    ) -> "Archive":
        found, labels, remarks = defaultdict(list), dict[Pair, str](), list[Note]()
        for path in files:
            file = read_file(path)
            pair, label = file.pair, file.label
            if labels.setdefault(pair, label) != label:
                both = f"{label} and {labels[pair]}"
                raise UserError(f"{both} are named too alike. Name each as in BTC_USDT-1h.csv.")
            remarks += [Note(Topic.READING, path.name, note) for note in file.notes]
            if len(candles := file.candles.closed_by(until or file.candles.end)):
                found[pair].append(candles)
        if not found:
            raise UserError("The files have no candles in those dates.")
        if len(quoted := {pair.quote: labels[pair] for pair in found}) > 1:
            which = " and ".join(f"{label} is in {quote}" for quote, label in quoted.items())
            raise UserError(f"The files' pairs must share one quote currency, but {which}.")
        history: dict[Pair, list[Candles]] = {}
        for pair, parts in found.items():
            (*older, latest), notes = _stretches(labels[pair], parts)
            remarks += [Note(Topic.SPLICING, labels[pair], note) for note in notes]
            for runs in older:
                former = replace(pair, base=f"{pair.base[:12]}OLD{len(history) + 1}")
                history[former], labels[former] = runs, labels[pair]
            history[pair] = latest
        return Archive(history, labels, remarks, since)

    @property
    def currency(self) -> str:
        return self.pairs[0].quote

    @property
    def markets(self) -> list[str]:
        """The labels of the pairs, each once."""
        return list(dict.fromkeys(self.labels[pair] for pair in self.history))

    def charge(self, fee: Decimal) -> None:
        """Sets the fee on each side of every trade, in place of the typical one."""
        self._fee = fee
        self.instruments = {pair: replace(rules, fee=fee) for pair, rules in self.instruments.items()}

    def instrument(self, pair: Pair, at: datetime) -> Instrument:
        rules = self._rules[pair].at(at)
        return rules if self._fee is None else replace(rules, fee=self._fee)

    @property
    def pairs(self) -> tuple[Pair, ...]:
        return tuple(self.history)

    @property
    def coarsest(self) -> Timeframe:
        """The shortest timeframe that every pair can be traded on."""
        return max(runs[-1].timeframe for runs in self.history.values())

    def timeframe(self, wanted: Timeframe | None = None) -> Timeframe:
        """By default the files' longest, but no longer than 4h unless a pair has nothing shorter."""
        longest = max(run.timeframe for run in self._all_runs())
        timeframe = wanted or max(self.coarsest, min(longest, _USUAL))
        for pair, runs in self.history.items():
            if timeframe.minutes % runs[-1].timeframe.minutes:
                has = f"{self.labels[pair]} has {runs[-1].timeframe} candles"
                raise UserError(f"{has}, which cannot make {timeframe} ones.")
        return timeframe

    def start(self, timeframe: Timeframe, warm_up: int = WARM_UP) -> datetime:
        """Where the finest files begin, or as soon after as the indicators have warmed up."""
        runs = self._all_runs()
        finest, first = min(run.timeframe for run in runs), min(run.start for run in runs)
        if (warm := first + warm_up * timeframe.span) >= self.end:
            raise UserError(
                f"Not enough data: the indicators need {warm_up} {timeframe} candles to warm up, "
                f"and the files make {(self.end - first) // timeframe.span}."
            )
        return max(warm, min(run.start for run in runs if run.timeframe == finest))

    @cached_property
    def end(self) -> datetime:
        return max(self.finest(pair).end for pair in self.history)

    def delisted(self) -> list[Pair]:
        """Those whose candles stop before the others'. A day's difference is only in the download."""
        latest = {self.labels[pair]: pair for pair in self.history}  # an earlier stretch ends at a jump
        ended = self.end - DAY.span
        return [pair for pair in latest.values() if self.finest(pair).end < ended]

    def notes(self) -> Iterator[Note]:
        """What the owner should know about these candles."""
        yield from self._remarks
        for label in self.markets:
            if self.currency == "USDT" and "USDT" not in label.upper():
                otherwise = "If it is not, name the file as in ETH_BTC-1h.csv"
                yield Note(Topic.CURRENCY, label, f"taken to be in USDT. {otherwise}")
        for pair, label in self.labels.items():
            if pair not in self.history:
                yield Note(Topic.EMPTY, label, "no candles in those dates")
                continue
            if gaps := describe_gaps(self.finest(pair)):
                yield Note(Topic.GAPS, label, gaps)
            if (days := len(self.candles(pair, DAY))) < TREND_BARS:
                needed = f"the daily trend needs {TREND_BARS}"
                yield Note(Topic.SHORT, label, f"{days} whole days give no signal; {needed}")

    def runs(self, pair: Pair) -> list[Candles]:
        """Coarsest first."""
        if pair not in self.history:
            raise Unavailable(f"there is no history of {pair}")
        return self.history[pair]

    def finest(self, pair: Pair) -> Candles:
        return self.candles(pair, self.runs(pair)[-1].timeframe)

    def study(self, pair: Pair, timeframe: Timeframe) -> Study:
        if (pair, timeframe) not in self._studies:
            candles, daily = self.candles(pair, timeframe), self.candles(pair, DAY)
            self._studies[pair, timeframe] = Study(pair, candles, daily)
        return self._studies[pair, timeframe]

    def candles(self, pair: Pair, timeframe: Timeframe) -> Candles:
        if (pair, timeframe) not in self._candles:
            runs = [run for run in self.runs(pair) if timeframe.minutes % run.timeframe.minutes == 0]
            if not runs:
                raise Unavailable(f"the history of {pair} is too coarse for {timeframe} candles")
            self._candles[pair, timeframe] = resampled(runs, timeframe)
        return self._candles[pair, timeframe]

    def _all_runs(self) -> list[Candles]:
        return [run for runs in self.history.values() for run in runs]


def _stretches(label: str, files: list[Candles]) -> tuple[list[list[Candles]], list[str]]:
    """A pair's history between its jumps, oldest first, and notes on it."""
    try:
        runs, notes = joined(files)
    except ValueError as error:
        raise UserError(f"The files of {label} disagree: {error}.") from error
    if not (found := jumps(runs)):
        return [runs], notes
    if len(found) > max(1, tolerated(len(runs[-1]))):
        raise UserError(f"{label}: the price doubles or halves {len(found):,} times, too often to trade.")

    def days(stretch: list[Candles]) -> int:
        return (stretch[-1].end - min(run.start for run in stretch)).days

    if real := [jump for jump in found if not jump.rescaled]:
        notes.append(f"{_describe_jumps(real)}, which is taken as real: an open position gains or loses it")
    if not (found := [jump for jump in found if jump.rescaled]):
        return [runs], notes
    stretches = cut(runs, found)
    kept = [stretch for stretch in stretches if days(stretch) >= TREND_BARS] or [max(stretches, key=days)]
    notes.append(
        f"{_describe_jumps(found)}, as in a redenomination. Nothing is held across a jump: "
        "a position is sold at the last close before it, and the indicators warm up again after it"
    )
    if lost := len(runs[-1]) - sum(len(stretch[-1]) for stretch in kept):
        notes.append(f"{counted(lost, 'candle')} left out beside a jump, being too few for a signal")
    return kept, notes


def _describe_jumps(found: list[Jump]) -> str:
    named = [
        f"from {rounded(jump.before)} to {rounded(jump.after)} at {jump.at:%Y-%m-%d %H:%M} UTC"
        for jump in found[:_MOST_JUMPS_NAMED]
    ]
    more = f", and {counted(len(found) - len(named), 'more time')}" if len(found) > len(named) else ""
    return f"the price jumps {', '.join(named)}{more}"
