"""`vetodesk run`: the desk on a real market, in Telegram, until it is told to stop."""

import asyncio
import gc
import logging
import signal
import sys
from collections.abc import Coroutine
from contextlib import AsyncExitStack, suppress
from datetime import datetime, timedelta
from functools import partial
from importlib import import_module
from typing import Any

from bot.chat.courier import Pace, Refused, Undelivered, deliver
from bot.chat.replies import Bold, Reply, headed
from bot.chat.telegram import Telegram
from bot.desk import uptime
from bot.desk.desk import Desk
from bot.schedule import Duty
from bot.settings import Settings
from bot.wiring import open_exchange_desk
from market.clock import EPOCH
from market.errors import Mistake
from market.text import outside
from trading.notices import Urgency

log = logging.getLogger("trades")

ALARM_EVERY = timedelta(minutes=30)
SECURING_SECONDS = 20  # with the rest of the stop, inside the 30 s that most hosts allow
_PARTING_SECONDS = 2
_GREETING_SECONDS = 10
_CHECKS = ("protection", "reconciliation")  # the duties that learn what happened during a stop


async def serve(settings: Settings) -> None:
    settings.telegram()
    # An order hops between threads a dozen times, and would wait 5 ms at each while a chart is drawn.
    sys.setswitchinterval(0.0002)
    stopping, loop = asyncio.Event(), asyncio.get_running_loop()
    log.info("%s on %s. Database: %s", settings.label, settings.exchange, settings.database)
    async with AsyncExitStack() as stack:
        # Nothing is sent while the desk opens, so a signal may simply cut that short.
        opening = asyncio.create_task(stack.enter_async_context(open_exchange_desk(settings)))

        def stop() -> None:
            stopping.set()
            opening.cancel()

        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, stop)
        await asyncio.wait([opening])
        if not opening.cancelled():
            await Host(*opening.result()).run(stopping)


class Host:
    """Runs the duties and the courier side by side, so that none can hold up another."""

    def __init__(self, desk: Desk, duties: tuple[Duty, ...]) -> None:
        self._desk, self._duties = desk, (*duties, Duty("uptime", 60, uptime.note_alive))
        self._telegram = Telegram(desk)
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._alarmed: dict[str, datetime] = {}

    async def run(self, stopping: asyncio.Event) -> None:
        try:
            absence = await uptime.begin_run(self._desk)
            for duty in self._duties:
                if duty.at_start:
                    await self._begin(duty)
                await self._telegram.every(duty.seconds, partial(self._begin, duty))
            self._spawn("warm-up", self._warm_up())
            chat, stop = self._spawn("chat", self._chat(absence)), self._spawn("stop", self._stop(stopping))
            done, _ = await asyncio.wait((chat, stop), return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            for task in self._tasks.values():
                task.cancel()
            await self._telegram.close()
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
        if now - self._alarmed.get(kind, EPOCH) < ALARM_EVERY:
            return
        self._alarmed[kind] = now
        log.error("%s failed", name, exc_info=error)
        lines = [
            Bold(f"🚨 A fault in the desk: {name}"),
            outside(f"{kind}: {error}", 200),
            "It keeps trying.",
        ]

        async def tell() -> None:
            try:
                await self._telegram.send(Reply(lines))
            except (Undelivered, Refused):
                self._alarmed[kind] = now - ALARM_EVERY + timedelta(minutes=1)

        self._spawn(f"alarm: {kind}", tell())  # apart, or a slow Telegram would hold up the duty's next turn

    async def _greet(self, absence: uptime.Absence) -> None:
        if checks := [self._tasks[name] for name in _CHECKS if name in self._tasks]:
            await asyncio.wait(checks, timeout=_GREETING_SECONDS)
        await uptime.greet(self._desk, absence)

    async def _warm_up(self) -> None:
        if "scan" in self._tasks:  # it goes first
            await asyncio.wait([self._tasks["scan"]], timeout=5)
        await self._desk.runner.warm_up()
        await asyncio.to_thread(import_module, "market.chart")
        gc.freeze()  # or every full collection would walk the libraries, with the loop stopped

    async def _chat(self, absence: uptime.Absence) -> None:
        await self._connect()
        self._spawn("greeting", self._greet(absence))
        posted, pace, trouble = self._desk.store.outbox.posted, Pace(self._telegram.in_group), ""
        while True:
            posted.clear()
            try:
                held_back, trouble = await deliver(self._desk, self._telegram, pace), ""
            except Undelivered as failure:
                if trouble != (trouble := str(failure)):
                    log.warning("A notice waits for Telegram: %s", failure)
                await asyncio.sleep(failure.seconds)
            except Exception as error:
                await self._alarm("delivery", error)
                await asyncio.sleep(5)
            else:
                with suppress(TimeoutError):
                    async with asyncio.timeout(held_back):
                        await posted.wait()

    async def _connect(self) -> None:
        trouble = ""
        while True:
            try:
                return await self._telegram.connect()
            except Undelivered as failure:
                if trouble != (trouble := str(failure)):
                    log.warning("Telegram cannot be reached: %s. Trading goes on.", failure)
                await asyncio.sleep(failure.seconds)
            except Mistake as mistake:
                if not await self._desk.store.ledger.active():
                    await uptime.end_run(self._desk, str(mistake))
                    raise
                log.error("%s Open positions are still being guarded.", mistake)
                await asyncio.sleep(60)
            except Exception as error:  # no trouble with the chat may end the watch over the stops
                await self._alarm("connecting", error)
                await asyncio.sleep(5)

    async def _stop(self, stopping: asyncio.Event) -> None:
        await stopping.wait()
        await self._telegram.stop_work()
        with suppress(TimeoutError):
            await asyncio.wait_for(uptime.secure(self._desk), SECURING_SECONDS)
        with suppress(TimeoutError):
            async with asyncio.timeout(_PARTING_SECONDS):
                while await self._desk.store.outbox.next():
                    await asyncio.sleep(0.05)
        notice = await uptime.farewell(self._desk)
        await uptime.end_run(self._desk, notice.text)
        lines = headed(notice.text)
        log.info("%s", " · ".join(lines))
        with suppress(Undelivered, Refused, TimeoutError):
            reply = Reply(lines, silent=notice.urgency is Urgency.SILENT)
            await asyncio.wait_for(self._telegram.send(reply), _PARTING_SECONDS)
