"""What the reports read: closed trades, the model bill and each card's journal."""

from market.text import plain, rounded
from storage.db import Database
from storage.table import Table
from trading.positions import Position


async def record_trade(db: Database, account: str, position: Position) -> None:
    """Belongs in the transaction that saves a closed position. Saving it again corrects the row."""
    await db.rows(
        "INSERT OR REPLACE INTO trades VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        *(account, position.closed_at, position.id, position.opened_at, position.pair, position.pair.quote),
        *(position.side.value, position.plan.setup, position.reason, plain(position.quantity)),
        *(rounded(position.entry, 12), rounded(position.exit, 12)),
        *map(plain, (position.fees, position.funding, position.held, round(position.result, 10))),
        f"{position.r_multiple:.4f}",
    )


class Reports(Table):
    """Read only."""
