"""The desk's tools for outside agents, over MCP. The SDK is imported only if a port is set."""

import asyncio
import importlib
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.util import find_spec

from bot.desk.desk import Desk
from market.errors import UserError

HOST = "127.0.0.1"


def require_sdk() -> None:
    if not find_spec("mcp"):
        how = "Install it from the checkout with: .venv/bin/pip install -e '.[mcp]'"
        raise UserError(f"VETODESK_MCP_PORT needs the `mcp` extra. {how}")


def bound(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        fault = f"cannot listen on {HOST}:{port}: {os.strerror(error.errno or 0)}"
        raise UserError(f"VETODESK_MCP_PORT: {fault}. Choose another port.") from error


@asynccontextmanager
async def serving(desk: Desk) -> AsyncIterator[None]:
    """Does nothing unless a port is set."""
    if (port := desk.config.settings.mcp_port) is None:
        yield
        return
    require_sdk()
    with bound(port) as listener:
        server = await asyncio.to_thread(importlib.import_module, f"{__name__}.server")
        async with server.running(desk, listener):
            yield
