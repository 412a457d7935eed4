"""The model bill for a year of the whole desk: cards, second looks, sentiment, reviews and a daily briefing.

    python -m benchmarks.bill [FILE...]    4h candles, one file a pair. Without files, a simulated market.

Every agent agrees, so each signal runs the whole panel, and every card is approved. The news changes
with every candle. A chart counts as 1,400 tokens, and text as a token for every four characters.
"""

import asyncio
import sys
from datetime import timedelta
from pathlib import Path

from aiohttp import web

from agents.providers import Usage
from agents.roles.second_look import SECOND_LOOK
from agents.runtime.policy import Endpoint
from agents.runtime.prices import cost
from benchmarks.card import HEADLINES
from benchmarks.rig import idle_chat
from bot.replay import replay, stand_in
from bot.settings.models import SUGGESTED
from market.data.simulated import simulate
from tests.fakes.news import fear_greed, rss
from tests.fakes.server import Pages
from tests.harness import BTC, ETH, SOL
from tests.histories import read_candles
from tests.markets import FOUR_HOURS, NOW
from trading.simulation.stand_in import StandIn


async def year_of_calls(history):
    async with idle_chat() as chat, Pages() as pages:

        async def news(request):
            now = chat.clock.now()
            coins = [pair.base for pair in history] * 10
            titles = (title.replace("Solana", coin) for title, coin in zip(HEADLINES, coins, strict=False))
            return web.Response(text=rss(*(f"{title} on {now:%j %H}" for title in titles), at=now))

        async def index(request):
            return web.Response(text=fear_greed(at=chat.clock.now()))

        pages.pages |= {"/rss": news, "/index": index}
        chat.clock.time = min(candles.end for candles in history.values()) - timedelta(days=365)
        await chat.start(
            agents=True,
            history=history,
            pairs=",".join(map(str, history)),
            news_feeds=f"{pages.url}/rss",
            fear_greed_url=f"{pages.url}/index",
            briefing_time="08:00",
        )
        owner = StandIn()
        async for _ in replay(chat.service, chat.feed, chat.clock):
            await stand_in(chat.desk, owner)
            await chat.desk.briefing.send_daily()
        sql = "SELECT agent, input_tokens, output_tokens FROM calls WHERE outcome != 'cached'"
        return await chat.service.store.db.rows(sql)


def main(files):
    simulated = {
        pair: simulate(seed, FOUR_HOURS, NOW, 2700, 100) for seed, pair in enumerate((BTC, ETH, SOL))
    }
    calls = asyncio.run(year_of_calls(dict(map(read_candles, files)) or simulated))
    agents = [agent for agent, *_ in calls]
    print("Calls in a year:", ", ".join(f"{agent} {agents.count(agent)}" for agent in dict.fromkeys(agents)))
    looks = [read for agent, read, _ in calls if agent == SECOND_LOOK.name]
    print(f"A second look reads {sum(looks) / len(looks):,.0f} tokens on average, and at most {max(looks):,}")
    # The worst case: three positions are open all year.
    others = [call for call in calls if call[0] != SECOND_LOOK.name]
    always_held = others + [(SECOND_LOOK.name, max(looks), 0)] * 3 * 365
    for provider, (model, *_) in SUGGESTED.items():
        endpoint = Endpoint(provider, model, "")
        usual, wordy, held = (
            sum(cost(endpoint, Usage(read, max(written, least))) for _, read, written in year) / 12
            for year, least in ((calls, 300), (calls, 1000), (always_held, 300))
        )
        print(f"{endpoint}: {usual:.3f} USD a month at 300 tokens out of each call, {wordy:.3f} at 1,000")
        print(f"    {held:.3f} at 300 if three positions were always open")


if __name__ == "__main__":
    main([Path(name).resolve() for name in sys.argv[1:]])
