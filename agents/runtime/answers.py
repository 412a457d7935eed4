"""The shape of an answer, and how one is read out of a model's text."""

import json
import re
from decimal import Decimal
from functools import cache
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    WithJsonSchema,
    field_validator,
)

from market.text import sanitize

LONGEST_REPLY = 50_000
_THOUGHT = re.compile(r"\A.*</think>|<think>.*\Z", re.DOTALL)
_OBJECT = re.compile(r'\{\s*"')
_NO_FIGURE = re.compile(r"0+(\.0+)?|-1(\.0)?|none|null|n/?a|-?", re.IGNORECASE)
_PLAIN_NUMBER = re.compile(r"-?\d+(\.\d+)?", re.ASCII)


def _number(value: object) -> object:
    # Nothing is stripped to find a number: "3%" must not become a price of 3.
    if isinstance(value, bool) or (isinstance(value, str) and not _PLAIN_NUMBER.fullmatch(value)):
        raise ValueError("must be one plain number")
    return value


def or_none(value: object) -> object:
    """The ways in which a model says that a figure does not apply."""
    return None if _NO_FIGURE.fullmatch(str(value)) else value


def _share(value: object) -> object:
    """A confidence of 80 is 80%."""
    return value / 100 if isinstance(value, int | Decimal) and 2 <= value <= 100 else value


_Number = BeforeValidator(_number)
Price = Annotated[Decimal, Field(gt=Decimal("1e-15"), lt=10**12), _Number, WithJsonSchema({"type": "number"})]
Fraction = Annotated[float, Field(ge=0, le=1), _Number, WithJsonSchema({"type": "number"})]
Score = Annotated[float, Field(ge=-1, le=1), _Number, WithJsonSchema({"type": "number"})]
Confidence = Annotated[Fraction, BeforeValidator(_share), WithJsonSchema({"type": "number"})]
PriceOrNone = Annotated[Price | None, BeforeValidator(or_none), WithJsonSchema({"type": "number"})]
Phrase = Annotated[str, AfterValidator(lambda text: sanitize(text, 90))]
Prose = Annotated[str, AfterValidator(lambda text: sanitize(text, 1200))]
# A model that has nothing to say may leave it out, or write null.
Remark = Annotated[Prose, BeforeValidator(lambda text: "" if text is None else text)]


class Answer(BaseModel):
    """Its schema asks for every field and has no dict, as both SDKs demand. Defaults forgive a gap."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _forgiving(cls, value: object, info: ValidationInfo) -> object:
        kind = cls.model_fields[info.field_name or ""].annotation
        if get_origin(kind) is Literal and isinstance(value, str):
            return next((choice for choice in get_args(kind) if choice.lower() == value.lower()), value)
        return [] if value is None and get_origin(kind) is list else value


A = TypeVar("A", bound=Answer)


class BadAnswer(Exception):
    """The message is shown to the owner, and to the model for its one correction."""


@cache
def schema(kind: type[Answer]) -> dict[str, Any]:
    """The JSON schema in strict form, without titles and descriptions, which cost tokens on every call."""

    def lean(node: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in node:
            return lean(full["$defs"][node["$ref"].rpartition("/")[2]])
        kept: dict[str, Any] = {key: node[key] for key in ("type", "enum") if key in node}
        if "items" in node:
            kept["items"] = lean(node["items"])
        if "properties" in node:
            fields = {name: lean(field) for name, field in node["properties"].items()}
            kept |= {"properties": fields, "required": list(fields), "additionalProperties": False}
        return kept

    full = kind.model_json_schema()
    return {"title": kind.__name__, **lean(full)}


def parse(kind: type[A], text: str) -> A:
    """Exactly one complete answer: bare, fenced, after a sentence or after a thought."""
    if len(text) > LONGEST_REPLY:
        raise BadAnswer("the reply is far too long")
    found = _objects(without_thought(text))
    if not found:
        raise BadAnswer("the reply holds no JSON object" if text.strip() else "the reply was empty")
    if any(other != found[0] for other in found):
        raise BadAnswer("the reply holds conflicting answers")
    try:
        return kind.model_validate(found[0])
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:3])
        raise BadAnswer("; ".join(faults).replace("Value error, ", "")) from None


def without_thought(text: str) -> str:
    return _THOUGHT.sub("", text)


def _objects(text: str) -> list[object]:
    decoder = json.JSONDecoder(parse_float=Decimal, object_pairs_hook=_without_repeats)
    found, position = [], 0
    while start := _OBJECT.search(text, position):
        try:
            value, position = decoder.raw_decode(text, start.start())
        except (ValueError, ArithmeticError, RecursionError):
            raise BadAnswer("the reply's JSON is broken") from None
        found.append(value)
    return found


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise BadAnswer("the reply gives one field twice")
    return fields
