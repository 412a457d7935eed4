"""Runs one command line from an owner, typed or tapped."""

import logging
import re
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from bot.chat.commands import COMMANDS
from bot.chat.commands.results.ask import LONGEST
from bot.chat.commands.world.filing import offer_to_read
from bot.chat.nearest import suggestion
from bot.chat.reading.arguments import Ambiguous, pair_listed
from bot.chat.replies import BUTTON_BYTES, PAGE_MARK, File, Reply, Request, in_rows
from bot.chat.words.sentences import CAN_READ
from bot.desk.desk import Desk
from market.errors import Unavailable, UserError
from market.runtime.secrets import redact
from market.symbols import names_in
from market.text import duration
from storage.errors import StorageError
from trading.model.notices import Button

log = logging.getLogger(__name__)

LATE = timedelta(minutes=2)  # Telegram holds commands for a day while the bot is down


async def dispatch(
    desk: Desk, line: str, *, tapped: bool = False, age: timedelta = timedelta(), file: File | None = None
) -> Reply | None:
    name, text = [*redact(line).strip().removeprefix("/").split(maxsplit=1), "", ""][:2]
    command = COMMANDS.get(name.lower())
    if command is None or not (tapped or command.summary):
        return suggestion(name, text)
    if command.trades and age > LATE:
        too_old = f"That /{command.name} was sent {duration(age)} ago, so it was not run."
        return Reply([f"{too_old} Send it again."])
    paged = re.fullmatch(rf"(.*?) ?{PAGE_MARK}([0-9]{{1,6}})", text) if tapped else None
    text, page = (paged[1], int(paged[2])) if paged else (text, None)
    request = Request(text, tapped, file, command.name, page)
    try:
        return await command.run(desk, request)
    except Ambiguous as ambiguous:
        return _ask_which(request, ambiguous)
    except UserError as error:
        return Reply(str(error).splitlines())
    except Unavailable as error:
        return Reply([f"Not done: {error}."])
    except StorageError as error:
        log.exception("/%s could not use the database", command.name)
        advice = "Stops stay in place. Check /positions before retrying."
        return Reply([f"🚨 The database failed: {error}.", advice])
    except Exception:
        log.exception("/%s failed", command.name)
        return Reply([f"⚠️ /{command.name} met a fault in vetodesk. The log has the details."])


def _ask_which(request: Request, ambiguous: Ambiguous) -> Reply:
    """Each button is the same command, with the doubtful word spelt out."""
    typed = re.escape(" ".join(ambiguous.word.split()))
    word = re.compile(rf"(?<=[ =:@]){typed}(?=[,;]?(?: |$))", re.IGNORECASE)
    buttons = [Button(label, word.sub(meant, request.line, 1)) for label, meant in ambiguous.meanings.items()]
    if any(len(button.command.encode()) > BUTTON_BYTES for button in buttons):
        spelt = " or ".join(ambiguous.meanings.values())
        return Reply([str(ambiguous), f"Send it again with {spelt} in its place."])
    return Reply([str(ambiguous)], in_rows(buttons))


async def nudge(desk: Desk, text: str) -> Reply:
    """The answer to words that are no command. It never acts on them."""
    is_question = text.rstrip().endswith("?") and len(text) <= LONGEST
    if not is_question and (offered := offer_to_read(desk.clock, desk.filings, text)):
        return offered
    words, usual = text.split(), [Button("Status", "status"), Button("Help", "help")]
    if not words:
        return Reply([CAN_READ], [usual])
    # Before the coins, as an exchange may list one called WHY or NEWS.
    command = COMMANDS.get(words[0].lower())
    if command and command.summary and len(words) == 1:
        lines = ["Commands start with a slash:", command.synopsis]
        return Reply(lines, [[Button(f"/{command.name}", command.name), *usual[1:]]])
    if len(names_in(text)) == 1:
        with suppress(UserError, Unavailable):
            pair = await pair_listed(desk, text)
            last = ("Why no trade?", "why") if pair in desk.config.settings.pairs else ("Alert", "alert")
            offers, name = (("Analyse", "analyze"), ("Chart", "chart"), last), desk.config.spelt_out(pair)
            return Reply([f"What about {pair}?"], [[Button(label, f"{to} {name}") for label, to in offers]])
    reply = await dispatch(desk, f"ask {text}")
    assert reply  # only a command that makes a card gives none
    if command and command.summary and desk.assistant.off():
        return replace(reply, lines=["Commands start with a slash:", command.synopsis, "", *reply.lines])
    return reply
