"""Open positions."""

import asyncio
from collections.abc import Iterator

from bot.chat.arguments import in_rows, position_named
from bot.chat.replies import Bold, Button, Command, Mono, Reply, Request
from bot.desk import manage
from bot.desk.desk import Desk
from market.text import money, plain, rounded
from trading.positions import Position


async def positions(desk: Desk, request: Request) -> Reply:
    if not (held := await desk.store.ledger.active()):
        return Reply(["No open positions."])
    lines = [line for position in held for line in (*_position_lines(desk, position), "")]
    return Reply(lines[:-1], _close_buttons(held))


def _position_lines(desk: Desk, position: Position) -> Iterator[str]:
    yield Bold(f"#{position.id} {position.side.upper()} {position.pair}")
    yield f"{plain(position.held)} {position.pair.base} from {rounded(position.entry, 8)}"
    quote = desk.feed.last_quote(position.pair)
    price = quote.exit(position.side) if quote else None
    yield (
        f"Now {plain(price)} · {money(position.result_if_sold(price), signed=True)}"
        if price
        else "No fresh price"
    )
    for name, level in (("Stop", position.exits.stop), ("Target", position.exits.target)):
        if level is not None:
            yield Mono(f"{name:<7}{level:f}" + (f"  ({level / price - 1:+.1%})" if price else ""))
    yield "🛡 Stop confirmed" if position.protected else "🚨 Stop not confirmed"


def _close_buttons(held: list[Position]) -> list[list[Button]]:
    return in_rows([Button(f"Close #{p.id} {p.pair.base}", f"close {p.id}") for p in held], 2)


async def close(desk: Desk, request: Request) -> Reply | None:
    if not (held := await desk.store.ledger.active()):
        return Reply(["No open positions."])
    if not request.words:
        return Reply(["Close which?"], _close_buttons(held))
    chosen = held if request.text.lower() == "all" else [await position_named(desk, request.text)]
    after = await asyncio.gather(*(manage.close(desk, position.id) for position in chosen))
    waiting = [
        f"#{position.id} is not closed yet. The desk keeps at it."
        for position in after
        if position and position.active
    ]
    return Reply(waiting) if waiting else None


COMMANDS = (
    Command("positions", positions, "Open positions and their stops"),
    Command("close", close, "Close a position at market", "ID|PAIR|all", trades=True),
)
