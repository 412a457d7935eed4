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
from bot.chat.replies import Bold, Command, Reply, Request
from bot.desk.desk import Desk

_PROMISES = (
    "Agents advise, code sizes, you approve.",
    "Stops and targets need no model, no chat and no further approval. Targets need the bot running.",
    "A stop loses no more than its card showed, unless price gaps past it.",
)


async def help_() -> Reply:
    lines: list[str] = [Bold("vetodesk"), *_PROMISES]
    for title, commands in SECTIONS.items():
        lines += ["", Bold(title)]
        lines += [f"{command.synopsis} · {command.summary}" for command in commands if command.summary]
    return Reply(lines)


async def start(desk: Desk, request: Request) -> Reply:
    screen = await status.status(desk, request)
    hello = "A card arrives when a signal fires. /help lists the commands."
    return Reply([*screen.lines, "", hello], screen.buttons)


SECTIONS = {
    "The desk": (*status.COMMANDS, Command("start", start, "Say hello"), Command("help", help_, "This list")),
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
