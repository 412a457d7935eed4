"""The evidence as the agents read it. Code writes it, and says "unknown" for what it could not get."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial
from math import isfinite

from market.analysis.evidence import MONTH, WEEK, Evidence, change
from market.analysis.indicators import Indicators
from market.analysis.levels import Levels, SwingLevel
from market.candles import Candles
from market.clock import DAY, from_ms
from market.news.calendar import Outlook
from market.text import duration, plain, rounded
from trading.model.exits import Exits
from trading.model.ladder import parts
from trading.model.plan import Plan, Sizing, WaitKind
from trading.strategies.norms import NO_OBJECTION, norms_of
from trading.strategies.setups import BREAKOUT_BARS

CANDLES, DAYS = 30, 20
_FEWEST_LEVELS, _MOST_LEVELS = 3, 8  # on each side: all that lie within a plan, and one beyond
_ATR_PER_SIGMA = 1.5  # a candle's range against the spread of its close


def percent(share: float | Decimal | None, places: int = 1) -> str:
    return "unknown" if share is None else f"{share:+.{places}%}"


def market_lines(
    evidence: Evidence, price: Decimal, plan: Plan | None, *, daily: bool = True
) -> Iterator[str]:
    """All but the candles. Without `daily`, nothing that comes from a higher timeframe."""
    view, now = evidence.view, float(price)

    def away(level: float | None) -> str:
        if level is None or not isfinite(level):
            return "unknown"
        return f"{rounded(level)} ({level / now - 1:+.1%}, {abs(level - now) / view.atr:.1f} ATR)"

    def level_lines(found: Levels, name: str) -> Iterator[str]:
        span = [float(at) for at in (plan.exits.stop, *(t.price for t in plan.exits.targets))] if plan else []
        for title, side in (("Resistance", found.resistance), ("Support", found.support)):
            within = sum(min([now, *span]) <= level.price <= max([now, *span]) for level in side)
            shown = side[: min(_MOST_LEVELS, max(_FEWEST_LEVELS, within + 1))]
            words = [f"{away(level.price)} {_history(level, view.closed_at)}" for level in shown]
            yield f"{title}, {name}: {'; '.join(words) or 'no swing on that side'}."

    series, index = view.study.indicators, view.index
    averages = {21: series.ema21, 50: series.ema50, 200: series.ema200}
    yield "Readings: " + ", ".join(f"{name} {value:g}" for name, value in view.readings.items()) + "."
    yield "Averages: " + "; ".join(f"EMA {n} {away(line.item(index))}" for n, line in averages.items()) + "."
    before = view.candles[-BREAKOUT_BARS - 1 : -1]
    high, low = away(before.high.max()), away(before.low.min())
    yield f"The {len(before)} candles before the last: high {high}, low {low}."
    if view.timeframe != DAY or not daily:
        yield from level_lines(evidence.traded_levels(now), f"{view.timeframe} swings")
    if daily and (year := evidence.daily) and len(year) >= DAYS and (found := evidence.daily_levels(now)):
        yield from level_lines(found, f"daily swings of {len(year)} days")
        yield f"Over those closed days: high {away(year.high.max())}, low {away(year.low.min())}."
        means = "; ".join(f"{days}-day {away(evidence.daily_average(days))}" for days in (20, 50, 200))
        daily_atr = rounded(evidence.daily_atr, 4) if evidence.daily_atr else "unknown"
        yield f"Daily averages: {means}. Daily ATR {daily_atr}."
    elif daily:
        yield "Daily levels and averages: unknown."
    yield from _context(evidence)


def _history(level: SwingLevel, now: datetime) -> str:
    return f"{level.touches} touch{'es' * (level.touches > 1)}, last {duration(now - level.last_at)} ago"


def _context(evidence: Evidence) -> Iterator[str]:
    def both(over: Callable[[int], float | None]) -> str:
        return f"{percent(over(WEEK))} in {WEEK} days, {percent(over(MONTH))} in {MONTH}"

    coin, perpetual = evidence.view.pair.base, evidence.derivatives
    yield f"{coin}: {both(partial(change, evidence.daily))}."
    if coin != "BTC":
        yield f"BTC: daily trend {evidence.btc_trend}, {both(partial(change, evidence.btc))}."
        last, six = (percent(evidence.btc_move(candles)) for candles in (1, 6))
        yield f"BTC on the last candle {last}, and on the last six {six}."
        yield f"{coin} against BTC: {both(evidence.strength)}."
    funding = f"{percent(perpetual.funding, 4)} now, {percent(perpetual.funding_week, 4)} over the week"
    yield f"Perpetual funding per 8 hours (+0.01% is neutral; longs pay): {funding}."
    day, week = map(percent, (perpetual.open_interest_day, perpetual.open_interest_week))
    yield f"Open interest: {day} in a day, {week} in a week."


def candle_lines(evidence: Evidence, *, daily: bool = True) -> Iterator[str]:
    view = evidence.view
    yield from _table(view.candles, CANDLES)
    if daily and view.timeframe != DAY:
        yield from _table(evidence.daily, DAYS) if evidence.daily else ["Daily candles: unknown."]


def _table(candles: Candles, count: int) -> Iterator[str]:
    shown, stamp = candles[-count:], "%m-%d" if candles.timeframe >= DAY else "%m-%d %H:%M"
    ratios = Indicators(candles[-count - 21 :]).volume_ratio[-count:]
    yield f"Closed {candles.timeframe} candles, oldest first (UTC opening, OHLC, volume against its average):"
    for (time, *prices, _), ratio in zip(shown.rows.tolist(), ratios.tolist(), strict=True):
        volume = f"{ratio:.1f}x" if isfinite(ratio) else "?"
        yield f"{from_ms(int(time)):{stamp}} {' '.join(map(rounded, prices))} {volume}"


def plan_line(plan: Plan) -> str:
    target = ", ".join(plain(target.price) for target in plan.exits.targets) or "none"
    return f"{plan.side} ({plan.setup}) {_entry(plan)}, stop {plain(plan.exits.stop)}, target {target}"


def _entry(plan: Plan) -> str:
    if plan.wait and plan.wait.kind is WaitKind.ZONE:
        return "only once price is within {} to {}".format(*map(plain, plan.zone))
    return f"{'only once price reaches' if plan.wait else 'at'} {plain(plan.entry)}"


def plan_lines(plan: Plan, atr: float) -> Iterator[str]:
    """Its levels with their distances, and how it is left."""

    def away(level: Decimal) -> str:
        return f"{level / plan.entry - 1:+.1%}, {abs(float(level - plan.entry)) / atr:.1f} ATR"

    yield f"Plan: {plan_line(plan)}."
    if plan.wait:
        yield f"It waits up to {duration(plan.wait.valid)} for that price: judge the trade from there."
    exits = [f"From the entry, the stop is {away(plan.exits.stop)}"]
    for target, part in zip(plan.exits.targets, parts(plan.exits.targets), strict=True):
        r = abs(target.price - plan.entry) / plan.stop_distance
        exits.append(f"{part:.0%} is closed at {plain(target.price)} ({away(target.price)}, {r:.1f}R)")
    if plan.wait and plan.wait.holding:
        exits.append(f"what is left is closed {duration(plan.wait.holding)} after the entry")
    yield "; ".join((*exits, *exit_rules(plan.exits))) + "."


def exit_rules(exits: Exits) -> Iterator[str]:
    if exits.steps and len(exits.targets) > 1:
        yield "the stop moves to break-even after the first target, then to the target before"
    if trail := exits.trail:
        yield f"{'the stop' if trail.started else 'the rest then'} trails {plain(trail.distance)} behind"
    if (rule := exits.rule) and rule.latest.line:
        line = f"{rule.side.losing_way} {rounded(rule.latest.line)}"
        yield f"all is sold on a {rule.timeframe} close at or {line}"
    if rule and rule.asks:
        yield f"at each {rule.timeframe} close its strategy may tighten its levels or sell"
    if exits.deadline:
        yield f"what is left is closed at {exits.deadline:%m-%d %H:%M} UTC"


def likely_holding(plan: Plan | None, evidence: Evidence) -> timedelta:
    """The time that a random walk takes to reach the stop or the last target, and any wait before that."""
    view = evidence.view
    if plan is None or not plan.exits.targets:
        return min(40 * view.timeframe.span, MONTH * DAY.span)
    reach = float(abs(plan.exits.targets[-1].price - plan.entry) * plan.stop_distance)
    candles = min(max(1.0, reach * (_ATR_PER_SIGMA / view.atr) ** 2), MONTH * DAY.span / view.timeframe.span)
    return candles * view.timeframe.span + (plan.wait.valid if plan.wait else timedelta())


def releases_line(outlook: Outlook, now: datetime, holding: timedelta) -> str:
    due = [f"{event.title} in {duration(event.at - now)}" for event in outlook.between(now, now + holding)]
    known = "The calendar is unknown, but for FOMC dates" if outlook.unknown else "Only this week's are known"
    listed = "; ".join(due[:8]) or "none"
    return f"US releases within the likely {duration(holding)} of the trade: {listed}. {known}."


def book_line(evidence: Evidence, sizing: Sizing | None) -> str:
    if (book := evidence.book) is None or book.spread is None:
        return "Spread and depth: unknown."
    depth = book.depth(Decimal("0.01"))
    deep = "more than the exchange lists" if depth is None else f"{rounded(depth, 3)} coins"
    moved = (
        f" This size, {plain(sizing.quantity)} coins, would slip {book.impact(sizing.quantity):.3%}."
        if sizing
        else ""
    )
    return f"Spread {book.spread:.3%}. Depth within 1%: {deep}.{moved}"


def norm_lines(evidence: Evidence, plan: Plan) -> Iterator[str]:
    """For a strategy's signal: what such signals are like, so that only what is unusual counts against it."""
    if (norms := norms_of(plan)) is None:
        return
    readings, (before, since) = evidence.readings(plan.side), norms.mean_r
    yield f"This setup: {norms.idea}. A short is its mirror image."
    made = f"{before:+.2f}R each before 2025 and {since:+.2f}R since"
    yield f"Of {norms.signals} long ones on 4h, {norms.won:.0%} won. They made {made}: no proven edge."
    ranks = {
        name: norms.rank(name, readings[name], plan.side) for name in norms.percentiles if name in readings
    }
    standing = (
        f"{name} {readings[name]:g} is {rank} (median {usual:g})" for name, (rank, usual) in ranks.items()
    )
    yield f"Among its kind on 4h: {'; '.join(standing)}. Most signals have a reading in an outer tenth."
    yield f"Rare, and followed by somewhat worse results: {norms.warning_signs}."
    yield f"Normal for it, and no reason by itself to refuse or shrink it: {NO_OBJECTION}."
