"""Small real requests that show whether a model or an exchange will work. Setup and doctor share them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from decimal import Decimal

from agents.answers import Answer, BadAnswer, parse, schema
from agents.policy import Endpoint
from agents.prices import cost, worst_usage
from agents.providers import CallFailed, Models, Question
from bot.settings import Settings
from market.clock import SystemClock
from market.errors import Mistake
from market.exchange import Client, connect
from market.live import ExchangeFeed
from market.text import outside


class Readiness(Answer):
    ready: bool


async def try_model(endpoint: Endpoint) -> Decimal:
    """Asks one tiny question the way that the agents ask theirs. Gives what it cost."""
    question = Question("Answer in JSON.", "Are you ready?", schema(Readiness), 500)
    if cost(endpoint, worst_usage(question)) is None:
        raise Mistake(
            f"{endpoint} has no known price. Check its name, or set VETODESK_MODEL_PRICES={endpoint}=IN/OUT, "
            "in USD per million tokens."
        )
    models = Models()
    try:
        reply = await models.complete(endpoint, question)
        parse(Readiness, reply.text)
    except CallFailed as error:
        cause = str(error)
        raise Mistake(f"{cause}." if endpoint.setting in cause else f"{cause}. {_remedy(endpoint)}") from None
    except BadAnswer as fault:
        raise Mistake(
            f"{endpoint} answered badly: {outside(str(fault), 80)}. Choose another model."
        ) from None
    finally:
        await models.close()
    return cost(endpoint, reply.usage or worst_usage(question)) or Decimal(0)


def _remedy(endpoint: Endpoint) -> str:
    if endpoint.provider == "local":
        return "Start the server, or correct VETODESK_LOCAL_URL."
    return "Check the key, the account's credit and the network."


@asynccontextmanager
async def public_market(settings: Settings) -> AsyncIterator[tuple[ExchangeFeed, SystemClock, Client]]:
    """The exchange's public side, with its markets loaded and the clock set by it."""
    clock = SystemClock()
    client = connect(
        settings.exchange, settings.pairs, url=settings.exchange_url, testnet=settings.exchange_testnet
    )
    feed = ExchangeFeed(client, clock)
    try:
        await feed.refresh()
        yield feed, clock, client
    finally:
        await feed.close()
