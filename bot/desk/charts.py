"""The owner's candle charts. What they show beside the closed candles is left out if it is slow to come."""

import asyncio
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import TypeVar

from bot.desk.config import Config
from bot.desk.levels import plan_levels, position_levels
from market.analysis.evidence import Evidence
from market.analysis.study import View
from market.charts.renderer import Renderer
from market.charts.scene import BARS, Scene, Trade
from market.clock import DAY, Clock, Timeframe, fitting_timeframes
from market.data.feed import Feed
from market.errors import Unavailable
from trading.model.plan import Plan, WaitKind
from trading.model.position import Position

T = TypeVar("T")

_PATIENCE_SECONDS = 0.25
_USUAL = Timeframe(60), Timeframe(240), DAY


@dataclass
class Charts:
    _clock: Clock
    _feed: Feed
    _renderer: Renderer
    _config: Config

    async def view(self, position: Position) -> View:
        """On its own candles, or on longer ones if its entry would be out of the picture."""
        rule = position.exits.rule
        own = Timeframe.parse(rule.timeframe) if rule else self._config.settings.timeframe
        fitting = fitting_timeframes(position.opened_at, self._clock.now(), BARS - 5)
        shortest = min(each for each in (own, *_USUAL) if each >= own and each in fitting)
        return await self._feed.view(position.pair, shortest, 1)

    async def of_plan(self, view: View, plan: Plan | None) -> bytes | None:
        zone = plan.zone if plan and plan.wait and plan.wait.kind is not WaitKind.LIMIT else None
        return await self._draw(view, plan_levels(plan), Scene(entry_zone=zone))

    async def of_market(self, view: View, held: Position | None, **marks: Decimal) -> bytes | None:
        """With the levels and fills of the position that is open in it."""
        if held is None:
            return await self._draw(view, marks, Scene())
        trades = tuple(
            Trade(fill.at, fill.price, order.buys) for order in held.orders for fill in order.fills
        )
        return await self._draw(
            view, position_levels(held) | marks, Scene(trades=trades, opened_at=held.opened_at)
        )

    async def for_agents(self, view: View, plan: Plan | None) -> bytes | None:
        """It has more history than the owner's, and only closed candles."""
        return await self._renderer.chart(view, plan_levels(plan), self._config.settings.timezone)

    async def _draw(self, view: View, marks: dict[str, Decimal], scene: Scene) -> bytes | None:
        if not self._renderer.draws:
            return None
        running = asyncio.create_task(self._feed.forming(view.pair, view.timeframe))
        days = asyncio.create_task(self._feed.candles(view.pair, DAY))
        await asyncio.wait((running, days), timeout=_PATIENCE_SECONDS)
        forming, quote = _if_done(running), self._feed.last_quote(view.pair)
        price = marks.get("Now") or (quote.bid if quote else None)
        if price and marks.keys().isdisjoint(("Now", "Close")) and not _at_entry(view, price, marks):
            marks = marks | {"Now": price.normalize()}
        forming = forming if forming and forming.opened_at == view.closed_at else None
        if forming and price:
            forming = forming._replace(
                high=max(forming.high, price), low=min(forming.low, price), close=price
            )
        daily = Evidence(view, _if_done(days)).daily_levels(float(price or view.close))
        scene = replace(scene, forming=forming, daily=daily)
        return await self._renderer.chart(view, marks, self._config.settings.timezone, scene)


def _at_entry(view: View, price: Decimal, marks: dict[str, Decimal]) -> bool:
    return "Entry" in marks and abs(price - marks["Entry"]) < view.atr / 10


def _if_done(task: asyncio.Task[T]) -> T | None:
    """A slow answer is left to arrive, so that the next chart has it."""
    if not task.done():
        task.add_done_callback(lambda done: done.cancelled() or done.exception())  # nobody needs its failure
        return None
    try:
        return task.result()
    except Unavailable:
        return None
