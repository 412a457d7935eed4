"""Managing positions from the chat."""

import asyncio
from decimal import Decimal

import pytest

from tests.harness import BTC, SOL
from trading.model.ladder import Target
from trading.model.order import ExecutionReport, OrderStatus, Role
from trading.simulation.paper import PaperBroker

PERP = "SOL/USDT:USDT"


async def held(chat):
    [position] = await chat.service.store.ledger.active()
    return position


async def screen(chat):
    return await chat.send("/positions")


async def resting_stop(chat):
    position = await held(chat)
    assert position.protected
    return position.live(Role.STOP)[0].price


async def test_the_screen_shows_result_distances_and_protection(chat):
    await chat.open()
    await chat.price(SOL, 104)
    text = (await screen(chat)).text
    for part in ("LONG SOL/USDT", "🟢 +12.", "at 104", "-8.7%", "+5.8%", "Stop confirmed · -17."):
        assert part in text


async def test_closing_by_button_asks_first(chat):
    await chat.open()
    panel = await screen(chat)
    await panel.tap("Close")
    assert (await held(chat)).pending_sale is None
    await panel.tap("Yes")
    assert await chat.service.store.ledger.active() == []
    assert panel.text == "#1 SOL is closed."


async def test_half_is_closed_once_however_often_the_tap_arrives(chat):
    await chat.open()
    whole = (await held(chat)).sellable_qty
    question = await chat.send("/close sol half")
    yes = question.data("Yes")
    await asyncio.gather(question.tap(None, data=yes), question.tap(None, data=yes))
    await chat.restart()
    await question.tap(None, data=yes)
    assert "Nothing more was closed" in chat.last.text
    position = await held(chat)
    assert abs(position.sellable_qty - whole / 2) <= position.instrument.step
    assert position.protected


async def test_what_is_too_small_to_halve_is_not_closed_whole(idle_chat):
    chat = await idle_chat.start(capital=27)
    await chat.open()
    assert "too small to split" in (await chat.send("/close sol half")).text
    assert (await held(chat)).pending_sale is None


@pytest.mark.parametrize(
    ("pairs", "idea", "good"),
    [("SOL/USDT", "long stop 95 target 110", 103), (PERP, "short sl 105 tp 90", 97)],
)
async def test_break_even_covers_the_costs(idle_chat, pairs, idea, good):
    chat = await idle_chat.start(pairs=pairs)
    await chat.open(f"sol {idea}")
    [pair] = chat.desk.config.settings.pairs
    assert "is not past it yet" in (await chat.send("/breakeven sol")).text
    await chat.price(pair, good)
    await (await screen(chat)).tap("Break-even")
    assert "already" in (await chat.send("/sl sol be")).text
    assert "Break-even" not in (await screen(chat)).buttons
    await chat.price(pair, await resting_stop(chat))
    closed = await chat.service.store.ledger.position(1)
    assert 0 <= closed.pnl < Decimal("0.1")


async def test_a_stop_moved_by_hand_is_told_once_and_the_trails_next_move_still_is(chat):
    await chat.open()
    reply = await chat.send("/sl sol 96")
    await chat.send("/trail sol 3")
    assert chat.find("Stop moved") == [reply]
    await chat.price(SOL, 102)
    assert "97 → 99" in chat.last.text


@pytest.mark.parametrize(("trail", "warned"), [(3, True), (5, False)])
async def test_a_card_says_when_its_trail_will_move_its_stop_at_once(chat, trail, warned):
    card = await chat.send(f"/trade sol long stop 95 target 110 trail {trail}")
    assert ("moves it to about 97 at once" in card.text) is warned
    await card.tap("Approve")
    await chat.price(SOL, 100)
    assert await resting_stop(chat) == 100 - trail


async def test_an_addition_says_when_its_targets_replace_the_positions(chat):
    await chat.open("sol long stop 95 target 110 size 100")
    assert "give way" not in (await chat.send("/trade sol long size 20")).text
    assert "The targets of #1 give way" in (await chat.send("/trade sol long size 20 target 120")).text


async def test_a_trail_follows_up_never_down_and_survives_a_restart(chat):
    await chat.open()
    panel = await screen(chat)
    await panel.tap("Trail")
    await panel.tap("3%")
    assert await resting_stop(chat) == 97
    await chat.restart()
    for price in (106, 104):
        await chat.price(SOL, price)
        assert await resting_stop(chat) == 103
    await chat.send("/trail sol off")
    await chat.price(SOL, 109)
    assert await resting_stop(chat) == 103


async def test_a_wider_stop_ends_the_trail_that_would_undo_it(chat):
    await chat.open()
    await chat.send("/trail sol 2%")
    await chat.send("/sl sol 96")
    await chat.price(SOL, 101)
    assert await resting_stop(chat) == 96


@pytest.mark.parametrize(
    ("line", "stop"),
    [("/sl sol 97,5", "97.5"), ("/sl #1 2%", "98"), ("/sl SOLUSDT 94.5", "94.5"), ("/sl sol to -3 %", "97")],
)
async def test_moving_a_stop(chat, line, stop):
    await chat.open()
    await chat.send(line)
    assert await resting_stop(chat) == Decimal(stop)


@pytest.mark.parametrize(("line", "stop"), [("/sl 97,5", "97.5"), ("/sl 97", "97"), ("/sl 2 %", "98")])
async def test_a_level_alone_asks_whose_it_is(chat, line, stop):
    await chat.open()
    question = await chat.send(line)
    assert await resting_stop(chat) == 95
    await question.tap("#1 SOL")
    assert await resting_stop(chat) == Decimal(stop)


async def test_the_buttons_of_a_closed_position_lead_to_its_trail(chat):
    await chat.open()
    old = await screen(chat)
    await chat.send("/close sol")
    await old.tap("Break-even")
    assert chat.last.text == "#1 has ended. /why 1 tells how."


async def test_a_position_off_the_list_can_still_be_looked_at(chat):
    await chat.open()
    await chat.send("/pairs remove sol")
    assert (await chat.send("/chart sol")).photo
    assert "Why #1" in (await chat.send("/why sol")).buttons


async def test_half_alone_asks_whose_it_is(chat):
    await chat.open()
    await (await chat.send("/close half")).tap("#1 SOL")
    assert "Close 1.66 SOL at market?" in chat.last.text


async def test_an_old_button_asks_before_it_widens_the_stop(chat):
    await chat.open()
    old = await chat.send("/sl sol")
    await chat.price(SOL, 108)
    await chat.send("/sl sol 106")
    await old.tap("-1%")
    assert "Widen the stop from 106 to 99?" in old.text
    assert await resting_stop(chat) == 106
    await old.tap("Yes")
    assert await resting_stop(chat) == 99


async def test_a_thousands_comma_is_settled_by_the_price(chat):
    await chat.open("btc long stop 57,000 target 66k")
    await chat.send("/sl btc 58,000")
    assert (await held(chat)).pair == BTC
    assert await resting_stop(chat) == 58000


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("/sl sol 100", "goes below the price"),
        ("/sl sol 90", "the limit on risk per trade allows 19."),
        ("/sl sol 9.5", "at most 50%"),
        ("/sl sol +2%", "lies below"),
        ("/sl sol nan", "not a price"),
        ("/sl sol 97 5", "Write it like"),
        ("/sl eth 97", "No open position"),
        ("/tp sol 99", "needs a target above the price"),
        ("/tp sol 1100", "looks like a slip"),
        ("/sl sol off", "always has a stop"),
        ("/trail sol 2 5", "not a price"),
        ("/trail sol 0.1%", "inside costs"),
        ("/trail sol 80%", "the most is 50%"),
        ("/close sol now", "Write /close"),
    ],
)
async def test_a_refused_change_changes_nothing(chat, line, why):
    await chat.open()
    before = await held(chat)
    assert why in (await chat.send(line)).text
    assert await held(chat) == before


@pytest.mark.parametrize(
    ("setting", "rule"), [("max_open_risk_pct", "open risk"), ("max_correlated_risk_pct", "correlated risk")]
)
async def test_a_wider_stop_shares_the_allowance_with_other_positions(idle_chat, setting, rule):
    chat = await idle_chat.start(**{setting: 3})
    await chat.open()
    await chat.open("eth long stop 2940 target 3300")
    assert f"the limit on {rule}" in (await chat.send("/sl eth 2860")).text


async def test_a_refused_stop_move_puts_the_old_stop_back(idle_chat):
    class Choosy(PaperBroker):
        async def place(self, order):
            if order.role is Role.STOP and order.price == 98:
                return ExecutionReport(OrderStatus.REJECTED, note="price filter")
            return await super().place(order)

    chat = await idle_chat.start(broker=lambda chat: Choosy(chat.feed, chat.clock))
    await chat.open()
    await chat.send("/sl sol 98")
    assert chat.find("The stop did not move to 98")
    assert await resting_stop(chat) == 95


async def test_moving_and_removing_the_target(chat):
    await chat.open()
    await chat.send("/tp sol off")
    await chat.price(SOL, 111)
    await chat.send("/tp sol 115")
    assert (await held(chat)).exits.targets[0].price == 115
    await chat.price(SOL, 115)
    assert chat.last.text.startswith("🎯 Target hit")


async def test_part_is_taken_at_the_target_and_the_rest_trails(chat):
    card = await chat.open("take half, trail 2% long sol tp 110 sl=95")
    assert "Closes 50% at the target\nThe rest trails 2 behind" in card.text
    whole = await held(chat)
    await chat.price(SOL, 105)
    assert await resting_stop(chat) == 95
    await chat.price(SOL, 110)
    assert abs((await held(chat)).sellable_qty - whole.sellable_qty / 2) <= whole.instrument.step
    await chat.price(SOL, await resting_stop(chat))
    closed = await chat.service.store.ledger.position(1)
    assert closed.close_reason == "trailing stop"
    assert whole.entries[0].sizing.secured <= closed.pnl < whole.entries[0].sizing.gain


async def test_a_deadline_closes_the_position(chat):
    card = await chat.open("sol long stop 95 target 110 for 3 hours")
    assert "Closes by 10:00" in card.text
    await chat.tick(hours=2, minutes=59)
    assert await chat.service.store.ledger.active()
    await chat.tick(minutes=1)  # no price is streamed
    assert chat.find("Deadline reached")
    assert await chat.service.store.ledger.active() == []


@pytest.mark.parametrize(
    ("command", "offer", "field", "value"),
    [("sl", "-2%", "stop", 98), ("tp", "+5%", "targets", (Target(105),))],
)
async def test_a_bare_command_leads_on_by_buttons(chat, command, offer, field, value):
    await chat.open()
    await (await chat.send(f"/{command}")).tap("#1 SOL")
    await chat.last.tap(offer)
    assert getattr((await held(chat)).exits, field) == value


@pytest.mark.parametrize("line", ["/positions", "/close", "/close all", "/sl", "/tp", "/trail", "/breakeven"])
async def test_an_empty_desk_says_so(chat, line):
    assert "No open positions" in (await chat.send(line)).text


async def test_the_chart_marks_the_exits_as_they_are_now(chat, monkeypatch):
    await chat.open()
    await chat.send("/sl sol 97")
    drawn, draw = [], chat.desk.renderer.chart
    monkeypatch.setattr(
        chat.desk.renderer,
        "chart",
        lambda view, marks, *more: drawn.append(marks) or draw(view, marks, *more),
    )
    await (await screen(chat)).tap("Chart")
    assert chat.last.photo
    assert drawn == [{"Entry": Decimal("100.05"), "Stop": 97, "Target": 110}]


async def test_many_positions_page(idle_chat):
    coins = [f"C{letter}" for letter in "ABCDEFGHIJKL"]
    chat = await idle_chat.start(pairs=",".join(f"{c}/USDT" for c in coins), max_positions=50)
    for coin in coins:
        await chat.open(f"{coin} long stop 95 target 110")
    listing = await screen(chat)
    assert listing.text.startswith("12 positions · -0.")
    await listing.tap("Next")
    await listing.tap("Next")
    assert "Page 3 of 3" in listing.text
    await listing.tap("#12 CL")
    assert listing.text.startswith("#12 LONG CL/USDT")
    await chat.send("/close all")
    assert "USDT after fees" in chat.find("Closed 12 positions")[0].text
    assert await chat.service.store.ledger.active() == []
