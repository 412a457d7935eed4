"""Time and prompt tokens for a five-agent card, with its real chart and every model answering in 1.0 s.

Given candle files, it also prices a month in which every signal in them gets a full card.
"""

import asyncio
import sys
import time
from dataclasses import replace
from pathlib import Path
from statistics import median

from agents.runtime.policy import AGENTS
from benchmarks.rig import idle_chat
from market.analysis.study import Study
from market.charts.renderer import Renderer
from tests.fakes.news import fear_greed, rss
from tests.fakes.server import Pages
from tests.harness import SOL
from tests.histories import read_candles
from tests.markets import trending
from trading.strategies.loaded import loaded

LESSONS = ["Skip a pullback when its volume ratio is under 0.8 and the higher timeframe has gone flat."] * 3
HEADLINES = [
    f"Solana funds take in ${n}1 million from {n}2 buyers in week {n} as traders weigh a {n}3% rise"
    for n in range(30)
]


async def busy_desk(chat, pages, **options):
    """A signal on SOL, and as many lessons and headlines as a prompt can get."""
    pages.pages |= {"/rss": rss(*HEADLINES), "/index": fear_greed()}
    await chat.start(
        news_feeds=f"{pages.url}/rss",
        fear_greed_url=f"{pages.url}/index",
        agents=True,
        history={SOL: trending(signal=True)},
        cache_ttl_seconds=0,
        observation_ttl_seconds=0,
        **options,
    )
    await chat.desk.news.refresh()
    advise = chat.service.pipeline.advise

    async def taught(case, *rest, **named):
        return await advise(replace(case, lessons=dict.fromkeys(AGENTS, LESSONS)), *rest, **named)

    chat.service.pipeline.advise = taught


def signals_a_month(path):
    pair, candles = read_candles(path)
    return len(loaded("swing", candles.timeframe).signals(Study(pair, candles))) / (
        (candles.end - candles.start).days / 30
    )


async def main(files):
    async with idle_chat() as chat, Pages() as pages:
        await busy_desk(chat, pages, renderer=Renderer())
        await chat.send("/analyze sol")  # loads the SDK and the chart library, as start-up does
        chat.models.latency, seconds = 1.0, []
        for _ in range(3):
            chat.models.asked.clear()
            began = time.perf_counter()
            card = await chat.send("/analyze sol")
            seconds.append(time.perf_counter() - began)
            assert "Decision ✅" in card.text, card.text
        cost = (await chat.service.store.proposals.latest(SOL)).cost
    for asked in chat.models.asked:
        print(f"{asked.kind:<12}{asked.tokens:>6}")
    print(
        f"{sum(asked.tokens for asked in chat.models.asked):,} prompt tokens (characters / 4, with schemas)"
    )
    print(f"{median(seconds):.2f} s from the command to the card (median of {len(seconds)})")
    print(f"{cost:.4f} USD at 0.10/0.50 a million, with the chart and 300 tokens out of each call")
    if signals := sum(map(signals_a_month, files)):
        print(f"{signals:.0f} signals a month in {len(files)} files: {signals * float(cost):.3f} USD")


if __name__ == "__main__":
    asyncio.run(main([Path(name) for name in sys.argv[1:]]))
