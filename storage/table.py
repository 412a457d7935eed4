"""What every part of the store starts from."""

from market.clock import Clock
from storage.db import Database


class Table:
    def __init__(self, db: Database, account: str, clock: Clock) -> None:
        self._db, self._account, self._clock = db, account, clock
