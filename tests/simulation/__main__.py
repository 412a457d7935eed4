"""`python -m tests.simulation` runs 10,000 seeds. `--seed N` replays one and prints its story."""

import argparse
import asyncio
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.simulation.story import run_seed
from trading.venues import VENUES


async def main(options, folder):
    if options.seed is not None:
        await run_seed(options.seed, folder, print, options.venue)
        return 0
    failed = 0
    for done, seed in enumerate(range(options.first, options.first + options.seeds), 1):
        try:
            await run_seed(seed, folder, venue=options.venue)
        except Exception as error:
            failed += 1
            print(f"--seed {seed}: {type(error).__name__}: {error}"[:300], flush=True)
        if done % 500 == 0 or done == options.seeds:
            print(f"{done:,} seeds, {failed} with a violation", flush=True)
    return min(failed, 1)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seeds", type=int, default=10_000)
parser.add_argument("--first", type=int, default=0)
parser.add_argument("--seed", type=int)
parser.add_argument("--venue", choices=VENUES, help="send every seed through ccxt and this wire format")
with TemporaryDirectory() as name:
    sys.exit(asyncio.run(main(parser.parse_args(), Path(name))))
