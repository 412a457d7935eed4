"""The settings as they were read at start, and what they become under the chat's changes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import time
from decimal import Decimal
from typing import Any, Self

from agents.runtime.policy import AGENTS, Policy
from bot.settings.loading import agents_from, given_settings, value_of
from bot.settings.models import policy_of
from bot.settings.pair_list import PairList
from bot.settings.schema import AgentSettings, Settings
from market.errors import UserError
from market.pairs import Pair
from market.text import plain

UNSET = "unset"
AGENT_MODELS = {f"{agent}_model": agent for agent in AGENTS}


@dataclass(frozen=True)
class Baseline:
    """Held for the whole run, so that a change from the chat never picks up a half-edited `.env`."""

    settings: Settings
    agents: Mapping[str, AgentSettings]

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings, agents_from(given_settings()))

    def text(self, name: str) -> str:
        if agent := AGENT_MODELS.get(name):
            return self.agents[agent].model or self.settings.model or UNSET
        value = getattr(self.settings, name)
        return UNSET if value is None and Settings.model_fields[name].default is None else written(value)

    def changed(self, changes: Mapping[str, str]) -> tuple[Settings, Policy]:
        shared = {name: value_of(name, text) for name, text in changes.items() if name not in AGENT_MODELS}
        settings = self.settings.model_copy(update=shared)
        for pair in shared.get("pairs", ()):
            self._check_new_pair(pair)
        chosen = {AGENT_MODELS[name]: text for name, text in changes.items() if name in AGENT_MODELS}
        agents = {agent: self._with_model(agent, value_of("model", text)) for agent, text in chosen.items()}
        policy = policy_of(settings, {**self.agents, **agents})
        endpoints = {
            agent: replace(endpoint, setting="it in /agents") if agent in chosen else endpoint
            for agent, endpoint in policy.endpoints.items()
        }
        return settings, replace(policy, endpoints=endpoints)

    def _with_model(self, agent: str, model: str) -> AgentSettings:
        # An agent's own key and address belong to the provider that they were set for.
        same = self.text(f"{agent}_model").partition(":")[0] == model.partition(":")[0]
        dropped = {} if same else {"api_key": None, "base_url": None}
        return self.agents[agent].model_copy(update={"model": model, **dropped})

    def _check_new_pair(self, pair: Pair) -> None:
        """The books' currency, and which of the exchange's markets are loaded, are fixed at start."""
        if pair.quote != self.settings.currency:
            raise UserError(f"The books are in {self.settings.currency}, so {pair} cannot join.")
        if pair.perpetual not in {known.perpetual for known in self.settings.pairs}:
            kind = "perpetual" if pair.perpetual else "spot pair"
            raise UserError(f"The first {kind} must go in VETODESK_PAIRS, with a restart.")


def written(value: Any) -> str:
    """A setting as the owner would write it."""
    match value:
        case None | bool():
            return "on" if value else "off"
        case time():
            return f"{value:%H:%M}"
        case Decimal():
            return plain(value)
        case tuple() if not isinstance(value, PairList):
            return ",".join(map(str, value))
    return str(value)
