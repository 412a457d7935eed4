"""What the specifications and example replies say of each endpoint, and the checks against them."""

import gzip
import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cache
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.shared import SHARED

SPECS = SHARED / "exchange-specs"
_ID = re.compile(r"[A-Z0-9][A-Z0-9.-]{2,}")  # Kraken files orders, trades, pairs and coins under their names
_NO_VALUE = re.compile(r"|none|null|nan|-?inf(inity)?|-?[0-9.]+e[+-][0-9]+", re.IGNORECASE)
_KINDS = {"integer": "number", "int": "number", "float": "number", "str": "string", "bool": "boolean"}


@dataclass
class Endpoint:
    request: dict | None = None  # a JSON schema of its parameters
    fields: dict = field(default_factory=lambda: defaultdict(set))  # its reply's paths, and their kinds


def address(method, path, params):
    """Hyperliquid has two paths, and names the call in the body."""
    call = params.get("action", params).get("type", "") if path in ("/info", "/exchange") else ""
    return f"{method} {path} {call}".strip()


def routed(dialect):
    """The addresses that a fake serves. It fails on any other, so they include all that the desk uses."""
    return {f"POST {route}" if route.startswith("/") else route for route in dialect.routes}


def example(file):
    """The address, and the reply as it is stored."""
    if file.suffix == ".yaml":
        (talk,) = _document(file)["interactions"]
        request, reply = talk["request"], talk["response"]["body"]["string"]
        return address(request["method"], urlsplit(request["uri"]).path, json.loads(request["body"])), reply
    method, path, _, reply = file.read_text("utf-8-sig").split("\n", 3)
    return f"{method.strip()} {path.strip()}", reply


def example_files(venue="*"):
    return sorted([*SPECS.glob(f"{venue}/replies/*.txt"), *SPECS.glob(f"{venue}/test_*.yaml")])


def spec_files(venue="*"):
    """Oldest first, since a newer one decides which parameters there are."""
    patterns = ("*.yaml.gz", "openapi/*.yaml", "endpoints-from-sdk.json")
    return [file for pattern in patterns for file in sorted(SPECS.glob(f"{venue}/{pattern}"))]


@cache
def endpoints(venue):
    found = defaultdict(Endpoint)
    for file in spec_files(venue):
        document = _document(file)
        (_add_openapi if "paths" in document else _add_sdk)(found, document)
    for file in example_files(venue):
        where, reply = example(file)
        if file.suffix == ".yaml":  # a recording, whose request the real exchange took
            sent = json.loads(_document(file)["interactions"][0]["request"]["body"])
            formats = {name: {"type": _kind(value)} for name, value in sent.items()}
            found[where].request = {"properties": formats, "required": list(sent)}
        for path, kind in _shape(json.loads(reply)):
            found[where].fields[path].add(kind)
    return dict(found)


def request_faults(venue, request):
    """Each is (address, parameter, what is wrong)."""
    where = address(request.method, request.path, request.params)
    schema = endpoints(venue).get(where, Endpoint()).request
    if schema is None:
        return [(where, "", "no specification")]
    if request.body.startswith("{"):
        faults = _faults(schema, json.loads(request.body), as_text=False)
    else:
        texts = parse_qsl(f"{request.query}&{request.body}", keep_blank_values=True)
        faults = [
            (name, "repeated") for name, times in Counter(name for name, _ in texts).items() if times > 1
        ]
        faults += _faults(schema, dict(texts), as_text=True)
    return [(where, *fault) for fault in faults]


def reply_faults(venue, request, reply):
    """The fields that no source gives, or gives with another kind of value.

    A part of the reply that no source describes is passed over, and a reply that none describes is a fault.
    """
    where = address(request.method, request.path, request.params)
    known = endpoints(venue).get(where, Endpoint()).fields
    if not known:
        return [(where, "", "no specification")]
    described, faults = {path[:-1] for path in known if path}, []
    for path, kind in _shape(reply):
        kinds = known.get(path, set()) - {None}
        if path not in known and path[:-1] in described:
            faults.append((where, ".".join(path), "unknown"))
        elif kind and kinds and kind not in kinds:
            faults.append((where, ".".join(path), f"not {' or '.join(sorted(kinds))}"))
    return faults


def _faults(schema, params, as_text):
    yield from ((name, "missing") for name in schema.get("required", []) if name not in params)
    for name, value in params.items():
        if name not in schema["properties"]:
            yield name, "unknown"
        elif fault := _value_fault(schema["properties"][name], value, as_text):
            yield name, fault


def _value_fault(schema, value, as_text):
    if _NO_VALUE.fullmatch(str(value)) and value not in schema.get("enum", []):
        return "not a plain value"
    kind = schema.get("type")
    if as_text:
        forms = {"integer": r"-?\d+", "number": r"-?\d+(\.\d+)?", "boolean": "true|false"}
        if not re.fullmatch(forms.get(kind, ".*"), value):
            return f"not {kind}"
        value = json.loads(value) if kind in forms else value
    elif kind and (_kind(value) != _KINDS.get(kind, kind) or (kind == "integer" and type(value) is float)):
        return f"not {kind}"
    if value not in schema.get("enum", [value]):
        return "not one of its values"
    if kind in ("integer", "number") and not schema.get("minimum", value) <= value <= schema.get(
        "maximum", value
    ):
        return "out of range"
    return None


def _add_openapi(found, document):
    def resolved(part):
        while "$ref" in part:
            _, *keys = part["$ref"].split("/")
            part = document
            for key in keys:
                part = part[key]
        return part

    def content(part):
        return resolved(resolved(part).get("content", {}).get("application/json", {}).get("schema", {}))

    def described(schema, path=()):
        schema = resolved(schema)
        yield path, _KINDS.get(schema.get("type"), schema.get("type"))
        for other in schema.get("oneOf", []) + schema.get("anyOf", []):
            yield from described(other, path)
        for name, inner in schema.get("properties", {}).items():
            yield from described(inner, (*path, name))
        if "items" in schema:
            yield from described(schema["items"], (*path, "[]"))

    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            endpoint = found[f"{method.upper()} {path}"]
            query = [each for each in map(resolved, operation.get("parameters", [])) if each["in"] == "query"]
            endpoint.request = content(operation.get("requestBody", {})) or {
                "properties": {each["name"]: resolved(each["schema"]) for each in query},
                "required": [each["name"] for each in query if each.get("required")],
            }
            if reply := content(operation.get("responses", {}).get("200", {})):
                for where, kind in described(reply):
                    endpoint.fields[where].add(kind)


def _add_sdk(found, document):
    """Names alone. Their formats stay as the older OpenAPI file gave them."""
    for where, given in document.items():
        endpoint, signing = found[where], ["timestamp", "signature"] * given["signed"]
        formats = (endpoint.request or {}).get("properties", {})
        properties = {name: formats.get(name, {}) for name in given["params"] + signing}
        endpoint.request = {"properties": properties, "required": given["required"] + signing}
        for name in given.get("reply_fields", []):  # it does not say which replies are lists
            for path in ((), (name,), ("[]",), ("[]", name)):
                endpoint.fields[path].add(None)


def _shape(value, path=()):
    """Every path in a reply, with the kind of value there."""
    found = {(path, _kind(value))}
    if isinstance(value, dict):
        for key, inner in value.items():
            found |= _shape(inner, (*path, "*" if _ID.fullmatch(key) else key))
    for inner in value[:20] if isinstance(value, list) else []:
        found |= _shape(inner, (*path, "[]"))
    return found


def _kind(value):
    name = type(value).__name__
    return (_KINDS | {"dict": "object", "list": "array"}).get(name)


@cache
def _document(file):
    if file.suffix == ".json":
        return json.loads(file.read_bytes())
    yaml = pytest.importorskip("yaml", reason="PyYAML is not installed; ./run test installs it")
    raw = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
    return yaml.load(raw, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
