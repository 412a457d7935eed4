"""Anthropic, directly or through Amazon Bedrock."""

import json
import os
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import anthropic

from agents.providers import CallFailed, Completion, Question, Round, ToolCall, Usage, common
from agents.runtime.policy import Endpoint


class Client:
    def __init__(self, endpoint: Endpoint) -> None:
        usual_url = os.environ.get("ANTHROPIC_BASE_URL") or "https://api.anthropic.com"
        headers: dict[str, Any] = {}
        if (endpoint.provider, endpoint.url) != ("anthropic", usual_url):
            # The environment's headers are meant for its own address, and may hold a key.
            headers = dict.fromkeys(common.ambient_headers("ANTHROPIC_CUSTOM_HEADERS"), anthropic.omit)
            headers |= {"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}
        self._credential_errors: tuple[type[Exception], ...] = ()
        if endpoint.provider == "bedrock" and not endpoint.key:
            from botocore.exceptions import BotoCoreError, ClientError  # type: ignore[import-untyped]

            self._credential_errors = (BotoCoreError, ClientError, RuntimeError)
        http = anthropic.DefaultAsyncHttpxClient(**common.client_options())
        options: dict[str, Any] = {"max_retries": 0, "default_headers": headers, "http_client": http}
        self._sdk: anthropic.AsyncAnthropic | anthropic.AsyncAnthropicBedrock
        if endpoint.provider == "bedrock":
            self._sdk = anthropic.AsyncAnthropicBedrock(
                api_key=endpoint.key, base_url=endpoint.url, aws_region=endpoint.region, **options
            )
        else:
            # A key is always passed, or the SDK would look for credentials of its own.
            self._sdk = anthropic.AsyncAnthropic(
                api_key=endpoint.key or "none", base_url=endpoint.url, **options
            )
        self._messages = self._sdk.messages  # loaded here, off the event loop

    async def complete(self, endpoint: Endpoint, question: Question) -> Completion:
        content: list[Any] = [{"type": "text", "text": question.prompt}]
        if question.image:
            data = b64encode(question.image).decode()
            source = {"type": "base64", "media_type": question.image_type, "data": data}
            content.insert(0, {"type": "image", "source": source})
        # Bedrock refuses a schema for its newer models, so there it is asked for in words.
        in_words = endpoint.provider == "bedrock" and not question.tools
        output: Any = {}
        if not (in_words or question.tools):
            output["format"] = {"type": "json_schema", "schema": question.schema}
        if common.takes_effort(endpoint):
            output["effort"] = question.effort
        tools: list[Any] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in question.tools
        ]
        try:
            reply = await self._messages.create(
                model=endpoint.model,
                max_tokens=question.max_tokens,
                system=question.instructions_with_schema if in_words else question.instructions,
                messages=[{"role": "user", "content": content}, *_messages(question.rounds)],
                tools=tools or anthropic.omit,
                tool_choice=anthropic.omit if question.may_call else {"type": "none"},
                output_config=output or anthropic.omit,
            )
        except anthropic.APIStatusError as error:
            wait = error.response.headers.get("retry-after")
            raise common.refusal(endpoint, question, error.status_code, error.body, wait) from error
        except anthropic.APIError as error:
            raise common.unreachable(endpoint, error) from error
        except self._credential_errors as error:
            raise CallFailed(
                "AWS credentials are missing or expired. Sign in again, or set AWS_BEARER_TOKEN_BEDROCK"
            ) from error

        text = "".join(block.text for block in reply.content if block.type == "text")
        said = common.completion(question, text, _usage(reply.usage), reply.stop_reason)
        uses = [block for block in reply.content if block.type == "tool_use"]
        if not (question.tools and uses):
            return said
        calls = tuple(ToolCall(str(use.id), str(use.name), json.dumps(use.input)) for use in uses)
        # The service may send a blank text block, but refuses to take one.
        blocks = [block.to_dict() for block in reply.content if block.type != "text" or block.text.strip()]
        return replace(said, calls=calls, message={"role": "assistant", "content": blocks})

    async def close(self) -> None:
        await self._sdk.close()


def _messages(rounds: tuple[Round, ...]) -> Iterator[Any]:
    for each in rounds:
        results = [
            {"type": "tool_result", "tool_use_id": call.id, "content": result.text, "is_error": result.failed}
            for call, result in each.answered_calls
        ]
        yield from (each.reply.as_message, {"role": "user", "content": results or each.correction})


def _usage(used: anthropic.types.Usage | None) -> Usage | None:
    if used is None or None in (used.input_tokens, used.output_tokens):
        return None
    read, written = used.cache_read_input_tokens or 0, used.cache_creation_input_tokens or 0
    return Usage(used.input_tokens + read + written, used.output_tokens, read, written)
