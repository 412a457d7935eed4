"""Hourly rate limits that outlive the process."""

from datetime import datetime, timedelta

from market.clock import from_ms
from storage.table import Table

HOUR = timedelta(hours=1)


class Rates(Table):
    async def take(self, name: str, per_hour: int) -> datetime | None:
        """Uses one up, or says when the next will be free."""
        now = self._clock.now()
        async with self._db.transaction():
            await self._db.rows("DELETE FROM uses WHERE at <= ?", now - HOUR)
            sql = "SELECT at FROM uses WHERE name = ? ORDER BY at DESC LIMIT 1 OFFSET ?"
            if (oldest := await self._db.value(sql, name, per_hour - 1)) is not None:
                return from_ms(oldest) + HOUR
            await self._db.rows("INSERT INTO uses VALUES (?, ?)", name, now)
        return None
