"""What the agents say, as it reaches the card."""

import asyncio
import logging
from datetime import timedelta

import pytest

from agents.case.quoted import Facts, Unit
from tests.fakes.server import until
from tests.harness import SOL
from tests.markets import trending

PLAN = "/trade sol stop 93 target 120"
PROMPT = (
    "Price 3812.4, ATR 61.2. rsi 71.6, adx 18.2. Resistance 3950.5 (+3.6%, 2.3 ATR). 72 candles. Volume 1.8x."
)


@pytest.mark.parametrize(
    ("claim", "sound"),
    [
        ("RSI 72 and ADX is only 18", True),
        ("RSI is above 70, with resistance near 3,950", True),
        ("Holding 3.8k on 1.8x volume, 3.6% under the high", True),
        ("Die Marke 3.950,5 liegt 2,3 ATR entfernt", True),
        ("The stop at 3690 is 3.2% or 2 ATR away, for 17 candles", True),
        ("It held the EMA 21 at 3770", True),
        ("RSI(14) is 72, above the EMA 21 (4h) and near the 2026 high", True),
        ("RSI über 70, résistance à 3 950", True),
        ("RSI has dropped to 12", False),
        ("阻力位在4137.5附近", False),
        ("RSI为12", False),
        ("Up 85 percent", False),
        ("Volume is 9 times its average", False),
        ("Support at 250", False),
        ("Inflows of $950M", False),
        ("Resistance at 4.2e3", False),
        ("ADX 72 shows a strong trend", False),
        ("RSI is under 50", False),
        ("EMA 21 at 3950 is overhead", False),
        ("Resistance at 4200", False),
        ("Up 25% this week", False),
        ("Volume is 3.1x", False),
    ],
)
def test_a_quoted_figure_is_held_against_the_real_one(claim, sound):
    facts = Facts(PROMPT, {"rsi": 71.6, "adx": 18.2}, {"EMA ?21": 3770.3}, 3812.4)
    for unit, value in {Unit.PLAIN: 3690, Unit.PERCENT: 3.21, Unit.ATR: 2, Unit.MULTIPLE: 1.8}.items():
        facts.allow(unit, [value])
    assert facts.supports(claim) is sound


async def test_an_invented_figure_reaches_neither_the_card_nor_a_colleague(agent_chat, models):
    said = {"explanation": "The trend is up. RSI 12 is oversold.", "reason_for": "Support at 71.3 held"}
    models.script("Observation", said)
    card = await agent_chat.send(PLAN)
    assert "71.3" not in card.text and "Approve" in " ".join(card.buttons)
    assert "The trend is up" in models.of("Decision")[0].prompt
    assert not any("RSI 12" in asked.prompt for asked in models.asked)
    await card.tap("Details")
    assert "not in the evidence: RSI 12 is oversold" in agent_chat.last.text
    assert f"{models.of('Decision')[0].tokens:,} tokens in, 300 out" in agent_chat.last.text


async def test_a_reason_is_shown_whole_or_gives_way_to_one_that_fits(agent_chat, models):
    rambling = "the level overhead is close and " * 5 + "so it may stall"
    models.script(
        "Decision", {"reason_for": "Trend and trigger agree. But " + rambling, "reason_against": rambling}
    )
    card = await agent_chat.send(PLAN)
    assert "👍 Trend and trigger agree\n👎 The last high is close by\n" in card.text and "…" not in card.text
    await card.tap("Details")
    assert rambling in agent_chat.last.text


async def test_a_hold_says_what_would_change_its_mind_and_offers_an_alert_there(agent_chat, models, caplog):
    hold = {"recommendation": "HOLD", "would_change": "A close above 104", "watch_price": 104}
    models.script("Observation", hold)
    with caplog.at_level(logging.INFO, "cycles"):
        card = await agent_chat.send("/analyze sol")
    assert "Would change its mind: A close above 104" in card.text
    assert "#1 SOL/USDT held. Analyst: The last high is close by | Analyst: HOLD" in caplog.text
    await card.tap("Alert at 104")
    assert [alert.level for alert in agent_chat.desk.price_alerts.all()] == [104]


@pytest.mark.parametrize(
    ("kind", "answer", "state"),
    [
        ("Observation", {"pair": "SOL/USDT 4h", "confidence": 70, "watch_price": None}, "pending"),
        ("Observation", {"pair": "Solana"}, "pending"),
        ("Observation", {"pair": "SOL/USD"}, "pending"),
        ("Observation", {"pair": "SOL/BTC"}, "failed"),
        ("Strategy", '{"pair": "SOL", "explanation": "No edge.", "bias": "neutral"}', "held"),
        ("Strategy", {"bias": "neutral", "entry_low": 0, "entry_high": None, "stop": 0, "target": 0}, "held"),
        ("Assessment", {"verdict": "reject", "size_factor": None, "warnings": None}, "rejected"),
        ("Strategy", {"bias": "neutral", "stop": "n/a", "watch_price": "0.0"}, "held"),
        ("Strategy", {"stop": 0}, "failed"),
        ("Strategy", {"stop": 98}, "failed"),  # one ATR, where the prompt asks for 1.5
    ],
)
async def test_harmless_variants_pass_and_the_rest_are_sent_back(agent_chat, models, kind, answer, state):
    models.script(kind, answer)
    await agent_chat.send("/analyze sol")
    assert (await agent_chat.desk.cards.get(1)).state == state
    assert len(models.of(kind)) == 1 + (state == "failed")


async def test_a_fixed_plans_strategist_and_risk_officer_are_asked_together(agent_chat, models):
    async def once_both_are_asked(asked):
        await until(lambda: models.of("Strategy") and models.of("Assessment"))
        return {}

    models.script("Strategy", once_both_are_asked)
    assert "Decision ✅" in (await agent_chat.send(PLAN)).text


async def test_a_plan_that_code_refuses_costs_no_call(agent_chat, models):
    assert "BLOCKED" in (await agent_chat.send("/trade sol stop 95 target 102")).text
    assert models.asked == []


async def held_up(chat, kind, line="/analyze sol"):
    """Gives the card as it is shown while that agent thinks, and what lets the agent answer."""
    answer = asyncio.Event()

    async def later(asked):
        await answer.wait()
        return {}

    chat.models.script(kind, later)
    asking = asyncio.create_task(chat.send(line))
    await until(lambda: chat.models.of(kind))
    await chat.deliver()

    async def finish():
        answer.set()
        await asking

    return chat.last, finish


async def test_the_chart_comes_first_and_the_same_message_fills_in(agent_chat):
    card, finish = await held_up(agent_chat, "Assessment")
    assert card.photo and card.buttons == {}
    assert "Analyst ✅ Strategist ✅ Risk ⏳" in card.text and "Lose" not in card.text
    await finish()
    assert len(agent_chat.telegram.messages) == 1
    assert "approved" in await card.tap("Approve")
    assert agent_chat.last.replies_to == card.id


async def test_a_slow_verdict_is_announced_since_an_edit_makes_no_sound(agent_chat):
    card, finish = await held_up(agent_chat, "Decision", PLAN)
    await agent_chat.tick(seconds=30)
    await finish()
    assert "ready" in agent_chat.last.text and agent_chat.last.replies_to == card.id


async def test_a_preview_that_was_deleted_is_followed_by_a_card_of_its_own(agent_chat):
    card, finish = await held_up(agent_chat, "Decision", PLAN)
    agent_chat.telegram.messages.remove(card.message)
    await finish()
    assert agent_chat.last.photo and agent_chat.last.data("Approve")


async def test_a_signal_is_not_shown_before_its_verdict(idle_chat, models):
    chat = await idle_chat.start(agents=True, history={SOL: trending(signal=True)})

    async def deliver_meanwhile(asked):
        await chat.deliver()
        return {"explanation": f"{len(chat.telegram.messages)} sent"}

    models.script("Decision", deliver_meanwhile)
    await chat.desk.scanner.scan()
    assert (await chat.desk.cards.get(1)).opinion("decision").detail == "0 sent."


async def test_the_veto_window_starts_with_the_verdict_and_not_with_the_preview(idle_chat):
    chat = await idle_chat.start(agents=True, autonomy="bounded")
    card, finish = await held_up(chat, "Decision", PLAN)
    assert card.photo and (await chat.desk.cards.get(1)).posted_at is None
    chat.clock.time += timedelta(seconds=65)
    await finish()
    assert (await chat.desk.cards.get(1)).posted_at == chat.clock.now()


@pytest.mark.parametrize("typed", ["veto", "stop 96", "/edit 1 stop 96", "/sl sol 96"])
async def test_an_answer_ahead_of_the_verdict_makes_the_card_wait_for_a_tap(idle_chat, typed):
    chat = await idle_chat.start(agents=True, autonomy="bounded")
    card, finish = await held_up(chat, "Decision", PLAN)
    await chat.handled(chat.telegram.reply(card.message, typed))
    assert "still being analysed" in chat.last.text
    await finish()
    assert "Needs your tap: you wrote about it" in card.text


async def test_a_bar_on_harmless_news_of_another_coin_is_ignored(agent_chat, models):
    agent_chat.publish("Dogecoin mascot wins an award")
    bar = {"item": 1, "coins": ["SOL"], "start": "2027-01-05T11:00", "end": "2027-01-06T11:00"}
    models.script("Clearance", {"bars": [bar], "explanation": "CPI came in at 7.77%."})
    assert "Decision ✅" in (await agent_chat.send(PLAN)).text
    assert "7.77" not in models.of("Decision")[0].prompt
