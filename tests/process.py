"""`vetodesk` as a real process, with loopback fakes for every service that it talks to."""

import asyncio
import os
import signal
import sys
from contextlib import AsyncExitStack
from datetime import UTC, datetime

from market.clock import SystemClock
from tests.drills import pass_required_drills
from tests.fakes.exchange import FakeExchange
from tests.fakes.models import KEY
from tests.fakes.server import until
from tests.fakes.telegram import OWNER, TOKEN
from tests.markets import NOW
from tests.shared import ROOT

PATIENCE = 90  # seconds; only a failing test waits this long


class Process:
    """`output` is all that it has written so far, to either stream."""

    def __init__(self, child):
        self._child, self.pid, self.output = child, child.pid, ""
        self._reader = asyncio.create_task(self._read())

    @property
    def alive(self):
        return self._child.returncode is None

    async def ended(self):
        """Its exit status."""
        await asyncio.wait_for(asyncio.shield(self._reader), PATIENCE)
        return await self._child.wait()

    def send_signal(self, number):
        if self.alive:
            self._child.send_signal(number)

    async def stop(self, number=signal.SIGTERM):
        self.send_signal(number)
        return await self.ended()

    async def kill(self):
        await self.stop(signal.SIGKILL)

    async def until(self, condition):
        """Like `until`, but fails at once, with the log, if the process dies first."""
        try:
            await until(lambda: condition() or self._reader.done(), PATIENCE)
        except AssertionError as error:
            raise AssertionError(f"{error}. The log:\n{self.output}") from None
        assert condition(), f"it ended with:\n{self.output}"
        return condition()

    async def _read(self):
        async for line in self._child.stdout:
            self.output += line.decode(errors="replace")


class World:
    """The outside, on the exchange's clock, which the bot follows. List pairs on `exchange.engine` first."""

    def __init__(self, telegram, models, venue="binance"):
        self.telegram, self.models, self.clock = telegram, models, SystemClock()
        self.set_time(NOW)
        self.exchange = FakeExchange(venue, clock=self.clock)
        self.process, self._stack = None, AsyncExitStack()
        telegram.now = self.clock.now

    def set_time(self, moment):
        """Time runs on from there. The bot measures it as it starts."""
        self.clock.offset = moment - datetime.now(UTC)

    async def launch(self, *arguments, python=("-m", "bot"), **settings):
        """Lower-case names stand for VETODESK_ settings. Models are called only if one is named."""
        usual = {
            "TELEGRAM_BOT_TOKEN": TOKEN,
            "OPENAI_API_KEY": KEY,
            "OPENAI_BASE_URL": f"{self.models.url}/v1",
            "ANTHROPIC_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": self.models.url,
            "PYTHONPATH": ROOT,
            "owner_ids": OWNER,
            "pinned_status": "false",  # it would repeat the words that tests wait for
            "telegram_url": self.telegram.url,
            "exchange": self.exchange.venue,
            "exchange_url": self.exchange.url,
            "pairs": ",".join(map(str, self.exchange.engine.markets)),
        }
        named = {
            name if name.isupper() else f"VETODESK_{name.upper()}": str(value)
            for name, value in (usual | settings).items()
        }
        if arguments == ("run",):
            await pass_required_drills(os.environ | named)
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, *python, *arguments),
            env=os.environ | named,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            limit=2**24,
        )
        process = Process(child)
        self._stack.push_async_callback(process.kill)
        return process

    async def run(self, **settings):
        """Starts `vetodesk run`, and gives its greeting."""
        self.process = await self.launch("run", **settings)
        return await self.next("▶️ Desk")

    async def next(self, words):
        """The first message with these words from now on. Ask before awaiting anything else."""
        before = len(self.telegram.messages)
        found = await self.process.until(
            lambda: [m for m in self.telegram.messages[before:] if words in m.text]
        )
        return found[0]

    async def send(self, text, expecting):
        self.telegram.type(text)
        return await self.next(expecting)

    async def tap(self, message, label, **options):
        """Gives the toast."""
        update = self.telegram.press(message, label, **options)
        await self.process.until(lambda: update in self.telegram.answers)
        return self.telegram.answers[update]

    async def __aenter__(self):
        await self._stack.enter_async_context(self.exchange)
        return self

    async def __aexit__(self, *error):
        await self._stack.aclose()
