"""Each second look at an open position, and how its advice turned out."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal
from enum import StrEnum

from market.clock import from_ms
from storage.db import Row
from storage.errors import decoding
from storage.table import Codec, Table
from trading.analytics.evidence import Estimate, Sample, mean_of
from trading.model.proposal import new_token
from trading.risk.adjustment import Adjustment
from trading.simulation.adjusted_trade import AdjustedTrade


class Occasion(StrEnum):
    REQUEST = "request"
    DAILY = "daily"
    HEADLINE = "headline"


@dataclass(frozen=True)
class SecondLook:
    """`quantity` and `entries` are the position's as the agent saw it. Without `advice`, it gave no answer.

    Its button carries `token`, so that one from another database can never match.
    """

    position: int
    at: datetime
    occasion: Occasion
    quantity: Decimal
    entries: int
    alarms: tuple[str, ...]  # the alarming headlines of that time
    advice: Adjustment | None = None
    told: bool = False
    claimed_at: datetime | None = None
    id: int = 0
    token: str = field(default_factory=new_token)


_LOOK = Codec("second_looks", SecondLook, ("id", "position", "at", "claimed_at"))
_TRADE = Codec("second_looks", AdjustedTrade)


class SecondLookBook(Table):
    async def add(self, look: SecondLook, trade: AdjustedTrade | None) -> SecondLook:
        row = {"account": self._account} | _LOOK.values(look) | {"id": None, "body": _LOOK.body(look)}
        row["running"] = _TRADE.body(trade) if trade else None
        return replace(look, id=await self._db.upsert("second_looks", row, returning="id"))

    async def get(self, look_id: int) -> SecondLook | None:
        return next(iter(await self._select("id = ?", look_id)), None)

    async def of_position(self, position_id: int, since: datetime) -> list[SecondLook]:
        """Newest first."""
        return await self._select("position = ? AND at >= ? ORDER BY id DESC", position_id, since)

    async def claim(self, look: SecondLook) -> bool:
        """True only once."""
        sql = "UPDATE second_looks SET claimed_at = ? WHERE id = ? AND claimed_at IS NULL RETURNING id"
        return bool(await self._db.value(sql, self._clock.now(), look.id))

    async def running(self) -> dict[int, AdjustedTrade]:
        sql = "SELECT id, running FROM second_looks WHERE account = ? AND running IS NOT NULL"
        return {
            row["id"]: _TRADE.read(row, row["running"]) for row in await self._db.rows(sql, self._account)
        }

    async def count_running(self) -> int:
        sql = "SELECT count(*) FROM second_looks WHERE account = ? AND running IS NOT NULL"
        return int(await self._db.value(sql, self._account))

    async def note_course(self, look_id: int, course: AdjustedTrade | float | None) -> None:
        """The trade so far, its gain in R, or None if that will never be known."""
        running, gain = (_TRADE.body(course), None) if isinstance(course, AdjustedTrade) else (None, course)
        await self._db.rows(
            "UPDATE second_looks SET running = ?, gain = ? WHERE id = ?", running, gain, look_id
        )

    async def gain(self) -> Estimate:
        sql = """SELECT opened_at, gain FROM second_looks look JOIN positions ON positions.id = look.position
            WHERE look.account = ? AND gain IS NOT NULL"""
        return await self._db.scan(_mean_gain, sql, self._account)

    async def _select(self, where: str, *values: object) -> list[SecondLook]:
        sql = f"SELECT id, position, at, claimed_at, body FROM second_looks WHERE account = ? AND {where}"
        return [_LOOK.read(row, row["body"]) for row in await self._db.rows(sql, self._account, *values)]


def _mean_gain(rows: Iterable[Row]) -> Estimate:
    """By the day of the entry, so that many looks at one trade do not pass for separate evidence."""
    with decoding("second_looks"):
        return mean_of([Sample(from_ms(opened_at).toordinal(), float(gain)) for opened_at, gain in rows])
