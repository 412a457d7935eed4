"""Peak memory with 100 pairs on an exchange that lists thousands, beside freqtrade on the same.

    python -m benchmarks.memory [--freqtrade VENV] [--listing exchangeInfo.json]

`--listing` is a reply of the real Binance. Its entries are repeated under new names to fill the list.
Without it the list is filled with the fake's own entries, which are a third as long.
"""

import argparse
import asyncio
import json
from contextlib import suppress
from functools import partial
from itertools import cycle
from pathlib import Path

from benchmarks.running import AGENTS, keep_analysing, peaks, peer_start_up, world_of
from tests.fakes.exchange import FakeExchange
from tests.fakes.server import until

PAIRS, LISTED, ANALYSES = 100, 3500, 20
QUOTES = ("USDT", "BTC", "ETH", "BNB")  # a quarter in the desk's currency


class Crowded(FakeExchange):
    """Lists markets that nobody asks about, after those that it trades."""

    def __init__(self, *given, samples, **named):
        super().__init__(*given, **named)
        self._samples = samples

    def respond(self, request):
        reply = super().respond(request)
        if request.action != "markets" or not (own := reply[1]["symbols"]):
            return reply
        names = zip(range(LISTED - len(own)), cycle(QUOTES), cycle(self._samples or own))
        more = [
            sample | {"symbol": f"X{number}{quote}", "baseAsset": f"X{number}", "quoteAsset": quote}
            for number, quote, sample in names
        ]
        if request.params.get("showPermissionSets") == "false":
            more = [entry | {"permissionSets": []} for entry in more]
        return reply[0], {"symbols": own + more}


async def ours(exchange, agents):
    async with world_of(PAIRS, exchange=exchange) as world:
        await world.run(**AGENTS if agents else {})
        process = world.process
        await process.until(lambda: process.output.count("no signal") >= PAIRS)
        if agents:
            load = asyncio.create_task(keep_analysing(world, [f"C{number}" for number in range(PAIRS)]))
            await until(lambda: len(world.models.of("Decision")) >= ANALYSES, 300)
            load.cancel()
            with suppress(asyncio.CancelledError):
                await load
        else:
            await world.send("/chart C0", "C0/USDT")
        return peaks(process)


async def main(freqtrade, listing):
    exchange = partial(Crowded, samples=listing and json.loads(listing.read_bytes())["symbols"])
    print(f"{PAIRS} pairs of {LISTED:,} listed. Peak memory in MiB:")
    for agents, after in ((False, "a scan and a chart, no model"), (True, f"a scan and {ANALYSES} analyses")):
        desk, *workers = await ours(exchange, agents)
        print(f"{desk + sum(workers):.0f} after {after} ({sum(workers):.0f} of it in workers)")
    if freqtrade:
        _, peak = await peer_start_up(freqtrade, PAIRS, exchange)
        print(f"{peak:.0f} for freqtrade, after its first analysis, with no chat")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--freqtrade", type=lambda name: Path(name).resolve(), metavar="VENV")
    parser.add_argument("--listing", type=lambda name: Path(name).resolve(), metavar="FILE")
    asyncio.run(main(**vars(parser.parse_args())))
