"""Ninety days of the whole desk, with a fickle owner and an outage of each service. Linux only.

    python -m benchmarks.quarter --start 2025-08-01 --out FOLDER [FILE...]

Each hour is traded in the finest candles that the files have for it. Without files, a simulated market.
The chat goes to FOLDER/chat.txt, with its pictures beside it. The agents, the news and the filings are
scripted, so the trading result means nothing. Memory includes the fakes, which share the process.
"""

import argparse
import asyncio
import gc
import logging
import re
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from statistics import mean

from benchmarks.rig import idle_chat
from market.charts.renderer import Renderer
from market.clock import Timeframe
from market.data.simulated import simulate
from market.history.archive import Archive
from tests.fakes.edgar import FakeEdgar
from tests.fakes.server import Pages
from tests.harness import BTC, ETH, SOL
from tests.life import Life, retained

COLUMNS = ("day", "MiB", "retained", "handles", "threads", "tasks", "db KiB", "disk KiB", "pushed", "sounded")


def process(service):
    gc.collect()
    status = Path("/proc/self/status").read_text()
    memory, threads = (int(re.search(rf"{name}:\s+(\d+)", status)[1]) for name in ("VmRSS", "Threads"))
    handles = len(list(Path("/proc/self/fd").iterdir()))
    return memory // 1024, retained(service), handles, threads, len(asyncio.all_tasks())


async def tables(db):
    """Rows and KiB, indexes included."""
    sizes = await db.rows(
        """SELECT tbl_name, sum(pgsize) / 1024 FROM dbstat JOIN sqlite_schema USING (name)
        GROUP BY tbl_name ORDER BY 2 DESC"""
    )
    return {name: (await db.value(f"SELECT count(*) FROM {name}"), size) for name, size in sizes}


def row(first, *cells):
    print(f"{first:<16}" + "".join(f"{cell:>12}" for cell in cells), flush=True)


async def live(history, given, transcript):
    numbers, sizes = count(1), {}

    def write(entry, picture):
        if picture and given.pictures:
            (path := given.out / f"{next(numbers):03}.png").write_bytes(picture)
            entry += f"\n({path.name})"
        print(entry, end="\n\n", file=transcript, flush=True)

    async with idle_chat() as chat, Pages() as pages, FakeEdgar() as edgar:
        life, told = Life(chat, pages, edgar, history, write, given.seed), (0, 0)
        chat.configure(**dict(setting.split("=", 1) for setting in given.set))
        row(*COLUMNS)
        async for day in life.days(given.start, given.days, Renderer if given.pictures else None):
            if day % 10 == 0 or day == given.days:
                sizes[day] = await tables(chat.service.store.db)
                stored = sum(size for _, size in sizes[day].values())
                disk = (
                    sum(path.stat().st_size for path in chat.desk.config.settings.folder.rglob("*")) // 1024
                )
                before, told = told, (life.pushed.total(), life.sounded.total())
                span = day % 10 or 10
                a_day = (f"{(now - then) / span:.1f}/day" for now, then in zip(told, before, strict=True))
                row(day, *process(chat.service), stored, disk, *a_day)
        assert not chat.telegram.violations, chat.telegram.violations
    shown = [day for day in sizes if day % 30 == 0 or day == max(sizes)]
    row("\nrows, KiB", *(f"day {day}" for day in shown))
    for name in sizes[shown[-1]] if shown else ():
        row(name, *("{}, {}".format(*sizes[day][name]) for day in shown))
    busiest, most = life.pushed.most_common(1)[0]
    print(f"\nUnasked messages: {mean(life.pushed.values()):.1f} a day, and {most} on {busiest}")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quarter", description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE")
    parser.add_argument("--start", type=datetime.fromisoformat, default="2025-08-01", metavar="DATE")
    parser.add_argument("--days", type=int, default=90)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=lambda name: Path(name).resolve(), required=True, metavar="FOLDER")
    parser.add_argument("--no-pictures", dest="pictures", action="store_false")
    parser.add_argument(
        "--set", action="append", default=[], metavar="NAME=VALUE", help="as in autonomy=bounded"
    )
    given = parser.parse_args()
    given.start = given.start.replace(tzinfo=UTC)
    end, hours = given.start + timedelta(days=given.days), (given.days + 120) * 24
    if given.files:
        history = Archive.read(given.files).history
    else:
        history = {
            pair: [simulate(n, Timeframe(60), end, hours, 100)] for n, pair in enumerate((BTC, ETH, SOL))
        }
    given.out.mkdir(parents=True, exist_ok=True)
    logging.basicConfig(filename=given.out / "log.txt", filemode="w")
    with (given.out / "chat.txt").open("w", encoding="utf-8") as transcript:
        asyncio.run(live(history, given, transcript))


if __name__ == "__main__":
    main()
