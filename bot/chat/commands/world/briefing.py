"""The briefing and the digest, on request."""

from bot.chat.replies import Command, Reply, headed, in_rows
from bot.desk.results.digest import Digest
from bot.desk.world.briefing import Briefing


async def brief(briefing: Briefing) -> Reply:
    notice = await briefing.on_request()
    return Reply(headed(notice.text), in_rows(notice.buttons))


async def week(digest: Digest) -> Reply:
    notice = await digest.compose()
    return Reply(headed(notice.text), in_rows(notice.buttons))


COMMANDS = (
    Command("briefing", brief, "Results, risk and the day ahead"),
    Command("week", week, "The past week against holding"),
)
