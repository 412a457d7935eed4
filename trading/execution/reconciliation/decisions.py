"""Carries out what the owner has decided about a position: an answer to a question, or a write-off.

The executor calls these under the position's lock.
"""

from dataclasses import replace

from market.errors import Unavailable, UserError
from trading.execution.bookkeeping import written_off
from trading.execution.reconciliation.audit import outside_sales
from trading.execution.reconciliation.questions import RESOLUTIONS, Resolution, resolved
from trading.execution.sync import PositionSync
from trading.model.exits import CloseReason
from trading.model.order import Role
from trading.model.position import Discrepancy, Position, Stage


def note(resolution: Resolution) -> str:
    """For the audit trail."""
    return f"You answered: {RESOLUTIONS[resolution]}"


async def answer(sync: PositionSync, discrepancy: Discrepancy, resolution: Resolution) -> None:
    """An answer about coins or orders is held against the account as it is now."""
    _require_asked(sync.position, discrepancy)
    if (seen := await sync.audit()) is None:
        raise Unavailable(sync.unanswered or "the account is changing; try again")
    if sync.position.hands_off:  # or the account has answered the question itself
        _require_asked(sync.position, discrepancy)
        sync.position, sync.note = resolved(sync.position, resolution, seen), note(resolution)
        await sync.save()


def checked(position: Position, discrepancy: Discrepancy) -> Position:
    """A question about fills, or about a position that has ended, needs only the owner's word."""
    _require_asked(position, discrepancy)
    return replace(position, discrepancy=None)


async def write_off(sync: PositionSync) -> None:
    """Cancels the stop and closes the books. The position's orders have just been looked up."""
    # Restored books may lack its sales, and a later stop, which must be known before the cancel.
    if sync.position.adopted and sync.position.stop_taken:
        await sync.audit()
    _require_booked(sync.position)
    for stop in sync.position.live(Role.STOP) if sync.position.stage is Stage.OPEN else ():
        await sync.cancel(stop)
    _require_booked(sync.position)
    # Coins in dispute are priced after the cancel, when no stop can sell any more of them.
    seen = await sync.audit() if sync.position.disputed_qty else None
    position = sync.position
    if position.entry_fills and position.sellable_qty <= 0:  # its stop has just sold it
        return
    live = [order for order in position.unsettled if order.live]
    denied = position.disputed_qty and all(order.missing_since for order in live)
    if live and not (position.untradable or denied):
        raise UserError(f"#{position.id} has an order that may yet fill. Try again shortly.")
    sales = outside_sales(position, seen.trades or ()) if seen else []
    # Should the pair return, reconciliation cancels what still rests.
    position = position.with_order(*(order.abandoned() for order in live))
    known = position.adopted and sync.context.quote and not position.disputed_qty
    why = CloseReason.RELEASED if known else CloseReason.WRITTEN_OFF
    sync.position = written_off(position, sales, sync.price, sync.clock.now(), why)


def _require_asked(position: Position, discrepancy: Discrepancy) -> None:
    left_to_owner = Discrepancy.OWNER_ORDER if position.owner_orders else None
    if (position.discrepancy or left_to_owner) is not discrepancy:
        raise UserError("That is settled already.")


def _require_booked(position: Position) -> None:
    """A release says that nothing was sold and how much is the owner's, so it waits for every fill."""
    unbooked = any(order.unlisted for order in position.unsettled)
    if position.adopted and unbooked and not position.untradable:
        raise UserError(f"#{position.id} has just traded, and the fills are not in yet. Try again shortly.")
