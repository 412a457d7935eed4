"""What the exchange feed tells of a time without prices, and of the order book."""

import math
from contextlib import AsyncExitStack
from datetime import timedelta
from decimal import Decimal as D

import pytest

from market.clock import MINUTE, ManualClock, to_ms
from market.data.exchange import connect
from market.data.live import ExchangeFeed
from market.data.live_prices import FORGET
from market.errors import Unavailable
from market.pairs import Pair
from tests.fakes.exchange import FakeExchange
from tests.fakes.exchange.account import PERPETUAL, SOL
from tests.markets import FOUR_HOURS, NOW
from trading.venues import VENUES

SINCE = NOW + timedelta(minutes=22, seconds=30)


class Market(AsyncExitStack):
    def open(self, venue="binance", pair=SOL, **terms):
        self.clock, self.pair = ManualClock(NOW), pair
        self.exchange = FakeExchange(venue, clock=self.clock)
        self.listing = self.exchange.engine.add(pair, **terms)
        self.client = self.exchange.plug(connect(venue, [pair]))
        feed = ExchangeFeed(self.client, self.clock)
        self.push_async_callback(feed.close)
        return feed

    def spike(self, at, price):
        self.clock.time = at
        for each in (price, 100):
            self.exchange.engine.move(self.pair, each)


@pytest.fixture
async def market():
    async with Market() as market:
        yield market


@pytest.mark.parametrize("venue", VENUES)
@pytest.mark.parametrize(("hours", "requests"), [(0.4, 1), (11, 3), (50, 3), (24 * 200, 7)])
async def test_every_price_of_a_gap_is_in_its_bars(market, venue, hours, requests):
    feed, gap = market.open(venue), timedelta(hours=hours)
    market.spike(SINCE - timedelta(minutes=1), 50)
    moments = [SINCE + timedelta(seconds=35), *(SINCE + gap * tenth / 10 for tenth in range(1, 11))]
    for price, at in enumerate(moments, 101):
        market.spike(at, price)

    bars = await feed.bars_since(SOL, SINCE)
    assert bars == sorted(bars) and {bar.high for bar in bars} == set(range(100, 112))
    assert len(market.exchange.sent("candles")) <= (1 if venue == "kraken" else requests)
    if hours < {"kraken": 12, "hyperliquid": 83}.get(venue, 10_000):  # they keep 720 and 5,000 candles
        assert bars[-1].opened_at == MINUTE.floor(market.clock.time)
        counted = [bar for bar in bars if bar.opened_at >= SINCE]
        assert (counted[0].high, min(bar.low for bar in bars)) == (101, 100)
        assert counted[0].opened_at - SINCE < MINUTE.span


@pytest.mark.parametrize("venue", ["binance", "okx"])
async def test_no_minute_is_lost_between_pages_that_are_cut_short(market, venue):
    feed = market.open(venue)
    market.exchange.most_candles, market.clock.time = 100, SINCE + timedelta(minutes=280)
    opened = [bar.opened_at for bar in await feed.bars_since(SOL, SINCE)]
    assert opened == [MINUTE.floor(SINCE) + minutes * MINUTE.span for minutes in range(281)]


async def test_a_garbled_minute_is_covered_by_a_longer_candle(market):
    feed, serve, at = market.open(), market.exchange.candles, NOW + timedelta(minutes=31)
    market.exchange.candles = lambda *asked: [
        [*row[:3], 0, *row[4:]] if row[0] == to_ms(at) else row for row in serve(*asked)
    ]
    market.spike(at, 120)
    market.clock.time += timedelta(minutes=10)
    assert max(bar.high for bar in await feed.bars_since(SOL, SINCE)) == 120


async def test_a_gap_that_cannot_be_read_is_not_taken_for_a_quiet_one(market):
    feed = market.open()
    market.clock.time = SINCE + timedelta(days=2)
    market.exchange.fail(lambda: None, "candles")
    market.exchange.fail("503", "candles")
    with pytest.raises(Unavailable):
        await feed.bars_since(SOL, SINCE)
    market.exchange.candles = lambda *asked: []
    with pytest.raises(Unavailable, match="no recent candles"):
        await feed.bars_since(SOL, SINCE)


@pytest.mark.parametrize("venue", VENUES)
async def test_the_order_book_is_read_deep_or_thin(market, venue):
    feed = market.open(venue, spread=D("0.1"))
    deep, levels = await feed.order_book(SOL), 20 if venue == "hyperliquid" else 100
    assert (len(deep.bids), len(deep.asks), deep.whole, deep.impact(D(100))) == (levels, levels, False, 0)
    market.listing.depth = [(0, 2), (1, 3)]
    thin = await feed.order_book(SOL)
    assert (thin.bids, thin.asks) == (((100, 2), (99, 3)), ((D("100.1"), 2), (D("101.1"), 3)))
    assert thin.whole


async def test_a_perpetuals_book_is_in_coins(market):
    feed = market.open(pair=PERPETUAL, contract=D(10), step=10, depth=[(0, 30)])
    assert (await feed.order_book(PERPETUAL)).asks == ((100, 30),)


@pytest.mark.parametrize(
    "book",
    [
        {},
        {"bids": [["100", "1"]], "asks": [["99", "1"]]},
        {"bids": [["100", "-1"]], "asks": [["101", "1"]]},
        {"bids": [["0", "1"]], "asks": [["101", "1"]]},
        {"bids": [["100", "many"]], "asks": [["101", "1"]]},
        {"bids": [["100", "1"]], "asks": [["101", "NaN"]]},
    ],
)
async def test_a_garbled_book_is_no_book(market, book):
    feed = market.open()
    market.exchange.blocked = lambda request: (200, book) if request.action == "book" else None
    with pytest.raises(Unavailable):
        await feed.order_book(SOL)


async def test_an_exchange_without_a_book_has_none(market):
    feed = market.open()
    market.client.has["fetchOrderBook"] = False
    assert await feed.order_book(SOL) is None


async def test_pairs_that_were_only_looked_at_are_forgotten(market, monkeypatch):
    monkeypatch.setattr("market.data.live_candles.MOST_UNWATCHED", 2)
    feed, glanced = market.open(), [Pair(f"C{number}", "USDT") for number in range(3)]
    market.clock.time, market.client.has["watchTicker"], market.client.has["watchOHLCV"] = SINCE, False, False
    for pair in glanced:
        market.exchange.engine.add(pair)
    for pair in (SOL, *glanced):
        await feed.candles(pair, FOUR_HOURS)
        await feed.quote(pair)
    market.clock.time += FORGET + MINUTE.span
    feed.watch([SOL], FOUR_HOURS, None)

    market.exchange.fail("503", times=math.inf)
    for pair in (SOL, *glanced[1:]):
        assert await feed.candles(pair, FOUR_HOURS)
    with pytest.raises(Unavailable):
        await feed.candles(glanced[0], FOUR_HOURS)
    assert list(feed._prices._quotes) == list(feed._prices._filters) == [SOL]
