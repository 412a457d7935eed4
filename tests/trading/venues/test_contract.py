"""What every broker promises, through the real ccxt client and each venue's wire format."""

import math
import re
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal as D

import pytest

from market.errors import UserError
from market.pairs import Pair
from tests.fakes.exchange import CREDENTIALS, KEY, SECRET
from tests.fakes.exchange.account import LIVE, open_account
from tests.markets import NOW
from trading.broker import OutcomeUnknown, StopMove
from trading.model.order import OrderStatus, Role, is_ours


@pytest.fixture(params=["paper", *LIVE])
async def any_broker(request):
    async with open_account(request.param) as account:
        yield account


@pytest.fixture(params=LIVE)
async def live(request):
    async with open_account(request.param) as account:
        yield account


async def test_a_round_trip_fills_within_its_limit_and_pays_fees(any_broker):
    entry = await any_broker.buy()
    assert (entry.status, entry.filled, entry.settled) == (OrderStatus.FILLED, 2, True)
    assert all(100 <= fill.price <= D("100.5") and fill.fee > 0 and fill.at == NOW for fill in entry.fills)
    assert await any_broker.seen(entry) == entry

    any_broker.move(110)
    sale = await any_broker.send(Role.EXIT, "1.9", 110)
    assert (sale.status, sale.filled, sale.settled) == (OrderStatus.FILLED, D("1.9"), True)
    assert D("109.5") < sale.fills[0].price <= 110


async def test_an_entry_never_chases_the_price(any_broker):
    any_broker.move(101)
    entry = await any_broker.buy()
    assert (entry.status, entry.fills) == (OrderStatus.EXPIRED, ())


async def test_a_stop_rests_and_then_fills_at_the_worse_price_of_a_gap(any_broker):
    stop = await any_broker.protect()
    any_broker.move(96)
    assert (await any_broker.seen(stop)).status is OrderStatus.OPEN
    any_broker.move(90)
    stop = await any_broker.seen(stop)
    assert (stop.status, stop.filled, stop.settled) == (OrderStatus.FILLED, D("1.9"), True)
    assert 89 < stop.fills[0].price <= 90


async def test_a_canceled_stop_stays_canceled(any_broker):
    stop = await any_broker.protect()
    assert (await any_broker.broker.cancel(stop)).status is OrderStatus.CANCELED
    any_broker.move(90)
    for report in (await any_broker.broker.look_up(stop), await any_broker.broker.cancel(stop)):
        assert (report.status, report.filled) == (OrderStatus.CANCELED, 0)


async def test_a_cancel_that_comes_too_late_reports_the_fill(any_broker):
    stop = await any_broker.protect()
    any_broker.move(94)
    stop = stop.updated(await any_broker.broker.cancel(stop))
    assert (stop.status, stop.filled) == (OrderStatus.FILLED, D("1.9"))


async def test_an_order_that_was_never_sent_is_not_found(any_broker):
    assert await any_broker.broker.look_up(any_broker.order(Role.ENTRY, 2, 100)) is None


async def test_the_exchange_receives_a_bounded_entry_a_real_stop_and_a_sale_in_coins(live):
    stop = await live.protect()
    await live.broker.cancel(stop)
    await live.send(Role.EXIT, "0.29", 100)
    received = [(o.kind, o.quantity, o.limit, o.trigger, o.ioc) for o in live.engine.orders]
    exits = [("stop sell", D("1.9"), None, 95, False), ("market sell", D("0.29"), None, None, False)]
    if live.exchange.venue == "hyperliquid":  # it has no order without a limit
        exits = [("stop sell", D("1.9"), D("85.5"), 95, True), ("limit sell", D("0.29"), 90, None, True)]
    assert received == [("limit buy", 2, D("100.5"), None, True), *exits]
    assert live.engine.orders[1].client_id == stop.client_id
    assert [order.reduce_only for order in live.engine.orders] == [False, *[live.pair.perpetual] * 2]


async def test_a_thin_book_fills_in_part_and_the_fills_add_up_to_the_exchanges_books(live):
    live.market.depth = [(0, "0.4"), ("0.3", "0.35"), ("0.6", 50)]
    entry = await live.buy()
    assert (entry.status, entry.filled, entry.settled) == (OrderStatus.EXPIRED, D("0.75"), True)
    held = await live.broker.holdings([live.pair])
    coins = entry.filled - sum(fill.fee_coins for fill in entry.fills)
    assert held.coins == {live.pair: coins} == {live.pair: live.engine.held(live.pair)}
    spent = sum(f.quantity * f.price + f.fee - f.fee_coins * f.price for f in entry.fills)
    assert held.free_cash[live.pair] == pytest.approx(10_000 - spent, abs=D("1e-7"))
    trades = await live.broker.trades(live.pair, NOW)
    assert {trade.fill for trade in trades} == set(entry.fills)


async def test_an_unknown_outcome_is_found_by_our_id_and_never_sent_again(live):
    live.market.fee = 0
    for fault in ("lost reply", "5xx", "garbled", "unsure"):
        for role, price, state in ((Role.ENTRY, 101, OrderStatus.FILLED), (Role.STOP, 95, OrderStatus.OPEN)):
            order, sent = live.order(role, 1, price), len(live.exchange.sent("place"))
            live.exchange.fail(fault, "place")
            with pytest.raises(OutcomeUnknown) as failure:
                await live.broker.place(order)
            assert KEY not in str(failure.value) and "127.0.0.1" not in str(failure.value)
            assert (await live.seen(order)).status is state
            assert len(live.exchange.sent("place")) == sent + 1
        assert (await live.broker.cancel(order)).status is OrderStatus.CANCELED
        await live.send(Role.EXIT, 1, 100)


async def test_a_request_that_never_arrived_is_unknown_and_then_not_found(live):
    for role in (Role.ENTRY, Role.STOP):
        order = live.order(role, 1, 95)
        live.exchange.fail("lost request", "place")
        with pytest.raises(OutcomeUnknown):
            await live.broker.place(order)
        assert await live.broker.look_up(order) is None
        assert await live.broker.cancel(order) is None


async def test_a_failed_question_is_never_taken_for_an_answer(live):
    stop, broker = await live.protect(), live.broker
    for fault in ("5xx", "garbled", "maintenance", "busy", "key"):
        live.exchange.fail(fault, times=math.inf)
        for question in (
            broker.look_up(stop),
            broker.holdings([live.pair]),
            broker.open_orders(live.pair),
            broker.trades(live.pair, NOW),
        ):
            with pytest.raises(OutcomeUnknown):
                await question
        live.exchange.mend()


async def test_a_definite_refusal_is_a_report_with_its_cause(live):
    assert re.search("not enough free balance|Margin is insufficient", (await live.buy(500)).note)
    refused = [await live.buy("0.01")]
    await live.buy()
    live.engine.crossed_stops_fire = False
    refused.append(await live.send(Role.STOP, 1, 105))
    live.exchange.fail("busy", "place")
    refused.append(await live.send(Role.EXIT, 1, 100))
    assert [order.status for order in refused] == [OrderStatus.REJECTED] * 3
    assert [order.refused for order in refused] == [True, True, False], "a wait is not a refusal"
    assert all(order.note and "unexpected" not in order.note for order in refused)
    assert len(live.engine.orders) == 1


async def test_a_refusal_for_the_time_is_tried_once_more_and_then_names_the_clock(live):
    await live.buy()
    live.exchange.skew = 8
    assert (await live.send(Role.EXIT, "0.5", 100)).status is OrderStatus.FILLED
    live.exchange.fail("clock", "place", times=math.inf)
    sent = len(live.exchange.sent("place"))
    sale = await live.send(Role.EXIT, "0.5", 100)
    assert (sale.status, sale.note) == (OrderStatus.REJECTED, "the exchange refuses this machine's clock")
    assert (len(live.exchange.sent("place")), len(live.engine.orders)) == (sent + 2, 2)


async def test_fills_that_reach_the_trade_list_late_leave_the_order_unsettled(live):
    stop = await live.protect()
    live.exchange.trade_lag = 3
    live.move(94)
    stop = await live.seen(stop)
    assert (stop.status, stop.reported, stop.settled) == (OrderStatus.FILLED, D("1.9"), False)
    live.move(94)
    assert (await live.seen(stop)).settled


async def test_a_triggered_stop_has_sold_nothing_and_can_still_be_canceled(live):
    stop = await live.protect()
    live.engine.stops_stall = True
    live.move(90)
    stop = await live.seen(stop)
    assert (stop.status, stop.filled) == (OrderStatus.TRIGGERED, 0)
    assert (await live.broker.cancel(stop)).status is OrderStatus.CANCELED
    assert live.engine.working() == []


async def test_a_stop_that_runs_out_of_book_reports_what_it_sold(live):
    stop = await live.protect()
    live.market.depth = [(0, "0.5"), (1, "0.2")]
    live.move(94)
    stop = await live.seen(stop)
    assert stop.settled and stop.status is not OrderStatus.FILLED
    assert sorted((fill.price, fill.quantity) for fill in stop.fills) == [(93, D("0.2")), (94, D("0.5"))]


async def test_a_stop_that_the_exchange_dropped_is_seen_to_be_gone(live):
    await live.buy()
    for status in ("expired", "canceled", "rejected"):
        stop = await live.send(Role.STOP, "1.9", 95)
        live.engine.cancel(live.engine.orders[-1], status)
        stop = await live.seen(stop)
        assert stop.settled and not stop.fills


async def test_a_stop_that_filled_weeks_ago_is_found_with_its_fills(live):
    stop = await live.protect()
    live.move(94, days=10)
    live.move(99, days=10)
    stop = await live.seen(stop)
    assert (stop.status, stop.filled, stop.fills[0].at) == (
        OrderStatus.FILLED,
        D("1.9"),
        NOW + timedelta(days=10),
    )


async def test_the_account_shows_locked_coins_and_other_peoples_orders(live):
    stop = await live.protect()
    live.engine.place(live.pair, True, 1, limit=80)
    ours, theirs = sorted(await live.broker.open_orders(live.pair), key=lambda order: order.buys)
    assert (ours.client_id, ours.exchange_id) == (stop.client_id, stop.exchange_id)
    assert (ours.quantity, ours.trigger, theirs.quantity, theirs.trigger) == (D("1.9"), 95, 1, None)
    held = await live.broker.holdings([live.pair, Pair("GONE", "USDT")])
    assert held.coins == {live.pair: live.engine.held(live.pair)}


async def test_outside_trades_are_all_listed_across_days_and_pages(live):
    for count in range(130):
        live.move(100, hours=40 if count < 5 else 0.01)
        live.engine.place(live.pair, True, "0.1")
    trades = await live.broker.trades(live.pair, NOW + timedelta(hours=41))
    assert [trade.fill.at.timestamp() * 1000 for trade in trades] == [t.at for t in live.engine.trades[1:]]


async def test_start_up_reports_the_account_and_refuses_a_dangerous_or_useless_key(live):
    live.exchange.skew = -8
    live.market.fee = D("0.0035")
    key, cash, fee = await live.broker.check([live.pair])
    assert fee.endswith("a fee of 0.35% a side")
    assert key == "The key can trade and cannot withdraw"
    assert cash.endswith(f"10,000.00 {live.pair.quote} free")
    live.engine.can_trade = False
    with pytest.raises(UserError, match="may not trade"):
        await live.broker.check([live.pair])
    live.engine.can_withdraw = True
    with pytest.raises(UserError, match="can withdraw"):
        await live.broker.check([live.pair])


async def test_no_entry_goes_out_before_the_key_has_been_checked(live):
    live.engine.can_withdraw = True
    live.exchange.fail("maintenance", times=math.inf)
    with pytest.raises(OutcomeUnknown):
        await live.broker.check([live.pair])
    live.exchange.mend()
    entry = await live.buy()
    assert entry.status is OrderStatus.REJECTED and "can withdraw" in entry.note
    assert live.exchange.sent("place") == []


@pytest.mark.parametrize("kind", LIVE)
async def test_a_wrong_secret_names_the_setting(kind):
    async with open_account(kind, credentials=CREDENTIALS | {"secret": SECRET[::-1]}) as live:
        with pytest.raises(UserError, match=r"_EXCHANGE_KEY: .* refuses the key|_SECRET may not trade"):
            await live.broker.check([live.pair])


@pytest.mark.parametrize("kind", [kind for kind in LIVE if "hyperliquid" not in kind])  # six decimals at most
async def test_tiny_prices_go_out_in_full_and_a_free_trade_costs_nothing(kind):
    async with open_account(kind, price="0.00000812", tick="0.00000001", step=1, fee=0) as live:
        entry = await live.send(Role.ENTRY, 12_345_678, "0.00000816")
        await live.send(Role.STOP, 12_345_678, "0.00000788")
        assert [(fill.price, fill.fee) for fill in entry.fills] == [(D("0.00000812"), 0)]
        assert {"0.00000788", "12345678"} <= set(map(str, live.exchange.sent("place")[1].values()))


async def test_an_order_with_more_fills_than_a_page_is_read_whole(live):
    live.market.depth = [(0, "0.008")] * 250
    entry = await live.buy()
    assert (entry.settled, len(entry.fills)) == (True, 250)


async def test_one_request_shows_which_stops_still_wait(live):
    await live.buy()
    stops = [await live.send(Role.STOP, "0.5", price) for price in (92, 93, 95)]
    live.engine.cancel(live.engine.working()[0])
    live.engine.stops_stall = True
    live.move(94)
    live.exchange.requests.clear()
    [listed] = (await live.broker.open_stops([live.pair]))[live.pair]
    assert (listed.exchange_id, listed.trigger, listed.quantity) == (stops[1].exchange_id, 93, D("0.5"))
    assert len(live.exchange.requests) == 1


async def test_a_refused_cancel_is_not_passed_over_in_silence(live):
    stop = await live.protect()
    live.exchange.fail("busy", "cancel")
    with pytest.raises(OutcomeUnknown, match="limiting requests"):
        await live.broker.cancel(stop)


async def test_a_stop_is_moved_and_shrunk_without_leaving_the_exchange(live):
    stop, seen = await live.protect(), []
    live.exchange.served.append(lambda: seen.append([order.kind for order in live.engine.working()]))
    match live.broker.rules(live.pair).stop_move:
        case StopMove.AMEND:
            report = await live.broker.amend(stop, live.order(Role.AMEND, 1, 97))
            assert report.status is OrderStatus.APPLIED
        case StopMove.REPLACE:
            ended, placed = await live.broker.replace(stop, live.order(Role.STOP, 1, 97))
            assert (ended.status, ended.by_request, placed.status) == (
                OrderStatus.CANCELED,
                True,
                OrderStatus.OPEN,
            )
        case StopMove.OVERLAP:
            await live.send(Role.STOP, 1, 97)
            assert (await live.broker.cancel(stop)).by_request
    assert all("stop sell" in kinds for kinds in seen)
    assert [(order.quantity, order.trigger) for order in live.engine.working()] == [(1, 97)]
    assert len(live.engine.trades) == 1, "nothing was sold"


async def test_a_cancel_of_a_stop_that_somebody_else_cancelled_is_not_taken_for_ours(live):
    stop = await live.protect()
    live.engine.cancel(live.engine.working()[0])
    report = await live.broker.cancel(stop)
    assert (report.status, report.by_request) == (OrderStatus.CANCELED, False)


async def test_a_trade_leads_to_the_id_that_we_gave_its_order(live):
    stop = await live.protect()
    live.move(94)
    live.engine.place(live.pair, True, 1)
    trades = await live.broker.trades(live.pair, NOW)
    ids = [await live.broker.client_id_of(live.pair, trade.order_id) for trade in trades]
    assert (list(map(is_ours, ids)), ids[1]) == ([True, True, False], stop.client_id)


async def test_a_sale_with_a_limit_does_not_fill_below_it(live):
    await live.buy()
    sale = replace(live.order(Role.EXIT, 1, 110), limit=D(109))
    assert sale.updated(await live.broker.place(sale)).status is OrderStatus.EXPIRED
    assert (len(live.engine.trades), live.engine.working()) == (1, [])
