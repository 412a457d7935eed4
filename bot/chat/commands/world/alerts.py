"""Setting, listing and cancelling price alerts."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal

from bot.chat.paging import Page
from bot.chat.reading.arguments import Ambiguous, choose_pair, pair_listed, price_typed
from bot.chat.replies import PAGE_MARK, Bold, Button, Command, Reply, Request, in_rows, toast
from bot.desk.desk import Desk
from bot.desk.entries.scanner import NO_SIGNAL
from market.data.feed import Feed
from market.errors import Unavailable, UserError
from market.numbers import read_number, unmistakable, words_of
from market.pairs import Pair
from market.price_alert import PriceAlert
from market.symbols import names_in
from market.text import counted, plain, rounded, sanitize
from trading.model.proposal import Scan
from trading.strategies.base import Trigger

_WAYS = {"above": 1, "over": 1, "up": 1, ">": 1, "below": -1, "under": -1, "down": -1, "<": -1}
_FILLERS = ("at", "@", "to", "=")
_CANCELS = {"cancel", "off", "delete", "remove", "clear"}
_OFFERED = ("+2%", "+5%", "+10%", "-2%", "-5%", "-10%")
_PATIENCE_SECONDS = 3
_USAGE = "Give one pair and one level, like /alert btc 110k or /alert eth -5%."
_GONE = "That alert has already rung or been cancelled."


async def alert(desk: Desk, request: Request) -> Reply:
    text = re.sub(r"([<>@])=?", r" \1 ", " ".join(request.words))
    if not (names := names_in(text)):
        return choose_pair(desk.config.settings.pairs, Request(name="alert", page=request.page))
    if not _CANCELS.isdisjoint(map(str.lower, names)):
        how = "Tap the one to cancel." if desk.price_alerts.all() else ""
        return await alerts(desk, replace(request, name="alerts", text=""), how)
    coin, rest = _coin_and_rest(text, names)
    words = [word for word in words_of(rest.strip(" ,;")) if word.lower() not in _FILLERS]
    way = _WAYS.get(words[0].lower(), 0) if words else 0
    levels = words[1:] if way else words
    if len(levels) > 1 or (way and not levels):
        raise UserError(_USAGE)
    pair = await pair_listed(desk, coin)
    price, name = (await desk.feed.quote(pair)).mark, desk.config.spelt_out(pair)
    if not levels:
        lines = [
            f"{pair} is at {plain(price)}. Ring how far from here?",
            "Or type /alert, the pair and a price.",
        ]
        return Reply(lines, in_rows([Button(away, f"alert {name} {away}") for away in _OFFERED]))

    level = _level(levels[0], way, pair, price)
    if (level - price) * way < 0:
        where, moves = ("above", "falls") if way > 0 else ("below", "rises")
        instead = Button(f"Ring if it {moves} to {plain(level)}", f"alert {name} {unmistakable(level)}")
        return Reply([f"{pair} is already {where} {plain(level)}: it is at {plain(price)}."], [[instead]])
    made, new = await desk.price_alerts.add(pair, level, price)
    lines = [Bold(f"🔔 {'Alert set' if new else 'Already set'}: {made}"), _distance(made, price)]
    return Reply(lines, [[Button("Cancel", f"unalert {made.token}"), Button("All alerts", "alerts")]])


def _coin_and_rest(text: str, names: list[str]) -> tuple[str, str]:
    """The coin may come last, as in `above 110k btc`."""
    level_leads = read_number(names[0]) or names[0].lower() in (*_WAYS, *_FILLERS)
    if level_leads and not read_number(names[-1]) and any(map(read_number, names)):
        return names[-1], text.rpartition(names[-1])[0]
    return names[0], text.partition(names[0])[2]


def _level(word: str, way: int, pair: Pair, price: Decimal) -> Decimal:
    """`way` is 1 after "above", -1 after "below" and otherwise 0."""
    number = read_number(word)
    if number is None or number.unit != "%":
        return price_typed(word, price, pair.quote)
    [percent] = number.sizes
    if number.sign * way < 0:
        raise UserError(f"{sanitize(word, 30)} points the other way. {_USAGE}")
    if not (sign := number.sign or way):
        either = {f"{sign}{plain(percent)}%": f"{sign}{plain(percent)}%" for sign in "+-"}
        raise Ambiguous(word, either, f"{plain(percent)}% up or down from {plain(price)}?")
    if sign < 0 and percent >= 100:
        raise UserError(f"A price cannot fall by {plain(percent)}%.")
    return price * (1 + sign * percent / 100)


async def alerts(desk: Desk, request: Request, said: str = "") -> Reply:
    standing = desk.price_alerts.all()
    page, buttons = Page(request, len(standing)), []
    lines: list[str] = [Bold(counted(len(standing), "price alert") if standing else "No price alerts")]
    lines += [said] if said else []
    await _refresh_prices(desk.feed, {each.pair for each in page.of(standing)})
    for each in page.of(standing):
        quote = desk.feed.last_quote(each.pair)
        lines += ["", Bold(str(each)), _distance(each, quote.mark) if quote else "No fresh price"]
        label = f"Cancel {_coin(each.pair)} {plain(each.level)}"
        buttons.append(Button(label, f"unalert {each.token} {PAGE_MARK}{page.number}"))
    return page.reply(lines if standing else [*lines, _USAGE], in_rows(buttons, 2))


async def _refresh_prices(feed: Feed, pairs: set[Pair]) -> None:
    """A pair that seldom trades streams nothing. The list does not wait long for it."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_PATIENCE_SECONDS):
            stale = (pair for pair in pairs if not feed.last_quote(pair))
            await asyncio.gather(*map(feed.quote, stale), return_exceptions=True)


async def unalert(desk: Desk, request: Request) -> Reply:
    cancelled = await desk.price_alerts.cancel(request.text)
    said = f"🔕 Cancelled: {cancelled}" if cancelled else _GONE
    if request.redraws:
        return await alerts(desk, replace(request, name="alerts", text=""), said)
    return Reply([said], replaces=True) if cancelled else toast(said)


async def trigger_buttons(desk: Desk, scans: Sequence[Scan]) -> list[list[Button]]:
    """For each pair whose latest look found no signal, a row of alerts at the prices that could give one."""
    quiet = [
        scan for scan in scans if scan.outcome.rule == NO_SIGNAL and scan.pair in desk.config.settings.pairs
    ]
    return [row for row in await asyncio.gather(*(_trigger_row(desk, scan) for scan in quiet)) if row]


async def _trigger_row(desk: Desk, scan: Scan) -> list[Button]:
    pair, near_miss = scan.pair, None
    if strategy := desk.strategies.working(scan.strategy):
        with suppress(Unavailable):
            near_miss = (await desk.strategies.look(strategy, pair)).near_miss
    quote, row = desk.feed.last_quote(pair), []
    for trigger in near_miss.triggers[:2] if near_miss else ():
        level, way = _trigger_terms(trigger)
        if not quote or (level - quote.mark) * _WAYS[way] > 0:  # price may be there already
            row.append(Button(f"🔔 {_coin(pair)} {way} {rounded(level)}", trigger_command(pair, trigger)))
    return row


def trigger_command(pair: Pair, trigger: Trigger) -> str:
    """The command that sets an alert at a signal's trigger."""
    level, way = _trigger_terms(trigger)
    return f"alert {pair} {way} {unmistakable(level)}"


def _trigger_terms(trigger: Trigger) -> tuple[Decimal, str]:
    return Decimal(rounded(trigger.level, 10)), "above" if trigger.rising else "below"


def _coin(pair: Pair) -> str:
    return pair.base + " perp" * pair.perpetual


def _distance(alert: PriceAlert, price: Decimal) -> str:
    return f"{alert.level / price - 1:+.2%} from {plain(price)} now"


COMMANDS = (
    # Sent late, it would be measured from a price that the owner has not seen.
    Command("alert", alert, "Ring once at a price", "PAIR PRICE|±PERCENT%", trades=True),
    Command("alerts", alerts, "Your price alerts, with Cancel"),
    Command("unalert", unalert),
)
