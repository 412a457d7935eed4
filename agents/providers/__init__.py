"""One question to one model, whichever SDK carries it."""

import asyncio
import importlib
from dataclasses import dataclass
from typing import Any, Protocol

from agents.policy import Endpoint
from market.text import outside

TIMEOUT_SECONDS = 90.0


@dataclass(frozen=True)
class Question:
    instructions: str
    prompt: str
    schema: dict[str, Any]
    max_tokens: int
    image: bytes | None = None


@dataclass(frozen=True)
class Usage:
    """`input` includes the tokens read from and written to the provider's cache."""

    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0


@dataclass(frozen=True)
class Completion:
    """`unfinished` says why the text must not be taken as an answer."""

    text: str
    usage: Usage | None
    unfinished: str = ""


class CallFailed(Exception):
    def __init__(self, cause: str, *, retry_after: float | None = None, maybe_billed: bool = False) -> None:
        super().__init__(cause)
        self.retry_after, self.maybe_billed = retry_after, maybe_billed


def refusal(endpoint: Endpoint, status: int, message: str, retry_after: str | None) -> CallFailed:
    """An error status, in words that say what to change."""
    if status == 404:
        return CallFailed(f"{endpoint} was not found; it may be retired. Change {endpoint.setting}")
    if status in (401, 403):
        return CallFailed(f"{endpoint.provider} refused the API key")
    if status == 402 or "insufficient_quota" in message:
        return CallFailed(f"the {endpoint.provider} account is out of credit")
    wait = None
    if status in (408, 429) or status >= 500:
        wait = float(retry_after) if retry_after and retry_after.isdecimal() else 0.5
    return CallFailed(f"{endpoint.provider} answered {status}: {outside(message, 160)}", retry_after=wait)


class Client(Protocol):
    async def complete(self, endpoint: Endpoint, question: Question) -> Completion: ...

    async def close(self) -> None: ...


class Models:
    """Loads each SDK when it is first needed, off the event loop."""

    def __init__(self) -> None:
        self._clients: dict[tuple[str, str | None, str | None], Client] = {}
        self._connecting = asyncio.Lock()

    async def client(self, endpoint: Endpoint) -> Client:
        address = (endpoint.provider, endpoint.url, endpoint.key)
        async with self._connecting:
            if address not in self._clients:
                self._clients[address] = await asyncio.to_thread(_connect, endpoint)
        return self._clients[address]

    async def complete(self, endpoint: Endpoint, question: Question) -> Completion:
        client = await self.client(endpoint)
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                return await client.complete(endpoint, question)
        except TimeoutError:
            raise CallFailed(
                f"{endpoint} gave no answer in {TIMEOUT_SECONDS:g} s", maybe_billed=True
            ) from None
        except (AttributeError, TypeError, ValueError) as error:
            # The SDKs pass on whatever came with status 200, an HTML page included.
            raise CallFailed(f"{endpoint} sent something that is not a reply", maybe_billed=True) from error

    async def close(self) -> None:
        for client in self._clients.values():
            await client.close()


def _connect(endpoint: Endpoint) -> Client:
    sdk = "anthropic" if endpoint.provider in ("anthropic", "bedrock") else "openai"
    client: Client = importlib.import_module(f"{__name__}.{sdk}").Client(endpoint)
    return client
