"""Sorts the words of a typed trade, in any order, into its pair, its side and its terms."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from bot.chat.reading.terms import AFTER, Typed, is_share
from market.errors import UserError
from market.numbers import words_of
from market.pairs import Pair, Side
from market.symbols import names_in, resolve
from market.text import sanitize

EXAMPLE = (
    "/trade SOL long stop 95 target 110",
    "You may add any of these:",
    "at 98, at -2% or at 96-98 · wait for a dip",
    "above 104 · wait for a breakout",
    "valid 2d · wait that long (usually 3d)",
    "targets 110 115 3R · a ladder",
    "risk 0.5% or size 200 · your own size",
    "take 50% · close half at the target",
    "trail 3% · the stop follows price",
    "deadline 2d · close after 2 days",
)

_MOST_WORDS = 30
_SIDES = {"long": Side.LONG, "buy": Side.LONG, "short": Side.SHORT, "sell": Side.SHORT}
_KEYWORDS = {
    "at": ("at", "@", "entry", "zone", "limit", "from", "between"),
    "above": ("above", "over"),
    "below": ("below", "under"),
    "now": ("now", "market"),
    "valid": ("valid",),
    "stop": ("stop", "sl", "stoploss"),
    "target": ("target", "targets", "tp", "tps"),
    **{f"target {number}": (f"tp{number}",) for number in range(1, 10)},
    "take": ("take",),
    "trail": ("trail", "trailing"),
    "deadline": ("deadline", "for", "within"),
    "steps": ("steps",),
    "risk": ("risk", "risking"),
    "size": ("size",),
}
_TERMS = {word: term for term, words in _KEYWORDS.items() for word in words}
_LISTS = "at", "target"
_EXITS = "target", "take", "trail"
_SIZES = "sol size 200, or sol size 2 sol"
_PREPOSITIONS = {"at", "@", "above", "below", "over", "under", "from", "between", "zone", "for"}
_FILLERS = {"a", "and", "of", "rest", "the", "then", "to", "with", "-", "–", "/"}
_NUMERIC = re.compile(r"[-+−(]?[$€£]?[\d.,][\d.,'_ \-–—/$€£kr%]*(?: ?usd[tc]?)?\)?", re.IGNORECASE)
_ON_A = r"(?<![\w.%+–-])(?:on\s+)?(?:(?:a|the)\s+)?"
_PERCENT = r"[\d.,]{1,9} ?%"
_PHRASES = (
    (r"\btake[\s-]?profits?\b", "target"),
    (r"(?<!stop )(?<!sl )\bat\s+(\S+)\s+or\s+(?:lower|less|below)\b", r"below \1"),
    (r"(?<!stop )(?<!sl )\bat\s+(\S+)\s+or\s+(?:higher|more|above)\b", r"above \1"),
    (r"\bor\s+better\b", ""),
    (rf"{_ON_A}(?:dip|pullback)\s+to\b", "at"),
    (rf"{_ON_A}dip\s+(?:of\s+)?-?({_PERCENT})", r"at -\1"),
    # A short's pullback is a rise, so one without a sign is asked about.
    (rf"{_ON_A}pullback\s+(?:of\s+)?([-+]?{_PERCENT})", r"at \1"),
    (rf"{_ON_A}-?({_PERCENT})\s+dip\b", r"at -\1"),
    (rf"{_ON_A}([-+]?{_PERCENT})\s+pullback\b", r"at \1"),
    (r"\bstop[\s-]loss\b", "stop"),
    (r"\btrailing\s+stop\b", "trail"),
    (r"\b(?:fixed\s+stop|no\s+break[\s-]?even|no\s+steps)\b", "steps off"),
    (r"\b(stop|sl|targets?|tp\d?|take|trail|deadline|entry|valid|risk|size)[=:]", r"\1 "),
    (r"(?<=\d)\s+(?=(?:minutes?|mins?|hours?|days?|weeks?|r)\b)", ""),
    (r"@(?=\d)", " @ "),
    (r"(?<=\S)\(", " ("),
    (r"[,;](?=[\sa-z]|$)|(?<=[\dk%])[.!](?=\s|$)|(?<=[kr%]),", " , "),
)


@dataclass(frozen=True)
class Idea:
    """As typed. `amount` is a number that belongs to no term."""

    pair: str
    side: Side | None
    terms: Typed
    amount: str | None = None


def idea_typed(text: str, listed: Collection[Pair], *, with_amount: bool = False) -> Idea:
    """`listed` is what the exchange trades, since a coin may be called TAKE, LONG or A."""
    words = _words(text)
    if not with_amount and _starts_with_a_size(words):  # buy 2 sol
        words = [words[0], words[2], "size", *words[1:]]
    try:
        return _idea(words, with_amount)
    except UserError:
        # Try again with the coin taken from a word that was read as something else.
        for index, word in enumerate(words[:_MOST_WORDS]):
            amount, _, coin = word.rpartition(" ")  # `stop 58000 btc` names the coin, not a unit
            is_value = index and words[index - 1].lower() in _TERMS
            is_keyword = coin.lower() in (*_SIDES, *_TERMS, *_FILLERS) and not is_value
            if (amount or is_keyword) and resolve(coin, listed):
                with suppress(UserError):
                    rest = [*words[:index], *filter(None, [amount]), *words[index + 1 :]]
                    return _idea(rest, with_amount, coin)
        raise


def _starts_with_a_size(words: list[str]) -> bool:
    side, amount, coin = (word.lower() for word in [*words, "", "", ""][:3])
    is_coin = coin.isalpha() and coin not in (*_TERMS, *_SIDES, *_FILLERS)
    return side in _SIDES and is_coin and bool(re.fullmatch(r"[\d.,]+", amount))


def terms_typed(text: str, pair: Pair) -> Typed:
    """For a trade whose pair and side are known."""
    sides, others, terms = _sorted(_words(text), pair.base)
    if sides or others:
        raise UserError(
            f"What is {sanitize([*others, *sides][0], 30)}? Write it like: stop 95 targets 110 115"
        )
    return terms


def _words(text: str) -> list[str]:
    for phrase, word in _PHRASES:
        text = re.sub(phrase, word, text, flags=re.IGNORECASE)
    return [word for word in words_of(text) if word != ","]


def _idea(words: list[str], with_amount: bool, *coin: str) -> Idea:
    # In `sol size 2 sol`, the second is a unit.
    named = [word.upper() for word in (*coin, *words) if word.isalpha() or "/" in word]
    coins = [name.partition("/")[0] for name in named]
    sides, others, terms = _sorted(words, next((name for name in coins if coins.count(name) > 1), None))
    if len(sides) > 1:
        raise _unreadable("Long or short?")
    amounts = [word for word in others if with_amount and _NUMERIC.fullmatch(word)][:1]
    names = names_in(" ".join(word for word in (*coin, *others) if word not in amounts))
    if with_amount:  # `all my sol` is what no amount means, unless the coin is ALL
        names = [name for name in names if name.lower() not in ("all", "my")] or names
    if len(names) != 1:
        raise _unreadable(f"What is {sanitize(names[1], 30)}?" if names else "Which pair?")
    return Idea(names[0], next(iter(sides), None), terms, *amounts)


def _sorted(words: list[str], unit: str | None) -> tuple[set[Side], list[str], Typed]:
    """The sides, the other words, and the terms. `unit` is the coin, where it may follow a size."""
    sides, others, terms = set[Side](), list[str](), dict[str, list[str]]()
    ahead = [word for word in reversed(words) if word.lower() not in _FILLERS]
    while ahead:
        word = ahead.pop()
        if side := _SIDES.get(word.lower()):
            sides.add(side)
        elif (term := _TERMS.get(word.lower())) is None:
            others.append(word)
        elif word.lower() in ("at", "@") and not (ahead and _NUMERIC.fullmatch(ahead[-1])):
            continue  # "at market", or "take half at the target 110"
        elif term in terms:
            raise _unreadable(f"The {_named(term)} is given twice.")
        else:
            terms[term] = values = [] if term == "now" else _values(term, ahead)
            following = ahead[-1].lower() if ahead else ""
            if term == "size" and following.upper() == unit:
                values[0] += f" {ahead.pop()}"
            elif (
                term == "size" and following.isalpha() and following not in (*_TERMS, *_SIDES) and not others
            ):
                raise UserError(f"Is {sanitize(values[0], 30)} coins or money? Name the pair first: {_SIZES}")
            if (
                term.startswith(_EXITS)
                and following in ("at", "@", "from")
                and is_share(values[-1].strip("()"))
            ):
                terms[AFTER] = [term]
    return sides, others, _as_one_ladder(terms)


def _values(term: str, ahead: list[str]) -> list[str]:
    """Takes the words of one term from the end of `ahead`."""
    # In "stop below 95" the preposition says nothing, but in "entry below 95" it is the entry's kind.
    while ahead and ahead[-1].lower() in _PREPOSITIONS:
        if (way := _TERMS[ahead.pop().lower()]) in ("above", "below") and term == "at":
            ahead.append(way)
            return []
    if not ahead or ahead[-1].lower() in (*_TERMS, *_SIDES):
        if term == "at" and ahead and _TERMS.get(ahead[-1].lower()) == "now":
            return []
        raise _unreadable(f"The {_named(term)} needs a value.")
    values = [ahead.pop()]
    while term.startswith(_LISTS) and ahead and _NUMERIC.fullmatch(ahead[-1]):
        values.append(ahead.pop())
    return values


def _as_one_ladder(terms: dict[str, list[str]]) -> Typed:
    """`tp1 110 tp2 115` is a whole ladder. One such word alone names one target."""
    terms = {name: words for name, words in terms.items() if words or name == "now"}
    numbered = sorted(name for name in terms if name.startswith("target "))
    if len(numbered) + ("target" in terms) < 2:
        return terms
    if numbered != [f"target {number}" for number in range(1, len(numbered) + 1)] or "target" in terms:
        raise UserError("Change one target at a time, or write the whole ladder: targets 110 115 120")
    ladder = [word for name in numbered for word in terms.pop(name)]
    return terms | {"target": ladder}


def _named(term: str) -> str:
    return {"at": "entry", "above": "entry", "below": "entry", "valid": "time to wait"}.get(term, term)


def _unreadable(problem: str) -> UserError:
    return UserError("\n".join((f"{problem} Write it like this:", *EXAMPLE)))
