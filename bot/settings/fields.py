"""How each kind of setting is read from what people type."""

import re
from base64 import b64encode
from datetime import time, tzinfo
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Annotated, NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, SecretStr

from agents.runtime.policy import PROVIDERS
from bot.settings.pair_list import PairList, read_pair_list
from bot.settings.times import Hours, read_hours, read_time, read_zone
from market.clock import Timeframe
from market.numbers import Number, read_number, unmistakable
from market.runtime.secrets import conceal, redact
from trading.strategies.base import BUILT_IN

KEY_NAME = re.compile("(?i)key|token|secret|auth|pass|sig")
_KEY_SHAPE = re.compile(r"(?<![\w-])(?=[\w-]*\d)[\w-]{20,}")


class Chat(NamedTuple):
    id: int
    topic: int | None = None


class Address(str):
    """Prints without the secrets that it may embed."""

    def __repr__(self) -> str:
        return repr(redact(str(self)))


def amount(given: object, unit: str = "", *, large: bool = False) -> object:
    """A point marks decimals, except that 25.000 is ambiguous in a `large` setting, such as the capital."""
    if (number := _number(given, unit)) is None:
        return given  # for pydantic to refuse
    if len(number.sizes) > 1 and (large or "," in str(given)):
        choices = " or ".join(unmistakable(size.normalize()) for size in number.sizes)
        raise ValueError(f"that could be two numbers. Write {choices}")
    return number.sizes[0] * (number.sign or 1)


def _whole(given: object) -> object:
    number = _number(given, "")
    return given if number is None else number.sizes[-1] * (number.sign or 1)


def _leverage(given: object) -> object:
    """As traders write it: 3x."""
    return _whole(given.lower().removesuffix("x") if isinstance(given, str) else given)


def _number(given: object, unit: str) -> Number | None:
    number = read_number(given) if isinstance(given, str) else None
    if number and not number.is_in(unit):
        raise ValueError(f"it is in {unit}, not {number.unit}" if unit else "write it without a unit")
    return number


def _unless_off(given: object) -> object:
    return None if str(given).lower() == "off" else given


def _items(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"[^\s,;\[\]\"']+", text)))


def _owners(text: str) -> tuple[int, ...]:
    for item in _items(text):
        if not re.fullmatch("[1-9][0-9]{0,15}", item):
            raise ValueError("write numeric user ids, not names. vetodesk setup finds yours")
    return tuple(map(int, _items(text)))


def _chat(text: str) -> Chat:
    if match := re.fullmatch("(-?[0-9]+)(?:[:/_]([0-9]+))?", text):
        return Chat(int(match[1]), int(match[2]) if match[2] else None)
    raise ValueError("write a numeric chat id, or CHAT:TOPIC for a topic")


def _pairs(given: str | PairList) -> PairList:
    return given if isinstance(given, PairList) else read_pair_list(given)


def read_strategies(text: str) -> tuple[str | Path, ...]:
    """Names of built-in strategies, and paths, which may hold spaces."""
    found: list[str | Path] = []
    for item in re.split(r"[,;\n]", text.strip("[]")) if _unless_off(text) else ():
        item = item.strip().strip("\"'")
        if item.lower().endswith(".py"):
            found.append(_folder(Path(item)))
        elif all(name in BUILT_IN for name in item.lower().split()):
            found += item.lower().split()
        else:
            raise ValueError(
                f"write {', '.join(BUILT_IN)} or paths of .py files, with commas between, or off"
            )
    if not found and _unless_off(text):
        raise ValueError("name a strategy, or write off")
    return tuple(dict.fromkeys(found))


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


def _contact(text: str) -> str:
    if not (text.isascii() and text.isprintable() and re.search(r"\S@[^\s@.]+\..", text)):
        raise ValueError("write your email address, in plain ASCII")
    return text


def _companies(text: str) -> dict[str, tuple[str, ...]]:
    coins: dict[str, tuple[str, ...]] = {}
    text = re.sub(" ?[:=] ?", ":", " ".join(text.upper().split()))
    for item in _items(text) if _unless_off(text) else ():
        if not (match := re.fullmatch(r"([A-Z][A-Z0-9.-]{0,9}):([A-Z0-9]{1,15})", item)):
            raise ValueError("write each stock with its coin, as in MSTR:BTC,COIN:ETH")
        ticker = match[1].replace(".", "-")
        coins[ticker] = (*coins.get(ticker, ()), match[2])
    return coins


def _url(text: str) -> str:
    try:
        parts = urlsplit(text)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and " " not in text
    except ValueError:  # its message can quote a password
        valid = False
    if not valid:
        raise ValueError("write an address that starts with https:// or http://")
    # Whatever in it could be a key is kept out of logs and messages.
    named = [value for name, value in parse_qsl(parts.query) if KEY_NAME.search(name)]
    shaped = _KEY_SHAPE.findall(f"{parts.path}?{parts.query}")
    login = unquote(f"{parts.username}:{parts.password or ''}") if parts.username else ""
    basic = b64encode(login.encode(errors="replace")).decode()  # as the Authorization header has it
    for secret in (parts.password or parts.username or "", basic, *named, *shaped):
        conceal(secret)
    return Address(text)


def _secret_url(given: SecretStr | str | None) -> SecretStr | None:
    """For an address that is itself the key."""
    text = given.get_secret_value() if isinstance(given, SecretStr) else given or "off"
    if not _feed(text):
        return None
    parts = urlsplit(text)
    for secret in (text, parts.query, parts.path if len(parts.path) > 12 else ""):
        conceal(secret)
    return SecretStr(text)


def _folder(path: Path) -> Path:
    try:
        return path.expanduser().resolve()
    except (OSError, RuntimeError, ValueError):
        raise ValueError("write the path of a folder, as in /var/lib/vetodesk") from None


def _feed(text: str) -> str | None:
    return None if text.lower() == "off" else _url(text)


def _feeds(text: str) -> tuple[str, ...]:
    return () if text.lower() == "off" else tuple(map(_url, _items(text)))


def _concealed(secret: SecretStr) -> SecretStr:
    text = secret.get_secret_value()
    conceal(text)
    if not (text.isascii() and text.isprintable()):  # HTTP libraries would refuse it by quoting it, escaped
        raise ValueError("it holds a line break or a character that no key has. Copy it again")
    return secret


AnyCase = BeforeValidator(str.lower)
Whole = Annotated[int, BeforeValidator(_whole)]
Leverage = Annotated[int, BeforeValidator(_leverage)]
Ratio = Annotated[Decimal, BeforeValidator(amount)]
Confidence = Annotated[float, BeforeValidator(amount)]
Dollars = Annotated[Decimal, BeforeValidator(partial(amount, unit="USD"))]
Percent = Annotated[Decimal, Field(gt=0, le=100), BeforeValidator(partial(amount, unit="%"))]
Owners = Annotated[tuple[int, ...], PlainValidator(_owners)]
ChatId = Annotated[Chat | None, PlainValidator(lambda text: text and _chat(text))]
Pairs = Annotated[PairList, PlainValidator(_pairs)]
Strategies = Annotated[tuple[str | Path, ...], PlainValidator(read_strategies)]
Frame = Annotated[Timeframe, PlainValidator(Timeframe.parse)]
Contact = Annotated[str, AfterValidator(_contact)]
Companies = Annotated[dict[str, tuple[str, ...]], PlainValidator(_companies)]
Model = Annotated[str, AfterValidator(_model)]
Prices = Annotated[dict[str, tuple[Decimal, Decimal]], PlainValidator(_prices)]
Folder = Annotated[Path, AfterValidator(_folder)]
Url = Annotated[str, AfterValidator(_url)]
FeedUrl = Annotated[str | None, PlainValidator(_feed)]
FeedUrls = Annotated[tuple[str, ...], PlainValidator(_feeds)]
Secret = Annotated[SecretStr, AfterValidator(_concealed)]
SecretUrl = Annotated[SecretStr | None, PlainValidator(_secret_url)]
SecondsOrOff = Annotated[Annotated[Whole, Field(ge=1)] | None, BeforeValidator(_unless_off)]
PortOrOff = Annotated[Annotated[int, Field(ge=1, le=65535)] | None, BeforeValidator(_unless_off)]
TimeOrOff = Annotated[time | None, PlainValidator(read_time)]
DailyHours = Annotated[Hours, PlainValidator(read_hours)]
Zone = Annotated[tzinfo, PlainValidator(read_zone)]
