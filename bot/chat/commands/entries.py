"""Stopping and restarting entries."""

from bot.chat.replies import Bold, Command, Reply, Request
from bot.desk import gates
from bot.desk.desk import Desk


async def pause(desk: Desk, request: Request) -> Reply:
    await gates.pause(desk, "by you")
    return Reply([Bold("⏸ Entries paused"), "Stops and targets go on. /resume lifts it."])


async def resume(desk: Desk, request: Request) -> Reply:
    await gates.resume(desk)
    return Reply([Bold("▶️ Entries resumed")])


COMMANDS = (
    Command("pause", pause, "Stop entries; exits go on"),
    Command("resume", resume, "Allow entries again", trades=True),
)
