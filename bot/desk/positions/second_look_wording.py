"""What the owner reads of a second look. Each text fits under a chart."""

from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal

from bot.desk.config import Config
from market.text import duration, money, plain, rounded
from storage.second_looks import Occasion, SecondLook
from trading.model.notices import Button, Notice, Urgency
from trading.model.position import Position
from trading.model.proposal import Opinion
from trading.risk.adjustment import Action, Adjustment

# The kinds of notice. The one that answers a request takes the place of the one that announced it.
LOOKING, ANSWERED, UNASKED = "looking", "looked", "second look"

_LONGEST_DETAIL = 400  # characters; a longer one is left out whole
_OCCASIONS = {
    Occasion.REQUEST: "Second look",
    Occasion.DAILY: "Daily second look",
    Occasion.HEADLINE: "Second look after a headline",
}


def looking(position: Position, price: Decimal, now: datetime) -> Notice:
    title = f"🔎 Second look: {_name(position)}"
    lines = (
        title,
        "Checking whether its reason still stands",
        f"If no answer follows: /review {position.id}",
        "",
        *_standing(position, price, now),
        _stop(position),
    )
    return Notice(LOOKING, "\n".join(lines), position.id, Urgency.SILENT)


def unanswered(position: Position, cause: str) -> Notice:
    text = f"⚠️ No second look: {_name(position)}\n{cause[0].upper()}{cause[1:]}.\nNothing was changed."
    return Notice(ANSWERED, text, position.id, buttons=onward(position.id))


def verdict(
    config: Config, look: SecondLook, position: Position, price: Decimal, said: Opinion, until: datetime
) -> Notice:
    assert look.advice
    advice, name = look.advice, _name(position)
    title, label = {
        Action.KEEP: (f"✅ Keep as planned: {name}", ""),
        Action.TIGHTEN: (f"🛡 Tighten the stop? {name}", f"stop {plain(advice.stop or price)}"),
        Action.REDUCE: (f"✂️ Close {advice.share:.0%}? {name}", f"close {advice.share:.0%}"),
        Action.EXIT: (f"🚪 Exit now? {name}", "close it all"),
    }[advice.action]
    words = said.reason_for, said.detail if len(said.detail) <= _LONGEST_DETAIL else ""
    lines = [title, *filter(None, words), "", *_standing(position, price, look.at)]
    lines += [*_effect(advice, position), "", f"{_OCCASIONS[look.occasion]} · {config.settings.label}"]
    buttons = [_manage(position.id)]
    if label:
        lines.append(f"Nothing changes unless you apply it by {config.local(until)}")
        buttons.insert(0, Button(f"Apply: {label}", f"apply_look {look.id} {look.token}"))
    kind = ANSWERED if look.occasion is Occasion.REQUEST else UNASKED
    return Notice(kind, "\n".join(lines), position.id, buttons=tuple(buttons))


def onward(position_id: int) -> tuple[Button, ...]:
    """For when there is no advice to apply."""
    return Button("🔎 Look again", f"review {position_id}"), _manage(position_id)


def _manage(position_id: int) -> Button:
    return Button("Manage", f"position {position_id}")


def _name(position: Position) -> str:
    return f"#{position.id} {position.pair}"


def _standing(position: Position, price: Decimal, now: datetime) -> Iterator[str]:
    pnl, age = position.pnl_if_sold(price), duration(now - position.opened_at)
    yield f"{position.side.capitalize()} from {rounded(position.entry, 8)} · held {age}"
    since = " since adopted" if position.carried else ""
    yield f"Now {plain(price)} · {_result(position, price)} ({position.in_r(pnl):+.2f}R{since})"


def _effect(advice: Adjustment, position: Position) -> Iterator[str]:
    if advice.stop:
        yield f"Stop {plain(position.exits.stop)} → {plain(advice.stop)}"
        yield f"If hit, {_result(position, advice.stop)} instead of {_result(position, position.exits.stop)}"
        return
    yield _stop(position)
    if sale := advice.applied_to(position).pending_sale:
        part = f"{plain(sale.from_qty - sale.target_qty)} of " if sale.target_qty else "all "
        yield f"Closes {part}{plain(sale.from_qty)} {position.pair.base} at market"


def _stop(position: Position) -> str:
    return f"Stop {plain(position.exits.stop)} · {_result(position, position.exits.stop)} if hit"


def _result(position: Position, level: Decimal) -> str:
    return money(position.pnl_if_sold(level), position.pair.quote, signed=True)
