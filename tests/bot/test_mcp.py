"""Outside agents, with the MCP SDK's own client over HTTP on loopback."""

import socket
import sys
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import timedelta

import aiohttp
import pytest

from bot.mcp import serving
from bot.settings import load_settings
from bot.tools import TOOLS
from market.errors import UserError
from market.runtime.secrets import redact
from tests.harness import SOL
from tests.markets import trending
from tests.process import World

TOKEN = "a-long-token-for-outside-agents"
IDEA = {"agent": "Scout", "pair": "SOL", "side": "long", "stop": 95, "targets": [110, "115"]}
LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@asynccontextmanager
async def client(port, **options):
    # Imported here, so that only the worker that runs these tests pays for it.
    import httpx2
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}, timeout=90) as http,
        Client(streamable_http_client(f"http://127.0.0.1:{port}/mcp", http_client=http), **options) as agent,
    ):
        yield agent


@pytest.fixture
async def start(idle_chat, port):
    async with AsyncExitStack() as stack:

        async def started(**settings):
            await idle_chat.start(mcp_port=port, mcp_token=TOKEN, **settings)
            await stack.enter_async_context(serving(idle_chat.desk))
            return idle_chat

        yield started


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_an_agent_proposes_and_only_the_owner_approves(start, port, mode):
    chat = await start(agents=True, autonomy="bounded")
    async with client(port, mode=mode) as agent:
        listed = {tool.name: tool.annotations.read_only_hint for tool in (await agent.list_tools()).tools}
        assert listed == dict.fromkeys(TOOLS, True) | {"propose_trade": False}
        answer = await agent.call_tool("propose_trade", IDEA)
        assert answer.content[0].text.startswith("Card #1 waits")
        await chat.deliver()
        card, [proposal] = chat.last, chat.desk.cards.open()
        assert "Scout (MCP)" in card.text
        assert proposal.caller.key == "mcp:scout"

        for name in ("approve", "offer_close", "close", "settings"):
            assert (await agent.call_tool(name, {"id": 1, "token": proposal.token})).is_error
        for wrong in (
            {"size": 900},
            {"agent": "/approve 1"},
            {"stop": 105},
            {"entry": [960], "stop": 930, "targets": [990]},
            {"side": "short"},
            {"stop": "soon"},
        ):
            assert (await agent.call_tool("propose_trade", IDEA | wrong)).is_error
        await chat.tick(minutes=2)
        assert await chat.desk.positions.active() == []

        await card.tap("Approve")
        [position] = await chat.desk.positions.active()
        assert (position.exits.stop, [target.price for target in position.exits.targets]) == (95, [110, 115])
        assert "#1 LONG SOL/USDT" in (await agent.call_tool("positions")).content[0].text
        assert (await agent.call_tool("chart", {"pair": "sol"})).content[1].mime_type == "image/png"


async def test_strangers_web_pages_and_floods_are_refused(start, port):
    from bot.mcp.server import MOST_BYTES, PER_MINUTE, PROPOSALS_PER_HOUR

    chat = await start()
    async with aiohttp.ClientSession() as session:

        async def post(body=LIST, **headers):
            usual = {"Authorization": f"Bearer {TOKEN}", "Accept": "application/json, text/event-stream"}
            async with session.post(
                f"http://127.0.0.1:{port}/mcp", json=body, headers=usual | headers
            ) as got:
                return got.status, await got.text()

        for wrong in ("", "Bearer", f"Bearer {TOKEN}x", f"Basic {TOKEN}", "Bearer é"):
            assert (await post(Authorization=wrong))[0] == 401
        assert (await post(Host="desk.example"))[0] == 421
        assert (await post(Origin="https://page.example"))[0] == 403
        assert (await post(LIST | {"params": {"padding": "x" * MOST_BYTES}}))[0] == 413

        propose = LIST | {"method": "tools/call", "params": {"name": "propose_trade", "arguments": {}}}
        refused = ["proposals an hour" in (await post(propose))[1] for _ in range(PROPOSALS_PER_HOUR + 1)]
        assert refused == [False] * PROPOSALS_PER_HOUR + [True]
        chat.clock.time += timedelta(minutes=1)
        assert (await post(Authorization=""))[0] == 401  # which is not counted
        assert [(await post())[0] for _ in range(PER_MINUTE + 1)] == [200] * PER_MINUTE + [429]
    assert TOKEN not in redact(f"Bearer {TOKEN}")


async def test_a_start_that_cannot_serve_says_why(idle_chat, port, monkeypatch):
    for token in ("", "too-short", "long enough but with spaces"):
        idle_chat.configure(mcp_port=port, mcp_token=token)
        with pytest.raises(UserError, match="VETODESK_MCP_TOKEN needs 16"):
            load_settings()
    chat = await idle_chat.start(mcp_token=TOKEN)
    with socket.create_server(("127.0.0.1", port)), pytest.raises(UserError, match="already in use"):
        await serving(chat.desk).__aenter__()
    monkeypatch.setitem(sys.modules, "mcp", None)
    with pytest.raises(UserError, match="needs the `mcp` extra"):
        await serving(chat.desk).__aenter__()
    await chat.restart(mcp_port="off")
    async with serving(chat.desk):  # off, it needs no SDK and takes no port
        socket.create_server(("127.0.0.1", port)).close()


async def test_through_the_running_program(telegram, models, port):
    async with World(telegram, models) as world:
        world.exchange.engine.add(SOL, 100, candles=trending())
        await world.run(mcp_port=port, mcp_token=TOKEN, verbosity="verbose")
        async with client(port) as agent:
            assert not (await agent.call_tool("propose_trade", IDEA)).is_error
            [card] = await world.process.until(lambda: telegram.find("Scout"))
            await world.tap(card, "Approve")
            await world.process.until(lambda: telegram.find("Filled"))
            assert "Stop confirmed" in (await agent.call_tool("positions")).content[0].text
            assert await world.process.stop() == 0
        assert TOKEN not in world.process.output
        assert "Traceback" not in world.process.output
