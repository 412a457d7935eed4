"""`python -m tests.simulation` runs 10,000 seeds. `--seed N` replays one and prints its story."""

import argparse
import asyncio
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.simulation.story import run_seed
from tests.simulation.world import WIRES
from tests.thrift import collect_less


def run(seed, venue, leverage, trace=lambda line: None, tally=None):
    with TemporaryDirectory() as folder:
        asyncio.run(run_seed(seed, Path(folder), trace, venue, tally, leverage))


def outcome(seed, venue, leverage):
    """Any violation, and the counts of what happened."""
    tally = Counter()
    try:
        run(seed, venue, leverage, tally=tally)
    except Exception as error:
        return f"--seed {seed}: {type(error).__name__}: {error}"[:300], tally
    return None, tally


def main(options):
    if options.seed is not None:
        return run(options.seed, options.venue, options.leverage, print)
    failed, total, seeds = 0, Counter(), range(options.first, options.first + options.seeds)
    collect_less()
    with ProcessPoolExecutor(options.processes) as pool:
        outcomes = pool.map(
            partial(outcome, venue=options.venue, leverage=options.leverage), seeds, chunksize=10
        )
        for done, (violation, tally) in enumerate(outcomes, 1):
            total += tally
            if violation:
                failed += 1
                print(violation, flush=True)
            if done % 500 == 0 or done == options.seeds:
                print(f"{done:,} seeds, {failed} with a violation", flush=True)
    for name, count in sorted(total.items()):
        print(f"{count:8,} {name}")
    return min(failed, 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10_000)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--seed", type=int)
    parser.add_argument("--processes", type=int, help="one for each core, unless given")
    parser.add_argument("--venue", choices=WIRES, help="send every seed through ccxt and this wire format")
    parser.add_argument("--leverage", type=int, choices=range(1, 6), help="the most that the desk may use")
    sys.exit(main(parser.parse_args()))
