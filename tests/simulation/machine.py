"""The computer that the desk runs on: it can die at any commit or request, and its disk can fail."""

import sqlite3
from contextlib import asynccontextmanager

from tests.thrift import empty_books


class Killed(BaseException):
    """Nothing in the desk catches it, and nothing reaches the disk or the exchange after it."""


async def scan(database, fold, sql, *values):
    """Stands in for `Database.scan`, which opens the file on a thread."""
    return fold(await database.rows(sql, *values))


class Machine:
    """Stands in for aiosqlite's connection. SQLite runs with no thread, so that a seed replays exactly."""

    def __init__(self):
        self.disk = sqlite3.connect(":memory:", isolation_level=None)
        self.disk.deserialize(empty_books())
        self.disk.row_factory = sqlite3.Row
        self.steps = []  # every point so far at which it could have died
        self.dies_at = None  # an index into those
        self.dead = self._writing = False
        self.fails_in = None  # commits until the disk fails; it stays broken until this is cleared

    def step(self, name):
        self.dead |= len(self.steps) == self.dies_at
        self._check()
        self.steps.append(name)

    def boot(self, backup=None):
        self.disk.rollback()
        self._writing = False
        if backup:
            self.disk.deserialize(backup)
        self.dead, self.dies_at, self.fails_in = False, None, None

    @asynccontextmanager
    async def connect(self, path, **options):
        yield self

    async def execute_fetchall(self, sql, values=()):
        self._check()
        if self.fails_in == 0 and sql == "BEGIN IMMEDIATE":
            raise sqlite3.OperationalError("database is locked")
        self._writing |= sql == "BEGIN IMMEDIATE"
        return self.disk.execute(sql, values).fetchall()

    async def executemany(self, sql, rows):
        self.disk.executemany(sql, rows)

    async def executescript(self, sql):
        self.disk.executescript(sql)

    async def commit(self):
        if not self._writing:
            return self.disk.commit()
        self._writing = False
        self.step("before commit")
        if self.fails_in:
            self.fails_in -= 1
            if not self.fails_in:
                raise sqlite3.OperationalError("database or disk is full")
        self.disk.commit()
        return self.step("after commit")

    async def rollback(self):
        self._writing = False
        self.disk.rollback()

    def _check(self):
        if self.dead:
            raise Killed
