"""From a price leaving the exchange to an armed plan's entry arriving there, through `vetodesk run`.

It is live, with 20 armed plans and 100 alerts on 50 streamed pairs. Each entry is then sold at its
target, and its plan is armed again. With `--busy`, analyses and a large filing run back to back meanwhile.
"""

import argparse
import asyncio
import gc
import os
import random
import time
from itertools import cycle

from benchmarks.running import (
    AGENTS,
    LIVE,
    arrival,
    books,
    keep_analysing,
    pending_button,
    percentile,
    world_of,
)
from market.pairs import Pair
from tests.fakes.edgar import FakeEdgar, report
from tests.fakes.exchange import FakeExchange
from tests.fakes.server import until
from tests.markets import NOW

PAIRS, PLANS, ALERTS = 50, 20, 100
PLAN = "long at 99.5 stop 98.5 target 102.5"
TICK_SECONDS = 1  # Binance's pace for a ticker


class Ticking(FakeExchange):
    """Each pair has its own turn, where the usual fake tells of all of them whenever one moves."""

    async def _broadcast(self):
        for market in cycle(self.engine.markets.values()):
            await asyncio.sleep(TICK_SECONDS / len(self.engine.markets))
            await self.publish(market)

    async def move(self, pair, price):
        self.engine.move(pair, price)
        await self.publish(self.engine.markets[pair])

    async def walk(self, pair, *prices):
        """In steps under 2%, as the desk asks for a second quote and for candles after a larger one."""
        for price in prices:
            await self.move(pair, price)
            await asyncio.sleep(0.05)


def count(table, condition="1"):
    return books(f"SELECT count(*) FROM {table} WHERE {condition}")[0][0]


async def arm(world, greeting, pair):
    """Under any message, since Telegram's rate limit holds the card itself back."""
    world.telegram.type(f"/trade {pair} {PLAN}")
    world.telegram.press(greeting, data=await world.process.until(lambda: pending_button(pair)))
    await world.process.until(lambda: count("proposals", f"pair = '{pair}' AND state = 'armed'"))


async def keep_reading(world, edgar, document):
    """It is filed anew each time, so that nothing of it is remembered."""
    while True:
        edgar.file("MSTR", "10-K", NOW, document)
        read = len(world.models.of("FilingReport"))
        world.telegram.type("/filing MSTR")
        await until(lambda since=read: len(world.models.of("FilingReport")) > since, 60)


async def entries(rounds, venue, latency, jump, busy):
    """Seconds for each."""
    async with world_of(PAIRS, venue, Ticking) as world, FakeEdgar() as edgar:
        exchange, pairs, seconds = world.exchange, [Pair(f"C{n}", "USDT") for n in range(PAIRS)], []
        reading = {"edgar_url": edgar.url, "edgar_contact": "me@example.com", "filings_per_hour": 100_000}
        settings = AGENTS | reading if busy else {"analyses_per_hour": 100_000}
        greeting = await world.run(**LIVE, **settings, cooldown_candles=0)
        for number in range(ALERTS):
            world.telegram.type(f"/alert {pairs[number % PAIRS]} {110 + number}")
            await world.process.until(lambda made=number + 1: count("price_alerts") == made)
        for pair in pairs[:PLANS]:
            await arm(world, greeting, pair)
        await asyncio.sleep(10)
        exchange.latency = latency
        coins = [pair.base for pair in pairs[PLANS:]]
        annual_report = report(pages=2000).encode()  # 13.5 MB
        loads = [keep_analysing(world, coins), keep_reading(world, edgar, annual_report)] if busy else []
        loads = list(map(asyncio.create_task, loads))
        gc.freeze()  # or a full collection here, among the fakes, would count against the desk
        for _, pair in zip(range(rounds), cycle(pairs[:PLANS])):
            await exchange.walk(pair, *(101, 102.2) * jump)
            await asyncio.sleep(random.uniform(0, 0.3))
            assert (count("proposals", "state = 'armed'"), count("price_alerts")) == (PLANS, ALERTS)
            entered, began = arrival(world, "place"), time.perf_counter()
            await exchange.move(pair, 99.45)
            seconds.append(await entered - began)
            await world.process.until(lambda held=pair: exchange.engine.working(held))
            await exchange.walk(pair, 101, 102.6)
            await world.process.until(lambda: count("positions", "stage = 'closed'") == len(seconds))
            await exchange.walk(pair, 101, 100)
            await arm(world, greeting, pair)
        for load in loads:
            assert load.cancel(), load.exception()
        if busy:
            done = (len(world.models.of(kind)) for kind in ("Observation", "FilingReport"))
            print("Meanwhile: {} analyses and {} filings".format(*done))
        return seconds


async def main(rounds, venue, latency, jump, busy):
    seconds = await entries(rounds, venue, latency, jump, busy)
    figures = (f"p{share * 100:.0f} {percentile(seconds, share):.0f} ms" for share in (0.5, 0.95, 0.99))
    print(
        f"Price to entry, {rounds} entries on {venue}:",
        *figures,
        f"worst {max(seconds) * 1000:.0f} ms",
        sep="  ",
    )
    print(f"Load average {os.getloadavg()[1]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--venue", default="binance")
    parser.add_argument("--latency", type=float, default=0, help="seconds for a round trip")
    parser.add_argument("--jump", action="store_true", help="price falls 2.7%% to the entry in one step")
    parser.add_argument("--busy", action="store_true", help="during analyses and a large filing")
    asyncio.run(main(**vars(parser.parse_args())))
