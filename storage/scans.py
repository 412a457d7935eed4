"""What each look at a pair found: the latest, and those of the past 30 days."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from market.clock import from_ms
from market.pairs import Pair
from storage.db import Row
from storage.table import Table
from trading.values import Denial


@dataclass(frozen=True)
class Scan:
    """`candle` is the close that was looked at. `outcome` is the gate that stopped the pair, or its card."""

    pair: Pair
    candle: datetime
    at: datetime
    outcome: Denial


class Scans(Table):
    async def record(self, scans: Iterable[Scan]) -> None:
        await self._db.many(
            "INSERT OR REPLACE INTO scans VALUES (?, ?, ?, ?, ?, ?)",
            ((self._account, s.pair, s.candle, s.at, s.outcome.rule, s.outcome.reason) for s in scans),
        )

    async def latest(self) -> dict[Pair, Scan]:
        sql = "SELECT pair, candle, at, gate, reason FROM scans WHERE account = ?"
        return {scan.pair: scan for scan in map(_scan, await self._db.rows(sql, self._account))}

    async def history(self, since: datetime, pair: Pair | None = None, limit: int = 200) -> list[Scan]:
        """Newest first."""
        rows = await self._db.rows(
            """SELECT pair, candle, at, gate, reason FROM past_scans
            WHERE account = ? AND at >= ? AND pair = coalesce(?, pair) ORDER BY at DESC LIMIT ?""",
            *(self._account, since, pair, limit),
        )
        return list(map(_scan, rows))


def _scan(row: Row) -> Scan:
    pair, candle, at, gate, reason = row
    return Scan(Pair.parse(pair), from_ms(candle), from_ms(at), Denial(gate, reason))
