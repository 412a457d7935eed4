"""Answering a card, and the armed plans."""

from decimal import Decimal
from functools import partial

from bot.chat.paging import Page
from bot.chat.reading.arguments import id_typed
from bot.chat.replies import Bold, Command, Reply, Request, Timed, in_place, in_rows, toast
from bot.chat.views.card_details import details_reply
from bot.chat.views.plan_lines import entry_words
from bot.desk.desk import Desk
from bot.desk.entries.approvals import MOST_ARMED, Approvals, NotNow
from bot.desk.entries.cards import Cards
from market.pairs import ONE
from market.text import duration, money, plain
from trading.model.notices import Button
from trading.model.proposal import Proposal, ProposalState

UNKNOWN_CARD = "That button is out of date. Use the card's newest ones."
_HALF = Decimal("0.5")


async def approve(approvals: Approvals, request: Request, share: Decimal = ONE) -> Reply:
    try:
        return outcome(await approvals.approve(*claim(request), share, wait=request.words[2:] == ["wait"]))
    except NotNow as refusal:
        lines, plan = str(refusal).splitlines(), refusal.instead
        if not (plan and plan.wait):
            return Reply(lines)
        offer = f"Armed, it would wait up to {duration(plan.wait.valid)}, at no more risk than it shows:"
        arm = Button("⏳ Arm it", f"{request.name} {' '.join(request.words[:2])} wait")
        return Reply([*lines, "", offer, entry_words(plan)], [[arm]])


async def veto(cards: Cards, request: Request) -> Reply:
    return outcome(await cards.dismiss(*claim(request)))


async def details(desk: Desk, request: Request) -> Reply:
    card = await desk.cards.find(*claim(request))
    return details_reply(desk.calendar, desk.config, card) if card else toast(UNKNOWN_CARD)


async def orders(desk: Desk, request: Request) -> Reply:
    if not (armed := desk.cards.armed()):
        lines = [
            "No plan is armed.",
            "One waits for its price, as in:",
            "/trade sol at 98 stop 95 target 110",
        ]
        return Reply(lines, replaces=request.redraws)
    page = Page(request, len(armed), size=5)
    lines = [Bold(f"{len(armed)} of {MOST_ARMED} plans armed · {desk.config.settings.label}")]
    if why := desk.gates.paused:
        lines.append(f"⏸ None fires while entries are paused {why}. /resume")
    if event := desk.calendar.outlook().blackout(desk.clock.now()):
        lines.append(f"⏸ None fires before {desk.config.local(event.blackout_ends)}: {event.title}")
    lines += [line for card in page.of(armed) for line in ("", *_order_lines(desk, card))]
    buttons = [in_place(f"Cancel #{c.id} {c.pair.base}", f"cancel {c.id} {c.token}") for c in page.of(armed)]
    return page.reply(lines, in_rows(buttons, 2))


async def cancel(desk: Desk, request: Request) -> Reply:
    card = await desk.cards.dismiss(*claim(request))
    if card and card.state is ProposalState.APPROVED:
        manage = Button("Manage", f"position {card.position_id}")
        return Reply([f"Too late to cancel: #{card.id} has fired."], [[manage]])
    return await orders(desk, Request(tapped=True, name="orders", page=request.page))


def _order_lines(desk: Desk, card: Proposal) -> list[str]:
    assert card.plan
    assert card.sizing
    plan, quote, until = card.plan, desk.feed.last_quote(card.pair), card.expires_at
    adds = f" · adds to #{card.position_id}" if card.addition else ""
    price = quote.entry(plan.side) if quote else None
    targets = ", ".join(plain(target.price) for target in plan.exits.targets) or "none"
    return [
        Bold(f"#{card.id} {plan.side.upper()} {card.pair}{adds}"),
        entry_words(plan),
        f"Now {plain(price)}, {abs(plan.entry / price - 1):.1%} away" if price else "⚠️ No fresh price",
        f"Stop {plain(plan.exits.stop)} · target{'s' * (len(plan.exits.targets) > 1)} {targets}",
        Timed(f"Risks {money(card.sizing.loss, card.pair.quote)} · until ", until, desk.config.local(until)),
        *([f"⏸ Last held back: {card.blocked_now}"] if card.told else []),
    ]


def claim(request: Request) -> tuple[int, str]:
    """The number and the token of the card that a button names."""
    number, token = [*request.words, "", ""][:2]
    return id_typed(number) or 0, token


def outcome(card: Proposal | None) -> Reply:
    if card is None:
        return toast(UNKNOWN_CARD)
    by_owner = card.state in (ProposalState.VETOED, ProposalState.CANCELLED)
    cause = f". {card.denial.reason}" if card.denial and not by_owner else ""
    return toast(f"#{card.id} {card.state}{cause}")


COMMANDS = (
    Command("orders", orders, "Armed plans that wait for their price"),
    Command("approve", approve),
    Command("half", partial(approve, share=_HALF)),
    Command("veto", veto),
    Command("cancel", cancel),
    Command("details", details),
)
