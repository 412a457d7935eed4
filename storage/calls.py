"""Every model call with its cost, and the replies that may be used again. Shared by all accounts."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from market.clock import from_ms
from market.runtime.secrets import redact
from storage.db import amount, total
from storage.errors import decoding
from storage.table import Table

_RECENT_CALLS = 50


@dataclass(frozen=True)
class Spending:
    agent: str
    model: str
    calls: int
    cost: Decimal
    saved: Decimal


class Calls(Table):
    async def begin(self, agent: str, model: str, card: int | None, prompt: str, reserved: Decimal) -> int:
        """The reservation counts as spent until `finish`, and for good if the process dies first."""
        row = {"at": self._clock.now(), "agent": agent, "model": model, "card": card, "prompt": prompt}
        return int(await self._db.upsert("calls", row | {"outcome": "reserved", "cost": reserved}, "id"))

    async def finish(
        self,
        call: int,
        outcome: str,
        answer: str,
        *,
        cost: Decimal = Decimal(0),
        saved: Decimal = Decimal(0),
        tokens: tuple[int, int] = (0, 0),
        seconds: float = 0,
    ) -> None:
        await self._db.rows(
            """UPDATE calls SET outcome = ?, answer = ?, cost = ?, saved = ?,
            input_tokens = ?, output_tokens = ?, seconds = ? WHERE id = ?""",
            *(outcome, redact(answer), cost, saved, *tokens, seconds, call),
        )

    async def spending(self, since: datetime) -> list[Spending]:
        rows = await self._db.rows(
            """SELECT agent, model, count(*), group_concat(cost), group_concat(saved)
            FROM calls WHERE at >= ? GROUP BY agent, model""",
            since,
        )
        return [
            Spending(agent, model, n, total("calls", cost), total("calls", saved))
            for agent, model, n, cost, saved in rows
        ]

    async def tokens(self, card: int) -> dict[str, tuple[int, int]]:
        """By agent, those read and written for one card. Its calls are among the latest."""
        sql = """SELECT agent, sum(input_tokens), sum(output_tokens) FROM calls
            WHERE id > (SELECT max(id) FROM calls) - ? AND card = ? AND input_tokens > 0 GROUP BY agent"""
        return {agent: (read, written) for agent, read, written in await self._db.rows(sql, 1000, card)}

    async def spent(self, since: datetime) -> Decimal:
        return total(
            "calls", await self._db.value("SELECT group_concat(cost) FROM calls WHERE at >= ?", since)
        )

    async def last_failure(self) -> tuple[datetime, str] | None:
        """When and why the latest request to end failed, if it did."""
        sql = """SELECT at, outcome FROM calls WHERE outcome NOT IN ('cached', 'reserved')
            ORDER BY id DESC LIMIT 1"""
        for at, outcome in await self._db.rows(sql):
            if outcome.startswith("failed: "):
                return from_ms(at), outcome.removeprefix("failed: ")
        return None

    async def latest_failures(self, agents: Collection[str]) -> dict[str, str]:
        """By model, why its latest call failed; empty if it answered. Only these agents' failures count."""
        sql = "SELECT agent, model, outcome FROM calls WHERE id > (SELECT max(id) FROM calls) - ? ORDER BY id"
        return {
            model: "" if outcome == "answered" else outcome.removeprefix("failed: ")
            for agent, model, outcome in await self._db.rows(sql, _RECENT_CALLS)
            if outcome == "answered" or (agent in agents and outcome.startswith("failed: "))
        }

    async def recall(self, key: str) -> tuple[str, Decimal] | None:
        """A stored answer, and what it cost the first time."""
        sql = "SELECT answer, cost FROM replies WHERE key = ? AND expires_at > ?"
        rows = await self._db.rows(sql, key, self._clock.now())
        with decoding("replies", key):
            return (rows[0]["answer"], amount(rows[0]["cost"])) if rows else None

    async def keep(self, key: str, answer: str, cost: Decimal, until: datetime) -> None:
        async with self._db.transaction():
            await self._db.rows("DELETE FROM replies WHERE expires_at <= ?", self._clock.now())
            sql = "INSERT OR REPLACE INTO replies VALUES (?, ?, ?, ?)"
            await self._db.rows(sql, key, until, cost, redact(answer))
