"""Why a pair was skipped, and how a trade came about. Read from the records, so no model is asked."""

import re
from collections.abc import Iterator
from datetime import datetime
from operator import itemgetter

from agents.runtime.policy import AGENTS
from bot.chat.commands.results.trade_path import path_lines
from bot.chat.commands.world.alerts import trigger_buttons
from bot.chat.paging import Page
from bot.chat.reading.arguments import id_typed, pair_watched
from bot.chat.replies import Bold, Command, Reply, Request, in_rows
from bot.chat.views.plan_lines import entry_words, stakes
from bot.desk.config import Config
from bot.desk.desk import Desk
from bot.desk.entries.cards import Cards
from bot.desk.entries.scanner import CARD
from bot.desk.results.books import Books
from market.errors import UserError
from market.pairs import Pair
from market.text import money, plain, sanitize
from trading.model.notices import Button
from trading.model.order import Order, OrderStatus, Role
from trading.model.plan import Plan
from trading.model.position import Position, Stage
from trading.model.proposal import Proposal, Scan, Stance

_ORDERS = {Role.ENTRY: "limit", Role.STOP: "stop"}
_ENDED_AS_PLANNED = (OrderStatus.FILLED, OrderStatus.OPEN)
_KEPT = 5000  # looks at one pair that can be paged through

Step = list[str]


async def why(desk: Desk, request: Request) -> Reply:
    if not request.words:
        return await _every_pair(desk, request)
    if (number := id_typed(request.words[0])) is not None:
        return await _story(desk, request, number)
    return await _one_pair(desk, request, await pair_watched(desk, request.words[0]))


async def _every_pair(desk: Desk, request: Request) -> Reply:
    if not (strategies := desk.strategies.enabled()):
        return Reply(
            ["No strategy is on, so no candle is looked at."], [[Button("Strategies", "strategies")]]
        )
    page = Page(request, len(desk.config.settings.pairs), max(1, 9 // len(strategies)))
    frames = ", ".join(dict.fromkeys(str(strategy.timeframe) for strategy in strategies))
    lines: list[str] = [Bold(f"The latest look · {frames}")]
    pairs, cards, shown = page.of(desk.config.settings.pairs), list[Button](), list[Scan]()
    for pair in pairs:
        shown += (scans := await desk.scanner.latest(pair))
        at = f" · {desk.config.local(max(scan.at for scan in scans))}" if scans else ""
        outcomes = [
            f"{s.strategy}: " * (len(strategies) > 1) + await _outcome(desk.cards, s, cards) for s in scans
        ]
        lines += ["", Bold(f"{pair}{at}"), *(outcomes or ["Not looked at yet"])]
    earlier = [Button(f"{pair.base}{' perp' * pair.perpetual} history", f"why {pair}") for pair in pairs]
    triggers = await trigger_buttons(desk, shown)
    return page.reply(lines, [*in_rows(cards), *triggers, *in_rows(earlier)])


async def _one_pair(desk: Desk, request: Request, pair: Pair) -> Reply:
    scans = await desk.scanner.history(pair, _KEPT)
    page, cards = Page(request, len(scans), 8), list[Button]()
    lines: list[str] = [Bold(f"{pair} · each look, newest first")]
    several = len({scan.strategy for scan in scans}) > 1
    for scan in page.of(scans):
        outcome, whose = await _outcome(desk.cards, scan, cards), f"{scan.strategy} · " * several
        lines += ["", Bold(f"{desk.config.local(scan.at)} · {whose}{scan.outcome.rule}"), outcome]
    if not scans:
        lines.append("Not looked at yet")
    if card := await desk.cards.latest(pair):
        cards.append(Button(f"Why #{card.id}", f"why {card.id}"))
    triggers = await trigger_buttons(desk, await desk.scanner.latest(pair))
    return page.reply(lines, [*triggers, *in_rows(list(dict.fromkeys(cards)))])


async def _outcome(cards: Cards, scan: Scan, buttons: list[Button]) -> str:
    """A scan that made a card is told by what has become of the card, which gets a button."""
    number = re.search(r"#(\d+)", scan.outcome.reason) if scan.outcome.rule == CARD else None
    card = await cards.get(int(number[1])) if number else None
    if card is None:
        return sanitize(scan.outcome.reason, 220)
    buttons.append(Button(f"Why #{card.id}", f"why {card.id}"))
    outcome = card.denial.reason if card.denial else card.headline
    return f"Card #{card.id}, {card.state}: {sanitize(outcome, 220)}"


async def _story(desk: Desk, request: Request, number: int) -> Reply:
    if (card := await desk.cards.get(number)) is None:
        raise UserError(f"There is no card or trade #{number}. /trades and /positions list them.")
    position = await desk.positions.get(number)
    steps = [*_analysis(desk.config, card), *await _events(desk.books, desk.config, card, position)]
    page, state = Page(request, len(steps), 14), position.stage if position else card.state
    lines: list[str] = [Bold(f"#{card.id} {card.pair} · {card.timeframe} · {state}")]
    buttons = [Button(f"Why #{card.position_id}", f"why {card.position_id}")] if card.addition else []
    if position and position.stage is Stage.CLOSED:
        lines += _ending(position)
        lines += path_lines(desk.config, await desk.post_mortems.latest(number)) if page.number == 0 else ()
        buttons.append(Button("📈 Chart", f"trade_chart {number}"))
    lines += [f"It adds to #{card.position_id}, which has the orders"] if card.addition else []
    return page.reply([*lines, *(line for step in page.of(steps) for line in ("", *step))], in_rows(buttons))


def _analysis(config: Config, card: Proposal) -> Iterator[Step]:
    market = f"Price {plain(card.price)}, {card.regime} market"
    yield [Bold(f"{config.local(card.created_at)} · Idea"), card.headline, market]
    if card.signals_only and card.opinions:
        yield [Bold("No agent was asked"), sanitize(card.opinions[0].detail, 220)]
    for opinion in () if card.signals_only else card.opinions:
        sure = "" if opinion.confidence is None else f" · {opinion.confidence:.0%}"
        mark = "❌ " if opinion.stance is Stance.AGAINST else ""
        said = filter(None, (opinion.detail, *(f"⚠️ {warning}" for warning in opinion.warnings)))
        yield [Bold(f"{mark}{AGENTS[opinion.agent]}: {opinion.verdict}{sure}"), sanitize(" ".join(said), 260)]
    if plan := card.advised or card.plan:
        yield _plan("Plan", plan)
    if card.plan and card.edited:
        yield _plan("As you edited it", card.plan)
    if (sizing := card.sizing) and (plan := card.plan):
        yield [
            Bold(f"Size offered: {plain(sizing.quantity)} {card.pair.base}"),
            f"Tightest limit: {sizing.bound_by}",
            *([f"Risk cut it to {card.share:.0%}"] if card.share < 1 else []),
            stakes(sizing, plan),
        ]


def _plan(title: str, plan: Plan) -> Step:
    entry = entry_words(plan) if plan.wait else f"{plan.side} at {plain(plan.entry)}"
    targets = ", ".join(plain(target.price) for target in plan.exits.targets)
    named = ", targets " if len(plan.exits.targets) > 1 else ", target " if targets else ""
    return [Bold(f"{title}: {entry}"), f"Stop {plain(plan.exits.stop)}{named}{targets}"]


async def _events(books: Books, config: Config, card: Proposal, position: Position | None) -> list[Step]:
    """The journal and the orders as one story. Within a moment: the decision, the orders, then the news."""
    events: list[tuple[datetime, int, str, list[str]]] = []
    for entry in await books.journal(card.id):
        headline, *rest = (sanitize(line, 260) for line in entry.text.split("\n"))
        headline = headline.replace(f" #{card.id} {card.pair}", "").rstrip(":")
        if entry.kind.startswith("card"):
            title, _, cause = headline.removeprefix(f"{card.pair} ").partition(": ")
            title = "Posted" if title == "pending" else title.capitalize()
            events.append((entry.at, 0, title, [cause] if cause and cause != card.headline else []))
        elif entry.kind != "filled":  # the entry order tells that
            events.append((entry.at, 2, headline, rest))
    for order in _worth_telling(position) if position else ():
        events.append((order.created_at, 1, f"{order.role.capitalize()} order", list(_order(config, order))))
    events.sort(key=itemgetter(0, 1))
    return [[Bold(f"{config.local(at)} · {title}"), *rest] for at, _, title, rest in events]


def _worth_telling(position: Position) -> list[Order]:
    """A stop that came and went between two moves is told by those moves."""
    replaced = [stop for stop in position.stops[1:-1] if stop.status is OrderStatus.CANCELED]
    skipped = {stop.client_id for stop in replaced if stop.withdrawn and not stop.fills}
    return [o for o in position.orders if o.client_id not in skipped and o.role is not Role.AMEND]


def _order(config: Config, order: Order) -> Iterator[str]:
    verb, manner = "Buy" if order.buys else "Sell", _ORDERS.get(order.role, "near")
    yield f"{verb} {plain(order.quantity)}, {manner} {plain(order.price)}"
    for fill in order.fills[:5]:
        later = f" ({config.local(fill.at)})" if order.role is Role.STOP else ""
        fee = money(fill.fee, order.pair.quote)
        yield f"Filled {plain(fill.quantity)} at {plain(fill.price)}, fee {fee}{later}"
    if rest := order.fills[5:]:
        yield f"and {len(rest)} more fills, {plain(order.filled)} in all"
    if order.status not in _ENDED_AS_PLANNED:
        ending = "Withdrawn later" if order.status is OrderStatus.CANCELED else order.status.capitalize()
        yield ending + (f": {sanitize(order.note, 160)}" if order.note else "")


def _ending(position: Position) -> Iterator[str]:
    currency = position.pair.quote
    pnl = f"{money(position.pnl, currency, signed=True)} {currency}"
    yield f"{'About ' * position.estimated}{pnl} · {position.r_multiple:+.2f}R · {position.close_reason}"
    funding = f", funding {money(position.funding, currency, signed=True)}" if position.funding else ""
    yield f"That includes fees of {money(position.fees, currency)}{funding}"


COMMANDS = (Command("why", why, "What stopped each pair, or one trade's trail", "[PAIR|ID]"),)
