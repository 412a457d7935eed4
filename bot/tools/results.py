"""Closed trades. Every sum is worked out here, since a model is to do none."""

from collections.abc import Callable
from datetime import timedelta
from operator import attrgetter
from typing import Literal

from pydantic import Field

from bot.desk.desk import Desk
from bot.tools.arguments import Period, when
from bot.tools.tool import Result, quoted
from market.errors import UserError
from market.pairs import ZERO
from market.runtime.worker import in_background
from market.symbols import find_pairs, listed_in
from market.text import counted, dollars, money
from trading.analytics.performance import ClosedTrade, Performance, grouped

_LISTED = 15
_ROWS = 60  # more than a result has room for


class Breakdown(Period):
    setup: str | None = Field(None, description="Such as breakout or pullback")
    exit: str | None = Field(None, description="Such as stop or target")
    side: Literal["long", "short"] | None = None
    by: Literal["day", "week", "month", "pair", "setup", "exit", "side"] | None = None


class Listing(Period):
    first: Literal["latest", "best", "worst"] = "latest"


async def results(desk: Desk, asked: Breakdown) -> Result:
    """Profit and loss of closed trades, summed, and the model bill. All time unless dated."""
    closed, heading = await _closed(desk, asked)
    bill = await desk.records.model_bill(*asked.span(desk))
    lines = await in_background(_breakdown, desk, asked, closed)
    return Result([heading, f"Model bill for those days, all pairs: {dollars(bill)}", *lines])


def _breakdown(desk: Desk, asked: Breakdown, trades: list[ClosedTrade]) -> list[str]:
    currency, lines = desk.config.currency, []
    for name, wanted in (("setup", asked.setup), ("exit", asked.exit), ("side", asked.side)):
        if wanted:
            key = _key(desk, name)
            known = sorted(set(map(key, trades)))
            # "stop" also takes in the trailing stop, and "breakouts" is the breakout.
            meant = [each for each in known if wanted.lower().removesuffix("s") in each]
            trades = [trade for trade in trades if key(trade) in meant]
            none = f"None has that {name}. Those that occur: {', '.join(known) or 'none'}"
            lines.append(f"Only with {name} {' or '.join(meant)}" if meant else none)
    lines.append(f"Total: {_summary(Performance.of(trades), currency)}")
    if guesses := [trade.pnl for trade in trades if trade.estimated]:
        about = money(sum(guesses, ZERO), currency, signed=True)
        lines.append(f"That includes {counted(len(guesses), 'trade')} at an unknown price, for about {about}")
    if asked.by:
        groups = list(grouped(reversed(trades), _key(desk, asked.by)).items())[:_ROWS]
        lines += [f"{name}: {_summary(stats, currency)}" for name, stats in groups]
    return lines


def _key(desk: Desk, group: str) -> Callable[[ClosedTrade], str]:
    def dated(trade: ClosedTrade) -> str:
        day = desk.config.in_zone(trade.closed_at)
        if group == "week":
            return f"Week of {day - timedelta(days=day.weekday()):%d %b %Y}"
        return f"{day:%a %d %b %Y}" if group == "day" else f"{day:%B %Y}"

    return dated if group in ("day", "week", "month") else attrgetter("reason" if group == "exit" else group)


def _summary(stats: Performance, currency: str) -> str:
    if not stats.trades:
        return "0 closed"
    net, won, lost = (money(each, currency, signed=True) for each in (stats.net, stats.won, -stats.lost))
    wins = f"{stats.wins} won ({stats.win_rate:.0%}) for {won}"
    losses = f"{stats.trades - stats.wins} lost for {lost}"
    return f"{stats.trades} closed, net {net}, {stats.expectancy:+.2f}R each; {wins}, {losses}"


async def trades(desk: Desk, asked: Listing) -> Result:
    """Closed trades, one by one."""
    closed, heading = await _closed(desk, asked)
    order = attrgetter("closed_at", "id") if asked.first == "latest" else attrgetter("pnl")
    shown = (await in_background(lambda: sorted(closed, key=order, reverse=asked.first != "worst")))[:_LISTED]
    lines = [heading, f"{len(shown)} of {len(closed)}, {asked.first} first"]
    for trade in shown:
        pnl = "about " * trade.estimated + money(trade.pnl, desk.config.currency, signed=True)
        ending = f"{when(desk, trade.closed_at)}, {trade.reason}"
        lines.append(
            f"#{trade.id} {trade.side} {trade.pair} {trade.setup}: {pnl}, {trade.r_multiple:+.2f}R, {ending}"
        )
    return Result(lines)


async def sources(desk: Desk) -> Result:
    """The record of each channel and strategy: all its calls, and those that the owner took."""
    lines = []
    for record in (await desk.sources.records())[:_ROWS]:
        ended, picks = record.ended, record.picks or Performance.of([])
        margin = "too few to judge" if ended.margin is None else f"95% interval ±{ended.margin:.2f}R"
        made = f"{ended.count} ended at {ended.mean:+.2f}R each ({margin})" if ended.count else "none ended"
        taken = _summary(picks, desk.config.currency)
        lines.append(f"{quoted(record.name)}: {counted(record.calls, 'call')}, {made}. Taken: {taken}")
    return Result(lines or ["No calls yet"])


async def _closed(desk: Desk, asked: Period) -> tuple[list[ClosedTrade], str]:
    """Oldest first, and a line that says which they are."""
    since, until = asked.span(desk)
    closed = await desk.books.closed_since(since)
    names: list[str] = []
    if asked.pair:
        traded = listed_in(await in_background(lambda: {trade.pair for trade in closed}))
        known = {*traded, *desk.config.settings.pairs, *desk.feed.listed_pairs()}
        meant = [pair for pair in find_pairs(asked.pair, known) if pair.quote == desk.config.currency]
        if not (names := sorted(map(str, meant))):
            raise UserError("No such pair has been traded. Name one coin, such as SOL, or leave pair out.")
    kept = await in_background(
        lambda: [trade for trade in closed if trade.closed_at < until and (not names or trade.pair in names)]
    )
    period = (
        f"{f'{asked.since:%d %b %Y}' if asked.since else 'the start'} to {until - timedelta(days=1):%d %b %Y}"
    )
    return kept, f"{', '.join(names) or 'All pairs'}, from {period}, in {desk.config.currency} after fees"
