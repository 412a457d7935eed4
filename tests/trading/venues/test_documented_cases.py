"""What the exchanges' specifications describe, and our fakes would not have sent unasked."""

from decimal import Decimal as D

import pytest

from tests.fakes.exchange.account import open_account


def amend_replies(live, action, change):
    """`change` is given each reply to `action`, to alter in place."""
    respond = live.exchange.respond

    def amended(request):
        status, reply = respond(request)
        if request.action == action:
            change(reply)
        return status, reply

    live.exchange.respond = amended


async def listed(live):
    stops = (await live.broker.open_stops([live.pair]))[live.pair]
    return [(order.trigger, order.limit) for order in [*await live.broker.open_orders(live.pair), *stops]]


async def test_a_bybit_spot_stop_carries_nothing_that_is_valid_only_on_perpetuals():
    async with open_account("bybit") as live:
        await live.protect()
    sent = live.exchange.sent("place")[1]
    assert (sent["orderFilter"], sent["triggerPrice"], sent["orderType"]) == ("tpslOrder", "95", "Market")
    assert not sent.keys() & {"triggerDirection", "reduceOnly", "triggerBy", "closeOnTrigger"}


@pytest.mark.parametrize(
    ("groups", "fee"),
    [
        ({"12": "-0.002", "13": "-0.0035"}, "0.002"),
        ({"13": "-0.0035", "14": "-0.003"}, "0.0035"),
        ({}, "0.001"),
    ],
)
async def test_okxs_fee_is_that_of_the_pairs_group_or_else_the_highest(groups, fee):
    rates = [{"groupId": group, "taker": rate} for group, rate in groups.items()]
    async with open_account("okx") as live:
        amend_replies(live, "markets", lambda reply: reply["data"][0].update(groupId="12"))
        amend_replies(live, "fee", lambda reply: reply["data"][0].update(feeGroup=rates))
        assert (await live.broker.instrument(live.pair)).fee == D(fee)


@pytest.mark.parametrize(
    "stop",
    [{"attachAlgoOrds": [{"slTriggerPx": "70", "slOrdPx": "69"}]}, {"slTriggerPx": "70", "slOrdPx": "69"}],
)
async def test_an_okx_entry_that_carries_a_stop_is_no_stop(stop):
    async with open_account("okx") as live:
        live.engine.place(live.pair, True, 1, limit=80)
        amend_replies(live, "open", lambda reply: [row.update(stop) for row in reply["data"]])
        assert await listed(live) == [(None, 80)]


@pytest.mark.parametrize(
    ("venue", "put_on_margin"),
    [
        ("okx", lambda reply: [row.update(instType="MARGIN") for row in reply["data"]]),
        ("kraken", lambda reply: [row.update(margin=True) for row in reply["result"]["open"].values()]),
        (
            "kraken",
            lambda reply: [o["descr"].update(leverage="2:1") for o in reply["result"]["open"].values()],
        ),
    ],
)
async def test_the_owners_stop_on_a_margin_position_guards_none_of_our_coins(venue, put_on_margin):
    async with open_account(venue) as live:
        await live.buy()
        live.engine.place(live.pair, False, 1, trigger=90)
        assert await listed(live) == [(90, None)] * 2
        amend_replies(live, "open", put_on_margin)
        assert await listed(live) == []
