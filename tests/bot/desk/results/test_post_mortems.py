"""The path of a closed trade, from the chat."""

import csv
import io
from datetime import timedelta

import pytest
from PIL import Image

from bot.desk.results.post_mortems import MOST_FAILURES
from market.charts.renderer import Renderer
from market.clock import ManualClock, Timeframe
from market.data.exchange import connect
from market.data.live import ExchangeFeed
from market.errors import Unavailable
from tests.books import book
from tests.bot.chat.test_why import in_order
from tests.fakes.exchange import FakeExchange
from tests.harness import SOL, QuickRenderer
from tests.markets import NOW, then, trending
from trading.analytics.lessons import Remedy
from trading.venues import VENUES

WICK = then(trending(), 106, 98, 94, 103, 111, *[104, 105] * 40)
WIDEN = {"lesson": "Give stops more room.", "kind": "entry", "trades": [1], "advice": "widen stop"}
ANYWHERE = {"coin": "any", "setup": "any", "regime": "any", "reading": "none", "comparison": "below"}


async def stopped_out(chat):
    await chat.open()
    chat.clock.time += timedelta(hours=11, minutes=30, seconds=20)
    await chat.price(SOL, 95)


async def exported(chat):
    return list(csv.DictReader(io.StringIO((await chat.send("/export")).document[1].decode("utf-8-sig"))))


async def test_the_review_waits_through_downtime_and_learns_from_the_wick(idle_chat, models):
    models.script("Review", {"lessons": [WIDEN | ANYWHERE | {"threshold": 0}]})
    chat = await idle_chat.start(agents=True, history={SOL: WICK})
    await stopped_out(chat)
    await chat.tick(minutes=31)
    assert models.of("Review") == []
    in_order((await chat.send("/why 1")).text, "Best 106 · +1.1", "has not reached", "followed until")

    chat.clock.time += timedelta(days=9)
    await chat.restart()
    await chat.tick()
    [review] = models.of("Review")
    in_order(review.prompt, "best +1.1", "then worst -0.9", "5 days after", "Stopped by a wick, then reached")
    in_order((await chat.send("/why 1")).text, "gave all", "Stopped by a wick", "110", "First it went to 94")
    assert "Test: trades do better with a stop half as wide again" in (await chat.send("/lessons")).text
    [row] = await exported(chat)
    assert (row["best"], row["after_worst"], row["after_best"], row["wicked"]) == ("106", "94", "111", "1")
    assert row["target_at"] == "2027-01-06T08:00:00Z"
    [trade] = await chat.service.store.post_mortems.alternatives(NOW)
    assert (trade.gains[Remedy.WIDER_STOP] > 2, "rsi" in trade.features.readings) == (True, True)


async def test_a_review_does_not_wait_for_ever_for_candles(agent_chat, models, monkeypatch):
    async def delisted(*asked):
        raise Unavailable("the exchange does not know the pair")

    await book(agent_chat.service, SOL, at=NOW)
    await agent_chat.price(SOL, 95)
    monkeypatch.setattr(agent_chat.feed, "candles_between", delisted)
    agent_chat.clock.time += timedelta(days=6)
    for _ in range(MOST_FAILURES + 1):
        assert models.of("Review") == []
        await agent_chat.desk.post_mortems.update()
        await agent_chat.desk.learning.review()
        agent_chat.clock.time += timedelta(hours=1)
    assert "In the trade" not in models.of("Review")[0].prompt
    await agent_chat.deliver()
    screen = await agent_chat.send("/why 1")
    assert "Its path is not known" in screen.text
    await screen.tap("Chart")
    assert "does not know the pair" in agent_chat.last.text


async def test_an_old_trade_gets_its_path_on_demand(chat):
    await book(chat.service, SOL, 101, at=NOW - timedelta(days=20), reason="manual")
    await chat.service.store.post_mortems.finish(1)  # as after an upgrade
    await chat.tick()
    assert (await exported(chat))[0]["best"] == ""
    in_order((await chat.send("/why 1")).text, "Best 101", "The 5 days after", "did not reach")
    assert (await exported(chat))[0]["best"] == "101"


async def test_a_ladders_chart_has_each_fill_and_each_step_of_the_stop(idle_chat):
    drawn = []

    class Drawing(QuickRenderer):
        async def trade(self, trade, zone):
            drawn.append(trade)
            return await (Renderer if len(drawn) == 1 else QuickRenderer).trade(self, trade, zone)

    chat = await idle_chat.start(renderer=Drawing(), history={SOL: then(trending(), 105, 110, *[104] * 40)})
    await chat.open("sol stop 95 targets 105 110 120 size 3 sol")
    for price in (105, 110, 105):
        chat.clock.time += timedelta(hours=4)
        await chat.price(SOL, price)
    chat.clock.time += timedelta(days=6)
    await chat.last.tap("Chart")
    chart = chat.last
    assert Image.open(io.BytesIO(chart.photo)).size == (1080, 960)
    assert [round(price) for _, price in (*drawn[0].entries, *drawn[0].exits)] == [100, 105, 110, 105]
    assert [((at - NOW).seconds / 3600, round(to)) for at, to in drawn[0].stops] == [
        (0, 95),
        (4, 100),
        (8, 105),
    ]
    await chart.tap("What came next")
    assert drawn[1].candles.end - drawn[0].candles.end > timedelta(days=4)
    await (await chat.send("/trades")).tap("📈 #1")
    assert chat.last.photo


@pytest.mark.parametrize("venue", VENUES)
async def test_an_exchange_gives_the_finest_candles_that_it_still_has(venue):
    clock = ManualClock(NOW - timedelta(hours=20))
    exchange = FakeExchange(venue, clock=clock)
    exchange.engine.add(SOL)
    since = clock.time = clock.time + timedelta(minutes=70, seconds=10)
    exchange.engine.move(SOL, 120)
    feed, until, clock.time = (
        ExchangeFeed(exchange.plug(connect(venue, [SOL])), clock),
        since + timedelta(hours=2),
        NOW,
    )
    candles = await feed.candles_between(SOL, since, until, 280)
    await feed.close()
    assert (candles.timeframe, candles.high[0]) == (Timeframe(5 if venue == "kraken" else 1), 120)
    assert (candles.start, candles.bar(-1).opened_at) == tuple(map(candles.timeframe.floor, (since, until)))
    assert len(exchange.sent("candles")) == 1


async def test_the_owners_lessons_can_test_the_wider_market_and_other_exits(chat):
    for typed, tested in {
        "Avoid breakouts when BTC is down": "breakouts with BTC trend below 0 do worse",
        "Avoid trades when BTC is not up": "trades with BTC trend below 1 do worse",
        "Prefer trades with strength vs BTC above +5%": "trades with strength against BTC above 5% do better",
        "Skip pullbacks with room under 2 ATR": "pullbacks with room below 2 ATR do worse",
        "Avoid trades with oi_change_pct > 10": "trades with open interest change above 10% do worse",
        "Avoid trades with spread above 0.1%": "trades with spread above 0.1% do worse",
        "Widen stops on trades with funding above 0.03%": "trades with funding above 0.03% do better with",
        "Take profit sooner on breakouts": "breakouts do better with all sold at +1R",
    }.items():
        assert f"Test: {tested}" in (await chat.send(f"/lessons add {typed}")).text
