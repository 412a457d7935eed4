"""A year of live trading on the fake exchange, whose own books are the judge of the reports."""

import csv
import io
import random
from datetime import timedelta
from decimal import Decimal

from market.pairs import Pair
from tests.fakes.exchange import CREDENTIALS, KEY, SECRET, FakeExchange
from tests.harness import SOL
from tests.markets import NOW, trending
from trading.venues import open_venue

PERPETUAL = Pair("ADA", "USDT", perpetual=True)
PAIRS = (SOL, PERPETUAL)
UNBRAKED = {"max_daily_loss_pct": 50, "max_drawdown_pct": 50, "max_stop_streak": 50, "cooldown_candles": 0}


async def trade_for_a_year(chat, engine):
    dice, ledger = random.Random(4), chat.service.store.ledger
    for day in range(0, 366, 3):
        held = {position.pair: position for position in await ledger.active()}
        for pair in PAIRS:
            price = engine.markets[pair].bid
            if pair not in held and day % 2:
                side, sign = dice.choice([("long", 1), ("short", -1)][: len(pair.sides)])
                stop, target = price * (100 - 5 * sign) / 100, price * (100 + 8 * sign) / 100
                await chat.open(f"{pair} {side} stop {stop:.2f} target {target:.2f}")
            elif pair in held and dice.random() < 0.2:
                await (await chat.send(f"/close {pair} half")).tap("Yes")
        chat.clock.time += timedelta(days=1)
        engine.fund(PERPETUAL, round(dice.uniform(-0.001, 0.002), 6))
        chat.clock.time += timedelta(days=2)
        for pair in PAIRS:
            engine.move(pair, round(float(engine.markets[pair].bid) * dice.uniform(0.94, 1.063), 2))
            await chat.price(pair, engine.markets[pair].bid)
        await chat.desk.reconciliation.run()
        if day == 180:
            engine.spot["USDT"] += 5000  # a deposit
    await chat.send("/close all")
    await chat.tick(minutes=5)
    assert await ledger.active() == []


async def test_the_reports_equal_the_exchanges_books_to_the_cent(sqlite_in_place, idle_chat):
    chat, exchange = idle_chat, FakeExchange(clock=idle_chat.clock)
    engine = exchange.engine
    for pair in PAIRS:
        engine.add(pair, 100).leverage = 1
    broker = None

    def connect(chat):
        nonlocal broker
        broker = open_venue("binance", PAIRS, chat.feed, chat.clock, credentials=CREDENTIALS)
        exchange.plug(broker.client)
        broker.pauses = (0, 0)
        return broker

    candles = trending(end=NOW + timedelta(days=367), count=2700, slope=0)
    live = {"mode": "live", "exchange_key": KEY, "exchange_secret": SECRET, "pairs": f"{SOL},{PERPETUAL}"}
    await chat.start(broker=connect, history=dict.fromkeys(PAIRS, candles), **live, **UNBRAKED)
    try:
        for pair in PAIRS:
            await chat.price(pair, 100)
        await trade_for_a_year(chat, engine)
    finally:
        await broker.close()

    rows = list(csv.DictReader(io.StringIO((await chat.send("/export")).document[1].decode("utf-8-sig"))))
    assert {row["side"] for row in rows} == {"long", "short"}
    assert {row["reason"] for row in rows} >= {"stop", "target"}
    assert sum(1 for order in engine.orders if order.trades) > 2 * len(rows) + 10, "too few partial exits"
    assert min(paid.amount for paid in engine.payments) < 0 < max(paid.amount for paid in engine.payments)

    # Fees taken in coins leave dust, which the exchange holds as coins and the reports value at its exit.
    assert sum(Decimal(row["dust"]) for row in rows) == engine.spot["SOL"] > 0
    dust = sum(Decimal(row["dust"]) * Decimal(row["exit"]) for row in rows)
    made = engine.spot["USDT"] + engine.margin["USDT"] - 20_000 - 5000 + dust
    fees = sum(trade.fee * (trade.price if trade.fee_coin == "SOL" else 1) for trade in engine.trades)
    funding = sum(paid.amount for paid in engine.payments)

    assert round(sum(Decimal(row["result"]) for row in rows), 2) == round(made, 2)
    report = " ".join((await chat.send("/profit")).text.split())
    for figure in (f"Net {made:+,.2f} USDT", f"Fees {-fees:,.2f}", f"Funding {funding:+,.2f}"):
        assert figure in report
    assert f"{made:+,.2f}" in (await chat.send("/balance")).text
    on_perpetuals = engine.margin["USDT"] - 10_000
    assert f"{PERPETUAL}  {on_perpetuals:+,.2f}" in (await chat.send("/profit by pair")).text

    balance = " ".join((await chat.send("/balance")).text.split())
    assert f"Free spot USDT {engine.spot['USDT']:,.2f}" in balance
    assert f"Free futures USDT {engine.margin['USDT']:,.2f}" in balance
    assert f"Dust left by closed trades SOL/USDT {engine.spot['SOL'].normalize():f}" in balance
