"""Funding and open interest from an exchange. They only inform, so whatever fails is simply unknown."""

import asyncio
import logging
import re
from collections.abc import Awaitable
from datetime import datetime, timedelta
from itertools import pairwise
from math import inf
from typing import Any

from market.clock import Clock, from_ms, to_ms
from market.data.exchange import Client, explain, lists, load_markets, perpetuals_client
from market.data.pacing import Priority, hurry
from market.derivatives import Derivatives
from market.pairs import Pair

log = logging.getLogger(__name__)

KEPT = timedelta(minutes=5)  # an answer, and also a failure
LIST_KEPT = timedelta(days=1)
_HOUR, _DAY, _WEEK = timedelta(hours=1), timedelta(days=1), timedelta(days=7)
_FUNDING_PERIOD = 8 * _HOUR
_HIGHEST_RATE = 0.05  # of one payment; exchanges cap it at 2% to 4%
_MOST_GROWTH = 100  # times; a larger change in open interest is a fault in the figures
_SLACK = 3 * _HOUR  # how late a figure may be
_SETTLEMENTS = ("USDT", "USDC")  # the deeper market first

Series = list[tuple[datetime, float]]


class ExchangeDerivatives:
    def __init__(self, client: Client, clock: Clock) -> None:
        self._client, self._clock = client, clock
        self._readings: dict[Pair, tuple[datetime, asyncio.Task[Derivatives]]] = {}
        self._listing = asyncio.Lock()
        self._perpetuals: Client | None = None
        self._list_again_at: datetime | None = None

    async def read(self, pair: Pair) -> Derivatives:
        now = self._clock.now()
        self._readings = {
            known: (at, task)
            for known, (at, task) in self._readings.items()
            if abs(now - at) < KEPT or not task.done()
        }
        if pair not in self._readings:
            with hurry(Priority.ROUTINE):  # whatever the caller's, so that prices and orders go first
                self._readings[pair] = now, asyncio.create_task(self._read(pair))
        # Shielded: if this caller gives up, the next one gets the answer.
        return await asyncio.shield(self._readings[pair][1])

    async def close(self) -> None:
        tasks = [task for _, task in self._readings.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _read(self, pair: Pair) -> Derivatives:
        client = await self._client_with_perpetuals()
        if client is None or (symbol := _perpetual_of(pair, client.markets)) is None:
            return Derivatives()
        now = self._clock.now()

        def interest(ago: timedelta, hours: int) -> Awaitable[Series]:
            rows = client.fetch_open_interest_history(symbol, "1h", to_ms(now - ago - _SLACK), hours)
            return _series(rows, "openInterestAmount", 0, inf)

        payments = client.fetch_funding_rate_history(symbol, to_ms(now - _WEEK - _DAY), 200)
        rates, today, week_ago = await asyncio.gather(
            _series(payments, "fundingRate", -_HIGHEST_RATE, _HIGHEST_RATE),
            interest(_DAY, 28),
            interest(_WEEK, 5),  # apart, since OKX serves 100 hours at a time
        )
        changes = (_change([*week_ago, *today], span, now) for span in (_DAY, _WEEK))
        return Derivatives(*_funding(rates, now), *changes)

    async def _client_with_perpetuals(self) -> Client | None:
        """A spot desk's own list stays as it is: its orders, and the names that it reads, rest on it."""
        async with self._listing:
            now = self._clock.now()
            if lists(self._client, Pair("BTC", "USDT", perpetual=True)):
                return self._client
            if self._list_again_at is None or now >= self._list_again_at:
                try:
                    await load_markets(self._client)
                    self._perpetuals = await perpetuals_client(self._client)
                    self._list_again_at = now + LIST_KEPT
                except Exception as error:  # a garbled reply surfaces from ccxt as any kind of error
                    log.debug("The perpetuals could not be listed: %s", explain(error))
                    self._list_again_at = now + KEPT
            return self._perpetuals


def _perpetual_of(pair: Pair, markets: dict[str, Any]) -> str | None:
    """A cheap coin's perpetual counts it in thousands or millions: 1000PEPE, SHIB1000, 1MBABYDOGE."""
    if pair.perpetual:
        return str(pair) if str(pair) in markets else None
    coin = re.escape(pair.base)
    for name in (coin, rf"(10{{3,}}|1M){coin}|{coin}10{{3,}}"):
        for currency in _SETTLEMENTS:
            wanted = re.compile(f"({name})/{currency}:{currency}")
            for symbol in filter(wanted.fullmatch, markets):
                if markets[symbol]["active"] is not False:
                    return symbol
    return None


async def _series(request: Awaitable[list[dict[str, Any]]], field: str, low: float, high: float) -> Series:
    """Oldest first. It is empty if any figure is not between `low` and `high`."""
    try:
        found = {from_ms(row["timestamp"]): float(row[field]) for row in await request}
    except Exception as error:
        log.debug("%s is unknown: %s", field, explain(error))
        return []
    return sorted(found.items()) if all(low < value < high for value in found.values()) else []


def _funding(rates: Series, now: datetime) -> tuple[float | None, float | None]:
    """The latest rate and the week's mean. An exchange may change its interval, so each rate has its own."""
    paid = [(start, end, rate) for (start, _), (end, rate) in pairwise(rates) if now - _WEEK < end <= now]
    if not paid or now - paid[-1][1] > _FUNDING_PERIOD + _SLACK:
        return None, None
    # A longer gap is a payment that is missing from the list.
    periods = [min((end - start) / _FUNDING_PERIOD, 1) for start, end, _ in paid]
    whole_week = paid[0][0] <= now - _WEEK
    mean = sum(rate for *_, rate in paid) / sum(periods) if whole_week else None
    return paid[-1][2] / periods[-1], mean


def _change(interest: Series, span: timedelta, now: datetime) -> float | None:
    if not interest or abs(now - interest[-1][0]) > _SLACK:
        return None
    at, latest = interest[-1]
    off, earlier = min((abs(at - span - then), value) for then, value in interest)
    believable = 1 / _MOST_GROWTH < latest / earlier < _MOST_GROWTH
    return latest / earlier - 1 if off <= _HOUR and believable else None
