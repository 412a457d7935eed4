"""Several targets, and the stop that steps behind them, on paper."""

from decimal import Decimal

import pytest

from tests.harness import ETH, SOL

LADDER = "sol stop 95 targets 105 110 120 size 3 sol"


async def standing(chat):
    position = await chat.service.store.ledger.position(1)
    return position.open_qty, position.resting_stop


@pytest.mark.parametrize(
    ("typed", "prices", "parts"),
    [
        ("targets 105 110 120 130", (105, 110, 120, 130), (25, 25, 25, 25)),
        ("targets 110 50% 115 120", (110, 115, 120), (50, 25, 25)),
        ("targets 2R +15%", (110, 115), (50, 50)),
        ("targets 10% (25%) 20%", (110, 120), (25, 75)),
        ("tp1 110 tp2 120", (110, 120), (50, 50)),
    ],
)
async def test_each_target_sells_its_part(chat, typed, prices, parts):
    await chat.open(f"sol stop 95 {typed} size 2 sol")
    left = Decimal(2)
    for price, part in zip(prices, parts, strict=True):
        await chat.price(SOL, price - 0.01)
        assert (await standing(chat))[0] == left
        await chat.price(SOL, price)
        left -= Decimal(2) * part / 100
    assert (await chat.service.store.ledger.position(1)).close_reason == "target"


async def test_the_stop_goes_to_break_even_and_then_to_the_target_before_across_restarts(chat):
    await chat.open(LADDER)
    await chat.price(SOL, 105)
    await chat.restart()
    assert await standing(chat) == (2, pytest.approx(Decimal("100.3"), abs=Decimal("0.05")))
    await chat.price(SOL, 110)
    await chat.restart()
    assert await standing(chat) == (1, 105)
    await (await chat.send("/close sol 25%")).tap("Yes")
    await chat.price(SOL, 105)
    assert "Stop hit after a target" in chat.last.text and "Closed the rest at 104.9" in chat.last.text


async def test_one_tick_across_two_targets_sells_both_parts_once(chat):
    await chat.open(LADDER)
    for _ in range(2):
        await chat.price(SOL, 112)
        assert await standing(chat) == (1, 105)


async def test_a_fixed_stop_stays_where_it_is(chat):
    await chat.open(f"{LADDER} fixed stop")
    await chat.price(SOL, 112)
    assert await standing(chat) == (1, 95)


async def test_parts_too_small_to_sell_are_merged_as_the_card_shows(chat):
    card = await chat.send("/trade sol stop 95 targets 110 112 114 116 118 size 15")
    shown = [line.split()[2] for line in card.text.splitlines() if line.startswith("TP")]
    assert "merged" in card.text and len(shown) == 2
    await card.tap("Approve")
    for price in (110, 112, 114, 116, 118):
        await chat.price(SOL, price)
    fills = (await chat.service.store.ledger.position(1)).exit_fills
    assert [str(round(fill.price)) for fill in fills] == shown


@pytest.mark.parametrize(
    ("typed", "prices"),
    [("tp2 112", [112, 120]), ("tp3 off", [110]), ("111 113 115", [111, 113, 115]), ("off", [])],
)
async def test_tp_edits_what_is_left_of_a_ladder(chat, typed, prices):
    await chat.open(LADDER)
    await chat.price(SOL, 105)
    await chat.send(f"/tp sol {typed}")
    position = await chat.service.store.ledger.position(1)
    assert ([target.price for target in position.exits.targets], position.open_qty) == (prices, 2)


@pytest.mark.parametrize(
    ("typed", "why"),
    [
        ("105 110 115 120 125 130", "at most 5 targets"),
        ("110 60% 120 60%", "add up to 120%"),
        ("110 100% 120", "leaves nothing"),
        ("99 110", "needs a target above"),
    ],
)
async def test_an_unsound_ladder_gets_its_reason(chat, typed, why):
    assert why in (await chat.send(f"/trade sol stop 95 targets {typed}")).text
    assert chat.desk.cards.open() == []


async def test_each_target_is_one_numbered_message_and_none_wakes_the_owner(idle_chat):
    chat = await idle_chat.start(quiet_hours="00:00-23:00")
    await chat.open(LADDER)
    before = len(chat.telegram.messages)
    for price in (105, 110, 120):
        await chat.price(SOL, price)
    told = [(message.text.split(":")[0], message.silent) for message in chat.telegram.messages[before:]]
    assert told == [(f"🎯 Target {number} of 3 hit", True) for number in (1, 2, 3)]
    assert "Stop moved\n95 → 100.3" in (await chat.send("/why 1")).text

    await chat.open("eth stop 2900 target 3300")
    await chat.price(ETH, 2890)
    assert "Stop hit" in chat.last.text and not chat.last.silent


async def test_an_additions_new_targets_are_on_its_card_what_they_will_be(chat):
    await chat.open("sol stop 95 targets 105 110 120 size 1.5 sol")
    await chat.price(SOL, 105)
    assert "TP 2   110" in (await chat.send("/trade sol size 0.3 sol")).text
    card = await chat.open("sol targets 115 125 size 0.3 sol")
    assert "TP 1   115" in card.text and "After TP 1, the stop goes to break-even" in card.text
    await chat.price(SOL, 115)
    assert chat.find("Target 1 of 2 hit")
