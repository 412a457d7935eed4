"""The one way to ask an agent: switch, cache, budget, call, audit, validation and one repair."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

from agents.providers import CUT_OFF, CallFailed, Completion, ImageRefused, Models, Question, Usage
from agents.runtime import conversation, prices
from agents.runtime.answers import A, BadAnswer, parse, schema
from agents.runtime.call import Call, OverBudget, retrying
from agents.runtime.policy import Endpoint, Policy
from market.clock import Clock
from market.pairs import ZERO
from market.runtime.secrets import redact
from market.text import sanitize
from storage.state import DisabledAgent
from storage.store import Store
from trading.model.notices import Notice, Urgency

log = logging.getLogger("answers")
B = TypeVar("B")

NO_MODEL = "no model is set"
LOCAL_ROOM = 4  # times the usual limit on tokens


@dataclass(frozen=True)
class Agent(Generic[B, A]):
    """`prompt` turns a brief into text. `check` names what is wrong with a well-formed answer to it."""

    name: str
    answer: type[A]
    instructions: str
    prompt: Callable[[B], str]
    check: Callable[[B, A], str | None] = lambda brief, answer: None
    max_tokens: int = 2000  # a model's thinking counts too
    needs_image: bool = False  # without its picture it could only invent an answer


@dataclass(frozen=True)
class Answered(Generic[A]):
    answer: A
    model: str
    cost: Decimal


@dataclass(frozen=True)
class Said:
    """The end of a conversation. `text` is empty if a tool had the last word."""

    text: str
    cost: Decimal


@dataclass(frozen=True)
class Skipped:
    """The agent is switched off or has nothing to read, or the budget is spent."""

    reason: str
    cost: Decimal = ZERO


@dataclass(frozen=True)
class Failed:
    """The agent gave no valid answer. That counts neither as HOLD nor as approval."""

    cause: str
    model: str
    cost: Decimal = ZERO
    outage: bool = False  # the model was not reached, as opposed to answering badly
    fault: str = ""  # what was wrong with a bad answer, for Details

    @property
    def detail(self) -> str:
        return f"{self.cause}: {self.fault}" if self.fault else self.cause


class Runner:
    def __init__(self, policy: Policy, models: Models, store: Store, clock: Clock) -> None:
        self.policy = policy
        self.clock = clock
        self.store = store
        self._models = models
        self._asking: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._without_vision: set[Endpoint] = set()

    def off(self, name: str) -> str | None:
        """Why this agent will not be asked, if it will not."""
        if not self.policy.enabled:
            return "agents are off"
        if self.store.disabled_agents.get(name):
            return "disabled"
        return None if name in self.policy.endpoints else NO_MODEL

    def sees(self, name: str) -> bool:
        """False once its model has refused a picture."""
        return self.policy.endpoints[name] not in self._without_vision

    async def switch(self, name: str, *, on: bool) -> None:
        async with self.store.transaction():
            disabled = self.store.disabled_agents
            await (disabled.remove if on else disabled.put)(DisabledAgent(name))
            await self.store.outbox.record("switch", f"{name} {'enabled' if on else 'disabled'}")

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
        if agent.needs_image and not self.sees(agent.name):
            return Skipped(f"{endpoint} does not take pictures")
        question = Question(
            agent.instructions + self.policy.language_rule,
            redact(agent.prompt(brief)),
            schema(agent.answer),
            agent.max_tokens,
            image if self.sees(agent.name) else None,
        )
        if self.policy.depth == "deep":
            question = replace(question, effort="medium", max_tokens=2 * agent.max_tokens)
        if endpoint.provider == "local":  # many think at length by default, and cannot be told not to
            question = replace(question, max_tokens=LOCAL_ROOM * agent.max_tokens)

        def accept(text: str) -> A:
            answer = parse(agent.answer, text)
            if fault := agent.check(brief, answer):
                raise BadAnswer(fault)
            return answer

        call = Call(self.store, self._models, self.policy, self.clock, agent.name, endpoint, card)
        try:
            return await self._ask_cached(call, question, accept)
        except ImageRefused as error:
            if agent.needs_image:
                return Skipped(str(error), call.cost)
            await self._do_without_pictures(endpoint, error)
            return await self._ask_cached(call, replace(question, image=None), accept)

    async def converse(
        self, name: str, instructions: str, prompt: str, tools: conversation.Toolbox
    ) -> Said | Skipped | Failed:
        """Never cached, since what the tools report changes."""
        if reason := self.off(name):
            return Skipped(reason)
        endpoint = self.policy.endpoints[name]
        call = Call(self.store, self._models, self.policy, self.clock, name, endpoint, None)
        try:
            text = await conversation.hold(
                call, instructions + self.policy.language_rule, redact(prompt), tools
            )
        except OverBudget as cap:
            return Skipped(str(cap), call.cost)
        except (BadAnswer, CallFailed) as fault:
            return Failed(sanitize(str(fault), 200), str(endpoint), call.cost)
        log.info("%s: %r", name, text)
        return Said(text, call.cost)

    async def _ask_cached(
        self, call: Call, question: Question, accept: Callable[[str], A]
    ) -> Answered[A] | Skipped | Failed:
        """A question that is asked twice at once is paid for once: the second finds it in the cache."""
        if not self.policy.cache_life:
            return await _ask_model(call, question, accept)
        async with self._asking.setdefault(call.key(question), asyncio.Lock()):
            if cached := await call.recall(question, accept):
                return Answered(cached, str(call.endpoint), call.cost)
            result = await _ask_model(call, question, accept)
            if isinstance(result, Answered):
                await call.keep(question)
            return result

    async def _do_without_pictures(self, endpoint: Endpoint, error: ImageRefused) -> None:
        if endpoint not in self._without_vision:
            self._without_vision.add(endpoint)
            advice = "It goes by the figures alone. Choose a model with vision, or set VETODESK_VISION=false."
            await self.store.outbox.post(
                Notice("vision", f"The Analyst cannot see the chart\n{error}. {advice}", None, Urgency.SILENT)
            )


async def _ask_model(
    call: Call, question: Question, accept: Callable[[str], A]
) -> Answered[A] | Skipped | Failed:
    """A bad answer is sent back once."""
    model, repairing = str(call.endpoint), False

    def read(reply: Completion) -> A:
        return accept(reply.text)

    try:
        try:
            answer: A = await retrying()(call.make, question, read)
        except BadAnswer as fault:
            repairing = True
            answer = await retrying()(call.make, _repair(question, fault), read)
    except OverBudget as cap:
        if repairing:  # an agent that has answered badly has failed, and must not count as skipped
            return Failed(f"its answer was invalid and {cap}", model, call.cost)
        return Skipped(str(cap), call.cost)
    except ImageRefused:
        raise
    except CallFailed as error:
        return Failed(str(error), model, call.cost, outage=True)
    except BadAnswer as fault:
        wrong = sanitize(str(fault), 200)
        log.info("%s gave no usable answer: %s", call.agent, wrong)
        return Failed("the model gave no usable answer", model, call.cost, fault=wrong)
    log.info("%s: %s", call.agent, answer.model_dump_json())
    return Answered(answer, model, call.cost)


def _repair(question: Question, fault: BadAnswer) -> Question:
    cause = sanitize(str(fault), 200)
    correction = f"\n\nYour last answer was refused: {cause}. Give one short, corrected JSON object."
    max_tokens = question.max_tokens * (2 if cause == CUT_OFF else 1)  # thinking may have used them all
    return replace(question, prompt=question.prompt + correction, max_tokens=max_tokens)
