"""Open positions: seeing them, closing them and moving their exits."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from functools import partial

from bot.chat.commands.trading.edits import card_named, edit_card, which_target
from bot.chat.paging import Page
from bot.chat.reading.arguments import id_typed, pairs_meant, position_named
from bot.chat.reading.idea import terms_typed
from bot.chat.reading.terms import OFF, Reader, is_share, share_typed
from bot.chat.replies import Bold, Command, Reply, Request, in_place, in_rows
from bot.chat.views.position import name, position_lines, position_reply
from bot.chat.views.stake import Stake
from bot.desk.desk import Desk
from bot.desk.entries.cards import Cards
from bot.desk.levels import stop_text
from bot.desk.positions import manage
from bot.desk.positions.manage import Positions
from market.data.feed import Feed
from market.errors import Unavailable, UserError
from market.numbers import read_number, unmistakable, words_of
from market.pairs import ONE, ZERO
from market.text import counted, money, plain, rounded
from trading.model.notices import Button
from trading.model.position import Position
from trading.model.proposal import Proposal
from trading.strategies.drafting import Scale

_NONE_OPEN = Reply(["No open positions.", "/analyze or /trade makes a card."])
_OFFERS = {"stop": (1, 2, 3, 5), "target": (2, 5, 10, 20), "trail": (1, 2, 3, 5)}  # percent of the price


async def list_positions(desk: Desk, request: Request) -> Reply:
    if not (active := await desk.positions.active()):
        armed = len(desk.cards.armed())
        return (
            Reply([_NONE_OPEN.lines[0], f"{counted(armed, 'plan')} armed: /orders"]) if armed else _NONE_OPEN
        )
    if request.words or len(active) == 1:
        return await show(desk, request)
    active.sort(key=lambda position: (position.protected, position.id))  # trouble is never on page 7
    page, total = Page(request, len(active), size=5), "no total without prices"
    if all(desk.feed.last_quote(position.pair) for position in active):
        total = _total([(position, desk.valuation.unrealized_pnl(position)) for position in active])
    lines: list[str] = [Bold(f"{counted(len(active), 'position')} · {total} · {desk.config.settings.label}")]
    portfolio, currency = await desk.valuation.portfolio(), desk.config.currency
    lines.append(f"Open risk, entries to stops: {money(portfolio.open_risk, currency)}")
    for each in dict.fromkeys(position.pair.quote for position in active):
        lines += Stake.of(desk.valuation, active, each).lines(named=each != currency)
    lines += [line for position in page.of(active) for line in ("", *position_lines(desk, position))]
    return page.reply(lines, in_rows([in_place(name(p), f"position {p.id}") for p in page.of(active)]))


async def show(desk: Desk, request: Request) -> Reply:
    active = await desk.positions.active()
    if len(active) == 1 and not request.words:
        return await _screen(desk, request, active[0])
    return await _screen(desk, request, await _named(desk.feed, desk.positions, request))


async def chart(desk: Desk, request: Request) -> Reply:
    position = await _named(desk.feed, desk.positions, request)
    picture = await desk.charts.of_market(await desk.charts.view(position), position)
    return Reply([*position_lines(desk, position)], [[Button("Manage", f"position {position.id}")]], picture)


async def close(desk: Desk, request: Request) -> Reply | None:
    match re.sub(r"\s+(?=%)|\bof\b", "", request.text.lower()).split():
        case []:
            return await choose_position(desk.positions, request, "Close which, at market?")
        case ["all"]:
            if not (chosen := await desk.positions.active()):
                return _NONE_OPEN
        case [share] if is_share(share):
            return await choose_position(
                desk.positions, request, f"Close {share} of which?", f"close {{}} {share}"
            )
        case [word, share] if is_share(share) and word != "all":
            if share_typed(share) < ONE:
                return await ask_to_reduce(desk, replace(request, text=f"{word} {share}"))
            chosen = [await position_named(desk.feed, desk.positions, word)]
        case [share, word] if is_share(share) and not is_share(word):
            return await close(desk, replace(request, text=f"{word} {share}"))
        case [_]:
            chosen = [await _named(desk.feed, desk.positions, request)]
        case _:
            raise UserError("Write /close 3, /close sol 25% or /close all.")
    after = await asyncio.gather(*(desk.positions.close(position.id) for position in chosen))
    if waiting := [position for position in after if position and position.active]:
        return Reply(not_closed_yet(waiting), replaces=request.redraws)
    if len(chosen) > 1:
        total = _total([(position, position.pnl) for position in after if position])
        return Reply([Bold(f"Closed {len(chosen)} positions"), f"{total} after fees"])
    return Reply([f"{name(chosen[0])} is closed."], replaces=True) if request.redraws else None


def _total(results: Sequence[tuple[Position, Decimal]]) -> str:
    """A sum for each currency."""
    sums = defaultdict[str, Decimal](Decimal)
    for position, pnl in results:
        sums[position.pair.quote] += pnl
    return ", ".join(f"{money(pnl, currency, signed=True)} {currency}" for currency, pnl in sums.items())


def not_closed_yet(waiting: Sequence[Position]) -> list[str]:
    lines = [f"🚫 {manage.hands_off_text(position)}" for position in waiting if position.hands_off]
    if under_way := [name(position) for position in waiting if not position.hands_off]:
        lines += [f"⏳ Not closed yet: {', '.join(under_way)}.", "The desk keeps at it; see /positions."]
    return lines


async def ask_to_close(desk: Desk, request: Request) -> Reply:
    position = await _named(desk.feed, desk.positions, request)
    yes = ("Yes, close it", f"close {position.id}")
    return _ask(desk, request, position, "Close it all at market?", [yes])


async def ask_to_reduce(desk: Desk, request: Request) -> Reply:
    """Also for a typed command: the button names the quantity, and so cannot be obeyed twice."""
    position = await _named(desk.feed, desk.positions, request)
    share = share_typed([*request.words, "half"][1])
    sale, percent = manage.reduced(position, share).pending_sale, f"{plain(share * 100)}%"
    question = (
        f"Close {plain(sale.from_qty - sale.target_qty if sale else ZERO)} {position.pair.base} at market?"
    )
    shown = f"{position.id} {plain(position.sellable_qty)}"
    half, other = (
        ("Yes, close half", f"halve {shown}"),
        (f"Yes, close {percent}", f"reduce {shown} {percent}"),
    )
    return _ask(desk, request, position, question, [half if percent == "50%" else other])


async def reduce(desk: Desk, request: Request) -> Reply:
    position = await _named(desk.feed, desk.positions, request)
    _, quantity, share = [*request.words, "half", "half"][:3]
    if not re.fullmatch(r"[0-9]+(\.[0-9]+)?", quantity):
        raise UserError("That button is damaged. Open /positions again.")
    after = await desk.positions.close_part(position.id, share_typed(share), of=Decimal(quantity))
    return await _screen(desk, request, after or position)


async def move(desk: Desk, request: Request, level: str) -> Reply:
    """`/sl` and `/tp`, for a position or an open card."""
    words = _tidied(request)
    # A button also carries the stop that it showed.
    seen = words.pop() if request.tapped and level == "stop" and len(words) == 3 else None
    if len(words) > 2 and level == "stop":
        raise UserError("Write it like /sl sol 97.5")
    if not words or (len(words) == 1 and await _is_level(desk.cards, words[0])):
        question = " to ".join((f"Move which {level}", *words))
        command = " ".join((request.name, "{}", *("".join(word.split()) for word in words)))
        return await choose_position(desk.positions, request, f"{question}?", command, desk.cards.open())
    said = " ".join(words[1:])
    terms = said if not said or re.match(r"tp\d|targets|steps", said) else f"{level} {said}"
    held = pairs_meant(desk.feed, [position.pair for position in await desk.positions.active()], words[0])
    if not held and (card := await card_named(desk, words[0])):
        return await edit_card(desk, card, terms)
    position = await position_named(desk.feed, desk.positions, words[0])
    if not said:
        direction = position.side.sign * (-1 if level == "stop" else 1)
        return await _offer_levels(desk, request, position, level, direction)
    if level == "target":
        return await _move_targets(desk, request, position, terms)
    return await _move_stop(desk, request, position, said, seen)


async def _move_targets(desk: Desk, request: Request, position: Position, text: str) -> Reply:
    typed = terms_typed(text, position.pair)
    if not all(name.startswith(("target", "steps")) for name in typed):
        raise UserError(f"Write it like /tp {position.id} 110 115 120, or /tp {position.id} tp2 116")
    terms = (await _reader(desk, position)).terms(typed)
    if question := which_target(position.exits, terms, f"tp {position.id}"):
        return question
    after = await desk.positions.move_targets(position, terms)
    news = (
        "Target removed"
        if terms.targets == ()
        else "Targets changed"
        if after.exits.targets[1:]
        else "Target moved"
    )
    return await _screen(desk, request, after, f"🎯 {news}")


async def _move_stop(desk: Desk, request: Request, position: Position, word: str, seen: str | None) -> Reply:
    if word in ("be", "breakeven", "break-even", "even"):
        return await break_even(desk, request)
    if word in OFF:
        raise UserError(f"A position always has a stop. To leave now: /close {position.id}")
    price = await desk.positions.price_of(position)
    level = Reader(position.pair, position.side, price).level(word, -position.side.sign)
    stop = position.instrument.price(Scale(price, price, ZERO).level(level, -position.side.sign))
    now = plain(position.exits.stop)
    if request.tapped and seen != now and manage.widens(position, stop):  # an old button could lose a gain
        yes = ("Yes, widen it", f"sl {position.id} {unmistakable(stop)} {now}")
        question = f"Widen the stop from {stop_text(position)} to {plain(stop)}?"
        return _ask(desk, request, position, question, [yes])
    return await stop_moved(desk, request, await desk.positions.move_stop(position, stop), stop)


async def _reader(desk: Desk, position: Position) -> Reader:
    """Some changes need no price, so they go ahead without one."""
    with suppress(Unavailable):
        return Reader(position.pair, position.side, await desk.positions.price_of(position))
    return Reader(position.pair, position.side, None)


async def break_even(desk: Desk, request: Request) -> Reply:
    if not request.words:
        return await choose_position(desk.positions, request, "Move which stop to break-even?")
    position = await _named(desk.feed, desk.positions, request)
    return await stop_moved(desk, request, await desk.positions.break_even(position), position.break_even)


async def trail(desk: Desk, request: Request) -> Reply:
    if not request.words:
        return await choose_position(desk.positions, request, "Trail which stop?")
    position, word = await _named(desk.feed, desk.positions, request), " ".join(_tidied(request)[1:])
    if not word:
        offers = [(f"{percent}%", f"trail {position.id} {percent}%") for percent in _OFFERS["trail"]]
        offers += [("Off", f"trail {position.id} off")] if position.exits.trail else []
        question = f"How far behind the price? Or type /trail {position.id} 2.5%"
        return _ask(desk, request, position, question, offers)
    distance = None
    if word not in OFF:
        price = await desk.positions.price_of(position)
        distance = Reader(position.pair, position.side, price).distance(word).distance_from(price)
    after = await desk.positions.trail(position, distance)
    news = "↗️ The stop now follows price" if distance else "The stop stays put"
    if after.resting_stop != after.exits.stop:
        news = f"⏳ The trail is {'on' if distance else 'off'}, but the stop has yet to move"
    return await _screen(desk, request, after, news)


async def _offer_levels(
    desk: Desk, request: Request, position: Position, level: str, direction: int
) -> Reply:
    price, command = await desk.positions.price_of(position), f"{request.name} {position.id}"
    shares = [Decimal(direction * percent) / 100 for percent in _OFFERS[level]]
    levels = [position.instrument.price(price * (1 + share)) for share in shares]
    seen = f" {plain(position.exits.stop)}" if level == "stop" else ""
    offers = [
        (f"{plain(each)} ({share:+.0%})", f"{command} {unmistakable(each)}{seen}")
        for each, share in zip(levels, shares, strict=True)
    ]
    offers += [("No target", f"{command} off")] if level == "target" and position.exits.targets else []
    ladder = f", or a ladder: /{command} {' '.join(map(rounded, levels[:3]))}" if level == "target" else ""
    return _ask(desk, request, position, f"Where to? Or type /{command} {rounded(levels[1])}{ladder}", offers)


def _ask(
    desk: Desk, request: Request, position: Position, question: str, offers: Sequence[tuple[str, str]]
) -> Reply:
    # Back comes first: it lands under the finger that opened this, in case that taps twice.
    buttons = [[in_place("‹ Back", f"position {position.id}")], *in_rows([in_place(*o) for o in offers], 2)]
    return Reply([*position_lines(desk, position), "", Bold(question)], buttons, replaces=request.redraws)


async def stop_moved(desk: Desk, request: Request, after: Position, wanted: Decimal) -> Reply:
    if after.exits.stop != wanted and after.protected:
        news = f"⚠️ The stop did not move to {plain(wanted)}"
    elif after.protected and after.resting_stop == wanted:
        news = "🛡 Stop moved"
    else:
        news = "⏳ The move is not confirmed yet; the desk keeps trying"
    return await _screen(desk, request, after, news)


async def _screen(desk: Desk, request: Request, position: Position, news: str = "") -> Reply:
    if not position.active:
        return Reply([f"{name(position)} is closed."], replaces=request.redraws)
    alone = len(await desk.positions.active()) == 1
    return position_reply(desk, position, replaces=request.redraws, alone=alone, news=news)


async def choose_position(
    positions: Positions, request: Request, question: str, command: str = "", cards: Sequence[Proposal] = ()
) -> Reply:
    """`command` has a {} for the number. By default it is the request's own."""
    line = (command or f"{request.name} {{}}").format
    choices = [Button(name(p), line(p.id)) for p in await positions.active()]
    choices += [Button(f"Card #{card.id} {card.pair.base}", line(card.id)) for card in cards]
    page = Page(request, len(choices), size=12)
    return page.reply([question], in_rows(page.of(choices))) if choices else _NONE_OPEN


def _tidied(request: Request) -> list[str]:
    """`sol to 58 000` as `sol` and `58 000`. A button's numbers, and the two of `3 100`, stay apart."""
    words = request.text.lower().split() if request.tapped else words_of(request.text.lower())
    if words and (apart := re.fullmatch(r"(#?\d+) ([1-9].*)", words[0])):
        words[:1] = apart.groups()
    return words[:1] + [word for word in words[1:] if word not in ("to", "at", "@", "by")]


async def _is_level(cards: Cards, word: str) -> bool:
    """A number that no card has ever had."""
    number = id_typed(word)
    return bool(read_number(word)) and not (number and await cards.get(number))


async def _named(feed: Feed, positions: Positions, request: Request) -> Position:
    return await position_named(feed, positions, "".join(request.words[:1]))


COMMANDS = (
    Command("positions", list_positions, "Open positions, with buttons to manage them"),
    Command("close", close, "Close a position, or a share, at market", "ID|PAIR|all [SHARE%]", trades=True),
    Command("sl", partial(move, level="stop"), "Move a stop", "ID|PAIR PRICE", trades=True),
    Command(
        "tp",
        partial(move, level="target"),
        "Move a target, or set a ladder",
        "ID|PAIR PRICE...|off",
        trades=True,
    ),
    Command("breakeven", break_even, "Move a stop to where nothing is lost", "ID|PAIR", trades=True),
    Command("trail", trail, "Let a stop follow price", "ID|PAIR PERCENT%|off", trades=True),
    Command("position", show),
    Command("position_chart", chart),
    Command("closing", ask_to_close),
    Command("halving", ask_to_reduce),
    Command("halve", reduce),
    Command("reduce", reduce),
)
