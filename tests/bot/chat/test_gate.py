"""Who is obeyed, where, and what counts as a command."""

import asyncio
from datetime import timedelta

import pytest

from bot.chat.commands import COMMANDS
from bot.chat.paging import Page
from bot.chat.replies import Command, Link, Mono, Reply, toast
from bot.chat.telegram import gate, sender
from tests.fakes.server import until
from tests.fakes.telegram import OWNER, STRANGER, TOKEN, Refusal, channel
from trading.model.notices import Button

GROUP, ANONYMOUS = -1001, 1087968824
IDEA = "/trade SOL long stop 95 target 110"


@pytest.fixture
def command(monkeypatch):
    """Adds a command that answers with the given reply, or with what a function makes of the request."""

    def add(answer, name="probe"):
        async def handler(desk, request):
            return answer(request) if callable(answer) else answer

        monkeypatch.setitem(COMMANDS, name, Command(name, handler, "A test's own"))

    return add


async def test_the_menu_lists_what_can_be_typed(chat, telegram):
    assert {"status", "close", "help"} <= set(telegram.commands)
    assert "approve" not in telegram.commands


async def test_a_stranger_gets_no_data_no_model_and_no_download(agent_chat, telegram, models, caplog):
    for text in ("/status", "/start", IDEA, "hello"):
        assert await agent_chat.send(text, user=223) is None
    await agent_chat.handled(telegram.upload("a.txt", b"x", "/status", user=223))
    assert models.asked == telegram.messages == telegram.called("getFile") == []
    assert caplog.text.count("Ignored user 223") == 1


@pytest.mark.parametrize(
    "kind", ["edited_message", "channel_post", "edited_channel_post", "business_message"]
)
async def test_only_a_new_message_is_a_command(chat, kind):
    assert await chat.send("/pause", kind=kind) is None
    assert await chat.send(IDEA)
    assert "Approve" in " ".join(chat.last.buttons)


async def test_forwarded_words_are_no_command(chat):
    await chat.open()
    origin = {"type": "hidden_user", "date": 1, "sender_user_name": "Signals"}
    assert "nothing to change" in (await chat.send("/close all", forward_origin=origin)).text
    assert await chat.service.store.ledger.active()


async def test_in_a_topic_others_read_and_only_owners_act(idle_chat):
    chat = await idle_chat.start(chat_id=f"{GROUP}:7")
    card = await chat.send(IDEA, chat=GROUP)
    assert (card.message.chat, card.fields["message_thread_id"]) == (GROUP, 7)
    assert "owners" in await card.tap("Approve", user=STRANGER)
    assert await chat.send("/status", chat=GROUP, user=STRANGER) is None
    assert await chat.send("nice trade", chat=GROUP) is None
    assert await chat.service.store.ledger.active() == []

    elsewhere = await chat.send("/status@Desk_Bot", chat=GROUP, message_thread_id=9, is_topic_message=True)
    assert elsewhere.fields["message_thread_id"] == 9
    assert await chat.send("/status@other_bot", chat=GROUP) is None
    assert await chat.send("/status", chat=-2002) is None, "a group that is not the desk's"
    assert (await chat.send("/status")).message.chat == OWNER
    await card.tap("Approve")
    assert await chat.service.store.ledger.active()


async def test_an_anonymous_admin_is_no_owner_even_if_listed(idle_chat):
    chat = await idle_chat.start(chat_id=GROUP, owner_ids=f"{OWNER},{ANONYMOUS}")
    answer = await chat.send(
        IDEA, chat=GROUP, user=ANONYMOUS, sender_chat={"id": GROUP, "type": "supergroup"}
    )
    assert "anonymously" in answer.text


async def test_a_late_command_that_trades_is_not_run(chat):
    await chat.open()
    sent = int((chat.clock.now() - timedelta(hours=3)).timestamp())
    assert "3 h ago" in (await chat.send("/close all", date=sent)).text
    assert await chat.service.store.ledger.active()
    assert "paused" in (await chat.send("/pause", date=sent)).text


async def test_the_last_command_before_a_shutdown_is_not_run_again(chat, monkeypatch):
    async def last(desk, request):
        await channel.stop_work()
        return Reply(["Done"])

    channel = chat.channel
    monkeypatch.setitem(COMMANDS, "probe", Command("probe", last, "A test's own"))
    await chat.send("/probe")
    await chat.restart()
    await chat.send("/status")
    assert len(chat.find("Done")) == 1


@pytest.mark.parametrize(
    ("typed", "answer"),
    [
        ("/stauts", "Did you mean /status?"),
        ("/pos", "Did you mean /positions?"),
        ("/analyse btc", "Did you mean /analyze?"),
        ("/qqqq", "/help"),
        ("/", "/help"),
        ("close all", "Commands start with a slash"),
        ("how are we doing?", "I can read commands"),
        ("btc", "What about BTC/USDT?"),
    ],
)
async def test_what_is_no_command_gets_a_way_on(chat, typed, answer):
    assert answer in (await chat.send(typed)).text


async def test_a_slow_analysis_shows_typing_and_delays_nothing(agent_chat, telegram, models, monkeypatch):
    monkeypatch.setattr(gate, "SLOW_SECONDS", 0)
    answered = asyncio.Event()

    async def slowly(asked):
        await answered.wait()
        return {}

    models.script("Observation", slowly)
    analysis = telegram.type("/analyze sol")
    await until(lambda: models.of("Observation") and telegram.called("sendChatAction"))
    assert "PAPER" in (await agent_chat.send("/status")).text
    answered.set()
    await agent_chat.handled(analysis)
    assert agent_chat.last.photo


async def test_a_slow_tap_is_acknowledged_and_answered_later(chat, telegram, monkeypatch):
    monkeypatch.setattr(gate, "TOAST_SECONDS", 0)
    card = await chat.send(IDEA)
    async with chat.desk.gates.entering:
        tap = telegram.press(card.message, "Approve")
        await until(lambda: tap in telegram.answers)
    await chat.handled(tap)
    assert await chat.service.store.ledger.active()


async def test_a_tap_counts_even_if_it_is_too_old_to_answer(chat, telegram):
    card = await chat.send(IDEA)
    telegram.faults["answerCallbackQuery"] = [Refusal("Bad Request: query is too old")]
    await card.tap("Approve")
    assert await chat.service.store.ledger.active()


async def test_a_document_goes_to_its_captions_command_or_else_to_filing(chat, telegram, command):
    for name in ("probe", "filing"):
        command(lambda r: Reply([f"{r.line}: {r.file.content.decode()} in {r.file.name}"]), name)
    await chat.handled(telegram.upload("q3", b"sales", "/probe@desk_bot x"))
    assert chat.last.text == "probe x: sales in q3"
    await chat.handled(telegram.upload("q3", b"sales", "COIN"))
    assert chat.last.text == "filing COIN: sales in q3"
    for caption in ("COIN", "/probe x"):
        await chat.handled(telegram.upload("q4", b"costs", caption, forward_origin=channel(chat.clock.now())))
        assert chat.last.text == "filing: costs in q4"

    await chat.handled(telegram.upload("huge", b"", size=gate.LARGEST_FILE + 1))
    assert "20 MB" in chat.last.text
    assert len(telegram.called("getFile")) == 4
    telegram.faults["getFile"] = [Refusal("Bad Request: wrong file_id")]
    await chat.handled(telegram.upload("q3", b"sales"))
    assert "Send it again" in chat.last.text


async def test_only_our_own_links_can_be_clicked(chat, command):
    command(Reply([Link("The <filing>", "https://www.sec.gov/a?b=1&c=2"), "see https://evil.example/x"]))
    assert (await chat.send("/probe")).html.splitlines() == [
        '<a href="https://www.sec.gov/a?b=1&amp;c=2">The &lt;filing&gt;</a>',
        "see https[:]//evil[.]example/x",
    ]


async def test_a_secret_in_a_reply_a_label_or_a_toast_is_not_sent(chat, command):
    command(lambda request: toast(TOKEN) if request.tapped else Reply([TOKEN], [[Button(TOKEN, "probe")]]))
    answer = await chat.send("/probe")
    assert [answer.text, *answer.buttons, await answer.tap("secret")] == ["[secret]"] * 3


async def test_refused_markup_falls_back_to_plain_text_with_its_buttons(chat, telegram, command):
    command(Reply(["RSI<30 & stop_loss *** [x](", Mono("evil.example")], [[Button("Go", "status")]]))
    telegram.faults["sendMessage"] = [Refusal("Bad Request: can't parse entities")]
    answer = await chat.send("/probe")
    assert answer.text == "RSI<30 & stop_loss *** [x](\nevil[.]example"
    assert "parse_mode" not in answer.fields
    assert answer.buttons == {"Go": "status"}


async def test_a_long_reply_is_split_and_has_its_buttons_once(chat, telegram, command):
    picture = (await chat.send(IDEA)).photo
    lines = ["SOL stop 95", "📈<&> " * 1800, *(Mono(f"row {n}") for n in range(250))]
    command(Reply(lines, [[Button("Go", "status"), Button("Too long", "x" * 65)]], picture))
    await chat.send("/probe")
    first, *rest = telegram.messages[1:]
    assert (first.text, first.photo, first.buttons) == ("SOL stop 95", picture, {"Go": "status"})
    assert not any(part.buttons for part in rest)
    assert "".join("".join(part.text for part in rest).split()) == "".join("".join(lines[1:]).split())


async def test_a_reply_sits_out_a_hiccup(chat, telegram, monkeypatch):
    monkeypatch.setattr(sender, "RETRY_SECONDS", 0)
    telegram.faults["sendMessage"] = [Refusal("Bad Gateway", 502)] * 2
    assert "PAPER" in (await chat.send("/status")).text


async def test_a_screen_is_redrawn_in_place_unless_it_cannot_be(chat, telegram, command):
    picture, again = (await chat.send(IDEA)).photo, [[Button("Again", "probe")]]
    command(Reply(["one"], again, picture))
    screen = await chat.send("/probe")
    command(Reply(["two"], again, picture + b"2", replaces=True))
    for _ in range(2):  # the second time changes nothing, which Telegram calls an error
        await screen.tap("Again")
    assert (chat.last.id, screen.text, screen.photo) == (screen.id, "two", picture + b"2")

    command(Reply(["x" * 2000], again, replaces=True))
    await screen.tap("Again")
    assert (screen.text, chat.last.text) == ("two", "x" * 2000)
    command(Reply(["three"], again, replaces=True))
    telegram.faults["editMessageText"] = [Refusal("Bad Request: message can't be edited")]
    await chat.last.tap("Again")
    assert [message.text[:5] for message in telegram.messages[-2:]] == ["xxxxx", "three"]
    command(toast("y" * 300))
    assert (await chat.last.tap("Again")).startswith("yyy")


async def test_a_fault_in_a_command_is_reported_without_its_details(chat, command):
    command(lambda request: 1 / 0)
    assert "met a fault" in (await chat.send("/probe")).text


async def test_a_long_list_pages(chat, command):
    items = [f"item {n}" for n in range(25)]

    def listing(request):
        page = Page(request, len(items))
        return page.reply([request.text, *page.of(items)])

    command(listing)
    screen = await chat.send("/probe sol")
    assert list(screen.buttons) == ["🔄 Refresh", "Next ›"]
    await screen.tap("Next")
    await screen.tap("Next")
    assert screen.text.splitlines() == ["sol", *items[20:], "", "Page 3 of 3"]
    assert list(screen.buttons) == ["‹ Previous", "🔄 Refresh"]
    del items[2:]
    await screen.tap("Refresh")
    assert screen.text.splitlines() == ["sol", *items]


async def test_an_unreadable_update_does_not_hold_up_the_next(chat, telegram):
    telegram.type("hello", user=STRANGER, photo=[{"shape": "new"}])
    assert "PAPER" in (await chat.send("/status")).text


async def test_a_confirmed_offset_is_dropped_as_updates_may_be_numbered_afresh(chat, telegram):
    await chat.send("/help")
    polls = len(telegram.called("getUpdates"))
    await until(lambda: telegram.wake() or len(telegram.called("getUpdates")) > polls + 1)
    offsets = [poll["offset"] for poll in telegram.called("getUpdates")]
    assert 2 in offsets and offsets[-1] == 0


async def test_a_token_that_is_revoked_meanwhile_is_named_in_the_log(chat, telegram, caplog):
    telegram.faults["getUpdates"] = [Refusal("Unauthorized", 401)]
    await until(lambda: telegram.wake() or "it refuses TELEGRAM_BOT_TOKEN" in caplog.text)
    assert chat.desk.liveness.since is None
