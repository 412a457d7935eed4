"""`trend` signals at every new high. The owner hears of a run once."""

from datetime import timedelta

import pytest

from market.clock import DAY
from storage.state import DeferredSignal
from tests.bot.desk.strategies.test_trend_on_the_desk import next_day, offered
from tests.harness import SOL

RALLY = range(101, 110)


def cards(chat):
    return chat.find("The highest close in 30 days")


async def test_a_veto_holds_for_seven_candles_and_across_a_restart(idle_chat):
    await (await offered(chat := idle_chat, *RALLY)).tap("Veto")
    await chat.restart()
    for _ in range(6):
        await next_day(chat)
    assert len(chat.telegram.messages) == 1
    assert "You vetoed #1" in (await chat.send("/why")).text
    await next_day(chat)
    assert len(cards(chat)) == 2


async def test_a_veto_outlasts_a_look_that_the_owner_asked_for(idle_chat, models):
    models.script("Assessment", {}, {"verdict": "reject", "risk_level": "high"}, {})
    await (await offered(chat := idle_chat, *RALLY, agents=True, autonomy="bounded")).tap("Veto")
    await chat.send("/analyze sol")
    await next_day(chat)
    assert (await chat.desk.cards.latest(SOL)).id == 2


async def test_a_veto_also_holds_for_a_repeat_that_was_waiting(idle_chat):
    card = await offered(chat := idle_chat, *RALLY)
    await card.tap("Veto")
    await next_day(chat)
    close = DAY.floor(chat.clock.now())
    await chat.service.store.deferred_signals.put(DeferredSignal(SOL, "trend", close))
    await chat.tick(seconds=5)
    assert len(cards(chat)) == 1 and not chat.service.store.deferred_signals.all()


@pytest.mark.parametrize("early", [0, 3], ids=["expired", "seconds left"])
async def test_after_an_unanswered_card_a_line_offers_the_next(idle_chat, early):
    await offered(chat := idle_chat, *RALLY)
    chat.clock.time -= timedelta(seconds=early)
    await next_day(chat)
    [line] = chat.find("Another trend signal")
    assert line.silent and len(cards(chat)) == 1
    await line.tap("Analyse SOL")
    assert "✅ Approve" in cards(chat)[1].buttons


async def test_bounded_autonomy_gets_each_card(idle_chat):
    await offered(chat := idle_chat, *RALLY, agents=True, autonomy="bounded")
    await next_day(chat)
    assert len(cards(chat)) == 2


async def test_the_agents_no_is_told_once_and_their_yes_at_once(idle_chat, models):
    no = {"verdict": "reject", "risk_level": "high"}
    models.script("Assessment", no, no, {})
    await offered(chat := idle_chat, *RALLY, agents=True)
    await next_day(chat)
    assert (len(cards(chat)), (await chat.desk.cards.get(2)).state) == (1, "rejected")
    await next_day(chat)
    assert "✅ Approve" in cards(chat)[1].buttons


async def test_a_limit_that_refuses_it_is_told_once_even_after_an_agents_no(idle_chat, models):
    models.script("Assessment", {"verdict": "reject", "risk_level": "high"})
    await offered(chat := idle_chat, *RALLY, agents=True)
    await chat.restart(risk_per_trade_pct="0.01")
    for _ in range(2):
        await next_day(chat)
    assert (len(cards(chat)), (await chat.desk.cards.get(3)).state) == (2, "blocked")


async def test_a_signals_card_is_withdrawn_once_its_pair_is_held(idle_chat):
    card = await offered(chat := idle_chat, *RALLY)
    await chat.open("SOL long stop 95 target 130")
    await chat.tick(seconds=5)
    assert f"#2 is open in {SOL}" in card.text and "✅ Approve" not in card.buttons
    await next_day(chat)
    assert not chat.find("Another trend signal")
