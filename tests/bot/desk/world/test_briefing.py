"""The daily briefing."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.fakes.news import fear_greed, rss
from tests.harness import ETH, SOL
from tests.markets import then, then_flat, trending


@pytest.fixture(autouse=True)
def note(models):
    models.usual["Note"] = lambda asked: {
        "comment": "A quiet day.",
        "catalysts": ["No releases"],
        "exits": [],
    }


async def test_the_figures_arrive_without_the_agent(idle_chat):
    chat = await idle_chat.start(history={SOL: then_flat(trending(slope=-1))})
    await chat.open()
    await chat.open("ETH long stop 2900 target 3200")
    await chat.price(ETH, 3200)
    await chat.send("/trade BTC long stop 58000 target 66000")
    await chat.tick(hours=12)

    briefing = await chat.send("/briefing")
    closed = (await chat.service.store.ledger.position(2)).pnl
    assert f"Past 24 hours: {closed:+.2f} on 1 trade" in briefing.text
    assert "#1 long SOL" in briefing.text
    assert "daily down" in briefing.text
    assert "Cards that you missed\n#3 long BTC" in briefing.text
    assert "calendar unknown" in briefing.text
    assert "Consider closing" not in briefing.text  # it was bought against the trend
    assert "daily down · held" in briefing.text


async def test_it_says_what_bars_entries(idle_chat):
    chat = await idle_chat.start(max_daily_loss_pct=1)
    await chat.open()
    assert "no entry" not in (await chat.send("/briefing")).text
    await chat.price(SOL, 94)
    await chat.send("/pause")
    text = (await chat.send("/briefing")).text
    assert "Entries are paused" in text and "🔒 Daily loss: no entry until" in text


async def test_a_trend_that_turns_against_a_position_is_told_once(idle_chat):
    chat = await idle_chat.start(history={SOL: then(trending(), *range(98, 38, -1))}, strategies="off")
    await chat.open("SOL long stop 55 target 200")
    told = []
    for _ in range(9):
        chat.clock.time += timedelta(days=1)
        text = (await chat.send("/briefing")).text
        told += ["#1: the daily trend has turned against it" in text] * ("daily down" in text)
    assert told[:3] == [True, False, False]


async def test_it_carries_the_news_and_the_sentiment_of_coins_held(idle_chat, pages, models):
    pages.pages |= {"/rss": rss("Funds add Solana", "Bitcoin holds its range"), "/index": fear_greed()}
    feeds = {"news_feeds": f"{pages.url}/rss,{pages.url}/gone", "fear_greed_url": f"{pages.url}/index"}
    chat = await idle_chat.start(agents=True, **feeds)
    await chat.tick()
    await chat.open()
    briefing = await chat.send("/briefing")
    for words in ("• Funds add Solana", "SOL sentiment +0.4", "extreme fear", "news is unavailable"):
        assert words in briefing.text
    assert [asked.pair for asked in models.of("Sentiment")] == ["SOL"]


async def test_a_suggested_exit_closes_by_its_button(agent_chat, models):
    await agent_chat.open()
    models.script("Note", {"exits": [{"position": 1, "reason": "Momentum has gone"}]})
    briefing = await agent_chat.send("/briefing")
    assert "💬 A quiet day." in briefing.text
    assert "#1: Momentum has gone" in briefing.text
    await briefing.tap("Close #1")
    await agent_chat.last.tap("Yes")
    assert await agent_chat.service.store.ledger.active() == []


@pytest.mark.parametrize(
    "said", [{"comment": "You made 4,321.77 overnight."}, {"exits": [{"position": 9, "reason": "Sell"}]}]
)
async def test_an_invented_figure_or_position_is_not_shown(agent_chat, models, said):
    models.script("Note", said)
    briefing = await agent_chat.send("/briefing")
    assert "No comment" in briefing.text
    assert "Equity 1,000.00 USDT" in briefing.text
    assert "overnight" not in briefing.text
    assert not briefing.buttons


async def test_a_figure_may_be_reworded_and_an_invented_one_costs_only_its_sentence(agent_chat, models):
    said = {
        "comment": "Equity is $1,000 with 0% at risk. SOL will reach 777.",
        "catalysts": ["Up 42%", "Calm"],
    }
    models.script("Note", said)
    assert "💬 Equity is $1,000 with 0% at risk.\n• Calm\n" in (await agent_chat.send("/briefing")).text
    assert len(models.asked) == 1


async def test_past_the_hourly_limit_the_figures_come_without_a_comment(idle_chat, models):
    chat = await idle_chat.start(agents=True, analyses_per_hour=1, cache_ttl_seconds=0)
    await chat.send("/briefing")
    text = (await chat.send("/briefing")).text
    assert "Equity" in text and "No comment: The limit" in text and "Retry at" in text
    assert len(models.asked) == 1


@pytest.mark.parametrize(
    ("start", "at", "expected"),
    [
        ("2027-03-13", "08:00", ["13 13:00", "14 12:00", "15 12:00"]),
        ("2027-03-13", "2:30", ["13 07:30", "14 07:30", "15 06:30"]),  # an hour that does not exist
        ("2027-11-06", "01:30", ["06 05:30", "07 05:30", "08 06:30"]),  # an hour that comes twice
        ("2027-03-13", "off", []),
    ],
)
async def test_it_is_sent_once_a_day_across_restarts_and_clock_changes(idle_chat, start, at, expected):
    idle_chat.clock.time = datetime.fromisoformat(f"{start}T05:00").replace(tzinfo=UTC)
    chat, sent = await idle_chat.start(briefing_time=at), []
    for _ in range(3 * 48 - 4):
        await chat.desk.briefing.send_daily()
        await chat.deliver()
        if len(chat.find("Briefing")) > len(sent):
            sent.append(f"{chat.clock.now():%d %H:%M}")
            await chat.restart()
        chat.clock.time += timedelta(minutes=30)
    assert sent == expected


async def test_a_new_desk_waits_for_the_morning_and_a_late_one_catches_up(idle_chat):
    chat, counts = await idle_chat.start(briefing_time="05:00"), []
    for _ in range(2):
        await chat.desk.briefing.send_daily()
        await chat.deliver()
        counts.append(len(chat.find("Briefing")))
        chat.clock.time += timedelta(days=1)
    assert counts == [0, 1]
