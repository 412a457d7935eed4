"""The broker for every live venue. It sends each order once and reports only what the exchange said."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, TypeVar

from market.clock import Clock, from_ms, to_ms
from market.errors import Mistake, Unavailable
from market.exchange import Client, load_markets
from market.feed import Feed
from market.pacing import hurry
from market.pairs import Pair, exact
from trading.account import Funding, Holdings, Resting, Trade
from trading.broker import Unanswered
from trading.orders import FINAL, Fill, Order, Report, Role, State
from trading.positions import Position
from trading.values import ZERO
from trading.venues.answers import KeyRefused, Missing, Refused, Unfit, ask
from trading.venues.venue import Parsed, Venue

T = TypeVar("T")

_STATES = {
    "open": State.OPEN,
    "canceling": State.OPEN,
    "closed": State.FILLED,
    "canceled": State.CANCELED,
    "expired": State.EXPIRED,
    "rejected": State.REJECTED,
}
_MOMENT = timedelta(seconds=2)


class ExchangeBroker:
    # Most venues show a fill a moment after their receipt, and the stop cannot be sized until then.
    pauses: tuple[float, ...] = (0, 0.05, 0.15, 0.4)

    def __init__(self, venue: Venue, feed: Feed, clock: Clock, markets: Client) -> None:
        self.client: Client = venue.client
        self._venue, self._feed, self._clock, self._markets = venue, feed, clock, markets
        self._vetted = False

    async def close(self) -> None:
        await self.client.close()

    async def check(self, pairs: Collection[Pair]) -> list[str]:
        """The start-up checks, and what they found. A `Mistake` says what to fix. It changes nothing."""
        try:
            await self._ask(self.client.load_time_difference)
            key = await self._vet(pairs)
            cash = (await self.holdings(pairs)).free_cash
        except KeyRefused:
            raise Mistake(
                f"VETODESK_EXCHANGE_KEY: {self.client.name} refuses the key. Check the key, its secret, its "
                "permissions, the addresses that it allows, and VETODESK_EXCHANGE_TESTNET."
            ) from None
        wallets = {
            "Perpetuals" if p.perpetual else "Spot": f"{cash.get(p, ZERO):,.2f} {p.quote}" for p in pairs
        }
        return [key, *(f"{name}: {free} free" for name, free in wallets.items())]

    async def _vet(self, pairs: Collection[Pair]) -> str:
        try:
            key = await self._ask(self._venue.key, pairs)
        except Unfit as unfit:
            raise Mistake(f"{self.client.name}: {unfit}.") from None
        if key and key.withdraws:
            raise Mistake(
                "VETODESK_EXCHANGE_KEY: this key can withdraw. Make one that can only read and trade."
            )
        if key and not key.trades:
            raise Mistake(
                "VETODESK_EXCHANGE_KEY: this key may not trade these pairs. Allow it to read and trade."
            )
        self._vetted = True
        return "The key can trade and cannot withdraw" if key else "The test account accepts the key"

    async def place(self, order: Order) -> Report:
        with hurry():
            try:
                await self._load(order.pair)
                if order.role is Role.ENTRY:
                    await self._admit(order.pair)
            except (Unanswered, Mistake) as error:  # the order itself has not been sent
                return Report(State.REJECTED, note=str(error))
            try:
                receipt = await self._ask(self._send, order)
            except Refused as refusal:
                return Report(State.REJECTED, note=str(refusal))
            if not receipt["id"]:
                raise Unanswered("the exchange's answer named no order")
            order = replace(order, exchange_id=receipt["id"])
            resting = order.role is Role.STOP
            report = Report(State.OPEN if self._venue.receipt_confirms else State.UNKNOWN, receipt["id"])
            if receipt["status"]:
                with suppress(Unanswered):
                    report = await self._ask(self._report, order, receipt)
            return await self._follow(order, report, lambda r: r.state is State.OPEN and resting)

    async def look_up(self, order: Order) -> Report | None:
        await self._load(order.pair)
        found = await self._find(order)
        return await self._ask(self._report, order, found) if found else None

    async def cancel(self, order: Order) -> Report | None:
        with hurry():
            await self._load(order.pair)
            if order.exchange_id is None:
                if not (found := await self._find(order)):
                    return None
                order = replace(order, exchange_id=found["id"])
            try:
                ended = await self._ask(self._venue.cancel, order)
            except Refused as refusal:  # usually because it has just triggered or filled
                ended = await self._cancel_fired(order)
                if ended and ended["status"] == "open" and not isinstance(refusal, Missing):
                    raise  # the owner must hear that the close is held up
            report = await self._ask(self._report, order, ended) if ended else await self.look_up(order)
            return report and await self._follow(order, report)

    async def standing(self, stops: Collection[Order]) -> list[Order]:
        async def read() -> list[Order]:
            listed = {
                (order["symbol"], order["id"])  # Binance numbers the orders of each pair separately
                for order in await self._venue.stops(pairs)
                if order["status"] == "open" and self._venue.fired(order) is None
            }
            return [stop for stop in stops if (str(stop.pair), stop.exchange_id) in listed]

        await self._load(next((stop.pair for stop in stops if stop.pair.perpetual), None))
        pairs = {stop.pair for stop in stops if str(stop.pair) in self.client.markets}
        return await self._ask(read)

    async def _admit(self, pair: Pair) -> None:
        if pair.perpetual and not self._venue.perpetuals:
            raise Unfit(f"perpetuals cannot be traded live on {self.client.name}")
        if not self._vetted:  # the exchange was away at start-up
            await self._vet([pair])
        await self._ask(self._venue.prepare, pair)

    async def _send(self, order: Order) -> Parsed:
        # A market order never carries a price: with one, some venues read its size as money to spend.
        kind, price = ("limit", f"{order.price:f}") if order.role is Role.ENTRY else ("market", None)
        side, size = "buy" if order.buys else "sell", order.quantity / self._venue.contract(order.pair)
        params = self._venue.params(order)
        return dict(await self.client.create_order(str(order.pair), kind, side, f"{size:f}", price, params))

    async def _find(self, order: Order) -> Parsed | None:
        try:
            return await self._ask(self._venue.find, order)
        except Missing:
            return None

    async def _cancel_fired(self, order: Order) -> Parsed | None:
        """Cancels what a triggered stop has left on the book. Gives the order if that changed nothing."""
        found = await self._find(order)
        if not found or order.role is not Role.STOP or not (made := self._venue.fired(found)):
            return found
        for number in made:
            with suppress(Refused):
                await self._ask(self.client.cancel_order, number, str(order.pair))
        return None

    async def _follow(
        self, order: Order, report: Report, enough: Callable[[Report], bool] | None = None
    ) -> Report:
        """Asks again for a moment, until the order is settled. What is known already is never lost."""
        with suppress(Unanswered):
            for pause in self.pauses:
                order = order.updated(report)
                if order.settled or (enough and enough(report)):
                    break
                await asyncio.sleep(pause)
                report = await self.look_up(order) or report
        return replace(report, fills=order.updated(report).fills)

    async def _report(self, order: Order, found: Parsed) -> Report:
        made = self._venue.fired(found) if order.role is Role.STOP else None
        parts = [found]
        if made is not None and made != [found["id"]]:
            parts = [await self.client.fetch_order(number, str(order.pair)) for number in made]
        states = [_STATES[part["status"]] for part in parts]
        filled = sum((exact(part["filled"] or 0) for part in parts), ZERO) * self._venue.contract(order.pair)
        if not parts or not FINAL.issuperset(states):
            state = State.OPEN if made is None else State.TRIGGERED
        elif filled >= order.quantity:
            state = State.FILLED
        elif states[-1] is State.FILLED or (states[-1] is State.CANCELED and order.role is not Role.STOP):
            state = State.EXPIRED  # venues have many words for an immediate order that ran out of book
        else:
            state = states[-1]
        fills: list[Fill] = []
        if filled > order.filled:
            with suppress(Unanswered):  # the state is worth having even while the trade list is away
                for part in parts:
                    trades = await self._ask(self._venue.fills, order.pair, part) if part["filled"] else []
                    fills += [await self._fill(order.pair, trade, part["timestamp"]) for trade in trades]
        return Report(state, found["id"], filled, tuple(fills))

    async def _fill(self, pair: Pair, trade: Parsed, otherwise_at: int = 0) -> Fill:
        quantity, price = exact(trade["amount"]) * self._venue.contract(pair), exact(trade["price"])
        paid, coin = exact(trade["fee"]["cost"] or 0), self._venue.fee_coin(trade)
        fill = Fill(str(trade["id"]), from_ms(trade["timestamp"] or otherwise_at), quantity, price, paid)
        if not paid or coin == pair.quote:
            return fill
        if coin == pair.base:
            return replace(fill, fee=paid * price, fee_coins=ZERO if pair.perpetual else paid)
        try:
            return replace(fill, fee=paid * (await self._feed.quote(Pair(coin, pair.quote))).bid)
        except Unavailable:  # a stop must not wait for the price of a fee: the list rate is never too low
            return replace(fill, fee=quantity * price * exact(self.client.market(str(pair))["taker"]))

    async def holdings(self, pairs: Collection[Pair]) -> Holdings:
        await self._load(next((pair for pair in pairs if pair.perpetual), None))
        return await self._ask(self._venue.holdings, [p for p in pairs if str(p) in self.client.markets])

    async def resting(self, pair: Pair) -> list[Resting]:
        async def read() -> list[Resting]:
            return [
                Resting(
                    exchange_id=order["id"],
                    client_id=order["clientOrderId"],
                    buys=order["side"] == "buy",
                    quantity=exact(order["remaining"] or order["amount"] or 0) * self._venue.contract(pair),
                    trigger=_price(order["stopLossPrice"] or order["triggerPrice"]),
                )
                for order in await self._venue.open_orders(pair)
            ]

        await self._load(pair)
        return await self._ask(read)

    async def trades(self, pair: Pair, since: datetime) -> list[Trade]:
        async def read() -> list[Trade]:
            found: dict[str, Parsed] = {}
            start, end = since, self._clock.now() + _MOMENT
            while start < end:
                until = min(start + self._venue.trade_window, end)
                found |= {
                    t["id"]: t for t in await self._trades(pair, start, until) if t["symbol"] == str(pair)
                }
                start = until
            forced = await self._venue.liquidations(pair) if found else set()
            oldest_first = sorted(found.values(), key=lambda trade: trade["timestamp"])
            return [
                Trade(await self._fill(pair, t), t["side"] == "buy", t["order"] in forced)
                for t in oldest_first
            ]

        await self._load(pair)
        return await self._ask(read)

    async def _trades(self, pair: Pair, since: datetime, until: datetime) -> list[Parsed]:
        """Venues page from different ends. Halving a full page works for all of them."""
        page = await self._venue.trades(pair, since, until)
        if len(page) < self._venue.trade_page or until - since < _MOMENT:
            return page
        middle = since + (until - since) / 2
        return await self._trades(pair, since, middle) + await self._trades(pair, middle, until)

    async def funding(self, position: Position) -> list[Funding]:
        async def read() -> list[Funding]:
            since, until = position.funded_until or position.opened_at, self._clock.now()
            paid = await self.client.fetch_funding_history(
                str(position.pair), to_ms(since), 1000, {"until": to_ms(until)}
            )
            return [Funding(row["id"], from_ms(row["timestamp"]), exact(row["amount"])) for row in paid]

        await self._load(position.pair)
        return await self._ask(read) if position.pair.perpetual else []

    async def _load(self, pair: Pair | None) -> None:
        await self._ask(load_markets, self._markets, pair)
        if self.client.markets is not self._markets.markets:
            self.client.set_markets_from_exchange(self._markets)

    async def _ask(self, request: Callable[..., Awaitable[T]], *args: Any) -> T:
        return await ask(self.client, self._venue.wording, request, *args)


def _price(number: float | None) -> Decimal | None:
    return exact(number) if number else None
