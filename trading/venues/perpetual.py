"""What all venues with perpetuals share: one net position a pair, on isolated margin, and exits that can
only reduce it. Such a venue may also have spot pairs, for which the defaults of `Venue` hold."""

import asyncio
from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from market.pairs import Pair, exact
from market.text import plain
from trading.account import Holdings
from trading.model.order import Order, Role, is_ours
from trading.model.pnl import Funding
from trading.venues.answers import Unfit
from trading.venues.venue import Parsed, Venue

_NO_PRICE = Decimal(10**12)


@dataclass(frozen=True)
class MarginSettings:
    isolated: bool
    leverage: Decimal


class PerpetualVenue(Venue):
    perpetuals = True

    @abstractmethod
    async def vet_modes(self, pair: Pair) -> None:
        """Raises `Unfit`, saying what to choose, if a mode of the owner's account is in the way.

        Such a mode bears on the owner's other trades, so it is never changed for them.
        """

    @abstractmethod
    async def positions(self, pairs: Collection[Pair]) -> Holdings:
        """Each perpetual's signed size in coins, its free margin and its liquidation price."""

    @abstractmethod
    async def margin(self, pair: Pair) -> MarginSettings | None:
        """None where the venue shows them only for an open position. They are then set before each entry."""

    @abstractmethod
    async def set_margin(self, pair: Pair, leverage: int, current: MarginSettings | None) -> None:
        """Puts this pair alone on isolated margin at that leverage, or raises."""

    @abstractmethod
    async def funding(self, pair: Pair, since: datetime, until: datetime) -> list[Funding]:
        """Each venue reads its own list: ccxt's call can get the sign, pages or kind of income wrong."""

    async def vet(self, pair: Pair) -> None:
        if pair.perpetual:
            await self.vet_modes(pair)

    async def prepare(self, entry: Order) -> None:
        pair = entry.pair
        if not pair.perpetual:
            await self.vet(pair)
            return
        _, holdings, margin = await asyncio.gather(self.vet(pair), self.positions([pair]), self.margin(pair))
        if holdings.coins.get(pair):
            if not any(is_ours(self.client_id(stop)) for stop in await self.stops([pair])):
                # Ours would merge with it, and share its margin and its stop.
                raise Unfit(f"the account already holds a position in {pair}, with no stop of the desk's")
            if margin and not margin.isolated:  # the whole wallet would stand behind it
                raise Unfit(f"{pair} is on cross margin at the exchange, and the desk adds only on isolated")
            if margin and margin.leverage > entry.leverage:  # liquidation would be nearer than the card said
                theirs = f"{pair} is at {plain(margin.leverage)}x on the exchange"
                raise Unfit(f"{theirs}. To add to it, lower that to {entry.leverage}x")
            return  # an add leaves the margin and the leverage as they are
        if margin != MarginSettings(isolated=True, leverage=Decimal(entry.leverage)):
            await self.set_margin(pair, entry.leverage, margin)

    def params(self, order: Order) -> Parsed:
        closing = order.pair.perpetual and order.role is not Role.ENTRY
        return super().params(order) | ({"reduceOnly": True} if closing else {})

    async def holdings(self, pairs: Collection[Pair]) -> Holdings:
        if any(pair.perpetual for pair in pairs):
            return await self.positions(pairs)
        return await super().holdings(pairs)


def liquidation_prices(rows: Mapping[Pair, Parsed], read: Callable[[Parsed], object]) -> dict[Pair, Decimal]:
    """One that is absent or cannot be read is left out, since exits need the rest of that reply."""
    found = {}
    for pair, row in rows.items():
        with suppress(ArithmeticError, LookupError, TypeError, ValueError):
            if 0 < (price := exact(str(read(row)))) < _NO_PRICE:
                found[pair] = price
    return found
