"""Every command and every button gets an answer, on an empty desk and on a busy one."""

import pytest

from bot.chat.commands import COMMANDS
from tests.fakes.edgar import FakeEdgar
from tests.walk import EXAMPLES, Walk


def test_every_command_that_takes_arguments_has_an_example():
    assert EXAMPLES.keys() == {name for name, command in COMMANDS.items() if command.usage}


@pytest.mark.parametrize(
    ("trades", "positions", "absent"),
    [(0, 0, {"lift", "halve", "reduce", "cancel", "again", "apply_look", "trade_chart"}), (30, 7, set())],
)
async def test_everything_answers(sqlite_in_place, idle_chat, trades, positions, absent):
    async with FakeEdgar() as edgar:
        walk = Walk(idle_chat, edgar)
        await walk.build(trades, positions)
        steps = [step async for step in walk.steps()]
        await walk.close()
    assert [str(step) for step in steps if step.failed] == []
    assert COMMANDS.keys() - {step.command for step in steps} == absent
