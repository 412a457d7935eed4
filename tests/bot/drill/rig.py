"""`vetodesk drill` in this process, with real files and ccxt, on a fake exchange where time is skipped."""

import io
import json
import os
import shutil
from contextlib import ExitStack, redirect_stdout, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import pytest
from pydantic import TypeAdapter

from bot.drill.command import drill
from market.data.exchange import connect
from market.errors import UserError
from storage.db import open_database
from storage.store import Store
from tests.fakes.exchange import KEY, PASSWORD, SECRET, Engine, FakeExchange
from tests.fakes.exchange.account import LIVE, pair_of
from tests.simulation.machine import Killed
from tests.simulation.time import DeskClock, VirtualTime

ORDERING = "place", "amend", "cancel"
_adapter = cache(TypeAdapter)  # building them anew for each store would be a third of a test's time


def on(*kinds):
    return pytest.mark.parametrize("rig", kinds, indirect=True)


everywhere = on(*LIVE)


@dataclass
class Ran:
    passed: bool
    text: str


class DrillRig(ExitStack):
    def __init__(self, kind):
        super().__init__()
        self.venue, self.pair, self.time = kind.split()[0], pair_of(kind), VirtualTime()
        self.engine = Engine(self.time)
        self.exchange = FakeExchange(self.venue, self.engine)
        self.exchange.latency, self.exchange.counter = 0.1, 0
        self.market = self.engine.add(self.pair)

    def __enter__(self):
        self.enter_context(self.time)
        self.enter_context(patch("bot.ops.probes.SystemClock", lambda: DeskClock(self.time)))
        self.enter_context(patch("storage.table.TypeAdapter", _adapter))
        for name in ("bot.ops.probes.connect", "trading.venues.connect"):
            self.enter_context(patch(name, self._connect))
        self.folder = Path(self.enter_context(TemporaryDirectory()), "data")
        self.configure(exchange=self.venue, pairs=self.pair, data_dir=self.folder)
        self.configure(exchange_key=KEY, exchange_secret=SECRET, exchange_password=PASSWORD)
        return self

    def configure(self, **settings):
        named = {f"VETODESK_{name.upper()}": str(value) for name, value in settings.items()}
        self.enter_context(patch.dict("os.environ", named))

    async def run(self, name=None, *, typed="yes", **options):
        screen, passed = io.StringIO(), True
        with redirect_stdout(screen), patch("sys.stdin", io.StringIO(f"{typed}\n" * 2)):
            try:
                await drill(name, **options)
            except UserError as error:
                passed = print(error)
        return Ran(bool(passed), " ".join(screen.getvalue().split()))

    async def kill(self, number, *, served, among=ORDERING):
        """Runs a drill that dies at that request, before or after the exchange acts on it.

        False if it had fewer requests. The files are left as they were at that moment.
        """
        respond, folder, seen = self.exchange.respond, self.folder, []
        frozen = folder.with_name("frozen")

        def dying(request):
            if frozen.exists():
                raise Killed
            action = self.exchange.dialect.routes.of(request)[0]
            seen.extend([action] if among is None or action in among else [])
            if len(seen) <= number:
                return respond(request)
            shutil.copytree(folder, frozen, ignore=shutil.ignore_patterns("*-shm"))
            if served:
                respond(request)
            raise Killed

        with patch.object(self.exchange, "respond", dying), suppress(Killed):
            await self.run()
        if not frozen.exists():
            return False
        shutil.rmtree(folder)
        frozen.rename(folder)
        return True

    def at(self, action, number, happening):
        """It happens just before the exchange serves that request, counted from 0."""
        before = len(self.exchange.sent(action))

        def blocked(request):
            if request.action == action and len(self.exchange.sent(action)) == before + number + 1:
                happening()

        self.exchange.blocked = blocked

    async def desk(self, work):
        """Gives what `work` makes of the desk's own store."""
        testnet = " testnet" * (os.environ.get("VETODESK_EXCHANGE_TESTNET") == "True")
        async with open_database(self.folder / "vetodesk.db") as db:
            store = Store(db, f"live {self.venue}{testnet}", self.time, self.time)
            await store.load()
            return await work(store)

    async def notes(self):
        """The markets that have passed, and the pairs of unfinished drills."""

        async def read(store):
            return [p.market for p in store.passed_drills.all()], [
                u.pair for u in store.unfinished_drills.all()
            ]

        return await self.desk(read)

    @property
    def recording(self):
        return json.loads(max((self.folder / "drills").glob("*.json")).read_text())

    def is_flat(self, owners=0):
        return not self.engine.working() and 0 <= self.engine.held(self.pair) - owners < self.market.step

    def _connect(self, *arguments, **options):
        return self.exchange.plug(connect(*arguments, **options), paced=True)
