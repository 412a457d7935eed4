"""The learning loop: a closed trade becomes a lesson, and lessons reach later prompts."""

from agents.reviewer import REVIEWER, Brief
from agents.runner import Answered, Failed
from bot.desk.desk import Desk
from storage.cards import Card
from storage.lessons import Lesson
from trading.notices import Notice, Urgency


async def review(desk: Desk) -> None:
    if desk.runner.off("reviewer"):
        return
    for key in await desk.store.lessons.unreviewed():
        card, position = await desk.store.cards.get(key), await desk.store.ledger.position(key)
        assert card and position
        result = await desk.runner.ask(REVIEWER, Brief(card, position), card=key)
        async with desk.store.transaction():
            if isinstance(result, Answered):
                lessons = [
                    Lesson(key, found.kind, card.regime, found.lesson) for found in result.answer.lessons[:1]
                ]
                await desk.store.lessons.add(key, lessons)
                for lesson in lessons:
                    await desk.store.outbox.post(
                        Notice("lesson", f"📓 Lesson\n{lesson.text}", key, Urgency.SILENT)
                    )
            elif isinstance(result, Failed):
                await desk.store.lessons.add(key, [])
                await desk.store.outbox.post(
                    Notice("review", f"Review failed\n{result.cause}", key, Urgency.SILENT)
                )


async def lessons_for(desk: Desk, card: Card) -> dict[str, list[str]]:
    """By agent."""
    texts = [lesson.text for lesson in await desk.store.lessons.latest(3)]
    return dict.fromkeys(("analyst", "strategist", "risk"), texts)
