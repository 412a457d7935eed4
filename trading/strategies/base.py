"""What a strategy is: one small class that reads closed candles. It never sizes, approves or sends."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from market.pairs import Side

if TYPE_CHECKING:  # it loads pandas, which reading the settings can do without
    from market.analysis.study import Study, View

SWING, TREND = BUILT_IN = "swing", "trend"  # each has a module of its name


@dataclass(frozen=True)
class Signal:
    """A reason to enter at the next open, with the levels of its plan.

    `targets` come nearest first and sell equal parts. A `runner` sells a third at its one target and trails
    the rest. A later close at or past the `line` sells everything. The higher `rank` gets a scarce slot.
    """

    side: Side
    stop: float
    reason: str
    targets: Sequence[float] = ()
    runner: bool = False
    line: float | None = None
    rank: float = 0.0
    setup: str = ""  # for a strategy with several kinds of entry


@dataclass(frozen=True)
class Trade:
    """An open position as its strategy sees it. The `stop` and the `line` are the strategy's own latest."""

    side: Side
    entry: float
    stop: float
    line: float | None
    candles: int  # that have closed since the entry


@dataclass(frozen=True)
class Raise:
    """Tightens the stop, the line or both. A level that would loosen either is ignored."""

    stop: float | None = None
    line: float | None = None


@dataclass(frozen=True)
class Exit:
    """Sells everything at once."""

    reason: str


@dataclass(frozen=True)
class Trigger:
    """The price that the running candle must get to for a signal. Only its close then decides."""

    level: float
    rising: bool


@dataclass(frozen=True)
class NearMiss:
    """Why a candle has no signal, and the prices at which the next one could."""

    reason: str
    triggers: Sequence[Trigger] = ()


UNEXPLAINED = NearMiss("No signal on this candle")


class Strategy(ABC):
    """Each answer may depend only on the candles up to the one that it is about. It keeps no state."""

    name: ClassVar[str]
    timeframe: ClassVar[str | None]  # None follows the desk's
    warm_up: ClassVar[int] = 100  # candles before its first signal
    about: ClassVar[str] = ""  # one line for the owner
    guidance: ClassVar[str] = ""  # what the agents should know about its signals
    adjustable: ClassVar[bool] = False  # whether the Strategist may move its levels

    @abstractmethod
    def entries(self, study: "Study") -> Iterable[tuple[int, Signal]]:
        """The index of each candle that gives a signal, with that signal."""

    def on_close(self, view: "View", trade: Trade) -> Raise | Exit | None:
        """Asked at each close after the entry."""
        return None

    def near_miss(self, view: "View") -> NearMiss:
        return UNEXPLAINED
