"""What a failed request means: that it was refused, or that nobody knows."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from market.exchange import Client, errors, explain
from market.secrecy import redact
from market.text import outside
from trading.broker import Unanswered

T = TypeVar("T")

# Anything else, ccxt's plain ExchangeError included, has been seen on orders that went through.
_REFUSALS = (
    errors.ArgumentsRequired,
    errors.AuthenticationError,
    errors.BadRequest,
    errors.DDoSProtection,
    errors.InsufficientFunds,
    errors.InvalidNonce,
    errors.InvalidOrder,
    errors.NotSupported,
    errors.OnMaintenance,
    errors.OperationRejected,
    errors.RateLimitExceeded,
)
_THEIR_WORDS = re.compile(r'"(?:msg|sMsg|retMsg|error)":\s*\[?"([^"]+)"')


class Refused(Unanswered):
    """The request had no effect. That settles an order; to a question it is still no answer."""


class Missing(Refused):
    """The exchange has no such order."""


class KeyRefused(Refused):
    """The key is wrong, expired, or not allowed from here."""


class Unfit(Refused):
    """Our own refusal, of an account or a pair on which a position could not be kept safe."""


@dataclass(frozen=True)
class Wording:
    """Patterns for the replies of a venue that ccxt gets wrong."""

    doubtful: str  # it calls them refusals, but the order may exist
    definite: str = "(?!)"  # it does not know them, but they are refusals


async def ask(client: Client, wording: Wording, request: Callable[..., Awaitable[T]], *args: Any) -> T:
    try:
        try:
            return await request(*args)
        except errors.InvalidNonce as stale:
            # Refused for its timestamp, so it did nothing: the one case in which we send again.
            try:
                await client.load_time_difference()
            except Exception:
                raise stale from None
            return await request(*args)
    except Unanswered:
        raise
    except Exception as error:  # a garbled reply surfaces from ccxt as any kind of error
        # Never chained: ccxt's text can hold a signed address.
        raise _meaning(error, wording) from None


def _meaning(error: Exception, wording: Wording) -> Unanswered:
    unmapped = type(error) is errors.ExchangeError
    refused = re.search(wording.definite, str(error)) if unmapped else isinstance(error, _REFUSALS)
    if not refused or re.search(wording.doubtful, str(error)):
        return Unanswered((unmapped and _their_words(error)) or explain(error))
    if isinstance(error, errors.OrderNotFound):
        return Missing("the exchange has no such order")
    if isinstance(error, errors.AuthenticationError):
        return KeyRefused(explain(error))
    if unmapped or type(error) in (errors.InvalidOrder, errors.BadRequest, errors.OperationRejected):
        return Refused(_their_words(error) or "the exchange refused the order")
    return Refused(explain(error))


def _their_words(error: Exception) -> str:
    said = _THEIR_WORDS.findall(redact(str(error)))  # first, as a secret may hold a quote
    return f"the exchange says: {outside(said[-1], 120)}" if said else ""
