"""One desk, one exchange and one owner. Whatever kills the desk, it is started again."""

import asyncio
import sqlite3
from contextlib import AsyncExitStack
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from functools import cache
from pathlib import Path
from unittest.mock import patch

from bot.desk.approve import approve
from bot.desk.reconcile import reconcile
from bot.settings import Settings
from bot.settings.baseline import Baseline
from bot.wiring import open_desk
from market.clock import ManualClock
from market.errors import Mistake, Unavailable
from market.pairs import Pair, Side
from market.secrecy import conceal
from storage.cards import Card, CardState, Origin
from tests.fakes.exchange import CREDENTIALS, SECRET, FakeExchange
from tests.fakes.exchange.engine import Engine
from tests.markets import NOW
from tests.simulation.exchange import EngineBroker, EngineFeed, Line
from tests.simulation.machine import Killed, Machine
from trading.plans import plan_from_levels
from trading.risk import size
from trading.values import Portfolio
from trading.venues import VENUES, open_venue

SOL, ETH, PERP = PAIRS = Pair("SOL", "USDT"), Pair("ETH", "USDT"), Pair("XRP", "USDT", perpetual=True)


@cache
def _baseline():
    loose = {"max_daily_loss_pct": 100, "max_drawdown_pct": 100, "max_stop_streak": 99, "cooldown_candles": 0}
    pairs = ",".join(map(str, PAIRS))
    return Baseline.of(
        Settings(_env_file=None, pairs=pairs, calendar_url="off", agents_enabled=False, **loose)
    )


class World:
    def __init__(self, folder: Path, venue=None):
        """With a `venue`, requests go through its real broker and ccxt."""
        self.pairs = tuple(p for p in PAIRS if not venue or VENUES[venue].perpetuals or not p.perpetual)
        self.clock, self.machine = ManualClock(NOW), Machine()
        self.engine = Engine(self.clock)
        for pair in self.pairs:
            self.engine.add(pair, 100, spread=Decimal("0.01")).leverage = 1
        self.feed = EngineFeed(self.engine)
        self.exchange, self._broker = venue and FakeExchange(venue, self.engine), EngineBroker(self.engine)
        if venue:
            self._broker = open_venue(venue, self.pairs, self.feed, self.clock, credentials=CREDENTIALS)
            self._broker.pauses = (0, 0)
            self.exchange.plug(self._broker.client)
        self.line = Line(self._broker, self.machine, self.clock)
        self.settings = _baseline().settings.model_copy(
            update={"data_dir": folder, "mode": "live", "pairs": self.pairs}
        )
        self.tapped = {}  # the cards that the owner approved, by id
        self.desk = None
        self._running, self._stack = AsyncExitStack(), AsyncExitStack()
        conceal(SECRET)

    async def __aenter__(self):
        baseline = _baseline()
        self._stack.enter_context(patch("aiosqlite.connect", self.machine.connect))
        self._stack.enter_context(
            patch.object(Baseline, "of", lambda given: replace(baseline, settings=given))
        )
        self._stack.callback(self.machine.disk.close)
        self._stack.push_async_callback(self._running.aclose)
        if self.exchange:
            self._stack.push_async_callback(self._broker.close)
        await self.restart()
        return self

    async def __aexit__(self, *error):
        await self._stack.aclose()

    async def restart(self):
        await self._running.aclose()
        self.machine.boot()
        opening = open_desk(self.settings, self.clock, self.feed, self.line)
        self.desk = await self._running.enter_async_context(opening)

    async def run(self, *jobs):
        """Side by side, as the host would. The owner's refusals and a failing disk are no violation."""
        for outcome in await asyncio.gather(*jobs, return_exceptions=True):
            expected = isinstance(outcome, Killed | Mistake | Unavailable | sqlite3.OperationalError)
            if isinstance(outcome, BaseException) and not expected:
                raise outcome
        if self.machine.dead:
            await self.restart()

    async def wait(self, seconds):
        await self.line.deliver()
        if self.exchange:
            self.exchange.deliver()
        self.clock.time += timedelta(seconds=seconds)

    def mend(self):
        """Calls off the faults that have not struck yet."""
        self.line.faults.clear()
        self.machine.dies_at = self.machine.fails_in = None
        if self.exchange:
            self.exchange.mend()

    def duties(self):
        return self.desk.executor.tend_all(), reconcile(self.desk)

    async def cycle(self, seconds=5, times=1):
        for _ in range(times):
            await self.wait(seconds)
            await self.run(*self.duties())

    async def show(self, pair):
        if quote := self.feed.last_quote(pair):
            await self.desk.executor.on_price(pair, quote)

    async def move(self, pair, price):
        self.engine.move(pair, price)
        await self.run(self.show(pair))

    async def card(self, pair, side=Side.LONG, stop="0.05", target="0.1", **exits):
        """A pending card with its levels at these shares of the price."""
        rules, now = await self.feed.instrument(pair), self.clock.now()
        price = (await self.feed.quote(pair)).entry(side)
        levels = (price * (1 + side.sign * share) for share in (-Decimal(stop), Decimal(target)))
        plan = plan_from_levels(rules, side, "owner", price, *levels)
        plan = replace(plan, exits=replace(plan.exits, **exits))
        ticket = size(
            plan, rules, Portfolio(self.settings.capital, self.settings.capital), self.settings.limits
        )
        card = Card(pair, "4h", Origin.OWNER, now, now + timedelta(hours=1), price, "", "", {})
        return await self.desk.store.cards.add(
            replace(card, state=CardState.PENDING, plan=plan, ticket=ticket)
        )

    async def tap(self, card):
        self.tapped[card.id] = card
        return await approve(self.desk, card.id, card.token)

    async def open(self, pair, side=Side.LONG, **plan):
        card = await self.card(pair, side, **plan)
        await self.run(self.tap(card))
        return await self.desk.store.ledger.position(card.id)

    async def positions(self):
        keys = [key for (key,) in self.machine.disk.execute("SELECT id FROM positions")]
        return [await self.desk.store.ledger.position(key) for key in keys]

    def told(self, *kinds):
        """The texts of the notices so far, of these kinds if any are named."""
        rows = self.machine.disk.execute(
            "SELECT kind, text FROM outbox WHERE kind != 'card changed' ORDER BY id"
        )
        return [text for kind, text in rows if kind in kinds or not kinds]
