"""The Reviewer draws a lesson from a closed trade."""

from dataclasses import dataclass
from typing import Literal

from agents.answers import Answer, Prose
from agents.case import plan_line
from agents.runner import Agent
from market.text import duration, rounded
from storage.cards import Card
from trading.positions import Position

INSTRUCTIONS = """\
You review a crypto desk's closed trades. Judge the decision by what was known at entry, not by the \
outcome: good trades lose too. Give at most one lesson: a single sentence that names a condition visible \
before entry and what to do about it. Give none if the result looks like ordinary variance."""


class Finding(Answer):
    kind: Literal["entry", "exit", "risk", "regime"]
    lesson: Prose


class Review(Answer):
    lessons: list[Finding]


@dataclass(frozen=True)
class Brief:
    card: Card
    position: Position


def prompt(brief: Brief) -> str:
    # Figures only: the agents' words may echo a headline, and news must never become a lesson.
    card, position = brief.card, brief.position
    held = duration((position.closed_at or position.opened_at) - position.opened_at)
    return "\n".join(
        (
            f"{card.pair} {card.timeframe}, regime {card.regime}: {plan_line(position.plan)}.",
            "At entry: " + ", ".join(f"{name} {value:g}" for name, value in card.readings.items()),
            f"Ended by {position.reason} at {rounded(position.exit)} after {held}.",
            f"Result {position.r_multiple:+.2f}R.",
        )
    )


REVIEWER = Agent("reviewer", Review, INSTRUCTIONS, prompt)
