"""A resting stop ends only by filling, by being replaced, or by the sale of what it covers."""

import asyncio
import math
from dataclasses import replace
from decimal import Decimal as D

import pytest

from market.pairs import Pair
from tests.fakes.exchange.server import HANG
from tests.guard.rig import on, on_every_venue, on_spot

RUNNER = "sol long stop 95 target 110 take 50% trail 4"
ETH, BNB = Pair("ETH", "USDT"), Pair("BNB", "USDT")


def moves(rig):
    """The request by which this venue moves a stop."""
    return "place" if rig.venue == "binance" else "amend"


@on_every_venue
@pytest.mark.parametrize(
    "wrong", [{"bid": 1}, {"bid": 15}, {"ask": 900}, {"last": 1}, {"last": 900}], ids=str
)
async def test_one_wrong_price_in_the_ticker_changes_nothing(rig, wrong):
    await rig.buy(RUNNER, capital=250)
    coins, rig.market.shown = rig.coins, wrong
    # Where the ticker has only a last price, nothing can outvote it for long.
    alone = "last" in wrong and rig.pair.perpetual
    await rig.move(100, 0.01 if alone else 60)
    rig.market.shown = {}
    await rig.move(100, 10)
    assert (rig.triggers, rig.coins, rig.gaps, rig.headlines()) == ([95], coins, [], [])


@on_every_venue
@pytest.mark.parametrize("wrong", [1, 90, 104, 112, 900])
async def test_one_ticker_that_is_wrong_in_all_its_prices_sells_nothing_and_moves_no_stop(rig, wrong):
    await rig.buy()
    await rig.type("/trail sol 6")
    coins, rig.market.shown = rig.coins, dict.fromkeys(("bid", "ask", "last"), wrong)
    await rig.move(100, 0.01)
    rig.market.shown = {}
    await rig.move(100, 15)
    assert (rig.triggers, rig.coins, rig.said("hit")[1:], rig.said("Breaker")) == ([95], coins, [], [])
    # Binance spot tries the target in one request, and has the stop back with the next.
    assert rig.longest_gap <= (
        0.2 if (rig.venue, wrong, rig.pair.perpetual) == ("binance", 112, False) else 0
    )


@on_every_venue
async def test_a_winners_whole_life_has_no_moment_without_a_stop(rig):
    await rig.buy("sol long stop 95 target 106 take 50% trail 4")
    whole, triggers = rig.coins, set()
    for price in range(101, 117):
        await rig.move(price, 10)
        triggers.update(rig.triggers)
    assert (len(triggers), rig.coins) == (12, pytest.approx(whole / 2, abs=D("0.011")))
    assert rig.stops[0].quantity == pytest.approx(rig.coins, abs=D("0.011"))
    await rig.move(111, 10)
    assert (rig.coins, rig.gaps, rig.engine.working()) == (0, [], [])
    assert rig.said("Trailing stop hit") and not rig.said("🚨")


@on_every_venue
@pytest.mark.parametrize("fault", ["503", "5xx", "lost request", "lost reply", "late"])
async def test_a_move_that_goes_unanswered_never_costs_the_stop(rig, fault):
    await rig.buy()
    rig.exchange.fail(fault, moves(rig))
    await rig.type("/sl sol 97")
    rig.exchange.deliver()
    await asyncio.sleep(8)
    assert (rig.triggers, rig.gaps, rig.said("🚨")) == ([97], [], [])


@on_every_venue
@pytest.mark.parametrize("fault", ["503", "5xx", "late"])
async def test_a_sale_that_goes_unanswered_is_settled_in_seconds(rig, fault):
    await rig.buy()
    rig.exchange.fail(fault, "place")
    await rig.type("/close sol")
    await asyncio.sleep(1)
    rig.exchange.deliver()
    await asyncio.sleep(9)
    assert (rig.coins, rig.engine.working(), rig.said("🚨")) == (0, [], [])
    assert rig.longest_gap < 9


@on_every_venue
@pytest.mark.parametrize("fault", ["503", "late"])
async def test_a_first_stop_of_unknown_fate_is_settled_in_seconds_and_never_doubled(rig, fault):
    rig.engine.spot["SOL"] = D(20)
    await rig.start()
    await asyncio.sleep(60)
    card = await rig.type("/trade sol long stop 95 target 110")
    rig.exchange.fail(lambda: None, "place")
    rig.exchange.fail(fault, "place")
    await rig.tap(card, "Approve")
    await asyncio.sleep(2)
    assert rig.triggers == [95]
    rig.exchange.deliver()
    if rig.engine.takes_duplicates:  # both can only reduce the position, and the next check cancels one
        await asyncio.sleep(6)
    assert rig.triggers == [95]


@on_every_venue
async def test_a_rate_limit_during_a_trail_neither_bares_nor_closes_the_position(rig):
    await rig.buy()
    await rig.type("/trail sol 5")
    coins, rig.exchange.retry_after = rig.coins, 30
    rig.exchange.fail("429", moves(rig))
    await rig.move(101, 90)
    assert (rig.triggers, rig.coins, rig.gaps) == ([96], coins, [])


@on_every_venue
async def test_a_rate_limit_on_the_first_stop_is_waited_out_and_alerted_within_ten_seconds(rig):
    await rig.start()
    card, rig.exchange.retry_after = await rig.type("/trade sol long stop 95 target 110"), 30
    rig.exchange.fail(lambda: None, "place")
    rig.exchange.fail("429", "place")
    await rig.tap(card, "Approve")
    await asyncio.sleep(45)
    assert (rig.triggers, len(rig.engine.trades)) == ([95], 1)
    assert rig.said("Unprotected")[0].at - rig.gaps[0][0] <= 10
    assert rig.said("Protected again")


async def test_the_alarm_does_not_wait_for_a_request_that_hangs(rig):
    await rig.start()
    card = await rig.type("/trade sol long stop 95 target 110")
    rig.exchange.fail(lambda: rig.exchange.fail("hang", times=3), "place")
    await rig.tap(card, "Approve")
    await asyncio.sleep(40)
    assert rig.said("Unprotected")[0].at - rig.gaps[0][0] <= 10
    assert rig.triggers == [95]


@on_spot
async def test_a_sale_for_lack_of_a_stop_is_withdrawn_once_a_stop_can_be_had(rig):
    await rig.start()
    card = await rig.type("/trade sol long stop 95 target 110")
    rig.exchange.fail(lambda: None, "place")
    rig.exchange.fail("tick", "place", times=3)
    rig.exchange.fail("maintenance" if rig.venue == "bybit" else "busy", "place", times=4)
    await rig.tap(card, "Approve")
    await asyncio.sleep(120)
    assert (rig.triggers, len(rig.engine.trades)) == ([95], 1)


async def test_a_replace_that_fails_halfway_has_the_stop_back_within_two_round_trips(rig):
    await rig.buy()
    rig.exchange.fail(lambda: rig.engine.move(rig.pair, 98), "place")
    await rig.type("/sl sol 99")
    assert (rig.triggers, len(rig.said("Stop refused"))) == ([95], 1)
    assert rig.longest_gap <= 2 * rig.exchange.latency


@on("bybit", "kraken", "okx")
async def test_a_move_that_was_held_up_is_not_made_once_price_has_passed_it(rig):
    await rig.buy()
    rig.exchange.fail("busy", "amend", times=math.inf)
    await rig.type("/sl sol 99")
    await rig.move("98.5", 40)
    rig.exchange.mend()
    await asyncio.sleep(40)
    assert (rig.triggers, len(rig.engine.trades), len(rig.said("Stop not moved"))) == ([95], 1, 1)


async def test_the_first_stop_does_not_wait_for_the_price_of_a_fee(rig):
    rig.list(BNB, 500)
    rig.engine.fees_in, rig.engine.spot["BNB"], rig.market.depth = "BNB", D(1), [(0, 1)] * 4
    rig.exchange.blocked = lambda request: request.params.get("symbol") == "BNBUSDT" and HANG
    await rig.start()
    await rig.tap(await rig.type("/trade sol long stop 95 target 110"), "Approve")
    assert (rig.triggers, len(rig.engine.trades)) == ([95], 4)
    assert rig.longest_gap < 1


@on("kraken")
async def test_coins_and_cash_that_earn_rewards_are_still_the_accounts(rig):
    rig.exchange.rewards = ("SOL", "USDT")
    await rig.buy()
    await asyncio.sleep(180)
    assert (rig.triggers, rig.headlines()) == ([95], [])
    await rig.move(111, 20)
    assert rig.coins == 0


@on_spot
async def test_no_balance_reading_removes_a_stop(rig):
    await rig.buy()
    coins, rig.engine.spot["SOL"] = rig.engine.spot["SOL"], D(0)
    await asyncio.sleep(180)
    assert (rig.triggers, rig.headlines()) == ([95], ["🔒 Please check"])
    rig.engine.spot["SOL"] = coins
    await rig.move(111, 60)
    assert (rig.coins, len(rig.said("Target hit"))) == (0, 1)


async def test_a_stop_outside_the_price_band_is_refused_before_anything_is_bought(rig):
    rig.market.band = D("0.2")
    await rig.start()
    refusal = await rig.type("/trade sol long stop 78 target 160")
    assert "price band" in refusal.text and "Approve" not in str(refusal.buttons)
    await rig.buy("sol long stop 85 target 160")
    assert "price band" in (await rig.type("/sl sol 79")).text
    assert rig.triggers == [85]


async def test_half_is_closed_and_the_rest_guarded_when_a_rise_has_put_the_stop_outside_the_band(rig):
    rig.market.band = D("0.2")
    await rig.buy("sol long stop 85 target 160")
    whole = rig.coins
    await rig.move(115, 10)
    await rig.tap(await rig.type("/close sol half"), "Yes")
    await asyncio.sleep(20)
    assert (rig.coins, rig.gaps) == (pytest.approx(whole / 2, abs=D("0.011")), [])
    assert 92 <= rig.triggers[0] < 95 and rig.said("Stop moved")


@on("kraken")
async def test_sizes_keep_to_the_decimals_that_the_exchange_credits(rig):
    rig.market.step, rig.market.credited = D("1e-8"), D("1e-5")
    await rig.buy()
    assert (rig.triggers, rig.headlines()) == ([95], [])
    await rig.move(111, 20)
    assert rig.engine.held(rig.pair) == 0


async def test_a_stop_that_triggers_and_sticks_during_an_unanswered_move_is_not_waited_for(rig):
    await rig.buy()
    rig.engine.stops_stall = True

    def lost_as_the_stop_triggers(request):
        if "cancelReplace" in request.path and rig.market.bid > 94:
            rig.engine.move(rig.pair, 94)
            return 503, ""
        return None

    rig.exchange.blocked = lost_as_the_stop_triggers
    await rig.type("/sl sol 97")
    await asyncio.sleep(60)
    assert rig.coins == 0


@pytest.mark.parametrize("seconds", [18.6, 18.9, 19.3])
async def test_a_shutdown_that_waits_for_one_position_cuts_no_other_off(rig, seconds):
    rig.list(ETH)
    await rig.buy(pairs="SOL/USDT,ETH/USDT")
    await rig.buy("eth long stop 95 target 110")
    rig.engine.cancel(rig.engine.working(ETH)[0], "expired")
    rig.exchange.blocked = lambda r: "ETHUSDT" in r.body and (503, "")
    await asyncio.sleep(10)
    rig.scheduler.stop()
    securing = asyncio.create_task(asyncio.wait_for(rig.desk.uptime.secure(), 20))
    await asyncio.sleep(seconds)
    rig.exchange.latency = 0.6
    await rig.service.executor.amend(1, lambda now: replace(now, exits=replace(now.exits, stop=D(97))))
    await asyncio.gather(securing, return_exceptions=True)
    await rig.stop()
    assert len(rig.stops) == 1


@on_every_venue
async def test_a_target_counts_only_while_price_is_still_there(rig):
    await rig.buy()
    coins = rig.coins
    rig.exchange.blocked = lambda request: request.action in ("place", "cancel", "find", "open") and (503, "")
    await rig.move(111, 20)
    await rig.move(98, 20)
    rig.exchange.blocked = lambda request: None
    await asyncio.sleep(60)
    assert (rig.coins, rig.triggers, rig.said("Target hit")) == (coins, [95], [])
    await rig.move(110, 20)
    assert (rig.coins, len(rig.said("Target hit"))) == (0, 1)


async def test_a_crossed_target_reaches_a_binance_spot_sale_in_one_request(rig):
    await rig.buy()
    rig.exchange.latency, began = 0.3, rig.engine.now
    await rig.move(111)
    assert rig.engine.trades[-1].at - began == pytest.approx(150, abs=2), "half of one round trip"
    assert (rig.coins, rig.gaps) == (0, [])
