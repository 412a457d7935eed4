"""What code alone makes of a message. A model wrote and labelled the `.jsonl` files."""

from collections import Counter
from decimal import Decimal
from pathlib import Path

import pytest

from bot.calls.reader import LONGEST_TEXT, read
from bot.calls.readings import FollowUp, NoCall, Several, Unreadable
from market.numbers import read_number
from market.pairs import Pair
from tests.calls import EXACT, WRONG_CARD, scored
from tests.shared import SHARED, needs_shared

LISTED = [Pair(coin, "USDT") for coin in ("BTC", "ETH", "SOL", "MOVE", "ME", "NOT", "HALF")]
HALF = Decimal("0.5")


def test_each_of_our_messages_is_read_exactly():
    results = scored(Path(__file__).with_name("messages.jsonl"))
    assert [each for each in results if each.verdict != EXACT] == []


@pytest.mark.parametrize(("name", "exact"), [("second_set", 79), ("third_set", 71), ("fourth_set", 60)])
def test_the_later_sets_give_no_wrong_card(name, exact):
    results = list(scored(Path(__file__).with_name(f"{name}.jsonl")))
    assert [each for each in results if each.verdict == WRONG_CARD] == []
    assert sum(each.verdict == EXACT for each in results) >= exact


@needs_shared
def test_the_shared_messages_are_read_with_no_wrong_card():
    verdicts = Counter(each.verdict for each in scored(SHARED / "calls.jsonl"))
    assert verdicts[EXACT] >= 36
    assert verdicts[WRONG_CARD] == 0


@needs_shared
def test_no_shared_advert_recap_or_chatter_is_left_to_a_model():
    others = [each.text for each in scored(SHARED / "calls.jsonl") if each.expected is None]
    assert [text for text in others if isinstance(read(text, LISTED), Unreadable)] == []


@pytest.mark.parametrize(
    ("text", "change"),
    [
        ("Move the stop to entry", {"break_even": True}),
        ("TP1 hit ✅ SL to BE", {"break_even": True}),
        ("Стоп в безубыток", {"break_even": True}),
        ("new SL 140", {"stop": read_number("140")}),
        ("Raising my stop to 96.5k", {"stop": read_number("96.5k")}),
        ("trail your stop loss up to $142.5", {"stop": read_number("$142.5")}),
        ("New target: 160", {"target": read_number("160")}),
        ("close half", {"close": HALF}),
        ("Book 30% here and move stops to breakeven", {"close": Decimal("0.3"), "break_even": True}),
        ("Take some profit", {"close": HALF}),
        ("close now", {"close": 1}),
        ("Close the trade, momentum is gone", {"close": 1}),
        ("#SOL close", {"close": 1, "coins": {"SOL"}}),
        ("cancel", {"cancel": True}),
        ("❌ #1000SOL/USDT cancelled\nEntry 140\nTP 150\nSL 135", {"cancel": True, "coins": {"SOL"}}),
    ],
)
def test_a_follow_up(text, change):
    assert read(text, LISTED) == FollowUp(**change)


@pytest.mark.parametrize(
    "text",
    [
        *("We need a daily close above 150", "Take care all", "Subscribe, cancel any time", "Stop it"),
        *("Don't close the trade", "Do not move the stop to entry yet", "No need to cancel"),
    ],
)
def test_everyday_words_are_no_follow_up(text):
    assert isinstance(read(text, LISTED), NoCall)


@pytest.mark.parametrize(
    "text",
    [
        "UNI long 9.12, TP 9.60, SL 8.84\nETC short 26.4, TP 24.9, SL 27.3",
        "long uni 9.12 tp 9.6 sl 8.84 and short etc 26.4 tp 24.9 sl 27.3",
        "Tonight:\n\n#UNI/USDT LONG\nEntry 9.12\nSL 8.84\n\n🔴 SHORT #ETC/USDT\nEntry 26.4\nSL 27.3",
    ],
)
def test_calls_on_two_coins_are_kept_apart(text):
    reading = read(text, [Pair("UNI", "USDT"), Pair("ETC", "USDT")])
    assert isinstance(reading, Several)
    found = [
        (call.symbol.base, each.side, str(each.stop.amount))
        for _, call in reading.calls
        for each in call.readings
    ]
    assert found == [("UNI", "long", "8.84"), ("ETC", "short", "27.3")]


def test_shares_are_kept_and_gains_are_not():
    def parts(targets):
        [levels] = read(f"SOL long 100 sl 95 tp {targets}", LISTED).readings
        return [rung.part for rung in levels.targets]

    assert parts("110 (70%) 120 (30%)") == [Decimal("0.7"), Decimal("0.3")]
    assert parts("110 (10%) 120 (20%)") == parts("110 (+40%) 115 (+60%)") == [None, None]


def test_a_text_past_the_limit_is_not_read():
    call = "SOL long 100 sl 95 tp 110"
    assert read(call.ljust(LONGEST_TEXT), LISTED) == read(call, LISTED)
    assert read(call.ljust(LONGEST_TEXT + 1), LISTED) is NoCall.TOO_LONG
