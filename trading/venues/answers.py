"""What a failed request means: that it was refused, or that nobody knows."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from market.data.exchange import RegionRefused, errors, explain
from market.runtime.secrets import redact
from market.text import sanitize
from trading.broker import OutcomeUnknown, RequestRejected

T = TypeVar("T")

# Anything else, ccxt's plain ExchangeError included, has been seen on orders that went through.
_REFUSALS = (
    errors.ArgumentsRequired,
    errors.AuthenticationError,
    errors.BadRequest,
    errors.InsufficientFunds,
    errors.InvalidOrder,
    errors.NotSupported,
    errors.OperationRejected,
)
_WAITS = (errors.DDoSProtection, errors.InvalidNonce, errors.OnMaintenance, errors.RateLimitExceeded)
_NEVER = "(?!)"
_THEIR_WORDS = re.compile(r'"(?:msg|sMsg|retMsg|error|response)":\s*\[?"([^"]+)"')
_BARE_WORDS = re.compile(r"^binance\w* ([A-Z][^{}<>/=]+)$")  # of a message that ccxt knows, it drops the rest


class Missing(RequestRejected):
    """The exchange has no such order."""


class Deferred(RequestRejected):
    """Nothing is wrong with the request, and it may be sent again later."""


class KeyRefused(Deferred):
    """The key is wrong, expired, or not allowed from here."""


class PairRestricted(Deferred):
    """The exchange does not serve this region, or this account's site."""


class HalfReplaced(RequestRejected):
    """The old order is cancelled, and the new one was refused."""


class Unfit(RequestRejected):
    """Our own refusal, of an account or a pair on which a position could not be kept safe."""


@dataclass(frozen=True)
class ErrorPatterns:
    """Regular expressions for those of a venue's error replies that ccxt classifies wrongly."""

    ambiguous: str  # ccxt calls them refusals, but the order may exist
    definite: str = _NEVER  # ccxt does not know them, but they are refusals
    stale: str = _NEVER  # the request's time is up, by the exchange's clock
    waits: str = _NEVER  # the exchange is busy, or the market is briefly closed
    restricted_pair: str = _NEVER  # this account may not trade the pair
    other_site: str = _NEVER  # the key was made on another of its sites
    half_replaced: str = _NEVER


async def ask(
    patterns: ErrorPatterns,
    mend_clock: Callable[[], Awaitable[None]],
    request: Callable[..., Awaitable[T]],
    *args: Any,
) -> T:
    """Makes the request. Whatever goes wrong is raised as an `OutcomeUnknown`, of the kind that fits."""
    try:
        try:
            return await request(*args)
        except errors.BaseError as stale:
            if not (isinstance(stale, errors.InvalidNonce) or re.search(patterns.stale, str(stale))):
                raise
            # Refused for its timestamp, so it did nothing: the one case in which we send again.
            try:
                await mend_clock()
            except Exception:
                raise stale from None
            return await request(*args)
    except OutcomeUnknown:
        raise
    except Exception as error:  # a garbled reply surfaces from ccxt as any kind of error
        # Never chained: ccxt's text can hold a signed address.
        raise _meaning(error, patterns) from None


def _meaning(error: Exception, patterns: ErrorPatterns) -> OutcomeUnknown:
    def says(pattern: str) -> bool:
        return re.search(pattern, str(error)) is not None

    if says(patterns.ambiguous):
        return OutcomeUnknown(_their_words(error) or explain(error))
    if isinstance(error, RegionRefused):
        return PairRestricted(explain(error))
    if says(patterns.other_site):
        return PairRestricted(
            "the key is not known on this site. Set VETODESK_EXCHANGE to the one where it was made: "
            "okx for the global site, myokx for the EEA or okxus for the US"
        )
    if says(patterns.restricted_pair):
        return RequestRejected(
            "the exchange bars this account from the pair, as it does with USDT in some regions"
        )
    if says(patterns.half_replaced):
        return HalfReplaced(_their_words(error) or "the exchange refused the order")
    if isinstance(error, _WAITS):
        return Deferred(explain(error))
    if says(patterns.waits) or says(patterns.stale):
        return Deferred(_their_words(error) or explain(error))
    unmapped = type(error) in (errors.ExchangeError, errors.BadResponse)
    if not (says(patterns.definite) if unmapped else isinstance(error, _REFUSALS)):
        return OutcomeUnknown((unmapped and _their_words(error)) or explain(error))
    if isinstance(error, errors.OrderNotFound):
        return Missing("the exchange has no such order")
    if isinstance(error, errors.AuthenticationError):
        return KeyRefused(explain(error))
    if unmapped or type(error) in (errors.InvalidOrder, errors.BadRequest, errors.OperationRejected):
        return RequestRejected(_their_words(error) or "the exchange refused the order")
    return RequestRejected(explain(error))


def _their_words(error: Exception) -> str:
    text = redact(str(error))  # first, as a secret may hold a quote
    said = _THEIR_WORDS.findall(text) or _BARE_WORDS.findall(text)
    return f"the exchange says: {sanitize(said[-1], 120)}" if said else ""
