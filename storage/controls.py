"""Switches and small facts that must outlive the process."""

from market.clock import Clock
from storage.db import Database
from storage.table import Table


class Controls(Table):
    """Read from memory and written through."""

    def __init__(self, db: Database, account: str, clock: Clock) -> None:
        super().__init__(db, account, clock)
        self._values: dict[str, str] = {}

    async def load(self) -> None:
        rows = await self._db.rows("SELECT name, value FROM controls WHERE account = ?", self._account)
        self._values = {row["name"]: row["value"] for row in rows}

    def get(self, name: str) -> str | None:
        return self._values.get(name)

    def under(self, prefix: str) -> dict[str, str]:
        return {name[len(prefix) :]: value for name, value in self._values.items() if name.startswith(prefix)}

    def hold(self, name: str, value: str) -> None:
        """In memory alone, for a change too small to be worth a write."""
        self._values[name] = value

    async def set(self, name: str, value: str | None) -> None:
        """None removes it."""

        def remember() -> None:
            self._values.pop(name, None)
            if value is not None:
                self._values[name] = value

        async with self._db.transaction():
            if value is None:
                await self._db.rows(
                    "DELETE FROM controls WHERE account = ? AND name = ?", self._account, name
                )
            else:
                await self._db.rows("REPLACE INTO controls VALUES (?, ?, ?)", self._account, name, value)
            self._db.after_commit(remember)
