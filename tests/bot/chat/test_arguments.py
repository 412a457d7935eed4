"""Typing as people do."""

from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.chat.markup import CAPTION_LIMIT, TEXT_LIMIT, parts, unstyled
from bot.chat.reading.arguments import Ambiguous, pair_named, position_named, price_typed
from bot.chat.replies import Bold, Mono
from market.errors import UserError
from tests.harness import BTC


@pytest.mark.parametrize(
    ("typed", "near", "price"),
    [
        *((typed, None, "97.5") for typed in ("97.5", "97,5", "$97.5", "97.50$", "97,5USDT")),
        *((typed, None, "58500") for typed in ("58.5k", "58,5K", "58,500.0", "58.500,0", "58'500")),
        ("1,234,567", None, "1234567"),
        ("0,125", None, "0.125"),
        (".5", None, "0.5"),
        ("0.00000788", None, "0.00000788"),
        ("58,000", 60_000, "58000"),
        ("58.000", 60_000, "58000"),
        ("58,000", 60, "58"),
        ("1.234", 1, "1.234"),
    ],
)
def test_a_price(typed, near, price):
    assert price_typed(typed, near and Decimal(near)) == Decimal(price)


@pytest.mark.parametrize(
    "typed", ["", "0", "-5", "3%", "1e5", "nan", "k", ".", "1,2,3", "5..1", "٩٧", "9" * 99]
)
def test_what_is_no_price_is_refused(typed):
    with pytest.raises(UserError, match="is not a price"):
        price_typed(typed)


@pytest.mark.parametrize("near", [None, Decimal(2000)])
def test_a_number_that_the_price_cannot_settle_is_asked_about(near):
    with pytest.raises(Ambiguous) as discrepancy:
        price_typed("58,000", near)
    assert [price_typed(meant) for meant in discrepancy.value.meanings.values()] == [58, 58000]


@pytest.mark.parametrize("typed", ["btc", "BTCUSDT", "btc-usdt", "BTC/USDT", "$btc", "btc_usdt"])
async def test_a_pair(chat, typed):
    assert pair_named(chat.desk.config, chat.feed, typed) == BTC


async def test_a_position_by_number_or_pair(chat):
    await chat.open()
    for typed in ("1", "#1", "sol", "SOLUSDT"):
        assert (await position_named(chat.feed, chat.desk.positions, typed)).id == 1
    for typed in ("-1", "0.1", "2", "btc"):
        with pytest.raises(UserError):
            await position_named(chat.feed, chat.desk.positions, typed)


async def test_the_live_price_settles_a_level_and_buttons_ask_about_an_amount(chat):
    assert "Stop 58000 " in " ".join((await chat.send("/trade btc long stop 58,000 target 66k")).text.split())
    question = await chat.send("/trade eth long stop 2.900 target 3300 size 1.200")
    assert list(question.buttons) == ["1.2", "1200"]
    await question.tap("1200")
    assert "Stop 2900 " in " ".join(chat.last.text.split())


async def test_with_spot_and_perpetual_on_the_desk_it_asks_which(idle_chat):
    chat = await idle_chat.start(pairs="SOL/USDT,SOL/USDT:USDT")
    question = await chat.send("/trade Sol long stop 95 target 110")
    await question.tap("SOL spot")
    assert "LONG SOL/USDT ·" in chat.last.text
    await chat.last.tap("Approve")
    await chat.open("sol short stop 103 target 90")
    assert [str(pair_named(chat.desk.config, chat.feed, typed)) for typed in ("SOLUSDT.P", "sol-perp")] == [
        "SOL/USDT:USDT"
    ] * 2

    await (await chat.send("/close sol")).tap("perp")
    assert [str(position.pair) for position in await chat.service.store.ledger.active()] == ["SOL/USDT"]


_LINES = st.builds(
    lambda style, text, times: style(text * times),
    st.sampled_from([str, Bold, Mono]),
    st.text("ab .<&📈\n\x00\ud83d", max_size=8),
    st.sampled_from([1, 200, 1500]),
)


@given(st.lists(_LINES, max_size=5), st.sampled_from([CAPTION_LIMIT, TEXT_LIMIT]))
def test_any_text_is_split_within_the_limits_and_no_word_is_lost(lines, limit):
    first, *rest = messages = parts(lines, limit)
    assert len("\n".join(first).encode("utf-16-le")) <= 2 * limit
    assert all(len("\n".join(part).encode("utf-16-le")) <= 2 * TEXT_LIMIT for part in rest)
    assert all(unstyled(part).strip() for part in rest)
    for letter in "a📈":
        assert sum("".join(part).count(letter) for part in messages) == "".join(lines).count(letter)
