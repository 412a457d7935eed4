"""What each strategy found at each look at a pair: the latest, and those of the past 30 days."""

from collections.abc import Iterable
from datetime import datetime
from itertools import chain

from market.clock import from_ms
from market.pairs import Pair
from storage.db import Row
from storage.errors import decoding
from storage.table import Table
from trading.model.plan import Denial
from trading.model.proposal import Scan


class Scans(Table):
    _latest: dict[tuple[str, Pair], Scan] | None = None  # kept in memory, since the cycle asks every second

    async def record(self, scans: Iterable[Scan]) -> None:
        """In one statement, which needs no transaction around it."""
        if new := {(scan.strategy, scan.pair): scan for scan in scans}:
            rows = (
                (self._account, s.pair, s.candle, s.at, s.outcome.rule, s.outcome.reason, s.strategy)
                for s in new.values()
            )
            sql = "INSERT OR REPLACE INTO scans VALUES " + ", ".join(["(?, ?, ?, ?, ?, ?, ?)"] * len(new))
            await self._db.rows(sql, *chain.from_iterable(rows))
            self._latest = await self.latest() | new

    async def latest(self) -> dict[tuple[str, Pair], Scan]:
        """By the strategy's name and the pair."""
        if self._latest is None:
            sql = "SELECT pair, candle, at, gate, reason, strategy FROM scans WHERE account = ?"
            scans = [_scan("scans", row) for row in await self._db.rows(sql, self._account)]
            self._latest = {(scan.strategy, scan.pair): scan for scan in scans}
        return self._latest

    async def history(self, since: datetime, pair: Pair | None = None, limit: int = 200) -> list[Scan]:
        """Newest first."""
        rows = await self._db.rows(
            """SELECT pair, candle, at, gate, reason, strategy FROM past_scans
            WHERE account = ? AND at >= ? AND pair = coalesce(?, pair) ORDER BY at DESC LIMIT ?""",
            *(self._account, since, pair, limit),
        )
        return [_scan("past_scans", row) for row in rows]


def _scan(table: str, row: Row) -> Scan:
    pair, candle, at, gate, reason, strategy = row
    with decoding(table, pair):
        return Scan(strategy, Pair.parse(pair), from_ms(candle), from_ms(at), Denial(gate, reason))
