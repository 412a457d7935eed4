"""The books as CSV: closed trades, fills, or Koinly's universal format for tax."""

import csv
import io
from collections.abc import Collection, Iterable, Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from market.pairs import Pair
from market.text import plain
from storage.db import Row
from storage.reports import EXPORTED, EXPORTED_FILLS, TRADED

KOINLY = (
    *("Date", "Sent Amount", "Sent Currency", "Received Amount", "Received Currency", "Fee Amount"),
    *("Fee Currency", "Net Worth Amount", "Net Worth Currency", "Label", "Description", "TxHash"),
)
_TEXT = {"pair", "setup", "reason", "currency", "fee_currency", "trade_id", "TxHash"}


class Sheet(NamedTuple):
    content: bytes
    rows: int
    left_out: int = 0  # rows that stand for no trade at a known price


def trades_sheet(rows: Iterable[Row]) -> Sheet:
    return _sheet(EXPORTED, rows)


def fills_sheet(rows: Iterable[Row]) -> Sheet:
    return _sheet(EXPORTED_FILLS, rows)


def koinly_sheet(rows: Iterable[Row]) -> Sheet:
    """From spot fills, and from the results of closed perpetuals, which have no rows for their fills."""
    left_out = 0

    def lines() -> Iterator[Sequence[str]]:
        nonlocal left_out
        for row in rows:
            if row["kind"] != TRADED:
                left_out += 1
            elif row["result"] is None or Decimal(row["result"]):
                yield _koinly_line(row)

    return _sheet(KOINLY, lines(), marked=False)._replace(left_out=left_out)


def _koinly_line(row: Row) -> Sequence[str]:
    pair, date = Pair.parse(row["pair"]), row["time"].replace("T", " ").removesuffix("Z")
    about, nothing = f"vetodesk #{row['position']} {pair}", ("", "")
    if row["result"] is not None:
        result = Decimal(row["result"])
        amount = plain(abs(result)), pair.quote
        sent, received = (nothing, amount) if result > 0 else (amount, nothing)
        return date, *sent, *received, *nothing, *nothing, "realized gain", about, ""
    quantity = Decimal(row["quantity"])
    coins, cash = (plain(quantity), pair.base), (plain(quantity * Decimal(row["price"])), pair.quote)
    sent, received = (cash, coins) if row["side"] == "buy" else (coins, cash)
    fee = Decimal(row["fee_paid"])
    charged = (plain(fee), row["fee_currency"]) if fee > 0 else nothing
    return date, *sent, *received, *charged, *nothing, "", about, row["trade_id"]


def _sheet(header: Collection[str], rows: Iterable[Iterable[str]], *, marked: bool = True) -> Sheet:
    """Excel needs the byte-order mark, and an importer would take it for part of the first name."""
    content, count = io.BytesIO(), 0
    sheet = io.TextIOWrapper(content, "utf-8-sig" if marked else "utf-8", newline="", write_through=True)
    writer = csv.writer(sheet)
    writer.writerow(header)
    text_columns = [index for index, name in enumerate(header) if name in _TEXT or name.endswith("Currency")]
    for cells in map(list, rows):
        for column in text_columns:
            # A spreadsheet runs a cell that begins with = + - or @. Numbers keep their sign and still add up.
            if cells[column] and not cells[column][0].isalnum():
                cells[column] = "'" + cells[column]
        writer.writerow(cells)
        count += 1
    return Sheet(content.getvalue(), count)
