"""The account changes under a live desk: from the chat, through ccxt, to the exchange's books."""

import shutil
import sqlite3
from decimal import Decimal

import pytest

from market.pairs import Pair
from tests.fakes.exchange import CREDENTIALS, FakeExchange
from tests.harness import ETH, SOL
from trading.venues import open_venue

PERP = Pair("XRP", "USDT", perpetual=True)
PAIRS = (SOL, ETH, PERP)


@pytest.fixture
async def exchange(idle_chat):
    exchange, brokers = FakeExchange(clock=idle_chat.clock), []
    for pair in PAIRS:
        exchange.engine.add(pair, 3000 if pair == ETH else 100, step="0.0001" if pair == ETH else "0.001")

    def broker(chat):
        brokers.append(open_venue("binance", PAIRS, chat.feed, chat.clock, credentials=CREDENTIALS))
        exchange.plug(brokers[-1].client)
        return brokers[-1]

    await idle_chat.start(broker=broker, mode="live", pairs=",".join(map(str, PAIRS)), cooldown_candles=0)
    yield exchange
    for opened in brokers:
        await opened.close()


@pytest.fixture
def chat(idle_chat, exchange):
    return idle_chat


@pytest.fixture
def engine(exchange):
    return exchange.engine


async def opened(chat, idea="SOL long stop 95 target 110"):
    await chat.open(idea)
    return (await chat.service.store.ledger.active())[-1]


async def later(chat, **span):
    """Gives the messages of two cycles; the second must find nothing new."""
    before = len(chat.telegram.messages)
    await chat.tick(**span or {"minutes": 2})
    await chat.tick(seconds=3)
    said = chat.telegram.messages[before:]
    await chat.tick(minutes=2)
    assert chat.telegram.messages[before:] == said
    return [message.text for message in said]


def sell_in_the_app(engine, quantity, price=102):
    engine.cancel(engine.working(SOL)[0])
    engine.move(SOL, price)
    return engine.place(SOL, False, quantity)


async def test_a_sale_while_the_desk_was_off_is_booked_from_the_real_trade(chat, exchange, engine):
    position = await opened(chat)
    await chat.stop()
    sell_in_the_app(engine, position.sellable_qty)
    await chat.restart()
    [message] = await later(chat)
    assert message.startswith("☑️ Closed outside the desk")
    assert len(exchange.sent("place")) == 2
    closed = await chat.service.store.ledger.position(position.id)
    assert closed.pnl == engine.spot["USDT"] - 10_000 + closed.open_qty * 102


async def test_a_part_sold_outside_shrinks_the_position_and_its_stop(chat, engine):
    position = await opened(chat)
    sell_in_the_app(engine, "1.5")
    [message] = await later(chat)
    assert message.startswith("⚠️ Reduced outside the desk") and "1.5 went at 102" in message
    assert [stop.quantity for stop in engine.working()] == [position.sellable_qty - Decimal("1.5")]


async def test_coins_that_leave_without_a_trade_lock_their_pair_until_the_owner_has_looked(chat, engine):
    await opened(chat)
    engine.cancel(engine.working()[0])
    engine.spot["SOL"] = Decimal(0)
    await chat.tick(minutes=1)
    await later(chat)
    assert chat.find("short of this position")
    await chat.restart()
    assert "/settle" in (await chat.send("/trade SOL long stop 95 target 110")).text
    assert (await opened(chat, "ETH long stop 2900 target 3300")).protected

    screen = await chat.send("/settle")
    await screen.tap("They are gone")
    assert chat.find("Result unknown") and chat.find("Nothing more to settle")
    assert (await opened(chat)).pair == SOL


async def test_the_owners_own_coins_and_orders_are_none_of_the_desks_business(chat, engine):
    engine.spot["SOL"] = Decimal(10)
    theirs = engine.place(SOL, False, 2, trigger=50)
    position = await opened(chat)
    engine.place(SOL, False, 3)
    assert await later(chat) == []
    await chat.send("/close sol")
    assert theirs.working
    assert engine.held(SOL) == 7 + position.open_qty - position.sellable_qty


@pytest.mark.parametrize("answer", ["I sold", "Keep"])
async def test_a_sale_that_may_be_of_either_coins_is_put_to_the_owner(chat, engine, answer):
    engine.spot["SOL"] = Decimal(10)
    position = await opened(chat)
    sell_in_the_app(engine, position.sellable_qty)
    await later(chat)
    assert engine.working() == [], "a stop could sell the owner's coins"
    await (question := chat.find("Was it this position")[0]).tap(answer)
    assert not question.buttons
    after = await chat.service.store.ledger.position(position.id)
    assert (after.discrepancy, after.estimated) == (None, False)
    assert (after.exit, len(engine.working())) == ((102, 0) if answer == "I sold" else (100, 1))
    assert "Nothing to settle" in (await chat.send("/settle")).text


async def test_a_liquidation_is_booked_and_trips_the_daily_limit(chat, engine):
    position = await opened(chat, "XRP short stop 105 target 90")
    engine.liquidate(PERP)
    await chat.tick(minutes=1)
    assert chat.find("🚨 Liquidated")
    closed = await chat.service.store.ledger.position(position.id)
    assert closed.pnl == pytest.approx(engine.margin["USDT"] - 10_000, abs=Decimal("1e-6"))
    assert "daily loss" in (await chat.send("/locks")).text.lower()


@pytest.mark.parametrize(("idea", "sign"), [("long stop 95 target 110", -1), ("short stop 105 target 90", 1)])
async def test_funding_is_booked_once_across_restarts_and_after_the_close(chat, engine, idea, sign):
    position = await opened(chat, f"XRP {idea}")
    for rate in ("0.0001", "0.0003"):
        await chat.tick(minutes=20)
        engine.fund(PERP, rate)
        await chat.restart()
    await chat.tick(minutes=20)
    await chat.tick(seconds=1)
    engine.fund(PERP, "-0.0002")
    await chat.send("/close xrp")
    await chat.restart()
    await later(chat)
    closed = await chat.service.store.ledger.position(position.id)
    assert closed.funding == sign * position.open_qty * 100 * Decimal("0.0002")
    assert await chat.service.store.ledger.realized("USDT") == engine.margin["USDT"] - 10_000
    assert await chat.service.store.ledger.unfinished() == []


async def test_the_owners_own_perpetual_locks_that_pair_while_it_lasts(chat, engine):
    engine.place(PERP, True, 2)
    await chat.tick()
    [message] = await later(chat)
    assert "2 XRP long" in message
    assert "/settle" in (await chat.send("/trade XRP short stop 105 target 90")).text
    engine.place(PERP, False, 2)
    assert "Nothing to settle" in (await chat.send("/settle")).text
    assert (await opened(chat, "XRP short stop 105 target 90")).protected


async def test_a_vanished_pair_holds_up_nothing_and_can_be_written_off(chat, engine):
    gone, kept = await opened(chat), await opened(chat, "ETH long stop 2900 target 3300")
    engine.cancel(engine.working(SOL)[0])
    del engine.markets[SOL]
    chat.feed = None
    await chat.restart(pairs=f"{ETH},{PERP}")
    [message] = await later(chat)
    assert message.startswith(f"🚨 Untradable: #{gone.id}")
    assert "LIVE" in (await chat.send("/status")).text

    await chat.find("Untradable")[0].tap("Write off")
    await chat.last.tap("Yes")
    assert "Written off" in chat.find("Result unknown")[0].text
    assert [(p.id, p.protected) for p in await chat.service.store.ledger.active()] == [(kept.id, True)]


async def test_a_write_off_asks_first_then_cancels_the_stop_and_sells_nothing(chat, engine):
    position = await opened(chat)
    question = await chat.send("/writeoff sol")
    assert len(engine.working()) == 1
    await question.tap("Yes")
    assert (engine.working(), engine.held(SOL)) == ([], position.open_qty)
    assert await chat.service.store.ledger.active() == []


@pytest.mark.parametrize(("answer", "stops"), [("Leave", 1), ("Cancel", 0)])
async def test_after_the_database_is_lost_the_stop_stays_and_entries_wait(chat, engine, answer, stops):
    await opened(chat)
    await chat.stop()
    shutil.rmtree(chat.desk.config.settings.folder)
    await chat.restart()
    await chat.send("/trade ETH long stop 2900 target 3300")
    assert chat.find("see /settle")
    [alert] = chat.find("not in these books")
    assert "stop to sell" in alert.text and "at 95" in alert.text
    assert len(engine.working()) == 1

    await alert.tap(answer)
    await chat.restart()
    assert await later(chat) == []
    assert len(engine.working()) == stops
    assert (await opened(chat, "ETH long stop 2900 target 3300")).protected


async def test_size_stays_within_the_free_cash_with_no_request_before_the_order(chat, exchange, engine):
    engine.spot["USDT"] = Decimal(400)
    await chat.tick()
    cards = [
        await chat.send(f"/trade {i}")
        for i in ("SOL long stop 95 target 110", "ETH long stop 2900 target 3300")
    ]
    balances = len(exchange.sent("balance"))
    for card in cards:
        await card.tap("Approve")
    assert len(exchange.sent("balance")) == balances
    assert [position.protected for position in await chat.service.store.ledger.active()] == [True, True]
    assert 0 <= engine.spot["USDT"] < 2


async def test_another_programs_write_lock_refuses_the_entry_unsent(chat, exchange):
    card = await chat.send("/trade SOL long stop 95 target 110")
    await chat.service.store.db.rows("PRAGMA busy_timeout = 20")
    other = sqlite3.connect(chat.desk.config.settings.database, isolation_level=None)
    other.execute("BEGIN IMMEDIATE")
    await card.tap("Approve")
    assert chat.find("The database failed") and exchange.sent("place") == []
    other.close()
    await card.tap("Approve")
    assert len(exchange.sent("place")) == 2


async def test_paper_positions_and_buttons_never_reach_the_live_account(chat, exchange):
    live = chat._parts["broker"]
    await chat.stop()
    await chat.start(mode="paper")
    await chat.open()
    filled, pending = chat.last, await chat.send("/trade ETH long stop 2900 target 3300")
    await chat.stop()
    await chat.start(broker=live, mode="live")
    await pending.tap("Approve")
    await filled.tap("Close")
    await chat.send("/close all")
    await chat.price(SOL, 111)
    await chat.tick(minutes=1)
    assert exchange.sent("place") == exchange.sent("cancel") == exchange.sent("find") == []
