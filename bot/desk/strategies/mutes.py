"""Pairs that rest: no strategy offers a card on them. The owner's own ideas and positions go on."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.desk.config import Config
from bot.desk.entries.cards import Cards
from market.clock import Clock
from market.pairs import Pair
from storage.state import MutedPair
from storage.store import Store
from trading.model.plan import Denial

MUTED = "muted"
LONGEST_MUTE = timedelta(days=365)


@dataclass
class Mutes:
    _store: Store
    _clock: Clock
    _config: Config
    _cards: Cards

    def all(self) -> list[MutedPair]:
        return [each for each in self._store.muted_pairs.all() if each.until > self._clock.now()]

    def denial(self, pair: Pair) -> Denial | None:
        muted = self._store.muted_pairs.get(pair)
        if muted is None or muted.until <= self._clock.now():
            return None
        return Denial(MUTED, f"You muted {pair} until {self._config.local(muted.until)}")

    async def mute(self, pair: Pair, span: timedelta) -> datetime:
        """Its signals' open cards are withdrawn. Gives the time when it ends."""
        until = self._clock.now() + span
        async with self._store.transaction():
            await self._store.muted_pairs.put(MutedPair(pair, until))
            await self._store.outbox.record("setting", f"{pair} muted until {until:%Y-%m-%d %H:%M} UTC")
            await self._cards.withdraw_signals(
                lambda card: card.pair == pair, Denial(MUTED, "You muted the pair")
            )
        return until

    async def unmute(self, pair: Pair) -> bool:
        """False if it was not muted."""
        was = self.denial(pair) is not None
        if muted := self._store.muted_pairs.get(pair):
            await self._store.muted_pairs.remove(muted)
        return was
