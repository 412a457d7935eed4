"""What people type before they have read the manual."""

import pytest

from bot.chat.reading.idea import idea_typed
from tests.harness import SOL


@pytest.mark.parametrize(
    ("typed", "entry"),
    [
        ("sol dip 2% stop 3%", "-2%"),
        ("buy sol on a 2,5% dip, stop 3%", "-2,5%"),
        ("sol stop 3% at -2% pullback", "-2%"),
        ("sol stop 3% dip of -2%", "-2%"),
        ("sol stop 3% on a dip to 98", "98"),
    ],
)
def test_a_dip_is_an_entry_below_the_price(typed, entry):
    idea = idea_typed(typed, [SOL])
    assert (idea.pair, idea.terms) == ("sol", {"at": [entry], "stop": ["3%"]})


@pytest.mark.parametrize("words", ["on a 2% pullback", "pullback 2%"])
async def test_a_shorts_pullback_is_never_taken_for_a_fall(idle_chat, words):
    chat = await idle_chat.start(pairs="SOL/USDT:USDT")
    await (await chat.send(f"/trade short sol {words} stop 108 target 90")).tap("2% higher")
    assert (await chat.desk.cards.get(1)).plan.entry == pytest.approx(102, abs=1)


async def test_a_range_before_dip_is_refused_in_the_owners_words(chat):
    assert "2at" not in (text := (await chat.send("/trade sol stop 90 2-3% dip")).text) and "What is" in text


@pytest.mark.parametrize(("typed", "coin"), [("sol all", "sol"), ("all my sol", "sol"), ("ALL", "ALL")])
def test_adopting_all_is_adopting_without_an_amount(typed, coin):
    idea = idea_typed(f"{typed} stop 95", [SOL], with_amount=True)
    assert (idea.pair, idea.amount) == (coin, None)


async def test_an_alerts_coin_may_come_last_and_cancelling_leads_to_the_list(chat):
    for typed, meant in {"110 sol": "above 110", "below 95 sol": "below 95", "-2% sol": "below 98"}.items():
        assert (await chat.send(f"/alert {typed}")).text.startswith(f"🔔 Alert set: SOL/USDT {meant}\n")
    for typed in ("cancel 1", "sol off"):
        listed = await chat.send(f"/alert {typed}")
        assert listed.text.startswith("3 price alerts\nTap the one to cancel.")
    await listed.tap("Cancel SOL 95")
    assert len(chat.desk.price_alerts.all()) == 2


async def test_asking_for_protection_leads_to_adopt(chat):
    offer = await chat.send("I have 10 SOL, protect them")
    assert "The nearest command is /adopt" in offer.text


async def test_a_strategy_sent_to_the_chat_is_shown_to_no_model(agent_chat, telegram, models):
    await agent_chat.handled(telegram.upload("mine.py", b"# a secret edge\n" * 200))
    assert "VETODESK_STRATEGIES" in telegram.messages[-1].text and not models.asked
    assert "VETODESK_STRATEGIES" in (await agent_chat.send("/strategies add mine.py")).text
