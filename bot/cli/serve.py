"""`vetodesk run`: the desk on a real market, in Telegram, until it is told to stop."""

import asyncio
import gc
import logging
import signal
from collections.abc import Coroutine
from contextlib import AsyncExitStack, suppress
from typing import Any

from bot.chat.alarms import Alarms
from bot.chat.notifier import Pace, Undelivered, deliver
from bot.chat.replies import Reply, headed
from bot.chat.telegram import Telegram
from bot.desk.health.outages import Dependency
from bot.desk.health.uptime import Absence
from bot.desk.health.wording import COMMANDS_LOST
from bot.jobs import SLOW, Job
from bot.ops.failed_start import forget_failure, tell_failure
from bot.scheduler import Scheduler
from bot.service import Service
from bot.settings import Settings
from bot.settings.proxy import require_http_proxy
from bot.wiring import open_exchange_desk
from market.errors import UserError
from storage.errors import InUse, StorageError
from trading.model.notices import Urgency

log = logging.getLogger("trades")

OUTAGE_WATCH_SECONDS = 2.0
SECURING_SECONDS = 20  # with the rest of the stop, inside the 30 s that most hosts allow
_PARTING_SECONDS = 2
_CHARTS_AFTER_SECONDS = 2  # on a small machine, loading them would slow the first checks and the greeting
_GREETING_SECONDS = 10
_CHECKS = ("protection", "reconciliation")  # the jobs that learn what happened during a stop


async def serve(settings: Settings) -> None:
    settings.telegram()
    require_http_proxy()
    try:
        await _serve(settings)
    except InUse:  # the other copy is on guard
        raise
    except Exception as error:
        await tell_failure(settings, error)
        raise


async def _serve(settings: Settings) -> None:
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
    """Runs the jobs and the notifier side by side, so that none can hold up another."""

    def __init__(self, service: Service, jobs: tuple[Job, ...]) -> None:
        self._desk = desk = service.desk
        self._jobs = (
            *jobs,
            Job("uptime", 60, desk.uptime.note_alive),
            Job("outage watch", OUTAGE_WATCH_SECONDS, desk.monitor.watch_outages),
        )
        self._telegram = Telegram(desk)
        self._alarms = Alarms(desk.config, desk.outages, self._telegram.send_urgently)
        self._scheduler = Scheduler(desk.reconciliation, self._alarms)
        self._tasks: list[asyncio.Task[None]] = []

    async def run(self, stopping: asyncio.Event) -> None:
        try:
            absence = await self._desk.uptime.begin_run()
            self._scheduler.start(self._jobs)
            self._spawn("warm-up", self._warm_up())
            chat, stop = self._spawn("chat", self._chat(absence)), self._spawn("stop", self._stop(stopping))
            done, _ = await asyncio.wait((chat, stop), return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(self._scheduler.close(), self._alarms.close(), self._telegram.close())
            await asyncio.gather(*self._tasks, return_exceptions=True)

    def _spawn(self, name: str, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        self._tasks.append(task := asyncio.create_task(work, name=name))
        return task

    def _failed_once(self, job: str, error: Exception) -> None:
        """For work that has no turns: its fault is over when it stops recurring."""
        self._alarms.failed(job, error, urgent=True)
        self._alarms.worked(job)

    async def _greet(self, absence: Absence) -> None:
        await self._scheduler.wait_for(*_CHECKS, seconds=_GREETING_SECONDS)
        await self._desk.uptime.greet(absence)
        forget_failure(self._desk.config.settings)
        if self._desk.config.settings.pinned_status:
            self._scheduler.start([Job("pinned status", 2, self._telegram.pinned.refresh, limit=SLOW)])

    async def _warm_up(self) -> None:
        await self._scheduler.wait_for("scan", seconds=5)  # it goes first
        await self._desk.agents.warm_up()
        # A full collection would walk every loaded library, holding up the guard for a sixth of a second.
        gc.freeze()
        await asyncio.sleep(_CHARTS_AFTER_SECONDS)
        await self._desk.renderer.warm_up()

    async def _chat(self, absence: Absence) -> None:
        await self._connect()
        await self._drop_late_warning()
        self._spawn("greeting", self._greet(absence))
        posted, pace, trouble = self._desk.notices.posted, Pace(self._telegram.in_group), ""
        while True:
            posted.clear()
            try:
                held_back = await deliver(self._desk, self._telegram, pace, self._telegram.send_privately)
                trouble = ""
            except Undelivered as failure:
                if trouble != (trouble := str(failure)):
                    log.warning("A notice waits for Telegram: %s", failure)
                await self._sit_out(failure.seconds)
                await self._drop_late_warning()
            except Exception as error:
                self._failed_once("delivery", error)
                await asyncio.sleep(5)
            else:
                with suppress(TimeoutError):
                    async with asyncio.timeout(held_back):
                        await posted.wait()

    async def _drop_late_warning(self) -> None:
        """One that had to wait for Telegram would arrive once it is untrue. The outage's end tells of it."""
        with suppress(StorageError):  # the next delivery tells of a failing database
            await self._desk.notices.withdraw(COMMANDS_LOST)

    async def _sit_out(self, seconds: float) -> None:
        """A group's flood wait can last many minutes. A new alert ends it, since it can go elsewhere."""
        notices = self._desk.notices
        with suppress(TimeoutError, StorageError):  # the next delivery tells of a failing database
            async with asyncio.timeout(seconds):
                while await notices.posted.wait():
                    notices.posted.clear()
                    if self._telegram.in_group and (message := await notices.next()) and message.urgent:
                        return

    async def _connect(self) -> None:
        trouble = ""
        while True:
            try:
                return await self._telegram.connect()
            except Undelivered as failure:
                if trouble != (trouble := str(failure)):
                    log.warning("Telegram cannot be reached: %s. Trading goes on.", failure)
                self._desk.outages.report(Dependency.COMMANDS, f"Telegram cannot be reached: {failure}")
                await asyncio.sleep(failure.seconds)
            except UserError as error:
                if not await self._desk.positions.active():
                    await self._desk.uptime.end_run(str(error))
                    raise
                log.error("%s Open positions are still being guarded.", error)
                await asyncio.sleep(60)
            except Exception as error:  # no trouble with the chat may end the watch over the stops
                self._failed_once("connecting", error)
                await asyncio.sleep(5)

    async def _stop(self, stopping: asyncio.Event) -> None:
        await stopping.wait()
        self._scheduler.stop()
        await self._telegram.stop_work()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._desk.uptime.secure(), SECURING_SECONDS)
        with suppress(TimeoutError):
            async with asyncio.timeout(_PARTING_SECONDS):
                while await self._desk.notices.next():
                    await asyncio.sleep(0.05)
        notice = await self._desk.uptime.farewell()
        await self._desk.uptime.end_run(notice.text)
        lines = headed(notice.text)
        log.info("%s", " · ".join(lines))
        with suppress(TimeoutError):
            reply = Reply(lines, silent=notice.urgency is Urgency.SILENT)
            partings = self._telegram.send_urgently(reply), self._telegram.pinned.show_stopped(lines)
            await asyncio.wait_for(asyncio.gather(*partings), _PARTING_SECONDS)
