"""The owner's conversation with the assistant. It is kept in memory only."""

from collections import deque
from dataclasses import dataclass, field
from datetime import timedelta
from secrets import token_hex

from agents.roles.assistant import INSTRUCTIONS, NAME, Exchange, prompt
from agents.runtime.conversation import Toolbox
from agents.runtime.runner import Failed, Runner, Said, Skipped
from bot.desk.config import Config
from market.clock import Clock
from market.text import sanitize
from storage.store import Store

PER_HOUR = 60  # apart from the analyses, so that talking cannot cost a signal its card
REMEMBERED = 4
MEMORY = timedelta(minutes=30)
_REMEMBERED_LENGTH = 400
_MOST_DRAFTS = 20


@dataclass
class Assistant:
    _store: Store
    _clock: Clock
    _runner: Runner
    _config: Config
    _exchanges: deque[Exchange] = field(default_factory=lambda: deque(maxlen=REMEMBERED))
    _drafts: deque[tuple[str, str]] = field(default_factory=lambda: deque(maxlen=_MOST_DRAFTS))

    def off(self) -> str | None:
        return self._runner.off(NAME)

    async def answer(self, words: str, desk_now: str, tools: Toolbox) -> Said | Skipped | Failed:
        if reason := self.off():
            return Skipped(reason)
        if retry_at := await self._store.rates.take(NAME, PER_HOUR):
            return Skipped(f"it takes {PER_HOUR} messages an hour. Retry at {self._config.local(retry_at)}")
        earlier = [each for each in self._exchanges if self._clock.now() - each.at < MEMORY]
        return await self._runner.converse(NAME, INSTRUCTIONS, prompt(desk_now, earlier, words), tools)

    def remember(self, words: str, reply: str) -> None:
        self._exchanges.append(Exchange(self._clock.now(), words, sanitize(reply, _REMEMBERED_LENGTH)))

    def keep_draft(self, trade: str) -> str:
        """A trade's terms may not fit in a button, which carries this key in their place."""
        self._drafts.append((key := token_hex(4), trade))
        return key

    def draft(self, key: str) -> str | None:
        return dict(self._drafts).get(key)
