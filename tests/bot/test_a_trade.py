"""The way of a trade, from the chat."""

import asyncio
from datetime import timedelta

from tests.fakes.telegram import STRANGER
from tests.harness import ETH, SOL
from tests.markets import NOW, trending


async def test_a_signal_becomes_a_card_a_position_an_alert_and_a_lesson(idle_chat, models):
    history = {SOL: trending(signal=True), ETH: trending(3000, end=NOW + timedelta(days=6))}
    chat = await idle_chat.start(agents=True, history=history)
    await chat.tick()
    [card] = chat.find("LONG SOL/USDT · 4h · PAPER")
    assert card.photo
    assert "Decision ✅ 80%" in card.text

    await card.tap("Approve")
    assert "Approve" not in " ".join(card.buttons)
    assert chat.last.text.startswith("✅ Filled")

    await chat.price(SOL, 93)
    assert chat.last.text.startswith("🛑 Stop hit")
    assert chat.last.replies_to == card.id

    await chat.tick(days=5, minutes=1)  # the review waits for what price does next
    await chat.send("/analyze eth")
    assert "Skip pullbacks when volume is thin" in models.of("Observation")[-1].prompt


async def test_a_double_tap_buys_once(chat):
    card = await chat.send("/trade SOL long stop 95 target 110")
    await asyncio.gather(card.tap("Approve"), card.tap("Approve"))
    [position] = await chat.service.store.ledger.active()
    assert [order.role for order in position.orders] == ["entry", "stop"]


async def test_a_strangers_tap_leaves_the_card_open(chat):
    card = await chat.send("/trade SOL long stop 95 target 110")
    await card.tap("Approve", user=STRANGER)
    assert await chat.service.store.ledger.active() == []
    assert "approved" in await card.tap("Approve")


async def test_a_position_reaches_its_target_after_a_restart(chat):
    await chat.open()
    await chat.restart()
    await chat.price(SOL, 110)
    assert chat.last.text.startswith("🎯 Target hit")
