"""Times every command in the table, and every button that the replies lead to, through the Telegram fake.

    python -m benchmarks.commands [--scale 10] [COMMAND...]

A time is the whole process's CPU time from the update to the last message that came of it, so the
Telegram client and the fakes are in it. Whatever writes to the database is undone before the next.
"""

import argparse
import asyncio
import gc
import inspect
import random
import re
import shutil
import sys
import time
from collections import deque
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from pytest import MonkeyPatch

from agents.policy import AGENTS
from bot.chat.commands import COMMANDS
from bot.desk.scan import scan
from market.painter import Painter
from market.pairs import Pair, Side
from tests import conftest
from tests.books import book
from tests.fakes.models import FakeModels
from tests.fakes.telegram import FakeTelegram
from tests.harness import BTC, ETH, SOL, Chat
from tests.markets import NOW, trending

LIMIT_MS, CHART_LIMIT_MS = 100, 600
TRADES, POSITIONS = 10_000, 50
REPEATS, DEEPEST = 3, 4
FAULTS = ("met a fault", "database failed")
HELD = [Pair(f"COIN{number}", "USDT") for number in range(POSITIONS)]
# Every command is also sent bare. One that is missing here gets the first word of its usage filled in.
EXAMPLES = {
    "analyze": ["sol"],
    "ask": ["how did last week go?"],
    "chart": ["coin0", "btc 1d"],
    "close": ["coin0", "all"],
    "profit": ["30d", "by day", "by week", "by month", "by pair", "by setup", "by exit", "by side"],
    "sl": ["coin0 97"],
    "tp": ["coin0 115"],
    "trail": ["coin0", "coin0 3%"],
    "trade": ["sol long stop 95 target 110"],
    "why": ["btc", "1"],
}
PLACEHOLDERS = {"PAIR": "btc", "ID": "coin0", "NAME": "analyst"}


def typed_lines(names):
    for name, command in COMMANDS.items():
        if command.summary and (not names or name in names):
            filled = [PLACEHOLDERS[w] for w in re.findall(r"\w+", command.usage)[:1] if w in PLACEHOLDERS]
            yield from (f"/{name} {words}".strip() for words in ("", *EXAMPLES.get(name, filled)))


def shape(command):
    """Buttons that differ only in an id, a token, a number, a pair or an agent are timed once."""
    varying = (r"\b[0-9a-f]{8}\b", r"\w+/USDT", r"(?<![~\d])\d+\b(\.\d+)?", r"(?<=~)[1-9]\d*", *AGENTS)
    return re.sub("|".join(varying), "_", command)


async def crowd(desk, trades):
    """Three years of trades, five model calls for each, and the open positions."""
    dice, calls = random.Random(1), []
    async with desk.store.transaction():
        for left in range(trades, 0, -1):
            at, side, won = (
                NOW - timedelta(days=1095) * left / trades,
                dice.choice(list(Side)),
                dice.random() < 0.4,
            )
            move = (dice.uniform(6, 11) if won else -dice.uniform(4.5, 5.5)) * side.sign
            details = {"setup": dice.choice(("pullback", "breakout")), "reason": "target" if won else "stop"}
            trade = await book(desk, dice.choice(HELD), round(100 + move, 2), at=at, side=side, **details)
            calls += [
                (at, agent, trade.id) for agent in ("analyst", "strategist", "risk", "compliance", "decision")
            ]
        await desk.store.db.many(
            """INSERT INTO calls (at, agent, card, model, outcome, cost, prompt)
            VALUES (?, ?, ?, 'a-model', 'answered', '0.00042', printf('%.600c', 'x'))""",
            calls,
        )
        for pair in HELD:
            await book(desk, pair)


class Bench:
    """One desk, which can be put back as it was built."""

    def __init__(self, chat, trades):
        self.chat, self.trades = chat, trades

    async def build(self):
        pairs = [BTC, ETH, SOL, *(HELD if self.trades else HELD[:1])]
        self.chat.configure(
            pairs=",".join(map(str, pairs)), max_positions=len(pairs), capital=Decimal(100_000)
        )
        await self.chat.start(history={BTC: trending(60_000, count=3000)})
        if self.trades:
            await crowd(self.chat.desk, self.trades)
        await scan(self.chat.desk)
        self._database = self.chat.desk.settings.database
        await self.chat.stop()
        shutil.copy(self._database, f"{self._database}.built")
        await self._start()

    async def changed(self):
        return await self.chat.desk.store.db.value("SELECT total_changes()") != self._changes

    async def restore(self):
        if await self.changed():
            await self.chat.stop()
            shutil.copy(f"{self._database}.built", self._database)
            await self._start()

    async def _start(self):
        await self.chat.start(agents=True, painter=Painter())
        await self.chat.send("/status")  # as the first tick would, it reads the open positions
        self._changes = await self.chat.desk.store.db.value("SELECT total_changes()")

    async def follow(self, path):
        """Sends a command and presses the buttons in turn. Gives the last step's time and messages."""
        await self.restore()
        telegram, shown = self.chat.telegram, []
        telegram.messages.clear()
        for step in path:
            before = {
                message.id: (message.html, message.buttons, message.photo) for message in telegram.messages
            }
            calls, began = len(telegram.calls), time.process_time()
            if shown:
                message = next(message for message in reversed(shown) if step in message.buttons)
                await self.chat.handled(telegram.press(message, data=message.buttons[step]))
            else:
                await self.chat.send(step)
            spent = (time.process_time() - began) * 1000
            shown = [m for m in telegram.messages if before.get(m.id) != (m.html, m.buttons, m.photo)]
        drew = any(method in ("sendPhoto", "editMessageMedia") for method, _ in telegram.calls[calls:])
        telegram.calls.clear()
        return spent, CHART_LIMIT_MS if drew else LIMIT_MS, shown

    async def run(self, names):
        """Prints a line for each command and button, and gives those that failed or were slow."""
        await self.follow(["/analyze btc"])  # libraries load at their first use
        gc.collect()
        gc.freeze()  # as the bot does once it has warmed up
        paths, seen, misses = deque([line] for line in typed_lines(names)), set(), []
        while paths:
            path = paths.popleft()
            runs = [await self.follow(path)]
            while len(runs) < REPEATS and (not await self.changed() or runs[0][0] > runs[0][1]):
                runs.append(await self.follow(path))
            spent, (_, limit, shown) = median(run[0] for run in runs), runs[-1]
            broke = any(words in message.text for message in shown for words in FAULTS)
            verdict = "FAULT" if broke else "SLOW" if spent > limit else ""
            print(line := f"{spent:6.0f} ms of {limit}  {verdict:<6}{' > '.join(path)}", flush=True)
            misses += [line] if verdict else []
            for label, command in (button for message in shown for button in message.buttons.items()):
                if shape(command) not in seen and len(path) < DEEPEST:
                    seen.add(shape(command))
                    paths.append([*path, label])
        return misses


async def measure(trades, names):
    print(f"\n{trades:,} closed trades, {POSITIONS if trades else 0} open positions")
    with TemporaryDirectory() as folder, MonkeyPatch.context() as patch:
        inspect.unwrap(conftest.isolated)(patch, Path(folder))
        async with FakeTelegram() as telegram, FakeModels() as models:
            bench = Bench(Chat(telegram, models, patch), trades)
            try:
                await bench.build()
                return [*await bench.run(names), *telegram.violations]
            finally:
                await bench.chat.stop()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="COMMAND", help="only these, and their buttons")
    parser.add_argument("--scale", type=float, default=1, help="times 10,000 closed trades")
    options = parser.parse_args()
    sizes = (0, int(TRADES * options.scale))
    misses = [miss for trades in sizes for miss in asyncio.run(measure(trades, options.names))]
    print(f"\n{len(misses)} missed", *misses, sep="\n")
    sys.exit(bool(misses))


if __name__ == "__main__":
    main()
