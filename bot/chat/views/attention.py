"""What needs the owner's attention now, worst first."""

from collections.abc import Iterator

from bot.chat.replies import Timed
from bot.desk.config import Config
from bot.desk.desk import Desk
from bot.desk.health.outages import Dependency, Outages
from bot.desk.health.wording import headline
from market.data.feed import Feed
from market.text import first_few, sanitize
from trading.model.position import Position
from trading.model.proposal import Proposal
from trading.risk.breakers import Breakers

_LISTED = 3


async def attention(desk: Desk, positions: list[Position], state: Breakers) -> list[str]:
    lines = [
        *_at_risk(desk.feed, positions),
        *_lost(desk.config, desk.outages),
        *_waiting(desk.config, await desk.cards.pending()),
        *_barred(desk, state),
        *(
            f"⚠️ {each.name} has a fault and is off: /strategies"
            for each in desk.strategies.listed()
            if each.fault
        ),
    ]
    if differing := [str(mismatch.pair) for mismatch in await desk.reconciliation.mismatches()]:
        lines.append(f"⚠️ The books and the exchange differ on {first_few(differing)}. /settle")
    return lines


def _at_risk(feed: Feed, positions: list[Position]) -> Iterator[str]:
    if unprotected := [f"#{position.id}" for position in positions if not position.protected]:
        yield f"🚨 No confirmed stop: {first_few(unprotected)}"
    if blind := [f"#{position.id}" for position in positions if feed.last_quote(position.pair) is None]:
        yield f"⚠️ No fresh price, so counted at the stop: {first_few(blind)}"
        yield "What is at stake there is unknown."


def _lost(config: Config, outages: Outages) -> Iterator[str]:
    """The other dependencies have a line of their own at the foot."""
    for dependency in (
        Dependency.JOB,
        Dependency.ACCOUNT,
        Dependency.PRICES,
        Dependency.CLOCK,
        Dependency.WEBHOOK,
        Dependency.MCP,
    ):
        if lost := outages.current(dependency):
            yield f"🚨 {headline(lost)}"
            yield f"Since {config.local(lost[0].since)}: {sanitize(lost[0].cause, 120)}"


def _waiting(config: Config, pending: list[Proposal]) -> Iterator[str]:
    for card in pending[:_LISTED]:
        yield Timed(f"📨 #{card.id} {card.pair} waits until ", card.expires_at, config.local(card.expires_at))


def _barred(desk: Desk, state: Breakers) -> Iterator[str]:
    if why := desk.gates.paused:
        yield f"⏸ Entries are paused {why}. /resume"
    if event := desk.calendar.outlook().blackout(desk.clock.now()):
        yield f"📅 Blackout for {event.title} until {desk.config.local(event.blackout_ends)}"
    yield from (lock.line(desk.config.local) for lock in state.locks if lock.pair is None)
    if locked := [f"{lock.pair.base} {lock.lasts(desk.config.local)}" for lock in state.locks if lock.pair]:
        yield f"🔒 Resting after an exit: {first_few(locked)}"
