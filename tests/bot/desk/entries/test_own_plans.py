"""The owner's size, additions, last word and adoptions, on paper."""

from decimal import Decimal

import pytest

from tests.harness import ETH, SOL

PLAN = "sol stop 95 target 110"


async def held(chat):
    [position] = await chat.service.store.ledger.active()
    return position


@pytest.mark.parametrize(
    ("size", "quantity", "said"),
    [  # a coin loses 5.345 at the stop and costs 100.2
        ("risk 0.5%", "0.93", "Risks 0.5%, as you asked"),
        ("risk 10", "1.87", "Risks 1.0%, as you asked"),
        ("size 200", "1.99", "as you asked"),
        ("size 2 sol", "2", "as you asked"),
        ("risk 10%", "3.32", "Risks 1.8%, capped by the slot"),
        ("size 5000", "3.32", "capped by the slot"),
    ],
)
async def test_the_owners_size_is_followed_up_to_the_limits(chat, size, quantity, said):
    card = await chat.send(f"/trade {PLAN} {size}")
    assert said in card.text
    await card.tap("Approve")
    assert (await held(chat)).quantity == Decimal(quantity)


async def test_an_addition_shares_one_stop_and_the_limit_of_one_trade(idle_chat):
    chat = await idle_chat.start(risk_per_trade_pct=1)
    await chat.open(f"{PLAN} risk 4")
    await chat.price(SOL, 102)
    assert "Adds to #1" in (await chat.open("sol stop 96 target 115")).text
    position = await held(chat)
    assert (position.id, len(position.entries), position.resting_stop) == (1, 2, 96)
    assert position.stops[-1].quantity == position.open_qty
    assert 9.8 < position.loss_at(96) <= 10
    assert "no room to add" in (await chat.send("/trade sol")).text


async def test_an_armed_addition_is_void_once_its_position_has_closed(chat):
    await chat.open(f"{PLAN} risk 4")
    await chat.open("sol at 98")
    await chat.send("/close sol")
    await chat.price(SOL, 97.5)
    assert ((await chat.desk.cards.get(2)).state, await chat.desk.positions.active()) == ("void", [])


@pytest.mark.parametrize(
    ("kind", "answer"), [("Observation", {"recommendation": "HOLD"}), ("Assessment", {"verdict": "reject"})]
)
async def test_the_owner_may_overrule_an_agent_on_their_own_plan_only(agent_chat, models, kind, answer):
    chat = agent_chat
    models.script(kind, answer)
    assert "anyway" not in " ".join((await chat.send("/analyze eth")).buttons)
    card = await chat.send(f"/trade {PLAN}")
    assert "👎" in card.text
    await card.tap("Take it anyway")
    await chat.price(SOL, 94)
    loss = -(await chat.service.store.ledger.position(2)).pnl
    await chat.tick()
    await chat.send("/scorecard")
    assert f"Overriding cost {loss:.2f}" in chat.last.text


async def test_overruling_an_agent_overrules_no_limit(agent_chat, models):
    models.script("Assessment", {"verdict": "reject"})
    card = await agent_chat.send(f"/trade {PLAN}")
    await agent_chat.send("/pause")
    await card.tap("Take it anyway")
    assert "paused" in agent_chat.last.text
    await agent_chat.send("/resume")
    assert "anyway" not in " ".join((await agent_chat.send("/trade sol stop 95 target 103")).buttons)
    assert await agent_chat.desk.positions.active() == []


@pytest.mark.parametrize(("entry", "result"), [("", 20), ("entry 80", 60)])
async def test_an_adopted_positions_result_counts_from_the_adoption_or_its_entry(chat, entry, result):
    await (await chat.send(f"/adopt sol 2 stop 95 target 110 {entry}")).tap("Approve")
    await chat.restart()
    assert (await held(chat)).protected
    await chat.price(SOL, 110)
    closed = await chat.service.store.ledger.position(1)
    assert closed.pnl == pytest.approx(result, abs=0.4)
    assert closed.r_multiple == pytest.approx(Decimal("1.9"), abs=Decimal("0.05"))


async def test_adopted_risk_past_a_limit_is_guarded_and_blocks_entries_until_it_is_released(chat):
    card = await chat.send("/adopt eth 1 stop 2800")
    assert "new entries will be blocked" in card.text
    await chat.send("/pause")
    await card.tap("Approve")
    await chat.send("/resume")
    assert (await held(chat)).protected
    assert "over the limit" in (await chat.send(f"/trade {PLAN}")).text
    await (await chat.send("/release eth")).tap("Yes")
    released = await chat.service.store.ledger.position(1)
    assert [order.role for order in released.orders if order.fills and order.exchange_id] == []
    await chat.open("eth long")
    assert (await held(chat)).pair == ETH


async def test_every_objection_that_a_tap_overrules_is_on_the_card(agent_chat, models):
    models.script("Observation", {"recommendation": "HOLD", "explanation": "Momentum is flat."})
    agent_chat.publish("Chain halt")
    bar = {"item": 1, "coins": ["SOL"], "start": "2027-01-05T11:00Z", "end": "2027-01-05T14:00Z"}
    models.script("Clearance", {"bars": [bar]})
    card = await agent_chat.send(f"/trade {PLAN}")
    assert "👎 Analyst" in card.text and "👎 Compliance: Chain halt" in card.text


@pytest.mark.parametrize(
    ("addition", "moved_to", "stop"), [("above 110 stop 100 risk 5", 105, 105), ("above 110 risk 5", 93, 93)]
)
async def test_an_addition_does_not_undo_a_later_move_of_the_stop(chat, addition, moved_to, stop):
    await chat.open("sol stop 95 target 150 risk 3")
    await chat.open(f"sol {addition}")
    await chat.price(SOL, 108)
    await chat.send(f"/sl 1 {moved_to}")
    await chat.price(SOL, 110.1)
    position = await held(chat)
    assert (len(position.entries), position.resting_stop) == (2, stop)


async def test_an_adoption_asks_again_once_its_stop_is_further_away_than_the_card_showed(chat):
    card = await chat.send("/adopt sol 2 stop 95")
    await chat.price(SOL, 104)
    await card.tap("Approve")
    assert await chat.desk.positions.active() == [] and "Lose 18.29" in card.text
    await card.tap("Approve")
    assert (await held(chat)).loss_at(Decimal(95)) == pytest.approx(Decimal("18.29"), abs=Decimal("0.01"))


async def test_an_adoption_cannot_widen_the_stop_of_a_position(chat):
    await chat.open(PLAN)
    assert "would widen the stop" in (await chat.send("/adopt sol 0.01 stop 60")).text


async def test_what_adopted_coins_made_before_is_no_closed_trade(chat):
    card = await chat.send("/adopt sol 2 stop 95 entry 8000")
    assert "-15,800.00 so far" in card.text
    await card.tap("Approve")
    assert "Closed trades +0.00" in " ".join((await chat.send("/balance")).text.split())


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("sol stop 95 take 50% at 110", "Entry 100 Stop 95 -5.0% Target 110 +10.0% Closes 50%"),
        ("sol stop 95 target 110 take 50% at 98", "Buy at 98 or lower"),
        ("sol stop 95 tp 50% at 110", "Is 110 a target or the entry?"),
        ("sol stop 95 target 120 trail 3% from 110", "Is 110 a target or the entry?"),
        ("sol stop 95 targets 110 115 60% 40%", "TP 2 115 +15.0% Closes 60% · 40%"),
        ("sol stop 95 targets 110 115 120 50% 30%", "Is 30% a share or a target?"),
        ("sol stop 95 target 110 $200", "a target or your size?"),
        ("sol stop 95 target 110k", "looks like a slip"),
        ("sol stop 95 target off 110", "off is not a price"),
        ("long stop 95 target 110 size 2 sol", "Is 2 coins or money?"),
        ("buy 2 sol stop 95 target 110", "Buy 2 SOL"),
        ("sol at 98 or lower stop 95 target 110", "Buy at 98 or lower"),
    ],
)
async def test_a_plan_is_read_as_it_was_meant_or_asked_about(chat, typed, shown):
    assert shown in " ".join((await chat.send(f"/trade {typed}")).text.split())


async def test_a_plan_whose_review_failed_can_be_taken_and_is_no_agents_veto(agent_chat, models):
    models.script("Assessment", "Looks fine to me!")
    card = await agent_chat.send("/trade sol stop 95 target 110")
    assert "Not fully reviewed" in card.text and "🔄 Analyse afresh" in card.buttons
    await card.tap("Take it anyway")
    await agent_chat.price(SOL, 110)
    await agent_chat.tick(days=1)
    assert (await agent_chat.desk.positions.get(1)).close_reason == "target"
    assert (await agent_chat.service.store.shadows.of_card(1)).stopped_by == ""
    assert "Overriding" not in (await agent_chat.send("/scorecard")).text


@pytest.mark.parametrize("idea", ["sol stop 90 targets 103 106", "sol at 98 stop 90 target 104"])
async def test_a_plan_that_pays_too_little_is_offered_with_a_nearer_stop(chat, idea):
    await (await chat.send(f"/trade {idea}")).tap("Try a nearer stop")
    refused, card = await chat.desk.cards.get(1), await chat.desk.cards.get(2)
    assert card.pending and 1 < card.sizing.reward_risk < 1.2
    assert (card.plan.entry, card.plan.exits.targets) == (refused.plan.entry, refused.plan.exits.targets)
    assert "Stop moved in from 90" in chat.last.text
