"""Whether the owner can be heard."""

from dataclasses import dataclass
from datetime import datetime


@dataclass
class Hearing:
    """Every tap between `since` and `until` has arrived and been acted on. Both are None in an outage."""

    since: datetime | None = None
    until: datetime | None = None

    def lost(self) -> None:
        self.since = self.until = None
