"""Carries out the planner's actions for one position, under its lock. It writes, then sends."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from decimal import Decimal
from typing import cast

from market.clock import Clock
from market.data.feed import Feed
from market.data.pacing import Priority, hurry
from market.errors import Unavailable
from market.text import sanitize
from trading.account import AccountTrade
from trading.broker import Broker, Ledger, OutcomeUnknown, RequestRejected
from trading.execution.actions import Amend, Audit, Cancel, Context, Place, Replace
from trading.execution.bookkeeping import at_last_stop, reported
from trading.execution.order_planner import next_action
from trading.execution.reconciliation.audit import (
    FEE_SIZED,
    AccountView,
    as_expected,
    audited,
    outside_sales,
    without_leftovers,
)
from trading.execution.wanted_orders import STOP_ATTEMPTS, OrderTerms, refusals
from trading.execution.wording import notices
from trading.model.order import ExecutionReport, Order, OrderStatus, Role, client_id_after
from trading.model.position import Position

log = logging.getLogger(__name__)

STOP_CHECK = timedelta(seconds=5)  # how often a resting stop is looked for
_EVIDENCE_LIFE = timedelta(seconds=10)  # how long the coins count as verified
_PRICE_WAIT = 2  # seconds, as a stop is missing meanwhile
_MOST_ACTIONS = 32
_TRIES = 2  # of one request; the executor comes back for more
_MOST_NAMED = 20  # orders in the trade list whose client id is asked for


@dataclass
class PositionSync:
    """What is learned is committed together with the next intent, so each request costs one commit."""

    broker: Broker
    ledger: Ledger
    feed: Feed
    clock: Clock
    position: Position
    stop_seen_at: datetime | None = None  # when the exchange last listed its stop, if this process saw that
    unanswered: str = ""  # the cause, if any request went without an answer
    priority: Priority = Priority.URGENT
    note: str = ""  # for the audit trail, with the next commit
    _verified_at: datetime | None = None
    _audited_at: datetime | None = None
    _saved: Position = field(init=False)

    def __post_init__(self) -> None:
        self._saved = self.position

    @property
    def context(self) -> Context:
        pair, now = self.position.pair, self.clock.now()
        rules, quote = self.broker.rules(pair), self.feed.last_quote(pair)
        fresh = self._verified_at is not None and now - self._verified_at < _EVIDENCE_LIFE
        verified = fresh or not rules.shared
        return Context(quote, now, rules, verified, self._audited_at, answering=not self.unanswered)

    @property
    def price(self) -> Decimal:
        """For valuing coins that have left. Without a quote, they count as stopped out."""
        quote = self.feed.last_quote(self.position.pair)
        return quote.mark if quote else self.position.exits.stop

    async def save(self) -> None:
        """The position, its audit rows and its notices commit together."""
        if (since := self._unprotected_since()) != self.position.unprotected_since:
            self.position = replace(self.position, unprotected_since=since)
        if self.position != self._saved or self.note:
            await self.ledger.save(self.position, *notices(self._saved, self.position), note=self.note)
            self._saved, self.note = self.position, ""

    def _unprotected_since(self) -> datetime | None:
        position, now = self.position, self.clock.now()
        if not position.active or position.protected:
            return None
        # A stop that was found gone may have been gone since the check before.
        last = position.last_rested
        found_gone = self._saved.owner_orders or (last and (last.dropped or last.missing_since))
        last_seen = max(self.stop_seen_at or now - STOP_CHECK, now - 2 * STOP_CHECK)
        # Our cancel hides that from the checks, until it is answered.
        hidden = last and last.cancelling and self.unanswered
        return min(position.unprotected_since or now, last_seen if found_gone or hidden else now)

    async def advance(self, owner_waits: Callable[[], bool]) -> None:
        """Brings the orders into line with what is wanted, as far as that can be done now."""
        tried, cancelled = Counter[object](), set[str]()
        for _ in range(_MOST_ACTIONS):
            action = next_action(self.position, self.context)
            if isinstance(action, Position):
                # Each target can take Kraken 20 s, and a close must not queue behind a ladder of them.
                if action.taking_target and not self.position.pending_sale and owner_waits():
                    return
                self.position = action
                continue
            kind = type(action), getattr(action, "role", None)
            tried[kind] += 1
            if action is None or (self.unanswered and tried[kind] > _TRIES):
                return
            match action:
                case Place(role, terms):
                    await self.place(await self.record(role, terms))
                    # If a second copy has made this sale too, the stop now covers the owner's coins.
                    if role is Role.EXIT and not self.position.selling_all and self.position.owner_qty != 0:
                        await self._audit_if_shared()
                case Replace(stop, role, terms):
                    await self._replace(stop, role, terms)
                case Amend(stop, terms):
                    await self._amend(stop, terms)
                case Cancel(order) if order.client_id in cancelled:
                    return
                case Cancel(order):
                    cancelled.add(order.client_id)
                    await self.cancel(order)
                case Audit() if tried[kind] > _TRIES:
                    return
                case Audit():
                    if await self.audit() is None and not self.context.verified:
                        return

    async def record(
        self, role: Role, terms: OrderTerms, replaces: Order | None = None, key: str = ""
    ) -> Order:
        """Commits a new order, which may then be sent."""
        if role is Role.STOP and refusals(self.position, role) == 1:
            await self.save()  # the next attempt takes the refused one's place, so the owner hears of it now
        position, reason = self.position, None
        if role in (Role.STOP, Role.AMEND):
            reason = position.exits.stop_reason
        elif role is Role.EXIT and position.pending_sale:
            reason = position.pending_sale.reason
        order = replace(
            position.new_order(role, terms.quantity, terms.price, self.clock.now(), key),
            limit=terms.limit,
            reason=reason,
            replaces=replaces.client_id if replaces else None,
            earlier_refusals=refusals(position, role),
        )
        if role is Role.STOP:
            order = self._with_stop_id(order)
        self._book(order)
        await self.save()
        return order

    async def place(self, order: Order) -> None:
        with self._request(order):
            self._book_report(order, await self.broker.place(order))
        if order.role is Role.STOP and refusals(self.position, Role.STOP) >= STOP_ATTEMPTS:
            await self._excuse_if_outside_band(self.position.order(order.client_id))
        await self._follow(order)

    async def cancel(self, order: Order) -> None:
        # Written first: if the database is failing, no stop is taken away that could not be replaced.
        self._book(replace(order, withdrawn=True, cancelling=True))
        await self.save()
        with self._request(order):
            try:
                report = await self.broker.cancel(order)
            except RequestRejected:
                self._book(order)
                raise
            if report and not report.by_request:  # it had ended already, and not by our doing
                self._book(order)
            self._book_report(order, report)
        await self._follow(order)

    async def look_up(self) -> bool:
        """Asks about every order that is not settled. False if one went without an answer."""
        orders = [order for order in self.position.unsettled if order.role is not Role.AMEND]
        return all([await self._look_up(order) for order in orders])

    async def audit(self) -> AccountView | None:
        """Books what the account shows and the books lack. None if it could not be read."""
        for _ in range(_TRIES):
            before, seen = self.position, await self._read_account()
            if seen is None:
                break
            position, seen = without_leftovers(before, seen)
            if await self._owner_order_changed(seen):
                continue
            # Asked last: if our own stop has filled meanwhile, that is the explanation.
            if not await self.look_up():
                break
            if self.position == before:
                self.position = audited(position, seen)
                self._audited_at, self._verified_at = seen.at, self.clock.now()
                return seen
        if self.position.pair.perpetual and self.position.quiet:  # its orders can only reduce it
            self._verified_at = self.clock.now()
        return None

    async def _read_account(self) -> AccountView | None:
        """Reads orders, balance, then trades, so an order that fills meanwhile is seen twice, not missed."""
        position, pair = self.position, self.position.pair
        with self._request():
            orders = await self.broker.open_orders(pair)
            at, coins = self.clock.now(), (await self.broker.holdings([pair])).coins.get(pair)
            if coins is None:
                raise OutcomeUnknown(f"the exchange shows no balance of {pair.base}")
            view = AccountView(at, self.price, coins * position.side.sign, orders, None)
            needs_trades = position.stop_taken or position.owner_qty is None  # the balance alone can mislead
            if not (needs_trades or position.hands_off) and as_expected(position, view.coins):
                return replace(view, trades=())
            with self._request():
                return replace(view, trades=await self._unbooked_trades())
            # The trade list is away. The balance will do, unless the owner's coins could be taken for ours.
            return None if needs_trades and view.coins > position.expected_qty * (1 + FEE_SIZED) else view
        return None

    async def _owner_order_changed(self, seen: AccountView) -> bool:
        """If it filled just after it was listed, its sale would be taken for one of the owner's own coins."""
        theirs = self.position.owner_orders
        if not (theirs and outside_sales(self.position, seen.trades or ())):
            return False
        with self._request():
            then, now = (
                {order.exchange_id: order.quantity for order in listed if order.exchange_id in theirs.ids}
                for listed in (seen.orders, await self.broker.open_orders(self.position.pair))
            )
            return then != now
        return True

    async def _unbooked_trades(self) -> list[AccountTrade]:
        position, pair = self.position, self.position.pair
        since = position.last_checked
        trades = await self.broker.trades(pair, since)
        booked = await self.ledger.booked(pair, since)
        booked |= {fill.trade_id for fill in position.fills}
        trades = [trade for trade in trades if trade.fill.trade_id not in booked]
        client_ids: dict[str | None, str | None] = {o.exchange_id: o.client_id for o in position.orders}
        unknown = list(dict.fromkeys(trade.order_id for trade in trades if trade.order_id not in client_ids))
        for order_id in unknown[-_MOST_NAMED:]:
            client_ids[order_id] = await self.broker.client_id_of(pair, order_id)
        return [replace(trade, client_id=client_ids.get(trade.order_id)) for trade in trades]

    async def _audit_if_shared(self) -> None:
        if self.context.rules.shared and self.position.quiet:
            await self.save()  # the audit can take seconds on Kraken, and the sale is news now
            await self.audit()

    async def _replace(self, stop: Order, role: Role, terms: OrderTerms) -> None:
        self._book(replace(stop, withdrawn=True, cancelling=True))
        order = await self.record(role, terms, replaces=stop)
        with self._request(order):
            ended, report = await self.broker.replace(stop, order)
            self._book_report(order, report)
            if ended:
                self._book_report(stop, ended)
            else:
                self._book(stop)
        await self._follow(order)
        await self._after_move(stop, order)

    async def _amend(self, stop: Order, terms: OrderTerms) -> None:
        # An amendment succeeds whatever the stop's size, so another copy may have made this sale already.
        if terms.quantity < stop.remaining and not self.context.verified:
            before = self.position
            if not await self._look_up(stop) or self.position != before:
                return
        amendment = await self.record(Role.AMEND, terms, replaces=stop)
        with self._request(amendment):
            self._book_report(amendment, await self.broker.amend(stop, amendment))
        await self._after_move(stop, amendment)

    async def _after_move(self, stop: Order, attempt: Order) -> None:
        """A move that failed because the stop had just ended is no refusal."""
        stop, attempt = (self.position.order(order.client_id) for order in (stop, attempt))
        if stop.live and (attempt.refused or attempt.unconfirmed or stop.unconfirmed):
            await self._look_up(stop)
            if attempt.refused and not self.position.order(stop.client_id).resting:
                self._book(replace(attempt, deferred=True))
        if self.position.order(attempt.client_id).status is OrderStatus.APPLIED:
            self._verified_at = self.clock.now()  # our stop was there, so what it has freed is ours

    async def _excuse_if_outside_band(self, stop: Order) -> None:
        """If our price was out of date, a stop at the band's edge can still be had, so nothing is closed."""
        rules = self.position.instrument
        if stop.refused and rules.band:
            with suppress(Unavailable, TimeoutError):
                async with asyncio.timeout(_PRICE_WAIT):
                    quote = await self.feed.quote(stop.pair)
                if stop.price < rules.lowest_stop(quote.mark):
                    self._book(replace(stop, deferred=True))

    async def _follow(self, order: Order) -> None:
        """A reply that is lost, or is only a receipt, is followed at once by a look-up."""
        order = self.position.order(order.client_id)
        fills_can_wait = not order.live and self.context.rules.fills_wait
        if not (order.settled or fills_can_wait or (order.role is Role.STOP and order.resting)):
            await self._look_up(order)

    async def _look_up(self, order: Order) -> bool:
        with self._request(order):
            self._book_report(order, await self.broker.look_up(self.position.order(order.client_id)))
            return True
        if order.role is Role.ENTRY:  # only an unbroken run of denials shows that it never arrived
            self._book(replace(self.position.order(order.client_id), missing_since=None))
        return False

    def _book(self, order: Order) -> None:
        self.position = self.position.with_order(order)

    def _book_report(self, sent: Order, report: ExecutionReport | None) -> None:
        order, now = self.position.order(sent.client_id), self.clock.now()
        if report is None:
            if order.missing_since is None:  # an audit from before the denial is no second witness
                self._audited_at = None
            self._book(order.missed(now))
            return
        self.position = reported(self.position, order, report, now)
        after = self.position.order(order.client_id)
        if order.role is Role.STOP and order.rested and order.live and not after.live and not after.released:
            seen_at = max(self.stop_seen_at or order.created_at, order.created_at)
            self.position = replace(self.position, stop_seen_at=seen_at)
        if report.deferred:
            self.unanswered = after.note
        if after.refused and after.role in (Role.STOP, Role.AMEND):
            self._verified_at = None
            if after.price == self.position.exits.stop:  # a failed move leaves the old stop
                self.position = at_last_stop(self.position)
        elif after.refused and not self.position.selling_all:  # the stop may have freed too few coins
            self._verified_at = None
        if report.by_request:
            self._verified_at = now  # our stop was there, so the coins that it held are ours

    def _request(self, order: Order | None = None) -> AbstractContextManager[None, bool]:
        """`OutcomeUnknown` ends the block and is noted, not raised. The cast tells mypy so."""
        return cast("AbstractContextManager[None, bool]", self._noting_no_answer(order))

    @contextmanager
    def _noting_no_answer(self, order: Order | None) -> Iterator[None]:
        try:
            with hurry(self.priority):
                yield
        except OutcomeUnknown as error:
            self.unanswered = sanitize(str(error), 160) or "no answer"
            if order and order.role is not Role.AMEND:
                self._verified_at = None
            what = order.role if order else "account"
            log.warning("#%d %s %s: %s", self.position.id, self.position.pair, what, self.unanswered)

    def _with_stop_id(self, stop: Order) -> Order:
        """Until the exchange takes one, every attempt has the same id, so that two can never rest."""
        taken = {order.client_id for order in self.position.orders if order.exchange_id or order.fills}
        earlier = (order for order in self.position.stops[::-1] if order.client_id in taken)
        key = client_id_after(next(earlier, self.position.orders[0]).client_id)
        while key in taken:
            key = client_id_after(key)
        twin_until = None
        for attempt in self.position.stops:
            if attempt.client_id == key and not attempt.replaces:
                life = self.broker.rules(stop.pair).stop_life
                twin_until = attempt.created_at + life if attempt.lost else attempt.twin_until
        return replace(stop, client_id=key, twin_until=twin_until)
