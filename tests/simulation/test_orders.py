"""Lost replies, fees, partial fills and stops, one failure at a time."""

import asyncio
from dataclasses import replace
from decimal import Decimal

import pytest

from bot.settings.pair_list import PairList
from market.errors import UserError
from market.pairs import Pair
from tests.simulation import conditions
from tests.simulation.exchange import REQUESTS
from tests.simulation.world import ETH, PERP, SOL
from trading.broker import StopMove
from trading.execution.reconciliation.questions import Resolution
from trading.model.notices import Urgency
from trading.model.position import Discrepancy


def kinds(world):
    return [order.kind for order in world.engine.orders]


def headlines(world):
    return [text.split(":")[0].split(" #")[0].split("\n")[0] for text in world.told()]


@pytest.mark.parametrize("fault", ["lost reply", "receipt", "no fills"])
async def test_a_poor_reply_is_looked_up_at_once_and_alarms_nobody(world, fault):
    world.line.faults["order"].extend([fault, fault])
    assert (await world.open(SOL)).protected
    assert kinds(world) == ["limit buy", "stop sell"]
    assert headlines(world) == ["✅ Filled"]


async def test_a_late_entry_is_waited_for(world):
    world.line.faults["order"].append("late")
    assert (await world.open(SOL)).stage == "opening"
    assert (await world.tap(await world.card(SOL))).denial.rule == "one per pair"
    await world.cycle()
    assert kinds(world) == ["limit buy", "stop sell"]
    assert headlines(world) == ["✅ Filled"]


async def test_an_entry_given_up_for_lost_gets_its_stop_when_it_turns_up(world):
    world.line.unlisted_for *= 9
    world.line.faults["order"].append("unlisted")
    await world.open(SOL)
    await world.cycle(10, times=4)
    assert (await world.tap(await world.card(SOL))).denial.rule == "lost entry"
    await world.cycle(31, times=3)
    assert headlines(world) == [
        *("🚨 Unprotected", "⚪ Not filled", "⚠️ Entry found after all", "✅ Filled", "🛡 Protected again")
    ]
    await conditions.guarded(world, alerts_count=False)


async def test_an_entry_that_cannot_be_looked_up_is_never_called_failed(world):
    world.line.faults["order"].append("lost reply")
    world.line.down = {"look_up"}
    await world.open(SOL)
    await world.cycle(30, times=20)
    assert headlines(world) == ["🚨 Unprotected", "🔌 The exchange is not answering"]
    world.line.down = set()
    await world.cycle(30, times=2)
    assert kinds(world) == ["limit buy", "stop sell"]
    assert headlines(world)[2:] == ["✅ Filled", "🛡 Protected again", "✅ The exchange is back"]


async def test_a_stop_does_not_wait_for_fills_that_the_trade_list_holds_back(world):
    world.broker.trade_lag = 40
    position = await world.open(SOL)
    [stop] = world.engine.working()
    assert position.protected and world.engine.held(SOL) * Decimal(
        "0.998"
    ) < stop.quantity <= world.engine.held(SOL)
    await world.cycle(15, times=4)
    assert headlines(world) == ["✅ Filled"]
    await conditions.guarded(world, alerts_count=False)


@pytest.mark.parametrize("own", [0, 3])
async def test_a_fee_in_coins_shrinks_the_stop_and_the_exit(world, own):
    world.engine.spot["SOL"] += own
    position = await world.open(SOL)
    await world.move(SOL, 111)
    entry, stop, sale = world.engine.orders
    assert position.open_qty == entry.quantity * Decimal("0.999")
    assert stop.quantity == sale.quantity == position.open_qty.quantize(Decimal("0.001"), "ROUND_DOWN")
    assert await world.service.store.ledger.active() == []
    await conditions.reconciled(world, {SOL: own})


async def test_a_thin_book_fills_part_within_the_bound(world):
    world.engine.markets[SOL].depth = [(0, 1), (5, 100)]
    position = await world.open(SOL)
    assert (position.quantity, position.entry, position.protected) == (1, Decimal("100.01"), True)


async def test_a_remainder_too_small_to_sell_is_reported_and_not_retried(world):
    position = await world.open(SOL)
    world.engine.markets[SOL].depth = [(0, position.sellable_qty - Decimal("0.02"))]
    await world.move(SOL, 111)
    await world.cycle(60, times=3)
    assert kinds(world) == ["limit buy", "stop sell", "limit sell"]
    assert "too little to sell" in world.told("closed")[0]


async def test_a_fill_far_from_the_approval_is_protected_and_halts_all_entries(world, monkeypatch):
    place = world.engine.place

    def tenfold(pair, buys, quantity, **terms):
        return place(pair, buys, quantity * (10 if buys else 1), **terms)

    with monkeypatch.context() as patch:
        patch.setattr(world.engine, "place", tenfold)
        position = await world.open(SOL)
    assert position.protected and position.sellable_qty > 30
    assert "All entries are halted" in world.told("mismatch")[0]
    await world.run(world.desk.positions.close(position.id))
    await world.restart()
    assert (await world.tap(await world.card(ETH))).denial.rule == "mismatch"
    await world.service.executor.answer(position.id, Discrepancy.MISFILLED, Resolution.ACCEPT)
    assert (await world.open(ETH)).protected


async def test_a_stop_that_price_has_passed_closes_at_market(world):
    world.line.faults["order"].extend([None, lambda: world.engine.move(SOL, 94)])
    await world.open(SOL)
    await world.run(world.show(SOL))
    [position] = await world.positions()
    assert (position.stage, position.close_reason, position.exit) == ("closed", "stop", 94)


async def test_without_a_stop_the_position_is_closed(world):
    world.line.faults["order"].extend([None, "refused", "refused", "refused"])
    await world.open(SOL)
    assert headlines(world) == ["✅ Filled", "⚠️ Stop refused"]
    await world.cycle()
    assert kinds(world) == ["limit buy", "market sell"]
    assert headlines(world)[2:] == ["🚨 Closed, as no stop could be placed"]


async def test_a_moments_rate_limit_does_not_close_a_position(world):
    world.line.faults["order"].extend([None, "refused", "refused"])
    await world.open(SOL)
    await world.cycle(2)
    assert kinds(world) == ["limit buy", "stop sell"]


async def test_a_triggered_stop_that_does_not_fill_is_sold_at_market(world):
    await world.open(SOL)
    world.engine.stops_stall = True
    await world.move(SOL, 90)
    await world.cycle(5, times=5)
    assert kinds(world) == ["limit buy", "stop sell"]
    await world.cycle(5)
    [position] = await world.positions()
    assert (position.close_reason, position.exit) == ("stop", 90)
    assert headlines(world) == ["✅ Filled", "🚨 Unprotected", "🛑 Stop hit"]


@pytest.mark.parametrize("status", ["expired", "canceled", "rejected"])
async def test_a_dropped_stop_is_placed_again_where_it_last_stood(world, status):
    await world.desk.positions.move_stop(await world.open(SOL), Decimal(98))
    world.engine.cancel(world.engine.working()[0], status)
    await world.live(8)
    assert [stop.trigger for stop in world.engine.working()] == [98]
    assert headlines(world) == ["✅ Filled", "🛡 Stop moved", "⚠️ Stop put back"]


async def test_a_stop_that_is_dropped_again_and_again_closes_the_position(world):
    await world.open(SOL)
    for _ in range(4):
        world.engine.cancel(world.engine.working()[0], "expired")
        await world.cycle()
    assert (await world.positions())[0].close_reason == "no stop"


@pytest.mark.parametrize("stop_move", [StopMove.AMEND, StopMove.REPLACE])
async def test_a_stop_that_fills_during_its_cancel_leaves_nothing_to_sell(world, stop_move):
    world.engine.spot["SOL"] += 10
    world.broker.stop_move = stop_move
    position = await world.open(SOL)
    world.line.faults["cancel" if stop_move is StopMove.AMEND else "order"].append(
        lambda: world.engine.move(SOL, 94)
    )
    assert (await world.desk.positions.close(position.id)).close_reason == "stop"
    assert kinds(world) == ["limit buy", "stop sell"]
    assert headlines(world) == ["✅ Filled", "🛑 Stop hit"]


async def test_a_refused_sale_puts_the_stop_back_and_is_tried_again(world):
    position = await world.open(SOL)
    world.line.faults["order"].append("refused")
    assert (await world.desk.positions.close(position.id)).protected
    await world.cycle(10)
    assert headlines(world) == ["✅ Filled", "🚨 Close refused", "☑️ Closed"]


async def test_a_cancel_of_unknown_outcome_is_not_shown_as_protected(world):
    position = await world.open(SOL)
    world.line.faults["order"].append("lost reply")
    world.line.down = {"look_up"}
    assert not (await world.desk.positions.close(position.id)).protected
    await world.live(10)
    assert headlines(world) == ["✅ Filled", "🚨 Unprotected"]


async def test_a_refused_trail_keeps_the_old_stop_and_rests(world):
    position = await world.open(SOL, trail=Decimal(5), trailing=True)
    world.line.faults["order"].append("refused")
    for price in (102, 103, 104):
        await world.move(SOL, price)
    assert [order.trigger for order in world.engine.orders[1:]] == [position.exits.stop]
    await world.wait(300)
    await world.move(SOL, 105)
    assert world.engine.working()[0].trigger == 100


async def test_the_target_costs_one_request_and_waits_for_no_routine_check(world):
    await world.open(SOL)
    await world.cycle()
    world.line.faults["open_stops"].append("hang")
    await world.live(6)
    world.line.requests.clear()
    began = world.time.seconds
    await world.move(SOL, 111)
    assert (world.line.requests, world.time.seconds) == (["replace"], began)
    assert (await world.positions())[0].close_reason == "target"


async def test_a_dropped_stop_among_fifty_is_back_within_a_cycle_at_a_sane_rate(world):
    pairs = tuple(Pair(f"C{number}", "USDT") for number in range(50))
    loose = {"pairs": PairList(pairs), "max_positions": 50, "capital": Decimal(5000)}
    world.settings = world.settings.model_copy(
        update=loose | {"max_correlated_risk_pct": Decimal(100), "max_open_risk_pct": Decimal(100)}
    )
    for pair in pairs:
        world.engine.add(pair)
    await world.restart()
    for pair in pairs:
        assert (await world.tap(await world.card(pair))).denial is None
    await world.cycle()
    world.engine.cancel(world.engine.working()[37], "expired")
    world.line.requests.clear()
    await world.cycle()
    assert len(world.engine.working()) == 50
    await world.cycle(5, times=11)
    assert len(world.line.requests) <= 30


async def test_an_outage_has_one_notice_at_each_end_and_refuses_entries(world):
    await world.open(SOL)
    world.line.down = set(REQUESTS)
    world.line.requests.clear()
    await world.cycle(5, times=120)
    assert len(world.line.requests) < 180
    await world.restart()
    assert (await world.tap(await world.card(ETH))).denial.rule == "outage"
    world.feed.silent = True
    world.engine.move(SOL, 94)
    await world.cycle(30, times=2)
    world.line.down = set()
    await world.cycle(30, times=2)
    assert headlines(world) == [
        *("✅ Filled", "🔌 The exchange is not answering", "🛑 Stop hit", "✅ The exchange is back")
    ]
    assert kinds(world) == ["limit buy", "stop sell"]


async def test_one_position_without_answers_holds_up_no_other(world, monkeypatch):
    stuck, _ = await world.open(SOL), await world.open(ETH)
    look_up = world.broker.look_up
    elsewhere = {SOL: Pair("NO", "USDT")}
    monkeypatch.setattr(
        world.broker, "look_up", lambda o: look_up(replace(o, pair=elsewhere.get(o.pair, o.pair)))
    )
    world.engine.cancel(world.engine.working(SOL)[0])
    await world.cycle(30, times=5)
    assert [text.split("\n")[0] for text in world.told("unprotected", "outage")] == [
        f"🚨 Unprotected: #{stuck.id} {SOL}"
    ]
    assert (await world.open(PERP)).protected


async def test_a_failing_disk_sends_no_entry_and_takes_no_stop_away(world):
    position, card = await world.open(SOL), await world.card(ETH)
    world.machine.fails_in = 0
    await world.run(world.tap(card), world.desk.positions.close(position.id))
    await world.move(SOL, 111)
    await world.cycle()
    assert kinds(world) == ["limit buy", "stop sell"]
    assert len(world.engine.working()) == 1


async def test_a_disk_that_fails_just_after_the_fill_loses_nothing(world):
    world.line.faults["order"].append(lambda: setattr(world.machine, "fails_in", 0))
    assert (await world.open(SOL)).stage == "opening"
    world.mend()
    await world.cycle()
    await conditions.guarded(world, alerts_count=False)
    await conditions.reconciled(world)


async def test_a_halt_lets_a_stop_move_finish_and_starts_nothing_more(world):
    position = await world.open(SOL)
    halts = []
    world.line.faults["order"].append(
        lambda: halts.append(asyncio.create_task(world.service.executor.halt()))
    )
    await world.desk.positions.move_stop(position, Decimal(98))
    await halts[0]
    await world.move(SOL, 111)
    assert [stop.trigger for stop in world.engine.working()] == [98]


@pytest.mark.parametrize("fills_first", [False, True])
async def test_an_entry_that_lingers_is_cancelled_and_what_filled_is_protected(
    world, monkeypatch, fills_first
):
    place, market = world.engine.place, world.engine.markets[SOL]
    monkeypatch.setattr(
        world.engine, "place", lambda *order, **terms: place(*order, **terms | {"ioc": False})
    )
    market.depth = [(0, 1)]
    assert (await world.open(SOL)).protected
    market.depth = None
    if fills_first:
        world.line.faults["cancel"].append(lambda: world.engine.move(SOL, 100))
    await world.cycle(31)
    [position] = await world.positions()
    assert position.quantity == (position.entries[0].sizing.quantity if fills_first else 1)
    assert kinds(world).count("limit buy") == 1
    await conditions.guarded(world, alerts_count=False)


async def test_coarser_rules_from_the_exchange_are_followed(world):
    await world.open(SOL)
    world.engine.markets[SOL].step, world.engine.markets[SOL].tick = Decimal("0.1"), Decimal("0.1")
    await world.cycle(61, times=2)
    assert [(stop.quantity, stop.trigger) for stop in world.engine.working()] == [
        (Decimal("3.3"), Decimal("95.1"))
    ]


async def test_a_stop_that_outlives_its_written_off_position_is_cancelled_when_the_pair_returns(world):
    position, market = await world.open(SOL), world.engine.markets.pop(SOL)
    await world.cycle(61)
    assert (await world.service.executor.write_off(position.id)).estimated
    assert len(world.engine.working()) == 1
    world.engine.markets[SOL] = market
    await world.cycle(61)
    assert world.engine.working() == []


async def test_a_balance_that_trails_the_entry_is_no_loss(world):
    position = await world.open(SOL)
    world.engine.spot["SOL"] = Decimal(0)
    await world.cycle()
    world.engine.spot["SOL"] = position.open_qty
    await world.cycle(61)
    assert headlines(world) == ["✅ Filled"]


async def test_results_in_another_currency_are_not_equity(world):
    await world.open(SOL)
    await world.move(SOL, 111)
    assert (
        await world.service.store.ledger.realized("USDT")
        > await world.service.store.ledger.realized("BTC")
        == 0
    )


async def test_a_write_off_waits_for_an_order_that_may_yet_fill(world):
    position = await world.open(SOL)
    world.line.down = {"cancel"}
    with pytest.raises(UserError, match="may yet fill"):
        await world.service.executor.write_off(position.id)
    await world.cycle()
    await conditions.guarded(world, alerts_count=False)


async def test_a_position_with_only_its_stop_left_cannot_be_managed(world):
    world.engine.place(PERP, False, (await world.open(PERP)).open_qty)
    world.line.down = {"cancel"}
    await world.cycle(61)
    [emptied] = await world.service.store.ledger.active()
    with pytest.raises(UserError, match="being closed"):
        await world.desk.positions.break_even(emptied)


async def test_a_part_taken_at_the_target_says_what_is_banked_and_what_the_stop_secures(world):
    await world.open(PERP, take=Decimal("0.5"), trail=Decimal(5))
    await world.move(PERP, 111)
    assert world.told("reduced")[0].splitlines()[1:] == [
        "Part closed at 111; 1.664 XRP left",
        "Banked +18.10 USDT · +1.03R",
        "The stop is moving from 95.01 to 106. If hit there:",
        "+27.80 USDT · +1.59R in all",
    ]


@pytest.mark.parametrize("price", [90, 111])
async def test_a_sale_that_the_exchange_denies_is_not_made_again_from_the_owners_coins(
    world, monkeypatch, price
):
    world.engine.spot["SOL"] = Decimal(10)
    await world.open(SOL)
    find = world.engine.find
    monkeypatch.setattr(world.engine, "find", lambda **key: None if find(**key).filled else find(**key))
    world.line.faults["order"].append("lost reply")
    await world.move(SOL, price)
    await world.cycle(20, times=4)
    [position] = await world.positions()
    assert (position.stage, position.exit, world.engine.working()) == ("closed", price, [])
    assert world.engine.held(SOL) == 10 + position.open_qty


async def test_a_moved_stop_says_its_result_and_a_close_that_was_asked_for_is_quiet(world):
    await world.desk.positions.move_stop(position := await world.open(SOL), Decimal(98))
    await world.desk.positions.close(position.id)
    assert world.told("stop moved")[0].endswith(" USDT if hit")
    [(urgency,)] = world.machine.disk.execute("SELECT urgency FROM outbox WHERE kind = 'closed'")
    assert urgency == Urgency.SILENT
