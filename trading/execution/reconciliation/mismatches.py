"""Differences from the exchange that the desk cannot explain, and how the owner settles them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from market.clock import Clock
from market.errors import Unavailable, UserError
from market.pairs import ZERO, Pair, Side
from market.text import plain
from trading.broker import Ledger, OutcomeUnknown
from trading.execution.bookkeeping import SETTLING
from trading.execution.executor import Executor
from trading.execution.reconciliation.questions import question
from trading.model.notices import Button, Notice, Urgency
from trading.model.order import OpenOrder, Stray, is_ours
from trading.model.position import Discrepancy, Position


@dataclass(frozen=True)
class Mismatch:
    """It blocks entries on its pair, or with `halts` on every pair."""

    pair: Pair
    text: str
    buttons: tuple[Button, ...]
    halts: bool = False

    @property
    def notice(self) -> Notice:
        text = f"🔒 Please check: {self.pair}\n{self.text}"
        return Notice("mismatch", text, urgency=Urgency.ALERT, buttons=self.buttons)


class Mismatches:
    def __init__(self, executor: Executor, ledger: Ledger, clock: Clock) -> None:
        self._executor, self._cache, self._ledger, self._clock = executor, executor.cache, ledger, clock

    async def all(self) -> list[Mismatch]:
        found = [_stray_mismatch(stray) for stray in self._ledger.strays.all() if not stray.left]
        for position in await self._ledger.unfinished():
            if position.discrepancy:
                lines, buttons = question(position)
                halts = position.discrepancy is Discrepancy.MISFILLED
                found.append(Mismatch(position.pair, f"#{position.id}: {' '.join(lines)}", buttons, halts))
        return found + [self._foreign_mismatch(pair) for pair in self._cache.foreign]

    async def check_orders(self, pair: Pair, listed: Sequence[OpenOrder]) -> None:
        """Cancels our orders that no position wants, and reports those that the books have never seen.

        Orders without our prefix are the owner's, and are never touched.
        """
        ledger, strays = self._ledger, self._ledger.strays.all()
        ours = {order.client_id: order for order in listed if order.client_id and is_ours(order.client_id)}
        for stray in strays:
            if stray.pair == pair and stray.client_id not in ours:
                await ledger.strays.remove(stray)

        async def unwanted() -> list[str]:
            live = (order for p in await ledger.active() if p.pair == pair for order in p.unsettled)
            return sorted(ours.keys() - {order.client_id for order in live} - {s.client_id for s in strays})

        if await unwanted():  # after a restore, it may be the newer stop of a position that we know
            for position in await ledger.active():
                if position.pair == pair and not await self._executor.audit(position.id):
                    return  # the position is changing, so the list may be out of date
        for key in await unwanted():
            if position_id := await ledger.position_of(key):
                await self._executor.cancel_unwanted(pair, ours[key], position_id)
                continue
            async with ledger.transaction():
                await ledger.strays.put(stray := Stray(key, pair, ours[key]))
                await ledger.post(_stray_mismatch(stray).notice)

    async def check_foreign(self, before: list[Position], traded: Collection[Pair]) -> None:
        """A perpetual is one net position, so ours cannot be kept apart from one of the owner's."""
        foreign, balances = self._cache.foreign, self._cache.holdings.coins
        now, after = self._clock.now(), await self._ledger.active()
        for pair in foreign.keys() - balances.keys() - set(traded):
            del foreign[pair]
        for pair, coins in balances.items():
            ours = [position for position in after if position.pair == pair]
            unchanged = ours == [p for p in before if p.pair == pair] and all(p.quiet for p in ours)
            if not (pair.perpetual and unchanged):
                continue
            booked = sum((position.open_qty * position.side.sign for position in ours), ZERO)
            if abs(coins) <= abs(booked) and coins * booked >= 0:
                foreign.pop(pair, None)
                await self._ledger.post_once("foreign", pair, None)
            elif now - foreign.setdefault(pair, now) >= SETTLING:
                await self._ledger.post_once("foreign", pair, self._foreign_mismatch(pair).notice)

    async def settle_stray(self, client_id: str, *, cancel: bool) -> None:
        """Either way its coins are the owner's from now on."""
        stray = next((stray for stray in self._ledger.strays.all() if stray.client_id == client_id), None)
        if stray is None or stray.left:
            raise UserError("That is settled already.")
        if cancel:
            try:
                await self._executor.cancel_unwanted(stray.pair, stray.order)
            except OutcomeUnknown as error:
                raise Unavailable(str(error)) from error
        async with self._ledger.transaction():
            await self._ledger.strays.put(replace(stray, left=True))
            done = "cancelled" if cancel else "took over"
            await self._ledger.record("settled", f"You {done} an unknown order on {stray.pair}")

    def _foreign_mismatch(self, pair: Pair) -> Mismatch:
        coins = self._cache.holdings.coins.get(pair, ZERO)
        side = Side.SHORT if coins < 0 else Side.LONG
        text = (
            f"The exchange shows {plain(abs(coins))} {pair.base} {side}, not all of it the desk's. "
            "A perpetual has one net position, so the pair is locked until you have closed your part."
        )
        return Mismatch(pair, text, (Button("Check again", "settle"),))


def _stray_mismatch(stray: Stray) -> Mismatch:
    order, base = stray.order, stray.pair.base
    what = f"{'buy' if order.buys else 'sell'} {plain(order.quantity)} {base}"
    what = f"stop to {what} at {plain(order.trigger)}" if order.trigger else f"order to {what}"
    text = (
        f"The exchange has a vetodesk {what} "
        "that is not in these books. The database may have been lost, or another copy may be running. "
        "It stays in place, and all entries wait for you. To guard that position again, restore a backup."
    )
    buttons = (
        Button(f"Leave {base} to me", f"settle {stray.client_id} leave"),
        Button("Cancel the order", f"settle {stray.client_id} cancel"),
    )
    return Mismatch(stray.pair, text, buttons, halts=True)
