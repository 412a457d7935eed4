"""The books: closed trades, balances, and a copy for a spreadsheet."""

from collections.abc import Iterator, Sequence

from bot.chat.commands.results.profit import figure
from bot.chat.paging import Page
from bot.chat.reading.arguments import pair_watched
from bot.chat.replies import Bold, Command, File, Reply, Request, in_rows
from bot.desk.config import Config
from bot.desk.desk import Desk
from bot.desk.positions.reconciliation import Reconciliation
from market.pairs import ZERO
from market.text import counted, money, plain
from trading.model.notices import Button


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


async def export(desk: Desk) -> Reply:
    content, count = await desk.books.export()
    if not count:
        return Reply(["No closed trades to export yet."])
    day = desk.config.in_zone(desk.clock.now()).date()
    caption = f"{counted(count, 'closed trade')}. Times are UTC; results are after fees and funding."
    return Reply([caption], file=File(f"vetodesk-{desk.config.settings.label.lower()}-{day}.csv", content))


COMMANDS = (
    Command("trades", trades, "Closed trades, newest first", "[PAIR]"),
    Command("balance", balance, "Equity, cash and coins"),
    Command("export", export, "Every closed trade as CSV"),
)
