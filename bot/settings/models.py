"""Works out each agent's model, address and key."""

from collections.abc import Mapping
from datetime import timedelta
from decimal import Decimal
from urllib.parse import urlsplit

from pydantic import SecretStr

from agents.runtime.policy import AGENTS, Endpoint, Policy
from bot.settings.loading import agents_from, given_settings
from bot.settings.schema import PREFIX, AgentSettings, Settings
from market.currencies import is_dollar
from market.errors import UserError

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_FREE = (Decimal(0), Decimal(0))

# Current, cheap, and able to read a chart. The first of each is what setup offers.
SUGGESTED = {
    "anthropic": ("claude-haiku-5-5", "claude-sonnet-5-6"),
    "openai": ("gpt-6-luna", "gpt-6.1-terra"),
    "openrouter": ("anthropic/claude-haiku-5.5", "openai/gpt-6-luna"),
    "gemini": ("gemini-3.5-flash-lite", "gemini-3.8-flash"),
}


def policy_of(settings: Settings, agents: Mapping[str, AgentSettings] | None = None) -> Policy:
    own = agents or agents_from(given_settings())
    endpoints = {name: endpoint_of(settings, name, own[name]) for name in AGENTS if settings.agents_enabled}
    monthly = settings.monthly_budget_usd
    return Policy(
        endpoints={name: endpoint for name, endpoint in endpoints.items() if endpoint},
        enabled=settings.agents_enabled,
        daily_budget=settings.daily_budget_usd,
        monthly_budget=_usual_monthly_budget(settings) if monthly is None else monthly,
        zone=settings.timezone,
        cache_life=timedelta(seconds=settings.cache_ttl_seconds),
        observation_life=timedelta(seconds=settings.observation_ttl_seconds),
        analyses_per_hour=settings.analyses_per_hour,
        max_indicators=settings.max_indicators,
        higher_timeframe=settings.higher_timeframe,
        vision=settings.vision,
        depth=settings.depth,
        language=settings.language,
    )


def _usual_monthly_budget(settings: Settings) -> Decimal:
    """In USD: 1% of the capital, where that is counted in something near a dollar."""
    if is_dollar(settings.currency) or settings.currency in ("EUR", "GBP", "CHF"):
        return min(settings.capital / 100, Decimal(100))
    return Decimal(10)


def _key_setting(provider: str) -> str:
    return {"bedrock": "AWS_BEARER_TOKEN_BEDROCK", "local": ""}.get(provider, f"{provider.upper()}_API_KEY")


def endpoint_of(settings: Settings, agent: str, own: AgentSettings) -> Endpoint | None:
    """None without a model: a key that happens to be in the environment never causes spending."""
    if (chosen := own.model or settings.model) is None:
        return None
    provider, _, model = chosen.partition(":")
    shared: dict[str, tuple[str | None, SecretStr | None]] = {
        "anthropic": (settings.anthropic_base_url or "https://api.anthropic.com", settings.anthropic_api_key),
        "bedrock": (None, settings.bedrock_api_key),
        "openai": (settings.openai_base_url or "https://api.openai.com/v1", settings.openai_api_key),
        "openrouter": ("https://openrouter.ai/api/v1", settings.openrouter_api_key),
        "gemini": ("https://generativelanguage.googleapis.com/v1beta/openai/", settings.gemini_api_key),
        "local": (settings.local_url, None),
    }
    url, secret = shared[provider]
    # A shared key goes only to its provider: an agent with its own address inherits none.
    url, secret = (own.base_url, own.api_key) if own.base_url else (url, own.api_key or secret)
    if secret is None and not own.base_url and provider not in ("local", "bedrock"):
        raise UserError(f"{chosen} needs a key. Set {_key_setting(provider)}.")
    free = provider == "local" and urlsplit(url or "").hostname in _LOOPBACK
    return Endpoint(
        provider=provider,
        model=model,
        setting=f"{PREFIX}{agent.upper()}_MODEL" if own.model else f"{PREFIX}MODEL",
        url=url,
        key=secret.get_secret_value() if secret else "none" if own.base_url else None,
        prices=settings.model_prices.get(chosen, _FREE if free else None),
        region=settings.aws_region,
        timeout=settings.local_timeout_seconds if provider == "local" else None,
        key_setting=f"{PREFIX}{agent.upper()}_API_KEY"
        if own.api_key or own.base_url
        else _key_setting(provider),
    )
