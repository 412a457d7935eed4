"""Keeps `top10` up to date: one ranking for each month, stored, and a notice of who joined and who left."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.desk.config import Config
from bot.settings.pair_list import Top
from market.analysis.turnover import conditions, ranked_at
from market.clock import Clock
from market.data.feed import Feed
from market.data.survey import Survey
from market.errors import Unavailable
from market.pairs import Pair
from market.text import first_few, sanitize
from storage.state import Ranking
from storage.store import Store
from trading.model.notices import Button, Notice, Urgency

log = logging.getLogger("cycles")

RETRY, SLOW_RETRY = timedelta(seconds=30), timedelta(hours=1)
PATIENT_TRIES = 3  # before a ranking goes ahead without the pairs that cannot be read, or a failure is told
_NAMED = 12
_KIND = "top pairs"


@dataclass
class _Attempt:
    top: Top
    survey: Survey
    next_at: datetime
    tries: int = 0
    fault: str = ""


@dataclass
class TopPairs:
    _store: Store
    _clock: Clock
    _feed: Feed
    _config: Config
    _attempt: _Attempt | None = None

    async def update(self) -> None:
        """May be called at any time: it does nothing while the month's whole ranking is stored."""
        top, now = self._config.settings.pairs.top, self._clock.now()
        if top is None or ((stored := self._config.ranking()) and stored.whole and self._is_current(stored)):
            return
        attempt = self._attempt
        if attempt is None or (attempt.top, attempt.survey.month_end) != (top, ranked_at(now)):
            attempt = self._attempt = _Attempt(top, Survey(top.quote, top.perpetual, ranked_at(now)), now)
        if now >= attempt.next_at:
            attempt.tries += 1
            try:
                await self._rank(attempt, stored.pairs if stored else ())
            finally:  # each wait is twice the last
                attempt.next_at = self._clock.now() + min(RETRY * 2 ** min(attempt.tries - 1, 10), SLOW_RETRY)

    def state(self) -> str:
        """Where the ranking stands, in a few words. Empty without a top."""
        top, stored = self._config.settings.pairs.top, self._config.ranking()
        if top is None:
            return ""
        if stored and self._is_current(stored):
            return f"Ranked on {_day_before(stored.month_end)}"
        fault = self._attempt.fault if self._attempt and self._attempt.top == top else ""
        return f"Not ranked yet: {fault}" if fault else "Being ranked"

    def _is_current(self, ranking: Ranking) -> bool:
        top = self._config.settings.pairs.top
        return bool(top and ranking.places >= top.count and ranking.month_end == ranked_at(self._clock.now()))

    async def _rank(self, attempt: _Attempt, members: Sequence[Pair]) -> None:
        top, survey = attempt.top, attempt.survey
        try:
            ranked = await survey.run(self._feed, top.count, members)
            if survey.unread and (attempt.tries < PATIENT_TRIES or not ranked):
                raise Unavailable(f"no daily candles for {_names(sorted(survey.unread))}")
            if not ranked:
                raise Unavailable(f"no pair has {conditions(top.quote)}")
        except Unavailable as error:
            attempt.fault = sanitize(str(error), 160)
            if attempt.tries >= PATIENT_TRIES:
                await self._tell_failure(attempt)
            return
        attempt.fault = ""
        if self._config.settings.pairs.top == top:  # the owner may have chosen another meanwhile
            await self._adopt(
                top, Ranking(top.market, survey.month_end, top.count, ranked, not survey.unread), survey
            )

    async def _adopt(self, top: Top, ranking: Ranking, survey: Survey) -> None:
        before, first = self._config.settings.pairs, self._config.ranking() is None
        after = before.following(ranking.pairs)
        joined, left = [p for p in after if p not in before], [p for p in before if p not in after]
        in_use = {position.pair for position in await self._store.ledger.active()}
        in_use |= {card.pair for card in self._store.proposals.open.values() if card.armed}
        lines = [f"🔄 Top {top.count} by turnover · {_day_before(ranking.month_end)}"]
        if first or joined:
            lines.append(f"Following: {_names(after)}" if first else f"Joined: {_names(joined)}")
        if left:
            lines.append(f"Left: {_names(left)}")
        if kept := [pair for pair in left if pair in in_use]:
            lines.append(f"Your positions and armed plans in {_names(kept)} go on.")
        if survey.unread:
            lines.append(f"No candles for {_names(sorted(survey.unread))}, so any place held is kept.")
        elif len(ranking.pairs) < top.count:
            lines.append(f"Only {len(ranking.pairs)} had {conditions(top.quote)}.")
        async with self._store.transaction():
            await self._store.rankings.put(ranking)
            if first or joined or left:
                await self._post(lines)
            self._store.db.after_commit(self._config.follow_ranking)

    async def _tell_failure(self, attempt: _Attempt) -> None:
        """Once for each month."""
        followed = _names(self._config.settings.pairs)
        lines = [f"⚠️ The top {attempt.top.count} could not be ranked", f"Why: {attempt.fault}."]
        async with self._store.transaction():
            if await self._store.sent.supersede(_KIND, f"{attempt.top} {attempt.survey.month_end:%Y-%m}"):
                await self._post([*lines, f"The desk keeps trying, and follows {followed} meanwhile."])

    async def _post(self, lines: list[str]) -> None:
        log.info("%s", " · ".join(lines))
        buttons = (Button("Pairs", "pairs"),)
        await self._store.outbox.post(Notice(_KIND, "\n".join(lines), None, Urgency.SILENT, buttons))


def _names(pairs: Sequence[Pair]) -> str:
    return first_few([pair.base for pair in pairs], _NAMED)


def _day_before(month_end: datetime) -> str:
    return f"{month_end - timedelta(days=1):%d %b}"
