"""Switches and small facts that must outlive the process. They are read from memory and written through."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Generic, TypeVar

from market.clock import EPOCH
from market.pairs import Pair
from storage.db import Database
from storage.table import Codec, field_names

T = TypeVar("T")


@dataclass(frozen=True)
class DeskState:
    paused: str | None = None  # how it came to be, as in "by /panic"
    currency: str | None = None  # of the books at the last start
    exchange_away_since: datetime | None = None  # while the notice of that stands
    chat_id: int | None = None
    chat_since: datetime = EPOCH  # message ids from before then belong to another chat
    alive_at: datetime | None = None
    running: bool = False  # still set at a start, it means that the last run was cut off
    greeted: bool = False


@dataclass(frozen=True)
class Override:
    """A setting changed from the chat. It lapses once the environment no longer says what it `replaces`."""

    name: str
    value: str
    replaces: str


@dataclass(frozen=True)
class ToldOutage:
    source: str
    subject: str
    since: datetime
    cause: str
    relapsed: bool


@dataclass(frozen=True)
class SentNotice:
    """A notice that must not be sent twice. It may be forgotten after `until`."""

    kind: str
    subject: str
    until: datetime | None = None


@dataclass(frozen=True)
class ChatMove:
    old: int
    new: int


@dataclass(frozen=True)
class PinnedMessage:
    chat: int
    message: int
    edited_at: datetime


@dataclass(frozen=True)
class DisabledAgent:
    name: str


@dataclass(frozen=True)
class Company:
    ticker: str
    checked_at: datetime


@dataclass(frozen=True)
class WatchedPair:
    pair: Pair
    until: datetime  # every price up to then has been seen


@dataclass(frozen=True)
class Ranking:
    """A market's most traded pairs, best first. It is not `whole` while some pair could not be read."""

    market: str  # as in USDT, or USDT:USDT for its perpetuals
    month_end: datetime
    places: int  # how many were asked for
    pairs: tuple[Pair, ...]
    whole: bool


@dataclass(frozen=True)
class DeferredSignal:
    """It met a blackout or an outage of a model, and is offered when that ends."""

    pair: Pair
    strategy: str
    candle: datetime  # its close


@dataclass(frozen=True)
class StrategySwitch:
    """`listed` is whether the setting named it at the time. `digest` is of the code that had the `fault`."""

    name: str
    enabled: bool
    listed: bool
    fault: str = ""
    digest: str = ""


@dataclass(frozen=True)
class MutedPair:
    pair: Pair
    until: datetime


@dataclass(frozen=True)
class Playbook:
    readers: str
    text: str


@dataclass(frozen=True)
class PassedDrill:
    market: str  # spot or perpetual
    key_digest: str
    at: datetime


@dataclass(frozen=True)
class UnfinishedDrill:
    """It may have left coins or a stop at the exchange."""

    pair: Pair


class Records(Generic[T]):
    """One account's rows of a small table, each a dataclass whose first `keys` fields identify it."""

    def __init__(
        self,
        db: Database,
        account: str,
        table: str,
        kind: type[T],
        keys: int = 1,
        nested: Collection[str] = (),
    ) -> None:
        self._db, self._account, self._table = db, account, table
        self._keys, self._rows = field_names(kind)[:keys], dict[tuple[Hashable, ...], T]()
        self._codec = Codec(table, kind, field_names(kind), nested=nested, key=self._keys)

    async def load(self) -> None:
        for row in await self._db.rows(f"SELECT * FROM {self._table} WHERE account = ?", self._account):
            self.hold(self._codec.read(row))

    def get(self, *key: Hashable) -> T | None:
        return self._rows.get(key)

    def all(self) -> list[T]:
        return list(self._rows.values())

    def hold(self, value: T) -> None:
        """Changes it in memory alone: after a commit, or for a change too small to be worth a write."""
        self._rows[self._key(value)] = value

    async def put(self, value: T) -> None:
        async with self._db.transaction():
            await self._db.upsert(self._table, {"account": self._account} | self._codec.values(value))
            self._db.after_commit(lambda: self.hold(value))

    async def remove(self, value: T) -> None:
        key, where = self._key(value), " AND ".join(f"{name} = ?" for name in ("account", *self._keys))
        async with self._db.transaction():
            await self._db.rows(f"DELETE FROM {self._table} WHERE {where}", self._account, *key)
            self._db.after_commit(lambda: self._rows.pop(key, None))

    def _key(self, value: T) -> tuple[Hashable, ...]:
        return tuple(getattr(value, name) for name in self._keys)


class Desks(Records[DeskState]):
    """An account has one row."""

    def __init__(self, db: Database, account: str) -> None:
        super().__init__(db, account, "desks", DeskState, keys=0)

    @property
    def now(self) -> DeskState:
        return self.get() or DeskState()

    async def update(self, changed: DeskState) -> None:
        """Writes only what differs from `now`, so that it cannot undo a change that is waiting to commit."""
        was = self._codec.values(self.now)
        changes: Mapping[str, Any] = {n: v for n, v in self._codec.values(changed).items() if v != was[n]}
        async with self._db.transaction():
            await self._db.upsert(self._table, {"account": self._account, **changes})
            self._db.after_commit(lambda: self.hold(replace(self.now, **changes)))


class SentNotices(Records[SentNotice]):
    def __init__(self, db: Database, account: str) -> None:
        super().__init__(db, account, "sent_notices", SentNotice, keys=2)

    def latest(self, kind: str) -> str | None:
        return next((sent.subject for sent in self.all() if sent.kind == kind), None)

    async def supersede(self, kind: str, subject: str) -> bool:
        """For a kind of which only the latest matters. False if that was this one already."""
        if self.latest(kind) == subject:
            return False
        async with self._db.transaction():
            for sent in self.all():
                if sent.kind == kind:
                    await self.remove(sent)
            await self.put(SentNotice(kind, subject))
        return True
