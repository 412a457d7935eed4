"""Plays a drill's recording back through today's adapter and ccxt, with no exchange."""

import json
from datetime import datetime

from pydantic import TypeAdapter

from bot.drill.recording import outcome, sent
from market.clock import ManualClock
from market.data.exchange import errors
from market.errors import Unavailable
from market.pairs import Pair
from tests.fakes.exchange import CREDENTIALS
from trading.broker import OutcomeUnknown
from trading.model.order import Order
from trading.venues import open_venue

_ORDERS = TypeAdapter(list[Order])


class _NoPrices:
    async def quote(self, pair):
        raise Unavailable("prices are not recorded")


class _Everything:
    def __contains__(self, key):
        return True


async def differences(recording):
    """Each request that the adapter now sends otherwise, and each reply that it now reads otherwise."""
    pair, clock, found, waiting = Pair.parse(recording["pair"]), ManualClock(None), [], []
    clock.time = datetime.fromisoformat(recording["calls"][0]["at"])
    options = {"credentials": CREDENTIALS, "testnet": recording["testnet"]}
    broker = open_venue(recording["exchange"], [pair], _NoPrices(), clock, **options)
    client = broker.client

    async def fetch(url, method="GET", headers=None, body=None):
        request = sent(method, url, body or "")
        then = next((each for each in waiting if request.items() <= each.items()), None)
        if then is None:
            found.append(f"sends {request}, which was not recorded")
        else:
            waiting.remove(then)
        if then is None or then["status"] is None:
            raise errors.RequestTimeout(url)
        text = json.dumps(then["reply"], separators=(",", ":"))
        reply = client.parse_json(text)
        client.handle_errors(then["status"], "", url, method, {}, text, reply, headers, body)
        client.handle_http_status_code(then["status"], "", url, method, text)
        return reply

    async def nothing(*arguments):
        """What comes before an entry reads the account, and is not recorded."""

    client.set_markets([recording["market"]])
    client.fetch, client.enableRateLimit, client.lists_perpetuals = fetch, False, True
    broker._admit = broker._venue.prepare = nothing
    broker.pauses = (0,) * len(broker.pauses)
    try:
        for call in recording["calls"]:
            clock.time, waiting[:] = datetime.fromisoformat(call["at"]), call["requests"]
            try:
                result = await getattr(broker, call["call"])(
                    *_ORDERS.validate_python(call["orders"]) or [[pair]]
                )
            except OutcomeUnknown as error:
                result = error
            if (read := outcome(result, _Everything())) != call["outcome"]:
                found.append(f"{call['call']} gives {read}, and gave {call['outcome']}")
            found += [f"no longer sends {each['method']} {each['path']}" for each in waiting]
    finally:
        await broker.close()
    return found
