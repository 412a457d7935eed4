"""Looks back through the records for the tools and the briefing."""

from collections.abc import Sequence
from datetime import datetime

from market.clock import from_ms
from market.pairs import Pair
from storage.table import Table
from trading.model.proposal import ProposalState


class History(Table):
    async def cards(self, pairs: Sequence[Pair], before: datetime, count: int) -> list[int]:
        """The ids of the latest proposals, on these pairs or on any."""
        sql = f"""SELECT id FROM proposals
            WHERE account = ? AND created_at < ? {_among(pairs)} ORDER BY id DESC LIMIT ?"""
        return [key for (key,) in await self._db.rows(sql, self._account, before, *pairs, count)]

    async def scans(
        self, pairs: Sequence[Pair], since: datetime, until: datetime, count: int
    ) -> list[tuple[datetime, str, str]]:
        """The time, pair and reason of the latest scans, on these pairs or on any."""
        sql = f"""SELECT at, pair, reason FROM past_scans
            WHERE account = ? AND at >= ? AND at < ? {_among(pairs)} ORDER BY at DESC LIMIT ?"""
        rows = await self._db.rows(sql, self._account, since, until, *pairs, count)
        return [(from_ms(at), pair, reason) for at, pair, reason in rows]

    async def since(self, state: ProposalState, moment: datetime) -> list[int]:
        sql = "SELECT id FROM proposals WHERE account = ? AND state = ? AND created_at >= ? ORDER BY id"
        return [key for (key,) in await self._db.rows(sql, self._account, state.value, moment)]

    async def events(self, before: datetime, count: int) -> list[tuple[datetime, str]]:
        """The latest journal entries about no proposal: pauses, breakers, outages and changed settings."""
        sql = """SELECT at, text FROM journal WHERE account = ? AND card IS NULL AND at < ?
            ORDER BY id DESC LIMIT ?"""
        return [(from_ms(at), text) for at, text in await self._db.rows(sql, self._account, before, count)]


def _among(pairs: Sequence[Pair]) -> str:
    return f"AND pair IN ({', '.join('?' * len(pairs))})" if pairs else ""
