"""The broker for every live venue. It sends each order once and reports only what the exchange said."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from market.data.pacing import Priority, hurry
from market.errors import Unavailable, UserError
from market.pairs import ZERO, Pair, exact
from trading.broker import OrderRules, OutcomeUnknown, RequestRejected
from trading.model.order import FINAL, ExecutionReport, Fill, Order, OrderStatus, Role
from trading.venues.account import ExchangeAccount, trigger_of
from trading.venues.answers import Deferred, HalfReplaced, KeyRefused, Missing, PairRestricted, Unfit
from trading.venues.venue import Parsed

_STATUSES = {
    "open": OrderStatus.OPEN,
    "canceling": OrderStatus.OPEN,
    "closed": OrderStatus.FILLED,
    "canceled": OrderStatus.CANCELED,
    "expired": OrderStatus.EXPIRED,
    "rejected": OrderStatus.REJECTED,
}


class ExchangeBroker(ExchangeAccount):
    # Most venues show a fill a moment after their receipt, and the stop cannot be sized until then.
    pauses: tuple[float, ...] = (0, 0.05, 0.15, 0.4)

    def rules(self, pair: Pair) -> OrderRules:
        return self._venue.rules(pair)

    async def vet(self, pair: Pair) -> None:
        refused = f"{pair} cannot be traded live"
        try:
            with hurry(Priority.PATIENT):
                await self._admit(pair)
                await self._ask(self._venue.vet, pair)
        except KeyRefused:
            advice = f"Allow it to trade {'futures' if pair.perpetual else 'spot'} from this address"
            raise Unavailable(f"{refused}: the exchange refuses the key. {advice}") from None
        except (Unfit, PairRestricted, UserError) as error:
            raise Unavailable(f"{refused}: {str(error).rstrip('.')}") from None
        except OutcomeUnknown:  # the gates tell of an outage, and an entry makes these checks again
            return

    async def validate(self, order: Order) -> bool:
        """Has the exchange check the order without placing it. False where it has no such request."""
        with hurry(Priority.PATIENT):
            await self._load(order.pair)
            return await self._ask(self._venue.validate, order)

    async def place(self, order: Order) -> ExecutionReport:
        with hurry(Priority.PATIENT if order.role is Role.ENTRY else Priority.URGENT):
            try:
                if order.role is Role.ENTRY:
                    await self._admit(order.pair)
                    await self._ask(self._venue.prepare, order)
                else:
                    await self._load(order.pair)
            except (OutcomeUnknown, UserError) as error:  # the order itself has not been sent
                return ExecutionReport(OrderStatus.REJECTED, note=str(error), deferred=True)
            try:
                return await self._receipt(order, await self._ask(self._venue.place, order))
            except RequestRejected as refusal:
                return _rejection(refusal)

    async def replace(self, stop: Order, order: Order) -> tuple[ExecutionReport | None, ExecutionReport]:
        with hurry():
            try:
                await self._load(order.pair)
                ended, receipt = await self._ask(self._venue.replace, stop, order)
            except HalfReplaced as refusal:
                return ExecutionReport(OrderStatus.CANCELED, by_request=True), _rejection(refusal)
            except RequestRejected as refusal:
                return None, _rejection(refusal)
            filled = exact(ended["filled"] or 0)
            cancelled = ExecutionReport(OrderStatus.CANCELED, filled=filled, by_request=True)
            return cancelled, await self._receipt(order, receipt)

    async def amend(self, stop: Order, amendment: Order) -> ExecutionReport:
        def shows_it(report: ExecutionReport) -> bool:
            return (report.trigger, report.quantity) == (amendment.price, amendment.quantity)

        with hurry():
            try:
                await self._load(stop.pair)
                await self._ask(self._venue.amend, stop, amendment)
            except RequestRejected as refusal:
                return _rejection(refusal)
            waiting = ExecutionReport(OrderStatus.OPEN)
            if self._venue.amend_confirms or shows_it(await self._follow(stop, waiting, shows_it)):
                return ExecutionReport(OrderStatus.APPLIED)
        raise OutcomeUnknown("the exchange does not show the stop's new terms")

    async def look_up(self, order: Order) -> ExecutionReport | None:
        await self._load(order.pair)
        found = await self._find(order)
        return await self._ask(self._report, order, found) if found else None

    async def cancel(self, order: Order) -> ExecutionReport | None:
        with hurry():
            await self._load(order.pair)
            if order.exchange_id is None:
                if not (found := await self._find(order)):
                    return None
                order = replace(order, exchange_id=found["id"])
            try:
                ended, accepted = await self._ask(self._venue.cancel, order), True
            except Deferred:
                raise
            except RequestRejected as refusal:  # usually because it has just triggered or filled
                ended, accepted = await self._cancel_fired(order)
                waits = ended and (ended["status"] == "open" or self._venue.paused(ended))
                if waits and not isinstance(refusal, Missing):
                    raise  # the owner must hear that the close is held up
            try:
                report = await self._ask(self._report, order, ended) if ended else await self.look_up(order)
            except RequestRejected as refusal:  # of the look-up: the cancel itself may well have gone through
                raise OutcomeUnknown(str(refusal)) from None
            report = report and await self._follow(order, report)
            return report and replace(report, by_request=accepted and report.status is not OrderStatus.FILLED)

    async def _admit(self, pair: Pair) -> None:
        if pair.perpetual and not self._venue.perpetuals:
            raise Unfit(f"on {self.client.name} the desk trades only spot, where it can only buy")
        if not (pair.perpetual or self._venue.spot):
            raise Unfit(f"on {self.client.name} the desk trades only perpetuals")
        await self._load(pair)
        if pair.perpetual not in self._vetted:  # the list has no such pair, or the exchange was away at start
            await self._vet([pair])
        self._require_lasting_key()

    async def _receipt(self, order: Order, receipt: Parsed) -> ExecutionReport:
        if not receipt["id"]:
            raise OutcomeUnknown("the exchange's answer named no order")
        order = replace(order, exchange_id=receipt["id"])
        status = OrderStatus.OPEN if self._venue.receipt_confirms else OrderStatus.UNKNOWN
        report = ExecutionReport(status, receipt["id"])
        if receipt["status"]:
            with suppress(OutcomeUnknown):
                report = await self._ask(self._report, order, receipt)
        is_stop = order.role is Role.STOP
        return await self._follow(order, report, lambda seen: is_stop and seen.status is OrderStatus.OPEN)

    async def _find(self, order: Order) -> Parsed | None:
        try:
            return await self._ask(self._venue.find, order)
        except Missing:
            return None

    async def _cancel_fired(self, order: Order) -> tuple[Parsed | None, bool]:
        """Cancels what a triggered stop has left on the book.

        Gives the order as found, or None if it must be looked up again, and whether a cancel was accepted.
        """
        found, accepted = await self._find(order), False
        if not found or order.role is not Role.STOP or not (made := self._venue.fired(found)):
            return found, accepted
        for number in made:
            with suppress(RequestRejected):
                await self._ask(self.client.cancel_order, number, str(order.pair))
                accepted = True
        return None, accepted

    async def _follow(
        self, order: Order, report: ExecutionReport, enough: Callable[[ExecutionReport], bool] | None = None
    ) -> ExecutionReport:
        """Asks again for a moment, until the order is settled. What is known already is never lost."""
        with suppress(OutcomeUnknown):
            for pause in self.pauses:
                order = order.updated(report)
                fills_can_wait = not order.live and self.rules(order.pair).fills_wait
                if order.settled or fills_can_wait or (enough and enough(report)):
                    break
                await asyncio.sleep(pause)
                report = await self.look_up(order) or report
        return replace(report, fills=order.updated(report).fills)

    async def _report(self, order: Order, found: Parsed) -> ExecutionReport:
        """A stop that has triggered may trade under other ids. Its `parts` are then those orders."""
        is_stop, contract = order.role is Role.STOP, self._venue.contract(order.pair)
        if is_stop and self._venue.paused(found):
            return ExecutionReport(OrderStatus.PAUSED, found["id"])
        made = self._venue.fired(found) if is_stop else None
        parts = [found]
        if made is not None and made != [found["id"]]:
            parts = [await self.client.fetch_order(number, str(order.pair)) for number in made]
        statuses = [_STATUSES[part["status"]] for part in parts]
        filled = sum((exact(part["filled"] or 0) for part in parts), ZERO) * contract
        size = exact(found.get("amount") or 0) * contract if is_stop else ZERO
        if not parts or not FINAL.issuperset(statuses):
            status = OrderStatus.OPEN if made is None else OrderStatus.TRIGGERED
        elif filled >= (size or order.quantity):
            status = OrderStatus.FILLED
        elif statuses[-1] is OrderStatus.FILLED or (statuses[-1] is OrderStatus.CANCELED and not is_stop):
            status = OrderStatus.EXPIRED  # venues have many words for an immediate order that ran out of book
        else:
            status = statuses[-1]
        fills: list[Fill] = []
        if filled > order.filled:
            with suppress(OutcomeUnknown):  # the status is worth having even while the trade list is away
                for part in parts:
                    trades = await self._ask(self._venue.fills, order.pair, part) if part["filled"] else []
                    fills += await self._fills(order.pair, trades, part["timestamp"])
        trigger = trigger_of(found) if size else None
        quantity = size or None
        return ExecutionReport(status, found["id"], filled, tuple(fills), trigger=trigger, quantity=quantity)


def _rejection(refusal: RequestRejected) -> ExecutionReport:
    return ExecutionReport(OrderStatus.REJECTED, note=str(refusal), deferred=isinstance(refusal, Deferred))
