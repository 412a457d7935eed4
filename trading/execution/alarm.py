"""Tells the owner when a position has no stop. It takes no position's lock, so no request can delay it."""

import asyncio
from datetime import datetime, timedelta

from trading.broker import Ledger
from trading.execution import wording
from trading.execution.reconciliation.account_cache import elapsed
from trading.execution.wording import PROTECTED, UNPROTECTED
from trading.model.order import Role
from trading.model.position import Position

ALARM_AFTER = timedelta(seconds=8.5)  # it is checked every second, and must be out within ten
_FIRST_LOOK = timedelta(seconds=5)  # after a start


class Alarm:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._lock = ledger, asyncio.Lock()
        self._raised: dict[int, bool] = {}
        self._started_at: datetime | None = None

    async def check(self, now: datetime) -> None:
        async with self._lock:
            started_at = self._started_at = self._started_at or now
            active = await self._ledger.active()
            self._raised = {position.id: await self._was_raised(position) for position in active}
            for position in active:
                if self._raised[position.id] and position.protected and not position.closing:
                    await self._ledger.post(wording.protected_again(position))
                    self._raised[position.id] = False
                elif not self._raised[position.id] and _overdue(position, started_at, now):
                    await self._ledger.post(wording.unprotected(position))
                    self._raised[position.id] = True

    async def _was_raised(self, position: Position) -> bool:
        """Asks the journal after a restart, and while a question stands, which may have raised it too."""
        raised = self._raised.get(position.id)
        if raised is not None and (raised or not position.discrepancy):
            return raised
        return await self._ledger.last_told(position.id, UNPROTECTED, PROTECTED) == UNPROTECTED


def _overdue(position: Position, started_at: datetime, now: datetime) -> bool:
    if (since := position.unprotected_since) is None:
        return False
    # A stop that was sent just before a kill has most likely rested ever since, so its look-up comes first.
    stops = (*position.live(Role.STOP), *position.live(Role.AMEND))
    unasked = any(o.unconfirmed and not o.missing_since and o.created_at < started_at for o in stops)
    return elapsed(since, ALARM_AFTER, now) and (not unasked or elapsed(started_at, _FIRST_LOOK, now))
