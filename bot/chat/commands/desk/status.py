"""The desk on one screen."""

from collections.abc import Iterator
from datetime import timedelta

from bot.chat.paging import refreshable
from bot.chat.replies import Bold, Command, Mono, Reply, Request
from bot.chat.views.stake import Stake
from bot.desk.config import Config
from bot.desk.desk import Desk
from bot.desk.health.outages import Dependency, Outages
from bot.desk.health.wording import headline
from market.data.feed import Feed
from market.text import duration, first_few, money, plain, sanitize
from trading.model.notices import Button
from trading.model.position import Position
from trading.model.proposal import Proposal
from trading.risk.breakers import Breakers

_LISTED = 3


async def status(desk: Desk, request: Request) -> Reply:
    settings, portfolio = desk.config.settings, await desk.valuation.portfolio()
    at_risk, state = portfolio.share_at_risk(settings.limits), await desk.breakers.at_equity(portfolio.equity)
    pending, positions = await desk.cards.pending(), await desk.positions.active()
    armed = desk.cards.armed()
    frames = [strategy.timeframe for strategy in desk.strategies.enabled()]
    next_scan = min((frame.floor(desk.clock.now()) + frame.span for frame in frames), default=None)
    every = settings.reanalyze_seconds
    between = f", and every {duration(timedelta(seconds=every))}" if every else ""
    stake = Stake.of(desk.valuation, positions, settings.currency)
    lines = [
        Bold(f"{settings.label} · {settings.exchange} · {settings.timeframe}"),
        Mono(f"Equity    {money(portfolio.equity, settings.currency)} {settings.currency}"),
        Mono(f"Today     {money(state.today, settings.currency, signed=True)}"),
        Mono(f"Open risk {at_risk:.1%} of {plain(settings.max_open_risk_pct)}%"),
        *([Mono(f"At stake  {stake.amount(portfolio.equity)}")] if positions else []),
        Mono(f"Positions {len(positions)} of {settings.max_positions}"),
        Mono(f"Cards     {len(pending)} pending" + (f", {len(armed)} armed" if armed else "")),
        Mono(f"Next scan {desk.config.local(next_scan)}{between}" if next_scan else "No strategy is on"),
    ]
    if positions:
        lines.append("Open risk runs from the entries to the stops; at stake, from today's prices.")
    attention = [
        *_at_risk(desk.feed, positions),
        *_lost(desk.config, desk.outages),
        *_waiting(desk.config, pending),
        *_barred(desk, state),
        *(
            f"⚠️ {each.name} has a fault and is off: /strategies"
            for each in desk.strategies.listed()
            if each.fault
        ),
    ]
    if differing := [str(mismatch.pair) for mismatch in await desk.reconciliation.mismatches()]:
        attention.append(f"⚠️ The books and the exchange differ on {first_few(differing)}. /settle")
    if attention:
        lines += ["", *attention]
    screens = [Button("Positions", "positions"), Button("Profit", "profit"), Button("Why", "why")]
    screens += [Button("Orders", "orders")] if armed else []
    screens += [Button("🔒 Locks", "locks")] if state.locks else []
    return refreshable(request, [*lines, "", *await desk.monitor.summary()], [screens])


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
        yield f"📨 #{card.id} {card.pair} waits until {config.local(card.expires_at)}"


def _barred(desk: Desk, state: Breakers) -> Iterator[str]:
    if why := desk.gates.paused:
        yield f"⏸ Entries are paused {why}. /resume"
    if event := desk.calendar.outlook().blackout(desk.clock.now()):
        yield f"📅 Blackout for {event.title} until {desk.config.local(event.blackout_ends)}"
    for lock in state.locks:
        if lock.pair is None:
            yield f"🔒 {lock.breaker.capitalize()} {lock.lasts(desk.config.local)}"
    if locked := [lock.pair.base for lock in state.locks if lock.pair]:
        yield f"🔒 No entry for now in {first_few(locked)}"


COMMANDS = (Command("status", status, "The desk on one screen"),)
