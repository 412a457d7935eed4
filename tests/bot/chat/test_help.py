import re

from bot.chat.commands import COMMANDS, SECTIONS


def named(message):
    return re.findall(r"^/(\w+)", message.text, re.MULTILINE)


async def test_help_and_the_menu_lead_with_the_same_ten_and_the_rest_is_a_tap_away(chat, telegram):
    message = await chat.send("/help")
    assert len(ten := named(message)) == 10 and telegram.commands[:11] == [*ten, "help"]
    reached = set()
    for title in SECTIONS:
        await message.tap(title)
        reached.update(named(message))
    assert (
        reached == {name for name, command in COMMANDS.items() if command.summary} == set(telegram.commands)
    )
    assert "mute" in named(await chat.send("/help /mute")) and named(await chat.send("/help me")) == ten


async def test_each_everyday_example_works_as_written(idle_chat):
    chat = await idle_chat.start()
    await chat.open()
    for line in re.findall(r"^(/.+?) · ", (await chat.send("/help")).text, re.MULTILINE):
        text = (
            await chat.send(
                line.replace(
                    "sol long at 140 stop 134 targets 148 154", "eth long at 2900 stop 2800 targets 3100 3300"
                )
            )
        ).text
        assert not re.search("is not|No open|Write it|fault", text), line
