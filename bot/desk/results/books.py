"""What the desk made over a period, what holding would have made, and the trades behind it."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from heapq import merge
from itertools import accumulate
from operator import itemgetter

import numpy as np

from bot.desk.config import Config
from bot.desk.positions.valuation import Valuation
from bot.desk.results.exports import Sheet, fills_sheet, koinly_sheet, trades_sheet
from market.analysis.study import WINDOW
from market.clock import DAY, NEVER, Clock, Timeframe, from_ms, to_ms
from market.currencies import is_dollar
from market.data.feed import Feed
from market.errors import Unavailable
from market.pairs import ZERO, Pair, exact
from market.runtime.worker import in_background
from storage.reports import JournalEntry, Totals
from storage.store import Store
from trading.analytics.performance import ClosedTrade, Drawdown, Performance, drawdown
from trading.model.caller import ADOPTIONS
from trading.model.position import Position

HELD_PAIRS = 3  # each costs a request to the exchange
EXPORTS = "trades", "fills", "koinly"


@dataclass(frozen=True)
class Statement:
    """Made of fills alone, so neither a deposit nor a change of capital can pass for profit.

    `start` is the capital plus all earlier results. `open` is what the open positions have made
    since their entries, parts already sold included. `bill` is in dollars, day by day.
    """

    since: datetime
    until: datetime
    currency: str
    start: Decimal
    trades: list[ClosedTrade]
    totals: Totals
    open: Decimal
    bill: list[tuple[datetime, Decimal]]

    @property
    def in_dollars(self) -> bool:
        return is_dollar(self.currency)

    @property
    def model_cost(self) -> Decimal:
        return sum((cost for _, cost in self.bill), ZERO)

    @property
    def net(self) -> Decimal:
        return self.totals.pnl + self.open - (self.model_cost if self.in_dollars else ZERO)

    def share(self, result: Decimal) -> str:
        """To follow that amount, as in `+18.00 (+1.8%)`."""
        return f" ({result / self.start:+.1%})" if self.start > 0 else ""

    @property
    def performance(self) -> Performance:
        """Of the trades whose result is known."""
        return Performance.of([trade for trade in self.trades if not trade.estimated])

    @property
    def drawdown(self) -> Drawdown:
        return drawdown(accumulate((trade.pnl for trade in self.trades), initial=self.start))

    @property
    def curve(self) -> list[tuple[datetime, Decimal]]:
        """Steps at each close and each day's bill, and ends at `start` plus `net`."""
        closes = ((trade.closed_at, trade.pnl) for trade in self.trades)
        return self.curve_of([*closes, (self.until, self.open)])

    def curve_of(self, results: Iterable[tuple[datetime, Decimal]]) -> list[tuple[datetime, Decimal]]:
        """The balance with these results, oldest first, in place of the account's own."""
        # A replay's calls are billed in real time, which may lie past its clock.
        bills = ((min(at, self.until), -cost) for at, cost in self.bill if self.in_dollars)
        points = [(self.since, balance := self.start)]
        for at, change in merge(bills, results, key=itemgetter(0)):
            points += ((at, balance), (at, balance := balance + change))
        return [*points, (self.until, balance)]


@dataclass(frozen=True)
class BuyAndHold:
    """What 1 became, put into `pairs` in equal parts and left alone."""

    pairs: tuple[Pair, ...]
    growth: list[tuple[datetime, float]]


@dataclass
class Books:
    _store: Store
    _clock: Clock
    _feed: Feed
    _config: Config
    _valuation: Valuation

    async def statement(self, since: datetime, until: datetime = NEVER) -> Statement:
        """From `since`, or from the first card in the books' currency if that is later.

        A period that has ended leaves the open positions out.
        """
        reports, currency = self._store.reports, self._config.currency
        # The open positions come first. One that closes meanwhile is then in both lists, never in neither.
        positions, began = await self._valuation.positions_in_books(), await reports.began(currency)
        closed, now = await reports.closed(currency, since, until), self._clock.now()
        positions = positions if now < until else []
        ended = await in_background(lambda: {trade.id for trade in closed.trades})
        since = min(max(since, began or now), until)
        return Statement(
            since=since,
            until=min(until, now),
            currency=currency,
            start=self._config.settings.capital + closed.earlier,
            trades=closed.trades,
            totals=closed.totals,
            open=sum((self._valuation.unrealized_pnl(p) for p in positions if p.id not in ended), ZERO),
            bill=await reports.bill(since, until, currency),
        )

    async def buy_and_hold(self, since: datetime, until: datetime = NEVER) -> BuyAndHold | None:
        """From the last close before `since`, or as far back as the candles go. None without prices."""
        settings, now = self._config.settings, self._clock.now()
        pairs, timeframe = tuple(settings.pairs[:HELD_PAIRS]), self._timeframe_back_to(since)
        try:
            runs = await asyncio.gather(*(self._feed.candles(pair, timeframe) for pair in pairs))
        except Unavailable:
            return None
        if not all(map(len, runs)):
            return None
        first = max(to_ms(timeframe.floor(since)), *(run.time.item(0) + timeframe.ms for run in runs))
        end = min(until, now)
        if until <= now and first >= to_ms(until):
            return None
        times = np.append(np.arange(first, to_ms(end), timeframe.ms), to_ms(end))
        paths = [np.interp(times, run.time + timeframe.ms, run.close) for run in runs]
        growth = np.mean([path / path[0] for path in paths], axis=0)
        quotes = [self._feed.last_quote(pair) if now < until else None for pair in pairs]
        latest = [(float(q.bid) if q else path[-1]) / path[0] for q, path in zip(quotes, paths, strict=True)]
        closes = [(max(since, from_ms(ms)), value) for ms, value in zip(times, growth.tolist(), strict=True)]
        return BuyAndHold(pairs, [*closes, (end, float(np.mean(latest)))])

    async def made_earlier(self, statement: Statement) -> Decimal | None:
        """The part of a running period's results that holding had no chance to make. None without prices.

        That is what its positions stood at when holding set out, and what coins made before their adoption.
        """
        timeframe = self._timeframe_back_to(statement.since)
        start, ended = timeframe.floor(statement.since), {trade.id for trade in statement.trades}
        positions = [p for p in await self._valuation.positions_in_books() if p.id not in ended]
        closed = await self._store.ledger.closed_with_a_past(statement.since, start)
        total = ZERO
        for position in (*positions, *(p for p in closed if p.id in ended)):
            then = _as_of(position, start)
            total += position.carried - then.carried
            if then.entry_fills:
                try:
                    candles = (await self._feed.candles(position.pair, timeframe)).closed_by(start)
                except Unavailable:
                    return None
                if not len(candles):
                    return None
                total += then.pnl_if_sold(exact(candles.close.item(-1)))
        return total

    def _timeframe_back_to(self, since: datetime) -> Timeframe:
        timeframe = self._config.settings.timeframe
        return DAY if self._clock.now() - since > timeframe.span * (WINDOW - 2) else timeframe

    async def any_trades(self) -> bool:
        return await self._store.reports.began(self._config.currency) is not None

    async def any_adopted(self) -> bool:
        return await self._store.reports.has_caller(self._config.currency, ADOPTIONS.key)

    async def closed_since(self, since: datetime, until: datetime = NEVER) -> list[ClosedTrade]:
        return await self._store.reports.trades(self._config.currency, since, until)

    async def count(self, pair: Pair | None) -> int:
        return await self._store.reports.count(self._config.currency, pair)

    async def latest(self, size: int, offset: int, pair: Pair | None) -> list[ClosedTrade]:
        return await self._store.reports.latest(self._config.currency, size, offset, pair)

    async def dust(self) -> list[tuple[str, Decimal]]:
        return await self._store.reports.dust(self._config.currency)

    async def journal(self, card_id: int) -> list[JournalEntry]:
        return await self._store.reports.journal(card_id)

    async def export(self, kind: str, since: datetime, until: datetime) -> Sheet:
        """`kind` is one of `EXPORTS`."""
        reports = self._store.reports
        read, write = {
            "trades": (reports.export, trades_sheet),
            "fills": (reports.export_fills, fills_sheet),
            "koinly": (reports.export_for_tax, koinly_sheet),
        }[kind]
        return await read(write, since, until)


def _as_of(position: Position, moment: datetime) -> Position:
    """With only the fills and the funding that it had by then."""
    orders = (replace(o, fills=tuple(fill for fill in o.fills if fill.at < moment)) for o in position.orders)
    payments = (payment for payment in position.payments if payment.at < moment)
    return replace(position, orders=tuple(orders), payments=tuple(payments))
