"""Times every command in the table, and every button that the replies lead to, through the Telegram fake.

    python -m benchmarks.commands [--scale 10] [COMMAND...]

A time is CPU time from the update to the owner's answer, with the workers, the Telegram client and the
fakes in it. The answer is the command's reply or, where it has none, the last notice that it caused.
Where notices follow a reply, as one does for each position that `/close all` closes, the time to the
last of them is printed too. A step that is over its limit is taken twice more and the median counts.
"""

import argparse
import asyncio
import gc
import inspect
import sys
import time
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory

from pytest import MonkeyPatch

from benchmarks.rig import idle_chat
from market.charts.renderer import Renderer
from market.data.simulated import simulate
from market.pairs import Pair
from tests import conftest
from tests.fakes.edgar import FakeEdgar
from tests.fakes.models import FakeModels
from tests.fakes.telegram import FakeTelegram
from tests.harness import BTC, Chat
from tests.markets import FOUR_HOURS, NOW
from tests.walk import Walk

LIMIT_MS, CHART_LIMIT_MS = 100, 600
TRADES, POSITIONS = 10_000, 50
WORTH_PRINTING_MS = 10


async def timed(walk, names, growth):
    """Prints a line for each command and button, and gives those that failed or were slow."""
    await walk.take(("/analyze btc",))  # libraries load at their first use
    gc.collect()
    gc.freeze()  # as `vetodesk run` does
    misses = []
    async for step in walk.steps(names):
        limit = (CHART_LIMIT_MS if step.drew else LIMIT_MS) * growth
        again = [await walk.take(step.path, step.under) for _ in range(2 if step.answered > limit else 0)]
        median = sorted([step, *again], key=attrgetter("answered"))[len(again) // 2]
        verdict = "FAULT" if step.failed else "SLOW" if median.answered > limit else ""
        line = f"{median.answered:6.0f} ms of {limit:.0f}  {verdict:<6}{step}"
        if median.ended - median.answered > WORTH_PRINTING_MS:
            line += f"  (last notice at {median.ended:.0f} ms)"
        print(line, flush=True)
        misses += [line] if verdict else []
    return misses


async def measure(trades, names):
    positions = POSITIONS if trades else 0
    print(f"\n{trades:,} closed trades, {positions} open positions")
    with TemporaryDirectory() as folder, MonkeyPatch.context() as patch:
        inspect.unwrap(conftest.isolated)(patch, Path(folder))
        async with FakeTelegram() as telegram, FakeModels() as models, FakeEdgar() as edgar:
            walk = Walk(Chat(telegram, models, patch), edgar, Renderer)
            await walk.build(trades, positions)
            try:
                return [*await timed(walk, names, max(1, trades / TRADES)), *telegram.violations]
            finally:
                await walk.close()


async def scan_hundred(strategies):
    """`/scan` of 100 pairs, and the longest that it keeps an order waiting."""
    end, pairs = FOUR_HOURS.floor(NOW), [BTC, *(Pair(f"C{number}", "USDT") for number in range(99))]
    history = {pair: simulate(seed, FOUR_HOURS, end, 500, 100) for seed, pair in enumerate(pairs)}
    print(f"\n100 pairs, {strategies}")
    async with idle_chat() as chat:
        await chat.start(pairs=",".join(map(str, pairs)), strategies=strategies, history=history)
        await chat.send("/status")
        for state in ("not yet studied", "studied, as after each close"):
            gc.collect()
            began, held = time.process_time(), 0
            sending = asyncio.create_task(chat.send("/scan"))
            while not sending.done():
                turn = time.process_time()
                await asyncio.sleep(0)
                held = max(held, time.process_time() - turn)
            spent = (time.process_time() - began) * 1000
            line = f"{spent:6.0f} ms  /scan, candles {state}; an order waits {held * 1000:.0f} ms at most"
            print(line, flush=True)
        assert "100 pairs" in sending.result().text
    return [line] if spent > LIMIT_MS else []


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="COMMAND", help="only these, and their buttons")
    parser.add_argument("--scale", type=int, help="only the full desk, with trades and limits times this")
    options = parser.parse_args()
    sizes = (TRADES * options.scale,) if options.scale else (0, TRADES)
    misses = [miss for trades in sizes for miss in asyncio.run(measure(trades, options.names))]
    if "scan" in options.names or not options.names:
        misses += [miss for each in ("swing", "swing,trend") for miss in asyncio.run(scan_hundred(each))]
    print(f"\n{len(misses)} missed", *misses, sep="\n")
    sys.exit(bool(misses))


if __name__ == "__main__":
    main()
