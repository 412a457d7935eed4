"""Time and prompt tokens for a five-agent card, with its real chart and every model answering in 1.0 s."""

import asyncio
import time
from dataclasses import replace
from statistics import median

from agents.policy import AGENTS
from benchmarks.rig import idle_chat
from market.painter import Painter
from tests.harness import SOL
from tests.markets import trending

LESSONS = ["Skip a pullback when its volume ratio is under 0.8 and the higher timeframe has gone flat."] * 3


async def busy_desk(chat, **options):
    """A signal on SOL, and as many lessons as a prompt can get."""
    await chat.start(
        agents=True,
        history={SOL: trending(signal=True)},
        cache_ttl_seconds=0,
        observation_ttl_seconds=0,
        **options,
    )
    advise = chat.desk.pipeline.advise

    async def taught(case, *rest, **named):
        return await advise(replace(case, lessons=dict.fromkeys(AGENTS, LESSONS)), *rest, **named)

    chat.desk.pipeline.advise = taught


async def main():
    async with idle_chat() as chat:
        await busy_desk(chat, painter=Painter())
        await chat.send("/analyze sol")  # loads the SDK and the chart library, as start-up does
        chat.models.latency, seconds = 1.0, []
        for _ in range(3):
            chat.models.asked.clear()
            began = time.perf_counter()
            card = await chat.send("/analyze sol")
            seconds.append(time.perf_counter() - began)
            assert "Decision ✅" in card.text, card.text
        cost = (await chat.desk.store.cards.latest(SOL)).cost
    for asked in chat.models.asked:
        print(f"{asked.kind:<12}{asked.tokens:>6}")
    print(
        f"{sum(asked.tokens for asked in chat.models.asked):,} prompt tokens (characters / 4, with schemas)"
    )
    print(f"{median(seconds):.2f} s from the command to the card (median of {len(seconds)})")
    print(f"{cost:.4f} USD at 0.10/0.50 a million, with the chart and 300 tokens out of each call")


if __name__ == "__main__":
    asyncio.run(main())
