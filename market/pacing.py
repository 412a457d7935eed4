"""Keeps a ccxt client inside the exchange's rate limit without making an order wait.

ccxt's own limiter saves nothing up while idle, so every request would wait out the one before it.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

from market.ccxt_loader import errors

PAUSE = 2.0  # seconds after a refusal for too many requests, unless the exchange names more
_LONGEST_WAIT = 10.0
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


class Penalty:
    """Nothing is sent while the exchange wants quiet, orders included: Binance bans those who go on."""

    def __init__(self) -> None:
        self._until = 0.0

    def impose(self, headers: Mapping[str, str] | None) -> None:
        asked = next((value for name, value in (headers or {}).items() if name.lower() == "retry-after"), "")
        self._until = time.monotonic() + max(PAUSE, int(asked) if asked.isdecimal() else 0)

    async def serve(self) -> None:
        left = self._until - time.monotonic()
        if left > _LONGEST_WAIT:
            raise errors.RateLimitExceeded("not sent")
        if left > 0:
            await asyncio.sleep(left)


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
    penalties: defaultdict[str, Penalty] = defaultdict(Penalty)  # spot and futures are limited apart

    async def paced(path: str, api: Any, method: str, params: Any, config: Any) -> Any:
        cost = client.calculate_rate_limiter_cost(api, method, path, params, config)
        wait = routine.spend(cost)
        if _hurried.get():
            wait = hurried.spend(cost) if hurried else 0
        if client.enableRateLimit:
            if wait:
                await asyncio.sleep(wait)
            await penalties[str(api)].serve()
        async with turn:
            try:
                return await send(path, api, method, params, config)
            except (errors.RateLimitExceeded, errors.DDoSProtection):
                penalties[str(api)].impose(client.last_response_headers)
                raise

    async def already_paced(cost: float) -> None:
        pass

    client.fetch2, client.throttle = paced, already_paced
