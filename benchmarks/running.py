"""`vetodesk run` measured from outside, in live mode, against loopback fakes that add no latency."""

import argparse
import asyncio
import os
import random
import re
import sqlite3
import time
from contextlib import asynccontextmanager, closing, suppress
from datetime import UTC, datetime, timedelta
from itertools import cycle
from pathlib import Path
from statistics import median
from subprocess import PIPE, STDOUT

from benchmarks.freqtrade_speed import HOUR, STRATEGY
from benchmarks.peer import freqtrade_trade
from benchmarks.rig import throwaway
from market.pairs import Pair
from tests.fakes.exchange import KEY, PASSWORD, SECRET, FakeExchange
from tests.fakes.models import FakeModels
from tests.fakes.server import until
from tests.fakes.telegram import FakeTelegram
from tests.markets import NOW, trending
from tests.process import Process, World

LIVE = {"mode": "live", "exchange_key": KEY, "exchange_secret": SECRET, "exchange_password": PASSWORD}
TELLING = STRATEGY.rstrip().removesuffix("return t") + 'print("ANALYSED", flush=True)\n        return t\n'
AGENTS = {
    "model": "openai:gpt-6-luna",
    "cache_ttl_seconds": 0,
    "observation_ttl_seconds": 0,
    "analyses_per_hour": 100_000,
}


class Holding(FakeExchange):
    """Keeps the first 50 replies of 4h candles back, and then lets them all go at once."""

    def __init__(self, *given, **named):
        super().__init__(*given, **named)
        self.held, self.released, self.released_at = 0, asyncio.Event(), None

    async def handle(self, request):
        reply = await super().handle(request)
        if request.query.get("interval") == "4h":
            self.held += 1
            if self.held == 50:
                self.released_at = time.perf_counter()
                self.released.set()
            await self.released.wait()
        return reply


@asynccontextmanager
async def world_of(pairs, venue="binance", exchange=FakeExchange):
    with throwaway():
        async with FakeTelegram() as telegram, FakeModels() as models:
            world = World(telegram, models, venue)
            world.set_time(
                NOW + timedelta(minutes=20)
            )  # right at a close, the feed waits for the last trades
            world.exchange = exchange(venue, clock=world.clock)
            for number in range(pairs):
                world.exchange.engine.add(Pair(f"C{number}", "USDT"), 100, candles=trending())
            async with world:
                yield world


def arrival(world, action):
    """When the next such request reaches the exchange."""
    moment = asyncio.get_running_loop().create_future()
    world.exchange.fail(lambda: moment.set_result(time.perf_counter()), action)
    return asyncio.wait_for(moment, 30)


def percentile(seconds, share):
    return 1000 * sorted(seconds)[max(0, round(share * len(seconds)) - 1)]


def family(pid):
    """The process, and then all that descend from it."""
    tasks = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for task in tasks for child in task.read_text().split()]
    return [pid, *(member for child in children for member in family(child))]


def peaks(process):
    """Each one's peak memory in MiB. A library that two of them share is counted twice."""
    states = (Path(f"/proc/{pid}/status").read_text() for pid in family(process.pid))
    return [int(re.search(r"VmHWM:\s+(\d+)", state)[1]) / 1024 for state in states]


async def start_up(pairs, exchange=FakeExchange):
    """Seconds to the first scan: from the launch, or from when a `Holding` exchange lets the candles go."""
    async with world_of(pairs, exchange=exchange) as world:
        began = time.perf_counter()
        process = await world.launch("run", model=AGENTS["model"])
        await process.until(lambda: process.output.count("no signal") >= pairs)
        return time.perf_counter() - getattr(world.exchange, "released_at", began)


async def burst():
    """Fifty signals at once, each held by its Analyst so that all are analysed, with a position open."""
    async with world_of(1) as world:
        engine, telegram, held = world.exchange.engine, world.telegram, Pair("C0", "USDT")
        await world.run(**LIVE)
        await world.tap(await world.send("/trade C0 long stop 99 target 102", "LONG"), "Approve")
        await world.process.stop()
        for number in range(1, 51):
            engine.add(Pair(f"C{number}", "USDT"), 100, candles=trending(signal=True))
        world.models.script("Observation", {"recommendation": "HOLD"})
        world.models.latency, telegram.floods = 0.2, 0
        await world.run(**LIVE, model=AGENTS["model"])
        began, asked = time.perf_counter(), len(world.exchange.requests)
        await until(lambda: len(world.models.of("Observation")) >= 20)
        sale = await time_sale(world, held)
        moved = time.perf_counter()
        await world.next("Target hit")
        told = time.perf_counter() - moved
        await until(lambda: len(telegram.find("HOLD")) == 50, 120)
        seconds = time.perf_counter() - began
        return (
            f"Burst of 50: all posted in {seconds:.0f} s with {telegram.floods} refusals by Telegram and "
            f"{len(world.exchange.requests) - asked} exchange requests; "
            f"a sale in its midst took {sale * 1000:.0f} ms, and its alert {told * 1000:.0f} ms more"
        )


async def download(years):
    """In CPU seconds, since the fake takes far longer to serve a long history than we do to read it."""
    async with world_of(0) as world:
        world.set_time(now := datetime.now(UTC))
        history = trending(end=now, timeframe=HOUR, count=years * 8760, slope=0.01)
        world.exchange.engine.add(Pair("C0", "USDT"), 100, candles=history)
        began, span = os.times().children_user, ("--timeframe", "1h", "--from", f"{history.start:%F}")
        process = await world.launch("candles", "download", "C0/USDT", *span)
        assert await process.ended() == 0, process.output
        return os.times().children_user - began


async def time_sale(world, pair):
    sold, began = arrival(world, "place"), time.perf_counter()
    world.exchange.engine.move(pair, 103)
    seconds = await sold - began
    await until(lambda: world.exchange.engine.orders[-1].kind == "limit sell", 1)
    return seconds


async def peer_start_up(venv, pairs, exchange=FakeExchange):
    """freqtrade's dry run on the same exchange and entries: seconds to its first analysis, and MiB."""
    async with world_of(0, exchange=exchange) as world:
        world.set_time(now := datetime.now(UTC))  # it goes by the host's clock
        for number in range(pairs):
            world.exchange.engine.add(Pair(f"C{number}", "USDT"), 100, candles=trending(end=now))
        command = freqtrade_trade(
            venv, Path.cwd(), world.exchange.url, world.exchange.engine.markets, TELLING
        )
        began = time.perf_counter()
        child = await asyncio.create_subprocess_exec(*command, stdout=PIPE, stderr=STDOUT)
        process = Process(child)
        try:
            await process.until(lambda: process.output.count("ANALYSED") >= pairs)
            return time.perf_counter() - began, sum(peaks(process))
        finally:
            await process.kill()


async def keep_analysing(world, coins):
    for coin in cycle(coins):
        asked = len(world.models.asked)
        world.telegram.type(f"/analyze {coin}")
        await until(lambda since=asked: any(call.kind == "Decision" for call in world.models.asked[since:]))


def books(sql, *values):
    with closing(sqlite3.connect("vetodesk.db")) as connection:
        return connection.execute(sql, values).fetchall()


def pending_button(pair):
    """Read from the books, since Telegram's rate limit would let a card through only every few seconds."""
    sql = "SELECT id, json_extract(body, '$.token') FROM proposals WHERE pair = ? AND state = 'pending'"
    return next((f"approve {card} {token}" for card, token in books(sql, str(pair))), None)


async def orders(rounds, busy, venue, latency):
    """Tap to entry, and price to sale, over that many trades. With `busy`, analyses run back to back."""
    async with world_of(5, venue) as world:
        pair, engine, taps, sales = Pair("C0", "USDT"), world.exchange.engine, [], []
        greeting = await world.run(**LIVE, **AGENTS, cooldown_candles=0)
        await asyncio.sleep(5)
        world.exchange.latency = latency
        load = asyncio.create_task(keep_analysing(world, ["C1", "C2", "C3", "C4"] * busy))
        for _ in range(rounds):
            await world.process.until(lambda: world.process.output.count("Target hit") == len(sales))
            await asyncio.sleep(0.05 + 2 * latency)
            engine.move(pair, 100)
            await asyncio.sleep(0.1 + 2 * latency)
            world.telegram.type("/trade C0 long stop 99 target 102")
            button = await world.process.until(lambda: pending_button(pair))
            await asyncio.sleep(random.uniform(0.02, 0.2))
            entered, began = arrival(world, "place"), time.perf_counter()
            world.telegram.press(greeting, data=button)
            taps.append(await entered - began)
            await until(lambda: engine.working(pair))
            await asyncio.sleep(random.uniform(0.1, 0.3) + latency)
            sales.append(await time_sale(world, pair))
        load.cancel()
        return taps, sales


async def time_card(world, command):
    """Seconds to the chart, and to the finished card."""
    await asyncio.sleep(5)  # for the warm-up at first, and then so that Telegram's pace is not what is timed
    before, began = len(world.telegram.messages), time.perf_counter()
    await world.send(command, "Decision ✅")
    finished = time.perf_counter()
    chart = next(message for message in world.telegram.messages[before:] if message.photo)
    return chart.arrived - began, finished - began


async def cards():
    """The times of three cards for each command, the very first included; then MiB after 100 analyses."""
    async with world_of(3) as world:
        await world.run(**AGENTS)
        world.models.latency = 1.0
        seconds = {
            command: [await time_card(world, command.replace("COIN", coin)) for coin in ("C0", "C1", "C2")]
            for command in ("/analyze COIN", "/trade COIN long stop 97 target 106")
        }
        world.models.latency = 0
        load = asyncio.create_task(keep_analysing(world, ["C0", "C1", "C2"]))
        await until(lambda: len(world.models.of("Decision")) >= 100, 300)
        load.cancel()
        with suppress(asyncio.CancelledError):
            await load
        return seconds, sum(peaks(world.process))


async def main(parts, rounds, venue, latency, freqtrade):
    if "start" in parts:
        for pairs in (3, 50):
            runs, theirs = [], []
            for _ in range(3):
                runs.append(await start_up(pairs))
                theirs += [await peer_start_up(freqtrade, pairs)] if freqtrade else []
            if theirs:
                seconds, memory = map(median, zip(*theirs, strict=True))
                print(f"{pairs} pairs: freqtrade analysed {seconds:.2f} s after launch, in {memory:.0f} MiB")
            print(f"{pairs} pairs: scanned {median(runs):.2f} s after launch")
        scanning = median([await start_up(50, Holding) for _ in range(3)])
        print(f"50 pairs: scanned {scanning:.3f} s after their candles were sent")
    if "download" in parts:
        for years in (1, 10):
            print(f"candles download, {years} years of 1h: {await download(years):.2f} s of CPU")
    if "burst" in parts:
        print(await burst())
    if "cards" in parts:
        seconds, memory = await cards()
        for command, runs in seconds.items():
            times = "; ".join(f"chart {chart:.2f} s, card {card:.2f} s" for chart, card in runs)
            print(f"{command}, models at 1.0 s: {times}")
        print(f"Peak memory after 100 analyses: {memory:.0f} MiB")
    if "orders" in parts:
        for busy in (False, True):
            taps, sales = await orders(rounds, busy, venue, latency)
            print(
                f"{'During analyses' if busy else 'Idle'}, {rounds} trades:",
                f"tap to order {percentile(taps, 0.5):.0f} ms, p95 {percentile(taps, 0.95):.0f} ms;",
                f"price to sale {percentile(sales, 0.5):.0f} ms, p99 {percentile(sales, 0.99):.0f} ms",
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["start", "cards", "orders", "burst", "download"])
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--venue", default="binance")
    parser.add_argument("--latency", type=float, default=0, help="seconds for a round trip, in `orders`")
    parser.add_argument("--freqtrade", type=lambda name: Path(name).resolve(), metavar="VENV")
    asyncio.run(main(**vars(parser.parse_args())))
