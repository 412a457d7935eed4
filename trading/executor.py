"""The only sender of orders. It writes, then sends, and settles what it does not know by asking."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from functools import partial

from market.clock import Clock
from market.feed import Feed
from market.pairs import Instrument, Pair, Quote
from trading.broker import Broker, Ledger, Unanswered
from trading.changes import notices
from trading.exits import react
from trading.fills import is_past
from trading.orders import Order, Report, Role, State, new_client_id
from trading.positions import Position
from trading.steps import Cancel, Send, next_step
from trading.values import Plan, Ticket

log = logging.getLogger(__name__)

LOST_AFTER = timedelta(seconds=20)  # one "not found" is weak evidence: the request may still be on its way
_MOST_STEPS = 24

Change = Callable[[Position], Position]


class Executor:
    def __init__(self, broker: Broker, ledger: Ledger, feed: Feed, clock: Clock) -> None:
        self._broker, self._ledger, self._feed, self._clock = broker, ledger, feed, clock
        self._locks: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def enter(
        self,
        card: int,
        plan: Plan,
        ticket: Ticket,
        instrument: Instrument,
        claim: Callable[[], Awaitable[bool]],
    ) -> Position | None:
        """`claim` uses up the approval, in the transaction that records the order. None if it fails."""
        async with self._locks[card]:
            position = Position(card, plan, ticket, instrument, plan.exits, self._clock.now())
            order = self._order(position, Send(Role.ENTRY, ticket.quantity, ticket.limit_price))
            async with self._ledger.transaction():
                if not await claim():
                    return None
                await self._ledger.save(position := position.with_order(order))
            return await self._advance(await self._ask(position, order, self._broker.place))

    async def change(self, position_id: int, change: Change) -> Position | None:
        """Changes what is wanted of an active position, and acts on it. None if there is no such position."""
        async with self._locks[position_id]:
            position = await self._ledger.position(position_id)
            if position is None or not position.active:
                return None
            return await self._advance(await self._save(position, change(position)))

    async def on_price(self, pair: Pair, quote: Quote) -> None:
        for position in await self._ledger.active():
            if position.pair != pair:
                continue
            price = quote.exit(position.side)
            if is_past(position.side, price, position.exits.stop):
                await self.tend(position.id)
            elif self._reacted(position, price) != position:
                await self.change(position.id, partial(self._reacted, price=price))

    async def tend_all(self) -> None:
        """Checks every position's protection. One that fails never holds up the others."""
        positions = await self._ledger.active()
        outcomes = await asyncio.gather(*(self.tend(p.id) for p in positions), return_exceptions=True)
        for outcome in outcomes:
            if isinstance(outcome, BaseException):
                raise outcome

    async def tend(self, position_id: int) -> None:
        async with self._locks[position_id]:
            position = await self._ledger.position(position_id)
            if position is None or not position.active:
                return
            for order in position.orders:
                if not order.settled:
                    position = await self._ask(position, order, self._broker.look_up)
            await self._advance(position)

    def _reacted(self, position: Position, price: Decimal) -> Position:
        reaction = react(position.instrument, position.side, position.exits, price, self._clock.now())
        if reaction is None or not position.entries:
            return position
        return replace(position, exits=reaction.exits).selling(reaction.sell, reaction.reason)

    async def _advance(self, position: Position) -> Position:
        for _ in range(_MOST_STEPS):
            quote, before = self._feed.last_quote(position.pair), position
            match next_step(position, quote.exit(position.side) if quote else None, self._clock.now()):
                case Send() as send:
                    order = self._order(position, send)
                    position = await self._save(position, position.with_order(order))
                    position = await self._ask(position, order, self._broker.place)
                case Cancel(order):
                    position = await self._ask(position, order, self._broker.cancel)
                case Position() as revised:
                    position = await self._save(position, revised)
            if position == before:
                break
        return await self._save(position, replace(position, alarmed=_needs_alarm(position)))

    async def _ask(
        self, position: Position, order: Order, request: Callable[[Order], Awaitable[Report | None]]
    ) -> Position:
        try:
            report = await request(order)
        except Unanswered as error:
            log.warning("#%d %s %s: %s", position.id, position.pair, order.role, error)
            return position
        now = self._clock.now()
        if report is None and now - (order.missing_since or now) >= LOST_AFTER:
            report = Report(State.REJECTED, note="the exchange has no record of the order")
        updated = (
            order.updated(report) if report else replace(order, missing_since=order.missing_since or now)
        )
        return await self._save(position, position.with_order(updated))

    async def _save(self, before: Position, after: Position) -> Position:
        if after != before:
            await self._ledger.save(after, *notices(before, after))
        return after

    def _order(self, position: Position, send: Send) -> Order:
        now = self._clock.now()
        return Order(new_client_id(), position.pair, position.side, send.role, send.quantity, send.price, now)


def _needs_alarm(position: Position) -> bool:
    if not position.active or position.protected:
        return False
    orderly = any(
        o.state in (State.OPEN, State.TRIGGERED) and o.role is not Role.ENTRY for o in position.orders
    )
    return position.alarmed or not orderly
