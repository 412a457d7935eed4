"""Sizing and approval, from the chat."""

import asyncio
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from tests.harness import SOL
from tests.markets import trending

IDEA = "/trade SOL long stop 95 target 110"


def bought(card):
    return float(re.search(r"(?:Buy|Bought) (\S+)", card.text)[1])


async def positions(chat):
    return await chat.service.store.ledger.active()


async def sizing(chat, card_id=1):
    return (await chat.service.store.proposals.get(card_id)).sizing


@pytest.mark.parametrize(
    ("settings", "rule", "size"),
    [
        # A coin loses 100.10 - 94.95 + 0.19505 in fees = 5.34505, and costs 100.2001.
        ({}, "position size", 3.326),
        ({"risk_per_trade_pct": 1}, "risk per trade", 1.871),
        ({"max_open_risk_pct": "0.5"}, "open risk", 0.935),
    ],
)
async def test_the_tightest_limit_sets_the_size(idle_chat, settings, rule, size):
    chat = await idle_chat.start(**settings)
    card = await chat.send(IDEA)
    await card.tap("Details")
    assert bought(card) == pytest.approx(size, abs=0.01)
    assert rule in chat.last.text


@pytest.mark.parametrize("price", [98.8, 100, 101.2])
async def test_the_stop_never_loses_more_than_the_card_showed(chat, price):
    card = await chat.send(IDEA)
    shown = await sizing(chat)
    await chat.price(SOL, price)
    await card.tap("Approve")
    await chat.price(SOL, 95)
    closed = await chat.service.store.ledger.position(1)
    assert closed.quantity <= shown.quantity
    assert shown.loss * Decimal("0.7") < -closed.pnl <= shown.loss


async def test_half_size(chat):
    card = await chat.send(IDEA)
    await card.tap("Half size")
    assert float((await positions(chat))[0].quantity) == bought(card) == pytest.approx(1.663, abs=0.01)


async def test_a_half_under_the_minimum_leaves_the_card_open(idle_chat):
    chat = await idle_chat.start(capital=27)
    card = await chat.send(IDEA)
    await card.tap("Half size")
    assert "minimum for this trade" in chat.last.text
    assert "approved" in await card.tap("Approve")


@pytest.mark.parametrize(
    ("idea", "why"),
    [
        ("sol long stop 105 target 110", "stop goes below"),
        ("sol long stop 99.9 target 110", "inside costs"),
        ("sol long stop 40 target 300", "the most is 50%"),
        ("sol long stop 95 target 99", "needs a target above"),
        ("sol long stop 95 target 105", "Reward to risk is 0.8"),
        ("sol short stop 105 target 90", "Spot cannot be shorted"),
        ("sol long stop 95 stop 96", "given twice"),
        ("sol long stop target 110", "needs a value"),
        ("sol long short", "Long or short?"),
        ("sol long stop 95 leverage 10", "What is leverage?"),
        ("long stop 95", "Which pair?"),
        ("sol long take 150%", "at most 100%"),
        ("sol long take 0.5", "not a percentage"),
        ("sol long trail 0.01%", "inside costs"),
        ("sol long deadline soon", "not a time"),
        ("sol long deadline 999999w", "not a time"),
    ],
)
async def test_an_unsound_idea_gets_a_reason_and_no_approve_button(chat, idea, why):
    answer = await chat.send(f"/trade {idea}")
    assert why in answer.text
    assert "Approve" not in " ".join(answer.buttons)


@pytest.mark.parametrize(
    "idea",
    ["buy SOLUSDT tp 110 sl 95", "sol, stop loss at 95 and take profit 110", "target:+10% stop 5 % long sol"],
)
async def test_words_come_in_any_order(chat, idea):
    await chat.open(idea)
    [position] = await positions(chat)
    assert (position.exits.stop, position.exits.targets[0].price) == (95, 110)


async def test_a_bare_trade_leads_on_by_buttons(idle_chat):
    chat = await idle_chat.start(pairs="SOL/USDT:USDT")
    await (await chat.send("/trade")).tap("SOL")
    await chat.last.tap("Short")
    assert chat.last.text.startswith("🔴 SHORT SOL/USDT:USDT")


async def test_tiny_prices_are_shown_in_full(idle_chat):
    chat = await idle_chat.start(history={SOL: trending(0.00000812)})
    card = await chat.open("sol long stop 0.00000788 target 0.000009")
    assert "Stop   0.00000788" in card.text
    assert (await positions(chat))[0].exits.stop == Decimal("0.00000788")


async def test_a_veto_is_final(chat):
    card = await chat.send(IDEA)
    approve = card.data("Approve")
    await card.tap("Veto")
    assert card.text.startswith("❌ VETOED")
    assert "vetoed" in await card.tap(None, data=approve)
    assert await positions(chat) == []


@pytest.mark.parametrize("order", [("Approve", "Veto"), ("Veto", "Approve"), ("Half", "Approve")])
async def test_of_two_answers_at_once_one_wins_and_both_are_told(chat, order):
    card = await chat.send(IDEA)
    first, second = await asyncio.gather(*(card.tap(label) for label in order))
    assert first == second
    assert len(await positions(chat)) == ("approved" in first)


@pytest.mark.parametrize("jump", [timedelta(hours=12), timedelta(hours=-3)])
async def test_a_late_tap_or_a_clock_jump_expires_the_card_for_good(chat, jump):
    card = await chat.send(IDEA)
    approve = card.data("Approve")
    chat.clock.time += jump
    assert "expired" in await card.tap("Approve")
    chat.clock.time -= jump
    assert "expired" in await card.tap(None, data=approve)
    assert await positions(chat) == []


async def test_a_card_survives_a_restart_and_expires_unasked(chat):
    card = await chat.send(IDEA)
    await chat.restart()
    await chat.tick(hours=11, minutes=59)
    assert card.data("Approve")
    await chat.tick(minutes=1)
    assert card.text.startswith("⌛ EXPIRED")
    assert card.data("Analyse afresh")


@pytest.mark.parametrize("price", [101.25, 98.75])
async def test_a_tap_after_drift_offers_to_arm_the_plan(chat, price):
    card = await chat.send(IDEA)
    await chat.price(SOL, price)
    await card.tap("Approve")
    assert "25% of the stop distance" in chat.last.text
    await chat.last.tap("Arm it")
    assert card.text.startswith("⏳ ARMED") and await positions(chat) == []
    await chat.price(SOL, 100.5)
    [position] = await positions(chat)
    assert position.loss_at(position.exits.stop) <= (await sizing(chat)).loss


async def test_a_deadline_that_has_passed_refuses_the_tap(chat):
    card = await chat.send(f"{IDEA} deadline 10m")
    chat.clock.time += timedelta(minutes=10)
    assert "deadline passed" in await card.tap("Approve")


async def test_without_a_price_the_card_stays_open(chat):
    card = await chat.send(IDEA)
    del chat.feed._quotes[SOL]
    await card.tap("Approve")
    assert chat.last.text.startswith("Not done")
    await chat.price(SOL, 100)
    assert await positions(chat) == []
    assert "approved" in await card.tap("Approve")


async def test_taps_on_several_cards_share_the_limits(idle_chat):
    chat = await idle_chat.start(max_open_risk_pct="2.5")
    cards = [await chat.send(f"/trade {coin} long stop 5% target 10%") for coin in ("sol", "eth", "btc")]
    await asyncio.gather(*(card.tap("Approve") for card in cards))
    assert len({position.pair for position in await positions(chat)}) == len(await positions(chat)) >= 2
    assert 24 < (await chat.desk.valuation.portfolio()).open_risk <= 25


async def test_slots_and_the_pause_are_checked_again_at_the_tap(idle_chat):
    chat = await idle_chat.start(max_positions=1)
    first, second = await chat.send("/trade btc long"), await chat.send(IDEA)
    await chat.send("/pause")
    await first.tap("Approve")
    assert "paused" in chat.last.text and "Approve" in " ".join(first.buttons)
    await chat.send("/resume")
    await chat.open("eth long")
    await second.tap("Approve")
    assert "1 of 1 slots" in chat.last.text
    await chat.send("/close eth")
    assert "approved" in await second.tap("Approve")


async def test_a_tap_in_a_blackout_enters_nothing_and_can_arm_the_plan_to_wait_it_out(idle_chat):
    idle_chat.clock.time = datetime(2027, 1, 27, 18, 29, tzinfo=UTC)  # the Fed decides at 19:00
    chat = await idle_chat.start()
    card = await chat.send(IDEA)
    chat.clock.time += timedelta(minutes=1)
    await card.tap("Approve")
    assert "Blackout for FOMC decision until 15:30" in chat.last.text
    await chat.last.tap("Arm it")
    await chat.tick(minutes=120)
    assert await positions(chat) == [] and not chat.find("held back")
    await chat.tick(seconds=5)
    assert len(await positions(chat)) == 1


async def test_a_button_from_another_database_matches_nothing(chat):
    card = await chat.send(IDEA)
    assert "out of date" in await card.tap(None, data="approve 1 00000000")
    assert await positions(chat) == []


async def test_an_edit_sizes_again_and_voids_the_old_buttons(chat):
    card = await chat.send(IDEA)
    old, before = card.data("Approve"), await sizing(chat)
    await chat.send("/sl sol 92")
    after = await sizing(chat)
    assert after.quantity < before.quantity
    assert after.loss <= 20
    assert "out of date" in await card.tap(None, data=old)
    assert await positions(chat) == []

    card = chat.find("LONG SOL/USDT")[-1]
    assert "Stop    92   -8.0%" in card.text
    await card.tap("Edit")
    await chat.last.tap("Target +20.0%")
    await chat.find("LONG SOL/USDT")[-1].tap("Approve")
    [position] = await positions(chat)
    assert (position.quantity, position.exits.stop, position.exits.targets[0].price) == (
        after.quantity,
        92,
        120,
    )


async def test_an_unsound_edit_leaves_the_card_as_it_was(chat):
    card = await chat.send(IDEA)
    assert "Card #1 is unchanged" in (await chat.send("/tp 1 101")).text
    await card.tap("Approve")
    assert (await positions(chat))[0].exits.targets[0].price == 110


async def test_an_edit_keeps_the_risk_officers_cut_and_says_that_the_agents_did_not_see_it(agent_chat):
    await agent_chat.send(IDEA)
    cards = agent_chat.service.store.proposals
    await cards.save(replace(await cards.get(1), share=Decimal("0.5")))
    await agent_chat.send("/sl 1 96")
    assert bought(agent_chat.find("Edited since the agents saw it")[-1]) == pytest.approx(1.663, abs=0.01)
