"""Draws charts in a worker process. On a thread, drawing would hold up orders."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, tzinfo
from decimal import Decimal
from importlib import import_module
from types import ModuleType

from market.analysis.study import View
from market.candles import Candles
from market.charts.scene import Scene
from market.pairs import Side
from market.runtime.worker import Worker

log = logging.getLogger(__name__)

Curve = Sequence[tuple[datetime, Decimal | float]]

# It takes most of a second to start, so it waits for the next chart. Its first may index the fonts.
_WORKER = Worker(cpu_seconds=60, megabytes=None, idle_seconds=None)
FIRST_CHART_SECONDS, CHART_SECONDS = 60.0, 20.0  # once its turn has come
_LONGEST_WAIT = 120  # seconds, with the queue


@dataclass(frozen=True)
class TradeChart:
    """A closed trade. `stops` begins at its opening. `best` and `worst` end with their R."""

    title: str
    result: str
    side: Side
    candles: Candles
    closed_at: datetime
    entry: Decimal
    entries: Sequence[tuple[datetime, Decimal]]
    exits: Sequence[tuple[datetime, Decimal]]
    stops: Sequence[tuple[datetime, Decimal]]
    targets: Sequence[Decimal]
    best: tuple[datetime, Decimal, float] | None
    worst: tuple[datetime, Decimal, float] | None


class Renderer:
    """Gives None if drawing fails or hangs, so that the message still goes. `limit` caps candle charts."""

    def __init__(self, limit: int | None = None) -> None:
        self._left, self._turn, self._has_drawn = limit, asyncio.Lock(), False

    @property
    def draws(self) -> bool:
        return self._left != 0

    async def chart(
        self, view: View, marks: Mapping[str, Decimal], zone: tzinfo, scene: Scene | None = None
    ) -> bytes | None:
        """With a `scene` it is the owner's, and without one the agents'."""
        if not self.draws:
            return None
        if self._left:
            self._left -= 1
        return await self._render("candlesticks", view, marks, zone, scene)

    async def curves(
        self, title: str, named: Mapping[str, Curve], zone: tzinfo, note: str = ""
    ) -> bytes | None:
        return await self._render("curves", title, named, zone, note)

    async def trade(self, trade: TradeChart, zone: tzinfo) -> bytes | None:
        return await self._render("closed_trade", trade, zone)

    async def warm_up(self) -> None:
        """Starts the worker, so that the first chart is as quick as the rest."""
        with suppress(Exception):  # the first chart meets the same fault, and reports it
            async with asyncio.timeout(FIRST_CHART_SECONDS), self._turn:
                await _WORKER.run(_load, "candlesticks")

    async def _render(self, module: str, *arguments: object) -> bytes | None:
        """A timeout ends the worker, so the next chart gets a fresh one."""
        try:
            async with asyncio.timeout(_LONGEST_WAIT), self._turn:
                seconds = CHART_SECONDS if self._has_drawn else FIRST_CHART_SECONDS
                picture = await asyncio.wait_for(_WORKER.run(_draw, module, arguments), seconds)
        except Exception:
            log.exception("a chart could not be drawn")
            return None
        self._has_drawn = True
        return picture


def _load(module: str) -> None:
    """Gives nothing back, as a module cannot be pickled."""
    _module(module)


def _module(name: str) -> ModuleType:
    """It goes by its name, so that only the worker loads matplotlib."""
    return import_module(f"market.charts.{name}")


def _draw(module: str, arguments: tuple[object, ...]) -> bytes:
    picture: bytes = _module(module).draw(*arguments)
    return picture
