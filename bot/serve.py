"""`vetodesk run`: the desk on a real market, in Telegram, until it is told to stop."""

import asyncio
import logging
import signal
from collections.abc import Coroutine
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from importlib import import_module
from typing import Any

from bot.chat.courier import Undelivered, deliver
from bot.chat.replies import Bold, Reply
from bot.chat.telegram import Telegram
from bot.desk.desk import Desk
from bot.schedule import Duty
from bot.settings import Settings
from bot.wiring import open_exchange_desk
from market.clock import EPOCH
from market.errors import Mistake
from market.text import counted, outside
from trading.notices import Notice, Urgency

log = logging.getLogger("trades")

ALARM_EVERY = timedelta(minutes=30)


async def serve(settings: Settings) -> None:
    settings.telegram()
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    log.info("%s on %s. Database: %s", settings.label, settings.exchange, settings.database)
    async with open_exchange_desk(settings) as (desk, duties):
        await Host(desk, duties).run(stopping)


class Host:
    """Runs the duties and the courier side by side, so that none can hold up another."""

    def __init__(self, desk: Desk, duties: tuple[Duty, ...]) -> None:
        self._desk, self._duties = desk, duties
        self._telegram = Telegram(desk)
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._alarmed: dict[str, datetime] = {}

    async def run(self, stopping: asyncio.Event) -> None:
        try:
            await self._greet()
            for duty in self._duties:
                if duty.at_start:
                    await self._begin(duty)
                await self._telegram.every(duty.seconds, partial(self._begin, duty))
            self._spawn("warm-up", self._warm_up())
            chat, stop = self._spawn("chat", self._chat()), self._spawn("stop", self._farewell(stopping))
            done, _ = await asyncio.wait((chat, stop), return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            await self._telegram.close()
            for task in self._tasks.values():
                task.cancel()
            await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    def _spawn(self, name: str, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        self._tasks[name] = asyncio.create_task(work, name=name)
        return self._tasks[name]

    async def _begin(self, duty: Duty) -> None:
        if duty.name not in self._tasks or self._tasks[duty.name].done():
            self._spawn(duty.name, self._perform(duty))

    async def _perform(self, duty: Duty) -> None:
        try:
            await duty.run(self._desk)
        except Exception as error:
            await self._alarm(duty.name, error)

    async def _alarm(self, name: str, error: Exception) -> None:
        """Straight to Telegram, since the fault may be the database that holds the outbox."""
        now, kind = self._desk.clock.now(), type(error).__name__
        if now - self._alarmed.get(kind, EPOCH) >= ALARM_EVERY:
            self._alarmed[kind] = now
            log.error("%s failed", name, exc_info=error)
            lines = [
                Bold(f"🚨 A fault in the desk: {name}"),
                outside(f"{kind}: {error}", 200),
                "It keeps trying.",
            ]
            try:
                await self._telegram.send(Reply(lines))
            except Undelivered:
                self._alarmed[kind] = now - ALARM_EVERY + timedelta(minutes=1)

    async def _warm_up(self) -> None:
        await asyncio.sleep(0.5)  # the first scan and the first reply go first
        await self._desk.runner.warm_up()
        await asyncio.to_thread(import_module, "market.chart")

    async def _chat(self) -> None:
        await self._connect()
        outbox = self._desk.store.outbox
        while True:
            outbox.posted.clear()
            try:
                await deliver(self._desk, self._telegram)
            except Undelivered as failure:
                log.warning("a notice waits for Telegram: %s", failure)
                await asyncio.sleep(failure.seconds)
            except Exception as error:
                await self._alarm("delivery", error)
                await asyncio.sleep(5)
            else:
                await outbox.posted.wait()

    async def _connect(self) -> None:
        while True:
            try:
                return await self._telegram.connect()
            except Undelivered as failure:
                log.warning("Telegram cannot be reached: %s", failure)
                await asyncio.sleep(failure.seconds)
            except Mistake as mistake:
                if not await self._desk.store.ledger.active():
                    raise
                log.error("%s Open positions are still being guarded.", mistake)
                await asyncio.sleep(60)

    async def _greet(self) -> None:
        settings, held = self._desk.settings, await self._desk.store.ledger.active()
        text = f"▶️ Desk started · {settings.label}\n{counted(len(held), 'open position')} · /status"
        await self._desk.store.outbox.post(Notice("started", text, urgency=Urgency.SILENT))

    async def _farewell(self, stopping: asyncio.Event) -> None:
        await stopping.wait()
        held = await self._desk.store.ledger.active()
        lines: list[str] = [Bold("⏹ Desk stopped")]
        if held:
            lines.append(
                f"{counted(len(held), 'position')} open. Stops stay in place; targets wait for a restart."
            )
        log.info("%s", " · ".join(lines))
        with suppress(Undelivered, TimeoutError):
            await asyncio.wait_for(self._telegram.send(Reply(lines, silent=not held)), 5)
