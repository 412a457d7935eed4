"""Keeps heavy work away from the event loop, which an order may need at any moment."""

import asyncio
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, TypeVar, TypeVarTuple

from market.errors import Unavailable
from market.runtime.worker_process import OUT_OF_MEMORY

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

_BACKGROUND = ThreadPoolExecutor(1, thread_name_prefix="background")


async def in_background(function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    """For trusted data. Jobs share one thread, so that they cannot fill the pool that does DNS look-ups."""
    return await asyncio.get_running_loop().run_in_executor(_BACKGROUND, function, *arguments)


class OverLimit(Unavailable):
    """The same job would fail again."""


class Worker:
    """Runs one job at a time in a child process, which starts on demand and ends when it has been idle.

    For work that a thread cannot contain: a parser can hold the interpreter's lock for seconds in one call,
    and take thousands of times its input's size in memory. `cpu_seconds` is for each job.
    """

    def __init__(self, *, cpu_seconds: float, megabytes: int | None, idle_seconds: float | None = 2) -> None:
        self._cpu_seconds, self._megabytes, self._idle_seconds = cpu_seconds, megabytes, idle_seconds
        self._jobs: SimpleQueue[tuple[Future[Any], object]] = SimpleQueue()
        self._process: subprocess.Popen[bytes] | None = None
        self._thread = threading.Thread(target=self._serve, name="worker", daemon=True)

    async def run(self, function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        """Raises what the function raises. The child imports the function's module, so keep that light."""
        if self._thread.ident is None:
            self._thread.start()
        future: Future[T] = Future()
        self._jobs.put((future, (function, arguments, self._cpu_seconds)))
        try:
            return await asyncio.wrap_future(future)
        except asyncio.CancelledError:
            if future.running() and (process := self._process):
                process.kill()
            raise

    def _serve(self) -> None:
        while True:
            try:
                self._complete(*self._jobs.get(timeout=self._idle_seconds if self._process else None))
            except Empty:
                self._end_process()

    def _complete(self, future: Future[Any], job: object) -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(self._call(job))
            except Exception as error:
                future.set_exception(error)

    def _call(self, job: object) -> object:
        try:
            if self._process is None or self._process.poll() is not None:
                self._end_process()
                self._process = self._start_process()
            assert self._process.stdin and self._process.stdout
            pickle.dump(job, self._process.stdin)
            self._process.stdin.flush()
            result, error = pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as lost:
            raise self._failure(self._end_process()) from lost
        if error:
            raise error
        return result

    def _start_process(self) -> subprocess.Popen[bytes]:
        # OpenBLAS would reserve memory for a thread on every core.
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
        return subprocess.Popen(
            (sys.executable, "-P", "-m", "market.runtime.worker_process", str(self._megabytes or 0)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
            # Ctrl-C is for the bot. In a session of its own, Linux would not rank it behind the bot.
            process_group=0,
        )

    def _end_process(self) -> int | None:
        """Gives its exit status, which killing it does not change if it was already ending."""
        process, self._process = self._process, None
        if process is None:
            return None
        process.kill()
        with suppress(OSError):
            process.communicate()
        return process.wait()

    def _failure(self, status: int | None) -> Unavailable:
        if status == OUT_OF_MEMORY:
            return OverLimit(f"it needs more than {self._megabytes} MB of memory")
        if status == -signal.SIGPROF:
            return OverLimit(f"it needs more than {self._cpu_seconds:g} s of work")
        if status in (-signal.SIGSEGV, -signal.SIGABRT):
            return OverLimit("it crashed the worker process, probably for lack of memory")
        if status is None:
            return Unavailable("no worker process could be started")
        cause = "perhaps as the machine is short of memory or busy"
        return Unavailable(f"the worker process was stopped, {cause}")
