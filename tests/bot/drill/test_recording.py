"""What a recording keeps, and what a replay notices."""

import json
from pathlib import Path

import pytest

from bot.drill.scrubbing import scrub_reply, scrub_request
from market.runtime.secrets import conceal
from tests.bot.drill.replay import differences
from tests.bot.drill.rig import everywhere
from tests.fakes.exchange import KEY, PASSWORD, SECRET

KEPT = sorted((Path(__file__).parent / "recordings").glob("*.json"))
WALLET = "0x" + "ab12" * 10
PRIVATE = {
    "uid": 918273645,
    "user": WALLET,
    "balance": "4321.99",
    "new": {"price": "4321.99", "code": 918273645},
}


def with_private_fields(reply):
    """In every row of an order or a trade, and around them."""
    if isinstance(reply, list):
        return list(map(with_private_fields, reply))
    if not isinstance(reply, dict):
        return reply
    named = any("id" in name.lower() or name in ("code", "retCode", "error") for name in reply)
    return {name: with_private_fields(value) for name, value in reply.items()} | (PRIVATE if named else {})


@everywhere
async def test_fields_that_an_exchange_adds_and_the_requests_credentials_stay_out(rig):
    respond = rig.exchange.respond

    def revealing(request):
        status, body = respond(request)
        about_orders = request.action in ("place", "find", "trades", "open", "amend", "cancel")
        return status, with_private_fields(body) if about_orders else body

    rig.exchange.respond = revealing
    assert (await rig.run()).passed
    text, sent = json.dumps(rig.recording).lower(), rig.exchange.requests
    signatures = [str(r.params["signature"]) for r in sent if "signature" in r.params]
    signatures += [value for r in sent for name, value in r.headers.items() if name.endswith("sign")]
    hidden = (KEY, SECRET, PASSWORD, WALLET, "918273645", "4321.99", '"signature"', '"nonce"', *signatures)
    assert signatures and [each for each in hidden if each.lower() in text] == []


def test_an_amount_is_kept_only_beside_one_of_the_drills_ids():
    ours, theirs = ({"orderId": number, "qty": "7"} for number in (7, 8))
    assert scrub_reply({"qty": "9", "list": [ours, theirs], "order": theirs}, {"7"}) == {
        "list": [ours],
        "order": {},
    }
    assert scrub_reply({"open": {"O7": {"vol": "1"}, "O8": {"vol": "2"}}}, {"O7"}) == {
        "open": {"O7": {"vol": "1"}}
    }


def test_messages_lose_their_numbers_addresses_and_secrets():
    conceal("hidden-words")
    said = f"Wallet {WALLET} of a@b.c at 10.1.2.3 has 12.50, key hidden-words"
    assert scrub_reply({"code": -2010, "msg": said}, ()) == {
        "code": -2010,
        "msg": "Wallet # of # at # has # key [secret]",
    }
    assert scrub_request({"symbol": "hidden-words", "signature": {"r": "1"}, "user": WALLET}) == {
        "symbol": "#"
    }


async def test_a_replay_notices_a_changed_request_and_a_changed_reading(rig, monkeypatch):
    await rig.run()
    with monkeypatch.context() as patch:
        patch.setattr("trading.venues.binance.Binance.fired", lambda venue, stop: [stop["id"]])
        assert "'triggered'" in str(await differences(rig.recording))
    monkeypatch.setattr("trading.venues.binance.Binance.params", lambda venue, order: {})
    assert "which was not recorded" in str(await differences(rig.recording))


if KEPT:  # those of real accounts, once somebody has added one

    @pytest.mark.parametrize("path", KEPT, ids=lambda path: path.name)
    async def test_a_kept_recording_replays(path):
        assert await differences(json.loads(path.read_text())) == []
