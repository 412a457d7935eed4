"""A strategy in the owner's file, in its worker process."""

import asyncio
from decimal import Decimal as D

import pytest

from bot.settings import load_settings
from market.errors import UserError
from tests.harness import SOL
from tests.markets import then, trending
from tests.strategies import JUMPS, strategy_file
from trading.model.exits import CloseReason

RAISES = """def on_close(self, view, trade):
    return Raise(view.close * 0.9) if view.close < 104 else Exit("High")"""


async def holding(chat, on_close):
    path = strategy_file(JUMPS, on_close)
    await chat.start(history={SOL: then(trending(signal=True), 101, 102, 103, 104, 104)}, strategies=path)
    await chat.tick(seconds=5)
    await chat.find("It jumped")[0].tap("Approve")
    return path


async def next_close(chat):
    await chat.tick(hours=4)
    return await chat.desk.positions.get(1)


async def test_it_raises_is_switched_off_keeps_its_stop_and_is_mended_without_a_restart(idle_chat):
    chat = idle_chat
    await holding(chat, RAISES.replace("* 0.9", "* 0.9 * (view.close - 102) / int(view.close - 102)"))
    assert (await next_close(chat)).resting_stop == D("90.9")
    position = await next_close(chat)
    [notice] = chat.find("Strategy switched off: mine")
    assert "py, line 14: ZeroDivisionError" in notice.text and "#1" in notice.text
    assert position.protected and position.resting_stop == D("90.9") and chat.desk.strategies.enabled() == []
    shown = (await chat.send("/positions")).text
    assert "mine is not running" in shown and "may tighten" not in shown

    strategy_file("def entries(:")
    await notice.tap("Switch it on again")
    assert "SyntaxError" in chat.last.text and chat.desk.strategies.enabled() == []
    strategy_file(JUMPS, RAISES)
    await notice.tap("Switch it on again")
    strategy_file("half saved")
    assert (await next_close(chat)).resting_stop == D("92.7")
    assert (await next_close(chat)).close_reason is CloseReason.STRATEGY
    assert "The mine strategy" in (await chat.send("/sources")).text


async def test_a_hang_holds_up_no_sale_and_stays_off_until_the_file_changes(idle_chat, monkeypatch):
    chat = idle_chat
    path = await holding(
        chat, "def on_close(self, view, trade):\n    open('hanging', 'w').close()\n    time.sleep(99)"
    )
    monkeypatch.setattr("bot.desk.strategies.host.TIME_LIMIT", 0.25)
    asking = asyncio.create_task(next_close(chat))
    while not path.with_name("hanging").exists():
        await asyncio.sleep(0.01)
    await chat.price(SOL, 131)
    assert (await chat.desk.positions.get(1)).close_reason is CloseReason.TARGET and not asking.done()
    await asking
    assert "did not answer" in chat.find("Strategy switched off")[0].text

    monkeypatch.setattr("bot.desk.strategies.host.TIME_LIMIT", 10)
    for text, names in ((path.read_text(), []), (path.read_text() + "\n", ["mine"])):
        path.write_text(text)
        await chat.restart()
        await chat.desk.strategies.load()
        assert [strategy.name for strategy in chat.desk.strategies.enabled()] == names


async def test_a_file_that_has_gone_is_told_and_the_others_go_on(idle_chat):
    chat = idle_chat
    path = await holding(chat, RAISES)
    path.unlink()
    await chat.restart(strategies=f"{path}, swing")
    position, _ = await next_close(chat), await next_close(chat)
    assert "cannot be read" in chat.find("Strategy switched off: mine")[0].text
    assert len(chat.find("No strategy for #1")) == 1 and position.protected and position.resting_stop == 90
    assert [scan.strategy for scan in await chat.desk.scanner.latest(SOL)] == ["swing"]


async def test_the_chat_cannot_name_a_file(chat):
    path = strategy_file(JUMPS, "open('ran', 'w')")
    for line in (f"/strategies {path} on", "/strategies mine.py on", f"/settings strategies {path}"):
        await chat.send(line)
    await chat.tick()
    assert [each.name for each in chat.desk.strategies.listed()] == ["swing", "trend"]
    assert not path.with_name("ran").exists()


def test_the_setting_as_people_type_it(tmp_path):
    given = load_settings(strategies='Swing TREND; "my ideas/range.py", swing').strategies
    assert given == ("swing", "trend", tmp_path / "my ideas/range.py")
    for wrong in ("trnd", "range", ","):
        with pytest.raises(UserError, match="VETODESK_STRATEGIES"):
            load_settings(strategies=wrong)
