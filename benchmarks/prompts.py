"""Prints what the agents are asked about real signals.

python -m benchmarks.prompts candles/*-4h.csv --signals 10
"""

import argparse
import asyncio
import random
from collections.abc import AsyncIterator
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

from agents.runtime import opinions
from benchmarks.rig import idle_chat
from market.analysis.study import Study, View
from market.text import rounded
from tests.histories import read_candles
from trading.strategies.loaded import loaded

GUESSES = {
    "RSI": lambda price: [f"RSI {n}" for n in range(1, 100)],
    "volume multiples": lambda price: [f"volume {n / 10}x" for n in range(10, 60)],
    "percentages with a decimal": lambda price: [f"up {n / 10}%" for n in range(1, 100)],
    "whole percentages": lambda price: [f"up {n}%" for n in range(1, 21)],
    "prices": lambda price: [f"support at {rounded(price * (1 + n / 500), 4)}" for n in range(-50, 51)],
}
_YEAR = 6 * 365  # 4h candles


async def prompts(files: list[Path], count: int, seed: int) -> AsyncIterator[list]:
    """For each of so many signals, drawn at random, the questions that its card takes."""
    history = dict(map(read_candles, files))
    studies = [Study(pair, candles) for pair, candles in history.items()]
    swing = loaded("swing", studies[0].candles.timeframe)
    signals = [
        View(study, index) for study in studies for index in sorted(swing.signals(study)) if index > _YEAR
    ]
    for view in random.Random(seed).sample(signals, count):
        async with idle_chat() as chat:
            chat.clock.time = view.closed_at
            needed = {pair: run for pair, run in history.items() if pair == view.pair or pair.base == "BTC"}
            await chat.start(agents=True, history=needed, pairs=view.pair, vision="false")
            await chat.send(f"/analyze {view.pair}")
            yield chat.models.asked


async def guesses(files: list[Path], signals: int, seed: int) -> None:
    """How often the check on quoted figures lets an arbitrary one through."""
    with patch.object(opinions, "checked", wraps=opinions.checked) as checked:
        async for _ in prompts(files, signals, seed):
            pass
    for name, claims in GUESSES.items():
        facts = (call.args[1] for call in checked.call_args_list)
        print(f"{fmean(each.supports(claim) for each in facts for claim in claims(each._price)):.0%} {name}")


async def main(files: list[Path], signals: int, seed: int, agent: str | None, guess: bool) -> None:
    if guess:
        await guesses(files, signals, seed)
        return
    async for questions in prompts(files, signals, seed):
        for asked in (each for each in questions if agent in (None, each.kind)):
            print(f"======== {asked.kind}, {asked.tokens} tokens\n{asked.prompt}\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--signals", type=int, default=1)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--agent", help="the name of one kind of answer, such as Observation")
    parser.add_argument("--guess", action="store_true", help="try arbitrary figures against the check")
    asyncio.run(main(**vars(parser.parse_args())))
