"""Records each call to the adapter about the drill's orders: its requests, their replies and its result."""

import json
from collections.abc import Collection, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from pydantic_core import to_jsonable_python

from bot.desk.health.drills import market_of
from bot.drill.scrubbing import scrub_reply, scrub_request
from bot.settings import Settings
from market.clock import Clock
from market.pairs import Pair
from trading.broker import OutcomeUnknown
from trading.model.order import ExecutionReport, Order, Role
from trading.venues import ExchangeBroker

FORMAT = 1
_RECORDED = "place", "replace", "amend", "look_up", "cancel", "open_stops"  # none of them reads a balance


@dataclass
class _Request:
    method: str
    url: str
    body: str
    status: int | None = None  # None if no reply came
    reply: Any = None


@dataclass(eq=False)
class _Call:
    name: str
    at: datetime
    orders: list[Order]
    requests: list[_Request] = field(default_factory=list)
    result: Any = None


_call = ContextVar[_Call | None]("recorded call", default=None)
_request = ContextVar[_Request | None]("recorded request", default=None)


class Recorder:
    """Stands in for the broker. All stays in memory until `save`, when the drill's ids are known."""

    def __init__(self, broker: ExchangeBroker, settings: Settings, pair: Pair, clock: Clock) -> None:
        self._broker, self._settings, self._pair, self._clock = broker, settings, pair, clock
        self._calls: list[_Call] = []
        client = broker.client
        fetch, handle_errors = client.fetch, client.handle_errors

        async def fetching(url: str, method: str = "GET", headers: Any = None, body: Any = None) -> Any:
            call, request = _call.get(), _Request(method, url, body or "")
            if call and call in self._calls:  # and not a later drill's, on the same client
                call.requests.append(request)
                _request.set(request)
            try:
                return await fetch(url, method, headers, body)
            finally:
                _request.set(None)

        def answered(status: int, *details: Any) -> Any:
            """ccxt shows it every reply, also one that it then raises as an error."""
            if request := _request.get():
                request.status, request.reply = status, json.loads(json.dumps(details[5]))  # ccxt edits it
            return handle_errors(status, *details)

        client.fetch, client.handle_errors = fetching, answered

    def __getattr__(self, name: str) -> Any:
        return partial(self._record, name) if name in _RECORDED else getattr(self._broker, name)

    async def _record(self, name: str, *arguments: Any) -> Any:
        call = _Call(name, self._clock.now(), [each for each in arguments if isinstance(each, Order)])
        self._calls.append(call)
        token = _call.set(call)
        try:
            call.result = await getattr(self._broker, name)(*arguments)
        except OutcomeUnknown as error:
            call.result = error
            raise
        finally:
            _call.reset(token)
        return call.result

    def save(self, folder: Path) -> Path | None:
        """None if nothing was sent."""
        if not self._calls:
            return None
        settings, ids = self._settings, set(self._ids())
        recording = {
            "format": FORMAT,
            "versions": {name: version(name) for name in ("vetodesk", "ccxt")},
            "exchange": settings.exchange,
            "testnet": settings.exchange_testnet,
            "pair": str(self._pair),
            "market": self._broker.client.market(str(self._pair)),  # from the public list
            "calls": [_written(call, ids) for call in self._calls],
        }
        path = folder / f"{settings.exchange}-{market_of(self._pair)}-{self._calls[0].at:%Y%m%d-%H%M%S}.json"
        path.write_text(json.dumps(to_jsonable_python(recording), indent=1), encoding="utf-8")
        return path

    def _ids(self) -> Iterator[str]:
        for call in self._calls:
            results = call.result if isinstance(call.result, tuple) else [call.result]
            reports = [result for result in results if isinstance(result, ExecutionReport)]
            yield from (order.client_id for order in call.orders)
            known: list[Order | ExecutionReport] = [*call.orders, *reports]
            for each in known:
                yield from filter(None, (each.exchange_id, *(fill.trade_id for fill in each.fills)))


def sent(method: str, url: str, body: str) -> dict[str, Any]:
    """A request as a recording keeps it."""
    address = urlsplit(url)
    params = json.loads(body) if body[:1] in ("{", "[") else dict(parse_qsl(body or address.query))
    return {"method": method, "path": address.path, "params": scrub_request(params)}


def outcome(result: Any, ids: Collection[str]) -> Any:
    """What the adapter made of a call, without the exchange's own words and the owner's own stops."""
    match result:
        case OutcomeUnknown():
            return {"raised": type(result).__name__}
        case tuple():
            return [outcome(part, ids) for part in result]
        case dict():
            return to_jsonable_python([s for stops in result.values() for s in stops if s.exchange_id in ids])
        case ExecutionReport():
            # What a fee was worth depends on prices that are not recorded.
            return to_jsonable_python(result, exclude={"note": True, "fills": {"__all__": {"fee"}}})
    return None


def _written(call: _Call, ids: Collection[str]) -> dict[str, Any]:
    requests = call.requests
    if call.name == "place" and (entry := call.orders[0]).role is Role.ENTRY:
        # What comes before an entry itself reads and sets up the account.
        first = next((n for n, r in enumerate(requests) if entry.client_id in r.url + r.body), len(requests))
        requests = requests[first:]
    return {
        "call": call.name,
        "at": call.at,
        "orders": [replace(order, note="") for order in call.orders],
        "requests": [
            sent(r.method, r.url, r.body) | {"status": r.status, "reply": scrub_reply(r.reply, ids)}
            for r in requests
        ],
        "outcome": outcome(call.result, ids),
    }
