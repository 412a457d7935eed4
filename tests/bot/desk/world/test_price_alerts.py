"""Price alerts, from the chat."""

import asyncio
from dataclasses import replace
from decimal import Decimal

import pytest

from bot.chat.dispatch import dispatch
from bot.desk.world.price_alerts import MOST_ALERTS, MOST_PAIRS
from market.candles import Candles
from market.pairs import Pair
from storage.errors import StorageError
from tests.harness import BTC, SOL
from tests.markets import FOUR_HOURS, NOW, trending


def standing(chat):
    return [str(alert) for alert in chat.desk.price_alerts.all()]


def rung(chat):
    return [message.text.split("\n")[0] for message in chat.find("You set this alert")]


async def test_levels_are_read_as_people_type_them(chat):
    for typed, meant in {
        "btc 110k": "BTC/USDT above 110000",
        "BTCUSDT at $58,000": "BTC/USDT below 58000",
        "btc above 61 000": "BTC/USDT above 61000",
        "btc<59.5k": "BTC/USDT below 59500",
        "BTC / USDT @ 70000 USDT": "BTC/USDT above 70000",
        "eth −5 %": "ETH/USDT below 2850",
        "eth +2,5%": "ETH/USDT above 3075",
        "eth below 10%": "ETH/USDT below 2700",
        "sol, 97,5": "SOL/USDT below 97.5",
    }.items():
        assert (await chat.send(f"/alert {typed}")).text.startswith(f"🔔 Alert set: {meant}\n")
    assert "Already set" in (await chat.send("/alert btc 110000.0")).text
    assert len(standing(chat)) == 9


async def test_a_slip_is_refused_and_a_doubt_is_asked_about(chat):
    for typed, said in {
        "btc 110": "a tenth",
        "btc 600k": "ten times",
        "sol 100": "is at 100 now",
        "sol -100%": "cannot fall",
        "sol above -5%": "other way",
        "sol 110 120": "two numbers",
        "sol 95 stop 90": "one level",
        "sol above": "one level",
        "sol soon": "not a price",
        "sol -5": "not a price",
    }.items():
        assert said in (await chat.send(f"/alert {typed}")).text
    asked, passed = await chat.send("/alert sol 5%"), await chat.send("/alert sol above 90")
    assert "already above 90" in passed.text and standing(chat) == []
    await asked.tap("-5%")
    await passed.tap("falls to 90")
    await (await chat.send("/alert sol")).tap("+10%")
    assert standing(chat) == ["SOL/USDT above 110", "SOL/USDT below 95", "SOL/USDT below 90"]


async def test_an_alert_rings_once_and_outlives_a_restart(chat):
    for level in (105, 110, 120, 95):
        await chat.send(f"/alert sol {level}")
    await chat.restart()
    await chat.price(SOL, 104.99)
    assert rung(chat) == []
    await chat.price(SOL, 110)
    ring = chat.last
    assert "Also passed: 105" in ring.text and "no live prices" not in ring.text and not ring.silent
    await chat.restart()
    for price in (100, 111, 94):
        await chat.price(SOL, price)
    assert rung(chat) == ["🔔 SOL/USDT rose to 110", "🔔 SOL/USDT fell to 95"]
    assert standing(chat) == ["SOL/USDT above 120"]
    await ring.tap("Chart")
    assert chat.last.photo and ring.data("Analyse") == "analyze SOL/USDT"


async def test_it_arrives_silently_in_quiet_hours(idle_chat):
    chat = await idle_chat.start(quiet_hours="23:00-08:00")
    await chat.send("/alert sol 105")
    await chat.price(SOL, 106)
    assert rung(chat) and chat.last.silent


async def test_an_unconfirmed_jump_rings_nothing_and_two_prices_at_once_ring_once(chat):
    await chat.send("/alert sol 105")
    quote, watch = chat.feed.show(SOL, Decimal(106)), chat.service.price_watch
    await watch.on_price(SOL, replace(quote, sudden=True))
    assert standing(chat)
    await asyncio.gather(watch.on_price(SOL, quote), watch.on_price(SOL, quote))
    await chat.deliver()
    assert len(rung(chat)) == 1


async def test_an_alert_whose_notice_cannot_be_stored_stays(chat, monkeypatch):
    async def full_disk(notice):
        raise StorageError("the disk is full")

    await chat.send("/alert sol 105")
    with monkeypatch.context() as patch, pytest.raises(StorageError):
        patch.setattr(chat.service.store.outbox, "post", full_disk)
        await chat.price(SOL, 106)
    await chat.restart()
    await chat.tick()
    assert len(rung(chat)) == 1


async def test_only_a_candle_that_opened_after_it_was_set_rings_it(idle_chat):
    rows = trending().rows
    later = [[rows[-1, 0] + n * FOUR_HOURS.ms, 100, high, 99, 100, 1000] for n, high in ((1, 120), (2, 106))]
    chat = await idle_chat.start(history={SOL: Candles.from_rows(FOUR_HOURS, [*rows, *later])})
    await chat.tick(hours=1)
    await chat.send("/alert sol 105")
    await chat.send("/alert sol 115")
    await chat.tick(hours=7)
    [ring] = chat.find("You set this alert")
    assert "in the candle of 11:00.\nNow 100, back below it" in ring.text
    assert standing(chat) == ["SOL/USDT above 115"]


async def test_the_list_is_paged_and_an_old_button_cancels_nothing_else(chat):
    for level in range(101, 113):
        made = await chat.send(f"/alert sol {level}")
    screen = await chat.send("/alerts")
    assert "SOL/USDT above 112\n+12.00% from 100 now" in screen.text
    await screen.tap("Next")
    await screen.tap("Cancel SOL 101")
    assert "11 price alerts" in screen.text and "Page 2 of 2" in screen.text

    old = made.data("Cancel")
    await made.tap("Cancel")
    await chat.restart()
    await chat.send("/alert sol 112")
    assert "already" in (await dispatch(chat.desk, old, tapped=True)).text
    assert standing(chat) == [f"SOL/USDT above {level}" for level in range(112, 101, -1)]


async def test_the_limits_are_stated(idle_chat):
    pairs, candles = [Pair(f"C{number}", "USDT") for number in range(MOST_PAIRS)], trending(count=3)
    chat = await idle_chat.start(history=dict.fromkeys(pairs, candles))
    for number in range(MOST_ALERTS - 1):
        await chat.desk.price_alerts.add(pairs[number % MOST_PAIRS], Decimal(101 + number), Decimal(100))
    assert "60 pairs" in (await chat.send("/alert sol 110")).text
    assert "Alert set" in (await chat.send("/alert c0 90")).text
    assert "200 alerts" in (await chat.send("/alert c0 80")).text
    assert len(standing(chat)) == MOST_ALERTS


@pytest.mark.parametrize("screen", ["/why", "/why btc"])
async def test_why_offers_the_level_that_the_next_close_must_beat(idle_chat, screen):
    rows = trending(60_000).rows
    rows[-1, 2] = 62_345.67  # a wick above the old range, which the next candle has to clear
    chat = await idle_chat.start(history={BTC: Candles.from_rows(FOUR_HOURS, rows)})
    await chat.tick()
    why = await chat.send(screen)
    assert "a close above 62346" in why.text
    await why.tap("BTC above")
    [alert] = chat.desk.price_alerts.all()
    assert (alert.set_at, alert.rising) == (NOW, True) and 0 <= alert.level - Decimal("62345.67") < 1
    await chat.price(BTC, 62_400)
    assert rung(chat) and "BTC above" not in str((await chat.send(screen)).buttons)
