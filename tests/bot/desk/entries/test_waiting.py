"""Plans that wait for their price, and cards that outlast a night, on paper."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from market.pairs import Pair
from tests.harness import ETH, SOL
from tests.markets import NOW, then, then_flat, trending
from trading.analytics.shadow_book import NEVER_ENTERED

DIP = "sol at 97 stop 94 target 110"
PERP = Pair("SOL", "USDT", perpetual=True)


async def positions(chat):
    return await chat.service.store.ledger.active()


async def state(chat, card_id=1):
    return (await chat.desk.cards.get(card_id)).state


@pytest.mark.parametrize(
    ("plan", "not_yet", "its_price"),
    [
        ("long at 97 stop 94 target 110", 97.1, 96.5),
        ("long at 96-97 stop 94 target 110", 97.1, 96.9),
        ("long above 103 stop 101 target 110", 102.9, 103.2),
        ("long at 103 stop 99 target 112", 99.5, 103),
        ("short at 103 stop 106 target 90", 102.9, 103.5),
        ("short below 97 stop 99 target 90", 97.1, 96.8),
    ],
)
async def test_an_armed_plan_enters_once_at_its_price_for_no_more_than_the_cards_loss(
    idle_chat, plan, not_yet, its_price
):
    chat = await idle_chat.start(pairs=PERP, cooldown_candles=0)
    await chat.open(f"sol {plan}")
    shown = (await chat.desk.cards.get(1)).sizing
    await chat.price(PERP, not_yet)
    await chat.restart()
    assert (await positions(chat), (await chat.desk.valuation.portfolio()).cash) == ([], 1000)
    await chat.price(PERP, its_price)
    [position] = await positions(chat)
    assert position.protected and 0 < position.loss_at(position.exits.stop) <= shown.loss
    await chat.send("/close sol")
    await chat.restart()
    await chat.price(PERP, its_price)
    assert await positions(chat) == []


@pytest.mark.parametrize(
    "plan", ["long above 103 stop 99 target 108.2", "short below 97 stop 101 target 91.8"]
)
async def test_a_breakout_near_one_to_one_enters_at_the_far_edge_of_the_zone_on_its_card(idle_chat, plan):
    chat = await idle_chat.start(pairs=PERP)
    await chat.open(f"sol {plan}")
    armed = (await chat.desk.cards.get(1)).plan
    edge = max(armed.zone, key=lambda price: price * armed.side.sign)
    assert 0 < abs(edge - armed.entry) < 1
    assert f"to {edge.normalize()}" in chat.find("The zone is narrow")[0].text
    await chat.price(PERP, edge)
    assert (len(await positions(chat)), chat.find("held back")) == (1, [])


@pytest.mark.parametrize("price", [93.9, 110])
async def test_a_gap_through_its_stop_or_a_run_to_its_target_voids_it(chat, price):
    await chat.open(DIP)
    await chat.price(SOL, price)
    await chat.price(SOL, 96.5)
    assert (await state(chat), await positions(chat)) == ("void", [])
    assert len(chat.find("Order void")) == 1


async def test_a_stop_touched_while_the_desk_was_down_voids_it_though_price_is_back_in_its_zone(idle_chat):
    chat = await idle_chat.start(history={SOL: then(trending(), 93, 96.5)})
    await chat.open(DIP)
    await chat.stop()
    chat.clock.time = NOW.replace(hour=20)
    await chat.start()
    await chat.price(SOL, 96.5)
    assert (await state(chat), await positions(chat)) == ("void", [])


async def test_it_waits_three_days_from_its_approval_unless_told_otherwise(chat):
    await chat.open(DIP)
    await chat.open("eth at 2900 stop 2800 target 3300 valid 4d")
    await chat.tick(hours=71)
    assert len(chat.desk.cards.armed()) == 2
    await chat.tick(hours=1)
    assert [await state(chat, key) for key in (1, 2)] == ["expired", "armed"]


async def test_pause_holds_it_and_says_so_once(chat):
    await chat.open(DIP)
    await chat.send("/pause")
    for _ in range(2):
        await chat.price(SOL, 96.5)
        await chat.tick(seconds=5)
    assert (await positions(chat), len(chat.find("held back"))) == ([], 1)
    await chat.send("/resume")
    await chat.tick(seconds=5)
    assert len(await positions(chat)) == 1


@pytest.mark.parametrize(("command", "button"), [("/panic", "Yes"), ("/orders", "Cancel")])
async def test_a_cancelled_plan_never_fires(chat, command, button):
    await chat.open(DIP)
    await (await chat.send(command)).tap(button)
    await chat.send("/resume")
    await chat.price(SOL, 96.5)
    assert (await state(chat), await positions(chat)) == ("cancelled", [])


async def test_it_holds_no_slot_and_meets_the_limits_when_it_fires(idle_chat):
    chat = await idle_chat.start(max_positions=1)
    await chat.open(DIP)
    await chat.open("eth long stop 2900 target 3300")
    await chat.price(SOL, 96.5)
    assert [position.pair for position in await positions(chat)] == [ETH]
    assert "1 of 1 slots" in chat.find("held back")[0].text
    await chat.send("/close eth")
    await chat.tick(seconds=5)
    assert [position.pair for position in await positions(chat)] == [SOL]


async def test_the_twenty_first_plan_is_not_armed(chat):
    await chat.open(DIP)
    first = await chat.desk.cards.get(1)
    for _ in range(19):
        await chat.service.store.proposals.save(replace(first, id=0))
    await chat.open("eth at 2900 stop 2800 target 3300")
    assert "20 plans are armed already" in chat.last.text
    assert await state(chat, 21) == "pending"


async def test_an_edit_disarms_it_until_it_is_approved_again(chat):
    card = await chat.open(DIP)
    await chat.send("/edit sol at 98 risk 5")
    await chat.price(SOL, 97.5)
    assert await positions(chat) == []
    await card.tap("Approve")
    await chat.price(SOL, 97.5)
    [position] = await positions(chat)
    assert 4 < position.loss_at(94) <= 5


async def test_a_newer_card_replaces_the_older_but_a_dip_and_a_breakout_stand_together(chat):
    for plan in (DIP, "sol above 103 stop 99 target 115", "sol at 96.5 stop 93 target 110"):
        await chat.send(f"/trade {plan}")
    assert [await state(chat, key) for key in (1, 2, 3)] == ["replaced", "pending", "pending"]


async def test_an_open_card_ends_when_its_stop_is_touched(chat):
    card = await chat.send("/trade sol stop 95 target 110")
    await chat.price(SOL, 95)
    assert card.text.startswith("⚪ VOID") and "Approve" not in " ".join(card.buttons)


async def test_unanswered_cards_do_not_keep_a_signal_from_its_card(idle_chat):
    chat = await idle_chat.start(max_positions=1, history={SOL: trending(signal=True)})
    await chat.send("/trade eth long")
    await chat.tick()
    assert [card.pair for card in chat.desk.cards.open()] == [ETH, SOL]


async def test_a_signal_that_meets_a_blackout_is_offered_when_that_ends_also_after_a_restart(idle_chat):
    idle_chat.clock.time = close = datetime(2027, 1, 27, 20, tzinfo=UTC)  # an hour after the Fed's decision
    chat = await idle_chat.start(history={SOL: trending(signal=True, end=close)})
    await chat.tick()
    await chat.restart()
    await chat.tick(minutes=29)
    assert chat.desk.cards.open() == []
    for _ in range(2):
        await chat.tick(minutes=2)
    [card] = chat.find("🟢 LONG SOL")
    assert "Offered late" in card.text and "approved" in await card.tap("Approve")


async def test_the_briefing_offers_a_signal_missed_at_night_with_its_own_levels(idle_chat):
    chat = await idle_chat.start(history={SOL: then_flat(trending(signal=True))})
    await chat.tick()
    missed = await chat.desk.cards.get(1)
    await chat.tick(hours=13)
    await (await chat.send("/briefing")).tap("SOL")
    [again] = chat.desk.cards.open()
    assert (again.id, again.plan.exits) == (2, missed.plan.exits)


@pytest.mark.parametrize(
    ("closes", "r"),
    [
        ((96.9, 111), pytest.approx(3.9, abs=0.15)),  # from 97, and not from the 100 of the card's time
        ((96.9, 93), pytest.approx(-1, abs=0.02)),
        ((111, 96.9, 111), NEVER_ENTERED),
        ((*[99] * 18, 96.9, 111), NEVER_ENTERED),
    ],
)
async def test_the_shadow_book_follows_a_waiting_plan_as_it_was_written(idle_chat, closes, r):
    chat = await idle_chat.start(history={SOL: then_flat(then(trending(), *closes))})
    await (await chat.send(f"/trade {DIP}")).tap("Veto")
    await chat.tick(days=4)
    shadow = await chat.service.store.shadows.of_card(1)
    assert getattr(shadow.plan, "r", shadow.plan) == r


async def test_approving_a_corrected_plan_cancels_the_armed_one_as_its_card_says(chat):
    await chat.open(DIP)
    await chat.open("sol above 103 stop 99 target 115")
    card = await chat.send("/trade sol at 97 stop 93 target 110")
    assert "cancels armed #1" in card.text and "Armed #2 stays" in card.text
    await card.tap("Approve")
    assert [await state(chat, key) for key in (1, 2, 3)] == ["replaced", "armed", "armed"]


async def test_a_breakout_that_came_and_failed_while_it_was_held_is_void(chat):
    await chat.open("sol above 104 stop 101 target 115")
    await chat.send("/pause")
    for price in (102, 100, 104.2):
        await chat.price(SOL, price)
    await chat.restart()
    assert await state(chat) == "armed"
    await chat.price(SOL, 101)
    assert await state(chat) == "void"


async def test_a_bar_from_compliance_is_on_the_card_and_is_told_when_it_holds_the_plan(agent_chat, models):
    agent_chat.publish("Chain halt")
    bar = {"item": 1, "coins": ["SOL"], "start": "2027-01-05T13:00Z", "end": "2027-01-06T12:00Z"}
    models.script("Clearance", {"bars": [bar]})
    assert "Compliance bars entry from 08:00" in (await agent_chat.open(DIP)).text
    await agent_chat.tick(hours=2)
    await agent_chat.price(SOL, 96.5)
    assert "Chain halt" in agent_chat.find("held back")[0].text
    assert "Chain halt" in (await agent_chat.send("/orders")).text


async def test_edits_keep_the_deadline_and_the_half_size(chat):
    card = await chat.send(f"/trade {DIP} deadline 2d")
    await card.tap("Half size")
    half = (await chat.desk.cards.get(1)).sizing.loss
    await chat.send("/edit 1 now")
    edited = await chat.desk.cards.get(1)
    assert (edited.plan.exits.deadline - NOW).days == 2 and edited.sizing.loss <= half
    await chat.send("/edit 1 at 98")
    assert (await chat.desk.cards.get(1)).plan.wait.holding.days == 2
    await chat.send("/edit 1 deadline off")
    assert (await chat.desk.cards.get(1)).plan.wait.holding is None
    assert "already" in (await chat.send("/edit 1 above 90 stop 85")).text
