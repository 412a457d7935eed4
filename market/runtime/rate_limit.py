"""A limit on requests from outside, kept in memory."""

from collections import deque
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from market.clock import Clock


@dataclass
class RateLimit:
    clock: Clock
    most: int
    span: timedelta
    _times: deque[datetime] = field(default_factory=deque)

    def admits(self) -> bool:
        """Counts the request, if there is room for it."""
        now = self.clock.now()
        while self._times and now - self._times[0] >= self.span:
            self._times.popleft()
        if len(self._times) >= self.most:
            return False
        self._times.append(now)
        return True
