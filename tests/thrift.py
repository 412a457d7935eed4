"""What thousands of tests would each pay for again, though it is the same every time."""

import gc
import os
import sqlite3
import ssl
from contextlib import asynccontextmanager, closing
from functools import cache

import certifi

from storage.migrations import migrate

_SYSTEM_BUNDLES = {certifi.where(), os.environ.get("SSL_CERT_FILE")} - {None}
_new_context = ssl.create_default_context
_shared_context = cache(_new_context)


def tls_context(*given, **options):
    """Stands in for `ssl.create_default_context`, which takes 25 ms for each client to read the bundle."""
    shared = options.get("cafile") in _SYSTEM_BUNDLES
    return (_shared_context if shared else _new_context)(*given, **options)


@cache
def empty_books():
    """The bytes of a database that has just been migrated."""
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as connection:
        migrate(connection)
        return connection.serialize()


class _InPlace(sqlite3.Connection):
    async def execute_fetchall(self, sql, values=()):
        return self.execute(sql, values).fetchall()

    async def executemany(self, sql, rows):
        super().executemany(sql, rows)

    async def executescript(self, sql):
        super().executescript(sql)

    async def commit(self):
        super().commit()

    async def rollback(self):
        super().rollback()


@asynccontextmanager
async def connect_in_place(path, **options):
    """Stands in for `aiosqlite.connect`: the same file and the same SQL, without the thread."""
    with closing(sqlite3.connect(path, factory=_InPlace, **options)) as connection:
        yield connection


def collect_less():
    """No collection of garbage walks what is loaded by now, and there are fewer of them."""
    gc.freeze()
    gc.set_threshold(50_000)
