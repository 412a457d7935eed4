"""Funding and open interest, through the real ccxt client."""

import asyncio
import math
from contextlib import AsyncExitStack
from dataclasses import astuple
from datetime import timedelta

import pytest

from market.clock import ManualClock, to_ms
from market.data.exchange import connect
from market.data.live import ExchangeFeed
from market.data.live_derivatives import KEPT
from market.derivatives import Derivatives
from market.pairs import Pair
from tests.fakes.exchange import FakeExchange
from tests.fakes.exchange.account import PERPETUAL, SOL
from tests.fakes.server import until
from tests.markets import NOW

HOUR = 3_600_000
# Funding is 0.01% for eight hours, and 0.03% of late. Open interest has grown by 1 an hour, to 1,000.
USUAL = pytest.approx((0.0003, 0.0001 + 0.0002 / 21, 24 / 976, 168 / 832), rel=0.01)


def list_perpetual(exchange, pair=PERPETUAL, hours=8, days=9):
    market, now = exchange.engine.add(pair), to_ms(NOW)
    for ago in reversed(range(0, days * 24, hours)):
        market.rates.append((now - ago * HOUR, (0.0003 if ago < 8 else 0.0001) * hours / 8, 100))
    market.interest = [(now - ago * HOUR, 1000 - ago) for ago in reversed(range(days * 24))]
    return market


@pytest.fixture
async def open_feed():
    async def opened(venue="binance", pair=SOL):
        clock = ManualClock(NOW + timedelta(minutes=20))
        exchange = FakeExchange(venue, clock=clock)
        exchange.engine.add(pair)
        feed = ExchangeFeed(exchange.plug(connect(venue, [pair])), clock)
        stack.push_async_callback(feed.close)
        return feed, exchange, clock

    async with AsyncExitStack() as stack:
        yield opened


@pytest.mark.parametrize(("venue", "hours"), [("binance", 1), ("bybit", 4), ("okx", 8)])
async def test_a_spot_pair_reads_its_coins_perpetual_and_the_desks_list_stays_spot(open_feed, venue, hours):
    feed, exchange, _ = await open_feed(venue)
    list_perpetual(exchange, hours=hours)
    assert astuple(await feed.derivatives(SOL)) == USUAL
    assert feed.listed_pairs() == [SOL]


async def test_a_perpetual_desk_needs_no_second_list(open_feed):
    feed, exchange, _ = await open_feed(pair=PERPETUAL)
    list_perpetual(exchange)
    await feed.instrument(PERPETUAL)
    lists = len(exchange.sent("markets"))
    assert astuple(await feed.derivatives(PERPETUAL)) == USUAL
    assert len(exchange.sent("markets")) == lists


async def test_a_cheap_coin_is_found_under_its_multiple_and_no_other_coin_is(open_feed):
    feed, exchange, _ = await open_feed("bybit")
    for name in ("1000PEPE", "SHIB1000", "1MBABYDOGE", "1INCH"):
        list_perpetual(exchange, Pair(name, "USDT", perpetual=True))
    for coin in ("PEPE", "SHIB", "BABYDOGE"):
        assert astuple(await feed.derivatives(Pair(coin, "EUR"))) == USUAL
    for coin in ("INCH", "DOGE", "SOL"):
        assert await feed.derivatives(Pair(coin, "USDT")) == Derivatives()


async def test_kraken_has_none_and_is_not_asked(open_feed):
    feed, exchange, _ = await open_feed("kraken")
    await feed.instrument(SOL)
    asked = len(exchange.requests)
    assert (await feed.derivatives(SOL), len(exchange.requests)) == (Derivatives(), asked)


async def test_a_blocked_region_is_no_outage_and_is_asked_again_only_later(open_feed):
    feed, exchange, clock = await open_feed()
    list_perpetual(exchange)
    exchange.blocked = lambda request: (451, "{}") if request.path.startswith("/f") else None
    assert await feed.derivatives(SOL) == Derivatives()
    asked, exchange.blocked = len(exchange.requests), lambda request: None
    assert await feed.derivatives(SOL) == await feed.derivatives(Pair("ETH", "USDT")) == Derivatives()
    assert (feed.health, len(exchange.requests)) == ("polling", asked)
    clock.time += KEPT
    assert astuple(await feed.derivatives(SOL)) == USUAL


async def test_what_fails_or_cannot_be_true_is_unknown_and_the_rest_is_kept(open_feed):
    feed, exchange, clock = await open_feed()

    async def known():
        clock.time += KEPT
        found = [figure is not None for figure in astuple(await feed.derivatives(SOL))]
        exchange.mend()
        assert feed.health == "polling"
        return found

    list_perpetual(exchange)
    exchange.fail("garbled", "rates")
    assert await known() == [False, False, True, True]
    exchange.fail("503", "interest", math.inf)
    assert await known() == [True, True, False, False]
    for rate, coins in (("NaN", "NaN"), (7, 0), (-1, -5), ("Infinity", 1e30)):
        market = list_perpetual(exchange)
        market.rates[-1], market.interest[-1] = (to_ms(NOW), rate, 100), (to_ms(NOW), coins)
        assert await known() == [False] * 4
    list_perpetual(exchange, days=3)  # newly listed
    assert await known() == [True, False, True, False]
    clock.time += timedelta(hours=12)  # the figures have stopped coming
    assert await known() == [False] * 4


async def test_a_caller_that_gives_up_leaves_the_answer_for_the_next(open_feed):
    feed, exchange, _ = await open_feed()
    list_perpetual(exchange)
    impatient = asyncio.create_task(feed.derivatives(SOL))
    exchange.fail(impatient.cancel, "rates")
    await until(lambda: len(exchange.sent("interest")) == 2)
    assert astuple(await feed.derivatives(SOL)) == USUAL
    assert (impatient.cancelled(), len(exchange.sent("rates"))) == (True, 1)


async def test_a_list_that_hangs_holds_up_neither_a_price_nor_the_shutdown(open_feed):
    feed, exchange, _ = await open_feed()
    await feed.instrument(SOL)
    exchange.fail("hang", "markets")
    reading = asyncio.create_task(feed.derivatives(SOL))
    await until(lambda: len(exchange.sent("markets")) == 2)
    assert ((await feed.quote(SOL)).bid, (await feed.instrument(SOL)).pair) == (100, SOL)
    assert not reading.done()
    await feed.close()
    await asyncio.wait([reading])
    assert reading.cancelled()
