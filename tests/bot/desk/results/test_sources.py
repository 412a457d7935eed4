"""Each source's record."""

from decimal import Decimal

import pytest

from market.pairs import Side
from tests.harness import ETH, SOL
from tests.markets import then, then_flat, trending
from trading.model.caller import Caller
from trading.model.proposal import Origin
from trading.model.terms import Level, Rung, Terms, Unit

ALPHA, BETA = Caller("telegram:-1001", "Alpha Calls"), Caller("telegram:-1002", "Beta")
TWO_TO_ONE = Terms(stop=Level(Decimal("0.05"), Unit.FRACTION), targets=(Rung(Level(Decimal(2), Unit.R)),))


@pytest.fixture
async def chat(idle_chat):
    """SOL goes on to win, and ETH to lose."""
    history = {SOL: then_flat(then(trending(), 111)), ETH: then_flat(then(trending(3000), 2800))}
    return await idle_chat.start(history=history, cooldown_candles=0)


async def call(chat, pair, sender):
    await chat.desk.analysis.propose(pair, Side.LONG, TWO_TO_ONE, Origin.CALL, sender=sender)
    await chat.deliver()
    return chat.telegram.messages and chat.last


async def records(chat):
    return {record.name: record for record in await chat.desk.sources.records()}


async def test_a_call_counts_whether_it_was_taken_vetoed_or_denied_a_card(chat):
    await (await call(chat, SOL, ALPHA)).tap("Approve")
    await (await call(chat, ETH, ALPHA)).tap("Veto")
    await chat.send("/pause")
    for _ in range(3):
        await call(chat, ETH, BETA)
    assert {name: record.calls for name, record in (await records(chat)).items()} == {
        "Alpha Calls": 2,
        "Beta": 1,
    }
    await chat.price(SOL, 110)
    await chat.restart()
    await chat.tick(days=1)

    alpha, beta = (await records(chat)).values()
    won = (await chat.service.store.ledger.position(1)).pnl
    assert (alpha.calls, alpha.ended.count, alpha.picks.net) == (2, 2, pytest.approx(won))
    assert alpha.ended.mean == pytest.approx((1.81 - 1) / 2, abs=0.02)
    assert (beta.ended.mean, beta.picks) == (pytest.approx(-1, abs=0.02), None)
    assert f"Your 1 pick: {won:+.2f} USDT" in (await chat.send("/sources")).text
    assert f"Alpha Calls  {won:+.2f}" in (await chat.send("/profit by source")).text
    await chat.send("/resume")
    assert 'From "Beta"\nRecord: -0.99R on 1 call' in (await call(chat, SOL, BETA)).text


async def test_a_renamed_channel_keeps_its_record_and_a_namesake_does_not_share_it(chat):
    await call(chat, SOL, ALPHA)
    await call(chat, ETH, Caller(ALPHA.key, "Beta"))
    await call(chat, SOL, BETA)
    await chat.send("/trade btc long")
    counts = {name: record.calls for name, record in (await records(chat)).items()}
    assert counts == {"Beta (…1001)": 2, "Beta (…1002)": 1, "Your own ideas": 1}


async def test_a_call_that_is_sent_twice_is_one_piece_of_evidence(chat):
    for _ in range(2):
        await call(chat, SOL, ALPHA)
    await chat.tick(days=1)
    assert (await records(chat))["Alpha Calls"].ended.count == 1


async def test_a_call_that_gets_its_card_at_the_second_try_is_one_call(chat):
    for command in ("/pause", "/resume"):
        await chat.send(command)
        await call(chat, SOL, ALPHA)
    assert (await records(chat))["Alpha Calls"].calls == 1
