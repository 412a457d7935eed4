"""Reads the values in a typed trade. The live price settles how a number is meant."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal

from bot.chat.reading.arguments import Ambiguous, price_typed
from market.errors import UserError
from market.numbers import Number, read_number
from market.pairs import ONE, Pair, Side
from market.text import sanitize
from trading.model.plan import SizeRequest, SizeUnit
from trading.model.terms import EntryTerms, Level, Rung, Terms, Unit, Way

LONGEST_DEADLINE, LONGEST_WAIT = timedelta(days=365), timedelta(days=30)
OFF = "off", "none"
AFTER = "after"  # among the typed terms: the one whose percentage came right before `at`
_UNITS = {"m": timedelta(minutes=1), "h": timedelta(hours=1), "d": timedelta(days=1), "w": timedelta(weeks=1)}
_SPAN = re.compile(r"([0-9]{1,6})(m|mins?|minutes?|h|hours?|d|days?|w|weeks?)")
_SHARES = {"half": "50%", "quarter": "25%", "all": "100%"}
_PLAUSIBLE = 10  # a level is within this factor of the live price

Typed = Mapping[str, Sequence[str]]  # each term's words


@dataclass(frozen=True)
class Reader:
    """Reads for one trade. `price` is the live one, if there is one."""

    pair: Pair
    side: Side
    price: Decimal | None

    def terms(self, typed: Typed) -> Terms:
        typed = self.without_target_as_entry(typed)
        off = tuple(name for name in ("trail", "deadline") if typed.get(name, [""])[0].lower() in OFF)
        one = {name: words[0] for name, words in typed.items() if words and name not in off}
        number = next((int(name[-1]) for name in typed if name.startswith("target ")), None)
        targets = typed.get(f"target {number}" if number else "target")
        return Terms(
            entry=self._entry(typed),
            valid=span_typed(one["valid"], LONGEST_WAIT) if "valid" in one else None,
            stop=self.level(one["stop"], -self.side.sign) if "stop" in one else None,
            targets=None if targets is None else self._targets(targets),
            number=number,
            take=share_typed(one["take"]) if "take" in one else None,
            trail=self.distance(one["trail"]) if "trail" in one else None,
            deadline=span_typed(one["deadline"], LONGEST_DEADLINE) if "deadline" in one else None,
            fixed_stop=_switched_off(one["steps"]) if "steps" in one else None,
            size=self._size(one),
            off=off,
        )

    def without_target_as_entry(self, typed: Typed) -> Typed:
        """In `take 50% at 110`, a price on the way to a profit is where to take it."""
        if not (AFTER in typed and "at" in typed and self.price) or _is_percent(word := typed["at"][0]):
            return typed
        if len(typed["at"]) == 1 and not self.side.has_reached(self.price, self.price_in(word)):
            if typed[AFTER] == ["take"] and not any(name.startswith("target") for name in typed):
                return {name: words for name, words in typed.items() if name != "at"} | {"target": [word]}
            word = sanitize(word, 30)
            either = f'"targets {word} (50%)" or "{self.side.winning_way} {word}"'
            raise UserError(f"Is {word} a target or the entry? Write {either}.")
        return typed

    def level(self, word: str, direction: int) -> Level:
        """A price, or a percentage up (1) or down (-1)."""
        if not _is_percent(word):
            return Level(self.price_in(word))
        if (percent := _percent(word)).sign not in (0, direction):
            way = "above" if direction > 0 else "below"
            raise UserError(f"That level lies {way} the price, not at {sanitize(word, 30)}.")
        return Level(percent.sizes[0] / 100, Unit.FRACTION)

    def distance(self, word: str) -> Level:
        """`3%` of the price, or `2.5` in the quote currency."""
        if _is_percent(word):
            return Level(_fraction(word), Unit.FRACTION)
        return Level(price_typed(word, self.price and self.price / 30, self.pair.quote))

    def price_in(self, word: str) -> Decimal:
        return price_typed(word, self.price, self.pair.quote)

    def _entry(self, typed: Typed) -> EntryTerms | None:
        if len(ways := [way for way in Way if way in typed]) > 1:
            raise UserError(f"Give one entry, not both {ways[0]} and {ways[1]}.")
        if not ways or ways[0] is Way.NOW:
            return EntryTerms(Way.NOW) if ways else None
        [way], words = ways, [part for word in typed[ways[0]] for part in self._apart(word)]
        if len(words) > (2 if way is Way.AT else 1):
            raise UserError("An entry is one price, or a zone such as: at 104k-105k")
        if len(words) == 2 and words[1].lower().endswith("k") and not self._is_plausible(words[0]):
            words[0] += "k"  # 104-105k
        return EntryTerms(way, tuple(sorted(self._entry_price(word, way) for word in words)))

    def _entry_price(self, word: str, way: Way) -> Decimal:
        if _is_percent(word) and self.price:
            direction = {Way.ABOVE: 1, Way.BELOW: -1}.get(way) or _percent(word).sign
            if not direction:
                raise Ambiguous(word, {f"{word} lower": f"-{word}", f"{word} higher": f"+{word}"})
            price = self.price * (1 + direction * self.level(word, direction).amount)
        else:
            price = self.price_in(word)
        if self.price and not self.price / _PLAUSIBLE < price < self.price * _PLAUSIBLE:
            raise UserError(
                f"An entry at {sanitize(word, 30)} looks like a slip: the price is {self.price:f}."
            )
        return price

    def _targets(self, words: Sequence[str]) -> tuple[Rung, ...]:
        """A percentage is a share if it is in brackets or follows a price, and otherwise a target."""
        if words[0].lower() in OFF and not words[1:]:
            return ()
        rungs: list[Rung] = []
        for word in _paired([part for each in words for part in self._apart(each)]):
            open_rung = rungs[-1] if rungs and rungs[-1].part is None else None
            after_price = open_rung and open_rung.level.unit is not Unit.FRACTION
            if open_rung and (
                word.startswith("(") or (after_price and _is_percent(word) and word[0].isdigit())
            ):
                rungs[-1] = Rung(open_rung.level, share_typed(word.strip("()")))
            elif (
                word[-1] in "rR"
                and (number := read_number(word[:-1]))
                and not (number.unit or number.sign < 0)
            ):
                rungs.append(Rung(Level(number.sizes[0], Unit.R)))
            elif (
                rungs
                and rungs[-1].level.unit is not Unit.FRACTION
                and _is_percent(word)
                and word[0].isdigit()
            ):
                word, sign = sanitize(word, 30), "+" if self.side is Side.LONG else "-"
                either = f"Write each share right after its target, and a target as {sign}{word}."
                raise UserError(f"Is {word} a share or a target? {either}")
            else:
                rungs.append(Rung(self.level(word, self.side.sign)))
        return tuple(rungs)

    def _apart(self, word: str) -> Iterator[str]:
        """`110-113`, and `110 113 118` or `110,113` unless that is one price."""
        for piece in re.split(r"(?<=[\dkKrR%])[-–—/](?=[$€\d])", word):
            groups = re.split("[ ,]", piece)
            for size in () if self._is_plausible(piece) or len(groups) == 1 else (1, 2, 3):
                prices = [" ".join(groups[start : start + size]) for start in range(0, len(groups), size)]
                if all(map(self._is_plausible, prices)):
                    yield from prices
                    break
            else:
                yield piece

    def _is_plausible(self, word: str) -> bool:
        sizes, price = number.sizes if (number := read_number(word)) else (), self.price
        return any(price and price / _PLAUSIBLE < size < price * _PLAUSIBLE for size in sizes)

    def _size(self, one: Mapping[str, str]) -> SizeRequest | None:
        if "risk" in one and "size" in one:
            raise UserError("Give a risk or a size, not both.")
        if "risk" in one and _is_percent(one["risk"]):
            return SizeRequest(SizeUnit.RISK_SHARE, _fraction(one["risk"]))
        if "risk" in one:
            return SizeRequest(SizeUnit.RISK, self._amount(one["risk"]))
        if "size" not in one:
            return None
        if (coins := one["size"].upper().removesuffix(self.pair.base)) != one["size"].upper():
            return SizeRequest(SizeUnit.COINS, amount_typed(coins.strip()))
        return SizeRequest(SizeUnit.COST, self._amount(one["size"]))

    def _amount(self, word: str) -> Decimal:
        return amount_typed(word, self.pair.quote)


def _paired(words: list[str]) -> list[str]:
    """`110 115 60% 40%` as `110 60% 115 40%`."""
    if re.match(r"\d", words[0]) and (cash := next((word for word in words if word[0] in "$€£"), None)):
        raise UserError(f'Is {sanitize(cash, 30)} a target or your size? For a size, put "size" before it.')
    levels, shares = words[: len(words) // 2], words[len(words) // 2 :]
    unsigned = all(_is_percent(word) and word[0].isdigit() for word in shares)
    if len(levels) == len(shares) and unsigned and not any(map(_is_percent, levels)):
        return [word for both in zip(levels, shares, strict=True) for word in both]
    return words


def amount_typed(word: str, currency: str = "") -> Decimal:
    """Of money, or without a `currency` of coins."""
    number = read_number(word)
    if number is None or number.sign or number.unit == "%" or not number.sizes[0]:
        raise UserError(
            f"{sanitize(word, 30)} is not an amount. Write it like {'200' if currency else '2.5'}."
        )
    if number.unit and not currency:
        raise UserError(f"Give the amount in coins, not as {sanitize(word, 30)}.")
    return price_typed(word, number.sizes[0] if number.spaced else None, currency)


def share_typed(word: str) -> Decimal:
    share = _fraction(_SHARES.get(word.lower(), word))
    if not 0 < share <= ONE:
        raise UserError(f"A share is more than 0% and at most 100%, not {sanitize(word, 30)}.")
    return share


def is_share(word: str) -> bool:
    return word.lower() in _SHARES or _is_percent(word)


def _is_percent(word: str) -> bool:
    return word.endswith(("%", "％"))


def _percent(word: str, *, signed: bool = True) -> Number:
    number = read_number(word)
    if number is None or number.unit != "%" or number.spaced or (number.sign and not signed):
        raise UserError(f"{sanitize(word, 30)} is not a percentage. Write it like 2.5%.")
    return number


def _fraction(word: str) -> Decimal:
    return _percent(word, signed=False).sizes[0] / 100


def _switched_off(word: str) -> bool:
    if word.lower() not in (*OFF, "on"):
        raise UserError('Write "steps off" to leave the stop where it is after a target, or "steps on".')
    return word.lower() in OFF


def span_typed(word: str, longest: timedelta) -> timedelta:
    if re.fullmatch("([1-9]|1[0-2])M", word):
        raise UserError(f"{word} could be months or minutes. Write it like {word[:-1]}min or 30d.")
    match = _SPAN.fullmatch(word.lower())
    span = int(match[1]) * _UNITS[match[2][0]] if match else None
    if span and span <= longest:
        return span
    raise UserError(
        f"{sanitize(word, 30)} is not a time. Write it like 90m, 12h or 3d, up to {longest.days} days."
    )
