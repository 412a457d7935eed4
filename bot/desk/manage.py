"""What the owner can do to an open position."""

from bot.desk.desk import Desk
from trading.positions import Position
from trading.values import ONE


async def close(desk: Desk, position_id: int) -> Position | None:
    """The position afterwards, or None if it was no longer open."""
    return await desk.executor.change(position_id, lambda position: position.selling(ONE, "manual"))
