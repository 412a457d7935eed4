"""The card."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from textwrap import shorten
from typing import Literal

from agents.runtime.opinions import objection
from agents.runtime.pipeline import PANEL
from agents.runtime.policy import AGENTS
from bot.chat.markup import CAPTION_LIMIT, parts
from bot.chat.replies import Bold, Mono, Reply, Timed, Vital
from bot.chat.views.estimates import in_words
from bot.chat.views.plan_lines import (
    entry_words,
    exit_terms,
    level_lines,
    margin_lines,
    size_lines,
    trail_warning,
    waiting_terms,
)
from bot.desk.config import Config
from bot.desk.levels import exit_levels
from market.analysis.study import WARM_UP
from market.news.calendar import MARGIN, Calendar
from market.numbers import unmistakable
from market.pairs import Side
from market.text import dollars, duration, money, plain, sanitize
from trading.model.notices import Button
from trading.model.plan import Denial, Plan, Sizing, WaitKind
from trading.model.position import Position, Source
from trading.model.proposal import AUTONOMY, Adoption, Opinion, Proposal, ProposalState, Stance
from trading.risk.sizing import POOR_REWARD
from trading.strategies.base import SWING

_TITLES = {
    ProposalState.VETOED: "❌ VETOED",
    ProposalState.EXPIRED: "⌛ EXPIRED",
    ProposalState.REFUSED: "🚫 REFUSED",
    ProposalState.BLOCKED: "🚫 BLOCKED",
    ProposalState.REJECTED: "🚫 REJECTED",
    ProposalState.HELD: "⚪ HOLD",
    ProposalState.CANCELLED: "❌ CANCELLED",
    ProposalState.VOID: "⚪ VOID",
    ProposalState.REPLACED: "↪️ REPLACED",
    ProposalState.FAILED: "⚠️ ANALYSIS FAILED",
}
_STANCES = {Stance.FOR: "✅", Stance.AGAINST: "❌", Stance.SKIPPED: "⏭", Stance.FAILED: "⚠️"}
_LONGEST_CAUSE = 100  # a caption holds 1,024 characters; Details has the rest
_CUT, _CUT_TO = "Shortened: Details has the rest", 64
_WORTH_ANOTHER_LOOK = (
    ProposalState.EXPIRED,
    ProposalState.REFUSED,
    ProposalState.VOID,
    ProposalState.CANCELLED,
    ProposalState.FAILED,
)


def card_reply(calendar: Calendar, config: Config, card: Proposal, position: Position | None = None) -> Reply:
    """With the `position` that it opened or added to, it shows the trade as it was entered."""
    whole = _whole_card(calendar, config, card, position)
    return replace(whole, lines=_fitted(whole.lines))


def _fitted(lines: Sequence[str]) -> Sequence[str]:
    """A card is one caption. One that is too long loses the ends of its prose, and then its last lines."""

    def fits(candidate: Sequence[str]) -> bool:
        return len(parts(candidate, CAPTION_LIMIT)) == 1

    if fits(lines):
        return lines
    kept = Bold | Mono | Vital | Timed
    *body, footer = (line if isinstance(line, kept) else sanitize(line, _CUT_TO) for line in lines)
    spare = [index for index, line in enumerate(body) if not isinstance(line, kept)]
    for index in sorted(spare, key=lambda each: (body[each].startswith(("⚠️", "👎")), -each)):
        if fits([*filter(None, body), _CUT, footer]):
            break
        body[index] = ""
    return [*filter(None, body), _CUT, footer]


def _whole_card(calendar: Calendar, config: Config, card: Proposal, position: Position | None) -> Reply:
    entered = (
        next(((e, o) for e, o in position.entry_orders if e.proposal == card.id), None) if position else None
    )
    plan, sizing = (entered[0].plan, entered[0].sizing) if entered else (card.plan, card.sizing)
    if not (card.is_open or card.state is ProposalState.APPROVED):
        sizing = None  # a size that was never traded would read like a position
    lines: list[str] = [Bold(f"{_title(card)} {card.pair} · {card.timeframe} · {config.settings.label}")]
    lines += [*_subtitle(config, card), *_autonomy_note(card)]
    if card.denial:
        lines += [
            "",
            _reason(card.denial),
            *["If the model is back while the signal is good, a new card follows."] * card.to_be_retried,
        ]
    elif card.objection:
        said = f"{'⚠️ Not fully reviewed.' if card.unreviewed else '👎'} {_reason(card.objection)}"
        lines += ["", Vital(said), *_other_objections(card, card.objection)]
    if plan:
        lines += ["", *_plan_lines(config, card, plan, sizing)]
    lines += [
        "",
        *_reasons(card),
        *(_adoption_notes(card, card.adoption) if card.adoption else _verdicts(calendar, config, card)),
    ]
    if sizing and not (plan and plan.wait) and (sizing.open_risk_after or not card.adoption):
        allowed = plain(config.settings.max_open_risk_pct)
        lines.append(f"Open risk after this: {sizing.open_risk_after:.1%} of {allowed}%")
    unfilled = entered is not None and entered[1].settled and not entered[1].fills
    return Reply(
        [*lines, *_panel(card), _footer(config, card, unfilled)],
        _buttons(card, config.spelt_out(card.pair), unfilled),
    )


def left_off(calendar: Calendar, config: Config, card: Proposal) -> list[str]:
    """The lines for which the card had no room."""
    whole = _whole_card(calendar, config, card, None).lines
    shown = _fitted(whole)
    return [line for line in whole if line and line not in shown]


def preview_reply(config: Config, card: Proposal) -> Reply:
    """A card that is still being analysed. It has no size and no buttons."""
    lines: list[str] = [Bold(f"🔎 ANALYSING {card.pair} · {card.timeframe} · {config.settings.label}")]
    lines += _subtitle(config, card)
    lines += ["", *_plan_lines(config, card, card.plan, None)] if card.plan else []
    lines += ["", *_reasons(card)] if any(_reasons(card)) else []
    return Reply(_fitted([*lines, "", *_marks(card, "⏳"), f"#{card.id}"]))


def ready_reply(card: Proposal) -> Reply:
    return Reply(
        [Bold(f"{_title(card)} {card.pair}"), *(_autonomy_note(card) or [f"Card #{card.id} is ready."])]
    )


def _reason(denial: Denial) -> str:
    """Our own words keep their commands."""
    return (
        sanitize(denial.reason, 190)
        if denial.rule in AGENTS
        else shorten(denial.reason, 190, placeholder="…")
    )


def _other_objections(card: Proposal, first: Denial) -> Iterator[str]:
    """One tap overrules them all."""
    for opinion in card.opinions:
        if opinion.stance is Stance.AGAINST and opinion.agent != first.rule:
            yield Vital(f"👎 {AGENTS[opinion.agent]}: {objection(opinion)}")


def _title(card: Proposal) -> str:
    if card.state in _TITLES or card.plan is None:
        return _TITLES.get(card.state, "…")
    what = (
        "ADOPT"
        if card.adoption
        else f"ADD {card.plan.side.upper()}"
        if card.addition
        else card.plan.side.upper()
    )
    if card.armed:
        return f"⏳ ARMED {what}"
    if not card.pending:
        return f"✅ {what}"
    icon = "🛡" if card.adoption else "⚠️" if card.objection else "🟢" if card.plan.side is Side.LONG else "🔴"
    return f"{icon} {what}"


def _subtitle(config: Config, card: Proposal) -> Iterator[str]:
    if card.sender:
        yield f'From "{card.sender.name}"'
    elif card.strategy not in (None, SWING):
        yield f"{card.strategy}: {card.headline}"
    else:
        yield "The agents' own idea, with no signal" if card.plan and not card.idea else card.headline
    if card.record:
        yield f"Record: {in_words(card.record, 'call' if card.origin.source is Source.CHANNEL else 'plan')}"
    elif card.sender:
        yield "Record: none of its calls has ended yet"
    if card.signal_at:
        yield f"Offered late: it dates from {config.local(card.signal_at)}"
    if card.misses and card.armed:
        yield "Armed again, as price was gone before the last order arrived"
    if card.addition:
        yield f"Adds to #{card.position_id}, all under one stop"


def _plan_lines(config: Config, card: Proposal, plan: Plan, sizing: Sizing | None) -> Iterator[str]:
    if card.state in _TITLES:
        yield f"The plan: {plan.side}"
    if plan.wait:
        yield Vital(entry_words(plan) + (f" (now {plain(plan.wait.price)})" if card.pending else ""))
    real = plan.with_targets(sizing.merged_targets) if sizing and sizing.merged_targets else plan
    said = plan.wait and plan.wait.kind is not WaitKind.ZONE
    yield from level_lines(real.exits, plan.entry, named="" if said else "Now" if card.adoption else "Entry")
    first, now = exit_levels((card.idea or plan).exits), exit_levels(plan.exits)
    if usual := [name for name in card.defaulted if now.get(name.title()) == first.get(name.title())]:
        yield f"Default {' and '.join(usual)}, as none was given"
    if card.unread:
        yield f"⚠️ Not read: {sanitize(', '.join(card.unread), _LONGEST_CAUSE)}"
    yield from card.notes
    if sizing is None:
        return
    if real != plan:
        yield "Parts too small to sell are merged"
    if card.is_open and card.addition and card.addition.exits.stop != plan.exits.stop:
        yield f"Its stop moves from {plain(card.addition.exits.stop)} once this is in"
    if card.is_open and card.addition and card.addition.exits.targets not in ((), plan.exits.targets):
        yield f"The targets of #{card.position_id} give way to this plan's"
    yield from (*exit_terms(config, real.exits, plan.entry), *trail_warning(plan), *waiting_terms(plan))
    if plan.wait and card.pending:
        yield f"Once approved, waits up to {duration(plan.wait.valid)}"
    yield from map(Vital, size_lines(real, sizing, adopted=card.adoption is not None))
    if card.pair.perpetual and not card.adoption:
        yield from map(Vital, margin_lines(real, sizing, card.funding))


def _adoption_notes(card: Proposal, adoption: Adoption) -> Iterator[str]:
    start = f"your entry, {plain(adoption.paid)}" if adoption.paid else "the adoption"
    yield f"Its result counts from {start}"
    if adoption.paid and (plan := card.plan):
        so_far = money(
            (plan.entry - adoption.paid) * adoption.quantity * plan.side.sign, card.pair.quote, signed=True
        )
        yield f"That is {so_far} so far. The loss and gain above are from today's price"
    if card.pair.perpetual:
        yield Vital(f"⚠️ Its leverage stays as it is, so {_liquidation_note(card, adoption)}")
    if adoption.under_orders:
        theirs = f"Your own orders for {plain(adoption.under_orders)} {card.pair.base}"
        yield f"{theirs} stay in place" if card.pair.perpetual else f"{theirs} are left alone"
    if card.blocked_now:
        yield f"⚠️ {card.blocked_now}, so new entries will be blocked"


def _liquidation_note(card: Proposal, adoption: Adoption) -> str:
    if not (adoption.liquidation and card.plan):
        return "it may be liquidated before the stop"
    first = card.plan.side.has_reached(adoption.liquidation, card.plan.exits.stop)
    return f"the exchange liquidates it at {plain(adoption.liquidation)}" + ", before the stop" * first


def _reasons(card: Proposal) -> Iterator[str]:
    """The last agent to give a reason has heard the others. The reason for a no stands higher up."""
    latest_first = [each for name in reversed(PANEL) if (each := card.opinion(name))]
    doubter = _doubter(card)
    if pro := next((opinion.reason_for for opinion in latest_first if opinion.reason_for), ""):
        yield Vital(f"👍 {pro}")
    if not doubter and (con := next((o.reason_against for o in latest_first if o.reason_against), "")):
        yield Vital(f"👎 {con}")
    if doubter and doubter.would_change:
        yield Vital(f"Would change its mind: {doubter.would_change}")


def _doubter(card: Proposal) -> Opinion | None:
    refusal = card.denial or card.objection
    opinion = card.opinion(refusal.rule) if refusal else None
    return opinion if opinion and opinion.stance is Stance.AGAINST else None


def _verdicts(calendar: Calendar, config: Config, card: Proposal) -> Iterator[str]:
    risk = card.opinion("risk")
    if card.state is ProposalState.BLOCKED:
        yield "Risk verdict: blocked by a limit"
    elif card.state is ProposalState.REFUSED:
        yield "Risk verdict: refused on a second check"
    elif risk and risk.stance is not Stance.SKIPPED:
        yield f"Risk verdict: {risk.verdict}"
    else:
        yield f"Risk verdict: {'within limits' if card.sizing else 'not reached'}"
    yield from (f"⚠️ {warning}" for warning in (risk.warnings if risk else ()))
    if card.edited and not card.signals_only:
        yield "✏️ Edited since the agents saw it"
    yield from _outside_warnings(calendar, config, card)
    for bar in card.restrictions if card.is_open else ():
        yield f"⚠️ Compliance bars entry from {config.local(bar.start)} to {config.local(bar.end)}"
    yield from (f"⚠️ {line}" for line in card.beside if card.pending)
    if card.blocked_now and card.pending:
        yield f"⏸ For now: {shorten(card.blocked_now, _LONGEST_CAUSE, placeholder='…')}"


def _panel(card: Proposal) -> Iterator[str]:
    causes = dict.fromkeys(o.detail for o in card.opinions if o.stance is Stance.SKIPPED)
    skipped = shorten("; ".join(causes), _LONGEST_CAUSE, placeholder="…")
    if card.signals_only:
        if skipped:
            yield f"Signals only: {skipped}"
        return
    yield from _marks(card, "–")
    if skipped:
        yield f"⏭ Skipped: {skipped}"


def _marks(card: Proposal, unheard: str) -> tuple[str, str]:
    stances, decision = {opinion.agent: mark(opinion) for opinion in card.opinions}, card.opinion("decision")
    marks = [f"{AGENTS[name]} {stances.get(name, unheard)}" for name in PANEL]
    sure = f" {decision.confidence:.0%} sure" if decision and decision.confidence is not None else ""
    return " ".join(marks[:3]), " ".join(marks[3:]) + sure


def mark(opinion: Opinion) -> str:
    lacked_news = opinion.agent == "compliance" and opinion.stance is Stance.FOR and opinion.warnings
    return "❔" if lacked_news else _STANCES[opinion.stance]


def _outside_warnings(calendar: Calendar, config: Config, card: Proposal) -> Iterator[str]:
    if card.calendar_unknown:
        yield f"⚠️ Economic calendar {'incomplete' if card.calendar_incomplete else 'unknown'}"
    if card.missing_candles:
        yield f"⚠️ Missing {card.missing_candles} of the last {WARM_UP} candles"
    if (compliance := card.opinion("compliance")) and compliance.warnings:
        yield "⚠️ Some news is unavailable"
    if card.book_unknown:
        yield "⚠️ Order book unknown"
    ahead = calendar.outlook().between(card.created_at + MARGIN, card.expires_at + MARGIN)
    # The card must not promise more time than it has.
    if ahead and card.pending and not (card.plan and card.plan.wait):
        yield f"⚠️ Blackout from {config.local(ahead[0].at - MARGIN)}: {sanitize(ahead[0].title, 24)}"


def _footer(config: Config, card: Proposal, unfilled: bool) -> str:
    parts = [f"#{card.id}"]
    if not card.signals_only:
        parts.append(f"cost {dollars(card.cost)}")
    if card.is_open:
        before = " · ".join((*parts, "expires " if card.pending else "waits until "))
        return Timed(before, card.expires_at, config.local(card.expires_at))
    if card.state is ProposalState.APPROVED and card.decided_at:
        parts.append(f"{'fired' if card.armed_at else 'approved'} {config.local(card.decided_at)}")
    if unfilled:
        parts.append("not filled")
    return " · ".join(parts)


def _buttons(card: Proposal, pair: str, unfilled: bool) -> list[list[Button]]:
    def button(label: str, command: str, colour: Literal["green", "red"] | None = None) -> Button:
        return Button(label, f"{command} {card.id} {card.token}", colour)

    details, edit = [] if card.adoption else [button("Details", "details")], button("✏️ Edit", "edit")
    half, veto = [] if card.adoption else [button("½ Half size", "half")], button("❌ Veto", "veto", "red")
    level = doubter.watch_price if (doubter := _doubter(card)) else None
    alert = [[Button(f"🔔 Alert at {plain(level)}", f"alert {pair} {unmistakable(level)}")]] if level else []
    afresh = button("🔄 Analyse afresh", "again")
    if card.pending and card.objection:
        retry = [[afresh]] if card.unreviewed else []
        return [[button("⚠️ Take it anyway", "approve"), veto], [*half, edit, *details], *retry, *alert]
    if card.pending:
        return [[button("✅ Approve", "approve", "green"), *half, veto], [edit, *details]]
    if card.armed:
        return [[button("❌ Cancel", "veto", "red"), edit, *details]]
    if card.state is ProposalState.APPROVED and not unfilled:
        return [[Button("Manage", f"position {card.position_id}"), *details]]
    if card.adoption:
        return []
    again = [afresh] if unfilled or card.state in _WORTH_ANOTHER_LOOK else []
    if card.origin.brought and card.denial and card.denial.rule == POOR_REWARD:
        again = [Button("Try a nearer stop", f"{afresh.command} nearer")]
    return [[*again, *details], *alert]


def _autonomy_note(card: Proposal) -> list[str]:
    """What a card must say about being entered unasked."""
    if not card.pending:
        automatic = card.state is ProposalState.APPROVED and card.decided_by == AUTONOMY
        return ["🤖 Entered automatically"] if automatic else []
    if card.veto_seconds:
        return [Vital(f"⏱ Enters in {card.veto_seconds} s unless you veto")]
    return [f"✋ Needs your tap: {card.needs_tap}"] if card.needs_tap else []
