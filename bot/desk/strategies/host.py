"""Where a strategy's code runs. The owner's has a process of its own, so that it cannot hold up an order."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar, TypeVarTuple

from market.errors import Unavailable
from market.runtime.worker import OverLimit, Worker
from trading.strategies.code import TIME_LIMIT, StrategyFault

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

_IDLE_SECONDS = 30
_MEGABYTES = 2000


class Host:
    def __init__(self, source: str | Path) -> None:
        self.source = source
        self.turn = asyncio.Lock()  # held while it is asked, so that one hang is not waited out for each pair
        self._worker = Worker(cpu_seconds=2 * TIME_LIMIT, megabytes=_MEGABYTES, idle_seconds=_IDLE_SECONDS)

    async def run(self, function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        """Raises `StrategyFault`. These limits catch what the code's own timer cannot interrupt."""
        if isinstance(self.source, str):
            return function(*arguments)
        try:
            async with asyncio.timeout(6 * TIME_LIMIT):
                with suppress(_Stopped):  # once may have been the machine's doing
                    return await self._in_worker(function, *arguments)
                return await self._in_worker(function, *arguments)
        except TimeoutError:
            raise StrategyFault(f"{self.source.name}: it did not answer") from None
        except (OverLimit, _Stopped) as error:
            raise StrategyFault(f"{self.source.name}: {error}") from error

    async def _in_worker(self, function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        try:
            return await self._worker.run(function, *arguments)
        except OverLimit:
            raise
        except Unavailable as error:
            raise _Stopped("its process ended, twice") from error


class _Stopped(Exception):
    pass
