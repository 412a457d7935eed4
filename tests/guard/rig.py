"""A live desk as `vetodesk run` wires it, with an owner at the chat and in the exchange's app."""

import asyncio
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal

import pytest

from bot.chat.dispatch import dispatch
from bot.chat.notifier import deliver
from bot.scheduler import Scheduler
from bot.settings import load_settings
from bot.wiring import open_exchange_desk, unconfirmed_stops
from market.data.exchange import connect
from tests.drills import note_passes
from tests.fakes.exchange import KEY, PASSWORD, SECRET, Engine, FakeExchange
from tests.fakes.exchange.account import pair_of
from tests.harness import QuickRenderer
from tests.markets import trending
from tests.simulation.machine import Machine, scan
from tests.simulation.time import VirtualTime
from trading.model.order import is_ours

SPOT = ("binance", "bybit", "kraken", "okx", "myokx", "okxus")
PERPETUALS = ("binance perpetual", "bybit perpetual", "hyperliquid perpetual")
on_spot = pytest.mark.parametrize("rig", SPOT, indirect=True)
on_every_venue = pytest.mark.parametrize("rig", (*SPOT, *PERPETUALS), indirect=True)
_NEED_FILES = ("backup", "scores")  # the books are in memory


def on(*venues):
    return pytest.mark.parametrize("rig", venues, indirect=True)


@dataclass
class Said:
    """A message in the chat."""

    at: float
    text: str
    buttons: dict


class _Clock(VirtualTime):
    host_jump, offset = timedelta(), property(lambda self: timedelta(), lambda self, value: None)

    def correct(self, error):
        pass


class Rig(AsyncExitStack):
    def __init__(self, kind, monkeypatch):
        super().__init__()
        self.venue, self.pair = kind.split()[0], pair_of(kind)
        self.time, self.machine, self._monkeypatch = _Clock(), Machine(), monkeypatch
        self.engine = Engine(self.time)
        self.exchange = FakeExchange(self.venue, self.engine)
        self.exchange.latency = 0.1
        self.market = self.list(self.pair)
        self.chat, self.faults, self.gaps = [], [], []
        self.drilled = True  # on a venue that requires it
        self.streaming, self.desk, self._bought, self._settings = True, None, 0, {}
        self._running, self._bare, self._moved = AsyncExitStack(), False, asyncio.Event()
        self.exchange.served.append(self._look_for_gaps)
        self.engine.listeners.append(lambda pair: self._moved.set())

    async def __aenter__(self):
        self.enter_context(self.time)
        self.callback(self.machine.disk.close)
        self.push_async_callback(self.stop)
        patches = {
            "bot.wiring.SystemClock": lambda: self.time,
            "bot.wiring.Renderer": QuickRenderer,
            "aiosqlite.connect": self.machine.connect,
            "storage.db.Database.scan": scan,
            "market.data.exchange.connect": self._connect,
            "trading.venues.connect": self._connect,
        }
        for name, stand_in in patches.items():
            self._monkeypatch.setattr(name, stand_in)
        return self

    def list(self, pair, price=100, **terms):
        return self.engine.add(pair, price, candles=trending(float(price)), **terms)

    async def start(self, backup=None, **settings):
        account = {"exchange_key": KEY, "exchange_secret": SECRET, "exchange_password": PASSWORD}
        usual = {"mode": "live", "exchange": self.venue, "pairs": self.pair, "cooldown_candles": 0}
        for name, value in (account | usual | settings).items():
            self._monkeypatch.setenv(f"VETODESK_{name.upper()}", str(value))
        await self.stop()
        self._settings = settings
        self.machine.boot(backup)
        self.service, jobs = await self._running.enter_async_context(open_exchange_desk(load_settings()))
        self.desk = self.service.desk
        if self.drilled and unconfirmed_stops(self.desk.config.settings):
            await note_passes(self.service.store, self.desk.config.settings)
        self.scheduler, notifier = (
            Scheduler(self.desk.reconciliation, self),
            asyncio.create_task(self._deliver()),
        )
        self._running.callback(notifier.cancel)
        self._running.push_async_callback(self.scheduler.close)
        self.scheduler.start(job for job in jobs if job.name not in _NEED_FILES)
        await asyncio.sleep(2)

    async def restart(self):
        await self.start(**self._settings)

    async def stop(self):
        await self._running.aclose()

    # ---- the owner

    async def type(self, line, *, tapped=False):
        """Gives the last message that came of it."""
        if reply := await dispatch(self.desk, line, tapped=tapped):
            await self.send(reply)
        await asyncio.sleep(0.3)
        return self.chat[-1]

    async def tap(self, said, label):
        [command] = [command for name, command in said.buttons.items() if label in name]
        return await self.type(command, tapped=True)

    async def buy(self, idea="sol long stop 95 target 110", **settings):
        """Starts the desk if need be, enters, and lets the account be read again. Gives the card."""
        if self.desk is None:
            await self.start(**settings)
        card = await self.type(f"/trade {idea}")
        await self.tap(card, "Approve")
        await asyncio.sleep(40)
        self.gaps, self._bought = [], len(self.chat)
        return card

    async def move(self, price, seconds=3, pair=None):
        self.engine.move(pair or self.pair, price)
        await asyncio.sleep(seconds)

    async def move_unseen(self, *prices, pair=None):
        """The bot is down while price goes through these, some minutes apart."""
        await self.stop()
        for price in prices:
            await asyncio.sleep(180)
            self.engine.move(pair or self.pair, price)
        await asyncio.sleep(180)
        await self.restart()

    def cancel_in_the_app(self):
        for stop in self.stops:
            self.engine.cancel(stop)

    # ---- what came of it

    @property
    def stops(self):
        return [order for order in self.engine.working(self.pair) if order.trigger]

    @property
    def entries(self):
        """The desk's orders that opened a position or added to one."""
        return [
            order for order in self.engine.orders if order.ioc and order.buys and is_ours(order.client_id)
        ]

    @property
    def triggers(self):
        return [stop.trigger for stop in self.stops]

    @property
    def coins(self):
        """To the nearest hundredth, so that dust does not count."""
        return round(self.engine.held(self.pair), 2)

    @property
    def longest_gap(self):
        return max((end or self.time.seconds) - start for start, end in self.gaps or [(1, 1)])

    def said(self, words):
        return [message for message in self.chat if words in message.text]

    def headlines(self):
        """Of what was said since the last `buy`."""
        return [message.text.split("\n")[0].split(":")[0] for message in self.chat[self._bought :]]

    # ---- the desk's channel, and its scheduler's alarms

    async def send(self, reply, about=None):
        buttons = {button.label: button.command for row in reply.buttons for button in row}
        self.chat.append(Said(self.time.seconds, reply.text, buttons))
        return len(self.chat)

    async def edit(self, message_id, reply):
        self.chat[message_id - 1].text = reply.text

    def failed(self, name, error, urgent):
        self.faults.append((name, error))

    stuck = failed

    def worked(self, name):
        pass

    async def _deliver(self):
        posted = self.service.store.outbox.posted
        while True:
            posted.clear()
            await deliver(self.desk, self)
            await posted.wait()

    def _look_for_gaps(self):
        """Spans without a stop that began with a request of the desk's, or were still on at one."""
        if self.stops and self._bare:
            self.gaps[-1:] = [(start, self.time.seconds) for start, _ in self.gaps[-1:]]
        owned = abs(self.engine.held(self.pair)) > Decimal("0.1")
        if self._bare and not owned:
            self.gaps[-1:] = [(start, self.time.seconds) for start, _ in self.gaps[-1:]]
        if owned and not self.stops and not self._bare:
            self.gaps.append((self.time.seconds, None))
        self._bare = owned and not self.stops

    def _connect(self, *arguments, **options):
        """The stream is the ticker, read with no delay through a second client."""
        client = self.exchange.plug(connect(*arguments, **options), paced=True)
        if options.get("credentials"):
            return client
        locks = self.engine.stops_lock, self.engine.crossed_stops_fire
        tape = FakeExchange(self.venue, self.engine).plug(connect(*arguments, **options))
        self.engine.stops_lock, self.engine.crossed_stops_fire = locks
        self.push_async_callback(tape.close)

        async def watch_ticker(symbol):
            with suppress(TimeoutError):
                async with asyncio.timeout(2):
                    await self._moved.wait()
                await asyncio.sleep(0)
                self._moved.clear()
            while not self.streaming:
                await asyncio.sleep(1)
            return await tape.fetch_ticker(symbol)

        client.watch_ticker, client.has["watchOHLCV"] = watch_ticker, False
        return client
