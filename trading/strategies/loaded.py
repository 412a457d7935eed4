"""A strategy as the desk, the backtest and the shadow book run it. Any failure is a `StrategyFault`."""

import re
from collections.abc import Iterator, Sized
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from itertools import islice, pairwise
from math import isfinite
from numbers import Integral
from pathlib import Path

from market.analysis.study import WINDOW, Study, View
from market.clock import Timeframe
from market.pairs import Side, exact
from market.text import rounded, sanitize
from trading.model.close_rule import CloseRule, Ruling
from trading.model.ladder import MOST_TARGETS
from trading.strategies.base import BUILT_IN, Exit, NearMiss, Raise, Signal, Strategy, Trade, Trigger
from trading.strategies.code import Code, Unsound

_LONGEST_REASON = 80
_HIGHEST = 1e12  # far above any price. A much higher level has too many digits to put on a price grid


@dataclass(frozen=True)
class LoadedStrategy:
    """It pickles, so that any of its methods can run in a worker process."""

    code: Code
    name: str
    timeframe: Timeframe
    warm_up: int
    about: str
    guidance: str
    adjustable: bool
    follows_desk: bool  # its timeframe is the desk's
    manages: bool  # it has a rule for later closes
    explains: bool  # it tells why a candle has no signal

    def on(self, desk: Timeframe) -> "LoadedStrategy":
        return replace(self, timeframe=desk) if self.follows_desk and desk != self.timeframe else self

    def signals(self, study: Study, until: datetime | None = None) -> dict[int, Signal]:
        """By the index of the candle. Of two on one candle, the later counts."""
        found, closes, sides = {}, study.candles.close, study.pair.sides
        count = study.candles.count_closed(until) if until else len(closes)
        with self.code.running() as strategy:
            for entry in strategy.entries(study):
                index, signal = _entry(entry, len(closes))
                if self.warm_up <= index + 1 <= count and signal.side in sides:
                    found[index] = self._sound(signal, closes.item(index))
        return found

    def near_miss(self, view: View) -> NearMiss:
        with self.code.running() as strategy:
            miss = strategy.near_miss(view)
            levels = [Trigger(_number("trigger", t.level), bool(t.rising)) for t in miss.triggers]
            possible = [each for each in levels if each.level > view.close / 1000]
            return NearMiss(sanitize(miss.reason, 200), possible)

    def _sound(self, signal: Signal, close: float) -> Signal:
        """Levels that only do not suit the market, such as a far stop, are for sizing to refuse."""
        if not isinstance(signal.targets, Sized):
            raise Unsound("a signal's targets must be a list of prices, even if it has one or none")
        side, sign, count = signal.side, signal.side.sign, len(signal.targets)
        stop, line = _number("stop", signal.stop), _optional("line", signal.line)
        targets = tuple(_number("target", target) for target in signal.targets)
        for name, level in (("stop", stop), ("line", line)):
            if level is not None and (level - close) * sign > 0:
                where = f"{side.winning_way} the close, {rounded(close)}"
                raise Unsound(f"a {side}'s {name}, {rounded(level)}, is {where}")
        if any((target - nearer) * sign < 0 for nearer, target in pairwise((close, *targets))):
            raise Unsound(f"a {side}'s targets must lie {side.winning_way} the close, nearest first")
        if count > MOST_TARGETS:
            raise Unsound(f"a signal has {count} targets; the most is {MOST_TARGETS}")
        if signal.runner and count != 1:
            raise Unsound("a runner has exactly one target")
        if not self.code.path:
            return signal
        reason, setup = sanitize(signal.reason, _LONGEST_REASON), sanitize(signal.setup, 20)
        rank = float(signal.rank) if isfinite(signal.rank) else 0.0
        return Signal(side, stop, reason or self.name, targets, bool(signal.runner), line, rank, setup)


def loaded(source: str | Path, desk: Timeframe) -> LoadedStrategy:
    """From a built-in strategy's name, or a file. `desk` is the timeframe for one that names none."""
    code = Code.read(source)
    with code.running() as strategy:
        if missing := [name for name in ("name", "timeframe") if not hasattr(strategy, name)]:
            raise Unsound(f"its class needs a `{missing[0]}`")
        name, frame, warm_up = str(strategy.name).lower(), strategy.timeframe, strategy.warm_up
        if not re.fullmatch("[a-z][a-z0-9_-]{0,19}", name):
            raise Unsound("its name must be one word of up to 20 letters and digits")
        if code.path and name in BUILT_IN:
            raise Unsound(f"the name {name} is taken")
        if not (isinstance(warm_up, int) and 0 < warm_up <= WINDOW):
            raise Unsound(f"its warm_up must be 1 to {WINDOW}, which is how many candles the desk keeps")
        try:
            timeframe = desk if frame is None else Timeframe.parse(str(frame))
        except ValueError as error:
            raise Unsound(error) from None
        return LoadedStrategy(
            code,
            name,
            timeframe,
            warm_up,
            sanitize(strategy.about, 120),
            sanitize(strategy.guidance, 600),
            adjustable=bool(strategy.adjustable),
            follows_desk=frame is None,
            manages=type(strategy).on_close is not Strategy.on_close,
            explains=type(strategy).near_miss is not Strategy.near_miss,
        )


def rulings(
    strategy: LoadedStrategy | None, study: Study, rule: CloseRule, entry: Decimal, opened_at: datetime
) -> Iterator[Ruling]:
    """One for each close that the rule has not seen, up to an exit. Its line holds without the strategy."""
    candles, ruling, side = study.candles, rule.latest, rule.side
    for index in range(candles.count_closed(max(opened_at, ruling.at)), len(candles)):
        if ruling.exit:
            return
        view = View(study, index)
        ruling, line = replace(ruling, at=view.closed_at), ruling.line
        if line is not None and side.is_stopped(exact(view.close), line):
            closed = f"The {rule.timeframe} candle closed at {rounded(view.close)}"
            ruling = replace(ruling, exit=f"{closed}, at or {side.losing_way} its exit line, {rounded(line)}")
        elif strategy and strategy.manages and _is_warm(strategy, index):
            held = (view.closed_at - view.timeframe.floor(opened_at)) // view.timeframe.span
            trade = Trade(side, float(entry), float(ruling.stop), None if line is None else float(line), held)
            with strategy.code.running() as running:
                ruling = _ruled(ruling, running, view, trade)
        yield ruling


def rulings_until(
    until: datetime,
    strategy: LoadedStrategy | None,
    study: Study,
    rule: CloseRule,
    entry: Decimal,
    opened_at: datetime,
) -> list[Ruling]:
    """For a study that may go on past that time, as a replay's does."""
    due = study.candles.count_closed(until) - study.candles.count_closed(max(opened_at, rule.latest.at))
    return list(islice(rulings(strategy, study, rule, entry, opened_at), max(0, due)))


def _is_warm(strategy: LoadedStrategy, index: int) -> bool:
    """After a long outage, the oldest missed closes have too few candles before them for its indicators."""
    return index + 1 >= min(strategy.warm_up, WINDOW // 2)  # or the longest warm-up could miss none


def _ruled(ruling: Ruling, strategy: Strategy, view: View, trade: Trade) -> Ruling:
    match strategy.on_close(view, trade):
        case None:
            return ruling
        case Exit(reason):
            return replace(ruling, exit=sanitize(reason, _LONGEST_REASON) or "Its rule says so")
        case Raise(stop, line):
            stop, line = _optional("stop", stop), _optional("line", line)
            tightest = _tighter(trade.side, ruling.stop, stop) or ruling.stop
            return replace(ruling, stop=tightest, line=_tighter(trade.side, ruling.line, line))
        case other:
            raise Unsound(f"on_close gave a {type(other).__name__}, not a Raise, an Exit or None")


def _tighter(side: Side, old: Decimal | None, new: float | None) -> Decimal | None:
    return old if new is None or (old is not None and side.is_stopped(exact(new), old)) else exact(new)


def _entry(given: object, candles: int) -> tuple[int, Signal]:
    match given:
        case (Integral() as index, Signal(side=Side()) as signal) if 0 <= int(index) < candles:
            return int(index), signal
    raise Unsound("entries must give a candle's index with its Signal, whose side is a Side")


def _number(name: str, given: float) -> float:
    if not abs(number := float(given)) < _HIGHEST:
        raise Unsound(f"its {name} is {number:g}, which is no price")
    return number


def _optional(name: str, given: float | None) -> float | None:
    return None if given is None else _number(name, given)
