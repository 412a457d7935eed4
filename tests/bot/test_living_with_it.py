"""What only shows after weeks: growth, noise, and screens that disagree."""

import re
from datetime import timedelta
from decimal import Decimal

import pytest
from aiohttp import web

from bot.chat.telegram import sender
from market.clock import Timeframe
from market.data.simulated import simulate
from storage.filings import Noted
from tests.fakes.edgar import FakeEdgar
from tests.harness import BTC, ETH, SOL
from tests.life import OUTAGES, Life, retained
from tests.markets import NOW, then_flat, trending
from tests.walk import FAULTS

DAYS = 20
TRAILED = "SOL long stop 95 target 150 trail 5"


async def test_weeks_of_outages_leave_the_books_whole_and_nothing_piled_up(
    sqlite_in_place, idle_chat, pages, monkeypatch
):
    monkeypatch.setattr(sender, "RETRY_SECONDS", 0.01)
    start, entries, held = NOW - timedelta(days=DAYS), [], {}
    history = {pair: [simulate(n, Timeframe(60), NOW, 2400, 100)] for n, pair in enumerate((BTC, ETH, SOL))}
    async with FakeEdgar() as edgar:
        life = Life(idle_chat, pages, edgar, history, lambda entry, _: entries.append(entry), seed=1)
        async for day in life.days(start, DAYS):
            held[day] = retained(idle_chat.service)
    service, text = idle_chat.service, "\n".join(entries)

    async def count(rows):
        return await service.store.db.value(f"SELECT count(*) FROM {rows}")

    assert all(f"[{name} back]" in text for name, _, _ in OUTAGES)
    assert [words for words in FAULTS if words in text] == []
    assert text.count("exchange is not answering") == text.count("exchange is back") > 0
    assert life.pushed.total() < 5 * DAYS
    assert held[DAYS] - held[DAYS // 2] < 300  # a few trades; two objects an hour would be 480

    assert await count("outbox") == 0
    assert await count("replies") < 10 < await count("calls")
    assert len(list(service.desk.config.settings.folder.glob("backups/*"))) == 7
    filled = set(re.findall(r"✅ Filled #(\d+)", text))
    assert 0 < len(filled) == await count("positions") == await count("journal WHERE kind = 'filled'")
    assert await count("trades") == len(filled) - len(await service.store.ledger.active())


async def test_a_days_stop_moves_share_one_message_and_the_trail_keeps_each(chat):
    await chat.open(TRAILED)
    for price in (102, 104, 106):
        await chat.price(SOL, price)
    [message] = chat.find("Stop moved")
    assert "99 → 101" in message.text
    assert "Updated" in message.text
    trail = (await chat.send("/why 1")).text
    assert (trail.count("Stop moved"), trail.count("Stop order")) == (3, 2)

    await chat.restart()
    await chat.price(SOL, 108)
    assert "101 → 103" in message.text
    chat.clock.time += timedelta(hours=25)
    await chat.price(SOL, 110)
    assert "103 → 105" in chat.last.text
    assert "101 → 103" in message.text


async def test_a_stop_move_is_sent_anew_if_the_last_was_deleted(chat):
    await chat.open(TRAILED)
    await chat.price(SOL, 102)
    chat.telegram.messages.pop()
    await chat.price(SOL, 104)
    assert "97 → 99" in chat.last.text


async def test_the_trail_words_the_stakes_as_the_card_did(agent_chat):
    agent_chat.models.script("Assessment", {"size_factor": 0.5})
    card = await agent_chat.open("SOL long stop 95 target 110 take 50%")
    [stakes] = re.findall(r"Lose .* or be up .*", card.text)
    trail = (await agent_chat.send("/why 1")).text
    assert stakes in trail
    assert "Risk cut it to 50%" in trail
    assert "Approved by you" in trail
    assert "Strategist: long\n" in trail


async def test_a_vetoed_card_says_so_once_and_drops_its_exit_terms(chat):
    card = await chat.send("/trade SOL long stop 95 target 110 take 50%")
    assert "trails 5 behind" in card.text
    assert await card.tap("Veto") == "#1 vetoed"
    assert "trails" not in card.text


async def test_compliance_gets_no_tick_for_news_that_it_could_not_read(idle_chat, pages):
    chat = await idle_chat.start(agents=True, news_feeds=f"{pages.url}/gone")
    await chat.desk.news.refresh()
    card = await chat.send("/trade SOL long stop 95 target 110")
    assert "Compliance ❔" in card.text
    await card.tap("Details")
    assert "❔ Compliance" in chat.last.text


async def test_status_shows_a_failing_model_until_it_answers(agent_chat):
    agent_chat.models.script("Talk", web.json_response({"error": {"message": "No"}}, status=401), {})
    await agent_chat.send("/ask how is it going?")
    assert "⚠️ Models: the last call failed" in (await agent_chat.send("/status")).text
    await agent_chat.send("/ask how is it going?")
    assert "Models" not in (await agent_chat.send("/status")).text


async def test_a_refusal_for_want_of_room_leads_to_the_positions(chat):
    await chat.open()
    await chat.restart(max_positions=1)
    await (await chat.send("/analyze eth")).tap("Positions")
    assert "#1 LONG SOL" in chat.last.text


async def test_a_position_leads_back_to_the_list_only_when_there_is_one(chat):
    await chat.open()
    assert "‹ All" not in (await chat.send("/positions")).buttons
    await chat.open("ETH long stop 2900 target 3300")
    assert "‹ All" in (await chat.send("/positions sol")).buttons


async def test_trades_of_one_pair(chat):
    await chat.open()
    await chat.open("ETH long stop 2900 target 3300")
    await chat.price(SOL, 111)
    assert "No closed trades in ETH/USDT" in (await chat.send("/trades eth")).text
    await chat.price(ETH, 3301)
    listed = (await chat.send("/trades eth")).text
    assert listed.startswith("1 closed trade · ETH/USDT")
    assert "SOL" not in listed


@pytest.mark.parametrize(("price", "absent"), [(1000, "Resistance"), (1, "Support")])
async def test_a_charts_levels_are_named_by_the_price_beside_them(idle_chat, price, absent):
    chat = await idle_chat.start(history={SOL: simulate(1, Timeframe(240), NOW, 600, 100)})
    chat.feed.show(SOL, Decimal(price))
    assert re.findall("Resistance|Support", (await chat.send("/chart sol")).text) == [
        name for name in ("Resistance", "Support") if name != absent
    ]


async def test_the_briefing_offers_a_missed_card_again(idle_chat):
    chat = await idle_chat.start(history={SOL: then_flat(trending())})
    await chat.send("/trade SOL long stop 95 target 110")
    await chat.tick(hours=13)
    await (await chat.send("/briefing")).tap("SOL")
    again = await chat.desk.cards.get(2)
    assert (again.pending, again.plan.exits.stop) == (True, 95)


async def test_settings_and_lessons_use_words_and_not_names_from_the_code(chat):
    await chat.send("/lessons add Avoid breakouts with volume ratio below 0.8")
    lessons, settings = [(await chat.send(line)).text for line in ("/lessons", "/settings")]
    assert "Test: breakouts with volume ratio below 0.8" in lessons
    assert "±" not in lessons
    assert "Analyse: on a signal" in settings


async def test_filings_are_forgotten_once_nothing_reads_them(idle_chat):
    async with FakeEdgar() as edgar:
        chat = await idle_chat.start(
            edgar_url=edgar.url, edgar_contact="me@example.com", filings_watch="MSTR:BTC"
        )
        filings, today = chat.service.store.filings, NOW.date()
        for age in (30, 31):
            await filings.add(Noted("MSTR", str(age), today - timedelta(days=age)))
        await chat.service.companies.poll()
    assert [noted.accession for noted in await filings.since("MSTR", today - timedelta(days=99))] == ["30"]
