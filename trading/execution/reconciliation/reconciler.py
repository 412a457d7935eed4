"""Reads the account and compares the books with it: before the first entry, on a timer, after an outage."""

import asyncio
from collections.abc import Callable, Collection
from contextlib import nullcontext, suppress
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial

from market.clock import EPOCH, Clock
from market.data.pacing import Chore, Priority, current_priority, hurry
from market.errors import Unavailable
from market.pairs import Pair
from trading.account import Holdings
from trading.broker import Ledger, OutcomeUnknown
from trading.execution.bookkeeping import SETTLING, funded, lost_orders, relisted, revived
from trading.execution.executor import Executor, together
from trading.execution.reconciliation.account_cache import Outage, elapsed
from trading.execution.reconciliation.audit import as_expected
from trading.execution.reconciliation.holding import Holding, perpetual_holding, spot_holding
from trading.execution.reconciliation.liquidation import check_liquidations
from trading.execution.reconciliation.mismatches import Mismatches
from trading.model.order import FINAL, Order, Role
from trading.model.position import Position, Stage

EVERY, EVERY_IN_OUTAGE = timedelta(minutes=1), timedelta(seconds=15)
FUNDING_EVERY = timedelta(minutes=15)
AUDIT_EVERY = timedelta(hours=1)  # so that the trade list never has to be searched far back
AT_A_TIME = 5  # pairs or positions that need a request each


class Reconciler:
    def __init__(
        self, executor: Executor, ledger: Ledger, clock: Clock, pairs: Callable[[], Collection[Pair]]
    ) -> None:
        """`pairs` gives those that the desk trades now, or has a card for."""
        self.cache, self.mismatches = executor.cache, Mismatches(executor, ledger, clock)
        self._executor, self._broker, self._ledger = executor, executor.broker, ledger
        self._clock, self._pairs, self._turn = clock, pairs, asyncio.Lock()
        self._comparing = Chore()
        self._sought: set[str] = set()  # the lost orders that have been asked about since the start

    async def compare(self, *, at_once: bool = False) -> None:
        """Reconciles if that is due. Running it twice changes nothing."""
        async with self._turn:
            # Whoever waits goes first, as the last comparison may be all that they needed.
            if at_once or (not self._comparing.awaited and await self._due()):
                # Entries wait for the first, and on Kraken the checks of stops can hold it up for a minute.
                first = self.cache.read_at == EPOCH and await self._ledger.active()
                with self._comparing.doing(), hurry(Priority.WATCHFUL) if first else nullcontext():
                    await self._compare()

    async def catch_up(self, pair: Pair) -> None:
        """Makes no request unless the pair has not been reconciled since the start, an outage or a trade."""
        if await self._behind(pair):
            # A card or an entry waits, both for this comparison and for any that is under way.
            with self._comparing.waiting(), self._comparing.doing():
                async with self._turn:
                    if await self._behind(pair):
                        await self._compare(pair)

    async def outage(self) -> Outage | None:
        return self.cache.exchange_outage(await self._ledger.active())

    async def free_cash(self, pair: Pair) -> Decimal | None:
        """What the pair's wallet had free at the last reading, less what has gone since."""
        await self.catch_up(pair)
        active, realized = await self._ledger.active(), await self._ledger.realized(pair.quote)
        return self.cache.free_cash(pair, active, realized)

    async def holding(self, pair: Pair) -> Holding | None:
        """What the owner has of their own, read afresh. None where the account is not theirs, as on paper."""
        if not self._broker.rules(pair).shared:
            return None
        await self.catch_up(pair)
        ours = [position.id for position in await self._ledger.active() if position.pair == pair]
        if ours and not await self._executor.audit(ours[0], Priority.PATIENT):
            raise Unavailable(f"#{ours[0]} is changing; try again")
        position = await self._ledger.position(ours[0]) if ours else None
        try:
            with hurry(Priority.PATIENT):
                listed, read_at = await self._broker.open_orders(pair), self._clock.now()
                holdings = await self._broker.holdings([pair])
        except OutcomeUnknown as error:
            raise Unavailable(f"the account cannot be read: {error}") from error
        if (coins := holdings.coins.get(pair)) is None:
            raise Unavailable(f"the exchange shows no balance for {pair}")
        if position is None:
            self.cache.owner_coins[pair] = coins, read_at
        if pair.perpetual:
            return perpetual_holding(coins, listed, position, holdings.liquidations.get(pair))
        return spot_holding(coins, holdings.free_coins.get(pair, coins), listed, position)

    async def follow_up(self) -> None:
        """Books funding, and looks again for orders that were given up for lost."""
        if self.cache.outage:
            return
        now, unfinished = self._clock.now(), await self._ledger.unfinished()
        every = {p.id: FUNDING_EVERY for p in unfinished if p.pair.perpetual and p.active}
        every |= {p.id: SETTLING for p in unfinished if p.recheck or (p.active and self._still_lost(p, now))}
        asked = self.cache.followed_up = {key: self.cache.followed_up.get(key, EPOCH) for key in every}
        due = [p for p in unfinished if p.id in every and elapsed(asked[p.id], every[p.id], now)]
        for position in sorted(due, key=lambda position: asked[position.id])[:AT_A_TIME]:
            asked[position.id] = now
            try:
                position = await self._seek_lost(position)
                await self._book_funding(position)
            except OutcomeUnknown:
                await self._check_listing(position)
                if not position.untradable:  # for a delisted pair, no answer will ever come
                    continue
            settled = now - (position.closed_at or now) >= SETTLING
            if position.recheck and settled and not lost_orders(position, now):
                await self._executor.amend(position.id, partial(replace, recheck=False))

    async def _behind(self, pair: Pair) -> bool:
        cache = self.cache
        if cache.outage:
            return cache.outage.may_retry(self._clock.now())
        has_position = any(position.pair == pair for position in await self._ledger.active())
        knows_coins = has_position or pair in cache.owner_coins or pair not in cache.holdings.coins
        return pair not in cache.listed or not knows_coins

    async def _realized(self) -> Decimal:
        return await self._ledger.realized(next(iter(self._pairs())).quote)

    async def _due(self) -> bool:
        cache, active, now = self.cache, await self._ledger.active(), self._clock.now()
        if cache.outage:
            return cache.outage.may_retry(now)
        sold = any(fill.at > cache.read_at for position in active for fill in position.exit_fills[-1:])
        traded = sold or _paid_for(active) != cache.paid_for or await self._realized() != cache.realized
        return traded or elapsed(cache.read_at, EVERY_IN_OUTAGE if cache.outages else EVERY, now)

    async def _compare(self, *also: Pair) -> None:
        executor, cache = self._executor, self.cache
        before, realized = await self._ledger.active(), await self._realized()
        pairs = sorted({*self._pairs(), *also, *(position.pair for position in before)})
        cache.traded, read_at = {position.pair for position in before}, self._clock.now()
        try:
            holdings = await self._broker.holdings(pairs)
        except OutcomeUnknown as error:
            cache.outage = Outage.after(cache.outage, str(error), self._clock.now())
            return
        returning = cache.outage is not None or cache.read_at == EPOCH
        for position in before:
            await self._check_listing(position)
        if returning:
            await together(*(executor.sync(position.id) for position in before))
        doubtful = [position for position in before if self._needs_audit(position, holdings, read_at)]
        await together(*(executor.audit(position.id, current_priority()) for position in doubtful))
        cache.holdings, cache.paid_for, cache.realized = holdings, _paid_for(before), realized
        balances = holdings.coins.items()
        cache.owner_coins = {pair: (coins, read_at) for pair, coins in balances if pair not in cache.traded}
        await self.mismatches.check_foreign(before, self._pairs())
        await check_liquidations(executor, self._ledger, before)
        unread = [pair for pair in pairs if pair not in cache.listed]
        stalest = sorted(set(pairs) - set(unread), key=lambda pair: (cache.listed[pair], pair))[:AT_A_TIME]
        listed = {pair: read_at for pair in unread if not self._broker.rules(pair).shared}
        with suppress(OutcomeUnknown):
            for pair, stops in (await self._broker.open_stops([*unread, *stalest])).items():
                with suppress(OutcomeUnknown):
                    await self.mismatches.check_orders(pair, stops)
                    listed[pair] = self._clock.now()
        # Only now may entries go ahead.
        cache.listed = {pair: at for pair, at in (cache.listed | listed).items() if pair in pairs}
        cache.outage, cache.read_at = None, self._clock.now()

    def _needs_audit(self, position: Position, holdings: Holdings, now: datetime) -> bool:
        if (coins := holdings.coins.get(position.pair)) is None or position.stage is not Stage.OPEN:
            return False
        overdue = elapsed(position.checked_at or EPOCH, AUDIT_EVERY, now)
        # Where a stop reserves nothing, another order can take its coins from under it.
        exposed = not (self._broker.rules(position.pair).stops_reserve or position.hands_off)
        taken = exposed and holdings.free_coins.get(position.pair, coins) < position.sellable_qty
        explained = as_expected(position, coins * position.side.sign + position.disputed_qty)
        return overdue or taken or not explained

    async def _check_listing(self, position: Position) -> None:
        try:
            rules = await self._broker.listing(position.pair)
        except OutcomeUnknown:
            return
        except Unavailable:
            rules = None
        if relisted(position, rules) != position:
            await self._executor.amend(position.id, partial(relisted, rules=rules))

    async def _book_funding(self, position: Position) -> None:
        # Without a confirmed stop, that stop may have closed it before the payment.
        if position.pair.perpetual and position.entry_fills and (position.protected or not position.active):
            now, payments = self._clock.now(), await self._broker.funding(position)
            await self._executor.amend(position.id, partial(funded, payments=payments, now=now))

    def _still_lost(self, position: Position, now: datetime) -> list[Order]:
        """However long the desk was down, a lost addition gets one more look, as does an ended position."""
        if not position.active:
            return lost_orders(position, position.closed_at or now)
        entries = (order for order in position.orders if order.lost and order.role is Role.ENTRY)
        recent = lost_orders(position, now)
        return recent + [o for o in entries if o not in recent and o.client_id not in self._sought]

    async def _seek_lost(self, position: Position) -> Position:
        now = self._clock.now()
        for lost in self._still_lost(position, now):
            # If an entry filled after all, its coins have no stop until it is found.
            with hurry(Priority.WATCHFUL) if lost.role is Role.ENTRY else nullcontext():
                report = await self._broker.look_up(lost)
            self._sought.add(lost.client_id)
            if report and report.filled:
                await self._executor.amend(position.id, partial(revived, lost=lost, report=report, now=now))
                await self._executor.sync(position.id)
            elif report and report.status not in FINAL:
                listed = await self._broker.open_orders(position.pair)
                await self.mismatches.check_orders(position.pair, listed)
        return await self._ledger.position(position.id) or position


def _paid_for(positions: list[Position]) -> frozenset[tuple[int, int]]:
    """The entries that have settled, each as its position's id and its index there."""
    entries = ((p.id, index, order) for p in positions for index, (_, order) in enumerate(p.entry_orders))
    return frozenset((key, index) for key, index, order in entries if order.settled)
