"""An open position, as a few lines and as a screen of its own."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from bot.chat.replies import Bold, Reply, in_place
from bot.chat.views.plan_lines import exit_terms, level_lines
from bot.desk.desk import Desk
from market.text import duration, money, plain, rounded
from trading.model.exits import Exits
from trading.model.notices import Button
from trading.model.position import Position, Stage
from trading.risk.margin import STOP_DISTANCES, liquidation_bound, stop_near_liquidation


def name(position: Position) -> str:
    return f"#{position.id} {position.pair.base}"


def position_lines(desk: Desk, position: Position) -> Iterator[str]:
    yield Bold(f"#{position.id} {position.side.upper()} {position.pair}" + " · adopted" * position.adopted)
    if position.stage is Stage.OPENING:
        yield "⏳ The entry is not confirmed yet"
        return
    age = duration(desk.clock.now() - position.opened_at)
    yield f"{plain(position.open_qty)} {position.pair.base} from {rounded(position.entry, 8)} · {age}"
    quote = desk.feed.last_quote(position.pair)
    price = quote.exit(position.side) if quote else None
    if price:
        pnl = position.expected_pnl(price)
        icon = "🟢" if pnl >= 0 else "🔴"
        amount = money(pnl, position.pair.quote, signed=True)
        since = " since adopted" if position.carried else ""
        yield f"{icon} {amount} ({position.in_r(pnl):+.2f}R{since}) at {plain(price)}"
    else:
        yield "🚨 Untradable: its value is unknown" if position.untradable else "⚠️ No fresh price"
    stop = position.resting_stop
    yield from level_lines(position.exits.with_stop(stop), price)
    yield from _exit_lines(desk, position.exits, price)
    yield from _leverage_lines(position)
    if position.pending_sale:
        yield "⏳ Closing" + ("" if position.selling_all else " part of it")
    if stop != position.exits.stop:
        yield f"⏳ A move of the stop to {plain(position.exits.stop)} is waiting"
    at_stop = money(position.expected_pnl(stop), position.pair.quote, signed=True)
    whose = "Your own stop" if position.owner_orders else "Stop confirmed"
    yield f"🛡 {whose} · {at_stop} if hit" if position.protected else "🚨 Stop not confirmed"
    stake = desk.valuation.at_stake(position)
    yield f"At stake, price to stop: {'unknown' if stake is None else money(stake, position.pair.quote)}"
    if position.hands_off:
        yield "✋ No target, trail or sale for now: /settle"


def _exit_lines(desk: Desk, exits: Exits, price: Decimal | None) -> Iterator[str]:
    if (rule := exits.rule) and rule.asks and not desk.strategies.working(rule.strategy):
        yield from exit_terms(desk.config, replace(exits, rule=replace(rule, asks=False)), price)
        yield f"⚠️ {rule.strategy} is not running, so it makes no exit: /strategies"
    else:
        yield from exit_terms(desk.config, exits, price)


def _leverage_lines(position: Position) -> Iterator[str]:
    near = stop_near_liquidation(position, position.resting_stop)  # as after a change in the exchange's app
    if position.liquidation:
        yield f"The exchange liquidates at {plain(position.liquidation)}"
    elif position.leverage > 1 or near:
        yield f"{position.leverage}x · liquidation not before {plain(liquidation_bound(position))}"
    if near:
        yield f"⚠️ That is under {STOP_DISTANCES} stop distances away"


def position_reply(desk: Desk, position: Position, *, replaces: bool, alone: bool, news: str = "") -> Reply:
    """`news` heads it, after a change. When it is `alone`, there is no list to go back to."""
    holds = position.stage is Stage.OPEN and position.open_qty > 0
    can_lose = holds and not position.side.is_stopped(position.break_even, position.exits.stop)
    rows = (
        (("Close", "closing"), ("Close half", "halving")),
        (*[("Break-even", "breakeven")] * can_lose, ("Trail", "trail")),
        (("Move stop", "sl"), ("Move target", "tp")),
    )
    buttons = [[in_place(label, f"{command} {position.id}") for label, command in row] for row in rows]
    buttons.append([Button("🔎 Second look", f"review {position.id}")])
    if position.hands_off:
        buttons = [[Button("Settle", "settle")]]
    if position.untradable:
        buttons = [[Button("Write off", f"writeoff {position.id}")]]
    if position.adopted and not (position.hands_off or position.untradable):
        buttons.append([Button("Release", f"release {position.id}")])
    chart = Button("📈 Chart", f"position_chart {position.id}")
    back = [] if alone else [in_place("‹ All", "positions")]
    buttons.append([*back, chart, in_place("🔄 Refresh", f"position {position.id}")])
    return Reply([*((news, "") if news else ()), *position_lines(desk, position)], buttons, replaces=replaces)
