"""Offers what a caller now advises as buttons. Each runs the usual command, so nothing changes untapped."""

from collections.abc import Iterator
from datetime import timedelta
from decimal import Decimal

from bot.calls.coins import unbundled
from bot.calls.levels import WIDEST_STEP, apart
from bot.calls.readings import FollowUp
from bot.chat.replies import Bold, Reply
from bot.desk.desk import Desk
from market.numbers import Number, unmistakable
from market.pairs import ONE, Pair
from market.text import duration, plain
from trading.model.caller import Caller
from trading.model.notices import Button
from trading.model.position import Position
from trading.model.proposal import Proposal

_MOST_TRADES = 5
_FRESH = timedelta(hours=1)


async def offer(desk: Desk, caller: Caller, change: FollowUp, age: timedelta) -> Reply:
    trades = (await desk.calls.followed(caller, change.coins))[-_MOST_TRADES:]
    heading = Bold(f"📨 Update from {caller.name}")
    if not trades:
        coins = f" in {' or '.join(sorted(change.coins)[:3])}" if change.coins else ""
        return Reply([heading, f"You have no trade or card{coins} from them, so there is nothing to change."])
    offers = [
        Button(f"#{trade.id} {trade.pair.base}: {label}", command)
        for trade in trades
        for label, command in (_on_card(trade, change) if isinstance(trade, Proposal) else _on(trade, change))
    ]
    if not offers:
        done = [
            f"The stop of #{trade.id}, at {plain(trade.exits.stop)}, is at break-even or better already."
            for trade in trades
            if change.break_even and isinstance(trade, Position)
        ]
        names = " or ".join(f"#{trade.id}" for trade in trades)
        return Reply([heading, *(done or [f"It does not apply to {names}."])])
    old = [f"⚠️ It is {duration(age)} old, and may be about an earlier trade."] if age > _FRESH else []
    return Reply([heading, *old, "Nothing changes unless you tap."], [[button] for button in offers])


def _past_break_even(position: Position) -> bool:
    return bool(position.entry_fills) and position.side.is_stopped(position.break_even, position.exits.stop)


def _on(position: Position, change: FollowUp) -> Iterator[tuple[str, str]]:
    if change.break_even and not _past_break_even(position):
        yield "stop to break-even", f"breakeven {position.id}"
    if stop := _level(change.stop, position.pair, position.exits.stop):
        yield f"stop to {plain(stop)}", f"sl {position.id} {unmistakable(stop)}"
    if target := _level(change.target, position.pair, position.exits.stop):
        yield f"target to {plain(target)}", f"tp {position.id} {unmistakable(target)}"
    if change.close == ONE or change.cancel:
        yield "close at market", f"close {position.id}"
    elif change.close:
        yield f"close {change.close:.0%}", f"close {position.id} {change.close:.0%}"


def _on_card(card: Proposal, change: FollowUp) -> Iterator[tuple[str, str]]:
    """A caller who takes profit is in a trade that this plan has missed."""
    named = f"{card.id} {card.token}"
    for term, number in (("stop", change.stop), ("target", change.target)):
        if level := _level(number, card.pair, card.price):
            yield f"{term} to {plain(level)}", f"edit {named} {term} {unmistakable(level)}"
    if change.cancel or change.close or change.break_even:
        yield "cancel the plan" if card.armed else "veto the card", f"veto {named}"


def _level(number: Number | None, pair: Pair, near: Decimal) -> Decimal | None:
    """The reading that fits this trade. The caller may price by the coin or by the thousand."""
    bundle = unbundled(pair.base)[1]
    sizes = [size * factor for size in (number.sizes if number else ()) for factor in {ONE, bundle} if size]
    return next((size for size in sizes if apart(size, near) <= WIDEST_STEP), None)
