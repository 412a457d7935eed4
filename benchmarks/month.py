"""A month of a live desk's chat, as an owner who sleeps, forwards calls and uses the exchange's app sees it.

    python -m benchmarks.month [--start 2025-09-27] [--pictures FOLDER] FILE... > chat.txt

The files need hourly candles of BTC, ETH, SOL, BNB, SUI, LINK and XRP in USDT, from four months before the
start. The exchange, Telegram, the agents and the news are fakes, so the trading result means nothing.
"""

import argparse
import asyncio
import re
from contextlib import AsyncExitStack
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import count
from pathlib import Path

from benchmarks.rig import idle_chat
from market.charts.renderer import Renderer
from market.history.archive import Archive
from market.news.calendar import NEW_YORK
from market.pairs import Pair
from market.text import rounded
from tests.fakes.edgar import FakeEdgar
from tests.fakes.exchange import CREDENTIALS, KEY, SECRET, FakeExchange
from tests.fakes.server import Pages
from tests.fakes.telegram import channel
from tests.life import HOUR, Life
from trading.model.order import is_ours
from trading.venues import open_venue

FOLLOWED, OTHERS = ("BTC", "ETH", "SOL", "BNB"), ("SUI", "LINK", "XRP")
HABITS = {"BTC": "Veto", "ETH": "Half", "SOL": "Approve"}  # on the desk's own cards. BNB's get no answer
# By day and hour in New York. {SOL-2} is 2% under the price of the moment. A tap is on a message of that
# hour, and an answer on the newest that has the button.
DIARY = """
1 10 /start
1 11 forward 🚀 #SUI LONG|Entry: {SUI-1.5} - {SUI-0.5}|Targets: {SUI+4} / {SUI+8} / {SUI+12}|SL: {SUI-6}|10x
1 11 tap Approve
1 15 /alert btc {BTC+4}
2 09 /trade sol at -1% stop 4% targets 1R 2R 3R risk 1%
2 09 tap Edit
2 09 tap Stop
2 09 tap Approve
2 20 /orders
3 12 forward GM fam! Big week ahead, VIP is 50% off today
4 09 /adopt eth 0.1 stop 8% trail 6%
4 09 tap Approve
4 21 /status
5 13 forward #SUI TP1 hit ✅ move SL to entry
6 10 /positions
6 18 /trade sol long size 100 targets +3% +6%
6 18 tap Try
6 18 tap Veto
7 11 app sell ETH 0.5
8 09 answer I sold
8 14 object
8 14 /trade link long stop 5% target 8%
8 14 tap Take it anyway
9 10 app cancel LINK
9 16 app stop LINK 0.97
9 17 answer Use
10 09 /scan
10 19 /review sol
11 12 desk down
11 14 desk back
12 10 forward XRP long now, sl {XRP-5}, tp {XRP+5} {XRP+10}
12 10 reply stop {XRP-4}
12 10 tap Half
13 15 How is my SOL doing?
14 09 /trade btc at -3% stop 3% target 8%
14 09 tap Approve
14 21 /status
15 09 /locks
15 10 /trade sol long stop 8% target 15%
15 11 /profit
16 12 models down
16 13 /trade eth long stop 6% targets 1R 2R
16 13 tap Take it anyway
16 22 models back
17 02 power down
17 08 power back
18 11 forward #LINK LONG Entry {LINK-2} Targets {LINK+5}, {LINK+9} SL {LINK-8}
18 11 tap Approve
18 12 forward #LINK LONG Entry {LINK-2} Targets {LINK+3}, {LINK+6}
19 10 app buy SOL 1
20 14 /why
21 09 /trade btc above {BTC+1} stop 3% targets 1R 1.5R valid 4d
21 09 tap Approve
22 10 /trade sol long stop 3% targets +2% +5% +9% risk 10
22 10 tap Approve
23 16 /trade sol long size 60 targets +4% +7%
23 16 tap Approve
23 17 /close btc 25%
23 17 tap Yes
23 18 /sl btc {BTC-3}
26 10 forward SUI buy zone {SUI-9} - {SUI-8}, targets {SUI+2} {SUI+9}, stop {SUI-14}
26 10 tap Approve
27 10 /chart doge
28 12 /trades
29 18 /sources
30 11 /scorecard
30 12 /balance
30 13 /profit
"""


def usdt(coin):
    return Pair(coin, "USDT")


class Month(Life):
    def __init__(self, chat, pages, edgar, history, write, seed, stack):
        super().__init__(chat, pages, edgar, history, write, seed)
        self._exchange, self._stack = FakeExchange(clock=chat.clock), stack
        self._objects, self._scripted, self._seen = False, False, 0
        self._engine = self._exchange.engine
        self._engine.spot.update(USDT=Decimal(3000), BTC=Decimal("0.05"), ETH=Decimal(1))
        chat.configure(
            mode="live",
            exchange_key=KEY,
            exchange_secret=SECRET,
            capital=3000,
            max_positions=5,
            pairs=",".join(str(usdt(coin)) for coin in FOLLOWED),
            strategies="swing,trend",
            timezone="America/New_York",
            quiet_hours="23:00-07:00",
        )

    async def live(self, start, days, renderer):
        chat, self._renderer, diary = self.chat, renderer, [line.split(" ", 2) for line in DIARY.split("\n")]
        chat.clock.time = start
        for pair in chat.feed.archive.pairs:
            rules, price = await chat.feed.instrument(pair), chat.feed.archive.finest(pair).closed_by(start)
            self._engine.add(pair, rules.price(price.bar(-1).close), tick=rules.tick, step=rules.step)
            chat.feed.show(pair, self._engine.markets[pair].bid)
        await self._break(set())
        for hour in range(1, days * 24):
            await self._trade_until(now := start + hour * HOUR)
            local = now.astimezone(NEW_YORK)
            await self._pass()
            chat.clock.time += timedelta(minutes=2)
            if self._running and 7 <= local.hour < 23:
                await self._look_at_phone()
            self._scripted, self._seen = True, len(chat.telegram.messages)
            for *when, deed in diary:
                if when == [str(hour // 24 + 1), f"{local:%H}"]:
                    await self._do(re.sub(r"\{(\w+)([-+][\d.]+)\}", self._level, deed))
            self._scripted = False
            if self._running and local.hour == 7:  # a desk does it every minute
                await chat.channel.pinned.refresh()
                self._read(asked=False)

    async def _start(self):
        def broker(chat):
            pairs = [usdt(coin) for coin in FOLLOWED]
            made = open_venue("binance", pairs, chat.feed, chat.clock, credentials=CREDENTIALS)
            self._exchange.plug(made.client)
            self._stack.push_async_callback(made.close)
            made.pauses = (0, 0)
            return made

        await super()._start(broker=broker)

    async def _pass(self):
        if self._running:
            self.chat.clock.time += timedelta(seconds=5)
            await self._work()

    async def _guard_closely(self, seconds):
        """Second by second, as a desk does. An hourly look would find every gap overdue."""
        for second in range(seconds):
            self.chat.clock.time += timedelta(seconds=1)
            await self.chat.service.executor.guard()
            if second % 5 == 0:
                await self.chat.desk.reconciliation.run()
            await self._deliver()

    # The market

    async def _trade_until(self, now):
        """The past hour in three legs. Price stops at each level on its way that something waits for."""
        archive = self.chat.feed.archive
        bars = {pair: archive.finest(pair).closed_by(now).bar(-1) for pair in archive.pairs}
        for leg in range(3):
            self.chat.clock.time = now - (2 - leg) * HOUR / 3
            for pair, bar in bars.items():
                extremes = (bar.low, bar.high) if bar.close > bar.open else (bar.high, bar.low)
                await self._move(pair, (*extremes, bar.close)[leg])

    async def _move(self, pair, price):
        chat, market = self.chat, self._engine.markets[pair]
        levels = [order.trigger for order in self._engine.working(pair) if order.trigger]
        held = self._running and await chat.desk.gates.position_in(pair)
        watched = self._running and pair in chat.service.price_watch.pairs()
        levels += [target.price for target in held.exits.targets] if held else []
        if watched:
            levels += [level for card in chat.desk.cards.armed() for level in card.plan.zone]
            levels += [alert.level for alert in chat.service.store.price_alerts.all()]
        low, high = sorted((market.bid, price))
        on_the_way = sorted((level for level in levels if low < level < high), reverse=price < market.bid)
        for level in (*on_the_way, price):
            chat.clock.time += timedelta(seconds=2) * bool(on_the_way)
            self._engine.move(pair, level)
            quote = chat.feed.show(pair, level)
            if held or watched:
                await chat.service.executor.on_price(pair, quote)
                await chat.service.price_watch.on_price(pair, quote)
        if held or watched:
            await self._deliver()

    def _level(self, found):
        return rounded(self._engine.markets[usdt(found[1])].bid * (1 + Decimal(found[2]) / 100), 4)

    def _opinion(self, asked):
        if asked.kind == "Assessment" and self._objects:
            self._objects = False
            return {"verdict": "reject", "risk_level": "high", "explanation": "The stop sits in the noise."}
        if asked.kind == "Verdict" and "models" not in self.down and len(asked.prompt) % 5 == 0:
            return {"action": "reduce", "share": 0.3, "reason": "The rally is running on thin volume"}
        # Nothing is left to chance in the diary, whose taps need their cards.
        return {} if self._scripted and "models" not in self.down else super()._opinion(asked)

    # The owner

    async def _look_at_phone(self):
        while self._unread:
            message = self._unread.pop(0)
            if "✅ Approve" in message.buttons:
                if choice := HABITS.get(re.search(r"(\w+)/USDT", message.text)[1]):
                    await self._tap(message, choice)
            elif any(label.startswith("Apply") for label in message.buttons):
                await self._tap(message, "Apply")

    async def _do(self, deed):
        chat, (verb, _, rest) = self.chat, deed.partition(" ")
        if verb in ("tap", "answer"):
            shown = chat.telegram.messages[self._seen if verb == "tap" else 0 :]
            offering = [message for message in shown if any(rest in label for label in message.buttons)]
            await self._tap(offering[-1], rest) if offering else self._note(f"[no {rest} to tap]")
        elif verb == "forward":
            self._note("> forwards from Alpha Calls:")
            await self._type(rest.replace("|", "\n"), forward_origin=channel(chat.clock.now()))
        elif verb == "reply":
            self._note(f"> replies to message {chat.last.id}: {rest}")
            await chat.handled(chat.telegram.reply(chat.last.message, rest))
            self._read(asked=True)
        elif verb == "app":
            self._note(f"> in the exchange's app: {rest}")
            await self._guard_closely(30)
            await self._in_the_app(*rest.split())
            await self._guard_closely(120)
        elif verb == "object":
            self._objects = True
        elif rest in ("down", "back"):
            await self._break(self.down ^ {verb})
            await self._pass()
        else:
            await self._type(deed)
        self._unread = [message for message in self._unread if "✅ Approve" not in message.buttons]

    async def _in_the_app(self, verb, coin, amount="1"):
        """`amount` is coins to buy, a share of the position to sell, or a new stop's share of the price."""
        engine, pair, amount = self._engine, usdt(coin), Decimal(amount)
        rules, stops = await self.chat.feed.instrument(pair), engine.working(pair)
        if verb == "buy":
            engine.place(pair, True, amount)
        elif stop := next((order for order in stops if is_ours(order.client_id)), None):
            engine.cancel(stop)
            if verb == "sell":
                engine.place(pair, False, rules.quantity(stop.quantity * amount))
            elif verb == "stop":
                engine.place(
                    pair, False, stop.quantity, trigger=rules.price(engine.markets[pair].bid * amount)
                )
        else:
            self._note(f"[the desk has no stop in {coin}]")


async def live(history, given):
    numbers = count(1)

    def write(entry, picture):
        if picture and given.pictures:
            (path := given.pictures / f"{next(numbers):03}.png").write_bytes(picture)
            entry += f"\n({path.name})"
        print(entry, end="\n\n", flush=True)

    async with AsyncExitStack() as stack, idle_chat() as chat, Pages() as pages, FakeEdgar() as edgar:
        month = Month(chat, pages, edgar, history, write, given.seed, stack)
        await month.live(
            given.start.replace(tzinfo=NEW_YORK).astimezone(UTC), given.days, given.pictures and Renderer
        )
        assert not chat.telegram.violations, chat.telegram.violations
        unasked, sounded = month.pushed.total(), month.sounded.total()
        print(f"{len(chat.telegram.messages)} messages: {unasked} unasked, {sounded} of those with a sound")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.month", description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    parser.add_argument("--start", type=datetime.fromisoformat, default="2025-09-27", metavar="DATE")
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--pictures", type=lambda name: Path(name).resolve(), metavar="FOLDER")
    given = parser.parse_args()
    history = Archive.read(given.files).history
    if missing := [coin for coin in (*FOLLOWED, *OTHERS) if usdt(coin) not in history]:
        parser.error(f"no candles of {', '.join(missing)}")
    if given.pictures:
        given.pictures.mkdir(parents=True, exist_ok=True)
    asyncio.run(live(history, given))


if __name__ == "__main__":
    main()
