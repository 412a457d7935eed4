"""The desk on one screen."""

from agents.pipeline import PANEL
from bot.chat.replies import Bold, Button, Command, Mono, Reply, Request
from bot.desk.desk import Desk
from bot.desk.gates import PAUSED
from bot.desk.portfolio import portfolio
from market.text import money, plain
from storage.cards import CardState


async def status(desk: Desk, request: Request) -> Reply:
    settings, held = desk.settings, await portfolio(desk)
    basis, now = held.basis(settings.limits), desk.clock.now()
    pending, unknown = await desk.store.cards.in_state(CardState.PENDING), desk.calendar.outlook().unknown
    working = [name for name in PANEL if not desk.runner.off(name)]
    lines = [
        Bold(f"{settings.label} · {settings.exchange} · {settings.timeframe}"),
        Mono(f"Equity    {money(held.equity)} {settings.currency}"),
        Mono(
            f"Open risk {held.open_risk / basis if basis else 0:.1%} of {plain(settings.max_open_risk_pct)}%"
        ),
        Mono(f"Positions {len(held.exposures)} of {settings.max_positions}"),
        Mono(f"Cards     {len(pending)} pending"),
        Mono(f"Next scan {desk.local(settings.timeframe.floor(now) + settings.timeframe.span)}"),
        "",
        f"Prices: {desk.feed.health}",
        f"Calendar: {f'unknown, {unknown}' if unknown else 'current'}",
        f"Agents: {len(working)} of {len(PANEL)} on" if working else "Agents: off, signals only",
    ]
    if why := desk.store.controls.get(PAUSED):
        lines.append(f"⏸ Entries are paused {why}")
    return Reply(lines, [[Button("🔄 Refresh", "status")]], replaces=request.tapped)


COMMANDS = (Command("status", status, "The desk on one screen"),)
