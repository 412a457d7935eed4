"""An upgrade keeps a backup and can be cut off. What cannot be read is an error."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from market.clock import ManualClock
from market.errors import UserError
from storage.db import open_database
from storage.store import Store
from tests.markets import NOW

ROOT, DUMP = Path(__file__).parents[2], Path(__file__).with_name("released") / "live.sql"
KILLED_MIDWAY = """
import asyncio, os, pathlib, signal, sys
from storage.db import open_database
from storage.migrations import format_005

format_005._control = lambda *_: os.kill(os.getpid(), signal.SIGKILL)  # its last step

async def main():
    async with open_database(pathlib.Path(sys.argv[1])):
        pass

asyncio.run(main())
"""


@pytest.fixture
def released(tmp_path):
    (tmp_path / "data").mkdir()
    run(path := tmp_path / "data" / "vetodesk.db", DUMP.read_text(encoding="utf-8"))
    return path


def run(path, sql):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(sql)


def contents(path):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("PRAGMA user_version").fetchall(), sorted(connection.iterdump())


async def upgrade(path):
    async with open_database(path) as db:
        return await db.rows("PRAGMA foreign_key_check")


async def test_the_old_file_is_backed_up_first(released):
    before = contents(released)
    assert await upgrade(released) == []
    [backup] = (released.parent / "backups").iterdir()
    assert contents(backup) == before != contents(released)


async def test_a_card_that_ended_as_waiting_is_held(released):
    run(
        released,
        """UPDATE cards SET state = 'waiting', body = json_set(body, '$.state', 'waiting') WHERE id = 1""",
    )
    async with open_database(released) as db:
        account = await db.value("SELECT account FROM proposals WHERE id = 1")
        card = await Store(db, account, ManualClock(NOW), ManualClock(NOW)).proposals.get(1)
    assert card.state == "held"


async def test_a_kill_in_the_middle_changes_nothing_and_the_next_start_finishes(released, tmp_path):
    before = contents(released)
    run(whole := tmp_path / "whole.db", DUMP.read_text(encoding="utf-8"))
    child = subprocess.run(
        [sys.executable, "-c", KILLED_MIDWAY, released], env=os.environ | {"PYTHONPATH": str(ROOT)}
    )
    assert (child.returncode, contents(released)) == (-9, before)
    await upgrade(released)
    await upgrade(whole)
    assert contents(released) == contents(whole)


async def test_an_old_value_that_cannot_be_read_stops_the_upgrade(released):
    run(released, "UPDATE positions SET body = json_remove(body, '$.exits.stop')")
    before = contents(released)
    with pytest.raises(UserError, match="a stored value cannot be read"):
        await upgrade(released)
    assert contents(released) == before


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE orders SET status = 'resting'",
        "UPDATE targets SET price = ''",
        "UPDATE positions SET body = json_set(body, '$.exits.trailing', 1)",
        "UPDATE positions SET body = json_remove(body, '$.exits.stop')",
        "UPDATE breakers SET locks = '['",
    ],
)
async def test_a_stored_value_that_cannot_be_read_is_an_error_and_no_default(chat, damage):
    await chat.open()
    await chat.stop()
    run(chat.desk.config.settings.database, damage)
    with pytest.raises(UserError, match="The database is damaged"):
        await chat.restart()


def test_no_two_migrations_share_a_number():
    numbers = sorted(int(script.name[:3]) for script in (ROOT / "storage" / "migrations").glob("*.sql"))
    assert numbers == list(range(1, len(numbers) + 1))
