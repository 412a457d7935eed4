"""`vetodesk doctor`: checks everything that the desk needs, and disturbs no desk that is running."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator, Awaitable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from agents.runtime.policy import Policy
from bot import mcp
from bot.chat.telegram.introduction import introduction
from bot.desk.config import standing_overrides
from bot.desk.health.drills import DrillHistory, one_of_each_market
from bot.desk.strategies.host import Host
from bot.drill.validation import validated
from bot.ops.backups import folder_of
from bot.ops.findings import FAULT, WARNING, Check, show
from bot.ops.hosting import require_lasting_folder
from bot.ops.probes import NotAsked, public_market, try_model
from bot.settings import Settings, load_settings, sources
from bot.settings.baseline import Baseline
from bot.settings.pair_list import Top
from bot.settings.proxy import require_http_proxy
from bot.wiring import live_broker, unconfirmed_stops
from market.analysis.turnover import conditions, ranked_at
from market.clock import SystemClock
from market.data.feed import Feed
from market.data.survey import Survey
from market.errors import Unavailable, UserError
from market.news.calendar import Calendar
from market.news.feeds import FEAR_GREED, News
from market.pairs import Pair
from market.text import counted, dollars, duration, first_few, money, plain
from storage import backups
from storage.db import open_copy
from storage.errors import StorageError
from storage.store import Store
from trading.broker import OutcomeUnknown
from trading.strategies.code import StrategyFault
from trading.strategies.loaded import loaded
from trading.venues import ExchangeBroker

_CLOCK_DRIFT = timedelta(seconds=5)
_RANKING_SECONDS = 60
_LEAST_FREE_BYTES = 200e6


Checks = AsyncIterator[Check]


async def doctor() -> None:
    baseline = Baseline.of(load_settings())
    require_http_proxy()
    changes, drills = dict[str, str](), DrillHistory()
    reading = asyncio.create_task(_read_database(baseline))
    with suppress(UserError):  # the check of the database says why
        changes, drills = await reading
    settings, policy = baseline.changed(changes)
    database = _begin("Database", _database(settings, reading))
    checks = (
        _begin("Settings", _settings(settings, changes)),
        database,
        _begin("Telegram", _telegram(settings)),
        _begin("Exchange", _exchange(settings)),
        _begin("Drill", _drills(settings, drills)),
        _begin("Models", _models(settings, policy, database)),
        _begin("Feeds", _feeds(settings)),
        _begin("MCP", _mcp(settings, database)),
    )
    faults = 0
    for task in checks:
        for finding in await task:
            faults += finding.sign == FAULT
            show(finding)
    if faults:
        raise UserError(f"\n{counted(faults, 'fault')} to mend.")
    print("\nNo faults.")


def _begin(area: str, check: Checks) -> asyncio.Task[list[Check]]:
    return asyncio.create_task(_gather(area, check))


async def _gather(area: str, check: Checks) -> list[Check]:
    findings = []
    try:
        async for finding in check:
            findings.append(finding)
    except (UserError, Unavailable) as error:
        findings.append(Check(area, str(error), FAULT))
    return findings


async def _read_database(baseline: Baseline) -> tuple[dict[str, str], DrillHistory]:
    """Reads all of it, and gives the settings that were changed from the chat, and the drills."""
    settings, clock = baseline.settings, SystemClock()
    try:
        async with open_copy(settings.database) as db:
            store = Store(db, settings.account, clock, clock)
            await store.check(settings.currency)
            # A drill uses the live account, also while the desk is on paper.
            live = Store(db, settings.model_copy(update={"mode": "live"}).account, clock, clock)
            await live.passed_drills.load()
            await live.unfinished_drills.load()
    except (OSError, StorageError, Unavailable) as error:
        raise UserError(f"Cannot check {settings.database}: {error}.") from error
    return standing_overrides(baseline, store.overrides.all())[0], DrillHistory.of(live)


async def _strategy(source: str | Path, settings: Settings) -> Check:
    try:
        strategy = await Host(source).run(loaded, source, settings.timeframe)
    except StrategyFault as fault:
        return Check("Strategy", f"{fault}. Mend it, or take it out of VETODESK_STRATEGIES.", FAULT)
    return Check("Strategy", f"{strategy.name}, on {strategy.timeframe} candles")


async def _settings(settings: Settings, changes: dict[str, str]) -> Checks:
    capital = f"{plain(settings.capital)} {settings.currency}"
    yield Check("Settings", f"{settings.label}, {capital}, {settings.timeframe} candles")
    for name, value in changes.items():
        yield Check("Settings", f"{name} is {value}, set from the chat")
    for source in settings.strategies:
        yield await _strategy(source, settings)
    exposed = os.name == "posix" and sources.ENV_FILE.is_file() and sources.ENV_FILE.stat().st_mode & 0o077
    if exposed:
        yield Check("Settings", "Other users can read .env. Run: chmod 600 .env", WARNING)


async def _database(settings: Settings, reading: Awaitable[object]) -> Checks:
    require_lasting_folder(settings)
    path = settings.database
    nearest = next(folder for folder in path.parents if os.access(folder, os.F_OK))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise UserError(f"Cannot write in {nearest}. Correct its owner, or change VETODESK_DATA_DIR.")
    if (free := shutil.disk_usage(nearest).free) < _LEAST_FREE_BYTES:
        yield Check("Database", f"Only {free / 1e6:.0f} MB of disk is free. Make room.", WARNING)
    if not path.exists():
        yield Check("Database", f"{path} is made when it is first needed")
        return
    latest = max(folder_of(settings).glob("daily-*.db"), default=None)
    try:
        await asyncio.to_thread(backups.check, path)
    except UserError as error:
        raise UserError(f"{error} To go back to a backup: vetodesk restore {latest or 'FILE'}") from None
    await reading
    yield Check("Database", f"{path} is sound" + ("; the bot is running" if backups.in_use(path) else ""))
    if latest:
        yield Check("Database", f"The latest backup is {latest.name}")


async def _telegram(settings: Settings) -> Checks:
    token, chat = settings.telegram()
    async with introduction(token, settings.telegram_url) as bot:
        await bot.reach(chat)
        yield Check("Telegram", f"@{bot.name} can write to chat {chat.id}")
        if not await bot.hears_every_command(chat):
            risk = "Privacy mode is on: with a second bot in the group, a bare /pause may never arrive."
            cure = f"Make @{bot.name} an admin of the group, or write /pause@{bot.name}."
            yield Check("Telegram", f"{risk} {cure}", WARNING)


async def _exchange(settings: Settings) -> Checks:
    try:
        async with public_market(settings) as (feed, clock, client):
            yield Check("Exchange", f"{settings.exchange} answers")
            yield _clock(clock)
            for finding in await asyncio.gather(*(_pair(settings, feed, p) for p in settings.pairs.named)):
                yield finding
            if top := settings.pairs.top:
                yield await _top(top, feed, clock)
            if settings.mode == "live":
                broker = live_broker(settings, feed, clock, client)
                async for finding in _account(broker, settings, feed, clock):
                    yield finding
    except Unavailable as error:
        how = "Check the network, or run vetodesk setup to find a venue that answers."
        skipped = "The clock and the pairs were not checked."
        raise UserError(f"{settings.exchange}: {error}. {how} {skipped}") from None


async def _account(broker: ExchangeBroker, settings: Settings, feed: Feed, clock: SystemClock) -> Checks:
    try:
        for passed in await broker.check(settings.pairs):
            yield Check("Account", passed)
        if warning := broker.key_warning():
            yield Check("Account", warning, WARNING)
        for pair in one_of_each_market(settings.pairs):
            async for finding in validated(pair, broker, feed, clock):
                yield finding
    except UserError as error:
        yield Check("Account", str(error), FAULT)
    except OutcomeUnknown as error:
        yield Check("Account", f"It could not be checked: {error}. Try again.", FAULT)
    finally:
        await broker.close()


async def _drills(settings: Settings, history: DrillHistory) -> Checks:
    due = history.due(settings, unconfirmed_stops(settings))
    for line in due:
        yield Check("Drill", line, WARNING)
    if settings.mode == "live" and not due:
        yield Check("Drill", "Passed with this key")


def _clock(clock: SystemClock) -> Check:
    if not clock.offset:
        return Check("Clock", "The exchange did not tell its time. Keep network time (NTP) on.", WARNING)
    if abs(clock.offset) < _CLOCK_DRIFT:
        return Check("Clock", f"Within {duration(_CLOCK_DRIFT)} of the exchange's")
    gap = f"{duration(abs(clock.offset))} {'behind' if clock.offset > timedelta() else 'ahead of'}"
    return Check("Clock", f"{gap} the exchange. The desk allows for it; turn on network time (NTP).", WARNING)


async def _top(top: Top, feed: Feed, clock: SystemClock) -> Check:
    """Ranks afresh, as the desk would."""
    survey, name = Survey(top.quote, top.perpetual, ranked_at(clock.now())), f"The top {top.count}"
    try:
        async with asyncio.timeout(_RANKING_SECONDS):
            ranked = await survey.run(feed, top.count)
    except TimeoutError:
        slow = f"takes over {_RANKING_SECONDS} s to rank here. The desk does that in the background."
        return Check("Pairs", f"{name} {slow}", WARNING)
    except Unavailable as error:
        return Check(
            "Pairs", f"{name} cannot be ranked: {error}. Try again, or change VETODESK_PAIRS.", FAULT
        )
    found = f"{name} in {top.quote}: {', '.join(pair.base for pair in ranked) or 'none'}"
    if survey.unread:
        return Check(
            "Pairs", f"{found}. No candles for {first_few(sorted(map(str, survey.unread)))}.", WARNING
        )
    if len(ranked) < top.count:
        return Check(
            "Pairs", f"{found}. No other pair has {conditions(top.quote)}.", WARNING if ranked else FAULT
        )
    return Check("Pairs", found)


async def _pair(settings: Settings, feed: Feed, pair: Pair) -> Check:
    try:
        instrument, quote = await feed.instrument(pair), await feed.quote(pair)
        await feed.view(pair, settings.timeframe)
    except Unavailable as error:
        return Check("Pairs", f"{pair}: {error}. Take it out with /pairs or VETODESK_PAIRS.", FAULT)
    least = max(instrument.min_value, instrument.min_quantity * quote.ask)
    if least > (share := settings.capital / settings.max_positions):
        smallest, most = money(least, pair.quote), money(share, pair.quote)
        sizes = f"its smallest order is {smallest} and a position may use {most}"
        how = "Raise VETODESK_CAPITAL or lower VETODESK_MAX_POSITIONS."
        return Check("Pairs", f"{pair}: {sizes}. {how}", FAULT)
    return Check("Pairs", f"{pair} at {plain(quote.ask)}")


async def _models(settings: Settings, policy: Policy, database: Awaitable[list[Check]]) -> Checks:
    if not policy.endpoints:
        yield Check("Models", "None in use, so cards are signals only")
    elif any(finding.sign == FAULT for finding in await database):
        yield Check("Models", "None was asked, as the database must record what that costs.", WARNING)
        return
    distinct = {(str(each), each.url, each.key): each for each in policy.endpoints.values()}
    for endpoint in distinct.values():
        try:
            cost = await try_model(settings, policy, endpoint)
            yield Check("Models", f"{endpoint} answers; asking cost {dollars(cost)}")
        except NotAsked as why:
            yield Check("Models", str(why), WARNING)
        except UserError as error:
            yield Check("Models", str(error), FAULT)


async def _feeds(settings: Settings) -> Checks:
    if settings.calendar_url:
        # Through the desk's own copy, since the feed refuses frequent requests.
        calendar = Calendar(settings.calendar_url, settings.folder / "calendar.json", SystemClock())
        settings.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        await calendar.refresh()
        yield _feed("The calendar", "VETODESK_CALENDAR_URL", calendar.outlook().unknown)
    else:
        yield Check("Feeds", "The calendar is off")
    if not settings.news_feeds:
        yield Check("Feeds", "The news is off")
    news = News(settings.news_feeds, settings.fear_greed_url, SystemClock())
    await news.refresh()
    for name, fault in news.troubles().items():
        yield _feed(name, "VETODESK_FEAR_GREED_URL" if name == FEAR_GREED else "VETODESK_NEWS_FEEDS", fault)


async def _mcp(settings: Settings, database: Awaitable[object]) -> Checks:
    if settings.mcp_port is None:
        return
    mcp.require_sdk()
    await database  # its check takes the same lock for a moment
    if not backups.in_use(settings.database):  # or the bot has the port
        mcp.bound(settings.mcp_port).close()
    yield Check("MCP", f"Outside agents can use http://{mcp.HOST}:{settings.mcp_port}/mcp while the bot runs")


def _feed(title: str, setting: str, fault: str) -> Check:
    if fault:
        return Check("Feeds", f"{title} failed: {fault}. Try later, or change {setting}.", WARNING)
    return Check("Feeds", f"{title} is current")
