"""One proxy serves every connection, or is refused. None goes around it."""

import os
from contextlib import AsyncExitStack
from pathlib import Path

import pytest

from bot.settings import load_settings
from market.data import transport
from market.data.exchange import connect
from tests.fakes.exchange import FakeExchange
from tests.fakes.models import KEY
from tests.fakes.proxy import Proxy
from tests.fakes.statements import statement, tagged_report
from tests.fakes.telegram import TOKEN
from tests.harness import SOL
from tests.histories import files, markets
from trading.venues import VENUES


@pytest.fixture(autouse=True)
def own_environment(monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ.copy())  # the desk adds to it


@pytest.fixture
async def read_price(monkeypatch, tmp_path):
    """Reads a price by request and by stream, and gives the proxy."""
    async with AsyncExitStack() as stack:

        async def read(variables, venue="binance"):
            exchange = await stack.enter_async_context(FakeExchange(venue))
            exchange.heartbeat = 0.02
            exchange.engine.add(SOL)
            proxy = await stack.enter_async_context(Proxy(exchange.url, tmp_path))
            monkeypatch.setattr(transport, "_certificates", lambda: proxy.trust)
            Path(".env").write_text(variables.format(proxy.address).replace(" ", "\n"))
            load_settings()
            client = connect(venue, [SOL], url=proxy.secure_url)
            client.enableRateLimit = False
            stack.push_async_callback(client.close)
            assert (await client.fetch_ticker(str(SOL)))["bid"] == 100
            assert (await client.watch_ticker(str(SOL)))["last"] == 100
            return proxy

        yield read


@pytest.mark.parametrize("venue", VENUES)
async def test_requests_and_the_price_stream_go_through_the_proxy(read_price, venue):
    proxy = await read_price("HTTPS_PROXY=http://me:proxy-pass@{}", venue)
    assert not proxy.bypassed
    assert all("Proxy-Authorization: Basic" in head for head in proxy.asked)


@pytest.mark.parametrize("variables", ["ALL_PROXY=http://{}", "https_proxy={}"])
async def test_other_ways_to_name_the_proxy(read_price, variables):
    assert not (await read_price(variables)).bypassed


async def test_a_host_in_no_proxy_is_reached_directly(read_price):
    assert not (await read_price("HTTPS_PROXY=http://{} NO_PROXY=localhost,127.0.0.1")).asked


@pytest.mark.parametrize("command", ["run", "doctor", "setup", "candles download SOL", "filing report.html"])
@pytest.mark.parametrize(("name", "scheme"), [("ALL_PROXY", "socks5"), ("HTTPS_PROXY", "https")])
async def test_a_proxy_that_some_would_go_around_is_refused(
    vetodesk, idle_chat, pages, command, name, scheme
):
    Path("report.html").write_text(tagged_report(statement(("Revenue", "Revenues", "2,000", "1,000"))))
    idle_chat.configure(model="openai:gpt-6-luna", OPENAI_API_KEY=KEY, OPENAI_BASE_URL=pages.url)
    idle_chat.configure(exchange_url=pages.url, **{name: pages.url.replace("http", scheme)})
    ran = await vetodesk(*command.split(), typed=[TOKEN])
    assert ran.status == 2 and "must start with http://" in ran.text
    assert not pages.requests


async def test_socks_beside_an_http_proxy_is_passed_over(idle_chat, pages):
    socks = pages.url.replace("http", "socks5")
    proxies = {"HTTPS_PROXY": pages.url, "HTTP_PROXY": pages.url, "ALL_PROXY": socks, "NO_PROXY": "127.0.0.1"}
    chat = await idle_chat.start(**proxies)
    assert "PAPER" in (await chat.send("/status")).text


async def test_a_backtest_needs_no_usable_proxy(vetodesk, pages, tmp_path):
    os.environ["ALL_PROXY"] = pages.url.replace("http", "socks5")
    assert (await vetodesk("backtest", *files(tmp_path, markets("ETH/USDT")))).status == 0
