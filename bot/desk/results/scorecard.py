"""Sets the signals, the agents, the owner and holding side by side."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal

from bot.desk.config import Config
from bot.desk.results.books import Books, BuyAndHold, Statement
from bot.desk.strategies.roster import Strategies
from market.clock import EPOCH, Clock
from market.data.feed import Feed
from market.errors import Unavailable
from market.pairs import ZERO
from market.runtime.worker import in_background
from storage.store import Store
from trading.analytics.evidence import Estimate, Sample, mean_of
from trading.analytics.performance import ClosedTrade
from trading.analytics.scorecard import Arm, Scores
from trading.broker import Broker
from trading.model.pnl import SLIPPAGE
from trading.model.position import Source
from trading.simulation.adjusted_trade import HORIZON


@dataclass(frozen=True)
class TrackRecord:
    """The curve counts ended trades only, net of costs."""

    name: str
    curve: list[tuple[datetime, Decimal]]
    expectancy: Estimate

    @property
    def net(self) -> Decimal:
        return self.curve[-1][1] - self.curve[0][1]


@dataclass(frozen=True)
class Comparison:
    statement: Statement
    records: list[TrackRecord]
    holding: BuyAndHold | None
    agents_add: Estimate
    overrides: Arm  # what the owner took over an objection


@dataclass
class Scorecard:
    _store: Store
    _clock: Clock
    _feed: Feed
    _broker: Broker
    _config: Config
    _books: Books
    _strategies: Strategies

    async def scores(self) -> Scores:
        return await self._store.shadows.scores(self._config.currency, self._config.settings.max_positions)

    async def count_running(self) -> int:
        return await self._store.shadows.count_running(self._config.currency)

    async def second_looks(self) -> tuple[Estimate, int]:
        """What their advice gained over the plans, in R, and how much of it is still being followed."""
        return await self._store.second_looks.gain(), await self._store.second_looks.count_running()

    async def follow_second_looks(self) -> None:
        looks = self._store.second_looks
        for key, trade in (await looks.running()).items():
            candles, behind = None, trade.behind
            with suppress(Unavailable):
                rulings = await self._strategies.rulings(behind.position)
                candles = await self._feed.history(behind.position.pair, behind.until)
            if candles:
                await looks.note_course(key, trade.followed(candles, rulings))
            elif self._clock.now() > trade.ends_at + HORIZON:  # the pair has been delisted
                await looks.note_course(key, None)

    async def compare(self, scores: Scores) -> Comparison:
        statement = await self._books.statement(EPOCH)
        statement = replace(statement, since=min(statement.since, scores.began or statement.since))
        added = scores.advice.after(statement.model_cost if statement.in_dollars else ZERO)
        records = await in_background(_track_records, statement, scores)
        overrides = _arm(await self._store.reports.overrides(self._config.currency))
        holding = await self._holding_after_costs(statement.since)
        return Comparison(statement, records, holding, added, overrides)

    async def _holding_after_costs(self, since: datetime) -> BuyAndHold | None:
        """Bought and sold at the costs that the track records pay."""
        if (holding := await self._books.buy_and_hold(since)) is None:
            return None
        try:
            cost = float((await self._broker.instrument(holding.pairs[0])).fee + SLIPPAGE)
        except Unavailable:
            return None
        first, *later = holding.growth
        after_costs = [(at, worth * (1 - cost) / (1 + cost)) for at, worth in later]
        return replace(holding, growth=[first, *after_costs])


def _arm(trades: Sequence[ClosedTrade]) -> Arm:
    known = (trade for trade in trades if not trade.estimated)
    return Arm(
        [(trade.closed_at, trade.pnl) for trade in trades],
        mean_of([Sample(trade.closed_at.toordinal(), float(trade.r_multiple)) for trade in known]),
    )


def _track_records(statement: Statement, scores: Scores) -> list[TrackRecord]:
    arms = (
        ("Signals alone", scores.signals_alone, replace(statement, bill=[])),
        ("With the agents", scores.with_agents, statement),
        (
            "Agents and you",
            _arm([trade for trade in statement.trades if trade.setup != Source.ADOPTED]),
            statement,
        ),
    )
    return [TrackRecord(name, billed.curve_of(arm.results), arm.expectancy) for name, arm, billed in arms]
