"""A plan's entry, exits and size as lines, for cards and for positions."""

from collections.abc import Iterator
from decimal import Decimal

from bot.chat.replies import Mono, Vital
from bot.desk.config import Config
from bot.desk.levels import exit_levels
from market.pairs import ONE, Side, exact
from market.text import duration, money, plain, rounded
from trading.model.close_rule import CloseRule
from trading.model.exits import TRAIL_STEP, Exits
from trading.model.ladder import parts
from trading.model.plan import MAX_DRIFT, Plan, Sizing, WaitKind
from trading.risk.sizing import ASKED, SHOWN, SLOT

_LIMITS = {
    SLOT: "the slot",
    "risk per trade": "your risk per trade",
    "open risk": "your open-risk limit",
    "correlated risk": "your limit on correlated risk",
    "exchange maximum": "the exchange's maximum",
}


def entry_words(plan: Plan) -> str:
    """Of a plan that waits, as in "Buy at 98 or lower"."""
    assert plan.wait
    verb, entry, (low, high) = _verb(plan), plain(plan.entry), map(plain, plan.zone)
    if plan.wait.kind is WaitKind.ZONE:
        return f"{verb} at {low} to {high}"
    if plan.wait.kind is WaitKind.LIMIT:
        return f"{verb} at {entry} or {'lower' if plan.side is Side.LONG else 'higher'}"
    return (
        f"{verb} above {entry}, up to {high}"
        if plan.side is Side.LONG
        else f"{verb} below {entry}, down to {low}"
    )


def level_lines(exits: Exits, price: Decimal | None, *, named: str = "") -> Iterator[str]:
    """The stop and the targets with their distance from `price`, which heads them if it is `named`."""
    levels = ({named: price} if named and price else {}) | exit_levels(exits)
    places = max(len(plain(level).partition(".")[2]) for level in levels.values())
    width = max(len(f"{level:.{places}f}") for level in levels.values())
    for name, level in levels.items():
        away = f" {level / price - 1:>+7.1%}" if price and name != named else ""
        yield Mono(f"{name:<7}{level:>{width}.{places}f}{away}")


def exit_terms(config: Config, exits: Exits, price: Decimal | None) -> Iterator[str]:
    shares = [f"{rounded(part * 100, 3)}%" for part in parts(exits.targets)]
    if len(shares) > 1:
        equal = len(set(shares)) == 1 and not exits.leaves_a_rest
        yield f"Closes {'an equal part at each' if equal else ' · '.join(shares)}"
    elif exits.leaves_a_rest:
        yield f"Closes {shares[0]} at the target"
    yield from _steps(exits)
    if trail := exits.active_trail:
        yield f"The stop trails {plain(trail.distance)} behind" + (
            f" ({trail.distance / price:.1%})" if price else ""
        )
    elif (trail := exits.trail) and exits.leaves_a_rest:
        share = trail.distance / exits.targets[-1].price
        yield f"The rest trails {rounded(trail.distance, 3)} behind ({share:.1%})"
    if exits.rule:
        yield from _rule_terms(exits.rule)
    if exits.deadline is not None:
        yield f"Closes by {config.local(exits.deadline)}"


def _rule_terms(rule: CloseRule) -> Iterator[str]:
    if rule.latest.line:
        yield Vital(
            f"Exit line: a {rule.timeframe} close at or {rule.side.losing_way} {rounded(rule.latest.line)}"
        )
    if rule.asks:
        levels = [*["the stop"] * (not rule.paused), *["the line"] * bool(rule.latest.line)]
        tighten = f"tighten {' and '.join(levels)}, or " if levels else ""
        yield f"At each close, {rule.strategy} may {tighten}exit with no tap"
    if rule.asks and rule.paused:
        yield "The stop is yours to move"


def _steps(exits: Exits) -> Iterator[str]:
    moves = len(exits.targets) - (not exits.leaves_a_rest)
    if not exits.steps:
        yield from ["Targets do not move the stop"] if len(exits.targets) > 1 else []
    elif moves > 0 and exits.reached:
        yield f"After TP {len(exits.reached) + 1}, the stop goes to {plain(exits.reached[-1])}"
    elif moves > 0:
        yield "After TP 1, the stop goes to break-even"
        yield from ["After each later one, to the one before"] if moves > 1 else []


def trail_warning(plan: Plan) -> Iterator[str]:
    if (trail := plan.exits.active_trail) and plan.stop_distance >= trail.distance * (1 + TRAIL_STEP):
        stop = plain(plan.entry - plan.side.sign * trail.distance)
        yield Vital(f"⚠️ The trail is tighter than the stop, and moves it to about {stop} at once")


def waiting_terms(plan: Plan) -> Iterator[str]:
    cut_short = plan.zone[1] - plan.zone[0] < plan.stop_distance * MAX_DRIFT
    if plan.wait and plan.wait.kind is WaitKind.BREAKOUT and cut_short:
        yield "The zone is narrow, to keep your minimum reward to risk"
    if plan.wait and plan.wait.holding:
        yield f"Closes {duration(plan.wait.holding)} after its entry"
    stop, target = plan.void_levels
    if plan.wait and stop is None:
        yield "The stop counts only once price has come to the entry"
    if plan.wait and target is None and plan.exits.targets:
        yield "The first target counts only once price has come to the entry"


def size_lines(plan: Plan, sizing: Sizing, *, adopted: bool = False) -> Iterator[str]:
    base, currency = plan.pair.base, plan.pair.quote
    amount = f"{plain(sizing.quantity)} {base} {'worth' if adopted else 'for'} {money(sizing.cost, currency)}"
    yield f"{'Guard' if adopted else _verb(plan)} {amount} {currency}"
    yield stakes(sizing, plan)
    if sizing.secured is not None:
        first = f"TP {len(plan.exits.reached) + 1}" if len(plan.exits.targets) > 1 else "the target"
        yield f"After {first}, worst case {money(sizing.secured, currency, signed=True)}"
    if sizing.whole_loss is not None:
        yield f"The whole position at the stop: {money(-sizing.whole_loss, currency, signed=True)}"
    if sizing.risk_share:
        rule = sizing.bound_by
        cap = {ASKED: ", as you asked", SHOWN: "", "": ""}.get(rule, f", capped by {_LIMITS.get(rule, rule)}")
        yield f"Risks {sizing.risk_share:.{1 if sizing.risk_share > ONE / 1000 else 2}%}{cap}"
    if sizing.impact:
        yield f"⚠️ Thin book: this size would move price {sizing.impact:.1%}, which is not counted"
        yield from [] if adopted else ["It may fill only in part"]


def margin_lines(plan: Plan, sizing: Sizing, funding: float | None) -> Iterator[str]:
    """Of a perpetual. `funding` is the rate for eight hours, which longs pay."""
    currency = plan.pair.quote
    yield f"Margin {money(sizing.margin, currency)} · {sizing.leverage}x isolated"
    if sizing.liquidation:
        yield f"Liquidation not before {plain(sizing.liquidation)}"
    if funding is None:
        yield "Funding rate unknown"
    else:
        a_day = 3 * exact(funding) * sizing.cost * plan.side.sign
        yield f"Funding {'earns' if a_day < 0 else 'costs'} about {money(abs(a_day), currency)} a day"


def stakes(sizing: Sizing, plan: Plan) -> str:
    currency = plan.pair.quote
    if sizing.gain is None:
        return f"Lose {money(sizing.loss, currency)} at the stop; no target"
    loss, gain = money(sizing.loss, currency), money(sizing.gain, currency)
    win = "be up" if plan.exits.leaves_a_rest else "make"  # on paper only, while the rest is still open
    return f"Lose {loss} or {win} {gain} · {sizing.reward_risk:.1f} to 1"


def _verb(plan: Plan) -> str:
    return "Buy" if plan.side is Side.LONG else "Short"
