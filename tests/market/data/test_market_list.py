"""The exchange's list of markets: what is kept of it, and that reading it again holds no order up."""

import threading

import pytest

from market.clock import ManualClock
from market.data.exchange import connect
from market.data.live import ExchangeFeed
from market.pairs import Pair
from tests.fakes.exchange import FakeExchange
from tests.markets import NOW
from trading.venues import VENUES

SOL, CROSS = Pair("SOL", "USDT"), Pair("ETH", "BTC")


async def listed(venue, *pairs, only_quotes=()):
    clock = ManualClock(NOW)
    exchange = FakeExchange(venue, clock=clock)
    for pair in pairs:
        exchange.engine.add(pair)
    client = exchange.plug(connect(venue, pairs))
    client.only_quotes = only_quotes
    feed = ExchangeFeed(client, clock)
    await feed.refresh()
    return exchange, client, feed


async def test_binances_markets_in_other_currencies_are_known_by_name_alone():
    exchange, client, feed = await listed("binance", SOL, CROSS, only_quotes={"USDT"})
    exchange.engine.add(later := Pair("SOL", "BTC"))
    await feed.refresh()
    assert (list(client.markets), feed.listed_pairs()) == (["SOL/USDT"], [SOL, CROSS, later])
    assert [sent["showPermissionSets"] for sent in exchange.sent("markets")] == ["false"] * 2


async def test_a_currency_that_binance_does_not_have_leaves_the_list_whole():
    _, client, _ = await listed("binance", SOL, CROSS, only_quotes={"CHF"})
    assert sorted(client.markets) == ["ETH/BTC", "SOL/USDT"]


@pytest.mark.parametrize("venue", VENUES)
async def test_a_later_list_is_parsed_off_the_event_loop(venue, monkeypatch):
    perpetual = not VENUES[venue].spot
    first, second = (Pair(coin, "USDC" if perpetual else "USDT", perpetual) for coin in ("SOL", "ETH"))
    exchange, client, feed = await listed(venue, first)
    threads, parse = [], type(client).set_markets

    def noted(*given):
        threads.append(threading.current_thread())
        return parse(*given)

    monkeypatch.setattr(type(client), "set_markets", noted)
    exchange.engine.add(second)
    await feed.refresh()
    assert (await feed.instrument(second)).pair == second
    assert threads and threading.current_thread() not in threads
