"""Exactly one complete, valid answer is accepted, and anything else is a named fault."""

import json
from contextlib import suppress
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.roles.decision import Decision
from agents.roles.strategist import Strategy
from agents.runtime.answers import BadAnswer, parse

HOLD = '{"explanation": "Chop.", "action": "HOLD", "confidence": 0.6}'
LONG = HOLD.replace("HOLD", "OPEN_LONG")


def strategy(stop):
    levels = f'"entry_low": 59900, "entry_high": 60100, "stop": {stop}, "target": 66000'
    return parse(Strategy, f'{{"pair": "BTC", "explanation": "", "bias": "Long", {levels}}}')


@pytest.mark.parametrize(
    "wrapping",
    ["{}", "```json\n{}\n```", "```\n{}\n```", "MACD [-8, -9], so: {}", "<think>hmm</think>{}", "{0} {0}"],
)
def test_one_answer_is_found_however_it_is_wrapped(wrapping):
    assert parse(Decision, wrapping.format(HOLD)).model_dump(exclude_unset=True) == json.loads(HOLD)


def test_a_draft_inside_a_thought_is_not_the_answer():
    assert parse(Decision, f"<think>{LONG}</think>{HOLD}").action == "HOLD"


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (f"{HOLD} or rather {LONG}", "conflicting"),
        (f"<think>{LONG}", "no JSON"),
        (LONG[:-5], "broken"),
        (HOLD.replace("}", ', "action": "OPEN_LONG"}'), "twice"),
        (LONG.replace("0.6", "850"), "confidence"),
        (LONG.replace("0.6", "NaN"), "confidence"),
        ('{"a":' * 9000, "broken"),
        (" " * 60_000 + LONG, "too long"),
        ("", "empty"),
    ],
    ids=range(9),
)
def test_anything_else_is_a_named_fault(text, fault):
    with pytest.raises(BadAnswer, match=fault):
        parse(Decision, text)


@pytest.mark.parametrize("stop", ["58000", '"58000"', "5.8e4"])
def test_a_plain_number_is_a_price(stop):
    assert strategy(stop).stop == Decimal(58000)


@pytest.mark.parametrize(
    "stop", ['"58,000"', '"57000~58000"', '"3%"', "NaN", "Infinity", "true", "-5", "1e999"]
)
def test_nothing_is_stripped_to_find_a_price(stop):
    with pytest.raises(BadAnswer, match="stop"):
        strategy(stop)


@given(st.integers(0, len(LONG)), st.integers(0, 9), st.text(max_size=5))
def test_a_damaged_reply_is_refused_or_in_range(start, length, noise):
    with suppress(BadAnswer):
        assert 0 <= parse(Decision, LONG[:start] + noise + LONG[start + length :]).confidence <= 1
