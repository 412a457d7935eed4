"""Gives freqtrade our backtest's entries, stops and targets, and compares the two trade by trade.

    python -m benchmarks.freqtrade_trades FREQTRADE_VENV FILE...

For the comparison, slippage is off and all is sold at the target. Exits 1 on a difference that has no name.
"""

import argparse
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from math import isclose
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.peer import freqtrade, its_trades
from bot.settings import load_settings
from market.candles import Candles
from market.clock import to_ms
from market.history.archive import Archive
from market.pairs import exact
from trading.model.exits import CloseReason, Exits
from trading.model.ladder import Target
from trading.model.plan import Plan
from trading.model.position import Position
from trading.simulation.backtest import Backtest
from trading.strategies.base import SWING
from trading.strategies.loaded import loaded
from trading.strategies.plans import plan_of

STRATEGY = """
import pandas
from freqtrade.strategy import IStrategy, stoploss_from_absolute

PLANS = {plans}  # (pair, seconds): quantity, stop, target


class Peer(IStrategy):
    stoploss, minimal_roi, use_custom_stoploss, use_custom_roi = -0.99, dict(), True, True

    def populate_indicators(self, table, metadata):
        return table

    populate_exit_trend = populate_indicators

    def populate_entry_trend(self, table, metadata):
        opens = [pandas.Timestamp(at, unit="s", tz="UTC") for pair, at in PLANS if pair == metadata["pair"]]
        table["enter_long"] = table["date"].shift(-1).isin(opens).astype(int)
        return table

    def custom_stake_amount(self, pair, current_time, current_rate, **_):
        return PLANS[pair, current_time.timestamp()][0] * current_rate * (1 + 1e-12)

    def custom_stoploss(self, pair, trade, current_time, current_rate, current_profit, after_fill, **_):
        stop = PLANS[pair, trade.open_date_utc.timestamp()][1] * (1 - 1e-12)  # it rounds a stop up
        return stoploss_from_absolute(stop, current_rate) if after_fill else None

    def custom_roi(self, pair, trade, **_):
        target = PLANS[pair, trade.open_date_utc.timestamp()][2]
        return target * (1 - trade.fee_close) / (trade.open_rate * (1 + trade.fee_open)) - 1
"""
REASONS = {"stop_loss": "stop", "roi": "target", "force_exit": CloseReason.END_OF_DATA}
UNEXPLAINED = "UNEXPLAINED"


def verdict(ours: Position, theirs: dict | None, archive: Archive) -> str:
    if theirs is None or REASONS.get(theirs["exit_reason"]) != ours.close_reason:
        return UNEXPLAINED
    candles, stop, target = (
        archive.finest(ours.plan.pair),
        ours.plan.exits.stop,
        ours.plan.exits.targets[0].price,
    )
    last = candles.since(candles.timeframe.floor(ours.closed_at)).bar(0)
    entries = zip((ours.entry, ours.quantity), (theirs["open_rate"], theirs["amount"]), strict=True)
    if theirs["close_timestamp"] != to_ms(last.opened_at) or not all(isclose(*both) for both in entries):
        return UNEXPLAINED
    if isclose(ours.exit, theirs["close_rate"]) and isclose(ours.pnl, theirs["profit_abs"], abs_tol=1e-6):
        return "identical"
    # Beyond this point the exit prices differ, and they must account for all of the difference in result.
    apart = (theirs["close_rate"] - float(ours.exit)) * theirs["amount"] * (1 - theirs["fee_close"])
    if not isclose(float(ours.pnl) + apart, theirs["profit_abs"], abs_tol=1e-6):
        return UNEXPLAINED
    if ours.close_reason == CloseReason.END_OF_DATA and isclose(theirs["close_rate"], last.open):
        return "end of data: we sell at the last close, freqtrade at the last open"
    if ours.exit == last.open and any(isclose(theirs["close_rate"], level) for level in (stop, target)):
        return f"gapped {ours.close_reason}: we fill at the open, freqtrade at the level"
    return UNEXPLAINED


def comparable(archive: Archive) -> Callable[..., Plan]:
    """Plans with one exit at each level. freqtrade rounds a level to the price step that it sees in that
    month's candles, so these stand on the coarsest step that any month has."""

    def coarsest(candles: Candles) -> Decimal:
        months = np.array_split(candles.close, 1 + (candles.end - candles.start).days // 28)
        places = (min(exact(p).normalize().as_tuple().exponent for p in month.tolist()) for month in months)
        return Decimal(10) ** max(places)

    steps = {pair: coarsest(archive.finest(pair)) for pair in archive.pairs}

    def plan(*given: object) -> Plan:
        usual = plan_of(*given)
        stop, target = (
            level.quantize(steps[usual.pair]) for level in (usual.exits.stop, usual.exits.targets[0].price)
        )
        return replace(usual, exits=Exits(stop, (Target(target),)))

    return plan


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("venv", type=Path)
    parser.add_argument("files", nargs="+", type=Path)
    given = parser.parse_args()
    archive = Archive.read(given.files)
    settings = load_settings(timeframe=str(frame := archive.coarsest))
    with (
        patch("trading.model.pnl.SLIPPAGE", Decimal(0)),
        patch("trading.simulation.backtest.plan_of", comparable(archive)),
    ):
        swing = loaded(SWING, frame)
        test = Backtest(archive, [swing], archive.start(frame), settings.limits, settings.thresholds).run()
        ours = {(str(trade.plan.pair), int(trade.opened_at.timestamp())): trade for trade in test.trades}
        plans = {
            key: tuple(map(float, (t.quantity, t.exits.stop, t.exits.targets[0].price)))
            for key, t in ours.items()
        }
    with tempfile.TemporaryDirectory() as name:
        strategy, roomy = STRATEGY.format(plans=plans), {"max_open_trades": 100, "dry_run_wallet": 10**7}
        with freqtrade(given.venv, Path(name), archive, strategy, **roomy) as command:
            ran = subprocess.run(command, capture_output=True, text=True)
        if ran.returncode:
            sys.exit(ran.stderr)
        theirs = {(trade["pair"], trade["open_timestamp"] // 1000): trade for trade in its_trades(Path(name))}
    verdicts = {key: verdict(trade, theirs.get(key), archive) for key, trade in ours.items()}
    print(f"{len(ours)} trades here, {len(theirs)} in freqtrade")
    for found, count in Counter(verdicts.values()).most_common():
        print(f"{count:6} {found}")
    for key in (strange := [key for key in verdicts if verdicts[key] == UNEXPLAINED]):
        print(key, ours[key].closed_at, ours[key].close_reason, ours[key].exit, ours[key].pnl)
        print(
            "  freqtrade:",
            *(theirs.get(key, {}).get(name) for name in ("close_date", "exit_reason", "close_rate")),
        )
    sys.exit(bool(strange) or len(ours) != len(theirs))


if __name__ == "__main__":
    main()
