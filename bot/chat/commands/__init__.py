"""The command table. Typed commands, buttons, the help and Telegram's menu all come from it."""

from bot.chat.commands.desk import agents, logs, models, pairs, settings, status, strategies, style
from bot.chat.commands.results import ask, books, lessons, profit, scorecard, sources, trade_path, why
from bot.chat.commands.trading import (
    calls,
    cards,
    chart,
    edits,
    entries,
    ideas,
    positions,
    second_look,
    settle,
)
from bot.chat.commands.world import alerts, briefing, filing, news, scan
from bot.chat.replies import Bold, Command, Reply, Request, in_place, in_rows
from bot.desk.desk import Desk

_PROMISES = (
    "Agents advise, code sizes, you approve.",
    "Stops and targets need no model, no chat and no further approval. Targets need the bot running.",
    "A stop loses no more than its card showed, unless price gaps past it.",
)


_EVERYDAY = {
    "status": "/status · how the desk stands",
    "trade": "/trade sol long at 140 stop 134 targets 148 154 · your own plan",
    "positions": "/positions · what is open, with its stops",
    "orders": "/orders · plans that wait for their price",
    "scan": "/scan · which pairs are near a signal",
    "chart": "/chart btc · candles and levels",
    "alert": "/alert eth -5% · ring at a price",
    "close": "/close sol 50% · sell some or all",
    "profit": "/profit · what you have made or lost",
    "panic": "/panic · close everything and pause",
}


async def help_(request: Request) -> Reply:
    """The ten everyday commands, with a button for each section of the rest."""
    wanted = request.text.strip().lower().removeprefix("/")
    keys = {title: title.lower().removeprefix("the ") for title in SECTIONS}
    shown = [
        title
        for title, commands in SECTIONS.items()
        if wanted in ("all", keys[title]) or any(wanted == c.name for c in commands)
    ]
    lines: list[str] = []
    for title in shown:
        lines += ["", Bold(title), *(f"{c.synopsis} · {c.summary}" for c in SECTIONS[title] if c.summary)]
    if not shown:
        lines = [
            "",
            Bold("vetodesk"),
            "Forward or paste any call, and it becomes a card.",
            "",
            *_EVERYDAY.values(),
            "",
            *_PROMISES,
        ]
    buttons = [in_place(title, f"help {key}") for title, key in keys.items() if [title] != shown]
    buttons += [in_place("‹ Everyday", "help")] if shown else []
    return Reply(lines[1:], in_rows(buttons), replaces=request.redraws)


async def start(desk: Desk, request: Request) -> Reply:
    screen = await status.status(desk, request)
    desk.notices.new_pin_wanted = True
    hello = "A card arrives when a signal fires. /help lists the commands."
    return Reply([*screen.lines, "", hello], screen.buttons)


SECTIONS = {
    "The desk": (
        *status.COMMANDS,
        Command("start", start, "Say hello, and pin the status again"),
        Command("help", help_, "Every command", "[TOPIC|all]"),
    ),
    "Trading": (
        *scan.COMMANDS,
        *ideas.COMMANDS,
        *calls.COMMANDS,
        *edits.COMMANDS,
        *cards.COMMANDS,
        *chart.COMMANDS,
        *positions.COMMANDS,
        *second_look.COMMANDS,
        *entries.COMMANDS,
        *settle.COMMANDS,
    ),
    "Results": (
        *profit.COMMANDS,
        *books.COMMANDS,
        *scorecard.COMMANDS,
        *sources.COMMANDS,
        *why.COMMANDS,
        *trade_path.COMMANDS,
        *ask.COMMANDS,
    ),
    "The world": (*alerts.COMMANDS, *news.COMMANDS, *filing.COMMANDS, *briefing.COMMANDS),
    "Agents": (*agents.COMMANDS, *models.COMMANDS, *style.COMMANDS, *lessons.COMMANDS),
    "Upkeep": (*strategies.COMMANDS, *pairs.COMMANDS, *settings.COMMANDS, *logs.COMMANDS),
}
COMMANDS = {command.name: command for commands in SECTIONS.values() for command in commands}
# Telegram's menu leads with the everyday ones. The rest stay in it, so that typing a slash completes them.
MENU = [COMMANDS[name] for name in dict.fromkeys((*_EVERYDAY, "help", *COMMANDS)) if COMMANDS[name].summary]
