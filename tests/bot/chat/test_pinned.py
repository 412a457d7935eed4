from datetime import timedelta

from tests.fakes.telegram import OWNER, Message, Refusal
from tests.harness import SOL
from trading.model.notices import Notice, Urgency


async def refreshed(chat, **later):
    chat.clock.time += timedelta(**later)
    await chat.channel.pinned.refresh()
    return chat.telegram.pinned.get(OWNER)


def edits(chat):
    pinned = chat.telegram.pinned[OWNER].id
    return sum(call["message_id"] == pinned for call in chat.telegram.called("editMessageText"))


async def test_it_shows_the_account_each_stop_and_armed_plans_and_when_it_was_true(chat):
    pinned = await refreshed(chat)
    assert pinned.silent and pinned.text.startswith("1,000.00 USDT · today +0.00 · PAPER")
    await chat.open()
    await chat.open("eth long at 2900 stop 2800 target 3200")
    await chat.price(SOL, 104)
    assert await refreshed(chat, minutes=1) is pinned
    for words in (
        "#1 SOL long · +12.",
        "Now 104 · stop 95 (-8.7%)",
        "#2 ETH: Buy at 2900 or lower",
        "No faults",
    ):
        assert words in pinned.text
    assert f'<tg-time unix="{int(chat.clock.now().timestamp())}" format="r">' in pinned.html

    del chat.feed._quotes[SOL]
    assert "no fresh price" in (await refreshed(chat, minutes=1)).text and "No faults" not in pinned.text
    assert pinned.text.startswith("⚠️ No fresh price · equity unknown · PAPER\n")


async def test_it_is_edited_at_most_once_a_minute_also_across_a_restart_and_after_a_failure(chat, telegram):
    pinned = await refreshed(chat)
    await chat.restart()
    assert await refreshed(chat, seconds=59) is pinned and edits(chat) == 0
    telegram.faults["editMessageText"] = [Refusal("Too Many Requests: retry after 90", 429, retry_after=90)]
    counts = [await refreshed(chat, seconds=seconds) and edits(chat) for seconds in (1, 89, 1, 59, 1)]
    assert counts == [1, 1, 2, 2, 3] and len(telegram.messages) == 1


async def test_it_never_goes_ahead_of_a_notice(chat):
    await refreshed(chat)
    await chat.desk.notices.post(Notice("closed", "🛑 Stop hit", urgency=Urgency.ALERT))
    await refreshed(chat, minutes=5)
    assert edits(chat) == 0
    await chat.deliver()
    await refreshed(chat)
    assert edits(chat) == 1


async def test_a_deleted_one_comes_back_and_a_refused_pin_is_told_once(chat, telegram):
    first = await refreshed(chat)
    telegram.messages[first.id - 1] = Message(0, OWNER, {})
    telegram.faults["pinChatMessage"] = [Refusal("Bad Request: not enough rights to manage pinned messages")]
    for _ in range(3):
        await refreshed(chat, minutes=1)
        await chat.deliver()
    assert len(chat.find("Updated: ")) == len(chat.find("could not pin")) == 1


async def test_start_pins_a_new_one_and_deletes_or_unpins_the_old(chat, telegram):
    first = await refreshed(chat)
    await chat.send("/start")
    second = await refreshed(chat)
    assert second is not first and telegram.find("Updated: ") == [second]
    assert await refreshed(chat, minutes=1) is second

    telegram.faults["deleteMessage"] = [Refusal("Bad Request: message can't be deleted")]
    await chat.send("/start")
    assert await refreshed(chat) is not second
    assert [call["message_id"] for call in telegram.called("unpinChatMessage")] == [second.id]


async def test_approve_and_veto_are_coloured_and_expiry_is_in_the_readers_time(chat):
    card = await chat.send("/trade sol long at 99 stop 95 target 110")
    assert card.styles == {"✅ Approve": "success", "❌ Veto": "danger"}
    for seen in (card, await card.tap("Approve") and card, await chat.send("/orders")):
        expiry = (await chat.desk.cards.get(1)).expires_at
        assert f'<tg-time unix="{int(expiry.timestamp())}" format="wdt">' in seen.html
