"""Decides when each position is synced or audited, one task at a time. Every order goes through here."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial
from weakref import WeakValueDictionary

from market.clock import EPOCH, Clock
from market.data.feed import Feed
from market.data.pacing import Priority, hurry
from market.pairs import ZERO, Instrument, Pair, Quote, Side
from trading.account import Listing
from trading.broker import Broker, Ledger, OutcomeUnknown
from trading.execution.alarm import Alarm
from trading.execution.bookkeeping import adopting
from trading.execution.order_planner import next_action
from trading.execution.reconciliation import decisions
from trading.execution.reconciliation.account_cache import AccountCache, Outage, elapsed
from trading.execution.reconciliation.owner_orders import successors
from trading.execution.reconciliation.questions import Resolution
from trading.execution.stop_placement import twins
from trading.execution.sync import STOP_CHECK, PositionSync
from trading.execution.wanted_orders import OrderTerms
from trading.model.order import FINAL, OpenOrder, Order, OrderStatus, Role, is_ours
from trading.model.position import ABOUT_FILLS, Discrepancy, Entry, Position, Source

ROUTINE_LOOK_UPS = 5  # in one check, of the stops that the exchange no longer lists
_TICK = timedelta(seconds=1)  # between cycles, and between look-ups, as prices can stream much faster
_UNPROTECTED_RETRY = timedelta(seconds=3)  # the longest wait between tries while there is no stop
_STALLED_AFTER = timedelta(minutes=1)
_FIRST_AUDIT_WAIT, _LONGEST_AUDIT_WAIT = timedelta(seconds=2), timedelta(seconds=20)  # while `hands_off`
_AUDIT_ONCE_ASKED = timedelta(minutes=2)

Claim = Callable[[], Awaitable[bool]]
Change = Callable[[Position], Position]
Work = Callable[[PositionSync], Awaitable[None]]


async def together(*jobs: Awaitable[object]) -> None:
    """One that fails never holds up the others. Its error is raised once all have ended."""
    for outcome in await asyncio.gather(*jobs, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome


def _audit_priority(position: Position) -> Priority:
    """A routine audit can wait minutes on Kraken: too long while a stop is missing or a question is due."""
    question_due = position.disputed_qty and not position.discrepancy
    return Priority.WATCHFUL if question_due or not position.protected else Priority.ROUTINE


class Executor:
    def __init__(self, broker: Broker, ledger: Ledger, feed: Feed, clock: Clock) -> None:
        self.broker, self.cache = broker, AccountCache()
        self._ledger, self._feed, self._clock = ledger, feed, clock
        self._alarm = Alarm(ledger)
        self._locks: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()
        self._looked_up: dict[int, datetime] = {}
        self._stop_seen: dict[int, datetime] = {}
        self._checking, self._checked_at = False, EPOCH
        self._auditing: set[tuple[int, Priority]] = set()
        self._waiting: dict[Work, int] = {}  # the owner's changes that wait for a position's lock
        self._halted = False

    async def enter(
        self,
        position_id: int,
        source: Source,
        entry: Entry,
        instrument: Instrument,
        claim: Claim,
        key: str = "",
    ) -> Position | None:
        """Opens the position, or adds to it if it is open. `key` is the order's client id.

        `claim` uses up the approval, in the transaction that records the order. None if that fails, or
        if the position has ended or is busy.
        """
        async with self._lock(position_id):
            sync = self._new_sync(await self._with_entry(position_id, source, entry, instrument))
            async with self._ledger.transaction():
                if not await self._may_enter(position_id, claim):
                    return None
                terms = OrderTerms(entry.sizing.quantity, entry.sizing.limit_price)
                order = await sync.record(Role.ENTRY, terms, key=key)
            self.cache.traded.add(instrument.pair)
            await sync.place(order)
            self._mark_looked_up(position_id)
            return await self._finish(sync)

    async def adopt(
        self, position_id: int, entry: Entry, instrument: Instrument, claim: Claim, paid: Decimal
    ) -> Position | None:
        """Like `enter`, for coins that the owner has just been seen to hold, at a cost of `paid` each."""
        async with self._lock(position_id):
            sync = self._new_sync(await self._with_entry(position_id, Source.ADOPTED, entry, instrument))
            async with self._ledger.transaction():
                if not await self._may_enter(position_id, claim):
                    return None
                sync.position = adopting(sync.position, paid, self._clock.now())
                await sync.save()
            self.cache.traded.add(instrument.pair)
            self.cache.foreign.pop(instrument.pair, None)
            self._mark_looked_up(position_id)
            return await self._finish(sync)

    async def _with_entry(self, key: int, source: Source, entry: Entry, instrument: Instrument) -> Position:
        if position := await self._ledger.position(key):
            return replace(position, entries=(*position.entries, entry))
        position = Position.opening(key, source, entry, instrument, self._clock.now())
        if reading := self.cache.owner_coins.pop(position.pair, None):
            coins, read_at = reading
            return replace(position, owner_qty=max(ZERO, coins * position.side.sign), checked_at=read_at)
        return position

    async def _may_enter(self, position_id: int, claim: Claim) -> bool:
        stored = await self._ledger.position(position_id)
        return not self._halted and (stored is None or stored.takes_entries) and await claim()

    async def change(self, position_id: int, change: Change, note: str = "") -> Position | None:
        """Changes what is wanted of an active position, and acts on it. None if there is no such position.

        `note` goes into the audit trail, in the same commit.
        """

        async def work(sync: PositionSync) -> None:
            del self._waiting[work]
            sync.position, sync.note = change(sync.position), note
            await self._refresh(sync)

        self._waiting[work] = position_id
        try:
            return await self._work(position_id, work)
        finally:
            self._waiting.pop(work, None)

    async def amend(self, position_id: int, change: Change, note: str = "") -> None:
        """Changes the books alone, of a position that may have ended. The next cycle acts on it."""
        async with self._lock(position_id):
            if position := await self._ledger.position(position_id):
                sync = self._new_sync(position)
                sync.position, sync.note = change(position), note
                await sync.save()

    async def on_price(self, pair: Pair, quote: Quote) -> None:
        """Acts on what the quote calls for. Past a stop, it first asks whether that stop has filled."""
        for position in await self._ledger.active():
            if position.pair != pair:
                continue
            action = next_action(position, self._new_sync(position).context)
            at_stop = position.side.is_stopped(quote.mark, position.exits.stop)
            if isinstance(action, Position) and not at_stop:
                # A sale is worth a try even while the exchange is failing. A trail can wait.
                if action.pending_sale != position.pending_sale or position.id not in self.cache.outages:
                    await self._work(position.id, self._refresh)
            elif (at_stop or action) and self._may_request(position, at_once=isinstance(action, Position)):
                await self.sync(position.id)

    async def guard(self) -> None:
        """One cycle. It may overlap the last, and then leaves alone whatever that is still busy with."""
        await together(self._alarm.check(self._clock.now()), self._cycle())
        await self._alarm.check(self._clock.now())

    async def sync(self, position_id: int) -> None:
        """Looks up a position's orders, and acts on what it finds."""
        await self._work(position_id, self._look_up)

    async def audit(self, position_id: int, priority: Priority = Priority.ROUTINE) -> bool:
        """Compares a position with the account. It reads outside the lock, so that no exit waits for it."""
        before = await self._ledger.position(position_id)
        if before is None or not before.active or (position_id, priority) in self._auditing:
            return False
        reader = replace(self._new_sync(before), priority=priority)
        self._auditing.add((position_id, priority))
        try:
            done = await reader.audit() is not None
        finally:
            self._auditing.remove((position_id, priority))
        self._mark_looked_up(position_id)

        async def work(sync: PositionSync) -> None:
            nonlocal done
            done &= sync.position == before
            sync.unanswered = reader.unanswered
            if sync.position == before:
                sync.position = reader.position

        await self._work(position_id, work)
        return done

    async def answer(self, position_id: int, discrepancy: Discrepancy, answer: Resolution) -> None:
        """The owner's answer to a question about a position."""
        work = partial(decisions.answer, discrepancy=discrepancy, resolution=answer)
        if discrepancy in ABOUT_FILLS or not await self._work(position_id, work):
            checked = partial(decisions.checked, discrepancy=discrepancy)
            await self.amend(position_id, checked, decisions.note(answer))

    async def write_off(self, position_id: int) -> Position | None:
        """Takes a position out of the books, with its stop, and sells nothing."""

        async def work(sync: PositionSync) -> None:
            await self._look_up(sync)
            await decisions.write_off(sync)

        return await self._work(position_id, work)

    async def cancel_unwanted(self, pair: Pair, listed: OpenOrder, position_id: int | None = None) -> None:
        """An order of ours that no position wants: one that the books gave up, or have never seen."""
        key, side = listed.client_id or "", Side.SHORT if listed.buys else Side.LONG
        order = Order(key, pair, side, Role.STOP, listed.quantity, listed.trigger or ZERO, self._clock.now())
        async with self._lock(position_id or 0):  # no position has the id 0
            if position_id and (position := await self._ledger.position(position_id)):
                order = position.order(key)
                if order.live or (position.active and order.failed):  # an audit takes that one back
                    return
            order = replace(order, status=OrderStatus.OPEN, exchange_id=listed.exchange_id)
            report = await self.broker.cancel(order)
        if report and report.status not in FINAL:
            raise OutcomeUnknown("the exchange still shows the order")

    async def halt(self) -> None:
        """Waits for the work in hand and starts no more, so that a shutdown never falls between two stops."""
        self._halted = True
        for lock in list(self._locks.values()):
            async with lock:
                pass

    async def _cycle(self) -> None:
        """Works on the positions that need it, and checks that the others' stops are still there."""
        idle = {p.id: p for p in await self._ledger.active() if not self._lock(p.id).locked()}
        due = [p for p in idle.values() if self._needs_work(p) and self._may_request(p, at_once=True)]
        synced = {position.id for position in due if not position.hands_off}  # an audit may have to queue
        others = [position for position in idle.values() if position.id not in synced]
        others.sort(key=lambda position: self._looked_up.get(position.id, EPOCH))
        await together(
            *(self.audit(p.id, _audit_priority(p)) if p.hands_off else self.sync(p.id) for p in due),
            self._check_stops([position for position in others if position.protected]),
        )

    async def _check_stops(self, positions: list[Position]) -> None:
        """Outside the locks, so that an exit never waits behind it."""
        due = elapsed(self._checked_at, STOP_CHECK - _TICK / 2, self._clock.now())
        if self._checking or not (positions and due):
            return
        self._checking, self._checked_at = True, self._clock.now()
        listed: Listing = {}
        try:
            with suppress(OutcomeUnknown), hurry(Priority.WATCHFUL):  # the look-ups will tell why
                listed = await self.broker.open_stops({position.pair for position in positions})
        finally:
            self._checking = False
        answering = (p for p in positions if p.pair in listed or p.id not in self.cache.outages)
        suspect = [p for p in answering if not self._as_booked(p, listed.get(p.pair, ()))]
        confirmed = (p for p in positions if p.pair in listed and p not in suspect)
        self._stop_seen |= {position.id: self._checked_at for position in confirmed}
        await together(*(self._recheck(p, listed.get(p.pair)) for p in suspect[:ROUTINE_LOOK_UPS]))

    def _as_booked(self, position: Position, listed: Sequence[OpenOrder]) -> bool:
        terms = {(order.exchange_id, order.trigger, order.quantity) for order in listed if not order.paused}
        ours = {(stop.exchange_id, stop.price, stop.remaining) for stop in position.live(Role.STOP)}
        theirs = position.owner_orders.listed if position.owner_orders else ()
        expected = ours | {(order.exchange_id, order.trigger, order.quantity) for order in theirs}
        return expected <= terms and not self._has_unknown_orders(position, listed)

    def _has_unknown_orders(self, position: Position, listed: Sequence[OpenOrder]) -> bool:
        """A second stop of ours, or the owner's own just after they cancelled one."""
        known = {order.exchange_id for order in position.orders}
        unrelated = position.unrelated_orders
        others = [o for o in listed if o.exchange_id not in known and o.client_id not in unrelated]
        instead = not position.owner_orders and successors(position, others, self._clock.now())
        return bool(instead) or any(is_ours(order.client_id) for order in others)

    async def _recheck(self, position: Position, listed: Sequence[OpenOrder] | None) -> None:
        """The list may be older than the books, or cut short, so a look-up decides."""
        self._mark_looked_up(position.id)
        for twin in twins(listed or ()):
            with suppress(OutcomeUnknown):
                await self.cancel_unwanted(position.pair, twin)
        needs_audit = self._has_unknown_orders(position, listed or ()) or position.owner_orders is not None
        changed = needs_audit
        for stop in () if needs_audit else position.live(Role.STOP):
            try:
                with hurry(Priority.WATCHFUL if listed is None else Priority.URGENT):
                    report = await self.broker.look_up(stop)
            except OutcomeUnknown as error:
                self._track_outage(position.id, str(error) or "no answer")
                if listed is not None and all(order.exchange_id != stop.exchange_id for order in listed):
                    await self._mark_missing(position, stop)
                return
            changed |= report is None or stop.updated(report) != stop
        if changed and await self._ledger.position(position.id) == position:
            await (self.audit(position.id, Priority.URGENT) if needs_audit else self.sync(position.id))

    async def _mark_missing(self, position: Position, stop: Order) -> None:
        """Unless the position has changed meanwhile."""
        missed = position.with_order(stop.missed(self._clock.now()))
        await self.amend(position.id, lambda current: missed if current == position else current)

    async def _refresh(self, sync: PositionSync) -> None:
        """Its stop may have gone while we were down, or its last order or move may be unsettled."""
        position = sync.position
        stale = position.id not in self._looked_up or not position.quiet or len(position.unsettled) > 1
        if stale or position.id in self.cache.outages:  # only an answer ends one
            await sync.save()
            await self._look_up(sync)

    async def _work(self, position_id: int, work: Work) -> Position | None:
        async with self._lock(position_id):
            position = await self._ledger.position(position_id)
            if position is None or not position.active:
                return None
            if self._halted:
                return position
            await work(sync := self._new_sync(position))
            return await self._finish(sync)

    async def _finish(self, sync: PositionSync) -> Position:
        await sync.advance(lambda: sync.position.id in self._waiting.values())
        now, position = self._clock.now(), sync.position
        outage = self._track_outage(position.id, sync.unanswered if position.active else "")
        stalled = outage is not None and position.stalled
        if outage and not stalled and now - outage.since >= _STALLED_AFTER:
            stalled = not self.cache.exchange_outage(await self._ledger.active())
        sync.position = replace(position, stalled=stalled)
        await sync.save()
        if not position.active:
            self._looked_up.pop(position.id, None)
            self._stop_seen.pop(position.id, None)
        return sync.position

    def _needs_work(self, position: Position) -> bool:
        if position.id not in self._looked_up or position.id in self.cache.outages:
            return True
        waiting = position.disputed_qty or (position.owner_orders and not position.owner_orders.trigger)
        in_order = position.quiet and not (position.breached_at or waiting)
        return not in_order or next_action(position, self._new_sync(position).context) is not None

    def _may_request(self, position: Position, *, at_once: bool) -> bool:
        now, looked_up = self._clock.now(), self._looked_up.get(position.id, EPOCH)
        if position.hands_off:  # the longer a question stands, the less likely the account is to answer it
            since, wait = position.disputed_since, _LONGEST_AUDIT_WAIT
            if since:
                wait = min(max((now - since) / 4, _FIRST_AUDIT_WAIT), _LONGEST_AUDIT_WAIT)
            asked = since and position.discrepancy and position.quiet  # reconciliation notices any change
            return elapsed(looked_up, _AUDIT_ONCE_ASKED if asked else wait, now)
        rules = self.broker.rules(position.pair)
        denied = [order.created_at for order in position.live(Role.EXIT) if order.missing_since]
        if denied and rules.fills_wait and not elapsed(max(denied), rules.sale_life, now):
            return False  # calls are scarce, and a denial means nothing while the sale can still arrive
        if outage := self.cache.outages.get(position.id):
            urgent = not position.protected and elapsed(outage.last, _UNPROTECTED_RETRY, now)
            return urgent or outage.may_retry(now)
        unlisted = [order.ended_at or now for order in position.unsettled if not order.live]
        if unlisted and position.protected:  # the later the fills are, the less often they are asked for
            wait = min(2 * (looked_up - max(unlisted)) + _TICK, rules.fills_wait)
            if not elapsed(looked_up, wait, now):
                return False
        return at_once or elapsed(looked_up, _TICK, now)

    async def _look_up(self, sync: PositionSync) -> None:
        self._mark_looked_up(sync.position.id)
        await sync.look_up()

    def _mark_looked_up(self, position_id: int) -> None:
        self._looked_up[position_id] = self._clock.now()

    def _track_outage(self, position_id: int, unanswered: str) -> Outage | None:
        """`unanswered` is the cause of a request without an answer. Empty, it ends the outage."""
        earlier = self.cache.outages.pop(position_id, None)
        if unanswered:
            self.cache.outages[position_id] = Outage.after(earlier, unanswered, self._clock.now())
        return self.cache.outages.get(position_id)

    def _lock(self, position_id: int) -> asyncio.Lock:
        return self._locks.setdefault(position_id, asyncio.Lock())

    def _new_sync(self, position: Position) -> PositionSync:
        seen_at = self._stop_seen.get(position.id)
        return PositionSync(self.broker, self._ledger, self._feed, self._clock, position, seen_at)
