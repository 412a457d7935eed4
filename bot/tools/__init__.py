"""The read-only tools, served alike to the assistant and over MCP.

To add one, write `async def name(desk, asked: SomeArguments) -> Result` and list it here. Its docstring is
what a model reads. Whatever we did not write goes through `quoted`.
"""

from bot.tools import account, results, why, world
from bot.tools.tool import table

TOOLS = table(
    account.status,
    account.positions,
    account.orders,
    account.alerts,
    results.results,
    results.trades,
    results.sources,
    why.why,
    world.readings,
    world.chart,
    world.news,
    world.calendar,
)
