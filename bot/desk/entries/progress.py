"""An analysis as it goes: its charts, and the card so far for an owner who is waiting for it."""

import asyncio
from dataclasses import dataclass, field, replace
from datetime import tzinfo

from agents.runtime.pipeline import Advice
from bot.desk.levels import plan_levels
from bot.desk.previews import Previews
from market.analysis.study import View
from market.charts.renderer import Renderer
from trading.model.plan import Plan
from trading.model.proposal import Proposal


@dataclass
class Progress:
    """Without `_previews`, nobody is waiting."""

    _card: Proposal
    _view: View
    _renderer: Renderer
    _zone: tzinfo
    _previews: Previews | None
    _charts: dict[object, asyncio.Task[bytes | None]] = field(default_factory=dict)

    def begin(self) -> None:
        if self._previews:
            self.chart(self._card.idea).add_done_callback(lambda _: self._post())

    def chart(self, plan: Plan | None) -> asyncio.Task[bytes | None]:
        levels = plan_levels(plan)
        if (key := tuple(levels.items())) not in self._charts:
            self._charts[key] = asyncio.create_task(self._renderer.chart(self._view, levels, self._zone))
        return self._charts[key]

    def show(self, advice: Advice) -> None:
        self._card = replace(self._card, plan=advice.plan, opinions=tuple(advice.opinions))
        self._post()

    def end(self) -> None:
        if self._previews:
            self._previews.withdraw(self._card.id)
        self._previews = None

    def _post(self) -> None:
        if self._previews and (first := self.chart(self._card.idea)).done() and not first.cancelled():
            self._previews.post(self._card, first.result())
