"""Keeps a ccxt client inside the exchange's rate limit without making an order wait.

ccxt's own limiter has no priorities and allows no burst, so each request would wait for the one before it.
"""

import asyncio
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum, auto

PAUSE = 2.0  # seconds after a refusal for too many requests, unless the exchange names more
_LONGEST_WAIT = 10.0
_LONGEST_PAUSE = 600.0  # a ban can be longer, but one wrong header must not cut the desk off for days


class Priority(Enum):
    ROUTINE = auto()  # waits in a queue, and leaves the reserve alone
    WATCHFUL = auto()  # skips that queue, but leaves half of the reserve alone
    PATIENT = auto()  # skips the queue, and waits for a short pause to end
    URGENT = auto()  # skips the queue, and fails at once during a pause, as the executor tries again


class Paused(Exception):
    """The exchange has answered "too many requests" lately, so the request was not sent."""


_priority = ContextVar("priority", default=Priority.ROUTINE)
_awaited = ContextVar[asyncio.Event | None]("awaited", default=None)  # set while somebody waits for the chore


@contextmanager
def hurry(priority: Priority = Priority.URGENT) -> Iterator[None]:
    """Requests made inside skip the queue. They still count, so routine requests wait longer."""
    token = _priority.set(priority)
    try:
        yield
    finally:
        _priority.reset(token)


def current_priority() -> Priority:
    priority, awaited = _priority.get(), _awaited.get()
    return Priority.WATCHFUL if priority is Priority.ROUTINE and awaited and awaited.is_set() else priority


class Chore:
    """Work whose routine requests turn watchful while somebody waits for it, even those already queued."""

    def __init__(self) -> None:
        self._waiters, self._awaited = 0, asyncio.Event()

    @property
    def awaited(self) -> bool:
        return self._awaited.is_set()

    @contextmanager
    def doing(self) -> Iterator[None]:
        token = _awaited.set(self._awaited)
        try:
            yield
        finally:
            _awaited.reset(token)

    @contextmanager
    def waiting(self) -> Iterator[None]:
        self._waiters += 1
        self._awaited.set()
        try:
            yield
        finally:
            self._waiters -= 1
            if not self._waiters:
                self._awaited.clear()


class TokenBucket:
    """A token bucket that grows by `rate` a second, up to `burst`."""

    def __init__(self, rate: float, burst: float) -> None:
        self._rate, self.burst = rate, burst
        self._left, self._at = burst, -math.inf

    def wait_for(self, cost: float) -> float:
        """The seconds until it holds that much."""
        now = _now()
        self._left, self._at = min(self._left + (now - self._at) * self._rate, self.burst), now
        return max((cost - self._left) / self._rate, 0)

    def try_spend(self) -> bool:
        """Takes one token, if there is one."""
        return not self.wait_for(1) and not self.spend(1)

    def empty(self) -> None:
        self.wait_for(0)
        self._left = min(self._left, 0)

    def spend(self, cost: float) -> float:
        """Takes the tokens even if that leaves a debt, and gives the seconds to wait until it is paid."""
        wait = self.wait_for(cost)
        self._left -= cost
        return wait


class Pacer:
    """Routine requests leave `reserve` of the allowance to the hurried ones.

    With `strict`, hurried requests also wait once it is used up, because the exchange would refuse them.
    """

    def __init__(self, allowance: TokenBucket, reserve: float = 0, *, strict: bool = False) -> None:
        self._allowance, self._reserve, self._strict = allowance, reserve, strict
        # Without a queue of their own, one watchful request could lose to the others again and again.
        self._queue, self._watchful_queue = asyncio.Lock(), asyncio.Lock()
        self.pauses: dict[str, float] = {}  # until when, by the limit that was hit

    async def admit(self, cost: float, limit: str) -> None:
        priority, allowance = current_priority(), self._allowance
        await self._wait_out_pause(limit, priority)
        if priority is Priority.ROUTINE and not await self._take_unless_awaited(cost):
            priority = Priority.WATCHFUL
        if priority is Priority.WATCHFUL and self._strict:
            await self._take(cost, self._watchful_queue, self._reserve / 2)
        elif priority is not Priority.ROUTINE and (wait := allowance.spend(cost)) and self._strict and cost:
            await asyncio.sleep(wait)
        await self._wait_out_pause(limit, priority)

    def pause(self, limit: str, headers: Mapping[str, str] | None) -> None:
        asked = next((value for name, value in (headers or {}).items() if name.lower() == "retry-after"), "")
        seconds = min(max(PAUSE, int(asked) if asked.isdecimal() else 0), _LONGEST_PAUSE)
        self.pauses[limit] = max(self.pauses.get(limit, 0), _now() + seconds)

    def draw_on(self, other: "Pacer") -> None:
        """Both count against one allowance from now on. Each keeps its own queue and reserve."""
        self._allowance = other._allowance

    def charge(self, cost: float) -> None:
        """For a reply that costs more by its length."""
        self._allowance.spend(cost)

    def use_up(self) -> None:
        """The exchange has counted more than we have."""
        self._allowance.empty()

    async def _take_unless_awaited(self, cost: float) -> bool:
        """False if it has left the queue with nothing, because somebody now waits for its chore."""
        if (awaited := _awaited.get()) is None:
            await self._take(cost, self._queue, self._reserve)
            return True
        taking = asyncio.create_task(self._take(cost, self._queue, self._reserve))
        called = asyncio.create_task(awaited.wait())
        try:
            await asyncio.wait((taking, called), return_when=asyncio.FIRST_COMPLETED)
            return taking.done()
        finally:
            taking.cancel()
            called.cancel()

    async def _take(self, cost: float, queue: asyncio.Lock, leaving: float) -> None:
        async with queue:
            while (wait := self._allowance.wait_for(min(cost + leaving, self._allowance.burst))) > 0.001:
                await asyncio.sleep(wait)
            self._allowance.spend(cost)

    async def _wait_out_pause(self, limit: str, priority: Priority) -> None:
        """Nothing is sent during a pause, not even an order: Binance bans a client that keeps sending."""
        if (pause := self.pauses.get(limit, 0) - _now()) > 0:
            if pause > _LONGEST_WAIT or priority is Priority.URGENT:
                raise Paused
            await asyncio.sleep(pause)


def _now() -> float:
    return asyncio.get_running_loop().time()
