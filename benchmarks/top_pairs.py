"""Starts `vetodesk run` on a fake Binance with 3,000 markets, and times its first ranking.

    python -m benchmarks.top_pairs [--top 100] [--live]

600 of the markets are in USDT. Their turnover falls with their rank, from 2,000 million a day.
"""

import argparse
import asyncio
import time

from benchmarks.rig import throwaway
from market.pairs import Pair
from tests.fakes.exchange import KEY, SECRET
from tests.fakes.models import FakeModels
from tests.fakes.telegram import FakeTelegram
from tests.markets import NOW, traded
from tests.process import World

QUOTES, COINS = ("USDT", "USDC", "FDUSD", "BTC", "TRY"), 600
LIMIT = 6000  # Binance's weight a minute


def weight(request):
    """As Binance counts spot requests."""
    if request.action in ("ticker", "open"):
        return (2 if request.action == "ticker" else 6) if "symbol" in request.params else 80
    return {"time": 1, "candles": 2}.get(request.action, 20)


async def measure(count, live):
    with throwaway():
        async with FakeTelegram() as telegram, FakeModels() as models, World(telegram, models) as world:
            exchange, coins, spent = world.exchange, ["BTC", *(f"C{n}" for n in range(2, COINS + 1))], []
            for rank, coin in enumerate(coins, 1):
                candles = traded(2e9 / rank**1.4, until=NOW)
                for quote in QUOTES:
                    exchange.engine.add(Pair(coin, quote), candles=candles)
            exchange.heartbeat = 2
            exchange.served.append(lambda: spent.append((time.monotonic(), weight(exchange.requests[-1]))))
            account = {"mode": "live", "exchange_key": KEY, "exchange_secret": SECRET} if live else {}
            began = time.monotonic()
            await world.run(pairs=f"top{count}", timeframe="1d", **account)
            print(f"Greeted after {time.monotonic() - began:.1f} s")
            [notice] = await world.process.until(lambda: telegram.find(f"Top {count} by turnover"))
            read = {asked["symbol"] for asked in exchange.sent("candles")}
            print(f"Ranked after {time.monotonic() - began:.1f} s, from the candles of {len(read)} pairs")
            print(notice.text)
            await asyncio.sleep(30)
            screen = await world.send("/pairs", "by turnover")
            assert ", ".join(coins[:count]) in screen.text, screen.text
            print((await world.send("/status", "Equity")).text)
            busiest = max(sum(cost for at, cost in spent if start <= at < start + 60) for start, _ in spent)
            print(f"The busiest minute weighed {busiest:,} of the {LIMIT:,} allowed")
            assert await world.process.stop() == 0 and "Traceback" not in world.process.output, (
                world.process.output
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--top", type=int, default=100)
    parser.add_argument("--live", action="store_true")
    options = parser.parse_args()
    asyncio.run(measure(options.top, options.live))
