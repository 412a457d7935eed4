"""What was advised, what was approved and what happened are three things, and an edit changes only itself."""

from decimal import Decimal as D

import pytest

from market.text import plain
from tests.bot.desk.results.test_learning import signal_then
from tests.harness import SOL
from tests.markets import then_flat, trending
from trading.risk.sizing import unsound_distance


async def held(chat):
    [position] = await chat.service.store.ledger.active()
    return position


async def test_the_agents_are_scored_on_their_own_plan_whatever_the_owner_edits(idle_chat, models):
    chat = await idle_chat.start(agents=True, history=signal_then(97, 110, 140, 110))
    await chat.tick()
    await chat.send("/sl 1 98")  # the first candle hits this stop, and not the agents'
    await chat.tick(days=1)
    assert (
        "Cards left to expire · no evidence yet\nStopped 1 trade, missed"
        in (await chat.send("/scorecard vetoes")).text
    )


@pytest.mark.parametrize("when", ["on the card", "in the position"])
async def test_a_nearer_target_on_a_signal_still_puts_the_stop_in_profit(idle_chat, when):
    chat = await idle_chat.start(history=signal_then(100))
    await chat.tick()
    if when == "on the card":
        await chat.send("/tp 1 108")
    await chat.find("LONG SOL")[0].tap("Approve")
    if when != "on the card":
        await chat.send("/tp 1 108")
    await chat.price(SOL, 108)
    assert round((await held(chat)).exits.stop, 1) == D("101.6")  # a fifth of the way to the target


async def test_the_owners_own_trail_stays_as_typed_when_the_target_moves(chat):
    await chat.open("SOL long stop 95 target 120 take 50% trail 3")
    await chat.send("/tp sol 110")
    await chat.price(SOL, 110)
    assert (await held(chat)).exits.stop == 107


async def test_a_target_taken_off_and_put_back_is_the_same_target(chat):
    await chat.open("SOL long stop 95 target 110 take 33% trail 8")
    before = await held(chat)
    await chat.send("/tp sol off")
    await chat.send("/tp sol 110")
    await chat.price(SOL, 109)
    assert (await held(chat)).exits == before.exits
    await chat.price(SOL, 110)
    assert round((await held(chat)).open_qty / before.open_qty, 2) == D("0.67")


async def test_a_new_target_for_what_is_left_sells_it_all_and_the_trail_goes_on(chat):
    await chat.open("SOL long stop 95 target 110 take 50% trail 8")
    await chat.price(SOL, 110)
    await chat.send("/tp sol 130")
    await chat.price(SOL, 120)
    assert (await held(chat)).exits.stop == 112
    await chat.price(SOL, 130)
    assert await chat.service.store.ledger.active() == []


@pytest.mark.parametrize(
    ("moves", "headline"),
    [
        (["/sl sol 97"], "🛑 Moved stop hit"),
        (["/trail sol 4", "/sl sol 97"], "🛑 Moved stop hit"),
        (["/sl sol 95.5", "/trail sol 3"], "🛑 Trailing stop hit"),
        (["/trail sol 3", "/trail sol off"], "🛑 Trailing stop hit"),
        ([], "🛑 Stop hit"),
    ],
)
async def test_a_stop_is_named_after_what_last_moved_it(chat, moves, headline):
    await chat.open("SOL long stop 95 target 110 take 50% trail 8")
    for move in moves:
        await chat.send(move)
    await chat.restart()
    await chat.price(SOL, 94)
    assert chat.last.text.startswith(headline)


async def test_an_expired_idea_of_the_owners_is_reviewed_again_as_it_was(idle_chat, models):
    chat = await idle_chat.start(agents=True, history={SOL: then_flat(trending())})
    card = await chat.send("/trade SOL long stop 94 target 113 take 50% deadline 2d")
    await chat.tick(hours=12)
    await card.tap("afresh")
    again = await chat.service.store.proposals.latest(SOL)
    exits, [target] = again.plan.exits, again.plan.exits.targets
    assert (again.pending, again.origin, exits.stop, target.price, target.share) == (
        True,
        "owner",
        94,
        113,
        0.5,
    )
    assert (exits.deadline - chat.clock.now()).days == 2


async def signal_position(idle_chat, *card_edits):
    chat = await idle_chat.start(history=signal_then(100))
    await chat.tick()
    advised = (await chat.desk.cards.get(1)).advised.exits
    for edit in card_edits:
        await chat.send(edit.format(first=advised.targets[0].price))
    await chat.find("LONG SOL")[0].tap("Approve")
    return chat, advised


@pytest.mark.parametrize("target", [200, 108, 100])
async def test_without_its_target_a_signal_trails_as_planned(idle_chat, target):
    chat, advised = await signal_position(idle_chat)
    await chat.price(SOL, 98)
    await chat.send(f"/tp sol {target}")
    assert (await held(chat)).exits.trail.distance <= advised.trail.distance
    await chat.send("/tp sol off")
    await chat.price(SOL, 150)
    assert (await held(chat)).exits.stop == 150 - advised.trail.distance


@pytest.mark.parametrize("detour", [200, 108])
async def test_a_card_back_at_its_first_target_has_its_first_trail(idle_chat, detour):
    chat, advised = await signal_position(idle_chat, f"/tp 1 {detour}", "/tp 1 {first}")
    assert (await held(chat)).exits == advised


async def test_a_far_target_on_the_card_does_not_shrink_the_trail_for_a_later_one(idle_chat):
    chat, advised = await signal_position(idle_chat, "/tp 1 200")
    assert (await held(chat)).exits.trail == advised.trail
    await chat.send("/tp sol 108")
    assert (await held(chat)).exits.trail.distance == D("6.4")


@pytest.mark.parametrize("target", ["100", "100.01", "99"])
async def test_a_target_at_the_entry_leaves_a_sound_trail_and_can_be_moved_back(idle_chat, target):
    chat, advised = await signal_position(idle_chat)
    await chat.price(SOL, 98)
    await chat.send(f"/tp sol {target}")
    position = await held(chat)
    assert unsound_distance("trail", position.exits.trail.distance, D(100), position.instrument) is None
    await chat.send(f"/tp sol {advised.targets[0].price}")
    assert (await held(chat)).exits == advised


async def test_a_target_put_back_after_a_wider_stop_brings_back_its_trail(chat):
    await chat.open("SOL long stop 97 target 110 take 33% trail 8")
    for line in ("/sl sol 98", "/tp sol off", "/sl sol 97.5"):
        await chat.send(line)
    await chat.restart()
    await chat.price(SOL, 109)
    assert (await held(chat)).exits.stop == D("97.5")
    assert "trails" not in (await chat.send("/positions")).text
    assert "The rest trails 8" in (await chat.send("/tp sol 110")).text
    await chat.price(SOL, 110)
    assert (await held(chat)).exits.stop == 102


async def test_a_trail_that_a_wider_stop_ended_still_takes_over_at_a_partial_target(chat):
    await chat.open("SOL long stop 95 target 110 take 33% trail 8")
    await chat.send("/trail sol 3")
    await chat.send("/sl sol 96")
    await chat.price(SOL, 109)
    assert (await held(chat)).exits.stop == 96
    await chat.price(SOL, 110)
    assert (await held(chat)).exits.stop == 107


async def test_a_trail_that_the_owner_switched_off_stays_off(chat):
    await chat.open("SOL long stop 95 target 110 take 33% trail 8")
    for line in ("/trail sol off", "/tp sol off", "/tp sol 110"):
        await chat.send(line)
    await chat.price(SOL, 110)
    assert (await held(chat)).exits.stop == 95


async def test_why_tells_the_advised_plan_and_then_the_edit(idle_chat):
    chat, advised = await signal_position(idle_chat, "/tp 1 112")
    plan, edit = (await chat.send("/why 1")).text.split("As you edited it")
    assert f"target {plain(advised.targets[0].price)}" in plan and "112" not in plan
    assert "target 112" in edit.split("Size offered")[0]
