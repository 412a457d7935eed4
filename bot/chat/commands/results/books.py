"""The books: closed trades, balances, and a copy for a spreadsheet."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from bot.chat.commands.results.profit import figure
from bot.chat.paging import Page
from bot.chat.reading.arguments import pair_watched
from bot.chat.replies import Bold, Command, File, Reply, Request, in_rows
from bot.desk.config import Config
from bot.desk.desk import Desk
from bot.desk.positions.reconciliation import Reconciliation
from bot.desk.results.books import EXPORTS
from market.errors import UserError
from market.pairs import ZERO
from market.text import counted, money, plain
from trading.model.notices import Button

_SHEETS = {
    "trades": ("closed trade", "results are after fees and funding"),
    "fills": ("fill", "open positions are included"),
    "koinly": ("row", "each spot fill is a row, and each closed perpetual one result after fees and funding"),
}


async def trades(desk: Desk, request: Request) -> Reply:
    currency = desk.config.currency
    pair = await pair_watched(desk, request.words[0]) if request.words else None
    total = await desk.books.count(pair)
    page = Page(request, total, 8)
    if not total:
        where = f"in {pair} " if pair else ""
        return page.reply([f"No closed trades {where}yet. /positions shows the open ones."])
    lines: list[str] = [Bold(f"{counted(total, 'closed trade')} · {pair or currency}")]
    shown = await desk.books.latest(page.size, page.offset, pair)
    for trade in shown:
        mark = "🟢" if trade.pnl > 0 else "🔴" if trade.pnl < 0 else "⚪"
        pnl = money(trade.pnl, currency, signed=True)
        lines += [
            "",
            Bold(f"{mark} #{trade.id} {trade.side.upper()} {trade.pair}"),
            f"{'About ' * trade.estimated}{pnl} · {trade.r_multiple:+.2f}R",
            f"{desk.config.in_zone(trade.closed_at):%d %b %Y %H:%M} · {trade.reason}",
        ]
    offers = ("Why", "why"), ("📈", "trade_chart")
    buttons = [Button(f"{label} #{trade.id}", f"{to} {trade.id}") for trade in shown for label, to in offers]
    return page.reply(lines, in_rows(buttons, 4))


async def balance(desk: Desk, request: Request) -> Reply:
    settings, currency = desk.config.settings, desk.config.currency
    portfolio, positions = await desk.valuation.snapshot()
    ours = [position for position in positions if position.pair.quote == currency]
    running = sum((desk.valuation.unrealized_pnl(position) - position.carried for position in ours), ZERO)
    invested = sum((exposure.cost for exposure in portfolio.exposures), ZERO)
    lines: list[str] = [
        Bold(f"Balance · {settings.label} · {currency}"),
        figure("Capital", money(settings.capital, currency)),
        figure("Closed trades", money(portfolio.equity - settings.capital - running, currency, signed=True)),
        figure("Open, if sold", money(running, currency, signed=True)),
        figure("Equity", money(portfolio.equity, currency)),
        "",
        figure("In positions", money(invested, currency)),
        figure("Free to trade", money(max(ZERO, portfolio.cash), currency)),
    ]
    if await desk.books.any_adopted():
        lines += ["", "Adopted coins count from their adoption here, and from your entry in /profit."]
    held = [figure(str(p.pair), plain(p.open_qty * p.side.sign)) for p in positions]
    dust = [figure(pair, plain(coins)) for pair, coins in await desk.books.dust()]
    details = [
        *_section("The desk holds", held),
        *_at_exchange(desk.config, desk.reconciliation),
        *_section("Dust left by closed trades", dust),
    ]
    page = Page(request, len(details), 24)
    return page.reply([*lines, *page.of(details)])


def _at_exchange(config: Config, reconciliation: Reconciliation) -> Iterator[str]:
    found, currency = reconciliation.holdings(), config.currency
    wallets = {"futures" if pair.perpetual else "spot": cash for pair, cash in found.free_cash.items()}
    if not (wallets or found.coins):
        return
    title = f"At {config.settings.exchange}, your own included"
    yield from _section(title, [reconciliation.health().capitalize()])
    for wallet, free in wallets.items():
        yield figure(f"Free {wallet} {currency}", money(free, currency))
    for pair in dict.fromkeys((*config.settings.pairs, *found.coins)):
        if (coins := found.coins.get(pair)) != 0:
            quantity = "unknown" if coins is None else plain(coins)
            yield figure(str(pair) if pair.perpetual else pair.base, quantity)


def _section(title: str, lines: Sequence[str]) -> Iterator[str]:
    if lines:
        yield from ("", Bold(title), *lines)


async def export(desk: Desk, request: Request) -> Reply:
    kind, year = _export_asked(request.words)
    zone, label = desk.config.settings.timezone, desk.config.settings.label
    since, until = (
        datetime(each, 1, 1, tzinfo=zone) for each in ((year, year + 1) if year else (1971, 3000))
    )
    sheet, (noun, about) = await desk.books.export(kind, since, until), _SHEETS[kind]
    if not sheet.rows:
        return Reply([f"No {noun}s to export {f'from {year}' if year else 'yet'}."])
    lines = [f"{counted(sheet.rows, noun)}{f' from {year}' if year else ''}. Times are UTC; {about}."]
    if sheet.left_out:
        lines.append(
            f"⚠️ Left out: {sheet.left_out:,} adopted or at an unknown price. /export fills has them."
        )
    if kind == "koinly" and label != "LIVE":
        lines.append(f"⚠️ These are {label.lower()} trades, and belong in no tax return.")
    parts = (
        "vetodesk",
        label.lower(),
        kind != "trades" and kind,
        year or desk.config.in_zone(desk.clock.now()).date(),
    )
    others = [
        Button(name.capitalize(), f"export {name} {year or ''}".strip()) for name in EXPORTS if name != kind
    ]
    return Reply(lines, [others], file=File(f"{'-'.join(map(str, filter(None, parts)))}.csv", sheet.content))


def _export_asked(words: list[str]) -> tuple[str, int | None]:
    kinds = [word.lower() for word in words if word.lower() in EXPORTS]
    years = [int(word) for word in words if re.fullmatch("20[0-9]{2}", word)]
    if len(kinds) > 1 or len(years) > 1 or len(kinds) + len(years) < len(words):
        raise UserError("Write /export, /export fills or /export koinly, with a year if you want only that.")
    return next(iter(kinds), EXPORTS[0]), next(iter(years), None)


COMMANDS = (
    Command("trades", trades, "Closed trades, newest first", "[PAIR]"),
    Command("balance", balance, "Equity, cash and coins"),
    Command("export", export, "Closed trades or fills as CSV", "[fills|koinly] [YEAR]"),
)
