"""What the reports read: closed trades, the model bill and each proposal's journal."""

from collections import Counter
from collections.abc import Callable, Iterable
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple, TypeVar

from market.clock import EPOCH, NEVER, from_ms
from market.pairs import ZERO, Pair
from market.text import plain, rounded
from storage.db import Database, Row, amount, total
from storage.errors import decoding
from storage.table import Table
from trading.analytics.performance import ClosedTrade
from trading.model.position import Position

T = TypeVar("T")

_ISO = "strftime('%Y-%m-%dT%H:%M:%SZ', {0} / 1000, 'unixepoch')"
_TRADE = "id, pair, side, setup, reason, closed_at, result, r_multiple, estimated"
_IN_CURRENCY = "FROM trades WHERE account = ? AND currency = ?"
# A call that was denied and got its card within a day is one call.
_RETRIED = """SELECT 1 FROM proposals AS later WHERE (later.account, later.pair, later.caller)
    = (shadow_trades.account, shadow_trades.pair, shadow_trades.caller)
    AND later.created_at BETWEEN shadow_trades.at AND shadow_trades.at + 86400000"""
_NANO = Decimal("1e-9")
EXPORTED = (
    *("id", "pair", "side", "setup", "reason", "opened_at", "closed_at", "quantity", "entry", "exit"),
    *("fees", "funding", "result", "currency", "r_multiple", "dust", "estimated"),
    *("best", "best_r", "worst", "worst_r", "followed_until", "after_best", "after_best_r", "after_worst"),
    *("after_worst_r", "target_at", "wicked"),
)
EXPORTED_FILLS = (
    *("time", "position", "pair", "side", "role", "reason", "quantity", "price", "fee_paid", "fee_currency"),
    *("fee_value", "trade_id", "kind"),
)
TRADED = "trade"  # the kind of a fill that is no adoption and no guess
_QUOTE = "substr(fills.pair, 1 + max(instr(fills.pair, '/'), instr(fills.pair, ':')))"
_FILLS = f"""SELECT {_ISO.format("fills.at")} AS time, orders.position, fills.pair,
    iif((json_extract(positions.body, '$.side') = 'long') = (role = 'entry'), 'buy', 'sell') AS side,
    role, orders.reason, fills.quantity, fills.price, iif(fee_currency IS NULL, fee, fee_paid) AS fee_paid,
    coalesce(fee_currency, {_QUOTE}) AS fee_currency, fee AS fee_value, trade_id,
    CASE WHEN trade_id LIKE 'guess-%' THEN 'estimate'
        WHEN trade_id = fills.client_id AND fee_currency IS NULL AND fee = '0' THEN 'adoption'
        ELSE '{TRADED}' END AS kind {{}}
    FROM fills JOIN orders USING (client_id) JOIN positions ON positions.id = orders.position
    WHERE fills.account = ?1 AND fills.at >= ?2 AND fills.at < ?3"""


class Totals(NamedTuple):
    """`funding` is received, so it is negative when paid."""

    trades: int
    pnl: Decimal
    fees: Decimal
    funding: Decimal


class ClosedTrades(NamedTuple):
    """A period's trades, oldest close first. `earlier` is the P&L of all those before it."""

    trades: list[ClosedTrade]
    totals: Totals
    earlier: Decimal


class JournalEntry(NamedTuple):
    at: datetime
    kind: str
    text: str


async def record_trade(db: Database, account: str, position: Position) -> None:
    """Belongs in the transaction that saves a closed position. Saving it again corrects the row."""
    await db.rows(
        "INSERT OR REPLACE INTO trades VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        *(account, position.closed_at, position.id, position.opened_at, position.pair, position.pair.quote),
        *(position.side.value, position.plan.setup, position.close_reason, plain(position.quantity)),
        *(rounded(position.entry, 12), rounded(position.exit, 12)),
        *map(plain, (position.fees, position.funding, position.open_qty, round(position.pnl, 10))),
        *(f"{position.r_multiple:.4f}", position.estimated),
    )


class Reports(Table):
    """Sums take one quote currency, since an account may have changed it."""

    async def trades(
        self, currency: str, since: datetime = EPOCH, until: datetime = NEVER
    ) -> list[ClosedTrade]:
        """Oldest close first."""
        sql = f"SELECT {_TRADE} {_IN_CURRENCY} AND closed_at >= ? AND closed_at < ? ORDER BY closed_at, id"
        return await self._db.scan(
            lambda rows: list(map(_trade, rows)), sql, self._account, currency, since, until
        )

    async def closed(self, currency: str, since: datetime, until: datetime = NEVER) -> ClosedTrades:
        """From one query, so that a position that closes meanwhile is in every part or in none."""
        sql = f"""SELECT {_TRADE}, fees, funding {_IN_CURRENCY} AND closed_at >= ?3 AND closed_at < ?4
            UNION ALL SELECT {"NULL, " * 6} group_concat(result) {", NULL" * 4}
            FROM trades WHERE account = ?1 AND currency = ?2 AND closed_at < ?3 ORDER BY closed_at, id"""
        return await self._db.scan(_closed, sql, self._account, currency, since, until)

    async def currencies(self) -> list[str]:
        """All in which the account has had a card, and so perhaps a position, or a shadow trade."""
        sql = """SELECT currency FROM proposals WHERE account = ?1
            UNION SELECT currency FROM shadow_trades WHERE account = ?1"""
        return [row["currency"] for row in await self._db.rows(sql, self._account)]

    async def overrides(self, currency: str) -> list[ClosedTrade]:
        """The trades that the owner took over an agent's objection."""
        objected = "SELECT id FROM proposals WHERE objector IS NOT NULL"
        sql = f"SELECT {_TRADE} {_IN_CURRENCY} AND id IN ({objected}) ORDER BY closed_at, id"
        return list(map(_trade, await self._db.rows(sql, self._account, currency)))

    async def calls(self, currency: str) -> Counter[str]:
        """By caller: its cards, and the calls that a rule stopped before they had one."""
        counted = """SELECT caller, count(*) FROM {} WHERE account = ? AND currency = ? AND caller IS NOT NULL
            AND {} GROUP BY caller"""
        calls = Counter[str]()
        for source in (
            ("proposals", "TRUE"),
            ("shadow_trades", f"card IS NULL AND (caller LIKE 'strategy:%' OR NOT EXISTS ({_RETRIED}))"),
        ):
            calls.update(
                dict(map(tuple, await self._db.rows(counted.format(*source), self._account, currency)))
            )
        return calls

    async def has_caller(self, currency: str, caller: str) -> bool:
        sql = (
            "SELECT 1 FROM proposals WHERE account = ? AND currency = ? AND caller = ? AND state = 'approved'"
        )
        return bool(await self._db.value(f"{sql} LIMIT 1", self._account, currency, caller))

    async def callers(self, currency: str, since: datetime = EPOCH) -> dict[int, str]:
        """The caller of each trade that closed since then."""
        closed = f"SELECT id {_IN_CURRENCY} AND closed_at >= ?"
        sql = f"SELECT id, caller FROM proposals WHERE caller IS NOT NULL AND id IN ({closed})"
        return await self._db.scan(lambda rows: dict(map(tuple, rows)), sql, self._account, currency, since)

    async def latest(
        self, currency: str, count: int, skip: int = 0, pair: Pair | None = None
    ) -> list[ClosedTrade]:
        sql = f"""SELECT {_TRADE} {_IN_CURRENCY} AND pair = coalesce(?, pair)
            ORDER BY closed_at DESC, id DESC LIMIT ? OFFSET ?"""
        return list(map(_trade, await self._db.rows(sql, self._account, currency, pair, count, skip)))

    async def count(self, currency: str, pair: Pair | None = None) -> int:
        sql = f"SELECT count(*) {_IN_CURRENCY} AND pair = coalesce(?, pair)"
        return int(await self._db.value(sql, self._account, currency, pair))

    async def dust(self, currency: str) -> list[tuple[str, Decimal]]:
        """By pair, the coins that closed trades left behind."""
        sql = f"SELECT pair, group_concat(dust) {_IN_CURRENCY} AND dust != '0' GROUP BY pair"
        return await self._db.scan(
            lambda rows: [(pair, total("trades", coins)) for pair, coins in rows],
            sql,
            self._account,
            currency,
        )

    async def export(self, write: Callable[[Iterable[Row]], T], since: datetime, until: datetime) -> T:
        """Hands `write` the closed trades in the columns of `EXPORTED`, off the event loop."""
        columns = (_ISO.format(name) if name.endswith(("_at", "_until")) else name for name in EXPORTED)
        sql = f"""SELECT {", ".join(columns)} FROM trades LEFT JOIN post_mortems USING (id)
            WHERE account = ? AND closed_at >= ? AND closed_at < ? ORDER BY closed_at, id"""
        return await self._db.scan(write, sql, self._account, since, until)

    async def export_fills(self, write: Callable[[Iterable[Row]], T], since: datetime, until: datetime) -> T:
        """The same for the fills, those of open positions too, in the columns of `EXPORTED_FILLS`."""
        sql = f"{_FILLS.format('')} ORDER BY fills.at, fills.id"
        return await self._db.scan(write, sql, self._account, since, until)

    async def export_for_tax(
        self, write: Callable[[Iterable[Row]], T], since: datetime, until: datetime
    ) -> T:
        """The spot fills, and a row with a `result` for each closed perpetual."""
        sql = f"""{_FILLS.format(", NULL AS result")} AND fills.pair NOT LIKE '%:%'
            UNION ALL SELECT {_ISO.format("closed_at")}, id, pair, {"NULL, " * 9}
                iif(estimated, 'estimate', '{TRADED}'), result
            FROM trades WHERE account = ?1 AND closed_at >= ?2 AND closed_at < ?3 AND pair LIKE '%:%'
            ORDER BY time, side"""
        return await self._db.scan(write, sql, self._account, since, until)

    async def began(self, currency: str) -> datetime | None:
        """When these books had their first proposal."""
        sql = "SELECT min(created_at) FROM proposals WHERE account = ? AND currency = ?"
        at = await self._db.value(sql, self._account, currency)
        return None if at is None else from_ms(at)

    async def bill(self, since: datetime, until: datetime, currency: str) -> list[tuple[datetime, Decimal]]:
        """Dollars spent on models, day by day, leaving out the proposals of other books."""
        return await self._db.scan(
            lambda rows: [(from_ms(at), nanos * _NANO) for at, nanos in rows],
            """SELECT max(at), sum(CAST(round(cost * 1e9) AS INTEGER)) FROM calls WHERE at >= ?1 AND at < ?4
            AND coalesce(card, 0) NOT IN (
                SELECT id FROM proposals WHERE (account, currency) < (?2, ?3)
                UNION ALL SELECT id FROM proposals WHERE (account, currency) > (?2, ?3)
            )
            GROUP BY at / 86400000""",
            *(since, self._account, currency, until),
        )

    async def journal(self, card: int) -> list[JournalEntry]:
        sql = "SELECT at, kind, text FROM journal WHERE card = ? AND account = ? ORDER BY id"
        rows = await self._db.rows(sql, card, self._account)
        with decoding("journal"):
            return [JournalEntry(from_ms(at), kind, text) for at, kind, text in rows]


def _trade(row: Row) -> ClosedTrade:
    key, pair, side, setup, reason, at, pnl, r, estimated, *_ = row
    with decoding("trades", key):
        return ClosedTrade(
            key, pair, side, setup, reason, from_ms(at), amount(pnl), amount(r), bool(estimated)
        )


def _closed(rows: Iterable[Row]) -> ClosedTrades:
    trades, earlier, fees, funding = [], ZERO, ZERO, ZERO
    for row in rows:
        if row["id"] is None:  # it gathers the results from before the period
            earlier = total("trades", row["result"])
            continue
        trades.append(_trade(row))
        with decoding("trades", row["id"]):
            fees += amount(row["fees"])
            funding += amount(row["funding"])
    pnl = sum((trade.pnl for trade in trades), ZERO)
    return ClosedTrades(trades, Totals(len(trades), pnl, fees, funding), earlier)
