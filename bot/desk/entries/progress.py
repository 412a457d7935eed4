"""An analysis as it goes: its charts, and the card so far for an owner who is waiting for it."""

import asyncio
from dataclasses import dataclass, field, replace

from agents.runtime.pipeline import Advice
from bot.desk.charts import Charts
from bot.desk.levels import charted
from bot.desk.previews import Previews
from market.analysis.study import View
from trading.model.plan import Plan
from trading.model.proposal import Proposal

_AGENTS = "agents"


@dataclass
class Progress:
    """Without `_previews`, nobody is waiting."""

    _card: Proposal
    _view: View
    _charts: Charts
    _previews: Previews | None
    _drawn: dict[object, asyncio.Task[bytes | None]] = field(default_factory=dict)

    def begin(self) -> None:
        if self._previews:
            self.chart(self._card.idea).add_done_callback(lambda _: self._post())

    def chart(self, plan: Plan | None) -> asyncio.Task[bytes | None]:
        if (key := charted(plan)) not in self._drawn:
            self._drawn[key] = asyncio.create_task(self._charts.of_plan(self._view, plan))
        return self._drawn[key]

    def chart_for_agents(self) -> asyncio.Task[bytes | None]:
        if _AGENTS not in self._drawn:
            self._drawn[_AGENTS] = asyncio.create_task(self._charts.for_agents(self._view, self._card.idea))
        return self._drawn[_AGENTS]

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
