"""Watches how near liquidation lies. In the exchange's app the owner can raise a position's leverage, take
margin from it or widen its stop, and funding drains its margin. The desk can refuse none of that."""

from dataclasses import replace
from decimal import Decimal
from functools import partial

from market.pairs import Pair
from trading.broker import Ledger
from trading.execution import wording
from trading.execution.executor import Executor
from trading.model.position import Position, Stage
from trading.risk.margin import liquidated_first, liquidation_bound, stop_near_liquidation

_NEAR, _FIRST = "liquidation", "liquidation first"


async def check_liquidations(executor: Executor, ledger: Ledger, before: list[Position]) -> None:
    """`before` are the positions as they were when the account was last read."""
    holdings, active = (
        executor.cache.holdings,
        {position.pair: position for position in await ledger.active()},
    )
    read_for = {position.id: position.fills for position in before}
    for pair in (pair for pair in holdings.coins if pair.perpetual):
        if (position := active.get(pair)) is None:
            await _forget(ledger, pair)
            continue
        at_rest = position.stage is Stage.OPEN and position.quiet and not position.closing
        if not at_rest or read_for.get(position.id) != position.fills:
            continue
        if holdings.coins[pair] * position.side.sign <= 0:  # the price is of some other position
            continue
        if (theirs := _unexplained(position, holdings.liquidations.get(pair))) != position.liquidation:
            await executor.amend(position.id, partial(replace, liquidation=theirs))
            position = replace(position, liquidation=theirs)
        await _tell(ledger, position)


async def _tell(ledger: Ledger, position: Position) -> None:
    """Once when it is too near, and once more each time that it comes before the stop."""
    if stop_near_liquidation(position, position.resting_stop):
        topic = _FIRST if liquidated_first(position) else _NEAR
        await ledger.post_once(topic, position.pair, wording.near_liquidation(position))
        if topic == _NEAR:
            await ledger.post_once(_FIRST, position.pair, None)
    else:
        await _forget(ledger, position.pair)


async def _forget(ledger: Ledger, pair: Pair) -> None:
    for topic in (_NEAR, _FIRST):
        await ledger.post_once(topic, pair, None)


def _unexplained(position: Position, theirs: Decimal | None) -> Decimal | None:
    """The exchange's price, if it is nearer than the desk's own leverage would put it."""
    if theirs is None or position.side.is_stopped(theirs, liquidation_bound(position)):
        return None
    return position.instrument.price(theirs)
