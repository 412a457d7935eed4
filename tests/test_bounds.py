"""Nothing that a service sends, and no report, can take the bot's memory or hold up an order."""

import gzip
import json
import sqlite3
import sys
import threading
from datetime import timedelta
from decimal import Decimal

import pytest

from bot.chat.telegram.introduction import introduction
from market.clock import EPOCH, ManualClock
from market.errors import Unavailable
from market.news.feeds import News
from market.runtime.download import download
from tests.books import book
from tests.fakes.edgar import RELEASE, FakeEdgar, form4
from tests.fakes.news import rss
from tests.fakes.server import Flood, dripping, packed, until
from tests.fakes.telegram import TOKEN, FakeTelegram
from tests.harness import ETH, SOL
from tests.markets import NOW
from tests.shadows import shadow
from trading.analytics.lessons import Condition, Lesson

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits a worker's memory")

BUFFERED = 40_000_000  # the limit, and what the sockets hold besides
MODELS = {
    "openai:gpt-6-luna": "/chat/completions",
    "anthropic:claude-haiku-5-5": "/v1/messages",
    "bedrock:us.anthropic.claude-haiku-5-5": "/model/us.anthropic.claude-haiku-5-5/invoke",
}
every_sdk = pytest.mark.parametrize("model", MODELS)


async def upload(chat, content=RELEASE, **options):
    content = content.encode() if isinstance(content, str) else content
    await chat.handled(chat.telegram.upload("filing", content, **options))
    return chat.last.text


async def with_model(chat, model, url):
    await chat.start(
        filings_model=model,
        filings_base_url=url,
        filings_api_key="a-key-of-its-own",
        filings_per_hour=99,
        cache_ttl_seconds=0,
        AWS_REGION="us-east-1",
    )


@every_sdk
async def test_a_models_reply_has_a_limit_however_it_is_sent(idle_chat, pages, model):
    await with_model(idle_chat, model, pages.url)
    many = json.dumps({"choices": [{}] * 2000, "content": [{"type": "text", "text": ""}] * 2000}).encode()
    for page, told in (
        (Flood(), "more than 1 MB"),
        (packed(b" " * 2_000_000), "more than 1 MB"),
        (Flood(401), "refused the API key"),
        (packed(b" " * 2_000_000, 401), "refused the API key"),
        (Flood(307, {"Location": "/elsewhere"}), "not at that address"),
        (packed(many), "not a reply"),
    ):
        pages.pages[MODELS[model]] = page
        assert told in await upload(idle_chat)
        assert getattr(page, "sent", 0) < BUFFERED


@every_sdk
async def test_a_packed_reply_is_read_and_a_proxy_is_used(idle_chat, pages, models, model):
    async def proxy(request):
        assert request.raw_path.startswith(models.url)
        return await packed((await models.handle(request)).body)(request)

    pages.pages[MODELS[model]] = proxy
    idle_chat.configure(HTTP_PROXY=pages.url, NO_PROXY=idle_chat.telegram.url.removeprefix("http://"))
    await with_model(idle_chat, model, models.url)
    assert "Results were steady." in await upload(idle_chat)
    assert len(pages.requests) == 1


async def test_a_download_follows_the_proxy_variables(pages, models, monkeypatch):
    pages.pages["/feed"] = "by proxy"
    monkeypatch.setenv("HTTP_PROXY", pages.url)
    assert await download(f"{models.url}/feed") == b"by proxy"
    monkeypatch.setenv("HTTP_PROXY", models.url)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert await download(f"{pages.url}/feed") == b"by proxy"


@pytest.fixture
def intercepted(monkeypatch):
    """Handlers that answer once in Telegram's place, by a part of the path. Ask for it before `chat`."""
    handlers, usual = {}, FakeTelegram.handle

    async def handle(self, request):
        part = next((part for part in handlers if part in request.path), None)
        return await (handlers.pop(part)(request) if part else usual(self, request))

    monkeypatch.setattr(FakeTelegram, "handle", handle)
    return handlers


@pytest.mark.parametrize("packing", [False, True])
async def test_a_file_is_cut_off_at_the_limit_whatever_size_telegram_gave(intercepted, chat, packing):
    intercepted["/file/"] = page = packed(bytes(21 << 20)) if packing else Flood()
    assert "over the limit of 20 MB" in await upload(chat, size=100)
    assert getattr(page, "sent", 0) < BUFFERED


@pytest.mark.parametrize("page", [Flood(), Flood(502), dripping], ids=["endless", "error", "slow"])
async def test_polling_outlives_a_reply_without_end(intercepted, chat, monkeypatch, page):
    monkeypatch.setattr("bot.chat.telegram.sender.RETRY_SECONDS", 0)
    if page is dripping:
        monkeypatch.setattr("bot.chat.telegram.connection.REPLY_SECONDS", 0.3)
    intercepted["getUpdates"] = page
    await chat.send("/help")
    await until(lambda: not intercepted)
    assert "Equity" in (await chat.send("/status")).text
    assert getattr(page, "sent", 0) < BUFFERED


async def test_setup_has_the_same_limit(pages):
    pages.pages[f"/bot{TOKEN}/getMe"] = page = Flood()
    with pytest.raises(Unavailable):
        async with introduction(TOKEN, pages.url):
            pass
    assert page.sent < BUFFERED


@linux_only
async def test_a_small_archive_that_needs_gigabytes_is_refused_while_a_stop_moves(chat):
    await chat.open()
    bomb = gzip.compress(("<html><p>😀" + "ab " * 13_000_000).encode(), 1)
    refusal = chat.telegram.upload("filing", bomb)
    await chat.send("/sl SOL 97")
    assert (await chat.service.store.ledger.active())[0].exits.stop == 97
    await chat.handled(refusal)
    assert chat.find("needs more than 300 MB of memory")
    assert "220 bitcoin" in await upload(chat)


async def test_an_insiders_form_has_a_limit_of_its_own(chat):
    assert "over the limit of 1 MB" in await upload(chat, form4(*[("S", 1, 1)] * 5000))


async def test_a_feed_that_takes_too_long_is_unavailable_and_the_others_carry_on(pages, monkeypatch):
    monkeypatch.setattr("market.news.feeds._PARSER._cpu_seconds", 0.5)
    pages.pages = {"/a": '<rss version="2.0"><item><title>' + "<a " * 600_000, "/b": rss("Ether slips")}
    news = News([pages.url + path for path in pages.pages], None, ManualClock(NOW))
    await news.refresh()
    assert list(news.troubles().values()) == ["it needs more than 0.5 s of work", ""]
    assert [headline.title for headline in news.digest().headlines] == ["Ether slips"]


@linux_only
async def test_a_list_from_edgar_that_would_fill_the_memory_is_unavailable(idle_chat):
    async with FakeEdgar() as edgar:
        edgar.pages["/submissions/CIK0001050446.json"] = packed(b"[" + b"[]," * 6_000_000 + b"[]]")
        chat = await idle_chat.start(
            edgar_url=edgar.url, edgar_contact="me@example.com", filings_watch="MSTR:BTC"
        )
        await chat.service.companies.poll()
        assert "list of filings cannot be read" in (await chat.send("/status")).text


@pytest.mark.parametrize("command", ["/export", "/profit", "/profit by day", "/scorecard"])
async def test_a_stop_moves_while_a_report_is_still_reading(chat, monkeypatch, command):
    await book(chat.service, ETH, 110, at=NOW - timedelta(days=1))
    await chat.open()
    begun, released, connect = threading.Event(), threading.Event(), sqlite3.connect

    def pause_at_closed_trades(sql):
        if "FROM trades" in sql and "ORDER BY closed_at, id" in sql:
            begun.set()
            released.wait(10)
            begun.clear()

    def traced(*given, **options):
        (connection := connect(*given, **options)).set_trace_callback(pause_at_closed_trades)
        return connection

    monkeypatch.setattr(sqlite3, "connect", traced)
    monkeypatch.setattr("market.charts.curves.draw", lambda *_: None)
    await chat.restart()
    report = chat.telegram.type(command)
    await until(begun.is_set)
    await chat.send("/sl SOL 97")
    assert begun.is_set() and (await chat.service.store.ledger.active())[0].exits.stop == 97
    released.set()
    await chat.handled(report)
    assert not chat.find("fault")


@pytest.mark.parametrize("moment", ["began", "bill"])
async def test_a_position_that_closes_during_a_statement_counts_once(chat, monkeypatch, moment):
    await chat.open()
    await chat.price(SOL, 105)
    usual = getattr(chat.service.store.reports, moment)

    async def closing(*given):
        await chat.price(SOL, 90)
        return await usual(*given)

    monkeypatch.setattr(chat.service.store.reports, moment, closing)
    books = await chat.desk.books.statement(EPOCH)
    assert await chat.service.store.ledger.active() == []
    assert len(books.trades) + (books.open != Decimal(0)) == 1


async def test_a_long_shadow_book_gives_the_same_results_from_a_worker(chat, monkeypatch):
    service = chat.service
    await shadow(service, [SOL, ETH], 300)
    here = await service.store.shadows.scores("USDT", 3)
    await service.store.shadows.update([])
    monkeypatch.setattr("storage.shadow_book.LONG_BOOK", 100)
    with monkeypatch.context() as patch:
        patch.setattr(service.store.db, "scan", None)
        assert here.vetoers and await service.store.shadows.scores("USDT", 3) == here
    await service.store.lessons.save(
        Lesson("Skip it", "entry", EPOCH, Condition(reading="adx", threshold=30), -1)
    )
    await chat.desk.learning.judge_lessons()
    assert (await service.store.lessons.active())[0].evidence.count > 0
