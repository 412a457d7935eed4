"""A job in a worker process ends at its limits, and the next one still runs."""

import asyncio
import os
import re
import signal
import sys
import time
from pathlib import Path

import pytest

from market.errors import Unavailable
from market.runtime.worker import OverLimit, Worker
from tests.fakes.server import until

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")


@pytest.fixture
def worker():
    return Worker(cpu_seconds=0.3, megabytes=50, idle_seconds=0.5)


async def test_a_result_or_an_error_comes_back_whatever_the_job_prints(worker):
    assert await worker.run(os.write, 1, b"noise") == 5
    with pytest.raises(ValueError, match="many"):
        await worker.run(int, "many")
    assert await worker.run(os.getpid) != os.getpid()


async def test_a_worker_yields_the_processor_to_the_bot_and_misses_its_ctrl_c(worker):
    """Linux shares time evenly between sessions, and heeds a low priority only within one."""
    assert await worker.run(os.getsid, 0) == os.getsid(0)
    assert await worker.run(os.nice, 0) == min(os.nice(0) + 5, 19)
    assert await worker.run(os.getpgrp) != os.getpgrp()


@pytest.mark.parametrize(
    ("job", "why"),
    [
        pytest.param((bytearray, 60 << 20), "more than 50 MB", marks=linux_only),
        pytest.param((len, bytes(60 << 20)), "more than 50 MB", marks=linux_only),
        ((re.match, "(a+)+$", "a" * 99 + "b"), "more than 0.3 s"),
        ((os.abort,), "crashed"),
    ],
    ids=["memory", "input", "time", "crash"],
)
async def test_a_job_past_a_limit_is_stopped_and_named(worker, job, why):
    with pytest.raises(OverLimit, match=why):
        await worker.run(*job)
    assert await worker.run(abs, -1) == 1


async def test_a_worker_that_is_killed_from_outside_is_no_fault_of_the_job(worker):
    with pytest.raises(Unavailable, match="was stopped") as raised:
        await worker.run(signal.raise_signal, signal.SIGTERM)
    assert not isinstance(raised.value, OverLimit)


async def test_a_worker_that_cannot_start_says_so(worker, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "absent"))
    with pytest.raises(Unavailable, match="could be started"):
        await worker.run(abs, -1)


@linux_only
async def test_the_process_ends_when_its_job_is_cancelled_and_when_it_is_idle():
    worker = Worker(cpu_seconds=60, megabytes=50, idle_seconds=0.3)
    first = await worker.run(os.getpid)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(worker.run(time.sleep, 600), 0.2)
    second = await worker.run(os.getpid)
    assert not Path(f"/proc/{first}").exists()
    await until(lambda: not Path(f"/proc/{second}").exists())
