"""`trend` from its card to its exit, against edits, restarts, outages and the other features."""

from datetime import timedelta
from decimal import Decimal as D

import pytest

from market.clock import DAY
from market.errors import Unavailable
from tests.harness import SOL
from tests.markets import NOW, trending
from tests.strategies import days
from trading.model.exits import CloseReason

MIDNIGHT = DAY.floor(NOW)
RISE_AND_FALL = 110, 120, 104, 104, 104  # the line goes to 100 and then 105


async def offered(chat, *later, **settings):
    chat.clock.time = MIDNIGHT
    await chat.start(
        history={SOL: days(*later)}, pairs="SOL/USDT", timeframe="1d", strategies="trend", **settings
    )
    await chat.tick(seconds=5)
    return chat.find("The highest close in 30 days")[-1]


async def held(chat, *later, **settings):
    await (await offered(chat, *later, **settings)).tap("Approve")


async def next_day(chat, count=1):
    chat.clock.time += count * DAY.span
    chat.feed.show(SOL, chat.feed.archive.finest(SOL).closed_by(chat.clock.now()).bar(-1).close)
    await chat.tick()
    return await chat.desk.positions.get(1)


async def test_its_card_shows_the_line_and_its_exit_needs_no_tap_and_ignores_a_pause_a_mute_and_the_switch(
    idle_chat,
):
    card = await offered(chat := idle_chat, *RISE_AND_FALL)
    assert "SOL/USDT · 1d" in card.text and "Exit line: a 1d close at or below 95" in card.text
    await card.tap("Approve")
    for line in ("/pause", "/mute sol 30d", "/strategies trend off"):
        await chat.send(line)
    assert (await next_day(chat)).resting_stop == D("87.2")
    assert (await next_day(chat)).resting_stop == D("91.6")
    assert "at or below 105" in (await chat.send("/positions")).text
    assert (await next_day(chat)).close_reason is CloseReason.STRATEGY
    assert (
        "trend: The 1d candle closed at 104, at or below its exit line, 105"
        in chat.find("Strategy exit")[0].text
    )


async def test_an_exit_that_fell_due_while_the_bot_was_down_is_made_though_price_has_come_back(idle_chat):
    await held(chat := idle_chat, 110, 120, 104, 119, 119)
    await chat.restart(strategies="swing")
    position = await next_day(chat, 4)
    assert (position.close_reason, round(position.exit)) == (CloseReason.STRATEGY, 119)


async def test_a_stop_that_should_have_risen_meanwhile_sells_if_price_is_past_it(idle_chat):
    await held(chat := idle_chat, 110, 120, 120)
    chat.clock.time += 2 * DAY.span
    chat.feed.show(SOL, D(90))
    await chat.tick()
    assert (await chat.desk.positions.get(1)).close_reason is CloseReason.MISSED_STEP


async def test_an_exit_waits_out_missing_candles(idle_chat, monkeypatch):
    await held(chat := idle_chat, 94, 94)

    async def away(*_):
        raise Unavailable("away")

    with monkeypatch.context() as patch:
        patch.setattr(chat.feed, "view", away)
        assert (await next_day(chat)).protected
    await chat.tick(seconds=5)
    assert (await chat.desk.positions.get(1)).close_reason is CloseReason.STRATEGY


@pytest.mark.parametrize(("line", "stop"), [("/sl sol 85", 85), ("/trail sol off", D("87.2"))])
async def test_the_owner_can_take_the_stop_over_and_the_exit_still_applies(idle_chat, line, stop):
    await held(chat := idle_chat, *RISE_AND_FALL)
    await next_day(chat)
    assert "The stop is yours to move" in (await chat.send(line)).text
    await chat.restart()
    assert (await next_day(chat)).resting_stop == stop
    assert (await next_day(chat)).close_reason is CloseReason.STRATEGY


async def test_a_tighter_stop_of_the_owners_stands_until_the_strategy_passes_it(idle_chat):
    await held(chat := idle_chat, *RISE_AND_FALL)
    await chat.send("/sl sol 89")
    assert [(await next_day(chat)).resting_stop for _ in range(2)] == [89, D("91.6")]


async def test_a_stop_widened_on_the_card_is_not_pulled_back(idle_chat):
    await offered(chat := idle_chat, *RISE_AND_FALL)
    await chat.send("/edit 1 stop 80")
    await chat.find("The highest close")[-1].tap("Approve")
    assert (await chat.desk.positions.get(1)).resting_stop == 80
    assert (await next_day(chat)).resting_stop == 80


async def test_an_addition_leaves_with_the_rest(idle_chat):
    await held(chat := idle_chat, *RISE_AND_FALL)
    first = (await next_day(chat)).quantity
    await chat.open("sol long")
    position = await next_day(chat, 2)
    assert position.quantity > first and (position.close_reason, position.open_qty) == (
        CloseReason.STRATEGY,
        0,
    )


async def test_the_agents_are_told_the_rule_and_cannot_move_its_levels(idle_chat):
    await offered(chat := idle_chat, 110, agents=True)
    card = await chat.desk.cards.get(1)
    assert card.pending and card.plan == card.idea and not card.signals_only
    prompts = [str(question) for question in chat.models.asked]
    assert sum("looked stretched" in prompt and "close at or below 95" in prompt for prompt in prompts) == 4


async def test_the_shadow_book_follows_a_vetoed_signal_to_the_same_exit(idle_chat):
    await (await offered(chat := idle_chat, *RISE_AND_FALL)).tap("Veto")
    await chat.send("/strategies trend off")
    for _ in range(4):
        await next_day(chat)
    result = (await chat.service.store.shadows.of_card(1)).result
    assert result.ended_at == MIDNIGHT + 3 * DAY.span
    assert result.r == pytest.approx(4 / 17.2, abs=0.03)
    assert "1 signal here, 1 followed to their end" in (await chat.send("/strategies")).text


async def test_a_young_coin_needs_only_the_strategys_own_warm_up(idle_chat):
    idle_chat.clock.time = MIDNIGHT
    await idle_chat.start(history={SOL: days(101)[-31:]}, pairs="SOL/USDT", strategies="trend", agents=True)
    await idle_chat.tick(seconds=5)
    assert (await idle_chat.desk.cards.get(1)).pending


async def test_of_two_strategies_on_one_pair_only_one_has_a_card_at_a_time(idle_chat):
    async def pending():
        return [(card.strategy, card.timeframe) for card in await chat.desk.cards.pending()]

    (chat := idle_chat).clock.time = MIDNIGHT
    candles = trending(signal=True, end=MIDNIGHT)
    await chat.start(history={SOL: candles}, pairs="SOL/USDT", strategies="swing,trend", reanalyze_seconds=60)
    await chat.tick(seconds=5)
    assert await pending() == [("swing", "4h")]
    assert "trend: Card #1, from swing, came first" in (await chat.send("/why")).text
    assert "1 signal here" in (await chat.send("/strategies")).text.partition("trend · 1d")[2]
    await chat.find("55-bar breakout")[0].tap("Veto")
    await chat.tick(minutes=2)
    assert await pending() == [("trend", "1d")]
    why = (await chat.send("/why")).text
    assert "swing: Card #1, vetoed" in why and "trend: Card #2, pending" in why


async def test_a_mute_withdraws_the_card_survives_a_restart_and_ends_by_itself(idle_chat):
    await offered(chat := idle_chat, 110, 120, 130)
    await chat.send("/mute sol 36h")
    assert await chat.desk.cards.pending() == []
    await chat.restart()
    await next_day(chat)
    assert await chat.desk.cards.pending() == [] and "You muted SOL/USDT" in (await chat.send("/why")).text
    own = await chat.send("/trade sol long stop 100 target 140")
    assert "Approve" in str(own.buttons)
    await next_day(chat)
    assert [card.strategy for card in await chat.desk.cards.pending()] == ["trend"]


async def test_a_mute_is_listed_and_lifted_and_bad_times_are_named(chat):
    await (await chat.send("/mute sol")).tap("3d")
    assert chat.desk.mutes.all()[0].until == NOW + timedelta(days=3)
    assert "is not a time" in (await chat.send("/mute sol soon")).text
    await (await chat.send("/mute")).tap("Unmute SOL")
    assert chat.desk.mutes.all() == []


async def test_a_switch_outlives_a_restart_until_the_setting_has_a_later_word(chat):
    def enabled():
        return [strategy.name for strategy in chat.desk.strategies.enabled()]

    await (await chat.send("/strategies")).tap("Switch trend on")
    await chat.send("/strategies off Swing")
    await chat.restart()
    assert enabled() == ["trend"]
    for setting, expected in (("trend", ["trend"]), ("swing", ["swing"]), ("off", [])):
        await chat.restart(strategies=setting)
        await chat.tick()
        assert enabled() == expected
    assert "No strategy is on" in (await chat.send("/why")).text
