"""The path of a closed trade, in words and as a chart."""

from collections.abc import Iterator
from datetime import timedelta
from decimal import Decimal

from bot.chat.reading.arguments import id_typed
from bot.chat.replies import Bold, Button, Command, Reply, Request, in_place
from bot.desk.config import Config
from bot.desk.desk import Desk
from bot.desk.results.post_mortems import ClosedPath
from market.errors import UserError
from market.text import duration, plain
from trading.analytics.post_mortem import PostMortem, last_exit
from trading.model.position import Position

_WORTH_A_WARNING = timedelta(minutes=5)  # the minutes of the entry and the exit are never seen whole


async def chart(desk: Desk, request: Request) -> Reply:
    if (number := id_typed(request.words[0] if request.words else "")) is None:
        raise UserError("/trades has a chart for each closed trade.")
    path, whole_span = await desk.post_mortems.latest(number), request.words[1:] == ["after"]
    picture = await desk.post_mortems.chart(path, whole_span=whole_span)
    position = path.position
    heading = Bold(f"#{number} {position.side.upper()} {position.pair} · {position.close_reason}")
    other = ("The trade", "") if whole_span else ("What came next", " after")
    buttons = [
        in_place(other[0], f"trade_chart {number}{other[1]}"),
        Button(f"Why #{number}", f"why {number}"),
    ]
    failed = [] if picture else ["", "The chart could not be drawn. /logs has the cause."]
    lines = [heading, *path_lines(desk.config, path), *failed]
    return Reply(lines, [buttons], picture, replaces=request.redraws, outdates_picture=True)


def path_lines(config: Config, path: ClosedPath) -> Iterator[str]:
    position, found = path.position, path.found
    if found is None:
        yield from ("", "Its path is not known: the exchange has given no candles for it.")
        return
    yield from ("", Bold(f"In the trade · {duration(position.ended_at - position.opened_at)} · before costs"))
    for name, never, price, r, at in (
        ("Best", "Never in profit", found.best, found.best_r, found.best_at),
        ("Worst", "Never under water", found.worst, found.worst_r, found.worst_at),
    ):
        yield f"{name} {_level(position, price, r)}, {duration(at - position.opened_at)} in" if r else never
    if found.best_r >= 1 and position.r_multiple <= 0:
        yield "It gave all of that gain back."
    if (unseen := timedelta(seconds=found.unseen_seconds)) > _WORTH_A_WARNING:
        yield f"Candles miss {duration(unseen)} of it, so it may have gone further."
    yield from _afterwards(config, path, found)


def _afterwards(config: Config, path: ClosedPath, found: PostMortem) -> Iterator[str]:
    position = path.position
    if followed := found.followed_until - position.ended_at:
        yield from ("", Bold(f"The {duration(followed)} after the exit at {plain(last_exit(position))}"))
        yield from _verdict(position, found)
        yield f"Best {_level(position, found.after_best, found.after_best_r)} from the exit"
        yield f"Worst {_level(position, found.after_worst, found.after_worst_r)} from the exit"
    elif found.complete:
        yield from ("", "What came next is not known: there are no candles.")
    if not found.complete:
        yield from ("", f"Price is followed until {config.local(path.end)}.")


def _verdict(position: Position, found: PostMortem) -> Iterator[str]:
    if found.target is None:
        return
    target = f"the first target, {plain(found.target)}"
    if not (found.target_at and found.worst_before_target):
        yield f"It {'did not reach' if found.complete else 'has not reached'} {target}."
        return
    reached = f"reached {target}, {duration(found.target_at - position.ended_at)} later."
    yield f"Stopped by a wick: price then {reached}" if found.wicked else f"Price {reached}"
    if found.worst_before_target_r:
        beyond = f"{-found.worst_before_target_r:.2f}R past the exit"
        yield f"First it went to {plain(found.worst_before_target)}, {beyond}."


def _level(position: Position, price: Decimal, r: float) -> str:
    return f"{plain(position.instrument.price(price))} · {r:+.2f}R"


COMMANDS = (Command("trade_chart", chart),)
