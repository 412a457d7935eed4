"""The audit trail, and the notices that wait to be delivered."""

import asyncio

from market.clock import Clock, from_ms
from market.runtime.secrets import redact
from storage.db import Database
from storage.errors import Unreadable, decoding
from storage.table import Codec, Table
from trading.model.notices import Button, Notice, OutboxMessage, Urgency

_BUTTONS = Codec("outbox", tuple[Button, ...])
_TRIES = 3


class Outbox(Table):
    def __init__(self, db: Database, account: str, clock: Clock) -> None:
        super().__init__(db, account, clock)
        self.posted = asyncio.Event()

    async def record(self, kind: str, text: str, card: int | None = None) -> None:
        """For the audit trail alone."""
        await self._db.upsert("journal", self._entry(kind, text, card))

    async def post(self, notice: Notice, picture: bytes | None = None) -> None:
        """For the audit trail and the owner. It commits with the caller's transaction, if there is one."""
        entry = self._entry(notice.kind, notice.text, notice.card)
        delivery = {"urgency": notice.urgency, "picture": picture, "buttons": _BUTTONS.body(notice.buttons)}
        async with self._db.transaction():
            await self._db.upsert("journal", entry)
            await self._db.upsert("outbox", entry | delivery)
        self.posted.set()

    def _entry(self, kind: str, text: str, about: int | None) -> dict[str, object]:
        now = self._clock.now()
        return {"account": self._account, "at": now, "kind": kind, "card": about, "text": redact(text)}

    async def next(self) -> OutboxMessage | None:
        """Alerts first. An alert takes its trade's earlier notices along, so that they read in order.

        One that keeps failing loses its picture, and then its place in the queue. Of one that cannot be
        read, the text still goes.
        """
        rows = await self._db.rows(
            """SELECT * FROM outbox JOIN (
                SELECT id, min(urgency) OVER (PARTITION BY coalesce(card, -id)) AS rank
                FROM outbox WHERE account = ? ORDER BY failures / ?, rank, id LIMIT 1) USING (id)""",
            *(self._account, _TRIES),
        )
        for row in rows:
            key, kind, text, urgent = row["id"], row["kind"], str(row["text"]), row["rank"] == Urgency.ALERT
            try:
                with decoding("outbox", key):
                    buttons = _BUTTONS.read(row, row["buttons"])
                    notice = Notice(kind, text, row["card"], Urgency(row["urgency"]), buttons)
                    picture = row["picture"] if row["failures"] < _TRIES - 1 else None
                    return OutboxMessage(key, from_ms(row["at"]), notice, picture, urgent)
            except Unreadable as error:
                notice = Notice(kind, f"{text}\n⚠️ {error}", row["card"], Urgency.ALERT)
                return OutboxMessage(key, self._clock.now(), notice, None, urgent)
        return None

    async def failed(self, message: OutboxMessage) -> None:
        await self._db.rows("UPDATE outbox SET failures = failures + 1 WHERE id = ?", message.id)

    async def withdraw(self, kind: str) -> None:
        """The notices of this kind that still wait. The audit trail keeps them."""
        await self._db.rows("DELETE FROM outbox WHERE account = ? AND kind = ?", self._account, kind)

    async def delivered(self, message: OutboxMessage) -> None:
        await self._db.rows("DELETE FROM outbox WHERE id = ?", message.id)
