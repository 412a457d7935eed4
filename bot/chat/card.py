"""The card, and its details."""

from collections.abc import Iterator
from decimal import Decimal

from agents.pipeline import PANEL
from agents.policy import AGENTS
from bot.chat.replies import Bold, Button, Mono, Reply
from bot.desk.desk import Desk
from market.pairs import Instrument, Side
from market.text import dollars, money, outside, plain
from storage.cards import Card, CardState, Stance
from trading.positions import Position, Stage
from trading.values import ONE, Exits, Plan, Ticket

_TITLES = {
    CardState.VETOED: "❌ VETOED",
    CardState.EXPIRED: "⌛ EXPIRED",
    CardState.REFUSED: "🚫 REFUSED",
    CardState.BLOCKED: "🚫 BLOCKED",
    CardState.REJECTED: "🚫 REJECTED",
    CardState.HELD: "⚪ HOLD",
    CardState.WAITING: "⏳ WAITING",
    CardState.FAILED: "⚠️ ANALYSIS FAILED",
}
_STANCES = {Stance.FOR: "✅", Stance.AGAINST: "❌", Stance.SKIPPED: "⏭", Stance.FAILED: "⚠️"}
_OFFERS = ((Decimal("0.5"), Decimal("1.5")), (Decimal("0.75"), Decimal("2.5")), (Decimal("1.25"), Decimal(4)))
_WORTH_ANOTHER_LOOK = (CardState.EXPIRED, CardState.REFUSED, CardState.WAITING, CardState.FAILED)


def card_reply(desk: Desk, card: Card, position: Position | None = None) -> Reply:
    """With `position`, it shows the trade as it was entered."""
    plan, ticket = (position.plan, position.ticket) if position else (card.plan, card.ticket)
    lines = [Bold(f"{_title(card)} {card.pair} · {card.timeframe} · {desk.settings.label}"), card.headline]
    if card.denial:
        lines += ["", outside(card.denial.reason, 220)]
    if plan:
        lines += ["", *_levels(card, plan), *exit_terms(desk, plan.exits)]
    if plan and ticket:
        lines += _size(plan, ticket)
    lines += ["", *_verdicts(desk, card, ticket), _footer(desk, card, position)]
    return Reply(lines, _buttons(card))


def details_reply(card: Card) -> Reply:
    lines: list[str] = [Bold(f"Card #{card.id} · {card.pair} · {card.timeframe}")]
    if card.denial:
        lines.append(card.denial.reason)
    for opinion in () if card.signals_only else card.opinions:
        sure = f" · {opinion.confidence:.0%}" if opinion.confidence is not None else ""
        lines += ["", Bold(f"{_STANCES[opinion.stance]} {AGENTS[opinion.agent]}: {opinion.verdict}{sure}")]
        lines += filter(None, (opinion.detail, *(f"⚠️ {warning}" for warning in opinion.warnings)))
        if opinion.model:
            lines.append(Mono(f"{opinion.model} {dollars(opinion.cost)}"))
    if card.plan and card.ticket:
        low, high = (f"{edge:f}" for edge in card.plan.zone)
        lines += [
            "",
            Bold("Size"),
            f"Set by the limit on {card.ticket.bound_by}",
            f"Entry zone {low} to {high}",
        ]
        lines.append(f"Worst entry allowed: {card.ticket.limit_price:f}")
    if card.calendar_unknown:
        lines += ["", f"The calendar is unknown: {card.calendar_unknown}. FOMC dates are built in."]
    lines += ["", Bold(f"Readings · {card.regime} market")]
    lines += [Mono(f"{name:<17}{value:>7.2f}") for name, value in card.readings.items()]
    return Reply(lines)


def edit_reply(card: Card, plan: Plan, instrument: Instrument) -> Reply:
    """Other stops and targets for a pending card, at multiples of its stop distance."""

    def offer(level: str, distances: Decimal) -> Button:
        price = instrument.price(plan.entry + plan.side.sign * plan.stop_distance * distances)
        label = f"{level.capitalize()} {plain(price)} ({price / plan.entry - 1:+.1%})"
        return Button(label, f"edit {card.id} {card.token} {level} {unmistakable(price)}")

    lines = [
        Bold(f"✏️ Edit card #{card.id} · {card.pair}"),
        *level_lines(plan.exits, plan.entry),
        "Pick a level and it is sized again. Or type your own:",
        f"/sl {card.id} PRICE or /tp {card.id} PRICE",
    ]
    return Reply(lines, [[offer("stop", -stop), offer("target", target)] for stop, target in _OFFERS])


def unmistakable(price: Decimal) -> str:
    """For a button: 1.234 could be read as a thousand and more, 1.2340 cannot."""
    return f"{price:.4f}" if price.as_tuple().exponent == -3 else f"{price:f}"


def level_lines(exits: Exits, price: Decimal | None) -> Iterator[str]:
    """The stop and the target, with their distance from `price`."""
    levels = {"Stop": exits.stop} | ({"Target": exits.target} if exits.target else {})
    width = max(len(f"{level:f}") for level in levels.values())
    for name, level in levels.items():
        yield Mono(f"{name:<7}{level:<{width}f} {f'({level / price - 1:+.1%})' if price else ''}".rstrip())


def exit_terms(desk: Desk, exits: Exits) -> Iterator[str]:
    if exits.target is not None and exits.take < ONE:
        yield f"Closes {plain(exits.take * 100)}% at the target"
    if exits.trail is not None:
        who = "The stop trails" if exits.follows else "Then the rest trails"
        yield f"{who} {plain(exits.trail)} behind"
    if exits.deadline is not None:
        yield f"Closes by {desk.local(exits.deadline)}"


def _title(card: Card) -> str:
    if card.state in _TITLES or card.plan is None:
        return _TITLES.get(card.state, "…")
    icon = "✅" if card.state is CardState.APPROVED else "🟢" if card.plan.side is Side.LONG else "🔴"
    return f"{icon} {card.plan.side.upper()}"


def _levels(card: Card, plan: Plan) -> Iterator[str]:
    if card.state is CardState.WAITING:
        yield Mono(f"Price  {card.price:f}")
        yield Mono(f"Zone   {plan.zone[0]:f} to {plan.zone[1]:f}")
    else:
        yield Mono(f"Entry  {plan.entry:f}" + (f"  ({plan.side})" if card.state in _TITLES else ""))
    yield from level_lines(plan.exits, plan.entry)


def _size(plan: Plan, ticket: Ticket) -> Iterator[str]:
    verb = "Buy" if plan.side is Side.LONG else "Short"
    yield f"{verb} {plain(ticket.quantity)} {plan.pair.base} for {money(ticket.cost)} {plan.pair.quote}"
    yield f"Lose {money(ticket.loss)} or make {money(ticket.gain)} · {ticket.reward_risk:.1f} to 1"
    if ticket.secured is not None:
        yield f"{money(ticket.secured, signed=True)} if the rest then stops out"


def _verdicts(desk: Desk, card: Card, ticket: Ticket | None) -> Iterator[str]:
    risk, decision = card.opinion("risk"), card.opinion("decision")
    if card.state is CardState.BLOCKED:
        yield "Risk verdict: blocked by a limit"
    elif risk and risk.stance is not Stance.SKIPPED:
        yield f"Risk verdict: {risk.verdict}"
    else:
        yield f"Risk verdict: {'within limits' if ticket else 'not reached'}"
    yield from (f"⚠️ {warning}" for warning in (risk.warnings if risk else ()))
    if card.edited and not card.signals_only:
        yield "✏️ Edited since the agents saw it"
    if card.calendar_unknown:
        yield "⚠️ Economic calendar unknown"
    if ticket:
        allowed = plain(desk.settings.max_open_risk_pct)
        yield f"Open risk after this: {ticket.open_risk_after:.1%} of {allowed}%"

    skipped = "; ".join(dict.fromkeys(o.detail for o in card.opinions if o.stance is Stance.SKIPPED))
    if card.signals_only:
        yield from [f"Signals only: {skipped}"] if skipped else ()
        return
    stances = {opinion.agent: _STANCES[opinion.stance] for opinion in card.opinions}
    marks = [f"{AGENTS[name]} {stances.get(name, '–')}" for name in PANEL]
    sure = f" {decision.confidence:.0%}" if decision and decision.confidence is not None else ""
    yield from (" ".join(marks[:3]), " ".join(marks[3:]) + sure)
    if skipped:
        yield f"⏭ Skipped: {skipped}"


def _footer(desk: Desk, card: Card, position: Position | None) -> str:
    parts = [f"#{card.id}"]
    if not card.signals_only:
        parts.append(f"cost {dollars(card.cost)}")
    if card.state is CardState.PENDING:
        parts.append(f"expires {desk.local(card.expires_at)}")
    elif card.state is CardState.APPROVED and card.decided_at:
        parts.append(f"approved {desk.local(card.decided_at)}")
    if position and position.stage is Stage.UNFILLED:
        parts.append("not filled")
    return " · ".join(parts)


def _buttons(card: Card) -> list[list[Button]]:
    claim = f"{card.id} {card.token}"
    details = Button("Details", f"details {claim}")
    if card.state is CardState.PENDING:
        choices = (("✅ Approve", "approve"), ("½ Half size", "half"), ("❌ Veto", "veto"))
        answers = [Button(label, f"{command} {claim}") for label, command in choices]
        return [answers, [Button("✏️ Edit", f"edit {claim}"), details]]
    again = [Button("🔄 Analyse afresh", f"analyze {card.pair}")] if card.state in _WORTH_ANOTHER_LOOK else []
    return [[*again, details]]
