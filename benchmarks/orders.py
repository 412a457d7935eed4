"""How soon an order reaches the exchange: `vetodesk run` in live mode, against fakes with no latency.

    python -m benchmarks.orders [VENUE...]

"Tap to order" runs from the press of Approve. "Price to sell" runs from the target's price on the
stream, and includes the stop's confirmed cancel.
"""

import asyncio
import sys
import time
from statistics import median

from benchmarks.rig import idle_chat
from tests.fakes.exchange import KEY, PASSWORD, SECRET
from tests.fakes.exchange.account import LIVE, PERPETUAL, SOL
from tests.markets import trending
from tests.process import World

ROUNDS = 5
SETTINGS = {"mode": "live", "cooldown_candles": 0}
ACCOUNT = {"exchange_key": KEY, "exchange_secret": SECRET, "exchange_password": PASSWORD}


async def until_order(world, act):
    arrived = asyncio.get_running_loop().create_future()
    world.exchange.fail(lambda: arrived.set_result(time.perf_counter()), "place")
    began = time.perf_counter()
    act()
    return (await asyncio.wait_for(arrived, 30) - began) * 1000


async def one_trade(world, pair):
    engine = world.exchange.engine
    engine.move(pair, 100)
    await asyncio.sleep(0.5)
    card = await world.send("/trade sol long stop 95 target 110", "LIVE")
    tap = await until_order(world, lambda: world.telegram.press(card, "Approve"))
    await world.process.until(engine.working)
    await asyncio.sleep(0.5)
    sell = await until_order(world, lambda: engine.move(pair, 111))
    await world.next("Target hit")
    return tap, sell


async def measure(kind):
    pair = PERPETUAL if " " in kind else SOL
    async with idle_chat() as chat, World(chat.telegram, chat.models, kind.split()[0]) as world:
        world.exchange.engine.add(pair, 100, candles=trending())
        await world.run(**SETTINGS, **ACCOUNT)
        taps, sells = zip(*[await one_trade(world, pair) for _ in range(ROUNDS)], strict=True)
    print(f"{kind:18} tap to order {median(taps):5.1f} ms of 50, price to sell {median(sells):5.1f} ms of 25")


if __name__ == "__main__":
    for venue in sys.argv[1:] or LIVE:
        asyncio.run(measure(venue))
