"""A fake exchange: one matching engine with its own books, spoken to in each venue's wire format."""

from tests.fakes.exchange.engine import Engine, Refused
from tests.fakes.exchange.server import FakeExchange
from tests.fakes.exchange.wire import CREDENTIALS, KEY, PASSWORD, SECRET

__all__ = ["CREDENTIALS", "KEY", "PASSWORD", "SECRET", "Engine", "FakeExchange", "Refused"]
