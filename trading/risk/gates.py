"""What must hold for any entry, live or in a backtest. Nothing here is ever asked before an exit."""

from collections.abc import Callable, Iterable
from datetime import datetime
from decimal import Decimal

from market.news.calendar import Outlook
from market.pairs import Pair
from market.text import money, plain
from trading.model.plan import MAX_DRIFT, Denial, Plan, WaitKind
from trading.model.position import Position
from trading.risk.breakers import Breakers
from trading.risk.portfolio import Exposure, Limits, Portfolio

ONE_PER_PAIR, FREE_SLOT, OPEN_RISK = NO_ROOM = "one per pair", "free slot", "open risk"
BLACKOUT, DRIFT, ZONE = "blackout", "drift", "zone"
MOVED_AWAY = Denial(ZONE, "Price has moved away since the signal")


def halted(
    pair: Pair, breakers: Breakers, outlook: Outlook, now: datetime, local: Callable[[datetime], str] = str
) -> Denial | None:
    """Denies an entry under a breaker or in a blackout. `local` writes a time for the owner."""
    if lock := breakers.blocking(pair, now):
        return Denial(lock.breaker.value, f"{lock.reason}. No entry {lock.lasts(local)}; see /locks")
    if event := outlook.blackout(now):
        return Denial(BLACKOUT, f"Blackout for {event.title} until {local(event.blackout_ends)}")
    return None


def no_room(pair: Pair, portfolio: Portfolio, limits: Limits) -> Denial | None:
    """What denies every plan on this pair, so that no model need be asked."""
    if any(exposure.pair == pair for exposure in portfolio.exposures):
        return Denial(ONE_PER_PAIR, f"A position in {pair} is already open")
    if len(portfolio.exposures) >= limits.positions:
        return Denial(FREE_SLOT, f"{len(portfolio.exposures)} of {limits.positions} slots are in use")
    allowed = portfolio.basis(limits) * limits.open_risk
    if portfolio.open_risk >= allowed:
        used, most = money(portfolio.open_risk, pair.quote), money(allowed, pair.quote)
        return Denial(OPEN_RISK, f"Open risk is {used} of {most} allowed")
    return None


def adopted_past_limit(positions: Iterable[Position], portfolio: Portfolio, limits: Limits) -> Denial | None:
    """An adoption is never refused, so its risk is held against the limit here."""
    allowed = portfolio.basis(limits) * limits.risk_per_trade
    for position in positions:
        if position.adopted and (risk := Exposure.of(position).risk) > allowed:
            loss, most = money(risk, position.pair.quote), money(allowed, position.pair.quote)
            over = f"#{position.id} risks {loss}, over the limit of {most} a trade"
            return Denial("adopted risk", f"{over}. Tighten its stop, or close or release it")
    return None


def drifted(plan: Plan, price: Decimal) -> Denial | None:
    """Denies an entry if, at the price at the tap, it is no longer the trade that was proposed."""
    moved = abs(price - plan.entry) / plan.stop_distance
    if moved >= MAX_DRIFT and not plan.wait:
        change = f"from {plain(plan.entry)} to {plain(price)}, {moved:.0%} of the stop distance"
        return Denial(DRIFT, f"Price moved {change} (limit {MAX_DRIFT:.0%})")
    if not plan.admits(price):
        low, high = map(plain, plan.zone)
        return Denial(ZONE, f"Price {plain(price)} left the zone {low} to {high}")
    return None


def passed_breakout(plan: Plan) -> Denial | None:
    wait, side = plan.wait, plan.side
    if not (wait and wait.kind is WaitKind.BREAKOUT and side.has_reached(wait.price, plan.entry)):
        return None
    already = f"Price, at {plain(wait.price)}, is well {side.winning_way} {plain(plan.entry)} already"
    advice = f'To wait for its return, give the entry as "at {plain(plan.entry)}"'
    return None if plan.admits(wait.price) else Denial(ZONE, f"{already}. {advice}")


def voided(plan: Plan, *prices: Decimal) -> Denial | None:
    """Denies a plan for good once any of these prices has reached its stop or its first target."""
    side, (stop, target) = plan.side, plan.void_levels
    if stop and any(side.is_stopped(price, stop) for price in prices):
        return Denial("void", f"Price reached its stop, {plain(stop)}, first")
    if target and any(side.has_reached(price, target) for price in prices):
        return Denial("void", f"Price ran to its first target, {plain(target)}, before the entry")
    return None
