"""An engine behind a dialect and a faulty network: on loopback, or plugged straight into a ccxt client."""

import asyncio
import json
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from urllib.parse import urlsplit

from aiohttp import WSMsgType, web

from market.data.exchange import errors
from tests.fakes.exchange.engine import Engine, Refused
from tests.fakes.exchange.history import candle_rows
from tests.fakes.exchange.wire import Request
from tests.fakes.server import Server

_PAGE = "<html><body>Something went wrong</body></html>"
HANG = (0, "no reply comes until the client gives up")


@dataclass
class Fault:
    kind: object
    action: str | None
    times: float


class FakeExchange(Server):
    def __init__(self, venue="binance", engine=None, *, clock=None):
        self.venue, self.engine = venue, engine or Engine(clock)
        speaks = "okx" if "okx" in venue else venue  # its regional sites differ only in their hosts
        self.dialect = import_module(f"tests.fakes.exchange.{speaks}")
        self.requests, self.faults, self.delayed = [], [], []
        self.skew = 0  # seconds by which the exchange's clock is ahead
        self.trade_lag = 0  # seconds before a fill shows in the trade list
        self.most_candles = 1000
        self.running_candle = True
        self.spot_order_types = ["LIMIT", "MARKET", "STOP_LOSS", "STOP_LOSS_LIMIT"]
        self.stream = "live"  # or "silent", "stale" (ten minutes old) or "refused"
        self.heartbeat = 0.25
        self.sockets = {}  # each open socket's path and topics
        self.connections = 0
        self.nonce = 0
        self.retry_after = 0  # seconds, named with each 429
        self.unfit_account = False  # OKX in a margin mode, or a classic account on Bybit
        self.engine.stops_lock, self.engine.crossed_stops_fire = speaks != "okx", venue == "kraken"
        self.engine.clears_exits = venue == "bybit"
        self.contract_rights = ["Order", "Position"]  # of a Bybit key
        self.most_at_market = 10**9  # Bybit's largest market order on a perpetual
        self.latency = 0  # seconds for a round trip
        self.denies = lambda order: False  # the look-up says that there is no such order
        self.blocked = lambda request: None  # a reply that comes instead, as from a firewall
        self.rewards = ()  # the coins that Kraken shows under `.F`
        self.counter = None  # Kraken's, once a test sets it to zero
        self.faulted_at = 0
        self.served = []  # functions that run after each request
        if hasattr(self.dialect, "open_account"):
            self.dialect.open_account(self)
        self._moved = asyncio.Event()
        self.engine.listeners.append(lambda pair: self._moved.set())

    @property
    def time(self):
        return self.engine.now + int(self.skew * 1000)

    def fail(self, kind, action=None, times=1):
        """Spoils the next requests for `action`, or for anything. `times=math.inf` lasts until `mend`.

        Carried out, with a bad reply: "lost reply", "5xx", "garbled", "unsure" (the venue's timeout code).
        Not carried out: "lost request", "hang", "503", "429", "maintenance", "busy", "key", or an engine
        refusal such as "funds".
        "late" gets no reply and is carried out at `deliver`. A function runs just before the request does.
        """
        self.faults.append(Fault(kind, action, times))

    def mend(self):
        self.faults.clear()

    def deliver(self):
        """The late requests arrive."""
        while self.delayed:
            self._serve(self.delayed.pop(0))

    def sent(self, action):
        return [request.params for request in self.requests if request.action == action]

    def respond(self, request):
        """(status, body), or None when no reply comes."""
        request.action = self.dialect.routes.of(request)[0]
        self.requests.append(request)
        if reply := self.blocked(request):
            return reply
        fault = next((f for f in self.faults if f.times > 0 and f.action in (None, request.action)), None)
        if fault is None:
            return self._serve(request)
        fault.times, self.faulted_at = fault.times - 1, self.engine.now
        if callable(fault.kind):
            fault.kind()
            return self._serve(request)
        if fault.kind == "late":
            self.delayed.append(request)
        if fault.kind in ("lost reply", "5xx", "garbled", "unsure"):
            self._serve(request)
        replies = {
            "late": None,
            "lost request": None,
            "lost reply": None,
            "5xx": (503, _PAGE),
            "503": (503, _PAGE),
            "429": (429, _PAGE),
            "hang": HANG,
            "garbled": (200, _PAGE),
        }
        return replies[fault.kind] if fault.kind in replies else self.dialect.refusal(request, fault.kind)

    def _serve(self, request):
        try:
            return self.dialect.respond(self, request)
        except Refused as refused:
            return self.dialect.refusal(request, refused.reason)
        finally:
            for observer in self.served:
                observer()

    def find(self, **key):
        """As a look-up sees it."""
        order = self.engine.find(**key)
        return None if order is None or self.denies(order) else order

    def candles(self, market, timeframe, limit, since=None, until=None):
        oldest = int(since or 0) or (until and int(until) - limit * timeframe.ms)
        rows = candle_rows(market, timeframe, self.time, running=self.running_candle, since=oldest)
        rows = [row for row in rows if int(since or 0) <= row[0] <= int(until or self.time)]
        limit = min(limit, self.most_candles)
        return rows[:limit] if since else rows[-limit:]

    def trades(self, pair=None):
        latest = self.engine.now - self.trade_lag * 1000
        return [
            trade for trade in self.engine.trades if pair in (None, trade.order.pair) and trade.at <= latest
        ]

    def plug(self, client, *, paced=False):
        """Serves this ccxt client in-process, with no socket. Streams are not served."""

        async def fetch(url, method="GET", headers=None, body=None):
            await asyncio.sleep(self.latency / 2)
            address, sent = (
                urlsplit(url),
                {name.lower(): value for name, value in (client.headers | (headers or {})).items()},
            )
            reply = self.respond(
                Request(method, address.path, address.query, body or "", sent, address.netloc)
            )
            if reply == HANG:
                await asyncio.sleep(client.timeout / 1000)
                raise errors.RequestTimeout(url)
            await asyncio.sleep(self.latency / 2)
            if reply is None:
                raise errors.RequestTimeout(url)
            status, text = reply[0], _text(reply[1])
            parsed, client.last_response_headers = client.parse_json(text), self._headers(status)
            client.handle_errors(status, "", url, method, {}, text, parsed, headers, body)
            client.handle_http_status_code(status, "", url, method, text)
            return text if parsed is None else parsed

        client.fetch, client.enableRateLimit = fetch, paced
        return client

    async def handle(self, request):
        if request.headers.get("Upgrade", "").lower() == "websocket":
            return await self._socket(request)
        sent = {name.lower(): value for name, value in request.headers.items()}
        query = request.raw_path.partition("?")[2]
        asked = Request(request.method, request.path, query, await request.text(), sent)
        await asyncio.sleep(self.latency / 2)
        reply = self.respond(asked)
        await asyncio.sleep(3600 if reply == HANG else self.latency / 2)
        if reply is None:
            request.transport.abort()
            return web.Response()
        headers = self._headers(reply[0])
        return web.Response(
            status=reply[0], text=_text(reply[1]), content_type="application/json", headers=headers
        )

    def _headers(self, status):
        return {"Retry-After": str(self.retry_after)} if status == 429 else {}

    async def _socket(self, request):
        if self.stream == "refused":
            raise web.HTTPServiceUnavailable
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        self.connections += 1
        _, topics = self.sockets[socket] = request.path, []
        try:
            async for message in socket:
                if message.type is WSMsgType.TEXT and "ping" not in message.data:
                    wanted, reply = self.dialect.subscribe(message.json())
                    topics.extend(wanted)
                    await socket.send_json(reply)
                    self._moved.set()
        finally:
            del self.sockets[socket]
        return socket

    async def hang_up(self):
        for socket in list(self.sockets):
            await socket.close()

    async def _broadcast(self):
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(self.heartbeat):
                    await self._moved.wait()
            self._moved.clear()
            await self.publish(*self.engine.markets.values())

    async def publish(self, *markets):
        """Tells their subscribers how these markets stand."""
        at = self.time - 600_000 * (self.stream == "stale")
        events = [
            (socket, event)
            for socket, (path, topics) in self.sockets.items()
            if self.stream != "silent"
            for topic in topics
            for market in markets
            for event in self.dialect.events(self, path, topic, market, at)
        ]
        for socket, event in events:
            with suppress(ConnectionError):
                await socket.send_json(event)

    async def __aenter__(self):
        self._broadcaster = asyncio.create_task(self._broadcast())
        return await super().__aenter__()

    async def __aexit__(self, *error):
        self._broadcaster.cancel()
        with suppress(asyncio.CancelledError):
            await self._broadcaster
        await super().__aexit__(*error)


def _text(body):
    return body if isinstance(body, str) else json.dumps(body)
