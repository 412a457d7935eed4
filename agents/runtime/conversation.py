"""A question that is answered in words after a few rounds of tools. Each round is a call of its own."""

import asyncio
import re
from dataclasses import replace
from typing import Protocol

from agents.providers import CallFailed, Completion, Question, Round, ToolCall, ToolResult, ToolSpec
from agents.runtime.answers import BadAnswer, without_thought
from agents.runtime.call import Call, retrying
from agents.runtime.figures import Figures
from market.text import sanitize

TOOL_ROUNDS = 3
CALLS_A_ROUND = 6
DEADLINE_SECONDS = 120.0
LONGEST_ANSWER = 1200
_MAX_TOKENS = 1500  # a model's thinking counts too
_MARKDOWN = re.compile(r"\*\*|`|^#+ |^\d\. ", re.MULTILINE)


class Toolbox(Protocol):
    @property
    def specs(self) -> tuple[ToolSpec, ...]: ...

    @property
    def has_answered(self) -> bool:
        """True once the tools have made the reply themselves, so that the model need say nothing."""

    async def use(self, calls: tuple[ToolCall, ...], given: Figures) -> tuple[ToolResult, ...]: ...


async def hold(call: Call, instructions: str, prompt: str, tools: Toolbox) -> str:
    """The model's answer, or nothing if the tools have answered. Raises what `Call.make` raises."""
    seconds = max(DEADLINE_SECONDS, 2 * (call.endpoint.timeout or 0))
    try:
        async with asyncio.timeout(seconds):
            return await _rounds(
                call, Question(instructions, prompt, {}, _MAX_TOKENS, tools=tools.specs), tools
            )
    except TimeoutError:
        raise CallFailed(f"it took more than {seconds:g} s") from None


async def _rounds(call: Call, question: Question, tools: Toolbox) -> str:
    given = Figures(question.prompt)

    def accept(reply: Completion) -> Completion:
        if reply.calls and not question.may_call:
            raise BadAnswer(f"it needed more than {TOOL_ROUNDS} rounds of tools")
        if len(reply.calls) > CALLS_A_ROUND:
            raise BadAnswer(f"it called more than {CALLS_A_ROUND} tools at once")
        return reply if reply.calls else replace(reply, text=_checked(reply.text, given))

    while not tools.has_answered:
        try:
            reply: Completion = await retrying()(call.make, question, accept)
        except BadAnswer as fault:
            if any(each.correction for each in question.rounds):
                raise
            latest = Round(Completion(call.text[:LONGEST_ANSWER], None), correction=_correction(fault))
        else:
            if not reply.calls:
                return reply.text
            latest = Round(reply, await tools.use(reply.calls, given))
            for asked, result in latest.answered_calls:
                given.add(result.text, echoing=asked.arguments if result.failed else "")
        rounds = (*question.rounds, latest)
        may_call = sum(bool(each.results) for each in rounds) < TOOL_ROUNDS
        question = replace(question, rounds=rounds, may_call=may_call)
    return ""


class _Invented(BadAnswer):
    """The owner is not told the figure, since they might remember it."""

    def __init__(self, figure: str) -> None:
        super().__init__("it gave a figure that is not in the records")
        self.figure = figure


def _checked(text: str, given: Figures) -> str:
    """The answer as the owner will see it."""
    lines = _MARKDOWN.sub("", without_thought(text)).splitlines()
    answer = "\n".join(filter(None, (sanitize(line, 2 * LONGEST_ANSWER) for line in lines)))
    if not answer:
        raise BadAnswer("the reply was empty")
    if len(answer) > LONGEST_ANSWER:
        raise BadAnswer("the reply is too long")
    if figure := given.first_invented(answer):
        raise _Invented(figure)
    return answer


def _correction(fault: BadAnswer) -> str:
    which = f" ({fault.figure})" if isinstance(fault, _Invented) else ""
    return f"Your reply was refused: {fault}{which}. Answer briefly, with only the figures given."
