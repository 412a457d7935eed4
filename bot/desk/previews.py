"""Cards that are still being analysed. They are not stored: one that is lost is followed by its verdict."""

import asyncio
from dataclasses import dataclass, field

from trading.model.proposal import Proposal


@dataclass
class Previews:
    _posted: asyncio.Event  # wakes the carrier
    _waiting: dict[int, tuple[Proposal, bytes | None]] = field(default_factory=dict)

    def post(self, card: Proposal, picture: bytes | None) -> None:
        """It takes the place of an earlier one that has not gone out yet."""
        self._waiting[card.id] = card, picture
        self._posted.set()

    def withdraw(self, card_id: int) -> None:
        self._waiting.pop(card_id, None)

    def take(self) -> tuple[Proposal, bytes | None] | None:
        return self._waiting.pop(next(iter(self._waiting))) if self._waiting else None
