"""`POST /mcp`, on loopback and behind a token. It keeps no sessions and holds no stream open."""

import asyncio
import hmac
import json
import socket
from base64 import b64encode
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from datetime import timedelta
from typing import Any

import uvicorn
from mcp import types
from mcp.server.lowlevel import Server
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from bot.desk.desk import Desk
from bot.mcp import HOST
from bot.mcp.proposals import PROPOSE
from bot.tools import TOOLS
from bot.tools.tool import OUTSIDE_TEXT, Result
from market.errors import UserError
from market.runtime.rate_limit import RateLimit

MOST_BYTES = 16_384
PER_MINUTE = 60
PROPOSALS_PER_HOUR = 10
_MOST_CONNECTIONS = 32
_INSTRUCTIONS = (
    f"A trading desk. You can read it and propose a trade. Only its owner approves. {OUTSIDE_TEXT}"
)


class Tools:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._proposals = RateLimit(desk.clock, PROPOSALS_PER_HOUR, timedelta(hours=1))
        # Charts and long reports queue with the cards' own, so outside agents get one place in the queue.
        self._reading = asyncio.Lock()

    async def listed(self, _: object, __: object) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=tool.name,
                    description=tool.description,
                    input_schema=tool.schema,
                    annotations=types.ToolAnnotations(
                        read_only_hint=tool is not PROPOSE, destructive_hint=False
                    ),
                )
                for tool in (*TOOLS.values(), PROPOSE)
            ]
        )

    async def called(self, _: object, asked: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            result, failed = await self._run(asked.name, json.dumps(asked.arguments or {})), False
        except UserError as error:
            result, failed = Result([str(error)]), True
        content: list[Any] = [types.TextContent(text=result.text)]
        if result.picture:
            content.append(types.ImageContent(data=b64encode(result.picture).decode(), mime_type="image/png"))
        return types.CallToolResult(content=content, is_error=failed)

    async def _run(self, name: str, arguments: str) -> Result:
        if name in TOOLS:
            async with self._reading:
                return await TOOLS[name].run(self._desk, arguments)
        if name != PROPOSE.name:
            raise UserError(f"There is no such tool. They are {', '.join(TOOLS)} and {PROPOSE.name}.")
        if not self._proposals.admits():
            raise UserError(f"At most {PROPOSALS_PER_HOUR} proposals an hour. Try again later.")
        return await PROPOSE.run(self._desk, arguments)


class Guarded:
    """No body is read without the token, and a stranger's requests use up nothing of the owner's limit."""

    def __init__(self, desk: Desk, app: ASGIApp) -> None:
        token = desk.config.settings.mcp_token
        assert token  # the settings insist on it
        self._app, self._token = app, token.get_secret_value().encode()
        self._requests = RateLimit(desk.clock, PER_MINUTE, timedelta(minutes=1))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(dict(scope["headers"])) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, headers: dict[bytes, bytes]) -> PlainTextResponse | None:
        scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
        if not (hmac.compare_digest(token, self._token) and scheme.lower() == b"bearer"):
            advice = "Send VETODESK_MCP_TOKEN in the header Authorization: Bearer TOKEN."
            return PlainTextResponse(advice, 401, {"WWW-Authenticate": "Bearer", "Connection": "close"})
        if not self._requests.admits():
            return PlainTextResponse(f"At most {PER_MINUTE} requests a minute.", 429, {"Retry-After": "60"})
        return None


class _Uvicorn(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The signals are the desk's, which must secure its positions before it stops."""
        yield


@asynccontextmanager
async def running(desk: Desk, listener: socket.socket) -> AsyncIterator[None]:
    tools = Tools(desk)
    server = Server(
        "vetodesk", instructions=_INSTRUCTIONS, on_list_tools=tools.listed, on_call_tool=tools.called
    )
    # Given a loopback host, the SDK refuses any other Host or Origin, which is what stops a web page.
    app = server.streamable_http_app(
        host=HOST, stateless_http=True, json_response=True, max_request_body_size=MOST_BYTES
    )
    config = uvicorn.Config(
        Guarded(desk, app),
        lifespan="on",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        limit_concurrency=_MOST_CONNECTIONS,
        timeout_graceful_shutdown=1,
    )
    await asyncio.to_thread(config.load)  # it imports its protocols
    http = _Uvicorn(config)
    serving = asyncio.create_task(http.serve([listener]), name="mcp")
    try:
        yield
    finally:
        http.should_exit = True
        await serving
