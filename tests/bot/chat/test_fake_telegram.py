"""The fake's checks can fail."""

import json

import aiohttp
import pytest

from tests.fakes.telegram import TOKEN, FakeTelegram
from tests.shared import needs_shared


def _keyboard(**button):
    return json.dumps({"inline_keyboard": [[{"text": "Go", **button}]]})


@pytest.mark.parametrize(
    ("fields", "violation"),
    [
        ({"text": "<b>open", "parse_mode": "HTML"}, "can't parse entities"),
        ({"text": "📈" * 2049}, "too long"),
        ({"text": " "}, "is empty"),
        ({"text": "x", "reply_markup": _keyboard(callback_data="x" * 65)}, "BUTTON_DATA_INVALID"),
        pytest.param({}, "text is missing", marks=needs_shared),
        pytest.param({"text": "x", "colour": "red"}, "colour is unknown", marks=needs_shared),
        pytest.param({"text": "x", "disable_notification": "maybe"}, "is not Boolean", marks=needs_shared),
        pytest.param(
            {"text": "x", "reply_markup": _keyboard(data="x")}, "reply_markup is not", marks=needs_shared
        ),
    ],
)
async def test_a_bad_call_is_refused_and_recorded(fields, violation):
    async with FakeTelegram() as fake, aiohttp.ClientSession() as session:
        response = await session.post(f"{fake.url}/bot{TOKEN}/sendMessage", data={"chat_id": "1"} | fields)
    assert response.status == 400
    assert violation in fake.violations[0]
    assert fake.messages == []
