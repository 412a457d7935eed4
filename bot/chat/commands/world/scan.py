"""`/scan`: which of the followed pairs have a signal, and which are nearest to one."""

import asyncio
from collections.abc import Collection, Iterator

from bot.chat.commands.world.alerts import trigger_command
from bot.chat.paging import Page
from bot.chat.replies import Bold, Command, Reply, Request
from bot.desk.desk import Desk
from bot.desk.entries.evidence import daily_evidence
from bot.desk.strategies.market_scan import Standing
from market.analysis.evidence import MONTH
from market.errors import UserError
from market.pairs import Pair
from market.text import counted, rounded, sanitize
from trading.model.notices import Button

_PAGE = 6


async def scan(desk: Desk, request: Request) -> Reply:
    if request.words:
        raise UserError("/scan ranks every pair that the desk follows. /why tells about one.")
    await desk.strategies.load()
    if not (strategies := desk.strategies.enabled()):
        return Reply(
            ["No strategy is on, so there is nothing to scan for."], [[Button("Strategies", "strategies")]]
        )
    standings, held = await desk.market_scan.standings(), {p.pair for p in await desk.positions.active()}
    page = Page(request, len(standings), _PAGE)
    shown = page.of(standings)
    signals, blind = sum(each.has_signal for each in standings), sum(each.look is None for each in standings)
    counts = [
        counted(signals, "signal") if signals else "No signal",
        *([f"{blind} without data"] if blind else []),
    ]
    lines: list[str] = [
        Bold(f"🔭 {counted(len(standings), 'pair')} · {' · '.join(counts)}"),
        "For " + ", ".join(f"{strategy.name} ({strategy.timeframe})" for strategy in strategies),
    ]
    contexts = await asyncio.gather(*(_context(desk, each) for each in shown))
    for place, (each, context) in enumerate(zip(shown, contexts, strict=True), page.offset + 1):
        lines += ["", Bold(f"{place}. {_title(desk, each, held)}"), *_outlook(each), *context]
    if any(each.look for each in shown):
        lines += ["", f"Only a candle's close gives a signal. Strength against BTC is over {MONTH} days."]
    return page.reply(lines, [row for each in shown if (row := _buttons(desk, each))])


def _title(desk: Desk, standing: Standing, held: Collection[Pair]) -> str:
    pair = standing.pair
    marks = ["held"] * (pair in held) + ["muted"] * bool(desk.mutes.denial(pair))
    return " · ".join(
        (f"{_coin(desk, pair)} {rounded(standing.price) if standing.price else ''}".strip(), *marks)
    )


def _outlook(standing: Standing) -> Iterator[str]:
    look, trigger = standing.look, standing.trigger
    if look is None:
        yield f"⚠️ No data: {sanitize(standing.fault, 80)}"
    elif look.signal:
        icon = "🟢" if look.signal.side.sign > 0 else "🔴"
        yield f"{icon} {look.signal.side.upper()} signal ({look.strategy.name})"
        yield sanitize(look.reason, 80)
    elif trigger is None:
        yield sanitize(look.reason, 80)
    elif standing.away:
        yield f"Needs {standing.away:+.1%} to {rounded(trigger.level)} ({look.strategy.name})"
    else:
        yield f"🟡 Has reached {rounded(trigger.level)} ({look.strategy.name})"


async def _context(desk: Desk, standing: Standing) -> list[str]:
    """Worked out only for the page that is shown."""
    if standing.look is None:
        return []
    view = standing.look.view
    trend = f"Daily trend {view.daily_trend}"
    if view.pair.base == "BTC":
        return [trend]
    strength = (await daily_evidence(desk.feed, view)).strength(MONTH)
    return [f"{trend} · {'unknown' if strength is None else f'{round(strength, 2) or 0:+.0%}'} vs BTC"]


def _buttons(desk: Desk, standing: Standing) -> list[Button]:
    if standing.look is None:
        return []
    pair, trigger = standing.pair, standing.trigger
    alert = Button("🔔 Alert", f"alert {pair}")
    if trigger and standing.away:
        alert = Button(f"🔔 {rounded(trigger.level)}", trigger_command(pair, trigger))
    chart = Button(f"📈 {_coin(desk, pair)}", f"chart {pair} {standing.look.strategy.timeframe}")
    return [chart, alert, Button("Analyse", f"analyze {pair}")]


def _coin(desk: Desk, pair: Pair) -> str:
    mixed = pair.perpetual and not all(each.perpetual for each in desk.config.settings.pairs)
    return pair.base + " perp" * mixed


COMMANDS = (Command("scan", scan, "Pairs with a signal, and those nearest to one"),)
