"""Reads what a caller wants done about an earlier call."""

import re
from decimal import Decimal

from bot.calls.readings import FollowUp
from bot.calls.spelling import any_of
from market.numbers import Number, read_number
from market.pairs import ONE

_HALF = Decimal("0.5")
_STOP = r"(?:s/?l|stop(?:[ -]?loss)?s?|стоп\w{0,5})"
_TARGET = r"(?:tp|target|take[ -]?profit)"
_MOVE = r"(?:(?:mov|rais|chang|updat)(?:e|ed|ing)|(?:lower|tighten|adjust|trail|shift|bring)(?:ed|ing)?)"
_FEW_WORDS = r"(?: [#$]?[\w/']{1,12}){0,3}?"
_PRICE = r"[ :@=>→-]{0,5}(\$?\.?\d(?:\d|[.,](?=\d)){0,20}+k?)(?![\w%]| %)"
_LEAVE = r"(?:clos(?:e|ing)|exit(?:ing)?|get out|cierra|cerrar|закрываем)"
_REDUCE = rf"(?:{_LEAVE}|(?:tak|secur)(?:e|ing)|book(?:ing)?|sell|trim|фиксируем)"
_NOT_LATER = (
    r"(?! (?:off |out |profits? )?(?:at (?!market)|@|around |on (?:the way|each)|if |when |each|per |risk))"
)


def _moved(level: str) -> re.Pattern[str]:
    new = rf"(?:new|updated|revised) {level}(?: is| at| to)?"
    move = rf"{_MOVE}{_FEW_WORDS} {level}(?:{_FEW_WORDS} (?:to|at))?"
    moved = rf"{level} (?:is )?(?:now|{_MOVE}(?: up| down)?)(?: to| at)?"
    return any_of(rf"\b(?:{new}|{move}|{moved}|{level}(?: up| down)? to){_PRICE}")


_NEW_STOP, _NEW_TARGET = _moved(_STOP), _moved(_TARGET)
_BREAK_EVEN = any_of(
    rf"\b{_STOP}{_FEW_WORDS} ?(?:\b(?:to|at|в|a|al|auf)\b|->|→|=) ?(?:the |your |la )?"
    r"(?:entry|be|b/e|break[ -]?even|cost|бу|б/у|безубыток|entrada|einstieg)\b",
    r"\b(?:go|make it|now) risk[ -]free\b|\bmove to (?:be|break[ -]?even)\b",
)
_PART = any_of(
    rf"\b{_REDUCE}(?: (?!profits? \d)[#$]?[a-z/]{{1,12}}){{0,2}}? "
    rf"(half|partials?|some(?= profit| off)|mitad|половину|\d{{1,3}}(?= ?%))(?: ?%)?+(?!\w){_NOT_LATER}"
)
_ALL = any_of(
    rf"\b{_LEAVE}{_FEW_WORDS} (?:now|here|all|everything|early|manually|at market|the rest)\b{_NOT_LATER}",
    rf"\b{_LEAVE} (?:(?:the|this|your|our|my) )?(?:[#$]?[\w/]{{2,12}} )?(?:trade|position|long|short|it)s?\b"
    r"(?! (?:if|when|on|at \$?\d|below|above|under))",
    rf"^\W{{0,6}}(?:[#$][\w/]{{2,15}} )?{_LEAVE}(?: [#$]?[a-z][\w/]{{1,14}})?[^\w\n:]{{0,6}}\Z",
)
_CANCEL = any_of(
    r"\bcancel(?:l?ed|l?ing)?\b(?! any ?time)|\bscrap(?:ped)? (?:this|that|the)\b|\bno longer valid\b",
    r"\b(?:ignore|disregard) (?:this|that|the (?:last|previous))\b",
    r"\b(?:remove|delete|pull) (?:(?:your|the|all) )?(?:orders|bids|limits)\b",
    r"\b(?:cancelad[ao]|cancelar|annul\w{1,3}|storniert|iptal|отмен\w{1,4})\b|取消|취소",
)
_DENIED = any_of(
    rf"\b(?:don'?t|never|not|no need to|won'?t) (?:{_MOVE}|{_REDUCE}|cancel\w{{0,4}})\b"
    r"(?:[^\n.,;!]|[.,](?=\d)){0,80}"
)


def follow_up(text: str) -> FollowUp | None:
    text = _DENIED.sub(" ", text)
    break_even = bool(_BREAK_EVEN.search(text))
    found = FollowUp(
        break_even=break_even,
        stop=None if break_even else _price(_NEW_STOP.search(text)),
        target=_price(_NEW_TARGET.search(text)),
        close=_share(text),
        cancel=bool(_CANCEL.search(text)),
    )
    return None if found == FollowUp() else found


def _price(found: re.Match[str] | None) -> Number | None:
    number = read_number(found[1]) if found else None
    return number if number and number.sizes[0] else None


def _share(text: str) -> Decimal | None:
    """A part of no stated size is offered as half."""
    if part := _PART.search(text):
        share = Decimal(part[1]) / 100 if part[1].isdigit() else _HALF
        return share if 0 < share <= ONE else None
    return ONE if _ALL.search(text) else None
