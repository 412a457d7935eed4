"""/why, /status and /chart, from the chat."""

from datetime import timedelta
from decimal import Decimal

from market.charts.renderer import Renderer
from market.clock import EPOCH
from tests.books import book
from tests.harness import ETH, SOL, QuickRenderer
from tests.markets import NOW, trending
from trading.model.plan import Denial
from trading.model.proposal import Scan


def in_order(text, *phrases):
    rest = text
    for phrase in phrases:
        assert phrase in rest, f"{phrase!r} is missing or early in:\n{text}"
        rest = rest.partition(phrase)[2]


async def test_why_gives_each_pairs_gate_and_leads_to_its_card(idle_chat):
    chat = await idle_chat.start(history={SOL: trending(signal=True)})
    screen = await chat.send("/why")
    assert screen.text.count("Not looked at yet") == 3
    await chat.tick()
    await chat.find("LONG SOL")[0].tap("Veto")
    await screen.tap("Refresh")
    skipped = (await chat.service.store.scans.latest())["swing", ETH].outcome.reason
    in_order(screen.text, "ETH/USDT · 07:00", skipped, "SOL/USDT", "Card #1, vetoed: You vetoed it")
    await screen.tap("Why #1")
    in_order(chat.last.text, "-bar breakout", "No agent was asked", "Size offered:", "Posted", "Vetoed")


async def test_yesterdays_gate_is_kept(idle_chat):
    chat = await idle_chat.start(history={SOL: trending(signal=True)})
    await chat.send("/pause")
    await chat.tick()
    await chat.tick(days=1)
    await chat.tick(seconds=30)  # the same failure again
    await (await chat.send("/why")).tap("SOL history")
    in_order(chat.last.text, "07:00 · no data", "05 Jan 07:00 · paused", "Entries are paused")
    assert chat.last.text.count("· no data") == 1


async def test_a_month_of_scans_is_kept_and_paged(chat):
    for day in range(45, -1, -1):
        at = NOW - timedelta(days=day)
        await chat.service.store.scans.record(
            [Scan("swing", ETH, at, at, Denial("no signal", f"{day} days ago"))]
        )
    assert len(await chat.service.store.scans.history(EPOCH)) == 31
    screen = await chat.send("/why eth")
    await screen.tap("Next")
    in_order(screen.text, "8 days ago", "15 days ago", "Page 2 of 4")


async def test_a_trades_whole_trail_is_told_with_the_budget_spent(agent_chat, models):
    chat = agent_chat
    await chat.open()
    chat.clock.time += timedelta(minutes=5)
    await chat.price(SOL, 105)
    await chat.send("/sl SOL 101")
    chat.clock.time += timedelta(minutes=5)
    await chat.price(SOL, 100)
    await chat.service.store.calls.begin("analyst", "a-model", None, "prompt", Decimal(100))
    asked = len(models.asked)

    trail = await chat.send("/why #1")
    text = trail.text
    await trail.tap("Next")
    in_order(
        text + trail.text,
        *("Your own idea", "Analyst", "Strategist", "Risk", "Compliance", "Decision", "Plan: long at 100"),
        *("Tightest limit", "Approved by you", "Entry order", "Filled", "Stop order", "stop 95"),
        *("Withdrawn later", "stop 101", "Filled", "Stop moved", "95 → 101", "stop hit"),
    )
    assert len(models.asked) == asked


async def test_why_refuses_what_it_does_not_know(chat):
    assert "no card or trade #7" in (await chat.send("/why 7")).text
    assert "not on the desk" in (await chat.send("/why doge")).text


async def test_status_shows_the_day_and_what_bars_entries(chat):
    screen = await chat.send("/status")
    in_order(screen.text, "PAPER", "1,000.00 USDT", "0.0% of 6%", "0 of 3", "Next scan 11:00", "signals only")
    await chat.tick()
    await chat.open()
    await chat.price(SOL, 80)
    await chat.tick()
    await chat.send("/pause")
    await screen.tap("Refresh")
    closed = await chat.service.store.ledger.position(1)
    in_order(screen.text, f"Today     {closed.pnl:.2f}", "paused", "Daily loss: no entry", "exit: SOL until")
    for button, words in (("Why", "latest look"), ("Profit", "Net -"), ("Positions", "No open")):
        await screen.tap(button)
        assert words in chat.last.text


async def test_status_names_a_waiting_card_and_a_pair_without_candles(chat):
    await chat.send("/trade SOL long stop 95 target 110")
    assert "#1 SOL/USDT waits until 19:00" in (await chat.send("/status")).text
    await chat.tick(hours=5)
    assert "Candles: none for BTC, ETH, SOL" in (await chat.send("/status")).text


async def test_a_chart_is_chosen_and_redrawn_by_buttons(idle_chat):
    chat = await idle_chat.start(renderer=Renderer(), history={SOL: trending(count=700)})
    await (await chat.send("/chart")).tap("SOL")
    chart = chat.last
    picture = chart.photo
    assert chart.text.startswith("SOL/USDT · 4h · 100")
    await chart.tap("1d")
    assert chart.text.startswith("SOL/USDT · 1d")
    assert chart.photo != picture


async def test_a_chart_marks_the_open_position(idle_chat):
    drawn = []

    class Noting(QuickRenderer):
        async def chart(self, view, marks, zone, *_):
            drawn.append(marks)
            return await super().chart(view, marks, zone)

    chat = await idle_chat.start(renderer=Noting())
    await book(chat.service, SOL)
    await chat.send("/sl SOL 97")
    await chat.send("/chart solusdt 4H")
    assert drawn == [{"Entry": 100, "Stop": 97, "Target": 110, "Now": 100}]


async def test_a_chart_that_cannot_be_had_says_why(chat):
    assert "not a timeframe" in (await chat.send("/chart sol 7h")).text
    for line in ("/chart sol 1d", "/chart 1D sol", "/chart sol daily"):
        assert "not enough data" in (await chat.send(line)).text


async def test_status_names_a_news_feed_that_fails(idle_chat, pages):
    pages.pages["/rss"] = (503, "")
    chat = await idle_chat.start(news_feeds=f"{pages.url}/rss")
    await chat.tick()
    in_order((await chat.send("/status")).text, "Books: reconciled", "News from", "unavailable", "503")
