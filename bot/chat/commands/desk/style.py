"""The owner's playbook."""

from bot.chat.replies import Bold, Command, Reply, Request
from bot.desk.agents import Agents
from trading.model.notices import Button

_EXAMPLE = "/style Only retests; stops under the daily swing low"


async def style(agents: Agents, request: Request) -> Reply:
    if (text := " ".join(request.words)).lower() in ("off", "none", "clear"):
        before = agents.playbook
        await agents.set_playbook("")
        return Reply(["Your playbook is removed. It was:", before] if before else ["You have no playbook."])
    if text:
        await agents.set_playbook(text)
    if not agents.playbook:
        return Reply(["You have no playbook. Tell the agents how you trade, as in:", _EXAMPLE])
    reach = "Every agent of the panel reads it. It loosens no limit, and a new /style replaces it."
    return Reply([Bold("Your playbook"), agents.playbook, "", reach], [[Button("Remove it", "style off")]])


COMMANDS = (Command("style", style, "Tell the agents how you trade", "[WORDS|off]"),)
