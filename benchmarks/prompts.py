"""Prints what the agents are asked about real signals.

python -m benchmarks.prompts candles/*-4h.csv --signals 10
"""

import argparse
import asyncio
import random
from collections.abc import AsyncIterator
from pathlib import Path

from benchmarks.rig import idle_chat
from market.analysis.study import Study, View
from tests.histories import read_candles

_YEAR = 6 * 365  # 4h candles


async def prompts(files: list[Path], count: int, seed: int) -> AsyncIterator[list]:
    """For each of so many signals, drawn at random, the questions that its card takes."""
    history = dict(map(read_candles, files))
    studies = [Study(pair, candles) for pair, candles in history.items()]
    signals = [View(study, index) for study in studies for index in sorted(study.signals) if index > _YEAR]
    for view in random.Random(seed).sample(signals, count):
        async with idle_chat() as chat:
            chat.clock.time = view.closed_at
            needed = {pair: run for pair, run in history.items() if pair == view.pair or pair.base == "BTC"}
            await chat.start(agents=True, history=needed, pairs=view.pair, vision="false")
            await chat.send(f"/analyze {view.pair}")
            yield chat.models.asked


async def main(files: list[Path], signals: int, seed: int, agent: str | None) -> None:
    async for questions in prompts(files, signals, seed):
        for asked in (each for each in questions if agent in (None, each.kind)):
            print(f"======== {asked.kind}, {asked.tokens} tokens\n{asked.prompt}\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--signals", type=int, default=1)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--agent", help="the name of one kind of answer, such as Observation")
    asyncio.run(main(**vars(parser.parse_args())))
