"""The ranking of an exchange's whole market, through the real ccxt client."""

import re
from contextlib import asynccontextmanager
from datetime import timedelta
from decimal import Decimal

import pytest

from market.analysis.turnover import ranked_at
from market.clock import ManualClock
from market.data.exchange import connect
from market.data.live import ExchangeFeed
from market.data.survey import Survey
from market.errors import Unavailable
from market.pairs import Pair
from tests.fakes.exchange import FakeExchange
from tests.markets import NOW, traded

MILLIONS = {"ETH": 500, "BTC": 900, "FDUSD": 2000, "SOL": 300, "XRP": 40}


@asynccontextmanager
async def market(venue="binance", *, perpetual=False, quote="USDT"):
    clock = ManualClock(NOW + timedelta(minutes=1))
    exchange, thin = FakeExchange(venue, clock=clock), traded(1e6, until=NOW)
    for coin, millions in MILLIONS.items():
        exchange.engine.add(Pair(coin, quote, perpetual), candles=traded(millions * 1e6, until=NOW))
    exchange.engine.add(Pair("NEW", quote, perpetual), candles=traded(5e9, until=NOW)[-200:])
    if quote != "USDC":
        exchange.engine.add(Pair("BTC", "USDC", perpetual), candles=traded(5e9, until=NOW))
    for number in range(20):
        exchange.engine.add(Pair(f"Q{number}", quote, perpetual), candles=thin)
    feed = ExchangeFeed(exchange.plug(connect(venue, [])), clock)
    try:
        yield exchange, feed
    finally:
        await feed.close()


async def best(feed, count, members=(), *, survey=None):
    survey = survey or Survey("USDT", False, ranked_at(NOW))
    return [pair.base for pair in await survey.run(feed, count, members)]


@pytest.mark.parametrize(
    ("venue", "quote", "perpetual"),
    [
        *((venue, "USDT", perpetual) for venue in ("binance", "bybit", "okx") for perpetual in (False, True)),
        ("kraken", "USDT", False),
        ("hyperliquid", "USDC", True),
    ],
)
async def test_the_best_are_found_without_reading_the_quiet_pairs(venue, quote, perpetual):
    async with market(venue, quote=quote, perpetual=perpetual) as (exchange, feed):
        assert await best(feed, 3, survey=Survey(quote, perpetual, ranked_at(NOW))) == ["BTC", "ETH", "SOL"]
        assert len(exchange.sent("ticker")) <= 1
        assert not re.search(r"Q\d", str(exchange.sent("candles")))


@pytest.mark.parametrize("contract", ["0.01", "1", "1000"])
async def test_an_okx_swaps_turnover_does_not_depend_on_the_size_of_its_contract(contract):
    btc = Pair("BTC", "USDT", perpetual=True)
    async with market("okx", perpetual=True) as (exchange, feed):
        exchange.engine.add(btc, 60_000).contract = Decimal(contract)  # it trades 1,000 coins a day
        await feed.load_pairs(perpetual=True)
        assert (await feed.day_turnovers("USDT", perpetual=True))[btc] == pytest.approx(60e6, rel=0.001)


@pytest.mark.parametrize("asked", [True, False])
async def test_perpetuals_are_ranked_if_asked_for_or_if_there_is_nothing_else(asked):
    async with market(perpetual=True) as (_, feed):
        if not asked:
            await feed.load_pairs(perpetual=True)
        found = await Survey("USDT", asked, ranked_at(NOW)).run(feed, 2)
        assert found == (Pair("BTC", "USDT", True), Pair("ETH", "USDT", True))


async def test_a_member_is_read_however_quiet_its_day_and_a_delisted_one_is_out():
    sol, eth = Pair("SOL", "USDT"), Pair("ETH", "USDT")
    async with market() as (exchange, feed):
        exchange.engine.markets[sol].candles.volume[-1] = 0
        exchange.engine.markets[eth].trading = False
        exchange.blocked = lambda request: (503, "") if request.params.get("symbol") == "ETHUSDT" else None
        assert await best(feed, 2) == ["BTC", "XRP"]
        assert await best(feed, 2, (eth, sol)) == ["BTC", "SOL"]


async def test_a_second_run_asks_only_for_what_the_first_could_not_read():
    async with market() as (exchange, feed):
        survey = Survey("USDT", False, ranked_at(NOW))
        exchange.blocked = lambda request: (503, "") if request.params.get("symbol") == "BTCUSDT" else None
        assert (await best(feed, 2, survey=survey), survey.unread) == (["ETH", "SOL"], {Pair("BTC", "USDT")})
        exchange.blocked, exchange.requests = lambda request: None, []
        assert (await best(feed, 2, survey=survey), survey.unread) == (["BTC", "ETH"], set())
        assert {asked["symbol"] for asked in exchange.sent("candles")} == {"BTCUSDT"}


@pytest.mark.parametrize("action", ["ticker", "candles"])
async def test_an_exchange_that_fails_gives_no_ranking_and_is_not_pressed(action):
    async with market() as (exchange, feed):
        exchange.fail("503", action, times=100)
        with pytest.raises(Unavailable):
            await best(feed, 10)
        assert len(exchange.sent(action)) <= 8
