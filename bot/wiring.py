"""Puts a desk together: it picks the clock, the feed and the broker."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from agents.providers import Models
from agents.runtime.runner import Runner
from bot.desk.config import Config
from bot.desk.health.monitor import SLEEP
from bot.desk.health.outages import Dependency, Outages
from bot.jobs import SLOW, Job, core_jobs
from bot.ops.backups import back_up_daily
from bot.ops.heartbeat import Heartbeat
from bot.service import Service, assemble
from bot.settings import Settings
from bot.settings.baseline import Baseline
from bot.settings.models import policy_of
from market.charts.renderer import Renderer
from market.clock import Clock, SystemClock
from market.data.feed import Feed
from market.errors import Unavailable, UserError
from market.pairs import Pair, Quote
from storage.db import open_database
from storage.store import Store
from trading.broker import Broker, OutcomeUnknown
from trading.model.notices import Notice
from trading.simulation.paper import PaperBroker

if TYPE_CHECKING:
    from market.data.exchange import Client
    from market.data.live import ExchangeFeed
    from trading.venues import ExchangeBroker

log = logging.getLogger("trades")

RECHECK_SECONDS = 15


@asynccontextmanager
async def open_desk(
    settings: Settings,
    clock: Clock,
    feed: Feed,
    broker: Broker | None = None,
    *,
    renderer: Renderer | None = None,
    billing: Clock | None = None,
    durable: bool = True,
    unconfirmed_stops: Collection[str] = (),
) -> AsyncIterator[Service]:
    """On paper unless given a broker. The database is locked before anything else happens."""
    baseline = Baseline.of(settings)
    policy, billing, renderer = policy_of(settings, baseline.agents), billing or clock, renderer or Renderer()
    async with AsyncExitStack() as stack:
        db = await stack.enter_async_context(open_database(settings.database, durable=durable))
        store, models = Store(db, settings.account, clock, billing), Models()
        stack.push_async_callback(models.close)
        await store.load()
        for account in await store.ledger.other_accounts():
            if account.startswith("live"):
                raise UserError(
                    f"Positions are open on {account}. Close them before switching to {settings.account}."
                )
        broker = broker or PaperBroker(feed, clock, settings.fee)
        runner = Runner(policy, models, store, billing)
        service = assemble(baseline, store, clock, feed, broker, runner, renderer, unconfirmed_stops)
        stack.push_async_callback(service.pipeline.sentiments.close)
        await service.desk.cards.fail_unfinished()
        stack.push_async_callback(service.price_watch.close)
        stack.push_async_callback(service.desk.post_mortems.close)
        await service.desk.config.resume_overrides()
        await service.desk.valuation.announce_currency()
        yield service


@asynccontextmanager
async def open_exchange_desk(settings: Settings) -> AsyncIterator[tuple[Service, tuple[Job, ...]]]:
    """The desk on a real market, and all of its jobs."""
    from bot.mcp import serving
    from bot.webhook.server import listening
    from market.data.exchange import connect
    from market.data.live import ExchangeFeed

    clock = SystemClock()
    client = connect(
        settings.exchange, settings.pairs, url=settings.exchange_url, testnet=settings.exchange_testnet
    )
    feed = ExchangeFeed(client, clock)
    broker = live_broker(settings, feed, clock, client) if settings.mode == "live" else None
    opening = open_desk(settings, clock, feed, broker, unconfirmed_stops=unconfirmed_stops(settings))

    async with opening as service, AsyncExitStack() as stack:
        desk, jobs = service.desk, _exchange_jobs(service, feed, clock)
        # A position, plan or alert from before a change of currency still needs its market.
        watched = (pair.quote for pair in service.price_watch.pairs())
        client.only_quotes = {settings.currency, *watched, *await service.store.reports.currencies()}
        stack.push_async_callback(feed.close)
        if broker:
            stack.push_async_callback(broker.close)
        # The first card should know the calendar and the news, but open positions cannot wait long for them.
        outside = asyncio.gather(desk.calendar.refresh(), desk.news.refresh(), return_exceptions=True)
        stack.callback(outside.cancel)
        await asyncio.gather(_refresh_markets(feed), asyncio.wait([outside], timeout=1))
        steps: dict[Dependency, Callable[[], Awaitable[object]]] = {
            Dependency.ACCOUNT: partial(_check_account, broker, desk.config),
            Dependency.WEBHOOK: lambda: stack.enter_async_context(listening(desk)),
            Dependency.MCP: lambda: stack.enter_async_context(serving(desk)),
        }
        for dependency, step in steps.items():
            start = _StartUpStep(dependency, step, desk.outages)
            guarding = bool(await desk.positions.active())
            # No open position waits for the MCP SDK to load.
            later = guarding and dependency is Dependency.MCP and settings.mcp_port is not None
            if not later:
                await start.attempt(may_exit=not guarding)
            if not start.done:
                jobs.append(Job(dependency, RECHECK_SECONDS, start.attempt, at_start=later, limit=SLOW))
        if broker:
            jobs.append(Job("key", 24 * 3600, partial(_warn_of_key, broker, service.store)))
        yield service, tuple(jobs)


def _exchange_jobs(service: Service, feed: "ExchangeFeed", clock: SystemClock) -> list[Job]:
    desk, config = service.desk, service.desk.config

    async def on_price(pair: Pair, quote: Quote) -> None:
        service.price_watch.offer(pair, quote)
        await service.executor.on_price(pair, quote)

    async def watch() -> None:
        urgent = {p.pair for p in await desk.positions.active()} | {card.pair for card in desk.cards.armed()}
        pairs = {*config.settings.pairs, *service.price_watch.pairs()}
        feed.watch(pairs, config.settings.timeframe, on_price, urgent)

    async def keep_time() -> None:
        jump, offset = clock.host_jump, clock.offset
        await feed.keep_time()
        if jump and clock.offset - offset > SLEEP:
            await desk.monitor.note_sleep(clock.offset - offset)
        desk.outages.report(Dependency.CLOCK, feed.clock_sync.fault)

    return [
        Job("prices", 1, watch, guards=True),
        Job("clock", 0.5, keep_time, limit=120),
        Job("markets", 3600, partial(_refresh_markets, feed), at_start=False, limit=SLOW),
        Job("exchange check", 2, desk.reconciliation.check_exchange, at_start=False, limit=SLOW),
        Job("exchange notice", 2, desk.reconciliation.announce_outage, at_start=False),
        *core_jobs(service),
        Job("heartbeat", 60, Heartbeat(config.settings.heartbeat_url, desk.monitor).beat, at_start=False),
        Job("briefing", 30, desk.briefing.send_daily, at_start=False, limit=SLOW),
        Job("digest", 60, desk.digest.send_weekly, at_start=False, limit=SLOW),
        Job("filings", 60, service.companies.poll, at_start=False, limit=SLOW),
        # Worked out ahead, since a long shadow book takes a third of a second.
        Job("scores", 5, desk.scorecard.scores, at_start=False),
        Job("backup", 3600, lambda: back_up_daily(config.settings, clock.now()), limit=SLOW),
    ]


async def _refresh_markets(feed: "ExchangeFeed") -> None:
    with suppress(Unavailable):
        await feed.refresh()


@dataclass
class _StartUpStep:
    """Its `UserError` ends a desk with nothing to guard. Any other stays up, says so and keeps trying."""

    dependency: Dependency
    run: Callable[[], Awaitable[object]]
    outages: Outages
    tried: bool = False
    done: bool = False

    async def attempt(self, *, may_exit: bool = False) -> None:
        if self.done:
            return
        try:
            await self.run()
        except OutcomeUnknown as error:  # reconciliation tells of an exchange that stays away
            level = logging.DEBUG if self.tried else logging.WARNING
            log.log(level, "The account could not be checked: %s", error)
        except UserError as error:
            if may_exit:
                raise
            self.outages.report(self.dependency, str(error))
        else:
            self.done = True
            self.outages.report(self.dependency, "")
        self.tried = True


async def _check_account(broker: "ExchangeBroker | None", config: Config) -> None:
    if broker:
        log.info("%s", ". ".join(await broker.check(config.settings.pairs)))


async def _warn_of_key(broker: "ExchangeBroker", store: Store) -> None:
    if warning := broker.key_warning():
        await store.outbox.post(Notice("key expires", f"🔑 {warning}"))


def unconfirmed_stops(settings: Settings) -> Collection[str]:
    """The markets on which live entries wait for a passed drill."""
    if settings.mode != "live":
        return ()
    from trading.venues import VENUES

    return VENUES[settings.exchange].unconfirmed_stops if settings.exchange in VENUES else ()


def live_broker(settings: Settings, feed: Feed, clock: Clock, markets: "Client") -> "ExchangeBroker":
    """Has made no request yet. `markets` is the feed's client."""
    from trading.venues import open_venue

    given = {
        "apiKey": settings.exchange_key,
        "secret": settings.exchange_secret,
        "password": settings.exchange_password,
    }
    return open_venue(
        settings.exchange,
        settings.pairs,
        feed,
        clock,
        credentials={name: secret.get_secret_value() for name, secret in given.items() if secret},
        url=settings.exchange_url,
        testnet=settings.exchange_testnet,
        markets=markets,
    )
