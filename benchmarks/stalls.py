"""How long each kind of heavy work can keep an order waiting, and how much memory it takes.

    python -m benchmarks.stalls [--trades 100000] [CASE...]

An order needs the event loop and a write transaction, so a probe asks for both every millisecond. A wait is
counted in the process's CPU time, which other programs on the machine do not inflate. Each case runs in a
process of its own, with the fakes inside it. Linux only.
"""

import argparse
import asyncio
import gc
import gzip
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp

from benchmarks.rig import idle_chat
from bot.mcp import serving
from bot.ops.backups import back_up_daily
from market.charts.renderer import Renderer
from market.clock import EPOCH
from tests.fakes.edgar import report
from tests.fakes.news import rss
from tests.fakes.server import Flood, Pages
from tests.harness import BTC, ETH, SOL
from tests.shadows import shadow
from tests.walk import crowd
from trading.analytics.lessons import Condition, Lesson

FILINGS = {
    "large filing": lambda: report(pages=4000),
    "filing of one tag": lambda: "<html><p " + "a " * 19_000_000 + ">",
    "filing of one word": lambda: "<html><p>😀" + "ab " * 13_000_000,
    "filing of entities": lambda: "<html><p>" + "&pi;a" * 7_900_000,
    "form 4 of empty tags": lambda: "<ownershipDocument>" + "<a/>" * 9_000_000,
}
FEEDS = {
    "large feed": lambda: rss(*(f"Story {n} about Solana" for n in range(15_000))),
    "feed of open tags": lambda: '<rss version="2.0"><channel><item><title>' + "<a " * 600_000,
}
REPORTS = ("/export", "/profit", "/profit by day", "/scorecard", "/balance", "/trades", "lessons", "backup")
REPORTS += ("MCP results", "MCP trades")
CASES = ("MCP without the token", *FILINGS, *FEEDS, "200 MB model reply", "/chart SOL", *REPORTS)


def megabytes(pid, field):
    with suppress(OSError, TypeError):  # a worker may have just ended
        return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) // 1024
    return 0


def _is_worker(pid):
    """Until a new child has started its own program, it shows the parent's memory."""
    with suppress(OSError):
        return b"worker" in Path(f"/proc/{pid}/cmdline").read_bytes()


def workers_memory():
    children = []
    for thread in Path("/proc/self/task").iterdir():
        with suppress(OSError):
            children += (thread / "children").read_text().split()
    return sum(megabytes(child, "VmHWM") for child in children if _is_worker(child))


async def watch(name, service, work):
    gc.collect()
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before, began, longest, workers = megabytes("self", "VmRSS"), time.perf_counter(), 0, 0
    task = asyncio.ensure_future(work)
    while not task.done():
        asked = time.process_time()
        await asyncio.sleep(0.001)
        async with service.store.transaction():
            await service.store.db.value("SELECT 1")
        longest, workers = max(longest, time.process_time() - asked), max(workers, workers_memory())
    said = getattr(task.result(), "text", "").partition("\n")[0][:60]
    print(
        f"{name:<22}wait {longest * 1000:6.0f} ms, bot +{megabytes('self', 'VmHWM') - before:4} MiB, "
        f"workers {workers:3} MiB, took {time.perf_counter() - began:5.1f} s  {said}"
    )


async def measure(name, books):
    async with Pages() as pages, idle_chat() as chat:
        if name in REPORTS:
            shutil.copy(books, "vetodesk.db")
        if "model" in name:
            pages.pages["/chat/completions"] = Flood()
            chat.configure(filings_model="local:any", filings_base_url=pages.url)
        await chat.start(
            renderer=Renderer(), news_feeds=f"{pages.url}/feed", pairs="BTC/USDT,ETH/USDT,SOL/USDT"
        )
        await chat.send("/chart BTC")  # libraries load at their first use
        await chat.service.runner.warm_up()
        await chat.send("/status")  # as the first tick would, it adds up the closed trades

        async def upload(content):
            await chat.handled(chat.telegram.upload("filing", content))
            return chat.last

        if name in FILINGS:
            work = upload(gzip.compress(FILINGS[name]().encode()))
        elif name in FEEDS:
            pages.pages["/feed"] = FEEDS[name]().encode()
            work = chat.desk.news.refresh()
        elif "MCP" in name:
            await watch_outside_agents(name, chat)
            return
        elif "model" in name:
            work = upload(report(pages=2).encode())
        else:
            backup = partial(back_up_daily, chat.desk.config.settings, chat.clock.now())
            job = {"lessons": chat.desk.learning.judge_lessons, "backup": backup}.get(name)
            work = job() if job else chat.send(name)
        await watch(name, chat.service, work)


async def watch_outside_agents(name, chat):
    """Ten clients at once. Their own work is in this process too, so the wait is an upper bound."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    await chat.restart(mcp_port=port, mcp_token=(token := "a-token-for-the-benchmark"))
    await chat.send("/status")
    stranger, tool = "token" in name, name.split()[1]
    headers = {"Authorization": f"Bearer {'none' if stranger else token}", "Accept": "application/json"}
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool}}
    async with serving(chat.desk), aiohttp.ClientSession(headers=headers) as session:

        async def ask(times):
            for _ in range(times):
                async with session.post(f"http://127.0.0.1:{port}/mcp", json=body) as reply:
                    assert reply.status == 401 if stranger else not (await reply.json())["result"]["isError"]

        await ask(1)
        gc.freeze()  # as `vetodesk run` does once its libraries are loaded
        await watch(name, chat.service, asyncio.gather(*(ask(200 if stranger else 1) for _ in range(10))))


async def write_books(books, trades):
    async with idle_chat() as chat:
        await chat.start(pairs="BTC/USDT,ETH/USDT,SOL/USDT")
        await crowd(chat.service, [SOL], trades)
        await shadow(chat.service, [BTC, ETH, SOL], trades)
        lesson = Lesson("Skip a weak trend", "entry", EPOCH, Condition(reading="adx", threshold=20), -1)
        await chat.service.store.lessons.save(lesson)
        await chat.service.store.db.rows("VACUUM INTO ?", str(books))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--trades", type=int, default=100_000, help="and as many signals in the shadow book")
    parser.add_argument("--books", type=Path, help="a database to use, or to write if it is absent")
    options = parser.parse_args()
    cases = options.cases or CASES
    with TemporaryDirectory() as folder:
        books = (options.books or Path(folder, "books.db")).resolve()
        if set(cases) & set(REPORTS) and not books.exists():
            asyncio.run(write_books(books, options.trades))
        if len(cases) == 1:
            asyncio.run(measure(cases[0], books))
            return
        for case in cases:
            subprocess.run([sys.executable, "-m", __spec__.name, case, "--books", books], check=False)


if __name__ == "__main__":
    main()
