"""A whole desk under test: real Telegram and model clients on loopback, real SQLite, a market we move."""

import io
import os
from contextlib import AsyncExitStack
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from functools import cache

from PIL import Image
from telegram import Update
from telegram.ext import TypeHandler

from bot.chat.notifier import deliver
from bot.chat.telegram import Telegram
from bot.jobs import core_jobs
from bot.settings import load_settings
from bot.wiring import open_desk
from market.charts.renderer import Renderer
from market.clock import ManualClock
from market.data.replay import ReplayFeed
from market.news.feeds import Digest
from market.news.headlines import Headline
from market.pairs import Pair
from tests.fakes.models import KEY
from tests.fakes.server import until
from tests.fakes.telegram import OWNER, TOKEN, Message
from tests.markets import NOW, trending
from tests.thrift import empty_books

BTC, ETH, SOL = (Pair(base, "USDT") for base in ("BTC", "ETH", "SOL"))
PRICES = {"BTC": 60_000.0, "ETH": 3_000.0}  # every other coin is at 100
_PROVIDERS = ("VETODESK_", "TELEGRAM_", "ANTHROPIC_", "OPENAI_", "OPENROUTER_", "GEMINI_", "AWS_")
_OFF = ("CALENDAR_URL", "NEWS_FEEDS", "FEAR_GREED_URL", "BRIEFING_TIME")


def clean_environment(monkeypatch):
    """None of the developer's settings or keys, and no public feed."""
    for name in list(os.environ):
        if name.startswith(_PROVIDERS) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    for name in _OFF:
        monkeypatch.setenv(f"VETODESK_{name}", "off")


@cache
def _dot():
    image = io.BytesIO()
    Image.new("RGB", (1, 1)).save(image, "PNG")
    return image.getvalue()


class QuickRenderer(Renderer):
    async def chart(self, *_):
        return _dot()

    async def trade(self, trade, zone):
        return _dot()


@dataclass
class Seen:
    """A message in the chat. It follows later edits."""

    chat: "Chat"
    message: Message

    def __getattr__(self, name):
        return getattr(self.message, name)

    async def tap(self, label, **options):
        """Gives the toast, if there was one."""
        update = await self.chat.handled(self.chat.telegram.press(self.message, label, **options))
        return self.chat.telegram.answers.get(update)


class Chat:
    """The owner's end. Time stands still, and jobs run only when the test says so."""

    def __init__(self, telegram, models, monkeypatch):
        self.telegram, self.models, self._monkeypatch = telegram, models, monkeypatch
        self.clock = ManualClock(NOW)
        telegram.now = self.clock.now
        self.feed = self.service = self.desk = None
        self._stack, self._done, self._delivering = AsyncExitStack(), set(), False
        self.configure(TELEGRAM_BOT_TOKEN=TOKEN, owner_ids=OWNER, telegram_url=telegram.url)

    def configure(self, **settings):
        """Lower-case names stand for VETODESK_ settings. They take effect at the next start."""
        for name, value in settings.items():
            self._monkeypatch.setenv(name if name.isupper() else f"VETODESK_{name.upper()}", str(value))

    async def start(self, *, agents=False, history=None, broker=None, renderer=None, **settings):
        """`history` maps pairs to candles, which may run past the clock. `broker` is built from the chat."""
        if agents:
            self.configure(
                model="openai:gpt-6-luna", OPENAI_API_KEY=KEY, OPENAI_BASE_URL=f"{self.models.url}/v1"
            )
            self.configure(ANTHROPIC_API_KEY=KEY, ANTHROPIC_BASE_URL=self.models.url)
        self.configure(**settings)
        loaded = load_settings()
        if not loaded.database.parent.exists():
            loaded.database.parent.mkdir(parents=True, mode=0o700)
            loaded.database.write_bytes(empty_books())
        if self.feed is None:
            usual = {
                pair: trending(PRICES.get(pair.base, 100.0), end=self.clock.now(), timeframe=loaded.timeframe)
                for pair in loaded.pairs
            }
            runs = usual | (history or {})
            self.feed = ReplayFeed({pair: [candles] for pair, candles in runs.items()}, self.clock)
            for pair, candles in runs.items():
                self.feed.show(pair, candles.closed_by(self.clock.now()).bar(-1).close)
        self._parts = {"broker": broker, "renderer": renderer}
        self.service = await self._stack.enter_async_context(
            open_desk(
                loaded,
                self.clock,
                self.feed,
                broker and broker(self),
                renderer=renderer or QuickRenderer(),
                durable=False,
            )
        )
        self.desk = self.service.desk
        self.channel = Telegram(self.desk)
        self.channel._app.add_handler(TypeHandler(Update, self._note), group=1)
        self._stack.push_async_callback(self.channel.close)
        await self.channel.connect()
        return self

    async def stop(self):
        await self._stack.aclose()

    async def restart(self, **settings):
        await self.stop()
        await self.start(broker=self._parts["broker"], **settings)

    async def send(self, text, **options):
        """Gives the last message that came of it, if any did."""
        before = len(self.telegram.messages)
        await self.handled(self.telegram.type(text, **options))
        return self.last if len(self.telegram.messages) > before else None

    async def open(self, idea="SOL long stop 95 target 110"):
        """An approved trade. Gives its card."""
        card = await self.send(f"/trade {idea}")
        await card.tap("Approve")
        return card

    def publish(self, title):
        """The day's one headline, without a feed."""
        digest = Digest(headlines=(Headline(self.clock.now(), title, "example.com"),))
        self._monkeypatch.setattr(self.desk.news, "digest", lambda: digest)

    async def price(self, pair, price):
        quote = self.feed.show(pair, Decimal(str(price)))
        await self.service.executor.on_price(pair, quote)
        await self.service.price_watch.on_price(pair, quote)
        await self.deliver()

    async def tick(self, **later):
        """Moves the clock, as in `tick(minutes=5)`, and runs every job once."""
        self.clock.time += timedelta(**later)
        for job in core_jobs(self.service):
            await job.run()
        await self.deliver()

    async def deliver(self):
        await until(lambda: not self._delivering)
        self._delivering = True
        try:
            await deliver(self.desk, self.channel)
        finally:
            self._delivering = False

    async def handled(self, update):
        await until(lambda: update in self._done)
        await self.deliver()
        return update

    @property
    def last(self):
        return Seen(self, self.telegram.messages[-1])

    def find(self, words):
        return [Seen(self, message) for message in self.telegram.find(words)]

    async def _note(self, update, _):
        self._done.add(update.update_id)
