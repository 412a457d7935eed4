"""A row that cannot be read is named, is never replaced by a default, and holds up no exit."""

import pytest

from storage.errors import Unreadable
from tests.harness import SOL
from trading.model.notices import Notice

ETH_IDEA = "ETH long stop 5% target 10%"


async def damage(chat, sql):
    await chat.service.store.db.rows(sql)


async def test_panic_closes_everything_despite_an_unreadable_card(chat):
    await chat.open()
    await chat.send(f"/trade {ETH_IDEA}")
    await chat.send("/trade BTC long stop 5% target 10%")
    await damage(chat, "UPDATE proposals SET body = '{' WHERE id IN (1, 2)")
    await chat.send("/panic")
    await chat.find("Close everything?")[0].tap("Yes")
    assert await chat.desk.positions.active() == await chat.desk.cards.pending() == []
    assert (await chat.desk.cards.get(3)).denial.rule == "panic"
    [told] = chat.find("row 2 of proposals")
    assert "#2 is withdrawn" in told.text


@pytest.mark.parametrize("state", ["analysing", "pending"])
async def test_an_unreadable_card_stops_neither_the_start_nor_a_stops_move(chat, state):
    await chat.open()
    await chat.send(f"/trade {ETH_IDEA}")
    await damage(chat, f"UPDATE proposals SET body = '[]', state = '{state}' WHERE id = 2")
    await chat.restart()
    await chat.send("/sl sol 97")
    assert (await chat.desk.positions.get(1)).exits.stop == 97


async def test_a_stop_is_tightened_and_a_position_closed_despite_an_unreadable_result(chat):
    await chat.open(ETH_IDEA)
    await chat.send("/close eth")
    await chat.open()
    await damage(chat, "UPDATE positions SET pnl = 'x' WHERE id = 1")
    await chat.restart()
    await chat.send("/sl sol 97")
    assert "row 1 of positions" in (await chat.send("/sl sol 96")).text
    assert (await chat.desk.positions.get(2)).exits.stop == 97
    await chat.send("/close sol")
    assert await chat.desk.positions.active() == []


@pytest.mark.parametrize("value", ["buttons = '{'", "urgency = 7", "at = 'x'", "failures = 'x'"])
async def test_an_unreadable_notice_goes_as_text_and_the_rest_follow(chat, value):
    await chat.open()
    await chat.service.store.outbox.post(Notice("test", "Please check"))
    await damage(chat, f"UPDATE outbox SET {value}")
    await chat.price(SOL, 94)
    [notice] = chat.find("Please check")
    assert "of outbox" in notice.text and chat.find("Stop hit")


@pytest.mark.parametrize(
    ("sql", "named"),
    [
        ("UPDATE positions SET stage = 'opn' WHERE id = 2", "row 2 of positions"),
        ("UPDATE positions SET body = '[]' WHERE id = 2", "row 2 of positions"),
        ("UPDATE positions SET pnl = 'x' WHERE id = 1", "row 1 of positions"),
        ("UPDATE positions SET pnl = 'NaN' WHERE id = 1", "row 1 of positions"),
        ("UPDATE targets SET price = 'x' WHERE position = 2", "row 2, 0 of targets"),
        ("UPDATE fills SET fee = 'x' WHERE id = 3", "row 3 of fills"),
        ("UPDATE trades SET result = 'x'", "row 1 of trades"),
        ("UPDATE scans SET candle = 'x' WHERE pair = 'SOL/USDT'", "row SOL/USDT of scans"),
    ],
)
async def test_the_error_names_the_table_and_the_row(chat, sql, named):
    await chat.open(ETH_IDEA)
    await chat.send("/close eth")
    await chat.open()
    await chat.tick()
    await damage(chat, sql)
    with pytest.raises(Unreadable, match=named):
        await chat.restart()
        await chat.tick()
        await chat.service.store.reports.trades("USDT")


@pytest.mark.parametrize("value", ["value = 'x'", "replaces = 'x'", "name = 'x'"])
async def test_an_unreadable_setting_stops_entries_and_no_exit(chat, value):
    await chat.open()
    await chat.send("/settings risk 0.2")
    await damage(chat, f"UPDATE overrides SET {value}")
    await chat.restart()
    await chat.price(SOL, 111)
    assert chat.find("of overrides") and chat.find("Target hit")
    await chat.restart()
    assert "paused" in (await chat.send(f"/trade {ETH_IDEA}")).text
    assert await chat.desk.cards.pending() == []
