"""What is normal for the swing strategy's signals, and whether a reason to veto one picks the worse ones.

python -m benchmarks.criteria candles/*-4h.csv
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from statistics import fmean

import numpy as np

from market.analysis.evidence import Evidence
from market.analysis.study import Regime, Trend, View
from market.clock import DAY
from market.history.archive import Archive
from market.pairs import Side, exact
from trading.analytics.evidence import Sample, difference
from trading.risk.sizing import unsound_levels
from trading.simulation.backtest_book import to_the_end
from trading.simulation.simulated_trade import enter
from trading.strategies.loaded import loaded
from trading.strategies.norms import PERCENTILES
from trading.strategies.plans import default_plan
from trading.strategies.swing import STOP_ATR, TARGET_R

RANKED = "rsi", "adx", "volume_ratio", "ema21_dist_atr", "ema200_dist_atr", "strength_vs_btc_pct", "room_atr"
LEAN_YEARS = datetime(2025, 1, 1, tzinfo=UTC)
STOP, TARGET = float(STOP_ATR), float(STOP_ATR * TARGET_R)


@dataclass(frozen=True)
class Signal:
    setup: str
    evidence: Evidence
    readings: dict[str, float]
    r: float

    def has_level(self, low: float, high: float, touches: int = 1) -> bool:
        """A level of either timeframe between these distances from the close, in ATR."""
        view = self.evidence.view
        found = filter(
            None, (self.evidence.traded_levels(view.close), self.evidence.daily_levels(view.close))
        )
        return any(
            low < (level.price - view.close) / view.atr < high and level.touches >= touches
            for each in found
            for level in (*each.support, *each.resistance)
        )


CRITERIA: dict[str, Callable[[Signal], bool]] = {
    "Volume under its average": lambda s: s.readings["volume_ratio"] < 1,
    "Over 2 ATR from EMA 21": lambda s: s.readings["ema21_dist_atr"] > 2,
    "RSI over 70": lambda s: s.readings["rsi"] > 70,
    "A choppy market": lambda s: s.evidence.view.regime is Regime.CHOPPY,
    "A volatility spike": lambda s: s.evidence.view.regime is Regime.VOLATILE,
    "A level within 1 ATR beyond the stop": lambda s: s.has_level(-STOP - 1, -STOP),
    "A level of two touches before the target": lambda s: s.has_level(0, TARGET, 2),
    "A daily level within 1 ATR ahead": lambda s: s.readings.get("room_atr", np.inf) < 1,
    "Under EMA 200": lambda s: s.readings.get("ema200_dist_atr", 0) < 0,
    "BTC's daily trend is not up": lambda s: s.evidence.btc_trend in (Trend.DOWN, Trend.FLAT),
    "Behind BTC over 30 days": lambda s: s.readings.get("strength_vs_btc_pct", 0) < 0,
}


def signals(archive: Archive) -> Iterator[Signal]:
    """Every long signal with its default plan, followed to its end, whether or not another is open."""
    btc = next((archive.candles(pair, DAY) for pair in archive.pairs if pair.base == "BTC"), None)
    for pair in archive.pairs:
        study, days = archive.study(pair, archive.timeframe()), archive.candles(pair, DAY)
        for index, signal in sorted(loaded("swing", archive.timeframe()).signals(study).items()):
            view = View(study, index)
            instrument = archive.instrument(pair, view.closed_at)
            plan = default_plan(instrument, signal.side, signal.setup, view, exact(view.close))
            if (
                signal.side is Side.LONG
                and index + 1 < len(study.candles)
                and not unsound_levels(plan, instrument)
            ):
                r: Decimal = to_the_end(enter(plan, instrument, view.closed_at), study.candles)[
                    -1
                ].position.r_multiple
                evidence = Evidence(view, days, btc)
                yield Signal(signal.setup, evidence, evidence.readings(Side.LONG), float(r))


def record(found: list[Signal]) -> tuple[int, float, tuple[float, ...]]:
    """How many, the share that won, and their mean R before 2025 and since."""
    periods = (
        [s.r for s in found if (s.evidence.view.closed_at >= LEAN_YEARS) is late] for late in (False, True)
    )
    return len(found), round(fmean(s.r > 0 for s in found), 2), tuple(round(fmean(rs), 2) for rs in periods)


def percentiles(found: list[Signal]) -> dict[str, tuple[float, ...]]:
    values = {name: [s.readings[name] for s in found if name in s.readings] for name in RANKED}
    return {name: tuple(np.percentile(each, PERCENTILES).round(1).tolist()) for name, each in values.items()}


def verdict(found: list[Signal], criterion: Callable[[Signal], bool]) -> tuple[float, float, float | None]:
    """The share of signals that it fires on, and how much better those did, with its 95% margin."""
    split: dict[bool, list[Sample]] = {True: [], False: []}
    for signal in found:  # a week's signals rise and fall together
        split[criterion(signal)].append(Sample(signal.evidence.view.closed_at.toordinal() // 7, signal.r))
    gap = difference(split[True], split[False])
    return len(split[True]) / len(found), gap.mean, gap.margin


def main(files: list[Path]) -> None:
    found = list(signals(Archive.read(files)))
    setups = {name: [s for s in found if s.setup == name] for name in ("breakout", "pullback")}
    for name, group in setups.items():
        print(name, *record(group), percentiles(group))
    print("\n| Reason to veto | Breakouts | They did | Pullbacks | They did |\n|---|--:|--:|--:|--:|")
    for reason, criterion in CRITERIA.items():
        verdicts = (verdict(group, criterion) for group in setups.values())
        cells = (
            f"{share:.0%} | " + (f"{gap:+.2f} ± {margin:.2f}" if margin else "too few")
            for share, gap, margin in verdicts
        )
        print(f"| {reason} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])
