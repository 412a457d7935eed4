"""Is the AI worth it, and do the vetoes help?"""

from collections.abc import Iterator

from agents.runtime.policy import AGENTS
from bot.chat.paging import Page, refreshable
from bot.chat.replies import Bold, Command, Mono, Reply, Request
from bot.chat.views.estimates import KEY, in_words
from bot.desk.config import Config
from bot.desk.desk import Desk
from bot.desk.results.scorecard import Comparison
from market.errors import UserError
from market.pairs import ZERO, exact
from market.text import counted, dollars, money
from trading.analytics.evidence import FEWEST, Estimate
from trading.analytics.scorecard import Scores
from trading.model.notices import Button

_NAMES = AGENTS | {"owner": "You", "expiry": "Cards left to expire", "failure": "Failed analyses"}
_WORTH = {1: "✅ helpful", -1: "❌ harmful", 0: "no evidence yet"}
_SCREENS = [[Button("Vetoes", "scorecard vetoes"), Button("Confidence and models", "scorecard models")]]


async def show(desk: Desk, request: Request) -> Reply:
    screen = request.text.lower()
    if screen not in ("", "vetoes", "models"):
        raise UserError("Use /scorecard, /scorecard vetoes or /scorecard models.")
    scores = await desk.scorecard.scores()
    if screen == "vetoes":
        return _vetoes(scores, request)
    if screen == "models":
        return refreshable(request, [*_confidence(scores), "", *_models(scores), "", KEY])
    compared, running = await desk.scorecard.compare(scores), await desk.scorecard.count_running()
    following = f"{counted(running, 'plan')} being followed. " if running else ""
    footer = f"{following}Untraded plans are brought up to date at least daily."
    looks = [*_second_looks(*await desk.scorecard.second_looks())]
    if not (scores.vetoers or any(record.expectancy.count for record in compared.records)):
        return Reply([Bold("Scorecard"), "No evidence yet: no plan has reached its end.", footer, *looks])
    curves = {record.name: record.curve for record in reversed(compared.records)}
    if compared.holding:
        stake = compared.statement.start
        curves["Holding"] = [(at, exact(growth) * stake) for at, growth in compared.holding.growth]
    picture = await desk.renderer.curves("Scorecard", curves, desk.config.settings.timezone, "net of costs")
    lines = [*_verdict(compared, scores), *_overview(desk.config, compared), footer, *looks, KEY]
    return refreshable(request, lines, _SCREENS, picture)


def _verdict(compared: Comparison, scores: Scores) -> Iterator[str]:
    added = compared.agents_add
    lucky = added.sign > 0 and scores.advice.skill.sign <= 0
    verdicts = {1: "So far they have earned their bill", -1: "So far they have cost you"}
    yield Bold("Are the agents worth it?")
    yield "There is no evidence yet" if lucky or not added.sign else verdicts[added.sign]
    if added.count:
        yield f"After their bill, they add {in_words(added, 'signal')}"
    else:
        yield "No signal that they judged has ended. /agents shows which are on."
    if lucky:
        yield "Trading as little at random might have added as much."


def _overview(config: Config, compared: Comparison) -> Iterator[str]:
    statement, currency = compared.statement, compared.statement.currency
    for record in compared.records:
        yield from ("", Bold(f"{record.name}: {money(record.net, currency, signed=True)} {currency}"))
        yield in_words(record.expectancy, "trade")
    if compared.overrides.results:
        net = sum((pnl for _, pnl in compared.overrides.results), ZERO)
        yield from (
            "",
            Bold(f"Overriding {'earned' if net >= 0 else 'cost'} {money(abs(net), currency)} {currency}"),
        )
        yield in_words(compared.overrides.expectancy, "trade")
    if compared.holding:
        gain = compared.holding.growth[-1][1] - 1
        pnl = money(exact(gain) * statement.start, currency, signed=True)
        yield from ("", Bold(f"Just holding: {pnl} {currency}"))
        yield f"{', '.join(pair.base for pair in compared.holding.pairs)}: {gain:+,.1%} after fees"
    bill = "is counted" if statement.in_dollars else f"is not counted, as results are in {currency}"
    since = config.in_zone(statement.since)
    yield from ("", f"Since {since:%d %b %Y}. The model bill of {dollars(statement.model_cost)} {bill}.")
    if any(pair.perpetual for pair in config.settings.pairs):
        yield "Only “Agents and you” counts funding."


def _second_looks(gain: Estimate, running: int) -> Iterator[str]:
    if not (gain.count or running):
        return
    yield from ("", Bold(f"Second looks · {_WORTH[gain.sign]}"))
    if gain.count:
        yield f"Against leaving the plan alone, applied or not: {in_words(gain, 'change')}"
    if running:
        yield f"{counted(running, 'advised change')} still being followed"


def _vetoes(scores: Scores, request: Request) -> Reply:
    page = Page(request, len(scores.vetoers), size=6)
    lines: list[str] = [Bold("What the stopped trades would have done")]
    for vetoer in page.of(scores.vetoers):
        stopped, edge = vetoer.stopped, vetoer.edge
        verdict = _WORTH[edge.sign]
        margin = "" if stopped.margin is None else f" ±{stopped.margin * stopped.count:.1f}"
        lines += ["", Bold(f"{_NAMES.get(vetoer.name) or f'Rule: {vetoer.name}'} · {verdict}")]
        saved = f"{'saved' if vetoer.saved >= 0 else 'missed'} {abs(vetoer.saved):.1f}R{margin}"
        lines.append(f"Stopped {counted(stopped.count, 'trade')}, {saved}")
        if edge.margin is not None:
            gap = f"{abs(edge.mean):.2f}R ±{edge.margin:.2f} {'better' if edge.mean >= 0 else 'worse'}"
            lines.append(f"The {edge.count:,} it passed did {gap}")
    rule = f"Helpful: what it passed did better than what it stopped, over {FEWEST} or more of each."
    return page.reply([*lines, "", rule if scores.vetoers else "No stopped trade has reached its end.", KEY])


def _confidence(scores: Scores) -> Iterator[str]:
    yield Bold("Stated confidence against results")
    for band in scores.calibration:
        spread = " ({:.0%} to {:.0%})".format(*band.interval) if band.interval else ": too few to say"
        yield f"Said {band.stated:.0%}, won {band.won:.0%} of {band.count:,}{spread}"
    if not scores.calibration:
        yield "No evidence yet."


def _models(scores: Scores) -> Iterator[str]:
    yield Bold("Plans passed, by model")
    for model, estimate in scores.models.items():
        yield from (Mono(model), in_words(estimate, "trade"))
    if not scores.models:
        yield "No evidence yet."


COMMANDS = (Command("scorecard", show, "Is the AI worth it? Do vetoes help?"),)
