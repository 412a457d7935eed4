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
    assert "paused" in await card.tap("Take it anyway")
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
