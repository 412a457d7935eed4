"""What `doctor` can prove without trading: that the exchange would take the drill's entry and its stop."""

from collections.abc import AsyncIterator
from dataclasses import replace

from bot.drill.smallest import smallest_trade
from bot.ops.findings import FAULT, WARNING, Check
from market.clock import Clock
from market.data.feed import Feed
from market.errors import Unavailable, UserError
from market.pairs import Pair, Side
from market.text import plain
from trading.broker import OutcomeUnknown, RequestRejected
from trading.model.order import Order, Role, new_client_id
from trading.venues import ExchangeBroker
from trading.venues.answers import Deferred, KeyRefused, PairRestricted

_AREA = "Orders"


async def validated(pair: Pair, broker: ExchangeBroker, feed: Feed, clock: Clock) -> AsyncIterator[Check]:
    try:
        trade = smallest_trade(await broker.instrument(pair), await feed.quote(pair))
    except (Unavailable, UserError, OutcomeUnknown) as error:
        yield Check(_AREA, f"None was checked on {pair}: {str(error).rstrip('.')}.", WARNING)
        return
    # Its limit is well below the price, so it would buy nothing even if the exchange did place it.
    entry = Order(new_client_id(), pair, Side.LONG, Role.ENTRY, trade.quantity, trade.moved_stop, clock.now())
    stop = replace(entry, client_id=new_client_id(), role=Role.STOP, price=trade.stop)
    unchecked = []
    for order, name in ((entry, "an entry"), (stop, "a stop")):
        what = f"{name} for {plain(order.quantity)} {pair.base} on {pair}"
        try:
            if await broker.validate(order):
                yield Check(_AREA, f"The exchange accepts {what}; it was checked, not placed")
            else:
                unchecked.append(name)
        except OutcomeUnknown as error:
            if _is_refusal(error):
                yield Check(_AREA, f"The exchange would refuse {what}: {str(error).rstrip('.')}.", FAULT)
            else:
                yield Check(_AREA, f"The exchange did not judge {what}: {str(error).rstrip('.')}.", WARNING)
    if unchecked:
        yield Check(_AREA, f"On {pair} only a drill can try {' and '.join(unchecked)}")


def _is_refusal(error: OutcomeUnknown) -> bool:
    """A lack of funds is none: nothing was bought, so the stop has no coins."""
    if isinstance(error, Deferred):
        return isinstance(error, KeyRefused | PairRestricted)
    return isinstance(error, RequestRejected) and "free balance" not in str(error)
