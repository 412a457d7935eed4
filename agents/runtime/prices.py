"""What a call costs, and the most that it could."""

import json
from decimal import Decimal

from agents.providers import Question, Usage
from agents.runtime.policy import Endpoint

_PRICED_AS = {"bedrock": "aws", "gemini": "google"}
_IMAGE_TOKENS = 3000  # about twice what our chart counts as


def cost(endpoint: Endpoint, usage: Usage) -> Decimal | None:
    """None for a model with no known price, which is never the same as free."""
    if usage.billed is not None:
        return usage.billed
    if endpoint.prices:
        return (endpoint.prices[0] * usage.input + endpoint.prices[1] * usage.output) / 1_000_000
    if endpoint.provider == "local":
        return None
    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=max(usage.input, usage.cache_read + usage.cache_write),
        output_tokens=usage.output,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
    )
    provider = _PRICED_AS.get(endpoint.provider, endpoint.provider)
    try:
        return genai_prices.calc_price(tokens, endpoint.model, provider_id=provider).total_price
    except LookupError:
        return None


def worst_usage(question: Question) -> Usage:
    """Assumes two bytes a token, a write of all of it to the provider's cache, and the longest answer."""
    text = question.instructions_with_schema + question.prompt
    text += "".join(json.dumps(vars(tool)) for tool in question.tools)
    text += "".join(f"{each}{each.reply.message or ''}" for each in question.rounds)
    tokens = len(text.encode()) // 2 + (_IMAGE_TOKENS if question.image else 0)
    return Usage(tokens, question.max_tokens, cache_write=tokens)
