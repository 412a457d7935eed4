"""The agents, their switches and their bill."""

from calendar import monthrange
from decimal import Decimal
from functools import partial

from agents.runtime.policy import AGENTS
from bot.chat.paging import refreshable
from bot.chat.replies import Bold, Command, Mono, Reply, Request, in_rows
from bot.desk.agents import Agents
from bot.desk.config import Config
from bot.settings.baseline import AGENT_MODELS
from market.errors import UserError
from market.pairs import ZERO
from market.text import dollars, sanitize
from trading.model.notices import Button


async def list_agents(agents: Agents, config: Config, request: Request) -> Reply:
    policy, spent = agents.policy, (await agents.bill()).by_agent
    lines: list[str] = [Bold("Agents · cost this month")]
    endpoints, changed, buttons = policy.endpoints, config.overrides(), []
    models = {name: e.model + " ✏️" * (f"{name}_model" in changed) for name, e in endpoints.items()}
    shared = len(models) == len(AGENTS) and len(set(models.values())) == 1
    for name, title in AGENTS.items():
        off, cost = agents.off(name), spent.get(name, ZERO)
        label = f"{'⏭' if off else '✅'} {title}"
        lines.append(f"{label} · {off or dollars(cost)}")
        if name in endpoints and not shared:
            lines.append(Mono(f"   {models[name]}"))
        if off in (None, "disabled"):
            buttons.append(Button(label, f"{'enable' if off else 'disable'} {name}"))
    if shared:
        lines += ["", Mono(f"All use {models['analyst']}"), "Tap one to turn it off or on."]
    if not policy.endpoints:
        how = "Set VETODESK_MODEL" if policy.enabled else "Set VETODESK_AGENTS_ENABLED=true"
        lines += ["", f"Cards are signals only. {how} to add the agents."]
    if changed.keys() & AGENT_MODELS.keys():
        lines += ["", "✏️ was set here and overrides .env"]
    choose = [[Button("🧠 Change a model", "model")]] if policy.enabled else []
    return Reply(lines, [*in_rows(buttons), *choose], replaces=request.tapped)


def agent_named(word: str) -> str:
    if word.lower() not in AGENTS:
        raise UserError(f"There is no agent called {sanitize(word, 30)}. They are {', '.join(AGENTS)}.")
    return word.lower()


async def switch(agents: Agents, config: Config, request: Request, on: bool) -> Reply:
    typed = request.text.lower().replace("risk officer", "risk").replace("second look", "second_look")
    words = typed.replace(",", " ").split()
    names = list(AGENTS) if words == ["all"] else [agent_named(word) for word in words]
    for name in names:
        await agents.switch(name, on=on)
    return await list_agents(agents, config, request)


async def budget(agents: Agents, config: Config, request: Request) -> Reply:
    bill = await agents.bill()
    today, month, local = bill.today, bill.month, config.in_zone(bill.at)
    days_gone = max(Decimal(1), Decimal((bill.at - month.since).total_seconds()) / 86400)
    lines = [
        Bold("Model budget"),
        Mono(f"Today     {dollars(today.spent)} of {dollars(today.cap)}"),
        Mono(f"Month     {dollars(month.spent)} of {dollars(month.cap)}"),
        Mono(f"Projected {dollars(month.spent / days_gone * monthrange(local.year, local.month)[1])}"),
        f"The cache saved {dollars(bill.saved)} this month",
    ]
    for title, costs in (("By agent", bill.by_agent), ("By model", bill.by_model)):
        lines += ["", Bold(title)] if costs else []
        lines += [Mono(f"{dollars(cost):<8}{AGENTS.get(name, name)}") for name, cost in costs.items()]
    return refreshable(request, lines)


COMMANDS = (
    Command("agents", list_agents, "Each agent's state, model and cost"),
    Command("enable", partial(switch, on=True), "Turn an agent on", "NAME|all"),
    Command("disable", partial(switch, on=False), "Turn an agent off", "NAME|all"),
    Command("budget", budget, "Model spending against its caps"),
)
