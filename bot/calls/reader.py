"""Says what a text is. A wrong card is far worse than none, so what is in doubt is `Unreadable`."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from decimal import Decimal
from itertools import pairwise

from bot.calls import cues
from bot.calls.coins import Mention, cash_in, chosen, mentions, unbundled, with_tickers
from bot.calls.distractors import TRAIL, without_distractors, without_management, without_steps
from bot.calls.doubts import is_in_doubt
from bot.calls.fields import SIDES, Fields, fields_of, is_price
from bot.calls.follow_ups import follow_up
from bot.calls.levels import WIDEST_ZONE, Attempt, apart, attempts, prices_in
from bot.calls.readings import Call, FollowUp, Levels, NoCall, Reading, Several, Unreadable
from bot.calls.spelling import plain_text
from bot.calls.tokens import Grouping, Token, in_usual_order, regrouped, tokens_of
from bot.calls.vocabulary import Kind
from market.pairs import ONE, Pair, Side
from market.symbols import Symbol
from trading.model.terms import Unit

LONGEST_TEXT = 4096  # characters, as in a Telegram message
MOST_PRICES = 100  # a text with more numbers is a table
MOST_CALLS = 6  # in one text
_TERSE = 4  # unknown words; with more, a target alone is an opinion
_LEVERAGED_GAIN = Decimal("0.2")  # beside leverage, a percentage this large is likely to be of the margin


def read(text: str, listed: Iterable[Pair] = (), *, own: bool = False) -> Reading:
    """`own` is for what the owner typed or pasted, which may as well be something said to the desk."""
    if len(text) > LONGEST_TEXT:
        return NoCall.TOO_LONG
    plain, coins = with_tickers(plain_text(text)), {pair.base for pair in listed}
    message = _Message(in_usual_order(without_distractors(plain)), coins)
    if len(message.prices) > MOST_PRICES:
        return NoCall.TOO_LONG
    if own and message.is_talk():
        return NoCall.CHATTER
    message = message.without_preface()
    reading = message.news() or message.several() or message.without_adverts().call()
    if not isinstance(reading, Call):
        return reading
    on_close, trails, sized = (bool(cue.search(plain)) for cue in (cues.STOP_ON_CLOSE, TRAIL, cues.SIZE))
    return replace(reading, stop_on_close=on_close, trails=trails, sized=sized)


def numbers_in(text: str) -> frozenset[tuple[Decimal, bool]]:
    """Each size that a number in the text could have, and whether it is a percentage."""
    plain = plain_text(text)
    tokens = (token for grouping in Grouping for token in tokens_of(regrouped(plain, grouping)))
    numbers = (token.number for token in tokens if token.kind is Kind.NUMBER)
    return frozenset((size, number.unit == "%") for number in numbers if number for size in number.sizes)


def prices_besides(text: str, levels: Iterable[str]) -> list[str]:
    """The prices in the text that are none of these, as they are written."""
    used = {size for level in levels for size, _ in numbers_in(level)}
    tokens = (
        token for token in tokens_of(without_distractors(plain_text(text))) if token.kind is Kind.NUMBER
    )
    return [
        each.text for each in filter(is_price, tokens) if each.number and used.isdisjoint(each.number.sizes)
    ]


def symbols_in(text: str, listed: Iterable[Pair]) -> list[Symbol]:
    """The surest first."""
    tokens = tokens_of(plain := with_tickers(plain_text(text)))
    found = sorted(mentions(tokens, {pair.base for pair in listed}), key=lambda each: -each.weight)
    cash = cash_in(plain, (token for token in tokens if token.kind is Kind.NUMBER))
    return [replace(each.symbol, quote=cash or each.symbol.quote) for each in found]


class _Message:
    def __init__(self, text: str, listed: Collection[str]) -> None:
        self._whole, self._text, self._listed = text, without_management(text), listed
        self._tokens = tokens_of(self._text)
        self._mentions = list(mentions(self._tokens, listed))
        self._fields = fields_of(self._tokens, [each.token for each in self._mentions])
        self.prices = [token for token in self._tokens if token.kind is Kind.NUMBER and is_price(token)]
        # By this line, the first of each kind of level has been given.
        firsts = (self._fields.numbers[kind][:1] for kind in (Kind.ENTRY, Kind.TARGET, Kind.STOP))
        self._last_line = max((self._line(token) for first in firsts for token in first), default=None)

    def is_talk(self) -> bool:
        """Anything laid out as a whole call was pasted. Otherwise it has to say plainly to enter."""
        fields, text = self._fields, self._text
        if text.strip().count("\n") >= 2 and len(self.prices) >= 3:
            return fields.parts < 3 and bool(cues.ADDRESSED.search(text))
        planned = (
            fields.entry and fields.numbers[Kind.STOP] and (fields.hinted or fields.entry_label is Kind.ENTRY)
        )
        enters = fields.said or Side.LONG in fields.hinted or planned or (fields.entry and fields.parts == 3)
        opens_a_plan = self._tokens and self._tokens[0].kind in SIDES and fields.entry and fields.parts > 1
        managing = cues.OWN_TALK.search(text) and fields.parts < 3 and not opens_a_plan
        return bool(not enters or managing or cues.ADDRESSED.search(text) or cues.INSTRUCTION.search(text))

    def without_preface(self) -> "_Message":
        """A first paragraph may report on a trade in another coin, and then announce the next one."""
        preface, _, rest = self._whole.partition("\n\n")
        above = {each.coin for each in self._mentions if each.token.start < len(preface)}
        below = {each.coin for each in self._mentions if each.token.start > len(preface)}
        announces = cues.REPORT.search(preface) and cues.NEXT_ONE.search(preface)
        return _Message(rest, self._listed) if announces and below and not above & below else self

    def news(self) -> FollowUp | NoCall | None:
        """Updates often repeat the whole call, so this is asked first."""
        fields, (body, below) = self._fields, self._split(self._whole)
        lines = [*body, *("" if cues.BOAST.search(line) else line for line in below)]
        entries, targets = (
            list(filter(None, (lines[number] for number in set(map(self._line, fields.numbers[kind])))))
            for kind in (Kind.ENTRY, Kind.TARGET)
        )
        text = "\n".join(lines)
        reports = cues.REPORT.search(text) or cues.is_ticked_off(entries, targets)
        is_new = not reports and fields.parts > 1 and fields.numbers[Kind.STOP]
        if change := follow_up(without_steps(text) if is_new else text):
            return replace(change, coins=frozenset(each.coin for each in self._mentions))
        if reports or (not fields.numbers[Kind.STOP] and cues.RESULT.search(text)):
            return NoCall.REPORT
        hedged = not fields.numbers[Kind.STOP] and fields.parts and cues.HEDGED.search("\n".join(body))
        return NoCall.UNDECIDED if hedged or cues.UNDECIDED.search(text) else None

    def several(self) -> Several | NoCall | None:
        """Each call begins with the line or sentence that names its coin."""
        firsts = sorted({each.coin: each.token.start for each in reversed(self._mentions)}.values())
        if len(firsts) < 2 or len(self.prices) < 4:
            return None
        starts = sorted({0, *(self._start_of_part(*between) for between in pairwise(firsts[:20]))})
        parts = (self._text[start:end] for start, end in pairwise((*starts, len(self._text))))
        readings = ((part, _Message(part, self._listed).call()) for part in parts)
        calls = tuple((part, call) for part, call in readings if isinstance(call, Call))
        return NoCall.TOO_LONG if len(calls) > MOST_CALLS else Several(calls) if len(calls) > 1 else None

    def without_adverts(self) -> "_Message":
        """An advert under a call has prices and coins of its own. A line of further levels stays."""
        body, below = self._split(self._whole)
        labels = Kind.ENTRY, Kind.MORE, Kind.TARGET, Kind.STOP
        for index, line in enumerate(below if self._fields.parts > 1 else ()):
            if cues.ADVERT.search(line) or cues.BOAST.search(line):
                rest = (each for each in below[index:] if any(t.kind in labels for t in tokens_of(each)[:1]))
                return _Message("\n".join((*body, *below[:index], *rest)), self._listed)
        return self

    def call(self) -> Call | NoCall | Unreadable:
        if not self._mentions:
            return self._no_call(NoCall.NO_COIN if self._fields.parts > 1 else NoCall.CHATTER)
        if (symbol := self._symbol()) is None:
            return self._left_to_a_model()
        tried = [fields for fields in self._groupings(symbol) if self._is_enough(fields)]
        if not (found := [attempt for fields in tried for attempt in attempts(fields)]):
            clear = tried and len(tried[0].prices(Kind.STOP)) == 1 and tried[0].parts > 1
            return NoCall.CONTRADICTORY if clear else self._left_to_a_model()
        # Read in the wrong way, numbers lie much further apart.
        tightest = min(_spread(each.levels) for each in found)
        found = [each for each in found if _spread(each.levels) <= tightest * WIDEST_ZONE]
        if any(each.doubtful for each in found):
            return Unreadable()
        readings = tuple(dict.fromkeys(each.levels for each in found))
        coins = {each.token for each in self._mentions}
        doubt = is_in_doubt(self._text, self._tokens, set(self._fields.levels), coins)
        call = Call(symbol, readings, self._usual(found), next(iter(tried[0].leverages), ()), in_doubt=doubt)
        return NoCall.LEVERAGED if call.is_leveraged and _has_large_percentage(readings[0]) else call

    def _symbol(self) -> Symbol | None:
        """A coin below the levels counts only if there is none above."""
        last = self._last_line
        above = [each for each in self._mentions if last is None or self._line(each.token) <= last]
        best = chosen(above or self._mentions)
        if best is None or any(self._competes(each, best) for each in above if each.coin != best.coin):
            return None
        return replace(best.symbol, quote=cash_in(self._text, self._fields.levels) or best.symbol.quote)

    def _competes(self, rival: Mention, best: Mention) -> bool:
        """As in "long SOL and ETH", "SOL 140 and ETH 3000", or "stop if BTC loses 90k"."""
        first, second = sorted((rival.token, best.token), key=lambda token: token.start)
        if self._text[first.start + len(first.text) : second.start].strip() in ("and", "or", "&", "+"):
            return True
        offsets = [(token.start - rival.token.start, token) for token in self._fields.levels]
        follows = any(0 < offset < 20 and self._line(t) == self._line(rival.token) for offset, t in offsets)
        return follows and any(offset < 0 for offset, _ in offsets)

    def _groupings(self, symbol: Symbol) -> Iterable[Fields]:
        for text in dict.fromkeys(regrouped(self._text, grouping) for grouping in Grouping):
            tokens = self._tokens if text == self._text else tokens_of(text)
            coin = [
                each.token
                for each in mentions(tokens, self._listed)
                if each.coin == unbundled(symbol.base)[0]
            ]
            yield fields_of(tokens, coin)

    def _is_enough(self, fields: Fields) -> bool:
        stop, targets, sides = (
            fields.numbers[Kind.STOP],
            fields.numbers[Kind.TARGET],
            fields.said or fields.hinted,
        )
        labelled = fields.entry_label is Kind.ENTRY
        if fields.parts == 3 or (stop and (targets or sides or labelled)):
            return True
        if targets:
            return labelled or bool(sides and (fields.parts == 2 or fields.unknown_words <= _TERSE))
        # An entry alone must be all there is. "Sell SOL at 150" is more often a way out than a short.
        enters = len(sides) == 1 and bool(fields.said or Side.LONG in sides) and fields.parts == 1
        withheld = any(token.kind in (Kind.TARGET, Kind.STOP) for token in self._tokens)
        alone = 0 < len(fields.entry) == len(self.prices) and not (
            withheld and cues.ADVERT.search(self._text)
        )
        return enters and alone and fields.unknown_words <= (2 * _TERSE if labelled else 1)

    def _usual(self, found: list[Attempt]) -> Levels | None:
        usual = {each.levels for each in found if each.with_point}
        either = any(token.either_mark and token.kind is not Kind.LINK for token in self._tokens)
        return usual.pop() if len(usual) == 1 and not either else None

    def _left_to_a_model(self) -> NoCall | Unreadable:
        """Only if three prices lie close together. English prose with no label among them is commentary."""
        numbers, fields = filter(None, (token.number for token in self.prices)), self._fields
        sizes = sorted({number.sizes[0] for number in numbers} - {0})
        clustered = any(apart(low, high) <= WIDEST_ZONE for low, high in zip(sizes, sizes[2:], strict=False))
        labelled = fields.said or fields.hinted or fields.prices(Kind.STOP) or fields.prices(Kind.ENTRY)
        if clustered and (labelled or len(cues.COMMENTARY.findall(self._text)) < 2):
            return Unreadable()
        return self._no_call(NoCall.NO_LEVELS)

    def _no_call(self, otherwise: NoCall) -> NoCall:
        return NoCall.ADVERT if cues.ADVERT.search(self._text) else otherwise

    def _line(self, token: Token) -> int:
        return self._text.count("\n", 0, token.start)

    def _split(self, text: str) -> tuple[list[str], list[str]]:
        """The lines down to the levels, and those below."""
        lines = text.split("\n")
        end = len(lines) if self._last_line is None else self._last_line + 1
        return lines[:end], lines[end:]

    def _start_of_part(self, earlier_coin: int, coin: int) -> int:
        """After the last break since the coin before, or else at the side that leads to it."""
        between = [token for token in self._tokens if earlier_coin < token.start < coin]
        if breaks := [token for token in between if token.kind in (Kind.LINE, Kind.SENTENCE)]:
            return breaks[-1].start + 1
        return between[-1].start if between and between[-1].kind in SIDES else coin


def _spread(levels: Levels) -> Decimal:
    prices = prices_in(levels) or [ONE]
    return apart(min(prices), max(prices))


def _has_large_percentage(levels: Levels) -> bool:
    exits = (levels.stop, *(rung.level for rung in levels.targets[:1]))
    return any(level and level.unit is Unit.FRACTION and level.amount >= _LEVERAGED_GAIN for level in exits)
