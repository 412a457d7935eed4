"""Is the AI worth it, and do the vetoes help?"""

from collections.abc import Iterator

from agents.policy import AGENTS
from bot.chat.paging import Page, refreshable
from bot.chat.replies import Bold, Button, Command, Mono, Reply, Request
from bot.desk.desk import Desk
from bot.desk.scorecard import Scorecard, scorecard
from market.errors import Mistake
from market.text import counted, dollars, money
from trading.evidence import FEWEST, Estimate

_NAMES = AGENTS | {"owner": "You", "expiry": "Cards left to expire", "failure": "Failed analyses"}
_SCREENS = [[Button("Vetoes", "scorecard vetoes"), Button("Confidence and models", "scorecard models")]]
_KEY = "R is the loss that a stop allows. ± is the 95% interval."


async def show(desk: Desk, request: Request) -> Reply:
    screen = request.text.lower()
    if screen not in ("", "vetoes", "models"):
        raise Mistake("Use /scorecard, /scorecard vetoes or /scorecard models.")
    card = await scorecard(desk)
    if not (card.vetoers or any(arm.expectancy.count for arm in card.arms)):
        following = f" {counted(card.running, 'plan')} being followed." if card.running else ""
        return Reply([Bold("Scorecard"), f"No evidence yet: no plan has reached its end.{following}"])
    if screen == "vetoes":
        return _vetoes(card, request)
    if screen == "models":
        return refreshable(request, [*_confidence(card), "", *_models(card), "", _KEY])
    curves = {arm.name: [(at, float(value)) for at, value in arm.curve] for arm in reversed(card.arms)}
    if card.holding:
        curves["Holding"] = [(at, growth * float(card.books.start)) for at, growth in card.holding.growth]
    picture = await desk.painter.curves("Scorecard", curves, desk.settings.timezone, "net of costs")
    return refreshable(request, list(_overview(desk, card)), _SCREENS, picture)


def _overview(desk: Desk, card: Scorecard) -> Iterator[str]:
    books = card.books
    verdict = {1: "they have earned their bill", -1: "they have cost you", 0: "no evidence yet"}
    yield Bold(f"Are the agents worth it? So far, {verdict[card.agents_add.sign]}")
    if card.agents_add.count:
        yield f"They add {_figure(card.agents_add, 'signal')}, after their bill"
    for arm in card.arms:
        yield from ("", Bold(f"{arm.name}: {money(arm.net, signed=True)} {books.currency}"))
        yield _figure(arm.expectancy, "trade")
    if card.holding:
        coins = ", ".join(pair.base for pair in card.holding.pairs)
        yield from ("", Bold(f"Holding {coins}: {card.holding.growth[-1][1] - 1:+.1%}"))
    bill = "is counted" if books.in_dollars else f"is not counted, as results are in {books.currency}"
    yield ""
    yield f"Since {desk.local(books.since)}. The model bill of {dollars(books.model_cost)} {bill}."
    if card.running:
        yield f"Still being followed: {counted(card.running, 'plan')}."
    yield _KEY


def _vetoes(card: Scorecard, request: Request) -> Reply:
    page = Page(request, len(card.vetoers), size=6)
    lines: list[str] = [Bold("What the stopped trades would have done")]
    for vetoer in page.of(card.vetoers):
        stopped, edge = vetoer.stopped, vetoer.edge
        verdict = {1: "✅ helpful", -1: "❌ harmful", 0: "no evidence yet"}[edge.sign]
        margin = "" if stopped.margin is None else f" ±{stopped.margin * stopped.count:.1f}"
        lines += ["", Bold(f"{_NAMES.get(vetoer.name) or f'Rule: {vetoer.name}'} · {verdict}")]
        saved = f"{'saved' if vetoer.saved >= 0 else 'lost'} {abs(vetoer.saved):.1f}R{margin}"
        lines.append(f"Stopped {counted(stopped.count, 'trade')}, {saved}")
        if edge.margin is not None:
            lines.append(f"The {edge.count:,} let by did {edge.mean:+.2f}R ±{edge.margin:.2f} against those")
    rule = f"Helpful: what it let by did better than what it stopped, over {FEWEST} or more of each."
    return page.reply([*lines, "", rule if card.vetoers else "No stopped trade has reached its end.", _KEY])


def _confidence(card: Scorecard) -> Iterator[str]:
    yield Bold("Stated confidence against results")
    for band in card.calibration:
        yield f"Said {band.stated:.0%}, won {band.won:.0%} of {band.count:,}" + (
            f" ({band.interval[0]:.0%} to {band.interval[1]:.0%})" if band.interval else ": too few to say"
        )
    if not card.calibration:
        yield "No evidence yet."


def _models(card: Scorecard) -> Iterator[str]:
    yield Bold("Plans passed, by model")
    for model, estimate in card.models.items():
        yield from (Mono(model), _figure(estimate, "trade"))
    if not card.models:
        yield "No evidence yet."


def _figure(estimate: Estimate, unit: str) -> str:
    if not estimate.count:
        return f"No {unit} has ended"
    if estimate.margin is None:
        return f"{estimate.mean:+.2f}R a {unit} over {estimate.count:,}: too few to say"
    return f"{estimate.mean:+.2f}R ±{estimate.margin:.2f} a {unit} over {estimate.count:,}"


COMMANDS = (Command("scorecard", show, "Is the AI worth it? Do vetoes help?"),)
