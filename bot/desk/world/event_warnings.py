"""Tells the owner, once, of a release or an alarming headline that bears on an open position.

It asks no model and changes no position.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from hashlib import sha256

from bot.desk.config import Config
from market.clock import Clock
from market.news.calendar import Calendar
from market.news.feeds import POLL, RECENT, News
from market.news.headlines import Headline
from market.text import duration
from storage.state import SentNotice
from storage.store import Store
from trading.model.notices import Button, Notice
from trading.model.position import Position

AHEAD = timedelta(minutes=60)
_SHOWN = 3
_WARNING = "warning"


@dataclass
class EventWarnings:
    _store: Store
    _clock: Clock
    _calendar: Calendar
    _news: News
    _config: Config

    async def send_due(self) -> None:
        now = self._clock.now()
        events = self._calendar.outlook().between(now, now + AHEAD)
        alarming = [headline for headline in self._news.digest().headlines if headline.alarms]
        if not (events or alarming) or not (active := await self._store.ledger.active()):
            return

        for at in sorted({event.at for event in events}):
            if fresh := [position for position in active if self._is_untold(position, at)]:
                titles = ", ".join(event.title for event in events if event.at == at)
                lines = [f"📅 In {duration(at - now)}: {titles}"]
                lines.append(f"At {self._config.local(at)}. Price can gap past a stop.")
                await self._tell("event", lines, [(position, at) for position in fresh])

        threats = [
            (position, headline)
            for headline in alarming
            for position in active
            if self._threatens(headline, position) and self._is_untold(position, headline.title)
        ]
        if stories := list(dict.fromkeys(headline for _, headline in threats)):
            coins = ", ".join(dict.fromkeys(position.pair.base for position, _ in threats))
            lines = [f"📰 News that may affect {coins}"]
            lines += [f"{h.title} ({h.source}, {self._config.local(h.at)})" for h in stories[:_SHOWN]]
            lines += [f"And {len(stories) - _SHOWN} more: /news"] if stories[_SHOWN:] else []
            lines.append("Matched by its words, and not verified.")
            await self._tell("headline", lines, [(position, story.title) for position, story in threats])

    def threats_to(self, position: Position) -> list[Headline]:
        """The alarming headlines that bear on it, newest first."""
        return [headline for headline in self._news.digest().headlines if self._threatens(headline, position)]

    def _threatens(self, headline: Headline, position: Position) -> bool:
        # What was out well before the entry was there for Compliance and the owner to see.
        unseen = headline.at >= position.opened_at - AHEAD - POLL
        return unseen and headline.threatens(position.pair, self._config.settings.exchange)

    def _is_untold(self, position: Position, matter: object) -> bool:
        return self._store.sent.get(_WARNING, _key(position, matter)) is None

    async def _tell(self, kind: str, lines: list[str], told: Sequence[tuple[Position, object]]) -> None:
        sent, now = self._store.sent, self._clock.now()
        positions = list({position.id: position for position, _ in told}.values())
        listed = [f"#{position.id} {position.side} {position.pair}" for position in positions]
        buttons = tuple(Button(f"Manage #{p.id}", f"position {p.id}") for p in positions[:_SHOWN])
        about = positions[0].id if len(positions) == 1 else None
        async with self._store.transaction():
            for old in sent.all():
                if old.until and old.until < now:
                    await sent.remove(old)
            for position, matter in told:
                await sent.put(SentNotice(_WARNING, _key(position, matter), now + 2 * RECENT))
            text = "\n".join((*lines, "", *listed, "Stops and targets stay as they are."))
            await self._store.outbox.post(Notice(kind, text, about, buttons=buttons))


def _key(position: Position, matter: object) -> str:
    return f"{position.id}.{sha256(str(matter).encode()).hexdigest()[:12]}"
