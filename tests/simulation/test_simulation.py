"""The seeds of the suite."""

from collections import Counter

import pytest

from tests.simulation.mutations import MUTATIONS
from tests.simulation.story import run_seed

RARE = {
    221: "Kraken hides a filled entry",
    1466: "a close comes while Kraken sells five targets",
    5490: "the owner sells as much of their own as is then added, and the rest is stopped out",
    8766: "the band refuses a stop three times while the desk's price is old",
    9132: "the owner buys back half of a short, and a sale of the desk's is lost",
    9377: "a restore forgets the stop that the owner cancelled in order to sell",
    9436: "a purchase of the owner's falls in the instant of a balance, and an entry hardly fills",
    9495: "the exchange denies a filled addition, and the desk is then down for hours",
    9615: "a release comes straight after a restore that forgot the position's sales",
    9718: "the band lifts a stop whose step is still due",
}


@pytest.mark.parametrize("seed", sorted({*range(20), *RARE, *(mutation.seed for mutation in MUTATIONS)}))
async def test_the_books_and_the_stops_survive(seed, tmp_path):
    """A broken condition raises `Violation`. To see what happened: python -m tests.simulation --seed N"""
    await run_seed(seed, tmp_path)


async def test_a_seed_replays(tmp_path):
    assert await run_seed(7, tmp_path) == await run_seed(7, tmp_path) != await run_seed(8, tmp_path)


async def test_the_draws_come_to_something(tmp_path):
    """A refusal is no violation, so a desk that refused everything would pass every seed."""
    wanted = {"fired: limit", "additions filled", "second or later targets", "adopted: spot", "released"}
    tally = Counter()
    for seed in range(40):
        await run_seed(seed, tmp_path, tally=tally)
        if wanted <= tally.keys():
            break
    assert wanted <= tally.keys()
