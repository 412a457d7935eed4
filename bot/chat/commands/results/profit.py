"""Results: the statement with its chart, and the same trades split in several ways."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from decimal import Decimal
from functools import partial
from operator import attrgetter

from bot.chat.paging import Page, refreshable
from bot.chat.replies import Bold, Command, Mono, Reply, Request, in_place, in_rows
from bot.desk.config import Config
from bot.desk.desk import Desk
from bot.desk.results.books import BuyAndHold, Statement
from market.clock import EPOCH, NEVER, start_of_day
from market.currencies import decimals
from market.errors import UserError
from market.pairs import ZERO
from market.runtime.worker import in_background
from market.text import counted, dollars, money
from trading.analytics.performance import ClosedTrade, Performance, grouped
from trading.model.notices import Button

_DAYS = {"today": 1, "day": 1, "week": 7, "month": 30, "year": 365}
_DATES = {"day": "%a %d %b %Y", "week": "Week of %d %b %Y", "month": "%B %Y"}
_GROUPS = (*_DATES, "pair", "source", "setup", "exit", "side")
_FIELDS = {"exit": "reason"}
_SHORTHAND = {"daily": "by day", "weekly": "by week", "monthly": "by month", "per": "by", "coin": "pair"}
_SHORTHAND |= {"1w": "week", "1m": "month", "1y": "year", "this": "", "last": "", "past": "", "time": ""}
_ASKED = re.compile(
    rf"(?:(all|{'|'.join(_DAYS)})|(20[0-9]{{2}})|([1-9][0-9]{{0,3}}) ?(?:d|days?)?)?"
    rf" ?(?:(?:by )?({'|'.join(_GROUPS)})s?)?"
)


_Curves = dict[str, list[tuple[datetime, Decimal | float]]]


@dataclass(frozen=True)
class Period:
    """The last so many of the owner's days, today among them; a calendar year; or all time."""

    days: int | None
    year: int | None = None

    @property
    def word(self) -> str:
        return f"{self.days}d" if self.days else str(self.year or "all")

    def __str__(self) -> str:
        return (
            "today" if self.days == 1 else f"{self.days} days" if self.days else str(self.year or "all time")
        )

    def span(self, now: datetime, zone: tzinfo) -> tuple[datetime, datetime]:
        if self.year:
            return datetime(self.year, 1, 1, tzinfo=zone), datetime(self.year + 1, 1, 1, tzinfo=zone)
        if self.days:
            return start_of_day(now.astimezone(zone) - timedelta(days=self.days - 1), zone), NEVER
        return EPOCH, NEVER


_OFFERED = tuple(map(Period, (1, 7, 30, None)))


async def profit(desk: Desk, request: Request) -> Reply:
    words = (_SHORTHAND.get(word, word) for word in request.text.lower().split())
    asked = _ASKED.fullmatch(" ".join(filter(None, words)))
    if asked is None:
        raise UserError(
            "Give a period: today, week, month, year, all, 2026, or days as in /profit 90d\n"
            f"To split it, add by {', '.join(_GROUPS[:-1])} or {_GROUPS[-1]}."
        )
    named, year, days, group = asked.groups()
    period = Period(int(days) if days else _DAYS.get(named), int(year) if year else None)
    if period.year and period.year > desk.config.in_zone(desk.clock.now()).year:
        raise UserError(f"{year} has not begun. For that many days, write /profit {year}d")
    if not await desk.books.any_trades():
        return refreshable(request, ["No trades yet. Results appear here once you have approved a card."])
    return await (_split(desk, request, period, group) if group else _summary(desk, request, period))


async def _summary(desk: Desk, request: Request, period: Period) -> Reply:
    zone, label = desk.config.settings.timezone, desk.config.settings.label
    since, until = period.span(desk.clock.now(), zone)
    statement = await desk.books.statement(since, until)
    if statement.since == until:
        return refreshable(request, [f"The desk began after {period}."], [_periods(period)])
    holding = await desk.books.buy_and_hold(statement.since, until)
    figures, curves = await in_background(lambda: (list(_figures(statement)), _curves(statement, holding)))
    subtitle = f"{label} · {statement.currency}"
    picture = await desk.renderer.curves(f"Capital + results · {period}", curves, zone, subtitle)
    lines = [Bold(f"Profit · {period} · {label}"), *figures, ""]
    if statement.until < until:
        lines += _alone(statement, await desk.books.made_earlier(statement))
    lines.append(_against(desk.config, statement, holding))
    counted_in = await desk.positions.active() if statement.until < until else []
    if any(desk.feed.last_quote(position.pair) is None for position in counted_in):
        lines.append("⚠️ A position with no fresh price is counted at its stop.")
    splits = [Button(f"By {group}", f"profit {period.word} by {group}") for group in _GROUPS]
    return refreshable(request, lines, [_periods(period), *in_rows(splits)], picture)


def figure(label: str, value: str) -> Mono:
    """A label, and a value that ends in the same column as those above it."""
    return Mono(f"{label} {value:>{max(0, 25 - len(label))}}")


def _figures(statement: Statement) -> Iterator[str]:
    totals, currency = statement.totals, statement.currency

    def amount(label: str, value: Decimal) -> Mono:
        return figure(label, money(value, currency, signed=bool(value)))

    share = statement.share(statement.net)
    yield from (Bold(f"Net {money(statement.net, currency, signed=True)} {currency}{share}"), "")
    # From the rounded figures, so that the column adds up.
    parts = (totals.pnl, totals.fees, -totals.funding)
    yield amount("Before costs", sum((round(part, decimals(currency)) for part in parts), ZERO))
    yield amount("Fees", -totals.fees)
    if totals.funding:
        yield amount("Funding", totals.funding)
    yield amount("Closed trades", totals.pnl)
    if statement.open:
        yield amount("Open, if sold", statement.open)
    if statement.model_cost and statement.in_dollars:
        yield amount("Model cost", -round(statement.model_cost, 4))
    elif statement.model_cost:
        yield f"Models cost {dollars(statement.model_cost)} besides."
    yield ""
    stats, fall = statement.performance, statement.drawdown
    yield from _unknown(statement.trades, currency, "That is in the totals, not the ratios.")
    if not stats.trades:
        if not statement.trades:
            yield "No trade closed in this period."
        return
    yield figure("Trades", f"{stats.trades:,}")
    yield figure("Win rate", f"{stats.win_rate:.0%}")
    factor = stats.profit_factor
    yield figure("Profit factor", "no losses" if factor is None else f"{factor:.2f}")
    yield figure("Expectancy", f"{stats.expectancy:+.2f}R")
    yield amount("Best", stats.best)
    yield amount("Worst", stats.worst)
    yield figure("Max drawdown", f"{fall.share:.1%}")
    if fall.share:
        yield "Drawdown here is closed trades against their peak. The breaker in /locks counts open ones too."


def _unknown(trades: list[ClosedTrade], currency: str, treatment: str) -> Iterator[str]:
    if guesses := [trade.pnl for trade in trades if trade.estimated]:
        about = money(sum(guesses, ZERO), currency, signed=True)
        yield f"⚠️ {counted(len(guesses), 'trade')} ended at an unknown price, for about {about}. {treatment}"


def _curves(statement: Statement, holding: BuyAndHold | None) -> _Curves:
    curves: _Curves = {"Desk": list(statement.curve)}
    if holding:
        # Where candles begin later than the trades, holding sets out from the equity of that day.
        began = holding.growth[0][0]
        stake = statement.start + sum(trade.pnl for trade in statement.trades if trade.closed_at < began)
        curves["Holding"] = [(at, float(stake) * growth) for at, growth in holding.growth]
    return curves


def _alone(statement: Statement, earlier: Decimal | None) -> Iterator[str]:
    """The figure to set against holding, where that is not the net."""
    if earlier is None:
        yield "Net of this period alone: unknown, for lack of prices"
    elif earlier:
        net, currency = statement.net - earlier, statement.currency
        yield f"{money(earlier, currency, signed=True)} dates from before this period or an adoption."
        yield f"Net of this period alone: {money(net, currency, signed=True)}{statement.share(net)}"


def _against(config: Config, statement: Statement, holding: BuyAndHold | None) -> str:
    if holding is None:
        return "No candles to compare with holding."
    (began, _), (_, growth) = holding.growth[0], holding.growth[-1]
    late = f" since {config.in_zone(began):%d %b %Y}" if began > statement.since else ""
    coins = ", ".join(dict.fromkeys(pair.base for pair in holding.pairs))
    return f"Had you just held {coins}{late}: {growth - 1:+.1%}"


async def _split(desk: Desk, request: Request, period: Period, group: str) -> Reply:
    currency, zone = desk.config.currency, desk.config.settings.timezone
    since, until = period.span(desk.clock.now(), zone)
    closed = await desk.books.closed_since(since, until)
    trades = [trade for trade in closed if not trade.estimated]
    if group in _DATES:
        dated = await in_background(grouped, reversed(trades), partial(_first_day, group, zone))
        rows = list(dated.items())
        page = Page(request, len(rows), 8)
        shown = [(datetime.fromordinal(day).strftime(_DATES[group]), stats) for day, stats in page.of(rows)]
    else:
        name = (
            await desk.sources.naming(since) if group == "source" else attrgetter(_FIELDS.get(group, group))
        )
        named = await in_background(grouped, trades, name)
        page = Page(request, len(named), 8)
        shown = list(page.of(sorted(named.items(), key=lambda row: -row[1].net)))
    lines = [Bold(f"By {group} · {period} · {currency}"), "Closed trades, after fees and funding"]
    lines += _unknown(closed, currency, "That is left out here.")
    lines += [line for name, stats in shown for line in _row(name, stats, currency)]
    if not shown:
        lines += ["", "None in this period."]
    others = [in_place(f"By {each}", f"profit {period.word} by {each}") for each in _GROUPS if each != group]
    return page.reply(lines, [_periods(period, f" by {group}"), *in_rows(others)])


def _first_day(group: str, zone: tzinfo, trade: ClosedTrade) -> int:
    """The ordinal of the first day of the owner's day, week or month in which the trade closed."""
    closed = trade.closed_at.astimezone(zone)
    days_into = {"day": 0, "week": closed.weekday(), "month": closed.day - 1}
    return closed.toordinal() - days_into[group]


def _row(name: str, stats: Performance, currency: str) -> tuple[str, ...]:
    detail = f"{counted(stats.trades, 'trade')} · {stats.win_rate:.0%} won · {stats.expectancy:+.2f}R"
    return "", Bold(f"{name}  {money(stats.net, currency, signed=True)}"), detail


def _periods(shown: Period, split: str = "") -> list[Button]:
    return [
        in_place("• " * (each == shown) + str(each).capitalize(), f"profit {each.word}{split}")
        for each in _OFFERED
    ]


COMMANDS = (Command("profit", profit, "Results after every cost, against holding", "[PERIOD]"),)
