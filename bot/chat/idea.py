"""Reads the owner's own trade, in any order of words."""

import re
from dataclasses import dataclass, replace
from datetime import timedelta
from decimal import Decimal

from bot.chat.arguments import price_for, price_typed
from bot.desk.desk import Desk
from market.errors import Mistake
from market.pairs import Instrument, Pair, Side
from market.text import outside
from trading.values import ONE, Plan

EXAMPLE = (
    "/trade SOL long stop 95 target 110",
    "You may add any of these:",
    "take 50% · close half at the target",
    "trail 3% · the stop follows price",
    "deadline 2d · close after 2 days",
)
LONGEST_DEADLINE = timedelta(days=365)

_SIDES = {"long": Side.LONG, "buy": Side.LONG, "short": Side.SHORT, "sell": Side.SHORT}
_KEYWORDS = {
    "stop": ("stop", "sl", "stoploss"),
    "target": ("target", "tp"),
    "take": ("take",),
    "trail": ("trail", "trailing"),
    "deadline": ("deadline", "for", "within"),
}
_TERMS = {word: term for term, words in _KEYWORDS.items() for word in words}
_FILLERS = {"a", "and", "at", "@", "of", "rest", "the", "then", "with"}
_PHRASES = (
    (r"\btake[ -]?profit\b", "target"),
    (r"\bstop[ -]loss\b", "stop"),
    (r"\btrailing stop\b", "trail"),
    (r"\b(stop|sl|target|tp|take|trail|deadline)[=:]", r"\1 "),
    (r"(?<=\d) (?=%|(?:minutes?|mins?|hours?|days?|weeks?)\b)", ""),
    (r"[,;](?= |$)", ""),
)
_UNITS = {"m": timedelta(minutes=1), "h": timedelta(hours=1), "d": timedelta(days=1), "w": timedelta(weeks=1)}
_SPAN = re.compile(r"([0-9]{1,6})(m|mins?|minutes?|h|hours?|d|days?|w|weeks?)")


@dataclass(frozen=True)
class Idea:
    """As typed. `terms` maps stop, target, take, trail and deadline to their words."""

    pair: str
    side: Side | None
    terms: dict[str, str]


def idea_typed(text: str) -> Idea:
    text = " ".join(text.lower().split())
    for phrase, word in _PHRASES:
        text = re.sub(phrase, word, text)
    # A coin may be called A or THE, so the first word is never a filler.
    words = (word for index, word in enumerate(text.split()) if not (index and word in _FILLERS))
    sides, others, terms = set[Side](), list[str](), dict[str, str]()
    for word in words:
        if word in _SIDES:
            sides.add(_SIDES[word])
        elif word not in _TERMS:
            others.append(word)
        elif (term := _TERMS[word]) in terms:
            raise _unreadable(f"The {term} is given twice.")
        elif (value := next(words, None)) is None or value in _TERMS:
            raise _unreadable(f"The {term} needs a value.")
        else:
            terms[term] = value
    if len(sides) > 1:
        raise _unreadable("Long or short?")
    if len(others) != 1:
        raise _unreadable(f"What is {outside(others[1], 30)}?" if others else "Which pair?")
    return Idea(others[0], next(iter(sides), None), terms)


async def level_typed(desk: Desk, pair: Pair, word: str, direction: int) -> Decimal:
    """A price, or a percentage up (1) or down (-1) from the live one."""
    if not word.endswith("%"):
        return await price_for(desk, pair, word)
    price, sign = (await desk.feed.quote(pair)).bid, {"+": 1, "-": -1}.get(word[0], direction)
    if sign != direction:
        raise Mistake(
            f"That level lies {'above' if direction > 0 else 'below'} the price, not at {outside(word, 30)}."
        )
    return price + direction * distance_typed(word.lstrip("+-"), price)


def distance_typed(word: str, price: Decimal) -> Decimal:
    """`3%` of the price, or `2.5` in the quote currency."""
    return price * _percent(word) if word.endswith("%") else price_typed(word, near=price / 30)


def with_terms(desk: Desk, instrument: Instrument, terms: dict[str, str], plan: Plan) -> Plan:
    """With `take`, the rest trails from the target on, by default at the stop's distance."""
    take = _share(terms["take"]) if "take" in terms else ONE
    trail = plan.stop_distance if take < ONE else None
    if "trail" in terms:
        trail = instrument.price(distance_typed(terms["trail"], plan.entry))
    deadline = desk.clock.now() + _span(terms["deadline"]) if "deadline" in terms else None
    trailing = trail is not None and take == ONE
    return replace(
        plan, exits=replace(plan.exits, take=take, trail=trail, trailing=trailing, deadline=deadline)
    )


def _percent(word: str) -> Decimal:
    if not (match := re.fullmatch(r"([0-9]{1,4}(?:[.,][0-9]{1,4})?)%", word)):
        raise Mistake(f"{outside(word, 30)} is not a percentage. Write it like 2.5%.")
    return Decimal(match[1].replace(",", ".")) / 100


def _share(word: str) -> Decimal:
    if not 0 < (share := _percent({"half": "50%", "all": "100%"}.get(word, word))) <= ONE:
        raise Mistake("Take more than 0% and at most 100% at the target.")
    return share


def _span(word: str) -> timedelta:
    match = _SPAN.fullmatch(word)
    if not match or not timedelta() < (span := int(match[1]) * _UNITS[match[2][0]]) <= LONGEST_DEADLINE:
        raise Mistake(f"{outside(word, 30)} is not a deadline. Write it like 90m, 12h or 3d, up to a year.")
    return span


def _unreadable(problem: str) -> Mistake:
    return Mistake("\n".join((f"{problem} Write it like this:", *EXAMPLE)))
