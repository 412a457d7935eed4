"""What the dialects share. A dialect is a module with `respond(exchange, request) -> (status, body)`."""

import json
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from urllib.parse import parse_qsl

from tests.fakes.exchange.engine import Refused

# On Hyperliquid the key must be an address and the secret 64 hex digits. Kraken reads those as base64.
KEY, PASSWORD = "0x" + "Fa4e" * 10, "fake-exchange-password"
SECRET = "fa4e5ec2e7" * 6 + "0001"
CREDENTIALS = {"apiKey": KEY, "secret": SECRET, "password": PASSWORD}
CHILD = 5_000_000  # added to a stop's id where triggering it makes a new order


@dataclass
class Request:
    method: str
    path: str
    query: str
    body: str
    headers: dict  # names in lower case
    host: str = ""
    action: str = ""  # place, cancel, find, trades, open, balance, ticker, candles, markets, time, ...

    @cached_property
    def params(self):
        sent = json.loads(self.body) if self.body[:1] in ("{", "[") else dict(parse_qsl(self.body))
        return dict(parse_qsl(self.query)) | (sent[0] if isinstance(sent, list) else sent)


class Routes(dict):
    """Maps "METHOD /path" to (action, handler)."""

    def __call__(self, action, *addresses):
        def register(handler):
            self.update(dict.fromkeys(addresses, (action, handler)))
            return handler

        return register

    def of(self, request):
        return self[f"{request.method} {request.path}"]


def text(number):
    return format(number if number and isinstance(number, Decimal) else Decimal(str(number or 0)), "f")


def book_sides(market, levels, names=("bids", "asks"), more=()):
    """`more` is what the venue puts after each level's price and size."""
    sides = ([[text(price), text(size), *more] for price, size in side] for side in market.book(levels))
    return dict(zip(names, sides, strict=True))


def newest_within(rows, since, until, limit):
    """Of rows that begin with their time and come oldest first, the latest few, newest first."""
    return [row for row in reversed(rows) if int(since) <= row[0] <= int(until)][: int(limit)]


def market_named(engine, name, naming, perpetual=False):
    for pair, market in engine.markets.items():
        if naming(pair) == name and pair.perpetual == perpetual:
            return market
    raise Refused("symbol")


def check_time(exchange, stamp, window=5000):
    """At most a second ahead, and `window` milliseconds behind."""
    if not -int(window) <= int(stamp) - exchange.time <= 1000:
        raise Refused("clock")
