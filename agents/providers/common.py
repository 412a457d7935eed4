"""What the two SDK clients share: limits on a reply, and how its ending and its errors are read."""

import json
import math
import os
import re
from typing import Any
from urllib.parse import urlsplit

import httpx2

from agents.providers import (
    CUT_OFF,
    HICCUP_SECONDS,
    LARGEST_REPLY,
    CallFailed,
    Completion,
    ImageRefused,
    Question,
    Usage,
)
from agents.runtime.policy import Endpoint
from market.runtime.bodies import ACCEPTED, TooLarge, take_body
from market.runtime.secrets import redact
from market.text import sanitize

_MOST_VALUES = 1000  # a reply has a few dozen, and an SDK builds an object for each on the event loop
# These think at length unless told otherwise. Older and smaller models refuse an effort setting.
_REASONING_MODELS = re.compile(
    r"gpt-[5-9](?!.*(chat|pro))|claude-[a-z]+-([5-9]|4[-.][6-9])|gemini-([3-9]|2\.5)(?!.*lite)"
)
_NO_VISION = re.compile(r"image|\bvision|multi-?modal", re.IGNORECASE)
_SECONDS = re.compile(r"[0-9]+(\.[0-9]+)?")
_RETRY_IN = re.compile(
    r"(?:retryDelay\W+|(?:retry|try again) in )([0-9]{1,6}(?:\.[0-9]+)?) ?s\b", re.IGNORECASE
)
_NO_CREDIT = re.compile(r"credit balance|usage limits", re.IGNORECASE)
_TAG = re.compile(r"<[^<>]*>")
_ENDINGS = {
    **dict.fromkeys(("stop", "end_turn", "eos", "eos_token"), ""),
    **dict.fromkeys(("length", "max_tokens"), CUT_OFF),
    "refusal": "the model refused",
    "content_filter": "the provider filtered it",
}


def client_options() -> dict[str, Any]:
    """For an SDK's HTTP client, which would otherwise read, unpack and parse a reply of any size."""
    return {"headers": ACCEPTED, "event_hooks": {"response": [_limit]}}


async def _limit(response: httpx2.Response) -> None:
    body = await take_body(response, LARGEST_REPLY)
    response.stream = httpx2.ByteStream(b"" if _has_too_many_values(body) else body)


def _has_too_many_values(body: bytes) -> bool:
    try:
        values = [json.loads(body)]
    except (ValueError, RecursionError):  # the SDK will find the same
        return False
    for value in values:  # grows as it is walked
        if isinstance(value, dict | list):
            values += value.values() if isinstance(value, dict) else value
        if len(values) > _MOST_VALUES:
            return True
    return False


def takes_effort(endpoint: Endpoint) -> bool:
    return endpoint.provider != "local" and bool(_REASONING_MODELS.search(endpoint.model))


def unreachable(endpoint: Endpoint, error: Exception) -> CallFailed | TooLarge:
    if isinstance(error.__cause__, TooLarge):  # an SDK may wrap what our response hook raised
        return error.__cause__
    sent = not type(error.__cause__).__name__.startswith("Connect")
    server = urlsplit(endpoint.url or "").netloc.rpartition("@")[2] or endpoint.provider
    return CallFailed(f"{server} cannot be reached", retry_after=HICCUP_SECONDS, maybe_billed=sent)


def ambient_headers(variable: str) -> list[str]:
    """The headers that an SDK takes from this environment variable, and would send to any address."""
    lines = os.environ.get(variable, "").split("\n")
    return [line.partition(":")[0].strip() for line in lines if ":" in line]


def completion(question: Question, text: str, usage: Usage | None, reason: str | None) -> Completion:
    """Some servers do not say why a reply ended. Then we go by its length and its last character."""
    if question.tools and reason in ("tool_calls", "tool_use"):
        return Completion(text, usage)
    if reason:
        return Completion(text, usage, _ENDINGS.get(reason.lower(), f"it ended with {sanitize(reason, 40)}"))
    if usage and usage.output >= question.max_tokens:
        return Completion(text, usage, CUT_OFF)
    closed = question.tools or text.rstrip("` \r\n").endswith("}")
    return Completion(text, usage, "" if closed else "the reply does not say that it is finished")


def _error_message(body: object) -> str:
    """The words in an error's body, which each service wraps in its own way."""
    match body:
        case [inner, *_] | {"error": str(inner) | dict(inner)} | {"message": inner} | {"detail": inner}:
            return _error_message(inner)
    return " ".join(_TAG.sub(" ", redact(body)[:2000]).split()) if isinstance(body, str) else ""


def refusal(
    endpoint: Endpoint, question: Question, status: int, body: object, retry_after: str | None = None
) -> CallFailed:
    """An error status, in words that say what to change."""
    message = _error_message(body)
    if question.image and status != 429 and _NO_VISION.search(message.replace(endpoint.model, "")):
        return ImageRefused(f"{endpoint} does not take pictures")
    # OpenRouter also answers 404 when the account's privacy settings leave no route, and says so.
    if status == 404 and not (endpoint.provider == "openrouter" and message):
        return CallFailed(f"{endpoint} is retired or not at that address. Change {endpoint.setting}")
    if status == 401:  # a 403 may be about the region or the model, so its own words are passed on
        cure = endpoint.key_setting and f". Correct {endpoint.key_setting} and restart"
        return CallFailed(f"{endpoint.provider} refused the API key{cure}")
    # With Retry-After, calls under way have reserved the credit.
    if (status == 402 and not retry_after) or (status == 400 and _NO_CREDIT.search(message)):
        return CallFailed(
            f"the {endpoint.provider} account is out of credit. Top it up, or choose another model"
        )
    temporary = status in (402, 408, 429) or status >= 500
    wait = _seconds(retry_after, body) if temporary else math.inf
    said = f": {sanitize(message, 160)}" if message else ""
    cause = f"{endpoint.provider} answered {status}{said}"
    if temporary:
        cause = f"{endpoint.provider} is {'down' if status >= 500 else 'busy'} for now (error {status}{said})"
    return CallFailed(cause, retry_after=wait, maybe_billed=status == 504)


def _seconds(retry_after: str | None, body: object) -> float:
    """The header may also give a date, which is taken as too long a wait. Gemini says it in the body."""
    if retry_after:
        return float(retry_after) if _SECONDS.fullmatch(retry_after) else math.inf
    said = _RETRY_IN.search(str(body)[:5000])
    return float(said[1]) if said else HICCUP_SECONDS
