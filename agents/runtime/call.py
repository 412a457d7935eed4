"""One agent's attempts at one question, each charged to the budget and recorded."""

import asyncio
import hashlib
import json
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, wait_exception

from agents.providers import HICCUP_SECONDS, CallFailed, Completion, Models, Question
from agents.runtime import budget, prices
from agents.runtime.answers import LONGEST_REPLY, A, BadAnswer
from agents.runtime.policy import Endpoint, Policy
from market.clock import Clock
from market.pairs import ZERO
from market.runtime.secrets import redact
from storage.store import Store

T = TypeVar("T")

LONGEST_WAIT_SECONDS = 60  # for a provider that asks us to come back later. Gemini asks for up to 55
PATIENCE_SECONDS = 120  # of all the waits for one answer
MOST_TRIES = 4


class OverBudget(Exception):
    pass


def retrying() -> AsyncRetrying:
    """Once after a hiccup, and more often where the provider says how long to wait."""
    return AsyncRetrying(
        retry=retry_if_exception(lambda error: _retry_after(error) <= LONGEST_WAIT_SECONDS),
        wait=wait_exception(_retry_after),
        stop=_enough,
        reraise=True,
    )


def _retry_after(error: BaseException) -> float:
    return error.retry_after if isinstance(error, CallFailed) else math.inf


def _enough(state: RetryCallState) -> bool:
    tries = 2 if state.upcoming_sleep <= HICCUP_SECONDS else MOST_TRIES
    return state.attempt_number >= tries or state.idle_for + state.upcoming_sleep > PATIENCE_SECONDS


@dataclass
class Call:
    store: Store
    models: Models
    policy: Policy
    clock: Clock
    agent: str
    endpoint: Endpoint
    card: int | None
    cost: Decimal = ZERO
    text: str = ""

    async def recall(self, question: Question, accept: Callable[[str], A]) -> A | None:
        """The cached answer, if there is one."""
        found = await self.store.calls.recall(self.key(question))
        if found is None:
            return None
        text, saved = found
        try:
            answer = accept(text)
        except BadAnswer:  # checks may depend on more than the prompt, such as the time
            return None
        async with self.store.transaction():
            await self.store.calls.finish(await self._begin(question, ZERO), "cached", text, saved=saved)
        return answer

    async def keep(self, question: Question) -> None:
        until = self.clock.now() + self.policy.cache_life
        await self.store.calls.keep(self.key(question), self.text, self.cost, until)

    async def make(self, question: Question, accept: Callable[[Completion], T]) -> T:
        worst = await asyncio.to_thread(prices.cost, self.endpoint, prices.worst_usage(question))
        if worst is None:
            raise CallFailed(f"{self.endpoint} has no known price. Give it one in VETODESK_MODEL_PRICES")
        async with self.models.slot(self.endpoint):
            return await self._pay(question, accept, worst)

    async def _pay(self, question: Question, accept: Callable[[Completion], T], worst: Decimal) -> T:
        async with self.store.transaction():
            cap = await budget.exceeded(self.store, self.policy, self.clock.now(), worst)
            row = 0 if cap else await self._begin(question, worst)
        if cap:
            raise OverBudget(f"the {cap.period} budget is spent")

        # If the call is cancelled or its usage is not reported, the most that it could cost is charged.
        outcome, cost, tokens = "interrupted", worst, (0, 0)
        began, self.text = time.monotonic(), ""
        try:
            reply = await self.models.complete(self.endpoint, question)
            self.text = str(reply)[:LONGEST_REPLY]
            if reply.usage:
                cost = prices.cost(self.endpoint, reply.usage) or ZERO
                tokens = reply.usage.input, reply.usage.output
            if reply.unfinished:
                raise BadAnswer(reply.unfinished)
            answer, outcome = accept(reply), "answered"
            return answer
        except (BadAnswer, CallFailed) as error:
            outcome = redact(f"failed: {error}")
            if isinstance(error, CallFailed) and not error.maybe_billed:
                cost = ZERO
            raise
        finally:
            self.cost += cost
            seconds = time.monotonic() - began
            await self.store.calls.finish(row, outcome, self.text, cost=cost, tokens=tokens, seconds=seconds)
            await budget.warn_when_low(self.store, self.policy, self.clock.now())

    async def _begin(self, question: Question, reserved: Decimal) -> int:
        text = redact(question.transcript)
        return await self.store.calls.begin(self.agent, str(self.endpoint), self.card, text, reserved)

    def key(self, question: Question) -> str:
        asked = (self.endpoint.url, str(self.endpoint), question.instructions, question.prompt)
        text = json.dumps((*asked, question.schema, question.max_tokens, question.effort))
        return hashlib.sha256(text.encode() + (question.image or b"")).hexdigest()
