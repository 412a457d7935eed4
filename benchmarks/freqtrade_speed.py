"""Whole-process time and memory against freqtrade, in alternating runs: two years of hourly candles.

    python -m benchmarks.freqtrade_speed FREQTRADE_VENV [FILE...] [--runs 3]

Pairs are cut from the hourly files at different offsets, or simulated if there are none. Both programs find
swing's entries for themselves and leave at a fixed stop or target, which freqtrade does with no callback:
its fast way. Each pair has a slot, as the two hand out scarce ones differently. Exits 1 if the trades differ.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.freqtrade_trades import REASONS
from benchmarks.peer import freqtrade, its_trades
from benchmarks.rig import throwaway
from market.candles import Candles
from market.clock import Timeframe, to_ms
from market.data.simulated import simulate
from market.history.archive import Archive
from market.pairs import Pair
from tests.histories import read_candles
from tests.shared import ROOT

HOUR, HOURS = Timeframe(60), 17_544
END = datetime(2021, 1, 1, tzinfo=UTC)  # before our calendar of blackouts begins, which freqtrade lacks
STOP, TARGET = 0.025, 0.075
LEAST_ALIKE = 0.95  # its levels are measured from the next open and ours from the close, a tick or so apart
OURS = f"""
from trading.strategies import Signal, Strategy
from trading.strategies.swing import Swing


class Race(Strategy):
    name, timeframe = "race", "1h"

    def entries(self, study):
        for index, found in Swing().entries(study):
            close = study.candles.close[index]
            yield index, Signal(found.side, close * {1 - STOP}, found.reason, [close * {1 + TARGET}])
"""
STRATEGY = f"""
import talib.abstract as ta
from freqtrade.strategy import IStrategy


class Peer(IStrategy):
    stoploss, startup_candle_count = -{STOP}, 100
    minimal_roi = {{"0": {1 + TARGET} * 0.999 / 1.001 - 1}}  # it counts the fees in

    def populate_indicators(self, t, metadata):
        t["ema21"], t["ema50"], t["adx"], t["atr"] = ta.EMA(t, 21), ta.EMA(t, 50), ta.ADX(t), ta.ATR(t)
        days = t.set_index("date")["close"].resample("1D").last()
        up = (days > days.rolling(20).mean()) & (days > days.rolling(50).mean())
        known = up.shift(23, freq="h")  # at the close of the day's last candle
        t["up"] = known.reindex(t["date"], method="ffill", fill_value=False).to_numpy()
        return t

    def populate_entry_trend(self, t, metadata):
        beyond, touch = t["close"] - t["high"].rolling(55).max().shift(), t["low"] - t["ema21"]
        breakout = (beyond > 0) & (beyond.shift() <= 0)
        pullback = (touch <= 0) & (touch.shift() > 0) & (t["close"] > t["ema21"]) & (t["ema21"] > t["ema50"])
        t["enter_long"] = (t["up"] & (breakout | (pullback & (t["adx"] >= 25)))).astype(int)
        return t

    def populate_exit_trend(self, t, metadata):
        return t
"""
# A child's peak memory starts at its parent's, so a bare interpreter stands between.
MEASURE = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - began, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""


def markets(count: int, sources: list[Candles]) -> Archive:
    history = {}
    for place in range(count):
        candles = simulate(place, HOUR, END, HOURS, 100)
        if sources:
            cut = sources[place % len(sources)][place // len(sources) * 3000 :][:HOURS]
            candles = Candles.from_rows(HOUR, np.column_stack((candles.time, cut.rows[:, 1:])))
        history[Pair(f"C{place}X", "USDT")] = [candles]
    return Archive(history)


def measured(command: list[str]) -> list[float]:
    ran = subprocess.run([sys.executable, "-S", "-c", MEASURE, *command], capture_output=True, text=True)
    if ran.returncode:
        sys.exit(ran.stderr)
    return list(map(float, ran.stdout.split()))


def alike(ours: list[dict], theirs: list[dict]) -> int:
    """How many trades have the same pair, the same candles of entry and exit, and the same kind of exit."""

    def candle(text: str) -> int:
        return to_ms(HOUR.floor(datetime.fromisoformat(text)))

    here = {(t["pair"], candle(t["opened_at"]), candle(t["closed_at"]), t["reason"]) for t in ours}
    there = {
        (t["pair"], t["open_timestamp"], t["close_timestamp"], REASONS[t["exit_reason"]]) for t in theirs
    }
    return len(here & there)


def race(venv: Path, archive: Archive, runs: int) -> bool:
    count = len(archive.pairs)
    wallet = {"max_open_trades": count, "dry_run_wallet": 10**6, "stake_amount": 1000}
    limits = {
        "CAPITAL": 10**6,
        "MAX_POSITIONS": count,
        "MAX_OPEN_RISK_PCT": 100,
        "MAX_CORRELATED_RISK_PCT": 100,
    }
    with (
        throwaway() as patch,
        tempfile.TemporaryDirectory() as name,
        freqtrade(venv, folder := Path(name), archive, STRATEGY, **wallet) as theirs,
    ):
        patch.setenv("PYTHONPATH", str(ROOT))
        for setting, value in limits.items():
            patch.setenv(f"VETODESK_{setting}", str(value))
        (folder / "race.py").write_text(OURS)
        ours = [sys.executable, "-m", "bot", "backtest", *map(str, sorted(folder.glob("*.csv")))]
        ours += ["--strategy", str(folder / "race.py"), "--no-breakers"]
        figures = [(measured(theirs), measured(ours)) for _ in range(runs)]
        there, here = its_trades(folder), json.loads(subprocess.check_output([*ours, "--json"]))["trades"]
    slow, fast = ([median(each) for each in zip(*side, strict=True)] for side in zip(*figures, strict=True))
    ratios = [one / other for one, other in zip(slow, fast, strict=True)]
    for program, (wall, cpu, memory) in (("freqtrade", slow), ("vetodesk", fast), ("ratio", ratios)):
        print(f"| {count} | {program} | {wall:.2f} | {cpu:.2f} | {memory:.1f} |")
    same = alike(here, there)
    print(f"| {count} | trades | {len(there)} theirs | {len(here)} ours | {same} alike |")
    return same >= LEAST_ALIKE * max(len(there), len(here))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("venv", type=lambda name: Path(name).resolve())
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--pairs", type=int, nargs="+", default=[3, 20])
    given = parser.parse_args()
    sources = [read_candles(path)[1] for path in given.files]
    subprocess.run(
        [sys.executable, "-m", "compileall", "-q", "-x", r"/\.", str(ROOT)], check=True
    )  # as pip does
    print("| Pairs | Program | Wall s | CPU s | Peak MiB |\n|--:|---|--:|--:|--:|")
    agreed = [race(given.venv, markets(count, sources), given.runs) for count in given.pairs]
    sys.exit(not all(agreed))


if __name__ == "__main__":
    main()
