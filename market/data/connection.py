"""Public requests to an exchange, whose every failure becomes `Unavailable`."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

from market.data.exchange import Client, errors, explain, load_markets
from market.errors import Unavailable
from market.pairs import Pair


class Connection:
    """`fault` is why the exchange last failed, until a request works again."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self.fault = ""

    async def load(self, pair: Pair) -> None:
        try:
            await load_markets(self.client, pair)
        except Exception as error:
            raise self._failed(error) from error

    async def load_listed(self, pair: Pair) -> None:
        await self.load(pair)
        if str(pair) not in self.client.markets:
            raise Unavailable(f"{self.client.id} does not trade {pair}")

    async def ask(self, request: Callable[..., Awaitable[Any]], *args: object) -> Any:
        with self.asking():
            return await request(*args)

    @contextmanager
    def asking(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # a garbled reply surfaces from ccxt as any kind of error
            raise self._failed(error) from error
        self.fault = ""

    def _failed(self, error: Exception) -> Unavailable:
        if not isinstance(error, errors.BadRequest):  # one pair's fault says nothing of the exchange
            self.fault = explain(error)
        return Unavailable(explain(error))
