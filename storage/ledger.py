"""Positions with their targets, orders, fills and funding."""

import logging
from collections import defaultdict
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from datetime import datetime
from decimal import Decimal

from market.clock import Clock
from market.pairs import Pair
from storage.db import Database, Row, amount
from storage.errors import decoding
from storage.outbox import Outbox
from storage.reports import record_trade
from storage.state import Records, SentNotice, SentNotices
from storage.table import Codec, Table, field_names
from trading.model.caller import ADOPTIONS
from trading.model.ladder import Target
from trading.model.notices import Notice
from trading.model.order import Fill, Order, Stray
from trading.model.pnl import Funding
from trading.model.position import Position, Stage

log = logging.getLogger("trades")
_POSITION = Codec(
    "positions",
    Position,
    ("id", "source", "stage", "opened_at", "closed_at", "close_reason", "discrepancy", "recheck"),
    apart=("orders", "payments"),
)
_ORDER = Codec("orders", Order, field_names(Order, "pair", "side", "fills"))
_TARGET = Codec("targets", Target, field_names(Target), key=["position", "rank"])
_FILL, _FUNDING = Codec("fills", Fill, field_names(Fill)), Codec("funding", Funding, field_names(Funding))
_ACTIVE = "stage NOT IN ('closed', 'unfilled')"  # so that a damaged stage is read, and not passed over
_LEFT_TO_SETTLE = "(recheck OR discrepancy IS NOT NULL)"


class SqlLedger(Table):
    """Unfinished positions are also kept in memory, since every streamed price is checked against them."""

    def __init__(self, db: Database, account: str, clock: Clock, outbox: Outbox, sent: SentNotices) -> None:
        super().__init__(db, account, clock)
        self._outbox, self._sent = outbox, sent
        self.strays = Records(db, account, "stray_orders", Stray, nested=["order"])
        self._unfinished: dict[int, Position] | None = None
        self._realized: dict[str, Decimal] = {}  # by quote currency

    def transaction(self) -> AbstractAsyncContextManager[None]:
        return self._db.transaction()

    async def active(self) -> list[Position]:
        return [position for position in await self.unfinished() if position.active]

    async def unfinished(self) -> list[Position]:
        """The active positions, and those that have ended with something left to settle."""
        if self._unfinished is None:
            async with self._db.reading():
                found = await self._load(_ACTIVE) + await self._load(_LEFT_TO_SETTLE)
                self._unfinished = {position.id: position for position in found}
        return list(self._unfinished.values())

    async def position(self, position_id: int) -> Position | None:
        if self._unfinished and position_id in self._unfinished:
            return self._unfinished[position_id]
        return next(iter(await self._load("p.id = ?", position_id)), None)

    async def all(self) -> list[Position]:
        return await self._load("TRUE")

    async def closed_with_a_past(self, since: datetime, opened_before: datetime) -> list[Position]:
        """Of those closed since then, the ones that were opened earlier or have adopted coins."""
        sql = """SELECT id FROM trades WHERE account = ?1 AND closed_at >= ?2 AND (opened_at < ?3 OR id IN (
            SELECT coalesce(json_extract(body, '$.addition.position'), id) FROM proposals
            WHERE account = ?1 AND caller = ?4))"""
        values = self._account, since, opened_before, ADOPTIONS.key
        keys = await self._db.scan(lambda rows: [key for (key,) in rows], sql, *values)
        return await self._load(f"p.id IN ({', '.join('?' * len(keys))})", *keys) if keys else []

    async def realized(self, currency: str) -> Decimal:
        """The sum of the closed positions' P&L in one quote currency, since an account may change it."""
        if currency not in self._realized:
            sql = "SELECT id, pair, pnl FROM positions WHERE account = ? AND stage = 'closed'"
            async with self._db.reading():
                realized = Decimal(0)
                for key, pair, pnl in await self._db.rows(sql, self._account):
                    with decoding("positions", key):
                        realized += amount(pnl) if Pair.parse(pair).quote == currency else 0
                self._realized[currency] = realized
        return self._realized[currency]

    async def booked(self, pair: Pair, since: datetime) -> set[str]:
        sql = "SELECT trade_id FROM fills WHERE account = ? AND pair = ? AND at >= ?"
        return {trade_id for (trade_id,) in await self._db.rows(sql, self._account, pair, since)}

    async def post(self, notice: Notice) -> None:
        await self._outbox.post(notice)
        _log(notice)

    async def post_once(self, topic: str, pair: Pair, notice: Notice | None) -> None:
        told = self._sent.get(topic, str(pair))
        if notice and not told:
            async with self._db.transaction():
                await self._sent.put(SentNotice(topic, str(pair)))
                await self._outbox.post(notice)
        elif told and not notice:
            await self._sent.remove(told)

    async def record(self, kind: str, text: str) -> None:
        await self._outbox.record(kind, text)

    async def last_told(self, position_id: int, *kinds: str) -> str | None:
        among = ", ".join("?" * len(kinds))
        sql = f"SELECT kind FROM journal WHERE card = ? AND kind IN ({among}) ORDER BY id DESC LIMIT 1"
        return next((kind for (kind,) in await self._db.rows(sql, position_id, *kinds)), None)

    async def position_of(self, client_id: str) -> int | None:
        sql = "SELECT position FROM orders WHERE client_id = ?"
        return next((key for (key,) in await self._db.rows(sql, client_id)), None)

    async def other_accounts(self) -> list[str]:
        """The other books that have an active position."""
        sql = f"SELECT DISTINCT account FROM positions WHERE account != ? AND {_ACTIVE}"
        return [account for (account,) in await self._db.rows(sql, self._account)]

    async def save(self, position: Position, *notices: Notice, note: str = "") -> None:
        stored = self._unfinished.get(position.id) if self._unfinished else None
        known = {order.client_id: order for order in stored.orders} if stored else {}
        row = {"account": self._account, "pair": position.pair, "proposal": position.entries[0].proposal}
        row |= _POSITION.values(position) | {"body": _POSITION.body(position, without={"exits": {"targets"}})}
        row["pnl"] = _counted(position) if position.stage is Stage.CLOSED else None
        async with self._db.transaction():
            await self._db.upsert("positions", row)
            if stored is None or stored.exits.targets != position.exits.targets:
                await self._db.rows("DELETE FROM targets WHERE position = ?", position.id)
                for rank, target in enumerate(position.exits.targets):
                    key = {"position": position.id, "rank": rank}
                    await self._db.upsert("targets", key | _TARGET.values(target))
            for order in position.orders:
                if order != known.get(order.client_id):
                    await self._save_order(position.id, order)
            for payment in position.payments[len(stored.payments) if stored else 0 :]:
                await self._db.upsert("funding", {"position": position.id} | _FUNDING.values(payment))
            if position.stage is Stage.CLOSED:
                await record_trade(self._db, self._account, position)
            elif stored and stored.stage is Stage.CLOSED:  # a lost addition has turned up
                await self._db.rows(
                    "DELETE FROM trades WHERE account = ? AND id = ?", self._account, stored.id
                )
            if note:
                await self._outbox.record("managed", note, position.id)
            for notice in notices:
                await self._outbox.post(notice)
            self._db.after_commit(lambda: self._remember(position, notices))

    def _remember(self, position: Position, notices: tuple[Notice, ...]) -> None:
        stored = self._unfinished.get(position.id) if self._unfinished else None
        if self._unfinished is not None:
            self._unfinished[position.id] = position
            if not (position.active or position.recheck or position.discrepancy):
                del self._unfinished[position.id]
        if (currency := position.pair.quote) in self._realized:
            if stored:
                self._realized[currency] += _counted(position) - _counted(stored)
            elif position.stage is Stage.CLOSED:
                del self._realized[currency]
        for notice in notices:
            _log(notice)

    async def _save_order(self, position_id: int, order: Order) -> None:
        await self._db.upsert("orders", {"position": position_id} | _ORDER.values(order))
        for fill in order.fills:
            row = {"account": self._account, "pair": order.pair, "client_id": order.client_id}
            await self._db.upsert("fills", row | _FILL.values(fill))

    async def _load(self, where: str, *values: object) -> list[Position]:
        async def select(table: str, joins: str, key: str, order: str) -> defaultdict[object, list[Row]]:
            matching = f"FROM positions p {joins} WHERE p.account = ? AND {where}"
            sql = f"SELECT {table}.* {matching} ORDER BY {order}"
            found = defaultdict[object, list[Row]](list)
            for row in await self._db.rows(sql, self._account, *values):
                found[row[key]].append(row)
            return found

        with_orders = "JOIN orders o ON o.position = p.id"
        async with self._db.reading():
            fills = await select("f", f"{with_orders} JOIN fills f USING (client_id)", "client_id", "f.id")
            orders = await select("o", with_orders, "position", "o.id")
            targets = await select("t", "JOIN targets t ON t.position = p.id", "position", "t.rank")
            payments = await select("f", "JOIN funding f ON f.position = p.id", "position", "f.at")
            rows = await select("p", "", "id", "p.id")

        def read_order(row: Row, position: Position) -> Order:
            its_fills = [_FILL.read(fill) for fill in fills[row["client_id"]]]
            return _ORDER.read(row, pair=position.pair, side=position.side, fills=its_fills)

        def read(row: Row) -> Position:
            position, key = _POSITION.read(row, row["body"]), row["id"]
            return replace(
                position,
                exits=replace(position.exits, targets=tuple(_TARGET.read(t) for t in targets[key])),
                orders=tuple(read_order(order, position) for order in orders[key]),
                payments=tuple(_FUNDING.read(payment) for payment in payments[key]),
            )

        return [read(row) for [row] in rows.values()]


def _counted(position: Position) -> Decimal:
    """What it adds to the realized P&L that the limits are measured against."""
    return position.pnl - position.carried if position.stage is Stage.CLOSED else Decimal(0)


def _log(notice: Notice) -> None:
    log.info("%s", notice.text.replace("\n", " · "))
