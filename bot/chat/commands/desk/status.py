"""The desk on one screen."""

from datetime import timedelta

from bot.chat.paging import refreshable
from bot.chat.replies import Bold, Command, Mono, Reply, Request
from bot.chat.views.attention import attention
from bot.chat.views.stake import Stake
from bot.desk.desk import Desk
from market.text import duration, money, plain
from trading.model.notices import Button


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
    if warnings := await attention(desk, positions, state):
        lines += ["", *warnings]
    screens = [Button("Positions", "positions"), Button("Profit", "profit"), Button("Why", "why")]
    screens += [Button("Orders", "orders")] if armed else []
    screens += [Button("🔒 Locks", "locks")] if state.locks else []
    return refreshable(request, [*lines, "", *await desk.monitor.summary()], [screens])


COMMANDS = (Command("status", status, "The desk on one screen"),)
