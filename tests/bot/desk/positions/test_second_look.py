"""A second look at an open position: asked for, applied, unasked and scored."""

import asyncio
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

import pytest
from aiohttp import web

from bot.chat.dispatch import dispatch
from market.pairs import Pair, Side
from tests.fakes.news import rss
from tests.fakes.server import until
from tests.harness import SOL
from tests.markets import NOW, then, trending
from trading.risk.adjustment import Action, Adjustment
from trading.simulation.adjusted_trade import AdjustedTrade

TIGHTEN = {"action": "tighten", "stop": 97, "reason": "It closed under the last swing low"}
REDUCE = {"action": "reduce", "share": 50, "reason": "BTC's daily trend has turned down"}
EXIT = {"action": "exit", "reason": "The chain has been hacked"}
HACK = "Solana bridge hacked for $300M"


@pytest.fixture
def holding(idle_chat, pages):
    """#1 is long SOL from 100, with its stop at 95 and an ATR near 2. `closes` are the later candles."""

    async def started(*closes, idea="SOL long stop 95 target 110", **settings):
        pages.pages["/rss"] = rss("Bitcoin holds its range")
        history = {SOL: then(trending(), *(closes or [100] * 70))}
        await idle_chat.start(
            agents=True, pairs=SOL, history=history, news_feeds=f"{pages.url}/rss", **settings
        )
        await idle_chat.desk.agents.switch("analyst", on=False)
        await idle_chat.open(idea)
        return idle_chat

    return started


async def position(chat):
    return await chat.desk.positions.get(1)


async def later(chat, **span):
    """Gives the messages that the job then sent."""
    before = len(chat.telegram.messages)
    chat.clock.time += timedelta(**span)
    await chat.price(SOL, 100)
    await chat.desk.news.refresh()
    await chat.desk.second_looks.look_at_due()
    await chat.deliver()
    return chat.telegram.messages[before:]


async def test_the_chart_comes_first_and_the_verdict_fills_it_in(holding, models):
    chat, may_answer = await holding(), asyncio.Event()

    async def slowly(asked):
        await may_answer.wait()
        return TIGHTEN

    models.script("Verdict", slowly)
    await chat.send("/style Never hold through a lower low")
    update = chat.telegram.type("/analyze sol")
    await until(lambda: models.of("Verdict"))
    await chat.deliver()
    shown = chat.last
    assert shown.photo and "Second look" in shown.text and not shown.buttons
    assert "already" in (await chat.send("/review 1")).text
    may_answer.set()
    await chat.handled(update)
    assert TIGHTEN["reason"] in shown.text and "95 → 97" in shown.text
    [asked] = models.of("Verdict")
    for words in (
        "Closed 4h candles",
        "Why: Your own idea",
        "Position now: long",
        "closed at 110",
        "lower low",
    ):
        assert words in asked.prompt
    assert (await position(chat)).exits.stop == 95
    await shown.tap("Apply")
    assert ((await position(chat)).resting_stop, list(shown.buttons)) == (97, ["Manage"])


async def test_a_keep_has_nothing_to_apply_and_an_invented_figure_is_withheld(holding, models):
    chat = await holding()
    models.script("Verdict", {"reason": "Support at 87.31 still holds"})
    await (await chat.send("/review")).tap("#1 SOL")
    assert "Keep as planned" in chat.last.text and "87.31" not in chat.last.text
    assert list(chat.last.buttons) == ["Manage"]


async def test_without_a_model_it_says_so_and_shows_the_position(chat):
    await chat.open()
    await (await chat.send("/positions")).tap("Second look")
    assert "no model is set" in chat.last.text and "#1 LONG SOL" in chat.last.text


async def test_advice_that_breaks_a_rule_is_sent_back_and_never_offered(holding, models):
    chat = await holding(cache_ttl_seconds=0)
    wider, same, noise, past, missing = ({"stop": stop} for stop in (90, 95, 99.9, 101, 0))
    invented = {"reason": "It lost support at 87.31"}
    no_share = {"action": "reduce", "share": None}
    for fault in (wider, same, noise, past, missing, invented, no_share):
        models.script("Verdict", TIGHTEN | fault)
        answer = await chat.send("/review sol")
        assert "No second look" in answer.text and "Apply" not in " ".join(answer.buttons), fault
    models.script("Verdict", TIGHTEN | wider, TIGHTEN)
    assert "Apply: stop 97" in (await chat.send("/review sol")).buttons
    assert "must lie from" in models.of("Verdict")[-1].prompt.splitlines()[-1]


async def test_a_sale_is_applied_once_whatever_the_taps_and_restarts(holding, models):
    chat = await holding()
    models.script("Verdict", REDUCE)
    whole, advice = (await position(chat)).sellable_qty, await chat.send("/review 1")
    await chat.restart()
    button = advice.data("Apply")
    assert "out of date" in (await dispatch(chat.desk, button[:-1], tapped=True)).text
    replies = await asyncio.gather(*(dispatch(chat.desk, button, tapped=True) for _ in range(2)))
    assert sum(reply.toast for reply in replies) == 1
    await chat.deliver()
    await chat.restart()
    await advice.tap("Apply")
    assert "used already" in chat.last.text
    assert (await position(chat)).sellable_qty / whole == pytest.approx(Decimal("0.5"), abs=Decimal("0.01"))
    models.script("Verdict", EXIT)
    await (await chat.send("/review 1")).tap("Apply")
    assert not await chat.desk.positions.active()


async def test_advice_that_has_been_overtaken_changes_nothing(holding, models):
    chat = await holding(cache_ttl_seconds=0)

    async def half_closed():
        await (await chat.send("/close 1 half")).tap("Yes")

    for advice, meanwhile, why in (
        (TIGHTEN, lambda: chat.price(SOL, 96.5), "is past a stop"),
        (TIGHTEN, lambda: chat.price(SOL, 97.1), "inside costs"),
        (TIGHTEN, lambda: chat.send("/sl 1 98"), "no tighter"),
        (REDUCE, half_closed, "Part of #1"),
        (EXIT, lambda: chat.open("SOL long"), "added to"),
        (EXIT, lambda: chat.send("/review 1"), "A later look"),
        (EXIT, lambda: later(chat, hours=12), "expired"),
        (EXIT, lambda: chat.send("/close 1"), "has closed"),
    ):
        await chat.price(SOL, 100)
        models.script("Verdict", advice)
        offer = await chat.send("/review 1")
        await meanwhile()
        before = await position(chat)
        await offer.tap("Apply")
        assert why in chat.last.text
        assert await position(chat) == before


async def test_an_exit_does_not_wait_for_it_and_ends_its_advice(holding, models):
    chat = await holding()

    async def after_the_stop(asked):
        await chat.price(SOL, 94)
        return EXIT

    models.script("Verdict", after_the_stop)
    await chat.send("/review 1")
    [answer] = chat.find("No second look")
    assert "closed since" in answer.text and not (await position(chat)).active


async def test_the_daily_look_is_silent_on_keep_never_acts_and_does_not_nag(holding, models):
    chat = await holding(autonomy="bounded", quiet_hours="00:00-23:59")
    assert not await later(chat, hours=23) and not models.of("Verdict")
    assert not await later(chat, hours=1) and len(models.of("Verdict")) == 1
    await chat.restart()
    assert not await later(chat, hours=5) and len(models.of("Verdict")) == 1
    models.script("Verdict", EXIT)
    [advice] = await later(chat, hours=19)
    assert advice.photo and advice.silent and "Apply: close it all" in advice.buttons
    await chat.tick(hours=1)
    assert (await position(chat)).active
    assert not await later(chat, days=1) and len(models.of("Verdict")) == 3
    models.script("Verdict", TIGHTEN)
    assert len(await later(chat, days=1)) == 1
    await chat.send("/disable second look")
    assert not await later(chat, days=1) and len(models.of("Verdict")) == 4


async def test_an_alarming_headline_brings_one_look_and_a_failure_is_silent(holding, models, pages):
    chat = await holding()
    pages.pages["/rss"] = rss(HACK, "Ethereum lender hacked")
    models.script("Verdict", web.Response(status=401))
    assert not await later(chat, minutes=30)
    assert not await later(chat, minutes=30) and len(models.of("Verdict")) == 1
    models.script("Verdict", EXIT)
    [advice] = await later(chat, hours=2)
    assert "after a headline" in advice.text and not advice.silent
    assert HACK in models.of("Verdict")[-1].prompt and "Ethereum" not in models.of("Verdict")[-1].prompt
    await chat.restart()
    assert not await later(chat, hours=3) and len(models.of("Verdict")) == 2


async def test_it_keeps_to_the_hourly_limit_and_the_budget(holding, models):
    chat = await holding(analyses_per_hour=1)
    assert "analyses an hour" in (await chat.send("/review 1")).text
    await chat.restart(analyses_per_hour=9, daily_budget_usd="0.000001")
    await later(chat, days=1)
    await chat.send("/review 1")
    assert "budget is spent" in chat.find("No second look")[0].text
    assert not models.of("Verdict")


async def test_advice_is_scored_against_the_plan_though_nobody_applied_it(holding, models):
    chat = await holding(100, 96.5, 104, 111, 111, cache_ttl_seconds=0)
    for advice in (TIGHTEN, EXIT, {}):
        models.script("Verdict", advice)
        await chat.send("/review 1")
    chat.clock.time += timedelta(hours=8)
    await chat.desk.scorecard.follow_second_looks()
    assert "2 advised changes still" in (await chat.send("/scorecard")).text
    chat.clock.time += timedelta(hours=12)
    await chat.desk.scorecard.follow_second_looks()
    held = await position(chat)
    gain, running = await chat.desk.scorecard.second_looks()
    # The plan sold at 110, the tighter stop at 97 and the exit at 100.
    assert (gain.count, running) == (2, 0)
    assert gain.mean == pytest.approx(-11.5 * float(held.open_qty / held.planned_loss), rel=0.01)
    assert f"{gain.mean:+.2f}R each over 2 changes" in (await chat.send("/scorecard")).text


async def test_a_short_mirrors_the_rules_and_a_plan_that_runs_on_is_valued_after_30_days(idle_chat, models):
    perpetual = Pair("SOL", "USDT", perpetual=True)
    candles = then(trending(), *[90] * 185)
    chat = await idle_chat.start(agents=True, pairs=perpetual, history={perpetual: candles})
    models.script("Observation", {"recommendation": "SHORT"})
    await chat.open("SOL short stop 105 target 80")
    models.script("Verdict", TIGHTEN | {"stop": 107}, TIGHTEN | {"stop": 103})
    await (await chat.send("/review 1")).tap("Apply")
    held = await position(chat)
    assert (held.side, held.resting_stop) == (Side.SHORT, 103)
    half, price = Adjustment(Action.REDUCE, share=Decimal("0.5")), Decimal(100)
    gain = AdjustedTrade.of(held, half, price, NOW).followed(candles)
    assert gain == pytest.approx(-5 * float(held.open_qty / held.planned_loss), rel=0.01)
    small = replace(held, instrument=replace(held.instrument, min_quantity=held.open_qty))
    assert "too small" in half.fault(small, price)


async def test_a_model_that_fails_it_is_told_as_an_outage(holding, models):
    chat = await holding()
    models.script("Verdict", web.Response(status=401))
    await later(chat, days=1)
    for _ in range(2):
        await chat.desk.monitor.watch_outages()
        await later(chat, hours=1)
    assert len(chat.find("gpt-6-luna")) == 1
