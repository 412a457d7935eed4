"""The agents as the owner manages them: their switches, their bill and their hourly limit."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from agents.providers import Usage
from agents.roles.sentiment import Brief
from agents.runtime.budget import Budget, allowances
from agents.runtime.pipeline import Pipeline
from agents.runtime.policy import Policy
from agents.runtime.prices import cost
from agents.runtime.runner import Runner, Skipped
from agents.runtime.sentiment_scores import Reading
from bot.desk.config import Config
from bot.settings.baseline import AGENT_MODELS
from market.errors import UserError
from market.pairs import ZERO
from market.text import sanitize
from storage.state import Playbook
from storage.store import Store
from trading.model.plan import Denial

LONGEST_PLAYBOOK = 1000  # characters, which every call of the panel pays for
RATE_LIMIT = "rate limit"
_PANEL = "panel"
_TYPICAL_CALL = Usage(2000, 400)


@dataclass(frozen=True)
class Bill:
    """`by_agent`, `by_model` and `saved` are for the month. `at` is real time, even in a replay."""

    at: datetime
    today: Budget
    month: Budget
    by_agent: dict[str, Decimal]
    by_model: dict[str, Decimal]
    saved: Decimal


@dataclass
class Agents:
    _store: Store
    _runner: Runner
    _pipeline: Pipeline
    _config: Config

    @property
    def policy(self) -> Policy:
        return self._runner.policy

    def off(self, name: str) -> str | None:
        """Why this agent is not working, if it is not. Sentiment may need no model."""
        return self._pipeline.sentiments.off() if name == "sentiment" else self._runner.off(name)

    async def switch(self, name: str, *, on: bool) -> None:
        await self._runner.switch(name, on=on)

    @property
    def playbook(self) -> str:
        return playbook.text if (playbook := self._store.playbooks.get(_PANEL)) else ""

    async def set_playbook(self, text: str) -> None:
        """Empty for none."""
        if len(text) > LONGEST_PLAYBOOK:
            raise UserError(
                f"That is {len(text):,} characters, and a playbook has at most {LONGEST_PLAYBOOK:,}."
            )
        async with self._store.transaction():
            await self._store.playbooks.put(Playbook(_PANEL, text))
            await self._store.outbox.record("playbook", f"Playbook: {text or 'none'}")

    async def choose_model(self, settings: Sequence[str], model: str | None) -> None:
        """`settings` are named like "risk_model". None resets them. A model without a price is refused."""
        if model:
            await asyncio.to_thread(self.typical_cost, settings, model)
        for name in settings:
            await self._config.change(name, model)

    def typical_cost(self, settings: Sequence[str], model: str) -> Decimal:
        """Of one call. Raises `UserError` unless each of these settings could take the model."""
        _, policy = self._config.baseline.changed(dict.fromkeys(settings, model))
        if (price := cost(policy.endpoints[AGENT_MODELS[settings[0]]], _TYPICAL_CALL)) is None:
            remedy = "Check its name, or add it to VETODESK_MODEL_PRICES."
            raise UserError(f"{sanitize(model, 60)} has no known price. {remedy}")
        return price

    async def warm_up(self) -> None:
        await self._runner.warm_up()

    async def bill(self) -> Bill:
        now = self._runner.clock.now()
        today, month = await allowances(self._store, self.policy, now)
        rows = await self._store.calls.spending(month.since)
        by_agent, by_model = defaultdict[str, Decimal](Decimal), defaultdict[str, Decimal](Decimal)
        for row in rows:
            by_agent[row.agent] += row.cost
            by_model[row.model] += row.cost
        return Bill(now, today, month, dict(by_agent), dict(by_model), sum((row.saved for row in rows), ZERO))

    async def score_sentiment(self, briefs: Sequence[Brief]) -> Sequence[Reading]:
        """Together they count as one of the hour's analyses."""
        if any(brief.headlines for brief in briefs) and (denial := await self.take_analysis("sentiment")):
            return [Skipped(denial.reason)] * len(briefs)
        return await asyncio.gather(*map(self._pipeline.sentiments.read, briefs))

    async def take_analysis(self, *names: str) -> Denial | None:
        """Uses up one of the hour's analyses, or says that none is left. Free if these agents are all off."""
        if all(map(self.off, names)):
            return None
        per_hour = self.policy.analyses_per_hour
        if retry_at := await self._store.rates.take("analysis", per_hour):
            reached = f"The limit of {per_hour} analyses an hour is reached"
            return Denial(RATE_LIMIT, f"{reached}. Retry at {self._config.local(retry_at)}")
        return None
