"""The drill passes on a sound exchange, and names what is wrong with any other."""

import math
from decimal import Decimal as D

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.desk.health.drills import market_of
from bot.drill.smallest import smallest_trade
from bot.settings import load_settings
from market.pairs import Instrument, Pair, Quote
from market.text import rounded
from storage.db import open_database
from tests.bot.drill.replay import differences
from tests.bot.drill.rig import everywhere, on
from tests.fakes.exchange import Refused
from tests.markets import NOW
from trading.model.order import is_ours, new_client_id
from trading.model.position import Position, Source

STEPS = "Buy", "Stop", "Our id", "Move", "Part", "Close", "Books", "Fees"


def alter_orders(rig, change):
    """The exchange takes each order with the terms that `change` makes of them."""
    place = rig.engine.place
    rig.engine.place = lambda *order, **terms: place(*order, **change(terms))


@everywhere
async def test_it_passes_beside_the_owners_coins_and_orders_and_its_recording_replays(rig):
    engine, pair, theirs = rig.engine, rig.pair, []
    if not pair.perpetual:
        engine.spot["SOL"] = D("7.654")
        theirs = [
            engine.place(pair, False, "1.234", limit=150),
            engine.place(pair, False, "2.345", trigger=80),
        ]
    owners = engine.held(pair)
    ran = await rig.run()

    assert ran.passed and [step for step in STEPS if f"✓ {step}" not in ran.text] == []
    ours = [order for order in engine.orders if is_ours(order.client_id)]
    assert [order.kind.split()[1] for order in ours if order.filled] == ["buy", "sell", "sell"]
    assert engine.working() == theirs and ours[0].cost < 25
    dust = engine.held(pair) - owners
    assert 0 <= dust < rig.market.step and (f"Left behind: {dust.normalize():f} SOL" in ran.text) == (
        dust > 0
    )
    assert f"{rounded(sum(trade.fee_value for trade in engine.trades), 3)} {pair.quote} in fees" in ran.text
    assert await rig.notes() == ([market_of(pair)], [])
    assert await rig.desk(lambda store: store.ledger.all()) == []
    assert await differences(rig.recording) == []
    assert not any(amount in str(rig.recording) for amount in ("7.654", "1.234'", "2.345'", "'10000'"))


@everywhere
async def test_an_exchange_that_refuses_stops_fails_at_stop(rig):
    def refuse(terms):
        if terms.get("trigger"):
            raise Refused("tick")
        return terms

    alter_orders(rig, refuse)
    ran = await rig.run()
    assert "✗ Stop The exchange takes no stop: " in ran.text and "failed at: Stop" in ran.text
    assert not ran.passed and rig.is_flat() and await rig.notes() == ([], [])
    assert await differences(rig.recording) == []


@everywhere
async def test_an_exchange_that_drops_our_id_fails_at_our_id(rig):
    alter_orders(rig, lambda terms: terms | {"client_id": None} if terms.get("trigger") else terms)
    ran = await rig.run()
    assert "✗ Our id" in ran.text and not ran.passed and rig.is_flat() and await rig.notes() == ([], [])


@everywhere
async def test_an_exchange_that_charges_more_than_it_quotes_fails_at_fees(rig):
    rig.at("place", 0, lambda: setattr(rig.market, "fee", rig.market.fee * D("1.1")))
    ran = await rig.run()
    assert "✗ Fees The exchange charged" in ran.text and not ran.passed and rig.is_flat()
    assert await rig.notes() == ([], [])


@on("binance", "hyperliquid perpetual")
async def test_a_lower_fee_fails_at_fees_unless_the_owner_says_that_it_is_a_discount(rig):
    quoted = rig.market.fee
    for discount in (False, True):
        rig.market.fee = quoted
        rig.at("place", 0, lambda: setattr(rig.market, "fee", quoted * D("0.9")))
        ran = await rig.run(discount=discount)
        assert f"{'!' if discount else '✗'} Fees It charged" in ran.text
        assert ran.passed == bool((await rig.notes())[0]) == discount != ("--discount" in ran.text)
        rig.time.seconds += 60


async def test_a_discount_for_paying_in_another_coin_passes_and_is_named(rig):
    rig.engine.add(Pair("BNB", "USDT"), 500)
    rig.engine.spot["BNB"], rig.engine.fees_in = D(1), "BNB"
    rig.at("place", 0, lambda: setattr(rig.market, "fee", D("0.00075")))
    ran = await rig.run()
    assert ran.passed and "! Fees It charged 0.075%, less than the 0.1%" in ran.text


@pytest.mark.parametrize(("coin", "amount"), [("USDT", "0.005"), ("SOL", "0.00005")])
async def test_a_fee_that_no_trade_shows_fails_at_books(rig, coin, amount):
    rig.at("place", 1, lambda: rig.engine.spot.update({coin: rig.engine.spot[coin] - D(amount)}))
    ran = await rig.run()
    assert "✗ Books" in ran.text and f"{coin} changed by" in ran.text and not ran.passed


async def test_a_trade_list_that_disagrees_with_the_receipts_fails_at_books(rig):
    rig.exchange.trade_lag = math.inf
    ran = await rig.run()
    assert "✗ Books The trades differ. Only we have trade" in ran.text and rig.is_flat()


@on("binance perpetual")
async def test_funding_is_no_difference_and_margin_that_moves_by_itself_is_not_compared(rig):
    rig.at("place", 2, lambda: rig.engine.fund(rig.pair, "0.01"))
    assert "✓ Books" in (await rig.run()).text
    rig.exchange.served.append(lambda: rig.engine.margin.update(USDT=rig.engine.margin["USDT"] + 1))
    ran = await rig.run()
    assert ran.passed and "keeps changing, so was not compared" in ran.text


@on("kraken")
async def test_a_stop_that_does_not_move_fails_at_move_and_withdraws_an_earlier_pass(rig):
    assert (await rig.run()).passed
    rig.engine.amend = lambda order, *terms: order  # it says yes, and does nothing
    ran = await rig.run()
    assert "✗ Move" in ran.text and "no longer counts" in ran.text
    assert not rig.engine.working() and await rig.notes() == ([], [])


@on("okx")
async def test_late_trades_and_lost_replies_are_waited_out(rig):
    rig.exchange.trade_lag = 3
    rig.exchange.fail("lost reply", "place", 2)
    assert (await rig.run()).passed and rig.is_flat()
    assert await differences(rig.recording) == []


async def test_a_fall_to_the_stop_is_no_verdict_on_the_exchange(rig):
    assert (await rig.run()).passed
    owners = rig.engine.held(rig.pair)
    rig.at("find", 0, lambda: rig.engine.move(rig.pair, 94))
    ran = await rig.run()
    assert "Price reached the stop" in ran.text and not ran.passed and rig.is_flat(owners)
    assert await rig.notes() == (["spot"], [])


@pytest.mark.parametrize("typed", ["y", "", "no"])
async def test_nothing_is_sent_without_a_typed_yes(rig, typed):
    ran = await rig.run(typed=typed)
    assert "for at most 11.03 USDT" in ran.text and "Nothing was bought" in ran.text
    assert not (ran.passed or rig.engine.orders) and await rig.notes() == ([], [])


async def test_it_never_spends_more_than_it_said(rig, monkeypatch):
    def slow_yes(screen):
        rig.time.seconds += 60
        rig.engine.move(rig.pair, 104)
        return True

    rig.market.min_quantity = D(1)
    monkeypatch.setattr("bot.drill.screen.Screen.agrees", slow_yes)
    assert "would now cost more" in (await rig.run()).text and not rig.engine.orders


async def test_a_test_account_is_not_asked_and_its_pass_does_not_count_for_the_real_one(rig):
    rig.configure(exchange_testnet=True)
    assert (await rig.run(typed="no")).passed and await rig.notes() == (["spot"], [])
    rig.configure(exchange_testnet=False)
    assert await rig.notes() == ([], [])


async def test_each_of_the_desks_markets_is_drilled_on_its_cheapest_pair(rig):
    dear, perpetual = Pair("BTC", "USDT"), Pair("SOL", "USDT", perpetual=True)
    rig.engine.add(dear, 60_000)
    rig.engine.add(perpetual)
    rig.configure(pairs=f"{dear},{perpetual},{rig.pair}")
    assert (await rig.run()).passed and sorted((await rig.notes())[0]) == ["perpetual", "spot"]
    assert {order.pair for order in rig.engine.orders} == {rig.pair, perpetual}


@pytest.mark.parametrize(
    ("name", "before", "words"),
    [
        ("sol perp", lambda e, pair: e.place(pair, True, 1), "You have a position"),
        ("SOL/USDT:USDT", lambda e, pair: e.place(pair, True, 1, limit=50), "You have an order"),
        ("sol", lambda e, pair: e.place(pair, True, 1, limit="99.5"), "could trade with it"),
        ("sol", lambda e, pair: e.place(pair, True, 1, limit=50, client_id=new_client_id()), "another desk"),
        ("sol", lambda e, pair: e.spot.update(USDT=D(10)), "needs 10.73 USDT, and 10.00 USDT is free"),
        ("sol", lambda e, pair: setattr(e, "can_withdraw", True), "can withdraw"),
        ("nope", lambda e, pair: None, "does not trade NOPE/USDT"),
        ("?!", lambda e, pair: None, "is not a pair"),
    ],
)
async def test_it_does_not_begin_where_it_could_do_harm(rig, name, before, words):
    perpetual = rig.engine.add(Pair("SOL", "USDT", perpetual=True)).pair
    before(rig.engine, perpetual if "You have" in words else rig.pair)
    ran = await rig.run(name)
    assert words in ran.text and not ran.passed
    assert not rig.exchange.sent("place") + rig.exchange.sent("configure")


async def test_it_keeps_away_from_a_running_desk_and_from_the_coins_of_a_stopped_one(rig):
    async with open_database(load_settings().database):
        assert "already running" in (await rig.run()).text
    rules = Instrument(Pair("SOL", "USDC"), D("0.01"), D("0.001"), D(0), D(5), D("0.001"))
    entry = smallest_trade(rules, Quote(D(100), D(100), NOW)).entry
    await rig.desk(lambda store: store.ledger.save(Position.opening(7, Source.OWNER, entry, rules, NOW)))
    assert "#7 in SOL/USDC is open" in (await rig.run()).text and not rig.engine.orders
    rig.engine.add(Pair("ADA", "USDT"))
    ran = await rig.run("ada")
    assert ran.passed and "the desk's 1 open position" in ran.text


@given(
    price=st.decimals("0.5", 90_000, places=2),
    step=st.sampled_from(["1", "0.01", "0.00001"]),
    steps=st.integers(0, 50),
    value=st.sampled_from([1, 5, 100]),
    perpetual=st.booleans(),
)
def test_the_trade_can_be_split_after_its_fee_and_is_barely_more(price, step, steps, value, perpetual):
    pair, step = Pair("X", "USDT", perpetual), D(step)
    rules = Instrument(pair, D("0.0001"), step, steps * step, D(value), D("0.004"))
    trade = smallest_trade(rules, Quote(price, price, NOW))

    def works(quantity):
        held = rules.quantity(quantity * (1 if perpetual else 1 - rules.fee))
        return rules.can_split(held, rules.quantity(held / 2), trade.stop) and quantity * trade.stop >= value

    assert works(trade.quantity) and not works(trade.quantity * D("0.99") - 2 * step)
