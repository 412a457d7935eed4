"""Bounded autonomy enters only what the owner saw, could have vetoed, and did not."""

import asyncio
import json
from dataclasses import replace
from datetime import timedelta

import pytest

from bot.chat.notifier import Undelivered
from bot.chat.telegram import sender
from market.errors import Unavailable, UserError
from market.pairs import Side, exact
from tests.fakes.server import until
from tests.fakes.telegram import STRANGER, Refusal
from tests.harness import BTC, ETH, PRICES, SOL
from tests.markets import NOW
from trading.model.proposal import Origin
from trading.model.terms import Terms

WINDOW = "Enters in 60 s unless you veto"


@pytest.fixture
def start(idle_chat, pages, monkeypatch):
    monkeypatch.setattr(sender, "RETRY_SECONDS", 0.01)
    week = [{"title": "Holiday", "country": "JPY", "date": NOW.isoformat(), "impact": "Low"}]
    pages.pages["/week"] = json.dumps(week)

    async def start(**settings):
        usual = {"autonomy": "bounded", "calendar_url": f"{pages.url}/week", "agents": True}
        chat = await idle_chat.start(**usual | settings)
        await chat.desk.calendar.refresh()
        return chat

    return start


async def passes(chat, seconds, *, polled=True):
    chat.clock.time += timedelta(seconds=seconds)
    for pair in (BTC, ETH, SOL):
        chat.feed.show(pair, exact(PRICES.get(pair.base, 100)))
    if polled:
        await until(lambda: chat.telegram.wake() or chat.desk.liveness.until == chat.clock.now())
    await chat.desk.autonomy.close_windows()
    await chat.deliver()


async def entered(chat):
    return [position.pair for position in await chat.service.store.ledger.active()]


async def handed_back(chat, card, why):
    assert await entered(chat) == []
    assert f"Needs your tap: {why}" in card.text
    assert WINDOW not in card.text
    await passes(chat, 61)
    assert await entered(chat) == []


async def test_a_card_is_entered_once_its_window_has_passed(start):
    chat = await start()
    card = await chat.send("/analyze sol")
    assert WINDOW in card.text
    await card.tap("Veto", user=STRANGER)
    await passes(chat, 59)
    assert await entered(chat) == []
    await passes(chat, 1)
    assert await entered(chat) == [SOL]
    assert "Entered automatically" in card.text
    assert (await chat.service.store.proposals.get(1)).decided_by == "autonomy"


async def test_manual_is_the_default(agent_chat):
    card = await agent_chat.send("/analyze sol")
    await passes(agent_chat, 61)
    assert await entered(agent_chat) == []
    assert "Approve" in " ".join(card.buttons)
    assert "tap" not in card.text


async def test_the_schedule_closes_windows(start):
    chat = await start(autonomy_veto_seconds=10)
    await chat.send("/analyze sol")
    chat.clock.time += timedelta(seconds=10)
    await until(lambda: chat.telegram.wake() or chat.desk.liveness.until == chat.clock.now())
    await chat.tick()
    assert await entered(chat) == [SOL]


async def test_a_veto_still_on_its_way_wins(start):
    chat = await start()
    card = await chat.send("/analyze sol")
    await passes(chat, 61, polled=False)
    assert await entered(chat) == []
    await card.tap("Veto")
    await passes(chat, 1)
    assert await entered(chat) == []
    assert "VETOED" in card.text


async def test_a_veto_that_has_arrived_but_is_not_yet_stored_holds_the_window_open(start, telegram):
    chat = await start()
    card = await chat.send("/analyze sol")
    async with chat.service.store.transaction():
        polls = len(telegram.called("getUpdates"))
        tap = telegram.press(card.message, "Veto")
        await until(lambda: len(telegram.called("getUpdates")) > polls)
        chat.clock.time += timedelta(seconds=61)
        await until(lambda: telegram.wake() or len(telegram.called("getUpdates")) > polls + 2)
        await chat.desk.autonomy.close_windows()
    await chat.handled(tap)
    assert await entered(chat) == []


async def test_the_window_starts_when_telegram_has_the_card(start, telegram):
    chat = await start()
    await chat.desk.analysis.analyse(SOL, Origin.REQUEST)
    telegram.faults["sendPhoto"] = [Refusal("Too Many Requests", 429, retry_after=70)]
    with pytest.raises(Undelivered):
        await chat.deliver()
    await passes(chat, 70)
    await passes(chat, 59)
    assert await entered(chat) == []
    await passes(chat, 1)
    assert await entered(chat) == [SOL]


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"autonomy_min_confidence": 0.81}, "confidence is under 81%"),
        ({"calendar_url": "off"}, "the calendar is unknown"),
        ({"quiet_hours": "22:00-08:00"}, "these are quiet hours"),
        ({"timeframe": "1m", "autonomy_veto_seconds": 180}, "it expires within"),
    ],
)
async def test_a_card_outside_the_bounds_waits_for_a_tap(start, settings, why):
    chat = await start(**settings)
    await handed_back(chat, await chat.send("/analyze sol"), why)


async def test_every_agent_must_have_run(start):
    chat = await start()
    await chat.send("/disable compliance")
    await handed_back(chat, await chat.send("/analyze sol"), "not all five agents")


@pytest.mark.parametrize("origin", [Origin.OUTSIDE, Origin.CALL, Origin.AGENT])
async def test_an_idea_from_outside_waits_for_a_tap(start, origin):
    chat = await start()
    await chat.desk.analysis.propose(SOL, Side.LONG, Terms(), origin)
    await chat.deliver()
    await handed_back(chat, chat.last, "the idea came from outside")


async def test_the_owner_may_allow_it_in_quiet_hours(start, models):
    models.script("Decision", {"confidence": 0.75})
    chat = await start(quiet_hours="22:00-08:00", autonomy_in_quiet_hours=True)
    await chat.send("/analyze sol")
    await passes(chat, 60)
    assert await entered(chat) == [SOL]


async def restart(chat, monkeypatch):
    await chat.restart()


async def polling_fails(chat, monkeypatch):
    chat.telegram.faults["getUpdates"] = [Refusal("Bad Gateway", 502)]
    await until(lambda: chat.telegram.wake() or not chat.telegram.faults["getUpdates"])


async def host_sleeps(chat, monkeypatch):
    chat.clock.time += timedelta(minutes=5)


async def owner_edits(chat, monkeypatch):
    await chat.send("/sl 1 96")


async def owner_mistypes(chat, monkeypatch):
    await chat.send("/sl 1 960")
    assert chat.find("unchanged")


async def owner_opens_edit(chat, monkeypatch):
    await chat.last.tap("Edit")


async def prices_stop(chat, monkeypatch):
    async def no_price(pair):
        raise Unavailable("no price")

    monkeypatch.setattr(chat.feed, "quote", no_price)


async def calendar_fails(chat, monkeypatch):
    outlook = replace(chat.desk.calendar.outlook(), unknown="it is stale")
    monkeypatch.setattr(chat.desk.calendar, "outlook", lambda: outlook)


async def switched_off(chat, monkeypatch):
    chat.desk.config.settings = chat.desk.config.settings.model_copy(update={"autonomy": "manual"})


@pytest.mark.parametrize(
    ("mishap", "why"),
    [
        (restart, "a veto might not have reached me"),
        (polling_fails, "a veto might not have reached me"),
        (host_sleeps, "a veto might not have reached me"),
        (owner_edits, "you began to edit it"),
        (owner_mistypes, "you began to edit it"),
        (owner_opens_edit, "you began to edit it"),
        (prices_stop, "there was no fresh price"),
        (calendar_fails, "the calendar is unknown"),
        (switched_off, "autonomy is off"),
    ],
)
async def test_a_window_that_was_not_whole_falls_back_to_a_tap(start, monkeypatch, mishap, why):
    chat = await start()
    card = await chat.send("/analyze sol")
    await passes(chat, 30)
    await mishap(chat, monkeypatch)
    await passes(chat, 31)
    await handed_back(chat, card, why)
    [notice] = chat.find("Not entered automatically")
    assert notice.replies_to == card.id
    assert "Approve" in " ".join(card.buttons)


async def test_asking_for_a_half_that_is_too_small_does_not_let_the_whole_in(start):
    chat = await start(capital=24, monthly_budget_usd=5)
    card = await chat.send("/analyze sol")
    await card.tap("Half size")
    await handed_back(chat, card, "your answer could not be carried out")


async def test_an_edit_that_comes_too_late_is_not_told_that_it_stopped_the_entry(start, monkeypatch):
    chat = await start()
    await chat.send("/analyze sol")
    quote, edits = chat.feed.quote, []

    async def slow(pair):
        if not edits:
            edits.append(chat.telegram.type("/sl 1"))
            await asyncio.sleep(0.2)
        return await quote(pair)

    monkeypatch.setattr(chat.feed, "quote", slow)
    await passes(chat, 60)
    await chat.handled(*edits)
    assert await entered(chat) == [SOL]
    assert not chat.find("Not entered automatically")


async def test_every_check_is_made_again_and_a_refusal_uses_no_allowance(start):
    chat = await start(autonomy_trades_per_day=1)
    await chat.send("/analyze sol")
    await chat.send("/pause")
    await passes(chat, 60)
    assert "Not entered automatically: Entries are paused" in chat.last.text
    await chat.send("/resume")
    assert WINDOW in (await chat.send("/analyze eth")).text


async def test_the_days_limit_counts_open_windows_survives_a_restart_and_ends_at_midnight(start):
    chat = await start(autonomy_trades_per_day=1, timezone="Etc/GMT-11")  # where it is 23:00
    await chat.send("/analyze sol")
    assert "limit of 1 is reached" in (await chat.send("/analyze eth")).text
    await passes(chat, 60)
    assert await entered(chat) == [SOL]
    await chat.restart()
    assert "limit of 1 is reached" in (await chat.send("/analyze btc")).text
    await passes(chat, 3600)
    assert WINDOW in (await chat.send("/analyze eth")).text


@pytest.mark.parametrize("hours", ["night", "25:00-07:00", "07:00-07:00", "23:00"])
async def test_bad_quiet_hours_are_named(idle_chat, hours):
    with pytest.raises(UserError, match="VETODESK_QUIET_HOURS"):
        await idle_chat.start(quiet_hours=hours)
