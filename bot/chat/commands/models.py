"""Choosing a model for each agent."""

import asyncio
from contextlib import suppress
from decimal import Decimal

from agents.policy import AGENTS
from agents.prices import cost
from agents.providers import Usage
from bot.chat.arguments import in_rows
from bot.chat.commands.agents import agent_named
from bot.chat.replies import Bold, Button, Command, Mono, Reply, Request
from bot.desk.desk import Desk
from bot.desk.overrides import change, current, overrides, tidy
from bot.settings.models import SUGGESTED
from market.errors import Mistake
from market.text import dollars, outside

_TYPICAL_CALL = Usage(2000, 400)
_BUTTON_BYTES = 64


async def model(desk: Desk, request: Request) -> Reply:
    if not desk.runner.policy.enabled:
        raise Mistake("Agents are off in .env. Set VETODESK_AGENTS_ENABLED=true and restart.")
    if not request.words:
        buttons = [Button(title, f"model {name}") for name, title in AGENTS.items()]
        return Reply(
            ["Whose model?"], [*in_rows(buttons), [Button("‹ Back", "agents")]], replaces=request.tapped
        )
    agent, text = agent_named(request.words[0]), " ".join(request.words[1:])
    if text.lower() == "reset":
        await change(desk, f"{agent}_model", None)
    elif text:
        await asyncio.to_thread(_price, desk, agent, tidy("model", text))
        await change(desk, f"{agent}_model", text)
    return await _screen(desk, agent, request, *(["✅ Changed, from its next call"] if text else []))


async def _screen(desk: Desk, agent: str, request: Request, *news: str) -> Reply:
    name = f"{agent}_model"
    lines = [Bold(f"{AGENTS[agent]}'s model"), Mono(current(desk, name)), *news]
    last = [Button("‹ Back", "agents")]
    if name in overrides(desk):
        lines += ["✏️ Set here. Otherwise it is", Mono(desk.baseline.text(name))]
        last.append(Button("Reset", f"model {agent} reset"))
    if offers := await asyncio.to_thread(_offers, desk, agent):
        lines += ["", "Prices are for a typical call. For another model, type"]
    else:
        lines += ["", "No provider has a key. Add one with vetodesk setup. For a local model, type"]
    lines.append(Mono(f"/model {agent} provider:name"))
    return Reply(lines, [*in_rows(offers, 1), last], replaces=request.tapped)


def _offers(desk: Desk, agent: str) -> list[Button]:
    """The models in use and the suggested ones, as far as this agent has a key for them."""
    suggested = [f"{provider}:{name}" for provider, names in SUGGESTED.items() for name in names]
    offers = []
    for choice in dict.fromkeys([*map(str, desk.runner.policy.endpoints.values()), *suggested]):
        if len((command := f"model {agent} {choice}").encode()) <= _BUTTON_BYTES:
            with suppress(Mistake):
                offers.append(
                    Button(f"{choice.partition(':')[2]} · {dollars(_price(desk, agent, choice))}", command)
                )
    return offers


def _price(desk: Desk, agent: str, choice: str) -> Decimal:
    _, policy = desk.baseline.changed({f"{agent}_model": choice})
    if (price := cost(policy.endpoints[agent], _TYPICAL_CALL)) is None:
        raise Mistake(
            f"{outside(choice, 60)} has no known price. Check its name, or price it in VETODESK_MODEL_PRICES."
        )
    return price


COMMANDS = (Command("model", model, "Choose an agent's model", "[AGENT MODEL]", trades=True),)
