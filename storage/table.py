"""What every part of the store starts from, and how a value becomes a row and comes back."""

import json
from collections.abc import Collection, Mapping
from dataclasses import fields
from functools import cache
from typing import Any, Generic, TypeVar, cast

from pydantic import TypeAdapter
from pydantic_core import to_json

from market.clock import Clock
from market.pairs import Pair
from storage.db import Database, Row
from storage.errors import decoding

T = TypeVar("T")


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    """Building them is most of what it costs to open a store."""
    return TypeAdapter(kind)


class Table:
    def __init__(self, db: Database, account: str, clock: Clock) -> None:
        self._db, self._account, self._clock = db, account, clock


class Codec(Generic[T]):
    """Writes and reads a value whose fields are stored as `columns`, in a JSON body, or some each way."""

    def __init__(
        self,
        table: str,
        kind: type[T],
        columns: Collection[str] = (),
        nested: Collection[str] = (),
        apart: Collection[str] = (),
        key: Collection[str] = ("id",),
    ) -> None:
        """The `nested` columns hold JSON. The fields that are kept `apart` have rows of their own."""
        self._table, self._key, self.columns, self._nested = table, key, tuple(columns), nested
        self._kind = kind
        self._adapter: TypeAdapter[T] = _adapter(cast("type", kind))
        self._not_in_body: dict[str, Any] = dict.fromkeys((*columns, *apart), True)

    def values(self, value: T) -> dict[str, object]:
        given = {name: getattr(value, name) for name in self.columns}
        return given | {name: to_json(given[name]).decode() for name in self._nested}

    def body(self, value: T, without: Mapping[str, set[str]] | None = None) -> str:
        excluded = self._not_in_body | dict(without or {})
        return self._adapter.dump_json(value, exclude=excluded or None).decode()

    def read(self, row: Row, body: str = "{}", **more: object) -> T:
        with decoding(self._table, *(row[name] for name in self._key)):
            if not self.columns:
                return self._adapter.validate_json(body, extra="forbid")
            given = json.loads(body) | {name: row[name] for name in self.columns} | more
            given |= {name: json.loads(row[name]) for name in self._nested}
            given |= {"pair": Pair.parse(row["pair"])} if "pair" in self.columns else {}
            return self._adapter.validate_python(given, extra="forbid")


def field_names(kind: Any, *but: str) -> list[str]:
    return [field.name for field in fields(kind) if field.name not in but]
