"""The settings in force. A change from the chat is checked, applied at once, recorded and kept.

The owner's latest word wins. A change outlives restarts until it is reset, or until that same setting is
edited in the environment. Each account has its own, so that a limit loosened on paper never reaches live.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal

from agents.runtime.runner import Runner
from bot.settings.baseline import AGENT_MODELS, UNSET, Baseline, written
from bot.settings.loading import value_of
from bot.settings.pair_list import PairList, Top
from bot.settings.schema import Settings
from market.clock import Clock
from market.data.feed import Feed
from market.errors import UserError
from market.pairs import Pair
from storage.errors import Unreadable, decoding
from storage.state import Override, Ranking
from storage.store import Store
from trading.model.notices import Notice, Urgency

_DECIMALS = 4


@dataclass
class Config:
    _store: Store
    _clock: Clock
    _feed: Feed
    _runner: Runner
    baseline: Baseline
    settings: Settings  # replaced by each change, so read it afresh

    @property
    def currency(self) -> str:
        """That of the books. It is fixed at start."""
        return self.settings.currency

    def current(self, name: str) -> str:
        return self.overrides().get(name) or self.baseline.text(name)

    def overrides(self) -> dict[str, str]:
        return {override.name: override.value for override in self._store.overrides.all()}

    async def change(self, name: str, text: str | None) -> None:
        """None, or the environment's own value, goes back to following the environment."""
        usual = self.baseline.text(name)
        value = usual if text is None else tidy(name, text)
        async with self._store.transaction():
            before = self.current(name)
            wanted = self.overrides() | {name: value}
            if value == usual:
                del wanted[name]
            settings, policy = self.baseline.changed(wanted)
            table = self._store.overrides
            await (table.put if name in wanted else table.remove)(Override(name, value, usual))
            if value != before:
                await self._store.outbox.record("setting", f"{name}: {before} → {value}")
        self.settings, self._runner.policy = self._ranked(settings), policy

    async def set_pairs(self, wanted: PairList) -> None:
        """Only pairs that the exchange lists and quotes. The cheap checks come before asking it."""
        self.baseline.changed({"pairs": str(wanted)})
        for pair in wanted.named:
            if pair not in self.settings.pairs:
                await self._feed.instrument(pair)
                await self._feed.quote(pair)
        await self.change("pairs", str(wanted))

    async def add_pairs(self, added: Sequence[Pair], top: Top | None = None) -> None:
        """Naming a pair of the top keeps it on the desk whatever its rank."""
        now = self.settings.pairs
        for pair in added:
            if pair in now.named:
                raise UserError(f"{pair} is already on the desk.")
        await self.set_pairs(PairList((*now.named, *added), top or now.top))

    async def remove_pairs(self, removed: Sequence[Pair], *, top: bool = False) -> None:
        now = self.settings.pairs
        for pair in removed:
            if now.top and pair not in now.named:
                rest = (
                    f"/mute {pair.base.lower()} rests it, and /pairs remove top{now.top.count} drops them all"
                )
                raise UserError(f"{pair} is followed as one of the top {now.top.count}. {rest}.")
        if not (
            left := PairList((pair for pair in now.named if pair not in removed), None if top else now.top)
        ):
            raise UserError("The desk needs at least one pair. /pause stops entries.")
        await self.change("pairs", str(left))

    def ranking(self) -> Ranking | None:
        """The latest one of the market whose top is followed."""
        top = self.settings.pairs.top
        return self._store.rankings.get(top.market) if top else None

    def follow_ranking(self) -> None:
        self.settings = self._ranked(self.settings)

    def _ranked(self, settings: Settings) -> Settings:
        """With the pairs of the stored ranking. Until there is one, those followed so far stand in."""
        if (top := settings.pairs.top) is None:
            return settings
        before, ranking = self.settings.pairs, self._store.rankings.get(top.market)
        so_far = [p for p in before.ranked or before if replace(top.stand_in, base=p.base) == p]
        pairs = settings.pairs.following(ranking.pairs if ranking else so_far)
        return settings.model_copy(update={"pairs": pairs})

    async def resume_overrides(self) -> None:
        """At start. One that can no longer stand is dropped, and the owner is told."""
        for override in self._store.overrides.all():
            try:
                _require_readable(self.baseline, override)
            except Unreadable as error:
                await self._pause_for(override, error)
        standing, lapsed = standing_overrides(self.baseline, self._store.overrides.all())
        settings, self._runner.policy = self.baseline.changed(standing)
        self.settings = self._ranked(settings)
        for override, why in lapsed.items():
            text = f"⚙️ {override.name} is now {self.baseline.text(override.name)}\n{why}"
            async with self._store.transaction():
                await self._store.overrides.remove(override)
                await self._store.outbox.post(Notice("setting", text))

    async def _pause_for(self, damaged: Override, error: Unreadable) -> None:
        """What takes its place may be looser, so entries wait for the owner. Exits need the desk to start."""
        store, why = self._store, f"as your {damaged.name} was lost"
        text = f"⏸ Entries are paused {why}\nSet it again in /settings, then /resume.\n{error}"
        async with store.transaction():
            await store.overrides.remove(damaged)
            await store.state.update(replace(store.state.now, paused=why))
            await store.outbox.post(Notice("pause", text, urgency=Urgency.ALERT))

    def spelt_out(self, pair: Pair) -> str:
        """For a button's command. Off the desk's list, a spot pair's name could be read as the perpetual."""
        return str(pair) if pair.perpetual or pair in self.settings.pairs else f"{pair}-spot"

    def in_zone(self, moment: datetime) -> datetime:
        return moment.astimezone(self.settings.timezone)

    def local(self, moment: datetime) -> str:
        """The time in the owner's zone, with the day if it is not today."""
        there, today = self.in_zone(moment), self.in_zone(self._clock.now()).date()
        return there.strftime("%H:%M" if there.date() == today else "%d %b %H:%M")

    def is_quiet(self) -> bool:
        return self.in_zone(self._clock.now()).time() in self.settings.quiet_hours


def tidy(name: str, text: str) -> str:
    """The value in its one spelling. Raises `UserError` if start-up would refuse it."""
    value = value_of("model" if name in AGENT_MODELS else name, text)
    if isinstance(value, Decimal) and value != round(value, _DECIMALS):
        raise UserError(f"Write at most {_DECIMALS} decimals.")
    return written(value)


def standing_overrides(
    baseline: Baseline, kept: Iterable[Override]
) -> tuple[dict[str, str], dict[Override, str]]:
    """Of the kept changes, the values that still hold, and why each of the others does not."""
    standing, lapsed = dict[str, str](), dict[Override, str]()
    for override in kept:
        _require_readable(baseline, override)
        try:
            if baseline.text(override.name) != override.replaces:
                raise UserError("It has since been edited in .env.")
            baseline.changed(standing | {override.name: override.value})
            standing[override.name] = override.value
        except UserError as error:
            lapsed[override] = f"You had set {override.value} from the chat. {error}"
    return standing, lapsed


def _require_readable(baseline: Baseline, override: Override) -> None:
    """Both of its values were valid when they were stored."""
    with decoding("overrides", override.name):
        try:
            field = "model" if override.name in AGENT_MODELS else override.name
            value_of(field, override.value)
            if override.replaces not in (UNSET, baseline.text(override.name)):
                value_of(field, override.replaces)
        except UserError as error:
            raise ValueError(error) from error
