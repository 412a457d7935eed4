"""The demo's terminal: when time stops for the owner, and what they typed."""

import sys
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path

from bot.chat.notifier import deliver
from bot.chat.replies import Reply
from bot.chat.terminal import Terminal
from bot.desk.desk import Desk
from market.text import plain


class Screen(Terminal):
    """Time stops for what would make a phone ring or has a chart, and not for each step of a trail."""

    def __init__(self, desk: Desk, folder: Path, stamp: Callable[[], str]) -> None:
        super().__init__(folder, stamp)
        self.stopped, self.typed_ahead = False, ""
        self._desk, self._stops = desk, dict[int, Decimal]()

    def read(self) -> str:
        typed = self.typed_ahead or self.console.input("(Enter goes on) > ")
        if self.typed_ahead or not sys.stdin.isatty():
            self.say(typed)
        self.typed_ahead = ""
        return typed.strip()

    async def deliver(self) -> None:
        """On a phone, a day's moves of a stop share one message. A terminal would print each."""
        await deliver(self._desk, self, untold=("stop moved",))

    async def send(self, reply: Reply, about: int | None = None) -> int:
        self.stopped |= not reply.silent or bool(reply.picture)
        if reply.silent and about and not reply.buttons:
            self.say(f"  {self._stamp()}  {' · '.join(reply.lines)}")
            return about
        await self._tell_moves(reply)
        return await super().send(reply, about)

    async def _tell_moves(self, reply: Reply) -> None:
        """In one line, of the stops that have moved since the last message and that this one leaves out."""
        before, positions = self._stops, await self._desk.positions.active()
        self._stops = {position.id: position.exits.stop for position in positions}
        moves = [
            f"#{p.id} {p.pair.base} from {plain(before[p.id])} to {plain(p.exits.stop)}"
            for p in positions
            if before.get(p.id, p.exits.stop) != p.exits.stop and plain(p.exits.stop) not in reply.text
        ]
        if moves:
            self.say(f"Meanwhile the desk moved the stop of {' and of '.join(moves)}.")
