"""Looks back: the cards, scans, events and model bill of a period."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from market.pairs import Pair
from storage.store import Store
from trading.analytics.lessons import Lesson

_SCANS = 3000  # two whole days of one pair on the shortest candles


@dataclass
class Records:
    _store: Store

    async def cards(self, pairs: list[Pair], before: datetime, count: int) -> list[int]:
        """The ids of the latest, on these pairs or on any."""
        return await self._store.history.cards(pairs, before, count)

    async def scans(
        self, pairs: list[Pair], since: datetime, until: datetime
    ) -> list[tuple[datetime, str, str]]:
        """The time, pair and reason of each, newest first."""
        return await self._store.history.scans(pairs, since, until, _SCANS)

    async def events(self, before: datetime, count: int) -> list[tuple[datetime, str]]:
        """Pauses, breakers, outages and changed settings, newest first."""
        return await self._store.history.events(before, count)

    async def missed_r(self, card_id: int) -> float | None:
        """What a card that was not traded would have made."""
        shadow = await self._store.shadows.of_card(card_id)
        return shadow.result.r if shadow and shadow.stopped_by and shadow.result else None

    async def lessons(self) -> list[Lesson]:
        return await self._store.lessons.active()

    async def model_bill(self, since: datetime, until: datetime) -> Decimal:
        return await self._store.calls.spent(since) - await self._store.calls.spent(until)
