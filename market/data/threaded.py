"""Runs a ccxt call whose reply is slow to parse on a thread, so that no price or order waits for it."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


async def on_thread(client: Any, work: Callable[[Any], Coroutine[Any, Any, T]]) -> T:
    """`work` gets a blank client of the same exchange, which sends through `client` and keeps its pace."""
    loop = asyncio.get_running_loop()

    async def request(*arguments: Any, **options: Any) -> Any:
        sent = asyncio.run_coroutine_threadsafe(client.request(*arguments, **options), loop)
        return await asyncio.wrap_future(sent)

    def run() -> T:
        other = type(client)({})
        other.request = request
        return asyncio.run(work(other))

    return await asyncio.to_thread(run)
