"""Sets the signals, the agents, the owner and holding side by side."""

import asyncio
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal

from bot.desk.desk import Desk
from bot.desk.report import Holding, Statement, holding, statement
from market.clock import EPOCH
from market.pairs import exact
from storage.reports import Trade
from trading import scorecard as score
from trading.evidence import Estimate, Sample, mean_of
from trading.shadow import Chance
from trading.values import ZERO

Point = tuple[datetime, Decimal]


@dataclass(frozen=True)
class Arm:
    """One way of running the account. Its curve counts ended trades only, net of costs."""

    name: str
    curve: list[Point]
    expectancy: Estimate

    @property
    def net(self) -> Decimal:
        return self.curve[-1][1] - self.curve[0][1]


@dataclass(frozen=True)
class Scorecard:
    books: Statement
    arms: tuple[Arm, Arm, Arm]
    holding: Holding | None
    agents_add: Estimate
    vetoers: list[score.Vetoer]
    calibration: list[score.Calibration]
    models: dict[str, Estimate]
    running: int


async def scorecard(desk: Desk) -> Scorecard:
    books, chances = await statement(desk, EPOCH), await desk.store.chances.since()
    books = replace(books, since=min([books.since, *(chance.at for chance in chances[:1])]))
    held, running = await holding(desk, books.since), await desk.store.chances.count_running()
    return await asyncio.to_thread(_scored, books, chances, desk.settings.max_positions, held, running)


def _scored(
    books: Statement, chances: list[Chance], slots: int, held: Holding | None, running: int
) -> Scorecard:
    def arm(name: str, trades: list[Trade], expectancy: Estimate, *, billed: bool = True) -> Arm:
        return Arm(
            name,
            replace(books, trades=trades, open=ZERO, bill=books.bill if billed else []).curve,
            expectancy,
        )

    alone, advised = score.signals_alone(chances, slots), score.with_agents(chances, slots)
    traded = mean_of(
        [
            Sample(trade.closed_at.toordinal(), float(trade.r_multiple))
            for trade in books.trades
            if not trade.estimated
        ]
    )
    return Scorecard(
        books=books,
        arms=(
            arm("Signals alone", _as_trades(alone), score.expectancy(alone), billed=False),
            arm("With the agents", _as_trades(advised), score.expectancy(advised)),
            arm("Agents and you", books.trades, traded),
        ),
        holding=held,
        agents_add=score.agents_add(chances, books.model_cost if books.in_dollars else ZERO),
        vetoers=score.vetoers(chances),
        calibration=score.calibration(chances),
        models=score.by_model(chances),
        running=running,
    )


def _as_trades(taken: score.Taken) -> list[Trade]:
    trades = (
        Trade(0, chance.pair, "", "", "", end.ended_at, end.money, exact(end.r), False)
        for chance, end in taken
    )
    return sorted(trades, key=lambda trade: trade.closed_at)
