"""Small real requests that show whether a model or an exchange will work. Setup and doctor share them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from decimal import Decimal

from agents.providers import CallFailed, Models, Question
from agents.runtime.answers import Answer, BadAnswer, parse, schema
from agents.runtime.call import Call, OverBudget
from agents.runtime.policy import Endpoint, Policy
from agents.runtime.prices import cost, worst_usage
from bot.settings import Settings
from market.clock import SystemClock
from market.data.exchange import Client, connect
from market.data.live import ExchangeFeed
from market.errors import UserError
from market.text import sanitize
from storage.db import visit_database
from storage.store import Store


class NotAsked(UserError):
    """Nothing is known to be wrong with the model."""


class Readiness(Answer):
    ready: bool


async def try_model(settings: Settings, policy: Policy, endpoint: Endpoint) -> Decimal:
    """Asks one tiny question as the agents ask theirs, within the budget and on record. Gives its cost."""
    question = Question("Answer in JSON.", "Are you ready?", schema(Readiness), 500)
    if cost(endpoint, worst_usage(question)) is None:
        raise UserError(
            f"{endpoint} has no known price. Check its name, or set VETODESK_MODEL_PRICES={endpoint}=IN/OUT, "
            "in USD per million tokens."
        )
    models, clock = Models(), SystemClock()
    try:
        async with visit_database(settings.database) as db:
            store = Store(db, settings.account, clock, clock)
            await store.load()
            call = Call(store, models, policy, clock, "check", endpoint, None)
            await call.make(question, lambda reply: parse(Readiness, reply.text))
    except OverBudget as cap:
        raise NotAsked(f"{endpoint} was not asked: {cap}. Raise it, or wait until it renews.") from None
    except CallFailed as error:
        if endpoint.setting in str(error):  # it already says what to change
            raise UserError(f"{error}.") from None
        raise UserError(f"{error}. {_remedy(endpoint)}") from None
    except BadAnswer as fault:
        cause = sanitize(str(fault), 80)
        raise UserError(f"{endpoint} answered badly: {cause}. Choose another model.") from None
    finally:
        await models.close()
    return call.cost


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
