"""The assistant's tools for one message, and what they have made for the reply."""

from dataclasses import dataclass, field

from agents.providers import ToolCall, ToolResult, ToolSpec
from agents.runtime.figures import Figures
from bot.desk.desk import Desk
from bot.tools import TOOLS
from bot.tools.offers import OFFERS, Offer
from bot.tools.tool import Result
from market.errors import UserError


@dataclass
class Toolbox:
    """`unmade` counts the offers of the latest round that were refused."""

    desk: Desk
    offers: list[Offer] = field(default_factory=list)
    unmade: int = 0
    picture: bytes | None = None

    @property
    def specs(self) -> tuple[ToolSpec, ...]:
        return tuple(ToolSpec(each.name, each.description, each.schema) for each in (TOOLS | OFFERS).values())

    @property
    def has_answered(self) -> bool:
        """A model's words never stand beside a button, where they could misdescribe it."""
        return bool(self.offers)

    async def use(self, calls: tuple[ToolCall, ...], given: Figures) -> tuple[ToolResult, ...]:
        results = [await self._use(call, given) for call in calls]
        self.unmade = sum(
            result.failed for call, result in zip(calls, results, strict=True) if call.name in OFFERS
        )
        return tuple(results)

    async def _use(self, call: ToolCall, given: Figures) -> ToolResult:
        try:
            if call.name in OFFERS:
                return ToolResult(await self._offer(call, given))
            if call.name not in TOOLS:
                raise UserError("There is no such tool. Nothing was done.")
            result = await TOOLS[call.name].run(self.desk, call.arguments)
        except UserError as error:
            return ToolResult(Result([f"Error: {error}"]).text, failed=True)
        self.picture = result.picture or self.picture
        return ToolResult(result.text)

    async def _offer(self, call: ToolCall, given: Figures) -> str:
        offer = await OFFERS[call.name].run(self.desk, call.arguments)
        if figure := given.first_invented(" ".join(offer.levels)):
            raise UserError(
                f"{figure} is neither in the owner's words nor in a tool's result. Ask the owner."
            )
        if offer not in self.offers:
            self.offers.append(offer)
        return "Offered."
