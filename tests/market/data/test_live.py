"""The exchange feed, through the real ccxt client and its streams."""

import asyncio
import math
import time
from contextlib import AsyncExitStack
from datetime import timedelta
from decimal import Decimal as D

import pytest

from market.analysis.study import WINDOW
from market.clock import MINUTE, ManualClock, SystemClock, Timeframe, to_ms
from market.data import live, live_prices, pacing
from market.data.exchange import connect
from market.data.live import ExchangeFeed
from market.errors import Unavailable, UserError
from market.pairs import Pair
from tests.fakes.exchange import FakeExchange
from tests.fakes.exchange.account import PERPETUAL, SOL, open_account
from tests.fakes.server import until
from tests.markets import FOUR_HOURS, NOW, trending
from trading.venues import VENUES

HOUR, ETH = Timeframe(60), Pair("ETH", "USDT")


class Market:
    def __init__(self, stack):
        self._stack, self.heard = stack, {}

    async def open(self, venue="binance", pairs=(SOL,), *, clock=None, paced=False):
        self.clock = clock or ManualClock(NOW + timedelta(minutes=20, seconds=5))
        self.exchange = await self._stack.enter_async_context(FakeExchange(venue, clock=clock or self.clock))
        self.exchange.heartbeat, self.engine = 0.02, self.exchange.engine
        for pair in pairs:
            self.engine.add(pair)
        self.client = connect(venue, pairs, url=self.exchange.url)
        self.client.enableRateLimit = paced
        self.feed = ExchangeFeed(self.client, self.clock)
        self._stack.push_async_callback(self.feed.close)
        return self.feed

    async def hear(self, pair, quote):
        self.heard[pair] = quote.bid

    async def reaches(self, pair, price, seconds=0):
        self.clock.time += timedelta(seconds=seconds)
        self.engine.move(pair, price)
        await until(lambda: self.heard.get(pair) == price, 10)


@pytest.fixture
async def market(monkeypatch):
    monkeypatch.setattr(live_prices, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(live_prices, "RECONNECT_SECONDS", (0.01,))
    async with AsyncExitStack() as stack:
        yield Market(stack)


@pytest.fixture
def no_polling(market, monkeypatch):
    monkeypatch.setattr(live_prices, "POLL_SECONDS", 600)


@pytest.mark.parametrize("venue", VENUES)
@pytest.mark.parametrize("running", [True, False])
async def test_candles_end_at_the_last_close_and_fill_the_window(market, venue, running):
    feed = await market.open(venue)
    market.exchange.running_candle = running
    candles = await feed.candles(SOL, HOUR)
    assert (candles.end, len(candles), candles.end - candles.start) == (NOW, WINDOW, WINDOW * HOUR.span)
    assert (await feed.quote(SOL)).bid == 100
    assert (await feed.instrument(SOL)).step == D("0.001")


async def test_candles_are_fetched_once_a_close_and_then_only_the_new_ones(market):
    feed = await market.open()
    await asyncio.gather(feed.candles(SOL, HOUR), feed.candles(SOL, HOUR))
    market.engine.move(SOL, 104)
    market.clock.time += HOUR.span
    candles = await feed.candles(SOL, HOUR)
    assert (candles.end, candles.close[-1], len(candles)) == (NOW + HOUR.span, 104, WINDOW)
    assert [int(request["limit"]) for request in market.exchange.sent("candles")] == [501, 4]


async def test_an_outage_longer_than_the_exchange_serves_leaves_no_hole(market):
    feed = await market.open("kraken")
    await feed.candles(SOL, MINUTE)
    market.exchange.most_candles = 100
    market.clock.time += timedelta(hours=3)
    candles = await feed.candles(SOL, MINUTE)
    assert candles.end - candles.start == len(candles) * MINUTE.span


async def test_a_timeframe_that_the_exchange_lacks_is_added_up(market):
    candles = await (await market.open("kraken")).candles(SOL, Timeframe(720))
    assert (candles.timeframe, candles.end, len(candles) > 150) == (Timeframe(720), NOW, True)


@pytest.mark.parametrize("count", [0, 12])
async def test_a_young_market_has_not_enough_data(market, count):
    feed = await market.open()
    market.exchange.candles = lambda *asked: trending().rows[500 - count :].astype(int).tolist()
    with pytest.raises(Unavailable, match=r"(?i)not enough"):
        await feed.view(SOL, FOUR_HOURS)


async def test_candles_that_stand_still_are_not_analysed(market):
    feed = await market.open()
    assert (await feed.view(SOL, FOUR_HOURS)).pair == SOL
    market.clock.time += timedelta(hours=9)
    market.exchange.skew = -9 * 3600
    with pytest.raises(Unavailable):
        await feed.view(SOL, FOUR_HOURS)


def spoil_candles(market, change):
    """`change` gets the rows of each reply, oldest first, and gives those to send."""
    serve = market.exchange.candles
    market.exchange.candles = lambda *asked, **more: change(serve(*asked, **more))


def hours_ago(row):
    return (to_ms(NOW) - row[0]) // HOUR.ms


async def test_candles_that_one_reply_leaves_out_are_fetched_again(market):
    feed = await market.open()
    spoil_candles(
        market,
        lambda rows: [r for r in rows if market.exchange.sent("candles")[1:] or not 5 <= hours_ago(r) < 20],
    )
    view = await feed.view(SOL, HOUR)
    assert (view.candles.gaps(), len(view.candles)) == ([], WINDOW)


async def test_too_many_missing_candles_refuse_the_pair_until_they_are_filled_in(market):
    feed, missing = await market.open(), set(range(5, 20))
    spoil_candles(market, lambda rows: [row for row in rows if hours_ago(row) not in missing])
    with pytest.raises(Unavailable, match="15 of the last 50 1h candles are missing"):
        await feed.view(SOL, HOUR)
    missing.clear()
    market.clock.time += timedelta(minutes=1)
    assert (await feed.view(SOL, HOUR)).candles.gaps() == []


@pytest.mark.parametrize(
    ("extra", "left_out"),
    [
        (lambda row: [row, row], 0),
        (lambda row: [row, [*row[:5], row[5] + 1]], 1),
        (lambda row: [[*row[:3], 0, *row[4:]]], 1),
    ],
    ids=["repeated", "contradicted", "impossible"],
)
async def test_one_bad_candle_does_not_block_the_pair(market, extra, left_out):
    feed = await market.open()
    spoil_candles(
        market, lambda rows: [new for r in rows for new in (extra(r) if hours_ago(r) == 100 else [r])]
    )
    view = await feed.view(SOL, HOUR)
    assert (view.closed_at, len(view.candles.gaps())) == (NOW, left_out)


async def test_a_history_that_was_once_cut_short_is_completed(market):
    feed, cut = await market.open(), [12]
    spoil_candles(market, lambda rows: [row for row in rows if not cut or hours_ago(row) < cut[0]])
    with pytest.raises(Unavailable, match="not enough"):
        await feed.view(SOL, HOUR)
    cut.clear()
    market.clock.time += timedelta(minutes=1)
    assert len((await feed.view(SOL, HOUR)).candles) == WINDOW


async def test_reconnecting_pairs_stay_within_binances_limit(market, monkeypatch):
    attempts, pairs = [], [Pair(f"C{number}", "USDT") for number in range(25)]
    await market.open(pairs=pairs)

    async def refused(*subscription):
        attempts.append(market.clock.time)
        raise ConnectionError

    monkeypatch.setattr(pacing, "_now", lambda: market.clock.time.timestamp())
    monkeypatch.setattr(live_prices, "POLL_SECONDS", 600)
    feed = ExchangeFeed(market.client, market.clock)  # with its allowances on that clock
    market.client.watch_ticker = market.client.watch_ohlcv = refused  # each has a connection of its own
    await feed.refresh()
    feed.watch(pairs, HOUR, market.hear, held=pairs[:2])
    for _ in range(10):
        await asyncio.sleep(0.03)
        market.clock.time += timedelta(seconds=30)
    await feed.close()
    assert 150 < len(attempts) < 300
    assert attempts[-1] - attempts[0] >= timedelta(minutes=4), "it keeps trying"


async def test_a_price_with_a_garbled_time_does_not_end_the_watch(market):
    feed = await market.open()
    await feed.refresh()
    market.exchange.stream, fetch = "refused", market.client.fetch_ticker

    async def garbled(symbol):
        market.client.fetch_ticker = fetch
        return await fetch(symbol) | {"timestamp": 10**18}

    market.client.fetch_ticker = garbled
    feed.watch([SOL], HOUR, market.hear)
    await market.reaches(SOL, 101)


async def test_a_listener_that_is_cancelled_from_within_is_called_again(market, caplog):
    async def hear(pair, quote):
        await market.hear(pair, quote)
        if quote.bid == 101:
            raise asyncio.CancelledError

    feed = await market.open()
    feed.watch([SOL], HOUR, hear)
    await market.reaches(SOL, 101)
    market.engine.move(SOL, 102)
    await until(lambda: feed.watch([SOL], HOUR, hear) or market.heard[SOL] == 102, 5)
    assert "starts again" in caplog.text


async def test_a_pair_just_bought_is_polled_at_once_among_many(market):
    pairs = [Pair(f"C{number}", "USDT") for number in range(3)]
    feed = await market.open("kraken", pairs)
    market.exchange.stream, market.client.rateLimit = "refused", 1_000_000
    feed.watch(pairs, HOUR, market.hear)
    await asyncio.sleep(0.05)
    feed.watch(pairs, HOUR, market.hear, held=pairs[:1])
    await market.reaches(pairs[0], 101)


@pytest.mark.parametrize("fault", ["garbled", "5xx", "busy", "maintenance", "lost request"])
async def test_a_failure_is_unavailable_shows_in_health_and_passes(market, fault):
    feed = await market.open()
    for _ in range(2):  # before the markets are known, and after
        market.clock.time += HOUR.span
        market.exchange.fail(fault, times=math.inf)
        for request in (feed.quote(SOL), feed.candles(SOL, HOUR), feed.refresh()):
            with pytest.raises(Unavailable):
                await request
        assert feed.health.startswith("the exchange") and feed.last_quote(SOL) is None
        market.exchange.mend()
        assert ((await feed.quote(SOL)).bid, feed.health) == (100, "polling")


async def test_an_impossible_or_old_price_is_not_a_price(market):
    feed = await market.open()
    for spread, skew, said in ((-1, 0, "impossible"), (0, -600, "old")):
        market.engine.markets[SOL].spread, market.exchange.skew = spread, skew
        with pytest.raises(Unavailable, match=said):
            await feed.quote(SOL)


async def test_the_clock_follows_the_exchange(market):
    feed = await market.open(clock=SystemClock())
    market.engine.clock, market.exchange.skew = SystemClock(), -90
    await feed.refresh()
    assert market.clock.offset <= timedelta(seconds=-90)
    assert (await feed.quote(SOL)).bid == 100


async def test_history_is_as_fine_as_one_page_allows(market):
    feed = await market.open()
    assert len(await feed.history(SOL, NOW)) == 20
    assert (await feed.history(SOL, NOW - timedelta(days=3))).timeframe == Timeframe(15)


async def test_spot_and_perpetual_prices_stream_without_polling(market, no_polling):
    feed = await market.open(pairs=(SOL, PERPETUAL))
    feed.watch([SOL], HOUR, market.hear, held=[PERPETUAL])
    await market.reaches(SOL, 101)
    await market.reaches(PERPETUAL, 99)
    assert ((await feed.quote(SOL)).bid, feed.last_quote(PERPETUAL).bid, feed.health) == (
        101,
        99,
        "streaming",
    )
    assert market.exchange.sent("ticker") == []


@pytest.mark.parametrize("venue", VENUES)
async def test_a_streamed_candle_closes_without_a_request(market, no_polling, venue):
    feed = await market.open(venue)
    market.clock.time = NOW + HOUR.span - timedelta(seconds=5)
    await feed.candles(SOL, HOUR)
    market.exchange.requests.clear()
    feed.watch([SOL], HOUR, market.hear)
    market.engine.move(SOL, 103)
    await until(lambda: (seen := market.client.ohlcvs.get(str(SOL))) and seen["1h"][-1][4] == 103)
    await market.reaches(SOL, 104, seconds=10)
    await until(lambda: len(market.client.ohlcvs[str(SOL)]["1h"]) == 2)
    await market.reaches(SOL, 105, seconds=5)
    candles = await feed.candles(SOL, HOUR)
    assert (candles.end, candles.close[-1], market.exchange.requests) == (NOW + HOUR.span, 103, [])


@pytest.mark.parametrize("venue", VENUES)
async def test_prices_are_polled_when_there_is_no_stream(market, venue):
    feed = await market.open(venue)
    market.exchange.stream = "refused"
    feed.watch([SOL], HOUR, market.hear)
    await market.reaches(SOL, 92)
    assert feed.health == "polling"


@pytest.mark.parametrize("venue", VENUES)
@pytest.mark.parametrize("trouble", ["silent", "stale"])
async def test_a_stream_that_fails_quietly_is_polled_around_and_reconnected(
    market, monkeypatch, trouble, venue
):
    monkeypatch.setattr(live_prices, "SILENT_SECONDS", 0.2)
    feed = await market.open(venue)
    feed.watch([SOL], HOUR, market.hear)
    await until(lambda: feed.health == "streaming")
    connections, market.exchange.stream = market.exchange.connections, trouble
    await market.reaches(SOL, 92, seconds=31)
    assert feed.health == "polling"
    await until(lambda: market.exchange.connections > connections)
    market.exchange.stream = "live"
    await until(lambda: feed.health == "streaming")
    await until(
        lambda: sum(len(topics) for _, topics in market.exchange.sockets.values()) >= 2
    )  # candles too


async def test_a_quiet_pair_does_not_break_a_connection_that_it_shares(market, no_polling, monkeypatch):
    monkeypatch.setattr(live_prices, "SILENT_SECONDS", 0.3)
    feed = await market.open("bybit", (SOL, ETH))
    feed.watch([SOL, ETH], HOUR, market.hear)
    await market.reaches(SOL, 101)
    await market.reaches(ETH, 101)
    monkeypatch.setattr(live_prices, "RECONNECT_SECONDS", (600,))
    quiet = market.engine.markets.pop(ETH)
    await asyncio.sleep(0.4)
    await market.reaches(SOL, 102)
    market.engine.markets[ETH] = quiet
    await market.reaches(ETH, 102)
    assert market.exchange.connections == 1


async def test_a_failed_stream_comes_back_though_the_hosts_clock_is_put_back(market, no_polling, monkeypatch):
    feed = await market.open()
    market.exchange.stream, time_ns = "refused", time.time_ns
    feed.watch([SOL], HOUR, market.hear)
    await asyncio.sleep(0.1)
    monkeypatch.setattr(time, "time_ns", lambda: time_ns() - 3600 * 10**9)
    await asyncio.sleep(0.7)  # so that a dial which was already waiting is refused too
    market.exchange.stream = "live"
    await market.reaches(SOL, 101)


async def test_a_dropped_stream_comes_back(market, no_polling):
    feed = await market.open()
    feed.watch([SOL], HOUR, market.hear)
    await market.reaches(SOL, 101)
    await market.exchange.hang_up()
    await market.reaches(SOL, 102)


async def test_a_vanished_pair_and_a_failing_listener_stop_nothing_else(market, caplog):
    async def hear(pair, quote):
        await market.hear(pair, quote)
        assert quote.bid != 101

    feed = await market.open(pairs=(SOL, ETH))
    await feed.instrument(ETH)
    del market.engine.markets[ETH]
    await feed.refresh()
    for request in (feed.instrument(ETH), feed.quote(ETH), feed.view(ETH, HOUR)):
        with pytest.raises(Unavailable):
            await request
    assert feed.health == "polling"
    feed.watch([ETH, SOL], HOUR, hear)
    await market.reaches(SOL, 101)
    await market.reaches(SOL, 102)
    assert "acting on a price failed" in caplog.text


async def test_a_perpetual_added_later_is_loaded_and_its_failure_spares_spot(market):
    feed = await market.open()
    market.engine.add(PERPETUAL)
    await feed.instrument(SOL)
    market.exchange.fail("5xx", "markets")
    with pytest.raises(Unavailable):
        await feed.instrument(PERPETUAL)
    assert (await feed.quote(SOL)).bid == 100
    found = await asyncio.gather(feed.instrument(PERPETUAL), feed.instrument(PERPETUAL))
    assert [instrument.pair for instrument in found] == [PERPETUAL] * 2


async def test_closing_lets_an_action_finish_and_leaves_nothing_running(market):
    began, finished = asyncio.Event(), []

    async def act(pair, quote):
        began.set()
        await asyncio.sleep(0.05)
        finished.append(pair)

    feed = await market.open()
    feed.watch([SOL], HOUR, act)
    await began.wait()
    await feed.close()
    assert finished
    await until(lambda: not market.exchange.sockets)


async def test_fifty_pairs_start_with_one_request_each_and_no_waiting(market, monkeypatch):
    waits, spend = [], pacing.TokenBucket.spend
    monkeypatch.setattr(pacing.TokenBucket, "spend", lambda *args: waits.append(spend(*args)) or 0)
    pairs = [Pair(f"C{number}", "USDT") for number in range(50)]
    feed = await market.open(pairs=pairs, paced=True)
    await asyncio.gather(*(feed.candles(pair, FOUR_HOURS) for pair in pairs))
    assert (len(market.exchange.requests), max(waits)) == (51, 0)


async def test_routine_requests_wait_for_the_rate_limit_and_a_price_or_an_order_does_not():
    async with open_account("kraken") as account:
        await account.broker.check([SOL])
        account.feed._client.enableRateLimit = account.broker.client.enableRateLimit = True
        routine = [account.feed.history(SOL, NOW) for _ in range(60)]
        routine += [account.broker.open_orders(SOL) for _ in range(60)]
        queued = [asyncio.ensure_future(request) for request in routine]
        await asyncio.wait(queued, return_when=asyncio.FIRST_COMPLETED)
        assert (await account.feed.quote(SOL)).bid == 100
        assert (await account.buy()).settled
        assert sum(not task.done() for task in queued) > 60
        for task in queued:
            task.cancel()
        await asyncio.wait(queued)


def test_an_unknown_exchange_suggests_the_nearest():
    with pytest.raises(UserError, match="Did you mean kraken"):
        connect("krakn", [SOL])


@pytest.mark.parametrize("venue", VENUES)
def test_a_gateway_replaces_every_address(venue):
    addresses = str(connect(venue, [SOL], url="https://gateway.test/").urls["api"])
    assert addresses.count("://") == addresses.count("s://gateway.test") > 0


async def test_a_halted_pair_is_tradable_soon_after_it_returns(market):
    feed = await market.open()
    market.engine.markets[SOL].trading = False
    await feed.refresh()
    market.engine.markets[SOL].trading = True
    with pytest.raises(Unavailable, match="does not trade SOL/USDT"):
        await feed.instrument(SOL)
    market.clock.time += live.RELIST
    assert (await feed.instrument(SOL)).pair == SOL


async def test_an_unlisted_pair_and_a_wrong_address_are_named(market):
    feed = await market.open()
    with pytest.raises(Unavailable, match="binance does not trade ETH/USDT"):
        await feed.candles(ETH, HOUR)
    market.exchange.respond = lambda request: (404, "Not Found")
    with pytest.raises(Unavailable, match="404; check VETODESK_EXCHANGE_URL"):
        await feed.quote(SOL)


@pytest.mark.parametrize("venue", VENUES)
@pytest.mark.parametrize("turns", [0, 1, 2, 3])
async def test_the_last_price_of_a_burst_is_heard(market, no_polling, venue, turns):
    """The prices are that many turns of the event loop apart, so some arrive while the reader is awake."""
    feed = await market.open(venue)
    feed.watch([SOL], HOUR, market.hear)
    await market.reaches(SOL, 100)
    exchange, market.exchange.stream, sol = market.exchange, "silent", market.engine.markets[SOL]
    streams = [
        (socket, path, topic) for socket, (path, topics) in exchange.sockets.items() for topic in topics
    ]
    for price in (101, 102, 103):
        market.engine.move(SOL, price)
        for socket, path, topic in streams:
            for event in exchange.dialect.events(exchange, path, topic, sol, exchange.time):
                await socket.send_json(event)
        for _ in range(turns):
            await asyncio.sleep(0)
    assert await until(lambda: market.heard[SOL] == 103, 3)
