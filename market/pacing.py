"""Keeps a ccxt client inside the exchange's rate limit without making an order wait.

ccxt's own limiter saves nothing up while idle, so every request would wait out the one before it.
"""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

_hurried = ContextVar("hurried", default=False)


@contextmanager
def hurry() -> Iterator[None]:
    """Requests made inside skip the queue. They still count, so routine requests wait the longer."""
    token = _hurried.set(True)
    try:
        yield
    finally:
        _hurried.reset(token)


class Allowance:
    """Grows by `rate` a second, up to `burst`."""

    def __init__(self, rate: float, burst: float) -> None:
        self._rate, self._burst = rate, burst
        self._left, self._at = burst, time.monotonic()

    def spend(self, cost: float) -> float:
        """The seconds to wait first."""
        now = time.monotonic()
        self._left = min(self._left + (now - self._at) * self._rate, self._burst) - cost
        self._at = now
        return max(-self._left / self._rate, 0)


def pace(
    client: Any, *, share: float, burst: float, spare: float | None = None, in_turn: bool = False
) -> None:
    """Routine requests get `share` of the exchange's limit, and hurried ones `spare`, or all that they need.

    `burst` is in seconds of the limit. With `in_turn`, one request goes at a time.
    """
    limit, send = 1000 / client.rateLimit, client.fetch2
    most = max(limit * burst, 5)
    routine, hurried = Allowance(limit * share, most), Allowance(limit * spare, most) if spare else None
    turn = asyncio.Lock() if in_turn else nullcontext()

    async def paced(path: str, api: Any, method: str, params: Any, config: Any) -> Any:
        cost = client.calculate_rate_limiter_cost(api, method, path, params, config)
        wait = routine.spend(cost)
        if _hurried.get():
            wait = hurried.spend(cost) if hurried else 0
        if wait and client.enableRateLimit:
            await asyncio.sleep(wait)
        async with turn:
            return await send(path, api, method, params, config)

    async def already_paced(cost: float) -> None:
        pass

    client.fetch2, client.throttle = paced, already_paced
