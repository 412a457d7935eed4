"""What the owner can do to an open position. A refusal is a `UserError`, and changes nothing."""

import asyncio
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal

from bot.desk.config import Config
from bot.desk.entries.cards import Cards
from bot.desk.entries.gates import Gates
from bot.desk.levels import stop_text
from bot.desk.positions.breakers import BreakerWatch
from bot.desk.positions.valuation import Valuation
from market.data.feed import Feed
from market.errors import Unavailable, UserError
from market.pairs import ZERO
from market.text import money, plain
from storage.store import Store
from trading.execution.executor import Executor
from trading.model.exits import CloseReason, Exits, Trail, trailed
from trading.model.plan import Denial
from trading.model.position import Position, Stage
from trading.model.terms import Terms
from trading.risk.margin import stop_near_liquidation
from trading.risk.portfolio import Exposure, Portfolio
from trading.risk.sizing import (
    FARTHEST_STOP,
    outside_band,
    risk_allowances,
    unsound_distance,
    unsound_targets,
)
from trading.strategies.drafting import Scale, retargeted


@dataclass
class Positions:
    _store: Store
    _feed: Feed
    _executor: Executor
    _config: Config
    _valuation: Valuation
    _breakers: BreakerWatch
    _gates: Gates
    _cards: Cards
    _asked_stops: dict[int, Decimal] = field(default_factory=dict)  # by position

    async def close(self, position_id: int, reason: CloseReason = CloseReason.MANUAL) -> Position | None:
        """The position afterwards, or None if it had closed. Coins that may be the owner's are not sold."""
        return await self._executor.change(position_id, lambda p: p if p.hands_off else p.selling(reason))

    async def close_part(self, position_id: int, share: Decimal, of: Decimal) -> Position | None:
        """`of` is the quantity that the owner saw, so that the same request cannot sell a part twice."""

        def change(position: Position) -> Position:
            if position.sellable_qty != of:
                left = f"{plain(position.sellable_qty)} {position.pair.base}"
                raise UserError(f"#{position.id} is at {left} now. Nothing more was closed.")
            return reduced(position, share)

        return await self._executor.change(position_id, change)

    async def panic(self) -> list[Position]:
        """Pauses, withdraws cards and armed plans, and closes everything. Gives what is not closed yet."""
        # In this order, an approval under way either loses its card or has its position closed.
        await self._gates.pause("by /panic")
        await self._cards.withdraw_all(Denial("panic", "Withdrawn by your panic stop"))
        after = await asyncio.gather(*(self.close(p.id, CloseReason.PANIC) for p in await self.active()))
        return [position for position in after if position and position.active]

    async def move_stop(self, seen: Position, stop: Decimal) -> Position:
        """If the exchange refuses the new stop, the position comes back with its old one."""
        price, stop = await self.price_of(seen), seen.instrument.price(stop)
        if seen.side.is_stopped(price, stop):
            raise UserError(
                f"A {seen.side}'s stop goes {seen.side.losing_way} the price, now {plain(price)}, "
                f"not at {plain(stop)}.\nTo leave now: /close {seen.id}"
            )
        denial = await self._valuation.other_currency(seen.pair) if widens(seen, stop) else None
        if denial := denial or outside_band(stop, price, seen.instrument):
            raise UserError(f"🚫 {denial.reason}.\nThe stop stays at {stop_text(seen)}.")
        # Only a wider stop queues with the entries, for the allowance that they share.
        async with self._gates.entering if widens(seen, stop) else nullcontext():
            # A tighter one needs nothing from the books, which may be damaged.
            portfolio = await self._valuation.portfolio() if widens(seen, stop) else None
            locks = (await self._breakers.at_equity(portfolio.equity)).locks if portfolio else ()
            halt = next((lock.breaker for lock in locks if lock.pair is None), None)

            def moved(position: Position) -> Exits:
                if not widens(position, stop):
                    return position.exits.with_stop(stop)
                if portfolio is None:
                    raise UserError(
                        f"The stop has just moved to {plain(position.exits.stop)}, and stays there."
                    )
                if denial := self._too_wide(position, stop, portfolio, halt):
                    raise UserError(f"🚫 {denial}.\nThe stop stays at {stop_text(position)}.")
                wider = position.exits.with_stop(stop)
                trail = wider.active_trail  # it would pull the stop straight back
                return replace(wider, trail=replace(trail, paused=True)) if trail else wider

            return await self._change_exits(seen, f"stop {plain(stop)}", moved)

    async def break_even(self, seen: Position) -> Position:
        stop, price = _manageable(seen).break_even, await self.price_of(seen)
        if seen.side.is_stopped(price, stop):
            too_soon = f"Price, at {plain(price)}, is not past it yet."
            raise UserError(f"Break-even after costs is {plain(stop)}. {too_soon}")

        def raised(position: Position) -> Exits:
            if position.side.is_stopped(stop, position.exits.stop):
                raise UserError(f"The stop, at {stop_text(position)}, is at break-even or better already.")
            return position.exits.with_stop(stop)

        return await self._change_exits(seen, f"stop to break-even, {plain(stop)}", raised)

    async def move_targets(self, seen: Position, terms: Terms) -> Position:
        """No targets let the position run. A percentage is from the price, and R from the entry."""
        price = await self.price_of(seen) if terms.targets else seen.last_price

        def moved(position: Position) -> Exits:
            if position.taking_target:  # its sale would count as the first of the new ones
                raise UserError(f"A target of #{position.id} is being taken. Try again in a moment.")
            exits, plan = position.exits, position.plan
            # One that was taken off comes back with its share, unless that share has been sold meanwhile.
            sold = any(order.reason is CloseReason.TARGET and order.fills for order in position.orders)
            if not (exits.targets or sold) and len(plan.exits.targets) == 1:
                exits = replace(exits, targets=plan.exits.targets)
            scale = Scale(price, position.price_at_entry, plan.stop_distance)
            exits = retargeted(exits, terms, scale, plan, position.instrument)
            if terms.targets:
                _require_sound_targets(position, exits, price)
            return exits if terms.fixed_stop is None else replace(exits, fixed_stop=terms.fixed_stop)

        return await self._change_exits(seen, "other targets" if terms.targets != () else "target off", moved)

    async def trail(self, seen: Position, distance: Decimal | None) -> Position:
        """The stop follows price at this distance from now on. None leaves it where it is."""
        if distance is None:
            return await self._change_exits(seen, "trail off", lambda p: p.exits.with_stop_at_rest())
        price, distance = await self.price_of(seen), seen.instrument.price(distance)
        if denial := unsound_distance("trail", distance, price, seen.instrument):
            raise UserError(f"🚫 {denial.reason}.")

        def following(position: Position) -> Exits:
            exits = replace(position.exits, trail=Trail(distance))
            return trailed(exits, position.instrument, position.side, price)

        return await self._change_exits(seen, f"trail {plain(distance)}", following)

    async def write_off(self, position_id: int) -> None:
        if (position := await self.get(position_id)) and position.adopted:
            # A release is booked at the current price, which may not have arrived just after a start.
            with suppress(Unavailable):
                await self.price_of(position)
        if await self._executor.write_off(position_id) is None:
            raise UserError(f"#{position_id} has closed.")

    async def active(self) -> list[Position]:
        return await self._store.ledger.active()

    async def get(self, position_id: int) -> Position | None:
        return await self._store.ledger.position(position_id)

    async def price_of(self, position: Position) -> Decimal:
        return (await self._feed.quote(position.pair)).exit(position.side)

    async def move_was_answered(self, position_id: int) -> bool:
        """True, once, if its stop rests where the owner has just put it: their reply has said so."""
        position = await self.get(position_id) if position_id in self._asked_stops else None
        return position is not None and position.resting_stop == self._asked_stops.pop(position_id, None)

    async def _change_exits(self, seen: Position, asked: str, exits: Callable[[Position], Exits]) -> Position:
        return await self.change(
            seen, lambda p: replace(p, exits=exits(_manageable(p))), f"You asked for {asked}"
        )

    async def change(self, seen: Position, change: Callable[[Position], Position], note: str) -> Position:
        """For a request whose reply shows the stop as it then rests."""

        def noted(position: Position) -> Position:
            wanted = change(position)
            if wanted.exits.stop != position.exits.stop:
                self._asked_stops[seen.id] = wanted.exits.stop
            return wanted

        after = None
        try:
            after = await self._executor.change(seen.id, noted, note)
        finally:
            # The reply cannot confirm such a move, so its notice must.
            if not (after and after.protected and after.resting_stop == self._asked_stops.get(seen.id)):
                self._asked_stops.pop(seen.id, None)
        if after is None:
            raise UserError(f"#{seen.id} has closed.")
        return after

    def _too_wide(
        self, position: Position, stop: Decimal, portfolio: Portfolio, halt: str | None
    ) -> str | None:
        if ((entry := position.price_at_entry) - stop) * position.side.sign > entry * FARTHEST_STOP:
            return f"A stop may be at most {FARTHEST_STOP:.0%} from the entry"
        if denial := stop_near_liquidation(position, stop):
            return denial.reason
        if not position.instrument.can_exit(position.sellable_qty, stop):
            return "At that stop the position would be under the exchange's minimum"
        risk = position.loss_at(stop)
        if risk <= Exposure.of(position).risk:
            return None
        if halt:
            return f"No risk can be added while the {halt} breaker holds; see /locks"
        others = portfolio.without(position.pair)
        alike = self._gates.moving_with(position.pair, others)
        allowances = risk_allowances(position.side, others, self._config.settings.limits, alike)
        rule = min(allowances, key=allowances.__getitem__)
        if risk > allowances[rule]:
            allowed = max(ZERO, allowances[rule])
            loss, most = money(risk, position.pair.quote), money(allowed, position.pair.quote)
            return f"That stop would lose {loss}; the limit on {rule} allows {most}"
        return None


def reduced(position: Position, share: Decimal) -> Position:
    """With a sale of that share of it pending. Raises `UserError` if there can be none."""
    after = _manageable(position).selling(CloseReason.MANUAL, share)
    if position.pending_sale:
        raise UserError(f"Part of #{position.id} is being closed already.")
    if after.selling_all:
        too_small = (
            f"#{position.id} is too small to split at {plain(share * 100)}% under the exchange's minimum"
        )
        raise UserError(f"{too_small}. /close closes it all.")
    return after


def _require_sound_targets(position: Position, exits: Exits, price: Decimal) -> None:
    if denial := unsound_targets(exits, position.side, price, "the price, now"):
        raise UserError(f"{denial.reason}.\nTo leave now: /close {position.id}")


def _manageable(position: Position) -> Position:
    """The same position, or a `UserError` that says why it cannot be changed now."""
    if position.stage is Stage.OPENING:
        raise UserError(f"The entry of #{position.id} is not confirmed yet. Try again in a moment.")
    if position.closing:
        raise UserError(f"#{position.id} is being closed.")
    if position.hands_off:
        raise UserError(hands_off_text(position))
    return position


def hands_off_text(position: Position) -> str:
    if position.owner_orders:
        return f"An order of yours holds the coins of #{position.id}. Cancel it, or hand it over in /settle."
    return f"The account may no longer hold the coins of #{position.id}. Answer in /settle first."


def widens(position: Position, stop: Decimal) -> bool:
    return (stop - position.exits.stop) * position.side.sign < 0
