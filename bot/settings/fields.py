"""How each kind of setting is read from what people type."""

import re
from decimal import Decimal
from typing import Annotated, NamedTuple
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, SecretStr
from pydantic_settings import NoDecode

from agents.policy import PROVIDERS
from market.clock import Timeframe
from market.pairs import Pair
from market.secrecy import conceal

MOST_PAIRS = 100


class Chat(NamedTuple):
    id: int
    topic: int | None = None


def _items(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"[^\s,;\[\]\"']+", text)))


def _owners(text: str) -> tuple[int, ...]:
    for item in _items(text):
        if not re.fullmatch("[1-9][0-9]{0,15}", item):
            raise ValueError(f"{item!r} is not a numeric user id; a name can change hands, an id cannot")
    return tuple(map(int, _items(text)))


def _chat(text: str) -> Chat:
    if match := re.fullmatch("(-?[0-9]+)(?:[:/_]([0-9]+))?", text):
        return Chat(int(match[1]), int(match[2]) if match[2] else None)
    raise ValueError("write a numeric chat id, or CHAT:TOPIC for a topic")


def _pairs(text: str) -> tuple[Pair, ...]:
    pairs = tuple(dict.fromkeys(map(Pair.parse, _items(text))))
    if not 0 < len(pairs) <= MOST_PAIRS:
        raise ValueError(f"list 1 to {MOST_PAIRS} pairs")
    if len({pair.quote for pair in pairs}) > 1:
        raise ValueError("all pairs must share one quote currency")
    return pairs


def _zone(text: str) -> ZoneInfo:
    try:
        return ZoneInfo(text)
    except (KeyError, ValueError, OSError):
        for name in available_timezones():
            if name.lower() == text.lower().replace(" ", "_"):
                return ZoneInfo(name)
    raise ValueError("write a time zone such as Europe/Berlin")


def _model(text: str) -> str:
    provider, _, name = text.partition(":")
    if provider.lower() not in PROVIDERS or not name.strip():
        raise ValueError(f"write provider:model, with one of {', '.join(PROVIDERS)}")
    return f"{provider.lower()}:{name.strip()}"


def _prices(text: str) -> dict[str, tuple[Decimal, Decimal]]:
    prices = {}
    for item in _items(text):
        if not (match := re.fullmatch(r"(.+)=([0-9]+(?:\.[0-9]+)?)/([0-9]+(?:\.[0-9]+)?)", item)):
            raise ValueError("write provider:model=INPUT/OUTPUT in USD per million tokens")
        prices[_model(match[1])] = (Decimal(match[2]), Decimal(match[3]))
    return prices


def _url(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("write an address that starts with https:// or http://")
    conceal(parts.password or "")
    return text


def _feed(text: str) -> str | None:
    return None if text.lower() == "off" else _url(text)


def _feeds(text: str) -> tuple[str, ...]:
    return () if text.lower() == "off" else tuple(map(_url, _items(text)))


def _concealed(secret: SecretStr) -> SecretStr:
    conceal(secret.get_secret_value())
    return secret


AnyCase = BeforeValidator(str.lower)
Percent = Annotated[Decimal, Field(gt=0, le=100), BeforeValidator(lambda text: str(text).removesuffix("%"))]
Owners = Annotated[tuple[int, ...], NoDecode, PlainValidator(_owners)]
ChatId = Annotated[Chat | None, NoDecode, PlainValidator(lambda text: text and _chat(text))]
Pairs = Annotated[tuple[Pair, ...], NoDecode, PlainValidator(_pairs)]
Frame = Annotated[Timeframe, NoDecode, PlainValidator(Timeframe.parse)]
Zone = Annotated[ZoneInfo, PlainValidator(_zone)]
Model = Annotated[str, AfterValidator(_model)]
Prices = Annotated[dict[str, tuple[Decimal, Decimal]], NoDecode, PlainValidator(_prices)]
Url = Annotated[str, AfterValidator(_url)]
FeedUrl = Annotated[str | None, PlainValidator(_feed)]
FeedUrls = Annotated[tuple[str, ...], NoDecode, PlainValidator(_feeds)]
Secret = Annotated[SecretStr, AfterValidator(_concealed)]
