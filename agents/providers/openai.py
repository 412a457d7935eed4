"""OpenAI, and the services that speak its API: OpenRouter, Gemini and local servers."""

from base64 import b64encode
from typing import Any

import openai

from agents.policy import Endpoint
from agents.providers import CallFailed, Completion, Question, Usage, refusal

_UNFINISHED = {"length": "it was cut off at the token limit", "content_filter": "the provider filtered it"}


class Client:
    def __init__(self, endpoint: Endpoint) -> None:
        # A key is always passed, or the SDK would send whichever one the environment holds.
        self._sdk = openai.AsyncOpenAI(api_key=endpoint.key or "none", base_url=endpoint.url, max_retries=0)
        self._completions = self._sdk.chat.completions

    async def complete(self, endpoint: Endpoint, question: Question) -> Completion:
        content: Any = question.prompt
        if question.image:
            image = {"url": f"data:image/png;base64,{b64encode(question.image).decode()}"}
            content = [{"type": "image_url", "image_url": image}, {"type": "text", "text": question.prompt}]
        limit = "max_completion_tokens" if endpoint.provider == "openai" else "max_tokens"
        options: dict[str, Any] = {limit: question.max_tokens}
        if endpoint.provider == "openrouter":  # some of its routes would ignore the schema
            options["extra_body"] = {"provider": {"require_parameters": True}}
        try:
            reply = await self._completions.create(
                model=endpoint.model,
                messages=[
                    {"role": "system", "content": question.instructions},
                    {"role": "user", "content": content},
                ],
                response_format={
                    "type": "json_schema",
                    "json_schema": {
                        "name": question.schema["title"],
                        "schema": question.schema,
                        "strict": True,
                    },
                },
                **options,
            )
        except openai.APIStatusError as error:
            wait = error.response.headers.get("retry-after")
            raise refusal(endpoint, error.status_code, error.message, wait) from error
        except openai.APIError as error:
            raise CallFailed(f"{endpoint.provider} cannot be reached", retry_after=0.5) from error

        usage = None
        if used := reply.usage:
            cached = used.prompt_tokens_details
            # Gateways often leave thinking out of completion_tokens.
            output = max(used.completion_tokens, (used.total_tokens or 0) - used.prompt_tokens)
            read, written = (cached.cached_tokens, cached.cache_write_tokens) if cached else (0, 0)
            usage = Usage(used.prompt_tokens, output, read or 0, written or 0)
        if not reply.choices:
            return Completion("", usage, "the reply was empty")
        choice = reply.choices[0]
        if choice.message.refusal:
            return Completion(choice.message.refusal, usage, "the model refused")
        unfinished = _UNFINISHED.get(choice.finish_reason, f"it ended with {choice.finish_reason}")
        return Completion(
            choice.message.content or "", usage, "" if choice.finish_reason == "stop" else unfinished
        )

    async def close(self) -> None:
        await self._sdk.close()
