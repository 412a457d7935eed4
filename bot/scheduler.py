"""Runs each job in a loop of its own, timed by the monotonic clock, and notices one that fails or hangs."""

import asyncio
from collections.abc import Iterable
from datetime import timedelta

from bot.chat.alarms import Alarms
from bot.desk.positions.reconciliation import Reconciliation
from bot.jobs import Job
from market.text import duration

_SLICES = 10


class Scheduler:
    def __init__(self, reconciliation: Reconciliation, alarms: Alarms) -> None:
        self._reconciliation, self._alarms = reconciliation, alarms
        self._loops: list[asyncio.Task[object]] = []
        self._turns: dict[asyncio.Task[object], str] = {}  # those under way, with their job's name
        self._stuck: set[asyncio.Task[object]] = set()

    def start(self, jobs: Iterable[Job]) -> None:
        self._loops += [asyncio.create_task(self._repeat(job), name=job.name) for job in jobs]

    async def wait_for(self, *names: str, seconds: float) -> None:
        """Until the turns of these jobs that are under way have ended."""
        if turns := [turn for turn, name in self._turns.items() if name in names]:
            await asyncio.wait(turns, timeout=seconds)

    def stop(self) -> None:
        """No turn starts after this. Those under way go on until `close`."""
        for loop in self._loops:
            loop.cancel()

    async def close(self) -> None:
        tasks = [*self._loops, *self._turns]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _repeat(self, job: Job) -> None:
        if not job.at_start:
            await asyncio.sleep(job.seconds)
        now = asyncio.get_running_loop().time
        async with asyncio.TaskGroup() as watchers:
            while True:
                began = now()
                watcher = watchers.create_task(self._watch(job, self._begin(job)))
                if not job.overlaps:
                    await watcher
                await asyncio.sleep(began + job.seconds - now())

    def _begin(self, job: Job) -> asyncio.Task[object]:
        async def run() -> object:
            return await job.run()

        turn = asyncio.create_task(run())
        self._turns[turn] = job.name
        return turn

    async def _watch(self, job: Job, turn: asyncio.Task[object]) -> None:
        # The limit is counted in slices, so that a process which was frozen does not find every job overdue.
        slices = 0
        while not (await asyncio.wait([turn], timeout=job.limit / _SLICES))[0]:
            slices += 1
            # It is not cancelled, as it may be between an order and its record.
            if slices >= _SLICES and not (job.guards and self._reconciliation.exchange_is_away()):
                cause = f"It has been stuck for over {duration(timedelta(seconds=job.limit))}."
                self._stuck.add(turn)
                self._alarms.stuck(job.name, cause, urgent=job.guards)
        del self._turns[turn]
        self._stuck.discard(turn)
        try:
            turn.result()
        except (Exception, asyncio.CancelledError) as error:  # a library's cancelled future ends a turn too
            self._alarms.failed(job.name, error, urgent=job.guards)
        else:
            if all(self._turns[other] != job.name for other in self._stuck):
                self._alarms.worked(job.name)
