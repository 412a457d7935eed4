"""Sorts a call's numbers under the labels that they follow."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal

from bot.calls.tokens import Token
from bot.calls.vocabulary import Kind
from market.pairs import Side
from trading.model.terms import Way

SIDES = {Kind.LONG: Side.LONG, Kind.BUY: Side.LONG, Kind.SHORT: Side.SHORT, Kind.SELL: Side.SHORT}
# A number after a side ("long 140") is filed under LONG, and one after a coin under PRICE. Surest first:
_ENTRIES = Kind.ENTRY, Kind.LONG, Kind.PRICE
_EXITS = Kind.TARGET, Kind.STOP
# How many unknown words may stand between a label and its number, as in "stop on a daily close under 95".
_REACH = {Kind.STOP: 6, Kind.TARGET: 3, Kind.ENTRY: 4, Kind.MORE: 2, Kind.LONG: 4, Kind.OTHER: 3}
_NO_VALUE = re.compile(r"no|none|without|not|tba|tbd|manual(?:ly)?|hold|open|update", re.IGNORECASE)
_A_GAIN = re.compile(r"gems?|coins?|tokens?|potential|gains?|returns?|from|upside|profits?|play", re.I)
_ARROW = re.compile("[-=>]>|[→⇒⇨⟶➔➜➝➞➡]")


@dataclass(frozen=True)
class Stray:
    """A number under no label. `after` is the list that it may have been meant to continue."""

    token: Token
    after: Kind | None


@dataclass
class Fields:
    """`said` holds the sides named outright, and `hinted` those of "buy" and "sell".

    Each of `leverages` is one figure or the two ends of a range. `bare_targets` have no label of their own.
    """

    numbers: defaultdict[Kind, list[Token]] = field(default_factory=lambda: defaultdict(list))
    strays: list[Stray] = field(default_factory=list)
    ways: dict[Kind, Way] = field(default_factory=dict)
    said: set[Side] = field(default_factory=set)
    hinted: set[Side] = field(default_factory=set)
    leverages: list[tuple[Decimal, ...]] = field(default_factory=list)
    at_market: bool = False
    from_market: bool = False
    garbled: bool = False
    bare_targets: bool = False
    unknown_words: int = 0

    @property
    def entry_label(self) -> Kind | None:
        return next((kind for kind in _ENTRIES if self.prices(kind)), None)

    @property
    def entry(self) -> list[Token]:
        return [*(self.prices(self.entry_label) if self.entry_label else ()), *self.prices(Kind.MORE)]

    @property
    def levels(self) -> list[Token]:
        return [*self.entry, *self.numbers[Kind.TARGET], *self.numbers[Kind.STOP]]

    @property
    def parts(self) -> int:
        """How many it has of an entry, targets and a stop."""
        exits = bool(self.numbers[Kind.TARGET]) + bool(self.numbers[Kind.STOP])
        named = self.entry_label in (Kind.ENTRY, Kind.LONG) or self.at_market
        return exits + bool(named or (exits and self.entry))

    @property
    def asides(self) -> list[Token]:
        """The prices under any other label, such as the price now."""
        kinds = (kind for kind in (*_ENTRIES, Kind.OTHER) if kind is not self.entry_label)
        return [token for kind in kinds for token in self.prices(kind)]

    def prices(self, kind: Kind) -> list[Token]:
        return [token for token in self.numbers[kind] if is_price(token)]


def is_price(token: Token) -> bool:
    return not (token.text.endswith("%") or token.in_r)


def fields_of(tokens: Sequence[Token], coins: Collection[Token]) -> Fields:
    """`coins` are the tokens that name the call's coin."""
    return _Sorter(tokens, frozenset(coins)).sorted()


@dataclass
class _Run:
    """A label, and how far reading has got since."""

    kind: Kind | None = None
    label: Token | None = None
    values: int = 0
    skipped: int = 0
    new_line: bool = False
    is_column: bool = False  # its numbers began on a line of their own
    at_market: bool = False
    broken: Kind | None = None  # the list that an unknown word has just ended


class _Sorter:
    def __init__(self, tokens: Sequence[Token], coins: Collection[Token]) -> None:
        self._tokens, self._coins, self._fields = tokens, coins, Fields()
        self._run = _Run()
        self._outside: _Run | None = None  # the run that a bracket interrupted
        self._stops = sum(token.kind is Kind.STOP for token in tokens)
        self._labels_targets = any(token.kind in (Kind.TARGET, Kind.TARGET_SIGN) for token in tokens)
        self._list_number: Token | None = None
        self._numbered = defaultdict[Kind | None, int](int)

    def sorted(self) -> Fields:
        for index, token in enumerate(self._tokens):
            if token in self._coins:
                self._coin(token)
            elif token.kind is Kind.NUMBER:
                self._number(token, index)
            elif token.kind in SIDES:
                self._side(token, index)
            elif token.kind in (Kind.LINE, Kind.SENTENCE, Kind.OPEN, Kind.CLOSE):
                self._punctuation(token, index)
            else:
                self._word(token, index)
        return self._fields

    def _at(self, index: int) -> Token:
        return self._tokens[index] if 0 <= index < len(self._tokens) else Token(Kind.LINE, "\n", 0)

    def _open(self, kind: Kind, label: Token) -> None:
        self._run = _Run(kind, label)

    def _waiting(self, *kinds: Kind) -> bool:
        """One of these labels, on this line, has yet to get its number."""
        return self._run.kind in kinds and not (self._run.values or self._run.new_line)

    def _coin(self, token: Token) -> None:
        if not self._waiting(Kind.ENTRY, Kind.LONG, *_EXITS):
            self._open(Kind.PRICE, token)

    def _side(self, token: Token, index: int) -> None:
        fields, side = self._fields, SIDES[token.kind]
        outright, entered = (
            token.kind in (Kind.LONG, Kind.SHORT),
            fields.entry_label in (Kind.ENTRY, Kind.LONG),
        )
        known, following = fields.said or fields.hinted, self._at(index + 1).kind
        leaves = known == {side.opposite} or (not known and side is Side.SHORT and following is Kind.NUMBER)
        if not outright and leaves and (entered or fields.at_market or following is Kind.TARGET):
            if not self._waiting(Kind.STOP):
                self._open(Kind.TARGET, token)  # "buy 140, sell 150"
            return
        (fields.said if outright else fields.hinted).add(side)
        if not self._waiting(Kind.ENTRY, *_EXITS):
            self._open(Kind.MORE if entered and not outright else Kind.LONG, token)

    def _punctuation(self, token: Token, index: int) -> None:
        run = self._run
        if token.kind is Kind.OPEN:
            self._outside = replace(run)
        elif token.kind is Kind.CLOSE:
            if self._outside and (self._outside.values or not run.values) and run.kind != self._outside.kind:
                self._run = self._outside
            self._outside = None
        elif token.kind is Kind.SENTENCE:
            if self._at(index - 1) is not self._list_number:  # "1. 146" goes on
                self._run = _Run(broken=Kind.TARGET if Kind.TARGET in (run.kind, run.broken) else None)
        elif (
            run.kind in (Kind.TARGET, Kind.ENTRY, Kind.MORE)
            or (run.kind is Kind.LONG and run.is_column)
            or (run.kind and not (run.values or run.skipped))
        ):
            run.new_line, self._outside = True, None
            if run.values and self._at(index - 1).kind is Kind.LINE and self._at(index + 1).kind is Kind.WORD:
                self._run = _Run()
        else:
            self._run, self._outside = _Run(), None

    def _word(self, token: Token, index: int) -> None:
        fields, run, kind = self._fields, self._run, token.kind
        if kind is Kind.STOP and self._stops > 1 and self._is_stop_order(index):
            fields.ways[Kind.LONG] = Way.ABOVE if self._at(index - 1).kind is Kind.BUY else Way.BELOW
        elif kind in (Kind.ENTRY, Kind.MORE) and self._waiting(*_EXITS) and not self._is_label(token):
            run.skipped += 1  # "stop 3% below entry"
        elif kind in (Kind.ENTRY, Kind.MORE, Kind.TARGET, Kind.STOP, Kind.LEVERAGE, Kind.OTHER):
            refused = _NO_VALUE.fullmatch(self._at(index - 1).text) and not self._is_label(token)
            self._open(Kind.OTHER if refused else kind, token)
        elif kind in (Kind.TARGET_SIGN, Kind.STOP_SIGN):
            labelled = run.kind in (Kind.ENTRY, *_EXITS) and not run.values
            if self._at(index + 1).kind in (Kind.NUMBER, Kind.ABOVE, Kind.BELOW) and not labelled:
                self._open(Kind.TARGET if kind is Kind.TARGET_SIGN else Kind.STOP, token)
        elif kind is Kind.MULTIPLE:
            gain = (self._outside and run.kind is Kind.TARGET) or _A_GAIN.fullmatch(self._at(index + 1).text)
            if not gain:
                self._leverage(token)
        elif kind in (Kind.MARKET, Kind.PRICE):
            self._price_word(token)
        elif kind in (Kind.ABOVE, Kind.BELOW):
            self._way(token)
        elif kind is not Kind.LINK:
            self._unknown(token)

    def _is_label(self, token: Token) -> bool:
        return ":" in token.gap

    def _is_stop_order(self, index: int) -> bool:
        """As in "buy stop 150"."""
        before = self._at(index - 1)
        plain = self._at(index).text.lower() == "stop" and not (before.gap.strip() or self._fields.entry)
        return plain and before.kind in (Kind.BUY, Kind.SELL)

    def _price_word(self, token: Token) -> None:
        run, market = self._run, token.kind is Kind.MARKET
        if self._waiting(Kind.ENTRY, Kind.LONG) or (run.kind is Kind.ENTRY and not run.values):
            run.at_market |= market
            self._fields.at_market |= market
        elif market and not self._waiting(*_EXITS):
            self._fields.at_market |= token.text.lower() not in ("now", "here") or run.kind is Kind.PRICE
            self._open(Kind.PRICE, token)
        elif run.kind in (None, Kind.LEVERAGE) or (run.new_line and run.values and token.text != "@"):
            self._open(Kind.PRICE, token)

    def _way(self, token: Token) -> None:
        run = self._run
        if run.kind in _ENTRIES and not run.values and token.text.isalpha() | (not run.new_line):
            self._fields.ways[run.kind] = Way.ABOVE if token.kind is Kind.ABOVE else Way.BELOW
            run.at_market = False
        elif run.values and token.text[0].isalpha():
            self._unknown(token)

    def _unknown(self, token: Token) -> None:
        run = self._run
        self._fields.unknown_words += token.kind is Kind.WORD and token.text.isascii()
        if run.kind in (Kind.ENTRY, *_EXITS) and not run.new_line:
            self._fields.garbled |= sum(map(str.isdigit, token.text)) > 1
        run.skipped += 1
        if run.kind and (run.values or run.new_line or run.skipped > _REACH.get(run.kind, 0)):
            continues = run.kind is Kind.TARGET or (run.values and not run.new_line)
            self._run = _Run(broken=run.kind if continues else None)
        elif run.kind in _EXITS and _NO_VALUE.fullmatch(token.text):
            self._run = _Run()

    def _leverage(self, token: Token) -> None:
        if ends := tuple(sorted(set(map(Decimal, re.findall(r"\d+(?:\.\d+)?", token.text))))):
            labelled = self._run.kind is Kind.LEVERAGE and not self._run.values
            self._fields.leverages.insert(0 if labelled else len(self._fields.leverages), ends)
        if self._run.kind is Kind.LEVERAGE:
            self._run = _Run()

    def _number(self, token: Token, index: int) -> None:
        if self._starts_bare_targets(token, index):
            self._open(Kind.TARGET, token)
            self._fields.bare_targets = True
        fields, run = self._fields, self._run
        if self._is_list_number(token, index):
            self._numbered[run.kind] = int(token.text.strip("$"))
            run.is_column, self._list_number = True, token
            return
        if self._is_amount(index):
            fields.numbers[Kind.OTHER].append(token)
            return
        if run.kind is Kind.LEVERAGE and token.text.isdigit():
            self._leverage(self._at(index + 1) if token.gap == ":" else token)  # 1:20
            return
        wraps = run.new_line and run.values and not run.is_column and run.kind is not Kind.TARGET
        if run.kind in (None, Kind.LEVERAGE) or wraps:
            fields.strays.append(Stray(token, run.kind if wraps else run.broken))
            return
        assert run.kind
        if run.at_market and not run.values and self._is_zone_from_market(index):
            fields.from_market = True
        if run.kind is Kind.PRICE and fields.prices(Kind.PRICE) and not run.values:
            fields.strays.append(Stray(token, None if fields.entry_label is Kind.ENTRY else Kind.ENTRY))
            return
        fields.numbers[run.kind] += _apart(token)
        run.is_column |= run.new_line and not run.values
        run.values, run.new_line = run.values + (is_price(token) or run.kind in _EXITS), False

    def _starts_bare_targets(self, token: Token, index: int) -> bool:
        """As in "140 → 150", or a numbered list under the entry, where nothing else is called a target."""
        run, before = self._run, self._at(index - 1)
        if self._labels_targets or run.kind not in _ENTRIES or not (run.values or run.at_market):
            return False
        numbered = before.kind is Kind.LINE and token.text == "1" and self._is_list_number(token, index)
        return numbered or bool(_ARROW.search(before.gap))

    def _is_amount(self, index: int) -> bool:
        """As in "buy 2 SOL", "$500 of ETH", "buy 100 USDT SOL" and "buy SOL with 100"."""
        before, after = self._at(index - 1), self._at(index + 1)
        named = self._at(index + 2) if after.text.lower().startswith("usd") else after
        counted = named in self._coins and not self._run.values
        spent = after.text.lower() in ("of", "worth") or before.text.lower() in ("for", "with")
        return self._run.kind is Kind.LONG and (counted or spent)

    def _is_zone_from_market(self, index: int) -> bool:
        """As in "CMP to 138", but not "CMP (142)", "market at 142" or "now 140-142"."""
        before, after = self._at(index - 1), self._at(index + 1)
        joined = before.text.lower() in ("to", "till", "until", "and", "or") or before.gap.strip() in (
            "-",
            "/",
        )
        return joined and after.kind is not Kind.NUMBER

    def _is_list_number(self, token: Token, index: int) -> bool:
        """The 1 of "TP1", "Target 1: 146" and "1) 146"."""
        if not (token.text.isdigit() and len(token.text) <= 2 and int(token.text) <= 12):
            return False
        run, before, after = self._run, self._at(index - 1), self._at(index + 1)
        is_next = int(token.text) == self._numbered[run.kind] + 1
        if after.kind is Kind.CLOSE and not token.gap:
            return before.kind is Kind.OPEN or self._outside is None
        if token.gap.lstrip().startswith((":", "=")):
            return run.kind is not Kind.LEVERAGE
        if before is run.label and before.kind in (Kind.ENTRY, Kind.MORE, Kind.BUY, Kind.SELL, *_EXITS):
            if not before.gap:
                return True
            if ":" in before.gap or (before.text[-1] in "sS" and before.kind is not Kind.STOP):
                return False
        elif (
            before.kind is not Kind.LINE
            and before.kind is not Kind.TARGET_SIGN
            and token.gap + after.text != "."
        ):
            return False
        if after.kind in (Kind.SENTENCE, Kind.OPEN, Kind.PRICE, Kind.TARGET, Kind.ENTRY):
            return is_next
        one_price = after.kind is Kind.NUMBER and is_price(after) and "," not in token.gap
        beyond = self._at(index + 2)
        return is_next and (
            (one_price and not (beyond.kind is Kind.NUMBER and is_price(beyond) and before.gap == " "))
            or (after.kind is Kind.NUMBER and not is_price(after) and before is run.label)
            or after.text.lower() in ("at", "is")
        )


def _apart(token: Token) -> list[Token]:
    """`2560,2640,2800` can only be a list."""
    if token.number or "," not in token.text:
        return [token]
    return [replace(token, text=text) for text in token.text.split(",")]
