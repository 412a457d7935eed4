"""The path of each closed trade, and which trades still wait for theirs."""

import json
from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal

from market.clock import from_ms
from market.pairs import Pair
from market.text import plain
from storage.db import Row
from storage.errors import decoding
from storage.table import Codec, Table, field_names
from trading.analytics.lessons import Alternatives, Remedy
from trading.analytics.post_mortem import PostMortem
from trading.analytics.shadow_book import EntryFeatures

_CODEC = Codec("post_mortems", PostMortem, field_names(PostMortem))


class PostMortems(Table):
    async def get(self, trade: int) -> PostMortem | None:
        rows = await self._db.rows("SELECT * FROM post_mortems WHERE id = ?", trade)
        return _CODEC.read(rows[0]) if rows else None

    async def all(self) -> list[PostMortem]:
        return await self._db.scan(lambda rows: list(map(_CODEC.read, rows)), "SELECT * FROM post_mortems")

    async def save(self, trade: int, closed_at: datetime, found: PostMortem) -> None:
        """Nothing is kept of a trade that has been reopened while its candles were read."""
        row = _CODEC.values(found)
        row |= {
            name: plain(price) for name, price in row.items() if isinstance(price, Decimal)
        }  # as exported
        async with self._db.transaction():
            if await self._db.value("SELECT 1 FROM trades WHERE id = ? AND closed_at = ?", trade, closed_at):
                await self._db.upsert("post_mortems", {"id": trade} | row)

    async def due(self, count: int) -> dict[int, int]:
        """The trades whose turn has come, each with its failures in a row."""
        sql = """SELECT id, failures FROM post_mortems_due
            WHERE account = ? AND due_at <= ? ORDER BY due_at LIMIT ?"""
        return dict(map(tuple, await self._db.rows(sql, self._account, self._clock.now(), count)))

    async def postpone(self, trade: int, until: datetime, failures: int = 0) -> None:
        sql = "UPDATE post_mortems_due SET due_at = ?, failures = ? WHERE id = ?"
        await self._db.rows(sql, until, failures, trade)

    async def finish(self, trade: int) -> None:
        await self._db.rows("DELETE FROM post_mortems_due WHERE id = ?", trade)

    async def awaited(self) -> set[int]:
        """The trades whose review waits for what price does next."""
        sql = "SELECT id FROM to_review r JOIN post_mortems_due ON id = card WHERE r.account = ?"
        return {trade for (trade,) in await self._db.rows(sql, self._account)}

    async def alternatives(self, since: datetime) -> list[Alternatives]:
        """Of the trades that were opened since then."""
        sql = """SELECT id, t.opened_at, t.pair, setup, r_multiple, wider_stop_r, early_profit_r,
                json_extract(body, '$.regime'), json_extract(body, '$.readings')
            FROM trades t JOIN post_mortems USING (id) JOIN proposals USING (id)
            WHERE t.account = ? AND t.opened_at >= ? AND wider_stop_r IS NOT NULL"""
        return await self._db.scan(_alternatives, sql, self._account, since)


def _alternatives(rows: Iterable[Row]) -> list[Alternatives]:
    found = []
    for key, at, pair, setup, r, wider, early, regime, readings in rows:
        with decoding("post_mortems", key):
            features = EntryFeatures(Pair.parse(pair).base, regime, setup, json.loads(readings))
            gains = {Remedy.WIDER_STOP: wider - float(r), Remedy.EARLY_PROFIT: early - float(r)}
            found.append(Alternatives(from_ms(at), features, gains))
    return found
