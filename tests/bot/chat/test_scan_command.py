"""`/scan`, as the owner reads and taps it."""

import asyncio
import re
from dataclasses import replace
from decimal import Decimal

import pytest

from bot.chat.dispatch import dispatch
from bot.desk.strategies import market_scan
from market.pairs import Pair
from tests.fakes.server import until
from tests.harness import BTC, ETH, SOL
from tests.markets import NOW, then, traded

XRP, OLD = Pair("XRP", "USDT"), Pair("OLD", "USDT")


def ending(*closes, turnover=5e6):
    """At 100 every day, and then these closes, the last of them yesterday's."""
    return then(traded(turnover, until=NOW)[: -len(closes)], *closes)


MARKET = {
    BTC: ending(125, 110),
    ETH: ending(125, 121),
    SOL: ending(105, 132),
    XRP: ending(105, 106, turnover=9e6),
    OLD: traded(5e6, until=NOW)[:-3],
}


@pytest.fixture
async def chat(idle_chat):
    pairs = ",".join(map(str, (OLD, BTC, ETH, SOL, XRP)))
    return await idle_chat.start(agents=True, pairs=pairs, strategies="trend", history=MARKET)


def entries(screen):
    """Each coin's lines, in the order shown."""
    return {found[1]: found[0] for found in re.finditer(r"(?m)^\d+\. (\w+).*(?:\n.+)*", screen.text)}


async def test_signals_come_first_then_the_nearest_and_no_model_is_asked(chat, models):
    screen = await chat.send("/scan")
    shown = entries(screen)
    assert list(shown) == ["XRP", "SOL", "ETH", "BTC", "OLD"]
    assert "2 signals" in screen.text and "1 without data" in screen.text
    assert "LONG" in shown["SOL"] and "trend up · +20% vs BTC" in shown["SOL"]  # 132 against 110
    assert "+3.3% to 125" in shown["ETH"] and "+13.6% to 125" in shown["BTC"]
    assert "No data" in shown["OLD"]
    assert not models.asked and not chat.desk.cards.open()


async def test_nearness_goes_by_the_live_price(chat):
    await chat.price(BTC, 126)
    shown = entries(await chat.send("/scan"))
    assert list(shown)[2:4] == ["BTC", "ETH"] and "reached 125" in shown["BTC"]


async def test_held_and_muted_pairs_are_marked(idle_chat):
    chat = await idle_chat.start()
    await chat.open()
    await chat.send("/mute eth 2d")
    titles = {coin: lines.split("\n")[0] for coin, lines in entries(await chat.send("/scan")).items()}
    assert [coin for coin in titles if "held" in titles[coin]] == ["SOL"]
    assert [coin for coin in titles if "muted" in titles[coin]] == ["ETH"]


async def test_its_buttons_chart_alert_at_the_trigger_and_analyse(chat):
    _, sol, eth, *_ = (await dispatch(chat.desk, "/scan")).buttons
    assert (await dispatch(chat.desk, eth[0].command, tapped=True)).picture
    await dispatch(chat.desk, eth[1].command, tapped=True)
    assert [(alert.pair, alert.level) for alert in chat.desk.price_alerts.all()] == [(ETH, Decimal(125))]
    await chat.send("/disable all")
    await dispatch(chat.desk, sol[2].command, tapped=True)
    assert [(card.pair, card.strategy) for card in chat.desk.cards.open()] == [(SOL, "trend")]


async def test_a_pair_whose_candles_hang_holds_up_no_other(chat, monkeypatch):
    view, answered = chat.feed.view, asyncio.Event()

    async def hanging(pair, *rest):
        if pair == ETH:
            await answered.wait()
        return await view(pair, *rest)

    await chat.send("/scan")
    monkeypatch.setattr(chat.feed, "view", hanging)
    monkeypatch.setattr(market_scan, "PATIENCE_SECONDS", 0.3)
    shown = entries(await chat.send("/scan"))
    answered.set()
    assert "still loading" in shown["ETH"] and "LONG" in shown["XRP"]


async def test_what_was_too_slow_goes_on_loading_for_the_next_scan(chat, monkeypatch):
    view, answered, loaded = chat.feed.view, asyncio.Event(), set()

    async def slow(pair, *rest):
        await answered.wait()
        loaded.add(pair)
        return await view(pair, *rest)

    monkeypatch.setattr(chat.feed, "view", slow)
    monkeypatch.setattr(market_scan, "PATIENCE_SECONDS", 0.01)
    assert "5 without data" in (await chat.send("/scan")).text
    answered.set()
    await until(lambda: loaded == set(MARKET))


async def test_a_hundred_pairs_are_paged_and_other_work_goes_on_between_them(idle_chat, monkeypatch):
    market = {replace(SOL, base=f"C{n}"): ending(125, 100 + n / 10) for n in range(100)}
    chat = await idle_chat.start(pairs=",".join(map(str, market)), strategies="trend", history=market)
    look, looks, between = chat.desk.strategies.look, [], []
    monkeypatch.setattr(chat.desk.strategies, "look", lambda *asked: looks.append(asked) or look(*asked))
    scanning = asyncio.create_task(chat.desk.market_scan.standings())
    while not scanning.done():
        before = len(looks)
        await asyncio.sleep(0)
        between.append(len(looks) - before)
    assert sum(between) == 100 and max(between) <= 4

    screen = await chat.send("/scan")
    assert list(entries(screen))[:2] == ["C99", "C98"] and screen.text.count("\n") < 32
    assert "unknown vs BTC" in screen.text
    await screen.tap("Next ›")
    assert "7. C93" in screen.text


async def test_with_no_strategy_on_it_says_so(chat):
    await chat.send("/strategies trend off")
    assert "No strategy is on" in (await chat.send("/scan")).text
