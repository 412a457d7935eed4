"""The desk as it is now."""

from agents.case.brief import plan_line
from bot.chat.views.position import position_lines
from bot.chat.views.stake import Stake
from bot.desk.desk import Desk
from bot.desk.health.outages import Dependency
from bot.desk.health.wording import headline
from bot.tools.arguments import when
from bot.tools.tool import Arguments, Result, fitting, quoted
from market.pairs import ZERO
from market.symbols import find_pairs
from market.text import counted, money, plain
from trading.analytics.lessons import Status

_IN_OVERVIEW = 1500  # characters of positions; the tool has the rest


class OnePair(Arguments):
    pair: str | None = None


async def overview(desk: Desk) -> str:
    """What the assistant is told unasked, which saves most questions a round. It holds no outside text."""
    return "\n".join((*_heading(desk), *fitting((await positions(desk, OnePair())).lines, _IN_OVERVIEW)))


def _heading(desk: Desk) -> list[str]:
    settings = desk.config.settings
    return [
        f"It is {when(desk, desk.clock.now())}. {settings.label}, {settings.timeframe} candles.",
        f"{counted(len(settings.pairs), 'pair')}: {', '.join(map(str, settings.pairs[:20]))}",
    ]


async def status(desk: Desk) -> Result:
    """Equity, open risk, what is at stake, limits, what stops entries, outages and confirmed lessons."""
    settings, portfolio, currency = (
        desk.config.settings,
        await desk.valuation.portfolio(),
        desk.config.currency,
    )
    breakers = await desk.breakers.at_equity(portfolio.equity)
    at_risk = (
        f"{money(portfolio.open_risk, currency)}, which is {portfolio.share_at_risk(settings.limits):.1%}"
    )
    lines = [
        *_heading(desk),
        f"Equity {money(portfolio.equity, currency)} {currency}",
        f"Capital {money(settings.capital, currency)}",
        f"Free to trade {money(max(ZERO, portfolio.cash), currency)}",
        f"Today {money(breakers.today, currency, signed=True)}, drawdown {breakers.drawdown:.1%}",
        f"Open risk, entries to stops: {at_risk}, in {counted(len(portfolio.exposures), 'position')}",
        *Stake.of(desk.valuation, await desk.positions.active(), currency).lines(portfolio.equity),
        f"Limits: {plain(settings.risk_per_trade_pct)}% a trade, {plain(settings.max_open_risk_pct)}% open, "
        f"{plain(settings.max_daily_loss_pct)}% daily loss, {plain(settings.max_drawdown_pct)}% drawdown, "
        f"{counted(settings.max_positions, 'position')}",
    ]
    if why := desk.gates.paused:
        lines.append(f"Entries are paused {why}")
    if event := desk.calendar.outlook().blackout(desk.clock.now()):
        lines.append(f"No entry until {when(desk, event.blackout_ends)}, for {quoted(event.title)}")
    lines += [f"Outage: {headline(lost)}" for each in Dependency if (lost := desk.outages.current(each))]
    lines += [
        f"No entry in {lock.pair or 'any pair'} {lock.lasts(desk.config.local)}: {lock.reason}"
        for lock in breakers.locks
    ]
    confirmed = [each for each in await desk.records.lessons() if each.status is Status.CONFIRMED]
    return Result([*lines, *(f"Confirmed lesson: {quoted(lesson.text)}" for lesson in confirmed)])


async def positions(desk: Desk, asked: OnePair) -> Result:
    """Open positions: entry, result so far, stop and targets."""
    active = await desk.positions.active()
    if asked.pair:
        meant = find_pairs(asked.pair, [position.pair for position in active])
        active = [position for position in active if position.pair in meant]
    currency = desk.config.currency
    heading = counted(len(active), "open position") + " in that pair" * bool(asked.pair)
    if len(active) > 1 and all(desk.feed.last_quote(position.pair) for position in active):
        total = sum((desk.valuation.unrealized_pnl(p) for p in active if p.pair.quote == currency), ZERO)
        heading += f", together {money(total, currency, signed=True)} {currency} if sold now"
    stake = Stake.of(desk.valuation, active, currency).lines() if len(active) > 1 else []
    return Result(
        [heading, *stake, *(" ".join("; ".join(position_lines(desk, each)).split()) for each in active)]
    )


async def orders(desk: Desk) -> Result:
    """Armed plans that wait for their price, and cards that wait for the owner."""
    cards = desk.cards.open()
    lines = [f"{len(desk.cards.armed())} armed, {sum(card.pending for card in cards)} waiting for the owner"]
    for card in cards:
        plan = f": {plan_line(card.plan)}" if card.plan else ""
        risk = f", risks {money(card.sizing.loss, card.pair.quote)}" if card.sizing else ""
        source = f", from {quoted(card.caller.name)}" if card.caller else ""
        until = f"until {when(desk, card.expires_at)}"
        lines.append(f"#{card.id} {card.pair} {card.state} {until}{source}{plan}{risk}")
    return Result(lines)


async def alerts(desk: Desk) -> Result:
    """The owner's price alerts."""
    standing = desk.price_alerts.all()
    return Result([counted(len(standing), "price alert"), *map(str, standing)])
