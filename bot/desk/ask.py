"""Picks the records that bear on a question, and has a model put them into words."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import groupby

from agents.case import plan_line
from agents.clerk import CLERK, Brief, Response
from agents.runner import Answered, Failed, Skipped
from bot.desk.analyse import rate_limited
from bot.desk.desk import Desk
from bot.desk.gates import PAUSED
from bot.desk.portfolio import open_result, portfolio
from bot.desk.report import statement
from market.clock import EPOCH, start_of_day
from market.pairs import Pair
from market.text import dollars, money, outside, plain
from storage.cards import Card
from trading.lessons import Status

SECTION = 2400  # characters; five sections keep a question near 3,000 tokens
_NICKNAMES = {"BITCOIN": "BTC", "ETHEREUM": "ETH", "ETHER": "ETH", "SOLANA": "SOL"}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


async def ask(desk: Desk, question: str) -> Answered[Response] | Skipped | Failed:
    if reason := desk.runner.off(CLERK.name):
        return Skipped(reason)
    if limited := await rate_limited(desk):
        return Skipped(limited.reason)
    words = {_NICKNAMES.get(word, word) for word in re.findall(r"[A-Z0-9]+", question.upper())}
    pairs = [pair for pair in desk.settings.pairs if {pair.base, pair.base + pair.quote} & words]
    since, until = _period(desk, question.lower())
    named = [await desk.store.cards.get(int(key)) for key in re.findall(r"\b[0-9]{1,9}\b", question)[:3]]
    recent = [await desk.store.cards.get(key) for key in await desk.store.history.cards(pairs, until, 8)]
    sections = {
        "The account now": await _account(desk),
        "Cards asked about": [line for card in named if card for line in await _trail(desk, card)],
        "Cards, newest first": [line for card in recent if card for line in await _trail(desk, card)],
        "Scans, newest first": await _scans(desk, pairs, since, until),
        "Other events, newest first": [
            f"{_when(desk, at)} {text}" for at, text in await desk.store.history.events(until, 20)
        ],
    }
    records = [
        line for title, lines in sections.items() if lines for line in (f"## {title}", *_within(lines))
    ]
    return await desk.runner.ask(CLERK, Brief(question, records))


def _period(desk: Desk, question: str) -> tuple[datetime, datetime]:
    """The day that the question names, or else the latest month."""
    now, zone = desk.clock.now(), desk.settings.timezone
    today = now.astimezone(zone)
    for back in range(31):
        day = today - timedelta(days=back)
        names = [f"{day:%Y-%m-%d}", f"{day.day} {day:%b}".lower(), rf"{day:%b}\w* {day.day}\b".lower()]
        names += [_WEEKDAYS[day.weekday()], *(("today",), ("yesterday",), ())[min(back, 2)]]
        if any(re.search(rf"\b{name}", question) for name in names):
            return start_of_day(day, zone), start_of_day(day + timedelta(days=1), zone)
    return now - timedelta(days=30), now + timedelta(seconds=1)


async def _account(desk: Desk) -> list[str]:
    settings, held, books = desk.settings, await portfolio(desk), await statement(desk, EPOCH)
    totals = books.totals
    lines = [
        f"It is {_when(desk, desk.clock.now())}. {settings.label}, {settings.timeframe} candles.",
        f"Pairs: {', '.join(map(str, settings.pairs[:20]))}.",
        f"Equity {money(held.equity)} {books.currency}, open risk {money(held.open_risk)}.",
        f"Closed trades: {totals.trades}, {books.performance.wins} won, {money(totals.result)} net.",
        f"Fees {money(totals.fees)}, model bill {dollars(books.model_cost)}.",
    ]
    if why := desk.store.controls.get(PAUSED):
        lines.append(f"Entries are paused {why}.")
    for position in await desk.store.ledger.active():
        stop, result = plain(position.exits.stop), money(open_result(desk, position), signed=True)
        lines.append(f"Open #{position.id} {position.side} {position.pair}, stop {stop}, {result}.")
    proven = (lesson for lesson in await desk.store.lessons.active() if lesson.status is Status.CONFIRMED)
    return [*lines, *(f"Confirmed lesson: {lesson.text}" for lesson in proven)]


async def _trail(desk: Desk, card: Card) -> list[str]:
    plan = f" {plan_line(card.plan)}." if card.plan else ""
    lines = [f"#{card.id} {_when(desk, card.created_at)} {card.pair} {card.state}. {card.headline}.{plan}"]
    lines += [f"- {o.agent}: {o.verdict}. {outside(o.detail, 160)}" for o in card.opinions if o.model]
    lines += [
        f"- {_when(desk, entry.at)} {entry.text}" for entry in await desk.store.reports.journal(card.id)
    ]
    chance = await desk.store.chances.of_card(card.id)
    if chance and chance.stopped_by and chance.result:
        lines.append(f"- Had it been traded: {chance.result.r:+.2f}R.")
    return lines


async def _scans(desk: Desk, pairs: list[Pair], since: datetime, until: datetime) -> list[str]:
    """A run of scans that met the same gate is one line."""
    runs = []
    for pair in pairs or desk.settings.pairs[:6]:
        scans = [scan for scan in await desk.store.scans.history(since, pair, 5000) if scan.at < until]
        for _, group in groupby(scans, lambda scan: re.sub(r"[0-9.]+", "", scan.outcome.reason)):
            newest, *older = group
            began = f"{_when(desk, older[-1].at)} to " if older else ""
            runs.append((newest.at, f"{began}{_when(desk, newest.at)} {pair}: {newest.outcome.reason}"))
    return [line for _, line in sorted(runs, reverse=True)]


def _when(desk: Desk, moment: datetime) -> str:
    return f"{moment.astimezone(desk.settings.timezone):%a %d %b %Y %H:%M}"


def _within(lines: Iterable[str]) -> Iterable[str]:
    room = SECTION
    for line in lines:
        if (room := room - len(line := outside(line, 400))) < 0:
            yield "(more records exist that are not shown)"
            return
        yield line
