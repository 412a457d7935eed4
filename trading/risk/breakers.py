"""The breakers: what stops entries after losses. They never stop an exit."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, tzinfo
from decimal import Decimal
from enum import StrEnum

import numpy as np

from market.candles import Candles
from market.clock import DAY, EPOCH, start_of_day
from market.pairs import ONE, ZERO, Pair
from market.text import money, plain
from trading.model.exits import OUR_STOPS, CloseReason
from trading.model.position import Position

STREAK_HALT = timedelta(days=1)
_STOPS = *OUR_STOPS, CloseReason.OWNER_STOP, CloseReason.LIQUIDATION
CORRELATION = 0.7
CORRELATION_DAYS, FEWEST_DAYS = 60, 20
_NEVER = 10**9


class Breaker(StrEnum):
    DAILY_LOSS = "daily loss"
    DRAWDOWN = "drawdown"
    STOP_STREAK = "stop streak"
    COOLDOWN = "cooldown"


@dataclass(frozen=True)
class Thresholds:
    """Losses are fractions of the lesser of capital and the equity that they are measured from."""

    capital: Decimal
    daily_loss: Decimal
    drawdown: Decimal
    stop_streak: int
    cooldown: timedelta
    zone: tzinfo
    currency: str

    def switched_off(self) -> "Thresholds":
        """For a backtest of a bare rule: nothing trips, and no pair rests."""
        never = Decimal(_NEVER)
        return replace(self, daily_loss=never, drawdown=never, stop_streak=_NEVER, cooldown=timedelta())

    @property
    def off(self) -> bool:
        return self.drawdown == _NEVER


@dataclass(frozen=True)
class Lock:
    """Without `until` it holds until lifted. Without `pair` it holds every pair."""

    breaker: Breaker
    reason: str
    until: datetime | None = None
    pair: Pair | None = None

    def holds(self, now: datetime) -> bool:
        return self.until is None or now < self.until

    def lasts(self, local: Callable[[datetime], str]) -> str:
        return f"until {local(self.until)}" if self.until else "until you lift it"

    def line(self, local: Callable[[datetime], str]) -> str:
        """For one that covers every pair."""
        return f"🔒 {self.breaker.capitalize()}: no entry {self.lasts(local)}"


@dataclass(frozen=True)
class Breakers:
    """All that the breakers remember.

    `dawn` is the equity that the owner's day began with, and `midnight` is when that day ends. The daily
    loss is measured from `opening`, which equals `dawn` until a lock is lifted or the capital changes.
    """

    currency: str
    capital: Decimal
    equity: Decimal
    dawn: Decimal
    opening: Decimal
    peak: Decimal
    midnight: datetime = EPOCH
    streak: int = 0
    locks: tuple[Lock, ...] = ()
    followed: frozenset[int] = frozenset()  # the positions whose exits are yet to be counted

    @staticmethod
    def start(limits: Thresholds, equity: Decimal) -> "Breakers":
        return Breakers(limits.currency, limits.capital, equity, equity, equity, equity)

    @property
    def today(self) -> Decimal:
        return self.equity - self.dawn

    @property
    def daily_loss(self) -> Decimal:
        return self._lost_since(self.opening)

    @property
    def drawdown(self) -> Decimal:
        return self._lost_since(self.peak)

    def floor(self, limits: Thresholds) -> Decimal:
        """The equity at which the daily loss or the drawdown, whichever is nearer, reaches its limit."""
        losses = (self.opening, limits.daily_loss), (self.peak, limits.drawdown)
        return max(mark - limit * min(self.capital, mark) for mark, limit in losses)

    def blocking(self, pair: Pair, now: datetime) -> Lock | None:
        """Of the locks on this pair, the one that lasts longest."""
        holding = [lock for lock in self.locks if lock.pair in (None, pair) and lock.holds(now)]
        return max(holding, key=lambda lock: (lock.until is None, lock.until or now), default=None)

    def marked(self, equity: Decimal, now: datetime, limits: Thresholds) -> "Breakers":
        """After a look at the equity, which is capital plus realized and unrealized P&L."""
        was = self if limits.capital == self.capital else self._with_capital(limits.capital)
        dawn, opening, midnight = was.dawn, was.opening, was.midnight
        if now >= midnight:
            # From the last look, so that a loss taken while nobody was looking counts for today.
            tomorrow = start_of_day(now, limits.zone) + timedelta(hours=36)  # a day has 23 to 25
            dawn, opening, midnight = was.equity, was.equity, start_of_day(tomorrow, limits.zone)
        locks = tuple(lock for lock in was.locks if lock.holds(now))
        peak = max(was.peak, equity)
        state = replace(
            was, equity=equity, dawn=dawn, opening=opening, peak=peak, midnight=midnight, locks=locks
        )
        for breaker, mark, limit, since, until in (
            (Breaker.DAILY_LOSS, opening, limits.daily_loss, "today", midnight),
            (Breaker.DRAWDOWN, peak, limits.drawdown, "from the peak", None),
        ):
            lost = state._lost_since(mark)
            if lost >= limit and all(lock.breaker is not breaker for lock in locks):
                fall = money(mark - equity, limits.currency)
                reason = f"Down {fall} {since}: {lost:.1%}, limit {plain(limit * 100)}%"
                state = state._locked(Lock(breaker, reason, until))
        return state

    def exited(self, position: Position, limits: Thresholds) -> "Breakers":
        """After a position has closed. Only a trade that did not lose ends a streak."""
        if position.close_reason is CloseReason.RELEASED:  # nothing was sold
            return self
        pair, at = position.pair, position.ended_at
        streak = 0 if position.pnl >= position.carried else self.streak + (position.close_reason in _STOPS)
        state = replace(self, streak=streak)
        if state.streak >= limits.stop_streak:
            halt = Lock(Breaker.STOP_STREAK, f"Losing stops in a row: {state.streak}", at + STREAK_HALT)
            state = replace(state, streak=0)._locked(halt)
        if not limits.cooldown:
            return state
        cooldown = Lock(Breaker.COOLDOWN, f"{pair} rests after its exit", at + limits.cooldown, pair)
        return state._locked(cooldown)

    def lifted(self, lock: Lock) -> "Breakers":
        """A loss is measured afresh from here, or its breaker would trip again at once."""
        return replace(
            self,
            opening=self.equity if lock.breaker is Breaker.DAILY_LOSS else self.opening,
            peak=self.equity if lock.breaker is Breaker.DRAWDOWN else self.peak,
            locks=tuple(other for other in self.locks if other != lock),
        )

    def _locked(self, lock: Lock) -> "Breakers":
        others = (other for other in self.locks if (other.breaker, other.pair) != (lock.breaker, lock.pair))
        return replace(self, locks=(*others, lock))

    def _lost_since(self, mark: Decimal) -> Decimal:
        return (mark - self.equity) / min(self.capital, mark) if mark > 0 else ZERO

    def _with_capital(self, capital: Decimal) -> "Breakers":
        """A change of capital is neither profit nor loss: both losses stay the share that they were."""
        equity = self.equity + capital - self.capital

        def mark(lost: Decimal) -> Decimal:
            within_capital = lost < ONE and equity <= capital * (ONE - lost)
            return equity / (ONE - lost) if within_capital else equity + lost * capital

        opening, peak = mark(self.daily_loss), mark(self.drawdown)
        dawn = equity - self.today
        return replace(self, capital=capital, equity=equity, dawn=dawn, opening=opening, peak=peak)


def correlated(pair: Pair, others: Iterable[Pair], daily: Mapping[Pair, Candles], now: datetime) -> set[Pair]:
    """Those of `others` that move with `pair`. One with too little history to tell is among them."""
    start = DAY.floor(now) - (CORRELATION_DAYS + 1) * DAY.span

    def recent(of: Pair) -> Candles | None:
        return daily[of].since(start).closed_by(now) if of in daily else None

    ours = recent(pair)
    return {other for other in others if not _independent(ours, recent(other))}


def _independent(one: Candles | None, other: Candles | None) -> bool:
    if one is None or other is None:
        return False
    days, here, there = np.intersect1d(one.time, other.time, assume_unique=True, return_indices=True)
    if len(days) <= FEWEST_DAYS:
        return False
    returns = np.diff(np.log((one.close[here], other.close[there])))
    with np.errstate(all="ignore"):  # a price that stood still gives NaN, which proves nothing
        return bool(np.corrcoef(returns)[0, 1] <= CORRELATION)
