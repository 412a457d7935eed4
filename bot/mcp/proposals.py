"""The one tool that is not read-only. It makes a card, which only the owner's tap can turn into an order."""

from pydantic import Field

from bot.calls.levels import WIDEST_ZONE, apart
from bot.desk.desk import Desk
from bot.tools.arguments import Trade, when
from bot.tools.tool import Result, Tool, quoted
from market.errors import UserError
from market.text import plain
from trading.model.caller import Caller
from trading.model.plan import Denial
from trading.model.proposal import Origin


class Proposed(Trade):
    agent: str = Field(
        pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,23}$",
        description="Your name, in up to 24 letters, digits, - and _. Keep to one: results go by it",
    )


async def propose_trade(desk: Desk, asked: Proposed) -> Result:
    """Send the owner a card for a trade. The desk reviews and sizes it, and only the owner can approve it.
    Levels are prices, or distances such as 3%. The desk supplies a stop or target that is left out."""
    pair, side, terms = await asked.read(desk)
    price = (await desk.feed.quote(pair)).entry(side)
    if (
        terms.entry
        and (prices := terms.entry.prices)
        and all(apart(each, price) > WIDEST_ZONE for each in prices)
    ):
        raise UserError(f"No card: an entry at {plain(prices[0])} does not fit the price, {plain(price)}.")
    # The client chooses its name, and must not pass for TradingView or a channel.
    sender = Caller(f"mcp:{asked.agent.lower()}", f"{asked.agent} (MCP)")
    card = await desk.analysis.propose(pair, side, terms, Origin.AGENT, sender=sender)
    if isinstance(card, Denial):
        raise UserError(f"No card: {quoted(card.reason, 300)}")
    if card.denial:
        raise UserError(
            f"Card #{card.id} cannot be approved ({card.state}): {quoted(card.denial.reason, 300)}"
        )
    waits = f"Card #{card.id} waits for the owner until {when(desk, card.expires_at)}."
    return Result(
        [waits, f"Nothing is traded unless they approve it. Call why with id {card.id} to follow it."]
    )


PROPOSE = Tool(propose_trade)
