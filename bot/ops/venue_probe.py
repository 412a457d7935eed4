"""What setup asks of exchanges: which answer from this machine, at what fee, and whether a key will do."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal

from bot.ops.probes import public_market
from bot.settings import Settings
from bot.settings.pair_list import PairList
from bot.wiring import live_broker
from market.currencies import is_dollar
from market.data.exchange import RegionRefused, connect, errors
from market.data.live import ExchangeFeed
from market.errors import Unavailable, UserError
from market.pairs import Pair
from market.text import first_few, rounded
from trading.broker import OutcomeUnknown
from trading.venues import VENUES

SECONDS = 10
OFFERED = (*VENUES, "binanceus")  # the last on paper only, for the US
_DOLLARS = "USDT", "USDC", "USD"


@dataclass(frozen=True)
class Offer:
    """An exchange that answers. It has `pairs` if it lists the desk's coins otherwise."""

    exchange: str
    title: str
    fee: Decimal
    market: str
    pairs: PairList | None
    paper_only: str  # says so, or is empty

    def __str__(self) -> str:
        notes = [f"{self.title}, {self.market}", f"fee {rounded(self.fee * 100)}%"]
        notes += [f"pairs in {self.pairs[0].quote}"] if self.pairs else []
        notes += [self.paper_only] if self.paper_only else []
        return f"{self.exchange:<12} {', '.join(notes)}"


async def probe_all(names: list[str], settings_for: Callable[[str], Settings]) -> dict[str, Offer | str]:
    """For each name, its offer or what is wrong. No key is sent."""

    async def one(name: str) -> Offer | str:
        # One exchange by itself gets longer, so that a slow line can still choose it.
        seconds = SECONDS if len(names) > 1 else 3 * SECONDS
        try:
            async with asyncio.timeout(seconds):
                return await _probe(settings_for(name))
        except TimeoutError:
            return f"no answer within {seconds} s"
        except (Unavailable, UserError) as error:
            return str(error).rstrip(".")

    return dict(zip(names, await asyncio.gather(*map(one, names)), strict=True))


async def check_key(settings: Settings) -> list[str]:
    """The start-up checks of a live desk, which refuse a key that can withdraw."""
    try:
        async with public_market(settings) as (feed, clock, client):
            broker = live_broker(settings, feed, clock, client)
            try:
                return await broker.check(settings.pairs)
            finally:
                await broker.close()
    except (Unavailable, OutcomeUnknown) as error:
        raise UserError(f"The key could not be checked: {error}. Was it pasted whole?") from None


async def _probe(settings: Settings) -> Offer:
    async with public_market(settings) as (feed, _, client):
        pairs = await _listed_pairs(settings, feed)
        instrument, _ = await feed.instrument(pairs[0]), await feed.quote(pairs[0])
    market = "perpetuals" if pairs[0].perpetual else "spot"
    if not all(_tradable(settings.exchange, pair) for pair in pairs):
        paper_only = "paper only"
    else:
        paper_only = (
            "paper only, as it refuses trading from this region" if await _trading_refused(settings) else ""
        )
    changed = pairs if pairs is not settings.pairs else None
    return Offer(settings.exchange, client.name, instrument.fee, market, changed, paper_only)


async def _listed_pairs(settings: Settings, feed: ExchangeFeed) -> PairList:
    for pairs in _choices(settings):
        with suppress(Unavailable):
            for pair in pairs:
                await feed.instrument(pair)
            return pairs
    # Perpetuals may be refused where spot is not, and that is then raised here.
    listed = await feed.load_pairs(perpetual=any(pair.perpetual for pair in settings.pairs))
    missing = [str(pair) for pair in settings.pairs if pair not in listed] or ["one of the pairs"]
    raise Unavailable(f"it does not trade {first_few(missing)}")


def _choices(settings: Settings) -> Iterator[PairList]:
    """The desk's pairs, then the same coins against another dollar. Live books keep their pairs."""
    yield (pairs := settings.pairs)
    if settings.mode == "live" or not is_dollar(settings.currency):
        return
    venue = VENUES.get(settings.exchange)
    only_perpetuals = venue is not None and not venue.spot
    for quote in _DOLLARS:
        named = [Pair(pair.base, quote, pair.perpetual or only_perpetuals) for pair in pairs.named]
        top = pairs.top and replace(pairs.top, quote=quote, perpetual=pairs.top.perpetual or only_perpetuals)
        yield PairList(named, top)


def _tradable(exchange: str, pair: Pair) -> bool:
    venue = VENUES.get(exchange)
    return venue is not None and bool(venue.perpetuals if pair.perpetual else venue.spot)


async def _trading_refused(settings: Settings) -> bool:
    """Binance's prices come from a host that also answers where its trading host does not."""
    # Any key selects the trading host, and asking the time sends none.
    client = connect(
        settings.exchange,
        settings.pairs,
        credentials={"apiKey": "none"},
        url=settings.exchange_url,
        testnet=settings.exchange_testnet,
    )
    try:
        await client.fetch_time()
    except errors.BaseError as error:
        return isinstance(error, RegionRefused)
    finally:
        await client.close()
    return False
