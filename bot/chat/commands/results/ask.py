"""The owner's plain words, with or without /ask before them."""

from dataclasses import replace

from agents.runtime.runner import Failed, Said
from bot.chat.commands.trading.ideas import trade
from bot.chat.replies import Command, Reply, Request
from bot.chat.words.sentences import CAN_READ, nearest_command, nearest_screen
from bot.desk.desk import Desk
from bot.tools.account import overview
from bot.tools.offers import offered
from bot.tools.toolbox import Toolbox
from market.errors import UserError
from market.text import counted, dollars

LONGEST = 500


async def answer(desk: Desk, request: Request) -> Reply:
    if not 0 < len(request.text) <= LONGEST:
        raise UserError(f"Ask in up to {LONGEST} characters, like this:\nwhy did you skip ETH yesterday?")
    words, tools = " ".join(request.words).encode(errors="replace").decode(), Toolbox(desk)
    result = await desk.assistant.answer(words, await overview(desk), tools)
    if not isinstance(result, Said):
        cause = result.cause if isinstance(result, Failed) else result.reason
        nearest = await nearest_command(desk, words)
        why = [f"The Assistant could not answer: {cause}.", CAN_READ]
        return replace(nearest, lines=[*nearest.lines, "", *why] if nearest.lines else why)
    if tools.offers:
        desk.assistant.remember(
            words, f"Offered a button: {' '.join(offer.question for offer in tools.offers)}"
        )
        reply = offered(tools.offers)
        unmade = f"⚠️ {counted(tools.unmade, 'other change')} could not be offered. Ask for one at a time."
        return replace(reply, lines=[*reply.lines, unmade]) if tools.unmade else reply
    desk.assistant.remember(words, result.text)
    # A model may claim to have acted.
    footer = f"A model's words · nothing was changed · {dollars(result.cost)}"
    screen = await nearest_screen(desk, words)  # where the owner can check it
    return Reply([*result.text.splitlines(), "", footer], [[screen]] if screen else (), tools.picture)


async def drafted(desk: Desk, request: Request) -> Reply | None:
    if (idea := desk.assistant.draft(request.text)) is None:
        raise UserError("I no longer have that idea. Say it again, or use /trade.")
    return await trade(desk, Request(idea, name="trade"))


COMMANDS = (
    Command("ask", answer, "Ask or say anything; /ask is optional", "WORDS"),
    Command("drafted", drafted),
)
