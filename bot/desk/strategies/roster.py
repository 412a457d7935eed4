"""The strategies, their switches, and the only way to ask them anything. One that fails is switched off.

A switch outlives restarts. It lapses when the strategy joins or leaves the setting, and a fault's lapses
when the strategy's file has changed.
"""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TypeVar, TypeVarTuple
from weakref import WeakKeyDictionary

from bot.desk.config import Config
from bot.desk.entries.cards import Cards
from bot.desk.strategies.host import Host
from market.analysis.study import Study, View
from market.clock import Clock, Timeframe
from market.data.feed import Feed
from market.errors import Unavailable, UserError
from market.pairs import Pair
from market.text import sanitize
from storage.state import StrategySwitch
from storage.store import Store
from trading.model.close_rule import Ruling
from trading.model.notices import Button, Notice, Urgency
from trading.model.plan import Denial
from trading.model.position import Position
from trading.strategies.base import BUILT_IN, UNEXPLAINED, NearMiss, Signal
from trading.strategies.code import StrategyFault
from trading.strategies.loaded import LoadedStrategy, loaded, rulings_until

log = logging.getLogger(__name__)

OWN_FILE = "To run your own strategy, name its file in VETODESK_STRATEGIES in .env, and restart."

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


@dataclass(frozen=True)
class Look:
    """What a strategy makes of one close. The `near_miss` is None if there is a signal."""

    strategy: LoadedStrategy
    view: View
    signal: Signal | None
    near_miss: NearMiss | None

    @property
    def pair(self) -> Pair:
        return self.view.pair

    @property
    def reason(self) -> str:
        said = self.signal or self.near_miss
        return said.reason if said else ""


@dataclass(frozen=True)
class Listed:
    """A line of the roster. A file that could not be loaded has no `strategy`, and goes by its own name."""

    name: str
    strategy: LoadedStrategy | None
    enabled: bool
    fault: str


@dataclass
class _Member:
    host: Host
    strategy: LoadedStrategy | None = None
    load_fault: str = ""
    # A replay has one study for all of history, and a live desk a new one at each close.
    signals: WeakKeyDictionary[Study, dict[int, Signal]] = field(default_factory=WeakKeyDictionary)
    near_misses: WeakKeyDictionary[Study, tuple[int, NearMiss]] = field(default_factory=WeakKeyDictionary)

    @property
    def name(self) -> str:
        source = self.host.source
        return self.strategy.name if self.strategy else "_".join(Path(source).name.lower().split())[-30:]


class Strategies:
    def __init__(self, store: Store, clock: Clock, feed: Feed, config: Config, cards: Cards) -> None:
        self._store, self._clock, self._feed, self._config, self._cards = store, clock, feed, config, cards
        self._members = [
            _Member(Host(each)) for each in dict.fromkeys((*config.settings.strategies, *BUILT_IN))
        ]
        for member in self._members:
            if isinstance(member.host.source, str):
                member.strategy = loaded(member.host.source, config.settings.timeframe)
        self._loading, self._ready = asyncio.Lock(), False

    async def load(self) -> None:
        """Loads the owner's files, once. Nothing that guards a position waits for this."""
        async with self._loading:
            if self._ready:
                return
            for member in self._members:
                if member.strategy is None:
                    with suppress(StrategyFault):
                        await self._load(member)
                    if member.load_fault:
                        await self._tell(member, member.load_fault)
                if (switch := self._store.strategy_switches.get(member.name)) and not self._switch(member):
                    await self._store.strategy_switches.remove(switch)
            self._ready = True

    def listed(self) -> list[Listed]:
        """Those of the setting, in its order, and then the other built-in ones."""
        found, desk = [], self._config.settings.timeframe
        for member in self._members:
            switch, strategy = self._switch(member), member.strategy and member.strategy.on(desk)
            enabled = switch.enabled if switch else self._in_setting(member)
            fault = member.load_fault or (switch.fault if switch else "")
            found.append(Listed(member.name, strategy, enabled and strategy is not None, fault))
        return found

    def enabled(self) -> list[LoadedStrategy]:
        return [each.strategy for each in self.listed() if each.enabled and each.strategy]

    def working(self, name: str) -> LoadedStrategy | None:
        """It may be switched off, but not by a fault."""
        return next((each.strategy for each in self.listed() if each.name == name and not each.fault), None)

    async def switch(self, name: str, *, on: bool) -> str:
        """Switching a file on reads it again. Gives the strategy's name, which a file may only now have."""
        await self.load()
        member = self._member(name)
        if on and isinstance(member.host.source, Path):
            await self._load(member)
        async with self._store.transaction():
            await self._store.strategy_switches.put(StrategySwitch(member.name, on, self._in_setting(member)))
            await self._store.outbox.record("setting", f"strategy {member.name}: {'on' if on else 'off'}")
            if not on:
                await self._withdraw(member, f"You switched {member.name} off")
        return member.name

    async def look(self, strategy: LoadedStrategy, pair: Pair, at: datetime | None = None) -> Look:
        """At the latest close, or at an earlier one. Raises `Unavailable`."""
        view = await self._feed.view(pair, strategy.timeframe, strategy.warm_up)
        view = view.study.view(at, strategy.warm_up) if at else view
        member, study = self._member(strategy.name), view.study
        if study not in member.signals:
            member.signals[study] = await self._ask(member, strategy.signals, study)
        if signal := member.signals[study].get(view.index):
            return Look(strategy, view, signal, None)
        if not strategy.explains:  # which saves a trip to its process for each pair
            return Look(strategy, view, None, UNEXPLAINED)
        if member.near_misses.get(study, (None,))[0] != view.index:
            member.near_misses[study] = view.index, await self._ask(member, strategy.near_miss, view)
        return Look(strategy, view, None, member.near_misses[study][1])

    async def looks(self, pair: Pair) -> list[Look]:
        """Of every strategy that is on and has its candles."""
        found = []
        for strategy in self.enabled():
            with suppress(Unavailable):
                found.append(await self.look(strategy, pair))
        return found

    async def rulings(self, position: Position) -> list[Ruling]:
        """For each close that its rule has not seen. Raises `Unavailable` without the candles."""
        if (rule := position.exits.rule) is None:
            return []
        if rule.strategy not in BUILT_IN:
            await self.load()
        study = (await self._feed.view(position.pair, Timeframe.parse(rule.timeframe), 1)).study
        now, about = self._clock.now(), (study, rule, position.entry, position.opened_at)
        if strategy := self.working(rule.strategy):
            with suppress(Unavailable):
                return await self._ask(self._member(strategy.name), rulings_until, now, strategy, *about)
        return rulings_until(now, None, *about)

    def _member(self, name: str) -> _Member:
        for member in self._members:
            if member.name == name.lower():
                return member
        names = ", ".join(member.name for member in self._members)
        raise UserError(f"There is no strategy {sanitize(name, 30)}, only {names}.\n{OWN_FILE}")

    def _in_setting(self, member: _Member) -> bool:
        return member.host.source in self._config.settings.strategies

    def _switch(self, member: _Member) -> StrategySwitch | None:
        switch = self._store.strategy_switches.get(member.name)
        if switch is None or switch.listed != self._in_setting(member):
            return None
        mended = switch.fault and member.strategy and switch.digest != member.strategy.code.digest
        return None if mended else switch

    async def _load(self, member: _Member) -> None:
        """One that has been loaded before stays as it was if its file no longer loads."""
        try:
            async with member.host.turn:
                strategy = await member.host.run(loaded, member.host.source, self._config.settings.timeframe)
            if member.strategy and strategy.name != member.name:
                raise StrategyFault(f"{strategy.code.label} has a new name, which takes a restart")
            if any(other is not member and other.name == strategy.name for other in self._members):
                raise StrategyFault(f"{strategy.code.label}: the name {strategy.name} is taken")
        except StrategyFault as fault:
            member.load_fault = "" if member.strategy else str(fault)
            raise
        member.strategy, member.load_fault = strategy, ""
        member.signals.clear()
        member.near_misses.clear()

    async def _ask(self, member: _Member, function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        async with member.host.turn:
            if self.working(member.name):
                try:
                    return await member.host.run(function, *arguments)
                except StrategyFault as fault:
                    await self._switch_off(member, fault)
        raise Unavailable(f"{member.name} has a fault; see /strategies")

    async def _switch_off(self, member: _Member, fault: StrategyFault) -> None:
        assert member.strategy
        log.error("The strategy %s is switched off", member.name, exc_info=fault)
        off = StrategySwitch(
            member.name, False, self._in_setting(member), str(fault), member.strategy.code.digest
        )
        async with self._store.transaction():
            await self._store.strategy_switches.put(off)
            await self._withdraw(member, f"{member.name} has a fault")
            await self._tell(member, str(fault))

    async def _withdraw(self, member: _Member, why: str) -> None:
        await self._cards.withdraw_signals(lambda card: card.strategy == member.name, Denial("strategy", why))

    async def _tell(self, member: _Member, fault: str) -> None:
        held = [p for p in await self._store.ledger.active() if p.plan.strategy == member.name]
        lines = [f"⚠️ Strategy switched off: {member.name}", f"{fault}."]
        if held:
            kept = ", ".join(f"#{position.id}" for position in held)
            lines.append(f"Stops, targets and exit lines stay as they are for {kept}.")
        again = Button("Switch it on again", f"strategies {member.name} on")
        await self._store.outbox.post(Notice("strategy", "\n".join(lines), None, Urgency.ALERT, (again,)))
