"""What an owner has stored must open, whole, in every later version."""

import sqlite3
from contextlib import closing
from datetime import timedelta
from pathlib import Path

from tests.harness import ETH


async def test_the_first_format_opens_and_trades_on(idle_chat, tmp_path):
    (tmp_path / "data").mkdir()
    with closing(sqlite3.connect(tmp_path / "data" / "vetodesk.db")) as books:
        books.executescript(Path(__file__).with_name("format_0_1.sql").read_text(encoding="utf-8"))
    idle_chat.clock.time += timedelta(minutes=10)
    chat = await idle_chat.start(agents=True)

    remembered = {
        "/trades": "-20.89 · -1.06R",
        "/why 1": "Filled 3.32 at 93.953",
        "/why 3": "vetoed",
        "/positions": "0.1085 ETH from 3001.5",
        "/lessons": "Skip pullbacks when volume is thin",
        "/scorecard": "3 plans being followed",
        "/budget": "$0.0031",
        "/agents": "Sentiment · disabled",
        "/locks": "SOL",
    }
    for command, words in remembered.items():
        assert words in (await chat.send(command)).text, command
    await chat.price(ETH, 3200)
    assert chat.find("Target hit: #2")
    await chat.last.tap(None, data="approve 4 264a7e30")
    assert chat.find("Filled #4")
    await chat.tick(days=1)
    assert len(await chat.desk.store.chances.running()) == 4
