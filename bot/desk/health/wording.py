"""How each kind of outage is told."""

from dataclasses import dataclass

from bot.desk.health.outages import Dependency, DependencyOutage
from market.text import first_few
from trading.model.notices import Urgency


@dataclass(frozen=True)
class OutageWording:
    """`{}` stands for the subjects."""

    lost: str
    effect: str
    back: str
    urgency: Urgency = Urgency.NORMAL
    lasted: str = "After {span}."


COMMANDS_LOST = f"{Dependency.COMMANDS} lost"  # the kind of that notice

WORDING = {
    Dependency.PRICES: OutageWording("No prices for {}", "Cards and entries wait.", "Prices are back for {}"),
    Dependency.CANDLES: OutageWording(
        "No candles for {}", "No card comes without them.", "Candles are back for {}"
    ),
    Dependency.CALENDAR: OutageWording(
        "The economic calendar is unknown",
        "Blackouts cover FOMC dates only. Cards say so.",
        "The economic calendar is back",
        Urgency.SILENT,
    ),
    Dependency.NEWS: OutageWording(
        "No news feed answers",
        "Headlines about your positions go unseen. Cards say so.",
        "News is back",
        Urgency.SILENT,
    ),
    Dependency.MODELS: OutageWording(
        "Calls to {} are failing",
        "Signals are tried again while they are good. Stops and targets go on. /model chooses another model.",
        "Calls to {} work again",
    ),
    Dependency.CLOCK: OutageWording(
        "The exchange's time cannot be read",
        "If the desk's clock is wrong, scans and deadlines come at the wrong time.",
        "The desk's clock is checked again",
    ),
    Dependency.COMMANDS: OutageWording(
        "Your commands are not reaching the desk",
        "Stops and targets go on.",
        "Commands reach the desk again",
        lasted="Telegram was out of reach for {span}, from {since}.",  # often all that the owner hears of it
    ),
    Dependency.ACCOUNT: OutageWording(
        "The exchange account fails its check",
        "No entries until it passes. Stops stay on the exchange, but targets, trails and /close need a key "
        "that works. I keep checking. A new key needs a restart.",
        "The exchange account passes its check",
        Urgency.ALERT,
    ),
    Dependency.WEBHOOK: OutageWording(
        "TradingView alerts cannot arrive", "Stops and targets go on.", "TradingView alerts arrive again"
    ),
    Dependency.MCP: OutageWording(
        "Outside agents cannot reach the desk",
        "Stops and targets go on.",
        "Outside agents reach the desk again",
    ),
    Dependency.JOB: OutageWording("A fault in the desk: {}", "It keeps trying.", "Working again: {}"),
}


def headline(outages: list[DependencyOutage], *, back: bool = False) -> str:
    """Of outages of one dependency."""
    wording, names = WORDING[outages[0].dependency], sorted(outage.subject for outage in outages)
    return (wording.back if back else wording.lost).format(first_few(names))
