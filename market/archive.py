"""Stored history, as the replay and the backtest read it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from itertools import groupby
from pathlib import Path

from market.candles import Candles
from market.clock import DAY, Timeframe
from market.errors import Mistake, Unavailable
from market.files import describe_gaps, named_for, read_candles
from market.pairs import Instrument, Pair, exact
from market.study import TREND_BARS, WARM_UP, Study

_USUAL = Timeframe(240)


def typical_instrument(pair: Pair, candles: Candles) -> Instrument:
    """Rules like a large exchange's, for history that comes without any."""
    scale = exact(candles.close.item(0)).adjusted()
    step = Decimal(10) ** min(0, -scale - 1)
    fee = Decimal("0.0005" if pair.perpetual else "0.001")
    min_value = Decimal(5 if "USD" in pair.quote or pair.quote == "EUR" else 0)
    return Instrument(pair, Decimal(10) ** min(-2, scale - 4), step, step, min_value, fee)


class Archive:
    """A pair may come in several files and timeframes: the finest is traded, and the rest warm it up."""

    def __init__(
        self, history: Mapping[Pair, Sequence[Candles]], labels: Mapping[Pair, str] | None = None
    ) -> None:
        self.history = {
            pair: sorted(runs, key=lambda run: (-run.timeframe.minutes, run.start))
            for pair, runs in history.items()
        }
        self.labels = labels or {pair: str(pair) for pair in history}
        self.instruments = {pair: typical_instrument(pair, runs[0]) for pair, runs in self.history.items()}
        self._studies: dict[tuple[Pair, Timeframe], Study] = {}

    @staticmethod
    def read(files: Iterable[Path], until: datetime | None = None) -> "Archive":
        history, labels = defaultdict(list), dict[Pair, str]()
        for path in files:
            (pair, label), (_, candles) = named_for(path), read_candles(path)
            if labels.setdefault(pair, label) != label:
                raise Mistake(
                    f"{label} and {labels[pair]} are named too alike. Name each as in BTC_USDT-1h.csv."
                )
            if len(candles := candles.closed_by(until or candles.end)):
                history[pair].append(candles)
        if not history:
            raise Mistake("The files have no candles in those dates.")
        if len(quotes := sorted({pair.quote for pair in history})) > 1:
            raise Mistake(f"The files' pairs must share one quote currency, not {' and '.join(quotes)}.")
        return Archive(history, labels)

    @property
    def pairs(self) -> tuple[Pair, ...]:
        return tuple(self.history)

    @property
    def coarsest(self) -> Timeframe:
        """The shortest timeframe that every pair can be traded on."""
        return max(runs[-1].timeframe for runs in self.history.values())

    def timeframe(self, wanted: Timeframe | None = None) -> Timeframe:
        """The one wanted; or the files' own, up to 4h."""
        timeframe = wanted or max(self.coarsest, min(max(run.timeframe for run in self._all()), _USUAL))
        for pair, runs in self.history.items():
            if timeframe.minutes % runs[-1].timeframe.minutes:
                has = f"{self.labels[pair]} has {runs[-1].timeframe} candles"
                raise Mistake(f"{has}, which cannot make {timeframe} ones.")
        return timeframe

    def start(self, timeframe: Timeframe) -> datetime:
        """Where the finest files begin, or as soon after as the indicators have warmed up."""
        runs = self._all()
        finest, first = min(run.timeframe for run in runs), min(run.start for run in runs)
        if (warm := first + WARM_UP * timeframe.span) >= self.end:
            raise Mistake(
                f"Not enough data: the indicators need {WARM_UP} {timeframe} candles to warm up, "
                f"and the files make {(self.end - first) // timeframe.span}."
            )
        return max(warm, min(run.start for run in runs if run.timeframe == finest))

    @property
    def end(self) -> datetime:
        return max(self.finest(pair).end for pair in self.history)

    def notes(self) -> Iterator[str]:
        """What the owner should know about these candles."""
        for pair, label in self.labels.items():
            if pair not in self.history:
                yield f"{label}: no candles in those dates."
                continue
            if gaps := describe_gaps(self.finest(pair)):
                yield f"{label}: {gaps}."
            if (days := len(self.candles(pair, DAY))) < TREND_BARS:
                yield f"{label}: {days} whole days give no signal; the daily trend needs {TREND_BARS}."
        if any(pair.perpetual for pair in self.pairs):
            yield "Candle files hold no funding rates, so the perpetuals pay and earn no funding here."

    def runs(self, pair: Pair) -> list[Candles]:
        """Coarsest first."""
        if pair not in self.history:
            raise Unavailable(f"there is no history of {pair}")
        return self.history[pair]

    def finest(self, pair: Pair) -> Candles:
        return self.candles(pair, self.runs(pair)[-1].timeframe)

    def study(self, pair: Pair, timeframe: Timeframe) -> Study:
        if (pair, timeframe) not in self._studies:
            self._studies[pair, timeframe] = Study(
                pair, self.candles(pair, timeframe), self.candles(pair, DAY)
            )
        return self._studies[pair, timeframe]

    def candles(self, pair: Pair, timeframe: Timeframe) -> Candles:
        runs = [run for run in self.runs(pair) if timeframe.minutes % run.timeframe.minutes == 0]
        if not runs:
            raise Unavailable(f"the history of {pair} is too coarse for {timeframe} candles")
        # Joined before they are resampled, or a candle that straddles two files would be lost.
        alike = [_joined(own, list(files)) for own, files in groupby(runs, key=lambda run: run.timeframe)]
        return _joined(timeframe, [run.resample(timeframe) for run in alike])

    def _all(self) -> list[Candles]:
        return [run for runs in self.history.values() for run in runs]


def _joined(timeframe: Timeframe, parts: list[Candles]) -> Candles:
    return parts[0] if len(parts) == 1 else Candles.merged(timeframe, parts)
