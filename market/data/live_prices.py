"""An exchange's prices: streamed, and polled whenever the stream fails or goes quiet."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection
from contextlib import nullcontext, suppress
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from tenacity import AsyncRetrying, retry_if_result, wait_chain, wait_fixed

from market.clock import SystemClock, Timeframe, from_ms
from market.data.clock_sync import ClockSync
from market.data.connection import Connection
from market.data.exchange import explain
from market.data.feed import OnPrice
from market.data.live_candles import ExchangeCandles
from market.data.pacing import Priority, TokenBucket, hurry
from market.data.quotes import JumpFilter, quote_from
from market.errors import Unavailable
from market.pairs import Pair, Quote, exact

log = logging.getLogger(__name__)

QUIET = timedelta(seconds=3)  # a streamed price older than this is asked for again
POLL_SECONDS = 1.0
SILENT_SECONDS = 30.0  # a stream that says nothing for this long is reconnected
RECONNECT_SECONDS = (1, 5, 15, 60)
FORGET = timedelta(hours=1)  # the last price of a pair that is not watched
SLOW_ACTION_SECONDS = 20
_STABLE = timedelta(minutes=2)
_LONGEST_HELD_SPACING = 20  # seconds, which keeps a held pair's price fresh
_MOST_POLLS = 3  # to confirm a jump in the price
_POLLED_TOGETHER = {"kraken"}  # it allows about a request a second, but one can name many pairs
_JOINT_POLL_SECONDS = 4
_POLLING_SHARE = 0.2  # of the rate limit, for the pairs that we hold and again for the rest


class ExchangePrices:
    def __init__(
        self, connection: Connection, clock: SystemClock, clock_sync: ClockSync, candles: ExchangeCandles
    ) -> None:
        self._connection, self._client = connection, connection.client
        self._clock, self._clock_sync, self._candles = clock, clock_sync, candles
        self._quotes: dict[Pair, Quote] = {}
        self._filters: defaultdict[Pair, JumpFilter] = defaultdict(JumpFilter)
        self._jumped: defaultdict[Pair, asyncio.Event] = defaultdict(asyncio.Event)
        self._streamed_at: dict[Pair, datetime] = {}
        self._arrived: defaultdict[Pair, asyncio.Event] = defaultdict(asyncio.Event)
        self._joint_poll: asyncio.Task[None] | None = None
        self._polled_jointly: set[Pair] = set()  # those that the latest such request has priced
        self._watchers: dict[tuple[Pair, Timeframe], asyncio.Task[None]] = {}
        self.held: Collection[Pair] = ()
        self._acting: set[asyncio.Future[None]] = set()
        self._price_faults: dict[Pair, str] = {}
        self._action_faults: dict[Pair, str] = {}
        self._acting_since: dict[Pair, float] = {}
        # Binance allows 300 connections in five minutes; these add up to 260. The reserve is for held pairs.
        self._sockets, self._reserve = TokenBucket(0.4, 100), TokenBucket(0.1, 10)

    @property
    def health(self) -> str:
        if self._streaming_pairs():
            return "streaming"
        faults = [self._price_faults.get(pair, "") for pair, _ in self._watchers]
        return self._connection.fault or (faults[0] if faults and all(faults) else "polling")

    def price_fault(self, pair: Pair) -> str | None:
        if fault := self._price_faults.get(pair) or self._action_faults.get(pair):
            return fault
        if pair in self._acting_since and time.monotonic() - self._acting_since[pair] > SLOW_ACTION_SECONDS:
            return "the desk is stuck on an earlier price"
        if self.last_quote(pair):
            return ""
        # The other pairs may be polled too seldom to stay fresh.
        return (self._connection.fault or "no price has arrived") if pair in self.held else None

    def last_quote(self, pair: Pair) -> Quote | None:
        with suppress(KeyError, Unavailable):
            return self._quotes[pair].checked(self._clock.now())
        return None

    async def quote(self, pair: Pair) -> Quote:
        known = self._quotes.get(pair)
        if known and self._clock.now() - known.at < QUIET and not self._filters[pair].in_doubt:
            return known
        with hurry(Priority.PATIENT):  # somebody is waiting, perhaps to trade
            for _ in range(_MOST_POLLS):
                await self._poll(pair)
                if not self._filters[pair].in_doubt:
                    return self._quotes[pair]
        raise Unavailable("the exchange's prices disagree with each other")

    def watch(
        self, pairs: Collection[Pair], timeframe: Timeframe, on_price: OnPrice, held: Collection[Pair] = ()
    ) -> None:
        """Follow exactly these pairs and the `held` ones from now on. Held pairs are polled more often."""
        self.held, pairs = held, {*pairs, *held}
        wanted = {(pair, timeframe) for pair in pairs}
        for key in self._watchers.keys() - wanted:
            self._watchers.pop(key).cancel()
        for key, watcher in list(self._watchers.items()):
            if watcher.done():
                error = None if watcher.cancelled() else watcher.exception()
                log.error("%s: the watch on its price broke, and starts again", key[0], exc_info=error)
                del self._watchers[key]
        for key in wanted - self._watchers.keys():
            self._watchers[key] = asyncio.create_task(self._watch(*key, on_price))
        if self._client.id in _POLLED_TOGETHER and (self._joint_poll is None or self._joint_poll.done()):
            self._joint_poll = asyncio.create_task(self._keep_polling_together())
        self._forget_unwatched(pairs)

    async def close(self) -> None:
        tasks = [*self._watchers.values(), *filter(None, [self._joint_poll])]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        if self._acting:  # an order on its way is written down before the database closes
            await asyncio.wait(self._acting, timeout=10)

    def forget_times(self) -> None:
        for stamped in (self._quotes, self._filters, self._streamed_at):
            stamped.clear()

    def _forget_unwatched(self, watched: set[Pair]) -> None:
        self._candles.trim(watched)
        long_ago = self._clock.now() - FORGET
        for pair in [pair for pair in self._quotes.keys() - watched if self._quotes[pair].at < long_ago]:
            for known in (self._quotes, self._filters, self._jumped, self._arrived, self._streamed_at):
                known.pop(pair, None)

    async def _watch(self, pair: Pair, timeframe: Timeframe, on_price: OnPrice) -> None:
        arrived = self._arrived[pair]
        work = [
            self._dispatch(pair, arrived, on_price),
            self._poll_when_quiet(pair, arrived),
            self._confirm_jumps(pair, arrived),
        ]
        if self._client.has.get("watchTicker"):
            work.append(self._keep_streaming(pair, partial(self._stream_prices, pair, arrived)))
        if self._client.has.get("watchOHLCV") and str(timeframe) in self._client.timeframes:
            work.append(self._keep_streaming(pair, partial(self._stream_candles, pair, timeframe)))
        tasks = list(map(asyncio.create_task, work))
        try:
            # A TaskGroup would not notice a task that ends because ccxt cancelled its future.
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    async def _dispatch(self, pair: Pair, arrived: asyncio.Event, on_price: OnPrice) -> None:
        """A task of its own, so that prices keep coming while `on_price` sends an order."""
        while await arrived.wait():
            arrived.clear()
            if pair not in self._quotes:  # the clock has just been corrected
                continue
            self._acting.add(acting := asyncio.ensure_future(on_price(pair, self._quotes[pair])))
            acting.add_done_callback(self._acting.discard)
            self._acting_since[pair] = time.monotonic()
            try:
                # Shielded: dropping a pair from the watch must not interrupt an order.
                await asyncio.shield(acting)
                self._action_faults.pop(pair, None)
            except Exception as error:
                if pair not in self._action_faults:
                    log.exception("%s: acting on a price failed", pair)
                self._action_faults[pair] = f"the desk fails to act on them ({type(error).__name__})"
            finally:
                self._acting_since.pop(pair, None)

    async def _poll_when_quiet(self, pair: Pair, arrived: asyncio.Event) -> None:
        waited = failures = 0
        while True:
            # In short steps, so that a pair which has just been bought does not sit out its old spacing.
            await asyncio.sleep(POLL_SECONDS)
            waited += 1
            if pair in self._polled_jointly or not self._is_quiet(pair):
                continue
            if waited < self._poll_spacing(pair, failures):
                continue
            try:
                with hurry() if pair in self.held else nullcontext():  # ahead of requests for candles
                    await self._poll(pair)
            except Unavailable as error:
                self._price_faults[pair], failures = str(error), failures + 1
            else:
                arrived.set()
                failures = 0
            waited = 0

    async def _keep_polling_together(self) -> None:
        """One request for every quiet pair. Those that it fails to price are polled one by one."""
        try:
            while True:
                await asyncio.sleep(_JOINT_POLL_SECONDS)
                quiet = [pair for pair, _ in self._watchers if self._is_quiet(pair)]
                self._polled_jointly = await self._poll_together(quiet) if len(quiet) > 1 else set()
        finally:
            self._polled_jointly = set()

    async def _poll_together(self, pairs: list[Pair]) -> set[Pair]:
        """Gives those that it has priced."""
        priced = set()
        with suppress(Unavailable), hurry():
            await self._connection.load(pairs[0])
            listed = {str(pair): pair for pair in pairs if str(pair) in self._client.markets}
            tickers = await self._connection.ask(self._client.fetch_tickers, list(listed)) if listed else {}
            for name in listed.keys() & tickers.keys():
                with suppress(Unavailable):
                    self._accept(listed[name], tickers[name], polled=True)
                    self._arrived[listed[name]].set()
                    priced.add(listed[name])
        return priced

    def _is_quiet(self, pair: Pair) -> bool:
        return pair not in self._streamed_at or self._clock.now() - self._streamed_at[pair] > QUIET

    def _poll_spacing(self, pair: Pair, failures: int) -> float:
        """In steps of `POLL_SECONDS`. Longer with many pairs or in an outage, to spare the rate limit."""
        peers = len(self.held) if pair in self.held else len(self._watchers)
        spacing: float = peers * self._client.rateLimit / 1000 / _POLLING_SHARE
        if pair in self.held:
            spacing = min(spacing, _LONGEST_HELD_SPACING)
        # One lost reply is retried soon, or it would pass for an outage.
        return min(spacing, 5) if failures == 1 else max(5 if self._connection.fault else 1, spacing)

    async def _confirm_jumps(self, pair: Pair, arrived: asyncio.Event) -> None:
        """Exits ignore a jump until a second quote confirms it, so a held pair asks for one at once."""
        while await self._jumped[pair].wait():
            self._jumped[pair].clear()
            if pair in self.held:
                with suppress(Unavailable):
                    await self.quote(pair)
                    arrived.set()
                await asyncio.sleep(POLL_SECONDS / 2)

    async def _keep_streaming(self, pair: Pair, stream: Callable[[], Awaitable[None]]) -> None:
        async def run_until_broken() -> timedelta:
            began = self._clock.now()
            try:
                await self._connection.load(pair)
                # If the allowance is used up, the pair is polled until a later attempt.
                if self._sockets.try_spend() or (pair in self.held and self._reserve.try_spend()):
                    await stream()
            except Exception as error:
                log.debug("%s: a stream broke: %s", pair, explain(error))
            return self._clock.now() - began

        waits = wait_chain(*map(wait_fixed, RECONNECT_SECONDS))
        reconnecting = AsyncRetrying(wait=waits, retry=retry_if_result(lambda life: life < _STABLE))
        while True:  # after a stream that lasted, the waits start again from the shortest
            await reconnecting(run_until_broken)
            await asyncio.sleep(RECONNECT_SECONDS[0])

    async def _stream_prices(self, pair: Pair, arrived: asyncio.Event) -> None:
        while True:
            try:
                async with asyncio.timeout(SILENT_SECONDS):  # `wait_for` can swallow a cancellation
                    first = await self._client.watch_ticker(str(pair))
                # Of a burst, `watch_ticker` gives the first. ccxt's cache has the last.
                self._streamed_at[pair] = self._accept(pair, self._client.tickers.get(str(pair), first)).at
                arrived.set()
            except (TimeoutError, Unavailable):
                # Connected, yet silent or stale: only a new connection helps. If the connection is
                # bringing other pairs' prices, though, this pair is merely quiet.
                if self._client.drop_stream(pair, self._streaming_pairs() - {pair}):
                    raise

    def _streaming_pairs(self) -> set[Pair]:
        recently = self._clock.now() - timedelta(seconds=SILENT_SECONDS)
        return {pair for pair, at in self._streamed_at.items() if at > recently}

    async def _stream_candles(self, pair: Pair, timeframe: Timeframe) -> None:
        running: list[float] | None = None
        while True:
            for row in await self._client.watch_ohlcv(str(pair), str(timeframe)):
                # A candle is whole only if this unbroken stream carried it until the next one began.
                if running and running[0] == row[0] - timeframe.ms:
                    self._candles.add_streamed(pair, timeframe, running)
                running = list(row[:6])

    async def _poll(self, pair: Pair) -> None:
        await self._connection.load_listed(pair)
        self._accept(pair, await self._connection.ask(self._client.fetch_ticker, str(pair)), polled=True)

    def _accept(self, pair: Pair, ticker: dict[str, Any], *, polled: bool = False) -> Quote:
        """Records the ticker, and gives the latest usable quote, which may be an earlier one."""
        now = self._clock.now()
        try:
            # ccxt drops the time that Kraken's stream gives.
            raw_time = self._client.safe_string(ticker["info"], "timestamp")
            ms = ticker["timestamp"] or self._client.parse8601(raw_time)
            stamped = from_ms(ms) if ms else None
            bid, ask, last = (exact(ticker[name] or 0) for name in ("bid", "ask", "last"))
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            raise Unavailable("the exchange's price could not be read") from error
        if stamped:
            self._clock_sync.note_ticker(stamped)
        at = min(stamped or now, now)
        quote, jumps = quote_from(bid, ask, last, at).checked(now), self._filters[pair]
        known = self._quotes.get(pair)
        if known is None or at >= known.at or (polled and jumps.in_doubt):
            self._quotes[pair] = jumps.admit(quote, polled=polled) or self._quotes[pair]
            if jumps.in_doubt:
                self._jumped[pair].set()
        self._price_faults.pop(pair, None)
        return self._quotes[pair]
