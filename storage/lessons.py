"""What the Reviewer has learned from closed trades."""

from dataclasses import dataclass

from storage.table import Table


@dataclass(frozen=True)
class Lesson:
    card: int
    kind: str
    regime: str
    text: str


class Lessons(Table):
    async def unreviewed(self) -> list[int]:
        sql = """SELECT id FROM positions WHERE account = ? AND stage = 'closed'
            AND id NOT IN (SELECT card FROM reviews) ORDER BY id DESC LIMIT 3"""
        return [key for (key,) in await self._db.rows(sql, self._account)]

    async def add(self, card: int, lessons: list[Lesson]) -> None:
        async with self._db.transaction():
            await self._db.rows("INSERT INTO reviews VALUES (?)", card)
            await self._db.many(
                "INSERT INTO lessons (at, card, kind, regime, text) VALUES (?, ?, ?, ?, ?)",
                ((self._clock.now(), card, lesson.kind, lesson.regime, lesson.text) for lesson in lessons),
            )

    async def latest(self, count: int) -> list[Lesson]:
        sql = "SELECT card, kind, regime, text FROM lessons ORDER BY id DESC LIMIT ?"
        return [Lesson(*row) for row in await self._db.rows(sql, count)]
