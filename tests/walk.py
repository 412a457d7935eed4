"""Sends every command in the table, and presses every button that the replies lead to.

Each step meets the desk as it was built: whatever wrote to the database is undone first.
"""

import os
import random
import re
import sqlite3
import time
from collections import deque
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

from agents.runtime.policy import AGENTS
from bot.chat.commands import COMMANDS
from market.pairs import Pair, Side
from tests.books import book
from tests.fakes.edgar import report
from tests.fakes.server import until
from tests.fakes.telegram import Message
from tests.harness import BTC, ETH, SOL
from tests.markets import NOW, trending
from tests.shadows import shadow

FAULTS = ("met a fault", "database failed", "I don't know that command", "Did you mean /")
DEEPEST = 4
CALLS = "SOL long 98, TP 110, SL 94\nBTC long 59k, TP 64k, SL 57k"
# Every command is also sent bare. One that takes arguments must have an example here.
EXAMPLES = {
    "adopt": ["sol 2 stop 95 target 110"],
    "alert": ["btc", "btc 5%", "eth above 2900"],
    "analyze": ["sol"],
    "ask": ["how did last week go?", "buy some SOL with a stop at 95"],
    "breakeven": ["coin0"],
    "chart": ["coin0", "btc 1d", "doge"],
    "close": ["coin0", "coin0 half", "coin0 25%", "all"],
    "disable": ["analyst"],
    "edit": ["1 risk 1%"],
    "enable": ["analyst"],
    "export": ["fills", "koinly 2027"],
    "filing": ["MSTR"],
    "help": ["all"],
    "lessons": ["add Avoid breakouts with ADX below 25"],
    "logs": ["problems"],
    "model": ["analyst"],
    "mute": ["eth 2d"],
    "news": ["btc"],
    "pairs": ["remove eth"],
    "profit": ["30d", "by day"],
    "release": ["coin0"],
    "review": ["coin0"],
    "settings": ["risk 3"],
    "sl": ["coin0 97"],
    "strategies": ["trend on"],
    "style": ["Only retests"],
    "tp": ["coin0 115", "coin0 115 120"],
    "trade": ["sol long stop 95 target 110", "sol at 98 stop 95 targets 110 115"],
    "trades": ["eth"],
    "trail": ["coin0", "coin0 3%"],
    "why": ["btc", "1"],
    "writeoff": ["coin0"],
}
PASTE = "Revenue rose by a tenth in the quarter, and the company expects more of the same. " * 3
_YEARS, _BOOKED = timedelta(days=1095), 1000
_COPY = "'-' || n"
# Older trades are copies of the latest, moved back: `step` on in id, and `back` in time.
_COPIED = {
    "proposals": {"id": "id + step", "created_at": "created_at - back"},
    "positions": {
        "id": "id + step",
        "closed_at": "closed_at - back",
        "proposal": "proposal + step",
    },
    "orders": {
        "id": "NULL",
        "client_id": f"client_id || {_COPY}",
        "position": "position + step",
    },
    "fills": {"id": "NULL", "trade_id": f"trade_id || {_COPY}", "client_id": f"client_id || {_COPY}"},
    "trades": {"id": "id + step", "closed_at": "closed_at - back", "opened_at": "opened_at - back"},
    "calls": {"id": "NULL", "at": "at - back", "card": "card + step"},
}


@dataclass
class Step:
    """`path` is a typed line and then the labels pressed. `under` is the message with the last button.

    Times are the whole process's CPU time, in milliseconds: to the answer, and to the last notice after it.
    """

    path: tuple[str, ...]
    under: Message | None = None
    shown: list[Message] = field(default_factory=list)
    command: str = ""
    silent: bool = False
    wrote: bool = False
    drew: bool = False
    answered: float = 0
    ended: float = 0

    def __str__(self):
        return " > ".join(step[:40] for step in self.path)

    @property
    def failed(self):
        return self.silent or any(words in message.text for message in self.shown for words in FAULTS)


def shape(command):
    """Buttons that differ only in an id, a token, a number, a pair or an agent are pressed once."""
    varying = (r"\b[0-9a-f]{7,8}\b", r"\w+/USDT", r"(?<![~\d])\d+\b(\.\d+)?", r"(?<=~)[1-9]\d*", *AGENTS)
    return re.sub("|".join(varying), "_", command)


def cpu_time():
    """In seconds. On Linux it includes the workers, which draw charts and parse documents."""
    tasks, spent = Path("/proc/self/task").glob("*/children"), os.times()
    seconds = time.process_time() + spent.children_user + spent.children_system
    for task in tasks:
        with suppress(OSError):  # a thread or a worker has just ended
            for child in task.read_text().split():
                seconds += int(Path(f"/proc/{child}/schedstat").read_text().split()[0]) / 1e9
    return seconds


async def crowd(service, held, trades):
    """Three years of trades with five model calls for each, and a position in each of `held`."""
    dice, calls, db, booked = random.Random(1), [], service.store.db, min(trades, _BOOKED)
    async with service.store.transaction():
        for left in range(booked, 0, -1):
            at, side, won = NOW - _YEARS * left / trades, dice.choice(list(Side)), dice.random() < 0.4
            move = (dice.uniform(6, 11) if won else -dice.uniform(4.5, 5.5)) * side.sign
            details = {"setup": dice.choice(("pullback", "breakout")), "reason": "target" if won else "stop"}
            trade = await book(service, dice.choice(held), round(100 + move, 2), at=at, side=side, **details)
            calls += [(at, agent, trade.id) for agent in list(AGENTS)[:5]]
        await db.many(
            """INSERT INTO calls (at, agent, card, model, outcome, cost, prompt)
            VALUES (?, ?, ?, 'a-model', 'answered', '0.00042', printf('%.600c', 'x'))""",
            calls,
        )
        for table, changed in _COPIED.items():
            columns = [f'"{row["name"]}"' for row in await db.rows(f"PRAGMA table_info({table})")]
            await db.rows(
                f"""WITH RECURSIVE counted(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM counted LIMIT ?1),
                copies AS (SELECT n, n * ?2 AS step, n * ?3 AS back FROM counted WHERE n)
                INSERT INTO {table} SELECT {", ".join(changed.get(name[1:-1], name) for name in columns)}
                FROM copies CROSS JOIN {table}""",
                *(trades // booked, booked, _YEARS * booked // trades // timedelta(milliseconds=1)),
            )
        for pair in held:
            await book(service, pair)


class Walk:
    def __init__(self, chat, edgar, renderer=None):
        self.chat, self._painter = chat, renderer
        chat.configure(edgar_url=edgar.url, edgar_contact="me@example.com")
        chat.models.script("Verdict", {"action": "exit"})  # or no second look would have a button to apply
        for form in ("10-K", "10-Q"):
            edgar.file("MSTR", form, NOW, report(pages=2))

    async def build(self, trades, positions):
        """A desk with trades also has a lock to lift and a plan to cancel."""
        held = [Pair(f"COIN{number}", "USDT") for number in range(positions or 1)]
        pairs = [BTC, ETH, SOL, *held]
        self.chat.configure(
            pairs=",".join(map(str, pairs)), max_positions=len(pairs), capital=Decimal(100_000)
        )
        await self.chat.start(history={BTC: trending(60_000, count=3000), Pair("DOGE", "USDT"): trending()})
        if trades:
            await crowd(self.chat.service, held, trades)
            await shadow(self.chat.service, held, trades)
            await self.chat.desk.breakers.follow((await book(self.chat.service, ETH, 101)).id)
            await self.chat.open("eth at 2900 stop 2800 target 3300")
        await self.chat.desk.scanner.scan()
        await self.chat.deliver()
        self._database = self.chat.desk.config.settings.database
        await self.chat.stop()
        await self._start()

    async def steps(self, names=()):
        typed = [name for name, command in COMMANDS.items() if command.summary]
        lines = [
            f"/{name} {words}".strip() for name in names or typed for words in ("", *EXAMPLES.get(name, ()))
        ]
        waiting, seen = deque(((line,), None) for line in (*lines, *[PASTE, CALLS] * (not names))), set()
        while waiting:
            yield (step := await self.take(*waiting.popleft()))
            for message in step.shown if len(step.path) < DEEPEST else ():
                for label, command in message.buttons.items():
                    if shape(command) not in seen:
                        seen.add(shape(command))
                        waiting.append(((*step.path, label), None if step.wrote else message))

    async def take(self, path, under=None):
        """Given the message that has the last button, it need not walk there again."""
        if await self._changed():
            await self.close()
            await self._start()
        self.chat.telegram.messages.clear()
        if under:
            self.chat.telegram.messages.append(copy(under))
            self.chat.telegram.messages[0].id = 1
        shown = list(self.chat.telegram.messages)
        for length in range(len(path) if under else 1, len(path) + 1):
            button = next((m for m in reversed(shown) if path[length - 1] in m.buttons), None)
            shown = (step := await self._do(Step(path[:length], under and copy(under)), button)).shown
        step.shown = list(map(copy, shown))
        return step

    async def close(self):
        await self.chat.stop()
        self._reader.close()
        for suffix in ("-wal", "-shm"):
            Path(f"{self._database}{suffix}").unlink(missing_ok=True)

    async def _do(self, step, message):
        chat, telegram = self.chat, self.chat.telegram
        before = {m.id: copy(m) for m in telegram.messages}
        line = message.buttons[step.path[-1]] if message else step.path[-1]
        step.command, began = line.removeprefix("/").split()[0], cpu_time()
        telegram.calls.clear()
        update = telegram.press(message, data=line) if message else telegram.type(line)
        await until(lambda: update in chat._done)
        replied = any(before.get(m.id) != m for m in telegram.messages) and cpu_time()
        await chat.deliver()
        step.ended = (cpu_time() - began) * 1000
        step.answered = (replied - began) * 1000 if replied else step.ended  # else the notices are the answer
        step.shown = [m for m in telegram.messages if before.get(m.id) != m]
        methods = {method for method, _ in telegram.calls} - {"sendChatAction"}
        step.silent = not (
            telegram.answers.get(update) or any(m.startswith(("send", "edit")) for m in methods)
        )
        step.wrote, step.drew = await self._changed(), bool(methods & {"sendPhoto", "editMessageMedia"})
        return step

    async def _start(self):
        # While this reader holds its view, SQLite keeps every change in the log, which `close` throws away.
        self._reader = sqlite3.connect(f"{self._database.as_uri()}?mode=ro", uri=True)
        self._reader.execute("BEGIN").execute("SELECT count(*) FROM desks").fetchall()
        await self.chat.start(agents=True, renderer=self._painter and self._painter())
        await self.chat.desk.scorecard.scores()  # as the running bot does within seconds
        await self.chat.send("/status")  # as the first tick would, it reads the open positions
        self._changes = await self._count()

    async def _changed(self):
        return await self._count() != self._changes

    async def _count(self):
        return await self.chat.service.store.db.value("SELECT total_changes()")
