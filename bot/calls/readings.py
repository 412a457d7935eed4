"""What a text can turn out to be."""

from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum

from market.numbers import Number
from market.pairs import Side
from market.symbols import Symbol
from trading.model.terms import Level, Rung, Way


@dataclass(frozen=True)
class Levels:
    """One way to read a call's numbers, in which they make a trade.

    `entry` is one price, the low and high of a zone, or empty for the market. The targets come nearest first.
    `from_market` means that the zone runs from the live price to `entry`.
    `unused` holds the prices in the text that have no part in it.
    """

    side: Side
    way: Way
    entry: tuple[Decimal, ...]
    targets: tuple[Rung, ...]
    stop: Level | None
    from_market: bool = False
    unused: tuple[Decimal, ...] = field(default=(), compare=False)


@dataclass(frozen=True)
class Call:
    """It has several `readings` if `3.580` could be 3580. `usual` is the one that its language suggests.

    `leverage` is one figure, the two ends of a range, or empty. `in_doubt` means that it may be mere talk.
    """

    symbol: Symbol
    readings: tuple[Levels, ...]
    usual: Levels | None = None
    leverage: tuple[Decimal, ...] = ()
    stop_on_close: bool = False
    trails: bool = False
    sized: bool = False
    in_doubt: bool = False

    @property
    def is_leveraged(self) -> bool:
        return any(multiple > 1 for multiple in self.leverage)


@dataclass(frozen=True)
class Several:
    """Calls on different coins, each with its own part of the text."""

    calls: tuple[tuple[str, Call], ...]


@dataclass(frozen=True)
class FollowUp:
    """What a caller wants done about an earlier call. `close` is a share of the position."""

    coins: frozenset[str] = frozenset()
    break_even: bool = False
    stop: Number | None = None
    target: Number | None = None
    close: Decimal | None = None
    cancel: bool = False


class NoCall(StrEnum):
    """Why there is certainly none, so that no model need be asked."""

    CHATTER = "I see no coin with an entry, a target or a stop in it"
    NO_LEVELS = "It names a coin, but no entry, target or stop to trade by"
    NO_COIN = "It has levels, but I cannot tell which coin they are for"
    REPORT = "It reports on an earlier trade"
    ADVERT = "It is an advert"
    UNDECIDED = "It does not say to enter"
    CONTRADICTORY = "Its side, entry, targets and stop contradict each other"
    LEVERAGED = "Its percentages may be of the price or of the leveraged margin"
    TOO_LONG = "It is too long for a call"


@dataclass(frozen=True)
class Unreadable:
    """It may be a call, but code cannot be sure of its levels."""


Reading = Call | Several | FollowUp | NoCall | Unreadable
