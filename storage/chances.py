"""The shadow book's rows."""

import asyncio
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from pydantic import TypeAdapter

from market.clock import EPOCH, Clock
from storage.db import Database
from storage.table import Table
from trading.outcome import Outcome
from trading.scorecard import Scores, scores
from trading.shadow import Chance


@dataclass(frozen=True)
class Leg:
    """A plan still being followed. `fills` names the results of the chance that it will give."""

    fills: tuple[str, ...]
    outcome: Outcome
    stake: Decimal


@dataclass(frozen=True)
class Running:
    id: int
    chance: Chance
    legs: tuple[Leg, ...]


_CHANCE, _LEGS = TypeAdapter(Chance), TypeAdapter(tuple[Leg, ...])


class Chances(Table):
    def __init__(self, db: Database, account: str, clock: Clock) -> None:
        super().__init__(db, account, clock)
        self._scores: dict[int, Scores] = {}

    async def add(self, chance: Chance, legs: tuple[Leg, ...]) -> None:
        await self._db.rows(
            "INSERT INTO chances (account, card, pair, at, missed, body, running) VALUES (?,?,?,?,?,?,?)",
            *(
                self._account,
                chance.card,
                chance.pair,
                chance.at,
                bool(chance.stopped_by),
                *_bodies(chance, legs),
            ),
        )

    async def update(self, rows: list[Running]) -> None:
        await self._db.many(
            "UPDATE chances SET body = ?, running = ? WHERE id = ?",
            ((*_bodies(row.chance, row.legs), row.id) for row in rows),
        )
        self._scores = {}

    async def scores(self, slots: int) -> Scores:
        """Kept until the book is next followed: a chance that has just been added has no result."""
        known = self._scores  # an update meanwhile replaces it, and so drops what was read before
        if slots not in known:
            known[slots] = await asyncio.to_thread(scores, await self.since(), slots)
        return known[slots]

    async def unbooked_cards(self) -> list[int]:
        """Cards whose fate is settled and that are not in the book yet."""
        sql = """SELECT id FROM cards WHERE account = ? AND state NOT IN ('analysing', 'pending')
            AND NOT EXISTS (SELECT 1 FROM chances WHERE card = cards.id) ORDER BY id"""
        return [key for (key,) in await self._db.rows(sql, self._account)]

    async def running(self) -> list[Running]:
        sql = "SELECT id, body, running FROM chances WHERE account = ? AND running IS NOT NULL"
        return [
            Running(key, _CHANCE.validate_json(body), _LEGS.validate_json(legs))
            for key, body, legs in await self._db.rows(sql, self._account)
        ]

    async def count_running(self) -> int:
        sql = "SELECT count(*) FROM chances WHERE account = ? AND running IS NOT NULL"
        return int(await self._db.value(sql, self._account))

    async def of_card(self, card: int) -> Chance | None:
        body = await self._db.value("SELECT body FROM chances WHERE card = ?", card)
        return _CHANCE.validate_json(body) if body else None

    async def since(self, moment: datetime = EPOCH) -> list[Chance]:
        """Oldest first."""
        sql = "SELECT body FROM chances WHERE account = ? AND at >= ? ORDER BY at, id"
        rows = await self._db.rows(sql, self._account, moment)
        return await asyncio.to_thread(lambda: [_CHANCE.validate_json(body) for (body,) in rows])


def _bodies(chance: Chance, legs: tuple[Leg, ...]) -> tuple[str, str | None]:
    return _CHANCE.dump_json(chance).decode(), _LEGS.dump_json(legs).decode() if legs else None
