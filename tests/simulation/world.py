"""One exchange, one owner, and a desk on a machine. Whatever kills the desk, it is started again."""

import asyncio
import sqlite3
from collections import Counter
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from functools import cache
from itertools import count
from pathlib import Path
from unittest.mock import patch

from bot.settings import Settings
from bot.settings.baseline import Baseline
from bot.settings.pair_list import PairList
from bot.wiring import open_desk
from market.charts.renderer import Renderer
from market.clock import to_ms
from market.data.exchange import connect
from market.data.live import ExchangeFeed
from market.errors import Unavailable, UserError
from market.pairs import Pair, Side
from market.runtime.secrets import conceal
from tests.fakes.exchange import CREDENTIALS, SECRET, FakeExchange
from tests.fakes.exchange.account import pair_of
from tests.fakes.exchange.engine import Engine
from tests.plans import exits_of
from tests.simulation.exchange import EngineBroker, EngineFeed, Line
from tests.simulation.machine import Killed, Machine, scan
from tests.simulation.time import DeskClock, VirtualTime
from trading.broker import StopMove
from trading.model.plan import MAX_DRIFT, Denial
from trading.model.proposal import Origin, Proposal, ProposalState
from trading.risk.portfolio import Portfolio
from trading.risk.sizing import size
from trading.strategies.plans import plan_from_levels
from trading.venues import VENUES, open_venue

SOL, ETH, PERP = PAIRS = Pair("SOL", "USDT"), Pair("ETH", "USDT"), Pair("XRP", "USDT", perpetual=True)
_EXPECTED = Killed | UserError | Unavailable | sqlite3.OperationalError  # no violation
# Plain "bybit" is its spot market alone, as the seeds that draw it have always had it.
WIRES = {name: (name, venue.perpetuals and name != "bybit") for name, venue in VENUES.items()}
WIRES["bybit-linear"] = "bybit", True


@cache
def _baseline():
    loose = {"max_daily_loss_pct": 100, "max_drawdown_pct": 100, "max_stop_streak": 99, "cooldown_candles": 0}
    pairs = ",".join(map(str, PAIRS))
    return Baseline.of(
        Settings(_env_file=None, pairs=pairs, calendar_url="off", agents_enabled=False, **loose)
    )


class Host:
    """A desk on a machine of its own."""

    def __init__(self, world, name):
        self.world, self.name, self.machine = world, name, Machine()
        self.desk, self.tasks, self._running = None, set(), AsyncExitStack()
        self.started_at = 0

    async def start(self, backup=None):
        await self.stop()
        self.machine.boot(backup)
        world, self.started_at = self.world, self.world.time.seconds
        settings = world.settings.model_copy(update={"data_dir": world.settings.folder / self.name})
        with patch("aiosqlite.connect", self.machine.connect):
            broker = world.line.through(self.machine)
            opening = open_desk(settings, world.clock, world.feed, broker, renderer=Renderer(limit=0))
            self.service = await self._running.enter_async_context(opening)
        self.desk, watch = self.service.desk, self.service.price_watch
        on_price = watch.on_price

        async def noting(pair, quote):
            """The watch would only log an error."""
            try:
                await on_price(pair, quote)
            except (Exception, Killed) as error:
                world.note(error)

        watch.on_price = noting

    async def stop(self):
        """Like a power cut: nothing more reaches the disk or the exchange."""
        self.machine.dead = True
        for task in self.tasks:
            task.cancel()
        await asyncio.gather(*self.tasks, return_exceptions=True)
        await self._running.aclose()
        self.desk = None

    def spawn(self, job):
        def ended(task):
            self.tasks.discard(task)
            if not task.cancelled():
                self.world.note(task.exception())

        task = asyncio.ensure_future(job)
        self.tasks.add(task)
        task.add_done_callback(ended)
        return task


class World:
    def __init__(self, folder: Path, venue=None, stop_move=StopMove.REPLACE, leverage=1, **market):
        """With a `venue`, prices and requests go through ccxt, with production's addresses and options."""
        venue, perpetuals = WIRES[venue] if venue else (None, True)
        self.pairs = tuple(pair for pair in PAIRS if perpetuals or not pair.perpetual)
        if venue and not VENUES[venue].spot:
            self.pairs = tuple(pair_of(f"{venue} perpetual", pair.base) for pair in PAIRS)
        self.time = VirtualTime()
        self.delivering = False  # late requests are arriving
        self.clock, self.engine = DeskClock(self.time), Engine(self.time)
        for pair in self.pairs:
            terms = {"leverage": 1} if pair.perpetual else market
            terms["min_value"] = 0 if "okx" in (venue or "") else 5
            self.engine.add(pair, 100, spread=Decimal("0.01"), **terms)
        if SOL not in self.pairs:  # the owner still trades it, and its orders are in the same lists
            self.engine.add(SOL)
        self.exchange = venue and FakeExchange(venue, self.engine)
        if venue:
            prices = self.exchange.plug(connect(venue, self.pairs), paced=True)
            self.feed = ExchangeFeed(prices, self.clock)
            self.feed.derivatives = EngineFeed.derivatives  # only a line on a card rests on them
            account = {"credentials": CREDENTIALS, "markets": prices}
            self.broker = open_venue(venue, self.pairs, self.feed, self.clock, **account)
            self.exchange.plug(self.broker.client, paced=True)
            self.exchange.served.append(self._served)
        else:
            self.feed = EngineFeed(self.engine, self.clock)
            self.broker = EngineBroker(self.engine, self.feed, stop_move)
        self.line = Line(self.engine, self.broker, self.time, self._served)
        self.settings = _baseline().settings.model_copy(
            update={
                "data_dir": folder,
                "mode": "live",
                "pairs": PairList(self.pairs),
                "max_leverage": leverage,
            }
        )
        self.host, self.copy = Host(self, "desk"), Host(self, "copy")
        self.machine = self.host.machine
        self._tapped = {}
        self.tally = Counter()  # of what was drawn, and what came of it
        self.errors, self.observers = [], []
        self._stack = AsyncExitStack()
        conceal(SECRET)

    @property
    def desk(self):
        return self.host.desk

    @property
    def service(self):
        return self.host.service

    @property
    def tapped(self):
        """The approved cards, by the client id of their entry. An approval outlives an order that missed."""
        sql = "SELECT id, body ->> 'token', body ->> 'misses', created_at, pair FROM proposals"
        for key, token, misses, at, pair in self.machine.disk.execute(
            f"{sql} WHERE body ->> 'misses' ORDER BY id"
        ):
            for name, card in list(self._tapped.items()):
                before = (card.misses + 1, to_ms(card.created_at), str(card.pair)) == (misses, at, pair)
                if before and any(o.client_id == name and not o.filled for o in self.engine.orders):
                    again = replace(card, id=key, token=token, misses=misses)
                    self._tapped.setdefault(again.client_id, again)
        return self._tapped

    @property
    def hosts(self):
        return [host for host in (self.host, self.copy) if host.desk]

    async def __aenter__(self):
        baseline, ids = _baseline(), count()
        self._stack.enter_context(self.time)
        self._stack.enter_context(
            patch.object(Baseline, "of", lambda given: replace(baseline, settings=given))
        )
        self._stack.enter_context(patch("storage.db.Database.scan", scan))
        # So that a seed replays, to the order in which sets of ids are walked.
        self._stack.enter_context(patch("secrets.token_hex", lambda size: f"{next(ids):0{2 * size}x}"))
        for host in (self.host, self.copy):
            self._stack.callback(host.machine.disk.close)
            self._stack.push_async_callback(host.stop)
        if self.exchange:
            self._stack.push_async_callback(self.feed.close)
            self._stack.push_async_callback(self.broker.close)
        await self.restart()
        for pair in self.pairs:
            await self.feed.quote(pair)
        return self

    async def __aexit__(self, *error):
        await self._stack.aclose()

    def note(self, error):
        if not isinstance(error, _EXPECTED | None):
            self.errors.append(error)

    def known_positions(self):
        """The active ones, as the running desks have them."""
        books = ((host.service.store.ledger._unfinished or {}).values() for host in self.hosts)
        return [position for book in books for position in book if position.active]

    async def restart(self, backup=None):
        await self.host.start(backup)

    async def run(self, *jobs):
        """Side by side, as the host would."""
        if tasks := [self.host.spawn(job) for job in jobs]:
            await asyncio.wait(tasks)
        await self._carry_on()

    async def command(self, work):
        """If the owner's command hangs, the jobs go on beside it."""
        task = self.host.spawn(work)
        await asyncio.wait([task], timeout=1)
        while not task.done():
            await self.live(1)
        await self._carry_on()

    async def wait(self, seconds):
        """Time passes, and the desk does nothing."""
        await self._deliver()
        self.time.seconds += seconds

    async def cycle(self, seconds=5, times=1):
        """Time passes, and then the jobs run once."""
        for _ in range(times):
            await self.wait(seconds)
            await self.run(self.service.executor.guard(), self.desk.reconciliation.run())

    async def live(self, seconds):
        """The jobs run on production's schedule, and may still be at work when the time is up."""
        for _ in range(seconds):
            await asyncio.sleep(1)
            await self._carry_on()
            self.host.spawn(self._deliver())
            second = int(self.time.seconds)
            for host in self.hosts:
                host.spawn(host.service.executor.guard())
                if second % 5 == 0 and not host.service.reconciler._turn.locked():
                    host.spawn(host.desk.reconciliation.run())
                if host.desk.cards.open() or host.service.store.watched.all():
                    host.spawn(host.service.price_watch.check())
                if host.desk.cards.open() and second % 5 == 0:
                    host.spawn(host.desk.cards.expire())
                    host.spawn(host.service.armed.prepare())
            for pair in self.pairs if second % (20 if self.exchange else 5) == 0 else ():
                self.host.spawn(self.show(pair))
            self._served()

    def mend(self):
        """Calls off the faults that have not struck yet."""
        self.line.faults.clear()
        self.machine.dies_at = self.machine.fails_in = None
        if self.exchange:
            self.exchange.mend()

    @property
    def prices(self):
        """The part of the feed that holds the quotes."""
        return self.feed._prices if self.exchange else self.feed

    async def show(self, pair):
        """One ticker on the stream, and the poll that a jump calls for."""
        with suppress(Unavailable):
            if self.exchange:
                ticker = await self.feed._connection.ask(self.feed._client.fetch_ticker, str(pair))
                self.prices._accept(pair, ticker)
            else:
                self.feed.hear(pair)
        self.engine.markets[pair].shown.clear()
        acting = self._announce(pair)
        if self.prices._filters[pair].in_doubt:
            await asyncio.sleep(self.line.latency)
            with suppress(Unavailable):
                await self.feed.quote(pair)
            acting += self._announce(pair)
        if acting:
            await asyncio.wait(acting)

    async def move(self, pair, price):
        self.engine.move(pair, price)
        await self.run(self.show(pair))

    async def card(self, pair, side=Side.LONG, stop="0.05", target="0.1", **exits):
        """A pending card with its levels at these shares of the price."""
        rules, now = await self.broker.instrument(pair), self.clock.now()
        price = (await self.feed.quote(pair)).entry(side)
        levels = [price * (1 + side.sign * share) for share in (-Decimal(stop), Decimal(target))]
        drift = price * Decimal(stop) * MAX_DRIFT
        plan = plan_from_levels(
            rules, side, "owner", price, levels[0], levels[1:], (price - drift, price + drift)
        )
        if "then" in exits:
            exits["then"] = rules.price(price * (1 + side.sign * Decimal(exits["then"])))
        plan = replace(plan, exits=exits_of(plan.exits.stop, plan.exits.targets[0].price, **exits))
        capital = self.settings.capital
        if isinstance(sizing := size(plan, rules, Portfolio(capital, capital), self.settings.limits), Denial):
            raise UserError(sizing.reason)
        card = Proposal(pair, "4h", Origin.OWNER, now, now + timedelta(hours=1), price, "", "", {})
        return await self.service.store.proposals.save(
            replace(card, state=ProposalState.PENDING, plan=plan, sizing=sizing)
        )

    async def tap(self, card):
        self.tapped[card.client_id] = card
        return await self.desk.approvals.approve(card.id, card.token)

    async def open(self, pair, side=Side.LONG, **plan):
        card = await self.card(pair, side, **plan)
        await self.run(self.tap(card))
        return await self.service.store.ledger.position(card.id)

    async def positions(self):
        keys = [key for (key,) in self.machine.disk.execute("SELECT id FROM positions")]
        return [await self.service.store.ledger.position(key) for key in keys]

    def told(self, *kinds):
        """The texts of the notices so far, of these kinds if any are named."""
        rows = self.machine.disk.execute(
            "SELECT kind, text FROM outbox WHERE kind != 'card changed' ORDER BY id"
        )
        return [text for kind, text in rows if kind in kinds or not kinds]

    def _announce(self, pair):
        quote = self.feed.last_quote(pair)
        for host in self.hosts if quote else ():
            host.service.price_watch.offer(pair, quote)
        return [host.spawn(host.service.executor.on_price(pair, quote)) for host in self.hosts if quote]

    async def _carry_on(self):
        if self.errors:
            raise self.errors[0]
        if self.machine.dead and self.desk:
            await self.restart()

    async def _deliver(self):
        if self.line.late or (self.exchange and self.exchange.delayed):
            self.delivering = True
            await self.line.deliver()
            if self.exchange:
                self.exchange.deliver()
            self._served()
            self.delivering = False

    def _served(self):
        for observer in self.observers:
            observer()
