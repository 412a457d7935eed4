"""Kills `vetodesk run` at every stage of waiting entries, ladders, adds, adoptions and alerts.

Each kill is a SIGKILL, followed by a new start. It takes about two minutes for each venue and mode,
and about seven on live Kraken, whose call counter sets the pace.
"""

import argparse
import asyncio
import signal
import sys
import time
from collections import defaultdict
from datetime import timedelta
from decimal import Decimal

from benchmarks.running import LIVE, books, world_of
from tests.fakes.exchange.account import LIVE as VENUES
from tests.fakes.exchange.account import pair_of
from tests.markets import trending
from trading.model.order import is_ours

COINS = "DIP", "ZONE", "BREAK", "VOID", "OWN", "THIN", "CLAIM", "SENT"


class Story:
    """The desk's list holds DIP alone. What is live is checked at the exchange, and paper in the books."""

    def __init__(self, world, kind, live):
        self.world, self.engine, self.live, self.kills = world, world.exchange.engine, live, 0
        self.waits = defaultdict(list)  # in seconds, by what was waited for
        self.pairs = {coin: pair_of(kind, coin) for coin in COINS}
        for pair in self.pairs.values():
            self.engine.add(pair, 100, candles=trending())
        self.settings = (LIVE if live else {}) | {"pairs": self.pairs["DIP"], "max_positions": 5}
        self.settings |= {"capital": 5000, "max_stop_streak": 20, "cooldown_candles": 0}

    async def restart(self, coin=None, *prices):
        """While it is down, the coin goes through these prices, some minutes apart."""
        if process := self.world.process:
            await process.kill()
            self.kills += 1
            assert "Traceback" not in process.output, process.output
        for price in prices:
            self.world.clock.offset += timedelta(minutes=2)
            self.move(coin, price)
        self.world.clock.offset += timedelta(minutes=2 if prices else 0)
        self.world.process = await self.world.launch("run", **self.settings)
        polls = len(self.world.telegram.called("getUpdates"))
        await self.until(lambda: len(self.world.telegram.called("getUpdates")) > polls)

    async def until(self, condition, what=None):
        began = time.monotonic()
        found = await self.world.process.until(condition)
        if what:
            self.waits[what].append(time.monotonic() - began)
        return found

    def move(self, coin, price):
        self.engine.move(self.pairs[coin], price)

    async def approve(self, line, *, killed=True):
        """With a kill while the card is pending. Gives the card's text."""
        before = len(self.world.telegram.messages)
        self.world.telegram.type(line)
        [card, *_] = await self.until(
            lambda: [m for m in self.world.telegram.messages[before:] if "✅ Approve" in m.buttons], "a card"
        )
        if killed:
            await self.restart()
        shown, latest = card.text, "SELECT state FROM proposals ORDER BY id DESC LIMIT 1"
        await self.world.tap(card, "Approve")
        await self.until(lambda: books(latest)[0][0] in ("armed", "approved"))
        return shown

    def stops(self, coin):
        """Each one's trigger, and its size to a tenth."""
        if self.live:
            found = [(stop.trigger, stop.quantity) for stop in self.engine.working(self.pairs[coin])]
        else:
            found = self._orders(coin, "stop", "open")
        return [(Decimal(trigger), round(Decimal(size), 1)) for trigger, size in found]

    def entries(self, coin):
        if not self.live:
            return len(self._orders(coin, "entry", "filled", "source != 'adopted'"))
        orders = (order for order in self.engine.orders if order.pair == self.pairs[coin])
        return sum(order.ioc and order.buys and is_ours(order.client_id) for order in orders)

    def _orders(self, coin, role, status, also="1"):
        joined = "orders JOIN positions ON positions.id = position"
        sql = f"SELECT price, quantity FROM {joined} WHERE pair = ? AND role = ? AND status = ? AND {also}"
        return books(sql, str(self.pairs[coin]), role, status)

    async def guarded(self, coin, trigger, size):
        await self.until(
            lambda: self.stops(coin) == [(Decimal(trigger), Decimal(size))], "a guarded position"
        )

    async def told(self, words, coin):
        name = str(self.pairs[coin])
        await self.until(lambda: [m for m in self.world.telegram.find(words) if name in m.text])

    async def ended(self, coin, words, entries, left=0):
        await self.told(words, coin)
        assert (self.stops(coin), self.entries(coin)) == ([], entries)
        assert not self.live or round(self.engine.held(self.pairs[coin]), 1) == left

    async def waiting_entries(self):
        waits = {"DIP": ("at 99", 98.9), "ZONE": ("at 98-99", 98.5), "BREAK": ("above 101", 101.1)}
        for coin, (entry, _) in waits.items():
            line = f"/trade {coin} long {entry} stop 96 targets 108 111 114 size 1.5 {coin}"
            await self.approve(line, killed=coin == "DIP")
        await self.restart()
        assert self.engine.orders == []
        for coin, (_, price) in waits.items():
            self.move(coin, price)
            await self.guarded(coin, 96, "1.5")
        await self.restart("ZONE", 95.9, 98.5)
        await self.ended("ZONE", "Stop hit", 1)
        self.world.telegram.type("/close break")
        await self.ended("BREAK", "Closed", 1)

    async def add_and_ladder(self):
        await self.approve("/trade dip long size 0.9 dip")
        await self.until(lambda: self.entries("DIP") == 2)
        await self.restart()
        await self.guarded("DIP", 96, "2.4")
        self.move("DIP", 108.1)
        await self.told("Target 1 of 3", "DIP")
        await self.restart()
        await self.until(
            lambda: [(stop > 98.9, size) for stop, size in self.stops("DIP")] == [(1, Decimal("1.6"))]
        )
        await self.restart("DIP", 111.1)
        await self.guarded("DIP", 108, "0.8")
        await self.restart("DIP", 107.9)
        await self.ended("DIP", "Stop hit after a target", 2)

    async def void_and_alert(self):
        await self.approve("/trade void long at 99 stop 96 target 110", killed=False)
        await self.world.send("/alert void 97", "Alert set")
        await self.restart("VOID", 95, 98.9)
        await self.told("fell to 97", "VOID")
        await self.ended("VOID", "Order void", 0)

    async def adoption(self):
        pair, self.engine.fees_in = self.pairs["OWN"], "quote"
        self.engine.place(pair, True, 3)
        part = 3 if pair.perpetual else 2
        await self.approve(f"/adopt own {part} stop 97")
        await self.restart()
        await self.guarded("OWN", 97, part)
        await self.world.tap(await self.world.send("/release own", "Release #"), "Yes")
        await self.restart()
        await self.ended("OWN", "Released", 0, left=3)
        await self.approve(f"/adopt own {'' if self.live else 3} stop 96", killed=False)
        await self.guarded("OWN", 96, 3)
        await self.restart("OWN", 95.9, 100)
        await self.ended("OWN", "Stop hit", 0)

    async def thin_book(self):
        self.engine.markets[self.pairs["THIN"]].depth = [(0, 2), (1, 3)]
        card = await self.approve("/trade thin long at 99 stop 96 target 110", killed=False)
        assert "Thin book" in card, card
        await self.restart("THIN", 98.9)
        await self.guarded("THIN", 96, 2 if self.live else 5)

    async def killed_while_sending(self):
        """The entry is claimed and recorded. It is lost on its way, or its reply is."""
        exchange = self.world.exchange
        for coin, fault in (("CLAIM", "lost request"), ("SENT", "lost reply")):

            def kill(request):
                if request.action == "place":
                    self.world.process.send_signal(signal.SIGKILL)

            await self.approve(f"/trade {coin} long at 99 stop 96 target 110 size 1 {coin}", killed=False)
            exchange.fail(fault, "place")
            exchange.blocked = kill
            self.move(coin, 98.9)
            await self.world.process.ended()
            exchange.blocked = lambda request: None
            await self.restart()
            if fault == "lost reply":
                await self.guarded(coin, 96, 1)
                assert self.entries(coin) == 1
            else:
                await self.ended(coin, "Not filled", 0)


async def tell(kind, mode):
    async with world_of(0, kind.split()[0]) as world:
        story = Story(world, kind, mode == "live")
        parts = [story.waiting_entries, story.add_and_ladder, story.void_and_alert, story.adoption]
        await story.restart()
        for part in (*parts, story.thin_book, *[story.killed_while_sending] * story.live):
            try:
                await part()
                left = books("SELECT id, pair FROM proposals WHERE state IN ('pending', 'armed')")
                assert not left, f"cards are still open: {left}"
            except AssertionError as error:
                chat = "\n\n".join(message.text for message in world.telegram.messages[-12:])
                print(f"{kind}, {mode}: FAILED in {part.__name__}: {error}\nThe chat ends:\n{chat}")
                return False
        await story.restart()
        faults = [*world.telegram.violations, *(message.text for message in world.telegram.find("fault"))]
        print(
            f"{kind}, {mode}: {story.kills} kills,", f"FAILED: {faults}" if faults else "passed", flush=True
        )
        for what, waits in story.waits.items():
            print(f"  seconds until {what}:", *(f"{wait:.0f}" for wait in waits), flush=True)
        return not faults


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("venues", nargs="*", default=VENUES, help=", ".join(VENUES))
    parser.add_argument("--mode", choices=("paper", "live"), help="only this one")
    given = parser.parse_args()
    modes = [given.mode] if given.mode else ["live", "paper"]
    passed = [asyncio.run(tell(kind, mode)) for kind in given.venues for mode in modes]
    sys.exit(not all(passed))
