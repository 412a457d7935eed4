"""The evidence for the default setups and exits: each choice against its alternatives, one at a time.

python -m benchmarks.defaults FILE... --to 2024-12-31
python -m benchmarks.defaults FILE... --from 2025-01-01 --only-defaults
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import numpy as np

from bot.cli.history import day
from market.analysis.indicators import average
from market.analysis.study import TREND_BARS, TRENDING_ADX, WARM_UP
from market.clock import DAY
from market.history.archive import Archive
from market.pairs import Pair, Side, exact
from trading.model.exits import Exits, Trail
from trading.model.ladder import Target
from trading.model.plan import Plan
from trading.model.position import Position
from trading.risk.sizing import unsound_levels
from trading.simulation.backtest_book import to_the_end
from trading.simulation.backtest_result import standard_error
from trading.simulation.simulated_trade import enter
from trading.strategies import plans, swing
from trading.strategies.setups import BREAKOUT_BARS, breakouts, pullbacks


@dataclass(frozen=True)
class Rules:
    """The trail is in R."""

    side: Side = Side.LONG
    crossed_averages: bool = False
    breakout_bars: int | None = BREAKOUT_BARS
    pullback_adx: int | None = TRENDING_ADX
    stop_atr: Decimal = swing.STOP_ATR
    take: Decimal = plans.TAKE
    trail: Decimal = plans.TRAIL * swing.TARGET_R
    trail_only: bool = False


DEFAULTS = Rules()
TEXTBOOK = Rules(
    breakout_bars=20, crossed_averages=True, pullback_adx=0, trail=Decimal("1.2"), trail_only=True
)
COMPARED = {
    "Defaults": DEFAULTS,
    "Defaults, breakouts alone": replace(DEFAULTS, pullback_adx=None),
    "Defaults, pullbacks alone": replace(DEFAULTS, breakout_bars=None),
    "Defaults, short": replace(DEFAULTS, side=Side.SHORT),
    "Textbook, 3R target": replace(TEXTBOOK, trail_only=False, take=Decimal(1)),
    "Textbook, 3 ATR trail": TEXTBOOK,
}
ALTERNATIVES = {
    "Trend by crossed averages": replace(DEFAULTS, crossed_averages=True),
    "Breakout of 20 bars": replace(DEFAULTS, breakout_bars=20),
    "Breakout of 55 bars": replace(DEFAULTS, breakout_bars=55),
    "Pullback at any ADX": replace(DEFAULTS, pullback_adx=0),
    "Pullback at ADX 20": replace(DEFAULTS, pullback_adx=20),
    "Pullback at ADX 30": replace(DEFAULTS, pullback_adx=30),
    "Stop at 2 ATR": replace(DEFAULTS, stop_atr=Decimal(2)),
    "Stop at 3 ATR": replace(DEFAULTS, stop_atr=Decimal(3)),
    "All sold at the target": replace(DEFAULTS, take=Decimal(1)),
    "Half sold at the target": replace(DEFAULTS, take=Decimal("0.5")),
    "Trail of 1.2R": replace(DEFAULTS, trail=Decimal("1.2")),
    "Trail of 3R": replace(DEFAULTS, trail=Decimal(3)),
    "Trail from the entry, no target": replace(DEFAULTS, trail_only=True),
}


def fired(archive: Archive, pair: Pair, rules: Rules) -> list[int]:
    study, sign = archive.study(pair, archive.timeframe()), rules.side.sign
    candles, with_trend = study.candles, study.daily_trend == sign
    if rules.crossed_averages:
        days = archive.candles(pair, DAY)
        fast, slow = average(days.close, 20), average(days.close, TREND_BARS)
        trend = (sign * (days.close - slow) > 0) & (sign * (fast - slow) > 0)
        closed = np.searchsorted(days.time + DAY.ms, candles.time + candles.timeframe.ms, "right")
        with_trend = np.append(False, trend)[closed]
    setups = np.zeros(len(candles), bool)
    if rules.breakout_bars:
        setups |= breakouts(candles, rules.side, rules.breakout_bars)
    if rules.pullback_adx is not None:
        setups |= pullbacks(candles, study.indicators, rules.side) & (
            study.indicators.adx >= rules.pullback_adx
        )
    return [
        index for index in np.flatnonzero(setups & with_trend).tolist() if WARM_UP <= index + 1 < len(candles)
    ]


def trades(archive: Archive, rules: Rules, since: datetime) -> Iterator[Position]:
    """One position at a time in each pair, entered at the next open, with no limit across pairs."""
    for pair in archive.pairs:
        study, free = archive.study(pair, archive.timeframe()), since
        instrument, traded = archive.instruments[pair], replace(pair, perpetual=True)
        for index in fired(archive, pair, rules):
            bar, risk = study.candles.bar(index + 1), rules.stop_atr * exact(study.indicators.atr[index])
            stop, target = (bar.open + rules.side.sign * risk * r for r in (-1, swing.TARGET_R))
            exits = Exits(stop, (Target(target, rules.take),), Trail(risk * rules.trail, started=False))
            plan = Plan(traded, rules.side, "", bar.open, (bar.open, bar.open), exits)
            if bar.opened_at < free or unsound_levels(plan, instrument):
                continue
            if rules.trail_only:
                plan = replace(plan, exits=replace(exits, targets=()))
            trade = to_the_end(enter(plan, instrument, bar.opened_at), study.candles)[-1].position
            free = trade.closed_at + 2 * study.candles.timeframe.span
            yield trade


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--from", dest="since", default="1980-01-01")
    parser.add_argument("--to", default="2099-01-01")
    parser.add_argument("--only-defaults", action="store_true", help="for data that must not guide a choice")
    given = parser.parse_args()
    archive = Archive.read(given.files, day("--to", given.to) + DAY.span)
    print("| Rules | Trades | Mean R | Pairs above zero |\n|---|--:|--:|--:|")
    for name, rules in (COMPARED if given.only_defaults else COMPARED | ALTERNATIVES).items():
        if rules == DEFAULTS and name != "Defaults":
            continue
        found = list(trades(archive, rules, day("--from", given.since)))
        by_pair = [sum(t.r_multiple for t in found if t.instrument.pair == pair) for pair in archive.pairs]
        mean = f"{sum(by_pair) / len(found):+.2f} ± {standard_error(found):.2f}"
        print(f"| {name} | {len(found)} | {mean} | {sum(total > 0 for total in by_pair)} of {len(by_pair)} |")


if __name__ == "__main__":
    main()
