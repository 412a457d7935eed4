"""Tells the owner when something that guards a position or makes a card is lost, and when it returns."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import product

from agents.roles.second_look import SECOND_LOOK
from agents.runtime.pipeline import PANEL
from agents.runtime.runner import Runner
from bot.desk.config import Config
from bot.desk.entries.autonomy import PollLiveness
from bot.desk.entries.scanner import NO_DATA
from bot.desk.health.outages import Dependency, DependencyOutage, Outages
from bot.desk.health.uptime import Uptime
from bot.desk.health.wording import WORDING, headline
from bot.desk.positions.reconciliation import Reconciliation
from bot.desk.price_watch import PriceWatch
from bot.desk.strategies.roster import Strategies
from bot.desk.world.companies import WatchList
from market.clock import EPOCH, Clock, Timeframe
from market.data.feed import Feed
from market.news.calendar import Calendar
from market.news.feeds import FEAR_GREED, News
from market.pairs import Pair
from market.text import counted, duration, first_few, sanitize
from storage.store import Store
from trading.execution.reconciliation.reconciler import Reconciler
from trading.model.notices import Button, Notice, Urgency
from trading.model.position import Position

log = logging.getLogger(__name__)

PATIENCE = timedelta(minutes=5)  # with the chat and the scans, before the heartbeat stops
SLEEP = timedelta(seconds=15)  # a shorter one is not worth a notice
_FROM_THE_EXCHANGE = (Dependency.PRICES, Dependency.CANDLES, Dependency.CLOCK)


@dataclass
class Monitor:
    _store: Store
    _clock: Clock
    _feed: Feed
    _reconciler: Reconciler
    _runner: Runner
    _calendar: Calendar
    _news: News
    _outages: Outages
    _liveness: PollLiveness
    _config: Config
    _reconciliation: Reconciliation
    _companies: WatchList
    _uptime: Uptime
    _price_watch: PriceWatch
    _strategies: Strategies

    async def watch_outages(self) -> None:
        await self._check_market()
        self._check_feeds()
        await self._check_models()
        for dependency in Dependency:
            begun = [] if await self._told_elsewhere(dependency) else self._outages.beginning(dependency)
            await self._tell(begun, self._outages.ending(dependency))

    async def summary(self) -> list[str]:
        """A line for each thing that the desk depends on."""
        latest, outlook = await self._store.scans.latest(), self._calendar.outlook()
        pairs, names = self._config.settings.pairs, [strategy.name for strategy in self._strategies.enabled()]
        failed = {
            pair for (name, pair), scan in latest.items() if name in names and scan.outcome.rule == NO_DATA
        }
        no_data = [pair.base for pair in pairs if pair in failed]
        working = [name for name in PANEL if not self._runner.off(name)]
        states = {
            "Prices": self._feed.health,
            "Books": self._reconciliation.health(),
            "Candles": f"none for {first_few(no_data)}" if no_data else counted(len(pairs), "pair"),
            "Calendar": f"{outlook.state}, {outlook.unknown}" if outlook.unknown else "current",
            **self._news.health(),
            **self._companies.health(),
            "Agents": f"{len(working)} of {len(PANEL)} on" if working else "off, signals only",
        }
        if working and (failure := await self._store.calls.last_failure()):
            states["⚠️ Models"] = f"the last call failed ({self._config.local(failure[0])}): {failure[1]}"
        return [f"{name}: {sanitize(state, 120)}" for name, state in states.items()]

    async def fault(self) -> str | None:
        """Why no heartbeat should go. A pause or a tripped breaker is the desk working as meant."""
        now = self._clock.now()
        await self._uptime.note_alive()  # a database that cannot be written raises
        for dependency in (Dependency.JOB, Dependency.ACCOUNT):
            if outages := self._outages.current(dependency):
                return headline(outages)
        for position in await self._store.ledger.active():
            if not position.protected:
                return f"{position.pair} has no confirmed stop"
            if not self._feed.last_quote(position.pair) or self._feed.price_fault(position.pair):
                return f"{position.pair} has no fresh price"
        if not any(map(self._feed.last_quote, self._config.settings.pairs)):
            return "no pair has a fresh price"
        if self._liveness.until is None or now - self._liveness.until > PATIENCE:
            return "Telegram cannot be reached"
        if (message := await self._store.outbox.next()) and now - message.at > PATIENCE:
            return "notices are not reaching Telegram"
        scans = (await self._store.scans.latest()).values()
        for strategy in self._strategies.enabled():
            due = strategy.timeframe.floor(now - PATIENCE)
            if not any(scan.strategy == strategy.name and scan.candle >= due for scan in scans):
                return "the latest candle was not scanned"
        return None

    async def note_sleep(self, slept: timedelta) -> None:
        """Nothing could be said while the machine slept, so there is only an end to tell."""
        for dependency in (
            *_FROM_THE_EXCHANGE,
            Dependency.COMMANDS,
        ):  # their connections get time to come back
            self._outages.postpone(dependency)
        missed = "No target, trail or signal was watched meanwhile."
        text = f"⚠️ This machine slept for {duration(slept)}\n{missed}"
        await self._store.outbox.post(Notice("sleep", text))

    async def _check_market(self) -> None:
        feed, settings = self._feed, self._config.settings
        positions = await self._store.ledger.active()
        # A position on a halted pair has had its own notice.
        halted = {position.pair for position in positions if position.untradable}
        pairs = [*(position.pair for position in positions), *settings.pairs, *self._price_watch.pairs()]
        faults = {str(pair): feed.price_fault(pair) for pair in pairs if pair not in halted}
        self._report(Dependency.PRICES, faults)

        candles: dict[str, str | None] = {}
        unpriced = {outage.subject for outage in self._outages.current(Dependency.PRICES)}
        unpriced.update(map(str, halted))
        for pair, timeframe, seen in await self._candles_needed(positions):
            known = self._outages.find(Dependency.CANDLES, str(pair))
            if str(pair) not in unpriced or (known and known.told):  # or one outage would be told twice
                fault = (
                    "" if seen >= timeframe.floor(self._clock.now()) else feed.candle_fault(pair, timeframe)
                )
                candles[str(pair)] = candles.get(str(pair)) or fault
        self._report(Dependency.CANDLES, candles)
        if unpriced.issuperset(map(str, settings.pairs)):
            self._outages.postpone(Dependency.CLOCK)

    async def _candles_needed(self, positions: list[Position]) -> list[tuple[Pair, Timeframe, datetime]]:
        """For signals and for strategies' exits, each with the latest close that has been seen."""
        scans, needed = await self._store.scans.latest(), []
        for strategy, pair in product(self._strategies.enabled(), self._config.settings.pairs):
            scan = scans.get((strategy.name, pair))
            needed.append((pair, strategy.timeframe, scan.candle if scan else EPOCH))
        for position in positions:
            if rule := position.exits.rule:
                needed.append(
                    (position.pair, Timeframe.parse(rule.timeframe), max(rule.latest.at, position.opened_at))
                )
        return needed

    def _check_feeds(self) -> None:
        calendar = {"": self._calendar.outlook().unknown} if self._config.settings.calendar_url else {}
        self._report(Dependency.CALENDAR, calendar)
        news = [trouble for name, trouble in self._news.troubles().items() if name != FEAR_GREED]
        # One feed that answers is enough.
        self._report(Dependency.NEWS, {"": news[0] if all(news) else ""} if news else {})

    async def _check_models(self) -> None:
        """By the calls that were made anyway: a call for the sake of checking would cost money."""
        watched = *PANEL, SECOND_LOOK.name
        used = {str(self._runner.policy.endpoints[name]) for name in watched if not self._runner.off(name)}
        latest = await self._store.calls.latest_failures(watched) if used else {}
        self._report(Dependency.MODELS, {model: latest.get(model) for model in sorted(used)})

    def _report(self, dependency: Dependency, causes: Mapping[str, str | None]) -> None:
        """`causes` has every subject in use: "" for a dependency that has only one."""
        self._outages.keep_only(dependency, causes)
        for subject, cause in causes.items():
            self._outages.report(dependency, cause, subject)

    async def _told_elsewhere(self, dependency: Dependency) -> bool:
        if dependency not in _FROM_THE_EXCHANGE:
            return dependency is Dependency.JOB  # straight to the chat, as the fault may be the outbox's
        if self._reconciliation.exchange_is_away():
            self._outages.postpone(dependency)
            return True
        # Reconciliation is about to tell of it.
        return await self._reconciler.outage() is not None

    async def _tell(self, begun: list[DependencyOutage], ended: list[DependencyOutage]) -> None:
        notices = [await self._lost_notice(begun)] if begun else []
        notices += [self._back_notice(ended)] if ended else []
        wanted, table = self._outages.stored(begun, ended), self._store.told_outages
        if not notices and wanted == set(table.all()):
            return
        async with self._store.transaction():
            for outage in set(table.all()) - wanted:
                await table.remove(outage)
            for outage in wanted - set(table.all()):
                await table.put(outage)
            for notice in notices:
                await self._store.outbox.post(notice)
        self._outages.mark_told(begun)
        self._outages.mark_ended(ended)
        for notice in notices:
            log.warning("%s", " · ".join(notice.text.splitlines()[:2]))

    async def _lost_notice(self, outages: list[DependencyOutage]) -> Notice:
        first, subjects = outages[0], {outage.subject for outage in outages}
        effect, urgency = WORDING[first.dependency].effect, WORDING[first.dependency].urgency
        since = self._config.local(min(outage.since for outage in outages))
        waiting = [f"#{p.id}" for p in await self._store.ledger.active() if str(p.pair) in subjects]
        if waiting and first.dependency is Dependency.PRICES:
            live = self._config.settings.mode == "live"
            stops = "Stops stay on the exchange." if live else "So do paper stops."
            effect, urgency = f"Targets and trails of {', '.join(waiting)} wait. {stops}", Urgency.ALERT
        if first.dependency is Dependency.PRICES and subjects & set(map(str, self._price_watch.pairs())):
            effect += "\nPrice alerts and armed plans wait, and then catch up from the candles."
        icon = "🚨" if urgency is Urgency.ALERT else "⚠️"
        text = f"{icon} {headline(outages)}\nSince {since}: {sanitize(first.cause, 240)}\n{effect}"
        return Notice(f"{first.dependency} lost", text, None, urgency, (Button("Status", "status"),))

    def _back_notice(self, outages: list[DependencyOutage]) -> Notice:
        first = outages[0]
        wording, span = WORDING[first.dependency], (first.well_since or self._clock.now()) - first.since
        lasted = wording.lasted.format(span=duration(span), since=self._config.local(first.since))
        urgency = max(wording.urgency, Urgency.NORMAL)
        text = f"✅ {headline(outages, back=True)}\n{lasted}"
        return Notice(f"{first.dependency} back", text, None, urgency)
