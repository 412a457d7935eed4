"""What the owner has decided about models: who answers for each agent, and within what limits."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta, tzinfo
from decimal import Decimal
from importlib.util import find_spec
from typing import Literal

from market.errors import UserError

AGENTS = {
    "analyst": "Analyst",
    "strategist": "Strategist",
    "risk": "Risk",
    "compliance": "Compliance",
    "decision": "Decision",
    "second_look": "Second look",
    "reviewer": "Reviewer",
    "sentiment": "Sentiment",
    "filings": "Filings",
    "briefing": "Briefing",
    "reader": "Call reader",
    "assistant": "Assistant",
}
PROVIDERS = ("anthropic", "bedrock", "openai", "openrouter", "gemini", "local")

Depth = Literal["fast", "standard", "deep"]


@dataclass(frozen=True)
class Endpoint:
    """`setting` names where the model was chosen. `prices` is the owner's, in USD per million tokens."""

    provider: str
    model: str
    setting: str
    url: str | None = None
    key: str | None = field(default=None, repr=False)
    prices: tuple[Decimal, Decimal] | None = None
    region: str | None = None
    timeout: float | None = None  # seconds for one call, if not the usual
    key_setting: str = ""

    def __post_init__(self) -> None:
        if self.provider == "bedrock" and not self.region:
            raise UserError(f"{self} needs a region. Set AWS_REGION, as in us-east-1.")
        if self.provider == "bedrock" and not self.key and not find_spec("botocore"):
            raise UserError(
                f"{self} needs a key in AWS_BEARER_TOKEN_BEDROCK, or vetodesk installed with its "
                "`bedrock` extra to use your AWS credentials."
            )

    def __str__(self) -> str:
        return f"{self.provider}:{self.model}"


@dataclass(frozen=True)
class Policy:
    endpoints: Mapping[str, Endpoint]
    enabled: bool
    daily_budget: Decimal
    monthly_budget: Decimal
    zone: tzinfo
    cache_life: timedelta
    observation_life: timedelta
    analyses_per_hour: int
    max_indicators: int
    higher_timeframe: bool
    vision: bool
    depth: Depth
    language: str = ""  # of the agents' prose, if not English

    @property
    def language_rule(self) -> str:
        """To end an agent's instructions."""
        rule = "Keep field names, fixed choices and the form of numbers as they are."
        return self.language and f"\nWrite your prose in this language: {self.language}. {rule}"
