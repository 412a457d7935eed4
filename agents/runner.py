"""The one way to ask an agent: switch, cache, budget, call, audit, validation and one repair."""

import asyncio
import hashlib
import json
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Generic, TypeVar

from agents import budget, prices
from agents.answers import A, BadAnswer, parse, schema
from agents.policy import Endpoint, Policy
from agents.providers import CallFailed, Models, Question, Usage
from market.clock import Clock
from market.secrecy import redact
from market.text import outside
from storage.store import Store
from trading.values import ZERO

log = logging.getLogger("answers")
B = TypeVar("B")

LONGEST_WAIT_SECONDS = 5  # for a provider that asks us to come back later


@dataclass(frozen=True)
class Agent(Generic[B, A]):
    """`prompt` writes a brief out. `check` names what is wrong with a well-formed answer to it."""

    name: str
    answer: type[A]
    instructions: str
    prompt: Callable[[B], str]
    check: Callable[[B, A], str | None] = lambda brief, answer: None
    max_tokens: int = 2000  # a model's thinking counts too


@dataclass(frozen=True)
class Answered(Generic[A]):
    answer: A
    model: str
    cost: Decimal


@dataclass(frozen=True)
class Skipped:
    """The owner's choice, or the owner's cap."""

    reason: str
    cost: Decimal = ZERO


@dataclass(frozen=True)
class Failed:
    """Never a HOLD and never consent."""

    cause: str
    model: str
    cost: Decimal = ZERO


class Runner:
    def __init__(self, policy: Policy, models: Models, store: Store, clock: Clock) -> None:
        self.policy = policy
        self.clock = clock
        self._models, self._store = models, store

    def off(self, name: str) -> str | None:
        """Why this agent will not be asked, if it will not."""
        if not self.policy.enabled:
            return "agents are off"
        if name not in self.policy.endpoints:
            return "no model is set"
        return "disabled" if self._store.preferences.get(f"disabled.{name}") else None

    async def switch(self, name: str, *, on: bool) -> None:
        async with self._store.transaction():
            await self._store.preferences.set(f"disabled.{name}", None if on else "yes")
            await self._store.outbox.record("switch", f"{name} {'enabled' if on else 'disabled'}")

    async def warm_up(self) -> None:
        """Loads the SDKs and the price list now, so that the first card does not wait for them."""
        for name, endpoint in self.policy.endpoints.items():
            if not self.off(name):
                await self._models.client(endpoint)
                await asyncio.to_thread(prices.cost, endpoint, Usage(1, 1))

    async def ask(
        self, agent: Agent[B, A], brief: B, *, card: int | None = None, image: bytes | None = None
    ) -> Answered[A] | Skipped | Failed:
        if reason := self.off(agent.name):
            return Skipped(reason)
        endpoint = self.policy.endpoints[agent.name]
        prompt = redact(agent.prompt(brief))
        question = first = Question(agent.instructions, prompt, schema(agent.answer), agent.max_tokens, image)

        def accept(text: str) -> A:
            answer = parse(agent.answer, text)
            if fault := agent.check(brief, answer):
                raise BadAnswer(fault)
            return answer

        call = _Call(self._store, self._models, self.policy, self.clock, agent.name, endpoint, card)
        if remembered := await call.recall(first, accept):
            return Answered(remembered, str(endpoint), ZERO)
        retried = False
        while True:
            try:
                answer = await call.make(question, accept)
            except _OverBudget as cap:
                # An agent that has already answered badly stays a failure.
                if question is first:
                    return Skipped(str(cap), call.cost)
                return Failed(f"its answer was invalid and {cap}", str(endpoint), call.cost)
            except CallFailed as error:
                if retried or error.retry_after is None or error.retry_after > LONGEST_WAIT_SECONDS:
                    return Failed(str(error), str(endpoint), call.cost)
                retried = True
                await asyncio.sleep(error.retry_after)
            except BadAnswer as fault:
                if question is not first:
                    return Failed(outside(str(fault), 200), str(endpoint), call.cost)
                repair = f"\n\nYour last answer was refused: {fault}. Give one short, corrected JSON object."
                question = replace(first, prompt=prompt + redact(repair))
            else:
                await call.keep(first)
                log.info("%s: %s", agent.name, answer.model_dump_json())
                return Answered(answer, str(endpoint), call.cost)


class _OverBudget(Exception):
    pass


@dataclass
class _Call:
    """One agent's attempts at one question, each paid for and recorded."""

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
        found = await self.store.calls.recall(self._key(question)) if self.policy.cache_life else None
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
        if self.policy.cache_life:
            until = self.clock.now() + self.policy.cache_life
            await self.store.calls.keep(self._key(question), self.text, self.cost, until)

    async def make(self, question: Question, accept: Callable[[str], A]) -> A:
        worst = prices.cost(self.endpoint, prices.worst_usage(question))
        if worst is None:
            raise CallFailed(f"{self.endpoint} has no known price. Give it one in VETODESK_MODEL_PRICES")
        async with self.store.transaction():
            cap = await budget.exceeded(self.store, self.policy, self.clock.now(), worst)
            row = 0 if cap else await self._begin(question, worst)
        if cap:
            raise _OverBudget(f"the {cap.period} budget is spent")

        began, outcome, cost, tokens, self.text = time.monotonic(), "interrupted", worst, (0, 0), ""
        try:
            reply = await self.models.complete(self.endpoint, question)
            self.text = reply.text
            if reply.usage:
                cost, tokens = (
                    prices.cost(self.endpoint, reply.usage) or ZERO,
                    (reply.usage.input, reply.usage.output),
                )
            if reply.unfinished:
                raise BadAnswer(reply.unfinished)
            answer, outcome = accept(reply.text), "answered"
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
        text = f"{question.instructions}\n\n{question.prompt}"
        return await self.store.calls.begin(self.agent, str(self.endpoint), self.card, text, reserved)

    def _key(self, question: Question) -> str:
        asked = (self.endpoint.url, str(self.endpoint), question.instructions, question.prompt)
        text = json.dumps((*asked, question.schema, question.max_tokens))
        return hashlib.sha256(text.encode() + (question.image or b"")).hexdigest()
