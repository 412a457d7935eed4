"""However a drill ends, it leaves nothing behind or says exactly what."""

import math
import signal
import sqlite3
from decimal import Decimal as D
from itertools import count

import pytest

from tests.bot.drill.rig import DrillRig, on
from tests.fakes.exchange import KEY, PASSWORD, SECRET
from tests.fakes.exchange.account import SOL
from tests.process import World


async def recovers_from_kill(kind, number, *, served, **options):
    """None if the drill has fewer requests than that."""
    with DrillRig(kind) as rig:
        owners = rig.engine.spot["SOL"] = D(0 if rig.pair.perpetual else 3)
        if not await rig.kill(number, served=served, **options):
            return None
        rig.time.seconds += 5
        ran = await rig.run(typed="no")
        bought_once = sum(order.buys for order in rig.engine.orders) <= 1
        return rig.is_flat(owners) and bought_once and not (await rig.notes())[1] and "✗" not in ran.text


async def test_killed_at_any_order_and_run_again_it_cleans_up():
    """`python -m tests.bot.drill.kills` tries every request on every venue."""
    for number in count():
        if (clean := await recovers_from_kill("binance", number, served=True)) is None:
            break
        assert clean, number
    assert number == 6


@on("kraken", "bybit perpetual")
async def test_an_outage_leaves_a_list_of_what_is_open_and_the_next_run_closes_it(rig):
    rig.at("place", 1, lambda: rig.exchange.served.append(lambda: rig.exchange.fail("503", times=math.inf)))
    ran = await rig.run()
    [stop] = rig.engine.working()
    held = f"{rig.engine.held(rig.pair).normalize():f} SOL"
    assert not ran.passed and held in ran.text.partition("Still at the exchange")[2]
    assert f"stop to sell {stop.quantity} SOL at 95" in ran.text and await rig.notes() == ([], [rig.pair])
    assert held in (await rig.run()).text  # the exchange is still away

    rig.exchange.served.clear()
    rig.exchange.mend()
    ran = await rig.run()
    assert ran.passed and "Finishing it first" in ran.text and not rig.engine.working()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
async def test_a_signal_sells_what_was_bought(rig, number):
    rig.at("place", 0, lambda: signal.raise_signal(number))
    ran = await rig.run()
    assert "interrupted" in ran.text and "✓ Move" not in ran.text and "Closing: 0.106893 SOL" in ran.text
    assert rig.is_flat() and await rig.notes() == ([], [])


async def test_a_second_signal_leaves_at_once_and_says_what_is_open(rig):
    def interrupt():
        signal.raise_signal(signal.SIGINT)
        rig.exchange.fail("503", "place", math.inf)

    rig.exchange.served.append(lambda: rig.engine.working() and interrupt())
    ran = await rig.run()
    assert "Still at the exchange: 0.106893 SOL" in ran.text and rig.time.seconds < 60


async def test_a_repeated_hang_up_does_not_end_the_clean_up(rig):
    rig.exchange.served.append(lambda: rig.engine.working() and signal.raise_signal(signal.SIGHUP))
    assert "interrupted" in (await rig.run()).text and rig.is_flat()


async def test_a_failing_disk_leaves_the_stop_in_place_and_says_so(rig, monkeypatch):
    async def full(*arguments, **options):
        raise sqlite3.OperationalError("database or disk is full")

    rig.at("find", 0, lambda: monkeypatch.setattr("storage.ledger.SqlLedger.save", full))
    ran = await rig.run()
    assert "Its stop to sell 0.106 SOL at 95" in ran.text.partition("Still at the exchange")[2]
    assert [order.trigger for order in rig.engine.working()] == [95]


async def test_a_fault_of_our_own_or_a_dead_terminal_does_not_stop_the_clean_up(rig, monkeypatch):
    def broken(*arguments):
        raise BrokenPipeError

    rig.at("place", 0, lambda: monkeypatch.setattr("typer.echo", broken))
    monkeypatch.setattr("bot.drill.steps.Steps._move", lambda steps: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        await rig.run()
    assert rig.engine.orders and rig.is_flat()


@on("binance", "okx")
async def test_what_the_owner_sold_by_hand_after_a_kill_is_not_sold_again_from_their_coins(rig):
    rig.engine.spot["SOL"] = D(3)
    await rig.kill(1, served=True)
    [stop] = rig.engine.working()
    rig.time.seconds += 600
    rig.engine.cancel(stop)
    rig.engine.place(rig.pair, False, stop.quantity)
    rig.time.seconds += 600
    ran = await rig.run(typed="no")
    assert "--forget" in ran.text and rig.is_flat(3)
    requests = len(rig.exchange.requests)
    assert (await rig.run(forget=True)).passed and len(rig.exchange.requests) == requests
    assert await rig.notes() == ([], []) and "nothing to forget" in (await rig.run(forget=True)).text


async def test_a_stop_that_fired_after_a_kill_is_booked(rig):
    await rig.kill(1, served=True)
    rig.engine.move(rig.pair, 90)
    ran = await rig.run(typed="no")
    assert "It cost 1.09 USDT" in ran.text and rig.is_flat() and await rig.notes() == ([], [])


async def test_another_key_never_cleans_up_as_it_may_be_another_account(rig):
    await rig.kill(1, served=True)
    rig.configure(exchange_key="another-key")
    ran = await rig.run()
    assert "with another key" in ran.text and len(rig.engine.orders) == 2


async def test_an_entry_that_the_exchange_denies_and_has_filled_is_reported(rig):
    place = rig.engine.place
    rig.engine.place = lambda *order, **terms: place(*order, **terms | {"client_id": None})
    rig.exchange.fail("lost reply", "place")
    ran = await rig.run()
    assert "yet holds 0.106893 more SOL" in ran.text and "Nothing" not in ran.text
    assert await rig.notes() == ([], [rig.pair])


async def test_the_real_program_is_killed_with_a_position_and_the_next_run_cleans_up(telegram, models):
    account = {"exchange_key": KEY, "exchange_secret": SECRET, "exchange_password": PASSWORD}
    async with World(telegram, models) as world:
        engine = world.exchange.engine
        engine.add(SOL)
        first = await world.launch("drill", exchange_testnet=True, **account)
        world.exchange.blocked = lambda request: (503, "") if engine.working() else None
        await first.until(engine.working)
        await first.kill()
        world.exchange.blocked = lambda request: None
        second = await world.launch("drill", exchange_testnet=True, **account)
        assert await second.ended() == 0, second.output
    assert "was cut short" in second.output and "has passed" in second.output
    assert not engine.working() and engine.held(SOL) < D("0.002")
    assert not any(words in second.output for words in (KEY, SECRET, "Traceback", "Unclosed"))
