"""The learning loop: trades become lessons, later trades judge them, and the fitting ones reach prompts."""

import logging
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from agents.case.brief import plan_line
from agents.roles.reviewer import REVIEWER, Brief, Subject
from agents.runtime.runner import Answered, Runner, Skipped
from market.clock import Clock
from market.errors import Unavailable, UserError
from market.text import duration
from storage.store import Store
from trading.analytics.lessons import Lesson, Status, all_judged, fitting
from trading.analytics.shadow_book import EntryFeatures
from trading.model.notices import Notice, Urgency
from trading.model.proposal import Proposal

log = logging.getLogger(__name__)

STUDIED = 8  # trades in one review
MISSED_BATCH = 5  # missed trades wait for a closed one, or for this many, since each call costs money
MOST_ACTIVE = 200
_REMEMBERED = 200  # retired lessons that a repeat cannot bring back


@dataclass
class Learning:
    _store: Store
    _clock: Clock
    _runner: Runner

    async def review(self) -> None:
        if self._runner.off("reviewer"):
            return
        waiting = await self._store.lessons.to_review()
        for trade in await self._store.post_mortems.awaited() if waiting else ():
            waiting.pop(trade, None)
        any_traded = any(waiting.values())
        if len(waiting) < MISSED_BATCH and not any_traded:
            return
        subjects = [subject for key in list(waiting)[:STUDIED] if (subject := await self._subject(key))]
        if not subjects:
            await self._store.lessons.reviewed(waiting)
            return
        brief = Brief(subjects, (await self._store.lessons.active())[:5])
        result = await self._runner.ask(REVIEWER, brief, card=next(iter(waiting)))
        if isinstance(result, Skipped):
            return
        async with self._store.transaction():
            # Those beyond the batch go too: a backlog from a spell without the Reviewer is not worth a bill.
            await self._store.lessons.reviewed(waiting)
            if not isinstance(result, Answered):
                await self._tell(f"📓 No lessons from the latest trades\nThe Reviewer failed: {result.cause}")
                return
            for finding in result.answer.lessons[:2]:
                lesson, new = await self.learn(brief.lesson(finding, self._clock.now()))
                if new:
                    text = f"📓 New lesson {lesson.id}, not yet proven\n{lesson.text}"
                    await self._tell(f"{text}\nLater trades will test it: /lessons", lesson.cites[0])

    async def learn(self, lesson: Lesson) -> tuple[Lesson, bool]:
        """The lesson as stored, and whether it is new. A repeat only adds its trades to the first."""
        lessons = self._store.lessons
        async with self._store.transaction():
            active = await lessons.active()
            for known in [*active, *await lessons.retired(_REMEMBERED)]:
                if known.repeats(lesson):
                    cites = tuple(dict.fromkeys(known.cites + lesson.cites))[-20:]
                    return await lessons.save(replace(known, cites=cites)), False
            unproven = [known for known in active if known.status is Status.PROBATION and not known.pinned]
            if len(active) >= MOST_ACTIVE and unproven:
                await lessons.save(replace(unproven[-1], status=Status.RETIRED))
            return await lessons.save(lesson), True

    async def lessons(self, *, retired: bool = False) -> list[Lesson]:
        return await (self._store.lessons.retired(_REMEMBERED) if retired else self._store.lessons.active())

    async def change(self, lesson_id: int, verb: Literal["pin", "unpin", "retire"]) -> Lesson:
        async with self._store.transaction():
            if (lesson := await self._store.lessons.get(lesson_id)) is None:
                raise UserError(f"There is no lesson {lesson_id}. /lessons lists them.")
            if verb == "retire":
                lesson = replace(lesson, status=Status.RETIRED)
            elif verb == "pin" and lesson.status is Status.RETIRED:
                lesson = replace(lesson, status=Status.PROBATION)
            lesson = await self._store.lessons.save(replace(lesson, pinned=verb == "pin"))
            await self._store.outbox.record("lesson", f"Owner: {verb} lesson {lesson.id}")
        return lesson

    async def judge_lessons(self) -> None:
        if not (active := await self._store.lessons.active()):
            return
        now = self._clock.now()
        since = min((one.at for one in active if one.testable), default=now)
        trades = await self._store.post_mortems.alternatives(since)
        try:
            verdicts = await self._store.shadows.evaluate(partial(all_judged, active, now, trades), since)
        except Unavailable as error:
            log.warning("The lessons were not judged today, as %s", error)
            return
        async with self._store.transaction():
            for before, after in zip(active, verdicts, strict=True):
                if after != before and await self._store.lessons.get(before.id) == before:
                    await self._store.lessons.save(after)
                    if after.status is not before.status:
                        await self._tell(f"📓 Lesson {after.id} is now {after.status}\n{after.text}")

    async def lessons_for(self, card: Proposal) -> dict[str, list[str]]:
        """By agent."""
        active = await self._store.lessons.active()
        return {agent: fitting(active, agent, features(card)) for agent in ("analyst", "strategist", "risk")}

    async def _subject(self, key: int) -> Subject | None:
        card, position = await self._store.proposals.get(key), await self._store.ledger.position(key)
        if card and position and position.closed_at and position.entry_fills:
            lasted = duration(position.closed_at - position.opened_at)
            fate = f"Traded; ended by {position.close_reason} after {lasted}"
            r, path = float(position.r_multiple), await self._store.post_mortems.get(key)
            return Subject(key, features(card), plan_line(position.plan), fate, r, path, position.closed_at)
        shadow = await self._store.shadows.of_card(key)
        if card and shadow and shadow.result and (plan := card.plan or card.idea):
            fate = f"Not traded, stopped by {shadow.stopped_by}; would have made"
            return Subject(key, features(card), plan_line(plan), fate, shadow.result.r)
        return None

    async def _tell(self, text: str, card: int | None = None) -> None:
        await self._store.outbox.post(Notice("lesson", text, card, Urgency.SILENT))


def features(card: Proposal) -> EntryFeatures:
    plan = card.plan or card.idea
    return EntryFeatures(card.pair.base, card.regime, plan.setup if plan else "", card.readings)
