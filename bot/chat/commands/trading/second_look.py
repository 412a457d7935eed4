"""A second look at an open position, and applying its advice."""

from dataclasses import replace

from agents.roles.second_look import SECOND_LOOK
from bot.chat.commands.trading.cards import claim
from bot.chat.commands.trading.positions import choose_position, not_closed_yet, show, stop_moved
from bot.chat.reading.arguments import position_named
from bot.chat.replies import Command, Reply, Request, toast
from bot.desk.desk import Desk
from bot.desk.positions.second_look import Outdated
from bot.desk.positions.second_look_wording import onward
from trading.model.position import Position


async def review(desk: Desk, request: Request) -> Reply | None:
    if not request.words:
        return await choose_position(desk.positions, request, "A second look at which?")
    return await look_at(desk, await position_named(desk.feed, desk.positions, request.words[0]))


async def look_at(desk: Desk, position: Position) -> Reply | None:
    if not (off := desk.second_looks.off()):
        await desk.second_looks.request(position)
        return None
    why = (
        f"it is switched off. /enable {SECOND_LOOK.name} turns it on"
        if off == "disabled"
        else f"{off}; see /agents"
    )
    screen = await show(desk, Request(str(position.id)))
    return replace(screen, lines=[f"No second look: {why}.", "", *screen.lines])


async def apply(desk: Desk, request: Request) -> Reply:
    try:
        advice, after = await desk.second_looks.apply(*claim(request))
    except Outdated as refusal:
        return Reply([str(refusal)], [onward(refusal.position_id)])
    if advice.stop:
        reply = await stop_moved(desk, request, after, advice.stop)
    else:
        reply = Reply(not_closed_yet([after])) if after.pending_sale else toast("Applied")
    return replace(reply, settles=True)


COMMANDS = (
    Command("review", review, "A second look at an open position", "ID|PAIR", trades=True),
    Command("apply_look", apply),
)
