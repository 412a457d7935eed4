"""The path of a closed trade: how far it went each way, and what price did next.

Prices are measured from the first entry, in that entry's R for each coin and before costs. A candle that
lies partly outside a period lends it only the open or close that lies inside, so no excursion is overstated.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from decimal import Decimal
from operator import itemgetter
from typing import NamedTuple

from market.candles import Candles
from market.clock import TIMEFRAMES, Timeframe
from market.pairs import ONE, Side
from trading.model.exits import OUR_STOPS, CloseReason
from trading.model.order import OrderStatus, Role, total_value
from trading.model.position import Position

FOLLOWED_CANDLES, LONGEST_FOLLOWED = 30, timedelta(days=7)
WIDER = Decimal("0.5")  # of the stop's distance, which a wider stop adds to it


@dataclass(frozen=True)
class PostMortem:
    """The `after_` figures run from the close to `followed_until`, and their R is from the last exit.

    `unseen_seconds` is the part of the trade that no candle shows. `target` is the plan's first, unless
    price got there during the trade. The last two figures are what other exits would have made.
    """

    best: Decimal
    best_r: float
    best_at: datetime
    worst: Decimal
    worst_r: float
    worst_at: datetime
    unseen_seconds: int
    followed_until: datetime
    complete: bool  # the span after the close is over
    after_best: Decimal
    after_best_r: float
    after_worst: Decimal
    after_worst_r: float
    target: Decimal | None
    target_at: datetime | None
    worst_before_target: Decimal | None
    worst_before_target_r: float | None
    wicked: bool  # the plan's own stop was hit, and a wider one would have lived to see the target
    wider_stop_r: float | None = None
    early_profit_r: float | None = None


class _Candle(NamedTuple):
    start: datetime
    end: datetime
    open: Decimal
    best: Decimal
    worst: Decimal
    close: Decimal


class _Seen(NamedTuple):
    """Price had been there by that time."""

    at: datetime
    price: Decimal


def followed_for(timeframe: Timeframe) -> timedelta:
    return min(FOLLOWED_CANDLES * timeframe.span, LONGEST_FOLLOWED)


def post_mortem(
    position: Position,
    runs: Iterable[Candles],
    span: timedelta,
    now: datetime,
    earlier: PostMortem | None = None,
) -> PostMortem | None:
    """`runs` may overlap and differ in timeframe. None if no candle touches the trade.

    What an `earlier` one saw is kept, since an exchange may drop its fine candles within hours.
    """
    side, opened, closed = position.side, position.opened_at, position.ended_at
    candles = [candle for run in runs for candle in _candles(run, side)]
    if not (earlier or any(candle.start <= closed and candle.end > opened for candle in candles)):
        return None
    entry, risk = _first_entry(position)
    left, until = last_exit(position), min(now, closed + span)

    def gain(seen: _Seen) -> Decimal:
        return seen.price * side.sign

    def in_r(price: Decimal, start: Decimal) -> float:
        return round(float((price - start) * side.sign / risk), 4) or 0.0

    hit = _stop_candle(position, candles)
    ended, resumed = (hit.start, hit.end) if hit and hit.end <= closed else (closed, closed)
    during = [_Seen(opened, entry), *_traded_at(position), *_prices(candles, opened, ended)]
    after = [_Seen(resumed, left), *_prices(candles, resumed, until)]
    latest = max(after)
    after += [_Seen(resumed, hit.worst)] if hit else []
    unseen = _unseen(candles, opened, closed)
    if earlier:
        during += [_Seen(earlier.best_at, earlier.best), _Seen(earlier.worst_at, earlier.worst)]
        after += _seen_after(earlier)
        unseen = min(unseen, earlier.unseen_seconds)

    best, worst = max(sorted(during), key=gain), min(sorted(during), key=gain)
    after_best, after_worst = max(after, key=gain).price, min(after, key=gain).price
    target = _untouched_target(position, best.price)
    target_at = min((at for at, price in after if target and side.has_reached(price, target)), default=None)
    # A candle hides the order of its prices, so the worse is taken to come first.
    dip = min((seen for seen in after if seen.at <= target_at), key=gain).price if target_at else None
    stopped, wider = position.close_reason is CloseReason.STOP, _wider_stop(position)
    found = PostMortem(
        best=best.price,
        best_r=in_r(best.price, entry),
        best_at=best.at,
        worst=worst.price,
        worst_r=in_r(worst.price, entry),
        worst_at=worst.at,
        unseen_seconds=unseen,
        followed_until=max(closed, *(seen.at for seen in after)),
        complete=now >= closed + span,
        after_best=after_best,
        after_best_r=in_r(after_best, left),
        after_worst=after_worst,
        after_worst_r=in_r(after_worst, left),
        target=target,
        target_at=target_at,
        worst_before_target=dip,
        worst_before_target_r=None if dip is None else in_r(dip, left),
        wicked=stopped and dip is not None and not side.is_stopped(dip, wider),
    )
    one_plain_entry = len(position.entries) == 1 and not (position.adopted or position.estimated)
    if not (found.complete and one_plain_entry and latest.at - closed >= span / 2):
        return found
    return replace(
        found,
        wider_stop_r=_with_wider_stop(position, found, latest.price),
        early_profit_r=_with_early_profit(position, found),
    )


def last_exit(position: Position) -> Decimal:
    last = position.last_filled
    return position.left_at or position.instrument.price(total_value(last.fills) / last.filled)


def stop_path(position: Position) -> list[tuple[datetime, Decimal]]:
    """Each level of the stop, and from when it rested."""
    amendments = [o for o in position.orders if o.role is Role.AMEND and o.status is OrderStatus.APPLIED]
    amended = {amendment.replaces for amendment in amendments}  # these orders show only their last price
    placed = [stop for stop in position.stops if stop.rested][1:]
    moves = [(o.created_at, o.price) for o in (*placed, *amendments) if o.client_id not in amended]
    # A move in the exchange's app changes an order's price and leaves no time.
    last = [(position.ended_at, price)] if (price := position.last_stop_price) else []
    path = [(position.opened_at, position.plan.exits.stop)]
    for at, level in (*sorted(moves, key=itemgetter(0)), *last):
        if level != path[-1][1]:
            path.append((min(at, position.ended_at), level))
    return path


def _candles(run: Candles, side: Side) -> Iterator[_Candle]:
    for bar in run.bars():
        best, worst = (bar.high, bar.low) if side is Side.LONG else (bar.low, bar.high)
        yield _Candle(bar.opened_at, bar.opened_at + run.timeframe.span, bar.open, best, worst, bar.close)


def _prices(candles: Iterable[_Candle], since: datetime, until: datetime) -> Iterator[_Seen]:
    for candle in candles:
        began, ended = since <= candle.start < until, since < candle.end <= until
        if began:
            yield _Seen(candle.start, candle.open)
        if ended:
            yield _Seen(candle.end, candle.close)
        if began and ended:
            yield from (_Seen(candle.end, candle.best), _Seen(candle.end, candle.worst))


def _unseen(candles: Iterable[_Candle], since: datetime, until: datetime) -> int:
    """The seconds that lie in no whole candle of the period."""
    missed, reached = timedelta(), since
    for candle in sorted(each for each in candles if since <= each.start and each.end <= until):
        missed += max(timedelta(), candle.start - reached)
        reached = max(reached, candle.end)
    return round((missed + until - reached).total_seconds())


def _first_entry(position: Position) -> tuple[Decimal, Decimal]:
    """Its price, which for adopted coins is the market's at the time, and its approved loss for each coin."""
    entry, order = position.entry_orders[0]
    price = entry.plan.entry if entry.adopted else total_value(order.fills) / order.filled
    return price, entry.sizing.loss / order.quantity


def _traded_at(position: Position) -> Iterator[_Seen]:
    """The fills that were the market's price: not what adopted coins once cost, and not a guess."""
    bought = [order for entry, order in position.entry_orders if not entry.adopted]
    unpriced = (Role.ENTRY, Role.OUTSIDE) if position.estimated else (Role.ENTRY,)
    for order in (*bought, *(order for order in position.orders if order.role not in unpriced)):
        yield from (_Seen(fill.at, fill.price) for fill in order.fills)


def _stop_candle(position: Position, candles: Sequence[_Candle]) -> _Candle | None:
    """The finest in which the stop was hit. Whatever it did beyond the stop came after the exit."""
    if position.close_reason not in OUR_STOPS:
        return None
    (since, stop), closed = stop_path(position)[-1], position.ended_at
    # A paper stop that was found in a candle is dated at that candle's end.
    dated_late = max((f.span for f in TIMEFRAMES if f.floor(closed) == closed), default=timedelta())
    hits = [
        candle
        for candle in candles
        if since <= candle.start <= closed and candle.end > closed - dated_late
        if position.side.is_stopped(candle.worst, stop)
    ]
    return min(hits, key=lambda candle: (candle.end, candle.end - candle.start), default=None)


def _seen_after(known: PostMortem) -> Iterator[_Seen]:
    yield from (_Seen(known.followed_until, price) for price in (known.after_best, known.after_worst))
    if known.target and known.target_at and known.worst_before_target:
        yield from (_Seen(known.target_at, price) for price in (known.target, known.worst_before_target))


def _untouched_target(position: Position, best: Decimal) -> Decimal | None:
    first = position.plan.exits.next_target
    if first is None or position.side.has_reached(best, first.price):
        return None
    # A sale at the target may fill a little short of it.
    sold_there = position.close_reason is CloseReason.TARGET and position.exits.next_target == first
    return None if sold_there or first.price in position.exits.reached else first.price


def _wider_stop(position: Position) -> Decimal:
    return position.plan.exits.stop - position.side.sign * WIDER * position.plan.stop_distance


def _with_wider_stop(position: Position, path: PostMortem, latest: Decimal) -> float:
    """At the same risk, and so a smaller size. What the stop sold stays until that stop or the target."""
    pnl, wider = position.pnl, _wider_stop(position)
    if position.close_reason is CloseReason.STOP:
        left = last_exit(position)
        if path.wicked and path.target:
            end = path.target
        elif position.side.is_stopped(path.after_worst, wider):
            end = min(wider, left, key=lambda price: price * position.side.sign)  # a gap passes both stops
        else:
            end = latest
        pnl += (end - left) * position.side.sign * position.last_filled.filled
    more_risk = WIDER * position.plan.stop_distance * position.quantity
    return round(float(pnl / (position.planned_loss + more_risk)), 4)


def _with_early_profit(position: Position, path: PostMortem) -> float:
    """All of it sold once price was 1R up."""
    r = ONE - position.fees / position.planned_loss if path.best_r >= 1 else position.r_multiple
    return round(float(r), 4)
