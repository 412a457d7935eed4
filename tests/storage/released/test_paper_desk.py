"""A paper desk with agents is upgraded from version 0.1. Every figure is that version's.

#1 SOL was vetoed, #2 ETH expired, #3 BTC failed and a signal on DOT met the hourly limit: the shadow book
follows them. #4 ADA has closed, and #5 LINK is the day's one automatic entry. Four cards are pending:
#6 ATOM was edited, #7 XRP is in its veto window, #8 AVAX needs a tap, and #9 UNI was never delivered.
"""

import re
from datetime import timedelta

from tests.fakes.exchange import FakeExchange
from tests.fakes.models import KEY
from tests.markets import NOW
from tests.storage.released.desks import LINK, SUPERGROUP, PaperDesk
from tests.storage.released.figures import differences


async def test_the_reports_give_the_same_figures_and_words(paper):
    assert await differences(paper) == {}
    stored = {
        "/lessons": ["Prefer breakouts with ADX above 30", "Skip pullbacks when volume is thin", "do better"],
        "/lessons retired": ["Never buy on a Sunday"],
        "/why 1": [
            "Price held the average",
            "Volume is below average",
            "Trend and trigger agree",
            "You vetoed",
        ],
        "/why 3": ["the reply holds no JSON object"],
        "/settings": ["Europe/London", "Vision: off"],
        "/agents": ["claude-haiku-5-5"],
    }
    for command, phrases in stored.items():
        answer = await paper.ask(command)
        assert [words for words in phrases if words not in answer] == [], command


async def test_the_old_cards_and_shadow_trades_count_for_their_sources(paper):
    store = paper.chat.service.store
    cards = {card.id: card.caller.key for card in await store.proposals.all() if card.caller}
    records = {record.name: record for record in await paper.chat.desk.sources.records()}
    assert dict(map(tuple, await store.db.rows("SELECT id, caller FROM proposals"))) == cards
    assert sum(record.calls for record in records.values()) == len(cards) + 1  # the signal on DOT
    assert sum(record.picks.trades for record in records.values() if record.picks) == 1
    booked = await store.shadows.evaluate(lambda shadows: {shadow.card: shadow.caller for shadow in shadows})
    assert booked == {key: cards.get(key, "strategy:swing") for key in booked} and None in booked


async def test_an_open_veto_window_is_handed_back_and_the_days_count_goes_on(paper):
    chat = paper.chat
    [undelivered, handed_back] = paper.said("")  # and no second warning of the release
    assert undelivered.message.chat == handed_back.message.chat == SUPERGROUP
    assert "Enters in 120 s" in undelivered.text and undelivered.data("Approve").startswith("approve 9 ")
    assert "#7" in handed_back.text and handed_back.replies_to == paper.old["card 7"].id
    assert "a veto might not have reached me" in paper.old["card 7"].text

    # With #5 entered and #9 promised, the day's two are used up.
    assert "limit of 2 is reached" in await paper.ask("/trade ada long stop 95 target 110")
    await undelivered.tap("Veto")
    await chat.tick(minutes=3)
    assert not paper.said("Filled")

    await paper.old["card 8"].tap("Edit")
    await chat.last.tap(None, data=next(data for data in chat.last.buttons.values() if " stop " in data))
    assert "limit of 2 is reached" in paper.old["card 8"].text


async def test_the_old_cards_take_every_answer(paper):
    chat, old = paper.chat, paper.old
    await old["card 6"].tap("Details")
    assert "Trend and trigger agree" in chat.last.text
    await old["card 6"].tap("Approve")
    assert "edited" in old["card 6"].text.lower()
    await old["card 7"].tap("Half size")
    assert "vetoed" in await old["card 8"].tap("Veto")
    assert "VETOED" in old["card 8"].text
    [atom], [xrp] = paper.said("Filled #6"), paper.said("Filled #7")
    assert "1.97 ATOM" in atom.text and "Stop 96" in atom.text
    assert "0.98 XRP" in xrp.text

    await chat.price(LINK, 94)
    [stopped] = paper.said("Stop hit: #5")
    assert "-12.46" in stopped.text and stopped.replies_to == old["card 5"].id
    assert "2 of 4" in await paper.ask("/locks")  # the streak, with #4 before the upgrade
    lesson = {"lesson": "Wait for a close.", "kind": "entry", "trades": [3], "advice": "avoid", "coin": "BTC"}
    scope = {"setup": "any", "regime": "any", "reading": "adx", "comparison": "below", "threshold": 20}
    chat.models.script("Review", {"lessons": [lesson | scope]})
    await chat.tick(days=5, minutes=1)
    [review] = chat.models.of("Review")  # #4 has had its review, and #3 was waiting for one
    studied = sorted(re.findall(r"^Trade (\d+):", review.prompt, re.MULTILINE))
    assert studied == ["1", "2", "3", "5"]  # the plans of #1 and #2 have ended during the wait for #5's path
    [learned] = paper.said("New lesson 4")
    assert learned.replies_to is None  # the card of #3 was left behind in the old group


async def test_the_agents_keep_their_models_switches_lessons_and_filings(paper):
    await paper.ask("/trade btc long stop 58000 target 65000")
    models = paper.chat.models
    [analyst], [strategist], [risk] = map(models.of, ("Observation", "Strategy", "Assessment"))
    assert (analyst.body["model"], risk.body["model"]) == ("gpt-6-luna", "claude-haiku-5-5")
    assert not analyst.image
    assert "Prefer breakouts with ADX above 30" in analyst.prompt and "Sunday" not in analyst.prompt
    assert "MSTR insiders 30d bought $30K" in strategist.prompt
    assert "Sentiment · disabled" in await paper.ask("/agents")


async def test_the_hours_analyses_still_count(idle_chat, tmp_path, pages):
    idle_chat.configure(analyses_per_hour=5)
    paper = await PaperDesk(idle_chat, tmp_path, pages).restore().start()
    assert "5 analyses an hour" in await paper.ask("/analyze btc")


async def test_the_shadow_book_ends_its_plans_with_the_same_results(paper):
    """SOL's plan had sold a third and was trailing. DOT's goes on to its stop, and ETH's to its target."""
    paper.chat.clock.time = NOW + timedelta(days=9)
    await paper.chat.tick()
    scorecard = await paper.ask("/scorecard")
    for figures in ("+58.43", "+1.48R each over 2 trades", "+77.95", "+3.96R on 1 trade"):
        assert figures in scorecard
    vetoes = re.findall(r"(missed|saved) ([\d.]+)R", await paper.ask("scorecard vetoes"))
    assert vetoes == [("missed", "4.0"), ("missed", "1.9"), ("saved", "1.0"), ("saved", "1.0")]
    assert "+2.93R each over 2 trades" in await paper.ask("scorecard models")


async def test_the_command_line_reads_the_old_books_before_any_start(idle_chat, tmp_path, pages, vetodesk):
    paper = PaperDesk(idle_chat, tmp_path, pages).restore()
    async with FakeExchange() as exchange:
        idle_chat.configure(**paper.settings, exchange_url=exchange.url, agents_enabled="false")
        idle_chat.configure(model="openai:gpt-6-luna", OPENAI_API_KEY=KEY, ANTHROPIC_API_KEY=KEY)
        idle_chat.configure(OPENAI_BASE_URL=idle_chat.models.url, ANTHROPIC_BASE_URL=idle_chat.models.url)
        doctor = (await vetodesk("doctor")).text
    for words in ("is sound", "max_positions is 5", "risk_model is anthropic:claude-haiku-5-5"):
        assert words in doctor

    assert (await vetodesk("backup", "old.db")).status == 0
    assert (await vetodesk("restore", "old.db")).status == 0
    await paper.start()
    assert "991.45" in (status := await paper.ask("/status")) and "after a restore" in status
