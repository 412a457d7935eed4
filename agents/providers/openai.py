"""OpenAI, and the services that speak its API: OpenRouter, Gemini and local servers."""

import json
import os
import re
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import replace
from secrets import token_hex
from typing import Any

import openai
from openai.types import CompletionUsage
from openai.types.chat import ChatCompletionMessage

from agents.providers import Completion, Question, Round, ToolCall, Usage, common
from agents.runtime.policy import Endpoint
from market.pairs import exact

_CHARGES_TO_CACHE = re.compile(r"gpt-(5\.[6-9]|[6-9])")
_TOOLS_BAR_THINKING = re.compile(r"gpt-(5\.[2-9]|[6-9])")  # on Chat Completions, at OpenAI itself
# Unless told, Ollama samples at 1.0 whatever the model's own setting, and a small model miscopies figures.
_LOCAL_TEMPERATURE = 0.3
_SENT_BACK = ("tool_calls", "reasoning_details", "reasoning_content")


class Client:
    def __init__(self, endpoint: Endpoint) -> None:
        # A key is always passed, or the SDK would send whichever one the environment holds.
        key = endpoint.key or "none"
        headers: dict[str, Any] = {}
        usual_url = os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1"
        if (endpoint.provider, endpoint.url) != ("openai", usual_url):
            # The SDK reads these from the environment too, whatever the address.
            custom = common.ambient_headers("OPENAI_CUSTOM_HEADERS")
            ambient = ("OpenAI-Organization", "OpenAI-Project", *custom)
            headers = dict.fromkeys(ambient, openai.omit) | {"Authorization": f"Bearer {key}"}
        self._sdk = openai.AsyncOpenAI(
            api_key=key,
            base_url=endpoint.url,
            max_retries=0,
            timeout=None,  # `Models.complete` has the limit
            default_headers=headers,
            http_client=openai.DefaultAsyncHttpxClient(**common.client_options()),
        )
        self._completions = self._sdk.chat.completions  # loaded here, off the event loop

    async def complete(self, endpoint: Endpoint, question: Question) -> Completion:
        content: Any = question.prompt
        if question.image:
            image = {"url": f"data:{question.image_type};base64,{b64encode(question.image).decode()}"}
            content = [{"type": "image_url", "image_url": image}, {"type": "text", "text": question.prompt}]
        system, schema = question.instructions, question.schema
        # A local server enforces the schema without showing it to the model.
        if endpoint.provider == "local" and not question.tools:
            system, schema = question.instructions_with_schema, _bounded(schema)
        elif endpoint.provider == "openrouter" and not question.tools:  # and some routes here ignore it
            system = question.instructions_with_schema
        shape: Any = {"name": schema.get("title"), "schema": schema, "strict": True}
        tools: list[Any] = [{"type": "function", "function": vars(tool)} for tool in question.tools]
        try:
            reply = await self._completions.create(
                model=endpoint.model,
                messages=[
                    {"role": "system", "content": system},
                    {"role": "user", "content": content},
                    *_messages(question.rounds),
                ],
                response_format=openai.omit if tools else {"type": "json_schema", "json_schema": shape},
                tools=tools or openai.omit,
                tool_choice=openai.omit if question.may_call else "none",
                extra_body=_options(endpoint, question),
            )
        except openai.APIStatusError as error:
            wait = error.response.headers.get("retry-after")
            if "insufficient_quota" in (error.code, error.type):  # out of credit, though it comes as a 429
                raise common.refusal(endpoint, question, 402, error.body) from error
            raise common.refusal(endpoint, question, error.status_code, error.body, wait) from error
        except openai.APIError as error:
            raise common.unreachable(endpoint, error) from error

        usage = _usage(endpoint, reply.usage)
        choice = reply.choices[0] if reply.choices else None
        # Gateways send errors with status 200, and inside the choice once the model has begun.
        if fault := getattr(reply, "error", None) or getattr(choice, "error", None):
            code = fault.get("code") if isinstance(fault, dict) else 200
            failure = common.refusal(endpoint, question, code if isinstance(code, int) else 502, fault)
            failure.maybe_billed |= bool(usage or choice)
            raise failure
        if choice is None:
            return Completion("", usage, "the reply was empty")
        if choice.message.refusal:
            return Completion(choice.message.refusal, usage, "the model refused")
        said = common.completion(question, _text(choice.message.content), usage, choice.finish_reason)
        return _with_calls(said, choice.message) if tools and choice.message.tool_calls else said

    async def close(self) -> None:
        await self._sdk.close()


def _with_calls(said: Completion, message: ChatCompletionMessage) -> Completion:
    sent: dict[str, Any] = message.to_dict(warnings=False)
    calls = []
    for call in sent["tool_calls"]:
        # Some servers give no id, and some give the arguments as an object.
        call["id"], function = str(call.get("id") or f"call_{token_hex(6)}"), call["function"]
        if not isinstance(arguments := function.get("arguments") or "{}", str):
            arguments = json.dumps(arguments)
        function["arguments"] = arguments
        calls.append(ToolCall(call["id"], str(function["name"]), arguments))
    kept = {name: sent[name] for name in _SENT_BACK if sent.get(name)}
    return replace(
        said, calls=tuple(calls), message={"role": "assistant", "content": said.text or None, **kept}
    )


def _messages(rounds: tuple[Round, ...]) -> Iterator[Any]:
    for each in rounds:
        yield each.reply.as_message
        for call, result in each.answered_calls:
            yield {"role": "tool", "tool_call_id": call.id, "content": result.text}
        if each.correction:
            yield {"role": "user", "content": each.correction}


def _text(content: str | list[dict[str, Any]] | None) -> str:
    """Some services answer in parts, with the model's thinking among them."""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part["type"] == "text")
    return content or ""


def _bounded(node: dict[str, Any]) -> dict[str, Any]:
    """A small model can repeat itself inside a string or a list until its time is up."""
    if "properties" in node:
        return node | {"properties": {name: _bounded(field) for name, field in node["properties"].items()}}
    if "items" in node:
        return node | {"items": _bounded(node["items"]), "maxItems": 10}
    return node | {"maxLength": 1200} if node == {"type": "string"} else node


def _options(endpoint: Endpoint, question: Question) -> dict[str, object]:
    limit = "max_completion_tokens" if endpoint.provider == "openai" else "max_tokens"
    options: dict[str, object] = {limit: question.max_tokens}
    if endpoint.provider == "local":
        options["temperature"] = _LOCAL_TEMPERATURE
    elif endpoint.provider == "openrouter":
        options["provider"] = {"require_parameters": True}  # some of its routes would ignore the schema
        if common.takes_effort(endpoint):
            options["reasoning"] = {"effort": question.effort}
    elif question.tools and endpoint.provider == "openai" and _TOOLS_BAR_THINKING.match(endpoint.model):
        options["reasoning_effort"] = "none"
    elif common.takes_effort(endpoint):
        options["reasoning_effort"] = question.effort
    if endpoint.provider == "openai" and _CHARGES_TO_CACHE.match(endpoint.model):
        # A cache write costs extra and lasts half an hour, and our calls are hours apart.
        options["prompt_cache_options"] = {"mode": "explicit"}
    return options


def _usage(endpoint: Endpoint, used: CompletionUsage | None) -> Usage | None:
    if used is None or None in (used.prompt_tokens, used.completion_tokens):
        return None
    # Gateways often leave thinking out of completion_tokens.
    output = max(used.completion_tokens, (used.total_tokens or 0) - used.prompt_tokens)
    cached, extra, billed = used.prompt_tokens_details, used.model_extra or {}, None
    read, written = (cached.cached_tokens, cached.cache_write_tokens) if cached else (0, 0)
    if endpoint.provider == "openrouter" and extra.get("cost") is not None:
        billed = exact(extra["cost"])
        if extra.get("is_byok"):  # with the owner's own provider key, `cost` is only OpenRouter's fee
            upstream = (extra.get("cost_details") or {}).get("upstream_inference_cost")
            billed = None if upstream is None else billed + exact(upstream)
    return Usage(used.prompt_tokens, output, read or 0, written or 0, billed)
