"""The shadow book's rows."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import TypeVar

from market.clock import EPOCH, Clock
from market.errors import Unavailable
from market.pairs import Pair
from market.runtime.worker import Worker
from storage.db import Database, Row, scan_file
from storage.table import Codec, Table
from trading.analytics.scorecard import Scores, scores
from trading.analytics.shadow_book import ShadowTrade
from trading.simulation.simulated_trade import SimulatedTrade
from trading.simulation.waiting_trade import WaitingTrade

T = TypeVar("T")

LONG_BOOK = 15_000  # shadow trades, of 3 kB each once read: a longer book is read in a worker process
_WORKER = Worker(cpu_seconds=120, megabytes=1000, idle_seconds=0)


@dataclass(frozen=True)
class Leg:
    """A plan still being followed. `courses` names the fields of the shadow trade that its end will fill."""

    courses: tuple[str, ...]
    trade: SimulatedTrade | WaitingTrade
    stake: Decimal


@dataclass(frozen=True)
class RunningShadow:
    id: int
    shadow: ShadowTrade
    legs: tuple[Leg, ...]


_SHADOW, _LEGS = Codec("shadow_trades", ShadowTrade), Codec("shadow_trades", tuple[Leg, ...])


class ShadowBook(Table):
    def __init__(self, db: Database, account: str, clock: Clock) -> None:
        super().__init__(db, account, clock)
        self._scores: dict[tuple[str, int], Scores | Unavailable] = {}
        self._scoring = asyncio.Lock()

    async def add(self, shadow: ShadowTrade, legs: tuple[Leg, ...]) -> None:
        body, running = _bodies(shadow, legs)
        row = {"account": self._account, "card": shadow.card, "pair": shadow.pair, "at": shadow.at}
        row |= {"missed": bool(shadow.stopped_by), "caller": shadow.caller, "body": body, "running": running}
        await self._db.upsert("shadow_trades", row)

    async def update(self, rows: list[RunningShadow]) -> None:
        await self._db.many(
            "UPDATE shadow_trades SET body = ?, running = ? WHERE id = ?",
            ((*_bodies(row.shadow, row.legs), row.id) for row in rows),
        )
        self._scores = {}

    async def scores(self, currency: str, slots: int) -> Scores:
        """Cached until the next `update`: a trade that has just been added has no result."""
        async with self._scoring:
            known = self._scores  # an update meanwhile replaces it, and so drops what was read before
            if (key := (currency, slots)) not in known:
                try:
                    known[key] = await self.evaluate(partial(scores, slots=slots), currency=currency)
                except Unavailable as error:  # or it would be tried again every minute
                    known[key] = error
        if isinstance(found := known[key], Unavailable):
            raise Unavailable(f"the shadow book cannot be scored, as {found}")
        return found

    async def evaluate(
        self, function: Callable[[list[ShadowTrade]], T], since: datetime = EPOCH, currency: str | None = None
    ) -> T:
        """What `function` makes of the shadow trades, oldest first. It and its result must pickle."""
        fold, values = partial(_applied, function), (self._account, since, currency)
        rows = "FROM shadow_trades WHERE account = ? AND at >= ? AND currency = coalesce(?, currency)"
        sql = f"SELECT id, body {rows} ORDER BY at, id"
        if await self._db.value(f"SELECT 1 {rows} LIMIT 1 OFFSET ?", *values, LONG_BOOK):
            return await _WORKER.run(scan_file, self._db.path.absolute(), fold, sql, values)
        return await self._db.scan(fold, sql, *values)

    async def unbooked_cards(self, currency: str) -> list[int]:
        """Settled proposals that are not in the book yet. Only in the capital's currency, as stakes are."""
        sql = """SELECT id FROM proposals WHERE account = ? AND currency = ?
            AND state NOT IN ('analysing', 'pending', 'armed') AND (state != 'failed' OR caller IS NOT NULL)
            AND NOT EXISTS (SELECT 1 FROM shadow_trades WHERE card = proposals.id) ORDER BY id"""
        return [key for (key,) in await self._db.rows(sql, self._account, currency)]

    async def running(self) -> list[RunningShadow]:
        sql = "SELECT id, body, running FROM shadow_trades WHERE account = ? AND running IS NOT NULL"
        return [
            RunningShadow(row["id"], _SHADOW.read(row, row["body"]), _LEGS.read(row, row["running"]))
            for row in await self._db.rows(sql, self._account)
        ]

    async def count_running(self, currency: str) -> int:
        sql = "SELECT count(*) FROM shadow_trades WHERE account = ? AND currency = ? AND running IS NOT NULL"
        return int(await self._db.value(sql, self._account, currency))

    async def has_denied(self, caller: str, pair: Pair, since: datetime) -> bool:
        """Whether a call of theirs on that pair has been booked without a card since then."""
        sql = """SELECT 1 FROM shadow_trades
            WHERE account = ? AND currency = ? AND caller = ? AND card IS NULL AND pair = ? AND at >= ?"""
        return bool(await self._db.value(sql, self._account, pair.quote, caller, pair, since))

    async def of_card(self, card: int) -> ShadowTrade | None:
        rows = await self._db.rows("SELECT id, body FROM shadow_trades WHERE card = ?", card)
        return _SHADOW.read(rows[0], rows[0]["body"]) if rows else None


def _applied(function: Callable[[list[ShadowTrade]], T], rows: Iterable[Row]) -> T:
    return function([_SHADOW.read(row, row["body"]) for row in rows])


def _bodies(shadow: ShadowTrade, legs: tuple[Leg, ...]) -> tuple[str, str | None]:
    return _SHADOW.body(shadow), _LEGS.body(legs) if legs else None
