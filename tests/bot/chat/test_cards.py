"""Every kind of card, as a phone shows it."""

from dataclasses import replace

import pytest

from agents.runtime.pipeline import PANEL
from bot.chat.markup import CAPTION_LIMIT, parts
from bot.chat.replies import Mono
from bot.chat.views.card import card_reply
from bot.chat.views.card_details import details_reply
from market.pairs import Pair
from tests.markets import trending
from trading.model.plan import Denial
from trading.model.proposal import Opinion, ProposalState, Stance


async def test_a_card_reads_like_this(chat):
    card = await chat.send("/trade sol long stop 95.5 target 110")
    assert card.text.splitlines()[:6] == [
        "🟢 LONG SOL/USDT · 4h · PAPER",
        "Your own idea",
        "",
        "Entry  100.0",
        "Stop    95.5   -4.5%",
        "Target 110.0  +10.0%",
    ]


@pytest.mark.parametrize(
    "terms",
    ["target 20% take 33.5%", "at +2% targets 10% (10%) 15% (15%) 20% (20%) 25% (5%) 30% (25%) risk 1%"],
)
async def test_the_wordiest_card_of_each_kind_fits_one_caption(idle_chat, terms):
    pair = Pair("1000BABYDOGE", "USDT", perpetual=True)
    chat = await idle_chat.start(pairs=pair, history={pair: trending(0.00000812)})
    await chat.send(f"/trade 1000babydoge short stop 5% {terms} for 3d")
    opinions = [Opinion(name, Stance.SKIPPED, "skipped", f"{name} " + "why " * 40) for name in PANEL]
    opinions[2] = Opinion("risk", Stance.FOR, "approved, medium, 50% size", warnings=("w" * 90,) * 2)
    opinions[3] = Opinion("compliance", Stance.FOR, "no bar known", warnings=("a feed is down",))
    wordy = replace(await chat.service.store.proposals.get(1), opinions=tuple(opinions), edited=True)
    wordy = replace(
        wordy, objection=Denial("risk", "too thin " * 30), notes=("Leverage is ignored " * 4,) * 3
    )
    for state in ProposalState:
        open_ = state in (ProposalState.PENDING, ProposalState.ARMED, ProposalState.APPROVED)
        reply = card_reply(
            chat.desk.calendar,
            chat.desk.config,
            replace(wordy, state=state, denial=None if open_ else Denial("", "no " * 300)),
        )
        assert len(parts(reply.lines, CAPTION_LIMIT)) == 1
        assert max(len(line) for line in reply.lines if isinstance(line, Mono)) <= 30
        assert ("Lose" in reply.text) is open_
        assert "Economic calendar unknown" in reply.text and reply.lines[-1].startswith("#1")
        assert any("anyway" in button.label for button in reply.buttons[0]) is (
            state is ProposalState.PENDING
        )
    assert wordy.notes[0] in details_reply(chat.desk.calendar, chat.desk.config, wordy).text


async def test_a_plan_without_a_signal_says_whose_it_is(agent_chat):
    card = await agent_chat.send("/analyze eth")
    assert card.text.splitlines()[:2] == [
        "🟢 LONG ETH/USDT · 4h · PAPER",
        "The agents' own idea, with no signal",
    ]


async def test_a_card_shows_that_news_is_missing(idle_chat, pages):
    chat = await idle_chat.start(agents=True, news_feeds=f"{pages.url}/gone")
    await chat.desk.news.refresh()
    assert "Some news is unavailable" in (await chat.send("/trade sol long stop 95 target 110")).text


@pytest.mark.parametrize(
    ("take", "trail", "outcome"),
    [
        ("50%", "5 behind (4.5%)", "After the target, worst case +"),
        ("10% trail 20", "20 behind (18.2%)", "worst case -"),
    ],
)
async def test_a_partial_target_does_not_promise_the_whole_gain(chat, take, trail, outcome):
    card = await chat.send(f"/trade sol long stop 95 target 110 take {take}")
    assert [words for words in ("or be up", trail, outcome) if words not in card.text] == []
