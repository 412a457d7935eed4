"""An unknown command leads to the right one, and does nothing by itself."""

import re
from pathlib import Path

import pytest

from bot.chat.commands import COMMANDS

PAGE = (Path(__file__).parents[3] / "docs/commands.md").read_text(encoding="utf-8")
TABLE = PAGE.partition("## Coming from freqtrade")[2]


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("/stop", ["/pause", "/panic", "/sl"]),
        ("/daily 7", ["/profit by day"]),
        ("/analyse btc", ["/analyze btc"]),
        ("/set risk 1", ["/settle risk 1", "/settings"]),
        ("/closs all", ["/close"]),
        ("/chrat " + "é" * 40, ["/chart"]),
        ("/banana", []),
    ],
)
async def test_it_offers_buttons(chat, line, offered):
    await chat.open()
    assert list((await chat.send(line)).buttons) == offered
    assert await chat.service.store.ledger.active()


async def test_freqtrades_commands_lead_where_the_docs_say(chat):
    rows = [row.split("|")[1:3] for row in TABLE.splitlines() if row.startswith("| `/")]
    assert len(rows) > 25
    for theirs, ours in rows:
        meant = re.findall(r"`(/\w+)", ours)
        assert {name[1:] for name in meant} <= COMMANDS.keys()
        for name in set(re.findall(r"`/(\w+)", theirs)) - COMMANDS.keys() if meant else ():
            assert next(iter((await chat.send(f"/{name}")).buttons)).split()[0] == meant[0], name
