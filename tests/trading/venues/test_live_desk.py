"""Live mode from the outside: from the owner's tap to the exchange's own books."""

from decimal import Decimal as D

import pytest
from aiohttp import web

from bot.settings import load_settings
from bot.wiring import open_exchange_desk
from market.data.exchange import connect, errors
from market.errors import UserError
from tests.fakes.exchange import CREDENTIALS, KEY, PASSWORD, SECRET, FakeExchange
from tests.fakes.exchange.account import LIVE, SOL, pair_of
from tests.markets import trending
from tests.process import World
from trading.venues import open_venue

ACCOUNT = {"mode": "live", "exchange_key": KEY, "exchange_secret": SECRET, "exchange_password": PASSWORD}


@pytest.fixture(params=LIVE)
async def desk(request, idle_chat):
    """The chat, the engine and the pair."""
    venue, pair = request.param.split()[0], pair_of(request.param)
    exchange = FakeExchange(venue, clock=idle_chat.clock)

    def broker(chat):
        made = open_venue(venue, [pair], chat.feed, chat.clock, credentials=CREDENTIALS)
        exchange.plug(made.client)
        return made

    chat = await idle_chat.start(broker=broker, exchange=venue, pairs=pair, **ACCOUNT)
    rules = await chat.feed.instrument(pair)
    exchange.engine.add(pair, tick=rules.tick, step=rules.step)
    return chat, exchange, pair


async def test_a_tap_buys_and_protects_and_the_target_sells_only_our_coins(desk):
    chat, exchange, pair = desk
    engine = exchange.engine
    engine.spot["SOL"] = D(3)  # the owner's own
    await chat.open()
    (stop,) = engine.working()
    ours = engine.held(pair) - (0 if pair.perpetual else 3)
    assert (stop.trigger, stop.quantity) == (95, ours - ours % engine.markets[pair].step)

    engine.move(pair, 111)
    await chat.price(pair, 111)
    assert [order.kind for order in engine.orders] == ["limit buy", "stop sell", "limit sell"]
    assert (engine.working(), engine.orders[-1].filled) == ([], stop.quantity)
    assert "Target" in chat.last.text


async def test_an_entry_whose_reply_is_lost_is_bought_once_and_stopped_out(desk):
    chat, exchange, pair = desk
    exchange.fail("lost reply", "place")
    await chat.open()
    await chat.tick(seconds=5)
    exchange.engine.move(pair, 90)
    await chat.tick(seconds=5)
    assert [(o.kind, o.status) for o in exchange.engine.orders] == [
        ("limit buy", "filled"),
        ("stop sell", "filled"),
    ]
    assert chat.telegram.find("Stop hit")


async def test_a_key_that_can_withdraw_stops_the_start(idle_chat):
    async with FakeExchange() as exchange:
        exchange.engine.add(SOL)
        exchange.engine.can_withdraw = True
        idle_chat.configure(exchange_url=exchange.url, pairs=SOL, **ACCOUNT)
        with pytest.raises(UserError, match="can withdraw"):
            async with open_exchange_desk(load_settings()):
                pass


@pytest.mark.parametrize("kind", LIVE)
async def test_the_real_process_takes_a_card_to_its_exit_with_no_moment_unprotected(telegram, models, kind):
    pair, bare = pair_of(kind), []
    async with World(telegram, models, kind.split()[0]) as world:
        engine = world.exchange.engine
        engine.add(pair, 100, candles=trending())
        await world.run(**ACCOUNT)
        card = await world.send("/trade sol long stop 96 target 105 take 50% trail 4", "LIVE")
        await world.tap(card, "Approve")
        [first] = await world.process.until(engine.working)
        whole = first.quantity
        world.exchange.served.append(lambda: engine.working() or engine.held(pair) < 1 or bare.append(True))
        await world.send("/trail sol 4", "follows price")
        for price in range(101, 110):
            engine.move(pair, price)
            await world.process.until(lambda at=price - 4: [o.trigger for o in engine.working()] == [at])
        assert engine.working()[0].quantity == pytest.approx(whole / 2, abs=D("0.001"))
        engine.move(pair, "104.5")
        await world.process.until(lambda: telegram.find("Trailing stop hit"))
        assert await world.process.stop() == 0
    assert (bare, engine.working(), telegram.find("🚨")) == ([], [], [])
    assert engine.held(pair) < D("0.002")
    assert not any(words in world.process.output for words in (KEY, SECRET, "Traceback", "Unclosed"))


async def test_a_reply_without_end_is_cut_off(pages):
    async def endless(request):
        response = web.StreamResponse()
        await response.prepare(request)
        while True:
            await response.write(b" " * 100_000)
            sent.append(100_000)

    sent, client = [], connect("binance", [SOL], url=pages.url)
    pages.pages["/api/v3/time"] = endless
    try:
        with pytest.raises(errors.ExchangeError):
            await client.fetch_time()
    finally:
        await client.close()
    assert 4e6 < sum(sent) < 20e6
