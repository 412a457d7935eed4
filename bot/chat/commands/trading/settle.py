"""Settling what differs between the books and the exchange."""

from bot.chat.reading.arguments import id_typed, position_named
from bot.chat.replies import Bold, Command, Reply, Request, in_rows
from bot.chat.views.position import position_lines
from bot.desk.desk import Desk
from bot.desk.positions.manage import Positions
from market.data.feed import Feed
from market.text import plain
from trading.model.notices import Button

_MOST_SHOWN = 5


async def settle(desk: Desk, request: Request) -> Reply:
    lines: list[str] = []
    answered = True
    match request.words:
        case [key, "leave" | "cancel" as choice] if request.tapped:
            await desk.reconciliation.settle_stray(key, cancel=choice == "cancel")
            done = "The order is cancelled." if choice == "cancel" else "The order stays."
            lines += [f"{done} That position is yours to manage.", ""]
        case [key, discrepancy, *given] if request.tapped and (number := id_typed(key)):
            await desk.reconciliation.settle_position(number, discrepancy, "".join(given))
            if (position := await desk.positions.get(number)) and position.active:
                lines += [*position_lines(desk, position), ""]
        case _:
            answered = False
            await desk.reconciliation.run(at_once=True)
    found = await desk.reconciliation.mismatches()
    buttons = [mismatch.buttons for mismatch in found[:_MOST_SHOWN]]
    for mismatch in found[:_MOST_SHOWN]:
        lines += [Bold(f"🔒 {mismatch.pair}"), mismatch.text, ""]
    if len(found) > _MOST_SHOWN:
        lines += [f"{len(found) - _MOST_SHOWN} more follow once these are settled.", ""]
    for position, said, choices in await desk.reconciliation.owners_stops():
        lines += [Bold(f"✋ #{position.id} {position.pair}"), *said, ""]
        buttons.append(choices)
    for position in await desk.positions.active():
        if position.untradable:
            lines += [Bold(f"🚨 #{position.id} {position.pair}"), "No longer listed; value unknown.", ""]
            buttons.append((Button(f"Write off #{position.id}", f"writeoff {position.id}"),))
    if not buttons:
        lines.append(Bold("Nothing more to settle" if answered else "Nothing to settle"))
    return Reply([*lines, f"Exchange: {desk.reconciliation.health()}"], buttons, settles=answered)


async def write_off(feed: Feed, positions: Positions, request: Request) -> Reply | None:
    if not request.words:
        active = await positions.active()
        buttons = [Button(f"#{p.id} {p.pair.base}", f"{request.name} {p.id}") for p in active]
        return Reply(["Stop guarding which?" if active else "No open positions."], in_rows(buttons))
    position = await position_named(feed, positions, request.words[0])
    # The time names the position too, so that a button from a lost database cannot match a newer one.
    seal = f"{position.opened_at:%y%m%d%H%M%S}"
    if request.tapped and request.words[1:] == [seal]:
        await positions.write_off(position.id)
        return None
    verb, yes = ("Release", "Yes, release it") if position.adopted else ("Write off", "Yes, write it off")
    lines = [
        Bold(f"{verb} #{position.id} {position.pair}?"),
        f"The desk cancels its stop and no longer guards {plain(position.open_qty)} {position.pair.base}.",
        "It sells nothing. /adopt can guard them again.",
    ]
    return Reply(lines, [[Button(yes, f"writeoff {position.id} {seal}")]])


COMMANDS = (
    Command("settle", settle, "Check the books against the exchange"),
    Command("writeoff", write_off, "Stop guarding a position, without selling", "ID|PAIR", trades=True),
    Command("release", write_off, "Take adopted coins back, without selling", "ID|PAIR", trades=True),
)
