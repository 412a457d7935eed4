"""The chat in a terminal: the same replies, with numbered buttons."""

from collections.abc import Callable
from pathlib import Path

from rich.console import Console
from rich.panel import Panel
from rich.text import Text

from bot.chat.replies import Bold, Link, Reply
from market.runtime.secrets import redact
from trading.model.notices import Button

_WIDTH = 48  # about a phone's


class Terminal:
    """The messages of one moment share one numbering of `buttons`, so that each card can be answered."""

    def __init__(self, folder: Path, stamp: Callable[[], str]) -> None:
        self.console = Console(highlight=False, markup=False)
        self.buttons: list[Button] = []
        self.messages = 0
        self._folder, self._stamp = folder, stamp
        self._buttons_at, self._without_buttons = "", set[int]()

    async def send(self, reply: Reply, about: int | None = None) -> int:
        self.messages += 1
        lines = [Text(redact(line), style="bold" if isinstance(line, Bold) else "") for line in reply.lines]
        if not reply.buttons:
            self._without_buttons.add(self.messages)
        else:
            earlier = self.buttons if self._buttons_at == self._stamp() else []
            new = [button for row in reply.buttons for button in row]
            self.buttons, self._buttons_at = earlier + new, self._stamp()
            labels = (
                f"[{number} {button.label}]".replace(" ", "\N{NO-BREAK SPACE}")
                for number, button in enumerate(new, len(earlier) + 1)
            )
            lines += [Text(), Text(" ".join(labels), style="cyan")]
        panel = Panel(Text("\n").join(lines), width=_WIDTH, title=self._stamp(), title_align="right")
        self.console.print(panel)
        for link in (line for line in reply.lines if isinstance(line, Link)):
            self.say(f"{link}: {link.url}")
        if reply.picture:
            self._save("Chart", f"chart-{self.messages}.png", reply.picture)
        if reply.file:
            self._save("File", reply.file.name, reply.file.content)
        return self.messages

    async def edit(self, message_id: int, reply: Reply) -> None:
        # An edited card has new levels and buttons. A verdict gives its preview its first.
        if reply.picture or (reply.buttons and message_id in self._without_buttons):
            await self.send(reply)
        else:
            self.say(reply.lines[0])

    def say(self, text: str) -> None:
        self.console.print(redact(text), soft_wrap=True)

    def button(self, typed: str) -> Button | None:
        """By its number, or by the start of its label, the latest first."""
        for number, button in reversed(list(enumerate(self.buttons, 1))):
            words = "".join(c for c in button.label.lower() if c.isascii()).strip()
            if typed == str(number) or words.startswith(typed.lower()):
                return button
        return None

    def _save(self, what: str, name: str, content: bytes) -> None:
        (self._folder / name).write_bytes(content)
        self.say(f"{what}: {self._folder / name}")
