"""Which pair a drill uses, and what must hold before it may buy."""

from collections.abc import Sequence
from decimal import Decimal

from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_fixed

from bot.desk.health.drills import same_holding
from bot.drill.comparison import Balances, balances
from bot.drill.smallest import SmallestTrade, smallest_trade
from market.clock import Clock
from market.data.feed import Feed
from market.errors import Unavailable, UserError
from market.pairs import Pair
from market.text import money
from trading.broker import Broker
from trading.model.order import OpenOrder, is_ours
from trading.model.position import Position
from trading.venues import ExchangeBroker
from trading.venues.answers import Deferred

_NEAR = Decimal("0.01")
_COMPARED = 5  # each takes a request, and Kraken allows one a second
# Kraken's count of calls outlives the desk that was stopped a moment ago.
_patiently = retry(
    retry=retry_if_exception_type(Deferred), stop=stop_after_attempt(3), wait=wait_fixed(5), reraise=True
)


def require_unheld(pair: Pair, held: Sequence[Position]) -> None:
    """`held` are the desk's unfinished positions. The drill would take their stops for its own."""
    for position in held:
        unsettled = position.active or position.discrepancy or any(order.lost for order in position.orders)
        if unsettled and same_holding(position.pair, pair):
            state = "open" if position.active else "not settled"
            holds = f"The desk's #{position.id} in {position.pair} is {state}"
            raise UserError(f"{holds}. Wait for it, or name another coin: vetodesk drill COIN")


async def cheapest(pairs: Sequence[Pair], held: Sequence[Position], feed: Feed) -> Pair:
    """Of pairs in one market. If none will do, it raises what was wrong with the first."""
    costs, faults = dict[Pair, Decimal](), list[Exception]()
    for pair in pairs:
        if len(costs) == _COMPARED:
            break
        try:
            require_unheld(pair, held)
            costs[pair] = smallest_trade(await feed.instrument(pair), await feed.quote(pair)).outlay
        except (UserError, Unavailable) as fault:
            faults.append(fault)
    if not costs:
        raise faults[0]
    return min(costs, key=costs.__getitem__)


@_patiently
async def checked_account(pair: Pair, broker: ExchangeBroker) -> list[str]:
    found = await broker.check([pair])
    await broker.vet(pair)
    return found


@_patiently
async def admit(pair: Pair, broker: Broker, feed: Feed, clock: Clock) -> tuple[SmallestTrade, Balances]:
    """The trade at the price now, and the account just before it. It changes nothing."""
    instrument, listed = await broker.instrument(pair), await broker.open_orders(pair)
    before = await balances(broker, pair, clock.now())
    trade = smallest_trade(instrument, await feed.quote(pair))  # last, as an entry needs a fresh price
    if any(is_ours(order.client_id) for order in listed):
        found = f"A vetodesk order is open on {pair}, so another desk may be using this account"
        raise UserError(f"{found}. Name another pair.")
    if pair.perpetual and (before.coins or listed):
        found = f"You have {'a position' if before.coins else 'an order'} in {pair}"
        raise UserError(f"{found}, which would merge with the drill's. Name another pair.")
    if any(_within_reach(order, trade) for order in listed):
        found = f"You have an order on {pair} within {_NEAR:.0%} of the price"
        raise UserError(f"{found}, and the drill could trade with it. Name another pair.")
    if before.cash < trade.outlay:
        needs, free = (f"{money(amount, pair.quote)} {pair.quote}" for amount in (trade.outlay, before.cash))
        raise UserError(f"A drill on {pair} needs {needs}, and {free} is free.")
    return trade, before


def _within_reach(order: OpenOrder, trade: SmallestTrade) -> bool:
    level = order.trigger or order.limit
    return level is not None and abs(level / trade.entry.plan.entry - 1) <= _NEAR
