"""One question to one model, whichever SDK carries it."""

import asyncio
import importlib
import json
import math
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Literal, Protocol

from agents.runtime.policy import Endpoint
from market.runtime.bodies import TooLarge

TIMEOUT_SECONDS = 90.0
HICCUP_SECONDS = 0.5  # the wait after a failure for which the provider names none
LARGEST_REPLY = 1_000_000  # bytes: ten times the longest answer, with its thinking
MOST_AT_ONCE = 6  # calls to one provider: three cards' first step, and well inside a new account's limits
CUT_OFF = "it was cut off at the token limit"
_IMPOSSIBLE = 10**8  # tokens or dollars for one call


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class ToolCall:
    """`arguments` is JSON as the model wrote it, and may be broken."""

    id: str
    name: str
    arguments: str


@dataclass(frozen=True)
class ToolResult:
    text: str
    failed: bool = False


@dataclass(frozen=True)
class Round:
    """A reply of the model's, and ours: a result for each of its calls, or else a `correction`."""

    reply: "Completion"
    results: tuple[ToolResult, ...] = ()
    correction: str = ""

    @property
    def answered_calls(self) -> list[tuple[ToolCall, ToolResult]]:
        return list(zip(self.reply.calls, self.results, strict=True))

    def __str__(self) -> str:
        return "\n".join((str(self.reply), *(result.text for result in self.results), self.correction))


@dataclass(frozen=True)
class Question:
    """With `tools` it has no schema. It is answered in words, or with calls while `may_call` holds."""

    instructions: str
    prompt: str
    schema: dict[str, Any]
    max_tokens: int
    image: bytes | None = None
    effort: Literal["low", "medium"] = "low"
    tools: tuple[ToolSpec, ...] = ()
    rounds: tuple[Round, ...] = ()
    may_call: bool = True

    @property
    def transcript(self) -> str:
        return "\n\n".join((self.instructions, self.prompt, *map(str, self.rounds)))

    @property
    def image_type(self) -> str:
        """Our charts are PNG, and Telegram's photos JPEG. A provider may refuse a misnamed one."""
        return "image/jpeg" if self.image and self.image.startswith(b"\xff\xd8") else "image/png"

    @property
    def instructions_with_schema(self) -> str:
        """For a service that does not show the model its schema."""
        return f"{self.instructions}\nAnswer with one JSON object of this schema: {json.dumps(self.schema)}"


@dataclass(frozen=True)
class Usage:
    """`input` includes the tokens read from and written to the provider's cache.

    `billed` is the price in USD, where the provider states it.
    """

    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0
    billed: Decimal | None = None

    @property
    def credible(self) -> bool:
        """Some gateways report zeros, which must not make a call free."""
        figures = (self.input, self.output, self.cache_read, self.cache_write)
        counted = all(type(tokens) is int and 0 <= tokens < _IMPOSSIBLE for tokens in figures)
        return counted and self.input > 0 and 0 <= (self.billed or 0) < _IMPOSSIBLE


@dataclass(frozen=True)
class Completion:
    """`unfinished` says why the text must not be taken as an answer.

    `message` is a reply with `calls` in its service's own form. It goes back as it came, since the
    services sign the thinking that is in it.
    """

    text: str
    usage: Usage | None
    unfinished: str = ""
    calls: tuple[ToolCall, ...] = ()
    message: dict[str, Any] | None = None

    @property
    def as_message(self) -> dict[str, Any]:
        return self.message or {"role": "assistant", "content": self.text.strip() or "(no answer)"}

    def __str__(self) -> str:
        calls = (f"{call.name}({call.arguments})" for call in self.calls)
        return _storable("\n".join(filter(None, (self.text, *calls))))


class CallFailed(Exception):
    """`retry_after` is in seconds, and infinite if asking again would not help."""

    def __init__(self, cause: str, *, retry_after: float = math.inf, maybe_billed: bool = False) -> None:
        super().__init__(cause)
        self.retry_after, self.maybe_billed = retry_after, maybe_billed


class ImageRefused(CallFailed):
    """The same question may be answered without its picture."""


class Client(Protocol):
    async def complete(self, endpoint: Endpoint, question: Question) -> Completion: ...

    async def close(self) -> None: ...


class Models:
    """Loads each SDK when it is first needed, off the event loop."""

    def __init__(self) -> None:
        self._clients: dict[tuple[str, str | None, str | None], Client] = {}
        self._connecting = asyncio.Lock()
        self._slots: dict[str, asyncio.Semaphore] = {}

    def slot(self, endpoint: Endpoint) -> asyncio.Semaphore:
        """Take it before reserving a call's cost, so that calls which are waiting reserve nothing.

        A local server answers one call at a time, and the others would use up their time limit in its queue.
        """
        name, most = (
            (endpoint.url or "", 1) if endpoint.provider == "local" else (endpoint.provider, MOST_AT_ONCE)
        )
        return self._slots.setdefault(name, asyncio.Semaphore(most))

    async def client(self, endpoint: Endpoint) -> Client:
        address = (endpoint.provider, endpoint.url, endpoint.key)
        async with self._connecting:
            if address not in self._clients:
                self._clients[address] = await asyncio.to_thread(_connect, endpoint)
        return self._clients[address]

    async def complete(self, endpoint: Endpoint, question: Question) -> Completion:
        client, seconds = await self.client(endpoint), endpoint.timeout or TIMEOUT_SECONDS
        try:
            async with asyncio.timeout(seconds):
                reply = await client.complete(endpoint, question)
            usage = reply.usage if reply.usage and reply.usage.credible else None
            return replace(reply, text=_storable(reply.text), usage=usage)
        except TimeoutError:
            cause = f"{endpoint} gave no answer in {seconds:g} s"
            cure = ". Raise VETODESK_LOCAL_TIMEOUT_SECONDS" if endpoint.timeout else ""
            raise CallFailed(cause + cure, maybe_billed=True) from None
        except TooLarge:
            cause = f"{endpoint} sent a reply of more than {LARGEST_REPLY / 1e6:g} MB"
            raise CallFailed(cause, maybe_billed=True) from None
        except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
            # The SDKs pass on whatever came with status 200, an HTML page included.
            raise CallFailed(f"{endpoint} sent something that is not a reply", maybe_billed=True) from error

    async def close(self) -> None:
        for client in self._clients.values():
            await client.close()


def _storable(text: str) -> str:
    """JSON can carry half of a surrogate pair, which cannot be stored."""
    return text.encode(errors="replace").decode()


def _connect(endpoint: Endpoint) -> Client:
    sdk = "anthropic" if endpoint.provider in ("anthropic", "bedrock") else "openai"
    client: Client = importlib.import_module(f"{__name__}.{sdk}").Client(endpoint)
    return client
