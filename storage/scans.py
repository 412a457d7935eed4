"""What the latest look at each pair found."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from market.clock import from_ms
from market.pairs import Pair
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
        scans = (
            Scan(Pair.parse(pair), from_ms(candle), from_ms(at), Denial(gate, reason))
            for pair, candle, at, gate, reason in await self._db.rows(sql, self._account)
        )
        return {scan.pair: scan for scan in scans}
