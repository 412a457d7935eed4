"""The followed pairs, ranked by signal and then by nearness to one. It asks no model and records nothing."""

import asyncio
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from bot.desk.config import Config
from bot.desk.strategies.roster import Look, Strategies
from market.data.feed import Feed
from market.errors import Unavailable
from market.pairs import Pair
from trading.strategies.base import Trigger
from trading.strategies.loaded import LoadedStrategy

PATIENCE_SECONDS = 3.0
LOADING = "its candles are still loading"
_AT_A_TIME = 4


@dataclass(frozen=True)
class Standing:
    """A pair's best look: one with a signal, or else the one whose `trigger` is nearest.

    `away` is the move from `price` to the trigger, as a share, and zero once price is there.
    A pair without a look has a `fault`.
    """

    pair: Pair
    look: Look | None = None
    price: float | None = None
    trigger: Trigger | None = None
    away: float = 0.0
    fault: str = ""

    @property
    def has_signal(self) -> bool:
        return bool(self.look and self.look.signal)


@dataclass
class MarketScan:
    _feed: Feed
    _config: Config
    _strategies: Strategies
    _unfinished: set[asyncio.Task[None]] = field(default_factory=set)
    _backlog: deque[Pair] = field(default_factory=deque)

    async def standings(self) -> list[Standing]:
        """Best first, with ties in the desk's order. A pair that is slow to load is not waited for."""
        strategies, queue = self._strategies.enabled(), deque(self._config.settings.pairs)
        found = {pair: Standing(pair, fault=LOADING) for pair in queue}

        async def work() -> None:
            while queue:
                pair = queue.popleft()
                found[pair] = await self._standing(pair, strategies)

        workers = [asyncio.create_task(work()) for _ in range(_AT_A_TIME)]
        for worker in workers:
            self._unfinished.add(worker)
            worker.add_done_callback(self._unfinished.discard)
        done, _ = await asyncio.wait(workers, timeout=PATIENCE_SECONDS)
        # What is left goes on loading for the next scan, in place of what the last one left.
        self._backlog.clear()
        self._backlog = queue
        await asyncio.gather(*done)
        return sorted(found.values(), key=lambda standing: _order(standing, strategies))

    async def _standing(self, pair: Pair, strategies: Sequence[LoadedStrategy]) -> Standing:
        options, fault = list[Standing](), ""
        for strategy in strategies:
            await asyncio.sleep(0)  # a look that needs no request would otherwise never let an order in
            try:
                options += self._options(await self._strategies.look(strategy, pair))
            except Unavailable as error:
                fault = fault or str(error)
        return min(options, key=lambda each: _order(each, strategies), default=Standing(pair, fault=fault))

    def _options(self, look: Look) -> list[Standing]:
        quote = self._feed.last_quote(look.pair)
        price, options = float(quote.mark) if quote else look.view.close, []
        for trigger in look.near_miss.triggers if look.near_miss else ():
            move = trigger.level / price - 1
            options.append(
                Standing(look.pair, look, price, trigger, max(move, 0) if trigger.rising else min(move, 0))
            )
        return options or [Standing(look.pair, look, price)]


def _order(standing: Standing, strategies: Sequence[LoadedStrategy]) -> tuple[float, ...]:
    """Two strategies' ranks do not compare, so their signals come in the order of the setting."""
    if (look := standing.look) is None:
        return (3,)
    if look.signal:
        return 0, [each.name for each in strategies].index(look.strategy.name), -look.signal.rank
    return (1, abs(standing.away)) if standing.trigger else (2,)
