"""Reads a live account: what it may do, what it pays, what it holds and what it has traded."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, TypeVar

from market.clock import Clock, from_ms
from market.data.exchange import Client, instrument_of, lists, load_markets
from market.data.feed import Feed
from market.errors import Unavailable, UserError
from market.pairs import ZERO, Instrument, Pair, exact
from market.text import duration, money
from trading.account import AccountTrade, Holdings, Listing
from trading.broker import OutcomeUnknown
from trading.model.order import Fill, OpenOrder
from trading.model.pnl import Funding
from trading.model.position import Position
from trading.venues.answers import KeyRefused, Missing, PairRestricted, Unfit, ask
from trading.venues.fees import Fees
from trading.venues.venue import Parsed, Venue

T = TypeVar("T")

_MOMENT = timedelta(seconds=2)
_CLIENT_IDS_KEPT = 1000
_EXPIRY_WARNED, _EXPIRY_BARS_ENTRIES = timedelta(days=14), timedelta(days=2)


class ExchangeAccount:
    def __init__(self, venue: Venue, feed: Feed, clock: Clock, markets: Client) -> None:
        self.client: Client = venue.client
        self._venue, self._feed, self._clock, self._markets = venue, feed, clock, markets
        self._fees = Fees(lambda pair: self._ask(venue.fee, pair), feed, clock)
        self._vetted: set[bool] = set()  # the wallets that the key is checked for, by `Pair.perpetual`
        self._key_expires: datetime | None = None
        self._client_ids: dict[tuple[Pair, str], str] = {}

    async def close(self) -> None:
        await self._fees.close()
        await self.client.close()

    async def check(self, pairs: Collection[Pair]) -> list[str]:
        """The start-up checks, and what they found. A `UserError` says what to fix. It changes nothing."""
        found, groups = list[str](), _by_wallet(pairs)
        for group in groups:
            try:
                found += await self._check(group)
            except KeyRefused:
                raise UserError(
                    f"VETODESK_EXCHANGE_KEY: {self.client.name} refuses the key. Check the key, its secret, "
                    "its permissions, the addresses that it allows, and VETODESK_EXCHANGE_TESTNET."
                ) from None
            except PairRestricted as barred:
                if group is groups[0]:
                    raise UserError(f"{self.client.name}: {barred}.") from None
                found.append(f"Perpetuals cannot be traded: {barred}")
        return list(dict.fromkeys(found))

    async def _check(self, pairs: list[Pair]) -> list[str]:
        await self._load(pairs[0])
        await self._ask(self.client.load_time_difference)
        found, cash = [await self._vet(pairs)], (await self.holdings(pairs)).free_cash
        wallet, quote = "Perpetuals" if pairs[0].perpetual else "Spot", pairs[0].quote
        found.append(f"{wallet}: {money(max(cash.values(), default=ZERO), quote)} {quote} free")
        listed = [pair for pair in pairs if str(pair) in self.client.markets]
        if listed:
            rate = await self._fees.rate(listed[0])
            found.append(f"{wallet}: a fee of {(rate * 100).normalize():f}% a side")
        bands = [(band, pair) for pair in listed if (band := instrument_of(self.client, pair).band)]
        if narrowest := min(bands, default=None):
            found.append("The price band takes no stop over {:.0%} below the price on {}".format(*narrowest))
        return found

    async def _vet(self, pairs: Collection[Pair]) -> str:
        try:
            key = await self._ask(self._venue.key, pairs)
        except Unfit as unfit:
            raise UserError(f"{self.client.name}: {unfit}.") from None
        if key and key.withdraws:
            raise UserError(
                "VETODESK_EXCHANGE_KEY: this key can withdraw. Make one that can only read and trade."
            )
        if key and not key.trades:
            raise UserError(
                "VETODESK_EXCHANGE_KEY: this key may not trade these pairs. Allow it to read and trade."
            )
        self._key_expires = key.expires if key else None
        self._vetted |= {pair.perpetual for pair in pairs}
        return "The key can trade and cannot withdraw" if key else "The test account accepts the key"

    def key_warning(self) -> str:
        """Empty unless the key was found to expire soon."""
        if not self._key_expires_within(_EXPIRY_WARNED):
            return ""
        after = "Without it the desk cannot move a stop or close a position."
        bar = f"Entries end {duration(_EXPIRY_BARS_ENTRIES)} before."
        return f"{self._expiry()}. {after} {bar} Put a new one in VETODESK_EXCHANGE_SECRET and restart."

    def _require_lasting_key(self) -> None:
        if self._key_expires_within(_EXPIRY_BARS_ENTRIES):
            raise Unfit(f"{self._expiry()}. Put a new one in VETODESK_EXCHANGE_SECRET and restart")

    def _key_expires_within(self, span: timedelta) -> bool:
        return self._key_expires is not None and self._key_expires - self._clock.now() < span

    def _expiry(self) -> str:
        now = self._clock.now()
        left = (self._key_expires or now) - now
        when = f"expires in {duration(left)}" if left > timedelta() else "has expired"
        return f"The {self.client.name} key {when}"

    async def listing(self, pair: Pair) -> Instrument:
        if lists(self._markets, pair):
            await self._feed.instrument(pair)  # it notices when a halted pair returns
        await self._load(pair)
        return instrument_of(self.client, pair)

    async def instrument(self, pair: Pair) -> Instrument:
        try:
            return replace(await self.listing(pair), fee=await self._fees.rate(pair))
        except OutcomeUnknown as error:
            raise Unavailable(f"the account's fee on {pair} cannot be read: {error}") from error

    async def holdings(self, pairs: Collection[Pair]) -> Holdings:
        wallets = await self._each_wallet(self._venue.holdings, pairs)
        return Holdings(
            {pair: coins for wallet in wallets for pair, coins in wallet.coins.items()},
            {pair: cash for wallet in wallets for pair, cash in wallet.free_cash.items()},
            {pair: coins for wallet in wallets for pair, coins in wallet.free_coins.items()},
            {pair: price for wallet in wallets for pair, price in wallet.liquidations.items()},
        )

    async def open_orders(self, pair: Pair) -> list[OpenOrder]:
        async def read() -> list[OpenOrder]:
            return [self._open_order(pair, order) for order in await self._venue.open_orders(pair)]

        await self._load(pair)
        return await self._ask(read)

    async def open_stops(self, pairs: Collection[Pair]) -> Listing:
        async def read(group: list[Pair]) -> Listing:
            waiting = [o for o in await self._venue.stops(group) if self._venue.fired(o) is None]
            return {p: [self._open_order(p, o) for o in waiting if o["symbol"] == str(p)] for p in group}

        wallets = await self._each_wallet(read, pairs)
        return {pair: stops for wallet in wallets for pair, stops in wallet.items()}

    async def trades(self, pair: Pair, since: datetime) -> list[AccountTrade]:
        async def read() -> list[AccountTrade]:
            found: dict[str, Parsed] = {}
            start, end = since, self._clock.now() + _MOMENT
            while start < end:
                until = min(start + self._venue.trade_window, end)
                page = await self._trades(pair, start, until)
                found |= {trade["id"]: trade for trade in page if trade["symbol"] == str(pair)}
                start = until
            forced = await self._venue.liquidations(pair, found.values()) if found else set()
            trades = sorted(found.values(), key=lambda trade: trade["timestamp"])
            fills = await self._fills(pair, trades)
            return [
                AccountTrade(fill, trade["side"] == "buy", str(trade["order"]), trade["order"] in forced)
                for trade, fill in zip(trades, fills, strict=True)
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

    async def client_id_of(self, pair: Pair, order_id: str) -> str | None:
        if (pair, order_id) not in self._client_ids:
            if len(self._client_ids) >= _CLIENT_IDS_KEPT:
                self._client_ids.clear()
            with suppress(Missing):
                order = await self._ask(self._venue.order, pair, order_id)
                self._client_ids[pair, order_id] = self._venue.client_id(order)
        return self._client_ids.get((pair, order_id))

    async def funding(self, position: Position) -> list[Funding]:
        pair = position.pair
        await self._load(pair)
        if not pair.perpetual:
            return []
        return await self._ask(self._venue.funding, pair, position.funded_until, self._clock.now())

    def _open_order(self, pair: Pair, order: Parsed) -> OpenOrder:
        left = order["amount"] if order["remaining"] is None else order["remaining"]
        return OpenOrder(
            exchange_id=order["id"],
            client_id=self._venue.client_id(order) or None,
            buys=order["side"] == "buy",
            quantity=exact(left or order["amount"] or 0) * self._venue.contract(pair),
            trigger=trigger_of(order),
            limit=self._venue.limit(order),
            created_at=from_ms(order["timestamp"]) if order["timestamp"] else None,
            manageable=self._venue.manageable(order),
            trail=self._venue.trail(order),
            paused=self._venue.paused(order),
        )

    async def _fills(self, pair: Pair, trades: list[Parsed], otherwise_at: int = 0) -> list[Fill]:
        coins = {self._venue.fee_coin(trade) for trade in trades if trade["fee"]["cost"]}
        prices = await self._fees.prices(coins - {pair.base, pair.quote}, pair.quote)
        fills = []
        for trade in trades:
            quantity, price = exact(trade["amount"]) * self._venue.contract(pair), exact(trade["price"])
            paid, coin = exact(trade["fee"]["cost"] or 0), self._venue.fee_coin(trade)
            worth = (prices | {pair.base: price, pair.quote: Decimal(1)}).get(coin)
            # Without the fee coin's price, the account's rate is never too low.
            rate = self._fees.known(pair) or exact(self.client.market(str(pair))["taker"])
            estimate = quantity * price * rate if paid else ZERO
            fee = paid * worth if worth else estimate
            fee_coins = paid if coin == pair.base and not pair.perpetual else ZERO
            at = from_ms(trade["timestamp"] or otherwise_at)
            currency = coin if paid else None
            fills.append(Fill(str(trade["id"]), at, quantity, price, fee, currency, paid, fee_coins))
        return fills

    async def _each_wallet(
        self, read: Callable[[list[Pair]], Awaitable[T]], pairs: Collection[Pair]
    ) -> list[T]:
        """Spot and perpetuals are served apart, and one that fails is left out unless both do."""

        async def wallet(group: list[Pair]) -> T:
            await self._load(group[0])
            return await self._ask(read, [pair for pair in group if str(pair) in self.client.markets])

        results = await asyncio.gather(*map(wallet, _by_wallet(pairs)), return_exceptions=True)
        found = [result for result in results if not isinstance(result, BaseException)]
        for result in results:
            if isinstance(result, BaseException) and not (found and isinstance(result, OutcomeUnknown)):
                raise result
        return found

    async def _load(self, pair: Pair) -> None:
        """The feed's market list is borrowed. While its host is down, the trading host has one too."""
        if lists(self._markets, pair):
            if self.client.markets is not self._markets.markets:
                self.client.set_markets_from_exchange(self._markets)
        else:
            await self._ask(load_markets, self.client, pair)

    async def _ask(self, request: Callable[..., Awaitable[T]], *args: Any) -> T:
        return await ask(self._venue.error_patterns, self._venue.mend_clock, request, *args)


def trigger_of(order: Parsed) -> Decimal | None:
    price = order.get("stopLossPrice") or order.get("triggerPrice")
    return exact(price) if price else None


def _by_wallet(pairs: Collection[Pair]) -> list[list[Pair]]:
    """Spot, then perpetuals."""
    groups = ([pair for pair in pairs if pair.perpetual is kind] for kind in (False, True))
    return [group for group in groups if group]
