"""Tells a call from talk about one, which has the same levels.

No list of phrases covers all such talk. So prose must show that it is a call, or else the owner is asked.
"""

import re
from bisect import bisect_left
from collections.abc import Collection, Sequence
from itertools import groupby

from bot.calls.spelling import any_of
from bot.calls.tokens import Token
from bot.calls.vocabulary import Kind

_FEW = 1  # unknown words; more make prose
_SIDE = r"(?:long|short)(?![ -](?:term|side|set ?up|idea|signal))"

_ENTERS = any_of(
    r"\b(?:i'?m|i am|we'?re|we are|going|go|let'?s|time to|taking a|opening a|want to|looking to)"
    r" (?:[\w$#]{1,9} ){0,2}(?:long|short|buy|buyer|seller|bid|in at)\b",
    r"(?:^|[.,:;!] )\W{0,4}(?:(?:i'?m|i am|we'?re|we are|so|now|just) ){0,2}"
    r"(?:buying|longing|shorting|fading|bidding|entering|accumulating|grabbing|loading|aping|scooping)\b",
    r"\b(?:i like|bids|grabbed|bought some|just (?:bought|longed|shorted))\b",
    r"^\W{0,4}(?:(?:bro|mate|dude|guys|ok|please|we),? )?(?:buy|sell)\b",
    r"\b(?:compro|vendo|entro|me meto|беру|берем|захожу|заходим|покупаем)\b",
)
# Why to enter, or how.
_REASONS = any_of(
    r"\b(?:support|resistance|break(?:s|ing|out|down)?|retest\w{0,3}|reclaim\w{0,3}|pullback|dip|bounc\w{1,3}"
    r"|trend\w{0,4}|flag|wedge|triangle|divergence|oversold|overbought|bullish|bearish|momentum|range|sweep"
    r"|demand|supply|lows?|highs?|looks \w{3,9}|tight|as long as|set ?up|idea|scalp|swing"
    r"|spot|perps?|futures|dyor|nfa|advice|good luck|(?:manage|own|low|high) risk|(?:small|half) size"
    r"|let it run|close (?:half|the rest|\d{1,3} ?%)|(?:new|free) (?:call|signal|trade))\b"
)
_ASKS_OR_RECALLS = any_of(
    r"(?<!questions)(?<!next one)\?",
    r"\b(?:why|anyone|anybody|someone|somebody|thoughts|(?:he|she|they|his|her|their)(?! will))\b",
    r"\b(?:was|were|had|did|didn'?t|went|paid|lost|won(?!')|got(?! in\b)|been|earlier|ago)\b",
    r"\bnever\b(?! \w{0,4}risk)",
)
_ENDED = re.compile(r"[a-z]{2,}[^e]ed", re.IGNORECASE)
_NO_NEW_TRADE = any_of(
    rf"\b(?:the|that|my|our|your|their|his|her) (?:[#$]?(?!next|new)[\w/]{{2,12}} )?{_SIDE}s?\b",
    rf"\b{_SIDE}s? (?:is|are|has|have)\b",
    rf"\b(?:no|no more|avoid\w{{0,3}}|stop|quit) (?:\w{{2,9}} )?(?:{_SIDE}(?:s|ing)?|buying)\b",
    r"\b(?:skip(?:ping|ped)?|pass(?:ing)? on|reminder|for instance|e\.g|how to|testing(?= the bot))\b",
    r"\bstill (?:on|in|valid|good|active|waiting)\b|\b(?:almost|halfway) there\b",
    r"\b(?:we'?re|we are) out(?! \w)",
    # A verdict.
    r"\b(?:win(?:ner)?(?! ?rate)|failed(?! break| to)|finished|worked|done)\b",
    r"\bas (?:expected|planned|predicted)\b",
    r"\b(?:ganador\w?|в плюсе|в минусе|по плану)\b|% in \d|[=❌✅] ?[+-]\d[\d.,]{0,8} ?%|^\W{0,4}boom\b",
    r"^\W{0,4}(?:mon|tues|wednes|thurs|fri|satur|sun)day ?:",
    r"\b(?:open|current|active|running) (?:positions?|trades?)\b|\b(?:outcome|journal|will look for)\b",
    r"^\W{0,4}(?:(?:currently|now|up|roi|pnl)\W{1,3})?\+ ?\d[\d.,]{0,8} ?(?:%|r\b)(?! potential)",
)


def is_in_doubt(
    text: str, tokens: Sequence[Token], levels: Collection[Token], coins: Collection[Token]
) -> bool:
    """Whether these levels may be asked about, remembered or quoted, and not called."""
    unknown = {token for token in tokens if token.kind is Kind.WORD and token not in coins}
    if _NO_NEW_TRADE.search(text):
        return True
    for sentence in _sentences(tokens):
        words = text[sentence[0].start : sentence[-1].start + len(sentence[-1].text)]
        has_levels = any(token in levels for token in sentence)
        if _ASKS_OR_RECALLS.search(words) and (has_levels or not _REASONS.search(words)):
            return True
        past = any(token in unknown and _ENDED.fullmatch(token.text) for token in sentence)
        if past and has_levels and not (_ENTERS.search(text) or _REASONS.search(words)):
            return True
    laid_out = len({text.count("\n", 0, level.start) for level in levels}) > 1
    return not (laid_out or len(unknown) <= _FEW or _ENTERS.search(text) or _REASONS.search(text))


def _sentences(tokens: Sequence[Token]) -> list[list[Token]]:
    ends = [token.start for token in tokens if token.kind in (Kind.LINE, Kind.SENTENCE)]
    return [list(group) for _, group in groupby(tokens, lambda token: bisect_left(ends, token.start))]
