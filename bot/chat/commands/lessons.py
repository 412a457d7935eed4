"""What the desk has learned."""

from bot.chat.replies import Bold, Command, Reply, Request
from bot.desk.desk import Desk


async def lessons(desk: Desk, request: Request) -> Reply:
    if not (learned := await desk.store.lessons.latest(10)):
        return Reply(["No lessons yet. The Reviewer draws them from closed trades."])
    lines: list[str] = [Bold("Lessons")]
    for lesson in learned:
        lines += ["", lesson.text, f"From #{lesson.card} · {lesson.kind} · {lesson.regime}"]
    return Reply(lines)


COMMANDS = (Command("lessons", lessons, "What the desk has learned"),)
