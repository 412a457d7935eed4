"""Looks back through the records for `/ask` and the briefing."""

from collections.abc import Sequence
from datetime import datetime

from market.clock import from_ms
from market.pairs import Pair
from storage.cards import CardState
from storage.table import Table


class History(Table):
    async def cards(self, pairs: Sequence[Pair], before: datetime, count: int) -> list[int]:
        """The latest, on these pairs or on any."""
        among = f"AND pair IN ({', '.join('?' * len(pairs))})" if pairs else ""
        sql = f"SELECT id FROM cards WHERE account = ? AND created_at < ? {among} ORDER BY id DESC LIMIT ?"
        return [key for (key,) in await self._db.rows(sql, self._account, before, *pairs, count)]

    async def since(self, state: CardState, moment: datetime) -> list[int]:
        sql = "SELECT id FROM cards WHERE account = ? AND state = ? AND created_at >= ? ORDER BY id"
        return [key for (key,) in await self._db.rows(sql, self._account, state.value, moment)]

    async def events(self, before: datetime, count: int) -> list[tuple[datetime, str]]:
        """The latest that belong to no card: pauses, breakers, outages and changed settings."""
        sql = """SELECT at, text FROM journal WHERE account = ? AND card IS NULL AND at < ?
            ORDER BY id DESC LIMIT ?"""
        return [(from_ms(at), text) for at, text in await self._db.rows(sql, self._account, before, count)]
